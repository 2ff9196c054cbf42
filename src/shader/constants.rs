//! The constants that Rust and WGSL share. Each is defined in Rust, and joins the WGSL library under the same name.

use crate::plan::{INVERSE_BITS, TILE_SLOTS, VEC4_WIDTH};
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{MAX_RANK, named_enum};

/// The most axes of a space. A reduction may add one of length 1 to a tensor's.
pub const MOST_AXES: usize = MAX_RANK + 1;

/// The entries that a workgroup sorts together, four for each thread.
pub const SORT_TILE: u32 = VEC4_WIDTH * WORKGROUP_SIZE;
const SORT_TILE_BITS: u32 = SORT_TILE.ilog2();

/// The number of bounding boxes that a thread tests together: one for each bit of a word.
pub const CANDIDATES_AT_ONCE: u32 = u32::BITS;

/// The markers that the progress kernel collects, a thread for each.
pub const MARKER_SLOTS: u32 = 64;

named_enum! {
    /// A case of `wgsl/probe.wgsl`, with the name of its constant there.
    pub enum Probe: "probe" {
        Add = "PROBE_ADD",
        Sub = "PROBE_SUB",
        Mul = "PROBE_MUL",
        Unfused = "PROBE_UNFUSED",
        SignedMul = "PROBE_SIGNED_MUL",
        InOrder = "PROBE_IN_ORDER",
        SignedAdd = "PROBE_SIGNED_ADD",
        PositiveAdd = "PROBE_POSITIVE_ADD",
        Digits = "PROBE_DIGITS",
        AddProduct = "PROBE_ADD_PRODUCT",
        SubProduct = "PROBE_SUB_PRODUCT",
        Max = "PROBE_MAX",
        Min = "PROBE_MIN",
        FromInteger = "PROBE_FROM_INTEGER",
        Widen = "PROBE_WIDEN",
        Narrow = "PROBE_NARROW",
        Quotient = "PROBE_QUOTIENT",
        Root = "PROBE_ROOT",
        Tie = "PROBE_TIE",
        Divide = "PROBE_DIVIDE",
        DivideEach = "PROBE_DIVIDE_EACH",
        KnownRange = "PROBE_KNOWN_RANGE",
        KnownDividend = "PROBE_KNOWN_DIVIDEND",
        Zero = "PROBE_ZERO",
    }
}

/// The WGSL declarations of the shared constants.
pub(super) fn wgsl() -> String {
    let mut text = String::new();
    macro_rules! declare {
        ($($name:ident),*) => { $(emit!(text, "const {} = {}u;", stringify!($name), $name);)* };
    }
    declare!(WORKGROUP_SIZE, MOST_AXES, INVERSE_BITS, TILE_SLOTS, MARKER_SLOTS);
    declare!(CANDIDATES_AT_ONCE, SORT_TILE, SORT_TILE_BITS);
    Probe::ALL.iter().for_each(|&probe| emit!(text, "const {probe} = {}u;", probe as u32));
    text
}
