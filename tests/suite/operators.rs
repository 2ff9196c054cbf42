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

#[test]
fn assigning_operators_extend_an_expression_and_write_to_no_tensor() {
    let x = vector(&[9i32, -6]);
    let mut y = Expr::from(&x);
    y += 4;
    y *= &x;
    y -= &x + 1;
    y %= 50;
    y <<= 3;
    y >>= 1;
    y |= 1;
    y &= 61;
    y ^= 2;
    y /= 2;
    let want = [9i32, -6].map(|x| ((((((x + 4) * x - (x + 1)) % 50) << 3 >> 1 | 1) & 61) ^ 2) as f32 / 2.0);
    assert_eq!((values::<f32>(y), x.to_vec::<i32>().unwrap()), (want.to_vec(), vec![9, -6]));
}

#[test]
fn iterators_are_summed_and_multiplied_in_order_from_the_first() {
    let terms = [[1e8f32, -0.0], [1.0, -0.0], [-1e8, -0.0]].map(|term| vector(&term));
    assert_eq!(values::<u32>(terms.iter().sum::<Expr>().bitcast(DType::U32)), [0, 1 << 31]);
    assert_eq!(values::<f32>(terms.iter().map(|term| term + 2).product::<Expr>()), [-3e16, 8.0]);
    assert_eq!(
        values::<f32>(terms[..0].iter().sum::<Expr>() + terms[..0].iter().product::<Expr>() + &terms[1]),
        [2.0, 1.0]
    );
}
