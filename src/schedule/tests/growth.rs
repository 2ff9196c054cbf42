//! Ten times the graph takes about ten times the kernels and the steps, and no more memory than it would step by step.

use super::{Builder, simulator};
use crate::graph::Id;
use crate::plan::Strided;
use crate::schedule::Kernel;
use crate::schedule::state::SMALLEST_BUFFER;
use crate::types::BinaryOp::{Add, Div, Mul, Sub};
use crate::types::ReduceOp::{ArgMin, Max, Sum};
use crate::types::{DType, Limits};

const SHAPE: [usize; 2] = [256, 256];
const VALUE_BYTES: u64 = 4 << 16;

/// One round of a loop, from its state and a fixed input to its next state and something to keep.
type Round = fn(&mut Builder, Id, Id) -> (Id, Id);

fn advance(builder: &mut Builder, state: Id, x: Id) -> Id {
    let product = builder.binary(Mul, state, x);
    builder.with_scalar(Add, product, 1)
}

const ROUNDS: [(&str, Round); 9] = [
    ("a loss for each step", |builder, state, x| {
        let next = advance(builder, state, x);
        (next, builder.reduce(Sum, next, &[0, 1]))
    }),
    ("normalised rows", |builder, state, x| {
        let total = builder.reduce(Sum, state, &[1]);
        let next = builder.binary(Div, state, total);
        (builder.binary(Add, next, x), x)
    }),
    ("normalised columns, with their totals", |builder, state, _| {
        let total = builder.reduce(Sum, state, &[0]);
        (builder.binary(Div, state, total), builder.reduce(Max, total, &[1]))
    }),
    ("a search", |builder, state, x| {
        let scores = builder.with_scalar(Mul, x, 3);
        let best = builder.sort(scores, 1, 1);
        let values = builder.take_along(scores, 1, best);
        (state, builder.view(values, |layout| layout.slice("test", 0, ..1, 1)))
    }),
    ("a search among all pairs", |builder, state, x| {
        let queries = builder.with_scalar(Mul, x, 3);
        let queries = builder.view(queries, |layout| layout.unsqueeze(1));
        let differences = builder.binary(Sub, queries, x);
        let distances = builder.reduce(Sum, differences, &[2]);
        let best = builder.sort(distances, 1, 1);
        let values = builder.take_along(distances, 1, best);
        (state, builder.view(values, |layout| layout.slice("test", 0, ..1, 1)))
    }),
    ("repeated sorting", |builder, state, x| {
        let (order, next) = (builder.sort(state, 1, SHAPE[1]), advance(builder, state, x));
        let next = builder.take_along(next, 1, order);
        (next, builder.view(next, |layout| layout.slice("test", 0, ..1, 1)?.slice("test", 1, ..1, 1)))
    }),
    ("the nearest of a table", |builder, state, x| {
        let distances = builder.binary(Sub, state, x);
        let nearest = builder.reduce(ArgMin, distances, &[1]);
        let found = builder.take_along(x, 1, nearest);
        (builder.binary(Sub, state, found), x)
    }),
    ("a stencil", |builder, state, _| {
        let [up, turned] = [builder.view(state, |it| it.flip(0)), builder.view(state, |it| it.transpose(0, 1))];
        let next = builder.binary(Add, up, turned);
        (next, builder.reduce(Max, next, &[0, 1]))
    }),
    ("shuffles", |builder, state, x| {
        let split = builder.view(state, |it| it.reshape(&[16, 32, 128])?.permute(&[2, 0, 1]));
        let next = builder.view(split, |it| it.reshape(&SHAPE));
        (builder.binary(Add, next, x), x)
    }),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kept {
    AddedAtOnce,
    AddedAtTheEnd,
    AsResults,
}

/// The kernels, their steps, and the bytes of the temporaries.
fn costs(round: Round, kept: Kept, count: usize, limits: Limits) -> [u64; 3] {
    let builder = &mut Builder::new(DType::F32);
    let (x, mut state, mut parts) = (builder.input(&SHAPE), builder.input(&SHAPE), Vec::new());
    for _ in 0..count {
        let (next, part) = round(builder, state, x);
        state = next;
        let earlier = parts.pop_if(|_| kept == Kept::AddedAtOnce && part != x);
        parts.extend(earlier.map(|sum| builder.binary(Add, sum, part)).or((part != x).then_some(part)));
    }
    if kept == Kept::AddedAtTheEnd {
        parts = Vec::from_iter(parts.into_iter().reduce(|sum, part| builder.binary(Add, sum, part)));
    }
    [state].into_iter().chain(parts).for_each(|result| builder.result(result));
    let schedule = builder.schedule(limits);
    assert!(schedule.kernels.len() < builder.graph.nodes.iter().filter(|node| !node.operands.is_empty()).count());
    let steps = |kernel: &Kernel| match kernel {
        Kernel::Map(body) | Kernel::Reduce(body, ..) | Kernel::Rows(body, _) => body.program.steps.len() as u64,
        _ => 1,
    };
    [schedule.kernels.len() as u64, schedule.kernels.iter().map(steps).sum(), schedule.temporary_bytes()]
}

#[test]
fn costs_follow_the_length_of_a_loop() {
    for limits in [Limits::webgpu(), Limits::webgpu().with_bindings(4), Limits::metal().usable().unwrap()] {
        for kept in [Kept::AddedAtOnce, Kept::AddedAtTheEnd, Kept::AsResults] {
            for (name, round) in ROUNDS {
                let (few, many) = (costs(round, kept, 100, limits), costs(round, kept, 1000, limits));
                let case = format!("{name}, {kept:?}, {} bindings: {few:?} and {many:?}", limits.bindings);
                assert!(many[0] <= 13 * few[0] && many[1] <= 11 * few[1], "{case}");
                // One by one, a round needs two or three values, and a full sort twice that. Each part that is kept
                // takes a buffer.
                let parts = if kept == Kept::AddedAtTheEnd { 2 * 1000 * SMALLEST_BUFFER } else { 0 };
                assert!(many[2] <= 5 * VALUE_BYTES + parts, "{case}");
            }
        }
    }
}

#[test]
fn outputs_that_each_overlap_every_input_take_no_more_than_their_own_size() {
    for side in [100, 1000] {
        let builder = &mut Builder::new(DType::U32);
        let matrix = builder.tensor(&[side, side]);
        for index in 0..side {
            let [row, column] = [0, 1].map(|axis| matrix.with_layout(matrix.layout.index_axis(axis, index).unwrap()));
            let row = builder.read(row);
            builder.graph.add_output(row, column);
        }
        let (schedule, before) = (builder.schedule(Limits::webgpu()), vec![(0..(side * side) as u32).collect()]);
        assert!(schedule.kernels.len() < 2 * side && schedule.temporary_bytes() <= builder.graph.buffers[0].bytes);
        assert!(simulator::by_kernels(&schedule, &before) == simulator::by_nodes(&builder.graph, &before));
    }
}
