//! The drivers of the box kernels. Boxes are views of shape `[..., N, 4]`, or 5 if rotated, of any real type.

pub(crate) mod greedy_match;
pub(crate) mod matching;
pub(crate) mod nms;
pub(crate) mod overlaps;
pub(crate) mod roi_align;
mod searches;

use crate::kernels::words;
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Footprint, Space, Strided};
use crate::shader::Record;
use crate::types::tuning::{PAIRS_IN_A_ROUND, WORKGROUP_SIZE};
use crate::types::{Comparison, DType, Layout, Precision, Result};

/// The work of preparing one box. It is mostly in storing the box, or for a rotated one in its sine and cosine.
const PREPARE_WORK: u64 = 2048;
/// A dispatch takes about as long with one workgroup as with this many, even on a small GPU.
const FEWEST_WORKGROUPS: u32 = 32;

call! {
    struct Prepare {
        bindings: given, prepared;
        arguments: count, given_stride;
        variant: comparison: Comparison;
    }
}

/// An array of the WGSL struct `Prepared`, in row-major order.
struct Prepared {
    records: View,
    bytes_each: usize,
}

impl Prepared {
    /// Prepares the `given` boxes. No box may lie across two pages. Nor may a record: unless their size is a power of
    /// two, all must fit one.
    fn new(launcher: &mut Launcher, given: &View, comparison: Comparison) -> Result<Self> {
        let (each, bytes_each) = (first_numbers(given), Record::Prepared.bytes(comparison)?);
        let all = Self { records: launcher.allocate(&[each.len(), bytes_each], DType::U8)?, bytes_each };
        let operands = [each.footprint(each.rank()), all.footprint(&Layout::contiguous(each.shape()), each.rank())];
        let most = launcher.target.most_threads(PREPARE_WORK);
        launcher.each_piece(Space::new(each.shape(), operands), most, &[], |launcher, piece| {
            let (count, given_stride) = (piece.len(), number_stride(given));
            let call = Prepare { given, prepared: &all.records, count: count as u32, given_stride, comparison };
            launcher.threads(&call, &piece, count, PREPARE_WORK)
        })?;
        Ok(all)
    }

    /// The footprint of a layout whose offset and strides count records.
    fn footprint(&self, layout: &Layout, rank: usize) -> Footprint {
        Footprint::new(layout, rank, self.bytes_each, 0, 0)
    }
}

/// The first number of each box, which stands for the box in a plan.
fn first_numbers(boxes: &View) -> View {
    boxes.with_layout(boxes.layout().first_along(boxes.rank() - 1))
}

/// The stride from one number of a box to the next. A negative stride wraps.
fn number_stride(boxes: &View) -> u32 {
    boxes.layout().strides[boxes.rank() - 1] as u32
}

/// The work of one overlap: one quick division, or with a hull to measure, several checked ones.
fn pair_work(comparison: Comparison) -> u64 {
    if comparison.format.is_rotated() {
        return 512;
    }
    let in_f32 = if comparison.measure.is_a_share() { 64 } else { 256 };
    // No step in `f64` is the hardware's.
    if comparison.precision == Precision::F64 { 16 * in_f32 } else { in_f32 }
}

/// The pairs that a thread may compare in one dispatch, within its loop iterations and its workgroup's time.
fn pairs_per_thread(launcher: &Launcher, comparison: Comparison) -> u32 {
    // Upright boxes in `f64` have a loop in each division and each pair of sums. An IoU takes 19 iterations, or 28 with
    // an offset, which is within what `PAIRS_IN_A_ROUND` leaves spare.
    let iterations_per_pair = match comparison.precision {
        Precision::F64 if comparison.format.is_rotated() => 1,
        Precision::F64 if comparison.measure.is_a_share() => 26,
        Precision::F64 => 80,
        Precision::F32 => 1,
    };
    let in_time = launcher.target.dispatch_work / pair_work(comparison) / u64::from(WORKGROUP_SIZE);
    in_time.min((PAIRS_IN_A_ROUND / iterations_per_pair).into()) as u32
}

/// The words of the nearest `Number` of a precision.
fn number_words(number: f64, precision: Precision) -> [u32; 2] {
    words(if precision == Precision::F64 { number.to_bits() } else { (number as f32).to_bits().into() })
}
