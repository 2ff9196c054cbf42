//! Cuts a graph into kernels that the device can bind and compile quickly, and launches them in order.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Source};
use crate::api::Tensor;
use crate::launch::Launcher;
use crate::shader::{MOST_SCALARS, Program};
use crate::types::tuning::{FEWEST_KERNEL_STEPS, KERNEL_COST, KERNEL_STEPS};
use crate::types::{DType, Layout, Result};

type Places = SmallVec<[usize; 8]>;

/// A run of the graph's values that fits in one kernel.
struct Stage {
    range: Range<usize>,
    /// The stored values that it reads.
    inputs: Places,
}

impl Graph {
    /// Computes the results; the only one into `target`, if that is given.
    pub fn run(mut self, launcher: &mut Launcher, target: Option<&Tensor>) -> Result<SmallVec<[Tensor; 2]>> {
        let bindings = launcher.runtime.limits.bindings as usize;
        let mut start = 0;
        while start < self.values.len() {
            let stage = self.stage(start, bindings - 1);
            let end = stage.range.end;
            let is_output = |&place: &usize| self.values[place].step.is_some() && self.values[place].last_use >= end;
            let mut waiting: Places = stage.range.clone().filter(is_output).collect();
            // A kernel writes outputs of one shape, and as many as there are bindings left.
            while let Some(&first) = waiting.first() {
                let alike =
                    waiting.iter().copied().filter(|&place| self.values[place].shape == self.values[first].shape);
                let outputs: Places = alike.take(bindings - stage.inputs.len()).collect();
                waiting.retain(|place| !outputs.contains(place));
                let target = target.filter(|_| outputs[..] == self.results[..]);
                self.launch(launcher, &stage, &outputs, target, waiting.is_empty())?;
            }
            for &input in &stage.inputs {
                if self.values[input].last_use < end {
                    self.values[input].tensor = None;
                }
            }
            start = end;
        }
        Ok(self.results.iter().filter_map(|&place| self.values[place].tensor.take()).collect())
    }

    fn stage(&self, start: usize, most_inputs: usize) -> Stage {
        let mut stage = Stage { range: start..start, inputs: Places::new() };
        let (mut steps, mut cost, mut scalars) = (0, 0, 0);
        for (place, value) in self.values.iter().enumerate().skip(start) {
            if let Some(step) = &value.step {
                let known_inputs = stage.inputs.len();
                for operand in step.values() {
                    if (operand < start || self.values[operand].step.is_none()) && !stage.inputs.contains(&operand) {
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

    fn launch(
        &mut self,
        launcher: &mut Launcher,
        stage: &Stage,
        outputs: &[usize],
        target: Option<&Tensor>,
        is_last: bool,
    ) -> Result<()> {
        let (program, scalars, inputs) = self.program(stage, outputs);
        let tensor = |&place: &usize| self.values[place].tensor.clone();
        let is_spare = |place: &&usize| {
            is_last && self.values[**place].is_spare && self.values[**place].last_use < stage.range.end
        };
        let mut spares: SmallVec<[_; 2]> = inputs.iter().filter(is_spare).filter_map(tensor).collect();
        let mut inputs: SmallVec<[_; 4]> = inputs.iter().filter_map(tensor).collect();

        let shape = &self.values[outputs[0]].shape;
        let mut place_output = |dtype: DType| {
            let fits =
                |spare: &Tensor| spare.dtype().size() == dtype.size() && spare.len() == shape.iter().product::<usize>();
            match (target, spares.iter().position(fits)) {
                (Some(target), _) => Ok(target.clone()),
                (None, Some(spare)) => {
                    Ok(Tensor::new(Arc::clone(spares.remove(spare).storage()), dtype, Layout::contiguous(shape)))
                }
                (None, None) => launcher.allocate(shape, dtype),
            }
        };
        let written: SmallVec<[_; 2]> =
            program.outputs.iter().map(|&value| place_output(program.dtype(value))).collect::<Result<_>>()?;
        launcher.elementwise(program, &scalars, &written, &mut inputs)?;
        outputs.iter().zip(written).for_each(|(&place, tensor)| self.values[place].tensor = Some(tensor));
        Ok(())
    }

    /// The part of a stage that leads to `outputs`, with its scalars' bits and the places of its inputs.
    fn program(&self, stage: &Stage, outputs: &[usize]) -> (Program, SmallVec<[u64; 8]>, Places) {
        let start = stage.range.start;
        let steps = || stage.range.clone().filter_map(|place| Some((place, self.values[place].step.as_ref()?)));
        let mut needed: SmallVec<[bool; 32]> = stage.range.clone().map(|place| outputs.contains(&place)).collect();
        for (place, step) in steps().rev() {
            if needed[place - start] {
                step.values().filter(|&operand| operand >= start).for_each(|operand| needed[operand - start] = true);
            }
        }

        let (mut program, mut scalars, mut inputs) = (Program::default(), SmallVec::new(), Places::new());
        let mut step_numbers: SmallVec<[u8; 32]> = smallvec![0; stage.range.len()];
        for (place, step) in steps().filter(|(place, _)| needed[place - start]) {
            let operands = step.operands.iter().map(|&operand| match operand {
                Source::Constant(bits, dtype) => {
                    scalars.push(bits);
                    program.scalars.push(dtype);
                    crate::shader::Value::Scalar(scalars.len() as u8 - 1)
                }
                Source::Vertex(input) if stage.inputs.contains(&input) => {
                    let number = inputs.iter().position(|&known| known == input).unwrap_or(inputs.len());
                    if number == inputs.len() {
                        inputs.push(input);
                        program.inputs.extend(self.values[input].tensor.as_ref().map(Tensor::dtype));
                    }
                    crate::shader::Value::Input(number as u8)
                }
                Source::Vertex(earlier) => crate::shader::Value::Step(step_numbers[earlier - start]),
            });
            let operands = operands.collect();
            step_numbers[place - start] = program.steps.len() as u8;
            program.steps.push(crate::shader::Step { op: step.op, dtype: step.dtype, operands });
        }
        program.outputs = outputs.iter().map(|place| crate::shader::Value::Step(step_numbers[place - start])).collect();
        (program, scalars, inputs)
    }
}
