//! Runs the steps that need whole axes, reductions and sorts, before the rest of a graph. Each then is an input to it.
//!
//! A reduction takes the steps that lead to it into its own kernel, so its operand is not stored, and any other user of
//! those steps computes them again. Two rules keep a long graph, such as a loss summed over the steps of a simulation,
//! from taking more time or memory than evaluating it step by step would:
//!
//! - Where steps have been computed a few times, or do not fit one kernel, those that others still need are stored.
//! - Where many stored values only wait to be combined, that is done at once, which frees them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::graph::{Formula, Graph, Source, Vertex};
use super::stage::{Kernel, Stage};
use crate::kernels::job::Reducible;
use crate::kernels::{rowwise, sort};
use crate::launch::{Launcher, View};
use crate::types::{AxisSet, Op, Reduction, Result};

/// How often a step is computed for others before it is stored.
const MOST_REPEATS: u8 = 2;
/// The stored values that may wait without a look at whether their users could run.
const FEW_WAITING: usize = 6;

/// A graph whose axis-wise steps are being run, in order.
struct Pending<'a> {
    graph: &'a mut Graph,
    /// For each value, the steps that mention it. Those that have run, or are no longer needed, have lost their formulas.
    users: Vec<Vec<usize>>,
    /// For each value, how often steps that are still to run mention it. A result counts as a mention.
    uses: Vec<usize>,
    /// For each step, how often it has been computed without being stored.
    repeats: Vec<u8>,
    /// The values that were stored here, and the number of them at which to look again.
    waiting: Vec<usize>,
    most_waiting: usize,
}

impl Graph {
    pub(super) fn has_axiswise_steps(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.step.as_ref().is_some_and(|step| step.op.is_axiswise()))
    }

    /// If one kernel of [`rowwise`] should do the whole graph, its stage and the axes of its rows. All the reductions
    /// must be of values with the result's shape, and keep the same axes.
    pub(super) fn rowwise_stage(&self, launcher: &Launcher) -> Option<(Stage, AxisSet)> {
        let [result] = self.results[..] else { return None };
        let (Vertex { shape, target, .. }, mut shared_axes) = (&self.vertices[result], None);
        for step in self.vertices.iter().filter_map(|vertex| vertex.step.as_ref()).filter(|step| step.op.is_axiswise())
        {
            let (Op::Reduce(Reduction { axes, dropped, .. }), Source::Vertex(terms)) = (step.op, step.operands[0])
            else {
                return None;
            };
            if !dropped.is_empty() || self.vertices[terms].shape != *shape || *shared_axes.get_or_insert(axes) != axes {
                return None;
            }
        }
        let (axes, stage) = (shared_axes?, self.whole_stage(launcher)?);
        let Kernel { program, views, .. } = self.kernel(&stage, &[result]);
        let source = Reducible { program: program.into(), scalars: &[], inputs: &views, shape, axes };
        rowwise::suits(launcher, &source, target.as_ref()).then_some((stage, axes))
    }

    pub(super) fn run_axiswise_steps(&mut self, launcher: &mut Launcher) -> Result<()> {
        self.detach_empty_results();
        self.arrange_by_age();
        let count = self.vertices.len();
        let mut users = vec![Vec::new(); count];
        (0..count).for_each(|user| self.operands(user).for_each(|value| users[value].push(user)));
        let mut uses: Vec<_> = users.iter().map(Vec::len).collect();
        self.results.iter().for_each(|&result| uses[result] += 1);
        let mut pending = Pending {
            graph: self,
            users,
            uses,
            repeats: vec![0; count],
            waiting: Vec::new(),
            most_waiting: FEW_WAITING,
        };
        (0..count).try_for_each(|place| pending.run(launcher, place))?;
        self.drop_unneeded();
        Ok(())
    }

    /// These values and those that they need, in order, as far back as stored ones.
    fn needed_by(&self, wanted: &[usize]) -> Vec<usize> {
        reached(wanted, |place| self.operands(place).collect()).into_iter().collect()
    }

    /// A graph of its own for the wanted values, in new storage. `places` are those that [`Self::needed_by`] gives for
    /// them, so the time follows their steps, and not the whole graph.
    fn extract(&self, wanted: &[usize], places: &[usize]) -> Self {
        let new_places: FxHashMap<_, _> = places.iter().copied().zip(0..).collect();
        let mut part = Self::default();
        for &place in places {
            let Vertex { step, view, shape, serial, .. } = self.vertices[place].clone();
            let renumbered = |&operand: &Source| match operand {
                Source::Vertex(old) => Source::Vertex(new_places[&old]),
                constant => constant,
            };
            let step = step.map(|step| Formula { operands: step.operands.iter().map(renumbered).collect(), ..step });
            part.push(step, view, &shape, serial);
        }
        for place in wanted {
            // A value may be wanted and also used by another, so each gets a closing cast. A reduction is its own.
            let (mut result, vertex) = (new_places[place], &self.vertices[*place]);
            if !vertex.step.as_ref().is_some_and(|step| step.op.is_axiswise()) {
                let cast = Formula { op: Op::Cast, dtype: vertex.dtype(), operands: smallvec![Source::Vertex(result)] };
                result = part.push(Some(cast), None, &vertex.shape, u64::MAX);
            }
            part.vertices[result].last_use = usize::MAX;
            part.results.push(result);
        }
        part
    }
}

impl Pending<'_> {
    /// Runs the step at this place if it is axis-wise. All such steps before it have run.
    fn run(&mut self, launcher: &mut Launcher, place: usize) -> Result<()> {
        let vertex = &self.graph.vertices[place];
        let Some(step) = vertex.step.as_ref().filter(|step| step.op.is_axiswise()) else { return Ok(()) };
        match (step.op, step.operands[0]) {
            _ if vertex.len() == 0 => self.replace(place, launcher.allocate(&vertex.shape, vertex.dtype())?),
            (Op::Sort(sorting), Source::Vertex(source)) => {
                self.compute(launcher, source)?;
                let indices =
                    self.graph.vertices[source].view.as_ref().map(|view| sort::indices(launcher, view, sorting));
                indices.transpose()?.into_iter().for_each(|indices| self.replace(place, indices));
            }
            _ => self.compute(launcher, place)?,
        }
        self.combine_waiting(launcher, place)
    }

    /// Stores a value; and before it, if the first rule says so, those on the way to it that others need.
    fn compute(&mut self, launcher: &mut Launcher, place: usize) -> Result<()> {
        let (vertices, needed) = (&self.graph.vertices, self.graph.needed_by(&[place]));
        let is_long = self.graph.extract(&[place], &needed).whole_stage(launcher).is_none();
        if is_long || needed.iter().any(|&value| self.repeats[value] >= MOST_REPEATS) {
            // Computing a broadcast value again is better than storing it, while one kernel can.
            let stored = needed.iter().filter_map(|&value| vertices[value].view.as_ref());
            let most_elements = stored.map(View::len).max().filter(|_| !is_long).unwrap_or(usize::MAX);
            let mut own_uses = FxHashMap::<usize, usize>::default();
            needed
                .iter()
                .flat_map(|&user| self.graph.operands(user))
                .for_each(|value| *own_uses.entry(value).or_default() += 1);
            let is_shared = |value: &usize| own_uses.get(value).is_some_and(|&own| own < self.uses[*value]);
            let shared =
                needed.iter().copied().filter(is_shared).filter(|&value| vertices[value].len() <= most_elements);
            self.store(launcher, shared.collect())?;
        }
        self.store(launcher, vec![place])
    }

    /// The second rule, for the steps before `now`.
    fn combine_waiting(&mut self, launcher: &mut Launcher, now: usize) -> Result<()> {
        let vertices = &self.graph.vertices;
        self.waiting.retain(|&value| vertices[value].view.is_some());
        if self.waiting.len() < self.most_waiting {
            return Ok(());
        }
        let users = |value: usize| self.users[value].iter().copied().filter(|&user| vertices[user].step.is_some());
        let ready = reached(&self.waiting, |value| users(value).filter(|&user| user < now).collect());
        let is_needed_later = |value: &usize| users(*value).any(|user| user > now);
        let ends: Vec<_> = ready.into_iter().filter(is_needed_later).collect();
        let bytes = |values: &[usize]| -> u128 {
            values.iter().map(|&value| (vertices[value].len() * vertices[value].dtype().size()) as u128).sum()
        };
        if 2 * bytes(&ends) <= bytes(&self.waiting) {
            self.store(launcher, ends)?;
            self.waiting.retain(|&value| self.graph.vertices[value].view.is_some());
        }
        // Doubling keeps the time for these looks in proportion to the graph.
        self.most_waiting = FEW_WAITING.max(2 * self.waiting.len());
        Ok(())
    }

    /// Computes those of these values that are not stored, together.
    fn store(&mut self, launcher: &mut Launcher, mut places: Vec<usize>) -> Result<()> {
        places.retain(|&place| self.graph.vertices[place].step.is_some());
        if !places.is_empty() {
            let needed = self.graph.needed_by(&places);
            for &value in &needed {
                let is_step = self.graph.vertices[value].step.is_some();
                self.repeats[value] = self.repeats[value].saturating_add(is_step.into());
            }
            let views = self.graph.extract(&places, &needed).run_kernels(launcher)?;
            places.into_iter().zip(views).for_each(|(place, view)| self.replace(place, view));
        }
        Ok(())
    }

    /// Makes a value an input, and lets go of whatever only it still needed.
    fn replace(&mut self, place: usize, view: View) {
        let mut unused: Vec<_> = self.graph.operands(place).collect();
        let vertex = &mut self.graph.vertices[place];
        (vertex.step, vertex.view, self.repeats[place]) = (None, Some(view), 0);
        self.waiting.push(place);
        while let Some(value) = unused.pop() {
            self.uses[value] -= 1;
            if self.uses[value] == 0 {
                unused.extend(self.graph.operands(value));
                let vertex = &mut self.graph.vertices[value];
                (vertex.step, vertex.view) = (None, None);
            }
        }
    }
}

/// These places, and all that `next` leads to from them.
fn reached(places: &[usize], next: impl Fn(usize) -> Vec<usize>) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), places.to_vec());
    while let Some(place) = pending.pop() {
        if found.insert(place) {
            pending.extend(next(place));
        }
    }
    found
}
