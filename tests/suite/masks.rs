//! Overlaps of masks against counting on the CPU.

use fastrand::Rng;
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::masks::{self, Measure};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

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
fn each_image_of_a_batch_has_its_own_overlaps() {
    for (device, most) in [(Device::unlimited(), 30usize), (Device::limited(Limits::tiny()), 7)] {
        let cases = ([1..4usize, 1..9], [1..most, 1..most], [1..most, 1..most], any::<u64>());
        check_on(device, 20, cases, |gpu, ([outer, inner], [rows, columns], [height, width], seed)| {
            let mut random = Rng::with_seed(seed);
            let [a, b] =
                [outer * rows, inner * columns].map(|count| random_masks(gpu, [count, height, width], &mut random));
            let batched = |set: &Tensor, shape: &[usize]| set.reshape([shape, &[height, width]].concat()).unwrap();
            let got =
                masks::overlaps(batched(&a, &[outer, 1, rows]), batched(&b, &[inner, columns]), Measure::Iof).unwrap();
            let part =
                |set: &Tensor, index: usize, each: usize| set.slice(0, index * each..(index + 1) * each).unwrap();
            let images = (0..outer * inner).map(|at| (part(&a, at / inner, rows), part(&b, at % inner, columns)));
            let want: Vec<f32> = images.flat_map(|(a, b)| on_cpu(&a, &b, Measure::Iof)).collect();
            prop_assert_eq!((got.shape(), got.to_vec::<f32>().unwrap()), (&[outer, inner, rows, columns][..], want));
            Ok(())
        });
    }
}

#[test]
fn the_images_of_a_batch_share_their_dispatches() {
    let gpu = crate::builder().build().unwrap();
    let [one, many] = [1, 500].map(|images| {
        let set = gpu.zeros([images, 3, 8, 8], DType::U8).unwrap();
        let before = gpu.counters().dispatches;
        masks::overlaps(&set, &set, Measure::Iou).map(|_| gpu.counters().dispatches - before).unwrap()
    });
    assert_eq!(one, many);
}

#[test]
fn floats_need_a_threshold() {
    let logits = gpu().tensor(&[9f32, -9.0, 9.0, 9.0], [2, 1, 2]).unwrap();
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C64] {
        assert_fails(masks::overlaps(logits.gt(0), logits.cast(dtype), Measure::Iou), ErrorKind::DType, "threshold");
    }
    let got = masks::overlaps(logits.gt(0), logits.cast(DType::I32) + 9, Measure::Iou).unwrap();
    assert_eq!(got.to_vec::<f32>().unwrap(), [1.0, 0.5, 0.5, 1.0]);
}

#[test]
fn large_masks_are_counted_exactly_in_little_memory() {
    // The masks span five bindings, and the first count is odd and past 2^24.
    let limits = Limits::webgpu().with_binding_bytes(8 << 20);
    let gpu = crate::builder().limits(limits).memory_budget(42 << 20).build().unwrap();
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
    let got = masks::overlaps(&mask, gpu().full([1, 2, 2], true).unwrap(), Measure::Iou).unwrap();
    assert_eq!(got.to_vec::<f32>().unwrap(), [0.75]);
}

#[test]
fn bad_arguments_are_refused() {
    let everywhere = |shape: &[usize]| vector(&[true]).broadcast_to(shape).unwrap();
    let (masks, vast) = (everywhere(&[2, 3, 4]), everywhere(&[1, 1 << 16, 1 << 16]));
    assert_fails(masks::overlaps(everywhere(&[3, 4]), &masks, Measure::Iou), ErrorKind::Shape, "[..., N, H, W]");
    assert_fails(masks::overlaps(&masks, everywhere(&[2, 4, 3]), Measure::Iou), ErrorKind::Shape, "[..., M, 3, 4]");
    assert_fails(masks::overlaps(&masks, &masks, Measure::Giou), ErrorKind::Argument, "giou");
    assert_fails(masks::overlaps(&vast, &vast, Measure::Iou), ErrorKind::Size, "pixels");
}
