//! Picking elements along an axis by an index tensor.

use crate::api::Tensor;
use crate::launch::{Call, Launcher, Mode};
use crate::plan::{Grid, Space};
use crate::shader::Script;
use crate::types::{DType, Error, Kind, Layout, Result, Scalar, layout};

const WORK_EACH: u64 = 256;

impl Tensor {
    /// The slices along `axis` that `indices` name; in the result, the axes of `indices` stand in its place. An index
    /// of -1, or any other outside the axis, gives `fill`. It is one pass over the result, with no read-back.
    ///
    /// # Errors
    /// If the indices are not integers, or `fill` does not fit the tensor's type.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let rows = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// let picked = rows.take(0, &gpu.tensor(&[1i64, -1, 0], [3])?, 0)?;
    /// assert_eq!(picked.to_vec::<i32>()?, [3, 4, 0, 0, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn take(&self, axis: usize, indices: &Self, fill: impl Into<Scalar>) -> Result<Self> {
        self.layout().extent("take", axis)?;
        let mut first = self.layout().clone();
        first.shape.remove(axis);
        first.strides.remove(axis);
        for _ in 0..indices.rank() {
            first = first.unsqueeze(axis)?;
        }
        let spread = (axis + 1..self.rank())
            .try_fold(indices.layout().clone(), |layout, _| layout.unsqueeze(layout.shape.len()))?;
        self.gather(Mode::RUN, axis, first, &indices.with_layout(spread), fill.into()).map(|(result, _)| result)
    }

    /// As [`take`](Self::take), but each position has its own index: `indices` has this tensor's rank, and the two
    /// broadcast along the other axes. This picks, for example, the labels of a batch of matches.
    pub fn take_along_axis(&self, axis: usize, indices: &Self, fill: impl Into<Scalar>) -> Result<Self> {
        self.layout().extent("take_along_axis", axis)?;
        if indices.rank() != self.rank() {
            return Err(Error::shape("take_along_axis", indices.shape(), format!("indices of rank {}", self.rank())));
        }
        let mut first = self.layout().clone();
        first.shape[axis] = 1;
        self.gather(Mode::RUN, axis, first, indices, fill.into()).map(|(result, _)| result)
    }

    /// `first` is the layout of this tensor at index 0 of the axis, and broadcasts with `indices`.
    pub(crate) fn gather(
        &self,
        mode: Mode,
        axis: usize,
        first: Layout,
        indices: &Self,
        fill: Scalar,
    ) -> Result<(Self, Launcher)> {
        if indices.dtype().kind() != Kind::Integer {
            return Err(Error::Unsupported { op: "an index", dtype: indices.dtype() });
        }
        let (dtype, length, stride) = (self.dtype(), self.shape()[axis] as u64, self.strides()[axis]);
        let fill_bits = fill.bits(dtype)?;
        let shape = layout::broadcast("take", &first.shape, indices.shape())?;
        let mut launcher = Launcher::on([self, indices], mode)?;
        if length == 0 {
            return Ok((self.gpu().full_as(&shape, fill, dtype)?, launcher));
        }
        let result = launcher.allocate(&shape, dtype)?;
        let call = Call::new(Script::Take).store("result", &result, dtype).load("indices", indices, DType::I64);
        let call = call.load("source", self, dtype).scalar(fill_bits).arg("source_stride", stride as u32);
        let call = call.arg("length_low", length as u32).arg("length_high", (length >> 32) as u32);

        // With the source's axis as one more, the planner cuts it into windows that fit a binding.
        let source = self.with_layout(first);
        let mut space = Space::new(&shape, [&result, indices, &source].map(|tensor| tensor.footprint(shape.len())));
        space.extents.push(length);
        space.operands.iter_mut().zip([0, 0, stride as i64]).for_each(|(operand, stride)| operand.strides.push(stride));
        let most = Grid::most_threads(launcher.per_axis()).min(launcher.dispatch_work / WORK_EACH);
        for mut window in space.pieces(launcher.page_bytes(), u64::MAX) {
            let (start, len) = (window.origin[shape.len()], window.space.extents[shape.len()]);
            window.space.remove_axis(shape.len());
            window.space.simplify();
            let call = call.clone().arg("window_low", start as u32).arg("window_high", (start >> 32) as u32);
            let call = call.arg("window_length", len as u32).arg("window_length_high", (len >> 32) as u32);
            launcher.each_piece(window.space, most, &[], |launcher, piece| {
                launcher.threads(call.clone(), &piece.space, piece.space.len(), WORK_EACH)
            })?;
        }
        drop(call);
        Ok((result, launcher))
    }
}
