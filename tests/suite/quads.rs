//! Four neighbours share one test of whether the hardware is safe. Whichever way they go, each has the CPU's bits.

use fastrand::Rng;
use properties::strategies::data_seed;
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{BinaryOp, DType, Expr, Gpu, Tensor, UnaryOp, bf16, f16};

use crate::gpu;

const QUADS: usize = 1 << 13;
const FLOATS: [DType; 3] = [DType::F32, DType::F16, DType::BF16];
const ARITHMETIC: [BinaryOp; 4] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div];
/// The powers of two at which a test in `quads.wgsl` changes its answer, for one operand or for two alike.
const EDGES: [i32; 16] = [-149, -126, -103, -63, -24, -14, -7, 0, 0, 3, 8, 15, 17, 63, 100, 126];

/// Quads of like size, so that all four elements often pass a test narrowly or fail it narrowly.
fn operand(random: &mut Rng) -> Vec<f32> {
    let mut quad = || {
        let centre = random.choice(EDGES).unwrap() + random.i32(-2..=2);
        [(); 4].map(|()| {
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
    (0..QUADS).flat_map(|_| quad()).collect()
}

fn rounded(value: f32, dtype: DType) -> f32 {
    match dtype {
        DType::F16 => f16::from_f32(value).into(),
        DType::BF16 => bf16::from_f32(value).into(),
        _ => value,
    }
}

fn upload(gpu: &Gpu, values: &[f32], dtype: DType) -> Tensor {
    gpu.tensor(values, [values.len()]).unwrap().cast(dtype).eval().unwrap()
}

/// The result is stored in its own type first, so that no shortcut through the widening cast is taken.
fn bits(expr: Expr) -> Vec<u32> {
    let widened = expr.eval().unwrap().cast(DType::F32).eval().unwrap();
    widened.view_as(DType::U32).unwrap().to_vec().unwrap()
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// With this input on the right.
    Binary(BinaryOp, usize),
    /// With this input on the left.
    Reflected(BinaryOp, usize),
    Scalar(BinaryOp, f32),
    Root,
    /// To this type and back.
    Through(DType),
}

fn step() -> impl Strategy<Value = Step> {
    let op = || select(&ARITHMETIC[..]);
    let scalar = select(&[0.0, -0.0, 0.3, -7.0, 1e-30, 1e30, 1e-40, f32::NEG_INFINITY][..]);
    prop_oneof![
        3 => (op(), 0..3usize).prop_map(|(op, input)| Step::Binary(op, input)),
        2 => (op(), 0..3usize).prop_map(|(op, input)| Step::Reflected(op, input)),
        1 => (op(), scalar).prop_map(|(op, scalar)| Step::Scalar(op, scalar)),
        1 => Just(Step::Root),
        1 => select(&FLOATS[..]).prop_map(Step::Through),
    ]
}

impl Step {
    fn on_gpu(self, latest: Expr, inputs: &[Tensor; 3]) -> Expr {
        match self {
            Self::Binary(op, input) => Expr::binary(op, latest, &inputs[input]),
            Self::Reflected(op, input) => Expr::binary(op, &inputs[input], latest),
            Self::Scalar(op, scalar) => Expr::binary(op, latest, scalar),
            Self::Root => latest.abs().sqrt(),
            Self::Through(dtype) => latest.cast(dtype).cast(inputs[0].dtype()),
        }
    }

    fn on_cpu(self, latest: f32, inputs: [f32; 3]) -> f32 {
        let apply = |op, a: f32, b: f32| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            _ => a / b,
        };
        match self {
            Self::Binary(op, input) => apply(op, latest, inputs[input]),
            Self::Reflected(op, input) => apply(op, inputs[input], latest),
            Self::Scalar(op, scalar) => apply(op, latest, scalar),
            Self::Root => latest.abs().sqrt(),
            Self::Through(dtype) => rounded(latest, dtype),
        }
    }
}

fn check_chain(gpu: &Gpu, dtype: DType, steps: &[Step], seed: u64) -> Result<(), TestCaseError> {
    let random = &mut Rng::with_seed(seed);
    let host = [(); 3].map(|()| operand(random));
    let inputs = host.each_ref().map(|values| upload(gpu, values, dtype));
    let chain = steps.iter().fold(Expr::from(&inputs[0]), |latest, step| step.on_gpu(latest, &inputs));
    for (index, given) in bits(chain).into_iter().enumerate() {
        let operands = host.each_ref().map(|values| rounded(values[index], dtype));
        let want = steps.iter().fold(operands[0], |latest, step| rounded(step.on_cpu(latest, operands), dtype));
        let given = f32::from_bits(given);
        let is_right = given.to_bits() == want.to_bits() || (given.is_nan() && want.is_nan());
        prop_assert!(is_right, "{operands:?} give {given:?}, not {want:?}");
    }
    Ok(())
}

#[test]
fn each_operation_has_the_cpus_bits_on_both_sides_of_its_test() {
    for dtype in FLOATS {
        for step in ARITHMETIC.map(|op| Step::Binary(op, 1)).into_iter().chain([Step::Root]) {
            (0..4).for_each(|seed| check_chain(gpu(), dtype, &[step], seed).unwrap());
        }
    }
}

#[test]
fn so_has_a_chain_whose_steps_hand_their_bounds_on() {
    let chains = (select(&FLOATS[..]), proptest::collection::vec(step(), 2..6), data_seed());
    check_on(Device::unlimited(), 48, chains, |gpu, (dtype, steps, seed)| check_chain(gpu, dtype, &steps, seed));
}

#[test]
fn no_function_depends_on_its_neighbours() {
    let random = &mut Rng::with_seed(1);
    let host = [(); 2].map(|()| operand(random));
    // With a NaN in every other place, no quad takes the quick way.
    let spoilt = host.each_ref().map(|values| Vec::from_iter(values.iter().flat_map(|&value| [value, f32::NAN])));
    let functions: [fn(&[Tensor; 2]) -> Expr; 9] = [
        |[a, _]| Expr::unary(UnaryOp::Silu, a),
        |[a, _]| a.sin(),
        |[a, _]| a.cos(),
        |[a, _]| a.tan(),
        |[a, _]| a.exp2(),
        |[a, _]| a.gelu(),
        |[a, _]| a.gelu_tanh(),
        |[a, b]| a.abs().pow(b),
        |[a, b]| (a * b).tanh() * a.exp() + b.sigmoid(),
    ];
    let mut faults = Vec::new();
    for (number, function) in functions.into_iter().enumerate() {
        for dtype in FLOATS {
            let [alone, beside_nan] = [&host, &spoilt]
                .map(|host| bits(function(&host.each_ref().map(|values| upload(gpu(), values, dtype)))));
            faults.extend((0..alone.len()).find(|&at| alone[at] != beside_nan[2 * at]).map(|at| {
                let (operands, results) = ([host[0][at], host[1][at]], [alone[at], beside_nan[2 * at]]);
                format!("function {number} of {operands:?} in {dtype} gives {results:08x?}")
            }));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
