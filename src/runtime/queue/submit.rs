//! Turning a batch into a command buffer, and acting on the queue's answer.

use std::sync::Weak;
use std::sync::atomic::Ordering;

use super::Queue;
use super::batch::{Batch, Checkpoint};
use super::command::{BindGroups, Queued};
use super::lock::BatchGuard;
use super::profiler::Timestamps;
use super::progress::ExpectedProgress;
use crate::runtime::device::scope::{self, Catch};
use crate::runtime::device::{Fence, Submission, callbacks};
use crate::types::Result;

/// The most times that the batch is emptied to make way for other work.
const ROUNDS_OF_CALLBACKS: usize = 8;

/// A submission that the queue accepted.
pub(crate) struct Submitted {
    pub fence: Fence,
    /// The progress of this submission and all before it.
    pub expected: ExpectedProgress,
}

impl Queue {
    /// Submits the batch, then `copies`. On failure, marks what it was to write.
    ///
    /// Callbacks may add to the batch before this returns, so it need not be empty then.
    pub(in crate::runtime) fn submit(
        &self,
        batch: &mut BatchGuard<'_>,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Submitted> {
        let outcome = self.submit_once(batch, copies);
        // A submission that failed, or still may, does not free the slots for markers. An empty one does.
        if batch.expected.is_full() {
            _ = self.submit_once(batch, |_| {});
        }
        outcome
    }

    /// Submits the batch. If only that fails, its tensors say so, and the caller's own work goes on.
    ///
    /// Callbacks may fill the batch again meanwhile, and their work goes too, so that it does not share the fate of a
    /// risky dispatch. It is no earlier than the caller's, so it can stay if callbacks never stop adding to it.
    pub(in crate::runtime) fn submit_earlier_work(&self, batch: &mut BatchGuard<'_>) -> Result<()> {
        for _ in 0..ROUNDS_OF_CALLBACKS {
            if !batch.is_empty() {
                _ = self.submit(batch, |_| {});
            }
        }
        self.device.check_alive()
    }

    /// Submits the batch. If the queue refuses it, only what came after the checkpoint is lost: the rest is sent again.
    pub(in crate::runtime) fn submit_or_go_back(
        &self,
        batch: &mut BatchGuard<'_>,
        checkpoint: Checkpoint,
    ) -> Result<()> {
        // No callback runs after a refusal, so the batch is then still empty.
        self.submit_once(batch, |_| {}).map(drop).inspect_err(|_| {
            Checkpoint { contents: batch.contents, params: batch.params } = checkpoint;
            _ = self.submit(batch, |_| {});
        })
    }

    fn submit_once(
        &self,
        batch: &mut BatchGuard<'_>,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Submitted> {
        let Batch { profiler, contents, .. } = &mut **batch;
        let timing = profiler.as_mut().map(|profiler| profiler.begin(&contents.commands));
        let params_sent = self.send_params(batch);
        let copy_marker = self.progress.as_ref().filter(|_| batch.contents.ends_with_upload);
        let ((commands, passes), encoding_error) = scope::capture(&self.device.raw, || {
            let mut encoder =
                self.device.raw.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("stridewise") });
            let passes =
                self.encode(batch, timing.as_ref().and_then(|timing| timing.timestamps.as_ref()), &mut encoder);
            copies(&mut encoder);
            if let Some(progress) = copy_marker {
                progress.leave_copy_marker(&mut encoder);
            }
            timing.iter().for_each(|timing| timing.resolve(&mut encoder));
            (encoder.finish(), passes)
        });

        // A callback must find the batch as it is after a submission. None runs after a refusal, which is undone.
        let (mut contents, expected_before) = (batch.take_contents(), batch.expected.clone());
        batch.expected.expect_passes(passes, contents.pending.take());
        if copy_marker.is_some() {
            batch.expected.expect_marker();
        }
        let expected = batch.expected.clone();
        let outcome = params_sent
            .and(encoding_error.map(scope::refusal).map_or(Ok(()), Err))
            .and_then(|()| batch.lend(|| self.hand_to_queue(commands, contents.is_risky)))
            .map(|index| self.fence(batch, index));

        match &outcome {
            Ok(fence) => {
                self.submissions.fetch_add(1, Ordering::Relaxed);
                batch.backlog.push(fence.clone(), contents.staged);
            }
            Err(error) => {
                batch.expected = expected_before;
                batch.params_sent.clear();
                contents.written.iter().filter_map(Weak::upgrade).for_each(|storage| storage.health.set_fault(error));
            }
        }
        if let Some((profiler, timing)) = batch.profiler.as_mut().zip(timing) {
            profiler.end(timing, outcome.is_ok());
        }
        outcome.map(|fence| Submitted { fence, expected })
    }

    /// A fence for the latest submission. It needs the lock, as watching the queue flushes the writes that wait there.
    pub(super) fn fence(&self, _: &BatchGuard<'_>, index: Option<wgpu::SubmissionIndex>) -> Fence {
        Fence::new(&self.device.raw_queue, index, self.device.must_poll)
    }

    /// Submits a command buffer. An error scope also catches the errors of callbacks, so it is no wider than needed.
    fn hand_to_queue(&self, commands: wgpu::CommandBuffer, is_risky: bool) -> Result<Option<wgpu::SubmissionIndex>> {
        let catch = if is_risky { Catch::All } else { Catch::DeviceFaults };
        let reply = callbacks::contain(|| {
            let (submission, error) =
                scope::capture_only(&self.device.raw, catch, || self.device.raw_queue.submit([commands]));
            submission.reply(&self.device.raw, error)
        });
        match reply.map_err(|detail| self.device.lose(detail))? {
            None => Ok(None),
            Some((None, Some(error))) => Err(scope::refusal(error)),
            // A browser gives neither an index nor an error.
            Some((None, None)) if !cfg!(target_family = "wasm") => {
                Err(self.device.lose("the queue refused a submission"))
            }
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
        self.write_through_queue(&mut batch.expected, |queue| {
            queue.write_buffer(&batch.params_buffer, 0, bytemuck::cast_slice(&batch.params_sent));
        })
    }

    /// Makes writes that wait in the queue for its next submission, and leaves a marker for them.
    pub(super) fn write_through_queue(
        &self,
        expected: &mut ExpectedProgress,
        writes: impl FnOnce(&wgpu::Queue),
    ) -> Result<()> {
        let ((), error) = scope::capture(&self.device.raw, || writes(&self.device.raw_queue));
        let error = error
            .or_else(|| self.progress.as_ref()?.leave_write_marker(&self.device.raw, &self.device.raw_queue, expected));
        error.map(scope::refusal).map_or(Ok(()), Err)
    }

    /// Encodes the commands, and gives the number of passes. That is one for each command if they are timed, and
    /// otherwise one in all, except for long recordings.
    fn encode<'a>(
        &'a self,
        batch: &'a Batch,
        timestamps: Option<&Timestamps>,
        encoder: &mut wgpu::CommandEncoder,
    ) -> u32 {
        let (entries, mut passes) = (&batch.contents.commands, 0);
        let mut bind_groups = BindGroups::new(&self.device, &batch.params_buffer);
        let mut encode_pass = |entries: &'a [Queued]| {
            let label = Some(if timestamps.is_some() { entries[0].label() } else { "stridewise batch" });
            let timestamp_writes = timestamps.map(|timestamps| timestamps.around(passes));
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
        entries.chunk_by(|_, next| timestamps.is_none() && !next.starts_pass()).for_each(&mut encode_pass);
        // Markers are collected by a pass.
        if entries.is_empty() && self.progress.is_some() {
            encode_pass(&[]);
        }
        passes
    }
}
