//! Adds kernels to the schedule, and keeps each from overwriting an input that is still to be read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fuse::Choice;
use super::state::Scheduler;
use super::{Gather, Job, Kernel, Sort, hoist};
use crate::graph::{Body, Buffer, Fused, Id, Kind, Progress, Purpose};
use crate::plan::{BufferView, Strided, overlapping_pairs};
use crate::types::{DType, Op, Sorting};

/// Past so many pairs of an output and an input that it overlaps, listing them would take quadratic time.
const MOST_OVERLAPS_PER_NODE: usize = 8;

/// What the outputs overwrite.
pub(super) struct Overwritten {
    /// For each output, the inputs that it may overlap; or `None` if that is far more to list than the graph has nodes.
    inputs: Option<FxHashMap<Id, SmallVec<[Id; 2]>>>,
    /// The bytes of all the outputs.
    bytes: u128,
}

impl Scheduler<'_> {
    pub fn emit(&mut self, Choice { written, fused, rows }: Choice) {
        let Fused { mut body, reductions, shared, .. } = fused;
        for (&id, view) in written.iter().zip(&mut body.outputs) {
            let node = &self.graph[id];
            if self.destination(id).is_none() {
                let whole = self.schedule.add_temporary(&node.shape, node.dtype);
                view.buffer = whole.buffer;
                match node.target() {
                    Some(_) => self.delayed.push((whole, id)),
                    None => self.set_temporary(id, Some(whole)),
                }
            }
            self.states[id].uses -= u32::from(node.target().is_some());
        }
        written.iter().for_each(|&id| self.release_operands(id));
        self.note_repeats(&shared);

        if rows.is_none() {
            hoist::hoist(&mut body, false, self.target, self.schedule);
        }
        let kernel = match rows {
            Some(job) => self.hoisted_rows(body, job),
            None if reductions.is_empty() => Kernel::Map(body),
            None => {
                let job = Box::new(Job::for_results(&body, self.target));
                let purpose =
                    if job.partial_bytes as u64 > job.page_bytes { Purpose::Unpaged } else { Purpose::Temporary };
                let partials = job
                    .partial_words()
                    .map(|words| Buffer::add(&mut self.schedule.buffers, purpose, &[words], DType::U32));
                Kernel::Reduce(body, job, partials)
            }
        };
        self.schedule.kernels.push(kernel);
    }

    /// Notes that one more kernel has computed these nodes without storing them.
    pub fn note_repeats(&mut self, shared: &[Id]) {
        shared.iter().for_each(|&id| self.states[id].repeats = self.states[id].repeats.saturating_add(1));
    }

    /// Hoists what it can out of a kernel for rows, unless the rest would no longer suit one.
    fn hoisted_rows(&mut self, body: Body, job: Box<Job>) -> Kernel {
        let (mut rest, kernels, buffers) = (body.clone(), self.schedule.kernels.len(), self.schedule.buffers.len());
        hoist::hoist(&mut rest, true, self.target, self.schedule);
        if self.schedule.kernels.len() > kernels
            && let Some(job) = Job::for_rows(&rest, job.for_terms, self.target)
        {
            return Kernel::Rows(rest, Box::new(job));
        }
        self.schedule.kernels.truncate(kernels);
        self.schedule.buffers.truncate(buffers);
        Kernel::Rows(body, job)
    }

    pub fn emit_sort(&mut self, id: Id, source: &BufferView, sorting: Sorting) {
        let (sort, indices) = Sort::plan(source, sorting, self.target, self.schedule);
        self.emit_alone(id, Kernel::Sort(Box::new(sort)), indices);
    }

    /// Stores a `take` whose source a map cannot bind.
    pub fn emit_gather(&mut self, id: Id) {
        let (graph, node) = (self.graph, &self.graph[id]);
        let (&Kind::Instruction(Op::Take(picking), _), &Kind::Constant(fill)) =
            (&node.kind, &graph[node.operands[2]].kind)
        else {
            unreachable!("no other node is an obstacle to itself");
        };
        let indices = self.in_memory(node.operands[1]);
        if self.is_pending(id) {
            let (source, output) =
                (self.in_memory(node.operands[0]), self.schedule.add_temporary(&node.shape, node.dtype));
            let gather = Gather { source, picking, indices, fill, output: output.clone() };
            self.emit_alone(id, Kernel::Gather(Box::new(gather)), output);
        }
    }

    pub fn emit_alone(&mut self, id: Id, kernel: Kernel, stored: BufferView) {
        self.schedule.kernels.push(kernel);
        self.set_temporary(id, Some(stored));
        self.release_operands(id);
    }

    /// Stores a node in row-major order, even if it is stored in another.
    pub fn store_densely(&mut self, id: Id) {
        let Some(view) = self.stored(id).cloned() else { return self.store(&[id]) };
        let copy = self.copy(view);
        self.set_temporary(id, Some(copy));
    }

    pub fn copy(&mut self, view: BufferView) -> BufferView {
        let copy = self.schedule.add_temporary(view.shape(), view.dtype);
        self.schedule.kernels.push(Kernel::copy(view, copy.clone()));
        copy
    }

    /// If a kernel would overwrite inputs too early, copies them, or has its outputs wait in temporaries, whichever
    /// takes less memory. Tells whether it did either, as the kernel must then be chosen again.
    pub fn protect_inputs(&mut self, choice: &Choice) -> bool {
        let is_given = |view: &BufferView| self.graph.buffers[view.buffer].purpose != Purpose::Result;
        if !choice.written.iter().filter_map(|&id| self.destination(id)).any(is_given) {
            return false;
        }
        let Some(mut at_risk) = self.needed_later(choice) else { return self.delay(choice) };
        at_risk.extend(self.clobbered(choice));
        at_risk.sort_unstable();
        at_risk.dedup();
        let views: Vec<_> = at_risk.iter().filter_map(|&id| self.stored(id).cloned()).collect();
        if views.is_empty() {
            return false;
        }
        if views.iter().map(|view| u128::from(view.distinct_bytes())).sum::<u128>() > self.overwritten().bytes {
            return self.delay(choice);
        }
        for (id, view) in at_risk.into_iter().zip(views) {
            let mut copy = self.copy(view.with_layout(view.layout.without_broadcast()));
            copy.layout = copy.layout.spread_over(view.shape());
            self.set_temporary(id, Some(copy));
        }
        true
    }

    fn delay(&mut self, choice: &Choice) -> bool {
        choice.written.iter().for_each(|&id| self.states[id].is_delayed = true);
        true
    }

    /// The inputs of a kernel that it could change before it has read them. A `take` may read any of its source, and a
    /// kernel for rows stores what it has for a whole row before its last pass.
    fn clobbered(&self, Choice { fused: Fused { body, leaves, .. }, rows, .. }: &Choice) -> impl Iterator<Item = Id> {
        let stored_last = rows.as_ref().map_or(body.outputs.len(), |job| job.for_terms);
        let is_clobbered = move |&(number, &leaf): &(usize, &Id)| {
            let input = &body.inputs[number];
            let by = |(place, output): (usize, &BufferView)| match body.program.loads(number) && place < stored_last {
                true => input.is_clobbered_by(output),
                false => self.stored(leaf).is_some_and(|whole| whole.overlaps(output)),
            };
            body.outputs.iter().enumerate().any(by)
        };
        leaves.iter().enumerate().filter(is_clobbered).map(|(_, &leaf)| leaf)
    }

    /// The inputs that a kernel overwrites, and a later one reads; or `None` if they are not known.
    fn needed_later(&self, Choice { written, fused, .. }: &Choice) -> Option<Vec<Id>> {
        let outputs = || written.iter().filter(|&&id| self.destination(id).is_some());
        if outputs().count() == self.graph.outputs.len() {
            return Some(Vec::new());
        }
        let overlapped = self.overwritten().inputs.as_ref()?;
        let inputs = outputs().filter_map(|output| overlapped.get(output)).flatten().copied();
        let mut inputs: Vec<_> = inputs.filter(|&id| self.states[id].uses > 0 && !self.is_in_temporary(id)).collect();
        if !inputs.is_empty() {
            let cone = self.cone(written, &fused.reductions);
            inputs.retain(|&id| !cone.iter().any(|member| member.id == id && !member.survives));
        }
        Some(inputs)
    }

    fn overwritten(&self) -> &Overwritten {
        self.overwritten.get_or_init(|| {
            let graph = self.graph;
            let (outputs, targets): (Vec<Id>, Vec<_>) =
                graph.outputs.iter().filter_map(|&id| Some((id, graph[id].target()?))).unzip();
            let (ids, views): (Vec<Id>, Vec<_>) =
                self.order.iter().filter_map(|&id| Some((id, graph[id].input()?))).unzip();
            let mut inputs = FxHashMap::<_, SmallVec<_>>::default();
            let mut pairs = overlapping_pairs([&targets, &views]);
            for [output, input] in pairs.by_ref().take(MOST_OVERLAPS_PER_NODE * graph.nodes.len()) {
                inputs.entry(outputs[output]).or_default().push(ids[input]);
            }
            let inputs = pairs.next().is_none().then_some(inputs);
            Overwritten { inputs, bytes: outputs.iter().map(|&id| u128::from(graph[id].bytes())).sum() }
        })
    }

    pub fn write_delayed_outputs(&mut self) {
        for (temporary, id) in self.delayed.drain(..) {
            self.schedule.kernels.extend(self.graph[id].target().map(|view| Kernel::copy(temporary, view.clone())));
        }
    }
}
