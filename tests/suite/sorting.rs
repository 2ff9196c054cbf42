//! `sort`, `argsort` and `top_k` against the standard library's stable sort.

use fastrand::Rng;
use oracles::mirror::Mirror;
use properties::strategies::{data_seed, input_arrangement, shape};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stridewise::Order::{self, Ascending, Descending};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::{assert_fails, gpu, limited, values, vector};

/// For a tensor whose elements are exact in `f64`.
fn assert_top_k(x: &Tensor, axis: usize, k: usize, order: Order) {
    let rows = |tensor: &Tensor| values::<f64>(tensor.transpose(axis, x.rank() - 1).unwrap().cast(DType::F64));
    let (found, indices) = x.top_k(axis, k, order).eval().unwrap();
    let (elements, found, indices) = (rows(x), rows(&found), rows(&indices));
    assert_eq!(indices.len(), x.len() / x.shape()[axis] * k);
    for (number, row) in elements.chunks(x.shape()[axis]).enumerate() {
        let mut want: Vec<_> = (0..row.len()).collect();
        // Adding zero makes the zeros equal, and the cast has made every NaN positive.
        let rising = |a: usize, b: usize| (row[a] + 0.0).total_cmp(&(row[b] + 0.0));
        want.sort_by(|&a, &b| if order == Ascending { rising(a, b) } else { rising(b, a) });
        for (place, index) in (number * k..).zip(&want[..k]) {
            let got = (indices[place] as usize, found[place].to_bits());
            assert_eq!(got, (*index, row[*index].to_bits()), "at {place} of the top {k} of {:?}", x.shape());
        }
    }
}

fn with_ties(random: &mut Rng) -> f32 {
    [f32::NAN, -0.0, 0.0, f32::NEG_INFINITY].get(random.usize(..400)).copied().unwrap_or_else(|| random.i16(..).into())
}

fn any_layout_is_sorted(device: Device) {
    let dtype = select(&[DType::F32, DType::I64, DType::I8, DType::BF16, DType::F64, DType::Bool]);
    let case =
        (dtype, shape(30_000), input_arrangement(), any::<[Index; 2]>(), select(&[Ascending, Descending]), data_seed());
    check_on(device, 40, case, |gpu, (dtype, shape, arrangement, [axis, k], order, seed)| {
        let random = &mut Rng::with_seed(seed);
        let x = Mirror::new(gpu, &shape, &arrangement.place(&shape), || with_ties(random))?;
        let x = x.storage.cast(dtype).eval()?.as_strided(&shape, x.view.strides(), x.view.offset())?;
        let axis = axis.index(shape.len());
        assert_top_k(&x, axis, (1 + k.index(2 * shape[axis])).min(shape[axis]), order);
        Ok(())
    });
}

#[test]
fn any_layout_and_any_axis() {
    any_layout_is_sorted(Device::unlimited());
}

#[test]
fn a_batch_past_one_binding_and_one_grid() {
    any_layout_is_sorted(Device::limited(Limits::webgpu().with_binding_bytes(32 << 10).with_workgroups_per_axis(2)));
}

fn random_rows(gpu: &Gpu, shape: [usize; 2], dtype: DType) -> Tensor {
    let random = &mut Rng::with_seed(1);
    let elements: Vec<_> = (0..shape[0] * shape[1]).map(|_| with_ties(random)).collect();
    gpu.tensor(&elements, shape).unwrap().cast(dtype).eval().unwrap()
}

#[test]
fn lengths_and_counts_on_each_side_of_a_tile() {
    for length in [1023, 1024, 1025, 2049, 5000, 9300] {
        for (dtype, order) in [(DType::F32, Descending), (DType::I64, Ascending)] {
            let x = random_rows(gpu(), [3, length], dtype);
            for k in [1, 511, 512, 513, 1023, 1024, 1025, 3000, length] {
                assert_top_k(&x, 1, k.min(length), order);
            }
        }
    }
}

#[test]
fn a_long_row_is_sorted_digit_by_digit() {
    use DType::*;
    for (dtype, shape, order) in [
        (U8, [3, 5000], Descending),
        (Bool, [1, 2500], Ascending),
        (F16, [2, 9001], Ascending),
        (F32, [2, 70_001], Descending),
    ] {
        let x = random_rows(gpu(), shape, dtype);
        assert!(x.argsort(1, order).explain().unwrap().to_string().contains("sort_distribute"));
        assert_top_k(&x, 1, shape[1], order);
        assert_top_k(&x.transpose(0, 1).unwrap().to_contiguous().unwrap(), 0, shape[1], order);
    }
}

#[test]
fn values_that_come_back_from_their_keys_keep_their_bits() {
    use DType::*;
    let length = 1 << 18;
    for (dtype, unsigned, order) in
        [(F32, U32, Descending), (BF16, U16, Ascending), (I8, U8, Descending), (U16, U16, Ascending)]
    {
        // The floats have NaNs of both signs, and a sixteenth of them are zeros of either sign.
        let bits = gpu().random_bits([length], 1).cast(unsigned);
        let sign = bits.clone() & (1u32 << (8 * dtype.size() - 1));
        let x = gpu().uniform([length], 2, F32).lt(0.0625).select(sign, bits).bitcast(dtype).eval().unwrap();
        let (sorted, indices) = x.sort(0, order).eval().unwrap();
        assert!(sorted.to_bytes().unwrap() == x.take(0, &indices, 0).unwrap().to_bytes().unwrap(), "{dtype}");
    }
}

#[test]
fn few_of_many_are_found_through_groups_however_they_lie() {
    for (shape, k) in [([2, 300_007], 300), ([1, 600_001], 2000), ([1, 1 << 19], 1), ([9000, 67], 2)] {
        // Rising and equal elements put all that are wanted at one end; the last puts them in one group.
        let count = gpu().iota(shape, 1, DType::I32);
        let regular =
            [count.clone(), count.clone().minimum(0), count % shape[1].div_ceil((shape[1] / k).isqrt().min(128))];
        for x in regular.map(|it| it.eval().unwrap()).into_iter().chain([random_rows(gpu(), shape, DType::F64)]) {
            assert!(x.top_k(1, k, Descending).indices.explain().unwrap().kernels[0].label.contains("sort_bests"));
            assert_top_k(&x, 1, k, Descending);
        }
    }
}

#[test]
fn it_is_a_step_of_an_expression() {
    let x = gpu().tensor(&[3, 9, 4, 7, 1, 8], [2, 3]).unwrap();
    assert_eq!(values::<i64>((-&x).top_k(1, 2, Descending).values.sum(1) * 2), [-14, -16]);
    assert_eq!(values::<i64>(x.argsort(1, Ascending).argsort(1, Ascending)), [0, 2, 1, 1, 0, 2]);
    x.sort(0, Descending).values.eval_into(&x).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [7, 9, 8, 3, 1, 4]);
}

#[test]
fn what_cannot_be_sorted_is_named() {
    let x = vector(&[1.0f32, 2.0]);
    assert_fails(
        x.top_k(0, 3, Descending).eval(),
        ErrorKind::Shape,
        "top_k: expected at least 3 elements along axis 0",
    );
    assert_fails(x.argsort(1, Ascending).eval(), ErrorKind::View, "argsort: axis 1 is out of range");
    assert_fails(x.cast(DType::C64).sort(0, Ascending).eval(), ErrorKind::DType, "sort is not defined for c64");
    let vast = x.slice(0, ..1).unwrap().broadcast_to([1 << 40]).unwrap();
    assert_fails(vast.top_k(0, 1, Ascending).eval(), ErrorKind::Size, "elements to sort along one axis");

    let small = limited(Limits::webgpu().with_binding_bytes(1 << 22));
    let long = random_rows(&small, [1, 1 << 20], DType::F32);
    assert_fails(long.sort(1, Ascending).eval(), ErrorKind::Size, "along one axis are past the limit of 524288");
    let bytes = small.zeros([1 << 22], DType::U8).unwrap();
    assert_fails(bytes.top_k(0, 100_000, Ascending).eval(), ErrorKind::Size, "4194304 elements to sort along one axis");
    assert_top_k(&long, 1, 10, Ascending);
    assert_top_k(&long.slice(1, 1 << 19..).unwrap(), 1, 1 << 19, Ascending);
}
