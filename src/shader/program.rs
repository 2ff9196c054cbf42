//! What an element-wise kernel computes for one element, apart from how memory is walked.

use smallvec::{SmallVec, smallvec};

use super::numbers::has_quad_form;
use crate::types::{DType, Op};

/// A place in one of a [`Program`]'s lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Input(u8),
    Scalar(u8),
    Step(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub op: Op,
    /// The type that the operands are cast to.
    pub dtype: DType,
    pub operands: SmallVec<[Value; 3]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub inputs: SmallVec<[DType; 8]>,
    pub scalars: SmallVec<[DType; 8]>,
    pub steps: SmallVec<[Step; 2]>,
    pub outputs: SmallVec<[Value; 4]>,
}

impl Program {
    pub fn copy(dtype: DType) -> Self {
        Self { inputs: smallvec![dtype], outputs: smallvec![Value::Input(0)], ..Self::default() }
    }

    /// Gives its one scalar.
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

    /// The types of the outputs, then of the inputs: the order of a kernel's operands.
    pub fn operand_types(&self) -> impl Iterator<Item = DType> + '_ {
        self.output_types().chain(self.inputs.iter().copied())
    }

    /// Roughly the instructions for one element, and at least one.
    pub fn cost(&self) -> u32 {
        self.steps.iter().map(|step| step.op.cost(step.dtype)).sum::<u32>().max(1)
    }

    /// Roughly the instructions that each lane adds to a kernel whose lanes go in quads; and of those, the ones of the
    /// steps that have no form for quads.
    pub fn lane_sizes(&self) -> (u32, u32) {
        let size = |(all, plain), step: &Step| match step.op.cost(step.dtype) {
            cost if has_quad_form(step.op, step.dtype) => (all + cost / 2, plain),
            cost => (all + cost, plain + cost),
        };
        self.steps.iter().fold((1, 1), size)
    }

    pub fn is_table(&self, input: usize) -> bool {
        self.steps.iter().any(|step| step.op == Op::Lookup && step.operands[0] == Value::Input(input as u8))
    }

    pub fn reads_offsets(&self) -> bool {
        self.steps.iter().any(|step| step.op == Op::Offset)
    }

    /// Such as `mul, add`; `copy` if it computes nothing.
    pub fn summary(&self) -> String {
        const SHOWN: usize = 6;
        let computes = |step: &&Step| step.op != Op::Cast || self.dtype(step.operands[0]) != step.dtype;
        let names: Vec<_> = self.steps.iter().filter(computes).map(|step| step.op.name()).collect();
        match names.len() {
            0 if self.inputs.is_empty() => "fill".into(),
            0 => "copy".into(),
            1..=SHOWN => names.join(", "),
            count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
        }
    }
}
