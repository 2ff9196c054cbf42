//! Overlaps of masks against counting on the CPU.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::masks::{self, Measure};
use stridewise::{Complex32, DType, ErrorKind, Gpu, Limits, Tensor};

use crate::support::device::Device;
use crate::support::property::check_on;
use crate::{assert_fails, gpu, vector};

fn on_cpu(first: &Tensor, second: &Tensor, measure: Measure) -> Vec<f32> {
    let each = |masks: &Tensor| -> Vec<Vec<bool>> {
        let (pixels, count) = (masks.cast(DType::Bool).eval().unwrap().to_vec::<bool>().unwrap(), masks.shape()[0]);
        (0..count).map(|index| pixels[index * pixels.len() / count..][..pixels.len() / count].to_vec()).collect()
    };
    let ratio = |a: &[bool], b: &[bool]| {
        let count = |rule: &dyn Fn(bool, bool) -> bool| a.iter().zip(b).filter(|&(&a, &b)| rule(a, b)).count();
        count(&|a, b| a & b) as f32 / count(&|a, b| a | (b & (measure == Measure::Iou))).max(1) as f32
    };
    let (first, second) = (each(first), each(second));
    first.iter().flat_map(|a| second.iter().map(|b| ratio(a, b))).collect()
}

/// Dense, cropped, channels last, transposed or reversed, with only one bit of each pixel set.
fn random_masks(gpu: &Gpu, [count, height, width]: [usize; 3], random: &mut Rng) -> Tensor {
    let dtype = random.choice([DType::U8, DType::U8, DType::I16, DType::U32, DType::I64]).unwrap();
    let order = random.choice([[0, 1, 2], [0, 1, 2], [1, 2, 0], [0, 2, 1]]).unwrap();
    let margin = random.choice([0, 0, 1, 4]).unwrap();
    let stored = order.map(|axis| [count, height, width + margin][axis]);
    let pixel =
        |_| (u64::from(random.bool()) << random.usize(..8 * dtype.size())).to_le_bytes().into_iter().take(dtype.size());
    let bytes: Vec<u8> = (0..stored.iter().product()).flat_map::<_, _>(pixel).collect();
    let back = [0, 1, 2].map(|axis| order.iter().position(|&stored| stored == axis).unwrap());
    let masks =
        gpu.tensor_from_bytes(&bytes, stored, dtype).unwrap().permute(back).unwrap().slice(2, margin..).unwrap();
    if random.u8(..4) == 0 { masks.flip(random.usize(..3)).unwrap() } else { masks }
}

#[test]
fn any_layouts_agree_with_the_cpu_under_any_limits() {
    for (device, most) in [(Device::unlimited(), 70usize), (Device::limited(Limits::tiny()), 11)] {
        let cases = ([0..most, 0..most], [0..most, 0..most], select(vec![Measure::Iou, Measure::Iof]), any::<u64>());
        check_on(device, 40, cases, |gpu, (counts, [height, width], measure, seed)| {
            let mut random = Rng::with_seed(seed);
            let [a, b] = counts.map(|count| random_masks(gpu, [count, height, 2 * width], &mut random));
            let got = masks::overlaps(&a, &b, measure).unwrap();
            prop_assert_eq!((got.shape(), got.to_vec::<f32>().unwrap()), (&counts[..], on_cpu(&a, &b, measure)));
            Ok(())
        });
    }
}

#[test]
fn a_negative_zero_is_outside_and_a_nan_inside() {
    let full = gpu().full([1, 1, 4], true).unwrap();
    let floats = gpu().tensor(&[-0.0, 0.0, f32::NAN, -6e-8], [1, 1, 4]).unwrap();
    let complex = [(-0.0, -0.0), (0.0, -0.0), (-0.0, 1e-45), (1e-45, 0.0)].map(|(re, im)| Complex32::new(re, im));
    let sets = [DType::F16, DType::BF16, DType::F32, DType::F64].map(|dtype| floats.cast(dtype).eval().unwrap());
    for masks in sets.into_iter().chain([gpu().tensor(&complex, [1, 1, 4]).unwrap()]) {
        let got = masks::overlaps(&masks, &full, Measure::Iou).unwrap();
        assert_eq!(got.to_vec::<f32>().unwrap(), [0.5], "{}", masks.dtype());
    }
}

#[test]
fn large_masks_are_counted_exactly_in_little_memory() {
    // The masks span five bindings, and the first count is odd and past 2^24.
    let limits = Limits::webgpu().with_binding_bytes(8 << 20);
    let gpu = Gpu::builder().limits(limits).memory_budget(42 << 20).build().unwrap();
    let (side, inside) = (4100, [(1 << 24) + 1, (1 << 24) - 1]);
    let pixels = gpu.zeros([2, side * side], DType::Bool).unwrap();
    for (index, count) in inside.into_iter().enumerate() {
        stridewise::Expr::from(true)
            .eval_into(&pixels.index_axis(0, index).unwrap().slice(0, ..count).unwrap())
            .unwrap();
    }
    let pixels = pixels.reshape([2, side, side]).unwrap();
    let want = (inside[1] as f64 / inside[0] as f64) as f32;
    assert_ne!(want, inside[1] as f32 / inside[0] as f32);
    assert_eq!(
        masks::overlaps(&pixels, &pixels, Measure::Iof).unwrap().to_vec::<f32>().unwrap(),
        [1.0, want, 1.0, 1.0]
    );
}

#[test]
fn the_stride_of_a_lone_mask_means_nothing() {
    let mask = vector(&[1u8, 0, 9, 1, 1]).as_strided([1, 2, 2], [isize::MIN, 3, 1], 0).unwrap();
    let got = masks::overlaps(&mask, &gpu().full([1, 2, 2], true).unwrap(), Measure::Iou).unwrap();
    assert_eq!(got.to_vec::<f32>().unwrap(), [0.75]);
}

#[test]
fn bad_arguments_are_refused() {
    let everywhere = |shape: &[usize]| vector(&[true]).broadcast_to(shape).unwrap();
    let (masks, vast) = (everywhere(&[2, 3, 4]), everywhere(&[1, 1 << 16, 1 << 16]));
    assert_fails(masks::overlaps(&everywhere(&[3, 4]), &masks, Measure::Iou), ErrorKind::Shape, "[N, H, W]");
    assert_fails(masks::overlaps(&masks, &everywhere(&[2, 4, 3]), Measure::Iou), ErrorKind::Shape, "[M, 3, 4]");
    assert_fails(masks::overlaps(&masks, &masks, Measure::Giou), ErrorKind::Argument, "giou");
    assert_fails(masks::overlaps(&vast, &vast, Measure::Iou), ErrorKind::Size, "pixels");
}
