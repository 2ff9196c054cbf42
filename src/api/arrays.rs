//! ndarray's arrays in and out.

use ndarray::{ArrayBase, ArrayD, Data, Dimension};

use crate::api::{Gpu, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Element, Error, Result};

impl Gpu {
    /// Uploads an ndarray array or view of any layout, as a new row-major tensor. It needs the `ndarray` feature.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let doubled = (gpu.tensor_from_array(&array.t())? * 2).eval()?;
    /// assert_eq!(doubled.to_array::<i32>()?, (&array.t() * 2).into_dyn());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Shape`] if the array has more than 16 axes.
    /// - [`ErrorKind::Size`] if a copy of it would overflow `isize`, as that of a broadcast view can.
    /// - [`ErrorKind::Argument`] inside [`record`](Self::record), as an upload cannot be recorded.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn tensor_from_array<T: Element, S: Data<Elem = T>, D: Dimension>(
        &self,
        array: &ArrayBase<S, D>,
    ) -> Result<Tensor> {
        if let Some(elements) = array.as_slice() {
            return self.tensor(elements, array.shape());
        }
        let tensor = self.empty(array.shape(), T::DTYPE)?;
        let mut elements = array.iter().copied();
        for chunk in tensor.reshape([tensor.len()])?.chunks() {
            chunk.write(&elements.by_ref().take(chunk.len()).collect::<Vec<T>>())?;
        }
        Ok(tensor)
    }
}

impl Tensor {
    /// Waits for queued work, and reads the tensor into an ndarray array of the same shape. It needs the `ndarray`
    /// feature.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// assert_eq!(x.transpose(0, 1)?.to_array::<i32>()?, ndarray::array![[1, 3], [2, 4]].into_dyn());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_array<T: Element>(&self) -> Result<ArrayD<T>> {
        self.shaped(self.to_vec()?)
    }

    /// Reads the tensor as [`to_array`](Self::to_array) does, but without blocking the thread. It needs the `ndarray`
    /// feature.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub async fn read_array<T: Element>(&self) -> Result<ArrayD<T>> {
        self.shaped(self.read().await?)
    }

    fn shaped<T>(&self, elements: Vec<T>) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), elements)
            .map_err(|_| Error::SizeOverflow { shape: self.shape().to_vec(), location: None })
    }
}
