//! RoIAlign: a crop of one size for each box.

use super::{BoxFormat, check_boxes, check_real, roi_lattice};
use crate::api::expr::node::Node;
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::roi_align as kernel;
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Result, layout};

const OP: &str = "roi_align";

/// The options of [`roi_align`], which checks them.
///
/// ```
/// # use stridewise::boxes::RoiAlign;
/// // The box head of Mask R-CNN, on features with a stride of 16.
/// let options = RoiAlign::new([7, 7]).spatial_scale(1.0 / 16.0).sampling_ratio(2);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RoiAlign {
    pub(super) size: [usize; 2],
    pub(super) spatial_scale: f64,
    pub(super) sampling_ratio: u32,
    pub(super) aligned: bool,
    pub(super) format: BoxFormat,
    images: Option<Tensor>,
}

/// The example of an option, on an image of one row.
macro_rules! example {
    ($boxes:literal, $options:literal, $want:literal) => {
        concat!(
            "```\n# use stridewise::boxes::{self, BoxFormat, RoiAlign};\n# let gpu = stridewise::Gpu::new()?;\n",
            "let features = gpu.tensor(&[0.0f32, 8.0, 16.0, 64.0], [1, 1, 1, 4])?;\n",
            "let found = gpu.tensor(&",
            $boxes,
            ")?;\nlet options = ",
            $options,
            ";\nassert_eq!(boxes::roi_align(&features, &found, &options)?.to_vec::<f32>()?, ",
            $want,
            ");\n# Ok::<(), stridewise::Error>(())\n```"
        )
    };
}

impl RoiAlign {
    /// Starts the options, for crops of `[height, width]` bins.
    ///
    #[doc = example!("[0, 0, 4, 1], [1, 1, 4]", "RoiAlign::new([1, 2])", "[4.0, 40.0]")]
    pub fn new(size: [usize; 2]) -> Self {
        Self { size, spatial_scale: 1.0, sampling_ratio: 0, aligned: true, format: BoxFormat::Xyxy, images: None }
    }

    /// Sets what the boxes are multiplied by to be in the pixels of the features. The default is 1.
    ///
    #[doc = example!("[0, 0, 32, 16], [1, 1, 4]", "RoiAlign::new([1, 2]).spatial_scale(1.0 / 16.0)", "[0.0, 8.0]")]
    pub fn spatial_scale(self, spatial_scale: f64) -> Self {
        Self { spatial_scale, ..self }
    }

    /// Sets the number of samples along each side of a bin. The default, 0, is adaptive: the side's length in pixels,
    /// rounded up.
    ///
    #[doc = example!("[0, 0, 4, 1], [1, 1, 4]", "RoiAlign::new([1, 1]).sampling_ratio(1)", "[12.0]")]
    pub fn sampling_ratio(self, sampling_ratio: u32) -> Self {
        Self { sampling_ratio, ..self }
    }

    /// Sets whether the centres of pixels lie at halves. They do by default, as in mmcv and Detectron2. With `false`,
    /// which is torchvision's default, they lie at whole numbers, and each side of a box is made at least 1.
    ///
    #[doc = example!("[0, 0, 2, 1], [1, 1, 4]", "RoiAlign::new([1, 2]).aligned(false)", "[4.0, 12.0]")]
    pub fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    /// Sets what the numbers of a box mean. The default is [`BoxFormat::Xyxy`]. The rows of a rotated box's crop run
    /// along its width.
    ///
    #[doc = example!("[2, 0, 2, 1], [1, 1, 4]", "RoiAlign::new([1, 1]).format(BoxFormat::Xywh)", "[40.0]")]
    pub fn format(self, format: BoxFormat) -> Self {
        Self { format, ..self }
    }

    /// Gives each box the index of its image, for one list of all the boxes of a batch, as torchvision has. The indices
    /// are integers `[..., K]`, and count the images in row-major order. A box whose index names no image is padding.
    ///
    #[doc = example!("[0, 0, 4, 1], [1, 4]", "RoiAlign::new([1, 1]).images(&gpu.tensor(&[0], [1])?)", "[22.0]")]
    pub fn images(self, indices: &Tensor) -> Self {
        Self { images: Some(indices.clone()), ..self }
    }

    /// The number of each box's image, as `u64` in a shape that broadcasts with `[..., K]`.
    fn image_numbers(&self, batch: &[usize]) -> Result<Expr> {
        match &self.images {
            Some(indices) if indices.dtype().kind() != Kind::Integer => {
                let advice = " as an index; cast the indices of the images to an integer type";
                Err(Error::unsupported_with(OP, indices.dtype(), advice))
            }
            Some(indices) => Ok(indices.cast(DType::U64)),
            None => {
                Ok(Expr::of(Node::iota(None, &[batch.iter().product()], 0, DType::U64)).reshape([batch, &[1]].concat()))
            }
        }
    }
}

/// Cuts each box into a grid of bins, and gives the mean of bilinear samples in each, as torchvision's `roi_align` and
/// mmcv's `roi_align_rotated` do.
///
/// `features` is `[..., C, H, W]` and `boxes` is `[..., K, 4]`, in any layout, and their batch axes broadcast. The
/// result is `[..., K, C, height, width]`. It has the type of float features, and is `f32` for others. It only queues
/// work.
///
/// A sample that is more than a pixel from the outermost centres counts as 0, and a nearer one moves to the edge. A box
/// is padding, and gives zeros, if it has a number that is not finite, or lies or extends 2^28 pixels away. A reversed
/// box that is [aligned](RoiAlign::aligned) is mirrored, or with adaptive samples has none and gives zeros.
///
/// **Accuracy:** A sample lies within 2^-21 of its true place, relative to the box's largest number in pixels, or to a
/// thousandth of the samples along a side if that is more. The sums are in `f32`, a row of samples at a time. A result
/// of 16 bits is rounded once at the end.
///
/// It needs 128 bytes for each box, and for 16-bit features an `f32` result first. With adaptive samples it queues
/// another dispatch for each 32,000 pixels of a channel, in case a box is that large; a [sampling
/// ratio](RoiAlign::sampling_ratio) spares those.
///
/// ```
/// use stridewise::boxes::{self, RoiAlign};
/// # let gpu = stridewise::Gpu::new()?;
/// let features = gpu.tensor(&[1.0f32, 2.0, 3.0, 4.0], [1, 2, 2])?;
/// let found = gpu.tensor(&[0.0f32, 0.0, 2.0, 1.0, 1.0, 0.0, 2.0, 2.0], [2, 4])?;
/// let crops = boxes::roi_align(&features, &found, &RoiAlign::new([1, 2]))?;
/// assert_eq!(crops.shape(), [2, 1, 1, 2]);
/// assert_eq!(crops.to_vec::<f32>()?, [1.0, 2.0, 2.75, 3.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] if the features have fewer than three axes, the boxes are not `[..., K, 4]`, or their batch
///   axes or the [indices of the images](RoiAlign::images) do not broadcast together. Also if the result would have
///   more than 16 axes.
/// - [`ErrorKind::DType`] if the features are `f64` or complex, the boxes are complex, or the indices are not integers.
/// - [`ErrorKind::Argument`] unless the scale is positive and finite.
/// - [`ErrorKind::Size`] if a side has more than 65,535 bins, the sampling ratio is above 128, or
///   [one binding](crate::Limits::binding_bytes) cannot hold one channel of one image. For adaptive samples, each side
///   of the features may have up to 29,993 pixels; with rotated boxes that limits their diagonal.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn roi_align(features: &Tensor, boxes: &Tensor, options: &RoiAlign) -> Result<Tensor> {
    let tensors = [features, boxes].into_iter().chain(&options.images);
    let mut launcher = launcher_for(OP, tensors.map(|tensor| &tensor.0), Mode::RUN)?;
    let &[ref batch @ .., channels, height, width] = features.shape() else {
        return Err(Error::shape(OP, features.shape(), "features as [..., C, H, W]"));
    };
    check_real(OP, features)?;
    if features.dtype() == DType::F64 {
        let advice = " as features; cast them to f32";
        return Err(Error::unsupported_with(OP, DType::F64, advice));
    }
    if !(options.spatial_scale > 0.0 && options.spatial_scale.is_finite()) {
        let reason = format!("the scale must be positive and finite, not {}", options.spatial_scale);
        return Err(Error::argument(OP, reason));
    }
    let ((box_batch, count), images) = (check_boxes(OP, boxes, options.format)?, options.image_numbers(batch)?);
    if options.images.is_none() {
        layout::broadcast("roi_align, in the batch axes", batch, box_batch)?;
    }
    let each =
        layout::broadcast("roi_align, in the images' indices", images.shape()?, &[box_batch, &[count]].concat())?;
    let shape = [&each[..], &[channels], &options.size].concat();
    layout::check_size(&shape, DType::F32)?;
    let samples = roi_lattice::samples(options, [height, width]);
    samples.check(&launcher, features.shape(), features.dtype(), options.size)?;

    let stacked = [batch.iter().product(), channels, height, width];
    let stacked = features.reshape(stacked).or_else(|_| features.contiguous()?.reshape(stacked))?;
    let listed = |all: Expr, numbers: usize| {
        all.broadcast_to([&each[..], &[numbers]].concat()).reshape([each.iter().product(), numbers])
    };
    let images = images.clone().unsqueeze(images.shape()?.len());
    let (boxes, images) = (listed(boxes.into(), options.format.numbers()), listed(images, 1));
    let lattices = roi_lattice::lattices(boxes, images, stacked.shape(), options)?.contiguous()?;
    let crops =
        Tensor(kernel::roi_align(&mut launcher, &stacked.0, (&lattices.0, samples), options.size)?).reshape(shape)?;
    if features.dtype().is_half() { crops.cast(features.dtype()).eval() } else { Ok(crops) }
}
