//! Cuts a graph into stages, which the device can bind and compile quickly, and turns a part of one into a program.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Source, Vertex};
use crate::launch::View;
use crate::shader::{MOST_OPERANDS, MOST_SCALARS, Program, Step, Value};
use crate::types::tuning::{FEWEST_KERNEL_STEPS, KERNEL_COST, KERNEL_STEPS, VAST_KERNEL_COST};
use crate::types::{DType, Op, Picking, Reduction};

pub(super) type Places = SmallVec<[usize; 8]>;
pub(super) type Views = SmallVec<[View; 4]>;

/// Consecutive vertices that fit in one kernel. It is empty at a `take` that must run alone.
#[derive(Clone)]
pub(super) struct Stage {
    pub range: Range<usize>,
    /// The stored values that it reads element by element.
    pub inputs: Places,
    /// How many of its steps are a `take`. Each binds its source for itself.
    takes: usize,
    /// How many of its inputs belong to an `iota`, and so need no binding, as far as a kernel's params have room for them.
    unbound: usize,
}

impl Stage {
    /// The bindings that it needs for reading.
    pub fn reads(&self) -> usize {
        self.inputs.len() + self.takes - self.unbound
    }
}

/// A program with all that it reads.
#[derive(Default)]
pub(super) struct Kernel {
    pub program: Program,
    pub scalars: SmallVec<[u64; 8]>,
    pub views: Views,
    /// For each view, the place of its value; or of the `take` whose source it is.
    pub places: Places,
}

impl Kernel {
    fn scalar(&mut self, bits: u64, dtype: DType) -> Value {
        self.scalars.push(bits);
        self.program.scalars.push(dtype);
        Value::Scalar(self.scalars.len() as u8 - 1)
    }

    fn input(&mut self, place: usize, view: Option<&View>) -> Value {
        let number = self.places.iter().position(|&known| known == place).unwrap_or(self.places.len());
        if let Some(view) = view.filter(|_| number == self.places.len()) {
            self.places.push(place);
            self.program.inputs.push(view.dtype());
            self.views.push(view.clone());
        }
        Value::Input(number as u8)
    }
}

impl Graph {
    /// The longest stage from `start` that one kernel can compute.
    ///
    /// A graph may be many formulas, such as one for each parameter of an optimiser. Cutting inside one stores values
    /// that nobody wants. So a stage that cannot hold everything goes back to where its last formula ended, which is
    /// at a result that leaves no step waiting for a user.
    pub(super) fn stage(&self, start: usize, bindings: usize) -> Stage {
        let mut stage = Stage { range: start..start, inputs: Places::new(), takes: 0, unbound: 0 };
        let (mut steps, mut cost, mut scalars, mut results) = (0, 0, 0, 0);
        let (mut whole_formulas, mut last_user): (Option<Stage>, _) = (None, 0);
        for (place, value) in self.vertices.iter().enumerate().skip(start) {
            let Some(step) = &value.step else {
                stage.range.end = place + 1;
                continue;
            };
            let (known_inputs, source) = (stage.inputs.len(), step.picks_from());
            let is_stored = |operand: usize| operand < start || self.vertices[operand].step.is_none();
            let takes = usize::from(source.is_some());
            for operand in step.values().skip(takes) {
                if is_stored(operand) && !stage.inputs.contains(&operand) {
                    stage.inputs.push(operand);
                }
            }
            let adds_count = step.op == Op::Iota && stage.inputs.len() > known_inputs;
            let unbound = usize::from(adds_count && bindings + stage.unbound < MOST_OPERANDS);
            let is_result = value.last_use == usize::MAX;
            steps += 1;
            results += usize::from(is_result);
            cost += step.op.cost(step.dtype);
            scalars += step.operands.len() - step.values().count() + 2 * takes;
            let is_expensive = cost > KERNEL_COST && (cost > VAST_KERNEL_COST || !self.reduces_a_vast_value());
            // A result's closing cast is free, and would otherwise become a copy.
            let too_long = (steps > KERNEL_STEPS || (is_expensive && steps > FEWEST_KERNEL_STEPS)) && !is_result;
            // The first formula needs room for only one output, as it can be run again for the others. A further
            // formula joins only if one kernel can write all the results.
            let writes = if whole_formulas.is_some() { results } else { 1 };
            // The places of an `argmax` need no binding, but are one more operand.
            let gives_place = matches!(step.op, Op::Reduce(reduction) if reduction.op.gives_a_place());
            let too_wide = stage.reads() + takes - unbound + writes > bindings
                || (gives_place && stage.inputs.len() + stage.takes + 2 > MOST_OPERANDS);
            let must_wait =
                source.is_some_and(|(source, picking)| !is_stored(source) || !self.can_bind(source, picking));
            if too_long || too_wide || must_wait || steps > 2 * KERNEL_STEPS || scalars > MOST_SCALARS {
                stage.inputs.truncate(known_inputs);
                return whole_formulas.unwrap_or(stage);
            }
            (stage.takes, stage.unbound, stage.range.end) = (stage.takes + takes, stage.unbound + unbound, place + 1);
            if !is_result {
                last_user = last_user.max(value.last_use);
            } else if last_user <= place && place + 1 < self.vertices.len() {
                whole_formulas = Some(stage.clone());
            }
        }
        stage
    }

    /// Whether its result is a reduction of something far larger than any input, which cutting it would store.
    fn reduces_a_vast_value(&self) -> bool {
        let is_vast =
            |terms: usize| self.inputs().all(|input| input.len().saturating_mul(4) < self.vertices[terms].len());
        let last = self.vertices.len() - 1;
        let is_reduction = self.vertices[last].step.as_ref().is_some_and(|step| step.op.is_axiswise());
        is_reduction && self.operands(last).any(is_vast)
    }

    /// The part of a stage that leads to `outputs`.
    #[inline]
    pub(super) fn kernel(&self, stage: &Stage, outputs: &[usize]) -> Kernel {
        let start = stage.range.start;
        let steps = || stage.range.clone().filter_map(|place| Some((place, self.vertices[place].step.as_ref()?)));
        let mut needed: SmallVec<[bool; 32]> = smallvec![false; stage.range.len()];
        outputs.iter().for_each(|&place| needed[place - start] = true);
        for (place, step) in steps().rev() {
            if needed[place - start] {
                step.values().filter(|&operand| operand >= start).for_each(|operand| needed[operand - start] = true);
            }
        }

        let mut kernel = Kernel::default();
        let mut step_numbers: SmallVec<[u8; 32]> = smallvec![0; stage.range.len()];
        for (place, step) in steps().filter(|(place, _)| needed[place - start]) {
            let source = step.picks_from().and_then(|(at, picking)| Some((self.vertices[at].view.as_ref()?, picking)));
            let mut operands = SmallVec::new();
            if let Some((source, picking)) = source {
                operands.push(kernel.input(place, Some(&source.with_layout(picking.first(source.layout())))));
            }
            for &operand in &step.operands[operands.len()..] {
                operands.push(match operand {
                    Source::Constant(bits, dtype) => kernel.scalar(bits, dtype),
                    Source::Vertex(input) if stage.inputs.contains(&input) => {
                        kernel.input(input, self.vertices[input].view.as_ref())
                    }
                    Source::Vertex(earlier) => Value::Step(step_numbers[earlier - start]),
                });
            }
            if let Some((source, picking)) = source {
                let (length, stride) = picking.along(source.layout());
                operands.extend([length as u32, stride as u32].map(|word| kernel.scalar(word.into(), DType::U32)));
            }
            step_numbers[place - start] = kernel.program.steps.len() as u8;
            let op = if let Op::Reduce(reduction) = step.op {
                Op::Reduce(Reduction::without_axes(reduction.op))
            } else {
                step.op
            };
            kernel.program.steps.push(Step { op, dtype: step.dtype, operands });
        }
        outputs.iter().for_each(|place| kernel.program.outputs.push(Value::Step(step_numbers[place - start])));
        kernel
    }

    /// Whether a kernel can pick from a stored value by itself. It sees only one page, its indices have 31 bits, and
    /// it could not keep from reading what it has written.
    fn can_bind(&self, source: usize, picking: Picking) -> bool {
        let Vertex { view: Some(view), meets_target: false, .. } = &self.vertices[source] else { return false };
        view.len() > 0 && view.lies_in_one_page() && i32::try_from(picking.along(view.layout()).0).is_ok()
    }
}
