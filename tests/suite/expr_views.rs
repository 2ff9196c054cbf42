//! Views of an expression give what the same views of its result do, and cost no dispatch.

use stridewise::{DType, Error, ErrorKind, Expr, Limits, Order, Result, Tensor};

use crate::{assert_fails, gpu, limited, values};

fn counting(gpu: &stridewise::Gpu, shape: &[usize]) -> Tensor {
    gpu.arange(0, shape.iter().product::<usize>(), 1, DType::I32).reshape(shape).eval().unwrap()
}

/// Each chain of views as calls on an expression, and on a tensor that is made contiguous before each.
macro_rules! chains {
    ($([$($view:ident($($argument:expr),*)),*]),* $(,)?) => {
        [$((
            stringify!($($view($($argument),*)).*),
            (|expr| { $(let expr = expr.$view($($argument),*) + 1;)* expr }) as fn(Expr) -> Expr,
            (|tensor| {
                $(let tensor = (tensor.$view($($argument),*)? + 1).eval()?;)*
                Ok(tensor)
            }) as fn(Tensor) -> Result<Tensor>,
        )),*]
    };
}

#[test]
fn a_chain_of_views_and_steps_is_one_kernel() {
    let chains = chains![
        [permute([2, 0, 1]), flip(1), slice(0, 1..5)],
        [transpose(0, 1), reshape([6, 32]), slice_step(1, 1.., 8)],
        [index_axis(1, 4), unsqueeze(1), broadcast_to([3, 4, 5, 8]), reshape([12, 40])],
        [slice(2, 3..4), squeeze(2), transpose(0, 1), reshape([24])],
        [reshape([2, 2, 6, 2, 4]), permute([0, 2, 3, 1, 4]), reshape([12, 16]), flip(0)],
    ];
    for gpu in [gpu(), &limited(Limits::tiny())] {
        let (x, bias) = (counting(gpu, &[4, 6, 8]), counting(gpu, &[6, 1]));
        for (name, on_expr, on_tensor) in chains {
            let start = &x * 3 - &bias + gpu.iota([4, 6, 8], 2, DType::I32);
            let (want, expr) = (on_tensor(start.clone().eval().unwrap()).unwrap(), on_expr(start));
            let plan = expr.explain().unwrap();
            assert_eq!(expr.shape().unwrap(), want.shape(), "{name}");
            assert_eq!(values::<i32>(expr), want.to_vec::<i32>().unwrap(), "{name}");
            assert!(
                plan.temporary_bytes == 0 && (plan.dispatches() == 1 || gpu.limits() == Limits::tiny()),
                "{name}: {plan}"
            );
        }
    }
}

#[test]
fn a_reshape_works_whatever_the_strides_are() {
    let turned = counting(gpu(), &[2, 3]).transpose(0, 1).unwrap();
    assert!(turned.reshape([6]).is_err());
    let same_shape = Expr::from(&turned).reshape([2, 3]) + counting(gpu(), &[2, 3]);
    assert_eq!(same_shape.explain().unwrap().dispatches(), 1);
    assert_eq!(values::<i32>(same_shape), [0, 4, 3, 7, 6, 10]);
    // No strides lead through these, so something is stored.
    assert_eq!(values::<i32>((&turned * 2).reshape([6]).slice(0, 1..)), [6, 2, 8, 4, 10]);
    assert_eq!(values::<i32>(Expr::from(&turned).reshape([2, 3]) + counting(gpu(), &[3]) * 10), [0, 13, 21, 4, 12, 25]);
    assert_eq!(values::<i64>(Expr::from(&turned).reshape([2, 3]).sum(1)), [4, 11]);
    assert_eq!(values::<i32>(Expr::from(&turned).reshape([6]).top_k(0, 2, Order::Descending).values), [5, 4]);
}

#[test]
fn what_a_view_leaves_out_is_not_computed() {
    let far = (gpu().iota([1 << 50], 0, DType::U64) * 2).reshape([1 << 20, 1 << 30]).index_axis(0, 3).slice(0, 5..7);
    assert_eq!(values::<u64>(far), [(6 << 30) + 10, (6 << 30) + 12]);
    let x = counting(gpu(), &[2, 3]);
    assert_eq!((&x + 1).slice(1, 3..).eval().unwrap().shape(), [2, 0]);
    assert_eq!(values::<i64>((&x + 1).slice(1, 3..).sum(1)), [0, 0]);
    assert_eq!(values::<i32>(Expr::constant(2, DType::I32).broadcast_to([2, 1]) * &x), [0, 2, 4, 6, 8, 10]);
}

#[test]
fn a_view_of_what_is_overwritten_sees_the_old_values() {
    let x = counting(gpu(), &[2, 2]);
    x.assign((&x * 10).transpose(0, 1) + &x).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [0, 21, 12, 33]);
    assert_eq!(values::<i32>((x + 1).flip(0)), [13, 34, 1, 22]);
}

#[test]
fn a_deferred_error_names_the_call_that_caused_it() {
    let (x, other) = (counting(gpu(), &[2, 3]), counting(gpu(), &[4]));
    let e = || &x + 1;
    let mut sum = e();
    let ((), sum_line) = (sum += &other, line!());
    for (wrong, line, kind, cause) in [
        (e().reshape([5]), line!(), ErrorKind::Shape, "reshape"),
        (e().reshape([usize::MAX, 2]), line!(), ErrorKind::Size, "overflows"),
        (e().permute([0, 0]), line!(), ErrorKind::View, "permute"),
        (e().transpose(0, 2), line!(), ErrorKind::View, "transpose"),
        (e().squeeze(0), line!(), ErrorKind::View, "squeeze"),
        (e().unsqueeze(3), line!(), ErrorKind::View, "unsqueeze"),
        (e().slice(1, ..4), line!(), ErrorKind::View, "slice"),
        (e().slice_step(1, .., 0), line!(), ErrorKind::View, "slice_step"),
        (e().index_axis(0, 2), line!(), ErrorKind::View, "index_axis"),
        (e().flip(2), line!(), ErrorKind::View, "flip"),
        (e().broadcast_to([3, 3]), line!(), ErrorKind::Shape, "broadcast_to"),
        (&x * &other, line!(), ErrorKind::Shape, "mul"),
        (sum, sum_line, ErrorKind::Shape, "add"),
        (1.5 & e(), line!(), ErrorKind::DType, "bitwise_and"),
        (x.maximum(1i64 << 40), line!(), ErrorKind::Scalar, "does not fit"),
        (x.bitcast(DType::U8), line!(), ErrorKind::DType, "bitcast"),
        (x.softmax(2), line!(), ErrorKind::View, "softmax"),
        (x.allclose(&other, 0.0, 0.0), line!(), ErrorKind::Shape, "allclose"),
        (e().take(0, 0.5, 0), line!(), ErrorKind::DType, "take"),
        (x.top_k(0, 3, Order::Ascending).values, line!(), ErrorKind::Shape, "top_k"),
        (gpu().arange(0, 1, 0, DType::I32), line!(), ErrorKind::Argument, "arange"),
        (gpu().iota([1 << 41], 0, DType::F32).logsumexp(0), line!(), ErrorKind::Size, "terms"),
        (gpu().iota([1 << 40], 0, DType::F32).argsort(0, Order::Ascending), line!(), ErrorKind::Size, "sort"),
    ] {
        let error = (wrong.abs() + 1).eval().unwrap_err();
        assert!(error.to_string().ends_with(&format!(", at {}:{line}", file!())), "{error}");
        assert_fails::<()>(Err(error), kind, cause);
    }
    assert!(matches!((&x + &other).eval(), Err(Error::Broadcast { .. })));
    // An error that its own call returns needs no location, and the library's lines would tell nothing.
    assert_eq!(x.flip(2).unwrap_err().location(), None);
    assert_eq!([&x, &other].into_iter().sum::<Expr>().eval().unwrap_err().location(), None);
}
