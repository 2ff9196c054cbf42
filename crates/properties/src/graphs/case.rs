//! The random choices that make a graph.
//!
//! No choice depends on another, so that each can shrink alone. They mean something only once they are read in order:
//! an axis is counted round the rank that its operand turns out to have, and a step that does not fit is left out.

use oracles::mirror::Arrangement;
use oracles::scans::Scan;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::{array, bool, option};
use stridewise::{BinaryOp, Combine, DType, Order, Outside, ReduceOp, UnaryOp};

use super::operation::{FILL, NUMBERS, Operation, Random, Scatter, Seed, View};
use crate::strategies::{data_seed, input_arrangement, output_arrangement, shape};

#[derive(Clone, Debug)]
pub struct Case {
    /// The shape that the inputs broadcast to.
    pub shape: Vec<usize>,
    pub inputs: Vec<Input>,
    pub steps: Vec<Step>,
    /// Where the latest values go, the very latest first.
    pub outputs: Vec<Output>,
    /// If it fits, the only result is this scatter, in place, into the input with this number.
    pub last_scatter: Option<(usize, Scattering)>,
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
    /// The indices are computed from an earlier value, so that some fall outside the axis.
    Take {
        axis: usize,
        indices: Back,
        is_along_axis: bool,
        outside: Outside,
    },
    Pad([(usize, usize); 4], Outside),
    Scan(Scan, usize),
    Prod {
        axes: [bool; 4],
        are_kept: bool,
    },
    /// Another step on e^sin of the value. Most long products of the value itself would be infinite.
    NearOne(Box<Step>),
    /// Scatters into the value.
    Scatter(Scattering),
    /// Combines the value with random numbers of its shape.
    Random {
        op: BinaryOp,
        numbers: Random,
        seed: Seed,
        skipped: usize,
    },
    Concat(usize, Back),
    View(View),
}

#[derive(Clone, Copy, Debug)]
pub struct Scattering {
    pub scatter: Scatter,
    /// What the indices are computed from. Without one that fits, they come from an `iota` of up to `count`.
    pub indices: Option<Back>,
    pub count: usize,
    /// Whether the indices name only the first few elements.
    pub is_crowded: bool,
    /// Without one that fits, the values are taken from a value of the target's shape.
    pub values: Option<Back>,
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
    /// The same, with mostly scans, scatters, padding and random numbers for steps.
    Scans(usize),
    /// Rows whose lengths suit the kernels that reduce a row and use the result.
    Rows,
    /// Enough elements for lookup tables and hoisting.
    Large,
}

pub fn cases(size: Size) -> impl Strategy<Value = Case> {
    let (shape, most_steps) = match size {
        Size::UpTo(elements) => (shape(elements).boxed(), 10),
        Size::Scans(elements) => (shape(elements).boxed(), 4),
        Size::Rows => {
            let rows = (1..5usize, 1..9usize, select(&[4, 7, 64, 200, 1024, 4099]));
            (rows.prop_map(|(outer, middle, row)| vec![outer, middle, row]).boxed(), 6)
        }
        Size::Large => (select(vec![vec![1024, 1280], vec![640, 683, 3], vec![3, 437, 1000]]).boxed(), 4),
    };
    let outputs = prop_oneof![vec(output(), 1), vec(output(), 1..=3)];
    let last_scatter =
        option::weighted(if matches!(size, Size::Scans(_)) { 0.3 } else { 0.05 }, (0..4usize, scattering()));
    let ending = (outputs, last_scatter, bool::weighted(0.35), select(&[0, 0, 0, 0, 1, 2]));
    (shape, vec(input(size), 1..=4), vec(step(size), 1..=most_steps), ending, data_seed()).prop_map(
        |(shape, inputs, steps, (outputs, last_scatter, makes_results, recording_depth), data_seed)| Case {
            shape,
            inputs,
            steps,
            outputs,
            last_scatter,
            makes_results,
            recording_depth,
            data_seed,
        },
    )
}

fn input(size: Size) -> impl Strategy<Value = Input> {
    use DType::*;
    let (dtypes, chance_of_view): (&[DType], f64) = match size {
        Size::UpTo(_) | Size::Scans(_) => {
            (&[F32, F32, F32, F16, F16, BF16, U8, I8, I16, U32, I32, I64, U64, Bool, F64, C64], 0.6)
        }
        Size::Rows => (&[F32, F32, F16, BF16, I8, F64], 0.2),
        Size::Large => (&[F16, BF16, U8, I8, F32], 0.3),
    };
    let arrangement = option::weighted(chance_of_view, input_arrangement());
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
        2 => (select(BinaryOp::ALL), NUMBERS).prop_map(|(op, number)| Step::Map(Operation::WithScalar(op, number))),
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
        3 => (axis(), back(), any::<bool>(), outside())
            .prop_map(|(axis, indices, is_along_axis, outside)| Step::Take { axis, indices, is_along_axis, outside }),
        if matches!(size, Size::Scans(_)) { 60 } else { 6 } => step_of_scans(),
        1 => (axis(), back()).prop_map(|(axis, other)| Step::Concat(axis, other)),
        5 => view.prop_map(Step::View),
    ]
}

fn step_of_scans() -> impl Strategy<Value = Step> {
    use BinaryOp::{Add, Lt, Mul};
    use DType::{BF16, F16, F32, F64, I32};
    let width = || select(&[0, 0, 0, 1, 1, 2, 3, 11]);
    let product = prop_oneof![
        (0..4usize).prop_map(|axis| Step::Scan(Scan::Product, axis)),
        (array::uniform(bool::weighted(0.4)), any::<bool>()).prop_map(|(axes, are_kept)| Step::Prod { axes, are_kept }),
    ];
    let dtype = || select(&[F32, F32, F16, BF16, F64, I32]);
    let numbers = prop_oneof![Just(Random::Bits), dtype().prop_map(Random::Uniform), dtype().prop_map(Random::Normal)];
    let seed = prop_oneof![any::<u64>().prop_map(Seed::Number), NUMBERS.prop_map(Seed::Variable), Just(Seed::Operand)];
    // The last two cross the places where the element's number, and then the counter, need a second word.
    let skipped = select(&[0, 0, 0, 1, 6, (1 << 32) - 3, (1 << 34) - 5]);
    prop_oneof![
        2 => (select(BinaryOp::ALL), NUMBERS).prop_map(|(op, number)| Step::Map(Operation::WithVariable(op, number))),
        3 => (array::uniform((width(), width())), outside()).prop_map(|(widths, outside)| Step::Pad(widths, outside)),
        5 => (select(&[Scan::Sum, Scan::Sum, Scan::Max, Scan::Min]), 0..4usize)
            .prop_map(|(op, axis)| Step::Scan(op, axis)),
        3 => (product, any::<bool>())
            .prop_map(|(step, is_near_one)| if is_near_one { Step::NearOne(step.into()) } else { step }),
        4 => scattering().prop_map(Step::Scatter),
        3 => (select(&[Add, Mul, Lt]), numbers, seed, skipped)
            .prop_map(|(op, numbers, seed, skipped)| Step::Random { op, numbers, seed, skipped }),
    ]
}

fn outside() -> impl Strategy<Value = Outside> {
    select(vec![FILL.into(), FILL.into(), Outside::Wrap, Outside::Clamp, Outside::Reflect])
}

fn scattering() -> impl Strategy<Value = Scattering> {
    use Combine::*;
    let scatter = (0..4usize, select(&[Replace, Add, Add, Max, Min]), any::<bool>())
        .prop_map(|(axis, combine, is_along_axis)| Scatter { axis, combine, is_along_axis });
    let back = || option::of((0..12usize).prop_map(Back));
    // From 1024 indices, integers are added by another kernel.
    (scatter, back(), select(&[1, 5, 32, 300, 1100, 5000]), bool::weighted(0.3), back()).prop_map(
        |(scatter, indices, count, is_crowded, values)| Scattering { scatter, indices, count, is_crowded, values },
    )
}

fn output() -> impl Strategy<Value = Output> {
    prop_oneof![
        output_arrangement().prop_map(Output::Apart),
        (0..4usize, bool::weighted(0.3)).prop_map(|(input, is_flipped)| Output::InPlace { input, is_flipped }),
        (0..4usize, output_arrangement()).prop_map(|(input, arrangement)| Output::Across(input, arrangement)),
    ]
}
