//! Proof that submitted work ran, for backends that report an aborted command buffer as finished.
//!
//! wgpu's Metal backend makes several command buffers of one submission: one for the queue's writes, one for each pass,
//! and one for the copies after them. Any may be aborted alone, so each leaves a trace of its own. A transfer to the
//! device leaves a receipt in a slot. A pass ends with a kernel that adds itself and those receipts to a counter. A read
//! brings the counter along with its data, and fails unless it equals the host's [`Ledger`].

use wgpu::BufferUsages;

use super::gate::Gated;
use super::pipelines::create_pipeline;
use super::scope;
use super::verdict::Verdict;
use crate::shader::constants::RECEIPT_SLOTS;
use crate::types::Result;

pub(super) struct Progress {
    pub counter: wgpu::Buffer,
    /// Slot 0 is for staged uploads, and the others for the queue's writes.
    slots: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
}

impl Progress {
    pub fn new(device: &wgpu::Device) -> Self {
        let name = "stridewise progress";
        let (label, usage) = (Some(name), BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        let [counter, slots] = [8, 4 * u64::from(RECEIPT_SLOTS)].map(|size| {
            device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
        });
        let (_, pipeline) = create_pipeline(device, name, &crate::shader::progress_wgsl(), None);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: counter.as_entire_binding() },
                wgpu::BindGroupEntry { binding: 1, resource: slots.as_entire_binding() },
            ],
        });
        Self { counter, slots, pipeline, bind_group }
    }

    /// Goes last in the pass that it vouches for.
    pub fn advance(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Goes right after the write that it vouches for. One for a whole batch would not do: an application that shares
    /// the queue may submit at any time, and takes the writes so far along in a command buffer of its own. If
    /// another of its threads submits just between the write and this, that one write is not vouched for.
    pub fn leave_write_receipt(
        &self,
        device: &Gated<wgpu::Device>,
        queue: &wgpu::Queue,
        ledger: &mut Ledger,
    ) -> Option<wgpu::Error> {
        let offset = 4 * u64::from(ledger.slots_used + 1);
        let ((), error) = scope::capture(device, || queue.write_buffer(&self.slots, offset, &1u32.to_le_bytes()));
        if error.is_none() {
            ledger.slots_used += 1;
            ledger.expect_receipt();
        }
        error
    }

    /// Goes among the copies that it vouches for. The caller counts it once they are submitted. One slot is enough, as
    /// every submission's pass empties it before the copies.
    pub fn leave_copy_receipt(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.counter, 4, &self.slots, 0, 4);
    }
}

/// What the counter will read once all the work so far has run.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    expected: u32,
    /// The passes that are counted in `expected`, but only run if their kernel has compiled.
    doubts: Vec<(Verdict, u32)>,
    /// By the queue's writes, since the last pass that is certain to collect them.
    slots_used: u32,
}

impl Ledger {
    pub fn expect_receipt(&mut self) {
        self.expected = self.expected.wrapping_add(1);
    }

    /// Counts the passes of a submission, and the doubt on its kernel if there is one.
    pub fn expect_passes(&mut self, passes: u32, doubt: Option<Verdict>) {
        self.expected = self.expected.wrapping_add(passes);
        match doubt {
            None => self.slots_used = 0,
            Some(verdict) => match self.doubts.iter_mut().find(|(known, _)| *known == verdict) {
                Some((_, earlier)) => *earlier = earlier.wrapping_add(passes),
                None => self.doubts.push((verdict, passes)),
            },
        }
        // A failure stays until the caller has heard of it.
        self.doubts.retain(|(verdict, passes)| {
            let is_reported = verdict.is_reported();
            if is_reported {
                self.expected = self.expected.wrapping_sub(*passes);
            }
            !is_reported && !verdict.is_cleared()
        });
    }

    /// Whether there is no longer room for the receipts of one more upload and of the batch's parameters.
    pub fn is_full(&self) -> bool {
        self.slots_used + 2 >= RECEIPT_SLOTS
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    /// Waits for every verdict, and gives the count without the passes of kernels that failed.
    pub async fn expected(&self) -> u32 {
        let mut expected = self.expected;
        for (verdict, passes) in &self.doubts {
            if verdict.has_failed().await {
                expected = expected.wrapping_sub(*passes);
            }
        }
        expected
    }

    /// Fails for a kernel that did not compile, unless the caller knows already.
    pub fn check_unreported(&self) -> Result<()> {
        self.doubts.iter().filter(|(verdict, _)| !verdict.is_reported()).try_for_each(|(verdict, _)| verdict.check())
    }
}
