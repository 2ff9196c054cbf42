//! Turning a batch into a command buffer, and settling what the queue's answer means for it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::backlog::Ticket;
use super::batch::{Batch, Command};
use super::profiler::Stamps;
use super::progress::Ledger;
use super::scope::Catch;
use super::turn::Turn;
use super::{Runtime, callbacks, scope};
use crate::shader::PARAMS_BYTES;
use crate::types::{Error, Result};

/// A submission that the queue accepted.
pub(super) struct Submitted {
    pub ticket: Ticket,
    /// Of this submission and all before it.
    pub ledger: Ledger,
}

impl Runtime {
    /// Submits the batch, then `copies`. On failure, marks what it was to write.
    ///
    /// Callbacks may use the batch before this returns, so it may not be empty then.
    pub(super) fn submit(
        &self,
        turn: &mut Turn<'_>,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Submitted> {
        let outcome = self.submit_once(turn, copies);
        // A submission that failed, or still may, does not free the slots for receipts. An empty one does.
        if turn.ledger.is_full() {
            _ = self.submit_once(turn, |_| {});
        }
        outcome
    }

    fn submit_once(&self, turn: &mut Turn<'_>, copies: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<Submitted> {
        let batch = &mut **turn;
        let timing = batch.profiler.as_mut().map(|profiler| profiler.begin(&batch.load.commands));
        let params_error = self.send_params(batch);
        let copy_receipt = self.progress.as_ref().filter(|_| batch.load.ends_with_upload);
        let ((commands, passes), encoding_error) = scope::capture(&self.device, || {
            let mut encoder =
                self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("stridewise") });
            let passes = self.encode(batch, timing.as_ref().and_then(|timing| timing.stamps.as_ref()), &mut encoder);
            copies(&mut encoder);
            if let Some(progress) = copy_receipt {
                progress.leave_copy_receipt(&mut encoder);
            }
            timing.iter().for_each(|timing| timing.resolve(&mut encoder));
            (encoder.finish(), passes)
        });

        // A callback must find the batch as it is after a submission. None runs after a refusal, which is undone.
        let (mut load, tally_before) = (batch.unload(), batch.ledger.clone());
        batch.ledger.expect_passes(passes, load.doubt.take());
        if copy_receipt.is_some() {
            batch.ledger.expect_receipt();
        }
        let ledger = batch.ledger.clone();
        let outcome = match params_error.or(encoding_error) {
            Some(error) => Err(Error::Submission { detail: scope::describe(&error) }),
            None => turn.lend(|| self.hand_to_queue(commands, load.is_risky)),
        };

        match &outcome {
            Ok(ticket) => {
                self.submissions.fetch_add(1, Ordering::Relaxed);
                turn.backlog.push(ticket.clone(), load.staged);
            }
            Err(error) => {
                turn.ledger = tally_before;
                turn.params_sent.clear();
                load.written.iter().filter_map(Weak::upgrade).for_each(|storage| storage.set_fault(error));
            }
        }
        if let Some((profiler, timing)) = turn.profiler.as_mut().zip(timing) {
            profiler.end(timing, outcome.is_ok());
        }
        outcome.map(|ticket| Submitted { ticket, ledger })
    }

    /// A scope would also catch the errors of callbacks, so it is no wider than the submission needs.
    fn hand_to_queue(&self, commands: wgpu::CommandBuffer, is_risky: bool) -> Result<Ticket> {
        let catch = if is_risky { Catch::All } else { Catch::DeviceFaults };
        let answer = callbacks::contain(|| scope::capture_only(&self.device, catch, || self.queue.submit([commands])));
        match answer.map_err(|detail| self.lose(detail))? {
            None => Ok(Ticket::default()),
            Some((None, Some(error))) => Err(Error::Submission { detail: scope::describe(&error) }),
            // A browser gives neither an index nor an error.
            Some((None, None)) if !cfg!(target_family = "wasm") => Err(self.lose("the queue refused a submission")),
            Some((index, error)) => {
                error.inspect(|error| log::error!("in a wgpu callback of the application's: {error}"));
                Ok(Ticket(index))
            }
        }
    }

    fn send_params(&self, batch: &mut Batch) -> Option<wgpu::Error> {
        if batch.params_sent.starts_with(&batch.params) {
            return None;
        }
        std::mem::swap(&mut batch.params, &mut batch.params_sent);
        self.write_through_queue(&mut batch.ledger, |queue| {
            queue.write_buffer(&batch.params_buffer, 0, bytemuck::cast_slice(&batch.params_sent));
        })
    }

    /// Makes writes that wait in the queue for its next submission, and leaves a receipt for them.
    pub(super) fn write_through_queue(
        &self,
        ledger: &mut Ledger,
        writes: impl FnOnce(&wgpu::Queue),
    ) -> Option<wgpu::Error> {
        let ((), error) = scope::capture(&self.device, || writes(&self.queue));
        error.or_else(|| self.progress.as_ref()?.leave_write_receipt(&self.device, &self.queue, ledger))
    }

    /// Gives the number of passes: one for each command if they are timed, else one for all.
    fn encode(&self, batch: &Batch, stamps: Option<&Stamps>, encoder: &mut wgpu::CommandEncoder) -> u32 {
        if batch.load.commands.is_empty() && self.progress.is_none() {
            return 0;
        }
        // Pooled outputs come round again, so most commands of a long batch find their bind group here.
        let mut bind_groups = FxHashMap::default();
        let mut encode_pass = |label, timestamp_writes, commands: &[Command]| {
            let mut pass =
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes });
            for command in commands {
                let allocations: SmallVec<[_; 4]> =
                    command.allocations.iter().map(|(allocation, start)| (Arc::as_ptr(allocation), *start)).collect();
                let entry = bind_groups.entry((Arc::as_ptr(&command.pipeline), allocations));
                let bind_group = entry.or_insert_with(|| self.bind_group(batch, command));
                pass.set_pipeline(&command.pipeline.pipeline);
                pass.set_bind_group(0, &*bind_group, &[command.params_offset]);
                let [x, y, z] = command.groups;
                pass.dispatch_workgroups(x, y, z);
            }
            if let Some(progress) = &*self.progress {
                progress.advance(&mut pass);
            }
        };
        let Some(stamps) = stamps else {
            encode_pass("stridewise batch", None, &batch.load.commands);
            return 1;
        };
        for (command, index) in batch.load.commands.iter().zip(0..) {
            encode_pass(&command.pipeline.label, Some(stamps.around(index)), std::slice::from_ref(command));
        }
        batch.load.commands.len() as u32
    }

    fn bind_group(&self, batch: &Batch, command: &Command) -> wgpu::BindGroup {
        let pages = command.allocations.iter().map(|(allocation, start)| {
            (&*allocation.buffer, *start, self.limits.binding_bytes.min((allocation.size - start) / 4 * 4))
        });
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
