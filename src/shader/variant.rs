//! What a hand-written kernel may leave open, and the files that fill it in.

use super::scan_accumulator::ScanMethod;
use crate::types::{BoxFormat, Comparison, DType, Measure, Precision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// The variant of a kernel that names `Number`.
    Boxes(Comparison),
    /// The variant of a kernel that names `Entry`.
    Sort(SortEntry),
    /// The variant of a kernel that names `Partial`.
    Scan(ScanMethod),
}

/// A file of `wgsl/sort/entries`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SortEntry {
    Narrow,
    Wide,
}

impl SortEntry {
    pub fn of(dtype: DType) -> Self {
        if dtype.size() == 8 { Self::Wide } else { Self::Narrow }
    }

    /// The size of the struct `Entry`. A test checks it against the WGSL.
    pub fn bytes(self) -> usize {
        if self == Self::Wide { 12 } else { 8 }
    }
}

impl From<Comparison> for Variant {
    fn from(comparison: Comparison) -> Self {
        Self::Boxes(comparison)
    }
}

impl From<SortEntry> for Variant {
    fn from(entry: SortEntry) -> Self {
        Self::Sort(entry)
    }
}

impl From<ScanMethod> for Variant {
    fn from(method: ScanMethod) -> Self {
        Self::Scan(method)
    }
}

impl Variant {
    pub fn comparison(self) -> Option<Comparison> {
        if let Self::Boxes(comparison) = self { Some(comparison) } else { None }
    }

    /// The type that a kernel names if it needs such a variant.
    pub fn open_type(self) -> &'static str {
        match self {
            Self::Boxes(_) => "Number",
            Self::Sort(_) => "Entry",
            Self::Scan(_) => "Partial",
        }
    }

    pub(super) fn sources(self, has_long_loops: bool) -> Vec<&'static str> {
        match self {
            Self::Boxes(comparison) => comparison_sources(comparison, has_long_loops).into(),
            Self::Sort(SortEntry::Narrow) => vec![include_str!("../../wgsl/sort/entries/narrow.wgsl")],
            Self::Sort(SortEntry::Wide) => vec![include_str!("../../wgsl/sort/entries/wide.wgsl")],
            Self::Scan(method) => method.sources(),
        }
    }
}

macro_rules! box_file {
    ($name:literal) => {
        include_str!(concat!("../../wgsl/boxes/", $name, ".wgsl"))
    };
}

/// The sources that define what `wgsl/boxes/box.wgsl` leaves open.
fn comparison_sources(comparison: Comparison, has_long_loops: bool) -> [&'static str; 6] {
    let Comparison { measure, format, offset, precision } = comparison;
    let (number, upright) = match precision {
        Precision::F32 => (box_file!("precisions/f32"), box_file!("shapes/upright_f32")),
        Precision::F64 => (box_file!("precisions/f64"), box_file!("shapes/upright_f64")),
    };
    let measure = match measure {
        Measure::Iou => box_file!("measures/iou"),
        Measure::Iof => box_file!("measures/iof"),
        Measure::Giou => box_file!("measures/giou"),
        Measure::Diou => box_file!("measures/diou"),
        Measure::Ciou => box_file!("measures/ciou"),
        Measure::ProbIou => box_file!("measures/prob_iou"),
    };
    let (shape, format) = match format {
        BoxFormat::Xyxy => (upright, box_file!("formats/xyxy")),
        BoxFormat::Xywh => (upright, box_file!("formats/xywh")),
        BoxFormat::Cxcywh => (upright, box_file!("formats/cxcywh")),
        BoxFormat::CxcywhRadians => (box_file!("shapes/rotated"), box_file!("formats/cxcywh_radians")),
        BoxFormat::CxcywhDegrees => (box_file!("shapes/rotated"), box_file!("formats/cxcywh_degrees")),
    };
    // In `f64`, unrolling the pairs made a first use over a second longer, and later ones no faster.
    let is_unrolled = has_long_loops && precision == Precision::F32;
    let pairs = if is_unrolled { box_file!("pairs/unrolled") } else { box_file!("pairs/looped") };
    [number, shape, measure, format, pairs, if offset == 0 { "const OFFSET = 0u;\n" } else { "const OFFSET = 1u;\n" }]
}
