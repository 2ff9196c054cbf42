//! Views of any layout whose storage the host has too, to check the GPU against.

use fastrand::Rng;
use stridewise::{Element, Gpu, Result, Tensor};

pub struct Mirror<T> {
    /// The whole storage on the host.
    pub host: Vec<T>,
    /// The same on the device.
    pub storage: Tensor,
    pub view: Tensor,
}

/// Where a view lies in a storage. All three count elements.
#[derive(Clone, Debug)]
pub struct Placement {
    pub strides: Vec<isize>,
    pub offset: usize,
    pub storage_len: usize,
}

/// The choices that place a view, whatever its shape.
#[derive(Clone, Debug)]
pub struct Arrangement {
    /// Axes from the slowest in memory to the fastest. Those that a shape lacks are passed over.
    pub order: Vec<usize>,
    pub axes: [AxisArrangement; MOST_AXES],
    /// Unused elements before the view, between neighbours along its fastest axis, and after it.
    pub gaps: [usize; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct AxisArrangement {
    pub is_broadcast: bool,
    pub is_reversed: bool,
    /// Unused elements after each run along this axis.
    pub padding: usize,
}

pub const MOST_AXES: usize = 4;
/// Bounds on an axis that lie around the sizes of vectors, tiles and workgroups.
pub const LONGEST_AXES: [usize; 6] = [4, 9, 40, 70, 300, 2000];

pub fn random_shape(random: &mut Rng, most_elements: usize) -> Vec<usize> {
    let mut room = most_elements;
    let mut shape: Vec<_> = (0..random.usize(1..=MOST_AXES))
        .map(|_| {
            let longest = LONGEST_AXES[random.usize(..LONGEST_AXES.len())];
            let extent = random.usize(1..=longest.min(room));
            room /= extent;
            extent
        })
        .collect();
    random.shuffle(&mut shape);
    shape
}

impl Arrangement {
    /// The arrangement of a whole storage in row-major order.
    pub fn row_major() -> Self {
        let axis = AxisArrangement { is_broadcast: false, is_reversed: false, padding: 0 };
        Self { order: (0..MOST_AXES).collect(), axes: [axis; MOST_AXES], gaps: [0; 3] }
    }

    /// Perhaps permuted, stepped, padded, reversed and, if allowed, broadcast.
    pub fn random(random: &mut Rng, may_broadcast: bool) -> Self {
        let mut order: Vec<_> = (0..MOST_AXES).collect();
        if random.bool() {
            random.shuffle(&mut order);
        }
        let mut sometimes = |most: usize| if random.u8(..3) == 0 { random.usize(1..=most) } else { 0 };
        let axes = [(); MOST_AXES].map(|()| AxisArrangement {
            is_broadcast: may_broadcast && sometimes(2) == 1,
            is_reversed: sometimes(2) == 1,
            padding: sometimes(4),
        });
        Self { order, axes, gaps: [9, 2, 9].map(sometimes) }
    }

    pub fn place(&self, shape: &[usize]) -> Placement {
        let [before, between, after] = self.gaps;
        let (mut strides, mut offset, mut step) = (vec![0; shape.len()], before, 1 + between);
        for &axis in self.order.iter().rev().filter(|&&axis| axis < shape.len()) {
            let AxisArrangement { is_broadcast, is_reversed, padding } = self.axes[axis];
            if !is_broadcast {
                strides[axis] = if is_reversed { -(step as isize) } else { step as isize };
                offset += if is_reversed { step * shape[axis].saturating_sub(1) } else { 0 };
                step = step * shape[axis].max(1) + padding;
            }
        }
        Placement { strides, offset, storage_len: before + step + after }
    }
}

impl Placement {
    /// Where each element of a view of this shape lies in the storage, in row-major order.
    pub fn places(&self, shape: &[usize]) -> Vec<usize> {
        shape.iter().zip(&self.strides).fold(vec![self.offset], |starts, (&extent, &stride)| {
            let along = |start: usize| (0..extent as isize).map(move |index| start.wrapping_add_signed(index * stride));
            starts.into_iter().flat_map(along).collect()
        })
    }
}

/// Where each element of a view lies in its storage, in row-major order.
pub fn places(view: &Tensor) -> Vec<usize> {
    Placement { strides: view.strides().into(), offset: view.offset(), storage_len: 0 }.places(view.shape())
}

impl<T: Element> Mirror<T> {
    pub fn new(gpu: &Gpu, shape: &[usize], placement: &Placement, element: impl FnMut() -> T) -> Result<Self> {
        let host: Vec<T> = std::iter::repeat_with(element).take(placement.storage_len).collect();
        let storage = gpu.tensor(&host, [host.len()])?;
        Ok(Self { view: storage.as_strided(shape, &placement.strides, placement.offset)?, host, storage })
    }

    pub fn random(
        gpu: &Gpu,
        random: &mut Rng,
        shape: &[usize],
        may_broadcast: bool,
        draw: impl Fn(&mut Rng) -> T,
    ) -> Result<Self> {
        let placement = Arrangement::random(random, may_broadcast).place(shape);
        Self::new(gpu, shape, &placement, || draw(random))
    }

    pub fn values(&self) -> Vec<T> {
        places(&self.view).into_iter().map(|place| self.host[place]).collect()
    }

    /// Writes the view's elements on the host alone.
    pub fn expect(&mut self, values: impl IntoIterator<Item = T>) {
        places(&self.view).into_iter().zip(values).for_each(|(place, value)| self.host[place] = value);
    }

    /// Whether the device has the host's bits, outside the view too.
    pub fn agrees(&self) -> Result<bool> {
        Ok(self.storage.to_bytes()? == bytemuck::cast_slice::<T, u8>(&self.host))
    }
}
