//! Joining tensors and expressions along an axis.

use smallvec::SmallVec;

use super::evaluation::Evaluation;
use super::{eval, typing};
use crate::api::expr::node::Node;
use crate::api::{Expr, Tensor};
use crate::plan::Strided;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Layout, Result, Shape, layout};

/// Joining. These queue their work at once, and give a new row-major tensor. The parts are tensors of any layout, or
/// expressions, which are computed straight into their place. So each element of the result is written once.
impl Tensor {
    /// Joins the parts end to end along an axis that they already have. Their types [promote](DType::promote) to one,
    /// which the result has.
    ///
    /// ```
    /// # use stridewise::{Expr, Tensor};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// let joined = Tensor::concat(1, [Expr::from(&x), x.slice(1, ..1)? * 10])?;
    /// assert_eq!(joined.to_vec::<i32>()?, [1, 2, 10, 3, 4, 30]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Argument`] if there are no parts, or all are plain numbers.
    /// - [`ErrorKind::View`] if the axis does not exist.
    /// - [`ErrorKind::Shape`] if the parts differ in rank, or in the length of any other axis.
    /// - [`ErrorKind::DType`] if they have no common type.
    /// - Those of [`Expr::eval`], for the parts together.
    pub fn concat(axis: usize, parts: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let op = "concat";
        let (parts, dtype) = promoted(op, parts)?;
        let mut shape = Shape::from_slice(parts[0].shape());
        layout::extent(op, &shape, axis)?;
        let mut starts = vec![0usize];
        for (number, part) in parts.iter().enumerate() {
            shape[axis] = part.shape().get(axis).copied().unwrap_or(0);
            if part.shape() != &shape[..] {
                let expected = format!("part {number} to be like {:?} but for axis {axis}", parts[0].shape());
                return Err(Error::shape(op, part.shape(), expected));
            }
            starts.push(starts[number].saturating_add(shape[axis]));
        }
        shape[axis] = starts[parts.len()];
        join(op, parts, &shape, dtype, |whole, number| whole.slice(op, axis, starts[number]..starts[number + 1], 1))
    }

    /// Joins parts of one shape side by side along a new axis, which has the number `axis` in the result. Their types
    /// [promote](DType::promote) to one, which the result has.
    ///
    /// ```
    /// # use stridewise::Tensor;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (x, y) = (gpu.tensor(&[1u8, 2], [2])?, gpu.tensor(&[0.5f32, 0.25], [2])?);
    /// assert_eq!(Tensor::stack(1, [&x, &y])?.to_vec::<f32>()?, [1.0, 0.5, 2.0, 0.25]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Argument`] if there are no parts, or all are plain numbers.
    /// - [`ErrorKind::View`] if `axis` is greater than the parts' rank.
    /// - [`ErrorKind::Shape`] if the parts differ in shape, or have 16 axes already.
    /// - [`ErrorKind::DType`] if they have no common type, and [`ErrorKind::Scalar`] if a number among them does not
    ///   fit it.
    /// - Those of [`Expr::eval`], for the parts together.
    pub fn stack(axis: usize, parts: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let op = "stack";
        let (parts, dtype) = promoted(op, parts)?;
        let mut shape = Shape::from_slice(parts[0].shape());
        if axis != shape.len() {
            layout::extent(op, &shape, axis)?;
        }
        if let Some((number, part)) = parts.iter().enumerate().find(|(_, part)| part.shape() != &shape[..]) {
            return Err(Error::shape(op, part.shape(), format!("part {number} to be {shape:?} like the first")));
        }
        shape.insert(axis, parts.len());
        if let Some(word) = word_for(dtype, parts.len()).filter(|_| axis + 1 == shape.len()) {
            layout::check_size(&shape, dtype)?;
            let packed = eval::run(op, SmallVec::from([pack(parts, dtype, word)?]), &[])?.remove(0);
            return Ok(Self(packed.retyped(dtype, Layout::contiguous(&shape))));
        }
        join(op, parts, &shape, dtype, |whole, number| whole.index_axis(axis, number))
    }
}

/// The terms of the parts, of which there must be at least one, and their common type.
fn promoted(op: &'static str, parts: impl IntoIterator<Item = impl Into<Expr>>) -> Result<(Vec<Node>, DType)> {
    let parts: Vec<_> = parts.into_iter().map(|part| part.into().node()).collect::<Result<_>>()?;
    if parts.iter().all(|part| matches!(part, Node::Scalar(_) | Node::Constant { .. })) {
        return Err(Error::argument(op, "it needs at least one part that is more than a number"));
    }
    let dtype = typing::common_type(&parts.iter().collect::<Vec<_>>())?;
    Ok((parts.into_iter().map(|part| part.typed_as(dtype)).collect::<Result<_>>()?, dtype))
}

/// The integer type that so many narrow elements fill, if there is one.
fn word_for(dtype: DType, count: usize) -> Option<DType> {
    let fits = |word: &DType| dtype.size() < 4 && word.size() == count * dtype.size();
    [DType::U16, DType::U32, DType::U64].into_iter().find(fits)
}

/// Words that hold an element of each part, the first lowest. Stored one by one, each element would take an atomic.
fn pack(parts: Vec<Node>, dtype: DType, word: DType) -> Result<Node> {
    let placed = |(part, number): (Node, usize)| {
        Expr::of(part).cast(dtype).bitcast(dtype.as_unsigned()).cast(word) << (8 * dtype.size() * number)
    };
    parts.into_iter().zip(0..).map(placed).sum::<Expr>().node()
}

/// Computes the parts into one new tensor. `slot` gives each part's layout in the whole, from the part's number.
fn join(
    op: &'static str,
    parts: Vec<Node>,
    shape: &[usize],
    dtype: DType,
    slot: impl Fn(&Layout, usize) -> Result<Layout>,
) -> Result<Tensor> {
    layout::check_size(shape, dtype)?;
    let mut evaluation = Evaluation::new(op);
    let mut flattener = evaluation.flattener();
    let whole = flattener.new_buffer(shape, dtype);
    for (number, part) in parts.iter().enumerate() {
        flattener.part_of_result(part, whole.with_layout(slot(&whole.layout, number)?))?;
    }
    evaluation.run([whole])?.pop().map(Tensor).ok_or(Error::NoTensor)
}
