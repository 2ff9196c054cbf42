//! Dispatches a scan or a scatter, which `schedule/scan.rs` plans.
//!
//! Each line along the scanned axis is cut into parts, and one thread goes through each part in order. The *upsweep*
//! finds what each part comes to, as a partial result. Those are in turn the terms of the level above, until a line has
//! only one part. The *downsweep* then comes back: a thread starts from all that lies before its part, and writes the
//! same for each of its terms. Only dispatches order these steps, so no workgroup waits for another.
//!
//! The end of a page may cut a part anywhere. Its thread then leaves its state in the partial result, and the thread of
//! the next piece resumes from there. So the order of a line's terms never depends on the pieces.

use std::sync::Arc;

use smallvec::smallvec;

use super::elementwise;
use super::gather::IndexWindow;
use crate::launch::{Dispatch, Launch, call};
use crate::plan::{BufferView, Cut, Footprint, Grid, Role, Space, Traversal};
use crate::schedule::Scan;
use crate::shader::constants::{BINS, SCAN_FAN_IN};
use crate::shader::{Elementwise, KernelKey, Params, Phase, Program, Reduce, ScanMethod};
use crate::types::tuning::{MOST_BIN_COPIES, WORK_PER_BYTE, WORKGROUP_SIZE};
use crate::types::{Layout, Result, ScanResults, Shape};

call! {
    struct ScanPartials {
        bindings: partials, above;
        arguments: parts, resumes, suspends, is_downsweep;
        variant: method: ScanMethod;
    }
}

/// The terms of some lines on one level. Those of level 0 are the scan's own.
struct Level<'a> {
    scan: &'a Scan,
    program: &'a Arc<Program>,
    number: usize,
    /// Two more operands follow the terms' own. Their offsets are each term's position in its line, and its line.
    terms: Space,
    part_length: u64,
    /// The partial results of each line, or 0 if no thread needs one.
    parts: u64,
    page_bytes: u64,
}

/// What a dispatch does beside going through its terms. `wgsl/scans/terms.wgsl` has the meaning of each.
#[derive(Clone, Copy)]
struct PassOptions {
    is_downsweep: bool,
    resumes: bool,
    suspends: bool,
    ends_lines: bool,
}

pub fn run(launcher: &mut impl Launch<View = BufferView>, scan: &Scan) -> Result<()> {
    let (page_bytes, program, mut space) =
        (launcher.page_bytes(), &Arc::new(scan.body.program.clone()), scan.space.clone());
    let views = scan.body.outputs.iter().chain(&scan.body.inputs);
    space.operands.iter_mut().zip(views).for_each(|(operand, view)| operand.storage = view.buffer);
    // A block has whole lines, and as many as there is room for.
    let cut = |block: &Space| {
        let most = if scan.has_partials(block, page_bytes) { scan.most_lines } else { u64::MAX };
        let between_lines = scan.page_cut(block, page_bytes).filter(|&(axis, _)| axis > 0);
        between_lines.or_else(|| block.cut_among(1..block.rank(), lines_of(block), most))
    };
    for block in space.cut_by(cut) {
        let (lines, has_partials) = (lines_of(&block), scan.has_partials(&block, page_bytes));
        let (mut levels, mut terms) = (Vec::new(), block);
        for (number, parts) in scan.levels().enumerate() {
            let part_length = if number == 0 { scan.part_length } else { SCAN_FAN_IN.into() };
            let parts = if has_partials { parts } else { 0 };
            let level = Level { scan, program, number, terms: with_coordinates(terms), part_length, parts, page_bytes };
            let shape = [lines as usize, parts as usize];
            terms = Space::new(&shape, [level.footprint(&Layout::contiguous(&shape))]);
            levels.push(level);
        }
        levels[..levels.len() - 1].iter().try_for_each(|level| level.pass(launcher, false))?;
        levels.iter().rev().try_for_each(|level| level.pass(launcher, true))?;
    }
    Ok(())
}

fn lines_of(terms: &Space) -> u64 {
    terms.extents[1..].iter().product()
}

fn with_coordinates(mut terms: Space) -> Space {
    let lines: Shape = terms.extents[1..].iter().rev().map(|&extent| extent as usize).collect();
    let layouts = [Layout::contiguous(&[terms.extents[0] as usize]), Layout::contiguous(&lines).with_trailing_axes(1)];
    let coordinates =
        layouts.map(|layout| Footprint { role: Role::Index, ..Footprint::new(&layout, terms.rank(), 4, 0, 0) });
    terms.operands.extend(coordinates);
    terms
}

/// The position of a piece's first terms in their lines.
fn position_of(piece: &Space) -> u64 {
    piece.operands[piece.operands.len() - 2].offset as u64
}

impl Level<'_> {
    /// The footprint of some of the level's partial results.
    fn footprint(&self, layout: &Layout) -> Footprint {
        // One that is larger than a page is alone in its buffer, which has no pages.
        let size = self.scan.method.partial_bytes().min(self.page_bytes as usize);
        let BufferView { buffer, capacity, .. } = self.scan.partials[self.number];
        Footprint::new(layout, layout.shape.len(), size, buffer, capacity).into_output()
    }

    /// The partial results of a piece, as a space of their own.
    fn partials(&self, piece: &Space) -> Space {
        let (lines, parts) = (&piece.operands[piece.operands.len() - 1], self.parts as i64);
        let mut partials = self.footprint(&Layout::contiguous(&[]));
        partials.offset = lines.offset * parts + (position_of(piece) / self.part_length) as i64;
        partials.strides = lines.strides.iter().map(|stride| stride * parts).collect();
        partials.strides[0] = 1;
        let mut extents = piece.extents.clone();
        extents[0] = extents[0].div_ceil(self.part_length);
        Space { extents, operands: smallvec![partials] }
    }

    /// A piece starts where a part does, or else lies within one part.
    fn cut(&self, piece: &Space, most_groups: u64) -> Option<Cut> {
        let (scan, length, is_first) = (self.scan, piece.extents[0], self.number == 0);
        let in_part = match position_of(piece) % self.part_length {
            _ if is_first && scan.most_in_part < self.part_length => scan.most_in_part,
            0 => length,
            done => self.part_length - done,
        };
        let by_partials = || {
            let (axis, at) = self.partials(piece).page_cut(self.page_bytes)?;
            Some((axis, if axis == 0 { at * self.part_length } else { at }))
        };
        // Bins give each part a workgroup.
        let by_workgroups = || {
            let most_lines = (most_groups / scan.row_groups.parts(piece)).max(1);
            piece
                .cut_among(1..piece.rank(), lines_of(piece), most_lines)
                .filter(|_| scan.row_groups.config.is_cooperative)
        };
        (length > in_part)
            .then_some((0, in_part))
            .or_else(|| if is_first { scan.page_cut(piece, self.page_bytes) } else { piece.page_cut(self.page_bytes) })
            .or_else(by_partials)
            .or_else(|| piece.cut_among(0..piece.rank(), piece.len(), scan.most_terms))
            .or_else(by_workgroups)
    }

    fn pass(&self, launcher: &mut impl Launch<View = BufferView>, is_downsweep: bool) -> Result<()> {
        let (mut terms, length, most_groups) =
            (self.terms.clone(), self.terms.extents[0], launcher.target().most_groups());
        if is_downsweep && self.scan.scanning.results == ScanResults::Last {
            // Only the last term's result is wanted, on every level.
            terms = terms.split_off(0, (length - 1) / self.part_length * self.part_length);
        }
        for mut piece in terms.cut_by(|piece| self.cut(piece, most_groups)) {
            let (start, end) = (position_of(&piece), position_of(&piece) + piece.extents[0]);
            let is_within_part = |position: u64| !position.is_multiple_of(self.part_length) && position < length;
            let options = PassOptions {
                is_downsweep,
                resumes: is_within_part(start) || (is_downsweep && self.parts > 1),
                suspends: is_within_part(end) || !is_downsweep,
                ends_lines: end == length,
            };
            let mut partials = self.partials(&piece).operands.remove(0);
            partials.strides[0] = 0;
            piece.operands.truncate(piece.operands.len() - 2);
            piece.operands.push(partials);
            if self.number == 0 {
                self.through_terms(launcher, piece, options)
            } else {
                self.through_partials(launcher, &piece, options)
            }?;
        }
        Ok(())
    }

    fn through_partials(
        &self,
        launcher: &mut impl Launch<View = BufferView>,
        piece: &Space,
        options: PassOptions,
    ) -> Result<()> {
        let (&Scan { method, ref partials, .. }, parts) = (self.scan, piece.extents[0].div_ceil(self.part_length));
        let call = ScanPartials {
            partials: &partials[self.number - 1],
            above: &partials[self.number],
            parts: parts as u32,
            resumes: options.resumes.into(),
            suspends: options.suspends.into(),
            is_downsweep: options.is_downsweep.into(),
            method,
        };
        let work_each = 2 * WORK_PER_BYTE * self.part_length * method.partial_bytes() as u64;
        launcher.threads(&call, piece, parts * piece.extents[1], work_each)
    }

    /// A scatter goes through a piece once for each page of the target that it may write.
    fn through_terms(
        &self,
        launcher: &mut impl Launch<View = BufferView>,
        mut piece: Space,
        options: PassOptions,
    ) -> Result<()> {
        let Some(axis) = self.scan.indexed_axis().filter(|_| options.is_downsweep) else {
            return self.dispatch(launcher, piece, options, IndexWindow::default());
        };
        let mut windows = IndexWindow::each((&piece.operands[0], &piece.extents), axis, self.page_bytes).peekable();
        while let Some((page_start, window)) = windows.next() {
            piece.operands[0].offset = page_start;
            let suspends = options.suspends && windows.peek().is_none();
            self.dispatch(launcher, piece.clone(), PassOptions { suspends, ..options }, window)?;
        }
        Ok(())
    }

    fn dispatch(
        &self,
        launcher: &mut impl Launch<View = BufferView>,
        mut piece: Space,
        PassOptions { is_downsweep, resumes, suspends, ends_lines }: PassOptions,
        window: IndexWindow,
    ) -> Result<()> {
        let Self { scan: scan @ Scan { body, row_groups, .. }, program, page_bytes, .. } = *self;
        let phase = Phase::Scan { is_downsweep };
        let kernel = Reduce::new(program, row_groups, &piece, launcher.target(), scan.is_rolled, phase);
        let scalars = elementwise::rebase_counts(program, &mut piece, &body.scalars);
        let views = body.outputs.iter().chain(&body.inputs).chain(&scan.partials[..1]);
        let pages = elementwise::pages(views, &piece, &piece.placements(page_bytes), page_bytes);
        let (parts, lines) = (row_groups.parts(&piece), lines_of(&piece));
        let threads_each = if row_groups.config.is_cooperative { WORKGROUP_SIZE.into() } else { 1 };
        let groups = Grid::line((parts * lines * threads_each).div_ceil(WORKGROUP_SIZE.into()), launcher.per_axis())
            .ok_or_else(|| launcher.too_many_threads(piece.len()))?;
        let copies = scan.indexed_axis().map_or(1, |(length, _)| (u64::from(BINS) / length).clamp(1, MOST_BIN_COPIES));
        let own = [
            ("term_axes", 1),
            ("vectors_in_row", row_groups.vectors(&piece)),
            ("slots_in_row", piece.extents[1]),
            ("row_group_size", threads_each),
            ("vectors_in_part", row_groups.vectors_in_part.min(row_groups.vectors(&piece))),
            ("parts", parts),
            ("slots", lines),
            ("is_in_rows", scan.is_in_rows.into()),
            ("resumes", resumes.into()),
            ("suspends", suspends.into()),
            ("ends_lines", ends_lines.into()),
            ("bin_copies", 1 << copies.ilog2()),
        ];
        let window = IndexWindow::NAMES.iter().copied().zip(window.words());
        let grid = Grid {
            groups,
            arguments: own.into_iter().map(|(name, value)| (name, value as u32)).chain(window).collect(),
        };
        let arguments = &Elementwise::arguments(&grid, &scalars);
        let (params, work) =
            (Params { arguments, scalars: &scalars, groups, space: &piece, page_bytes }, piece.len() * scan.work_each);
        launcher.launch(
            KernelKey::Reduce(kernel),
            Traversal::Flat,
            &Dispatch { params, pages: &pages, grid_offset: None, work },
        )
    }
}
