use super::*;
use crate::launch::{Launcher, Mode};
use crate::{Gpu, KernelPlan};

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
