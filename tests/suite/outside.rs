//! `Outside` in `take` and `pad`, and the `take` of a computed source that both rest on.

use oracles::take::{inside, pad};
use stridewise::Outside::{self, Clamp, Reflect, Wrap};
use stridewise::{DType, ErrorKind, Expr, Limits};

use crate::{assert_fails, gpu, limited, values, vector};

#[test]
fn the_extremes_of_every_index_type_come_inside() {
    let x = vector(&[0u8, 1, 2, 3, 4, 5, 6]);
    let wide = vector(&[i64::MIN, -129, -128, -7, -1, 0, 7, 127, i64::from(i32::MIN), i64::from(i32::MAX), i64::MAX]);
    for dtype in [DType::I8, DType::U8, DType::I32, DType::U32, DType::I64, DType::U64] {
        let indices = wide.cast(dtype).eval().unwrap();
        let as_own_type = |bits: i64| if dtype == DType::U64 { i128::from(bits as u64) } else { bits.into() };
        let numbers = Vec::from_iter(values::<i64>(indices.cast(DType::I64)).into_iter().map(as_own_type));
        for outside in [Wrap, Clamp, Reflect] {
            let want = Vec::from_iter(numbers.iter().map(|&index| inside(index, 7, outside) as u8));
            assert_eq!(x.take(0, &indices, outside).unwrap().to_vec::<u8>().unwrap(), want, "{dtype} {outside:?}");
        }
    }
}

#[test]
fn padding_shares_one_kernel_with_the_steps_around_it() {
    let numbers = Vec::from_iter(0..3 * 10 * 11);
    let computed = ndarray::Array::from_shape_fn([11, 3, 10], |(k, i, j)| 2 * (110 * i + 11 * j + k) as i32 + j as i32);
    for (gpu, most_dispatches) in [(gpu(), 1), (&limited(Limits::tiny()), u64::MAX)] {
        let x = gpu.tensor(&numbers, [3, 10, 11]).unwrap();
        let source = (&x * 2 + gpu.iota([10, 1], 0, DType::I32)).permute([2, 0, 1]);
        for (outside, widths) in [Wrap, Clamp, Reflect, Outside::from(-5)]
            .into_iter()
            .flat_map(|outside| [[(1, 2), (0, 0), (9, 1)], [(0, 0), (7, 2), (0, 10)]].map(|widths| (outside, widths)))
        {
            let padded = source.clone().pad(widths, outside) + 1;
            assert!(padded.explain().unwrap().dispatches() <= most_dispatches);
            let want = pad(computed.view().into_dyn(), &widths, outside, -5) + 1;
            assert_eq!(values::<i32>(padded), Vec::from_iter(want), "{outside:?} {widths:?}");
        }
    }
}

#[test]
fn a_small_computed_table_is_stored_first_if_that_repays_a_dispatch() {
    let (table, codes) = (vector(&[1.0f32, 4.0]), |count| gpu().zeros([count], DType::U8).unwrap());
    let dispatches = |count| table.sqrt().take(0, codes(count), 0).explain().unwrap().dispatches();
    assert_eq!([100, 1 << 24].map(dispatches), [1, 2]);
}

#[test]
fn what_cannot_be_padded_is_named() {
    let (x, empty) = (vector(&[1u8, 2]), vector::<u8>(&[]));
    assert_fails(x.pad([(1, 1), (1, 1)], 0).eval(), ErrorKind::Shape, "one for each pair of widths");
    assert_fails(x.pad([(0, 0)], -1).eval(), ErrorKind::Scalar, "-1");
    assert_fails(x.pad([(usize::MAX, 1)], 0).eval(), ErrorKind::Size, "");
    assert_fails(empty.pad([(1, 0)], Wrap).eval(), ErrorKind::Shape, "pad: expected no empty axis");
    assert_fails(Expr::from(&empty).take(0, &x, Clamp).eval(), ErrorKind::Shape, "elements along axis 0");
    assert_eq!(values::<u8>(empty.pad([(1, 1)], 9)), [9, 9]);
}
