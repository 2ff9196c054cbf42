//! Scatters against plain Rust, with many indices, popular ones, and targets of several pages.

use fastrand::Rng;
use ndarray::ArrayD;
use oracles::arrays::Array;
use oracles::scatter::{scatter, scatter_along_axis};
use properties::graphs::download;
use stridewise::Combine::{self, Add, Max, Min, Replace};
use stridewise::DType::{self, BF16, F16, F32, F64, I32, I64, U8};
use stridewise::{ErrorKind, Expr, Gpu, Limits};

use crate::scans::{spread_out, tensor_of, with_a_gpus_kernels};
use crate::{assert_fails, gpu, limited, vector};

/// Low indices are far more frequent than high ones, and some lie past each end.
fn popular(shape: &[usize], length: usize) -> ArrayD<i128> {
    let mut random = Rng::with_seed(2);
    ArrayD::from_shape_fn(shape, |_| (length as f64 + 4.0).powf(random.f64()) as i128 - 2)
}

#[track_caller]
fn assert_scatters(gpu: &Gpu, (shape, axis, count): (&[usize], usize, usize), dtype: DType, combine: Combine) {
    let octaves = if dtype.size() < 4 { 6 } else { 60 };
    let mut values_shape = shape.to_vec();
    values_shape[axis] = count;
    let [old, values]: [Array; 2] =
        [(shape, 1), (&values_shape, 2)].map(|(shape, seed)| spread_out(shape, dtype, octaves, seed));
    for index_shape in [&[count][..], &values_shape] {
        let indices = popular(index_shape, shape[axis]);
        let on_gpu = gpu.tensor(&Vec::from_iter(indices.iter().map(|&index| index as i32)), index_shape).unwrap();
        let (target, given) = (tensor_of(gpu, &old), tensor_of(gpu, &values));
        let want = if index_shape.len() == 1 {
            target.scatter(axis, on_gpu, given, combine).unwrap();
            scatter(&old, axis, &indices, &values, combine)
        } else {
            target.scatter_along_axis(axis, on_gpu, given, combine).unwrap();
            scatter_along_axis(&old, axis, &indices, &values, combine)
        };
        assert!(Some(download(&target).unwrap()) == want, "{combine:?} of {dtype} {index_shape:?} into {shape:?}");
    }
}

#[test]
fn runs_of_equal_indices_may_be_longer_than_any_level() {
    let gpu = &with_a_gpus_kernels();
    for (dtype, combine) in [(F32, Add), (F64, Add), (BF16, Add), (U8, Add), (F16, Max), (I64, Min), (U8, Replace)] {
        assert_scatters(gpu, (&[2, 300], 1, 40_000), dtype, combine);
        assert_scatters(gpu, (&[50, 9], 0, 3000), dtype, combine);
    }
}

#[test]
fn bins_serve_short_targets_and_those_with_more_indices_than_bins() {
    let gpu = &with_a_gpus_kernels();
    for (dtype, length) in [I32, I64].into_iter().flat_map(|dtype| [1, 256, 5000].map(|length| (dtype, length))) {
        assert_scatters(gpu, (&[2, length], 1, 40_000), dtype, Add);
    }
}

#[test]
fn the_target_and_the_values_may_cross_pages() {
    let (tiny, small) =
        (&limited(Limits::tiny()), &limited(Limits::webgpu().with_binding_bytes(1 << 14).with_workgroups_per_axis(1)));
    for (dtype, combine) in [(F32, Add), (F64, Add), (F16, Replace), (I64, Add)] {
        assert_scatters(tiny, (&[2, 300], 1, 31), dtype, combine);
        assert_scatters(tiny, (&[20, 23], 0, 31), dtype, combine);
        assert_scatters(small, (&[700, 13], 0, 2000), dtype, combine);
    }
    // Bins need no sort, so their indices may cross pages too.
    assert_scatters(tiny, (&[3, 100], 1, 1500), I64, Add);
}

#[test]
fn the_work_follows_the_values_and_they_are_not_stored() {
    let (rows, values) = (gpu().zeros([500], I32).unwrap(), gpu().zeros([500, 64], F32).unwrap());
    let plan = |target_rows: usize, values: Expr| {
        let target = gpu().zeros([target_rows, 64], F32).unwrap();
        let plan = Expr::from(&target).scatter(0, &rows, values, Add).explain_into(&target).unwrap();
        (Vec::from_iter(plan.kernels.iter().map(|kernel| kernel.grid)), plan.temporary_bytes)
    };
    assert_eq!(plan(100_000, (&values * 2.0).tanh()), plan(10, (&values).into()));
}

#[test]
fn operands_that_read_the_target_see_its_old_elements() {
    let x = gpu().arange(0, 2000, 1, I32).eval().unwrap();
    x.scatter(0, 1999 - &x, &x, Add).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [1999; 2000]);
    let x = vector(&[2u8, 0, 1]);
    x.scatter(0, &x, x.flip(0).unwrap() * 10, Replace).unwrap();
    assert_eq!(x.to_vec::<u8>().unwrap(), [0, 20, 10]);
}

#[test]
fn it_compiles_ahead_and_records() {
    let gpu = Gpu::new().unwrap();
    let (target, indices) = (gpu.zeros([3], F32).unwrap(), gpu.tensor(&[2, 0, 2], [3]).unwrap());
    Expr::from(&target).scatter(0, &indices, 0.5, Add).compile_into(&target).unwrap();
    let compiled = gpu.counters().pipelines_compiled;
    let recording = gpu.record(|| target.scatter(0, &indices, 0.5, Add)).unwrap();
    assert_eq!(gpu.counters().pipelines_compiled, compiled);
    recording.run().unwrap();
    indices.write(&[1, 1, 7]).unwrap();
    recording.run().unwrap();
    assert_eq!(target.to_vec::<f32>().unwrap(), [0.5, 1.0, 1.0]);
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let (target, indices) = (gpu().full([2, 3], 7u8).unwrap(), vector(&[0, 1]));
    assert_fails(target.scatter(2, &indices, 1, Add), ErrorKind::View, "scatter: axis 2 is out of range");
    assert_fails(target.scatter(0, &indices * 0.5, 1, Add), ErrorKind::DType, "as an index");
    assert_fails(target.scatter(0, &indices, &indices, Add), ErrorKind::Shape, "[2, 3]");
    assert_fails(target.scatter(0, &indices, 0.5, Add), ErrorKind::DType, "f32");
    assert_fails(target.scatter(0, &indices, 256, Add), ErrorKind::Scalar, "256");
    assert_fails(target.scatter_along_axis(0, &indices, 1, Add), ErrorKind::Shape, "indices of rank 2");
    let (first_row, repeated) = (target.slice(0, ..1).unwrap(), target.broadcast_to([2, 2, 3]).unwrap());
    assert_fails(first_row.scatter_along_axis(1, indices.unsqueeze(1).unwrap(), 1, Add), ErrorKind::Shape, "[1, 1]");
    assert_fails(repeated.scatter(1, &indices, 1, Add), ErrorKind::Overlap, "");
    let vast = indices.slice(0, ..1).unwrap().broadcast_to([1 << 33]).unwrap();
    assert_fails(target.scatter(0, vast, 1, Replace), ErrorKind::Size, "scatter: 8589934592 elements to sort");
    assert_eq!(target.to_vec::<u8>().unwrap(), [7; 6]);
}
