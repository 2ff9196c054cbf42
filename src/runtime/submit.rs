//! Turning a batch into a command buffer, and settling what the queue's answer means for it.

use std::sync::Weak;
use std::sync::atomic::Ordering;

use super::backlog::Ticket;
use super::batch::{Batch, Queued};
use super::command::BindGroups;
use super::profiler::Stamps;
use super::progress::Ledger;
use super::scope::Catch;
use super::turn::Turn;
use super::versions::Submission;
use super::{Runtime, callbacks, scope};
use crate::types::Result;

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

    pub(super) fn submit_once(
        &self,
        turn: &mut Turn<'_>,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Submitted> {
        let batch = &mut **turn;
        let timing = batch.profiler.as_mut().map(|profiler| profiler.begin(&batch.load.commands));
        let params_sent = self.send_params(batch);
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
        let (mut load, ledger_before) = (batch.unload(), batch.ledger.clone());
        batch.ledger.expect_passes(passes, load.doubt.take());
        if copy_receipt.is_some() {
            batch.ledger.expect_receipt();
        }
        let ledger = batch.ledger.clone();
        let outcome = params_sent
            .and(encoding_error.map(scope::refusal).map_or(Ok(()), Err))
            .and_then(|()| turn.lend(|| self.hand_to_queue(commands, load.is_risky)))
            .map(|index| self.ticket(turn, index));

        match &outcome {
            Ok(ticket) => {
                self.submissions.fetch_add(1, Ordering::Relaxed);
                turn.backlog.push(ticket.clone(), load.staged);
            }
            Err(error) => {
                turn.ledger = ledger_before;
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
    fn hand_to_queue(&self, commands: wgpu::CommandBuffer, is_risky: bool) -> Result<Option<wgpu::SubmissionIndex>> {
        let catch = if is_risky { Catch::All } else { Catch::DeviceFaults };
        let reply = callbacks::contain(|| {
            let (submission, error) = scope::capture_only(&self.device, catch, || self.queue.submit([commands]));
            submission.reply(&self.device, error)
        });
        match reply.map_err(|detail| self.lose(detail))? {
            None => Ok(None),
            Some((None, Some(error))) => Err(scope::refusal(error)),
            // A browser gives neither an index nor an error.
            Some((None, None)) if !cfg!(target_family = "wasm") => Err(self.lose("the queue refused a submission")),
            Some((index, error)) => {
                error.inspect(|error| log::error!("in a wgpu callback of the application's: {error}"));
                Ok(index)
            }
        }
    }

    fn send_params(&self, batch: &mut Batch) -> Result<()> {
        if batch.params_sent.starts_with(&batch.params.words) {
            return Ok(());
        }
        std::mem::swap(&mut batch.params.words, &mut batch.params_sent);
        self.write_through_queue(&mut batch.ledger, |queue| {
            queue.write_buffer(&batch.params_buffer, 0, bytemuck::cast_slice(&batch.params_sent));
        })
    }

    /// Makes writes that wait in the queue for its next submission, and leaves a receipt for them.
    pub(super) fn write_through_queue(&self, ledger: &mut Ledger, writes: impl FnOnce(&wgpu::Queue)) -> Result<()> {
        let ((), error) = scope::capture(&self.device, || writes(&self.queue));
        let error = error.or_else(|| self.progress.as_ref()?.leave_write_receipt(&self.device, &self.queue, ledger));
        error.map(scope::refusal).map_or(Ok(()), Err)
    }

    /// Gives the number of passes: one for each command if they are timed, else one for all but a long recording.
    fn encode<'a>(&'a self, batch: &'a Batch, stamps: Option<&Stamps>, encoder: &mut wgpu::CommandEncoder) -> u32 {
        let (entries, mut passes) = (&batch.load.commands, 0);
        let mut bind_groups = BindGroups::new(self, &batch.params_buffer);
        let mut encode_pass = |entries: &'a [Queued]| {
            let label = Some(if stamps.is_some() { entries[0].label() } else { "stridewise batch" });
            let timestamp_writes = stamps.map(|stamps| stamps.around(passes));
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes });
            for entry in entries {
                match entry {
                    Queued::Once(command) => command.encode(&mut pass, bind_groups.of(command)),
                    Queued::Recorded { prepared, .. } => prepared.encode(&mut pass),
                }
            }
            if let Some(progress) = &*self.progress {
                progress.advance(&mut pass);
            }
            passes += 1;
        };
        entries.chunk_by(|_, next| stamps.is_none() && !next.starts_pass()).for_each(&mut encode_pass);
        // Receipts are collected by a pass.
        if entries.is_empty() && self.progress.is_some() {
            encode_pass(&[]);
        }
        passes
    }
}
