//! Views: new tensors over the same storage. None moves any data.

use std::ops::RangeBounds;
use std::sync::Arc;

use crate::api::Tensor;
use crate::kernels::elementwise;
use crate::launch::Mode;
use crate::types::{DType, Error, Layout, Result, layout};

/// Views, which move nothing. Each fails with an error that names the shape if its arguments do not fit.
impl Tensor {
    /// Axis `i` of the view is axis `order[i]` of this.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let pixels = gpu.tensor(&[1u8, 2, 3, 4, 5, 6], [1, 2, 3])?;
    /// let planes = pixels.permute([2, 0, 1])?;
    /// assert_eq!(planes.to_vec::<u8>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn permute(&self, order: impl AsRef<[usize]>) -> Result<Self> {
        self.view(self.layout().permute(order.as_ref())?)
    }

    /// Exchanges two axes.
    pub fn transpose(&self, first: usize, second: usize) -> Result<Self> {
        self.view(self.layout().transpose(first, second)?)
    }

    /// A range of one axis. As with Rust's slices, the range must lie within it.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.view(self.layout().slice("slice", axis, range, 1)?)
    }

    /// Every `step`th element of a range of one axis.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[0, 1, 2, 3, 4, 5], [6])?;
    /// assert_eq!(x.slice_step(0, 1.., 2)?.flip(0)?.to_vec::<i32>()?, [5, 3, 1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn slice_step(&self, axis: usize, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
        self.view(self.layout().slice("slice_step", axis, range, step)?)
    }

    /// One index of an axis, which the view then lacks.
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        self.view(self.layout().index_axis(axis, index)?)
    }

    /// Reverses an axis.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().flip(axis)?)
    }

    /// Repeats the elements to fill a shape, by NumPy's rule. Operations broadcast by themselves.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.view(self.layout().broadcast_to(shape.as_ref())?)
    }

    /// The same elements in row-major order, in another shape. It fails rather than copies; see
    /// [`contiguous`](Self::contiguous).
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        layout::check_size(shape.as_ref(), self.dtype())?;
        self.view(self.layout().reshape(shape.as_ref())?)
    }

    /// Removes an axis of length 1.
    pub fn squeeze(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().squeeze(axis)?)
    }

    /// Inserts an axis of length 1.
    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().unsqueeze(axis)?)
    }

    /// Any layout that stays within the storage. Strides count elements and may be zero or negative; the offset counts
    /// from the start of the storage, not of this view.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let signal = gpu.tensor(&[1, 2, 3, 4], [4])?;
    /// let windows = signal.as_strided([3, 2], [1, 1], 0)?;
    /// assert_eq!(windows.to_vec::<i32>()?, [1, 2, 2, 3, 3, 4]);
    /// assert!(signal.as_strided([3, 2], [1, 1], 1).is_err());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn as_strided(&self, shape: impl AsRef<[usize]>, strides: impl AsRef<[isize]>, offset: usize) -> Result<Self> {
        let wanted = (shape.as_ref(), strides.as_ref(), offset);
        self.view(Layout::checked("as_strided", self.dtype(), wanted, self.storage().bytes)?)
    }

    /// The same bytes as another type. If the sizes differ, the last axis must be contiguous, and changes its length.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let one = gpu.tensor(&[1.0f32], [1])?;
    /// assert_eq!(one.view_as(DType::U8)?.to_vec::<u8>()?, [0, 0, 0x80, 0x3f]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn view_as(&self, dtype: DType) -> Result<Self> {
        self.retyped(dtype, self.layout().reinterpret(self.dtype(), dtype)?)
    }

    /// The real parts of a `c64` tensor, as `f32`.
    pub fn real(&self) -> Result<Self> {
        self.complex_part("real", 0)
    }

    /// The imaginary parts of a `c64` tensor, as `f32`.
    pub fn imag(&self) -> Result<Self> {
        self.complex_part("imag", 1)
    }

    fn complex_part(&self, op: &'static str, part: usize) -> Result<Self> {
        match self.dtype() {
            DType::C64 => self.retyped(DType::F32, self.layout().half_of_each(part)),
            dtype => Err(Error::unsupported(op, dtype)),
        }
    }

    fn view(&self, layout: Layout) -> Result<Self> {
        self.retyped(self.dtype(), layout)
    }

    fn retyped(&self, dtype: DType, layout: Layout) -> Result<Self> {
        layout::check_size(&layout.shape, dtype)?;
        Ok(Self::new(Arc::clone(self.storage()), dtype, layout))
    }
}

impl Tensor {
    /// This tensor if it is contiguous, otherwise a [copy](Self::to_contiguous) that is.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.to_contiguous() }
    }

    /// A row-major copy in new storage, in one pass on the device.
    ///
    /// # Errors
    /// If there is no memory for it; or, as for a read, if another thread's write would leave it a mix of two states.
    pub fn to_contiguous(&self) -> Result<Self> {
        let (mut launcher, mut claim) = (self.gpu().launcher("to_contiguous", Mode::RUN), self.0.claim_for_read());
        let copy = elementwise::copy(&mut launcher, &self.0)?;
        claim.note_steps(launcher.dispatches).map(|()| Self(copy))
    }
}
