//! The device limits that planning obeys.

use crate::types::{Error, Result};

/// Upper bounds on what the library asks of a device. A [`Gpu`](crate::Gpu) uses the lower of these and the device's.
///
/// Lowering them changes how work is cut, never a result, so small tensors can test what happens to huge ones.
/// Only sorting, matching and NMS may refuse what they could do otherwise.
///
/// ```
/// # use stridewise::{Gpu, Limits};
/// let gpu = Gpu::builder().limits(Limits::webgpu().with_binding_bytes(1 << 20)).build()?;
/// assert_eq!(gpu.limits().binding_bytes, 1 << 20);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest storage binding. A `Gpu` rounds it down to a power of two from 256 bytes to 1 GiB.
    pub binding_bytes: u64,
    /// The largest buffer. A `Gpu` rounds it down to whole bindings, and to 2 GiB at most.
    pub buffer_bytes: u64,
    /// The most workgroups along one axis of a grid.
    pub workgroups_per_axis: u32,
    /// The most storage bindings in one kernel. A `Gpu` needs 4 and uses up to 16.
    pub bindings: u32,
}

impl Limits {
    /// WebGPU's defaults, which every browser offers.
    pub const fn webgpu() -> Self {
        Self { binding_bytes: 128 << 20, buffer_bytes: 256 << 20, workgroups_per_axis: 65_535, bindings: 8 }
    }

    /// What wgpu reports on Metal.
    pub const fn metal() -> Self {
        Self { binding_bytes: (1 << 32) - 4, buffer_bytes: (1 << 32) - 1, bindings: 29, ..Self::webgpu() }
    }

    /// Very low limits, for tests: 256-byte bindings, 1 KiB buffers and 3 workgroups an axis.
    pub const fn tiny() -> Self {
        Self { binding_bytes: 256, buffer_bytes: 1024, workgroups_per_axis: 3, bindings: 4 }
    }

    /// Sets [`binding_bytes`](Self::binding_bytes).
    pub const fn with_binding_bytes(self, binding_bytes: u64) -> Self {
        Self { binding_bytes, ..self }
    }

    /// Sets [`buffer_bytes`](Self::buffer_bytes).
    pub const fn with_buffer_bytes(self, buffer_bytes: u64) -> Self {
        Self { buffer_bytes, ..self }
    }

    /// Sets [`workgroups_per_axis`](Self::workgroups_per_axis).
    pub const fn with_workgroups_per_axis(self, workgroups_per_axis: u32) -> Self {
        Self { workgroups_per_axis, ..self }
    }

    /// Sets [`bindings`](Self::bindings).
    pub const fn with_bindings(self, bindings: u32) -> Self {
        Self { bindings, ..self }
    }

    pub(crate) fn lower(self, other: Self) -> Self {
        Self {
            binding_bytes: self.binding_bytes.min(other.binding_bytes),
            buffer_bytes: self.buffer_bytes.min(other.buffer_bytes),
            workgroups_per_axis: self.workgroups_per_axis.min(other.workgroups_per_axis),
            bindings: self.bindings.min(other.bindings),
        }
    }

    /// Rounds the limits to those that the planner works with. 1 GiB keeps every byte offset within an `i32`.
    pub(crate) fn usable(self) -> Result<Self> {
        let binding_bytes = self.binding_bytes.min(self.buffer_bytes).min(1 << 30);
        if binding_bytes < 256 || self.bindings < 4 || self.workgroups_per_axis == 0 {
            let detail = format!("{self:?} are below 256-byte bindings and buffers, 4 bindings and 1 workgroup");
            return Err(Error::UnusableDevice { detail });
        }
        let binding_bytes = 1 << binding_bytes.ilog2();
        Ok(Self {
            binding_bytes,
            buffer_bytes: self.buffer_bytes.min(1 << 31) / binding_bytes * binding_bytes,
            workgroups_per_axis: self.workgroups_per_axis.min(65_535),
            bindings: self.bindings.min(16),
        })
    }
}
