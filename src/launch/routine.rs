//! Launching a hand-written kernel.

use smallvec::SmallVec;

use super::Launcher;
use crate::api::Tensor;
use crate::plan::{Args, Grid, Space, Traversal};
use crate::runtime::{Dispatch, Page};
use crate::shader::{KernelKey, Params, Routine, Script, Slot};
use crate::types::{DType, Error, Result};

/// A script with its bindings and arguments. The first bindings are the operands of the space that it is run over,
/// in order; any others are whole tensors of at most one page.
#[derive(Clone)]
pub(crate) struct Call<'a> {
    routine: Routine,
    tensors: SmallVec<[&'a Tensor; 4]>,
    args: Args,
    scalar: u64,
}

impl<'a> Call<'a> {
    pub fn new(script: Script) -> Self {
        let routine = Routine { script, slots: SmallVec::new(), settings: SmallVec::new() };
        Self { routine, tensors: SmallVec::new(), args: Args::new(), scalar: 0 }
    }

    pub fn setting(mut self, name: &'static str, value: &'static str) -> Self {
        self.routine.settings.push((name, value));
        self
    }

    pub fn arg(mut self, name: &'static str, value: u32) -> Self {
        self.args.push((name, value));
        self
    }

    pub fn scalar(self, scalar: u64) -> Self {
        Self { scalar, ..self }
    }

    pub fn load(self, name: &'static str, tensor: &'a Tensor, value: DType) -> Self {
        self.bind(Slot::Load { name, stored: tensor.dtype(), value }, tensor)
    }

    pub fn store(self, name: &'static str, tensor: &'a Tensor, value: DType) -> Self {
        self.bind(Slot::Store { name, stored: tensor.dtype(), value }, tensor)
    }

    /// `stride_name` must be `name` followed by `_stride`.
    pub fn boxes(self, name: &'static str, stride_name: &'static str, boxes: &'a Tensor) -> Self {
        let stride = boxes.strides()[boxes.rank() - 1];
        self.bind(Slot::Boxes { name, stored: boxes.dtype() }, boxes).arg(stride_name, stride as u32)
    }

    pub fn reads(self, name: &'static str, element: &'static str, tensor: &'a Tensor) -> Self {
        self.bind(Slot::Array { name, element, written: false }, tensor)
    }

    pub fn writes(self, name: &'static str, element: &'static str, tensor: &'a Tensor) -> Self {
        self.bind(Slot::Array { name, element, written: true }, tensor)
    }

    fn bind(mut self, slot: Slot, tensor: &'a Tensor) -> Self {
        self.routine.slots.push(slot);
        self.tensors.push(tensor);
        self
    }
}

impl Launcher {
    /// Runs a call with a thread for each of `count` things, each of which does `work_each` instructions.
    pub fn threads(&mut self, call: Call<'_>, space: &Space, count: u64, work_each: u64) -> Result<()> {
        let grid = Grid::threads(count, self.per_axis());
        self.call(call, space, grid, Traversal::Flat, count, work_each)
    }

    pub fn call(
        &mut self,
        call: Call<'_>,
        space: &Space,
        grid: Option<Grid>,
        traversal: Traversal,
        count: u64,
        work_each: u64,
    ) -> Result<()> {
        let Call { routine, tensors, args, scalar } = call;
        let mut grid = grid.ok_or_else(|| self.too_many_threads(routine.script.name(), count))?;
        // A call's own argument replaces the grid's of the same name.
        grid.args.retain(|(name, _)| args.iter().all(|(own, _)| own != name));
        grid.args.extend(args);
        let page_bytes = self.page_bytes();
        let pages: SmallVec<[_; 4]> = (tensors.iter().zip(&routine.slots).enumerate())
            .map(|(place, (tensor, slot))| Page {
                storage: tensor.storage(),
                index: space.operands.get(place).map_or(0, |operand| operand.page(page_bytes)),
                is_written: slot.is_written(),
            })
            .collect();
        let params = Params { args: &grid.args, scalars: &[scalar], space, page_bytes };
        let dispatch = Dispatch { params, pages: &pages, groups: grid.groups, work: count * work_each };
        self.launch(KernelKey::Routine(routine), traversal, &dispatch)
    }

    /// Refuses `count` things of `size` bytes unless one binding holds them.
    pub fn check_fits_binding(&self, op: &'static str, what: &'static str, count: usize, size: usize) -> Result<()> {
        let (given, limit) = (count as u64, self.page_bytes() / size as u64);
        if given <= limit { Ok(()) } else { Err(Error::Limit { op, what, given, limit }) }
    }

    /// The tensor if it lies within one page, else a copy that does.
    pub fn within_one_page(&mut self, op: &'static str, tensor: &Tensor) -> Result<Tensor> {
        if tensor.lies_in_one_page() {
            return Ok(tensor.clone());
        }
        self.check_fits_binding(
            op,
            "elements of one input",
            tensor.layout().without_broadcast().len(),
            tensor.dtype().size(),
        )?;
        self.compact(tensor)
    }
}
