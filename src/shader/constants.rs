//! The constants that Rust and WGSL share. Each is defined in Rust, and joins the WGSL library under the same name.

use crate::plan::{INVERSE_BITS, TILE_SLOTS, VEC4_WIDTH};
use crate::types::tuning::{LONGEST_LOOP, WORKGROUP_SIZE};
use crate::types::{MAX_RANK, named_enum};

/// The most axes of a space. A reduction may add one of length 1 to a tensor's.
pub const MOST_AXES: usize = MAX_RANK + 1;

/// The entries that a workgroup sorts together, four for each thread.
pub const SORT_TILE: u32 = VEC4_WIDTH * WORKGROUP_SIZE;
const SORT_TILE_BITS: u32 = SORT_TILE.ilog2();

/// The tiles of a radix sort that have one more list of counts for them all.
pub const RADIX_BAND: u32 = 32;

/// The number of bounding boxes that a thread tests together: one for each bit of a word.
pub const CANDIDATES_AT_ONCE: u32 = u32::BITS;

/// The accumulators that a workgroup can merge at once: one for each row group of two threads. Each has eight words.
pub const MERGING_CELLS: u32 = WORKGROUP_SIZE / 2;

/// The words in the long accumulator of an `f32` and of an `f64`, and how many of each a workgroup holds.
pub const SINGLE_LIMBS: u32 = 10;
pub const DOUBLE_LIMBS: u32 = 67;
pub const SINGLE_CELLS: u32 = 128;
pub const DOUBLE_CELLS: u32 = 32;

/// The partial results of a scan that have one on the level above. It is part of the order of a float product.
pub const SCAN_FAN_IN: u32 = 16;

/// The bins that a workgroup adds a scatter's integers in. Each has three words.
pub const BINS: u32 = 1024;

/// The markers that the progress kernel collects, a thread for each.
pub const MARKER_SLOTS: u32 = 64;

named_enum! {
    /// A case of `wgsl/check.wgsl`, with the name of its constant there.
    pub enum CheckCase: "check" {
        Add = "CHECK_ADD",
        Sub = "CHECK_SUB",
        Mul = "CHECK_MUL",
        Unfused = "CHECK_UNFUSED",
        InOrder = "CHECK_IN_ORDER",
        PositiveAdd = "CHECK_POSITIVE_ADD",
        Digits = "CHECK_DIGITS",
        AddProduct = "CHECK_ADD_PRODUCT",
        SubProduct = "CHECK_SUB_PRODUCT",
        Max = "CHECK_MAX",
        Min = "CHECK_MIN",
        FromInteger = "CHECK_FROM_INTEGER",
        ToInteger = "CHECK_TO_INTEGER",
        ToSmallInteger = "CHECK_TO_SMALL_INTEGER",
        Quotient = "CHECK_QUOTIENT",
        Root = "CHECK_ROOT",
        Tie = "CHECK_TIE",
        Divide = "CHECK_DIVIDE",
        DivideEach = "CHECK_DIVIDE_EACH",
        KnownRange = "CHECK_KNOWN_RANGE",
        KnownDividend = "CHECK_KNOWN_DIVIDEND",
        Zero = "CHECK_ZERO",
    }
}

/// The WGSL declarations of the shared constants.
pub(super) fn wgsl() -> String {
    let mut text = String::new();
    macro_rules! declare {
        ($($name:ident),*) => { $(emit!(text, "const {} = {}u;", stringify!($name), $name);)* };
    }
    declare!(WORKGROUP_SIZE, MOST_AXES, INVERSE_BITS, TILE_SLOTS, MARKER_SLOTS, LONGEST_LOOP);
    declare!(MERGING_CELLS, SINGLE_LIMBS, DOUBLE_LIMBS, SINGLE_CELLS, DOUBLE_CELLS);
    declare!(CANDIDATES_AT_ONCE, SORT_TILE, SORT_TILE_BITS, RADIX_BAND, SCAN_FAN_IN, BINS);
    CheckCase::ALL.iter().for_each(|&case| emit!(text, "const {case} = {}u;", case as u32));
    text
}
