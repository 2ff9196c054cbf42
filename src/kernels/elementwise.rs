//! One element-wise program, and the copies and fills that other drivers need.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::launch::{Launcher, View};
use crate::plan::{Placement, Space, Walk};
use crate::runtime::{Dispatch, Page};
use crate::shader::{Elementwise, KernelKey, Params, Program, Value};
use crate::types::tuning::WORK_PER_BYTE;
use crate::types::{DType, Op, Result};

/// Runs a program over its outputs, which have one shape. The effect is as if every input were read first. No output
/// may overlap another, or any part of a table that a step can read.
pub fn run(
    launcher: &mut Launcher,
    program: Program,
    scalars: &[u64],
    outputs: &[View],
    inputs: &mut [View],
) -> Result<()> {
    for (number, input) in inputs.iter_mut().enumerate() {
        // A table's view is only where it starts, so a copy of that would be of no use.
        if outputs.iter().any(|output| input.is_clobbered_by(output)) && program.loads(number) {
            *input = compact(launcher, input)?;
        }
    }
    let shape = outputs[0].shape();
    let written = outputs.iter().map(|output| output.footprint(shape.len()).into_output());
    let mut space = Space::new(shape, written.chain(inputs.iter().map(|input| input.footprint(shape.len()))));
    if space.len() == 0 {
        return Ok(());
    }
    program.assign_roles(&mut space);
    space.simplify();

    let bytes_each: u64 = program.operand_types().map(|dtype| dtype.size() as u64).sum();
    let cost = program.cost();
    let work_each = u64::from(cost.in_quads) + WORK_PER_BYTE * bytes_each;
    let most = Walk::most_elements(launcher.per_axis()).min(launcher.dispatch_work / work_each);
    let has_counts = program.steps.iter().any(|step| step.op == Op::Iota);
    let (program, page_bytes) = (Arc::new(program), launcher.page_bytes());
    launcher.each_piece(space, most, outputs, |launcher, mut piece| {
        let space = &mut piece;
        let planned = Elementwise::plan(&program, cost, space, launcher.unroll_budget, launcher.limits());
        let (kernel, grid) = planned.ok_or_else(|| launcher.too_many_threads(space.len()))?;
        let pages = pages(outputs.iter().chain(&*inputs), space, &kernel.placements, page_bytes);
        let rebased = has_counts.then(|| rebase_counts(&program, space, scalars));
        let scalars = rebased.as_deref().unwrap_or(scalars);
        let params =
            Params { arguments: &Elementwise::arguments(&grid, scalars), groups: grid.groups, space, page_bytes };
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
pub(super) fn pages<'a>(
    views: impl IntoIterator<Item = &'a View>,
    piece: &Space,
    placements: &[Option<Placement>],
    page_bytes: u64,
) -> SmallVec<[Page<'a>; 8]> {
    let mut pages = SmallVec::new();
    for ((view, operand), placement) in views.into_iter().zip(&piece.operands).zip(placements) {
        if placement.is_some_and(|placement| usize::from(placement.binding) == pages.len()) {
            pages.push(Page {
                storage: view.storage(),
                index: operand.page(page_bytes),
                is_written: operand.is_output(),
            });
        }
    }
    pages
}

/// A kernel's offsets have 32 bits, and a count may have 64. So the lowest count of each `iota` in a piece moves from
/// its offset to its scalar.
pub(super) fn rebase_counts(program: &Program, piece: &mut Space, scalars: &[u64]) -> Vec<u64> {
    let mut scalars = scalars.to_vec();
    let counts = || program.unloaded_inputs().filter(|(_, step)| step.op == Op::Iota);
    let lowest = |piece: &Space, input: usize| piece.operands[program.outputs.len() + input].span(&piece.extents).start;
    // Two steps may share an input, so every scalar is set before any offset moves.
    for (input, step) in counts() {
        if let Value::Scalar(base) = step.operands[1] {
            scalars[usize::from(base)] = lowest(piece, input) as u64;
        }
    }
    for (input, _) in counts() {
        piece.operands[program.outputs.len() + input].offset -= lowest(piece, input);
    }
    scalars
}

pub fn copy_into(launcher: &mut Launcher, source: &View, output: &View) -> Result<()> {
    run(launcher, Program::copy(source.dtype()), &[], std::slice::from_ref(output), &mut [source.clone()])
}

/// A row-major copy.
pub fn copy(launcher: &mut Launcher, source: &View) -> Result<View> {
    let copy = launcher.allocate(source.shape(), source.dtype())?;
    copy_into(launcher, source, &copy).map(|()| copy)
}

/// Gives every element these bits.
pub fn fill(launcher: &mut Launcher, output: &View, bits: u64) -> Result<()> {
    run(launcher, Program::fill(output.dtype()), &[bits], std::slice::from_ref(output), &mut [])
}

/// A new view in which every element has these bits.
pub fn filled(launcher: &mut Launcher, shape: &[usize], dtype: DType, bits: u64) -> Result<View> {
    let filled = launcher.allocate(shape, dtype)?;
    fill(launcher, &filled, bits).map(|()| filled)
}

/// A copy in which broadcast axes stay broadcast.
pub fn compact(launcher: &mut Launcher, source: &View) -> Result<View> {
    let distinct = copy(launcher, &source.with_layout(source.layout().without_broadcast()))?;
    Ok(distinct.with_layout(distinct.layout().broadcast_to(source.shape())?))
}

/// The view if it lies within one page, else a copy that does.
pub fn within_one_page(launcher: &mut Launcher, view: &View) -> Result<View> {
    if view.lies_in_one_page() {
        return Ok(view.clone());
    }
    let distinct = view.layout().without_broadcast().len();
    launcher.check_fits_binding("elements of one input", distinct, view.dtype().size())?;
    compact(launcher, view)
}
