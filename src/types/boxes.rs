//! How boxes are written, and what is measured of them.

use crate::types::{DType, named_enum};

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

impl Measure {
    /// Whether it is a share of an area. Only those are 0 for shapes that do not meet, and defined for any shape.
    pub(crate) fn is_a_share(self) -> bool {
        matches!(self, Self::Iou | Self::Iof)
    }
}

named_enum! {
    /// What a box's numbers are.
    pub enum BoxFormat: "box format" {
        /// Two corners.
        Xyxy = "xyxy",
        /// The low corner, the width and the height, as in COCO.
        Xywh = "xywh",
        /// The centre, the width and the height, as in YOLO.
        Cxcywh = "cxcywh",
    }
    unlisted {
        /// A rotated box of five numbers, as in mmcv: the centre, the width, the height, and the angle of the width's
        /// axis, in radians from x toward y. It is not in [`ALL`](Self::ALL), which has the formats of four numbers.
        Cxcywhr = "cxcywhr",
    }
}

impl BoxFormat {
    pub(crate) fn is_rotated(self) -> bool {
        self == Self::Cxcywhr
    }

    pub(crate) fn numbers(self) -> usize {
        4 + usize::from(self.is_rotated())
    }
}

/// All that decides the overlap of two boxes, and so a box kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    pub measure: Measure,
    pub format: BoxFormat,
    /// 0 or 1
    pub offset: u32,
    pub precision: Precision,
}

impl Comparison {
    /// For a kernel that computes no overlaps, so that only their size matters to it.
    pub const fn any_in(precision: Precision) -> Self {
        Self { measure: Measure::Iou, format: BoxFormat::Xyxy, offset: 0, precision }
    }
}

/// The type that boxes are computed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    F32,
    F64,
}

impl Precision {
    pub fn dtype(self) -> DType {
        match self {
            Self::F32 => DType::F32,
            Self::F64 => DType::F64,
        }
    }
}
