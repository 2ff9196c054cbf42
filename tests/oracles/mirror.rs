//! Random views whose storage the host has too, to check the GPU against.

#![allow(dead_code, reason = "each program uses a part of this")]

use fastrand::Rng;
use stridewise::{Element, Gpu, Result, Tensor};

pub struct Mirror<T> {
    /// The whole storage on the host.
    pub host: Vec<T>,
    /// The same on the device.
    pub storage: Tensor,
    pub view: Tensor,
}

/// Up to four axes, whose lengths lie around the sizes of vectors, tiles and workgroups.
pub fn random_shape(random: &mut Rng, most_elements: usize) -> Vec<usize> {
    let mut room = most_elements;
    let mut shape: Vec<_> = (0..random.usize(1..=4))
        .map(|_| {
            let longest = [4, 9, 40, 70, 300, 2000][random.usize(..6)];
            let extent = random.usize(1..=longest.min(room));
            room /= extent;
            extent
        })
        .collect();
    random.shuffle(&mut shape);
    shape
}

/// Strides, an offset and a storage length: perhaps permuted, stepped, padded, reversed and, if allowed, broadcast.
pub fn random_layout(random: &mut Rng, shape: &[usize], may_broadcast: bool) -> (Vec<isize>, usize, usize) {
    let mut sometimes = |most: usize| if random.u8(..3) == 0 { random.usize(1..=most) } else { 0 };
    let mut order: Vec<_> = (0..shape.len()).rev().collect();
    if sometimes(1) > 0 && !order.is_empty() {
        order.rotate_left(sometimes(4) % shape.len());
        order.swap(0, shape.len() - 1);
    }
    let (mut strides, mut offset, mut step) = (vec![0; shape.len()], sometimes(9), 1 + sometimes(2));
    let before = offset;
    for axis in order {
        if !(may_broadcast && sometimes(2) == 1) {
            let reversed = sometimes(2) == 1;
            strides[axis] = if reversed { -(step as isize) } else { step as isize };
            offset += if reversed { step * shape[axis].saturating_sub(1) } else { 0 };
            step = step * shape[axis].max(1) + sometimes(4);
        }
    }
    (strides, offset, before + step + sometimes(9))
}

/// Where each element of a view lies in its storage, in row-major order.
pub fn places(view: &Tensor) -> Vec<usize> {
    view.shape().iter().zip(view.strides()).fold(vec![view.offset()], |starts, (&extent, &stride)| {
        let along = |start: usize| (0..extent as isize).map(move |index| start.wrapping_add_signed(index * stride));
        starts.into_iter().flat_map(along).collect()
    })
}

impl<T: Element> Mirror<T> {
    pub fn random(
        gpu: &Gpu,
        random: &mut Rng,
        shape: &[usize],
        may_broadcast: bool,
        draw: impl Fn(&mut Rng) -> T,
    ) -> Result<Self> {
        let (strides, offset, len) = random_layout(random, shape, may_broadcast);
        let host: Vec<T> = (0..len).map(|_| draw(random)).collect();
        let storage = gpu.tensor(&host, [len])?;
        Ok(Self { view: storage.as_strided(shape, strides, offset)?, host, storage })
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
