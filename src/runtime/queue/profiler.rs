//! GPU time for each kernel, from timestamps around a pass of its own.
//!
//! Two facts about Metal shape this. A device has 32 query sets, and is lost at the next, so many submissions share
//! one, and few are alive. And timestamps may read zero if they are resolved before the submission that writes them has
//! finished, so a full set waits for that, and is resolved by a later one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::command::Queued;
use crate::runtime::device::{Gated, Mapping, scope};

/// Two timestamps each make the largest query set that WebGPU allows.
const DISPATCHES_PER_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// The most query sets that we hold; the rest of Metal's are left to the application. While all of ours are in use,
/// work runs untimed.
const MOST_SETS: usize = 4;

/// The most dispatches in a timed submission, which only a recording can exceed. Each is a pass, and so two of the
/// 4,096 command buffers that Metal lets a device have open.
const LONGEST_TIMED: usize = 1024;

const LABEL: Option<&str> = Some("stridewise timestamps");

/// The time that one kernel has taken on the device. See [`Gpu::take_profile`](crate::Gpu::take_profile).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's operations, types and traversal.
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

/// A set is used once, so that a timestamp which the device leaves out cannot be mistaken for an older one.
struct QuerySet {
    query_set: wgpu::QuerySet,
    /// The kernel of each pair of timestamps that is taken.
    labels: Vec<String>,
    /// Set once the set is closed and all its submissions have run.
    is_finished: Arc<AtomicBool>,
}

/// The sets that a profile must include. Each is known by its `is_finished`.
pub(crate) struct DueSets(Vec<Arc<AtomicBool>>);

impl DueSets {
    fn contains(&self, set: &QuerySet) -> bool {
        self.0.iter().any(|flag| Arc::ptr_eq(flag, &set.is_finished))
    }

    pub fn mark_finished(&self) {
        self.0.iter().for_each(|is_finished| is_finished.store(true, Ordering::Relaxed));
    }
}

/// The timestamps of one batch.
pub(crate) struct Timestamps {
    query_set: wgpu::QuerySet,
    first_pair: u32,
}

impl Timestamps {
    /// The pair of timestamps of one dispatch.
    pub fn around(&self, dispatch: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        let start = 2 * (self.first_pair + dispatch);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.query_set,
            beginning_of_pass_write_index: Some(start),
            end_of_pass_write_index: Some(start + 1),
        }
    }
}

/// A finished set on its way to the host.
struct Reading {
    set: QuerySet,
    resolved: wgpu::Buffer,
    staging: wgpu::Buffer,
}

/// The profiler's part in one submission.
pub(crate) struct Timing {
    pub timestamps: Option<Timestamps>,
    /// The labels of the dispatches, if there was no room for their timestamps.
    untimed: Vec<String>,
    /// The sets that the submission resolves.
    readings: Vec<Reading>,
}

impl Timing {
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        for Reading { set, resolved, staging } in &self.readings {
            encoder.resolve_query_set(&set.query_set, 0..2 * set.labels.len() as u32, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, staging, 0, staging.size());
        }
    }
}

pub(crate) struct Profiler {
    device: Gated<wgpu::Device>,
    queue: wgpu::Queue,
    open: Option<QuerySet>,
    closed: Vec<QuerySet>,
    being_read: Vec<(Reading, Mapping)>,
    /// How many sets are alive. Some may be in no list here, but with a submission that is under way.
    sets: usize,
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
            sets: 0,
            totals: Totals::default(),
        })
    }

    /// Takes room for the timestamps of a batch that is about to be submitted.
    pub fn begin(&mut self, commands: &[Queued]) -> Timing {
        self.collect(|_, mapping| mapping.is_over());
        let labels = commands.iter().map(|entry| entry.label().to_owned());
        let (timestamps, untimed) = match self.set_with_room(commands.len()) {
            Some(set) => {
                let timestamps = Timestamps { query_set: set.query_set.clone(), first_pair: set.labels.len() as u32 };
                set.labels.extend(labels);
                (Some(timestamps), Vec::new())
            }
            None => (None, labels.collect()),
        };
        let finished: Vec<_> = self.closed.extract_if(.., |set| set.is_finished.load(Ordering::Relaxed)).collect();
        Timing { timestamps, untimed, readings: finished.into_iter().map(|set| self.reading(set)).collect() }
    }

    /// Completes what [`begin`](Self::begin) began, once the queue has answered.
    pub fn end(&mut self, timing: Timing, was_accepted: bool) {
        if !was_accepted {
            if let Some((timestamps, set)) = timing.timestamps.zip(self.open.as_mut()) {
                set.labels.truncate(timestamps.first_pair as usize);
            }
            self.closed.extend(timing.readings.into_iter().map(|reading| reading.set));
            return;
        }
        timing.untimed.into_iter().for_each(|label| self.totals.add(label, None));
        for reading in timing.readings {
            let mapping = Mapping::start(&self.device, &reading.staging, wgpu::MapMode::Read, reading.staging.size());
            self.being_read.push((reading, mapping));
        }
    }

    /// Closes the open set, and gives every set that has yet to be added to the totals.
    pub fn close_all(&mut self) -> DueSets {
        self.close();
        let being_read = self.being_read.iter().map(|(reading, _)| &reading.set);
        DueSets(self.closed.iter().chain(being_read).map(|set| Arc::clone(&set.is_finished)).collect())
    }

    pub fn mappings(&self, due: &DueSets) -> Vec<Mapping> {
        let readings = self.being_read.iter().filter(|(reading, _)| due.contains(&reading.set));
        readings.map(|(_, mapping)| mapping.clone()).collect()
    }

    /// Gives the totals, longest first, and starts them afresh. The mappings of the due sets must be over.
    pub fn take_totals(&mut self, due: &DueSets) -> Vec<KernelTime> {
        self.collect(|set, _| due.contains(set));
        let mut times: Vec<_> = std::mem::take(&mut self.totals.0).into_values().collect();
        times.sort_by_key(|time| std::cmp::Reverse(time.total));
        times
    }

    fn set_with_room(&mut self, dispatches: usize) -> Option<&mut QuerySet> {
        if dispatches == 0 || dispatches > LONGEST_TIMED {
            return None;
        }
        if self.open.as_ref().is_some_and(|set| set.labels.len() + dispatches > DISPATCHES_PER_SET) {
            self.close();
        }
        if self.open.is_none() && self.sets < MOST_SETS {
            let (ty, count) = (wgpu::QueryType::Timestamp, 2 * DISPATCHES_PER_SET as u32);
            let descriptor = wgpu::QuerySetDescriptor { label: LABEL, ty, count };
            let (query_set, error) = scope::capture(&self.device, || self.device.create_query_set(&descriptor));
            self.open =
                error.is_none().then(|| QuerySet { query_set, labels: Vec::new(), is_finished: Arc::default() });
            self.sets += usize::from(self.open.is_some());
        }
        self.open.as_mut()
    }

    fn close(&mut self) {
        if let Some(set) = self.open.take_if(|set| !set.labels.is_empty()) {
            let is_finished = Arc::clone(&set.is_finished);
            self.queue.on_submitted_work_done(move || is_finished.store(true, Ordering::Relaxed));
            self.closed.push(set);
        }
    }

    fn reading(&self, set: QuerySet) -> Reading {
        let size = 2 * set.labels.len() as u64 * u64::from(wgpu::QUERY_SIZE);
        let usages =
            [BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST];
        let create = |usage| {
            self.device.create_buffer(&wgpu::BufferDescriptor { label: LABEL, size, usage, mapped_at_creation: false })
        };
        let ([resolved, staging], _) = scope::capture(&self.device, || usages.map(create));
        Reading { set, resolved, staging }
    }

    /// Adds the sets that have arrived to the totals.
    fn collect(&mut self, has_arrived: impl Fn(&QuerySet, &Mapping) -> bool) {
        let arrived = self.being_read.extract_if(.., |(reading, mapping)| has_arrived(&reading.set, mapping));
        for (Reading { set, staging, .. }, _) in arrived {
            let (bytes, period) = (staging.get_mapped_range(..).ok(), self.queue.get_timestamp_period());
            let mut pairs = bytes.iter().flat_map(|bytes| bytes.chunks(16)).map(bytemuck::pod_read_unaligned);
            for label in set.labels {
                self.totals.add(label, pairs.next().and_then(|pair| elapsed(pair, period)));
            }
            // A browser would keep it until its garbage is next collected.
            if cfg!(target_family = "wasm") {
                set.query_set.destroy();
            }
            self.sets -= 1;
        }
    }
}

/// The time between two timestamps. One that was never taken reads 0, or on Metal all ones.
fn elapsed([start, end]: [u64; 2], nanoseconds_per_tick: f32) -> Option<Duration> {
    let ticks = end.checked_sub(start).filter(|_| start != 0 && end != u64::MAX)?;
    Some(Duration::from_nanos((ticks as f64 * f64::from(nanoseconds_per_tick)) as u64))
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
