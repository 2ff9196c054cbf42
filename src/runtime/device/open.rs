//! Finding an adapter, opening its device, and reading its limits.

use std::sync::Once;

use super::adapter::AdapterKind;
use crate::shader::{MOST_PARTIAL_BYTES, PARAMS_BYTES, WORKGROUP_BYTES};
use crate::types::tuning::{GENERIC_LEN, PIPELINES, WORKGROUP_SIZE};
use crate::types::{Error, FloatFeatures, Limits, Result, ShaderFeature};

/// The options of a `GpuBuilder`.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub limits: Option<Limits>,
    pub features: FloatFeatures,
    pub shader_features: Vec<ShaderFeature>,
    pub tune_for: Option<AdapterKind>,
    pub generic_len: u64,
    pub memory_budget: Option<u64>,
    pub pool_bytes: Option<u64>,
    pub pipelines: usize,
    pub profile: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: None,
            features: FloatFeatures::ALL,
            shader_features: Vec::new(),
            tune_for: None,
            generic_len: GENERIC_LEN,
            memory_budget: None,
            pool_bytes: None,
            pipelines: PIPELINES,
            profile: false,
        }
    }
}

/// Finds an adapter and opens its device.
pub(crate) async fn open(settings: &Settings) -> Result<(wgpu::Device, wgpu::Queue)> {
    let adapter = find_adapter().await?;
    keep_driver_loaded(&adapter);
    let profiling = if settings.profile { wgpu::Features::TIMESTAMP_QUERY } else { wgpu::Features::empty() };
    let wanted = settings.shader_features.iter().fold(profiling, |all, &feature| all | flag(feature));
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("stridewise"),
        required_features: adapter.features() & wanted,
        required_limits: requested_limits(adapter.limits(), settings)?,
        ..Default::default()
    };
    let opened = adapter.request_device(&descriptor).await;
    opened.map_err(|error| Error::UnusableDevice { detail: error.to_string() })
}

pub(super) fn flag(feature: ShaderFeature) -> wgpu::Features {
    match feature {
        ShaderFeature::F16 => wgpu::Features::SHADER_F16,
        ShaderFeature::F64 => wgpu::Features::SHADER_F64,
        ShaderFeature::I16 => wgpu::Features::SHADER_I16,
        ShaderFeature::I64 => wgpu::Features::SHADER_INT64,
        ShaderFeature::F32Atomics => wgpu::Features::SHADER_FLOAT32_ATOMIC,
        ShaderFeature::Subgroups => wgpu::Features::SUBGROUP,
    }
}

/// Vulkan unloads a driver with its last instance. If that is NVIDIA's, a thread that has used it can then crash the
/// process as it ends. So the first adapter, which holds its instance, is never dropped.
fn keep_driver_loaded(adapter: &wgpu::Adapter) {
    static KEPT: Once = Once::new();
    if adapter.get_info().backend == wgpu::Backend::Vulkan {
        KEPT.call_once(|| std::mem::forget(adapter.clone()));
    }
}

async fn find_adapter() -> Result<wgpu::Adapter> {
    // GL is slow to start and noisy without a display, so it is only woken when nothing else has a real GPU.
    let rounds = match wgpu::Backends::from_env() {
        Some(chosen) => vec![chosen],
        None if cfg!(target_vendor = "apple") => vec![wgpu::Backends::METAL],
        None => vec![wgpu::Backends::PRIMARY, wgpu::Backends::SECONDARY],
    };
    let name = std::env::var("WGPU_ADAPTER_NAME").ok().map(|name| name.to_lowercase());
    let mut software = None;
    for &backends in &rounds {
        match best_adapter(backends, name.as_deref()).await {
            Some(adapter) if adapter.get_info().device_type != wgpu::DeviceType::Cpu => return Ok(adapter),
            found => software = software.or(found),
        }
    }
    software.ok_or_else(|| {
        let tried: Vec<_> = rounds.iter().flat_map(wgpu::Backends::iter_names).map(|(name, _)| name).collect();
        let named = name.map(|name| format!(" for one named {name:?}")).unwrap_or_default();
        Error::NoAdapter { detail: format!("searched [{}]{named}", tried.join(", ")) }
    })
}

async fn best_adapter(backends: wgpu::Backends, name: Option<&str>) -> Option<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // The debug flags would follow the caller's build profile and slow compilation; `WGPU_DEBUG` still sets them.
    descriptor.flags = wgpu::InstanceFlags::default() & wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..descriptor.with_env() });
    if let Some(name) = name {
        let adapters = instance.enumerate_adapters(backends).await;
        return adapters.into_iter().find(|adapter| adapter.get_info().name.to_lowercase().contains(name));
    }
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() }).await.ok()
}

/// The adapter's own limits; or lowered ones over WebGPU's defaults, so that wgpu enforces them.
fn requested_limits(offered: wgpu::Limits, settings: &Settings) -> Result<wgpu::Limits> {
    if settings.limits.is_none() {
        return Ok(offered);
    }
    let limits = usable_limits(&offered, settings)?;
    let defaults = wgpu::Limits::default().or_worse_values_from(&offered);
    Ok(wgpu::Limits {
        max_storage_buffer_binding_size: limits.binding_bytes.max(MOST_PARTIAL_BYTES),
        max_buffer_size: limits.buffer_bytes.max(defaults.max_buffer_size),
        max_compute_workgroups_per_dimension: limits.workgroups_per_axis,
        max_storage_buffers_per_shader_stage: limits.bindings,
        max_buffers_and_acceleration_structures_per_shader_stage: offered
            .max_buffers_and_acceleration_structures_per_shader_stage,
        ..defaults
    })
}

pub(super) fn usable_limits(device: &wgpu::Limits, settings: &Settings) -> Result<Limits> {
    let threads = device.max_compute_invocations_per_workgroup.min(device.max_compute_workgroup_size_x);
    let needs = [
        ("threads in a workgroup", u64::from(threads), u64::from(WORKGROUP_SIZE)),
        ("bytes of workgroup memory", device.max_compute_workgroup_storage_size.into(), WORKGROUP_BYTES),
        ("bytes in a uniform binding", device.max_uniform_buffer_binding_size, PARAMS_BYTES),
        ("bytes in a buffer", device.max_buffer_size, 4 * PARAMS_BYTES),
    ];
    if let Some((what, has, need)) = needs.into_iter().find(|(_, has, need)| has < need) {
        return Err(Error::UnusableDevice { detail: format!("it allows {has} {what}, and {need} are needed") });
    }
    // The uniform buffer counts against the limit on all buffers.
    let all_buffers = device.max_buffers_and_acceleration_structures_per_shader_stage;
    let own = Limits {
        binding_bytes: device.max_storage_buffer_binding_size,
        buffer_bytes: device.max_buffer_size,
        workgroups_per_axis: device.max_compute_workgroups_per_dimension,
        bindings: device.max_storage_buffers_per_shader_stage.min(all_buffers.saturating_sub(1)),
    };
    settings.limits.map_or(own, |limits| limits.lower(own)).usable()
}
