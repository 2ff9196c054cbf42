//! The kernels that the other tests check, and the proof that no kind is missing. Operations are listed from their
//! table and hand-written kernels from their declarations, so a new one joins by itself.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use smallvec::smallvec;

use super::reductions::every_reduction;
use super::scans::{SCAN_METHODS, every_scan};
use crate::api::Expr;
use crate::api::expr::node::{Action, Node, Operation};
use crate::plan::{Access, Footprint, Grid, Role, Space, Target, Traversal};
use crate::shader::linker::split;
use crate::shader::{Elementwise, HandWritten, KernelKey, KernelSource, Program, SortEntry, Step, Value};
use crate::types::tuning::{DISPATCH_WORK, HELD_WORDS, SOFTWARE_UNROLL_BUDGET, UNROLL_BUDGET};
use crate::types::{
    BinaryOp, BoxFormat, Comparison, DType, FloatFeatures, Layout, Limits, Measure, Op, Picking, Precision, UnaryOp,
};

pub struct Listing {
    pub label: String,
    pub wgsl: String,
}

pub static KERNELS: LazyLock<Vec<Listing>> = LazyLock::new(|| {
    let mut elementwise = Vec::from(rolled());
    // With no budget, as for a table, elements are computed one by one.
    elementwise.extend(every_operation(DType::F32, 0));
    elementwise.extend(ONE_OF_EACH_SIZE.map(sharing_a_binding));
    elementwise.extend(ONE_OF_EACH_SIZE.map(generic_copy));
    // A GPU gets longer kernels than a software adapter does.
    for unroll_budget in [UNROLL_BUDGET, SOFTWARE_UNROLL_BUDGET] {
        elementwise.extend(DType::ALL.iter().flat_map(|&dtype| every_operation(dtype, unroll_budget)));
        elementwise.extend(every_walk(unroll_budget));
        elementwise.extend(every_lookup(unroll_budget));
    }
    for dtype in [DType::F32, DType::F16] {
        let portable = |kernel| Elementwise { features: FloatFeatures::NONE, ..kernel };
        elementwise.extend(every_operation(dtype, UNROLL_BUDGET).into_iter().map(portable));
    }
    let hand_written = KernelSource::ALL.iter().flat_map(|&source| every_variant(source)).map(KernelKey::HandWritten);
    let mut seen_keys = HashSet::new();
    let keys = elementwise
        .into_iter()
        .map(KernelKey::Elementwise)
        .chain(hand_written)
        .chain(every_reduction().into_iter().map(KernelKey::Reduce))
        .filter(|key| seen_keys.insert(key.clone()));
    let mut kernels: Vec<_> = keys.map(|key| Listing { label: key.label(), wgsl: key.wgsl().unwrap() }).collect();
    kernels.extend(every_scan());
    kernels.push(Listing { label: "progress".into(), wgsl: crate::shader::progress().wgsl });
    let probes = [false, true].map(|fma_steps| crate::shader::probes::wgsl(fma_steps).unwrap());
    kernels.extend(probes.map(|wgsl| Listing { label: "probes".into(), wgsl }));
    let mut seen = HashSet::new();
    kernels.retain(|kernel| seen.insert(kernel.wgsl.clone()));
    kernels
});

/// A source in every variant, and with every type of tensor behind each accessor.
fn every_variant(source: KernelSource) -> Vec<HandWritten> {
    // The aligned kernel stands in for the pairwise one in `f64`.
    let precisions: &[_] =
        if source == KernelSource::Pairwise { &[Precision::F32] } else { &[Precision::F32, Precision::F64] };
    precisions.iter().flat_map(|&precision| variants_in(source, precision)).collect()
}

fn is_called_with(source: KernelSource, Comparison { measure, format, offset, .. }: Comparison) -> bool {
    match source {
        _ if !measure.suits(format) || (format.is_rotated() && offset != 0) => false,
        KernelSource::Pairwise => !format.is_rotated(),
        KernelSource::PairwiseSparse => format.is_rotated(),
        _ => true,
    }
}

fn variants_in(source: KernelSource, precision: Precision) -> Vec<HandWritten> {
    let signature = source.signature().unwrap();
    let typed: Vec<_> =
        signature.bindings.iter().filter_map(|it| Some((it.value?, it.declared.is_written()))).collect();
    let comparisons: Vec<_> = (Measure::ALL.iter())
        .flat_map(|&measure| BoxFormat::ALL.iter().map(move |&format| (measure, format)))
        .flat_map(|(measure, format)| [0, 1].map(|offset| Comparison { measure, format, offset, precision }))
        .filter(|&comparison| is_called_with(source, comparison))
        .map(|comparison| Some(comparison.into()))
        .collect();
    let variants = match signature.open_type {
        Some("Number") => comparisons,
        Some("Partial") => SCAN_METHODS.map(|method| Some(method.into())).into(),
        Some(_) => vec![Some(SortEntry::Narrow.into()), Some(SortEntry::Wide.into())],
        None => vec![None],
    };
    let as_written =
        HandWritten { source, stored: typed.iter().map(|&(value, _)| value).collect(), variant: variants[0] };
    // No complex number is cast to a real type.
    let with_type = |&dtype: &DType| {
        let stored =
            typed.iter().map(|&(value, is_written)| if dtype == DType::C64 && !is_written { value } else { dtype });
        HandWritten { stored: stored.collect(), ..as_written.clone() }
    };
    let each_variant = variants.iter().map(|&variant| HandWritten { variant, ..as_written.clone() });
    each_variant.chain(DType::ALL.iter().map(with_type)).collect()
}

pub const TARGET: Target = Target {
    limits: Limits::webgpu(),
    features: FloatFeatures::ALL,
    unroll_budget: UNROLL_BUDGET,
    held_words: HELD_WORDS,
    dispatch_work: DISPATCH_WORK,
    generic_len: 0,
};

pub const SHAPE: [usize; 2] = [512, 512];

/// Strides and an offset.
pub type Spacing = ([isize; 2], usize);

pub const DENSE: Spacing = ([512, 1], 0);
pub const TRANSPOSED: Spacing = ([1, 512], 0);
pub const ONE_ROW: Spacing = ([0, 1], 0);
/// The spacings of an output: dense, shifted, padded, stepped and transposed.
const WRITABLE: [Spacing; 5] = [DENSE, ([512, 1], 1), ([513, 1], 0), ([1024, 2], 0), TRANSPOSED];
/// The spacings that only an input can have: one row, one column and one element.
const BROADCAST: [Spacing; 3] = [ONE_ROW, ([1, 0], 0), ([0, 0], 0)];

/// Plans a program. Each operand has the number of its storage beside its spacing.
pub fn plan(
    program: Program,
    shape: [usize; 2],
    operands: impl IntoIterator<Item = (usize, Spacing)>,
    unroll_budget: u32,
) -> (Elementwise, Grid) {
    let footprint = |(dtype, (storage, (strides, offset))): (DType, (usize, Spacing))| {
        let layout = Layout { shape: shape[..].into(), strides: strides[..].into(), offset };
        Footprint::new(&layout, 2, dtype.size(), storage, 1 << 24)
    };
    let mut space = Space::new(&shape, program.operand_types().zip(operands).map(footprint));
    space.operands[..program.outputs.len()].iter_mut().for_each(|output| output.role = Role::Output);
    program.assign_roles(&mut space);
    Elementwise::plan(&Arc::new(program), &mut space, &Target { unroll_budget, ..TARGET }).unwrap()
}

/// One step on inputs of these types.
pub fn one_step(op: Op, dtype: DType, inputs: &[DType]) -> Program {
    let step = Step { op, dtype, operands: (0..inputs.len() as u8).map(Value::Input).collect() };
    Program { inputs: inputs.into(), steps: smallvec![step], outputs: smallvec![Value::Step(0)], ..Program::default() }
}

/// A program for each step of an expression, which may have been rewritten into several.
fn steps_of(node: &Operation) -> Vec<Program> {
    let Action::Instruction(op, dtype) = node.action else { unreachable!() };
    let own = one_step(op, dtype, &node.operands.iter().map(Node::dtype).collect::<Vec<_>>());
    node.operands.iter().filter_map(Node::operation).flat_map(steps_of).chain([own]).collect()
}

fn every_operation(dtype: DType, unroll_budget: u32) -> Vec<Elementwise> {
    // A constant promotes as a tensor does.
    let a = &Expr::constant(1, dtype);
    let exprs = (BinaryOp::ALL.iter().map(|&op| Expr::binary(op, a, a)))
        .chain(UnaryOp::ALL.iter().map(|&op| Expr::unary(op, a)))
        .chain(DType::ALL.iter().map(|&to| a.clone().cast(to)))
        .chain(DType::ALL.iter().map(|&to| a.clone().bitcast(to)))
        .chain([a.clone().select(a, a)]);
    let programs =
        exprs.flat_map(|expr| expr.as_node().ok().and_then(Node::operation).map(steps_of).unwrap_or_default());
    let mul = Op::Binary(BinaryOp::Mul);
    // Beside a 16-bit float, a scalar is an `f32`.
    let mut scaled = one_step(mul, dtype, &[dtype]);
    scaled.scalars.push(if dtype.is_half() { DType::F32 } else { dtype });
    scaled.steps[0].operands.push(Value::Scalar(0));
    // Between two steps, a 16-bit float stays wide.
    let mut chain = scaled.clone();
    chain.steps.push(Step { op: mul, dtype, operands: smallvec![Value::Step(0), Value::Input(0)] });
    chain.outputs[0] = Value::Step(1);
    // A bound that all elements share has functions of its own.
    let bounded =
        [BinaryOp::Maximum, BinaryOp::Minimum].map(|op| step_with_scalars(Op::Binary(op), dtype, &[dtype], &[dtype]));
    let mut clamp = bounded[0].clone();
    clamp.steps.push(Step { operands: smallvec![Value::Step(0), Value::Scalar(0)], ..bounded[1].steps[0].clone() });
    clamp.outputs[0] = Value::Step(1);
    let bounded = bounded.into_iter().chain([clamp]).filter(|_| dtype == DType::F32);
    let apart = || (0..).map(|storage| (storage, DENSE));
    let mut kernels: Vec<_> = programs
        .chain([scaled, chain])
        .chain(bounded)
        .map(|program| plan(program, SHAPE, apart(), unroll_budget))
        .collect();

    // These kernels work in place, so the output's binding is read too.
    for output in WRITABLE {
        for &other in WRITABLE.iter().chain(&BROADCAST) {
            kernels.push(plan(
                one_step(mul, dtype, &[dtype; 2]),
                SHAPE,
                [(0, output), (0, output), (1, other)],
                unroll_budget,
            ));
        }
        kernels.push(plan(Program::fill(dtype), SHAPE, [(0, output)], unroll_budget));
    }
    kernels.into_iter().map(|(kernel, _)| kernel).collect()
}

/// A walk depends on the size of its elements, but not on their type.
pub const ONE_OF_EACH_SIZE: [DType; 4] = [DType::U8, DType::F16, DType::F32, DType::F64];

/// A copy of the first input, in a kernel that also reads the second.
fn plan_copy(dtype: DType, shape: [usize; 2], operands: [Spacing; 3], unroll_budget: u32) -> Elementwise {
    let program = Program { inputs: smallvec![dtype; 2], ..Program::copy(dtype) };
    plan(program, shape, operands.into_iter().enumerate(), unroll_budget).0
}

fn every_walk(unroll_budget: u32) -> Vec<Elementwise> {
    let mut kernels = Vec::new();
    for (dtype, shape) in ONE_OF_EACH_SIZE.into_iter().flat_map(|dtype| [SHAPE, [512, 3]].map(|shape| (dtype, shape))) {
        for (output, &first) in WRITABLE.iter().flat_map(|&a| WRITABLE.iter().chain(&BROADCAST).map(move |b| (a, b))) {
            kernels.extend(
                [DENSE, TRANSPOSED].map(|second| plan_copy(dtype, shape, [output, first, second], unroll_budget)),
            );
        }
    }
    // A step too long for a pattern.
    for (dtype, output) in ONE_OF_EACH_SIZE.into_iter().flat_map(|dtype| WRITABLE.map(|output| (dtype, output))) {
        kernels.push(plan_copy(dtype, SHAPE, [output, ([4096, 5], 0), DENSE], unroll_budget));
    }
    // A divisor for each column.
    let quotient = one_step(Op::Binary(BinaryOp::Div), DType::F32, &[DType::F32; 2]);
    kernels.push(plan(quotient, SHAPE, [DENSE, DENSE, ONE_ROW].into_iter().enumerate(), unroll_budget).0);
    // Rows so short that they are unrolled.
    for (dtype, width) in ONE_OF_EACH_SIZE.into_iter().flat_map(|dtype| [2, 3].map(|width| (dtype, width))) {
        let pixels = ([width as isize, 1], 0);
        let beside = |&first| plan_copy(dtype, [512, width], [pixels, first, pixels], unroll_budget);
        kernels.extend(BROADCAST.iter().chain(&[TRANSPOSED]).map(beside));
    }
    kernels
}

/// One step on inputs of the types `inputs`, and then on scalars of the types `scalars`.
fn step_with_scalars(op: Op, dtype: DType, inputs: &[DType], scalars: &[DType]) -> Program {
    let mut program = Program { scalars: scalars.into(), ..one_step(op, dtype, inputs) };
    program.steps[0].operands.extend((0..scalars.len() as u8).map(Value::Scalar));
    program
}

/// The kernels with an input that is not loaded: those that count, and those that read a table.
fn every_lookup(unroll_budget: u32) -> Vec<Elementwise> {
    let apart = |program, shape, spacings: &[Spacing]| {
        plan(program, shape, spacings.iter().copied().enumerate(), unroll_budget).0
    };
    let iota = |dtype| step_with_scalars(Op::Iota, dtype, &[DType::U32], &[DType::U64]);
    let mut kernels = Vec::new();
    let reading = |program| apart(program, SHAPE, &[DENSE, ([0, 0], 0), DENSE]);
    for key in [DType::U8, DType::I8, DType::I16, DType::BF16] {
        kernels.push(apart(iota(key), SHAPE, &[DENSE, ONE_ROW]));
        kernels.extend(ONE_OF_EACH_SIZE.map(|entry| reading(one_step(Op::Lookup, entry, &[entry, key]))));
    }
    kernels.push(apart(iota(DType::I64), SHAPE, &[DENSE, ONE_ROW]));
    let take = Op::Take(Picking { axis: 0, index_axes: 1, fills: true });
    for index in [DType::I8, DType::I64] {
        let taking = |entry| {
            let mut program = step_with_scalars(Op::Load, entry, &[entry, index], &[DType::U32]);
            program.scalars.push(entry);
            let operands = smallvec![Value::Step(0), Value::Input(1), Value::Scalar(1), Value::Scalar(0)];
            program.steps.push(Step { op: take, dtype: entry, operands });
            Program { outputs: smallvec![Value::Step(1)], ..program }
        };
        kernels.extend(ONE_OF_EACH_SIZE.map(taking).map(reading));
    }
    kernels.push(apart(one_step(Op::Random, DType::U64, &[DType::U32; 2]), SHAPE, &[DENSE, DENSE, ([0, 0], 0)]));
    kernels
        .extend([Op::Uniform, Op::Normal].map(|op| apart(one_step(op, DType::U32, &[DType::U32]), SHAPE, &[DENSE; 2])));
    // Rows that a vector passes the end of, and rows that it holds several of.
    for (width, count) in [301, 2].into_iter().flat_map(|width| BROADCAST.map(|count| (width, count))) {
        kernels.push(apart(iota(DType::U8), [512, width], &[([width as isize, 1], 0), count]));
    }
    kernels
}

/// Outputs of two sizes in one binding.
fn sharing_a_binding(dtype: DType) -> Elementwise {
    let outputs = smallvec![Value::Input(0), Value::Input(1)];
    let program = Program { inputs: smallvec![dtype, DType::U8], outputs, ..Program::default() };
    plan(program, SHAPE, [(0, DENSE), (0, ([512, 1], 1 << 22)), (1, DENSE), (2, DENSE)], UNROLL_BUDGET).0
}

fn generic_copy(dtype: DType) -> Elementwise {
    let footprint = |storage| Footprint::new(&Layout::contiguous(&[9]), 1, dtype.size(), storage, 1 << 24);
    let mut space = Space::new(&[9], [footprint(0).into_output(), footprint(1)]);
    Elementwise::plan(&Arc::new(Program::copy(dtype)), &mut space, &Target { generic_len: 9, ..TARGET }).unwrap().0
}

/// A kernel for each traversal, with no budget for copies of the code.
fn rolled() -> [Elementwise; 3] {
    [DENSE, ONE_ROW, TRANSPOSED].map(|second| plan_copy(DType::U8, SHAPE, [DENSE, DENSE, second], 0))
}

/// For each operand of each kernel: the traversal, whether it is written, its access and its size.
fn accesses(kernels: &[Elementwise]) -> HashSet<(Traversal, bool, Discriminant<Access>, usize)> {
    let mut found = HashSet::new();
    for kernel in kernels {
        for (index, (dtype, &access)) in kernel.program.operand_types().zip(&kernel.walk.access).enumerate() {
            found.insert((
                kernel.walk.traversal,
                index < kernel.program.outputs.len(),
                discriminant(&access),
                dtype.size(),
            ));
        }
    }
    found
}

#[test]
fn it_has_every_access_that_random_layouts_reach_in_each_traversal() {
    let (mut kernels, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for _ in 0..4000 {
        let dtype = random.choice(ONE_OF_EACH_SIZE).unwrap();
        let shape = [(); 2].map(|()| random.choice([1, 2, 3, 8, 33, 64, 300, 512]).unwrap());
        let operands = [false, true, true].map(|may_broadcast| {
            let (fastest, step) = (random.usize(..2), random.choice([1, 1, 1, 2]).unwrap());
            let mut strides = [(step * shape[fastest] + random.choice([0, 0, 1, 16]).unwrap()) as isize; 2];
            strides[fastest] = step as isize;
            let strides = strides.map(|stride| if may_broadcast && random.u8(..5) == 0 { 0 } else { stride });
            (strides, random.choice([0, 0, 1, 4]).unwrap())
        });
        kernels.push(plan_copy(dtype, shape, operands, UNROLL_BUDGET));
    }
    let (reached, listed) = (accesses(&kernels), accesses(&every_walk(UNROLL_BUDGET)));
    assert!(reached.len() > 60, "the random layouts reach only {reached:?}");
    assert!(reached.is_subset(&listed), "no kernel has {:?}", reached.difference(&listed));
}

#[test]
fn it_has_kernels_that_compute_their_elements_in_a_loop() {
    assert!(rolled().iter().all(|kernel| kernel.is_rolled));
}

/// The text of each WGSL file under a folder.
fn texts(folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    let shaders = files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    let own = shaders.map(|path| std::fs::read_to_string(path).unwrap());
    own.chain(folders.iter().flat_map(|folder| texts(folder))).collect()
}

#[test]
fn it_has_every_declaration_of_every_file_word_for_word() {
    let used: HashSet<_> = KERNELS.iter().flat_map(|kernel| split(&kernel.wgsl)).collect();
    let files = texts(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/wgsl")));
    assert!(files.len() > KernelSource::ALL.len());
    let unused: Vec<_> = files.iter().flat_map(|text| split(text)).filter(|text| !used.contains(text)).collect();
    assert!(unused.is_empty(), "no kernel has:\n{}", unused.concat());
}
