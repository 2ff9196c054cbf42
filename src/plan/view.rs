//! What a kernel is given as an operand: a buffer with a type and a layout.

use super::Footprint;
use crate::types::{DType, Layout};

/// A view of a buffer, which is either a tensor's storage or a number in a schedule.
///
/// Its shape has passed `layout::check_size`. Every element of a view that a kernel loads lies within its buffer.
pub(crate) trait Strided: Clone {
    type Buffer;

    fn buffer(&self) -> &Self::Buffer;
    /// A number that is equal for views of one buffer.
    fn buffer_id(&self) -> usize;
    /// The bytes of the buffer that can be bound.
    fn capacity(&self) -> u64;
    fn dtype(&self) -> DType;
    fn layout(&self) -> &Layout;
    /// Another view of the same buffer.
    fn retyped(&self, dtype: DType, layout: Layout) -> Self;

    fn with_layout(&self, layout: Layout) -> Self {
        self.retyped(self.dtype(), layout)
    }

    /// The view as unsigned integers, so that all types of one size share a kernel that only moves or ranks their bits.
    /// Bools stay bools, as any byte that is not zero must count as 1.
    fn as_bits(&self) -> Self {
        let dtype = if self.dtype() == DType::Bool { DType::Bool } else { self.dtype().as_unsigned() };
        self.retyped(dtype, self.layout().clone())
    }

    fn shape(&self) -> &[usize] {
        &self.layout().shape
    }

    fn rank(&self) -> usize {
        self.shape().len()
    }

    fn len(&self) -> usize {
        self.layout().len()
    }

    /// The bytes of a copy in which broadcast axes stay broadcast.
    fn distinct_bytes(&self) -> u64 {
        (self.layout().without_broadcast().len() * self.dtype().size()) as u64
    }

    /// The view's footprint as an input in a space of `rank` axes.
    fn footprint(&self, rank: usize) -> Footprint {
        Footprint::new(self.layout(), rank, self.dtype().size(), self.buffer_id(), self.capacity())
    }

    fn shares_buffer(&self, other: &Self) -> bool {
        self.buffer_id() == other.buffer_id()
    }

    /// Whether the two views may share a byte.
    fn overlaps(&self, other: &Self) -> bool {
        self.shares_buffer(other)
            && self.layout().may_overlap(self.dtype().size(), other.layout(), other.dtype().size())
    }

    /// Whether each element of this view, once broadcast, lies as far into its buffer as the same one of `output`.
    fn lies_like(&self, output: &Self) -> bool {
        self.dtype().size() == output.dtype().size() && self.layout().coincides_with(output.layout())
    }

    /// Whether writing `output` element by element could change an element of this view before it is read.
    fn is_clobbered_by(&self, output: &Self) -> bool {
        self.shares_buffer(output) && !self.lies_like(output) && self.overlaps(output)
    }

    fn lies_in_one_page(&self, page_bytes: u64) -> bool {
        let (span, page) = (self.layout().span(), i128::from(page_bytes) / self.dtype().size() as i128);
        self.len() == 0 || span.start / page == (span.end - 1) / page
    }
}

/// A view of a buffer that a graph or a schedule knows by its number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BufferView {
    pub buffer: usize,
    pub capacity: u64,
    pub dtype: DType,
    pub layout: Layout,
}

impl BufferView {
    /// The number in a view that has no memory, or none yet.
    pub const NO_BUFFER: usize = usize::MAX;

    /// All of a new buffer, in row-major order. The runtime rounds each buffer up to whole vectors.
    pub fn dense(buffer: usize, shape: &[usize], dtype: DType) -> Self {
        let layout = Layout::contiguous(shape);
        let capacity = ((layout.len() * dtype.size()) as u64).next_multiple_of(super::space::VECTOR_BYTES);
        Self { buffer, capacity, dtype, layout }
    }

    /// The operand of an `iota`, whose offsets are its values.
    pub fn counting(layout: Layout) -> Self {
        Self { layout, ..Self::dense(Self::NO_BUFFER, &[], DType::U32) }
    }
}

impl Strided for BufferView {
    type Buffer = usize;

    fn buffer(&self) -> &usize {
        &self.buffer
    }

    fn buffer_id(&self) -> usize {
        self.buffer
    }

    fn capacity(&self) -> u64 {
        self.capacity
    }

    fn dtype(&self) -> DType {
        self.dtype
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn retyped(&self, dtype: DType, layout: Layout) -> Self {
        Self { dtype, layout, ..*self }
    }
}
