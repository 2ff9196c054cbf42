//! Computes the parts of a large expression that have few distinct results ahead of it, each only once.
//!
//! - A part that is **broadcast**, such as `sqrt(variance + 1e-5)` for each channel, is stored at its own small size.
//! - A part that depends on one **8- or 16-bit value**, its key, has at most 65,536 results. They are stored as a
//!   table, in which the large kernel looks each key up.
//!
//! Ordinary kernels compute both, so the bits are those of the steps.

use smallvec::smallvec;

use super::graph::{Formula, Graph, Source, Vertex};
use crate::launch::{Launcher, View};
use crate::runtime::Usage;
use crate::types::tuning::{AHEAD_COST, AHEAD_ELEMENTS, AHEAD_REUSE, AHEAD_WORK, WIDE_TABLE_COST};
use crate::types::{DType, Layout, Op, Result, Shape};

/// What a value varies with.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    /// It has one element.
    Nothing,
    /// Only the narrow value at this place, which is the earliest such.
    Key(usize),
    More,
}

impl Graph {
    pub(super) fn compute_ahead(&mut self, launcher: &mut Launcher) -> Result<()> {
        if self.results.iter().all(|&result| self.vertices[result].len() < AHEAD_REUSE * AHEAD_ELEMENTS / 4) {
            return Ok(());
        }
        // Each part takes a binding, and splitting the large kernel would cost more than any of them saves.
        let bindings = launcher.limits().bindings as usize;
        let free = |graph: &Self| bindings.saturating_sub(graph.inputs().count() + graph.results.len());
        for place in self.broadcast_parts().into_iter().take(free(self)) {
            let stored = self.part(place, None).run_small(launcher)?;
            let vertex = &mut self.vertices[place];
            (vertex.step, vertex.view, vertex.is_spare) = (None, Some(stored), false);
        }
        self.drop_unneeded();
        for (place, key) in self.keyed_parts(launcher.page_bytes()).into_iter().rev().take(free(self)) {
            let table = self.part(place, Some(key)).run_small(launcher)?;
            let (dtype, operands) =
                (table.dtype(), smallvec![Source::Vertex(self.vertices.len()), Source::Vertex(key)]);
            self.vertices[place].step = Some(Formula { op: Op::Lookup, dtype, operands });
            // To the planner a table is one broadcast element. Its binding holds the rest.
            self.vertices.push(Vertex::stored(table.with_layout(Layout::contiguous(&[]))));
        }
        self.drop_unneeded();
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

    /// The small, dear values that a much larger one uses.
    fn broadcast_parts(&self) -> Vec<usize> {
        let costs = self.costs(|_, _| true);
        let is_small = |place: usize| self.vertices[place].len() <= AHEAD_ELEMENTS;
        let pays = |part: usize, user: usize| {
            let uses = self.vertices[user].len();
            is_small(part) && self.vertices[part].len() * AHEAD_REUSE <= uses && repays(costs[part], AHEAD_COST, uses)
        };
        let users = (0..self.vertices.len()).filter(|&user| !is_small(user));
        sorted_set(users.flat_map(|user| self.operands(user).filter(move |&part| pays(part, user))))
    }

    /// The dear values that depend on one key and are used beside something else, each with its key.
    fn keyed_parts(&self, page_bytes: u64) -> Vec<(usize, usize)> {
        let dependences = self.dependences();
        let costs =
            self.costs(|operand, user| dependences[operand] == dependences[user] && self.vertices[operand].len() > 1);
        let leaves_key = |user: usize| {
            let dependences = &dependences;
            self.operands(user).filter(move |&part| dependences[part] != dependences[user])
        };
        let ends = (0..self.vertices.len()).flat_map(leaves_key).chain(self.results.iter().copied());
        let with_key = |place: usize| {
            let Dependence::Key(key) = dependences[place] else { return None };
            let (entries, uses) = (self.vertices[key].patterns(), self.vertices[key].len());
            let least_cost = if entries > 256 { WIDE_TABLE_COST } else { AHEAD_COST };
            // Offsets count from the start of a binding, so one must hold the table, whatever its type.
            let fits = entries as u64 * 8 <= page_bytes;
            (fits && entries * AHEAD_REUSE <= uses && repays(costs[place], least_cost, uses)).then_some((place, key))
        };
        sorted_set(ends).into_iter().filter_map(with_key).collect()
    }

    fn dependences(&self) -> Vec<Dependence> {
        let mut dependences = Vec::new();
        for (place, vertex) in self.vertices.iter().enumerate() {
            let as_operand = |operand: usize| match dependences[operand] {
                Dependence::More if self.vertices[operand].dtype().size() <= 2 => Dependence::Key(operand),
                known => known,
            };
            let mut varying = self.operands(place).map(as_operand).filter(|&it| it != Dependence::Nothing);
            let dependence = match varying.next() {
                None if vertex.len() == 1 => Dependence::Nothing,
                Some(first) if varying.all(|other| other == first) => first,
                _ => Dependence::More,
            };
            dependences.push(dependence);
        }
        dependences
    }

    /// A graph whose one result is the value at `place`; or, given a key, that value for each of the key's patterns.
    fn part(&self, place: usize, key: Option<usize>) -> Self {
        let mut vertices: Vec<_> = self.vertices.to_vec();
        if let Some(key) = key {
            let mut shape: Shape = smallvec![1; vertices[place].shape.len() - 1];
            shape.push(vertices[key].patterns());
            let every_pattern = Formula { op: Op::Offset, dtype: vertices[key].dtype(), operands: smallvec![] };
            (vertices[key].step, vertices[key].view) = (Some(every_pattern), None);
            vertices.iter_mut().filter(|vertex| vertex.len() > 1).for_each(|vertex| vertex.shape.clone_from(&shape));
        }
        // The large kernel may need the inputs too.
        vertices.iter_mut().for_each(|vertex| vertex.is_spare = vertex.step.is_some());
        vertices[place].last_use = usize::MAX;
        let mut part = Self { vertices: vertices.into(), results: smallvec![place] };
        part.drop_unneeded();
        part
    }

    /// Runs a part with the shortest code, as compiling takes far longer than running it. Its result is outside the
    /// memory budget, so that an expression whose own tensors fit is never refused for it.
    fn run_small(mut self, launcher: &mut Launcher) -> Result<View> {
        let before = (launcher.usage, launcher.unroll_budget);
        (launcher.usage, launcher.unroll_budget) = (Usage::Staging, 0);
        let results = self.run_stages(launcher, None);
        (launcher.usage, launcher.unroll_budget) = before;
        Ok(results?.remove(0))
    }
}

impl Vertex {
    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn dtype(&self) -> DType {
        let computed = self.step.as_ref().map(|step| step.op.result_type(step.dtype));
        computed.or(self.view.as_ref().map(View::dtype)).unwrap_or(DType::U64)
    }

    /// How many patterns of bits a narrow value has.
    fn patterns(&self) -> usize {
        1 << (8 * self.dtype().size())
    }
}

/// Whether sparing `uses` elements this cost is worth a load for each, and one more dispatch.
fn repays(cost: u32, least_cost: u32, uses: usize) -> bool {
    cost >= least_cost && u64::from(cost).saturating_mul(uses as u64) >= AHEAD_WORK
}

fn sorted_set(places: impl Iterator<Item = usize>) -> Vec<usize> {
    places.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
