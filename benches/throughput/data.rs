//! Random operands. Each storage repeats one block of prime length, so the host knows every element without holding it.

use serde::Serialize;
use stridewise::{DType, Gpu, Result, Tensor, bf16, f16};

const PERIOD: usize = 1_000_003;

/// How an operand's values are distributed. `benches/pytorch/peers.py` draws the same.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// Standard normal floats, or integers of up to 40 bits that are uniform over their type.
    Any,
    /// Uniform from 0.5 to 4.5.
    Positive,
    /// Integers from 1 to 7.
    Small,
    HalfZeros,
    OnePercentNan,
    /// Uniform from -4 to 4.
    Activations,
    /// Uniform from 0.01 to 0.99.
    Shares,
    /// Uniform from 1 to 100,000, like the angles of a rotary embedding.
    Angles,
    /// Uniform from 1 to 10^9.
    Vast,
    /// Zero or minus infinity, at random.
    Mask,
    /// e^x for x uniform from -80 to 0, like the results of a sharp softmax.
    Tiny,
    /// The integers 0, 4, 8 and so on, in order.
    Nibbles,
    /// 1 at one place in 20,000, and otherwise 0.
    Rare,
}

impl Values {
    fn draw(self, dtype: DType, place: usize, random: &mut fastrand::Rng) -> f64 {
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
        match (self, dtype) {
            (Self::Any, DType::I64) => random.i64(-1 << 39..1 << 39) as f64,
            (Self::Any, DType::I32) => random.i32(..).into(),
            (Self::Any, DType::U8) => random.u8(..).into(),
            (Self::Any, DType::Bool) => random.bool().into(),
            (Self::Activations, _) => 8.0 * random.f64() - 4.0,
            (Self::Shares, _) => 0.01 + 0.98 * random.f64(),
            (Self::Angles, _) => 1.0 + (1e5 - 1.0) * random.f64(),
            (Self::Vast, _) => 1.0 + (1e9 - 1.0) * random.f64(),
            (Self::Mask, _) => [0.0, f64::NEG_INFINITY][random.usize(..2)],
            (Self::Tiny, _) => (-80.0 * random.f64()).exp(),
            (Self::Nibbles, _) => 4.0 * place as f64,
            (Self::Rare, _) => (random.u16(..20_000) == 0).into(),
            (Self::Positive, _) => 0.5 + 4.0 * random.f64(),
            (Self::Small, _) => random.u8(1..8).into(),
            (Self::HalfZeros, _) if random.bool() => 0.0,
            (Self::OnePercentNan, _) if random.u8(..100) == 0 => f64::NAN,
            _ => normal,
        }
    }
}

/// Rounds or wraps a value as storing it would.
pub fn stored_as(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::U8 => (value as i64 as u8).into(),
        DType::I32 => (value as i64 as i32).into(),
        DType::F16 => f16::from_f32(value as f32).into(),
        DType::BF16 => bf16::from_f32(value as f32).into(),
        DType::F32 => (value as f32).into(),
        _ => value,
    }
}

/// A view of a storage of its own, or of that of the first operand of its case.
#[derive(Clone, Serialize)]
pub struct Operand {
    #[serde(serialize_with = "dtype_name")]
    pub dtype: DType,
    values: Values,
    pub shape: Vec<usize>,
    strides: Vec<isize>,
    offset: usize,
    storage: usize,
    pub shares_first: bool,
}

fn dtype_name<S: serde::Serializer>(dtype: &DType, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(dtype.name())
}

impl Operand {
    pub fn dense(dtype: DType, shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product::<usize>() as isize).collect();
        let storage = shape.iter().product();
        Self { dtype, values: Values::Any, shape: shape.into(), strides, offset: 0, storage, shares_first: false }
    }

    pub fn values(self, values: Values) -> Self {
        Self { values, ..self }
    }

    pub fn permuted(self, order: &[usize]) -> Self {
        let shape = order.iter().map(|&axis| self.shape[axis]).collect();
        Self { shape, strides: order.iter().map(|&axis| self.strides[axis]).collect(), ..self }
    }

    /// `len` elements of the last axis, from `start` in steps of `step`.
    pub fn sliced(mut self, start: usize, len: usize, step: isize) -> Self {
        let last = self.shape.len() - 1;
        (self.shape[last], self.strides[last], self.offset) = (len, step, start);
        self
    }

    /// Views of this storage that have one shape, and start at these offsets.
    pub fn windows(self, shape: &[usize], offsets: &[usize]) -> Vec<Self> {
        let window = |(number, &offset)| Self { shape: shape.into(), offset, shares_first: number > 0, ..self.clone() };
        offsets.iter().enumerate().map(window).collect()
    }

    /// The bytes that reading each operand once would move. What several views share counts once.
    pub fn total_bytes(operands: &[Self]) -> usize {
        let first = &operands[0];
        let bytes =
            |sharing| operands[1..].iter().filter(|it| it.shares_first == sharing).map(Self::bytes).sum::<usize>();
        (first.bytes() + bytes(true)).min(first.storage * first.dtype.size()) + bytes(false)
    }

    pub fn within(&self, first: &Uploaded) -> Result<Uploaded> {
        let tensor = first.tensor.as_strided(&self.shape, &self.strides, self.offset)?;
        Ok(Uploaded { tensor, block: first.block.clone() })
    }

    fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }

    pub fn upload(&self, gpu: &Gpu, seed: u64) -> Result<Uploaded> {
        let mut random = fastrand::Rng::with_seed(seed);
        let period = PERIOD.min(self.storage);
        let block: Vec<f64> =
            (0..period).map(|place| stored_as(self.dtype, self.values.draw(self.dtype, place, &mut random))).collect();
        let once = gpu.tensor(&block, [period])?.cast(self.dtype).eval()?;
        let repeated = once.broadcast_to([self.storage.div_ceil(period), period])?.to_contiguous()?;
        Ok(Uploaded { tensor: repeated.as_strided(&self.shape, &self.strides, self.offset)?, block })
    }
}

pub struct Uploaded {
    pub tensor: Tensor,
    block: Vec<f64>,
}

impl Uploaded {
    /// The elements of a view of this, in row-major order.
    pub fn elements_of(&self, view: &Tensor) -> Vec<f64> {
        oracles::mirror::places(view).into_iter().map(|place| self.block[place % self.block.len()]).collect()
    }

    /// The element at an index of a shape that this broadcasts to.
    pub fn at(&self, index: &[usize]) -> f64 {
        let axes = self.tensor.shape().iter().zip(self.tensor.strides()).rev().zip(index.iter().rev());
        let place: isize =
            axes.map(|((&extent, &stride), &index)| if extent == 1 { 0 } else { index as isize * stride }).sum();
        self.block[self.tensor.offset().wrapping_add_signed(place) % self.block.len()]
    }
}
