//! A stable sort of `u32` keys: each workgroup sorts its own, and then the sorted lists are merged in pairs.

use crate::launch::{Launcher, View, call};
use crate::plan::Space;
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Result};

/// An entry is compared with the 256 of its workgroup, or makes up to 23 dependent loads in a merge.
const WORK_EACH: u64 = 1024;

call! {
    struct SortGroups {
        bindings: keys, sorted;
        arguments: count;
    }
}

call! {
    struct SortMerge {
        bindings: lists, sorted;
        arguments: count, width;
    }
}

/// For `keys` `[N]`, a `u64` for each in rising order: its index in the low word, and the key in the high one. Equal
/// keys keep their order. The keys are a whole storage and not empty, and the result must fit one binding.
pub fn sort(launcher: &mut Launcher, keys: &View) -> Result<View> {
    let (count, no_operands) = (keys.len() as u32, Space::default());
    let mut lists = launcher.allocate(keys.shape(), DType::U64)?;
    launcher.threads(&SortGroups { keys, sorted: &lists, count }, &no_operands, count.into(), WORK_EACH)?;
    let mut width = WORKGROUP_SIZE;
    while width < count {
        let merged = launcher.allocate(keys.shape(), DType::U64)?;
        let call = SortMerge { lists: &lists, sorted: &merged, count, width };
        launcher.threads(&call, &no_operands, count.into(), WORK_EACH)?;
        (lists, width) = (merged, 2 * width);
    }
    Ok(lists)
}
