//! All that planning knows of a device.

use super::Grid;
use crate::types::{FloatFeatures, Limits};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Target {
    pub limits: Limits,
    pub features: FloatFeatures,
    /// How long a kernel may grow by having wider vectors.
    pub unroll_budget: u32,
    /// The most words of its row that a thread may keep in registers.
    pub held_words: u32,
    /// The most work in one dispatch.
    pub dispatch_work: u64,
    /// The most elements for which a kernel takes its generic form, which serves every shape and layout.
    pub generic_len: u64,
}

impl Target {
    pub fn page_bytes(&self) -> u64 {
        self.limits.binding_bytes
    }

    pub fn per_axis(&self) -> u32 {
        self.limits.workgroups_per_axis
    }

    /// The most workgroups that a 1D grid can have.
    pub fn most_groups(&self) -> u64 {
        u64::from(self.per_axis()).pow(2)
    }

    /// The most threads in one dispatch, if each has so much work.
    pub fn most_threads(&self, work_each: u64) -> u64 {
        Grid::most_threads(self.per_axis()).min(self.dispatch_work / work_each)
    }

    pub fn bindings(&self) -> usize {
        self.limits.bindings as usize
    }
}
