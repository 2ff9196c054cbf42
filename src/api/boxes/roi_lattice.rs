//! Where RoIAlign samples each box. This is little work, so it is an expression, which the kernel's threads then share.
//!
//! Every value has a row `[x, y]` for each box, or for a box's own axes `[across, down]`.

use super::convert::corners;
use super::{BoxFormat, RoiAlign};
use crate::api::expr::node::Node;
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::roi_align::Samples;
use crate::types::{DType, Precision, Result};

/// A box with a coordinate or a side of this size is padding. Any other has all its samples within an `i32`.
const FARTHEST: f64 = (1 << 28) as f64;
/// More samples than lie along any box.
const ALL_SAMPLES: u32 = 1 << 30;
/// The kernel's unit is this part of a pixel.
const FIXED_POINT: f64 = (1u64 << 32) as f64;
/// Samples count up to a pixel outside the image. One more on each side allows for rounding.
const MARGIN: f64 = 3.0;

/// Boxes in the pixels of the features.
struct Regions {
    corner: Expr,
    sides: Expr,
    /// The directions of the width and the height, each of length 1.
    directions: [Expr; 2],
}

fn pair(x: impl Into<Expr>, y: impl Into<Expr>) -> Expr {
    Expr::of(Node::iota(None, &[1, 2], 1, DType::U32)).eq(0).select(x, y)
}

fn parts(pairs: &Expr) -> [Expr; 2] {
    [0, 1].map(|which| pairs.clone().slice(1, which..=which))
}

impl Regions {
    /// The steps are torchvision's and mmcv's, as a side that rounded otherwise could get another number of samples.
    fn of(boxes: Expr, dtype: DType, options: &RoiAlign) -> Self {
        let [head, tail] = [0..2, 2..4].map(|numbers| boxes.clone().slice(1, numbers).cast(dtype));
        let placed = |point: Expr| point * options.spatial_scale - if options.aligned { 0.5 } else { 0.0 };
        let at_least_one = |sides: Expr| if options.aligned { sides } else { sides.maximum(1) };
        if !options.format.is_rotated() {
            let [corner, end] = corners([head, tail], options.format).map(placed);
            let sides = end.clone().is_finite().select(at_least_one(end - &corner), f64::NAN);
            return Self { corner, sides, directions: [pair(1, 0).cast(dtype), pair(0, 1).cast(dtype)] };
        }
        let angle = boxes.slice(1, 4..).cast(dtype);
        let angle =
            if options.format == BoxFormat::CxcywhDegrees { angle.fmod(360) * -1f64.to_radians() } else { angle };
        let (sine, cosine) = (angle.clone().sin(), angle.cos());
        let sides = tail.clone().is_finite().select(at_least_one(tail * options.spatial_scale), f64::NAN);
        let (directions, [width, height]) = ([pair(&cosine, &sine), pair(-sine, cosine)], parts(&sides));
        let corner = placed(head) - (&directions[0] * width + &directions[1] * height) * 0.5;
        Self { corner, sides, directions }
    }

    /// The range of the samples, this far apart, that can lie in an image. It is at most as long as [`samples`] says,
    /// so that a vast box takes no longer than one that just covers the image.
    fn range(&self, steps: &Expr, [height, width]: [usize; 2], dtype: DType) -> [Expr; 2] {
        let along_sides = |of: &dyn Fn(&Expr) -> Expr| {
            let [across, down] = self.directions.each_ref().map(|direction| parts(&of(direction))).map(|[x, y]| x + y);
            pair(across, down)
        };
        let point = |x: f64, y: f64| pair(Expr::constant(x, dtype), y);
        let (width, height) = (width as f64, height as f64);
        let centre =
            along_sides(&|direction| direction * (point((width - 1.0) / 2.0, (height - 1.0) / 2.0) - &self.corner));
        let extent = along_sides(&|direction| direction.clone().abs() * point(width + MARGIN, height + MARGIN));
        let in_samples = |distance: Expr| (distance / steps).minimum(ALL_SAMPLES).cast(DType::U32);
        let start = in_samples(centre - &extent * 0.5);
        [start.clone(), start + in_samples(extent) + 1]
    }
}

/// What the host can tell of the samples in a bin, for features of this height and width.
pub(super) fn samples(options: &RoiAlign, plane: [usize; 2]) -> Samples {
    if options.sampling_ratio > 0 {
        return Samples::Fixed(options.sampling_ratio);
    }
    let [rows, columns] = plane.map(|length| length as f64 + MARGIN);
    let extents = if options.format.is_rotated() { [rows.hypot(columns); 2] } else { [columns, rows] };
    // The n samples along a bin are more than (n - 1) / n apart, so a range has few more of them than pixels.
    Samples::Adaptive(extents.map(|extent| (extent + 4.0) as u32))
}

/// The `Lattice` of `wgsl/boxes/roi_align.wgsl` for each of K boxes, as `i64` `[K, 8, 2]`. `images` is `[K, 1]`.
pub(super) fn lattices(boxes: Expr, images: Expr, features: &[usize], options: &RoiAlign) -> Result<Tensor> {
    let (dtype, count) = (Precision::of(boxes.dtype()?).dtype(), boxes.shape()?[0]);
    let regions = Regions::of(boxes, dtype, options);
    let bin = &regions.sides / pair(Expr::constant(options.size[1], dtype), options.size[0]);
    let counts = match options.sampling_ratio {
        0 => bin.clone().ceil(),
        ratio => Expr::constant(ratio, dtype).broadcast_to([count, 2]),
    };
    let steps = bin / &counts;
    let [step_across, step_down] = parts(&steps);
    let (across, down) = (&regions.directions[0] * step_across, &regions.directions[1] * step_down);
    let origin = &regions.corner + (&across + &down) * 0.5;
    let [starts, ends] = match options.sampling_ratio {
        0 => regions.range(&steps, [features[2], features[3]], dtype),
        _ => [0, ALL_SAMPLES].map(|end| Expr::constant(end, DType::U32)),
    };

    // Padding has no samples, and belongs to the first image so that some dispatch writes its zeros.
    let [fits_x, fits_y] = parts(&regions.corner.abs().maximum(regions.sides.abs()).lt(FARTHEST));
    let is_box = fits_x & fits_y & images.clone().lt(features[0]);
    let counts = is_box.clone().select(counts.cast(DType::U32), 0);
    let first_bin = starts.clone().floor_div(counts.clone().maximum(1));
    let [origin, across, down] = [origin, across, down].map(|it| (it * FIXED_POINT).round());
    let members = [origin, across, down, counts, starts, ends, first_bin, is_box.select(images, 0)];
    Tensor::stack(1, members.map(|member| member.cast(DType::I64).broadcast_to([count, 2])))
}
