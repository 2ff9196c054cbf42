//! Cuts a graph into kernels that the device can bind and compile quickly, and launches them in order.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Source, Vertex};
use crate::kernels::elementwise;
use crate::launch::{Launcher, View};
use crate::shader::{MOST_SCALARS, Program, Step, Value};
use crate::types::tuning::{FEWEST_KERNEL_STEPS, KERNEL_COST, KERNEL_STEPS};
use crate::types::{Layout, Result};

type Places = SmallVec<[usize; 8]>;
type Views = SmallVec<[View; 4]>;

/// Consecutive vertices that fit in one kernel.
struct Stage {
    range: Range<usize>,
    /// The stored values that it reads.
    inputs: Places,
}

impl Graph {
    /// Computes the results; the only one into `target`, if that is given.
    pub fn run(&mut self, launcher: &mut Launcher, target: Option<&View>) -> Result<SmallVec<[View; 2]>> {
        self.compute_ahead(launcher)?;
        self.run_stages(launcher, target)
    }

    pub(super) fn run_stages(&mut self, launcher: &mut Launcher, target: Option<&View>) -> Result<SmallVec<[View; 2]>> {
        let bindings = launcher.limits().bindings as usize;
        // Order matters only to a graph that is split.
        let mut whole = Some(self.stage(0, bindings - 1)).filter(|stage| stage.range.end == self.vertices.len());
        if whole.is_none() {
            self.arrange();
        }
        let mut start = 0;
        while start < self.vertices.len() {
            let stage = whole.take().unwrap_or_else(|| self.stage(start, bindings - 1));
            let end = stage.range.end;
            let is_output =
                |&place: &usize| self.vertices[place].step.is_some() && self.vertices[place].last_use >= end;
            let mut waiting: Places = stage.range.clone().filter(is_output).collect();
            // A kernel writes outputs of one shape, and as many as there are bindings left.
            while let Some(&first) = waiting.first() {
                let alike =
                    waiting.iter().copied().filter(|&place| self.vertices[place].shape == self.vertices[first].shape);
                let outputs: Places = alike.take(bindings - stage.inputs.len()).collect();
                waiting.retain(|place| !outputs.contains(place));
                let target = target.filter(|_| outputs[..] == self.results[..]);
                // A stage's earlier kernels must leave its inputs for its last one to read.
                let done_before = if waiting.is_empty() { stage.range.end } else { 0 };
                self.launch(launcher, &stage, &outputs, target, done_before)?;
            }
            for &input in &stage.inputs {
                if self.vertices[input].last_use < end {
                    self.vertices[input].view = None;
                }
            }
            start = end;
        }
        Ok(self.results.iter().filter_map(|&place| self.vertices[place].view.take()).collect())
    }

    fn stage(&self, start: usize, most_inputs: usize) -> Stage {
        let mut stage = Stage { range: start..start, inputs: Places::new() };
        let (mut steps, mut cost, mut scalars) = (0, 0, 0);
        for (place, value) in self.vertices.iter().enumerate().skip(start) {
            if let Some(step) = &value.step {
                let known_inputs = stage.inputs.len();
                for operand in step.values() {
                    if (operand < start || self.vertices[operand].step.is_none()) && !stage.inputs.contains(&operand) {
                        stage.inputs.push(operand);
                    }
                }
                steps += 1;
                cost += step.op.cost(step.dtype);
                scalars += step.operands.len() - step.values().count();
                // A result's closing cast is free, and would otherwise become a copy.
                let too_long = (steps > KERNEL_STEPS || (cost > KERNEL_COST && steps > FEWEST_KERNEL_STEPS))
                    && value.last_use != usize::MAX;
                if too_long || steps > 2 * KERNEL_STEPS || scalars > MOST_SCALARS || stage.inputs.len() > most_inputs {
                    stage.inputs.truncate(known_inputs);
                    break;
                }
            }
            stage.range.end = place + 1;
        }
        stage
    }

    /// Runs one kernel. An output may take over a spare input whose last use is a place below `done_before`.
    fn launch(
        &mut self,
        launcher: &mut Launcher,
        stage: &Stage,
        outputs: &[usize],
        target: Option<&View>,
        done_before: usize,
    ) -> Result<()> {
        let (program, scalars, inputs) = self.program(stage, outputs);
        let (mut views, mut spares, mut written): (Views, Views, Views) = Default::default();
        for &place in &inputs {
            let Vertex { view: Some(view), is_spare, last_use, .. } = &self.vertices[place] else { continue };
            views.push(view.clone());
            if *is_spare && *last_use < done_before {
                spares.push(view.clone());
            }
        }
        let shape = &self.vertices[outputs[0]].shape;
        for dtype in program.output_types() {
            let fits =
                |spare: &View| spare.dtype().size() == dtype.size() && spare.len() == shape.iter().product::<usize>();
            written.push(match (target, spares.iter().position(fits)) {
                (Some(target), _) => target.clone(),
                (None, Some(spare)) => {
                    View::new(Arc::clone(spares.remove(spare).storage()), dtype, Layout::contiguous(shape))
                }
                (None, None) => launcher.allocate(shape, dtype)?,
            });
        }
        elementwise::run(launcher, program, &scalars, &written, &mut views)?;
        outputs.iter().zip(written).for_each(|(&place, view)| self.vertices[place].view = Some(view));
        Ok(())
    }

    /// The part of a stage that leads to `outputs`, with its scalars' bits and the places of its inputs.
    fn program(&self, stage: &Stage, outputs: &[usize]) -> (Program, SmallVec<[u64; 8]>, Places) {
        let start = stage.range.start;
        let steps = || stage.range.clone().filter_map(|place| Some((place, self.vertices[place].step.as_ref()?)));
        let mut needed: SmallVec<[bool; 32]> = smallvec![false; stage.range.len()];
        outputs.iter().for_each(|&place| needed[place - start] = true);
        for (place, step) in steps().rev() {
            if needed[place - start] {
                step.values().filter(|&operand| operand >= start).for_each(|operand| needed[operand - start] = true);
            }
        }

        let (mut program, mut scalars, mut inputs) = (Program::default(), SmallVec::new(), Places::new());
        let mut step_numbers: SmallVec<[u8; 32]> = smallvec![0; stage.range.len()];
        for (place, step) in steps().filter(|(place, _)| needed[place - start]) {
            let mut operands = SmallVec::new();
            let values = step.operands.iter().map(|&operand| match operand {
                Source::Constant(bits, dtype) => {
                    scalars.push(bits);
                    program.scalars.push(dtype);
                    Value::Scalar(scalars.len() as u8 - 1)
                }
                Source::Vertex(input) if stage.inputs.contains(&input) => {
                    let number = inputs.iter().position(|&known| known == input).unwrap_or(inputs.len());
                    if number == inputs.len() {
                        inputs.push(input);
                        program.inputs.extend(self.vertices[input].view.as_ref().map(View::dtype));
                    }
                    Value::Input(number as u8)
                }
                Source::Vertex(earlier) => Value::Step(step_numbers[earlier - start]),
            });
            values.for_each(|value| operands.push(value));
            step_numbers[place - start] = program.steps.len() as u8;
            program.steps.push(Step { op: step.op, dtype: step.dtype, operands });
        }
        outputs.iter().for_each(|place| program.outputs.push(Value::Step(step_numbers[place - start])));
        (program, scalars, inputs)
    }
}
