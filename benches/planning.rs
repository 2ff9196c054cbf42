//! What planning and kernel assembly cost on the host: `cargo bench --bench planning`. No kernel runs.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use stridewise::{DType, Expr, Gpu, Limits, Result, Tensor};

fn cases(gpu: &Gpu) -> Result<Vec<(&'static str, Expr)>> {
    let (a, b) = (gpu.zeros([256, 256], DType::F32)?, gpu.zeros([256, 256], DType::F32)?);
    let wide = gpu.zeros([256], DType::F64)?;
    let deep = gpu.zeros([2; 16], DType::U8)?;
    let outer = |bits: u32| Ok(a.as_strided([1 << (bits - 16), 1], [0, 0], 0)? + b.reshape([1 << 16])?);
    Ok(vec![
        ("add", &a + &b),
        ("add a transpose", &a + b.transpose(0, 1)?),
        ("five fused operations", five_operations(&a, &b)?),
        ("rank 16", &deep + deep.permute((0..16).rev().collect::<Vec<_>>())?),
        ("pow in f64", wide.pow(&wide)),
        ("2^32 results", outer(32)?),
        ("2^36 results", outer(36)?),
    ])
}

fn five_operations(a: &Tensor, b: &Tensor) -> Result<Expr> {
    Ok(((a * b.index_axis(0, 0)? + b) * 0.5).maximum(b) - a)
}

fn host(criterion: &mut Criterion) {
    let gpu = Gpu::builder().limits(Limits::webgpu()).build().expect("an adapter");
    let a = gpu.zeros([256, 256], DType::F32).expect("a small tensor");
    criterion.bench_function("build/five operations", |bencher| bencher.iter(|| five_operations(&a, &a)));
    for (name, expr) in cases(&gpu).expect("valid cases") {
        // With its kernel in the cache, compiling an expression only plans it, twice.
        expr.compile().expect("a valid kernel");
        criterion.bench_function(&format!("plan twice/{name}"), |bencher| bencher.iter(|| expr.compile()));
        criterion.bench_function(&format!("plan and assemble/{name}"), |bencher| bencher.iter(|| expr.explain()));
    }
}

criterion_group!(benches, host);
criterion_main!(benches);
