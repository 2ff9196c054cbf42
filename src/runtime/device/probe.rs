//! Finding a device's [`FloatFeatures`] when it is opened. This goes straight to wgpu, and so is in no counter or
//! profile.

use std::pin::Pin;

use futures_util::future::{FutureExt, Shared};
use wgpu::BufferUsages;

use super::gate::Gated;
use super::pipelines::{Compilation, Outcome, Pipeline};
use super::scope::{self, Catch, Scopes};
use super::wait::{self, Fence, Mapping};
use super::{AdapterInfo, callbacks, versions};
use crate::shader::{Code, PARAMS_BYTES, probes};
use crate::types::FloatFeatures;

/// If this variable is 1, every probe counts as passed. It is for drivers that compile kernels and run none.
const SKIP: &str = "STRIDEWISE_SKIP_PROBES";

/// The probes of one device. They end before [`start`](Self::start) returns, except in a browser, which cannot wait.
pub(crate) struct Probes(Shared<Pin<Box<dyn Outcome<FloatFeatures>>>>);

impl Probes {
    /// Probes for the `wanted` features. A device on which anything goes wrong has none. If it is lost, its first use
    /// says so.
    pub fn start(
        device: &Gated<wgpu::Device>,
        queue: &Gated<wgpu::Queue>,
        adapter: &AdapterInfo,
        wanted: FloatFeatures,
    ) -> Self {
        let (must_poll, tries_fma_steps) =
            (versions::must_poll(adapter), wanted == FloatFeatures::ALL && adapter.keeps_fma_whole());
        let (device, queue) = (device.clone(), queue.clone());
        let outcome = async move {
            if wanted == FloatFeatures::NONE {
                return wanted;
            }
            if std::env::var_os(SKIP).is_some_and(|value| value == "1") {
                log::warn!("{SKIP} is set, so results may be wrong");
                return FloatFeatures { fma_steps: wanted == FloatFeatures::ALL, ..wanted };
            }
            let run = async |fma_steps| run(&device, &queue, must_poll, fma_steps).await.unwrap_or(FloatFeatures::NONE);
            let all_others = FloatFeatures { fma_steps: false, ..FloatFeatures::ALL };
            let found = if tries_fma_steps && run(true).await == all_others { wanted } else { run(false).await };
            log::debug!("the probes found {found:?}");
            found.and(wanted)
        };
        let probes = Self((Box::pin(outcome) as Pin<Box<dyn Outcome<FloatFeatures>>>).shared());
        probes.features();
        probes
    }

    /// The features that are known by now.
    pub fn features(&self) -> FloatFeatures {
        self.0.peek().copied().or_else(|| self.0.clone().now_or_never()).unwrap_or(FloatFeatures::NONE)
    }

    pub async fn finish(&self) {
        self.0.clone().await;
    }
}

/// All the work is submitted before the first `await`, as in a browser nothing may poll the future again for a long
/// time. Fused steps are never tried there, so no second run has to wait for the first.
async fn run(
    device: &Gated<wgpu::Device>,
    queue: &wgpu::Queue,
    must_poll: bool,
    fma_steps: bool,
) -> Option<FloatFeatures> {
    let (answers, mapping, compilation) = submit(device, queue, fma_steps)?;
    wait::wait_for(device, &Fence::new(queue, None, must_poll)).ok()?;
    if mapping.has_failed().await {
        return None;
    }
    if let Some(compilation) = compilation
        && compilation.has_failed().await
    {
        return None;
    }
    scope::capture(device, || Some(probes::passed(&answers.get_mapped_range(..).ok()?))).0
}

/// Gives the buffer of answers, its mapping, and the kernel's compilation if that is pending.
fn submit(
    device: &Gated<wgpu::Device>,
    queue: &wgpu::Queue,
    fma_steps: bool,
) -> Option<(Gated<wgpu::Buffer>, Mapping, Option<Compilation>)> {
    let _gate = device.gate.enter();
    let pipeline =
        Pipeline::compile(device, Code::own("probes".into(), probes::wgsl(fma_steps).ok()?, &[true])).ok()?;
    let scopes = Scopes::push(device, Catch::All);
    let (commands, answers) = encode(device, queue, &pipeline);
    scopes.pop().now_or_never().flatten().is_none().then_some(())?;
    // A submission runs the application's callbacks, whose validation errors are not ours to catch. But a kernel whose
    // compilation is pending may yet cause one.
    let scopes = Scopes::push(device, if pipeline.pending().is_some() { Catch::All } else { Catch::DeviceFaults });
    let submitted = callbacks::contain(|| queue.submit([commands]));
    (scopes.pop().now_or_never().flatten().is_none() && submitted.is_ok()).then_some(())?;
    let mapping = Mapping::start(device, &answers, wgpu::MapMode::Read, probes::ANSWER_BYTES);
    Some((device.gate.around(answers), mapping, pipeline.pending()))
}

/// The commands, and the buffer that they copy the answers to.
fn encode(device: &wgpu::Device, queue: &wgpu::Queue, pipeline: &Pipeline) -> (wgpu::CommandBuffer, wgpu::Buffer) {
    let label = Some("stridewise probes");
    let [params, digests, answers] = [
        (PARAMS_BYTES, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
        (probes::ANSWER_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
        (probes::ANSWER_BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
    ]
    .map(|(size, usage)| {
        device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
    });
    queue.write_buffer(&params, 0, bytemuck::cast_slice(&probes::params()));
    let bind_group = pipeline.groups[0].bind(device, Some(&params), |_| (&digests, 0, probes::ANSWER_BYTES));
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
    pass.set_pipeline(&pipeline.pipeline);
    pass.set_bind_group(0, &bind_group, &[0]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&digests, 0, &answers, 0, probes::ANSWER_BYTES);
    (encoder.finish(), answers)
}
