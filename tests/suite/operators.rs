//! Rust's operators on tensors, expressions and scalars.

use stridewise::{DType, Expr};

use crate::{values, vector};

#[test]
fn operators_take_scalars_on_either_side() {
    let x = vector(&[1i32, -6]);
    assert_eq!(values::<i32>(10 - &x), [9, 16]);
    assert_eq!(values::<f32>(1.5 * &x + 1u8), [2.5, -8.0]);
    assert_eq!(values::<i32>(&x % 4), [1, -2]);
    assert_eq!(values::<i32>((!&x ^ 1) << 1 | 1), [-1, 9]);
    assert_eq!(values::<i32>(-&x >> 1 & 7), [7, 3]);
    assert_eq!(values::<bool>(true & x.gt(0)), [true, false]);
    assert_eq!(values::<f64>(&x * Expr::constant(0.1, DType::F64)), [0.1, -6.0 * 0.1]);
}
