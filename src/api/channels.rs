//! The 4D layouts of inference engines, and element-wise operations on any mix of them.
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
use crate::types::{BinaryOp, Error, Result, Scalar, Shape, layout, named_enum};

named_enum! {
    /// How a batch of images is stored.
    pub enum Format: "layout" {
        /// `[N, C, H, W]`
        Nchw = "nchw",
        /// `[N, H, W, C]`
        Nhwc = "nhwc",
        /// `[N, ceil(C / 4), H, W, 4]`: channels in fours, with the last four padded by zeros.
        Nc4hw4 = "nc4hw4",
    }
}

/// A tensor together with the [`Format`] that it is stored in.
#[derive(Clone, Debug)]
pub struct FeatureMap {
    tensor: Tensor,
    format: Format,
    shape: [usize; 4],
}

impl FeatureMap {
    /// Takes a tensor of shape `[N, C, H, W]`, or fails.
    pub fn nchw(tensor: &Tensor) -> Result<Self> {
        let &[n, c, h, w] = tensor.shape() else { return Err(Error::shape("nchw", tensor.shape(), "[N, C, H, W]")) };
        Ok(Self { tensor: tensor.clone(), format: Format::Nchw, shape: [n, c, h, w] })
    }

    /// Takes a tensor of shape `[N, H, W, C]`, or fails.
    pub fn nhwc(tensor: &Tensor) -> Result<Self> {
        let &[n, h, w, c] = tensor.shape() else { return Err(Error::shape("nhwc", tensor.shape(), "[N, H, W, C]")) };
        Ok(Self { tensor: tensor.clone(), format: Format::Nhwc, shape: [n, c, h, w] })
    }

    /// Takes a tensor of shape `[N, ceil(channels / 4), H, W, 4]`, or fails. Its padding is never read.
    pub fn nc4hw4(tensor: &Tensor, channels: usize) -> Result<Self> {
        match *tensor.shape() {
            [n, groups, h, w, 4] if groups == channels.div_ceil(4) => {
                Ok(Self { tensor: tensor.clone(), format: Format::Nc4hw4, shape: [n, channels, h, w] })
            }
            _ => Err(Error::shape("nc4hw4", tensor.shape(), format!("[N, {}, H, W, 4]", channels.div_ceil(4)))),
        }
    }

    /// The tensor as it is stored.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// The format that it is stored in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// `[N, C, H, W]`, whatever the format.
    pub fn shape(&self) -> [usize; 4] {
        self.shape
    }

    /// A copy in a format: this packs and unpacks.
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

/// An operand of [`map`] or [`binary`]: a [`FeatureMap`], a scalar, or a tensor of rank 4 or less, which broadcasts
/// against `[N, C, H, W]`.
#[derive(Clone, Debug)]
pub struct Operand(Content);

#[derive(Clone, Debug)]
enum Content {
    Map(FeatureMap),
    Tensor(Tensor),
    Scalar(Scalar),
}

impl Operand {
    /// One value for each channel, from a tensor of shape `[C]`; any other fails.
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

/// One binary operation on operands in any formats, written in `format`. See [`map`].
pub fn binary(op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>, format: Format) -> Result<FeatureMap> {
    map([left.into(), right.into()], format, |[left, right]| Expr::binary(op, left, right))
}

/// A fused formula on operands in any formats, written in `format` with its padding zero.
///
/// It is one dispatch; or up to three, for whole groups, the tail and the padding, if something is packed and `C` is
/// not a multiple of 4. `formula` is called for each part, so every tensor that it uses must come through `operands`.
///
/// # Errors
/// If the operands do not broadcast to one shape of rank 4, and as [`Expr::eval`].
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
    let result = FeatureMap { tensor: gpu.allocate(stored_shape, exprs[0].dtype()?)?, format, shape };
    for (expr, &part) in exprs.into_iter().zip(parts) {
        expr.eval_into(&result.view(part, shape)?)?;
    }
    if format == Format::Nc4hw4 && c % 4 != 0 {
        Expr::from(false).eval_into(&result.last_group(c % 4..)?)?;
    }
    Ok(result)
}
