//! Runs the steps that need whole axes, reductions and sorts, before the rest of a graph. Each then is an input to it.
//!
//! A reduction takes the steps that lead to it into its own kernel, so its operand is not stored. If others use those
//! steps too, they compute them again, which costs about what a round trip through memory would. But a chain of
//! such steps would be computed from its start by every reduction along it. So where a reduction's steps do not fit
//! one kernel, and something must be stored anyway, the values that it shares with others are stored, once.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::graph::{Formula, Graph, Source, Vertex};
use super::stage::{Kernel, Places};
use crate::kernels::{job, rowwise, sort};
use crate::launch::{Launcher, View};
use crate::types::{AxisSet, Op, Reduction, Result};

/// A graph whose axis-wise steps are being run.
struct Settling<'a> {
    graph: &'a mut Graph,
    /// For each value, how often steps that are still to run mention it. A result counts as a mention.
    uses: Vec<usize>,
}

impl Graph {
    pub(super) fn has_axiswise_steps(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.step.as_ref().is_some_and(|step| step.op.is_axiswise()))
    }

    /// If one kernel of [`rowwise`] should do the whole graph, the axes of its rows. All the reductions must be of values
    /// with the result's shape, and keep the same axes.
    pub(super) fn rowwise_axes(&self, launcher: &Launcher) -> Option<AxisSet> {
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
        let (stage, axes) = (self.stage(0, launcher.limits().bindings as usize), shared_axes?);
        if stage.range.end < self.vertices.len() {
            return None;
        }
        let Kernel { program, views, .. } = self.kernel(&stage, &[result]);
        let source = job::Source { program: program.into(), scalars: &[], inputs: &views, shape, axes };
        rowwise::suits(launcher, &source, target.as_ref()).then_some(axes)
    }

    pub(super) fn run_axiswise_steps(&mut self, launcher: &mut Launcher) -> Result<()> {
        self.detach_empty_results();
        self.drop_unneeded();
        let mut uses = vec![0; self.vertices.len()];
        let operands = (0..uses.len()).flat_map(|place| self.operands(place));
        operands.chain(self.results.iter().copied()).for_each(|place| uses[place] += 1);
        let mut settling = Settling { graph: self, uses };
        (0..settling.uses.len()).try_for_each(|place| settling.run(launcher, place))?;
        self.drop_unneeded();
        Ok(())
    }

    /// The values that `wanted` need, in order, as far back as stored ones and those at which `stops`.
    fn needed_by(&self, wanted: &[usize], stops: impl Fn(usize) -> bool) -> Vec<usize> {
        let (mut found, mut pending) = (std::collections::BTreeSet::new(), wanted.to_vec());
        while let Some(place) = pending.pop() {
            if found.insert(place) && !stops(place) {
                pending.extend(self.operands(place));
            }
        }
        found.into_iter().collect()
    }

    /// A graph of its own for these values, in new storage. Its time follows their steps, and not the whole graph.
    fn extract(&self, wanted: &[usize]) -> Self {
        let places = self.needed_by(wanted, |_| false);
        let new_places: FxHashMap<_, _> = places.iter().copied().zip(0..).collect();
        let mut part = Self::default();
        for &place in &places {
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

impl Settling<'_> {
    /// Runs the step at this place if it is axis-wise. All such steps before it have run.
    fn run(&mut self, launcher: &mut Launcher, place: usize) -> Result<()> {
        let vertex = &self.graph.vertices[place];
        let Some(step) = vertex.step.as_ref().filter(|step| step.op.is_axiswise() && self.uses[place] > 0) else {
            return Ok(());
        };
        let result = match (step.op, step.operands[0]) {
            _ if vertex.len() == 0 => launcher.allocate(&vertex.shape, vertex.dtype())?,
            (Op::Sort(sorting), Source::Vertex(source)) => {
                let source = self.stored(launcher, &[source])?.remove(0);
                sort::indices(launcher, &source, sorting)?
            }
            _ => self.reduce(launcher, place)?,
        };
        self.replace(place, result);
        Ok(())
    }

    fn reduce(&mut self, launcher: &mut Launcher, place: usize) -> Result<View> {
        let mut part = self.graph.extract(&[place]);
        if !part.is_one_stage(launcher) {
            self.stored(launcher, &self.shared_values(place))?;
            part = self.graph.extract(&[place]);
        }
        Ok(part.run_elementwise(launcher)?.remove(0))
    }

    /// The last of the computed values on the way to a step that other steps use too.
    fn shared_values(&self, place: usize) -> Vec<usize> {
        let mut own_uses = FxHashMap::<usize, usize>::default();
        let needed = self.graph.needed_by(&[place], |_| false);
        needed
            .iter()
            .flat_map(|&user| self.graph.operands(user))
            .for_each(|value| *own_uses.entry(value).or_default() += 1);
        let is_shared = |value: usize| own_uses.get(&value).is_some_and(|&own| own < self.uses[value]);
        let mut shared = self.graph.needed_by(&[place], is_shared);
        shared.retain(|&value| is_shared(value) && self.graph.vertices[value].step.is_some());
        shared
    }

    /// The views of these values, which are computed first where they are not stored.
    fn stored(&mut self, launcher: &mut Launcher, places: &[usize]) -> Result<Vec<View>> {
        let missing: Places =
            places.iter().copied().filter(|&place| self.graph.vertices[place].view.is_none()).collect();
        if !missing.is_empty() {
            let views = self.graph.extract(&missing).run_elementwise(launcher)?;
            missing.into_iter().zip(views).for_each(|(place, view)| self.replace(place, view));
        }
        Ok(places.iter().filter_map(|&place| self.graph.vertices[place].view.clone()).collect())
    }

    /// Makes a value an input, and lets go of whatever only it still needed.
    fn replace(&mut self, place: usize, view: View) {
        let mut unused: Vec<_> = self.graph.operands(place).collect();
        let vertex = &mut self.graph.vertices[place];
        (vertex.step, vertex.view) = (None, Some(view));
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
