use super::*;
use crate::api::Gpu;
use crate::launch::{KernelPlan, Launcher, Mode};
use crate::types::DType;
use crate::types::tuning::DISPATCH_WORK;

/// Every box kernel in every measure, format and offset, and with every type of box and of output.
pub fn every_kernel(gpu: &Gpu) -> Vec<KernelPlan> {
    let mut launcher = Launcher::new(&gpu.runtime, Mode::Explain);
    let mut explain = |overlap: Overlap, dtype: DType| {
        let (boxes, scores) = (launcher.allocate(&[600, 4], dtype)?, launcher.allocate(&[600], dtype)?);
        let output = launcher.allocate(&[600, 600], DType::F16.promote(dtype)?)?;
        for aligned in [false, true] {
            overlaps::compute(&mut launcher, &boxes, &boxes, overlap.aligned(aligned), Some(&output))?;
        }
        matching::find(&mut launcher, &boxes, &boxes, overlap)?;
        nms::suppress(&mut launcher, &boxes, &scores, &Nms::new(0.5).overlap(overlap), 10).map(drop)
    };
    for (&measure, &format) in Measure::ALL.iter().flat_map(|one| BoxFormat::ALL.iter().map(move |other| (one, other)))
    {
        (0..2).for_each(|offset| explain(Overlap::new(measure).format(format).offset(offset), DType::F32).unwrap());
    }
    DType::ALL.iter().filter(|&&dtype| dtype != DType::C64).for_each(|&dtype| explain(Overlap::iou(), dtype).unwrap());
    launcher.explanation.kernels
}

#[test]
fn the_host_knows_the_sizes_of_the_shaders_structs() {
    let kernels = every_kernel(&Gpu::new().unwrap());
    for (label, name, size) in
        [("prepare", "Prepared", matching::PREPARED_BYTES), ("nms_gather", "Candidate", nms::CANDIDATE_BYTES)]
    {
        let kernel = kernels.iter().find(|kernel| kernel.label.starts_with(label)).unwrap();
        let module = naga::front::wgsl::parse_str(&kernel.wgsl).unwrap();
        let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
        assert_eq!(found.inner.size(module.to_ctx()) as usize, size);
    }
}

#[test]
fn nms_meets_the_kept_boxes_in_several_dispatches_when_one_would_run_too_long() {
    let gpu = Gpu::new().unwrap();
    // Boxes 2,100 and up are twins of earlier ones, spread over all that were kept.
    let place = |index: i32| if index < 2100 { index } else { (index - 2100) * 7 };
    let corners: Vec<_> = (0..2400).map(place).flat_map(|x| [10 * x, 0, 10 * x + 5, 5]).collect();
    let (boxes, scores) = (gpu.tensor(&corners, [2400, 4]).unwrap(), gpu.full([2400], 1.0f32).unwrap());
    let dispatches = |dispatch_work| {
        let (mut launcher, before) = (Launcher::new(&gpu.runtime, Mode::RUN), gpu.counters().dispatches);
        launcher.dispatch_work = dispatch_work;
        let (indices, ..) = nms::suppress(&mut launcher, &boxes, &scores, &Nms::new(0.5), usize::MAX).unwrap();
        assert!(indices.to_vec::<i64>().unwrap().into_iter().eq((0..2100).chain([-1; 300])));
        gpu.counters().dispatches - before
    };
    // With room for 300 kept boxes, the second and third blocks take 4 and 7 dispatches.
    assert_eq!(dispatches(300 << 17) - dispatches(DISPATCH_WORK), 3 + 6);
}
