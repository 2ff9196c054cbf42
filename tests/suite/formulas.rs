//! The named formulas, where conformance cases cannot reach: their errors, complex operands, overflow and fusion.

use stridewise::{Axes, Complex32, DType, ErrorKind, Expr, bf16, f16};

use crate::{assert_fails, gpu, values, vector};

#[test]
fn a_16_bit_result_is_the_f32_one_rounded() {
    let mut random = fastrand::Rng::with_seed(1);
    let host: Vec<f32> = (0..8 * 1000).map(|_| (random.f32() - 0.3) * 12.0).collect();
    let formulas: [fn(Expr) -> Expr; 9] = [
        |x| x.softmax(Axes::LAST),
        |x| x.log_softmax(0),
        |x| x.logsumexp(1),
        |x| x.var(1, 1),
        |x| x.std(.., 0),
        |x| x.norm(Axes::kept(0)),
        |x| x.clone().vecdot(x, 1),
        |x| x.layer_norm(1, 1e-5),
        |x| x.rms_norm(1.., 1e-6),
    ];
    for (dtype, formula) in [DType::F16, DType::BF16].into_iter().flat_map(|dtype| formulas.map(|it| (dtype, it))) {
        let narrow = gpu().tensor(&host, [8, 1000]).unwrap().cast(dtype).eval().unwrap();
        let want = formula(narrow.cast(DType::F32).eval().unwrap().into()).eval().unwrap().cast(dtype).eval().unwrap();
        let got = formula(narrow.into()).eval().unwrap();
        assert_eq!((got.dtype(), got.to_bytes().unwrap()), (dtype, want.to_bytes().unwrap()));
    }
}

#[test]
fn a_whole_vocabulary_of_equal_logits_shares_the_probability() {
    let shares = values::<f16>(gpu().full([128_256], f16::ONE).unwrap().softmax(0));
    assert_eq!(shares, vec![f16::from_f32(1.0 / 128_256.0); 128_256]);
}

#[test]
fn squares_that_overflow_give_nan_and_spare_the_other_rows() {
    let x = gpu().tensor(&[3e30f32, -3e30, 2.0, -2.0], [2, 2]).unwrap();
    for x in [DType::F32, DType::BF16].map(|dtype| x.cast(dtype)) {
        for normalised in [x.clone().layer_norm(1, 0.0), x.rms_norm(1, 0.0)] {
            let got = values::<f32>(normalised.cast(DType::F32));
            assert!(got[0].is_nan() && got[1].is_nan() && got[2..] == [1.0, -1.0], "{got:?}");
        }
    }
}

#[test]
fn complex_operands_count_by_their_size() {
    let z = vector(&[Complex32::new(3.0, 4.0), Complex32::new(-3.0, -4.0)]);
    assert_eq!(values::<f32>(z.slice(0, ..1).unwrap().norm(0)), [5.0]);
    assert_eq!((values::<f32>(z.var(0, 1)), values::<f32>(z.std(0, 0))), (vec![50.0], vec![5.0]));
    assert_eq!(values::<Complex32>(z.vecdot(&z * Complex32::I, 0)), [Complex32::new(0.0, 50.0)]);
}

#[test]
fn a_dot_product_promotes_and_broadcasts_but_never_wraps() {
    let (bytes, column) = (vector(&[200u8, 100]), gpu().tensor(&[2u8, 3], [2, 1]).unwrap());
    assert_eq!(values::<f32>(bytes.vecdot(&column, Axes::LAST)), [600.0, 900.0]);
    assert_eq!(values::<bf16>(vector(&[257, -256]).vecdot(vector(&[bf16::ONE]), 0)), [bf16::ONE]);
    assert_eq!(values::<f64>(vector(&[1.0f64, 2.0]).vecdot(0.1, 0)), [0.1 + 0.2]);
}

#[test]
fn those_that_keep_their_shape_are_one_kernel_on_short_rows() {
    let x = gpu().zeros([64, 1024], DType::F32).unwrap();
    for formula in [x.softmax(1), x.log_softmax(1), x.layer_norm(1, 1e-5) * 2 + 1, x.rms_norm(1, 1e-5)] {
        assert_eq!(formula.explain().unwrap().dispatches(), 1);
    }
}

#[test]
fn errors_name_the_formula() {
    let x = vector(&[1.0f32, 2.0]);
    assert_fails(x.softmax(1).eval(), ErrorKind::View, "softmax: axis 1");
    assert_fails(x.std([0, 0], 0).eval(), ErrorKind::View, "std: axis 0 is named twice");
    assert_fails(x.vecdot(&x, 1).eval(), ErrorKind::View, "vecdot: axis 1");
    assert_fails(x.vecdot(vector(&[1, 2, 3]), 0).eval(), ErrorKind::Shape, "vecdot: shapes");
    assert_fails(x.cast(DType::C64).logsumexp(0).eval(), ErrorKind::DType, "logsumexp is not defined for c64");
    assert_fails(x.cast(DType::C64).rms_norm(0, 0.0).eval(), ErrorKind::DType, "rms_norm is not defined for c64");
    assert_fails(x.layer_norm(0, f64::NAN).eval(), ErrorKind::Argument, "layer_norm: epsilon");
}
