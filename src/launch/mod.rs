//! The ways by which a dispatch leaves a driver, and the view that a `Tensor` wraps.

mod call;
mod dispatch;
mod explanation;
mod launcher;
#[cfg(test)]
mod tests;
mod view;

use std::ops::Range;

pub(crate) use call::{Call, call, shared_arguments};
pub(crate) use dispatch::{Dispatch, Page};
pub(crate) use explanation::{Explainer, check_dry_run_bytes, check_dry_run_dispatches};
pub use explanation::{Explanation, KernelPlan};
pub(crate) use launcher::{Launcher, Mode};
pub(crate) use view::View;

use crate::plan::{Grid, Space, Strided, Target, Tiling, Traversal};
use crate::shader::KernelKey;
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{Error, Result};

/// What a launcher's views are views of.
pub(crate) type BufferOf<L> = <<L as Launch>::View as Strided>::Buffer;

/// Takes a driver's dispatches. It is a [`Launcher`], or the executor of a schedule.
pub(crate) trait Launch: Sized {
    type View: Strided;

    fn target(&self) -> &Target;
    /// The call that the user made, for errors.
    fn op(&self) -> &'static str;
    fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_, BufferOf<Self>>) -> Result<()>;

    /// Launches each piece of a space, which together write these views.
    fn each_piece(
        &mut self,
        space: Space,
        most: u64,
        _outputs: &[Self::View],
        mut launch: impl FnMut(&mut Self, Space) -> Result<()>,
    ) -> Result<()> {
        space.pieces(self.page_bytes(), most.max(1)).try_for_each(|piece| launch(self, piece))
    }

    fn page_bytes(&self) -> u64 {
        self.target().page_bytes()
    }

    fn per_axis(&self) -> u32 {
        self.target().per_axis()
    }

    /// Dispatches a call with this many threads, each of which runs roughly `work_each` instructions.
    fn threads(
        &mut self,
        call: &impl Call<View = Self::View>,
        space: &Space,
        threads: u64,
        work_each: u64,
    ) -> Result<()> {
        call::dispatch(self, call, space, Traversal::Flat, (threads, threads * work_each), None)
    }

    /// Runs this many workgroups, in as many dispatches as that takes. `call` is given the range of each dispatch's
    /// workgroups. The dispatch's grid may have a few more, which a kernel must skip unless it can do their work twice.
    fn groups<C: Call<View = Self::View>>(
        &mut self,
        call: impl Fn(Range<u32>) -> C,
        space: &Space,
        groups: u32,
        work_each: u64,
    ) -> Result<()> {
        call::ranges(groups, call::most_groups(self.target(), work_each))
            .try_for_each(|range| self.threads(&call(range.clone()), space, call::threads_of(&range), work_each))
    }

    /// Dispatches a call with a workgroup for each tile. They run roughly `work` instructions in all.
    fn tiles(&mut self, call: &impl Call<View = Self::View>, space: &Space, tiling: Tiling, work: u64) -> Result<()> {
        call::dispatch(self, call, space, Traversal::Tiles, (tiling.tiles() * u64::from(WORKGROUP_SIZE), work), None)
    }

    /// The error for work that no grid can hold.
    fn too_many_threads(&self, given: u64) -> Error {
        Error::limit(self.op(), "threads", given, Grid::most_threads(self.per_axis()))
    }
}
