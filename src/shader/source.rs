//! The kernels that are written by hand in `wgsl/`.

use std::sync::OnceLock;

use super::signature::Signature;
use crate::types::{Error, Result, named_enum};

macro_rules! kernel_sources {
    ($($variant:ident = $name:literal in $folder:literal,)*) => {
        named_enum! {
            /// A file that defines a kernel. Listing it here is enough for every check of the kernels to find it.
            pub enum KernelSource: "kernel" { $($variant = $name,)* }
        }

        impl KernelSource {
            pub(super) fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!("../../wgsl/", $folder, $name, ".wgsl")),)*
                }
            }
        }
    };
}

kernel_sources! {
    Take = "take" in "",
    Check = "check" in "",
    SortBests = "sort_bests" in "sort/",
    SortTiles = "sort_tiles" in "sort/",
    SortSplit = "sort_split" in "sort/",
    SortMerge = "sort_merge" in "sort/",
    SortCount = "sort_count" in "sort/",
    SortDistribute = "sort_distribute" in "sort/",
    ScanPartials = "scan_partials" in "scans/",
    Aligned = "aligned" in "boxes/",
    Pairwise = "pairwise" in "boxes/",
    PairwiseSparse = "pairwise_sparse" in "boxes/",
    Prepare = "prepare" in "boxes/",
    Match = "match" in "boxes/",
    MatchMerge = "match_merge" in "boxes/",
    GreedyMatch = "greedy_match" in "boxes/",
    RoiAlign = "roi_align" in "boxes/",
    NmsSelect = "nms_select" in "boxes/nms/",
    NmsSort = "nms_sort" in "boxes/nms/",
    NmsMerge = "nms_merge" in "boxes/nms/",
    NmsLabel = "nms_label" in "boxes/nms/",
    NmsGather = "nms_gather" in "boxes/nms/",
    NmsDecide = "nms_decide" in "boxes/nms/",
    NmsGrids = "nms_grids" in "boxes/nms/",
    NmsSuppress = "nms_suppress" in "boxes/nms/",
    NmsFast = "nms_fast" in "boxes/nms/",
    NmsScores = "nms_scores" in "boxes/nms/",
    NmsSoft = "nms_soft" in "boxes/nms/",
    NmsReport = "nms_report" in "boxes/nms/",
    Pack = "pack" in "masks/",
    Count = "count" in "masks/",
}

impl KernelSource {
    /// What the kernel's file declares. That is read once in a process.
    pub fn signature(self) -> Result<&'static Signature> {
        const COUNT: usize = KernelSource::ALL.len();
        static SIGNATURES: [OnceLock<Result<Signature, String>>; COUNT] = [const { OnceLock::new() }; COUNT];
        let signature = SIGNATURES[self as usize].get_or_init(|| Signature::read(self.text()));
        signature.as_ref().map_err(|detail| self.fault(detail.clone()))
    }

    /// Whether the kernel's threads compare so many boxes that loops within a comparison would shorten its rounds.
    pub(super) fn has_long_loops(self) -> bool {
        matches!(self, Self::NmsDecide | Self::NmsSuppress | Self::NmsFast | Self::NmsSoft | Self::GreedyMatch)
    }

    /// The error for a mistake in the kernel's file, or in a call of the kernel.
    pub fn fault(self, detail: String) -> Error {
        Error::Compile { kernel: self.name().into(), detail }
    }
}
