//! Small tensors have one set of kernels for each expression, whatever their shapes and layouts.

use stridewise::DType::{F16, F32, I64, U8};
use stridewise::boxes::{self, Overlap};
use stridewise::{Axes, DType, Expr, Gpu, Result, Tensor};

const LENGTHS: [usize; 9] = [5, 1, 2, 3, 4, 16, 33, 64, 250];

fn numbers(gpu: &Gpu, shape: &[usize], dtype: DType) -> Tensor {
    let values: Vec<_> = (0..shape.iter().product()).map(|at: usize| (at * 37 % 11) as f32 + 1.0).collect();
    gpu.tensor(&values, shape).unwrap().cast(dtype).eval().unwrap()
}

/// A matrix in two types, a transposed one, a row and a column.
struct Operands {
    x: Tensor,
    half: Tensor,
    turned: Tensor,
    row: Tensor,
    column: Tensor,
}

impl Operands {
    fn new(gpu: &Gpu, [n, m]: [usize; 2]) -> Self {
        let [x, turned, row, column] = [&[n, m][..], &[m, n], &[m], &[n, 1]].map(|shape| numbers(gpu, shape, F32));
        Self { x, half: numbers(gpu, &[n, m], F16), turned: turned.transpose(0, 1).unwrap(), row, column }
    }
}

type Formula = fn(&Operands) -> Result<Tensor>;

const FORMULAS: [(&str, Formula); 17] = [
    ("broadcast", |it| (&it.x * &it.row + &it.column).eval()),
    ("transposed", |it| (&it.half + &it.turned).cast(U8).eval()),
    ("moved", |it| (it.row.to_contiguous()? * &it.x).eval()),
    ("in place", |it| it.half.assign(&it.half * &it.column).map(|()| it.half.clone())),
    ("sum of rows", |it| ((&it.x * &it.row).sum(1) * 2).eval()),
    ("sum of columns", |it| (&it.half * &it.column).sum(0).cast(F16).eval()),
    ("epilogue", |it| (it.x.mean(Axes::kept(1)) + &it.column).sqrt().eval()),
    ("argmax", |it| it.turned.argmax(1).eval()),
    ("range", |it| (it.x.max(0) - it.x.min(0)).eval()),
    ("softmax", |it| it.half.softmax(1).eval()),
    ("softmax of columns", |it| it.x.softmax(0).eval()),
    ("logsumexp", |it| it.x.logsumexp(1).eval()),
    ("variance", |it| it.x.var(1, 0).eval()),
    ("layer norm", |it| (it.x.layer_norm(1, 1e-5) * &it.row).eval()),
    ("centred twice", |it| (&it.x - it.x.mean(Axes::kept(1)) - it.x.mean(Axes::kept(0))).eval()),
    ("take", |it| Expr::from(&it.x).take(1, it.row.cast(I64), 0).eval()),
    ("concat", |it| Tensor::concat(1, [&it.x * 2, &it.turned + 1])),
];

#[test]
fn an_expression_compiles_only_for_its_first_shape_and_has_the_specialised_kernels_bits() {
    let (gpu, mut stalls) = (Gpu::new().unwrap(), Vec::new());
    for (number, shape) in LENGTHS.into_iter().flat_map(|n| LENGTHS.map(|m| [n, m])).enumerate() {
        for (name, formula) in FORMULAS {
            let operands = Operands::new(&gpu, shape);
            let before = gpu.counters().pipelines_compiled;
            let result = formula(&operands).unwrap();
            stalls.extend((number > 0 && gpu.counters().pipelines_compiled > before).then_some((name, shape)));
            if shape[0] == 33 && shape[1] % 63 == 1 {
                let specialised = formula(&Operands::new(crate::gpu(), shape)).unwrap();
                assert_eq!(result.to_bytes().unwrap(), specialised.to_bytes().unwrap(), "{name} of {shape:?}");
            }
        }
    }
    assert_eq!(stalls, []);
}

#[test]
fn a_tracker_compiles_only_in_its_first_frame() -> Result<()> {
    let gpu = Gpu::new()?;
    let mut compiled = Vec::new();
    for [n, m] in LENGTHS.into_iter().flat_map(|n| LENGTHS.map(|m| [n, m])) {
        let overlaps = boxes::overlaps(&numbers(&gpu, &[n, 4], F32), &numbers(&gpu, &[m, 4], F32), Overlap::iou())?;
        let cost = (1.0 - overlaps * numbers(&gpu, &[m], F32)).eval()?;
        cost.argmin(0).eval()?;
        cost.argmin(1).eval()?.to_vec::<i64>()?;
        compiled.push(gpu.counters().pipelines_compiled);
    }
    assert_eq!(compiled.first(), compiled.last());
    Ok(())
}

#[test]
fn attention_over_a_growing_cache_has_few_kernels() -> Result<()> {
    let gpu = Gpu::new()?;
    let (cache, query) = (gpu.zeros([12, 2048, 64], F16)?, gpu.zeros([12, 1, 64], F16)?);
    let all = gpu.zeros([12 * 2048], F32)?;
    let before = gpu.counters().pipelines_compiled;
    for length in 1..=2048 {
        let (seen, scores) = (cache.slice(1, ..length)?, all.slice(0, ..12 * length)?.reshape([12, length])?);
        ((query.cast(F32) * &seen).sum(2) * 0.125).compile()?;
        scores.softmax(1).compile()?;
        (scores.unsqueeze(2)? * &seen).sum(1).cast(F16).compile()?;
    }
    let kernels = gpu.counters().pipelines_compiled - before;
    assert!(kernels <= 9, "{kernels} kernels");
    Ok(())
}

/// Mesa's search from a branch back to the scalars would take exponential time here, unless it is cut short.
#[test]
fn a_long_chain_on_scalars_alone_compiles() -> Result<()> {
    for gpu in [&Gpu::new()?, crate::gpu()] {
        let x = gpu.full([64], 1f32)?;
        let chain = |start: Expr| (&x * start.tanh().erf().gelu().exp().sin()).eval()?.to_vec::<f32>();
        assert_eq!(chain(Expr::constant(0.5, F32))?, chain(gpu.full([], 0.5f32)?.into())?);
        assert_eq!(chain(gpu.iota([1, 1], 0, F32))?, chain(gpu.full([], 0f32)?.into())?);
    }
    Ok(())
}
