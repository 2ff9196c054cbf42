//! An expression that is too long for one kernel needs memory for its live values, and has the same outcome.

use stridewise::{DType, Expr, Gpu, Limits, Tensor};

use crate::{gpu, values, vector};

const LEN: usize = 1024;
const STEPS: usize = 300;

/// Each is written for any number type, so that the CPU computes it too. None needs more than a few values at once.
macro_rules! formulas {
    ($x:expr) => {{
        let x = $x;
        let next = |term: &_| Clone::clone(term) * x.clone() + x.clone();
        let terms = || std::iter::successors(Some(x.clone()), |term| Some(next(term))).take(STEPS);
        let built_first: Vec<_> = terms().collect();
        let (mut left, mut right) = (x.clone(), next(&x));
        for _ in 0..STEPS {
            (left, right) = (right.clone(), left * x.clone() + right);
        }
        let weight = |number: usize| (0..41).fold(x.clone() << (number % 32), |weight, _| weight ^ x.clone());
        let weighted: Vec<_> = terms().take(60).zip(0..).map(|(term, number)| term * weight(number)).collect();
        [
            weighted.into_iter().reduce(|sum, term| sum + term).unwrap(),
            terms().reduce(|sum, term| sum + term).unwrap(),
            terms().reduce(|sum, term| term ^ sum).unwrap(),
            built_first.iter().cloned().reduce(|sum, term| sum + term).unwrap(),
            built_first.iter().cloned().reduce(|sum, term| sum + term).unwrap()
                * built_first.iter().cloned().reduce(|all, term| all ^ term).unwrap(),
            left + right,
        ]
    }};
}

#[test]
fn a_long_expression_fits_in_a_few_tensors() {
    let wants = formulas!(std::num::Wrapping(3u32));
    for (index, want) in wants.into_iter().enumerate() {
        let gpu = crate::builder().memory_budget(24 * 4 * LEN as u64).build().unwrap();
        let formula = formulas!(Expr::from(gpu.full([LEN], 3u32).unwrap())).into_iter().nth(index).unwrap();
        let got = formula.eval().unwrap_or_else(|error| panic!("formula {index}: {error}"));
        assert!(got.to_vec::<u32>().unwrap() == [want.0; LEN], "formula {index}");
    }
}

#[test]
fn an_empty_result_needs_no_memory_at_any_length() {
    let gpu = crate::builder().memory_budget(1 << 20).build().unwrap();
    let tall = gpu.full([1], 1u8).unwrap().broadcast_to([1 << 40, 1]).unwrap();
    let (empty, output) = (gpu.zeros([0], DType::U8).unwrap(), gpu.zeros([1 << 40, 0], DType::U8).unwrap());
    for steps in [1, 500] {
        let chain = (0..steps).fold(Expr::from(&tall), |chain, _| chain + &tall);
        assert_eq!((&chain + &empty).eval().unwrap().shape(), [1 << 40, 0]);
        chain.eval_into(&output).unwrap();
    }
}

#[test]
fn a_narrow_operand_does_not_multiply_an_expensive_kernel() {
    let bases: Vec<f64> = (0..1001).map(|index| 1.0 + f64::from(index) / 4096.0).collect();
    let (bases, exponents) = (vector(&bases), vector(&(0..1001).map(|index| (index % 3) as u8).collect::<Vec<_>>()));
    let tower = |exponents: &Tensor| (0..4).fold(Expr::from(&bases), |tower, _| tower.pow(exponents));
    let wide = exponents.cast(DType::F64).eval().unwrap();
    let copies = |exponents| -> usize {
        tower(exponents).explain().unwrap().kernels.iter().map(|it| it.wgsl.matches("= compute(").count()).sum()
    };
    assert!(copies(&exponents) <= 2 * copies(&wide), "{} and {}", copies(&exponents), copies(&wide));
    assert!(values::<f64>(tower(&exponents)) == values::<f64>(tower(&wide)));
}

#[test]
fn planning_refuses_a_great_many_pieces() {
    let vast = |gpu: &Gpu| gpu.full([1], 1u8).unwrap().broadcast_to([1 << 40]).unwrap() + 1;
    assert!(vast(gpu()).explain().is_ok());
    let cut_small = vast(&crate::limited(Limits::tiny()));
    crate::assert_fails(cut_small.explain(), stridewise::ErrorKind::Size, "explain");
    crate::assert_fails(cut_small.compile(), stridewise::ErrorKind::Size, "compile");
}
