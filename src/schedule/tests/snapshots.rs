//! A few schedules as `explain` prints them, for a reader to open. `UPDATE_EXPECT=1 scripts/test --lib` rewrites them.

use super::{Builder, target};
use crate::exec;
use crate::plan::Strided;
use crate::types::BinaryOp::{Add, Div, Mul, Sub};
use crate::types::ReduceOp::{ArgMin, Max, Mean, Min, Sum};
use crate::types::{DType, Limits, Op, UnaryOp};

type Build = fn(&mut Builder);

const CASES: [(&str, Build); 8] = [
    ("sqrt(mean(x * x) + bias): the steps after a reduction run in its kernel", |b| {
        let (x, bias) = (b.input(&[512, 768]), b.input(&[512, 1]));
        let square = b.binary(Mul, x, x);
        let mean = b.reduce(Mean, square, &[1]);
        let sum = b.binary(Add, mean, bias);
        let root = b.op(Op::Unary(UnaryOp::Sqrt), &[sum]);
        b.result(root);
    }),
    ("(x - min) / (max - min) over a whole tensor: the two reductions share a pass", |b| {
        let x = b.input(&[2048, 2048]);
        let [low, high] = [Min, Max].map(|op| b.reduce(op, x, &[0, 1]));
        let (shifted, range) = (b.binary(Sub, x, low), b.binary(Sub, high, low));
        let scaled = b.binary(Div, shifted, range);
        b.result(scaled);
    }),
    ("a softmax of rows, reshaped", |b| {
        let x = b.input(&[96, 1024]);
        let top = b.reduce(Max, x, &[1]);
        let shifted = b.binary(Sub, x, top);
        let powers = b.op(Op::Unary(UnaryOp::Exp), &[shifted]);
        let total = b.reduce(Sum, powers, &[1]);
        let shares = b.binary(Div, powers, total);
        let heads = b.view(shares, |it| it.reshape(&[8, 12, 1024]));
        b.result(heads);
    }),
    ("heads that are scaled, joined and given a bias: the kernel splits the joined axis", |b| {
        let (x, bias) = (b.input(&[12, 128, 64]), b.input(&[768]));
        let scaled = b.with_scalar(Mul, x, 0);
        let turned = b.view(scaled, |it| it.transpose(0, 1));
        let joined = b.view(turned, |it| it.reshape(&[128, 768]));
        let sum = b.binary(Add, joined, bias);
        b.result(sum);
    }),
    ("x / sqrt(variance): the root is hoisted", |b| {
        let (x, variance) = (b.input(&[1 << 16, 256]), b.input(&[256]));
        let root = b.op(Op::Unary(UnaryOp::Sqrt), &[variance]);
        let scaled = b.binary(Div, x, root);
        b.result(scaled);
    }),
    ("three stages of residual quantisation", |b| {
        let (mut rest, book) = (b.input(&[1000, 1, 64]), b.input(&[1, 256, 64]));
        for _ in 0..3 {
            let difference = b.binary(Sub, rest, book);
            let square = b.binary(Mul, difference, difference);
            let distances = b.reduce(Sum, square, &[2]);
            let nearest = b.reduce(ArgMin, distances, &[1]);
            let code = b.take_along(book, 1, nearest);
            rest = b.binary(Sub, rest, code);
        }
        b.result(rest);
    }),
    ("the five lowest of each row of a product", |b| {
        let x = b.input(&[32, 50_000]);
        let scores = b.with_scalar(Mul, x, 0);
        let best = b.sort(scores, 1, 5);
        let values = b.take_along(scores, 1, best);
        b.result(values);
    }),
    ("x = x + flip(x): the reversed input is copied first", |b| {
        let view = b.tensor(&[1000]);
        let (x, reversed) = (b.read(view.clone()), b.read(view.with_layout(view.layout.flip(0).unwrap())));
        let sum = b.binary(Add, x, reversed);
        b.graph.add_output(sum, view);
    }),
];

#[test]
fn some_schedules_have_a_snapshot() {
    let explained = CASES.map(|(title, build)| {
        let (mut builder, limits) = (Builder::new(DType::F32), Limits::webgpu());
        build(&mut builder);
        format!("# {title}\n{}\n", exec::explain("test", builder.schedule(limits), &target(limits)).unwrap())
    });
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/schedules.txt");
    expect_test::expect_file![path].assert_eq(&explained.join("\n"));
}
