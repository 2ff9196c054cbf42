//! Float sums are exact, and rounded once, on every path.

use fastrand::Rng;
use oracles::answer::Value;
use oracles::mirror::{Arrangement, places};
use oracles::sums::true_sum;
use properties::Device;
use properties::strategies::data_seed;
use properties::{check, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::DType::{self, BF16, F16, F32, F64};
use stridewise::{AdapterKind, Axes, Complex32, Expr, Gpu, Limits, ReduceOp, Tensor, bf16, f16};

use crate::{gpu, limited, values, vector};

const FLOATS: [DType; 4] = [F32, F64, F16, BF16];

fn fraction_bits(dtype: DType) -> u32 {
    match dtype {
        F16 => 10,
        BF16 => 7,
        F32 => 23,
        _ => 52,
    }
}

/// Finite terms whose exponents lie anywhere in the type's range, within a spread that may be all of it. Most are met
/// by their negations, so that what decides the sum is far below the largest term.
fn terms(random: &mut Rng, dtype: DType, count: usize) -> Vec<u64> {
    let (width, fraction_bits) = (8 * dtype.size() as u32, fraction_bits(dtype));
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

/// Terms whose large ones cancel, and whose sum lies on a tie or just beside it.
fn near_a_tie(random: &mut Rng, dtype: DType, count: usize) -> Vec<u64> {
    let (sign, fraction_bits) = (1 << (8 * dtype.size() - 1), fraction_bits(dtype));
    let field = random.u64(u64::from(fraction_bits) + 2..(sign >> fraction_bits) - 1);
    let half_a_place = (field - u64::from(fraction_bits) - 1) << fraction_bits;
    let nudge = (random.u64(..2) * random.u64(..half_a_place)) | (random.u64(..2) * sign);
    let mut all = vec![field << fraction_bits | random.u64(..1 << fraction_bits), half_a_place, nudge];
    let pairs = terms(random, dtype, count.saturating_sub(3) / 2);
    all.extend(pairs.into_iter().flat_map(|term| [term, term ^ sign]));
    all.resize(count, 0);
    random.shuffle(&mut all);
    all
}

/// Holds the sums and the means of rows against exact arithmetic, as rows, as columns, and inside a kernel for rows.
fn check_rows(gpu: &Gpu, dtype: DType, [count, length]: [usize; 2], seed: u64) -> Result<(), TestCaseError> {
    let random = &mut Rng::with_seed(seed);
    let rows = Vec::from_iter((0..count).map(|row| [terms, near_a_tie][row % 2](random, dtype, length)));
    let x = upload(gpu, dtype, &rows.concat()).reshape([count, length])?;
    let reals =
        Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|&bits| Value { dtype, bits }.real()))));
    let wanted = |divisor| Vec::from_iter(reals.iter().map(|row| Value::of(true_sum(row, divisor, dtype)).cast(dtype)));
    let (sums, columns) = (wanted(1), x.transpose(0, 1)?.to_contiguous()?);
    let in_its_row = |x: &Tensor, axis| {
        Ok::<_, stridewise::Error>(x.is_nan().select(x, x.sum(Axes::kept(axis))).eval()?.index_axis(axis, 0)?.into())
    };
    for (path, expr) in [x.sum(1), columns.sum(0), in_its_row(&x, 1)?, in_its_row(&columns, 0)?].into_iter().enumerate()
    {
        prop_assert_eq!(&results(expr), &sums, "on path {}", path);
    }
    for (got, want) in results(x.mean(1)).into_iter().zip(wanted(length)) {
        prop_assert!(got.bits.abs_diff(want.bits) <= 1, "a mean of {:?}, not {:?}", got, want);
    }
    Ok(())
}

#[test]
fn a_sum_is_the_true_one_rounded_once() {
    let shapes = select(&[[600, 3], [300, 8], [70, 301], [4, 9000], [2, 140_000]]);
    check_on(Device::unlimited(), 24, (select(&FLOATS), shapes, data_seed()), |gpu, (dtype, shape, seed)| {
        check_rows(gpu, dtype, shape, seed)
    });
}

#[test]
fn so_is_one_in_generic_kernels_or_over_many_bindings() {
    let small = Limits::webgpu().with_binding_bytes(4096);
    for (device, shape) in [
        (Device::new(Gpu::builder()), [150, 5]),
        (Device::new(Gpu::builder()), [2, 20_000]),
        (Device::limited(small), [4, 3000]),
        (Device::limited(Limits::tiny()), [6, 150]),
    ] {
        for (dtype, seed) in FLOATS.into_iter().zip(1..) {
            device.run(|gpu| check_rows(gpu, dtype, shape, seed)).unwrap();
        }
    }
}

#[test]
fn a_tie_goes_to_even_and_any_bit_breaks_it() {
    let (half, tiny) = (f32::EPSILON / 2.0, f32::from_bits(1));
    let x = gpu().tensor(&[1.0, half, 0.0, 1.0, half, tiny, 1.0, 3.0 * half, 0.0, 1.0, 3.0 * half, -tiny], [4, 3]);
    assert_eq!(values::<f32>(x.unwrap().sum(1)), [0.0, 1.0, 2.0, 1.0].map(|places| 1.0 + places * f32::EPSILON));
    assert_eq!(values::<f64>(vector(&[-1.0, -f64::EPSILON / 2.0, -f64::from_bits(1)]).sum(0)), [-1.0 - f64::EPSILON]);
    // Through an `f32`, these would be ties.
    assert_eq!(values::<f16>(vector(&[2048.0, 1.0, 6e-8].map(f16::from_f32)).sum(0)), [f16::from_f32(2050.0)]);
    assert_eq!(values::<bf16>(vector(&[256.0, 1.0, 1e-38].map(bf16::from_f32)).sum(0)), [bf16::from_f32(258.0)]);
}

#[test]
fn no_small_term_is_lost_and_nothing_overflows_early() {
    assert_eq!(values::<f32>(vector(&[1e30f32, 1.0, -1e30]).sum(0)), [1.0]);
    assert_eq!(values::<f64>(vector(&[f64::MAX, -2e28, 2f64.powi(970)]).sum(0)), [f64::MAX]);
    let first = gpu().iota([1 << 22], 0, DType::I32).eq(0);
    let want = (1024.0 + f64::from(2.3e-10f32) * f64::from((1 << 22) - 1)) as f32;
    assert_eq!(values::<f32>(first.select(gpu().full([], 1024f32).unwrap(), 2.3e-10).sum(0)), [want]);
}

#[test]
fn infinities_and_nan_meet_across_threads_and_parts() {
    let (infinity, length) = (f64::INFINITY, 40_000);
    let ends =
        [[infinity, 1.0], [1.0, -infinity], [infinity, -infinity], [-infinity, -infinity], [-infinity, -f64::NAN]];
    let rows = ends.map(|[first, last]| [vec![first], vec![-3.0; length - 2], vec![last]].concat());
    let gpu = crate::builder().tune_for(AdapterKind::Discrete).build().unwrap();
    for dtype in FLOATS {
        let x = gpu.tensor(&rows.concat(), [ends.len(), length]).unwrap().cast(dtype).eval().unwrap();
        let want = [infinity, -infinity, f64::NAN, -infinity, f64::NAN].map(|sum| Value::of(sum).cast(dtype));
        assert_eq!(results(x.sum(1)), want);
        assert_eq!(results(x.slice_step(1, .., length - 1).unwrap().mean(1)), want);
    }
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
fn the_fullest_digits_do_not_overflow_a_thread_or_a_limb() {
    // So many fill a thread's loop, and carry far past the first digit.
    let (count, gpu) = (1usize << 22, limited(Limits::webgpu().with_workgroups_per_axis(1)));
    let repeated = |term: Tensor| term.broadcast_to([count]).unwrap().sum(0).eval().unwrap();
    let (single, double) = (-1024f32.next_down(), 64f64.next_down());
    assert_eq!(repeated(gpu.full([], single).unwrap()).item::<f32>().unwrap(), single * count as f32);
    assert_eq!(repeated(gpu.full([], double).unwrap()).item::<f64>().unwrap(), double * count as f64);
    // A term may be sixteen times the size of a thread's first without raising its top.
    let places = gpu.iota([count], 0, DType::I32);
    for (dtype, largest) in [(F32, f64::from(16f32.next_down())), (F64, 16f64.next_down())] {
        let terms = places.clone().lt(1 << 12).select(gpu.full([], 1.0).unwrap().cast(dtype), largest);
        let want = true_sum(&[4096.0, largest * count as f64, largest * -4096.0], 1, dtype);
        assert_eq!(results(terms.sum(0))[0].real(), want);
    }
    assert_eq!(repeated(gpu.full([], u16::MAX).unwrap()).item::<u64>().unwrap(), 65_535 << 22);
}

/// All the limbs are full, and then each term carries through them, up or down. Mesa would cut such loops short.
#[test]
fn a_carry_may_pass_through_every_limb_again_and_again() {
    let (gpu, least) = (Gpu::new().unwrap(), f64::from_bits(1));
    for rows in [128, 512, 2048] {
        let mut terms = vec![0.0; rows * 256];
        for (row, terms) in terms.chunks_mut(256).enumerate() {
            terms[0] = if row < 64 { libm::scalbn(i32::MAX.into(), 32 * row as i32 - 1074) } else { 0.0 };
            terms[8] = if row % 2 == 0 { least } else { -least };
        }
        terms[100..102].copy_from_slice(&[1e308, -1e308]);
        let bits = Vec::from_iter(terms.iter().map(|term| term.to_bits()));
        let x = upload(&gpu, F64, &bits);
        let [sum, mean] = [x.sum(0), x.mean(0)].map(|expr| expr.eval().unwrap().item::<f64>().unwrap());
        let want = libm::scalbn(0.5 - 2f64.powi(-33), 32 * 64 - 1074);
        assert_eq!([sum, mean], [want, want / terms.len() as f64]);
        assert_eq!(values::<f64>(x.sum(0) + x.mean(0)), [sum + mean]);
    }
}

#[test]
fn complex_numbers_are_summed_part_by_part() {
    let x = vector(&[Complex32::new(1e9, f32::INFINITY), Complex32::new(3.0, 1.0), Complex32::new(-1e9, 2.0)]);
    assert_eq!(values::<Complex32>(x.sum(0)), [Complex32::new(3.0, f32::INFINITY)]);
    assert_eq!(values::<Complex32>(x.mean(0)), [Complex32::new(1.0, f32::INFINITY)]);
    assert_eq!(x.sum(0).explain().unwrap().dispatches(), 1);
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
