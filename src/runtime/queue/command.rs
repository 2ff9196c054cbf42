//! One dispatch as plain data, and how a list of them goes into a compute pass.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::runtime::device::{Device, Gated, Pipeline};
use crate::runtime::memory::{Allocation, Storage};
use crate::shader::{PARAMS_BYTES, Params};

/// A binding-sized part of a storage, which a schedule knows by its number.
pub(crate) struct Page<'a, Buffer = Arc<Storage>> {
    pub storage: &'a Buffer,
    pub index: u64,
    pub is_written: bool,
}

pub(crate) struct Dispatch<'a, Buffer = Arc<Storage>> {
    pub params: Params<'a>,
    /// The page of each storage binding.
    pub pages: &'a [Page<'a, Buffer>],
    /// For an indirect dispatch, the byte of one more page, which is not bound, at which a kernel has written the grid.
    pub grid_offset: Option<u64>,
    /// Roughly the instructions that the dispatch takes; see [`WORK_PER_BYTE`](crate::types::tuning::WORK_PER_BYTE).
    pub work: u64,
}

/// A dispatch that no longer needs its tensors. Its params lie in the buffer of its batch or its recording.
#[derive(Clone)]
pub(crate) struct Command {
    pub pipeline: Arc<Pipeline>,
    /// The bound buffers, each with the first byte that is bound.
    pub allocations: SmallVec<[(Arc<Allocation>, u64); 4]>,
    params_offset: u32,
    groups: Groups,
}

#[derive(Clone)]
enum Groups {
    Direct([u32; 3]),
    Indirect(Arc<Allocation>, u64),
}

/// The params of several commands, each on the boundary that the device asks of a uniform binding.
#[derive(Clone)]
pub(crate) struct ParamsList {
    pub words: Vec<u32>,
    alignment: usize,
}

impl ParamsList {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { words: Vec::new(), alignment: device.limits().min_uniform_buffer_offset_alignment as usize / 4 }
    }

    /// The size of a buffer in which these, and those of one more command, can be bound.
    pub fn buffer_bytes(&self) -> u64 {
        self.words.len() as u64 * 4 + PARAMS_BYTES
    }
}

impl Command {
    /// Appends the dispatch's params to the list.
    pub fn new(pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>, params: &mut ParamsList) -> Self {
        let params_offset = params.words.len() as u32 * 4;
        dispatch.params.encode(&mut params.words);
        params.words.resize(params.words.len().next_multiple_of(params.alignment), 0);
        let mut allocations = SmallVec::<[_; 4]>::new();
        for page in dispatch.pages {
            let (allocation, start) = page.storage.locate(page.index * dispatch.params.page_bytes);
            allocations.push((Arc::clone(allocation), start));
        }
        let indirect = dispatch.grid_offset.and_then(|offset| Some(Groups::Indirect(allocations.pop()?.0, offset)));
        Self {
            pipeline,
            allocations,
            params_offset,
            groups: indirect.unwrap_or(Groups::Direct(dispatch.params.groups)),
        }
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>, bind_group: &wgpu::BindGroup) {
        pass.set_pipeline(&self.pipeline.pipeline);
        pass.set_bind_group(0, bind_group, &[self.params_offset]);
        match self.groups {
            Groups::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Groups::Indirect(ref grids, offset) => pass.dispatch_workgroups_indirect(&grids.buffer, offset),
        }
    }
}

/// A recorded command with its params on the device and its bind group made, so that only encoding is left to do.
pub(crate) struct PreparedCommand {
    pub command: Command,
    pub bind_group: Gated<wgpu::BindGroup>,
    pub params: Arc<Allocation>,
    pub work: u64,
}

impl PreparedCommand {
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.command.encode(pass, &self.bind_group);
    }

    /// The buffers that the command binds.
    pub fn allocations(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        self.command.allocations.iter().map(|(allocation, _)| allocation).chain([&self.params])
    }
}

/// One dispatch in a batch.
#[derive(Clone)]
pub(crate) enum Queued {
    Once(Command),
    Recorded { prepared: Arc<PreparedCommand>, starts_pass: bool },
}

impl Queued {
    pub fn label(&self) -> &str {
        match self {
            Self::Once(command) => &command.pipeline.label,
            Self::Recorded { prepared, .. } => &prepared.command.pipeline.label,
        }
    }

    /// Whether the dispatch may not share a pass with the entry before it.
    pub fn starts_pass(&self) -> bool {
        matches!(self, Self::Recorded { starts_pass: true, .. })
    }
}

/// A kernel and the buffers that it is given, by their addresses.
type BindingKey = (*const Pipeline, SmallVec<[(*const Allocation, u64); 4]>);

/// Makes the bind groups of commands that share a buffer of params. Outputs come round again, so most commands of a
/// long list find theirs made already.
pub(crate) struct BindGroups<'a> {
    device: &'a Device,
    params: &'a wgpu::Buffer,
    made: FxHashMap<BindingKey, Gated<wgpu::BindGroup>>,
}

impl<'a> BindGroups<'a> {
    pub fn new(device: &'a Device, params: &'a wgpu::Buffer) -> Self {
        Self { device, params, made: FxHashMap::default() }
    }

    /// The bind group of a command, which must outlive `self`, so that no other kernel or buffer can take its
    /// addresses.
    pub fn of(&mut self, command: &'a Command) -> &Gated<wgpu::BindGroup> {
        let Self { device, params, made } = self;
        let addresses = command.allocations.iter().map(|(allocation, start)| (Arc::as_ptr(allocation), *start));
        made.entry((Arc::as_ptr(&command.pipeline), addresses.collect())).or_insert_with(|| {
            let pages = command.allocations.iter().map(|(allocation, start)| {
                let most = if allocation.is_paged { device.limits.binding_bytes } else { allocation.size };
                (&*allocation.buffer, *start, most.min((allocation.size - start) / 4 * 4))
            });
            let entries: SmallVec<[_; 8]> = (std::iter::once((*params, 0, PARAMS_BYTES)).chain(pages).zip(0..))
                .map(|((buffer, offset, size), binding)| {
                    let range = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(size) };
                    wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
                })
                .collect();
            let descriptor =
                wgpu::BindGroupDescriptor { label: None, layout: &command.pipeline.layout, entries: &entries };
            device.gated(device.raw.create_bind_group(&descriptor))
        })
    }
}
