//! GPU time for each kernel, from timestamps around a pass of its own.
//!
//! Two facts about Metal shape this. A device has 32 query sets, and is lost at the next, so many submissions share one
//! *sheet* of timestamps, and few sheets are alive. And timestamps may read zero if they are resolved before the
//! submission that writes them has finished, so a full sheet waits for that, and is resolved by a later one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::batch::Queued;
use super::gate::Gated;
use super::turn::Turn;
use super::wait::Mapping;
use super::{Runtime, Wait, scope};
use crate::types::{Error, Result};

/// Two timestamps each make the largest query set that WebGPU allows.
const DISPATCHES_PER_SHEET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// The rest of Metal's query sets are left to the application. While all of these are in use, work runs untimed.
const MOST_SHEETS: usize = 4;

/// The dispatches in a submission, which only a recording can pass. Each that is timed is a pass, and so two of the
/// 4,096 command buffers that Metal lets a device have open.
const LONGEST_TIMED: usize = 1024;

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
    /// behind, or if a recording made a submission of more than 1,024.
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

/// A finished sheet on its way to the host.
struct Reading {
    sheet: Sheet,
    resolved: wgpu::Buffer,
    staging: wgpu::Buffer,
}

/// The profiler's part in one submission.
pub(super) struct Timing {
    pub stamps: Option<Stamps>,
    /// Of its dispatches, if there was no room for their timestamps.
    untimed: Vec<String>,
    /// The sheets that it resolves.
    readings: Vec<Reading>,
}

impl Timing {
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        for Reading { sheet, resolved, staging } in &self.readings {
            encoder.resolve_query_set(&sheet.query_set, 0..2 * sheet.labels.len() as u32, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, staging, 0, staging.size());
        }
    }
}

pub(super) struct Profiler {
    device: Gated<wgpu::Device>,
    queue: wgpu::Queue,
    open: Option<Sheet>,
    closed: Vec<Sheet>,
    being_read: Vec<(Reading, Mapping)>,
    /// Counted apart, as some may be with a submission that is under way.
    sheets: usize,
    totals: Totals,
}

impl Profiler {
    pub fn new(device: &Gated<wgpu::Device>, queue: &wgpu::Queue) -> Option<Self> {
        device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            device: device.clone(),
            queue: queue.clone(),
            open: None,
            closed: Vec::new(),
            being_read: Vec::new(),
            sheets: 0,
            totals: Totals::default(),
        })
    }

    /// Takes room for the timestamps of a batch that is about to be submitted.
    pub fn begin(&mut self, commands: &[Queued]) -> Timing {
        self.collect(|_, mapping| mapping.is_over());
        let labels = commands.iter().map(|entry| entry.label().to_owned());
        let (stamps, untimed) = match self.sheet_with_room(commands.len()) {
            Some(sheet) => {
                let stamps = Stamps { query_set: sheet.query_set.clone(), first_pair: sheet.labels.len() as u32 };
                sheet.labels.extend(labels);
                (Some(stamps), Vec::new())
            }
            None => (None, labels.collect()),
        };
        let finished: Vec<_> = self.closed.extract_if(.., |sheet| sheet.is_finished.load(Ordering::Relaxed)).collect();
        Timing { stamps, untimed, readings: finished.into_iter().map(|sheet| self.reading(sheet)).collect() }
    }

    /// Settles what [`begin`](Self::begin) began, once the queue has answered.
    pub fn end(&mut self, timing: Timing, was_accepted: bool) {
        if !was_accepted {
            if let Some((stamps, sheet)) = timing.stamps.zip(self.open.as_mut()) {
                sheet.labels.truncate(stamps.first_pair as usize);
            }
            self.closed.extend(timing.readings.into_iter().map(|reading| reading.sheet));
            return;
        }
        timing.untimed.into_iter().for_each(|label| self.totals.add(label, None));
        for reading in timing.readings {
            let mapping = Mapping::start(&self.device, &reading.staging, wgpu::MapMode::Read, reading.staging.size());
            self.being_read.push((reading, mapping));
        }
    }

    fn sheet_with_room(&mut self, dispatches: usize) -> Option<&mut Sheet> {
        if dispatches == 0 || dispatches > LONGEST_TIMED {
            return None;
        }
        if self.open.as_ref().is_some_and(|sheet| sheet.labels.len() + dispatches > DISPATCHES_PER_SHEET) {
            self.close();
        }
        if self.open.is_none() && self.sheets < MOST_SHEETS {
            let (ty, count) = (wgpu::QueryType::Timestamp, 2 * DISPATCHES_PER_SHEET as u32);
            let descriptor = wgpu::QuerySetDescriptor { label: LABEL, ty, count };
            let (query_set, error) = scope::capture(&self.device, || self.device.create_query_set(&descriptor));
            self.open = error.is_none().then(|| Sheet { query_set, labels: Vec::new(), is_finished: Arc::default() });
            self.sheets += usize::from(self.open.is_some());
        }
        self.open.as_mut()
    }

    fn close(&mut self) {
        if let Some(sheet) = self.open.take_if(|sheet| !sheet.labels.is_empty()) {
            let is_finished = Arc::clone(&sheet.is_finished);
            self.queue.on_submitted_work_done(move || is_finished.store(true, Ordering::Relaxed));
            self.closed.push(sheet);
        }
    }

    fn reading(&self, sheet: Sheet) -> Reading {
        let size = 2 * sheet.labels.len() as u64 * u64::from(wgpu::QUERY_SIZE);
        let usages =
            [BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST];
        let create = |usage| {
            self.device.create_buffer(&wgpu::BufferDescriptor { label: LABEL, size, usage, mapped_at_creation: false })
        };
        let ([resolved, staging], _) = scope::capture(&self.device, || usages.map(create));
        Reading { sheet, resolved, staging }
    }

    /// Adds the sheets that have arrived to the totals.
    fn collect(&mut self, has_arrived: impl Fn(&Sheet, &Mapping) -> bool) {
        let arrived = self.being_read.extract_if(.., |(reading, mapping)| has_arrived(&reading.sheet, mapping));
        for (Reading { sheet, staging, .. }, _) in arrived {
            let (bytes, period) = (staging.get_mapped_range(..).ok(), self.queue.get_timestamp_period());
            let mut pairs = bytes.iter().flat_map(|bytes| bytes.chunks(16)).map(bytemuck::pod_read_unaligned);
            for label in sheet.labels {
                self.totals.add(label, pairs.next().and_then(|pair| elapsed(pair, period)));
            }
            // A browser would keep it until its garbage is next collected.
            if cfg!(target_family = "wasm") {
                sheet.query_set.destroy();
            }
            self.sheets -= 1;
        }
    }
}

/// A timestamp that was never taken reads 0, or on Metal all ones.
fn elapsed([start, end]: [u64; 2], nanoseconds_per_tick: f32) -> Option<Duration> {
    let ticks = end.checked_sub(start).filter(|_| start != 0 && end != u64::MAX)?;
    Some(Duration::from_nanos((ticks as f64 * f64::from(nanoseconds_per_tick)) as u64))
}

impl Turn<'_> {
    fn profiler(&mut self) -> Result<&mut Profiler> {
        self.profiler.as_mut().ok_or_else(|| Error::Argument {
            op: "take_profile",
            reason: "profiling needs `GpuBuilder::profile` and a device with timestamp queries".into(),
        })
    }
}

impl Runtime {
    /// It relies on no callback, as one may be stuck behind one of the application's.
    pub async fn take_profile(&self, wait: Wait) -> Result<Vec<KernelTime>> {
        self.take_turn()?.profiler()?;
        self.flush()?;
        // Each sheet is known by its flag.
        let flags: Vec<_> = {
            let mut turn = self.take_turn()?;
            let profiler = turn.profiler()?;
            profiler.close();
            let being_read = profiler.being_read.iter().map(|(reading, _)| &reading.sheet);
            profiler.closed.iter().chain(being_read).map(|sheet| Arc::clone(&sheet.is_finished)).collect()
        };
        let is_due = |sheet: &Sheet| flags.iter().any(|flag| Arc::ptr_eq(flag, &sheet.is_finished));
        // The first wait finishes the sheets, and the second resolves and maps them.
        self.synchronize(wait).await?;
        flags.iter().for_each(|is_finished| is_finished.store(true, Ordering::Relaxed));
        self.synchronize(wait).await?;
        let mappings: Vec<_> = (self.take_turn()?.profiler()?.being_read.iter())
            .filter(|(reading, _)| is_due(&reading.sheet))
            .map(|(_, mapping)| mapping.clone())
            .collect();
        for mapping in mappings {
            // A sheet that cannot be mapped counts as untimed.
            mapping.has_failed().await;
        }

        let mut turn = self.take_turn()?;
        let profiler = turn.profiler()?;
        profiler.collect(|sheet, _| is_due(sheet));
        let mut times: Vec<_> = std::mem::take(&mut profiler.totals.0).into_values().collect();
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
