//! A kernel's bind groups: their layouts, and what goes into each entry.

use smallvec::SmallVec;

use crate::shader::{Access, Slot, UNIFORM_ALIGNMENT};

/// Where an entry of a bind group gets its buffer.
#[derive(Clone, Copy)]
enum Source {
    /// These bytes of the dispatch's uniforms.
    Uniform { start: u64, len: u64 },
    /// The dispatch's storage binding of this index.
    Storage(usize),
}

pub(crate) struct GroupLayout {
    pub raw: wgpu::BindGroupLayout,
    /// Each entry's number and source.
    entries: Vec<(u32, Source)>,
    /// How many entries are uniforms. Each takes a dynamic offset, which says where the dispatch's uniforms start.
    pub uniforms: usize,
}

impl GroupLayout {
    /// A layout for each group up to the last that has a slot.
    pub fn all(device: &wgpu::Device, slots: &[Slot]) -> Vec<Self> {
        let (mut uniform_bytes, mut storages) = (0, 0);
        let mut source_of = |slot: &Slot| match slot.access {
            Access::Uniform { bytes } => {
                let start = uniform_bytes;
                uniform_bytes += bytes.next_multiple_of(UNIFORM_ALIGNMENT);
                // GL rounds the size of a uniform block up, and needs all of that bound.
                Source::Uniform { start, len: bytes.next_multiple_of(16) }
            }
            Access::Read | Access::ReadWrite => {
                storages += 1;
                Source::Storage(storages - 1)
            }
        };
        let layout_of = |group| {
            let slots = || slots.iter().filter(move |slot| slot.group == group);
            let entries = &slots().map(layout_entry).collect::<Vec<_>>();
            Self {
                raw: device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries }),
                entries: slots().map(|slot| (slot.number, source_of(slot))).collect(),
                uniforms: entries.iter().filter(|entry| entry.ty.has_dynamic_offset()).count(),
            }
        };
        (0..slots.last().map_or(0, |last| last.group + 1)).map(layout_of).collect()
    }

    /// Makes the bind group. `storage` gives the buffer, the first byte and the length of each storage binding.
    pub fn bind<'a>(
        &self,
        device: &wgpu::Device,
        uniforms: Option<&'a wgpu::Buffer>,
        storage: impl Fn(usize) -> (&'a wgpu::Buffer, u64, u64),
    ) -> wgpu::BindGroup {
        let entry = |&(binding, source): &(u32, Source)| {
            let (buffer, offset, len) = match source {
                Source::Uniform { start, len } => (uniforms?, start, len),
                Source::Storage(index) => storage(index),
            };
            let range = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(len) };
            Some(wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) })
        };
        let entries: SmallVec<[_; 8]> = self.entries.iter().filter_map(entry).collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &self.raw, entries: &entries })
    }
}

fn layout_entry(slot: &Slot) -> wgpu::BindGroupLayoutEntry {
    let (ty, uniform_bytes) = match slot.access {
        Access::Uniform { bytes } => (wgpu::BufferBindingType::Uniform, wgpu::BufferSize::new(bytes)),
        access => (wgpu::BufferBindingType::Storage { read_only: access == Access::Read }, None),
    };
    let (has_dynamic_offset, min_binding_size) = (uniform_bytes.is_some(), uniform_bytes);
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size };
    wgpu::BindGroupLayoutEntry { binding: slot.number, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}
