//! The random choices that make a graph.
//!
//! No choice depends on another, so that each can shrink alone. They mean something only once they are read in order:
//! an axis is counted round the rank that its operand turns out to have, and a step that does not fit is left out.

use oracles::mirror::Arrangement;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::{array, bool};
use stridewise::{BinaryOp, DType, Order, ReduceOp, UnaryOp};

use super::operation::{Operation, View};
use crate::strategies::{data_seed, input_arrangement, output_arrangement, shape};

#[derive(Clone, Debug)]
pub struct Case {
    /// The shape that the inputs broadcast to.
    pub shape: Vec<usize>,
    pub inputs: Vec<Input>,
    pub steps: Vec<Step>,
    /// Where the latest values go, the very latest first.
    pub outputs: Vec<Output>,
    /// Whether the results are new tensors, whatever `outputs` say. They may then take over the inputs' storage.
    pub makes_results: bool,
    /// 0 to evaluate at once, 1 to record, and 2 to run that recording inside another.
    pub recording_depth: u8,
    pub data_seed: u64,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub dtype: DType,
    /// The axes that have length 1, counted from the last.
    pub short_axes: [bool; 4],
    /// `None` for a whole storage in row-major order.
    pub arrangement: Option<Arrangement>,
    /// Whether the input lies in the storage of the one before, if it fits there. It then has that one's type.
    pub shares_storage: bool,
}

/// An earlier value, counted back from the latest among those whose shapes fit, and round again past the first.
#[derive(Clone, Copy, Debug)]
pub struct Back(pub usize);

/// An operation on the latest value. Axes are counted from the last.
#[derive(Clone, Debug)]
pub enum Step {
    /// An operation of one operand that names no axis.
    Map(Operation),
    /// Three expensive functions in a row, which is enough to be hoisted.
    Functions([UnaryOp; 3]),
    Binary {
        op: BinaryOp,
        other: Back,
        is_reflected: bool,
    },
    Select(Back, Back),
    /// Combines the value with an `iota` of its shape.
    Iota {
        op: BinaryOp,
        axis: usize,
        dtype: DType,
    },
    /// Combines the value with an `arange` along its last axis.
    Arange {
        op: BinaryOp,
        start: i32,
        step: i32,
        dtype: DType,
    },
    Reduce {
        op: ReduceOp,
        axes: [bool; 4],
        are_kept: bool,
    },
    /// Combines each row with its own reduction, as a softmax does.
    Normalise(BinaryOp, ReduceOp),
    TopK {
        axis: usize,
        k: usize,
        order: Order,
        gives_indices: bool,
    },
    /// The indices are computed from an earlier value, so that a few fall outside the axis.
    Take {
        axis: usize,
        indices: Back,
        is_along_axis: bool,
    },
    Concat(usize, Back),
    View(View),
}

/// Where a result is written. Each falls back to the first if it does not fit.
#[derive(Clone, Debug)]
pub enum Output {
    /// A storage of its own.
    Apart(Arrangement),
    /// The very view of an input, or that view with its first axis reversed.
    InPlace { input: usize, is_flipped: bool },
    /// The storage of an input, across that input's elements and after any other output there.
    Across(usize, Arrangement),
}

/// The sizes of a graph's tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Any shape of up to this many elements.
    UpTo(usize),
    /// Rows whose lengths suit the kernels that reduce a row and use the result.
    Rows,
    /// Enough elements for lookup tables and hoisting.
    Large,
}

pub fn cases(size: Size) -> impl Strategy<Value = Case> {
    let (shape, most_steps) = match size {
        Size::UpTo(elements) => (shape(elements).boxed(), 10),
        Size::Rows => {
            let rows = (1..5usize, 1..9usize, select(&[4, 7, 64, 200, 1024, 4099]));
            (rows.prop_map(|(outer, middle, row)| vec![outer, middle, row]).boxed(), 6)
        }
        Size::Large => (select(vec![vec![1024, 1280], vec![640, 683, 3], vec![3, 437, 1000]]).boxed(), 4),
    };
    let outputs = prop_oneof![vec(output(), 1), vec(output(), 1..=3)];
    let ending = (outputs, bool::weighted(0.35), select(&[0, 0, 0, 0, 1, 2]));
    (shape, vec(input(size), 1..=4), vec(step(size), 1..=most_steps), ending, data_seed()).prop_map(
        |(shape, inputs, steps, (outputs, makes_results, recording_depth), data_seed)| Case {
            shape,
            inputs,
            steps,
            outputs,
            makes_results,
            recording_depth,
            data_seed,
        },
    )
}

fn input(size: Size) -> impl Strategy<Value = Input> {
    use DType::*;
    let (dtypes, chance_of_view): (&[DType], f64) = match size {
        Size::UpTo(_) => (&[F32, F32, F32, F16, F16, BF16, U8, I8, I16, U32, I32, I64, U64, Bool, F64, C64], 0.6),
        Size::Rows => (&[F32, F32, F16, BF16, I8, F64], 0.2),
        Size::Large => (&[F16, BF16, U8, I8, F32], 0.3),
    };
    let arrangement = proptest::option::weighted(chance_of_view, input_arrangement());
    (select(dtypes), array::uniform(bool::weighted(0.25)), arrangement, bool::weighted(0.25)).prop_map(
        |(dtype, short_axes, arrangement, shares_storage)| Input { dtype, short_axes, arrangement, shares_storage },
    )
}

fn step(size: Size) -> impl Strategy<Value = Step> {
    use BinaryOp::{Add, Div, Mul, Sub};
    use DType::{F16, F32, I32, I64, U8};
    use ReduceOp::{Max, Mean, Min, Sum};
    use UnaryOp::{Exp, Log, Sigmoid, Silu, Sqrt, Tanh};
    // These come more often, since they are what a compiler would contract or reorder.
    let arithmetic = || select(&[Add, Sub, Mul, Div]);
    let (back, axis) = (|| (0..12usize).prop_map(Back), || 0..4usize);
    let view = prop_oneof![
        axis().prop_map(View::Flip),
        (axis(), 2..4usize).prop_map(|(axis, step)| View::Step { axis, step }),
        (axis(), axis()).prop_map(|(first, second)| View::Transpose(first, second)),
        axis().prop_map(View::Unsqueeze),
        axis().prop_map(View::Skip),
        (axis(), any::<bool>()).prop_map(|(axis, is_joined)| View::Reshape { axis, is_joined }),
    ];
    let of_rows = prop_oneof![4 => select(&[Sum, Mean, Max, Min]), 1 => select(ReduceOp::ALL)];
    let sort = (axis(), select(&[1, 3, 40, usize::MAX]), select(&[Order::Ascending, Order::Descending]), any::<bool>());
    prop_oneof![
        2 => select(UnaryOp::ALL).prop_map(|op| Step::Map(Operation::Unary(op))),
        2 => select(DType::ALL).prop_map(|dtype| Step::Map(Operation::Cast(dtype))),
        2 => (select(BinaryOp::ALL), 1..5).prop_map(|(op, number)| Step::Map(Operation::WithScalar(op, number))),
        7 => (prop_oneof![arithmetic(), select(BinaryOp::ALL)], back(), any::<bool>())
            .prop_map(|(op, other, is_reflected)| Step::Binary { op, other, is_reflected }),
        if size == Size::Large { 16 } else { 1 } => array::uniform(select(&[Exp, Log, Sigmoid, Tanh, Silu, Sqrt]))
            .prop_map(Step::Functions),
        1 => (back(), back()).prop_map(|(yes, no)| Step::Select(yes, no)),
        1 => (arithmetic(), axis(), select(&[I32, U8, I64, F16, F32]))
            .prop_map(|(op, axis, dtype)| Step::Iota { op, axis, dtype }),
        1 => (arithmetic(), -9..9, select(&[1, 3, -2]), select(&[I32, I64, F32]))
            .prop_map(|(op, start, step, dtype)| Step::Arange { op, start, step, dtype }),
        3 => (select(ReduceOp::ALL), array::uniform(bool::weighted(0.4)), any::<bool>())
            .prop_map(|(op, axes, are_kept)| Step::Reduce { op, axes, are_kept }),
        if size == Size::Rows { 32 } else { 1 } => (arithmetic(), of_rows)
            .prop_map(|(op, reduction)| Step::Normalise(op, reduction)),
        1 => sort.prop_map(|(axis, k, order, gives_indices)| Step::TopK { axis, k, order, gives_indices }),
        3 => (axis(), back(), any::<bool>())
            .prop_map(|(axis, indices, is_along_axis)| Step::Take { axis, indices, is_along_axis }),
        1 => (axis(), back()).prop_map(|(axis, other)| Step::Concat(axis, other)),
        5 => view.prop_map(Step::View),
    ]
}

fn output() -> impl Strategy<Value = Output> {
    prop_oneof![
        output_arrangement().prop_map(Output::Apart),
        (0..4usize, bool::weighted(0.3)).prop_map(|(input, is_flipped)| Output::InPlace { input, is_flipped }),
        (0..4usize, output_arrangement()).prop_map(|(input, arrangement)| Output::Across(input, arrangement)),
    ]
}
