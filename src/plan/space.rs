//! An iteration space, and the sorting and merging of its axes.

use std::ops::Range;

use smallvec::SmallVec;

use crate::types::Layout;

pub(crate) type Extents = SmallVec<[u64; 4]>;

/// The bytes in the longest vector: four elements of eight bytes.
pub(super) const VECTOR_BYTES: u64 = 32;

/// One tensor's part in a [`Space`]. The offset and strides count elements.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    /// Bytes in an element.
    pub size: u32,
    pub offset: i64,
    pub strides: SmallVec<[i64; 4]>,
    /// An id that is equal for operands in the same storage.
    pub storage: usize,
    /// Bytes that can be bound in that storage.
    pub capacity: u64,
    pub role: Role,
}

/// What a kernel does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    /// An input that is read in one pass for each page that it spans. It may lie across a boundary, within the length
    /// of a page.
    Paged,
    /// An input to whose offsets a step adds an index before it loads, within the same page.
    Table,
    /// An input that has no memory and no binding. Its offsets are its values.
    Index,
}

/// The binding through which a kernel accesses an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    pub binding: u8,
    pub writable: bool,
}

/// Every index within `extents`, with axis 0 the fastest. Outputs come first, and the first one sets the order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Space {
    pub extents: Extents,
    pub operands: SmallVec<[Footprint; 3]>,
}

impl Footprint {
    /// An input that is broadcast to `rank` axes.
    pub fn new(layout: &Layout, rank: usize, size: usize, storage: usize, capacity: u64) -> Self {
        // Filling in place takes far fewer instructions than collecting, and every small operation pays for this.
        let mut strides = SmallVec::from_elem(0, rank);
        strides.iter_mut().rev().zip(layout.broadcast_strides(rank)).for_each(|(own, stride)| *own = stride as i64);
        Self { size: size as u32, offset: layout.offset as i64, strides, storage, capacity, role: Role::Input }
    }

    pub fn into_output(self) -> Self {
        Self { role: Role::Output, ..self }
    }

    pub fn is_output(&self) -> bool {
        self.role == Role::Output
    }

    pub fn has_memory(&self) -> bool {
        self.role != Role::Index
    }

    /// Whether it has one element for the whole space.
    pub fn is_constant(&self) -> bool {
        self.strides.iter().all(|&stride| stride == 0)
    }

    /// The operand's offsets, from the lowest to one past the highest.
    pub fn span(&self, extents: &[u64]) -> Range<i64> {
        self.strides.iter().zip(extents).fold(self.offset..self.offset + 1, |span, (&stride, &extent)| {
            let distance = stride * (extent as i64 - 1);
            span.start + distance.min(0)..span.end + distance.max(0)
        })
    }

    /// The binding-sized page of the storage that holds the operand's first element.
    pub fn page(&self, page_bytes: u64) -> u64 {
        self.offset as u64 * u64::from(self.size) / page_bytes
    }

    /// The offset of the operand's first element within its page.
    pub fn start(&self, page_bytes: u64) -> u32 {
        (self.offset as u64 % self.page_length(page_bytes)) as u32
    }

    /// The number of elements in a page. For an operand without memory, it is as many as a kernel's offsets can count.
    pub fn page_length(&self, page_bytes: u64) -> u64 {
        if self.has_memory() { page_bytes / u64::from(self.size) } else { 1 << 32 }
    }
}

impl Space {
    /// The space of a row-major shape.
    pub fn new(shape: &[usize], operands: impl IntoIterator<Item = Footprint>) -> Self {
        let mut space = Self::default();
        shape.iter().rev().for_each(|&extent| space.extents.push(extent as u64));
        operands.into_iter().for_each(|operand| space.operands.push(operand));
        space
    }

    pub fn len(&self) -> u64 {
        self.extents.iter().fold(1, |len, &extent| len.saturating_mul(extent))
    }

    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Footprint> {
        self.operands.iter().filter(|operand| operand.is_output())
    }

    /// A bit for each operand that passes a test, from the lowest.
    pub fn operand_bits(&self, passes: impl Fn(&Footprint) -> bool) -> u32 {
        self.operands.iter().rev().fold(0, |bits, operand| bits << 1 | u32::from(passes(operand)))
    }

    /// Reorders a space that is not empty to follow the first operand's memory, in as few axes as can be, at least one.
    pub fn simplify(&mut self) {
        self.drop_still_axes_and_rise_with(0);
        self.sort_axes_by(|space, axis| space.operands[0].strides[axis]);
        self.merge_axes();
        self.pad_to_rank(1);
    }

    /// Removes the axes of length 1, and reverses those along which the offsets of operand `reference` fall.
    #[inline]
    pub fn drop_still_axes_and_rise_with(&mut self, reference: usize) {
        for axis in (0..self.rank()).rev() {
            if self.extents[axis] == 1 {
                self.remove_axis(axis);
            } else if self.operands[reference].strides[axis] < 0 {
                for operand in &mut self.operands {
                    operand.offset += operand.strides[axis] * (self.extents[axis] as i64 - 1);
                    operand.strides[axis] *= -1;
                }
            }
        }
    }

    #[inline]
    pub fn sort_axes_by<Key: Ord>(&mut self, key: impl Fn(&Self, usize) -> Key) {
        for sorted in 1..self.rank() {
            for axis in (0..sorted).rev() {
                if key(self, axis) > key(self, axis + 1) {
                    self.swap_axes(axis, axis + 1);
                }
            }
        }
    }

    /// Joins each axis to the one below if every operand goes on along it without a gap. The order of elements stays.
    #[inline]
    pub fn merge_axes(&mut self) {
        for axis in (1..self.rank()).rev() {
            let inner = self.extents[axis - 1] as i64;
            if self
                .operands
                .iter()
                .all(|operand| operand.strides[axis - 1].checked_mul(inner) == Some(operand.strides[axis]))
            {
                self.extents[axis - 1] *= self.extents[axis];
                self.remove_axis(axis);
            }
        }
    }

    /// Whether every vector that holds an element of an operand can be bound. A caller's buffer may end in the middle
    /// of one.
    pub fn has_whole_vectors(&self, operand: &Footprint) -> bool {
        let end = match operand.role {
            Role::Table => operand.capacity,
            _ => operand.span(&self.extents).end as u64 * u64::from(operand.size),
        };
        end <= operand.capacity / VECTOR_BYTES * VECTOR_BYTES
    }

    /// Whether each of an operand's rows along an axis starts as far into a vector as that of `reference`; or else at
    /// the start of one.
    pub fn is_in_step(
        &self,
        operand: &Footprint,
        reference: Option<&Footprint>,
        axis: usize,
        vector_width: u32,
    ) -> bool {
        let others = (0..self.rank()).filter(|&other| other != axis && self.extents[other] > 1);
        let steps = others.map(|other| operand.strides[other] - reference.map_or(0, |it| it.strides[other]));
        steps
            .chain([operand.offset - reference.map_or(0, |it| it.offset)])
            .all(|step| step % i64::from(vector_width) == 0)
    }

    /// Gives each operand of a piece that has memory its binding, numbered in the order of first use.
    ///
    /// A buffer cannot be bound both for reading and for writing, nor twice over the same bytes for writing. So every
    /// operand in a written storage is bound for writing, and those in one page share the binding.
    pub fn placements(&self, page_bytes: u64) -> SmallVec<[Option<Placement>; 8]> {
        let mut pages: SmallVec<[(usize, u64); 8]> = SmallVec::new();
        let mut placements = SmallVec::new();
        for operand in &self.operands {
            if !operand.has_memory() {
                placements.push(None);
                continue;
            }
            let writable = self.operands.iter().any(|other| other.is_output() && other.storage == operand.storage);
            let page = (operand.storage, operand.page(page_bytes));
            let binding = pages.iter().position(|&bound| writable && bound == page).unwrap_or_else(|| {
                pages.push(page);
                pages.len() - 1
            });
            placements.push(Some(Placement { binding: binding as u8, writable }));
        }
        placements
    }

    pub fn pad_to_rank(&mut self, rank: usize) {
        while self.rank() < rank {
            self.extents.push(1);
            self.operands.iter_mut().for_each(|operand| operand.strides.push(1));
        }
    }

    pub fn swap_axes(&mut self, first: usize, second: usize) {
        self.extents.swap(first, second);
        self.operands.iter_mut().for_each(|operand| operand.strides.swap(first, second));
    }

    pub fn remove_axis(&mut self, axis: usize) {
        self.extents.remove(axis);
        for operand in &mut self.operands {
            operand.strides.remove(axis);
        }
    }
}
