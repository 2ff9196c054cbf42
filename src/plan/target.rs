//! All that planning knows of a device.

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

    pub fn bindings(&self) -> usize {
        self.limits.bindings as usize
    }
}
