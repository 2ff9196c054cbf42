//! Goes through a graph once, and stores a node only when it must.
//!
//! A node is stored if it is a scan, if a sort reads it, if a `take` would compute it too often, if a kernel could not
//! hold one more step after it, or if the nodes that wait keep more memory than evaluating them one by one would. So
//! any pending node can be computed by one kernel, once the reductions that it reads are stored. No decision has to
//! look further than that kernel does, which keeps the time in proportion to the graph.
//!
//! A node is also stored once two kernels have computed it and a third needs it, and a reduction once the next step has
//! another number of elements and does not go along its rows.

use smallvec::SmallVec;

use super::hoist::repays;
use super::order;
use super::state::{SMALLEST_BUFFER, Scheduler, State};
use crate::graph::{Body, Fused, Fusion, Id, Kind, Obstacle, Progress};
use crate::plan::{BufferView, Strided};
use crate::shader::{MOST_OPERANDS, MOST_SCALARS, Step};
use crate::types::Op;
use crate::types::tuning::{
    FEWEST_KERNEL_STEPS, KERNEL_COST, KERNEL_STEPS, MOST_FUSED_REDUCTIONS, MOST_PICKS, SPARE_BYTES, VAST_KERNEL_COST,
};

/// What a kernel for a pending node would take. A node that it reaches twice may count twice, so this is quick to add
/// up, and only a size that seems too large has to be measured.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    steps: usize,
    cost: usize,
    inputs: usize,
    scalars: usize,
    /// The longest chain of pending reductions that leads to the node.
    pub nesting: usize,
}

impl Scheduler<'_> {
    pub fn cut_into_kernels(&mut self) {
        self.order.iter().for_each(|&id| self.visit(id));
        self.write_ready_outputs();
        self.write_delayed_outputs();
    }

    fn visit(&mut self, id: Id) {
        let node = &self.graph[id];
        match node.kind {
            Kind::Instruction(Op::Take(_), _) if self.can_take_through(id) => {}
            Kind::Instruction(op @ (Op::Sort(_) | Op::Take(_)), _) => {
                let source = node.operands[0];
                self.limit_memory(if self.is_pending(source) { self.graph[source].bytes() } else { 0 });
                let source = self.in_memory(source);
                if let Op::Sort(sorting) = op {
                    self.emit_sort(id, &source, sorting);
                }
            }
            Kind::Instruction(Op::Scan(scanning), dtype) => {
                self.limit_memory(0);
                self.emit_scan(id, scanning, dtype);
            }
            _ => {}
        }
        node.operands.iter().for_each(|&operand| self.states[operand].unvisited_uses -= 1);
        self.fit(id);
        if self.is_pending_reduction(id) {
            self.limit_nesting(id);
            self.note_reduction(id);
        }
        if node.target().is_some() {
            self.ready.push(id);
        }
        self.visited += 1;
        self.limit_memory(0);
    }

    /// Whether a `take` should compute just the elements that it picks. Storing the source is less work if anything but
    /// `take`s needs it, or if those pick each element so many times that it repays a dispatch. But past one binding it
    /// would make each of them a gather, with a stored result.
    fn can_take_through(&self, take: Id) -> bool {
        let source = self.graph[take].operands[0];
        let computed = if self.is_pending(source) { self.storable(source) } else { source };
        let (&State { uses, takes, picks, .. }, size) = (&self.states[source], self.size_as_operand(source));
        let is_worth_storing = picks / MOST_PICKS > self.graph[source].len()
            && repays(size.cost as u32, picks / MOST_PICKS)
            && self.graph[source].bytes() <= self.target.page_bytes();
        uses <= takes
            && (computed == source || self.states[computed].uses == 1)
            && size.nesting == 0
            && !is_worth_storing
    }

    /// Where a node lies, after storing it if need be.
    pub fn in_memory(&mut self, id: Id) -> BufferView {
        loop {
            match self.graph.view_of(self, id) {
                Some((_, view)) => return view,
                None => self.store(&[self.storable(id)]),
            }
        }
    }

    fn write_ready_outputs(&mut self) {
        let ready = std::mem::take(&mut self.ready);
        self.store(&ready);
    }

    /// The size that a node adds to the kernel of a node that uses it.
    pub fn size_as_operand(&self, id: Id) -> Size {
        let (own, input) = (self.states[id].size, Size { inputs: 1, ..Size::default() });
        match self.stored(id) {
            Some(_) => input,
            None if self.graph[id].reduction().is_some() => Size { nesting: own.nesting + 1, ..input },
            None => own,
        }
    }

    /// Sees to it that one kernel can compute a node, given that each of its operands has one.
    fn fit(&mut self, id: Id) {
        let node = &self.graph[id];
        let mut size = match node.kind {
            _ if !self.is_pending(id) => return,
            Kind::Constant(_) => Size { scalars: 1, ..Size::default() },
            Kind::Iota(_) => Size { steps: 1, cost: 1, inputs: 1, scalars: 1, ..Size::default() },
            Kind::Instruction(op @ Op::Take(_), dtype) => {
                // Each input of the source takes a step to load, and a stride.
                let more = 1 + self.size_as_operand(node.operands[0]).inputs;
                Size { steps: more, cost: more * op.cost(dtype) as usize, scalars: more, ..Size::default() }
            }
            Kind::Instruction(op, dtype) => Size { steps: 1, cost: op.cost(dtype) as usize, ..Size::default() },
            _ => Size { steps: 1, ..Size::default() },
        };
        for operand in node.operands.iter().map(|&operand| self.size_as_operand(operand)) {
            size = Size {
                steps: size.steps + operand.steps,
                cost: size.cost + operand.cost,
                inputs: size.inputs + operand.inputs,
                scalars: size.scalars + operand.scalars,
                nesting: size.nesting.max(operand.nesting),
            };
        }
        self.states[id].size = size;
        if self.shares_of_limits(size).into_iter().any(|share| share > 1.0) {
            self.cut_until_it_fits(id);
        }
    }

    /// Beside its inputs, a kernel binds an output, and perhaps partial results.
    fn shares_of_limits(&self, Size { steps, cost, inputs, scalars, .. }: Size) -> [f32; 4] {
        let bindings = self.target.bindings() - 2;
        [(steps, KERNEL_STEPS), (cost, KERNEL_COST as usize), (inputs, bindings), (scalars, MOST_SCALARS)]
            .map(|(used, limit)| used as f32 / limit as f32)
    }

    /// Measures a node's kernel, and stores its operands, largest first, until that is small enough.
    fn cut_until_it_fits(&mut self, id: Id) {
        let own = [id];
        let fusion = match self.graph[id].reduction() {
            Some(_) => Fusion::Epilogue { reductions: &own, kept: &[], to_roots: &[] },
            None => Fusion::None,
        };
        while self.is_pending(id) {
            match self.extract(&own, fusion) {
                Ok(Fused { body: Body { program, inputs, scalars, .. }, leaves, visits, .. }) => {
                    self.states[id].size = Size {
                        steps: visits,
                        cost: program.cost() as usize,
                        inputs: inputs.len(),
                        scalars: scalars.len(),
                        nesting: leaves.iter().map(|&leaf| self.size_as_operand(leaf).nesting).max().unwrap_or(0),
                    };
                    return;
                }
                Err(Obstacle::Needs(needed)) => self.store_densely(needed),
                // An output that waits would have the nodes before it stored, or computed again.
                Err(Obstacle::TooLarge) if !self.ready.is_empty() => self.write_ready_outputs(),
                Err(Obstacle::TooLarge) => {
                    let share = |operand: Id| self.shares_of_limits(self.size_as_operand(operand)).iter().sum::<f32>();
                    let can_shrink = |&operand: &Id| {
                        let node = &self.graph[operand];
                        self.is_pending(operand)
                            && node.reduction().is_none()
                            && !matches!(node.kind, Kind::Constant(_))
                    };
                    // Three inputs and an output fit any device, so there is such an operand.
                    let operands = self.graph[id].operands.iter().copied().filter(can_shrink);
                    let largest = self.storable(operands.max_by(|&a, &b| share(a).total_cmp(&share(b))).unwrap_or(id));
                    let mut batch = self.worth_storing(&[largest], &[]);
                    batch.push(largest);
                    self.store(&batch);
                }
            }
        }
    }

    /// Cuts again before a node whose kernel has grown since its visit. Storing what it shares with others can turn a
    /// few inputs into many.
    pub fn cut_again(&mut self, id: Id) {
        self.cone(&[id], &[id]).iter().for_each(|member| self.fit(member.id));
        self.cut_until_it_fits(id);
    }

    /// The kernel for these nodes, if the device can bind it and compile it quickly.
    pub fn extract(&self, roots: &[Id], fusion: Fusion<'_>) -> Result<Fused, Obstacle> {
        let fused = self.graph.extract(self, roots, fusion)?;
        let Body { program, inputs, outputs, shape, axes, .. } = &fused.body;
        let counts = program.steps.iter().filter(|step| step.op == Op::Iota).count();
        // The kernel that merges partial results binds those, and whatever else is the same for all of a result's
        // terms.
        let is_for_epilogue = |input: &&BufferView| {
            input.layout.broadcast_strides(shape.len()).enumerate().all(|(axis, stride)| stride == 0 || !axes.has(axis))
        };
        let merged = match fusion {
            Fusion::Epilogue { .. } => 1 + inputs.iter().filter(is_for_epilogue).count(),
            _ => 0,
        };
        let can_bind = outputs.len() + merged.max(inputs.len() - counts) <= self.target.bindings()
            && outputs.len() + inputs.len() + usize::from(program.needs_places()) <= MOST_OPERANDS;
        // An output's own cast is free, as it would otherwise become a copy.
        let casts = roots.iter().filter(|&&root| self.graph[root].target().is_some()).count();
        if can_bind && self.is_short(&fused.body, casts) { Ok(fused) } else { Err(Obstacle::TooLarge) }
    }

    fn is_short(&self, Body { program, inputs, shape, axes, .. }: &Body, free_steps: usize) -> bool {
        let steps = program.steps.len() - free_steps;
        let cost = || program.steps.iter().map(Step::cost).sum::<u32>() - free_steps as u32;
        // Cutting the terms of a reduction would store them, and they may be far more than any input.
        let is_vast = || {
            let terms = |id: Id| self.graph[id].reduction().map(|_| self.graph[self.graph[id].operands[0]].len());
            let most_terms =
                self.most_terms.get_or_init(|| self.order.iter().filter_map(|&id| terms(id)).max().unwrap_or(0));
            let len = shape.iter().product::<usize>();
            let has_short_epilogue = axes.is_empty() || program.epilogue().program.cost() <= KERNEL_COST;
            has_short_epilogue
                && len <= *most_terms
                && inputs.iter().all(|input| input.layout.without_broadcast().len() < len / 4)
        };
        steps <= FEWEST_KERNEL_STEPS
            || (steps <= KERNEL_STEPS && (cost() <= KERNEL_COST || (cost() <= VAST_KERNEL_COST && is_vast())))
    }

    /// The [`shared_steps`](Self::shared_steps), unless they would take much memory.
    pub fn worth_storing(&self, roots: &[Id], reductions: &[Id]) -> SmallVec<[Id; 4]> {
        let shared = self.shared_steps(roots, reductions);
        let bytes = shared.iter().map(|&id| u128::from(self.graph[id].bytes().max(SMALLEST_BUFFER))).sum();
        if self.is_too_much(bytes) { SmallVec::new() } else { shared }
    }

    /// The pending steps on the way to these roots that others need too.
    pub fn shared_steps(&self, roots: &[Id], reductions: &[Id]) -> SmallVec<[Id; 4]> {
        let cone = self.cone(roots, reductions);
        // Computing a broadcast node again is better than storing it.
        let stored = cone.iter().filter_map(|member| self.stored(member.id)).map(Strided::len);
        let most = stored.chain([self.graph[roots[0]].len()]).max().unwrap_or(0);
        let is_worth = |&id: &Id| {
            let node = &self.graph[id];
            matches!(node.kind, Kind::Instruction(..)) && node.reduction().is_none() && node.len() <= most
        };
        let shared = cone.iter().filter(|member| member.is_shared && self.is_pending(member.id));
        let mut worth: SmallVec<[Id; 4]> = shared.map(|member| self.storable(member.id)).filter(is_worth).collect();
        worth.sort_unstable();
        worth.dedup();
        worth.retain(|id| !roots.contains(id));
        worth
    }

    /// Stores the reductions before this one, if there are more in a chain than one kernel could do.
    fn limit_nesting(&mut self, id: Id) {
        if self.states[id].size.nesting < MOST_FUSED_REDUCTIONS {
            return;
        }
        self.store(self.end_of_rows(id).as_slice());
        for reduction in self.earlier_reductions(id).into_iter().chain([id]) {
            let earlier = self.earlier_reductions(reduction).into_iter();
            self.states[reduction].size.nesting = earlier.map(|it| self.size_as_operand(it).nesting).max().unwrap_or(0);
        }
        if self.states[id].size.nesting >= MOST_FUSED_REDUCTIONS {
            self.store(&self.worth_storing(&[id], &[id]));
            self.store(&self.after_reductions(&[id], &[id]));
            self.states[id].size.nesting = 0;
        }
    }

    /// The pending reductions that a reduction's terms are computed from.
    fn earlier_reductions(&self, id: Id) -> Vec<Id> {
        let cone = self.cone(&[id], &[id]).into_iter().map(|member| member.id);
        cone.filter(|&earlier| earlier != id && self.is_pending_reduction(earlier)).collect()
    }

    fn is_too_much(&self, bytes: u128) -> bool {
        let one_by_one = || {
            *self.peak_one_by_one.get_or_init(|| order::peak_bytes(self.graph, &order::weights(self.graph), self.order))
        };
        bytes > SPARE_BYTES && bytes - SPARE_BYTES > one_by_one()
    }

    /// If the temporaries and so many more bytes are too much, stores what evaluating the nodes one by one would have
    /// in memory now. That frees every other temporary.
    fn limit_memory(&mut self, more: u64) {
        if self.held == 0 || !self.is_too_much(self.held + u128::from(more)) {
            return;
        }
        let visited = &self.order[std::mem::replace(&mut self.caught_up, self.visited)..self.visited];
        let is_live = |&&id: &&Id| self.is_pending(id) && self.states[id].unvisited_uses > 0;
        let could_free_memory = |&id: &Id| {
            !self.graph[id].operands.is_empty()
                && u128::from(self.graph[id].bytes()) <= self.held
                && !order::is_large_view(self.graph, id)
        };
        let mut live: Vec<_> =
            visited.iter().filter(is_live).map(|&id| self.storable(id)).filter(could_free_memory).collect();
        // The small ones free more than they take.
        live.sort_by_key(|&id| self.graph[id].bytes());
        self.store(&live);
        // What remains is needed, even if it is more than was foreseen.
        if let Some(peak) = self.peak_one_by_one.get_mut() {
            *peak = self.held.max(*peak);
        }
    }
}
