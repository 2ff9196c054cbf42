//! What to measure, and how boxes are written.

use crate::launch::Call;
use crate::shader::Script;
use crate::types::{Error, Result, named_enum};

named_enum! {
    /// A measure of how much two boxes overlap.
    pub enum Measure: "overlap measure" {
        /// Intersection over union.
        Iou = "iou",
        /// Intersection over the first box's area.
        Iof = "iof",
        /// IoU, less the share of the enclosing box that neither covers.
        Giou = "giou",
        /// IoU, less the squared distance of the centres over the enclosing box's squared diagonal.
        Diou = "diou",
        /// DIoU, less a term for differing aspect ratios.
        Ciou = "ciou",
    }
}

named_enum! {
    /// What a box's four numbers are.
    pub enum BoxFormat: "box format" {
        /// Two corners.
        Xyxy = "xyxy",
        /// The low corner, the width and the height, as in COCO.
        Xywh = "xywh",
        /// The centre, the width and the height, as in YOLO.
        Cxcywh = "cxcywh",
    }
}

/// How to compare boxes. It starts as every pair of [`Xyxy`](BoxFormat::Xyxy) boxes, with offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Overlap {
    pub(super) measure: Measure,
    format: BoxFormat,
    offset: u32,
    pub(super) aligned: bool,
}

impl Overlap {
    /// Any measure, chosen at run time.
    pub const fn new(measure: Measure) -> Self {
        Self { measure, format: BoxFormat::Xyxy, offset: 0, aligned: false }
    }

    /// [`Measure::Iou`]
    pub const fn iou() -> Self {
        Self::new(Measure::Iou)
    }

    /// [`Measure::Iof`]
    pub const fn iof() -> Self {
        Self::new(Measure::Iof)
    }

    /// [`Measure::Giou`]
    pub const fn giou() -> Self {
        Self::new(Measure::Giou)
    }

    /// [`Measure::Diou`]
    pub const fn diou() -> Self {
        Self::new(Measure::Diou)
    }

    /// [`Measure::Ciou`]
    pub const fn ciou() -> Self {
        Self::new(Measure::Ciou)
    }

    /// The format of both sets of boxes.
    pub const fn format(self, format: BoxFormat) -> Self {
        Self { format, ..self }
    }

    /// 0, or 1 for boxes that include their last pixel: a width is `x2 - x1 + offset`.
    pub const fn offset(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    /// Compares each box only with the one at the same index.
    pub const fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    pub(super) fn check(self, op: &'static str, may_be_aligned: bool) -> Result<()> {
        let reason = match (self.offset, self.aligned && !may_be_aligned) {
            (0 | 1, false) => return Ok(()),
            (0 | 1, true) => "it compares all pairs, so the overlap cannot be aligned".into(),
            (offset, _) => format!("the offset must be 0 or 1, not {offset}"),
        };
        Err(Error::Argument { op, reason })
    }

    /// A call of a script that uses `box.wgsl`.
    pub(super) fn call<'a>(self, script: Script) -> Call<'a> {
        let call = Call::new(script).setting("MEASURE", self.measure.name()).setting("FORMAT", self.format.name());
        call.setting("OFFSET", if self.offset == 0 { "0" } else { "1" })
    }

    /// Roughly the instructions for one pair.
    pub(super) fn work(self) -> u64 {
        match self.measure {
            Measure::Iou | Measure::Iof => 64,
            _ => 256,
        }
    }
}
