//! Comparing each operation with its oracle. The value tests take their operations from here, and so from
//! `UnaryOp::ALL` and `BinaryOp::ALL`: one that has no oracle fails them.

use std::fmt;

use oracles::answer::{Answer, Oracle, Value};
use stridewise::{BinaryOp, DType, Expr, Tensor, UnaryOp};

use crate::vector;

/// The functions that `functions.rs` tests on every float type. Other tests of all operations pass over most of them,
/// as each costs an expensive kernel for each type.
pub const FURTHER_FUNCTIONS: [UnaryOp; 20] = {
    use UnaryOp::*;
    [
        Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Exp2, Expm1, Log2, Log10, Log1p, Rsqrt, Erf,
        Gelu, GeluTanh,
    ]
};

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
}

impl Operation {
    /// Every operation that the library accepts for `T`. It fails unless the oracle has just these.
    pub fn all_for<T: Oracle>() -> Vec<Self> {
        let unary = UnaryOp::ALL.iter().copied().map(Self::Unary);
        let all = unary.chain(BinaryOp::ALL.iter().copied().map(Self::Binary));
        let is_accepted = |op: &Self| {
            let (dtype, has_oracle) = (T::DTYPE, op.answer(T::zeroed(), T::zeroed()).is_some());
            match op.result_type(dtype) {
                Ok(_) => assert!(has_oracle, "{op} takes {dtype}, but has no value test: add it to crates/oracles"),
                Err(error) => assert!(!has_oracle, "{op} has an oracle for {dtype}, but is refused: {error}"),
            }
            has_oracle
        };
        all.filter(is_accepted).collect()
    }

    /// [`all_for`](Self::all_for), as those that must give the oracle's bits and those that have a tolerance.
    pub fn exact_and_inexact_for<T: Oracle>() -> (Vec<Self>, Vec<Self>) {
        let is_exact = |op: &Self| op.answer(T::zeroed(), T::zeroed()).is_some_and(Answer::is_exact);
        Self::all_for::<T>().into_iter().partition(is_exact)
    }

    /// Its place in [`FURTHER_FUNCTIONS`].
    pub fn further_place(self) -> Option<usize> {
        FURTHER_FUNCTIONS.iter().position(|&op| self == Self::Unary(op))
    }

    fn result_type(self, dtype: DType) -> stridewise::Result<DType> {
        match self {
            Self::Unary(op) => op.result_type(dtype),
            Self::Binary(op) => op.result_type(dtype, dtype),
        }
    }

    fn answer<T: Oracle>(self, a: T, b: T) -> Option<Answer> {
        match self {
            Self::Unary(op) => T::unary(op, a),
            Self::Binary(op) => T::binary(op, a, b),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unary(op) => op.fmt(f),
            Self::Binary(op) => op.fmt(f),
        }
    }
}

/// Pairs of operands, on the host and on the device. A unary operation takes the first of each.
pub struct Operands<T> {
    pairs: Vec<[T; 2]>,
    tensors: [Tensor; 2],
}

impl<T: Oracle> Operands<T> {
    pub fn new(pairs: impl IntoIterator<Item = [T; 2]>) -> Self {
        let pairs: Vec<_> = pairs.into_iter().collect();
        assert!(!pairs.is_empty());
        let tensors = [0, 1].map(|side| vector(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>()));
        Self { pairs, tensors }
    }

    /// For a unary operation.
    pub fn single(operands: impl IntoIterator<Item = T>) -> Self {
        Self::new(operands.into_iter().map(|a| [a; 2]))
    }

    /// For integers and bools. They reach [`FURTHER_FUNCTIONS`] by one cast to `f32`, so each type takes every fourth.
    pub fn check_every_operation(&self) {
        for op in Operation::all_for::<T>() {
            if op.further_place().is_none_or(|place| place % 4 == T::DTYPE as usize % 4) {
                self.check(op);
            }
        }
    }

    /// Gives the largest error of a real result, in units in the last place.
    pub fn check(&self, op: Operation) -> f64 {
        let [a, b] = &self.tensors;
        let (expr, arity) = match op {
            Operation::Unary(op) => (Expr::unary(op, a), 1),
            Operation::Binary(op) => (Expr::binary(op, a, b), 2),
        };
        let result = expr.eval().unwrap();
        assert_eq!(result.shape(), a.shape());
        let (dtype, bytes) = (result.dtype(), result.to_bytes().unwrap());
        let error = |(&[a, b], got): (&[T; 2], &[u8])| {
            let (got, want) = (Value::from_bytes(dtype, got), op.answer(a, b).unwrap());
            assert!(want.admits(got), "{op} of {:?} gave {got:?}, not {want:?}", &[a, b].map(Value::of)[..arity]);
            want.units_off(got)
        };
        self.pairs.iter().zip(bytes.chunks(dtype.size())).map(error).fold(0.0, f64::max)
    }
}
