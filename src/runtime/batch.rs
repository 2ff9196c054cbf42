//! Dispatches wait here as plain data, and go to the device many to a pass.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::pipelines::Pipeline;
use super::pool::Block;
use super::{Counters, Runtime, Storage, Wait, lock, scope};
use crate::shader::{PARAMS_BYTES, Params};
use crate::tuning::{
    BATCH_COMMANDS, BATCH_WORK, DISPATCH_WORK, FIRST_BATCH_WORK, SUBMISSIONS_IN_FLIGHT, WORK_PER_FRESH_BYTE,
};
use crate::{Error, Result};

/// A binding-sized part of a storage.
#[derive(Clone, Copy)]
pub(crate) struct Page<'a> {
    pub storage: &'a Arc<Storage>,
    pub index: u64,
    pub is_written: bool,
}

pub(crate) struct Dispatch<'a> {
    pub params: Params<'a>,
    /// One for each storage binding.
    pub pages: &'a [Page<'a>],
    pub groups: [u32; 3],
    pub work: u64,
}

struct Command {
    pipeline: Arc<Pipeline>,
    /// Each with the first byte that is bound.
    blocks: SmallVec<[(Arc<Block>, u64); 4]>,
    params_offset: u32,
    groups: [u32; 3],
}

/// A submission that the queue accepted.
#[derive(Clone)]
pub(super) struct Submitted {
    /// A browser gives none.
    pub index: Option<wgpu::SubmissionIndex>,
    /// What the progress counter reads once it and all before it have run.
    pub progress: u32,
}

pub(super) struct Batch {
    /// Counts batches from 1, failed ones too.
    number: u64,
    commands: Vec<Command>,
    params: Vec<u32>,
    /// Buffers of uploads that wait in wgpu's queue for the next submission.
    uploads: Vec<Arc<Block>>,
    written: Vec<Weak<Storage>>,
    work: u64,
    work_allowed: u64,
    most_work: u64,

    params_buffer: wgpu::Buffer,
    /// What `params_buffer` holds. A loop often needs the same again, which saves an upload.
    params_sent: Vec<u32>,
    params_alignment: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    submissions: u64,
    /// What the progress counter reads once all submissions have run.
    pub passes: u32,
    watched: u64,
    dispatches: u64,
}

impl Batch {
    pub fn new(device: &wgpu::Device, is_discrete: bool) -> Self {
        let params_bytes = (BATCH_COMMANDS as u64 * 512).min(device.limits().max_buffer_size / 256 * 256);
        Self {
            number: 1,
            commands: Vec::new(),
            params: Vec::new(),
            uploads: Vec::new(),
            written: Vec::new(),
            work: 0,
            work_allowed: FIRST_BATCH_WORK,
            most_work: if is_discrete { BATCH_WORK } else { DISPATCH_WORK },
            params_sent: Vec::new(),
            params_buffer: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("stridewise params"),
                size: params_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            params_alignment: device.limits().min_uniform_buffer_offset_alignment as usize / 4,
            in_flight: VecDeque::new(),
            submissions: 0,
            passes: 0,
            watched: 0,
            dispatches: 0,
        }
    }

    pub fn count(&self, counters: &mut Counters) {
        (counters.dispatches, counters.submissions) = (self.dispatches, self.submissions);
    }

    /// The number of the latest submission, and whether this is the first call since it.
    pub fn watch_latest(&mut self) -> (u64, bool) {
        (self.submissions, std::mem::replace(&mut self.watched, self.submissions) != self.submissions)
    }

    pub fn uses(&self, block: &Block) -> bool {
        block.last_batch.load(Ordering::Relaxed) == self.number
    }

    pub fn will_write(&mut self, storage: &Arc<Storage>) {
        self.written.push(Arc::downgrade(storage));
    }

    pub fn note_upload(&mut self, block: &Arc<Block>, work: u64) {
        self.uploads.push(Arc::clone(block));
        self.work += work;
    }

    fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.uploads.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.work >= self.work_allowed
            || self.commands.len() + self.uploads.len() >= BATCH_COMMANDS
            || self.params.len() as u64 * 4 + PARAMS_BYTES > self.params_buffer.size()
    }

    /// The device will be idle after a read, so the next batch should be short.
    pub fn start_over(&mut self) {
        self.work_allowed = FIRST_BATCH_WORK;
    }

    /// The submission to wait for if too many are unfinished.
    pub fn overdue(&mut self) -> Option<wgpu::SubmissionIndex> {
        let excess = self.in_flight.len().saturating_sub(SUBMISSIONS_IN_FLIGHT);
        self.in_flight.drain(..excess).next_back()
    }

    fn push(&mut self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>) {
        let params_offset = self.params.len() as u32 * 4;
        dispatch.params.encode(&mut self.params);
        self.params.resize(self.params.len().next_multiple_of(self.params_alignment), 0);
        let mut blocks = SmallVec::new();
        for page in dispatch.pages {
            let (block, start) = page.storage.locate(page.index * dispatch.params.page_bytes);
            if block.last_batch.swap(self.number, Ordering::Relaxed) == 0 && !block.is_shared() {
                self.work += block.size * WORK_PER_FRESH_BYTE;
            }
            blocks.push((Arc::clone(block), start));
            if page.is_written {
                self.will_write(page.storage);
            }
        }
        self.commands.push(Command { pipeline, blocks, params_offset, groups: dispatch.groups });
        self.work += dispatch.work;
        self.dispatches += 1;
    }
}

impl Runtime {
    /// Queues a dispatch. With [`Wait::Block`], waits if the device has fallen too far behind.
    pub fn enqueue(&self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>, wait: Wait) -> Result<()> {
        self.check_alive()?;
        // Work on a buffer that the caller has too goes alone and at once: the caller's next write cannot overtake
        // it, and a buffer that the caller destroyed takes no other work with it.
        let is_shared = dispatch.pages.iter().any(|page| page.storage.is_shared());
        let mut batch = lock(&self.batch);
        if is_shared {
            self.submit_earlier_work(&mut batch)?;
        }
        dispatch.pages.iter().try_for_each(|page| page.storage.check())?;
        batch.push(pipeline, dispatch);
        if is_shared || batch.is_full() {
            self.submit(&mut batch, |_| {})?;
        }
        let overdue = batch.overdue();
        drop(batch);
        self.catch_up(overdue, wait)
    }

    pub fn flush(&self) -> Result<()> {
        self.check_alive()?;
        let mut batch = lock(&self.batch);
        if batch.is_empty() { Ok(()) } else { self.submit(&mut batch, |_| {}).map(drop) }
    }

    /// Submits the batch. If only that fails, its tensors say so, and the caller's own work goes on.
    pub(super) fn submit_earlier_work(&self, batch: &mut Batch) -> Result<()> {
        if !batch.is_empty() {
            _ = self.submit(batch, |_| {});
        }
        self.check_alive()
    }

    /// Submits the batch, then `copies`. On failure, marks what it was to write.
    pub(super) fn submit(
        &self,
        batch: &mut Batch,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Submitted> {
        let (index, error) = scope::capture(&self.device, || {
            if !batch.params_sent.starts_with(&batch.params) {
                self.queue.write_buffer(&batch.params_buffer, 0, bytemuck::cast_slice(&batch.params));
                std::mem::swap(&mut batch.params, &mut batch.params_sent);
            }
            let mut encoder =
                self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("stridewise") });
            self.encode(batch, &mut encoder);
            copies(&mut encoder);
            self.queue.submit([encoder.finish()])
        });
        if index.is_some() || (error.is_none() && cfg!(target_family = "wasm")) {
            let timed = if self.profiler.is_some() { batch.commands.len() as u32 } else { 0 };
            (batch.submissions, batch.passes) = (batch.submissions + 1, batch.passes.wrapping_add(timed + 1));
        }
        let outcome = match (index, error) {
            (None, None) if !cfg!(target_family = "wasm") => Err(self.lose("the queue refused a submission")),
            // With an index, it ran, but with a failed upload or with stale parameters.
            (_, Some(error)) => Err(Error::Submission { detail: scope::describe(&error) }),
            (index, None) => {
                batch.in_flight.extend(index.clone());
                batch.in_flight.drain(..batch.in_flight.len().saturating_sub(2 * SUBMISSIONS_IN_FLIGHT));
                Ok(Submitted { index, progress: batch.passes })
            }
        };
        if let Err(error) = &outcome {
            batch.params_sent.clear();
            batch.written.iter().filter_map(Weak::upgrade).for_each(|storage| storage.set_fault(Some(error)));
        }
        batch.commands.clear();
        batch.params.clear();
        batch.uploads.clear();
        batch.written.clear();
        (batch.number, batch.work) = (batch.number + 1, 0);
        batch.work_allowed = (4 * batch.work_allowed).min(batch.most_work);
        outcome
    }

    fn encode(&self, batch: &Batch, encoder: &mut wgpu::CommandEncoder) {
        // Pooled outputs come round again, so most commands of a long batch find their bind group here.
        let mut bind_groups = FxHashMap::default();
        let mut record = |pass: &mut wgpu::ComputePass<'_>, command: &Command| {
            let blocks: SmallVec<[_; 4]> =
                command.blocks.iter().map(|(block, start)| (Arc::as_ptr(block), *start)).collect();
            let entry = bind_groups.entry((Arc::as_ptr(&command.pipeline), blocks));
            pass.set_pipeline(&command.pipeline.pipeline);
            pass.set_bind_group(
                0,
                &*entry.or_insert_with(|| self.bind_group(batch, command)),
                &[command.params_offset],
            );
            let [x, y, z] = command.groups;
            pass.dispatch_workgroups(x, y, z);
        };
        let mut untimed = batch.commands.as_slice();
        if let Some(profiler) = &self.profiler {
            let timed = std::mem::take(&mut untimed);
            let labels = timed.iter().map(|command| command.pipeline.label.clone()).collect();
            profiler.time(&self.device, encoder, labels, |pass, index| {
                record(pass, &timed[index]);
                self.progress.iter().for_each(|progress| progress.advance(pass));
            });
        }
        if untimed.is_empty() && self.progress.is_none() {
            return;
        }
        let descriptor = wgpu::ComputePassDescriptor { label: Some("stridewise batch"), timestamp_writes: None };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        untimed.iter().for_each(|command| record(&mut pass, command));
        if let Some(progress) = &self.progress {
            progress.advance(&mut pass);
        }
    }

    fn bind_group(&self, batch: &Batch, command: &Command) -> wgpu::BindGroup {
        let pages = command
            .blocks
            .iter()
            .map(|(block, start)| (&block.buffer, *start, self.limits.binding_bytes.min((block.size - start) / 4 * 4)));
        let entries: SmallVec<[_; 8]> =
            (std::iter::once((&batch.params_buffer, 0, PARAMS_BYTES)).chain(pages).zip(0..))
                .map(|((buffer, offset, size), binding)| {
                    let range = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(size) };
                    wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
                })
                .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &command.pipeline.layout,
            entries: &entries,
        })
    }
}
