//! Resizing and sampling of images. Both are formulas over `take`, with no kernels of their own.

mod antialias;
mod axis;
mod resize;
mod sample;

use crate::api::Expr;
use crate::types::{DType, Error, Result, layout};

/// The lengths of an image's two axes.
fn lengths(op: &'static str, shape: &[usize], [y_axis, x_axis]: [usize; 2]) -> Result<[usize; 2]> {
    if y_axis == x_axis {
        return Err(Error::view(op, format!("axis {y_axis} cannot be both y and x")));
    }
    Ok([layout::extent(op, shape, y_axis)?, layout::extent(op, shape, x_axis)?])
}

/// The type in which pixels are blended.
fn blending_type(op: &'static str, pixels: DType) -> Result<DType> {
    match pixels {
        DType::C64 => Err(Error::unsupported(op, pixels)),
        DType::F64 => Ok(DType::F64),
        _ => Ok(DType::F32),
    }
}

/// Makes what belongs to each new pixel broadcast over so many later axes of an image.
fn with_trailing_axes(each: Expr, count: usize) -> Expr {
    Expr::build(|| each.node()?.view(|layout| Ok(layout.with_trailing_axes(count))))
}

/// The weighted sum of two floats. Equal ones give themselves, with no rounding, so a flat area stays flat. At a whole
/// coordinate callers pass one pixel twice, as a weight of zero would not hide a neighbour that is infinite or NaN.
fn blend([low, high]: [Expr; 2], [low_weight, high_weight]: &[Expr; 2]) -> Result<Expr> {
    let bits = if low.dtype()? == DType::F64 { DType::U64 } else { DType::U32 };
    let are_equal = low.clone().bitcast(bits).eq(high.clone().bitcast(bits));
    Ok(are_equal.select(&low, &low * low_weight + high * high_weight))
}
