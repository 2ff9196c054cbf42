//! Scans and products against exact arithmetic on the CPU, at lengths that take several levels and several pages.

use fastrand::Rng;
use ndarray::ArrayD;
use oracles::answer::Value;
use oracles::arrays::Array;
use oracles::scans::{self, Scan};
use properties::graphs::{download, upload};
use stridewise::DType::{self, BF16, F16, F32, F64};
use stridewise::{AdapterKind, Axes, ErrorKind, Expr, Gpu, Limits, Tensor};

use crate::{assert_fails, builder, gpu, limited, values, vector};

pub fn with_a_gpus_kernels() -> Gpu {
    builder().tune_for(AdapterKind::Discrete).build().unwrap()
}

/// Numbers whose sizes range over so many octaves either way. Some cancel an earlier one, and some are zero.
pub fn spread_out(shape: &[usize], dtype: DType, octaves: i32, seed: u64) -> Array {
    let (mut random, mut earlier) = (Rng::with_seed(seed), Vec::<f64>::new());
    let next = |_| {
        let number = match random.u8(..8) {
            0..3 if !earlier.is_empty() => -earlier.swap_remove(random.usize(..earlier.len())),
            3 => 0.0,
            kind => {
                // Powers of two make ties.
                let significand = if kind == 4 { 1.0 } else { random.f64() * 2.0 - 1.0 };
                earlier.push(significand * 2f64.powi(random.i32(-octaves..=octaves)));
                earlier[earlier.len() - 1]
            }
        };
        Value::of(number).cast(dtype)
    };
    ArrayD::from_shape_fn(shape, next)
}

pub fn tensor_of(gpu: &Gpu, array: &Array) -> Tensor {
    upload(gpu, array, array.shape()).unwrap()
}

fn on_gpu(op: Scan, x: impl Into<Expr>, axis: usize) -> Expr {
    let x = x.into();
    match op {
        Scan::Sum => x.cumsum(axis),
        Scan::Max => x.cummax(axis),
        Scan::Min => x.cummin(axis),
        Scan::Product => x.cumprod(axis),
    }
}

#[track_caller]
fn assert_scans(gpu: &Gpu, op: Scan, x: &Array, axis: usize) {
    let got = download(&on_gpu(op, tensor_of(gpu, x), axis).eval().unwrap()).unwrap();
    for (place, (got, want)) in got.iter().zip(&scans::scan(op, x, axis).unwrap()).enumerate() {
        assert!(want.admits(*got), "{op:?} of {:?} along {axis}, at {place}: {got:?}, not {want:?}", x.shape());
    }
}

#[test]
fn each_float_sum_is_exact_however_far_apart_its_terms_are() {
    let gpu = &with_a_gpus_kernels();
    for (dtype, ranges) in
        [(F32, [3, 40, 70, 127]), (F64, [3, 70, 300, 1022]), (BF16, [3, 40, 70, 127]), (F16, [1, 4, 8, 14])]
    {
        for octaves in ranges {
            for (shape, axis) in [([1, 20_000], 1), ([300, 40], 1), ([1200, 7], 0)] {
                assert_scans(gpu, Scan::Sum, &spread_out(&shape, dtype, octaves, octaves as u64), axis);
            }
        }
    }
}

#[test]
fn a_sum_goes_on_through_subnormals_and_past_overflow() {
    let (gpu, tiniest) = (&with_a_gpus_kernels(), f32::from_bits(1));
    let mut terms = vec![tiniest; 40];
    terms.extend([f32::MAX; 700].into_iter().chain([-f32::MAX; 700]).chain([-tiniest; 90]));
    terms.extend([1.0, f32::NEG_INFINITY].into_iter().chain([2.0; 300]).chain([f32::INFINITY]).chain([3.0; 300]));
    assert_scans(gpu, Scan::Sum, &ndarray::Array::from_iter(terms.into_iter().map(Value::of)).into_dyn(), 0);
}

#[test]
fn pages_may_cut_a_line_anywhere() {
    let few_workgroups = Limits::webgpu().with_binding_bytes(1 << 12).with_workgroups_per_axis(1);
    for limits in [Limits::tiny(), few_workgroups] {
        let gpu = &limited(limits);
        for (op, dtype) in [(Scan::Sum, F32), (Scan::Sum, F64), (Scan::Sum, DType::I8), (Scan::Min, F16)] {
            for (shape, axis) in [(&[3, 2501][..], 1), (&[150, 3], 1), (&[2, 131, 5], 1)] {
                assert_scans(gpu, op, &spread_out(shape, dtype, if dtype.size() < 4 { 6 } else { 60 }, 1), axis);
            }
        }
    }
}

#[test]
fn a_float_product_has_the_same_bits_in_any_layout_and_under_any_limits() {
    let mut random = Rng::with_seed(1);
    let factors = Vec::from_iter((0..3 * 2100).map(|_| 0.5f64.powf(random.f64() * 2.0 - 1.0)));
    let bits = |product: Expr| values::<u64>(product.bitcast(DType::U64));
    let x = gpu().tensor(&factors, [3, 2100]).unwrap();
    let want = bits(x.cumprod(1));
    for other in [limited(Limits::tiny()), with_a_gpus_kernels(), Gpu::new().unwrap()] {
        let rows = other.tensor(&factors, [3, 2100]).unwrap();
        let columns = rows.transpose(0, 1).unwrap().to_contiguous().unwrap();
        assert_eq!(bits(rows.cumprod(Axes::LAST)), want);
        assert_eq!(bits(columns.cumprod(0).transpose(0, 1)), want);
        for length in [1, 64, 65, 1025, 2100] {
            assert_eq!(
                bits(rows.slice(1, ..length).unwrap().prod(1)),
                [0, 1, 2].map(|row| want[row * 2100 + length - 1])
            );
        }
    }
}

#[test]
fn only_the_result_of_a_product_can_overflow() {
    // Half way, the exponent is past the range of an `i32`.
    let halves = vector(&[2f64.powi(1000), 2f64.powi(-1000)]).unsqueeze(1).unwrap();
    assert_eq!(values::<f64>(halves.broadcast_to([2, 2_200_000]).unwrap().prod(..)), [1.0]);
    assert_eq!(values::<f64>(halves.broadcast_to([2, 2_200_000]).unwrap().prod(1)), [f64::INFINITY, 0.0]);
}

#[test]
fn what_feeds_a_scan_is_not_stored() {
    let x = gpu().zeros([64, 4096], F32).unwrap();
    let [plain, fed] = [Expr::from(&x), (&x * 2.0 + &x).exp().flip(1)].map(|terms| terms.cumsum(1).explain().unwrap());
    assert_eq!((fed.dispatches(), fed.temporary_bytes), (plain.dispatches(), plain.temporary_bytes));
    assert!(plain.temporary_bytes < 4 * x.len() as u64 / 3, "{plain}");
    assert_eq!(x.reshape([4096, 64]).unwrap().cummax(1).explain().unwrap().dispatches(), 1);
}

#[test]
fn it_compiles_ahead_records_and_writes_over_its_operand() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([700], 1.0f32).unwrap();
    x.cumsum(0).compile_into(&x).unwrap();
    let compiled = gpu.counters().pipelines_compiled;
    let recording = gpu.record(|| x.assign(x.cumsum(0))).unwrap();
    recording.run().unwrap();
    recording.run().unwrap();
    assert_eq!(gpu.counters().pipelines_compiled, compiled);
    assert!(x.to_vec::<f32>().unwrap().into_iter().eq((1..=700).map(|n| (n * (n + 1) / 2) as f32)));
}

#[test]
fn what_cannot_be_scanned_is_named() {
    let x = gpu().zeros([2, 3], F32).unwrap();
    assert_fails(x.cumsum(2).eval(), ErrorKind::View, "cumsum: axis 2 is out of range");
    assert_fails(x.cummax(..).eval(), ErrorKind::View, "cummax: it goes along one axis");
    assert_fails(x.cast(DType::C64).prod(0).eval(), ErrorKind::DType, "prod is not defined for c64");
    let vast = vector(&[1u8]).broadcast_to([1 << 41]).unwrap();
    assert_fails(vast.prod(0).eval(), ErrorKind::Size, "terms for one result");
}
