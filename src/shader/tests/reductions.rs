//! The kernels of reductions that the catalogue lists, and tests that the host and their WGSL agree.

use std::sync::Arc;

use super::catalogue::{DENSE, ONE_OF_EACH_SIZE, ONE_ROW, Spacing, TRANSPOSED, one_step};
use super::parse;
use crate::plan::{Footprint, Role, RowGroups, Space, Terms, ThreadBudget};
use crate::shader::{
    Accumulator, HandWritten, KernelKey, KernelSource, OutputKind, Program, Reduce, SortEntry, Step, Value,
};
use crate::types::{BinaryOp, DType, Layout, Op, ReduceOp, Reduction};

const ROWS: [isize; 2] = [1, 0];
const COLUMNS: [isize; 2] = [0, 1];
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
            ThreadBudget { copies, terms_in_all: 1024, terms_for_result: 1024, preferred_terms: 1024 },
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
    output_kind: OutputKind,
) -> Reduce {
    let (program, row_groups, piece) = plan(accumulator, result, factors, copies);
    Reduce::of_terms(&program, &row_groups, &piece, 1 << 27, copies == 0, output_kind)
}

/// Two reductions of each row, and then a step that uses the second.
fn centring(dtype: DType, output: Spacing) -> Reduce {
    let step = |op, operands: &[Value]| Step { op, dtype, operands: operands.into() };
    let [max, sum] = [ReduceOp::Max, ReduceOp::Sum].map(|op| Op::Reduce(Reduction::without_axes(op)));
    let (x, sub) = (Value::Input(0), Op::Binary(BinaryOp::Sub));
    let steps = [
        step(max, &[x]),
        step(sub, &[x, Value::Step(0)]),
        step(sum, &[Value::Step(1)]),
        step(sub, &[x, Value::Step(2)]),
    ];
    let program = Program { steps: steps[..].into(), outputs: [Value::Step(3)][..].into(), ..Program::copy(dtype) };
    let operands = [footprint(0, dtype, output).into_output(), footprint(1, dtype, DENSE)];
    let terms = Terms { space: Space::new(&[512, 500], operands), term_axes: 1 };
    let row_groups = RowGroups::choose(
        &terms,
        ThreadBudget { copies: 4, terms_in_all: 1024, terms_for_result: 1024, preferred_terms: 32 },
        u64::MAX,
    );
    Reduce::of_terms(&Arc::new(program), &row_groups, &terms.space, 1 << 27, false, OutputKind::Elements)
}

pub fn sum_of_rows() -> Reduce {
    kernel(Accumulator { op: ReduceOp::Sum, dtype: DType::U32 }, ROWS, [DENSE, ONE_ROW], 8, OutputKind::Results)
}

fn every_accumulator() -> impl Iterator<Item = Accumulator> {
    let real_types = || DType::ALL.iter().filter(|&&dtype| dtype != DType::C64);
    let all = ReduceOp::ALL.iter().flat_map(move |&op| real_types().map(move |&dtype| Accumulator { op, dtype }));
    all.filter(|accumulator| accumulator.op.term_type(accumulator.dtype).unwrap() == accumulator.dtype)
}

/// A kernel for each accumulator, and then for each way to walk and each kind of output.
pub fn every_reduction() -> Vec<Reduce> {
    let mut kernels: Vec<_> =
        every_accumulator().map(|accumulator| kernel(accumulator, ROWS, [DENSE; 2], 4, OutputKind::Results)).collect();
    let partials = RowGroups::for_partials(&Space::new(&[9, 100], []));
    for (op, dtype) in
        [ReduceOp::Sum, ReduceOp::ArgMin].into_iter().flat_map(|op| ONE_OF_EACH_SIZE.map(|dtype| (op, dtype)))
    {
        let accumulator = Accumulator { op, dtype };
        kernels.push(Reduce::of_partials(accumulator, &partials));
        kernels.extend([DENSE, ([513, 1], 1)].map(|output| centring(dtype, output)));
        for result in [ROWS, COLUMNS, ALL] {
            kernels.push(kernel(accumulator, result, [([513, 1], 1), TRANSPOSED], 16, OutputKind::Partials));
            kernels.push(kernel(accumulator, result, [DENSE, ([1, 0], 0)], 64, OutputKind::Results));
        }
        kernels.push(kernel(accumulator, COLUMNS, [DENSE; 2], 0, OutputKind::Results));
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
        let key = KernelKey::Reduce(kernel(accumulator, ROWS, [DENSE; 2], 4, OutputKind::Partials));
        assert_eq!(declared(key, "Accumulator").1, accumulator.partial_bytes(), "{accumulator:?}");
    }
    for entry in [SortEntry::Narrow, SortEntry::Wide] {
        let kernel =
            HandWritten { source: KernelSource::SortMerge, stored: Default::default(), variant: Some(entry.into()) };
        assert_eq!(declared(KernelKey::HandWritten(kernel), "Entry").1, entry.bytes());
    }
}

#[test]
fn the_arguments_come_in_the_order_that_the_kernel_declares() {
    let (_, row_groups, piece) = plan(Accumulator { op: ReduceOp::Sum, dtype: DType::U32 }, ROWS, [DENSE; 2], 4);
    let given = row_groups.grid(&piece, 100).unwrap().arguments.into_iter().chain(Accumulator::arguments(0, false, 1));
    let names: Vec<_> = given.map(|(name, _)| name).chain(["scalars"]).collect();
    assert_eq!(declared(KernelKey::Reduce(sum_of_rows()), "Arguments").0, names);
}
