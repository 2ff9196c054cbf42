//! GPU time for each kernel, from timestamps around a pass of its own.
//!
//! Two facts about Metal shape this. A device has 32 query sets, and is lost at the next, so many submissions share one
//! *sheet* of timestamps, and few sheets are alive. And timestamps may read zero if they are resolved before the
//! submission that writes them has finished, so a full sheet waits for that, and is read by a submission of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{FutureExt, Shared};
use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::{Runtime, Wait, lock, scope};
use crate::types::{Error, Result};

/// Two timestamps each make the largest query set that WebGPU allows.
const DISPATCHES_PER_SHEET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// The rest of Metal's query sets are left to the application. While all of these are in use, work runs untimed.
const MOST_SHEETS: usize = 4;

const LABEL: Option<&str> = Some("stridewise timestamps");

/// The time that one kernel has taken on the device. See [`Gpu::take_profile`](crate::Gpu::take_profile).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// Its operations, types and traversal.
    pub label: String,
    /// How often it ran.
    pub dispatches: u64,
    /// How many of those have a time. It is fewer if the device left out a timestamp, or was thousands of dispatches
    /// behind.
    pub timed: u64,
    /// The sum over the timed dispatches.
    pub total: Duration,
}

#[derive(Default)]
struct Totals(FxHashMap<String, KernelTime>);

impl Totals {
    fn add(&mut self, label: String, time: Option<Duration>) {
        let none = |label: &String| KernelTime { label: label.clone(), dispatches: 0, timed: 0, total: Duration::ZERO };
        let kernel = self.0.entry(label).or_insert_with_key(none);
        kernel.dispatches += 1;
        kernel.timed += u64::from(time.is_some());
        kernel.total += time.unwrap_or_default();
    }
}

/// It is used once, so that a timestamp which the device leaves out cannot be mistaken for an older one.
struct Sheet {
    query_set: wgpu::QuerySet,
    /// One for each pair of timestamps that is taken.
    labels: Vec<String>,
    /// Set once the sheet is closed and all its submissions have run.
    is_finished: Arc<AtomicBool>,
}

/// The timestamps of one batch.
pub(super) struct Stamps {
    query_set: wgpu::QuerySet,
    first_pair: u32,
}

impl Stamps {
    /// Those of one of its dispatches.
    pub fn around(&self, dispatch: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        let start = 2 * (self.first_pair + dispatch);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.query_set,
            beginning_of_pass_write_index: Some(start),
            end_of_pass_write_index: Some(start + 1),
        }
    }
}

pub(super) struct Profiler {
    device: wgpu::Device,
    queue: wgpu::Queue,
    open: Option<Sheet>,
    closed: Vec<Sheet>,
    /// Each is cancelled when its sheet's times are in `totals`.
    being_read: Vec<Shared<oneshot::Receiver<()>>>,
    /// Locked by wgpu's callbacks, so never held across a call to wgpu.
    totals: Arc<Mutex<Totals>>,
}

impl Profiler {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Self> {
        device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            device: device.clone(),
            queue: queue.clone(),
            open: None,
            closed: Vec::new(),
            being_read: Vec::new(),
            totals: Arc::default(),
        })
    }

    /// Finds room for a batch's timestamps. It is taken only by [`record`](Self::record).
    pub fn reserve(&mut self, dispatches: usize) -> Option<Stamps> {
        if dispatches == 0 {
            return None;
        }
        if self.open.as_ref().is_some_and(|sheet| sheet.labels.len() + dispatches > DISPATCHES_PER_SHEET) {
            self.close();
        }
        self.read_finished();
        if self.open.is_none() && self.closed.len() + self.being_read.len() < MOST_SHEETS {
            let (ty, count) = (wgpu::QueryType::Timestamp, 2 * DISPATCHES_PER_SHEET as u32);
            let descriptor = wgpu::QuerySetDescriptor { label: LABEL, ty, count };
            let (query_set, error) = scope::capture(&self.device, || self.device.create_query_set(&descriptor));
            self.open = error.is_none().then(|| Sheet { query_set, labels: Vec::new(), is_finished: Arc::default() });
        }
        let sheet = self.open.as_ref()?;
        Some(Stamps { query_set: sheet.query_set.clone(), first_pair: sheet.labels.len() as u32 })
    }

    /// Notes the dispatches of a batch that was submitted, with the stamps that it was given.
    pub fn record(&mut self, labels: impl Iterator<Item = String>, stamps: Option<Stamps>) {
        match stamps.and(self.open.as_mut()) {
            Some(sheet) => sheet.labels.extend(labels),
            None => labels.for_each(|label| lock(&self.totals).add(label, None)),
        }
    }

    fn close(&mut self) {
        if let Some(sheet) = self.open.take().filter(|sheet| !sheet.labels.is_empty()) {
            let is_finished = Arc::clone(&sheet.is_finished);
            self.queue.on_submitted_work_done(move || is_finished.store(true, Ordering::Relaxed));
            self.closed.push(sheet);
        }
    }

    fn read_finished(&mut self) {
        self.being_read.retain(|reading| scope::now(reading.clone()).is_none());
        let finished: Vec<_> = self.closed.extract_if(.., |sheet| sheet.is_finished.load(Ordering::Relaxed)).collect();
        for sheet in finished {
            let (reading, _) = scope::capture(&self.device, || self.start_reading(sheet));
            self.being_read.push(reading.shared());
        }
    }

    fn start_reading(&self, Sheet { query_set, labels, .. }: Sheet) -> oneshot::Receiver<()> {
        let count = 2 * labels.len() as u32;
        let size = u64::from(count * wgpu::QUERY_SIZE);
        let usages =
            [BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST];
        let [resolved, staging] = usages.map(|usage| {
            self.device.create_buffer(&wgpu::BufferDescriptor { label: LABEL, size, usage, mapped_at_creation: false })
        });
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: LABEL });
        encoder.resolve_query_set(&query_set, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &staging, 0, size);
        self.queue.submit([encoder.finish()]);
        // A browser would keep it until its garbage is next collected.
        if cfg!(target_family = "wasm") {
            query_set.destroy();
        }

        let (done, reading) = oneshot::channel();
        let (totals, period, mapped) = (Arc::clone(&self.totals), self.queue.get_timestamp_period(), staging.clone());
        staging.map_async(wgpu::MapMode::Read, .., move |result| {
            let bytes = result.ok().and_then(|()| mapped.get_mapped_range(..).ok());
            let mut pairs = bytes.iter().flat_map(|bytes| bytes.chunks(16)).map(bytemuck::pod_read_unaligned);
            let mut totals = lock(&totals);
            labels.into_iter().for_each(|label| totals.add(label, pairs.next().and_then(|pair| elapsed(pair, period))));
            drop(done);
        });
        reading
    }
}

/// A timestamp that was never taken reads 0, or on Metal all ones.
fn elapsed([start, end]: [u64; 2], nanoseconds_per_tick: f32) -> Option<Duration> {
    let ticks = end.checked_sub(start).filter(|_| start != 0 && end != u64::MAX)?;
    Some(Duration::from_nanos((ticks as f64 * f64::from(nanoseconds_per_tick)) as u64))
}

impl Runtime {
    pub async fn take_profile(&self, wait: Wait) -> Result<Vec<KernelTime>> {
        let profiler = self.profiler.as_ref().ok_or_else(|| Error::Argument {
            op: "take_profile",
            reason: "profiling needs `GpuBuilder::profile` and a device with timestamp queries".into(),
        })?;
        self.flush()?;
        // The profiler flushes the queue's writes, which must not come between a write and its receipt.
        let lock_both = || (lock(&self.batch), lock(profiler));
        let flags: Vec<_> = {
            let (_batch, mut profiler) = lock_both();
            profiler.close();
            profiler.closed.iter().map(|sheet| Arc::clone(&sheet.is_finished)).collect()
        };
        self.synchronize(wait).await?;
        // Their callbacks may be waiting their turn on another thread.
        flags.iter().for_each(|is_finished| is_finished.store(true, Ordering::Relaxed));
        let (readings, totals) = {
            let (_batch, mut profiler) = lock_both();
            profiler.read_finished();
            (profiler.being_read.clone(), Arc::clone(&profiler.totals))
        };
        self.synchronize(wait).await?;
        for reading in readings {
            _ = reading.await;
        }
        let mut times: Vec<_> = std::mem::take(&mut lock(&totals).0).into_values().collect();
        times.sort_by_key(|time| std::cmp::Reverse(time.total));
        Ok(times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_with_a_missing_timestamp_has_no_time() {
        assert_eq!(elapsed([100, 150], 2.0), Some(Duration::from_nanos(100)));
        assert_eq!(elapsed([100, 100], 2.0), Some(Duration::ZERO));
        for pair in [[0, 150], [100, 0], [0, 0], [100, u64::MAX], [u64::MAX, 150], [u64::MAX; 2], [150, 100]] {
            assert_eq!(elapsed(pair, 2.0), None, "{pair:?}");
        }
    }
}
