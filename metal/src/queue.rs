//! Submissions. Their work runs at once, but counts as finished only at the next poll.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use wgpu::custom::*;

use crate::device::{Bindings, Pipeline};
use crate::encoder::Encoder;
use crate::memory::Span;
use crate::timestamps::{QuerySet, Sample, SampleBuffers};
use crate::{Behaviour, errors, unsupported};

#[derive(Debug)]
pub enum Command {
    Write { target: Span, bytes: Vec<u8> },
    Copy { source: Span, target: Span },
    Dispatch { pipeline: Pipeline, bindings: Bindings, groups: Groups },
    Timestamp { set: QuerySet, index: u32 },
    Resolve { set: QuerySet, range: Range<u32>, target: Span },
}

#[derive(Debug)]
pub enum Groups {
    Direct([u32; 3]),
    /// They are read when the dispatch runs.
    Indirect(Span),
}

/// What Metal runs or aborts as one. wgpu makes one of the queue's writes, one of each pass, and one of the copies
/// between two passes.
pub type CommandBuffer = Vec<Command>;

/// All that a device and its queue share.
pub struct Timeline {
    pub behaviour: Behaviour,
    pub indirect_workgroups: AtomicU64,
    opened: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// These go before the next submission.
    writes: CommandBuffer,
    /// They keep their resources until they have finished.
    unfinished: Vec<CommandBuffer>,
    callbacks: Vec<Box<dyn FnOnce() + Send>>,
    submitted: u64,
    finished: u64,
    command_buffers: u64,
    aborted: Option<u64>,
    sample_buffers: SampleBuffers,
    is_lost: bool,
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.behaviour.fmt(f)
    }
}

impl Timeline {
    pub fn new(behaviour: Behaviour) -> Self {
        Self { behaviour, indirect_workgroups: AtomicU64::new(0), opened: Instant::now(), state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn command_buffers(&self) -> u64 {
        self.state().command_buffers
    }

    pub fn abort(&self, number: u64) {
        self.state().aborted = Some(number);
    }

    pub fn is_lost(&self) -> bool {
        self.state().is_lost
    }

    pub fn create_query_set(&self, count: u32) -> QuerySet {
        let mut state = self.state();
        let (set, had_room) = state.sample_buffers.create(count);
        state.is_lost |= !had_room;
        set
    }

    pub fn at_next_poll(&self, callback: impl FnOnce() + Send + 'static) {
        self.state().callbacks.push(Box::new(callback));
    }

    pub fn poll(&self) {
        let mut state = self.state();
        state.finished = state.submitted;
        state.unfinished.clear();
        let callbacks = std::mem::take(&mut state.callbacks);
        drop(state);
        callbacks.into_iter().for_each(|callback| callback());
    }

    fn submit(&self, command_buffers: Vec<CommandBuffer>) -> Option<u64> {
        let mut state = self.state();
        if state.is_lost {
            return None;
        }
        let is_invalid =
            |command: &Command| matches!(command, Command::Dispatch { pipeline, .. } if pipeline.kernel.is_none());
        let is_valid = !command_buffers.iter().flatten().any(is_invalid);
        if !is_valid {
            errors::raise_validation("a submission uses an invalid pipeline".into());
            // A browser drops it too, but only after the call has returned.
            if !self.behaviour.late_errors {
                return None;
            }
        }
        state.submitted += 1;
        let writes = std::mem::take(&mut state.writes);
        let accepted = [writes].into_iter().chain(command_buffers.into_iter().filter(|_| is_valid));
        for commands in accepted.filter(|commands| !commands.is_empty()) {
            if state.aborted != Some(state.command_buffers)
                && let Err(fault) = commands.iter().try_for_each(|command| self.run(command, &state))
            {
                // Metal would say nothing. The library takes an error for its own only if the submission is refused.
                errors::raise_internal(fault);
                return None;
            }
            state.command_buffers += 1;
            state.unfinished.push(commands);
        }
        Some(state.submitted)
    }

    fn run(&self, command: &Command, state: &State) -> Result<(), String> {
        match command {
            Command::Write { target, bytes } => target.write(bytes),
            Command::Copy { source, target } => target.copy_from(source),
            Command::Dispatch { pipeline: Pipeline { label, kernel, zeroes_workgroup_memory }, bindings, groups } => {
                let groups = match groups {
                    Groups::Direct(groups) => *groups,
                    Groups::Indirect(grid) => {
                        let groups: [u32; 3] = bytemuck::pod_read_unaligned(&grid.to_vec());
                        self.indirect_workgroups.fetch_add(groups.map(u64::from).iter().product(), Ordering::Relaxed);
                        groups
                    }
                };
                if let Some(kernel) = kernel
                    && let Err(fault) = kernel.dispatch(bindings, groups, *zeroes_workgroup_memory, self.behaviour)
                {
                    return Err(format!("{label}: {fault}"));
                }
            }
            Command::Timestamp { set, index } => {
                let nanoseconds = self.opened.elapsed().as_nanos() as u64;
                set.write(*index, Sample { nanoseconds, submission: state.submitted });
            }
            Command::Resolve { set, range, target } => {
                target.write(bytemuck::cast_slice(&set.resolve(range.clone(), state.finished)));
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct Queue(pub Arc<Timeline>);

impl QueueInterface for Queue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, bytes: &[u8]) {
        let target = Span::of(buffer, offset, Some(bytes.len() as u64));
        self.0.state().writes.push(Command::Write { target, bytes: bytes.into() });
    }

    fn submit(&self, encoded: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> Option<u64> {
        self.0.submit(encoded.flat_map(|one| one.as_custom::<Encoder>().expect("of another device").take()).collect())
    }

    fn get_timestamp_period(&self) -> f32 {
        1.0
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        self.0.at_next_poll(callback);
    }

    unsupported! {
        fn create_staging_buffer(&self, _: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer>;
        fn validate_write_buffer(&self, _: &DispatchBuffer, _: u64, _: wgpu::BufferSize) -> Option<()>;
        fn write_staging_buffer(&self, _: &DispatchBuffer, _: u64, _: DispatchQueueWriteBuffer);
        fn write_texture(
            &self, _: wgpu::TexelCopyTextureInfo<'_>, _: &[u8], _: wgpu::TexelCopyBufferLayout, _: wgpu::Extent3d
        );
        fn compact_blas(&self, _: &DispatchBlas) -> (Option<u64>, DispatchBlas);
        fn present(&self, _: &DispatchSurfaceOutputDetail);
    }
}
