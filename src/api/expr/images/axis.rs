//! One axis of a resize.
//!
//! Where a new pixel lies among the old ones is a ratio of integers, and stays one until it is a weight. So no
//! coordinate is ever rounded, however large the image is.

use super::{blend, with_trailing_axes};
use crate::api::Expr;
use crate::api::expr::node::Node;
use crate::api::expr::take::{self, Form};
use crate::types::{DType, Result};

/// One axis of an image, with its old and its new length.
pub struct Axis {
    pub number: usize,
    pub old: u64,
    pub new: u64,
}

/// Places along an axis, as integers. They count in a unit that makes half of an old pixel and half of a new one whole.
pub struct Places {
    pub half_old: u64,
    /// The centre of each new pixel, from the start of the axis.
    pub centres: Expr,
    pub dtype: DType,
}

impl Axis {
    /// Half of an old pixel and half of a new one, in the unit of [`Places`].
    pub fn halves(&self) -> [u64; 2] {
        let common = num_integer::gcd(self.old, self.new);
        [self.new / common, self.old / common]
    }

    pub fn places(&self) -> Places {
        let [half_old, half_new] = self.halves();
        // No place lies more than the axis's own length past its end.
        let dtype = if 4 * half_old * self.old < 1 << 31 { DType::U32 } else { DType::U64 };
        let centres = Expr::of(Node::iota(None, &[self.new as usize], 0, dtype)) * (2 * half_new) + half_new;
        Places { half_old, centres, dtype }
    }

    pub fn pick(&self, image: &Expr, indices: Expr) -> Result<Expr> {
        take::take_inside(Form::Slices, image.clone().node()?, self.number, indices.node()?).map(Expr::of)
    }

    /// Gives what has a row for each new pixel the axes that make it broadcast with an image.
    pub fn lined_up(&self, image: &Expr, weights: Expr) -> Result<Expr> {
        Ok(with_trailing_axes(weights, image.shape()?.len() - self.number - 1))
    }

    pub fn nearest(&self, image: &Expr) -> Result<Expr> {
        let Places { half_old, centres, .. } = self.places();
        self.pick(image, centres.floor_div(2 * half_old))
    }

    /// If every pixel `is_moderate`, which is finite and far from overflowing, a shorter formula serves.
    pub fn linear(&self, image: &Expr, wide: DType, is_moderate: bool) -> Result<Expr> {
        let Places { half_old, centres, dtype } = self.places();
        // From the first old centre. A place that is nearer to an edge than that gets the edge's pixel.
        let (places, pixel) = (centres.clamp(half_old, (2 * self.old - 1) * half_old) - half_old, 2 * half_old);
        let low = places.clone().floor_div(pixel);
        let rest = places - &low * pixel;
        let weight = |part: Expr| self.lined_up(image, part.cast(wide) * (1.0 / pixel as f64));
        let pixels = |high: Expr| Ok([self.pick(image, low.clone())?.cast(wide), self.pick(image, high)?.cast(wide)]);
        if is_moderate {
            let [low, high] = pixels((&low + 1).minimum(self.old - 1))?;
            return Ok((high - &low) * weight(rest)? + low);
        }
        let weights = [weight(Expr::from(pixel) - &rest)?, weight(rest.clone())?];
        blend(pixels(&low + rest.gt(0).cast(dtype))?, &weights)
    }
}
