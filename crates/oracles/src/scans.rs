//! Scans and products of whole arrays, in time that is linear in their size.

use ndarray::{ArrayD, Axis, aview1};
use stridewise::{Complex32, DType, Kind, ReduceOp};

use crate::answer::{Answer, Value};
use crate::arrays::{Array, element, last_place, reduce_row, reduce_with};
use crate::casts::is_signed;
use crate::sums::{running_products, running_sums};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    Sum,
    Max,
    Min,
    Product,
}

/// Gives `None` if the type does not have the scan.
pub fn scan(op: Scan, a: &Array, axis: usize) -> Option<ArrayD<Answer>> {
    let mut answers = a.mapv(Answer::Exact);
    for (mut results, terms) in answers.lanes_mut(Axis(axis)).into_iter().zip(a.lanes(Axis(axis))) {
        results.assign(&aview1(&scan_row(op, &terms.to_vec())?));
    }
    Some(answers)
}

/// Multiplies along axes, which are in rising order. Gives `None` for complex numbers.
pub fn prod(a: &Array, axes: &[usize], are_kept: bool) -> Option<ArrayD<Answer>> {
    reduce_with(a, axes, are_kept, |row| scan_row(Scan::Product, row)?.pop())
}

fn scan_row(op: Scan, terms: &[Value]) -> Option<Vec<Answer>> {
    let dtype = terms[0].dtype;
    let reals = || terms.iter().map(|term| term.real());
    let integers = |start: i128, next: fn(i128, i128) -> i128| {
        let wide = if dtype == DType::Bool || is_signed(dtype) { DType::I64 } else { DType::U64 };
        let step = |total: &mut i128, term: &Value| {
            *total = next(*total, term.integer());
            Some(Answer::Exact(Value::wrapped(*total, wide)))
        };
        terms.iter().scan(start, step).collect()
    };
    let extremes = |op: ReduceOp| {
        let step = |best: &mut Value, &term: &Value| {
            *best = reduce_row(op, &[*best, term])?.best();
            Some(Answer::Exact(*best))
        };
        terms.iter().scan(terms[0], step).collect()
    };
    Some(match (op, dtype.kind()) {
        (Scan::Sum, Kind::Complex) => {
            let part = |side: usize| running_sums(terms.iter().map(move |term| term.parts()[side].real()), DType::F32);
            let single = |sum: f64| element(Value::of(sum).cast(DType::F32));
            part(0).zip(part(1)).map(|(re, im)| Answer::exact(Complex32::new(single(re), single(im)))).collect()
        }
        (_, Kind::Complex) => return None,
        (Scan::Max, _) => extremes(ReduceOp::Max),
        (Scan::Min, _) => extremes(ReduceOp::Min),
        (Scan::Sum, Kind::Float) => {
            running_sums(reals(), dtype).map(|sum| Answer::Exact(Value::of(sum).cast(dtype))).collect()
        }
        (Scan::Product, Kind::Float) => {
            let close = |product: f64| Answer::Close {
                want: Value::of(product).cast(dtype),
                unit: last_place(product, dtype),
                most_units: 1.0,
            };
            running_products(reals(), dtype).map(close).collect()
        }
        (Scan::Sum, _) => integers(0, i128::wrapping_add),
        (Scan::Product, _) => integers(1, i128::wrapping_mul),
    })
}
