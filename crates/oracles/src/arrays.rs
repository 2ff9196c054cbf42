//! Operations on whole arrays, whose type is known only at run time. None of them takes an empty array.

use std::cmp::Ordering;

use ndarray::{ArrayD, ArrayViewD, Axis, Slice, Zip};
use stridewise::{BinaryOp, Complex32, DType, Kind, Order, ReduceOp, UnaryOp, bf16, broadcast_shapes, f16};

use crate::answer::{Answer, Oracle, Value};
use crate::casts::is_signed;
use crate::floats::unit;
use crate::sums::true_sum;

pub type Array = ArrayD<Value>;

/// Evaluates `$body` with `$type` as the Rust type of a `DType`.
macro_rules! with_type {
    ($dtype:expr, $type:ident => $body:expr) => {
        with_type!($dtype, $type => $body; Bool bool, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64,
            I64 i64, F16 f16, BF16 bf16, F32 f32, F64 f64, C64 Complex32)
    };
    ($dtype:expr, $type:ident => $body:expr; $($variant:ident $rust:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $type = $rust;
                $body
            })*
            other => panic!("{other} has no oracle"),
        }
    };
}

pub(crate) fn element<T: bytemuck::CheckedBitPattern>(value: Value) -> T {
    bytemuck::checked::pod_read_unaligned(&value.bits.to_le_bytes()[..size_of::<T>()])
}

pub fn dtype(array: &Array) -> DType {
    array.first().unwrap().dtype
}

/// Gives `None` if the type does not have the operation.
pub fn unary(op: UnaryOp, a: &Array) -> Option<ArrayD<Answer>> {
    let answer = |a: Value| with_type!(a.dtype, T => T::unary(op, element(a)));
    answer(*a.first()?)?;
    Some(a.mapv(|a| answer(a).unwrap()))
}

/// Promotes and broadcasts. Gives `None` if the types do not have the operation.
pub fn binary(op: BinaryOp, a: &Array, b: &Array) -> Option<ArrayD<Answer>> {
    let is_logical = matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr | BinaryOp::LogicalXor);
    let common = if is_logical { DType::Bool } else { dtype(a).promote(dtype(b)).ok()? };
    let answer =
        |a: &Value, b: &Value| with_type!(common, T => T::binary(op, element(a.cast(common)), element(b.cast(common))));
    answer(a.first()?, b.first()?)?;
    let [a, b] = broadcast([a, b]);
    Some(Zip::from(a).and(b).map_collect(|a, b| answer(a, b).unwrap()))
}

/// Gives `None` if `yes` and `no` have no common type.
pub fn select(mask: &Array, yes: &Array, no: &Array) -> Option<Array> {
    let common = dtype(yes).promote(dtype(no)).ok()?;
    let [mask, yes, no] = broadcast([mask, yes, no]);
    Some(
        Zip::from(mask)
            .and(yes)
            .and(no)
            .map_collect(|mask, yes, no| if mask.is_nonzero() { yes } else { no }.cast(common)),
    )
}

fn broadcast<const N: usize>(arrays: [&Array; N]) -> [ArrayViewD<'_, Value>; N] {
    let shape = arrays.iter().fold(Vec::new(), |shape, array| broadcast_shapes(&shape, array.shape()).unwrap());
    arrays.map(|array| array.broadcast(&shape[..]).unwrap())
}

/// Reduces along axes, which are in rising order. Gives `None` if the type does not have the reduction.
pub fn reduce(op: ReduceOp, a: &Array, axes: &[usize], are_kept: bool) -> Option<ArrayD<Answer>> {
    reduce_with(a, axes, are_kept, |row| reduce_row(op, row))
}

pub(crate) fn reduce_with(
    a: &Array,
    axes: &[usize],
    are_kept: bool,
    of_row: impl Fn(&[Value]) -> Option<Answer>,
) -> Option<ArrayD<Answer>> {
    let others = (0..a.ndim()).filter(|axis| !axes.contains(axis));
    let terms =
        Vec::from_iter(a.view().permuted_axes(Vec::from_iter(others.chain(axes.iter().copied()))).iter().copied());
    let rows = terms.chunks(axes.iter().map(|&axis| a.shape()[axis]).product());
    let extent = |(axis, &extent)| if axes.contains(&axis) { are_kept.then_some(1) } else { Some(extent) };
    let shape = Vec::from_iter(a.shape().iter().enumerate().filter_map(extent));
    Some(ArrayD::from_shape_vec(shape, rows.map(of_row).collect::<Option<_>>()?).unwrap())
}

pub(crate) fn reduce_row(op: ReduceOp, terms: &[Value]) -> Option<Answer> {
    use ReduceOp::*;
    let dtype = terms[0].dtype;
    let count = if op == Mean { terms.len() } else { 1 };
    let integer_sum = || terms.iter().map(|term| term.integer()).sum::<i128>();
    let first_nan = || terms.iter().position(|term| term.is_nan());
    let fold = |op: BinaryOp| {
        let better =
            |a: Value, &b: &Value| with_type!(dtype, T => T::binary(op, element(a), element(b)).unwrap().best());
        Answer::Exact(terms.iter().fold(terms[0], better))
    };
    let first_lowest = |order| {
        let lowest = || (0..terms.len()).min_by(|&a, &b| compare(terms[a], terms[b], order)).unwrap();
        Answer::exact(first_nan().unwrap_or_else(lowest) as i64)
    };
    Some(match (op, dtype.kind()) {
        (Any, _) => Answer::exact(terms.iter().any(|term| term.is_nonzero())),
        (All, _) => Answer::exact(terms.iter().all(|term| term.is_nonzero())),
        (Sum | Mean, Kind::Complex) => {
            let sums =
                [0, 1].map(|side| float_sum(&Vec::from_iter(terms.iter().map(|term| term.parts()[side])), count));
            let [re, im] = sums.map(|(sum, _)| element(sum));
            let (want, units) = (Value::of(Complex32::new(re, im)), sums.map(|(_, unit)| unit));
            if op == Sum { Answer::Exact(want) } else { Answer::CloseInParts { want, units, most_units: 1.0 } }
        }
        (_, Kind::Complex) => return None,
        (Sum, Kind::Float) => Answer::Exact(float_sum(terms, count).0),
        (Mean, Kind::Float) => {
            let (want, unit) = float_sum(terms, count);
            Answer::Close { want, unit, most_units: 1.0 }
        }
        (Sum, Kind::Integer) if !is_signed(dtype) => Answer::exact(integer_sum() as u64),
        (Sum, _) => Answer::exact(integer_sum() as i64),
        (Mean, _) => {
            let mean = integer_sum() as f64 / count as f64;
            Answer::Close { want: Value::of(mean as f32), unit: unit::<f32>(mean.abs()), most_units: 1.0 }
        }
        (Max, _) => fold(BinaryOp::Maximum),
        (Min, _) => fold(BinaryOp::Minimum),
        (ArgMax, _) => first_lowest(Order::Descending),
        (ArgMin, _) => first_lowest(Order::Ascending),
        _ => panic!("{op} has no oracle"),
    })
}

/// The true sum of real floats over a count, rounded once; and its last place.
fn float_sum(terms: &[Value], count: usize) -> (Value, f64) {
    let dtype = terms[0].dtype;
    let sum = true_sum(&Vec::from_iter(terms.iter().map(|term| term.real())), count, dtype);
    (Value::of(sum).cast(dtype), last_place(sum, dtype))
}

pub(crate) fn last_place(number: f64, dtype: DType) -> f64 {
    match dtype {
        DType::F16 => unit::<f16>(number.abs()),
        DType::BF16 => unit::<bf16>(number.abs()),
        DType::F32 => unit::<f32>(number.abs()),
        _ => unit::<f64>(number.abs()),
    }
}

/// The order of a sort, in which NaN is the greatest number and the zeros are equal.
fn compare(a: Value, b: Value, order: Order) -> Ordering {
    let rising = match a.dtype.kind() {
        Kind::Float => a.real().partial_cmp(&b.real()).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
        _ => a.integer().cmp(&b.integer()),
    };
    if order == Order::Ascending { rising } else { rising.reverse() }
}

/// The first `k` of a stable sort along an axis, each as its value and its index. Gives `None` for complex numbers.
pub fn top_k(a: &Array, axis: usize, k: usize, order: Order) -> Option<ArrayD<(Value, i64)>> {
    (dtype(a) != DType::C64).then(|| {
        let mut entries = a.mapv(|value| (value, 0));
        for mut row in entries.lanes_mut(Axis(axis)) {
            let mut sorted = Vec::from_iter(row.iter().map(|&(value, _)| value).zip(0..));
            sorted.sort_by(|a, b| compare(a.0, b.0, order));
            row.assign(&ndarray::aview1(&sorted));
        }
        entries.slice_axis(Axis(axis), Slice::from(..k)).to_owned()
    })
}
