//! In a large tensor a thread loops over several vectors. With few workgroups to an axis, a small tensor is large.

use fastrand::Rng;
use properties::strategies::data_seed;
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{DType, Gpu, Limits, Tensor};

const WORKGROUPS: u32 = 16;
/// Eight vectors of sixteen elements for each thread of one axis.
const ELEMENTS: usize = WORKGROUPS as usize * 256 * 8 * 16;

/// Small whole numbers, so that every type computes with them exactly.
fn random_tensor(gpu: &Gpu, dtype: DType, shape: [usize; 2], random: &mut Rng) -> (Tensor, Vec<u8>) {
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(|_| random.u8(..8)));
    (gpu.tensor(&values, shape).unwrap().cast(dtype).eval().unwrap(), values)
}

#[test]
fn every_element_is_written_once_whatever_the_length_of_a_row() {
    let widths = prop_oneof![2..40usize, 250..270usize, 1020..1030usize, 4090..9000usize];
    let cases = (select(&[DType::U8, DType::F16, DType::F32][..]), widths, 0..5usize, 0..3usize, data_seed());
    let device = Device::limited(Limits::webgpu().with_workgroups_per_axis(WORKGROUPS));
    check_on(device, 32, cases, |gpu, (dtype, width, start, padding, seed)| {
        let (random, height) = (&mut Rng::with_seed(seed), ELEMENTS / width + 1);
        let (padded, a) = random_tensor(gpu, dtype, [height, width + padding], random);
        let (row, b) = random_tensor(gpu, dtype, [1, width], random);
        let (column, c) = random_tensor(gpu, dtype, [height, 1], random);
        let (storage, mut want) = random_tensor(gpu, dtype, [1, height * width + 5], random);
        // In place, so that a run which is done twice shows.
        let sums = storage.slice(1, start..start + height * width)?.reshape([height, width])?;
        (&sums + padded.slice(1, padding..)? * &row + &column).eval_into(&sums)?;
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            want[start + y * width + x] += a[y * (width + padding) + padding + x] * b[x] + c[y];
        }
        let given = storage.cast(DType::U8).eval()?.to_vec::<u8>()?;
        prop_assert_eq!(given.iter().zip(&want).position(|(given, want)| given != want), None);
        Ok(())
    });
}
