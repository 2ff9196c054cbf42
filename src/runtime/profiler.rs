//! GPU time for each kernel, from timestamps around a pass of its own.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::oneshot;
use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::{Runtime, Wait, lock};
use crate::{Error, Result};

/// The time that one kernel has taken on the device. See [`Gpu::take_profile`](crate::Gpu::take_profile).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// Its operations, types and traversal.
    pub label: String,
    /// How often it ran.
    pub dispatches: u64,
    /// The sum over those dispatches.
    pub total: Duration,
}

pub(super) struct Profiler {
    nanoseconds_per_tick: f64,
    totals: Arc<Mutex<FxHashMap<String, (u64, Duration)>>>,
    /// Each closes when a batch's times are in `totals`.
    outstanding: Mutex<Vec<oneshot::Receiver<()>>>,
}

impl Profiler {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Self> {
        device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            nanoseconds_per_tick: queue.get_timestamp_period().into(),
            totals: Arc::default(),
            outstanding: Mutex::default(),
        })
    }

    /// Encodes a timed pass for each label, which `record` fills.
    pub fn time(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        labels: Vec<String>,
        mut record: impl FnMut(&mut wgpu::ComputePass<'_>, usize),
    ) {
        let (label, count) = (Some("stridewise timestamps"), 2 * labels.len() as u32);
        if count == 0 {
            return;
        }
        let query_set =
            device.create_query_set(&wgpu::QuerySetDescriptor { label, ty: wgpu::QueryType::Timestamp, count });
        for (index, label) in labels.iter().enumerate() {
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &query_set,
                beginning_of_pass_write_index: Some(2 * index as u32),
                end_of_pass_write_index: Some(2 * index as u32 + 1),
            });
            record(
                &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes }),
                index,
            );
        }
        let size = 8 * u64::from(count);
        let buffer =
            |usage| device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        let resolved = buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let staging = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(&query_set, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &staging, 0, size);

        let (done, outstanding) = oneshot::channel();
        let (totals, tick, mapped) = (Arc::clone(&self.totals), self.nanoseconds_per_tick, staging.clone());
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| {
            let Some(bytes) = result.ok().and_then(|()| mapped.get_mapped_range(..).ok()) else { return };
            for (label, pair) in labels.into_iter().zip(bytes.chunks(16)) {
                let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(pair);
                let mut totals = lock(&totals);
                let (dispatches, total) = totals.entry(label).or_default();
                *dispatches += 1;
                *total += Duration::from_nanos((end.saturating_sub(start) as f64 * tick) as u64);
            }
            drop(done);
        });
        let mut all = lock(&self.outstanding);
        all.retain_mut(|receiver| receiver.try_recv().is_ok());
        all.push(outstanding);
    }
}

impl Runtime {
    pub async fn take_profile(&self, wait: Wait) -> Result<Vec<KernelTime>> {
        let profiler = self.profiler.as_ref().ok_or_else(|| Error::Argument {
            op: "take_profile",
            reason: "profiling needs `GpuBuilder::profile` and a device with timestamp queries".into(),
        })?;
        self.flush()?;
        let outstanding = std::mem::take(&mut *lock(&profiler.outstanding));
        self.synchronize(wait).await?;
        for batch in outstanding {
            _ = batch.await;
        }
        let totals = std::mem::take(&mut *lock(&profiler.totals));
        let mut times: Vec<_> =
            totals.into_iter().map(|(label, (dispatches, total))| KernelTime { label, dispatches, total }).collect();
        times.sort_by_key(|time| std::cmp::Reverse(time.total));
        Ok(times)
    }
}
