//! One element-wise program, and the copies and fills that other drivers need.

use std::slice;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::launch::{Dispatch, Launch, Launcher, Page, View};
use crate::plan::{Placement, Space, Strided, Target, Walk};
use crate::shader::{Elementwise, KernelKey, Params, Program, Uniform, Value};
use crate::types::tuning::WORK_PER_BYTE;
use crate::types::{DType, Op, Result};

/// Runs a program over its outputs, which have one shape. No output may overlap another, an input that does not lie
/// just like it, or any part of a table that a step can read.
pub fn run<L: Launch>(
    launcher: &mut L,
    (program, unroll_budget): (Program, u32),
    scalars: &[Uniform],
    outputs: &[L::View],
    inputs: &[L::View],
) -> Result<()> {
    let mut space = program.space(outputs[0].shape(), outputs, inputs);
    if space.len() == 0 {
        return Ok(());
    }
    space.simplify();

    let bytes_each: u64 = program.operand_types().map(|dtype| dtype.size() as u64).sum();
    let work_each = u64::from(program.work()) + WORK_PER_BYTE * bytes_each;
    let most = Walk::most_elements(launcher.per_axis()).min(launcher.target().dispatch_work / work_each);
    let has_counts = program.steps.iter().any(|step| step.op == Op::Iota);
    let (program, page_bytes) = (Arc::new(program), launcher.page_bytes());
    launcher.each_piece(space, most, outputs, |launcher, mut piece| {
        let space = &mut piece;
        let planned = Elementwise::plan(&program, space, &Target { unroll_budget, ..*launcher.target() });
        let (kernel, grid) = planned.ok_or_else(|| launcher.too_many_threads(space.len()))?;
        let pages = pages(outputs.iter().chain(inputs), space, &kernel.placements, page_bytes);
        let rebased = has_counts.then(|| rebase_counts(&program, space, scalars));
        let scalars = rebased.as_deref().unwrap_or(scalars);
        let params = Params {
            arguments: &Elementwise::arguments(&grid, scalars),
            scalars,
            groups: grid.groups,
            space,
            page_bytes,
        };
        let (traversal, work) = (kernel.walk.traversal, space.len() * work_each);
        launcher.launch(
            KernelKey::Elementwise(kernel),
            traversal,
            &Dispatch { params, pages: &pages, grid_offset: None, work },
        )
    })
}

/// What a piece binds, given the views of its operands.
#[inline]
pub(super) fn pages<'a, V: Strided + 'a>(
    views: impl IntoIterator<Item = &'a V>,
    piece: &Space,
    placements: &[Option<Placement>],
    page_bytes: u64,
) -> SmallVec<[Page<'a, V::Buffer>; 8]> {
    let mut pages = SmallVec::new();
    for ((view, operand), placement) in views.into_iter().zip(&piece.operands).zip(placements) {
        if placement.is_some_and(|placement| usize::from(placement.binding) == pages.len()) {
            pages.push(Page {
                storage: view.buffer(),
                index: operand.page(page_bytes),
                is_written: operand.is_output(),
            });
        }
    }
    pages
}

/// A kernel's offsets have 32 bits, and a count may have 64. So the lowest count of each `iota` in a piece moves from
/// its offset to its scalar.
pub(super) fn rebase_counts(program: &Program, piece: &mut Space, scalars: &[Uniform]) -> Vec<Uniform> {
    let mut scalars = scalars.to_vec();
    for (input, step) in program.unloaded_inputs().filter(|(_, step)| step.op == Op::Iota) {
        let counts = &mut piece.operands[program.outputs.len() + input];
        let lowest = counts.span(&piece.extents).start;
        counts.offset -= lowest;
        if let Value::Scalar(base) = step.operands[1] {
            scalars[usize::from(base)].bits = lowest as u64;
        }
    }
    scalars
}

pub fn copy_into<L: Launch>(launcher: &mut L, source: &L::View, output: &L::View) -> Result<()> {
    let program = (Program::copy(source.dtype()), launcher.target().unroll_budget);
    run(launcher, program, &[], slice::from_ref(output), slice::from_ref(source))
}

/// A row-major copy.
pub fn copy(launcher: &mut Launcher, source: &View) -> Result<View> {
    let copy = launcher.allocate(source.shape(), source.dtype())?;
    copy_into(launcher, source, &copy).map(|()| copy)
}

/// Gives every element these bits.
pub fn fill<L: Launch>(launcher: &mut L, output: &L::View, bits: u64) -> Result<()> {
    let program = (Program::fill(output.dtype()), launcher.target().unroll_budget);
    run(launcher, program, &[bits.into()], slice::from_ref(output), &[])
}

/// A new view in which every element has these bits.
pub fn filled(launcher: &mut Launcher, shape: &[usize], dtype: DType, bits: u64) -> Result<View> {
    let filled = launcher.allocate(shape, dtype)?;
    fill(launcher, &filled, bits).map(|()| filled)
}

/// The view if it lies within one page, else a copy that does, in which broadcast axes stay broadcast.
pub fn within_one_page(launcher: &mut Launcher, view: &View) -> Result<View> {
    if view.lies_in_one_page(launcher.page_bytes()) {
        return Ok(view.clone());
    }
    let distinct = view.with_layout(view.layout().without_broadcast());
    launcher.check_fits_binding("elements of one input", distinct.len(), view.dtype().size())?;
    let copy = copy(launcher, &distinct)?;
    Ok(copy.with_layout(copy.layout().spread_over(view.shape())))
}
