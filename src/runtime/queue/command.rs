//! One dispatch as plain data, and how a list of them goes into a compute pass.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::runtime::device::{Device, Gated, Pipeline};
use crate::runtime::memory::{Allocation, Storage};
use crate::shader::{PARAMS_BYTES, Words};

/// The bytes of a storage that a kernel is given.
pub(crate) struct Bound {
    pub storage: Arc<Storage>,
    pub start: u64,
    /// The binding is shorter if its buffer ends first.
    pub most_bytes: u64,
    pub is_written: bool,
}

/// A dispatch of a compiled kernel, of the library's or the caller's, with all that it needs.
pub(crate) struct Job {
    pub pipeline: Arc<Pipeline>,
    pub uniforms: Words,
    /// The storage bindings, in the order of their slots.
    pub bindings: SmallVec<[Bound; 4]>,
    pub groups: [u32; 3],
    /// For an indirect dispatch, the byte of one more binding, which is not bound, at which a kernel has written the
    /// grid.
    pub grid_offset: Option<u64>,
    /// Roughly the instructions that the dispatch takes; see [`WORK_PER_BYTE`](crate::types::tuning::WORK_PER_BYTE).
    pub work: u64,
}

impl Job {
    /// Each storage, and whether it is written.
    pub fn storages(&self) -> impl Iterator<Item = (&Arc<Storage>, bool)> + Clone {
        self.bindings.iter().map(|bound| (&bound.storage, bound.is_written))
    }
}

/// A dispatch that no longer needs its tensors. Its params lie in the buffer of its batch or its recording.
#[derive(Clone)]
pub(crate) struct Command {
    pub pipeline: Arc<Pipeline>,
    /// The bound buffers, each with the first byte that is bound and the number of bytes.
    pub allocations: SmallVec<[(Arc<Allocation>, [u64; 2]); 4]>,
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

    pub fn bytes(&self) -> u64 {
        self.words.len() as u64 * 4
    }

    /// The size of a buffer in which these can be bound. The library's kernels bind more than they read.
    pub fn buffer_bytes(&self) -> u64 {
        self.bytes() + PARAMS_BYTES
    }
}

/// A command's bind groups, in order.
pub(crate) type BindGroupSet = Gated<SmallVec<[wgpu::BindGroup; 1]>>;

impl Command {
    /// Appends the job's uniforms to the list.
    pub fn new(job: &Job, params: &mut ParamsList) -> Self {
        let params_offset = params.bytes() as u32;
        params.words.extend_from_slice(&job.uniforms);
        params.words.resize(params.words.len().next_multiple_of(params.alignment), 0);
        let mut allocations = SmallVec::<[_; 4]>::new();
        for bound in &job.bindings {
            let (allocation, start) = bound.storage.locate(bound.start);
            let most = if allocation.is_paged { bound.most_bytes } else { allocation.size };
            allocations.push((Arc::clone(allocation), [start, most.min((allocation.size - start) / 4 * 4)]));
        }
        let indirect = job.grid_offset.and_then(|offset| Some(Groups::Indirect(allocations.pop()?.0, offset)));
        let groups = indirect.unwrap_or(Groups::Direct(job.groups));
        Self { pipeline: Arc::clone(&job.pipeline), allocations, params_offset, groups }
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>, bind_groups: &BindGroupSet) {
        pass.set_pipeline(&self.pipeline.pipeline);
        for ((layout, bind_group), index) in self.pipeline.groups.iter().zip(bind_groups.iter()).zip(0..) {
            let offsets = SmallVec::<[_; 4]>::from_elem(self.params_offset, layout.uniforms);
            pass.set_bind_group(index, bind_group, &offsets);
        }
        match self.groups {
            Groups::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Groups::Indirect(ref grids, offset) => pass.dispatch_workgroups_indirect(&grids.buffer, offset),
        }
    }
}

/// A recorded command with its params on the device and its bind groups made, so that only encoding is left to do.
pub(crate) struct PreparedCommand {
    pub command: Command,
    pub bind_groups: BindGroupSet,
    pub params: Arc<Allocation>,
    pub work: u64,
}

impl PreparedCommand {
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.command.encode(pass, &self.bind_groups);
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
type BindingKey = (*const Pipeline, SmallVec<[(*const Allocation, [u64; 2]); 4]>);

/// Makes the bind groups of commands that share a buffer of params. Outputs come round again, so most commands of a
/// long list find theirs made already.
pub(crate) struct BindGroups<'a> {
    device: &'a Device,
    params: &'a wgpu::Buffer,
    made: FxHashMap<BindingKey, BindGroupSet>,
}

impl<'a> BindGroups<'a> {
    pub fn new(device: &'a Device, params: &'a wgpu::Buffer) -> Self {
        Self { device, params, made: FxHashMap::default() }
    }

    /// The bind groups of a command, which must outlive `self`, so that no other kernel or buffer can take its
    /// addresses.
    pub fn of(&mut self, command: &'a Command) -> &BindGroupSet {
        let Self { device, params, made } = self;
        let addresses = command.allocations.iter().map(|(allocation, range)| (Arc::as_ptr(allocation), *range));
        made.entry((Arc::as_ptr(&command.pipeline), addresses.collect())).or_insert_with(|| {
            let storage = |index: usize| {
                let (allocation, [start, len]) = &command.allocations[index];
                (&*allocation.buffer, *start, *len)
            };
            device.gated(command.pipeline.groups.iter().map(|it| it.bind(&device.raw, Some(params), storage)).collect())
        })
    }
}
