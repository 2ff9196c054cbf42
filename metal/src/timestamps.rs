//! Timestamp queries, with Metal's two faults: it has few buffers for them, and an early resolve reads zero.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use wgpu::custom::QuerySetInterface;

/// The query sets that may exist at once. One more loses the device.
pub const SAMPLE_BUFFERS: usize = 32;

/// The most timestamps in one of them.
const SAMPLES: u32 = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub nanoseconds: u64,
    /// The number of the submission that wrote it.
    pub submission: u64,
}

#[derive(Clone, Debug)]
pub struct QuerySet {
    samples: Arc<Mutex<Vec<Sample>>>,
}

impl QuerySet {
    pub fn write(&self, index: u32, sample: Sample) {
        self.samples.lock().unwrap()[index as usize] = sample;
    }

    /// From the M2 on, a timestamp can be relied on only once its submission is known to have finished.
    pub fn resolve(&self, range: Range<u32>, finished: u64) -> Vec<u64> {
        let samples = &self.samples.lock().unwrap()[range.start as usize..range.end as usize];
        samples.iter().map(|sample| if sample.submission <= finished { sample.nanoseconds } else { 0 }).collect()
    }
}

impl QuerySetInterface for QuerySet {
    /// Its buffer is free once no handle and no unfinished submission has it, whether or not this is called.
    fn destroy(&self) {}

    fn ty(&self) -> wgpu::QueryType {
        wgpu::QueryType::Timestamp
    }

    fn count(&self) -> u32 {
        self.samples.lock().unwrap().len() as u32
    }
}

/// The query sets of one device.
#[derive(Debug, Default)]
pub struct SampleBuffers(Vec<std::sync::Weak<Mutex<Vec<Sample>>>>);

impl SampleBuffers {
    /// A new set, and whether the device had room for it.
    pub fn create(&mut self, count: u32) -> (QuerySet, bool) {
        let samples = Arc::new(Mutex::new(vec![Sample::default(); count as usize]));
        self.0.retain(|set| set.strong_count() > 0);
        self.0.push(Arc::downgrade(&samples));
        (QuerySet { samples }, self.0.len() <= SAMPLE_BUFFERS && count <= SAMPLES)
    }
}
