//! An expression is one pass, with the bits of its operations one by one.

use std::cell::Cell;

use fastrand::Rng;
use oracles::answer::Value;
use properties::Device;
use properties::check;
use properties::strategies::data_seed;
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{BinaryOp, Complex32, DType, ErrorKind, Expr, Gpu, Limits, Tensor, UnaryOp, interop};

use crate::{limited, values, vector};

const INPUTS: usize = 4;
const SIDE: usize = 40;
/// The last values of a program, which are evaluated together.
const RESULTS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum View {
    Square,
    Transposed,
    OneRow,
}

fn input() -> impl Strategy<Value = (DType, View)> {
    use DType::*;
    let view = prop_oneof![4 => Just(View::Square), 1 => Just(View::Transposed), 1 => Just(View::OneRow)];
    (select(&[F32, F32, F32, F16, F16, BF16, U8, I8, I32, I64, Bool, F64, C64]), view)
}

fn upload(gpu: &Gpu, (dtype, view): (DType, View), random: &mut Rng) -> stridewise::Result<Tensor> {
    let mut number = || match random.u8(..8) {
        0 => [0.0, -0.0, f64::INFINITY, f64::NAN, 1e-40, 3e38, 6e-6, 1.0][random.usize(..8)],
        _ => random.f64() * 20.0 - 6.0,
    };
    let square = if dtype == DType::C64 {
        let host: Vec<_> = (0..SIDE * SIDE).map(|_| Complex32::new(number() as f32, number() as f32)).collect();
        gpu.tensor(&host, [SIDE, SIDE])?
    } else {
        let host: Vec<_> = (0..SIDE * SIDE).map(|_| number()).collect();
        gpu.tensor(&host, [SIDE, SIDE])?.cast(dtype).eval()?
    };
    match view {
        View::Square => Ok(square),
        View::Transposed => square.transpose(0, 1),
        View::OneRow => square.index_axis(0, 3),
    }
}

/// An earlier value, counted back from the latest, and round again past the first input.
#[derive(Clone, Copy, Debug)]
struct Back(usize);

/// An operation on the latest value.
#[derive(Clone, Copy, Debug)]
enum Step {
    Unary(UnaryOp),
    Cast(DType),
    WithScalar(BinaryOp),
    /// The latest value is the left operand.
    Binary(BinaryOp, Back),
    /// The latest value is the right operand.
    Reflected(BinaryOp, Back),
    /// The latest value is the mask.
    Select(Back, Back),
}

fn step() -> impl Strategy<Value = Step> {
    // These come more often, since they are what a compiler would contract or reorder.
    let arithmetic = || select(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div]);
    let back = || (0..12usize).prop_map(Back);
    prop_oneof![
        1 => select(UnaryOp::ALL).prop_map(Step::Unary),
        1 => select(DType::ALL).prop_map(Step::Cast),
        1 => arithmetic().prop_map(Step::WithScalar),
        3 => (select(BinaryOp::ALL), back()).prop_map(|(op, other)| Step::Binary(op, other)),
        3 => (arithmetic(), back()).prop_map(|(op, other)| Step::Reflected(op, other)),
        1 => (back(), back()).prop_map(|(yes, no)| Step::Select(yes, no)),
    ]
}

impl Back {
    fn of<T: Clone>(self, values: &[T]) -> T {
        values[values.len() - 1 - self.0 % values.len()].clone()
    }
}

impl Step {
    fn apply(self, values: &[Expr]) -> Expr {
        let latest = Back(0).of(values);
        match self {
            Self::Unary(op) => Expr::unary(op, latest),
            Self::Cast(dtype) => latest.cast(dtype),
            Self::WithScalar(op) => Expr::binary(op, latest, 0.1),
            Self::Binary(op, other) => Expr::binary(op, latest, other.of(values)),
            Self::Reflected(op, other) => Expr::binary(op, other.of(values), latest),
            Self::Select(yes, no) => latest.select(yes.of(values), no.of(values)),
        }
    }

    /// Whether the rules for types refuse it, which is known without building it.
    fn is_ill_typed(self, types: &[DType]) -> bool {
        let latest = Back(0).of(types);
        match self {
            Self::Unary(op) => op.result_type(latest).is_err(),
            Self::Cast(dtype) => latest == DType::C64 && !matches!(dtype, DType::C64 | DType::Bool),
            Self::WithScalar(_) => false,
            Self::Binary(op, other) => op.result_type(latest, other.of(types)).is_err(),
            Self::Reflected(op, other) => op.result_type(other.of(types), latest).is_err(),
            Self::Select(yes, no) => yes.of(types).promote(no.of(types)).is_err(),
        }
    }
}

/// Each value of a program as an expression, and as computed step by step.
#[derive(Default)]
struct Program {
    fused: Vec<Expr>,
    stepwise: Vec<Expr>,
    types: Vec<DType>,
}

impl Program {
    fn push(&mut self, fused: Expr, computed: Tensor) {
        self.types.push(computed.dtype());
        self.fused.push(fused);
        self.stepwise.push(computed.into());
    }

    /// An ill-typed step adds nothing, and must be refused in the same words both ways. No other step may fail.
    fn take_step(&mut self, step: Step) -> Result<(), TestCaseError> {
        let (fused, stepwise) = (step.apply(&self.fused), step.apply(&self.stepwise));
        if step.is_ill_typed(&self.types) {
            let [fused, stepwise] =
                [fused, stepwise].map(|expr| expr.eval().err().map(|error| (error.kind(), error.to_string())));
            prop_assert!(matches!(stepwise, Some((ErrorKind::DType, _))), "{step:?} gave {stepwise:?}");
            prop_assert_eq!(fused, stepwise);
        } else {
            self.push(fused, stepwise.eval()?);
        }
        Ok(())
    }

    fn check_values_from(&self, first: usize) -> Result<(), TestCaseError> {
        for (fused, stepwise) in Expr::eval_all(self.fused[first..].to_vec())?.iter().zip(&self.stepwise[first..]) {
            let stepwise = stepwise.clone().eval()?;
            prop_assert_eq!((fused.dtype(), fused.shape()), (stepwise.dtype(), stepwise.shape()));
            let (dtype, bytes) = (fused.dtype(), [fused.to_bytes()?, stepwise.to_bytes()?]);
            let [fused, stepwise] =
                bytes.each_ref().map(|bytes| bytes.chunks(dtype.size()).map(|bytes| Value::from_bytes(dtype, bytes)));
            if let Some((fused, stepwise)) = fused.zip(stepwise).find(|(fused, stepwise)| fused != stepwise) {
                return Err(TestCaseError::fail(format!("fused it is {fused:?}, but step by step {stepwise:?}")));
            }
        }
        Ok(())
    }
}

#[test]
fn fused_and_unfused_results_are_equal_bit_for_bit() {
    let (unlimited, few_bindings) = (Device::unlimited(), Device::limited(Limits::webgpu().with_bindings(4)));
    let (refused_steps, complex_results) = (Cell::new(0), Cell::new(0));
    let (steps, inputs) = (proptest::collection::vec(step(), 1..=13), proptest::array::uniform::<_, INPUTS>(input()));
    check(40, (steps, inputs, any::<bool>(), data_seed()), |(steps, inputs, has_few_bindings, data_seed)| {
        let device = if has_few_bindings { &few_bindings } else { &unlimited };
        device.run(|gpu| {
            let random = &mut Rng::with_seed(data_seed);
            let mut program = Program::default();
            for input in inputs {
                let input = upload(gpu, input, random)?;
                program.push((&input).into(), input);
            }
            steps.iter().try_for_each(|&step| program.take_step(step))?;
            let first_result = INPUTS.max(program.types.len() - RESULTS);
            refused_steps.update(|count| count + INPUTS + steps.len() - program.types.len());
            complex_results.update(|count| count + usize::from(program.types[first_result..].contains(&DType::C64)));
            program.check_values_from(first_result)
        })
    });
    assert!(refused_steps.get() > 0 && complex_results.get() > 0, "the cases miss type errors or complex results");
}

#[test]
fn usual_fusions_are_one_dispatch() {
    let gpu = Gpu::new().unwrap();
    let (a, b) = (gpu.tensor(&[-7.0f32, 7.0], [2]).unwrap(), gpu.tensor(&[2.0f32, 0.0], [2]).unwrap());
    assert_eq!(values::<f32>((&a + &b).relu()), [0.0, 7.0]);
    assert_eq!(values::<f32>(&a * b.silu())[1], 0.0);
    let (quotient, remainder) = a.divmod(2).unwrap();
    assert_eq!([quotient, remainder].map(|result| result.to_vec::<f32>().unwrap()), [[-4.0, 3.0], [1.0, 1.0]]);
    assert_eq!(gpu.counters().dispatches, 3);

    let (x, z) = (gpu.full([2], 7.0f64).unwrap(), gpu.zeros([2], DType::C64).unwrap());
    for expr in [x.floor_div(2).relu(), (x.exp() + x.sqrt()).log(), (0..20).fold(Expr::from(&z), |sum, _| sum + &z)] {
        assert_eq!(expr.explain().unwrap().dispatches(), 1);
    }
    let before = gpu.counters().dispatches;
    x.divmod(2).unwrap();
    assert_eq!(gpu.counters().dispatches, before + 1);
}

#[test]
fn what_is_used_twice_is_loaded_and_computed_once() {
    let x = vector(&[1.0f32]);
    let shared = (&x + 1).exp();
    let plan = (&shared * &shared + x.log() * x.log()).explain().unwrap();
    // A GPU's kernel computes four elements at a time, so count the calls for the first and those for all four.
    let count = |text: String| plan.kernels[0].wgsl.matches(&text).count();
    let calls = |function: &str| count(format!("_0 = {function}(")) + count(format!("= {function}_quad("));
    assert_eq!((calls("f32_exp"), calls("f32_log")), (1, 1));
    assert!(plan.kernels[0].label.contains("(f32) -> f32"), "{plan}");
    assert!(!plan.kernels[0].wgsl.contains("f64_"));
}

#[test]
fn many_inputs_split_by_themselves() {
    let gpu = limited(Limits::tiny());
    let terms = (0..50).map(|index| Expr::from(gpu.full([3], index).unwrap()));
    assert_eq!(values::<i32>(terms.reduce(|sum, term| term + sum).unwrap()), [1225; 3]);
}

#[test]
fn long_chains_need_little_stack_and_few_kernels() {
    let on_a_small_stack = std::thread::Builder::new().stack_size(512 << 10).spawn(|| {
        let gpu = Gpu::new().unwrap();
        let x = gpu.tensor(&[1u32, 2], [2]).unwrap();
        let chain = (0..50_000).fold(Expr::from(&x), |chain, _| chain * 3 + &x);
        let want = [1u32, 2].map(|x| (0..50_000).fold(x, |chain, _| chain.wrapping_mul(3).wrapping_add(x)));
        assert_eq!(values::<u32>(&chain), want);
        drop(chain);

        let doubled = (0..64).fold(x.cast(DType::F32), |sum, _| &sum + &sum);
        assert_eq!(values::<f32>(doubled), [2f32.powi(64), 2f32.powi(65)]);
        assert!(gpu.counters().pipelines_compiled < 10 && gpu.counters().buffers_created < 10);
    });
    on_a_small_stack.unwrap().join().unwrap();
}

#[test]
fn only_an_input_that_nothing_else_holds_gives_up_its_buffer() {
    let gpu = Gpu::builder().pool_capacity(0).build().unwrap();
    let fresh = || gpu.tensor(&[1, 2, 3, 4], [2, 2]).unwrap();
    let creates = |expr: Expr, want: [i32; 4]| {
        let before = gpu.counters().buffers_created;
        assert_eq!(values::<i32>(expr), want);
        gpu.counters().buffers_created - before
    };
    assert_eq!(creates(fresh() + 1, [2, 3, 4, 5]), 0);
    let transposed = fresh().transpose(0, 1).unwrap();
    assert_eq!(creates(transposed + 1, [2, 4, 3, 5]), 1);

    let held = fresh();
    assert_eq!(creates(held.clone() + 1, [2, 3, 4, 5]), 1);
    assert_eq!(creates(held.reshape([4]).unwrap() + 1, [2, 3, 4, 5]), 1);
    let reused = held + 1;
    assert_eq!((creates(reused.clone(), [2, 3, 4, 5]), creates(reused, [2, 3, 4, 5])), (1, 0));

    let exported = fresh();
    let buffer = interop::buffers(&exported).unwrap().remove(0);
    let wrapped = || interop::wrap(&gpu, &buffer, DType::I32, [4], [1], 0).unwrap();
    assert_eq!((creates(exported + 1, [2, 3, 4, 5]), creates(wrapped() + 1, [2, 3, 4, 5])), (1, 1));
    assert_eq!(wrapped().to_vec::<i32>().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn new_sizes_and_scalars_compile_nothing() {
    let gpu = Gpu::new().unwrap();
    let storage = gpu.full([1 << 14], 3).unwrap();
    let mut random = Rng::with_seed(6);
    let mut compiled_after = |rounds, longest| {
        for _ in 0..rounds {
            let (rows, columns) = (random.usize(1..=longest), random.usize(1..=longest));
            let scalar = random.i32(-1000..1000);
            let matrix = storage.slice(0, ..rows * columns).unwrap().reshape([rows, columns]).unwrap();
            let result = values::<i32>(matrix * storage.slice(0, ..columns).unwrap() + scalar);
            assert_eq!(result, vec![9 + scalar; rows * columns]);
        }
        gpu.counters().pipelines_compiled
    };
    // Sides of up to 4 meet every traversal: one row, one column, and rows that are or are not whole vectors.
    let met = compiled_after(200, 4);
    assert_eq!(compiled_after(1000, 128), met);
    assert!(met <= 6, "{met}");
}
