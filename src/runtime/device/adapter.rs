//! What an adapter is, and every choice that depends on its kind.

use std::fmt;

use crate::types::named_enum;
use crate::types::tuning::{
    BATCH_WORK, DISCRETE_HELD_WORDS, DISPATCH_WORK, HELD_WORDS, INDIRECT_FROM, SOFTWARE_GL_WORK,
    SOFTWARE_INDIRECT_FROM, SOFTWARE_UNROLL_BUDGET, UNROLL_BUDGET,
};

/// Which adapter a [`Gpu`](crate::Gpu) runs on, as [`Gpu::adapter`](crate::Gpu::adapter) tells. `{}` prints its name
/// and its backend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// The adapter's own name.
    pub name: String,
    /// The graphics API that reaches it: `metal`, `vulkan`, `dx12`, `gl` or `webgpu`.
    pub backend: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it is a driver that runs kernels on the CPU.
    pub is_software: bool,
    /// Whether its memory is the host's, as that of a software adapter or an integrated GPU is.
    pub shares_host_memory: bool,
}

impl AdapterInfo {
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let info = device.adapter_info();
        Self {
            name: info.name,
            backend: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            shares_host_memory: matches!(info.device_type, wgpu::DeviceType::Cpu | wgpu::DeviceType::IntegratedGpu),
        }
    }

    fn kind(&self) -> AdapterKind {
        match self {
            Self { is_software: true, .. } => AdapterKind::Software,
            Self { shares_host_memory: true, .. } => AdapterKind::Integrated,
            _ => AdapterKind::Discrete,
        }
    }

    /// Whether the compiler is known never to split a fused multiply-add. No probe can show that: Mesa splits some, and
    /// may fuse the parts again in another order. Metal's language forbids it, and NVIDIA's own driver does not do it.
    pub(super) fn keeps_fma_whole(&self) -> bool {
        self.backend == "metal" || (self.backend == "vulkan" && self.driver.starts_with("NVIDIA"))
    }

    /// The default memory budget. An adapter that shares the host's memory accepts any allocation, and the system kills
    /// the process later. Two thirds is about what Metal recommends as a working set.
    pub(in crate::runtime) fn default_budget(&self) -> Option<u64> {
        self.shares_host_memory.then(host_memory).flatten().map(|bytes| bytes / 3 * 2)
    }
}

impl fmt::Display for AdapterInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", if self.name.is_empty() { "an unnamed adapter" } else { &self.name }, self.backend)
    }
}

#[cfg(not(target_family = "wasm"))]
fn host_memory() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    container.into_iter().chain([system.total_memory()]).filter(|&bytes| bytes > 0).min()
}

#[cfg(target_family = "wasm")]
fn host_memory() -> Option<u64> {
    None
}

named_enum! {
    /// The kinds of adapter that get different kernels, or have their work submitted differently. See
    /// [`GpuBuilder::tune_for`](crate::GpuBuilder::tune_for).
    pub enum AdapterKind: "kind of adapter" {
        /// A driver that runs kernels on the CPU. It gets shorter kernels, which compile sooner.
        Software = "software",
        /// A GPU that shares the host's memory, as Apple's do. It gets shorter submissions than a discrete one.
        Integrated = "integrated",
        /// A GPU with memory of its own.
        Discrete = "discrete",
    }
}

/// What a kind of adapter decides. Nothing else may branch on the kind, or tests could not select that branch.
#[derive(Clone, Copy)]
pub(crate) struct Tuning {
    /// How long a kernel may grow by computing more elements in each thread.
    pub unroll_budget: u32,
    /// The most words of its row that a thread may keep in registers.
    pub held_words: u32,
    /// The workgroups from which it pays to have the device find out how many of them are needed.
    pub indirect_from: u32,
    /// The most work in one dispatch.
    pub dispatch_work: u64,
    /// The work at which a batch is submitted.
    pub batch_work: u64,
    /// Whether reads check that earlier submissions really ran. Vulkan and DX12 report aborted work as a lost device,
    /// and are spared the cost. Their software adapters are not, so that tests take the path that Metal does.
    pub checks_progress: bool,
}

impl Tuning {
    /// The choices for `kind`, or by default for the adapter's own. What keeps the adapter itself clear of a timeout
    /// holds for every kind.
    pub fn new(adapter: &AdapterInfo, kind: Option<AdapterKind>) -> Self {
        let kind = kind.unwrap_or(adapter.kind());
        let is_software = kind == AdapterKind::Software;
        let is_software_gl = (is_software || adapter.is_software) && adapter.backend == "gl";
        let has_long_batches =
            kind == AdapterKind::Discrete && adapter.kind() != AdapterKind::Integrated && !is_software_gl;
        let dispatch_work = if is_software_gl { SOFTWARE_GL_WORK } else { DISPATCH_WORK };
        Self {
            unroll_budget: if is_software { SOFTWARE_UNROLL_BUDGET } else { UNROLL_BUDGET },
            held_words: if kind == AdapterKind::Discrete { DISCRETE_HELD_WORDS } else { HELD_WORDS },
            indirect_from: if is_software { SOFTWARE_INDIRECT_FROM } else { INDIRECT_FROM },
            dispatch_work,
            batch_work: if has_long_batches { BATCH_WORK } else { dispatch_work },
            checks_progress: is_software || !["vulkan", "dx12"].contains(&adapter.backend),
        }
    }
}
