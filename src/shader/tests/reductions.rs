//! The kernels of reductions that the catalogue lists, and tests that the host and their WGSL agree.

use std::sync::Arc;

use super::catalogue::{DENSE, ONE_OF_EACH_SIZE, ONE_ROW, Spacing, TARGET, TRANSPOSED, one_step};
use super::parse;
use crate::plan::{Footprint, Role, RowGroups, Space, Terms, ThreadBudget};
use crate::shader::{
    Accumulator, HandWritten, KernelKey, KernelSource, MOST_PARTIAL_BYTES, Phase, Program, Reduce, SortEntry, Step,
    Value,
};
use crate::types::tuning::MOST_FUSED_REDUCTIONS;
use crate::types::{BinaryOp, DType, Layout, Op, ReduceOp, Reduction, UnaryOp};

const ROWS: [isize; 2] = [1, 0];
const COLUMNS: [isize; 2] = [0, 1];
const PARTIALS: Phase = Phase::Partials { has_long: true };
const ALL: [isize; 2] = [0, 0];

fn footprint(storage: usize, dtype: DType, (strides, offset): Spacing) -> Footprint {
    let layout = Layout { shape: [512, 500][..].into(), strides: strides[..].into(), offset };
    Footprint::new(&layout, 2, dtype.size(), storage, 1 << 24)
}

/// A reduction of 512 × 500 products. The result has these strides.
fn plan(
    accumulator: Accumulator,
    result: [isize; 2],
    factors: [Spacing; 2],
    copies: u32,
) -> (Arc<Program>, RowGroups, Space) {
    let mut program = one_step(Op::Binary(BinaryOp::Mul), accumulator.dtype, &[accumulator.dtype; 2]);
    let reduce = Op::Reduce(Reduction::without_axes(accumulator.op));
    program.steps.push(Step { op: reduce, dtype: accumulator.dtype, operands: [Value::Step(0)][..].into() });
    program.outputs[0] = Value::Step(1);
    let operands = [
        footprint(0, accumulator.result_type(), (result, 0)).into_output(),
        footprint(1, accumulator.dtype, factors[0]),
        footprint(2, accumulator.dtype, factors[1]),
    ];
    let counting = [result[0] == 0, result[1] == 0].map(isize::from);
    let places = Footprint { role: Role::Index, ..footprint(0, DType::U32, ([counting[0] * 500, counting[1]], 0)) };
    let terms = Terms::arrange(Space::new(
        &[512, 500],
        operands.into_iter().chain(accumulator.op.gives_a_place().then_some(places)),
    ));
    (
        Arc::new(program),
        RowGroups::choose(
            &terms,
            ThreadBudget { copies, terms_in_all: 1024, terms_for_result: 1024 },
            u64::MAX,
            u64::MAX,
        ),
        terms.space,
    )
}

pub fn kernel(
    accumulator: Accumulator,
    result: [isize; 2],
    factors: [Spacing; 2],
    copies: u32,
    phase: Phase,
) -> Reduce {
    let (program, row_groups, piece) = plan(accumulator, result, factors, copies);
    Reduce::new(&program, &row_groups, &piece, &TARGET, copies == 0, phase)
}

/// A softmax, with each row's highest element as a second output. A thread may hold `most_held` elements.
fn softmax(dtype: DType, layout: Spacing, most_held: u32) -> Option<Reduce> {
    let step = |op, operands: &[Value]| Step { op, dtype, operands: operands.into() };
    let [max, sum] = [ReduceOp::Max, ReduceOp::Sum].map(|op| Op::Reduce(Reduction::without_axes(op)));
    let steps = [
        step(max, &[Value::Input(0)]),
        step(Op::Binary(BinaryOp::Sub), &[Value::Input(0), Value::Step(0)]),
        step(Op::Unary(UnaryOp::Exp), &[Value::Step(1)]),
        step(sum, &[Value::Step(2)]),
        step(Op::Binary(BinaryOp::Div), &[Value::Step(2), Value::Step(3)]),
    ];
    let outputs = [Value::Step(4), Value::Step(0)][..].into();
    let program = Program { steps: steps[..].into(), outputs, ..Program::copy(dtype) };
    let outputs = [footprint(0, dtype, layout), footprint(1, dtype, (ROWS, 0))].map(Footprint::into_output);
    let space = Space::new(&[512, 500], outputs.into_iter().chain([footprint(2, dtype, layout)]));
    let terms = Terms { space, term_axes: 1 };
    let budget = ThreadBudget { copies: 8, terms_in_all: 1024, terms_for_result: 1024 };
    let row_groups = RowGroups::for_rows(&terms, budget, most_held)?;
    Some(Reduce::new(&Arc::new(program), &row_groups, &terms.space, &TARGET, false, Phase::Rows { for_terms: 1 }))
}

/// Merges nine partial results for each of 100 results, to check them or to store those.
fn merge(accumulator: Accumulator, phase: Phase) -> Reduce {
    let program = Arc::new(plan(accumulator, ROWS, [DENSE; 2], 4).0.epilogue().program);
    let (result, partials) = (footprint(0, accumulator.result_type(), (ROWS, 0)), footprint(1, DType::U64, DENSE));
    let operands =
        if phase == Phase::Check { vec![partials.into_output()] } else { vec![result.into_output(), partials] };
    let space = Space::new(&[100, 9], operands);
    Reduce::new(&program, &RowGroups::for_partials(&space), &space, &TARGET, false, phase)
}

/// Two reductions of one input that share a pass, each with an output.
fn siblings(accumulators: [Accumulator; 2], phase: Phase) -> Reduce {
    let step = |Accumulator { op, dtype }| Step {
        op: Op::Reduce(Reduction::without_axes(op)),
        dtype,
        operands: [Value::Input(0)][..].into(),
    };
    let outputs = if phase == PARTIALS { 1 } else { 2 };
    let (steps, results) = (accumulators.map(step)[..].into(), (0..outputs).map(Value::Step).collect());
    let program = Program { steps, outputs: results, ..Program::copy(accumulators[0].dtype) };
    let written = program.output_types().zip(1..).map(|(dtype, at)| footprint(at, dtype, (ROWS, 0)).into_output());
    let places = program.needs_places().then(|| Footprint { role: Role::Index, ..footprint(0, DType::U32, ONE_ROW) });
    let operands = written.chain([footprint(0, accumulators[0].dtype, DENSE)]).chain(places);
    let terms = Terms::arrange(Space::new(&[512, 500], operands));
    let budget = ThreadBudget { copies: 4, terms_in_all: 1024, terms_for_result: 1024 };
    let row_groups = RowGroups::choose(&terms, budget, u64::MAX, u64::MAX);
    Reduce::new(&Arc::new(program), &row_groups, &terms.space, &TARGET, false, phase)
}

pub fn sum_of_rows() -> Reduce {
    kernel(Accumulator { op: ReduceOp::Sum, dtype: DType::U32 }, ROWS, [DENSE, ONE_ROW], 8, Phase::Whole)
}

fn every_accumulator() -> impl Iterator<Item = Accumulator> {
    let real_types = || DType::ALL.iter().filter(|&&dtype| dtype != DType::C64);
    let all = ReduceOp::ALL.iter().flat_map(move |&op| real_types().map(move |&dtype| Accumulator { op, dtype }));
    all.filter(|accumulator| accumulator.op.term_type(accumulator.dtype).unwrap() == accumulator.dtype)
}

/// A kernel for each accumulator, and then for each way to walk and each kind of output.
pub fn every_reduction() -> Vec<Reduce> {
    let mut kernels: Vec<_> =
        every_accumulator().map(|accumulator| kernel(accumulator, ROWS, [DENSE; 2], 4, Phase::Whole)).collect();
    kernels.extend(every_accumulator().map(|accumulator| merge(accumulator, Phase::Merge { has_long: true })));
    for (op, dtype) in
        [ReduceOp::Sum, ReduceOp::ArgMin].into_iter().flat_map(|op| ONE_OF_EACH_SIZE.map(|dtype| (op, dtype)))
    {
        let accumulator = Accumulator { op, dtype };
        kernels.push(siblings([accumulator, Accumulator { op: ReduceOp::Max, dtype }], Phase::Whole));
        for result in [ROWS, COLUMNS, ALL] {
            kernels.push(kernel(accumulator, result, [([513, 1], 1), TRANSPOSED], 16, PARTIALS));
            kernels.push(kernel(accumulator, result, [DENSE, ([1, 0], 0)], 64, Phase::Whole));
        }
        kernels.push(kernel(accumulator, COLUMNS, [DENSE; 2], 0, Phase::Whole));
    }
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        for layout in [DENSE, ([513, 1], 1), TRANSPOSED] {
            kernels.extend([0, 8].into_iter().filter_map(|most_held| softmax(dtype, layout, most_held)));
        }
    }
    for accumulator in every_accumulator().filter(|accumulator| accumulator.may_doubt()) {
        kernels.push(merge(accumulator, Phase::Check));
        kernels.extend(
            [PARTIALS, Phase::Exact, Phase::Merge { has_long: false }]
                .map(|phase| kernel(accumulator, COLUMNS, [DENSE; 2], 16, phase)),
        );
    }
    kernels
}

/// The names of a struct's fields, and its size.
fn declared(key: KernelKey, name: &str) -> (Vec<String>, usize) {
    let (module, _) = parse(&key.wgsl().unwrap());
    let (members, span) = super::declarations::members(&module, name);
    (members.iter().filter_map(|member| member.name.clone()).collect(), span as usize)
}

#[test]
fn partials_and_entries_have_the_sizes_that_the_host_allocates() {
    for accumulator in every_accumulator() {
        let key = KernelKey::Reduce(kernel(accumulator, ROWS, [DENSE; 2], 4, PARTIALS));
        assert_eq!(declared(key, "Partial").1, Accumulator::partial_bytes(&[accumulator], true), "{accumulator:?}");
    }
    let ops = [ReduceOp::Sum, ReduceOp::Mean, ReduceOp::Max, ReduceOp::ArgMax];
    for (ops, dtype) in
        ops.into_iter().flat_map(|a| ops.map(|b| [a, b])).flat_map(|ops| [(ops, DType::I32), (ops, DType::F32)])
    {
        let pair = ops.map(|op| Accumulator { op, dtype });
        let size = declared(KernelKey::Reduce(siblings(pair, PARTIALS)), "Partial").1;
        assert_eq!(size, Accumulator::partial_bytes(&pair, true), "{pair:?}");
    }
    let largest = Accumulator::partial_bytes(
        &[Accumulator { op: ReduceOp::Sum, dtype: DType::F64 }; MOST_FUSED_REDUCTIONS],
        true,
    );
    assert_eq!(largest as u64, MOST_PARTIAL_BYTES);
    for entry in [SortEntry::Narrow, SortEntry::Wide] {
        let kernel =
            HandWritten { source: KernelSource::SortMerge, stored: Default::default(), variant: Some(entry.into()) };
        assert_eq!(declared(KernelKey::HandWritten(kernel), "Entry").1, entry.bytes());
    }
}

#[test]
fn the_arguments_come_in_the_order_that_the_kernel_declares() {
    let (_, row_groups, piece) = plan(Accumulator { op: ReduceOp::Sum, dtype: DType::U32 }, ROWS, [DENSE; 2], 4);
    let given =
        row_groups.grid(&piece, 100).unwrap().arguments.into_iter().chain(Accumulator::arguments(0, false, 1, 0));
    let names: Vec<_> = given.map(|(name, _)| name).chain(["scalars"]).collect();
    assert_eq!(declared(KernelKey::Reduce(sum_of_rows()), "Arguments").0, names);
}
