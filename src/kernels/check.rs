//! Asking the GPU's own arithmetic for its answers, for `Gpu::check`.

use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Grid, Space, Strided};
use crate::shader::CheckCase;
use crate::types::{DType, Result};

/// The most expensive case is a float division.
const WORK_EACH: u64 = 256;

call! {
    struct Check {
        bindings: answers, pairs;
        arguments: count, assumption;
    }
}

/// The GPU's answer to each of `pairs` `[N]`, which are two `u32` in a `u64`.
pub fn answers(launcher: &mut Launcher, case: CheckCase, pairs: &View) -> Result<View> {
    let answers = launcher.allocate(pairs.shape(), DType::U32)?;
    let space = Space::new(pairs.shape(), [&answers, pairs].map(|view| view.footprint(1)));
    launcher.each_piece(space, Grid::most_threads(launcher.per_axis()), &[], |launcher, space| {
        let call = Check { answers: &answers, pairs, count: space.len() as u32, assumption: case as u32 };
        launcher.threads(&call, &space, space.len(), WORK_EACH)
    })?;
    Ok(answers)
}
