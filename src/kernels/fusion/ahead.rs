//! Computes the parts of a large expression that have few distinct results ahead of it, each only once.
//!
//! - A part that is **broadcast**, such as `sqrt(variance + 1e-5)` for each channel, is stored at its own small size.
//! - A part that depends on one **8- or 16-bit value**, its key, has at most 65,536 results. They are stored as a
//!   table, in which the large kernel looks each key up. Beside a byte, the part may also depend on a few values that
//!   are broadcast, such as the mean of each colour. The table then has a row for each of those channels.
//!
//! Ordinary kernels compute both, so the bits are those of the steps.

use std::collections::BTreeSet;

use smallvec::smallvec;

use super::graph::{Formula, Graph, Source, Vertex};
use crate::kernels::repays;
use crate::launch::{Launcher, View};
use crate::runtime::Usage;
use crate::types::tuning::{HALF_TABLE_COST, HOIST_COST, HOIST_ELEMENTS, HOIST_REUSE, MOST_CHANNELS, WIDE_TABLE_COST};
use crate::types::{DType, MAX_RANK, Op, Result, Shape};

/// What a value varies with.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    /// At most its channel.
    Channel,
    /// Only the narrow value at this place, which is the earliest such.
    Key(usize),
    More,
}

impl Graph {
    pub(super) fn compute_ahead(&mut self, launcher: &mut Launcher) -> Result<()> {
        if self.vertices.iter().all(|vertex| vertex.step.is_none() || vertex.len() < HOIST_REUSE * HOIST_ELEMENTS / 4) {
            return Ok(());
        }
        // Each part takes a binding, and splitting the large kernel would cost more than any of them saves.
        let bindings = launcher.limits().bindings as usize;
        let free = |graph: &Self| bindings.saturating_sub(graph.inputs().count() + graph.takes() + graph.results.len());
        for place in self.broadcast_parts().into_iter().take(free(self)) {
            let stored = self.clone().part(place).run_small(launcher)?;
            let vertex = &mut self.vertices[place];
            (vertex.step, vertex.view, vertex.is_spare) = (None, Some(stored), false);
        }
        self.drop_unneeded();
        // Tables with channels come first, as they take in more of the steps.
        for channels in [MOST_CHANNELS as usize, 1] {
            let parts = self.keyed_parts(channels, launcher.page_bytes());
            for (place, key, shape) in parts.into_iter().rev().take(free(self)) {
                let table = self.clone().table(launcher, place, key, &shape).run_small(launcher)?;
                let operands = smallvec![Source::Vertex(self.vertices.len()), Source::Vertex(key)];
                self.vertices[place].step = Some(Formula { op: Op::Lookup, dtype: table.dtype(), operands });
                // To the planner a table is its first entry for each channel. Its binding holds the rest.
                let mut firsts = table.layout().clone();
                firsts.shape.pop();
                firsts.strides.pop();
                self.vertices.push(Vertex::stored(table.with_layout(firsts)));
            }
            self.drop_unneeded();
        }
        Ok(())
    }

    /// For each value, the cost of its step and of those before it that `belongs`. A shared step counts for each use.
    fn costs(&self, belongs: impl Fn(usize, usize) -> bool) -> Vec<u32> {
        let mut costs: Vec<u32> = Vec::new();
        for (place, vertex) in self.vertices.iter().enumerate() {
            let own = vertex.step.as_ref().map_or(0, |step| step.op.cost(step.dtype));
            let before = self.operands(place).filter(|&operand| belongs(operand, place));
            costs.push(before.fold(own, |sum, operand| sum.saturating_add(costs[operand])));
        }
        costs
    }

    /// The small, expensive values that a much larger one uses.
    fn broadcast_parts(&self) -> Vec<usize> {
        let costs = self.costs(|_, _| true);
        let is_small = |place: usize| self.vertices[place].len() <= HOIST_ELEMENTS;
        // A small `take` may have a large source, which must not be computed outside the memory budget.
        let mut stays_small: Vec<bool> = Vec::new();
        for place in 0..self.vertices.len() {
            let needs_little = |operand: usize| stays_small[operand] || self.vertices[operand].step.is_none();
            stays_small.push(is_small(place) && self.operands(place).all(needs_little));
        }
        let pays = |part: usize, user: usize| {
            let uses = self.vertices[user].len();
            stays_small[part]
                && self.vertices[part].len() * HOIST_REUSE <= uses
                && repays(costs[part], HOIST_COST, uses)
        };
        let users = (0..self.vertices.len()).filter(|&user| !is_small(user));
        sorted_set(users.flat_map(|user| self.operands(user).filter(move |&part| pays(part, user))))
    }

    /// The expensive values that depend on one key and up to `channels` channels, and that are used beside something
    /// else, each with its key and its table's shape.
    fn keyed_parts(&self, channels: usize, page_bytes: u64) -> Vec<(usize, usize, Shape)> {
        let dependences = self.dependences(channels);
        let channel_shapes = self.channel_shapes(&dependences);
        let costs = self.costs(|operand, user| dependences[operand] == dependences[user]);
        let leaves_key = |user: usize| {
            let dependences = &dependences;
            self.operands(user).filter(move |&part| dependences[part] != dependences[user])
        };
        let ends = (0..self.vertices.len()).flat_map(leaves_key).chain(self.results.iter().copied());
        let with_key = |place: usize| {
            let Dependence::Key(key) = dependences[place] else { return None };
            let mut shape = channel_shapes[place].clone();
            shape.push(1 << (8 * self.vertices[key].dtype().size()));
            let (entries, uses) = (shape.iter().product::<usize>(), self.vertices[key].len());
            let (least_cost, most_entries) = match self.vertices[key].dtype().size() {
                1 if self.vertices[place].dtype().is_half() => (HALF_TABLE_COST, 256 * channels),
                1 => (HOIST_COST, 256 * channels),
                _ => (WIDE_TABLE_COST, 1 << 16),
            };
            // Offsets count from the start of a binding, so one must hold the table, whatever its type.
            let fits = entries <= most_entries && entries as u64 * 8 <= page_bytes && shape.len() <= MAX_RANK;
            (fits && entries * HOIST_REUSE <= uses && repays(costs[place], least_cost, uses))
                .then_some((place, key, shape))
        };
        sorted_set(ends).into_iter().filter_map(with_key).collect()
    }

    fn dependences(&self, channels: usize) -> Vec<Dependence> {
        let mut dependences = Vec::new();
        for (place, vertex) in self.vertices.iter().enumerate() {
            let as_operand = |operand: usize| match dependences[operand] {
                Dependence::More if self.vertices[operand].dtype().size() <= 2 => Dependence::Key(operand),
                known => known,
            };
            let mut varying = self.operands(place).map(as_operand).filter(|&it| it != Dependence::Channel);
            let is_apart =
                vertex.step.as_ref().is_some_and(|step| matches!(step.op, Op::Lookup | Op::Take(_) | Op::Reduce(_)));
            let dependence = match varying.next() {
                None if vertex.len() <= channels => Dependence::Channel,
                Some(first) if !is_apart && varying.all(|other| other == first) => first,
                _ => Dependence::More,
            };
            dependences.push(dependence);
        }
        dependences
    }

    /// For each value, the shape that the channels on which it depends broadcast to.
    fn channel_shapes(&self, dependences: &[Dependence]) -> Vec<Shape> {
        let mut shapes: Vec<Shape> = Vec::new();
        for (place, vertex) in self.vertices.iter().enumerate() {
            let mut shape: Shape = smallvec![1; vertex.shape.len()];
            match dependences[place] {
                Dependence::Channel => shape.clone_from(&vertex.shape),
                Dependence::Key(_) => self.operands(place).for_each(|operand| {
                    let axes = shape.iter_mut().rev().zip(shapes[operand].iter().rev());
                    axes.for_each(|(extent, &own)| *extent = own.max(*extent));
                }),
                Dependence::More => {}
            }
            shapes.push(shape);
        }
        shapes
    }

    /// A graph whose one result is the value at `place`, in storage of its own.
    fn part(mut self, place: usize) -> Self {
        // The large kernel may need the inputs too.
        self.vertices.iter_mut().for_each(|vertex| vertex.is_spare = vertex.step.is_some());
        (self.vertices[place].last_use, self.vertices[place].target) = (usize::MAX, None);
        self.results = smallvec![place];
        self.drop_unneeded();
        self
    }

    /// A graph whose one result is the value at `place` for each channel and each pattern of the key.
    fn table(mut self, launcher: &Launcher, place: usize, key: usize, shape: &Shape) -> Self {
        let operands = smallvec![Source::Vertex(self.vertices.len()), Source::Constant(0, DType::U64)];
        let every_pattern = Formula { op: Op::Iota, dtype: self.vertices[key].dtype(), operands };
        (self.vertices[key].step, self.vertices[key].view) = (Some(every_pattern), None);
        self.vertices.push(Vertex::stored(launcher.counting(shape[shape.len() - 1])));
        let mut table = self.part(place);
        for vertex in &mut table.vertices {
            if vertex.len() > MOST_CHANNELS as usize {
                vertex.shape.clone_from(shape);
            } else {
                vertex.shape.push(1);
                vertex.view = vertex.view.take().map(|view| view.with_layout(view.layout().with_trailing_axes(1)));
            }
        }
        table
    }

    /// Runs a part with the shortest code, as compiling takes far longer than running it. Its result is outside the
    /// memory budget, so that an expression whose own tensors fit is never refused for it.
    fn run_small(mut self, launcher: &mut Launcher) -> Result<View> {
        let before = (launcher.usage, launcher.unroll_budget);
        (launcher.usage, launcher.unroll_budget) = (Usage::Staging, 0);
        let results = self.run_stages(launcher);
        (launcher.usage, launcher.unroll_budget) = before;
        Ok(results?.remove(0))
    }
}

fn sorted_set(places: impl Iterator<Item = usize>) -> Vec<usize> {
    places.collect::<BTreeSet<_>>().into_iter().collect()
}
