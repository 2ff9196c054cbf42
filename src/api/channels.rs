//! The 4D layouts of inference engines, and element-wise operations on any mix of them.
//!
//! A batch of N images with C channels, H rows and W columns can be stored in three [`Format`]s. A [`FeatureMap`] is a
//! tensor that knows which one it is in. [`map`] applies a formula to feature maps, per-channel values and numbers,
//! whatever their formats, and writes the format that you ask for. [`binary`] does that for one operation, and
//! [`FeatureMap::to_format`] only converts.
//!
//! ```
//! use stridewise::channels::{self, FeatureMap, Format, Operand};
//! # use stridewise::BinaryOp;
//! # let gpu = stridewise::Gpu::new()?;
//!
//! let pixels = FeatureMap::nhwc(&gpu.tensor(&[2.0f32, 4.0, 6.0], [1, 1, 1, 3])?)?;
//! let scale = Operand::per_channel(&gpu.tensor(&[1.0f32, 2.0, 4.0], [3])?)?;
//! let packed = channels::binary(BinaryOp::Div, &pixels, scale, Format::Nc4hw4)?;
//! assert_eq!(packed.tensor().to_vec::<f32>()?, [2.0, 2.0, 1.5, 0.0]);
//! # Ok::<(), stridewise::Error>(())
//! ```

use std::ops::RangeBounds;

use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{BinaryOp, Error, Result, Scalar, Shape, layout, named_enum};

named_enum! {
    /// The order in which a batch of N images with C channels, H rows and W columns is stored.
    pub enum Format: "layout" {
        /// `[N, C, H, W]`: each channel is a plane of its own.
        Nchw = "nchw",
        /// `[N, H, W, C]`: the channels of each pixel lie together.
        Nhwc = "nhwc",
        /// `[N, ceil(C / 4), H, W, 4]`: channels in fours, with the last four padded by zeros.
        Nc4hw4 = "nc4hw4",
    }
}

/// A batch of images: a tensor together with the [`Format`] that it is stored in. Making one copies nothing.
#[derive(Clone, Debug)]
pub struct FeatureMap {
    tensor: Tensor,
    format: Format,
    shape: [usize; 4],
}

impl FeatureMap {
    /// Takes a tensor of shape `[N, C, H, W]` as a feature map, with no copy.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # use stridewise::channels::{FeatureMap, Format};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let map = FeatureMap::nchw(&gpu.zeros([1, 3, 4, 5], DType::F32)?)?;
    /// assert_eq!((map.format(), map.shape()), (Format::Nchw, [1, 3, 4, 5]));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Shape`] unless the tensor has four axes.
    pub fn nchw(tensor: &Tensor) -> Result<Self> {
        let &[n, c, h, w] = tensor.shape() else { return Err(Error::shape("nchw", tensor.shape(), "[N, C, H, W]")) };
        Ok(Self { tensor: tensor.clone(), format: Format::Nchw, shape: [n, c, h, w] })
    }

    /// Takes a tensor of shape `[N, H, W, C]` as a feature map, with no copy.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # use stridewise::channels::FeatureMap;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let map = FeatureMap::nhwc(&gpu.zeros([1, 4, 5, 3], DType::F32)?)?;
    /// assert_eq!(map.shape(), [1, 3, 4, 5]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Shape`] unless the tensor has four axes.
    pub fn nhwc(tensor: &Tensor) -> Result<Self> {
        let &[n, h, w, c] = tensor.shape() else { return Err(Error::shape("nhwc", tensor.shape(), "[N, H, W, C]")) };
        Ok(Self { tensor: tensor.clone(), format: Format::Nhwc, shape: [n, c, h, w] })
    }

    /// Takes a packed tensor as a feature map with so many channels, with no copy. Its padding is never read.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # use stridewise::channels::FeatureMap;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let map = FeatureMap::nc4hw4(&gpu.zeros([1, 2, 8, 8, 4], DType::F32)?, 6)?;
    /// assert_eq!(map.shape(), [1, 6, 8, 8]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Shape`] unless the tensor's shape is `[N, ceil(channels / 4), H, W, 4]`.
    pub fn nc4hw4(tensor: &Tensor, channels: usize) -> Result<Self> {
        match *tensor.shape() {
            [n, groups, h, w, 4] if groups == channels.div_ceil(4) => {
                Ok(Self { tensor: tensor.clone(), format: Format::Nc4hw4, shape: [n, channels, h, w] })
            }
            _ => Err(Error::shape("nc4hw4", tensor.shape(), format!("[N, {}, H, W, 4]", channels.div_ceil(4)))),
        }
    }

    /// The tensor that holds the elements, in the shape of its format.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// The format that it is stored in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The sizes `[N, C, H, W]`, in that order whatever the format, and without padding.
    pub fn shape(&self) -> [usize; 4] {
        self.shape
    }

    /// Copies the feature map into a format, which is how to pack and unpack. It has the cost of [`map`].
    ///
    /// ```
    /// # use stridewise::channels::{FeatureMap, Format};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // Two pixels of two channels.
    /// let planes = FeatureMap::nchw(&gpu.tensor(&[1, 2, 10, 20], [1, 2, 1, 2])?)?;
    /// let packed = planes.to_format(Format::Nc4hw4)?;
    /// assert_eq!(packed.tensor().to_vec::<i32>()?, [1, 10, 0, 0, 2, 20, 0, 0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// One of the [common errors](crate::Error#common-errors) of work on a device, or [`ErrorKind::Size`] if the
    /// padding makes the size in bytes overflow `isize`.
    pub fn to_format(&self, format: Format) -> Result<Self> {
        map([self.into()], format, |[values]| values)
    }

    /// Some of the four places in a packed map's last group, as `[N, places, H, W]`.
    fn last_group(&self, places: impl RangeBounds<usize>) -> Result<Tensor> {
        self.tensor.index_axis(1, self.shape[1] / 4)?.slice(3, places)?.permute([0, 3, 1, 2])
    }

    fn view(&self, part: Part, shape: [usize; 4]) -> Result<Tensor> {
        match (self.format, part) {
            (Format::Nchw, _) => part.of(&self.tensor, shape),
            (Format::Nhwc, _) => part.of(&self.tensor.permute([0, 3, 1, 2])?, shape),
            (Format::Nc4hw4, _) if self.shape[1] == 1 => part.of(&self.last_group(..1)?, shape),
            (Format::Nc4hw4, Part::Tail) => self.last_group(..self.shape[1] % 4),
            (Format::Nc4hw4, _) => self.tensor.slice(1, ..shape[1] / 4)?.permute([0, 1, 4, 2, 3]),
        }
    }
}

/// Packed channels are two strided views, so an operation on them is done in those two parts.
#[derive(Clone, Copy)]
enum Part {
    /// `[N, C, H, W]`
    All,
    /// `[N, C / 4, 4, H, W]`
    Groups,
    /// `[N, C % 4, H, W]`
    Tail,
}

impl Part {
    /// This part of a tensor that broadcasts to `[N, C, H, W]`.
    fn of(self, tensor: &Tensor, shape @ [n, c, h, w]: [usize; 4]) -> Result<Tensor> {
        let all = tensor.broadcast_to(shape)?;
        match self {
            Self::All => Ok(all),
            Self::Groups => all.slice(1, ..c / 4 * 4)?.reshape([n, c / 4, 4, h, w]),
            Self::Tail => all.slice(1, c / 4 * 4..),
        }
    }
}

/// An operand of [`map`] or [`binary`]. `into` makes one of a `&FeatureMap`, a number, or a `&Tensor` of rank 4 or
/// less, which broadcasts against `[N, C, H, W]`. [`Operand::per_channel`] makes one of a bias or a scale.
#[derive(Clone, Debug)]
pub struct Operand(Content);

#[derive(Clone, Debug)]
enum Content {
    Map(FeatureMap),
    Tensor(Tensor),
    Scalar(Scalar),
}

impl Operand {
    /// Makes an operand with one value for each channel, such as a bias, with no copy. A plain tensor of shape `[C]`
    /// would broadcast along the width instead.
    ///
    /// ```
    /// # use stridewise::BinaryOp;
    /// # use stridewise::channels::{self, FeatureMap, Format, Operand};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let planes = FeatureMap::nchw(&gpu.tensor(&[1, 2, 3, 4], [1, 2, 1, 2])?)?;
    /// let bias = Operand::per_channel(&gpu.tensor(&[10, 20], [2])?)?;
    /// let sum = channels::binary(BinaryOp::Add, &planes, bias, Format::Nchw)?;
    /// assert_eq!(sum.tensor().to_vec::<i32>()?, [11, 12, 23, 24]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Shape`] unless the tensor has one axis.
    pub fn per_channel(values: &Tensor) -> Result<Self> {
        let &[channels] = values.shape() else { return Err(Error::shape("per_channel", values.shape(), "[C]")) };
        Ok(Self(Content::Tensor(values.reshape([channels, 1, 1])?)))
    }

    fn stored(&self) -> Option<(&Tensor, &[usize])> {
        match &self.0 {
            Content::Map(map) => Some((&map.tensor, &map.shape)),
            Content::Tensor(tensor) => Some((tensor, tensor.shape())),
            Content::Scalar(_) => None,
        }
    }

    fn expr(&self, part: Part, shape: [usize; 4]) -> Result<Expr> {
        match &self.0 {
            Content::Map(map) => map.view(part, shape).map(Expr::from),
            Content::Tensor(tensor) => part.of(tensor, shape).map(Expr::from),
            Content::Scalar(scalar) => Ok((*scalar).into()),
        }
    }
}

impl From<&FeatureMap> for Operand {
    fn from(map: &FeatureMap) -> Self {
        Self(Content::Map(map.clone()))
    }
}

impl From<&Tensor> for Operand {
    fn from(tensor: &Tensor) -> Self {
        Self(Content::Tensor(tensor.clone()))
    }
}

impl<T: Into<Scalar>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self(Content::Scalar(value.into()))
    }
}

/// Applies one binary operation to operands in any formats, and gives the result in `format`. It is [`map`] with
/// [`Expr::binary`] as the formula.
///
/// ```
/// # use stridewise::BinaryOp;
/// # use stridewise::channels::{self, FeatureMap, Format};
/// # let gpu = stridewise::Gpu::new()?;
/// let pixels = FeatureMap::nhwc(&gpu.tensor(&[1, 2, 3, 4], [1, 1, 2, 2])?)?;
/// let planes = channels::binary(BinaryOp::Mul, &pixels, 10, Format::Nchw)?;
/// assert_eq!(planes.tensor().to_vec::<i32>()?, [10, 30, 20, 40]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// Those of [`map`], and those that [`Expr::binary`] lists.
pub fn binary(op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>, format: Format) -> Result<FeatureMap> {
    map([left.into(), right.into()], format, |[left, right]| Expr::binary(op, left, right))
}

/// Applies an element-wise formula to operands in any formats, and gives the result in `format`, with any padding zero.
///
/// It queues one dispatch; or up to three, for whole groups, the tail and the padding, if something is packed and `C`
/// is not a multiple of 4. `formula` is called for each part, so every tensor that it uses must come through
/// `operands`.
///
/// ```
/// # use stridewise::channels::{self, FeatureMap, Format, Operand};
/// # let gpu = stridewise::Gpu::new()?;
/// let pixels = FeatureMap::nhwc(&gpu.tensor(&[1.0f32, 2.0, 3.0], [1, 1, 1, 3])?)?;
/// let bias = Operand::per_channel(&gpu.tensor(&[1.0f32, -5.0, 1.0], [3])?)?;
/// let packed = channels::map([(&pixels).into(), bias], Format::Nc4hw4, |[x, bias]| (x + bias).relu())?;
/// assert_eq!(packed.tensor().to_vec::<f32>()?, [2.0, 0.0, 4.0, 0.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Argument`] if no operand is more than a number.
/// - [`ErrorKind::Shape`] if the operands do not broadcast to one shape of rank 4, or the formula's result does not
///   broadcast to it.
/// - Those of [`Expr::eval`], for the formula.
pub fn map<const N: usize>(
    operands: [Operand; N],
    format: Format,
    formula: impl Fn([Expr; N]) -> Expr,
) -> Result<FeatureMap> {
    let stored = || operands.iter().filter_map(Operand::stored);
    let gpu = stored().next().ok_or(Error::NoTensor)?.0.gpu();
    let joint =
        stored().try_fold(Shape::from([1; 4]), |joint, (_, shape)| layout::broadcast("channels", &joint, shape))?;
    let shape @ [n, c, h, w] = joint[..].try_into().map_err(|_| Error::shape("channels", &joint, "at most 4 axes"))?;

    let is_packed = |operand: &Operand| matches!(&operand.0, Content::Map(map) if map.format == Format::Nc4hw4);
    let parts: &[Part] = match (format == Format::Nc4hw4 || operands.iter().any(is_packed), c % 4) {
        (false, _) => &[Part::All],
        (true, 0) => &[Part::Groups],
        (true, _) => &[Part::Groups, Part::Tail],
    };
    let formula_for = |&part: &Part| {
        let arguments = operands.each_ref().map(|operand| operand.expr(part, shape).unwrap_or_else(Expr::failed));
        formula(arguments)
    };
    let exprs: Vec<_> = parts.iter().map(formula_for).collect();
    let stored_shape: &[usize] = match format {
        Format::Nchw => &shape,
        Format::Nhwc => &[n, h, w, c],
        Format::Nc4hw4 => &[n, c.div_ceil(4), h, w, 4],
    };
    let result = FeatureMap { tensor: gpu.empty(stored_shape, exprs[0].dtype()?)?, format, shape };
    for (expr, &part) in exprs.into_iter().zip(parts) {
        expr.eval_into(&result.view(part, shape)?)?;
    }
    if format == Format::Nc4hw4 && c % 4 != 0 {
        Expr::from(false).eval_into(&result.last_group(c % 4..)?)?;
    }
    Ok(result)
}
