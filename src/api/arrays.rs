//! ndarray's arrays in and out.

use ndarray::{ArrayBase, ArrayD, Data, Dimension};

use crate::api::{Gpu, Tensor};
use crate::types::{Element, Error, Result};

impl Gpu {
    /// Uploads an array or a view of any layout, as a row-major tensor. Needs the `ndarray` feature.
    ///
    /// # Errors
    /// If its rank is above 16, or there is no memory for it.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let doubled = (gpu.tensor_from_array(&array.t())? * 2).eval()?;
    /// assert_eq!(doubled.to_array::<i32>()?, (&array.t() * 2).into_dyn());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn tensor_from_array<T: Element, S: Data<Elem = T>, D: Dimension>(
        &self,
        array: &ArrayBase<S, D>,
    ) -> Result<Tensor> {
        if let Some(elements) = array.as_slice() {
            return self.tensor(elements, array.shape());
        }
        let tensor = self.allocate(array.shape(), T::DTYPE)?;
        let mut elements = array.iter().copied();
        for chunk in tensor.reshape([tensor.len()])?.chunks() {
            chunk.write(&elements.by_ref().take(chunk.len()).collect::<Vec<T>>())?;
        }
        Ok(tensor)
    }
}

impl Tensor {
    /// Waits, and reads the tensor into an array. Needs the `ndarray` feature.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_array<T: Element>(&self) -> Result<ArrayD<T>> {
        self.shaped(self.to_vec()?)
    }

    /// [`to_array`](Self::to_array) without blocking.
    pub async fn read_array<T: Element>(&self) -> Result<ArrayD<T>> {
        self.shaped(self.read().await?)
    }

    fn shaped<T>(&self, elements: Vec<T>) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), elements).map_err(|_| Error::SizeOverflow { shape: self.shape().to_vec() })
    }
}
