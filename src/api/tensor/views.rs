//! Views: new tensors over the same storage. None moves any data.

use std::ops::RangeBounds;

use crate::api::Tensor;
use crate::kernels::elementwise;
use crate::launch::Mode;
use crate::plan::Strided;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Layout, Result, layout};

/// Views. Each is a new handle to the same storage, so it runs no kernel and copies nothing, and a write to it changes
/// the original. Axes count from 0.
impl Tensor {
    /// A view with the axes in another order: axis `i` of the view is axis `order[i]` of this tensor.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let pixels = gpu.tensor(&[1u8, 2, 3, 4, 5, 6], [1, 2, 3])?;
    /// let planes = pixels.permute([2, 0, 1])?;
    /// assert_eq!(planes.to_vec::<u8>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] unless `order` names each axis just once.
    pub fn permute(&self, order: impl AsRef<[usize]>) -> Result<Self> {
        self.view(self.layout().permute(order.as_ref())?)
    }

    /// A view with two axes exchanged.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?.transpose(0, 1)?;
    /// assert_eq!(x.shape(), [3, 2]);
    /// assert_eq!(x.to_vec::<i32>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if either axis does not exist.
    pub fn transpose(&self, first: usize, second: usize) -> Result<Self> {
        self.view(self.layout().transpose(first, second)?)
    }

    /// A view of a range of one axis, with the other axes whole.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!(x.slice(1, 1..)?.to_vec::<i32>()?, [2, 3, 5, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if the axis does not exist, or the range runs backward or past its end. As with Rust's
    /// slices, a range is never cut to fit.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.view(self.layout().slice("slice", axis, range, 1)?)
    }

    /// A view of every `step`th element of a range of one axis, from the first of the range. To go backward,
    /// [`flip`](Self::flip) it.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[0, 1, 2, 3, 4, 5], [6])?;
    /// assert_eq!(x.slice_step(0, 1.., 2)?.flip(0)?.to_vec::<i32>()?, [5, 3, 1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`slice`](Self::slice), and [`ErrorKind::View`] if `step` is 0.
    pub fn slice_step(&self, axis: usize, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
        self.view(self.layout().slice("slice_step", axis, range, step)?)
    }

    /// A view of the elements at one index of an axis, such as a row or a column. The view lacks that axis.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let column = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?.index_axis(1, 0)?;
    /// assert_eq!(column.shape(), [2]);
    /// assert_eq!(column.to_vec::<i32>()?, [1, 4]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if the axis does not exist, or the index is past its end.
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        self.view(self.layout().index_axis(axis, index)?)
    }

    /// A view with one axis reversed.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!(x.flip(1)?.to_vec::<i32>()?, [3, 2, 1, 6, 5, 4]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if the axis does not exist.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().flip(axis)?)
    }

    /// A view that repeats the elements to fill a shape, by [NumPy's rule](crate::broadcast_shapes).
    ///
    /// Operations broadcast by themselves, so you rarely need this. A view that repeats an element cannot be written
    /// to.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let row = gpu.tensor(&[1, 2], [2])?;
    /// assert_eq!(row.broadcast_to([3, 2])?.to_vec::<i32>()?, [1, 2, 1, 2, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Shape`] if this tensor's shape does not broadcast to `shape`, or that has more than 16 axes.
    /// - [`ErrorKind::Size`] if the view's size in bytes overflows `isize`.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.view(self.layout().broadcast_to(shape.as_ref())?)
    }

    /// A view of the same elements, in the same row-major order, with another shape.
    ///
    /// It never copies. If the strides cannot express the new shape, call [`contiguous`](Self::contiguous) first.
    ///
    /// ```
    /// # use stridewise::ErrorKind;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [6])?.reshape([2, 3])?;
    /// assert_eq!(x.index_axis(0, 1)?.to_vec::<i32>()?, [4, 5, 6]);
    ///
    /// let turned = x.transpose(0, 1)?;
    /// assert_eq!(turned.reshape([6]).unwrap_err().kind(), ErrorKind::View);
    /// assert_eq!(turned.contiguous()?.reshape([6])?.to_vec::<i32>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Shape`] if `shape` has another number of elements, or more than 16 axes.
    /// - [`ErrorKind::View`] if it would take a copy.
    /// - [`ErrorKind::Size`] if the size of `shape` in bytes overflows `isize`.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        layout::check_size(shape.as_ref(), self.dtype())?;
        self.view(self.layout().reshape(shape.as_ref())?)
    }

    /// A view without an axis of length 1.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.zeros([2, 1, 3], DType::F32)?.squeeze(1)?.shape(), [2, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if the axis does not exist, or its length is not 1.
    pub fn squeeze(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().squeeze(axis)?)
    }

    /// A view with a new axis of length 1, which has the number `axis` in the view.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2], [2])?;
    /// let table = (x.unsqueeze(1)? * 10 + &x).eval()?;
    /// assert_eq!(table.to_vec::<i32>()?, [11, 12, 21, 22]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::View`] if `axis` is greater than the rank.
    /// - [`ErrorKind::Shape`] if the tensor has 16 axes already.
    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        self.view(self.layout().unsqueeze(axis)?)
    }

    /// A view with any shape, strides and offset that stay within the storage.
    ///
    /// Strides count elements, and may be zero or negative. The offset counts from the start of the storage, not of
    /// this view.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let signal = gpu.tensor(&[1, 2, 3, 4], [4])?;
    /// let windows = signal.as_strided([3, 2], [1, 1], 0)?;
    /// assert_eq!(windows.to_vec::<i32>()?, [1, 2, 2, 3, 3, 4]);
    /// assert!(signal.as_strided([3, 2], [1, 1], 1).is_err());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::View`] if there is not one stride for each axis, or an element would lie outside the storage.
    /// - [`ErrorKind::Shape`] if the shape has more than 16 axes, and [`ErrorKind::Size`] if its size in bytes
    ///   overflows `isize`.
    pub fn as_strided(&self, shape: impl AsRef<[usize]>, strides: impl AsRef<[isize]>, offset: usize) -> Result<Self> {
        let wanted = (shape.as_ref(), strides.as_ref(), offset);
        self.view(Layout::checked("as_strided", self.dtype(), wanted, self.storage().bytes)?)
    }

    /// A view of the same bytes as elements of another type. If the two types differ in size, the last axis changes its
    /// length to suit. To convert the values instead, use [`cast`](Self::cast).
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let one = gpu.tensor(&[1.0f32], [1])?;
    /// assert_eq!(one.view_as(DType::U8)?.to_vec::<u8>()?, [0, 0, 0x80, 0x3f]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::View`] if the types differ in size, and the last axis is missing or not contiguous, or a row would
    /// not start and end on a whole element of the new type.
    pub fn view_as(&self, dtype: DType) -> Result<Self> {
        self.retyped(dtype, self.layout().reinterpret(self.dtype(), dtype)?)
    }

    /// A view of the real parts of a `c64` tensor, as `f32`.
    ///
    /// ```
    /// # use stridewise::Complex32;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let z = gpu.tensor(&[Complex32::new(1.0, 2.0), Complex32::new(3.0, 4.0)], [2])?;
    /// assert_eq!(z.real()?.to_vec::<f32>()?, [1.0, 3.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] if the tensor is not `c64`.
    pub fn real(&self) -> Result<Self> {
        self.complex_part("real", 0)
    }

    /// A view of the imaginary parts of a `c64` tensor, as `f32`.
    ///
    /// ```
    /// # use stridewise::Complex32;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let z = gpu.tensor(&[Complex32::new(1.0, 2.0), Complex32::new(3.0, 4.0)], [2])?;
    /// assert_eq!(z.imag()?.to_vec::<f32>()?, [2.0, 4.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] if the tensor is not `c64`.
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
        Ok(Self(self.0.retyped(dtype, layout)))
    }
}

/// Copies on the device.
impl Tensor {
    /// The same elements in row-major order with no gaps. That is this tensor itself if it
    /// [is contiguous](Self::is_contiguous), and otherwise a [copy](Self::to_contiguous).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// assert!(x.contiguous()?.shares_storage(&x));
    /// assert!(!x.transpose(0, 1)?.contiguous()?.shares_storage(&x));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_contiguous`](Self::to_contiguous), if it has to copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.to_contiguous() }
    }

    /// Copies the elements to new storage, in row-major order. It queues one pass on the device. `clone`, in contrast,
    /// copies only the handle.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2], [2])?;
    /// let saved = x.to_contiguous()?;
    /// x.assign(0)?;
    /// assert_eq!(saved.to_vec::<i32>()?, [1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Overlap`] if another thread's write would leave the copy a mix of two states. You can try again.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn to_contiguous(&self) -> Result<Self> {
        let (mut launcher, mut claim) = (self.gpu().launcher("to_contiguous", Mode::RUN), self.0.claim_for_read());
        let copy = elementwise::copy(&mut launcher, &self.0)?;
        claim.note_steps(launcher.dispatches).map(|()| Self(copy))
    }
}
