//! Float sums: the same bits in any order, and their error against exact arithmetic.

use fastrand::Rng;
use num_bigint::BigInt;
use oracles::answer::Value;
use oracles::mirror::{Arrangement, places};
use oracles::sums::{allowed_loss, exact, overflow, unit};
use properties::Device;
use properties::strategies::data_seed;
use properties::{check, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::DType::{self, BF16, F16, F32, F64};
use stridewise::{Complex32, Expr, Gpu, Limits, ReduceOp, Tensor, bf16, f16};

use crate::{gpu, limited, values, vector};

const FLOATS: [DType; 4] = [F32, F64, F16, BF16];

/// Finite terms whose exponents lie anywhere in the type's range, within a spread that may be all of it. Most are met
/// by their negations, so that what decides the sum is far below the largest term.
fn terms(random: &mut Rng, dtype: DType, count: usize) -> Vec<u64> {
    let (width, fraction_bits) = (
        8 * dtype.size() as u32,
        match dtype {
            F16 => 10,
            BF16 => 7,
            F32 => 23,
            _ => 52,
        },
    );
    let highest_field = (1u64 << (width - 1 - fraction_bits)) - 2;
    let top = [
        highest_field,
        random.u64(..40).min(highest_field),
        random.u64(..=highest_field),
        random.u64(..=highest_field),
    ][random.usize(..4)];
    let (spread, cancels) = (random.choice([0, 3, 18, 45, 70, 130, highest_field]).unwrap(), random.u8(..3) > 0);
    let mut terms = Vec::new();
    while terms.len() < count {
        let field = random.u64(top.saturating_sub(spread)..=top);
        // Short fractions make ties.
        let fraction = random.u64(..1 << fraction_bits) & !0 << random.choice([0, 0, fraction_bits - 1]).unwrap();
        let (size, sign) = (if random.u8(..10) == 0 { 0 } else { field << fraction_bits | fraction }, 1 << (width - 1));
        terms.push(size | if random.bool() { sign } else { 0 });
        if cancels && 2 * (top - field) <= spread {
            terms.push(terms[terms.len() - 1] ^ sign);
        }
    }
    terms.truncate(count);
    terms
}

fn upload(gpu: &Gpu, dtype: DType, bits: &[u64]) -> Tensor {
    let bytes: Vec<_> = bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(dtype.size())).collect();
    gpu.tensor_from_bytes(&bytes, [bits.len()], dtype).unwrap()
}

fn results(expr: Expr) -> Vec<Value> {
    let result = expr.eval().unwrap();
    let bytes = result.to_bytes().unwrap();
    bytes.chunks(result.dtype().size()).map(|bytes| Value::from_bytes(result.dtype(), bytes)).collect()
}

#[test]
fn no_order_layout_batch_or_limit_changes_a_bit() {
    let mid = Limits::webgpu().with_binding_bytes(4096).with_workgroups_per_axis(2);
    let devices = [Device::unlimited(), Device::limited(mid), Device::limited(Limits::tiny())];
    let lengths = (select(&[1usize, 2, 5, 33]), select(&[3usize, 8, 61, 500]), select(&[1usize, 3, 20]));
    let op = select(&[ReduceOp::Sum, ReduceOp::Sum, ReduceOp::Mean]);
    check(40, (select(&FLOATS), op, lengths, data_seed()), |(dtype, op, (outer, inner, batch), seed)| {
        let random = &mut Rng::with_seed(seed);
        let mut own = terms(random, dtype, outer * inner);
        let want = results(Expr::reduce(op, upload(gpu(), dtype, &own), ..))[0].bits;
        for device in &devices {
            // The terms become one of a batch, along two axes that the batch's lies between.
            random.shuffle(&mut own);
            let (shape, member) = ([outer, batch, inner], random.usize(..batch));
            let placement = Arrangement::random(random, false).place(&shape);
            let got = device.run(|gpu| {
                let mut stored = terms(random, dtype, placement.storage_len);
                let view = |stored: &[u64]| {
                    upload(gpu, dtype, stored).as_strided(shape, &placement.strides, placement.offset).unwrap()
                };
                for (place, &term) in places(&view(&stored).index_axis(1, member).unwrap()).into_iter().zip(&own) {
                    stored[place] = term;
                }
                results(Expr::reduce(op, view(&stored), [0, 2]))[member].bits
            });
            prop_assert_eq!(got, want, "with {:?}", placement);
        }
        Ok(())
    });
}

#[test]
fn a_sum_or_a_mean_is_rounded_once_from_all_but_the_bits_that_it_may_lose() {
    const ROWS: usize = 200;
    check_on(
        Device::unlimited(),
        24,
        (select(&FLOATS), select(&[2usize, 7, 300]), data_seed()),
        |gpu, (dtype, length, seed)| {
            let random = &mut Rng::with_seed(seed);
            let rows: Vec<_> = (0..ROWS).map(|_| terms(random, dtype, length)).collect();
            let x = upload(gpu, dtype, &rows.concat()).reshape([ROWS, length])?;
            for (expr, count) in [(x.sum(1), 1), (x.mean(1), length)] {
                for (row, got) in rows.iter().zip(results(expr)) {
                    let row: Vec<_> = row.iter().map(|&bits| Value { dtype, bits }.real()).collect();
                    let (total, got) = (row.iter().copied().map(exact).sum::<BigInt>(), got.real());
                    let rounded = if got.is_finite() { exact(got) } else { overflow(dtype) * got.signum() as i32 };
                    let error = &rounded * count - total.clamp(-overflow(dtype) * count, overflow(dtype) * count);
                    // Half a last place, and the error of a mean's inverse.
                    let half: BigInt = unit(&rounded, dtype) * count / 2;
                    let allowed: BigInt = &half + (&half >> 6u8) * u8::from(count > 1) + allowed_loss(&row, dtype);
                    prop_assert!(
                        !got.is_nan() && error.magnitude() <= allowed.magnitude(),
                        "{got:e} for {row:?} over {count}"
                    );
                }
            }
            Ok(())
        },
    );
}

#[test]
fn a_tie_goes_to_even_and_any_bit_in_the_window_breaks_it() {
    let tiny = 2f32.powi(-40);
    let x = gpu()
        .tensor(&[1.0, f32::EPSILON / 2.0, 0.0, 1.0, f32::EPSILON / 2.0, tiny, 1.0, 1.5 * f32::EPSILON, 0.0], [3, 3]);
    assert_eq!(values::<f32>(x.unwrap().sum(1)), [1.0, 1.0 + f32::EPSILON, 1.0 + 2.0 * f32::EPSILON]);
    assert_eq!(values::<f64>(vector(&[-1.0, -f64::EPSILON / 2.0, -2f64.powi(-80)]).sum(0)), [-1.0 - f64::EPSILON]);
    // Through an `f32`, these would be ties.
    assert_eq!(values::<f16>(vector(&[2048.0, 1.0, 6e-8].map(f16::from_f32)).sum(0)), [f16::from_f32(2050.0)]);
    assert_eq!(values::<bf16>(vector(&[256.0, 1.0, 1e-8].map(bf16::from_f32)).sum(0)), [bf16::from_f32(258.0)]);
}

#[test]
fn the_mean_of_equal_terms_is_that_term() {
    let random = &mut Rng::with_seed(1);
    for (dtype, count) in FLOATS.into_iter().flat_map(|dtype| [(dtype, 3), (dtype, 1999)]) {
        let bits: Vec<_> = (0..50).flat_map(|_| terms(random, dtype, 2)).collect();
        let column = upload(gpu(), dtype, &bits).reshape([bits.len(), 1]).unwrap();
        let means = column.broadcast_to([bits.len(), count]).unwrap().mean(1);
        assert!(results(means) == results(&column + 0), "{count} of {dtype}");
    }
}

#[test]
fn the_fullest_digits_do_not_overflow_a_thread_or_a_bin() {
    // Each is the highest of its bin. So many fill a thread's loop, and carry far past the top bin.
    let (count, gpu) = (1usize << 22, limited(Limits::webgpu().with_workgroups_per_axis(1)));
    let repeated = |term: Tensor| term.broadcast_to([count]).unwrap().sum(0).eval().unwrap();
    let (single, double) = (-1024f32.next_down(), 64f64.next_down());
    assert_eq!(repeated(gpu.full([], single).unwrap()).item::<f32>().unwrap(), single * count as f32);
    assert_eq!(repeated(gpu.full([], double).unwrap()).item::<f64>().unwrap(), double * count as f64);
    assert_eq!(repeated(gpu.full([], u16::MAX).unwrap()).item::<u64>().unwrap(), 65_535 << 22);
}

#[test]
fn complex_numbers_are_summed_part_by_part() {
    let x = vector(&[Complex32::new(1e9, f32::INFINITY), Complex32::new(3.0, 1.0), Complex32::new(-1e9, 2.0)]);
    assert_eq!(values::<Complex32>(x.sum(0)), [Complex32::new(3.0, f32::INFINITY)]);
    assert_eq!(values::<Complex32>(x.mean(0)), [Complex32::new(1.0, f32::INFINITY)]);
    assert_eq!(values::<Complex32>(x.sum([])), x.to_vec::<Complex32>().unwrap());
}

/// With many terms, the side of a tie is decided by bits of the total that lie below its top 64.
#[test]
fn the_mean_of_integers_is_rounded_once_even_beside_a_tie() {
    let mut random = Rng::with_seed(3);
    for count in [1, 3, 1000, 70_001] {
        let ties: Vec<i64> = (0..30).map(|_| (random.i64(1 << 24..1 << 25) | 1) << random.u32(..38)).collect();
        let rows = ties.iter().zip([-1, 0, 1].into_iter().cycle());
        let (firsts, want): (Vec<i64>, Vec<f32>) = rows
            .map(|(&tie, nudge)| {
                // Only with one term can the nudge carry the mean past the next float.
                let scale = if count == 1 { 1 } else { 4 };
                (tie + nudge, (i128::from(tie) * scale + i128::from(nudge)) as f32 / scale as f32)
            })
            .unzip();
        let [ties, firsts] = [ties, firsts].map(|column| gpu().tensor(&column, [30, 1]).unwrap());
        let terms = gpu().iota([count], 0, DType::I32).select(ties, firsts);
        assert_eq!(values::<f32>(terms.clone().mean(1)), want);
        assert!(values::<f32>((-terms).mean(1)).into_iter().eq(want.iter().map(|mean| -mean)));
    }
}
