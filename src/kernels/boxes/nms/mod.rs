//! Non-maximum suppression for a batch of images, wholly on the device.
//!
//! 1. [`select`]: one pass over the scores lists those that pass.
//! 2. [`lists`] sorts them by score, and keeps the best.
//! 3. [`candidates`] loads their boxes and decides which to keep. If many may be kept, it first sorts them by label, so
//!    that each label has a workgroup of its own, and at the end sorts the survivors back.
//! 4. [`report`] writes the results.
//!
//! Nothing is read back, so the dispatches provide for the most candidates that could pass. Each dispatch serves all
//! the images, and a workgroup that finds nothing to do ends at once. `wgsl/boxes/nms/common.wgsl` describes the
//! buffers.

mod candidates;
mod fast;
mod lists;
mod report;
mod rounds;
mod select;
mod soft;

pub use report::Results;
pub use select::Best;

use crate::kernels::boxes::number_words;
use crate::kernels::{elementwise, starts_of};
use crate::launch::{Launch, Launcher, View};
use crate::plan::{Space, Strided};
use crate::shader::{Record, SortEntry};
use crate::types::tuning::{LONGEST_LOOP, SORTED_AT_ONCE};
use crate::types::{Comparison, DType, Layout, Measure, NmsMethod, Precision, Result};

/// The most classes. A thread loops over a box's classes, and with multi-label does so twice.
const MOST_CLASSES: u64 = LONGEST_LOOP as u64;
/// The most boxes in one image. The work can grow as their square.
const MOST_BOXES: u64 = 8_192_000;

/// The inputs of NMS. The views have the same batch axes.
pub struct Images {
    pub shapes: Shapes,
    /// The scores, as `[..., N, classes]`.
    pub scores: View,
    /// The labels, as `[..., N]`. They take the place of the classes in deciding which candidates can suppress each
    /// other.
    pub labels: Option<View>,
}

/// What says whether one candidate is too close to another.
pub enum Shapes {
    /// Boxes, as `[..., N, 4]`, or 5 if rotated.
    Boxes(View),
    /// Bools `[..., N, N]`: whether the row's box suppresses the column's. For Soft-NMS, the overlaps themselves.
    Matrix(View),
}

impl Shapes {
    pub fn view(&self) -> &View {
        let (Self::Boxes(view) | Self::Matrix(view)) = self;
        view
    }
}

/// Which candidates are dropped.
#[derive(Clone, Copy)]
pub struct Rules {
    pub comparison: Comparison,
    pub method: NmsMethod,
    /// An overlap above this suppresses, and one that reaches it decays a score linearly.
    pub threshold: f64,
    /// A score must be at least `least_score`, and above `score_above`.
    pub least_score: Option<f64>,
    pub score_above: Option<f64>,
    pub multi_label: bool,
    pub class_agnostic: bool,
    pub most_candidates: usize,
    /// The length to which results are padded. Without it, they are padded to the most that could be kept.
    pub most_kept: Option<usize>,
}

impl Rules {
    /// The inset with which two boxes' bounds must still meet, if their overlap is to pass the threshold.
    /// `wgsl/boxes/bounds.wgsl` derives it. It is `None` if boxes that are far apart may pass.
    fn inset(&self) -> Option<f32> {
        // The margin is far more than an overlap, or a moved edge, is ever off by.
        const MARGIN: f64 = 1.0 / 1024.0;
        let (measure, threshold) = (self.comparison.measure, self.threshold.clamp(0.0, 1.0));
        if measure == Measure::ProbIou {
            // `wgsl/boxes/measures/prob_iou.wgsl` derives this, with 3/4 in place of 0.72.
            let passing = (threshold - MARGIN).max(0.0);
            let half_extents = ((MARGIN - (passing * (2.0 - passing)).ln()) / 0.72).sqrt();
            return (self.threshold >= 0.0).then_some((0.5 - half_extents / 10.0).max(0.0) as f32);
        }
        let inset = threshold / (1.0 + threshold) - MARGIN;
        // Every other measure is at most the IoU, though a GIoU only to within rounding.
        if inset >= MARGIN && measure != Measure::Iof {
            return Some(inset as f32);
        }
        (self.threshold >= 0.0 && measure != Measure::Giou).then_some(0.0)
    }

    /// The words of the number in the boxes' precision that a kernel compares overlaps with.
    fn threshold_words(&self) -> [u32; 2] {
        let (precision, nearest) = (self.comparison.precision, self.threshold as f32);
        let threshold = match self.method {
            NmsMethod::SoftGaussian { .. } => 0.0,
            NmsMethod::SoftLinear => self.threshold,
            // An overlap exceeds this just when it exceeds the threshold.
            _ if precision == Precision::F32 && f64::from(nearest) > self.threshold => nearest.next_down().into(),
            _ => self.threshold,
        };
        number_words(threshold, precision)
    }
}

/// The most of each thing that one image can have.
#[derive(Clone, Copy)]
pub struct Sizes {
    boxes: u32,
    classes: u32,
    /// The scores that pass.
    passing: u32,
    /// The passing scores that remain after the cut to `most_candidates`; at least 1.
    candidates: u32,
    kept: u32,
    /// Whether a candidate's label is its class.
    by_class: bool,
    /// The places in a result.
    width: u32,
    /// How many images are done together, so that each of their buffers fits a binding.
    images_at_once: usize,
}

impl Sizes {
    /// Refuses images that pass a limit.
    pub fn new(launcher: &Launcher, images: &Images, rules: &Rules) -> Result<Self> {
        let (boxes, classes) = (images.boxes(), images.scores.shape()[images.batch().len() + 1]);
        let (given_boxes, matrix_bytes) = match images.shapes {
            Shapes::Boxes(_) => (boxes, 0),
            Shapes::Matrix(ref matrix) => {
                let size = if rules.method.is_soft() { matrix.dtype().size() } else { DType::Bool.size() };
                launcher.check_limit("rows of overlaps", boxes, (launcher.page_bytes() / size as u64).isqrt())?;
                (0, boxes * boxes * size)
            }
        };
        launcher.check_limit("boxes", boxes, MOST_BOXES)?;
        launcher.check_limit("classes", classes, MOST_CLASSES >> u32::from(rules.multi_label))?;
        let passing = if rules.multi_label { boxes.saturating_mul(classes) } else { boxes };
        let candidates = passing.min(rules.most_candidates);
        let width = rules.most_kept.unwrap_or(candidates);
        let noun = if candidates == boxes { "boxes" } else { "candidates" };
        // Inputs count by their number: a broadcast view may have far more elements than its storage does.
        let needs = [
            ("scores", boxes.saturating_mul(classes), images.scores.dtype().size()),
            (noun, candidates.max(1), Record::Candidate.bytes(rules.comparison)?),
            ("boxes", given_boxes, rules.comparison.format.numbers() * images.shapes.view().dtype().size()),
            ("scores that could pass", passing.saturating_add(1), SortEntry::of(images.scores.dtype()).bytes()),
            ("places for what is kept", width.saturating_add(1), report::BYTES_PER_PLACE),
        ];
        let images_in_binding = |bytes_each: usize| launcher.page_bytes() as usize / bytes_each.max(1);
        let mut images_at_once = (SORTED_AT_ONCE / passing.max(1)).max(1).min(images_in_binding(matrix_bytes));
        for (what, count, size) in needs {
            launcher.check_fits_binding(what, count, size)?;
            images_at_once = images_at_once.min(images_in_binding(count * size));
        }
        launcher.check_limit(noun, candidates, MOST_BOXES)?;
        let sizes = Self {
            boxes: boxes as u32,
            classes: classes as u32,
            passing: passing as u32,
            candidates: candidates.max(1) as u32,
            kept: width.min(candidates) as u32,
            by_class: images.labels.is_none() && !rules.class_agnostic && classes > 1,
            width: width as u32,
            images_at_once,
        };
        if rules.method.is_soft() {
            soft::check_limits(launcher, rules, sizes)?;
        }
        Ok(sizes)
    }

    /// The most candidates that can have one label.
    fn longest_label(self) -> u32 {
        if self.by_class { self.boxes.min(self.candidates) } else { self.candidates }
    }
}

impl Images {
    fn batch(&self) -> &[usize] {
        &self.scores.shape()[..self.scores.rank() - 2]
    }

    fn boxes(&self) -> usize {
        self.scores.shape()[self.batch().len()]
    }

    fn count(&self) -> usize {
        self.batch().iter().product()
    }

    /// The boxes, or something of no axes to fill their binding.
    fn given(&self, launcher: &Launcher) -> Result<View> {
        if let Shapes::Boxes(boxes) = &self.shapes { Ok(boxes.clone()) } else { unused(launcher, DType::F32) }
    }

    /// The matrix, or something of no axes and of this type to fill its binding.
    fn matrix(&self, launcher: &Launcher, dtype: DType) -> Result<View> {
        if let Shapes::Matrix(matrix) = &self.shapes { Ok(matrix.clone()) } else { unused(launcher, dtype) }
    }

    /// These images, with each view replaced.
    fn try_map(&self, mut replace: impl FnMut(&View) -> Result<View>) -> Result<Self> {
        let shapes = match &self.shapes {
            Shapes::Boxes(boxes) => Shapes::Boxes(replace(boxes)?),
            Shapes::Matrix(matrix) => Shapes::Matrix(replace(matrix)?),
        };
        Ok(Self { shapes, scores: replace(&self.scores)?, labels: self.labels.as_ref().map(replace).transpose()? })
    }

    /// The space in which a kernel locates each image's part of a view. A view that is only there to fill a binding has
    /// no batch axes.
    fn space_of(&self, view: &View) -> Space {
        starts_of(view, self.batch())
    }

    /// The stride of one of a view's axes after the batch's. A negative one wraps.
    fn stride_of(&self, view: &View, axis: usize) -> u32 {
        view.layout().strides.get(self.batch().len() + axis).map_or(0, |&stride| stride as u32)
    }
}

/// A view that only fills a binding, as a kernel must have something in each.
fn unused(launcher: &Launcher, dtype: DType) -> Result<View> {
    launcher.allocate(&[], dtype)
}

/// Runs NMS on any number of images.
pub fn suppress(launcher: &mut Launcher, images: &Images, rules: &Rules) -> Result<Results> {
    suppress_sized(launcher, images, rules, Sizes::new(launcher, images, rules)?)
}

/// Runs NMS on images whose limits the caller has checked already, by finding their `sizes`.
pub fn suppress_sized(launcher: &mut Launcher, images: &Images, rules: &Rules, sizes: Sizes) -> Result<Results> {
    if images.count() <= sizes.images_at_once || sizes.boxes == 0 {
        return suppress_together(launcher, images, rules, sizes, None);
    }
    let whole = Results::allocate(launcher, images.batch(), sizes.width as usize)?;
    let mut done = 0;
    for (origin, shape) in Layout::contiguous(images.batch()).blocks(sizes.images_at_once) {
        let part = images.try_map(|view| Ok(view.with_layout(view.layout().block(&origin, &shape))))?;
        suppress_together(launcher, &part, rules, sizes, None)?.copy_into(launcher, &whole, done)?;
        done += part.count();
    }
    Ok(whole)
}

/// Runs NMS on one image. It also gives each box's best score and class.
pub fn suppress_one(launcher: &mut Launcher, image: &Images, rules: &Rules) -> Result<(Results, Best)> {
    let sizes = Sizes::new(launcher, image, rules)?;
    let best = Best::allocate(launcher, image.boxes(), image.scores.dtype())?;
    Ok((suppress_together(launcher, image, rules, sizes, Some(&best))?, best))
}

fn suppress_together(
    launcher: &mut Launcher,
    images: &Images,
    rules: &Rules,
    sizes: Sizes,
    best: Option<&Best>,
) -> Result<Results> {
    if images.scores.len() == 0 {
        return Results::of_nothing(launcher, images.batch(), sizes.width as usize);
    }
    let images = &images.try_map(|view| elementwise::within_one_page(launcher, view))?;
    let ranked = select::passing(launcher, images, rules, sizes, best)?.sorted(launcher, sizes.candidates)?;
    let survivors = candidates::survivors(launcher, images, rules, sizes, &ranked)?;
    report::results(launcher, images, rules, sizes, &ranked, &survivors)
}
