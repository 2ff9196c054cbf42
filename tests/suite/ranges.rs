//! `iota`, `arange` and `linspace` against plain Rust.

use oracles::mirror::Mirror;
use properties::strategies::{output_arrangement, shape};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stridewise::{DType, ErrorKind, Expr, Limits, f16};

use crate::{assert_fails, gpu, limited, values};

#[test]
fn iota_counts_along_any_axis_into_any_layout() {
    for device in [Device::unlimited(), Device::limited(Limits::tiny())] {
        let cases = (shape(3000), any::<Index>(), output_arrangement(), select(&[DType::U8, DType::I64]));
        check_on(device, 60, cases, |gpu, (shape, axis, arrangement, dtype)| {
            let axis = axis.index(shape.len());
            let mut output = Mirror::new(gpu, &shape, &arrangement.place(&shape), || 99u8)?;
            gpu.iota(&shape, axis, dtype).eval_into(&output.view)?;
            let inner: usize = shape[axis + 1..].iter().product();
            output.expect((0..).map(|place: usize| (place / inner % shape[axis]) as u8));
            prop_assert!(output.agrees()?);
            Ok(())
        });
    }
}

#[test]
fn counts_take_no_bindings() {
    for (limits, counts) in [(Limits::tiny(), 15), (Limits::webgpu(), 11)] {
        let gpu = limited(limits);
        let zeros = (1..limits.bindings).map(|_| Expr::from(gpu.zeros([4], DType::I32).unwrap()));
        let sum: Expr = zeros.chain((0..counts).map(|_| gpu.iota([4], 0, DType::I32))).sum();
        assert_eq!(sum.explain().unwrap().dispatches(), 1);
        assert_eq!(values::<i32>(sum), [0, counts, 2 * counts, 3 * counts]);
    }
    assert_eq!(values::<i32>((0..40).map(|_| gpu().iota([2], 0, DType::I32)).sum::<Expr>()), [0, 40]);
}

#[test]
fn iota_is_cast_as_an_i64_would_be() {
    let wide = gpu().tensor(&Vec::from_iter(0..70_000i64), [70_000]).unwrap();
    for &dtype in DType::ALL {
        let [counted, cast] = [gpu().iota([70_000], 0, dtype), wide.cast(dtype)].map(|expr| expr.eval().unwrap());
        assert!(counted.dtype() == dtype && counted.to_bytes().unwrap() == cast.to_bytes().unwrap(), "{dtype}");
    }
}

#[test]
fn a_causal_mask_is_one_kernel_that_binds_only_the_scores() {
    let scores = gpu().full([2, 300, 300], 1.0f32).unwrap();
    let [row, column] = [0, 1].map(|axis| gpu().iota([300, 300], axis, DType::I32));
    let masked = row.ge(column).select(&scores, f32::NEG_INFINITY);
    let plan = masked.explain().unwrap();
    assert_eq!((plan.dispatches(), plan.kernels[0].wgsl.matches("var<storage").count()), (1, 2));
    let want = |place: usize| if place / 300 % 300 >= place % 300 { 1.0 } else { f32::NEG_INFINITY };
    assert!(values::<f32>(masked).into_iter().eq((0..scores.len()).map(want)));
}

#[test]
fn ranges_of_integers_are_exact_up_to_the_ends_of_their_type() {
    assert_eq!(values::<i8>(gpu().arange(-128, 128, 255, DType::I8)), [-128, 127]);
    assert_eq!(values::<u8>(gpu().arange(255, -1, -85, DType::U8)), [255, 170, 85, 0]);
    assert_eq!(values::<u8>(gpu().arange(7, 8, 1i64 << 40, DType::U8)), [7]);
    assert_eq!(values::<u64>(gpu().arange(u64::MAX - 1, 1i128 << 64, 1, DType::U64)), [u64::MAX - 1, u64::MAX]);
    assert_eq!(values::<i64>(gpu().arange(i64::MIN, i64::MAX, i64::MAX, DType::I64)), [i64::MIN, -1, i64::MAX - 1]);
    for (start, stop, step) in [(5, 5, 1), (5, 5, -1), (5, 0, 1), (-1000, 5, -1)] {
        assert_eq!(gpu().arange(start, stop, step, DType::U8).eval().unwrap().shape(), [0]);
    }
    for start in [-3i64, (1 << 24) - 2, (1 << 40) + 65_535, -(1 << 40)] {
        let want = (start..start + 9).step_by(2).map(|number| number as f32);
        assert!(values::<f32>(gpu().arange(start, start + 9, 2, DType::F32)).into_iter().eq(want));
    }
}

#[test]
fn ranges_of_floats_are_computed_in_f64() {
    for (start, stop, step, count) in [
        (0.0, 1.0, 0.1, 10),
        (1.0, 1.3, 0.1, 4),
        (2.0, -1e3, -0.7, 1432),
        (1.0, 0.0, 0.5, 0),
        (0.0, 1e-300, 1e300, 1),
        (0.0, -1e-300, 1e300, 0),
    ] {
        let want = Vec::from_iter((0..count).map(|index| f64::from(index) * step + start));
        assert_eq!(values::<f64>(gpu().arange(start, stop, step, DType::F64)), want);
        let rounded = want.iter().map(|&number| number as f32);
        assert!(values::<f32>(gpu().arange(start, stop, step, DType::F32)).into_iter().eq(rounded));
    }
}

#[test]
fn linspace_has_both_its_ends() {
    for gpu in [gpu(), &limited(Limits::tiny())] {
        let spaced = (0..49).map(|index| f64::from(index) * (1.0 / 49.0));
        assert_ne!(49.0 * (1.0 / 49.0), 1.0f64);
        assert!(values::<f64>(gpu.linspace(0, 1, 50, DType::F64)).into_iter().eq(spaced.chain([1.0])));
    }
    assert_eq!(values::<f16>(gpu().linspace(-1, 2.5, 2, DType::F16)), [-1.0, 2.5].map(f16::from_f32));
    assert_eq!(values::<f32>(gpu().linspace(0.1, 9, 1, DType::F32)), [0.1]);
    assert_eq!(values::<f32>(gpu().linspace(0, 1, 0, DType::F32)).len(), 0);
}

#[test]
fn bad_arguments_are_refused() {
    let refused = |expr: Expr, kind, mentions| assert_fails(expr.eval(), kind, mentions);
    refused(gpu().iota([2, 3], 2, DType::I32), ErrorKind::View, "iota: axis 2");
    refused(gpu().iota([usize::MAX], 0, DType::I32), ErrorKind::Size, "too large");
    refused(gpu().iota([1 << 62], 0, DType::U8), ErrorKind::Memory, "bytes");
    refused(gpu().arange(-1e308, 1e308, 1e308, DType::F64), ErrorKind::Argument, "too far");
    refused(gpu().iota([1; 17], 0, DType::I32), ErrorKind::Shape, "rank 17");
    refused(gpu().arange(0, 5, 0, DType::I32), ErrorKind::Argument, "the step is zero");
    refused(gpu().arange(0, f64::INFINITY, 1, DType::F32), ErrorKind::Argument, "inf is not a finite");
    refused(gpu().arange(0, 1, 1e-300, DType::F32), ErrorKind::Size, "arange");
    refused(gpu().arange(i128::MIN, i128::MAX, 1, DType::F32), ErrorKind::Size, "arange");
    refused(gpu().arange(0, 300, 1, DType::U8), ErrorKind::Scalar, "299 does not fit in u8");
    refused(gpu().arange(0, 300, 1, DType::BF16), ErrorKind::Scalar, "257 does not fit in bf16");
    refused(gpu().arange(0.0, 3000.0, 1.0, DType::F16), ErrorKind::Scalar, "2049 does not fit in f16");
    refused(gpu().arange(-1, 3, 1, DType::U32), ErrorKind::Scalar, "-1 does not fit in u32");
    refused(gpu().arange(0, 3, 0.5, DType::I32), ErrorKind::DType, "unless its arguments are integers");
    refused(gpu().arange(0, 2, 1, DType::Bool), ErrorKind::DType, "bool");
    refused(gpu().linspace(0, 9, 4, DType::I32), ErrorKind::DType, "ask for a float type");
    refused(gpu().linspace(f64::NAN, 9, 4, DType::F32), ErrorKind::Argument, "NaN");
    refused(gpu().linspace(f64::MIN, f64::MAX, 4, DType::F64), ErrorKind::Argument, "too far");
    let elsewhere = limited(Limits::webgpu()).iota([2], 0, DType::I32);
    refused(gpu().iota([2], 0, DType::I32) + elsewhere, ErrorKind::Argument, "different `Gpu`s");
}
