//! Bilinear sampling at any coordinates.

use super::{blend, blending_type, lengths, with_trailing_axes};
use crate::api::expr::formulas::narrowed;
use crate::api::expr::node::Node;
use crate::api::expr::take::{self, Form};
use crate::api::{Expr, Tensor};
use crate::plan::Strided;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Layout, Outside, Result, layout};

macro_rules! sample {
    ($receiver:ty) => {
        /// Blends the four pixels around each point `[y, x]`, where `[y_axis, x_axis]` are the image's axes.
        ///
        /// Coordinates count pixels, and whole numbers are their centres. They may have any real type. `y` and `x`
        /// broadcast together, and their shape takes the place of the two axes, where the earlier of those was. For two
        /// of different Rust types, pass `[y.into(), x]`. It shares a kernel with the steps around it, as a
        /// [`take`](Expr::take) does.
        ///
        /// The pixels past an edge are what [`Outside`] has there, so a number to fill with blends in over the last
        /// pixel's width. A coordinate that is NaN gives that number too, or NaN if there is none. So does an infinite
        /// one, unless it is clamped.
        ///
        /// **Types and accuracy:** As for a bilinear [`resize`](Self::resize). A number to fill with need only fit the
        /// result's type. Whole coordinates give their pixel, whatever its neighbours are.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let image = gpu.tensor(&[10u8, 20, 30, 40], [2, 2])?;
        /// let (y, x) = (gpu.tensor(&[0.5f32, 1.0, 0.0], [3])?, gpu.tensor(&[0.5f32, 0.0, -0.5], [3])?);
        /// assert_eq!(image.sample([0, 1], [&y, &x], 0).eval()?.to_vec::<f32>()?, [25.0, 30.0, 5.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives:
        ///
        /// - [`ErrorKind::View`] if an axis does not exist, or the two are the same.
        /// - [`ErrorKind::Shape`] if the coordinates do not broadcast together, if the result would have more than 16
        ///   axes, or if an empty image is to be wrapped, clamped or reflected.
        /// - [`ErrorKind::DType`] if the image or a coordinate is complex.
        /// - [`ErrorKind::Scalar`] if a number to fill with is complex.
        /// - [`ErrorKind::Size`] if the result's size in bytes overflows `isize`.
        #[track_caller]
        pub fn sample(
            self: $receiver,
            axes: [usize; 2],
            coordinates: [impl Into<Expr>; 2],
            outside: impl Into<Outside>,
        ) -> Expr {
            sample(Form::Slices, self.into(), axes, coordinates.map(Into::into), outside.into())
        }

        /// As [`sample`](Self::sample), but each image of a batch has coordinates of its own. It is PyTorch's
        /// `grid_sample`, in pixels.
        ///
        /// `y` and `x` broadcast to a shape of the image's rank. The result has their lengths along the two axes, and
        /// along the others they broadcast with the image. So images `[N, C, H, W]` take coordinates `[N, 1, h, w]`,
        /// and give `[N, C, h, w]`.
        ///
        /// ```
        /// # use stridewise::Outside;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let images = gpu.tensor(&[10u8, 20, 30, 50], [2, 1, 2])?;
        /// let x = gpu.tensor(&[0.5f32, 0.25], [2, 1, 1])?;
        /// let sampled = images.sample_along_axes([1, 2], [0.into(), x.cast(x.dtype())], Outside::Clamp);
        /// assert_eq!(sampled.eval()?.to_vec::<f32>()?, [15.0, 35.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sample`](Self::sample), and [`ErrorKind::Shape`] if the coordinates have another rank, or do not
        /// broadcast with the image along the other axes.
        #[track_caller]
        pub fn sample_along_axes(
            self: $receiver,
            axes: [usize; 2],
            coordinates: [impl Into<Expr>; 2],
            outside: impl Into<Outside>,
        ) -> Expr {
            sample(Form::Elements, self.into(), axes, coordinates.map(Into::into), outside.into())
        }
    };
}

impl Tensor {
    sample!(&Self);
}

impl Expr {
    sample!(Self);
}

#[track_caller]
fn sample(form: Form, image: Expr, axes: [usize; 2], coordinates: [Expr; 2], outside: Outside) -> Expr {
    let op = if matches!(form, Form::Slices) { "sample" } else { "sample_along_axes" };
    Expr::build(|| blend_corners(op, form, image.node()?, axes, coordinates, outside).map_err(|error| error.during(op)))
}

fn blend_corners(
    op: &'static str,
    form: Form,
    image: Node,
    axes: [usize; 2],
    [y, x]: [Expr; 2],
    outside: Outside,
) -> Result<Node> {
    let (dtype, [height, width]) = (image.dtype(), lengths(op, image.shape(), axes)?);
    let (wide, points) = (blending_type(op, dtype)?, layout::broadcast(op, y.shape()?, x.shape()?)?);
    if matches!(form, Form::Elements) && !lines_up(image.shape(), axes, &points) {
        let wanted =
            format!("coordinates of the rank of {:?}, which broadcast with it but for axes {axes:?}", image.shape());
        return Err(Error::shape(op, &points, wanted));
    }
    let fill = Expr::constant(if let Outside::Fill(fill) = outside { fill } else { f64::NAN.into() }, wide);
    if !matches!(outside, Outside::Fill(_)) && height.min(width) == 0 && !points.contains(&0) {
        return Err(Error::shape(op, image.shape(), format!("an image with at least one pixel, for {outside:?}")));
    }
    let later_axes = if matches!(form, Form::Slices) { image.shape().len() - axes[0].min(axes[1]) - 2 } else { 0 };
    let lined_up = |each: Expr| with_trailing_axes(each, later_axes);
    let plane = Plane::of(image, axes, form)?;
    let rows = Neighbours::of(op, y, height, outside, [plane.index_type, wide])?;
    let columns = Neighbours::of(op, x, width, outside, [plane.index_type, wide])?;

    let (row_offsets, column_offsets) = (plane.offsets(0, &rows.indices), plane.offsets(1, &columns.indices));
    let corner = |row: usize, column: usize| {
        let pixel = plane.pick(&row_offsets[row] + &column_offsets[column])?.cast(wide);
        Ok(lined_up(&rows.have_pixels[row] & &columns.have_pixels[column]).select(pixel, &fill))
    };
    let weights = |of: &Neighbours| of.weights.each_ref().map(|weight| lined_up(weight.clone().cast(wide)));
    let (down, across) = (weights(&rows), weights(&columns));
    let along_row = |row: usize| blend([corner(row, 0)?, corner(row, 1)?], &across);
    narrowed(blend([along_row(0)?, along_row(1)?], &down)?, dtype).node()
}

fn lines_up(image: &[usize], axes: [usize; 2], points: &[usize]) -> bool {
    let suits =
        |axis: usize| axes.contains(&axis) || image[axis] == points[axis] || [image[axis], points[axis]].contains(&1);
    image.len() == points.len() && (0..image.len()).all(suits)
}

/// The two places along one axis that lie around each coordinate. They are one place if it is whole.
struct Neighbours {
    /// An index means nothing where there is no pixel.
    indices: [Expr; 2],
    have_pixels: [Expr; 2],
    weights: [Expr; 2],
}

impl Neighbours {
    fn of(op: &'static str, at: Expr, length: usize, outside: Outside, [index_type, wide]: [DType; 2]) -> Result<Self> {
        let (places, weights, is_somewhere) = match at.dtype()? {
            DType::C64 => return Err(Error::unsupported(op, DType::C64)),
            dtype if dtype.kind() < Kind::Float => {
                let at = at.cast(if dtype == DType::Bool { DType::U8 } else { dtype });
                ([at.clone(), at], [0.5.into(), 0.5.into()], true.into())
            }
            dtype => {
                // An `f32` must hold twice the length exactly.
                let at = at.cast(if length < 1 << 23 { dtype.promote(wide)? } else { DType::F64 });
                let (below, above) = (at.clone().floor(), at.clone().ceil());
                let weights = [&above - &at, &at - &below];
                // A cast saturates, which keeps a huge coordinate outside, but would lose its place in a period.
                match take::period(length, outside) {
                    Some(period) => {
                        ([below, above].map(|it| it.remainder(period).cast(index_type)), weights, at.is_finite())
                    }
                    None => ([below, above].map(|it| it.cast(index_type)), weights, !at.is_nan()),
                }
            }
        };
        let located = |place: Expr| match outside {
            Outside::Fill(_) => {
                // Unsigned, a negative index lies past the end.
                let is_wide = place.dtype()?.size().max(index_type.size()) == 8;
                let is_inside = place.clone().cast(if is_wide { DType::U64 } else { DType::U32 }).lt(length);
                Ok((place.cast(index_type), is_inside & &is_somewhere))
            }
            _ => Ok((take::within_axis(place, length.max(1), outside)?.cast(index_type), is_somewhere.clone())),
        };
        let [low, high] = places.map(located);
        let ((low, has_low), (high, has_high)): ((Expr, Expr), _) = (low?, high?);
        Ok(Self { indices: [low, high], have_pixels: [has_low, has_high], weights })
    }
}

/// An image with its two axes joined into one, so that a pixel takes one index. A `take` along each in turn would have
/// a whole row for every point between them, which is far too much whenever it has to be stored.
///
/// The joined axis runs from the first pixel in memory to the last, and through whatever lies between rows. So any
/// layout has one, with no copy.
struct Plane {
    joined: Node,
    axis: usize,
    form: Form,
    /// For y and x: what a step adds to the index, and where that axis puts its first pixel.
    strides: [i64; 2],
    starts: [i64; 2],
    index_type: DType,
}

impl Plane {
    fn of(image: Node, axes: [usize; 2], form: Form) -> Result<Self> {
        let mut layout = match &image {
            Node::Tensor(view) => view.layout().clone(),
            computed => Layout::contiguous(computed.shape()),
        };
        let (lengths, is_empty) = (axes.map(|axis| layout.shape[axis]), layout.len() == 0);
        let steps = axes.map(|axis| if layout.shape[axis] > 1 && !is_empty { layout.strides[axis] as i64 } else { 0 });
        let unit = num_integer::gcd(steps[0], steps[1]).max(1);
        let strides = steps.map(|step| step / unit);
        let spans = [0, 1].map(|which| strides[which] * (lengths[which] as i64 - 1));
        let starts = spans.map(|span| (-span).max(0));
        let length = if is_empty { 0 } else { (spans[0].abs() + spans[1].abs()) as usize + 1 };

        let (axis, other) = (axes[0].min(axes[1]), axes[0].max(axes[1]));
        layout.offset -= ((starts[0] + starts[1]) * unit) as usize;
        (layout.shape[axis], layout.strides[axis], layout.shape[other]) = (length, unit as isize, 1);
        if matches!(form, Form::Slices) {
            layout = layout.first_along(other);
        }
        let joined = match image {
            Node::Tensor(view) => Node::Tensor(view.with_layout(layout)),
            computed => computed.view(|_| Ok(layout))?,
        };
        let index_type = if length.max(lengths[0]).max(lengths[1]) < 1 << 30 { DType::I32 } else { DType::I64 };
        Ok(Self { joined, axis, form, strides, starts, index_type })
    }

    /// What indices along y, which is 0, or along x add to the joined index.
    fn offsets(&self, which: usize, indices: &[Expr; 2]) -> [Expr; 2] {
        indices.each_ref().map(|index| index * self.strides[which] + self.starts[which])
    }

    fn pick(&self, indices: Expr) -> Result<Expr> {
        take::take_inside(self.form, self.joined.clone(), self.axis, indices.node()?).map(Expr::of)
    }
}
