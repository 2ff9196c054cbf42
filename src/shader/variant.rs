//! What a hand-written kernel may leave open, and the files that settle it.

use crate::types::{BoxFormat, Comparison, DType, Measure, Precision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// For a script that names `Number`.
    Boxes(Comparison),
    /// For a script that names `Entry`.
    Sort(SortEntry),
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

    /// The size of its struct. A test holds it to the WGSL.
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

impl Variant {
    pub fn comparison(self) -> Option<Comparison> {
        if let Self::Boxes(comparison) = self { Some(comparison) } else { None }
    }

    /// The type that a script names if it needs such a variant.
    pub fn open_type(self) -> &'static str {
        if self.comparison().is_some() { "Number" } else { "Entry" }
    }

    pub(super) fn sources(self) -> Vec<&'static str> {
        match self {
            Self::Boxes(comparison) => comparison_sources(comparison).into(),
            Self::Sort(SortEntry::Narrow) => vec![include_str!("../../wgsl/sort/entries/narrow.wgsl")],
            Self::Sort(SortEntry::Wide) => vec![include_str!("../../wgsl/sort/entries/wide.wgsl")],
        }
    }
}

/// The four things that `wgsl/boxes/box.wgsl` leaves open.
fn comparison_sources(Comparison { measure, format, offset, precision }: Comparison) -> [&'static str; 4] {
    let precision = match precision {
        Precision::F32 => include_str!("../../wgsl/boxes/precisions/f32.wgsl"),
        Precision::F64 => include_str!("../../wgsl/boxes/precisions/f64.wgsl"),
    };
    let measure = match measure {
        Measure::Iou => include_str!("../../wgsl/boxes/measures/iou.wgsl"),
        Measure::Iof => include_str!("../../wgsl/boxes/measures/iof.wgsl"),
        Measure::Giou => include_str!("../../wgsl/boxes/measures/giou.wgsl"),
        Measure::Diou => include_str!("../../wgsl/boxes/measures/diou.wgsl"),
        Measure::Ciou => include_str!("../../wgsl/boxes/measures/ciou.wgsl"),
    };
    let format = match format {
        BoxFormat::Xyxy => include_str!("../../wgsl/boxes/formats/xyxy.wgsl"),
        BoxFormat::Xywh => include_str!("../../wgsl/boxes/formats/xywh.wgsl"),
        BoxFormat::Cxcywh => include_str!("../../wgsl/boxes/formats/cxcywh.wgsl"),
    };
    [precision, measure, format, if offset == 0 { "const OFFSET = 0u;\n" } else { "const OFFSET = 1u;\n" }]
}
