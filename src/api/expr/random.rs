//! Random numbers. Each is a function of the seed and of its own place, so it takes no storage and has no state.

use super::node::Node;
use super::typing;
#[cfg(doc)]
use crate::api::Variable;
use crate::api::{Expr, Gpu};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Op, Result, Shape, layout};

/// Random expressions. Like an [`iota`](Self::iota), they take no memory inside a larger expression.
///
/// The same seed gives the same numbers, on any device, so give each draw a seed of its own. A seed is an integer of
/// rank 0: a number, an expression, a tensor or a [`Variable`]. With the last two, a recording can draw new numbers in
/// each run. The numbers are not fit for cryptography.
impl Gpu {
    /// Random `u32`s from Philox4x32-10. The key is the seed as a `u64`, low word first. Element `i`, in row-major
    /// order, is word `i % 4` for the counter `i / 4`.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let words = gpu.random_bits([2, 2], 0).eval()?;
    /// assert_eq!(words.to_vec::<u32>()?, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Expr::eval`] gives:
    ///
    /// - [`ErrorKind::DType`] if the seed is not an integer, and [`ErrorKind::Scalar`] if it is a negative number.
    /// - [`ErrorKind::Shape`] if the seed has any axis, or the shape has more than 16.
    /// - [`ErrorKind::Size`] if 8 bytes for each element overflow `isize`.
    #[track_caller]
    pub fn random_bits(&self, shape: impl AsRef<[usize]>, seed: impl Into<Expr>) -> Expr {
        Expr::build(|| self.draws("random_bits", shape.as_ref(), seed.into())?.words(|place| place).node())
    }

    /// Random floats that are uniform from 0 up to 1, and never 1.
    ///
    /// An `f32` is the top 24 of its [`random_bits`](Self::random_bits) over 2^24, and a 16-bit float is that rounded
    /// toward zero. An `f64` has the top 53 bits of words `2 * i` and `2 * i + 1`, of which the second is the higher.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let share = gpu.uniform([100_000], 7, DType::F32).lt(0.25).mean(0).eval()?.item::<f32>()?;
    /// assert!((share - 0.25).abs() < 0.01);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`random_bits`](Self::random_bits), and [`ErrorKind::DType`] unless `dtype` is a real float.
    #[track_caller]
    pub fn uniform(&self, shape: impl AsRef<[usize]>, seed: impl Into<Expr>, dtype: DType) -> Expr {
        Expr::build(|| {
            let draws = self.draws(for_floats("uniform", dtype)?, shape.as_ref(), seed.into())?;
            if dtype == DType::F64 {
                let [low, high] = [0, 1].map(|half| draws.words(|place| place * 2 + half).cast(DType::U64));
                return (((high << 21) | (low >> 11)).cast(dtype) * 2f64.powi(-53)).node();
            }
            let single = draws.floats(Op::Uniform);
            // Rounding to nearest could give 1. A subnormal `f16` holds any multiple of 2^-24 as it is.
            let spare_bits = match dtype {
                DType::F16 => 13,
                DType::BF16 => 16,
                _ => return single.node(),
            };
            (single.bitcast(DType::U32) & (u32::MAX << spare_bits)).bitcast(DType::F32).cast(dtype).node()
        })
    }

    /// Random floats from the standard normal distribution.
    ///
    /// Each is the quantile of `(word + 0.5) / 2^32`, for its word of [`random_bits`](Self::random_bits). It is
    /// computed in `f32`, within 4e-6, and then cast. So it is finite, and below 6.4 in size, in `f64` too.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let deviation = (gpu.normal([100_000], 7, DType::F32) * 3.0).std(0, 0).eval()?.item::<f32>()?;
    /// assert!((deviation - 3.0).abs() < 0.03);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`uniform`](Self::uniform).
    #[track_caller]
    pub fn normal(&self, shape: impl AsRef<[usize]>, seed: impl Into<Expr>, dtype: DType) -> Expr {
        Expr::build(|| {
            self.draws(for_floats("normal", dtype)?, shape.as_ref(), seed.into())?.floats(Op::Normal).cast(dtype).node()
        })
    }

    fn draws(&self, op: &'static str, shape: &[usize], seed: Expr) -> Result<Draws> {
        layout::check_size(shape, DType::U64)?;
        let seed = seed.node()?;
        if seed.dtype().kind() != Kind::Integer {
            let advice = " as a seed, which must be an integer";
            return Err(Error::unsupported_with(op, seed.dtype(), advice));
        }
        if !seed.shape().is_empty() {
            return Err(Error::shape(op, seed.shape(), "a seed of rank 0"));
        }
        let places = self.iota([shape.iter().product()], 0, DType::U64).reshape(shape);
        Ok(Draws { places, key: typing::cast(seed.typed_as(DType::U64)?, DType::U64)? })
    }
}

/// Each element's place in row-major order, and the key.
struct Draws {
    places: Expr,
    key: Node,
}

impl Draws {
    /// For each element, the word that `count` makes of its place.
    fn words(&self, count: impl FnOnce(Expr) -> Expr) -> Expr {
        step(Op::Random, count(self.places.clone()), Some(self.key.clone()))
    }

    /// The `f32` that a step makes of each element's own word.
    fn floats(&self, op: Op) -> Expr {
        step(op, self.words(|place| place), None)
    }
}

fn step(op: Op, first: Expr, second: Option<Node>) -> Expr {
    Expr::build(|| {
        let (dtype, shape) = (first.dtype()?, Shape::from_slice(first.shape()?));
        Ok(Node::instruction(op, dtype, [first.node()?].into_iter().chain(second).collect(), shape))
    })
}

fn for_floats(op: &'static str, dtype: DType) -> Result<&'static str> {
    if dtype.kind() == Kind::Float { Ok(op) } else { Err(Error::unsupported(op, dtype)) }
}
