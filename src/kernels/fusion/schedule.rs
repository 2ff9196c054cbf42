//! Launches a graph's stages in order, and decides where each value is stored.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Formula, Graph, Source, Vertex};
use super::stage::{Kernel, Places, Stage, Views};
use crate::kernels::job::Reducible;
use crate::kernels::{elementwise, gather, reduce, rowwise};
use crate::launch::{Launcher, View, overlapping_pairs};
use crate::shader::Accumulator;
use crate::types::{AxisSet, Error, Layout, Op, Reduction, Result};

/// For each result, the inputs that its target may overlap.
pub(super) type Overwritten = FxHashMap<usize, Places>;

impl Graph {
    /// Computes the results, with the effect of reading every input before writing any target.
    pub fn run(&mut self, launcher: &mut Launcher) -> Result<SmallVec<[View; 2]>> {
        if self.has_axiswise_steps() {
            if let Some((stage, axes)) = self.rowwise_stage(launcher) {
                let result = self.results[0];
                self.launch(launcher, &stage, &[result], self.vertices.len(), Some(axes))?;
                return Ok(self.vertices[result].view.take().into_iter().collect());
            }
            self.run_axiswise_steps(launcher)?;
        }
        self.run_kernels(launcher)
    }

    /// For a graph with no axis-wise step; or with one reduction, which is its only result.
    pub(super) fn run_kernels(&mut self, launcher: &mut Launcher) -> Result<SmallVec<[View; 2]>> {
        self.compute_ahead(launcher)?;
        self.run_stages(launcher)
    }

    /// After a run that failed, how many results it had written.
    pub fn results_written(&self) -> usize {
        self.results.iter().filter(|&&result| self.vertices[result].view.is_some()).count()
    }

    /// Whether one kernel writes all the results.
    pub fn is_one_kernel(&self, launcher: &Launcher) -> bool {
        !self.has_axiswise_steps()
            && self.whole_stage(launcher).is_some_and(|whole| self.writes_every_result(&whole, launcher))
    }

    /// A stage of all the steps, if one kernel can do that many.
    pub(super) fn whole_stage(&self, launcher: &Launcher) -> Option<Stage> {
        Some(self.stage(0, launcher.limits().bindings as usize)).filter(|stage| stage.range.end == self.vertices.len())
    }

    fn writes_every_result(&self, whole: &Stage, launcher: &Launcher) -> bool {
        whole.reads() + self.results.len() <= launcher.limits().bindings as usize
            && self.results.windows(2).all(|pair| self.vertices[pair[0]].shape == self.vertices[pair[1]].shape)
    }

    pub(super) fn run_stages(&mut self, launcher: &mut Launcher) -> Result<SmallVec<[View; 2]>> {
        let bindings = launcher.limits().bindings as usize;
        // Order matters only to a graph that is split.
        let mut whole = self.whole_stage(launcher);
        if whole.is_none() {
            self.arrange();
        }
        // An input is at risk only if a kernel follows one that writes a target.
        let is_risky = self.results.len() > 1
            && self.vertices[self.results[0]].target.is_some()
            && !whole.as_ref().is_some_and(|stage| self.writes_every_result(stage, launcher));
        let overwritten = if is_risky { self.overwritten() } else { Overwritten::default() };
        let mut start = 0;
        while start < self.vertices.len() {
            let stage = whole.take().unwrap_or_else(|| self.stage(start, bindings));
            if stage.range.is_empty() {
                self.vertices[start].view = Some(self.take_alone(launcher, start)?);
            } else {
                self.run_stage(launcher, &stage, &overwritten)?;
            }
            let end = stage.range.end.max(start + 1);
            if end < self.vertices.len() {
                self.release_operands(start..end);
            }
            start = end;
        }
        let mut results = SmallVec::new();
        self.results.iter().filter_map(|&place| self.vertices[place].view.take()).for_each(|view| results.push(view));
        Ok(results)
    }

    /// Lets go of the values that these vertices were the last to use.
    fn release_operands(&mut self, done: Range<usize>) {
        let operands = done.clone().flat_map(|place| self.operands(place));
        let used_up: Places = operands.filter(|&operand| self.vertices[operand].last_use < done.end).collect();
        used_up.into_iter().for_each(|operand| self.vertices[operand].view = None);
    }

    fn run_stage(&mut self, launcher: &mut Launcher, stage: &Stage, overwritten: &Overwritten) -> Result<()> {
        let (end, room) = (stage.range.end, launcher.limits().bindings as usize - stage.reads());
        let is_output = |&place: &usize| self.vertices[place].step.is_some() && self.vertices[place].last_use >= end;
        let mut waiting = Places::new();
        stage.range.clone().filter(is_output).for_each(|place| waiting.push(place));
        // A kernel writes outputs of one shape, and as many as there are bindings left.
        while let Some(&first) = waiting.first() {
            let mut outputs = Places::new();
            waiting.retain(|&mut place| {
                let joins = outputs.len() < room && self.vertices[place].shape == self.vertices[first].shape;
                if joins {
                    outputs.push(place);
                }
                !joins
            });
            if !overwritten.is_empty() {
                let at_risk = outputs.iter().filter_map(|output| overwritten.get(output)).flatten();
                self.save_for_later(launcher, at_risk.copied(), stage, &waiting)?;
            }
            // A stage's earlier kernels must leave its inputs for its last one to read.
            let done_before = if waiting.is_empty() { end } else { 0 };
            self.launch(launcher, stage, &outputs, done_before, None)?;
        }
        Ok(())
    }

    pub(super) fn overwritten(&self) -> Overwritten {
        let with_places = |view_of: fn(&Vertex) -> Option<&View>| -> (Vec<usize>, Vec<&View>) {
            self.vertices.iter().enumerate().filter_map(|(place, vertex)| Some((place, view_of(vertex)?))).unzip()
        };
        let (results, targets) = with_places(|vertex| vertex.target.as_ref());
        let (inputs, views) = with_places(|vertex| vertex.view.as_ref());
        let mut overwritten = Overwritten::default();
        for [target, view] in overlapping_pairs([&targets, &views]) {
            overwritten.entry(results[target]).or_default().push(inputs[view]);
        }
        overwritten
    }

    /// Replaces each of these inputs by a copy if a later kernel reads it: one for the stage's `waiting` outputs, or one
    /// of a later stage. A copy is made once, as it is spare and an input that overlaps a target is not.
    fn save_for_later(
        &mut self,
        launcher: &mut Launcher,
        inputs: impl Iterator<Item = usize>,
        stage: &Stage,
        waiting: &[usize],
    ) -> Result<()> {
        let still_read = self.kernel(stage, waiting).places;
        for place in inputs {
            let vertex = &mut self.vertices[place];
            if let Some(view) = vertex.view.as_ref().filter(|_| !vertex.is_spare)
                && (vertex.last_use >= stage.range.end || still_read.contains(&place))
            {
                (vertex.view, vertex.is_spare) = (Some(elementwise::compact(launcher, view)?), true);
            }
        }
        Ok(())
    }

    /// Runs one kernel. An output may take over a spare input whose last use is a place below `done_before`. With
    /// `row_axes`, the stage has reductions along those inside it.
    fn launch(
        &mut self,
        launcher: &mut Launcher,
        stage: &Stage,
        outputs: &[usize],
        done_before: usize,
        row_axes: Option<AxisSet>,
    ) -> Result<()> {
        let Kernel { program, scalars, mut views, places } = self.kernel(stage, outputs);
        if let Vertex {
            step: Some(Formula { op: Op::Reduce(Reduction { op, axes, .. }), dtype, .. }), ref shape, ..
        } = self.vertices[outputs[0]]
        {
            let terms = self.operands(outputs[0]).next().map_or(&[][..], |operand| &self.vertices[operand].shape);
            let source = Reducible { program: program.into(), scalars: &scalars, inputs: &views, shape: terms, axes };
            self.vertices[outputs[0]].view = Some(reduce::run(launcher, Accumulator { op, dtype }, &source, shape)?);
            return Ok(());
        }
        let (mut spares, mut written): (Views, Views) = Default::default();
        for (&place, view) in places.iter().zip(&views) {
            let Vertex { is_spare, last_use, .. } = self.vertices[place];
            // A `take` may pick any element of its source at any time, so that storage goes to no one.
            let has_storage = |other: &&View| other.shares_storage(view);
            let is_alone = || stage.inputs.contains(&place) && views.iter().filter(has_storage).count() == 1;
            if is_spare && last_use < done_before && is_alone() && view.is_whole_storage() {
                spares.push(view.clone());
            }
        }
        let shape = &self.vertices[outputs[0]].shape;
        for (dtype, &place) in program.output_types().zip(outputs) {
            let fits =
                |spare: &View| spare.dtype().size() == dtype.size() && spare.len() == shape.iter().product::<usize>();
            written.push(match (&self.vertices[place].target, spares.iter().position(fits)) {
                (Some(target), _) => target.clone(),
                (None, Some(spare)) => spares.remove(spare).retyped(dtype, Layout::contiguous(shape)),
                (None, None) => launcher.allocate(shape, dtype)?,
            });
        }
        // What an earlier kernel computed may be the result as it stands.
        let is_done = matches!((&written[..], &places[..]), ([result], &[input])
            if self.vertices[input].is_computed && result.shares_storage(&views[0]) && program.only_copies());
        if let Some(axes) = row_axes {
            rowwise::run(
                launcher,
                &Reducible { program: program.into(), scalars: &scalars, inputs: &views, shape, axes },
                &written[0],
            )?;
        } else if !is_done {
            elementwise::run(launcher, program, &scalars, &written, &mut views)?;
        }
        outputs.iter().zip(written).for_each(|(&place, view)| self.vertices[place].view = Some(view));
        Ok(())
    }

    /// Runs the `take` at this place by its own kernel, which has no limit on the source.
    fn take_alone(&self, launcher: &mut Launcher, place: usize) -> Result<View> {
        let missing = || Error::Compile { kernel: "take".into(), detail: "an operand was not computed".into() };
        let stored = |place: usize| self.vertices[place].view.as_ref().ok_or_else(missing);
        let step = self.vertices[place].step.as_ref().ok_or_else(missing)?;
        let (source, picking) = step.picks_from().ok_or_else(missing)?;
        let [_, indices, Source::Constant(fill, _)] = step.operands[..] else { return Err(missing()) };
        let indices = match indices {
            Source::Vertex(indices) => stored(indices)?.clone(),
            Source::Constant(bits, dtype) => elementwise::filled(launcher, &[], dtype, bits)?,
        };
        gather::take(launcher, (stored(source)?, picking), &indices, &self.vertices[place].shape, fill)
    }
}
