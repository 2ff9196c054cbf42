//! One generated kernel for each traversal, for a reader to open. `UPDATE_EXPECT=1 scripts/test --lib` rewrites them.

use super::catalogue::{DENSE, ONE_ROW, SHAPE, TRANSPOSED, one_step, plan};
use crate::plan::Grid;
use crate::shader::{Elementwise, KernelKey};
use crate::types::tuning::UNROLL_BUDGET;
use crate::types::{BinaryOp, DType, Op};

/// `a + b` on `u32`, with `b` laid out so as to need each traversal.
pub fn sums() -> [(Elementwise, Grid); 3] {
    [DENSE, ONE_ROW, TRANSPOSED].map(|second| {
        let sum = one_step(Op::Binary(BinaryOp::Add), DType::U32, &[DType::U32; 2]);
        plan(sum, SHAPE, [DENSE, DENSE, second].into_iter().enumerate(), UNROLL_BUDGET)
    })
}

#[test]
fn each_traversal_has_its_snapshot() {
    for ((kernel, _), name) in sums().into_iter().zip(["flat", "grid", "tiles"]) {
        assert_eq!(format!("{:?}", kernel.walk.traversal).to_lowercase(), name);
        assert_snapshot(name, &KernelKey::Elementwise(kernel));
    }
    assert_snapshot("reduction", &KernelKey::Reduce(super::reductions::sum_of_rows()));
}

fn assert_snapshot(name: &str, key: &KernelKey) {
    let text = format!("// Generated: {}\n\n{}", key.label(), key.wgsl().unwrap());
    expect_test::expect_file![format!("{}/tests/snapshots/{name}.wgsl", env!("CARGO_MANIFEST_DIR"))].assert_eq(&text);
}
