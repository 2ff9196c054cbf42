//! Every choice that depends on the kind of adapter.

use crate::types::named_enum;
use crate::types::tuning::{
    BATCH_WORK, DISPATCH_WORK, INDIRECT_FROM, SOFTWARE_GL_WORK, SOFTWARE_INDIRECT_FROM, SOFTWARE_UNROLL_BUDGET,
    UNROLL_BUDGET,
};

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
    pub fn new(kind: AdapterKind, backend: &str) -> Self {
        let is_software = kind == AdapterKind::Software;
        let dispatch_work = if is_software && backend == "gl" { SOFTWARE_GL_WORK } else { DISPATCH_WORK };
        Self {
            unroll_budget: if is_software { SOFTWARE_UNROLL_BUDGET } else { UNROLL_BUDGET },
            indirect_from: if is_software { SOFTWARE_INDIRECT_FROM } else { INDIRECT_FROM },
            dispatch_work,
            batch_work: if kind == AdapterKind::Discrete { BATCH_WORK } else { dispatch_work },
            checks_progress: is_software || !["vulkan", "dx12"].contains(&backend),
        }
    }
}
