//! Chains of float arithmetic, on operands that pass a kernel's guard narrowly or fail it narrowly. Whichever path a
//! vector takes, each element has the CPU's bits, and the documented ones for a NaN.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{BinaryOp, DType, Expr, Gpu, Tensor, UnaryOp, bf16, f16};

use crate::strategies::data_seed;

pub const FLOATS: [DType; 3] = [DType::F32, DType::F16, DType::BF16];
const ARITHMETIC: [BinaryOp; 4] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div];
const BOUNDS: [BinaryOp; 2] = [BinaryOp::Maximum, BinaryOp::Minimum];
const UNARY: [UnaryOp; 8] = {
    use UnaryOp::*;
    [Neg, Abs, Sqrt, Square, Floor, Ceil, Trunc, Round]
};
const SCALARS: [f32; 11] = [0.0, -0.0, 0.3, -7.0, 1e-30, 1e30, 1e-40, 2e-38, 3e38, f32::NEG_INFINITY, f32::NAN];
/// The powers of two at which the guard changes its answer, or a type its class, for one operand or for two alike.
const EDGES: [i32; 16] = [-149, -126, -102, -63, -24, -14, -7, 0, 0, 3, 8, 15, 17, 63, 100, 126];
/// The most elements that share a guard here.
const VECTOR: usize = 8;
const VECTORS: usize = 1 << 12;

/// Vectors whose elements are of like size.
pub fn operand(random: &mut Rng) -> Vec<f32> {
    let mut vector = || {
        let centre = random.choice(EDGES).unwrap() + random.i32(-2..=2);
        [(); VECTOR].map(|()| {
            let size = match random.u8(..32) {
                0..4 => 0.0,
                4 => random.choice([f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE]).unwrap(),
                kind => {
                    // Significands at the ends of their range make sums cancel and products carry.
                    let near = f64::from(random.i32(-2..=2)) * f64::from(f32::EPSILON) / 2.0;
                    ((1.0 + if kind < 16 { near } else { random.f64() }) * 2f64.powi(centre)) as f32
                }
            };
            if random.bool() { -size } else { size }
        })
    };
    (0..VECTORS).flat_map(|_| vector()).collect()
}

pub fn upload(gpu: &Gpu, values: &[f32], dtype: DType) -> Tensor {
    gpu.tensor(values, [values.len()]).unwrap().cast(dtype).eval().unwrap()
}

/// The bits of each element, in its own type.
pub fn bits(expr: Expr) -> Vec<u32> {
    let result = expr.eval().unwrap();
    let unsigned = if result.dtype() == DType::F32 { DType::U32 } else { DType::U16 };
    result.view_as(unsigned).unwrap().cast(DType::U32).eval().unwrap().to_vec().unwrap()
}

/// A value rounded to a type, and its bits there.
fn rounded(value: f32, dtype: DType) -> (f32, u32) {
    match dtype {
        DType::F16 => (f16::from_f32(value).into(), f16::from_f32(value).to_bits().into()),
        DType::BF16 => (bf16::from_f32(value).into(), bf16::from_f32(value).to_bits().into()),
        _ => (value, value.to_bits()),
    }
}

fn canonical(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value }
}

fn cast(value: f32, from: DType, to: DType) -> f32 {
    if from == to { value } else { rounded(canonical(value), to).0 }
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// With this input on the right.
    Binary(BinaryOp, usize),
    /// With this input on the left.
    Reflected(BinaryOp, usize),
    /// With the sum of the last two inputs.
    WithSum(BinaryOp),
    /// With 1 where the last input is positive, and otherwise 0.
    WithMask(BinaryOp),
    Scalar(BinaryOp, f32),
    ScalarOver(f32),
    Clamp(f32, f32),
    Unary(UnaryOp),
    /// To this type and back.
    Through(DType),
    /// Keeps the value where the last input is positive, and otherwise takes the second.
    Select,
}

fn step() -> impl Strategy<Value = Step> {
    let (op, scalar) = (|| select(&ARITHMETIC[..]), || select(&SCALARS[..]));
    prop_oneof![
        5 => (op(), 0..3usize).prop_map(|(op, input)| Step::Binary(op, input)),
        3 => (op(), 0..3usize).prop_map(|(op, input)| Step::Reflected(op, input)),
        2 => op().prop_map(Step::WithSum),
        1 => op().prop_map(Step::WithMask),
        2 => (op(), scalar()).prop_map(|(op, scalar)| Step::Scalar(op, scalar)),
        1 => (select(&BOUNDS[..]), scalar()).prop_map(|(op, scalar)| Step::Scalar(op, scalar)),
        1 => scalar().prop_map(Step::ScalarOver),
        1 => (scalar(), scalar()).prop_map(|(low, high)| Step::Clamp(low, high)),
        3 => select(&UNARY[..]).prop_map(Step::Unary),
        2 => select(&FLOATS[..]).prop_map(Step::Through),
        1 => Just(Step::Select),
    ]
}

impl Step {
    fn on_gpu(self, latest: Expr, inputs: &[Tensor; 3]) -> Expr {
        let dtype = inputs[0].dtype();
        match self {
            Self::Binary(op, input) => Expr::binary(op, latest, &inputs[input]),
            Self::Reflected(op, input) => Expr::binary(op, &inputs[input], latest),
            Self::WithSum(op) => Expr::binary(op, latest, &inputs[1] + &inputs[2]),
            Self::WithMask(op) => Expr::binary(op, latest, inputs[2].gt(0)),
            Self::Scalar(op, scalar) => Expr::binary(op, latest, scalar),
            Self::ScalarOver(scalar) => Expr::binary(BinaryOp::Div, scalar, latest),
            Self::Clamp(low, high) => latest.clamp(low, high),
            Self::Unary(op) => Expr::unary(op, latest),
            Self::Through(other) => latest.cast(other).cast(dtype),
            Self::Select => inputs[2].gt(0).select(latest, &inputs[1]),
        }
    }

    fn on_cpu(self, latest: f32, inputs: [f32; 3], dtype: DType) -> f32 {
        let binary = |op, a: f32, b: f32| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            _ if a.is_nan() || b.is_nan() => f32::NAN,
            BinaryOp::Maximum => std::cmp::max_by(a, b, f32::total_cmp),
            _ => std::cmp::min_by(a, b, f32::total_cmp),
        };
        let computed = match self {
            Self::Unary(UnaryOp::Neg) => return -latest,
            Self::Unary(UnaryOp::Abs) => return latest.abs(),
            Self::Through(other) => return cast(cast(latest, dtype, other), other, dtype),
            Self::Select => return if inputs[2] > 0.0 { latest } else { inputs[1] },
            Self::Binary(op, input) => binary(op, latest, inputs[input]),
            Self::Reflected(op, input) => binary(op, inputs[input], latest),
            Self::WithSum(op) => binary(op, latest, rounded(inputs[1] + inputs[2], dtype).0),
            Self::WithMask(op) => binary(op, latest, f32::from(inputs[2] > 0.0)),
            Self::Scalar(op, scalar) => binary(op, latest, scalar),
            Self::ScalarOver(scalar) => scalar / latest,
            Self::Clamp(low, high) => binary(BinaryOp::Minimum, binary(BinaryOp::Maximum, latest, low), high),
            Self::Unary(UnaryOp::Sqrt) => latest.sqrt(),
            Self::Unary(UnaryOp::Square) => latest * latest,
            Self::Unary(UnaryOp::Floor) => latest.floor(),
            Self::Unary(UnaryOp::Ceil) => latest.ceil(),
            Self::Unary(UnaryOp::Trunc) => latest.trunc(),
            Self::Unary(_) => latest.round_ties_even(),
        };
        rounded(canonical(computed), dtype).0
    }
}

pub fn check(gpu: &Gpu, dtype: DType, steps: &[Step], seed: u64) -> Result<(), TestCaseError> {
    let random = &mut Rng::with_seed(seed);
    let mut host = [(); 3].map(|()| operand(random));
    // In the first vectors, the sum of the first two inputs is at most a last place.
    let [first, second, _] = &mut host;
    for (first, second) in first.iter().zip(second).take(VECTOR * VECTORS / 4) {
        *second = -f32::from_bits(first.to_bits() ^ random.u32(..2));
    }
    let inputs = host.each_ref().map(|values| upload(gpu, values, dtype));
    let chain = steps.iter().fold(Expr::from(&inputs[0]), |latest, step| step.on_gpu(latest, &inputs));
    for (index, given) in bits(chain).into_iter().enumerate() {
        let operands = host.each_ref().map(|values| cast(values[index], DType::F32, dtype));
        let (want, bits) = rounded(steps.iter().fold(operands[0], |it, step| step.on_cpu(it, operands, dtype)), dtype);
        prop_assert!(given == bits, "{steps:?} of {operands:?} in {dtype} give {given:#x}, not {want:?}, {bits:#x}");
    }
    Ok(())
}

/// Checks each operation alone, in each type. Some are those that fast math would simplify.
pub fn check_each_step(gpu: &Gpu) {
    let with_scalars = ARITHMETIC.into_iter().chain(BOUNDS).flat_map(|op| SCALARS.map(|it| Step::Scalar(op, it)));
    let steps = (ARITHMETIC.map(|op| Step::Binary(op, 1)).into_iter().chain(with_scalars))
        .chain(SCALARS.map(Step::ScalarOver))
        .chain(SCALARS.into_iter().flat_map(|bound| [Step::Clamp(bound, 0.3), Step::Clamp(-0.0, bound)]))
        .chain(UNARY.map(Step::Unary))
        .chain([Step::Binary(BinaryOp::Sub, 0), Step::Binary(BinaryOp::Div, 0), Step::WithMask(BinaryOp::Mul)]);
    for (step, seed) in steps.zip(0..) {
        FLOATS.into_iter().for_each(|dtype| check(gpu, dtype, &[step], seed).unwrap());
    }
    for dtype in FLOATS {
        check(gpu, dtype, &[Step::Unary(UnaryOp::Neg), Step::Binary(BinaryOp::Add, 0)], 0).unwrap();
    }
}

/// Checks so many random chains, whose steps hand their bounds on.
pub fn check_random(gpu: &Gpu, cases: u32) {
    let chains = (select(&FLOATS[..]), proptest::collection::vec(step(), 2..7), data_seed());
    crate::check(cases, chains, |(dtype, steps, seed)| check(gpu, dtype, &steps, seed));
}
