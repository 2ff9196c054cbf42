//! Plans a scan, or a scatter, which is a scan of its values in the order of their indices. `kernels/scan.rs` says how
//! its dispatches follow each other.

use smallvec::{SmallVec, smallvec};

use super::state::Scheduler;
use super::{Kernel, Schedule};
use crate::graph::{Body, Buffer, Fused, Fusion, Id, Obstacle, Progress, Purpose};
use crate::plan::{BufferView, Grid, Role, RowGroups, Space, Strided, Target, VEC4_WIDTH};
use crate::shader::constants::SCAN_FAN_IN;
use crate::shader::{MOST_OPERANDS, Program, ScanAccumulator, ScanMethod, Step, Value};
use crate::types::tuning::{
    LARGE_SCAN_BYTES, LONGEST_LOOP, LONGEST_SCAN_PART, SCAN_ELEMENTS, SCAN_THREADS, SHORTEST_SCAN_PART,
    SMALL_PARTIAL_BYTES, WORK_PER_BYTE, WORKGROUP_SIZE,
};
use crate::types::{DType, Op, ScanResults, Scanning};

/// The terms in each part of a float product. The order of its multiplications follows from this, so nothing but a
/// factor's position may have a say.
const PRODUCT_PART: u64 = 64;

pub(crate) struct Scan {
    /// Its one output is the result, or the target of a scatter. Its program ends in the scan.
    pub body: Body,
    pub scanning: Scanning,
    pub method: ScanMethod,
    /// The terms, with the scanned axis first. The operands are the kernel's, and a target stays at index 0. Their
    /// `storage` means nothing until the schedule runs.
    pub space: Space,
    pub row_groups: RowGroups,
    pub is_in_rows: bool,
    pub is_rolled: bool,
    /// The terms that have one partial result, and the most of those that one dispatch may go through in a line.
    pub part_length: u64,
    pub most_in_part: u64,
    pub most_terms: u64,
    pub work_each: u64,
    /// The lines whose partial results there is room for, and that room on each level.
    pub most_lines: u64,
    pub partials: SmallVec<[BufferView; 4]>,
}

impl Scheduler<'_> {
    pub fn emit_scan(&mut self, id: Id, scanning: Scanning, dtype: DType) {
        let node = &self.graph[id];
        let (roots, old) = node.operands.split_at(node.operands.len().min(2));
        let in_place = old.first().and_then(|&old| self.output_in_place(id, old));
        let output = match (old, in_place) {
            (_, Some((output, view))) => {
                self.states[output].uses = 0;
                view
            }
            (&[old], _) => {
                let old = self.in_memory(old);
                self.copy(old)
            }
            _ => self.schedule.add_temporary(&node.shape, node.dtype),
        };
        let method = ScanAccumulator::new(scanning, dtype).method();
        let Fused { mut body, shared, .. } = loop {
            match self.extract(roots, Fusion::KeepingAxes) {
                Ok(fused) if self.pending_leaves(&fused).next().is_some() => {
                    self.store(&self.after_reductions(roots, &[]));
                }
                Ok(fused) => match self.unfit_for_scan(&fused, &output, (scanning, method)) {
                    None => break fused,
                    Some(leaf) => self.store_a_root_or(roots, leaf),
                },
                Err(Obstacle::Needs(needed)) => self.store_densely(needed),
                Err(Obstacle::TooLarge) => self.store_a_root_or(roots, roots[0]),
            }
        };
        self.note_repeats(&shared);
        // The kernel does not depend on the axis.
        let (op, operands) = (Op::Scan(Scanning { axis: 0, ..scanning }), body.program.outputs.drain(..).collect());
        body.program.outputs.push(Value::Step(body.program.steps.len() as u8));
        body.program.steps.push(Step { op, dtype, operands });
        (body.outputs, body.axes) = (smallvec![output.clone()], [scanning.axis.into()].into_iter().collect());
        let scan = Scan::plan(body, (scanning, method), self.target, self.schedule);
        self.emit_alone(id, Kernel::Scan(Box::new(scan)), output);
    }

    /// The graph's output and its view, if all that is wanted of a scatter is to overwrite its own target.
    fn output_in_place(&self, scatter: Id, target: Id) -> Option<(Id, BufferView)> {
        let (&[output], view) = (&self.graph.outputs[..], self.graph[target].input()?) else { return None };
        (self.graph[output].operands[0] == scatter && self.graph[output].target() == Some(view))
            .then(|| (output, view.clone()))
    }

    /// If a scan cannot take these steps in, an input that is in the way, or else any.
    fn unfit_for_scan(&self, fused: &Fused, output: &BufferView, scan: (Scanning, ScanMethod)) -> Option<Id> {
        let Fused { body: Body { program, inputs, .. }, leaves, .. } = fused;
        let overwritten = leaves.iter().find(|&&leaf| self.stored(leaf).is_some_and(|view| view.overlaps(output)));
        let bound = inputs.iter().filter(|input| input.buffer != BufferView::NO_BUFFER).count();
        // Beside its inputs, it has its output and its partial results.
        let fits = bound + 2 <= self.target.bindings()
            && inputs.len() + 2 <= MOST_OPERANDS
            && most_in_thread(program, scan) >= PRODUCT_PART;
        overwritten.or(leaves.first().filter(|_| !fits)).copied()
    }

    /// Stores the first root that is still computed; or, if there is none, a copy of another node.
    fn store_a_root_or(&mut self, roots: &[Id], other: Id) {
        match roots.iter().find(|&&root| self.graph.view_of(self, root).is_none()) {
            Some(&root) => drop(self.in_memory(root)),
            None => self.store_densely(other),
        }
    }
}

/// The most terms that Mesa's cap on loops allows a thread.
fn most_in_thread(program: &Program, (scanning, method): (Scanning, ScanMethod)) -> u64 {
    // A scatter takes the target's element too. The rest are the loops over the terms, and the two slow paths.
    let takes = 1 + u32::from(scanning.scatters());
    (LONGEST_LOOP / (program.most_loops(&[]) + takes * method.most_loops() + 3)).into()
}

impl Scan {
    fn plan(body: Body, (scanning, method): (Scanning, ScanMethod), target: &Target, schedule: &mut Schedule) -> Self {
        let Body { program, inputs, outputs, shape, .. } = &body;
        let (axis, mut at_first) = (usize::from(scanning.axis), outputs[0].clone());
        if scanning.scatters() {
            at_first.layout.shape[axis] = 1;
        }
        let space = with_axis_first(program.space(shape, &[at_first], inputs), shape.len() - 1 - axis);
        let (length, lines) = (space.extents[0], space.len() / space.extents[0]);
        let pace = outputs[0].layout.strides[axis].unsigned_abs() as i64;
        let is_in_rows = lines == 1 || pace <= space.operands[0].strides[1].abs();

        let (partial_bytes, has_bins) = (method.partial_bytes() as u64, scanning.results == ScanResults::Bins);
        let longest = 1 << most_in_thread(program, (scanning, method)).min(LONGEST_SCAN_PART).ilog2();
        let busy = (space.len() / SCAN_THREADS).next_power_of_two();
        // A small scan waits for its longest loop, and not for memory.
        let is_generic = space.len() <= target.generic_len;
        let terms_each = match busy.max(SHORTEST_SCAN_PART >> u8::from(is_generic)).max(partial_bytes / 2).min(longest)
        {
            _ if matches!(method, ScanMethod::FloatProduct { .. }) => PRODUCT_PART,
            // Two short parts take longer than one, as they need two passes.
            wanted if length <= 2 * wanted => (2 * wanted).min(longest),
            wanted => wanted,
        };
        let threads = if has_bins { WORKGROUP_SIZE.into() } else { 1 };
        let term_work = program.work() + method.cost();
        let copies = match scanning.results {
            ScanResults::Runs => VEC4_WIDTH,
            _ => (target.unroll_budget / term_work).min(SCAN_ELEMENTS),
        };
        let (in_vectors, copies) =
            (is_in_rows && scanning.results != ScanResults::Runs, (!is_generic).then_some(copies));
        let bytes_each: u64 = program.operand_types().map(|dtype| dtype.size() as u64).sum();
        let work_each = u64::from(term_work) + WORK_PER_BYTE * bytes_each;
        // A partial result that is larger than a page is alone in its buffer, so a line has only one.
        let is_unpaged = partial_bytes > target.page_bytes();
        let mut scan = Self {
            row_groups: RowGroups::for_scan(&space, in_vectors, copies, (threads, terms_each)),
            is_rolled: is_generic
                || (program.unrolled_cost(target.features) + method.cost()) * 2 > target.unroll_budget,
            part_length: if is_unpaged || has_bins { length } else { terms_each },
            most_in_part: if has_bins { length } else { terms_each },
            most_terms: (target.dispatch_work / work_each).clamp(1, Grid::most_threads(target.per_axis()).min(1 << 31)),
            most_lines: 1,
            partials: SmallVec::new(),
            body,
            scanning,
            method,
            space,
            is_in_rows,
            work_each,
        };
        let line_bytes = scan.levels().sum::<u64>() * partial_bytes;
        if !is_unpaged && scan.has_partials(&scan.space, target.page_bytes()) {
            let room = (scan.space.len() * bytes_each / 4).clamp(SMALL_PARTIAL_BYTES, LARGE_SCAN_BYTES);
            scan.most_lines = (room / line_bytes).clamp(1, lines);
        }
        let purpose = if is_unpaged { Purpose::Unpaged } else { Purpose::Temporary };
        let words = scan.levels().map(|parts| (parts * scan.most_lines * partial_bytes / 4) as usize);
        scan.partials = words.map(|words| Buffer::add(&mut schedule.buffers, purpose, &[words], DType::U32)).collect();
        scan
    }

    /// The number of partial results in a line on each level, down to one.
    pub fn levels(&self) -> impl Iterator<Item = u64> + use<> {
        let above = |&parts: &u64| (parts > 1).then(|| parts.div_ceil(SCAN_FAN_IN.into()));
        std::iter::successors(Some(self.space.extents[0].div_ceil(self.part_length)), above)
    }

    /// The length and the stride of a target's indexed axis.
    pub fn indexed_axis(&self) -> Option<(u64, i64)> {
        let (target, axis) = (&self.body.outputs[0].layout, usize::from(self.scanning.axis));
        self.scanning.scatters().then(|| (target.shape[axis] as u64, target.strides[axis] as i64))
    }

    /// Where to cut some terms so that they come closer to fitting their pages.
    pub fn page_cut(&self, terms: &Space, page_bytes: u64) -> Option<(usize, u64)> {
        let Some((length, stride)) = self.indexed_axis() else { return terms.page_cut(page_bytes) };
        // The indexed axis is not cut. The target must lie within a page at each end of it, or be no longer than one.
        let mut space = terms.clone();
        space.operands[0].role = Role::Paged;
        space.operands.insert(0, space.operands[0].clone());
        space.operands[1].offset += stride * (length as i64 - 1);
        space.page_cut(page_bytes)
    }

    /// Whether some line among these terms may take more than one thread or dispatch.
    pub fn has_partials(&self, terms: &Space, page_bytes: u64) -> bool {
        let is_whole = terms.extents[0] <= self.most_in_part.min(self.most_terms);
        self.scanning.results != ScanResults::Bins && !(is_whole && self.page_cut(terms, page_bytes).is_none())
    }
}

/// Makes an axis the first, and simplifies the others, of which there is then at least one.
fn with_axis_first(mut space: Space, axis: usize) -> Space {
    let (length, strides) = (space.extents[axis], Vec::from_iter(space.operands.iter().map(|it| it.strides[axis])));
    space.remove_axis(axis);
    space.simplify();
    space.extents.insert(0, length);
    space.operands.iter_mut().zip(strides).for_each(|(operand, stride)| operand.strides.insert(0, stride));
    space
}
