//! Shrinking with a widened triangle. Each new pixel is a weighted mean of the old ones whose centres lie within a new
//! pixel's width of its own. Those are its taps.

use super::axis::{Axis, Places};
use crate::api::Expr;
use crate::api::expr::node::Node;
use crate::types::{DType, Result};

/// Each member has a row of taps for each new pixel.
struct Taps {
    indices: Expr,
    /// Whole numbers. A tap that lies outside the triangle or the image has 0.
    weights: Expr,
}

impl Axis {
    /// Half the triangle's width, in the unit of [`Places`]. No weight is greater.
    fn radius(&self) -> u64 {
        2 * self.halves()[1]
    }

    fn taps(&self) -> u64 {
        (2 * self.old).div_ceil(self.new).min(self.old)
    }

    /// No new pixel's weights have a greater sum.
    fn greatest_total(&self) -> u64 {
        self.radius() * self.taps()
    }
}

impl Taps {
    fn of(axis: &Axis) -> Self {
        let Places { half_old, centres, dtype } = axis.places();
        let (centres, radius) = (centres.unsqueeze(1), axis.radius());
        let first = ((&centres + half_old).maximum(radius) - radius).floor_div(2 * half_old);
        let indices = first + Expr::of(Node::iota(None, &[axis.taps() as usize], 0, dtype));
        let places = &indices * (2 * half_old) + half_old;
        let distances = places.clone().maximum(&centres) - places.minimum(centres);
        let weights = indices.clone().lt(axis.old).select(Expr::from(radius) - distances.minimum(radius), 0);
        Self { indices, weights }
    }

    /// The indices, with this one for each tap that has no weight.
    fn indices_or(&self, unused: u64) -> Expr {
        self.weights.clone().gt(0).select(&self.indices, unused)
    }
}

/// Shrinks one axis.
pub fn in_floats(image: Expr, axis: &Axis, wide: DType) -> Result<Expr> {
    let taps = Taps::of(axis);
    // A pixel that has no weight may be NaN, so 0 takes its place.
    let pixels = image.clone().take(axis.number, taps.indices_or(axis.old), false).cast(wide);
    // A power of two keeps the sum from overflowing, and rounds nothing.
    let weights = taps.weights.cast(wide) * (1.0 / axis.greatest_total().next_power_of_two() as f64);
    let total = axis.lined_up(&image, weights.clone().sum(1))?;
    Ok((pixels * axis.lined_up(&image, weights)?).sum(axis.number + 1) / total)
}

/// Whether these axes all shrink, and a `u64` holds the sums of such pixels.
pub fn suits_integers(pixels: DType, axes: &[Axis]) -> bool {
    let after = |greatest: u64, axis: &Axis| greatest.checked_mul(axis.greatest_total());
    matches!(pixels, DType::U8 | DType::U16)
        && !axes.is_empty()
        && axes.iter().all(|axis| axis.new < axis.old)
        && axes.iter().try_fold(greatest(pixels), after).is_some()
}

fn greatest(pixels: DType) -> u64 {
    (1 << (8 * pixels.size())) - 1
}

/// Shrinks several axes. Sums of integers are far less work than those of floats, and only the one quotient rounds.
pub fn in_integers(image: Expr, axes: &[Axis]) -> Result<Expr> {
    let holding = |greatest: u64| if greatest <= u32::MAX.into() { DType::U32 } else { DType::U64 };
    let (mut greatest, mut sums, mut totals) = (greatest(image.dtype()?), image, Expr::constant(1, DType::U64));
    for axis in axes {
        let taps = Taps::of(axis);
        let weights = taps.weights.clone().cast(holding(greatest * axis.radius()));
        let terms = axis.pick(&sums, taps.indices_or(0))? * axis.lined_up(&sums, weights.clone())?;
        greatest *= axis.greatest_total();
        totals *= axis.lined_up(&sums, weights.sum(1))?;
        sums = terms.sum(axis.number + 1).cast(holding(greatest));
    }
    // An `f32` would round the two sums, and white might then fall short of 255.
    Ok((sums.cast(DType::F64) / totals.cast(DType::F64)).cast(DType::F32))
}
