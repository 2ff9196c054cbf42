//! Proof that submitted work ran, for backends that report an aborted command buffer as finished.
//!
//! wgpu's Metal backend makes several command buffers of one submission: one for the queue's writes, one for each pass,
//! and one for the copies after them. Any may be aborted alone, so each leaves a trace of its own. A transfer to the
//! device leaves a marker in a slot. A pass ends with a kernel that adds itself and those markers to a counter. A read
//! brings the counter along with its data, and fails unless it equals [`ExpectedProgress`].

use wgpu::BufferUsages;

use crate::runtime::device::{Compilation, Gated, GroupLayout, create_pipeline, scope};
use crate::shader::constants::MARKER_SLOTS;
use crate::types::Result;

pub(crate) struct Progress {
    pub counter: wgpu::Buffer,
    /// Slot 0 is for staged uploads, and the others for the queue's writes.
    slots: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
}

impl Progress {
    pub fn new(device: &wgpu::Device) -> Self {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let (label, code) = (Some("stridewise progress"), crate::shader::progress());
        let [counter, slots] = [8, 4 * u64::from(MARKER_SLOTS)].map(|size| {
            device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
        });
        let groups = GroupLayout::all(device, &code.slots);
        let (_, pipeline) = create_pipeline(device, &code, &groups);
        let bind_group = groups[0].bind(device, None, |index| [&counter, &slots].map(|it| (it, 0, it.size()))[index]);
        Self { counter, slots, pipeline, bind_group }
    }

    /// Counts a pass. This must be the last dispatch in it.
    pub fn advance(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Leaves a marker for the queue's latest write. One marker for a whole batch would not do: an application that
    /// shares the queue may submit at any time, and takes the writes so far along in a command buffer of its own. If
    /// another of its threads submits just between the write and its marker, that one write goes unchecked.
    pub fn leave_write_marker(
        &self,
        device: &Gated<wgpu::Device>,
        queue: &wgpu::Queue,
        expected: &mut ExpectedProgress,
    ) -> Option<wgpu::Error> {
        let offset = 4 * u64::from(expected.slots_used + 1);
        let ((), error) = scope::capture(device, || queue.write_buffer(&self.slots, offset, &1u32.to_le_bytes()));
        if error.is_none() {
            expected.slots_used += 1;
            expected.expect_marker();
        }
        error
    }

    /// Leaves a marker among an upload's copies. The caller counts it once they are submitted. One slot is enough, as
    /// every submission's pass empties it before the copies.
    pub fn leave_copy_marker(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.counter, 4, &self.slots, 0, 4);
    }
}

/// What the counter will read once all the work so far has run.
#[derive(Clone, Default)]
pub(crate) struct ExpectedProgress {
    count: u32,
    /// The passes that are in `count`, but only run if their kernel has compiled.
    pending: Vec<(Compilation, u32)>,
    /// The slots that the queue's writes have used since the last pass that is certain to collect their markers.
    slots_used: u32,
}

impl ExpectedProgress {
    pub fn expect_marker(&mut self) {
        self.count = self.count.wrapping_add(1);
    }

    /// Counts the passes of a submission, and notes the compilation of its kernel if that is pending.
    pub fn expect_passes(&mut self, passes: u32, pending: Option<Compilation>) {
        self.count = self.count.wrapping_add(passes);
        match pending {
            None => self.slots_used = 0,
            Some(compilation) => match self.pending.iter_mut().find(|(known, _)| *known == compilation) {
                Some((_, earlier)) => *earlier = earlier.wrapping_add(passes),
                None => self.pending.push((compilation, passes)),
            },
        }
        // A failure stays until the caller has heard of it.
        self.pending.retain(|(compilation, passes)| {
            let is_reported = compilation.is_reported();
            if is_reported {
                self.count = self.count.wrapping_sub(*passes);
            }
            !is_reported && !compilation.has_succeeded()
        });
    }

    /// Whether there is no longer room for the markers of one more upload and of the batch's parameters.
    pub fn is_full(&self) -> bool {
        self.slots_used + 2 >= MARKER_SLOTS
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Waits for every compilation, and gives the count without the passes of kernels that failed.
    pub async fn count(&self) -> u32 {
        let mut count = self.count;
        for (compilation, passes) in &self.pending {
            if compilation.has_failed().await {
                count = count.wrapping_sub(*passes);
            }
        }
        count
    }

    /// Fails for a kernel that did not compile, unless the caller knows already.
    pub fn check_unreported(&self) -> Result<()> {
        self.pending
            .iter()
            .filter(|(compilation, _)| !compilation.is_reported())
            .try_for_each(|(compilation, _)| compilation.check())
    }
}
