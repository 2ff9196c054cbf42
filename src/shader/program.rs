//! What an element-wise kernel computes for one element, apart from how memory is walked.

use smallvec::SmallVec;

use super::numbers::{self, Recipe};
use super::{library, params};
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

    /// The types of the outputs, then of the inputs: the order of a kernel's operands.
    pub fn operand_types(&self) -> impl Iterator<Item = DType> + '_ {
        self.outputs.iter().map(|&value| self.dtype(value)).chain(self.inputs.iter().copied())
    }

    pub fn cost(&self) -> u32 {
        self.steps.iter().map(|step| step.op.cost(step.dtype)).sum()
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

    /// The lanes that one call of `compute` should take, out of `lanes`: `f16` is far cheaper to convert in pairs.
    pub fn width(&self, lanes: usize) -> usize {
        let has_f16 = self.inputs.contains(&DType::F16) || self.steps.iter().any(|step| step.dtype == DType::F16);
        lanes.min(if has_f16 { 2 } else { 1 })
    }

    /// Writes `fn compute`, which takes `width` lanes of each input in turn, and returns `Results`, in which lane L of
    /// output N is `outputN_L`.
    pub fn write(&self, text: &mut String, width: usize) {
        let declare = |name: &str, types: &mut dyn Iterator<Item = DType>| {
            let lanes = types.enumerate().flat_map(|(index, dtype)| (0..width).map(move |lane| (index, lane, dtype)));
            lanes
                .map(|(index, lane, dtype)| format!("{name}{index}_{lane}: {}", numbers::wgsl_type(dtype)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        emit!(text, "struct Results {{ {} }}", declare("output", &mut self.operand_types().take(self.outputs.len())));
        emit!(text, "fn compute({}) -> Results {{", declare("input", &mut self.inputs.iter().copied()));
        for (index, step) in self.steps.iter().enumerate() {
            let types: Vec<_> = step.operands.iter().map(|&value| self.dtype(value)).collect();
            let Recipe { before, function, after } = numbers::recipe(step.op, step.dtype, &types, width == 2);
            let operands = step.operands.iter().zip(&before);
            let operands: Vec<_> =
                operands.map(|(&value, chain)| convert(text, chain, self.names(value, width))).collect();
            let call = |lane: usize| {
                let arguments = operands.iter().map(|lanes| lanes[lane].as_str()).collect::<Vec<_>>().join(", ");
                if function.is_empty() { arguments } else { format!("{function}({arguments})") }
            };
            let results = if function.ends_with("_pair") {
                call_pair(text, &function, &operands.concat())
            } else {
                (0..width).map(call).collect()
            };
            for (lane, result) in convert(text, &after, results).iter().enumerate() {
                emit!(text, "    let step{index}_{lane} = {result};");
            }
        }
        let outputs: Vec<_> = self.outputs.iter().flat_map(|&value| self.names(value, width)).collect();
        emit!(text, "    return Results({});\n}}", outputs.join(", "));
    }

    fn names(&self, value: Value, width: usize) -> Vec<String> {
        let name = |lane| match value {
            Value::Input(index) => format!("input{index}_{lane}"),
            Value::Scalar(index) => params::scalar(index.into(), self.dtype(value).size()),
            Value::Step(index) => format!("step{index}_{lane}"),
        };
        (0..width).map(name).collect()
    }
}

/// Applies a chain to each lane; to two at once where a function has a `_pair` form.
fn convert(text: &mut String, chain: &[String], lanes: Vec<String>) -> Vec<String> {
    chain.iter().fold(lanes, |lanes, function| {
        let paired = format!("{function}_pair");
        if lanes.len() == 2 && library::defines(&paired) {
            call_pair(text, &paired, &lanes)
        } else {
            lanes.iter().map(|lane| format!("{function}({lane})")).collect()
        }
    })
}

fn call_pair(text: &mut String, function: &str, arguments: &[String]) -> Vec<String> {
    let name = format!("pair{}", text.matches("let pair").count());
    emit!(text, "    let {name} = {function}({});", arguments.join(", "));
    vec![format!("{name}.x"), format!("{name}.y")]
}
