//! Matrix products, by a kernel of our own.

use std::cmp::Reverse;

use stridewise::{DType, Gpu, Kernel, Result, Tensor};

/// The side of a workgroup's tile, as in the shader.
const TILE: usize = 16;

pub struct Product(Kernel);

impl Product {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        gpu.kernel(include_str!("product.wgsl")).map(Self)
    }

    /// `[M, K]` times `[K, N]`.
    pub fn of(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.batched(&a.unsqueeze(0)?, &b.unsqueeze(0)?)?.squeeze(0)
    }

    /// `[B, M, K]` times `[B, K, N]`.
    pub fn batched(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let ([batch, rows, terms], columns) = ([0, 1, 2].map(|axis| a.shape()[axis]), b.shape()[2]);
        let ((a, a_strides), (b, b_strides)) = (in_memory_order(a)?, in_memory_order(b)?);
        let y = a.gpu().empty([batch, rows, columns], DType::F32)?;
        // A `vec3u` takes the room of four.
        let shape = [[rows, terms, columns], a_strides, b_strides].map(|[x, y, z]| [x, y, z, 0].map(|it| it as u32));
        let call = self.0.call().tensor("a", &a).tensor("b", &b).tensor("y", &y).uniform("shape", &shape);
        call.instructions((y.len() * terms) as u64).dispatch([columns.div_ceil(TILE), rows.div_ceil(TILE), batch])?;
        Ok(y)
    }
}

/// A contiguous tensor with a view's elements, and the stride in it of each of the view's axes. A transposed view is
/// not copied.
fn in_memory_order(view: &Tensor) -> Result<(Tensor, [usize; 3])> {
    let (mut axes, mut strides) = ([0, 1, 2], [0; 3]);
    axes.sort_by_key(|&axis| Reverse(view.strides()[axis]));
    let dense = view.permute(axes)?.contiguous()?;
    axes.into_iter().zip(dense.strides()).for_each(|(axis, stride)| strides[axis] = stride.unsigned_abs());
    Ok((dense, strides))
}
