//! The device limits that planning obeys.

use crate::types::{Error, Result};

/// Upper bounds on what the library asks of a device. A [`Gpu`](crate::Gpu) uses the lower of these and the device's.
///
/// Work that passes a limit is cut into parts that fit. So lowering them never changes a result, and small tensors can
/// test what happens to huge ones. Only calls that need some of their data in one binding, such as sorts, NMS and your
/// own kernels, may refuse what they could do otherwise.
///
/// Only a partial result of a float sum, which has up to 1,216 bytes, is ever bound past a lowered limit.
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
    /// The most bytes in a storage binding, which is the part of a buffer that a kernel can reach at once. A `Gpu`
    /// needs 256, and rounds it down to a power of two, and to 1 GiB at most.
    pub binding_bytes: u64,
    /// The most bytes in a buffer; a larger tensor spans several. A `Gpu` needs 256, and rounds it down to whole
    /// bindings, and to 2 GiB at most.
    pub buffer_bytes: u64,
    /// The most workgroups along one axis of a kernel's grid. A `Gpu` needs 1, and uses up to 65,535.
    pub workgroups_per_axis: u32,
    /// The most storage bindings in one kernel. A `Gpu` needs 4 and uses up to 16.
    pub bindings: u32,
}

impl Limits {
    /// WebGPU's default limits, which every browser offers: 128 MiB in a binding, 256 MiB in a buffer, 65,535
    /// workgroups along an axis, and 8 bindings.
    pub const fn webgpu() -> Self {
        Self { binding_bytes: 128 << 20, buffer_bytes: 256 << 20, workgroups_per_axis: 65_535, bindings: 8 }
    }

    /// The limits that wgpu sets for Metal, so that work on another backend can be cut as it would be there.
    pub const fn metal() -> Self {
        Self { binding_bytes: (1 << 32) - 4, buffer_bytes: (1 << 32) - 1, bindings: 29, ..Self::webgpu() }
    }

    /// Very low limits, for tests: 256 bytes in a binding, 1 KiB in a buffer, 3 workgroups along an axis, and 4
    /// bindings.
    pub const fn tiny() -> Self {
        Self { binding_bytes: 256, buffer_bytes: 1024, workgroups_per_axis: 3, bindings: 4 }
    }

    /// The same limits with another [`binding_bytes`](Self::binding_bytes), the size of a storage binding.
    pub const fn with_binding_bytes(self, binding_bytes: u64) -> Self {
        Self { binding_bytes, ..self }
    }

    /// The same limits with another [`buffer_bytes`](Self::buffer_bytes), the size of a buffer.
    pub const fn with_buffer_bytes(self, buffer_bytes: u64) -> Self {
        Self { buffer_bytes, ..self }
    }

    /// The same limits with another [`workgroups_per_axis`](Self::workgroups_per_axis), the length of a grid.
    pub const fn with_workgroups_per_axis(self, workgroups_per_axis: u32) -> Self {
        Self { workgroups_per_axis, ..self }
    }

    /// The same limits with another number of [`bindings`](Self::bindings) in one kernel.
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
