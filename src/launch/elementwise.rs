//! Launching one element-wise program.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Launcher;
use crate::api::Tensor;
use crate::plan::{Space, Walk};
use crate::runtime::{Dispatch, Page};
use crate::shader::{Elementwise, KernelKey, Params, Placement, Program, Value};
use crate::types::tuning::{SOFTWARE_UNROLL_BUDGET, UNROLL_BUDGET, WORK_PER_BYTE};
use crate::types::{DType, Result};

impl Launcher {
    /// Runs a program over its outputs, which have one shape. The effect is as if every input were read first.
    pub fn elementwise(
        &mut self,
        program: Program,
        scalars: &[u64],
        outputs: &[Tensor],
        inputs: &mut [Tensor],
    ) -> Result<()> {
        for input in inputs.iter_mut() {
            if outputs.iter().any(|output| input.is_clobbered_by(output)) {
                *input = self.compact(input)?;
            }
        }
        let shape = outputs[0].shape();
        let tensors: SmallVec<[_; 8]> = outputs.iter().chain(&*inputs).collect();
        let mut space = Space::new(shape, tensors.iter().map(|tensor| tensor.footprint(shape.len())));
        space.operands[..outputs.len()].iter_mut().for_each(|operand| operand.is_output = true);
        if space.len() == 0 {
            return Ok(());
        }
        space.simplify();

        let budget = if self.runtime.adapter.is_software { SOFTWARE_UNROLL_BUDGET } else { UNROLL_BUDGET };
        let cost = program.cost().max(1);
        let work_each =
            u64::from(cost) + WORK_PER_BYTE * program.operand_types().map(|dtype| dtype.size() as u64).sum::<u64>();
        let (page_bytes, per_axis) = (self.page_bytes(), self.per_axis());
        let most = Walk::most_elements(per_axis).min(self.dispatch_work / work_each);
        let program = Arc::new(program);
        self.each_piece(space, most, outputs, |launcher, mut piece| {
            let space = &mut piece.space;
            let chosen = Walk::choose(space, budget / cost, per_axis);
            let (walk, grid) = chosen.ok_or_else(|| launcher.too_many_threads("eval", space.len()))?;
            let (placements, pages) = place(space, &tensors, page_bytes);
            let params = Params { args: &grid.args, scalars, space, page_bytes };
            let dispatch = Dispatch { params, pages: &pages, groups: grid.groups, work: space.len() * work_each };
            let traversal = walk.traversal;
            launcher.launch(
                KernelKey::Elementwise(Elementwise { program: Arc::clone(&program), walk, placements }),
                traversal,
                &dispatch,
            )
        })
    }

    /// A row-major copy.
    pub fn copy(&mut self, source: &Tensor) -> Result<Tensor> {
        let copy = self.allocate(source.shape(), source.dtype())?;
        let program =
            Program { inputs: smallvec![source.dtype()], outputs: smallvec![Value::Input(0)], ..Program::default() };
        self.elementwise(program, &[], std::slice::from_ref(&copy), &mut [source.clone()])?;
        Ok(copy)
    }

    pub fn zeros(&mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let zeros = self.allocate(shape, dtype)?;
        let program = Program { scalars: smallvec![dtype], outputs: smallvec![Value::Scalar(0)], ..Program::default() };
        self.elementwise(program, &[0], std::slice::from_ref(&zeros), &mut [])?;
        Ok(zeros)
    }

    /// A copy in which broadcast axes stay broadcast.
    pub fn compact(&mut self, source: &Tensor) -> Result<Tensor> {
        self.copy(&source.with_layout(source.layout().without_broadcast()))?.broadcast_to(source.shape())
    }
}

/// A buffer cannot be bound both for reading and for writing, nor twice over the same bytes for writing. So every
/// operand in a written storage is bound for writing, and those in one page share the binding.
fn place<'a>(
    space: &Space,
    tensors: &[&'a Tensor],
    page_bytes: u64,
) -> (SmallVec<[Placement; 8]>, SmallVec<[Page<'a>; 8]>) {
    let mut pages: SmallVec<[Page<'a>; 8]> = SmallVec::new();
    let placements = space.operands.iter().zip(tensors).map(|(operand, tensor)| {
        let page = Page { storage: tensor.storage(), index: operand.page(page_bytes), is_written: operand.is_output };
        let writable = space.operands.iter().any(|other| other.is_output && other.storage == operand.storage);
        let same = |other: &Page<'_>| writable && Arc::ptr_eq(other.storage, page.storage) && other.index == page.index;
        let binding = pages.iter().position(same).unwrap_or_else(|| {
            pages.push(page);
            pages.len() - 1
        });
        Placement { binding: binding as u8, writable }
    });
    (placements.collect(), pages)
}
