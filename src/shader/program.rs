//! What an element-wise kernel computes for one element, apart from how memory is walked.

use smallvec::{SmallVec, smallvec};

use super::accumulator::Accumulator;
use super::ir::fast_cost;
use super::scan_accumulator::ScanAccumulator;
use crate::plan::{Role, Space, Strided};
use crate::types::{BinaryOp, DType, FloatFeatures, Op};

/// A place in one of a [`Program`]'s lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Input(u8),
    Scalar(u8),
    Step(u8),
}

impl Value {
    pub fn step(self) -> Option<usize> {
        if let Self::Step(step) = self { Some(step.into()) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub op: Op,
    /// The type that the operands are cast to.
    pub dtype: DType,
    pub operands: SmallVec<[Value; 3]>,
}

impl Step {
    /// Roughly the instructions of the portable code for one element.
    pub fn cost(&self) -> u32 {
        self.op.cost(self.dtype)
    }

    /// The same on a device's fast path.
    pub fn fast_cost(&self, features: FloatFeatures) -> u32 {
        fast_cost(self.op, self.dtype, features).unwrap_or_else(|| self.cost())
    }

    /// The type in which a reduction or a scan takes its terms.
    pub(super) fn term_type(&self) -> Option<DType> {
        match self.op {
            Op::Scan(scanning) => Some(ScanAccumulator::new(scanning, self.dtype).value_type()),
            _ => self.accumulator().map(Accumulator::value_type),
        }
    }

    /// The step's accumulator, if it is a reduction.
    pub fn accumulator(&self) -> Option<Accumulator> {
        if let Op::Reduce(reduction) = self.op {
            Some(Accumulator { op: reduction.op, dtype: self.dtype })
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub inputs: SmallVec<[DType; 8]>,
    pub scalars: SmallVec<[DType; 8]>,
    pub steps: SmallVec<[Step; 2]>,
    pub outputs: SmallVec<[Value; 4]>,
}

/// Some of a program, with the number that each of its inputs and scalars has in the whole.
pub(crate) struct Part {
    pub program: Program,
    pub inputs: Vec<usize>,
    pub scalars: Vec<usize>,
}

impl Program {
    pub fn copy(dtype: DType) -> Self {
        Self { inputs: smallvec![dtype], outputs: smallvec![Value::Input(0)], ..Self::default() }
    }

    /// A program whose output is its one scalar.
    pub fn fill(dtype: DType) -> Self {
        Self { scalars: smallvec![dtype], outputs: smallvec![Value::Scalar(0)], ..Self::default() }
    }

    pub fn dtype(&self, value: Value) -> DType {
        match value {
            Value::Input(index) => self.inputs[usize::from(index)],
            Value::Scalar(index) => self.scalars[usize::from(index)],
            Value::Step(index) => {
                let step = &self.steps[usize::from(index)];
                step.op.result_type(step.dtype)
            }
        }
    }

    pub fn output_types(&self) -> impl Iterator<Item = DType> + '_ {
        self.outputs.iter().map(|&value| self.dtype(value))
    }

    /// The accumulator of each reduction, with the number of its step.
    pub fn accumulators(&self) -> impl Iterator<Item = (usize, Accumulator)> {
        self.steps.iter().enumerate().filter_map(|(number, step)| Some((number, step.accumulator()?)))
    }

    pub fn accumulator_list(&self) -> Vec<Accumulator> {
        self.accumulators().map(|(_, accumulator)| accumulator).collect()
    }

    /// The program that gives these steps, in which the `known` ones are further inputs.
    pub(super) fn with_known(&self, outputs: &[Value], known: &[usize]) -> Self {
        let mut program = Self { outputs: outputs.into(), ..self.clone() };
        known.iter().for_each(|&step| program.load_instead(step));
        let last = outputs.iter().filter_map(|output| output.step()).max();
        program.steps.truncate(last.map_or(0, |last| last + 1));
        program
    }

    /// The program that gives these steps and then these values, in which the `known` steps are further inputs. The
    /// steps that it gives are computed even if they are known, and a reduction among them gives its terms.
    pub(super) fn computing(&self, steps: &[usize], values: &[Value], known: &[usize]) -> Self {
        let mut program = self.clone();
        program.steps.extend(steps.iter().map(|&step| self.steps[step].clone()));
        let copies = (self.steps.len()..program.steps.len()).map(|step| Value::Step(step as u8));
        program.with_known(&Vec::from_iter(copies.chain(values.iter().copied())), known)
    }

    /// Whether it has a float sum whose result may be in doubt.
    pub fn may_doubt(&self) -> bool {
        self.accumulators().any(|(_, accumulator)| accumulator.may_doubt())
    }

    /// Has a step take its value from a further input.
    pub fn load_instead(&mut self, step: usize) {
        let dtype = self.dtype(Value::Step(step as u8));
        self.steps[step] = Step { op: Op::Cast, dtype, operands: smallvec![self.add_input(dtype)] };
    }

    pub fn add_input(&mut self, dtype: DType) -> Value {
        self.inputs.push(dtype);
        Value::Input(self.inputs.len() as u8 - 1)
    }

    /// Puts what `new` gives in the place of each operand and output.
    pub fn replace_values(&mut self, mut new: impl FnMut(Value) -> Value) {
        let values = self.steps.iter_mut().flat_map(|step| &mut step.operands).chain(&mut self.outputs);
        values.for_each(|value| *value = new(*value));
    }

    /// For each step, whether these values need it.
    pub fn steps_for(&self, values: &[Value]) -> Vec<bool> {
        let mut is_needed = vec![false; self.steps.len()];
        values.iter().filter_map(|value| value.step()).for_each(|step| is_needed[step] = true);
        for (number, step) in self.steps.iter().enumerate().rev() {
            if is_needed[number] {
                step.operands.iter().filter_map(|operand| operand.step()).for_each(|step| is_needed[step] = true);
            }
        }
        is_needed
    }

    /// The program that gives these values, and has nothing that they do not need.
    pub fn part(&self, outputs: &[Value]) -> Part {
        let is_needed = self.steps_for(outputs);
        let kept: Vec<_> = (0..self.steps.len()).filter(|&step| is_needed[step]).collect();
        let steps = kept.iter().map(|&step| self.steps[step].clone()).collect();
        let mut program = Self { steps, outputs: outputs.into(), ..Self::default() };
        let values = Vec::from_iter(program.steps.iter().flat_map(|step| &step.operands).chain(outputs).copied());
        let used = |count: usize, value: fn(u8) -> Value| {
            Vec::from_iter((0..count).filter(|&number| values.contains(&value(number as u8))))
        };
        let (inputs, scalars) = (used(self.inputs.len(), Value::Input), used(self.scalars.len(), Value::Scalar));
        let renumber = |kept: &[usize], old: u8| kept.partition_point(|&number| number < old.into()) as u8;
        program.replace_values(|value| match value {
            Value::Input(old) => Value::Input(renumber(&inputs, old)),
            Value::Scalar(old) => Value::Scalar(renumber(&scalars, old)),
            Value::Step(old) => Value::Step(renumber(&kept, old)),
        });
        program.inputs = inputs.iter().map(|&input| self.inputs[input]).collect();
        program.scalars = scalars.iter().map(|&scalar| self.scalars[scalar]).collect();
        Part { program, inputs, scalars }
    }

    /// The steps that are reductions.
    pub fn reductions(&self) -> SmallVec<[Value; 4]> {
        self.accumulators().map(|(step, _)| Value::Step(step as u8)).collect()
    }

    /// The steps up to and including the reductions. The one output stands for all their accumulators.
    pub fn prologue(&self) -> Part {
        let mut part = self.part(&self.reductions());
        part.program.outputs.truncate(1);
        part
    }

    /// The steps from the reductions on, which have no operands here.
    pub fn epilogue(&self) -> Part {
        let mut program = self.clone();
        self.accumulators().for_each(|(step, _)| program.steps[step].operands.clear());
        program.part(&self.outputs)
    }

    /// Whether the terms' places are one more operand, as they are for an `argmax`.
    pub fn needs_places(&self) -> bool {
        self.accumulators().any(|(_, accumulator)| accumulator.op.gives_a_place())
    }

    /// The steps that have one value for a whole row: reductions, and what follows from them and from scalars alone.
    pub fn row_steps(&self) -> Vec<usize> {
        let mut found = Vec::new();
        for (number, step) in self.steps.iter().enumerate() {
            let is_of_row = |operand: &Value| match *operand {
                Value::Step(earlier) => found.contains(&earlier.into()),
                other => matches!(other, Value::Scalar(_)),
            };
            if step.accumulator().is_some() || step.operands.iter().all(is_of_row) {
                found.push(number);
            }
        }
        found
    }

    /// The [`unrolled_cost`](Self::unrolled_cost) of the steps that need no other operands than those with these bits.
    pub fn cost_within(&self, operands: u32, features: FloatFeatures) -> u32 {
        let mut is_within: SmallVec<[bool; 32]> = SmallVec::new();
        for step in &self.steps {
            is_within.push(step.operands.iter().all(|&operand| match operand {
                Value::Input(input) => operands >> (self.outputs.len() + usize::from(input)) & 1 == 1,
                Value::Step(earlier) => is_within[usize::from(earlier)],
                Value::Scalar(_) => true,
            }));
        }
        self.steps
            .iter()
            .zip(is_within)
            .filter(|&(_, is_within)| is_within)
            .map(|(step, _)| step.fast_cost(features))
            .sum()
    }

    /// A bit for each of a kernel's operands that a divisor is computed from.
    pub fn divisors(&self) -> u32 {
        let quotients = self.steps.iter().filter(|step| step.op == Op::Binary(BinaryOp::Div));
        let divisors = Vec::from_iter(quotients.map(|step| step.operands[1]));
        self.part(&divisors).inputs.iter().fold(0, |bits, input| bits | 1 << (self.outputs.len() + input))
    }

    /// The types of the outputs, then of the inputs: the order of a kernel's operands.
    pub fn operand_types(&self) -> impl Iterator<Item = DType> + '_ {
        self.output_types().chain(self.inputs.iter().copied())
    }

    /// Roughly the instructions of the portable code for one element. No cost is zero.
    pub fn cost(&self) -> u32 {
        self.total(Step::cost)
    }

    /// Roughly the instructions that each further element adds to a kernel's code.
    pub fn unrolled_cost(&self, features: FloatFeatures) -> u32 {
        self.total(|step| step.fast_cost(features))
    }

    /// Roughly the most instructions that an element runs. An operation with a fast form has branches in its portable
    /// one, which skip half of it.
    pub fn work(&self) -> u32 {
        let has_branches = |step: &Step| fast_cost(step.op, step.dtype, FloatFeatures::ALL).is_some();
        self.total(|step| step.cost() / if has_branches(step) { 2 } else { 1 })
    }

    /// A bound on the iterations that the steps' own loops add for one element, apart from these steps.
    pub fn most_loops(&self, apart_from: &[usize]) -> u32 {
        let steps = self.steps.iter().enumerate().filter(|(number, _)| !apart_from.contains(number));
        steps.map(|(_, step)| step.op.most_loops(step.dtype).max(1) - 1).sum()
    }

    fn total(&self, cost: impl Fn(&Step) -> u32) -> u32 {
        1 + self.steps.iter().map(cost).sum::<u32>()
    }

    /// The inputs that a step takes the offsets of, and not the values, each with that step.
    pub fn unloaded_inputs(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.steps.iter().filter_map(|step| match (step.op, step.operands.first()) {
            (Op::Iota | Op::Lookup | Op::Load, Some(&Value::Input(input))) => Some((input.into(), step)),
            _ => None,
        })
    }

    pub fn loads(&self, input: usize) -> bool {
        self.unloaded_inputs().all(|(unloaded, _)| unloaded != input)
    }

    /// The program's space, with the operands in a kernel's order.
    pub fn space<V: Strided>(&self, shape: &[usize], outputs: &[V], inputs: &[V]) -> Space {
        let outputs = outputs.iter().map(|output| output.footprint(shape.len()).into_output());
        let mut space = Space::new(shape, outputs.chain(inputs.iter().map(|input| input.footprint(shape.len()))));
        self.assign_roles(&mut space);
        space
    }

    /// Gives the inputs that are not loaded their roles in the program's space.
    pub fn assign_roles(&self, space: &mut Space) {
        for (input, step) in self.unloaded_inputs() {
            let role = if step.op == Op::Iota { Role::Index } else { Role::Table };
            space.operands[self.outputs.len() + input].role = role;
        }
    }

    /// Whether no step changes a value.
    pub fn only_copies(&self) -> bool {
        self.computing_steps().next().is_none()
    }

    fn computing_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.op != Op::Cast || self.dtype(step.operands[0]) != step.dtype)
    }

    /// The names of the steps, such as `mul, add`; `copy` if the program computes nothing.
    pub fn summary(&self) -> String {
        const SHOWN: usize = 6;
        let names: Vec<_> =
            self.computing_steps().filter(|step| step.op != Op::Load).map(|step| step.op.name()).collect();
        match names.len() {
            0 if self.inputs.is_empty() => "fill".into(),
            0 => "copy".into(),
            1..=SHOWN => names.join(", "),
            count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
        }
    }
}
