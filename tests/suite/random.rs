//! Random numbers: Philox's words in every arrangement, and the distributions that are made of them.

use oracles::random::{NORMAL_ERROR, quantile, word};
use stridewise::DType::{self, BF16, F16, F32, F64};
use stridewise::{ErrorKind, Expr};

use crate::scans::with_a_gpus_kernels;
use crate::{assert_fails, gpu, values, vector};

const SEED: u64 = 0x299f_31d0_a409_3822;

#[test]
fn an_element_has_its_own_word_however_it_is_reached() {
    let gpu = with_a_gpus_kernels();
    let words = || gpu.random_bits([33, 101], SEED);
    let want = |places: &mut dyn Iterator<Item = usize>| Vec::from_iter(places.map(|place| word(SEED, place)));
    assert_eq!(values::<u32>(words()), want(&mut (0..3333)));
    assert_eq!(values::<u32>(words().transpose(0, 1)), want(&mut (0..3333).map(|it| it % 33 * 101 + it / 33)));
    assert_eq!(values::<u32>(words().reshape([3333]).slice(0, 2..).flip(0)), want(&mut (2..3333).rev()));
    // The counter's second word is in use from here on.
    let far = (1 << 34) - 6..(1 << 34) + 70;
    assert_eq!(values::<u32>(gpu.random_bits([1 << 35], SEED).slice(0, far.clone())), want(&mut far.into_iter()));
}

#[test]
fn a_uniform_number_is_below_one_in_every_type() {
    for dtype in [F16, BF16, F32, F64] {
        let numbers = gpu().uniform([1 << 18], 1, dtype);
        let [lowest, mean, highest] = [numbers.clone().min(0), numbers.clone().cast(F64).mean(0), numbers.max(0)]
            .map(|statistic| values::<f64>(statistic.cast(F64))[0]);
        assert!(lowest >= 0.0 && (mean - 0.5).abs() < 0.004 && (0.99..1.0).contains(&highest), "{dtype}");
    }
}

#[test]
fn a_normal_number_is_the_quantile_of_its_word() {
    let numbers = values::<f32>(gpu().normal([1 << 19], SEED, F32));
    let extreme = numbers.iter().enumerate().filter(|&(place, number)| place < 2000 || number.abs() > 2.5);
    for (place, &number) in extreme {
        assert!((f64::from(number) - quantile(SEED, place)).abs() <= NORMAL_ERROR, "{number} at {place}");
    }
}

#[test]
fn a_recording_draws_anew_from_a_seed_that_changes() {
    let (counter, variable) = (gpu().full([], 0u64).unwrap(), gpu().variable(0).unwrap());
    let draw = || {
        counter.assign(&counter + 1)?;
        Expr::eval_all([gpu().random_bits([5], &counter), gpu().random_bits([5], &variable)])
    };
    let recording = gpu().record(draw).unwrap();
    for run in 1..3 {
        variable.set(u64::MAX - run).unwrap();
        recording.run().unwrap();
        for (drawn, seed) in recording.output().iter().zip([run, u64::MAX - run]) {
            assert_eq!(drawn.to_vec::<u32>().unwrap(), [0, 1, 2, 3, 4].map(|place| word(seed, place)));
        }
    }
}

#[test]
fn a_wrong_seed_or_type_is_named() {
    assert_fails(gpu().random_bits([2], 0.5).eval(), ErrorKind::DType, "as a seed");
    assert_fails(gpu().random_bits([2], -1).eval(), ErrorKind::Scalar, "-1");
    assert_fails(gpu().normal([2], vector(&[1, 2]), F32).eval(), ErrorKind::Shape, "a seed of rank 0");
    assert_fails(gpu().uniform([2], 1, DType::I32).eval(), ErrorKind::DType, "uniform is not defined for i32");
}

#[test]
fn a_lone_element_anywhere_in_a_vector_has_its_seed() {
    // A piece of one element loads every operand as a vector, and the seed then has neighbours.
    let gpu = crate::builder().tune_for(stridewise::AdapterKind::Discrete).build().unwrap();
    let (seeds, out) = (gpu.tensor(&[1u64, 2, 3, 4, 5, 6, 7, 8], [8]).unwrap(), gpu.zeros([4], DType::U8).unwrap());
    for place in 0..4 {
        let bits = gpu.random_bits([1], seeds.index_axis(0, 4).unwrap());
        bits.cast(DType::U8).eval_into(&out.slice(0, place..=place).unwrap()).unwrap();
    }
    assert_eq!(out.to_vec::<u8>().unwrap(), [word(5, 0) as u8; 4]);
}
