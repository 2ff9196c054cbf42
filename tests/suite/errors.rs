//! Bad input gives an error that names the values, and changes nothing.

use stridewise::ErrorKind::*;
use stridewise::boxes::{self, Nms};
use stridewise::{BinaryOp, DType as T, Expr, Gpu, Limits, UnaryOp};

use crate::{assert_fails, gpu, vector};

#[test]
fn shapes() {
    let x = gpu().zeros([2, 3], T::F32).unwrap();
    assert_fails(gpu().tensor(&[1u8; 5], [2, 3]), Shape, "[2, 3] does not have the 5");
    assert_fails(gpu().tensor_from_bytes(&[0; 5], [1], T::F32), Shape, "5 bytes");
    assert_fails(((&x + vector(&[1, 2])) * 2).relu().eval(), Shape, "add: shapes [2, 3] and [2]");
    assert_fails((&x + 1).eval_into(&vector(&[0.0f32; 3])), Shape, "[2, 3] does not broadcast to [3]");
    assert_fails(x.write(&[0.0f32; 7]), Shape, "7 elements");
    assert_fails(x.copy_to_slice(&mut [0.0f32; 5]), Shape, "5 elements");
    assert_fails(x.reshape([4]), Shape, "6 elements");
    assert_fails(x.broadcast_to([3, 3]), Shape, "[3, 3]");
    assert_fails(gpu().zeros([1; 17], T::U8), Shape, "rank 17");
    assert_fails(gpu().zeros([1; 16], T::U8).unwrap().unsqueeze(0), Shape, "rank 17");
    assert_fails((Expr::from(1) + 2).eval(), Argument, "eval_into");
}

#[test]
fn types_and_scalars() {
    let (bytes, floats) = (vector(&[1u8]), vector(&[1.0f32]));
    assert_fails((&floats & &bytes).eval(), DType, "bitwise_and is not defined for f32");
    assert_fails((vector(&[1u64]) + vector(&[1i8])).eval(), DType, "u64 and i8");
    assert_fails((&bytes + 256).eval(), Scalar, "256 does not fit in u8");
    assert_fails(gpu().full_as([1], -1, T::U32), Scalar, "-1");
    assert_fails(gpu().full_as([1], 2, T::Bool), Scalar, "2 does not fit in bool");
    assert_eq!(gpu().full_as([1], 1, T::Bool).unwrap().to_vec::<bool>().unwrap(), [true]);
    assert_fails((&bytes / 2).eval_into(&bytes), DType, "f32 cannot be written to an output of type u8");
    assert_fails(bytes.to_vec::<i8>(), DType, "u8, not i8");
    assert_fails(floats.real(), DType, "f32");
    assert_fails("plus".parse::<BinaryOp>(), Argument, "\"plus\"; the choices are add, sub");
    assert_eq!(bytes.to_vec::<u8>().unwrap(), [1]);
}

#[test]
fn views() {
    let x = gpu().zeros([2, 3], T::U16).unwrap();
    assert_fails(x.permute([0, 0]), View, "[0, 0]");
    assert_fails(x.transpose(0, 2), View, "axis 2");
    assert_fails(x.slice(1, 2..4), View, "2..4");
    assert_fails(x.slice_step(1, .., 0), View, "by 0");
    assert_fails(x.index_axis(0, usize::MAX), View, "axis 0");
    assert_fails(x.squeeze(0), View, "not 1");
    assert_fails(x.transpose(0, 1).unwrap().reshape([6]), View, "make it contiguous");
    assert_fails(x.view_as(T::U32), View, "cannot be seen as u32");
    assert_fails(x.as_strided([2], [-1], 0), View, "-1..1");
    assert_fails(x.as_strided([3, 3], [isize::MAX, isize::MIN], usize::MAX), View, "storage that has 6");
    assert_fails(x.as_strided([2], [1, 1], 0), View, "differ in rank");
    assert_fails(Expr::from(1).eval_into(&x.as_strided([2, 2], [1, 1], 0).unwrap()), Overlap, "[1, 1]");
    assert_fails(x.broadcast_to([2, 2, 3]).unwrap().write(&[0u16; 12]), Overlap, "[0, 3, 1]");
}

#[test]
fn extreme_strides_on_axes_that_do_not_move_are_harmless() {
    let x = vector(&[1i16, 2, 3, 4]);
    for stride in [isize::MAX, isize::MIN] {
        let odd = x.as_strided([1, 2, 1], [stride, 2, stride], 1).unwrap().flip(0).unwrap();
        assert_eq!(crate::values::<i16>(odd.slice_step(2, .., usize::MAX).unwrap() * 2), [4, 8]);
        assert_eq!(odd.take(0, &vector(&[0, 1]), 9).unwrap().to_vec::<i16>().unwrap(), [2, 4, 9, 9]);
        let empty = x.as_strided([0, 5], [stride, stride], usize::MAX).unwrap();
        (&empty + empty.flip(1).unwrap().slice(1, 4..).unwrap()).eval_into(&empty).unwrap();
        assert!(empty.to_vec::<i16>().unwrap().is_empty());
        assert_eq!(empty.take(0, &vector(&[0]), 9).unwrap().to_vec::<i16>().unwrap(), [9; 5]);
    }
}

#[test]
fn sizes_and_limits() {
    let kept = vector(&[7u8]);
    assert_fails(gpu().zeros([usize::MAX, 2], T::U8), Size, "overflows");
    assert_fails(gpu().zeros([0, 1 << 40, 1 << 40], T::U8), Size, "overflows");
    let (column, row) = (kept.broadcast_to([1 << 40, 1]).unwrap(), kept.broadcast_to([1 << 40]).unwrap());
    assert_fails((&column + &row).eval(), Size, "[1099511627776, 1099511627776]");
    assert_fails(kept.broadcast_to([1 << 60]).unwrap().to_vec::<u8>(), Memory, "1152921504606846976 bytes");
    assert_fails((kept.broadcast_to([1 << 60]).unwrap() + 1).explain(), Size, "1152921504606846976 bytes");
    assert_fails(Gpu::builder().limits(Limits::tiny().with_bindings(3)).build(), Device, "4 bindings");
    assert_eq!(kept.to_vec::<u8>().unwrap(), [7]);
}

#[test]
fn result_types_are_known_without_a_device() {
    for &left in T::ALL {
        assert_eq!(left.name().parse::<T>().unwrap(), left);
        let constant = |dtype| Expr::constant(true, dtype);
        for &op in UnaryOp::ALL {
            assert_eq!(op.result_type(left).ok(), Expr::unary(op, constant(left)).dtype().ok(), "{op} {left}");
        }
        for (&op, &right) in BinaryOp::ALL.iter().flat_map(|op| T::ALL.iter().map(move |right| (op, right))) {
            let built = Expr::binary(op, constant(left), constant(right)).dtype().ok();
            assert_eq!(op.result_type(left, right).ok(), built, "{op} {left} {right}");
        }
    }
}

#[test]
fn an_error_names_the_call_that_was_made() {
    let (x, floats, places) = (gpu().zeros([2, 4], T::F32).unwrap(), vector(&[0.0f32; 2]), vector(&[0; 3]));
    let (rule, count) = (Nms::new(0.5), gpu().zeros([], T::I32).unwrap());
    let too_many_classes = vector(&[0.0f32]).broadcast_to([2, 40_000]).unwrap();
    for (call, result) in [
        ("index_axis", x.index_axis(0, 2).map(drop)),
        ("index_axis", x.index_axis(2, 0).map(drop)),
        ("slice_step", x.slice_step(1, 3..9, 2).map(drop)),
        ("take_along_axis", x.take_along_axis(2, &places, 0).map(drop)),
        ("take_along_axis", x.take_along_axis(0, &x, 0).map(drop)),
        ("clamp", x.clamp(&places, 1).eval().map(drop)),
        ("divmod", x.divmod(&places).map(drop)),
        ("nms", boxes::nms(&x, &too_many_classes, &rule).map(drop)),
        ("nms_into", boxes::nms_into(&x, &too_many_classes, &rule, &places, &count).map(drop)),
        ("overlaps_into", boxes::overlaps_into(&x, &floats, boxes::Overlap::iou(), &x)),
    ] {
        let message = result.unwrap_err().to_string();
        assert_eq!(message.split([':', ' ']).next(), Some(call), "{message}");
    }
    assert_fails(x.take(0, &floats, 0), DType, "cast");
    assert_fails(boxes::nms(&x, &floats, &rule.labels(&floats)), DType, "cast");
}
