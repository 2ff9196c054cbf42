//! Reads a case's choices into a graph, and computes the value of each node on the CPU.

use std::collections::BTreeSet;

use fastrand::Rng;
use ndarray::ArrayD;
use oracles::answer::{Answer, Value};
use oracles::arrays::{Array, dtype};
use oracles::mirror::{Arrangement, MOST_AXES, Placement};
use proptest::prelude::*;
use stridewise::{
    BinaryOp, Complex32, DType, ErrorKind, Expr, Gpu, Kind, Outside, ReduceOp, UnaryOp, broadcast_shapes,
};

use super::case::{Back, Case, Input, Output, Scattering, Step};
use super::operation::{Operation, Scatter, Seed, Variables, View};
use super::{download, upload};

type Checked<T> = Result<T, TestCaseError>;

/// A sort's entries, which have at most this many bytes, must fit in one binding.
const SORT_ENTRY_BYTES: usize = 12;
/// So must a scatter's.
const SCATTER_ENTRY_BYTES: usize = 8;

pub struct Graph {
    /// The elements of each storage before the graph is evaluated.
    pub storages: Vec<Vec<Value>>,
    /// The views that are the first nodes.
    pub inputs: Vec<Region>,
    /// The operations that are the other nodes, each with its operands.
    pub operations: Vec<(Operation, Vec<usize>)>,
    /// The value of each node.
    pub values: Vec<Array>,
    /// The nodes that are evaluated, each with the view that it is written to, unless it becomes a new tensor.
    pub results: Vec<(usize, Option<Region>)>,
    /// Whether the last node is the only result, and is a scatter that its target's own method is to do.
    pub scatters_in_place: bool,
    pub variables: Variables,
    /// How many steps were left out for their types.
    pub type_errors: usize,
}

/// A view of one of a graph's storages.
#[derive(Clone, Debug)]
pub struct Region {
    pub storage: usize,
    pub shape: Vec<usize>,
    pub placement: Placement,
}

impl Graph {
    pub fn new(gpu: &Gpu, case: &Case) -> Checked<Self> {
        let (storages, inputs, operations, values, results, scatters_in_place, type_errors) = Default::default();
        let variables = Variables::new(gpu)?;
        let graph = Self { storages, inputs, operations, values, results, scatters_in_place, variables, type_errors };
        let most_elements = (2 * case.shape.iter().product::<usize>()).max(1000);
        let mut builder = Builder { gpu, graph, random: Rng::with_seed(case.data_seed), most_elements };
        // The last input is the first to be used, so it has the whole shape.
        for (index, input) in case.inputs.iter().enumerate() {
            builder.add_input(input, &case.shape, index + 1 < case.inputs.len());
        }
        case.steps.iter().try_for_each(|step| builder.add_step(step).map(drop))?;
        if let Some((input, scattering)) = case.last_scatter
            && builder.add_scatter_in_place(input % case.inputs.len(), scattering)?
        {
            return Ok(builder.graph);
        }
        let latest = (0..builder.graph.values.len()).rev();
        for (node, output) in latest.zip(&case.outputs) {
            builder.add_result(node, Some(output).filter(|_| !case.makes_results))?;
        }
        Ok(builder.graph)
    }

    /// The operations that the results depend on.
    pub fn live_operations(&self) -> impl Iterator<Item = &Operation> {
        let mut live = BTreeSet::from_iter(self.results.iter().map(|&(node, _)| node));
        self.operations.iter().enumerate().rev().filter_map(move |(index, (operation, operands))| {
            live.get(&(self.inputs.len() + index))?;
            live.extend(operands);
            Some(operation)
        })
    }
}

struct Builder<'a> {
    gpu: &'a Gpu,
    graph: Graph,
    random: Rng,
    /// The size of the largest value that a step may make.
    most_elements: usize,
}

impl Builder<'_> {
    fn add_storage(&mut self, dtype: DType, len: usize) -> usize {
        // Even a few special values would make nearly every long reduction NaN, as would the roots of negative ones.
        let lowest = if self.random.bool() { -6.0 } else { 1.0 };
        let special_share = [0.0, 0.0, 0.002, 0.125][self.random.usize(..4)];
        let mut number = || match self.random.f64() < special_share {
            true => [0.0, -0.0, f64::INFINITY, f64::NAN, 1e-40, 3e38, 6e-6, 1.0][self.random.usize(..8)],
            false => self.random.f64() * 20.0 + lowest,
        };
        let element = |_| match dtype {
            DType::C64 => Value::of(Complex32::new(number() as f32, number() as f32)),
            DType::Bool => Value::of(number() > 4.0),
            // Negative numbers wrap to the top of an unsigned type.
            _ if dtype.kind() == Kind::Integer => Value::of(number() * 9.0).cast(DType::I64).cast(dtype),
            _ => Value::of(number()).cast(dtype),
        };
        let elements = (0..len).map(element).collect();
        self.graph.storages.push(elements);
        self.graph.storages.len() - 1
    }

    fn add_input(&mut self, input: &Input, whole: &[usize], may_be_short: bool) {
        let extent =
            |(axis, &extent)| if may_be_short && input.short_axes[whole.len() - 1 - axis] { 1 } else { extent };
        let shape = Vec::from_iter(whole.iter().enumerate().map(extent).skip_while(|&extent: &usize| extent == 1));
        let mut placement = input.arrangement.clone().unwrap_or_else(Arrangement::row_major).place(&shape);
        let spare = self.graph.storages.last().and_then(|last| last.len().checked_sub(placement.storage_len));
        let storage = match spare.filter(|_| input.shares_storage) {
            Some(spare) => {
                placement.offset += self.random.usize(..=spare);
                self.graph.storages.len() - 1
            }
            // A view leaves room for other inputs, and for outputs.
            None => {
                self.add_storage(input.dtype, placement.storage_len * if input.arrangement.is_some() { 2 } else { 1 })
            }
        };
        let elements = placement.places(&shape).into_iter().map(|place| self.graph.storages[storage][place]).collect();
        self.graph.values.push(ArrayD::from_shape_vec(&shape[..], elements).unwrap());
        self.graph.inputs.push(Region { storage, shape, placement });
    }

    /// Gives the latest node, or `None` if the step does not fit.
    fn add_step(&mut self, step: &Step) -> Checked<Option<usize>> {
        let latest = self.graph.values.len() - 1;
        let shape = self.shape(latest).to_vec();
        let rank = shape.len();
        let from_last = |axis: usize| rank - 1 - axis % rank;
        match *step {
            Step::Map(ref operation) => self.add(operation.clone(), &[latest]),
            Step::Functions(ops) => self.add_chain(latest, ops.map(Operation::Unary)),
            Step::Binary { op, other, is_reflected } => {
                let other = self.pick_broadcasting(other, &shape);
                self.add(Operation::Binary(op), &if is_reflected { [other, latest] } else { [latest, other] })
            }
            Step::Select(yes, no) => {
                let yes = self.pick_broadcasting(yes, &shape);
                let no = self.pick_broadcasting(no, &broadcast_shapes(&shape, self.shape(yes))?);
                self.add(Operation::Select, &[latest, yes, no])
            }
            // The other steps need an axis.
            _ if rank == 0 => Ok(None),
            Step::Iota { op, axis, dtype } => {
                self.combine(op, latest, Operation::Iota { axis: from_last(axis), shape, dtype }, &[])
            }
            Step::Arange { op, start, step, dtype } => {
                self.combine(op, latest, Operation::Arange { start, step, count: shape[rank - 1], dtype }, &[])
            }
            Step::Reduce { op, axes, are_kept } => {
                let axes = (0..rank).filter(|&axis| axes[from_last(axis)]).collect();
                self.add(Operation::Reduce { op, axes, are_kept }, &[latest])
            }
            Step::Normalise(binary, op) => {
                self.combine(binary, latest, Operation::Reduce { op, axes: vec![rank - 1], are_kept: true }, &[latest])
            }
            Step::TopK { axis, k, order, gives_indices } => {
                let axis = from_last(axis);
                if (shape[axis] * SORT_ENTRY_BYTES) as u64 > self.gpu.limits().binding_bytes {
                    return Ok(None);
                }
                self.add(Operation::TopK { axis, k: k.min(shape[axis]), order, gives_indices }, &[latest])
            }
            Step::Take { axis, indices, is_along_axis, outside } => {
                self.add_take(latest, from_last(axis), indices, is_along_axis, outside)
            }
            Step::Pad(widths, outside) => {
                let widths = Vec::from_iter((0..rank).map(|axis| widths[from_last(axis)]));
                let padded = shape.iter().zip(&widths).map(|(length, (before, after))| before + length + after);
                let fits = self.is_small(&Vec::from_iter(padded));
                if fits { self.add(Operation::Pad(widths, outside), &[latest]) } else { Ok(None) }
            }
            Step::Scan(op, axis) => self.add(Operation::Scan(op, from_last(axis)), &[latest]),
            Step::Prod { axes, are_kept } => {
                let axes = (0..rank).filter(|&axis| axes[from_last(axis)]).collect();
                self.add(Operation::Prod { axes, are_kept }, &[latest])
            }
            Step::NearOne(ref step) => {
                let near_one = self.add_chain(latest, [UnaryOp::Sin, UnaryOp::Exp].map(Operation::Unary))?;
                near_one.map_or(Ok(None), |_| self.add_step(step))
            }
            Step::Scatter(scattering) => self.add_scatter(latest, scattering),
            Step::Random { op, numbers, seed, skipped } => {
                let total = Operation::Reduce { op: ReduceOp::Sum, axes: (0..rank).collect(), are_kept: false };
                let operand = match seed {
                    Seed::Operand => self.add_chain(latest, [Operation::Cast(DType::U64), total])?,
                    _ => None,
                };
                if matches!(seed, Seed::Operand) && operand.is_none() {
                    return Ok(None);
                }
                self.combine(op, latest, Operation::Random { numbers, seed, shape, skipped }, operand.as_slice())
            }
            Step::Concat(axis, other) => {
                let axis = from_last(axis);
                let fits =
                    |other: &[usize]| other.len() == rank && (0..rank).all(|at| at == axis || other[at] == shape[at]);
                let other =
                    self.pick(other, fits).filter(|_| 2 * self.graph.values[latest].len() <= self.most_elements);
                other.map_or(Ok(None), |other| self.add(Operation::Concat(axis), &[latest, other]))
            }
            Step::View(view) => {
                let view = match view {
                    View::Flip(axis) => View::Flip(from_last(axis)),
                    View::Step { axis, step } => View::Step { axis: from_last(axis), step },
                    View::Transpose(first, second) => View::Transpose(from_last(first), from_last(second)),
                    View::Unsqueeze(_) if rank == MOST_AXES => return Ok(None),
                    View::Unsqueeze(axis) => View::Unsqueeze(rank - axis % (rank + 1)),
                    View::Skip(axis) if shape[from_last(axis)] < 2 => return Ok(None),
                    View::Skip(axis) => View::Skip(from_last(axis)),
                    View::Reshape { .. } if rank < 2 => return Ok(None),
                    View::Reshape { axis, is_joined } => View::Reshape { axis: from_last(axis).max(1), is_joined },
                };
                self.add(Operation::View(view), &[latest])
            }
        }
    }

    fn add_take(
        &mut self,
        source: usize,
        axis: usize,
        indices: Back,
        is_along_axis: bool,
        outside: Outside,
    ) -> Checked<Option<usize>> {
        let shape = self.shape(source).to_vec();
        let fits = |indices: &[usize]| {
            if !is_along_axis {
                return self.is_small(&[&shape[..axis], indices, &shape[axis + 1..]].concat());
            }
            let mut others = shape.clone();
            others[axis] = 1;
            indices.len() == shape.len() && broadcast_shapes(&others, indices).is_ok_and(|shape| self.is_small(&shape))
        };
        let Some(indices) = self.pick(indices, fits) else { return Ok(None) };
        // With a fill value, far indices would make most of the result that value.
        let margin = if matches!(outside, Outside::Fill(_)) { 1 } else { 3 * shape[axis] };
        let take = if is_along_axis { Operation::TakeAlongAxis } else { Operation::Take };
        let indices = self.add_indices(indices, shape[axis], margin)?;
        indices.map_or(Ok(None), |indices| self.add(take(axis, outside), &[source, indices]))
    }

    /// Spreads a node's values over an axis, and a margin on each side of it.
    fn add_indices(&mut self, node: usize, length: usize, margin: usize) -> Checked<Option<usize>> {
        let within = [(BinaryOp::Mul, 7919), (BinaryOp::Remainder, length + 2 * margin), (BinaryOp::Sub, margin)];
        let within = within.map(|(op, number)| Operation::WithScalar(op, number as i32));
        self.add_chain(node, [Operation::Cast(DType::I32)].into_iter().chain(within))
    }

    fn add_scatter(&mut self, target: usize, choices: Scattering) -> Checked<Option<usize>> {
        let shape = self.shape(target).to_vec();
        let (axis, is_along_axis) =
            (shape.len() - 1 - choices.scatter.axis % shape.len(), choices.scatter.is_along_axis);
        let named = |indices: &[usize]| if is_along_axis { vec![indices[axis]] } else { indices.to_vec() };
        let shape_of_values = |indices: &[usize]| [&shape[..axis], &named(indices), &shape[axis + 1..]].concat();
        let stretches_to = |from: &[usize], to: &[usize]| broadcast_shapes(from, to).is_ok_and(|both| both == to);
        let most_indices = self.gpu.limits().binding_bytes as usize / SCATTER_ENTRY_BYTES;
        let fits = |indices: &[usize]| {
            (!is_along_axis || indices.len() == shape.len() && stretches_to(indices, &shape_of_values(indices)))
                && self.is_small(&shape_of_values(indices))
                && named(indices).iter().product::<usize>() <= most_indices
        };
        let origin = match choices.indices.and_then(|back| self.pick(back, fits)) {
            Some(node) => Some(node),
            None => {
                let room = self.most_elements.max(20_000) * shape[axis] / self.graph.values[target].len();
                let (rank, axis) = if is_along_axis { (shape.len(), axis) } else { (1, 0) };
                let mut shape = vec![1; rank];
                shape[axis] = choices.count.min(room).min(most_indices);
                self.add(Operation::Iota { shape, axis, dtype: DType::I32 }, &[])?
            }
        };
        let length = if choices.is_crowded { shape[axis].min(3) } else { shape[axis] };
        let Some(indices) = origin.map_or(Ok(None), |origin| self.add_indices(origin, length, 1))? else {
            return Ok(None);
        };
        let whole = shape_of_values(self.shape(indices));
        let values = match choices.values.and_then(|back| self.pick(back, |values| stretches_to(values, &whole))) {
            Some(node) => Some(node),
            None => {
                // Other places than the indices name, so that the values which meet are not all equal.
                let source = self.pick(Back(0), |source| source == shape).unwrap_or(target);
                let take = if is_along_axis { Operation::TakeAlongAxis } else { Operation::Take };
                let places = origin.map_or(Ok(None), |origin| self.add(Operation::Cast(DType::I64), &[origin]))?;
                places.map_or(Ok(None), |places| self.add(take(axis, Outside::Reflect), &[source, places]))?
            }
        };
        let scatter = Operation::Scatter(Scatter { axis, ..choices.scatter });
        values.map_or(Ok(None), |values| self.add(scatter, &[target, indices, values]))
    }

    /// Gives whether the scatter fits, and so is the graph's result.
    fn add_scatter_in_place(&mut self, input: usize, scattering: Scattering) -> Checked<bool> {
        let region = self.graph.inputs[input].clone();
        if region.shape.is_empty() || region.placement.strides.contains(&0) {
            return Ok(false);
        }
        let scattered = self.add_scatter(input, scattering)?;
        self.graph.results.extend(scattered.map(|node| (node, Some(region))));
        self.graph.scatters_in_place = scattered.is_some();
        Ok(scattered.is_some())
    }

    /// Adds a node, and combines `left` with it.
    fn combine(&mut self, op: BinaryOp, left: usize, right: Operation, operands: &[usize]) -> Checked<Option<usize>> {
        self.add(right, operands)?.map_or(Ok(None), |right| self.add(Operation::Binary(op), &[left, right]))
    }

    fn add_chain(&mut self, first: usize, chain: impl IntoIterator<Item = Operation>) -> Checked<Option<usize>> {
        chain
            .into_iter()
            .try_fold(Some(first), |latest, next| latest.map_or(Ok(None), |latest| self.add(next, &[latest])))
    }

    /// Adds a node, unless the CPU refuses its types. The GPU must then refuse them too.
    ///
    /// The CPU cannot tell the bits of an inexact operation. So the GPU does that one operation alone, on row-major
    /// copies of the operands; its result must be within the CPU's bounds, and its bits become the node's value.
    fn add(&mut self, operation: Operation, operands: &[usize]) -> Checked<Option<usize>> {
        let arrays = Vec::from_iter(operands.iter().map(|&node| &self.graph.values[node]));
        let alone = || {
            let uploaded = arrays.iter().map(|array| upload(self.gpu, array.iter(), array.shape()).map(Expr::from));
            operation.on_gpu(self.gpu, &self.graph.variables, &uploaded.collect::<Result<Vec<_>, _>>()?)?.eval()
        };
        let Some(answers) = operation.on_cpu(&arrays) else {
            prop_assert_eq!(alone().err().map(|error| error.kind()), Some(ErrorKind::DType), "{:?}", operation);
            self.graph.type_errors += 1;
            return Ok(None);
        };
        let value = if answers.iter().all(|answer| answer.is_exact()) {
            answers.mapv(Answer::best)
        } else {
            let value = download(&alone()?)?;
            prop_assert_eq!(value.shape(), answers.shape());
            // The oracle of complex products and powers is only for ordinary numbers, and has a test of its own.
            let has_bounds = |answer: &Answer| !matches!(answer, Answer::CloseInNorm { .. });
            let wrong = value.iter().zip(&answers).position(|(&got, want)| has_bounds(want) && !want.admits(got));
            if let Some(index) = wrong {
                let (got, want) = value.iter().zip(&answers).nth(index).unwrap();
                return Err(TestCaseError::fail(format!("{operation:?} alone gave {got:?} at {index}, not {want:?}")));
            }
            value
        };
        self.graph.values.push(value);
        self.graph.operations.push((operation, operands.into()));
        Ok(Some(self.graph.values.len() - 1))
    }

    fn add_result(&mut self, node: usize, output: Option<&Output>) -> Checked<()> {
        let Some(output) = output else {
            self.graph.results.push((node, None));
            return Ok(());
        };
        let (shape, own_type) = (self.shape(node).to_vec(), dtype(&self.graph.values[node]));
        let type_of = |region: &Region| self.graph.storages[region.storage][0].dtype;
        let among_inputs = self.place_among_inputs(output, &shape);
        if let Some(region) = among_inputs.filter(|region| own_type != DType::C64 || type_of(region) == DType::C64) {
            let cast = self.add(Operation::Cast(type_of(&region)), &[node])?;
            self.graph.results.push((cast.unwrap(), Some(region)));
            return Ok(());
        }
        let placement = match output {
            Output::Apart(arrangement) | Output::Across(_, arrangement) => arrangement.place(&shape),
            Output::InPlace { .. } => Arrangement::row_major().place(&shape),
        };
        let storage = self.add_storage(own_type, placement.storage_len);
        self.graph.results.push((node, Some(Region { storage, shape, placement })));
        Ok(())
    }

    /// A view for a result in the storage of an input, if one fits that overlaps neither itself nor another result.
    fn place_among_inputs(&self, output: &Output, shape: &[usize]) -> Option<Region> {
        let input = |index: usize| &self.graph.inputs[index % self.graph.inputs.len()];
        let end_of_outputs = |storage: usize| {
            let regions = self.graph.results.iter().filter_map(|(_, region)| region.as_ref());
            let places = regions.filter(|it| it.storage == storage).flat_map(|it| it.placement.places(&it.shape));
            places.max().map_or(0, |last| last + 1)
        };
        match *output {
            Output::Apart(_) => None,
            Output::InPlace { input: index, is_flipped } => {
                let mut region = input(index).clone();
                let Placement { strides, offset, .. } = &mut region.placement;
                let fits = region.shape == shape && !strides.contains(&0) && end_of_outputs(region.storage) == 0;
                if let Some(stride) = strides.first_mut().filter(|_| fits && is_flipped) {
                    *offset = offset.wrapping_add_signed(*stride * (shape[0] as isize - 1));
                    *stride = -*stride;
                }
                fits.then_some(region)
            }
            Output::Across(index, ref arrangement) => {
                let (storage, mut placement) = (input(index).storage, arrangement.place(shape));
                let start = end_of_outputs(storage);
                placement.offset += start;
                let fits = start + placement.storage_len <= self.graph.storages[storage].len();
                fits.then(|| Region { storage, shape: shape.into(), placement })
            }
        }
    }

    fn shape(&self, node: usize) -> &[usize] {
        self.graph.values[node].shape()
    }

    fn is_small(&self, shape: &[usize]) -> bool {
        shape.len() <= MOST_AXES && shape.iter().product::<usize>() <= self.most_elements
    }

    fn pick(&self, Back(steps): Back, fits: impl Fn(&[usize]) -> bool) -> Option<usize> {
        (0..self.graph.values.len()).rev().filter(|&node| fits(self.shape(node))).cycle().nth(steps)
    }

    /// A node whose shape broadcasts with `shape`, to which the latest node's does.
    fn pick_broadcasting(&self, back: Back, shape: &[usize]) -> usize {
        let fits = |other: &[usize]| broadcast_shapes(shape, other).is_ok_and(|both| self.is_small(&both));
        self.pick(back, fits).unwrap_or(self.graph.values.len() - 1)
    }
}
