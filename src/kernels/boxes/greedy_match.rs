//! One-to-one greedy matching. `wgsl/boxes/greedy_match.wgsl` has the method.

use std::ops::Range;

use super::searches::Searches;
use super::{Prepared, number_words};
use crate::kernels::{elementwise, starts_of};
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::Strided;
use crate::shader::Record;
use crate::types::{Comparison, DType, Layout, Precision, Result};

/// The words that the kernel keeps for each box and each candidate.
const VERTEX_WORDS: usize = 4;
/// By overlap, each root accounts for at most two links of a chain, a match, and a search that finds nothing.
const STEPS_PER_ROOT: usize = 4;

call! {
    struct GreedyMatch {
        bindings: matrix, first, second, vertices;
        arguments: first_workgroup, end_workgroup, boxes, candidates, first_root, end_root, done, steps, threshold_low,
            threshold_high, is_in_order, needs_contact, from_matrix, row_stride, column_stride;
        variant: comparison: Comparison;
    }
}

/// What says how much each box overlaps each candidate.
pub enum Pairs {
    /// The boxes `[..., N, 4]` and the candidates `[..., M, 4]`, with the same batch axes.
    Boxes([View; 2]),
    /// The overlaps, as `[..., N, M]`.
    Matrix(View),
}

/// Which pairs are matched.
#[derive(Clone, Copy)]
pub struct Rules {
    pub comparison: Comparison,
    pub threshold: f64,
    /// Whether the boxes choose in order. If not, the pairs with the highest overlaps come first.
    pub in_order: bool,
}

pub struct Partners {
    /// Each box's candidate as `i32` `[..., N]`, and each candidate's box as `[..., M]`; -1 if it has none.
    pub of_boxes: View,
    pub of_candidates: View,
    /// Each box's overlap with its candidate as `f64` `[..., N]`, or NaN.
    pub overlaps: View,
}

impl Pairs {
    /// The batch axes, and the numbers of boxes and of candidates.
    fn shape(&self) -> (&[usize], [usize; 2]) {
        let (Self::Boxes([first, _]) | Self::Matrix(first)) = self;
        let rank = first.rank() - 2;
        let candidates =
            if let Self::Boxes([_, second]) = self { second.shape()[rank] } else { first.shape()[rank + 1] };
        (&first.shape()[..rank], [first.shape()[rank], candidates])
    }

    /// The shape of the kernel's `vertices`.
    fn vertices(&self) -> Vec<usize> {
        let (batch, [boxes, candidates]) = self.shape();
        [batch, &[boxes.saturating_add(candidates).saturating_add(1), VERTEX_WORDS]].concat()
    }

    /// A block of the batch, with each view in one page.
    fn block(&self, launcher: &mut Launcher, origin: &[usize], shape: &[usize]) -> Result<Self> {
        let mut block =
            |view: &View| elementwise::within_one_page(launcher, &view.with_layout(view.layout().block(origin, shape)));
        Ok(match self {
            Self::Boxes([first, second]) => Self::Boxes([block(first)?, block(second)?]),
            Self::Matrix(matrix) => Self::Matrix(block(matrix)?),
        })
    }

    /// How many items of the batch are done together, so that each of their buffers fits a binding.
    fn items_at_once(&self, launcher: &Launcher, comparison: Comparison) -> Result<usize> {
        let (_, [boxes, candidates]) = self.shape();
        let input = match self {
            Self::Boxes(_) => ("boxes", boxes.max(candidates), Record::Prepared.bytes(comparison)?),
            Self::Matrix(matrix) => ("overlaps", boxes * candidates, matrix.dtype().size()),
        };
        let needs = [input, ("places for boxes and candidates", boxes + candidates + 1, 4 * VERTEX_WORDS)];
        needs.into_iter().try_fold(usize::MAX, |most, (what, count, size)| {
            launcher.check_fits_binding(what, count, size)?;
            Ok(most.min(launcher.page_bytes() as usize / (count * size)))
        })
    }
}

/// Matches the boxes of each item of the batch with its candidates.
pub fn greedy_match(launcher: &mut Launcher, pairs: &Pairs, rules: Rules) -> Result<Partners> {
    let (batch, [boxes, candidates]) = pairs.shape();
    let vertices = if boxes == 0 || candidates == 0 || batch.contains(&0) {
        unmatched(launcher, pairs)?
    } else {
        match_in_blocks(launcher, pairs, rules)?
    };
    let part = |dtype: DType, place: usize, range: Range<usize>| -> Result<View> {
        let records = [batch, &[boxes + candidates + 1, 4 * VERTEX_WORDS / dtype.size()]].concat();
        let each = Layout::contiguous(&records).index_axis(batch.len() + 1, place)?;
        Ok(vertices.retyped(dtype, each.slice(launcher.op(), batch.len(), range, 1)?))
    };
    Ok(Partners {
        of_boxes: part(DType::I32, 0, 0..boxes)?,
        of_candidates: part(DType::I32, 0, boxes..boxes + candidates)?,
        overlaps: part(DType::F64, 1, 0..boxes)?,
    })
}

fn unmatched(launcher: &mut Launcher, pairs: &Pairs) -> Result<View> {
    elementwise::filled(launcher, &pairs.vertices(), DType::U32, u32::MAX.into())
}

fn match_in_blocks(launcher: &mut Launcher, pairs: &Pairs, rules: Rules) -> Result<View> {
    let (batch, [boxes, candidates]) = pairs.shape();
    let (count, length) = if rules.in_order {
        (boxes, candidates)
    } else {
        (boxes.min(candidates).saturating_mul(STEPS_PER_ROOT), boxes.max(candidates))
    };
    let among = match rules.comparison.precision {
        Precision::F32 => "boxes to choose among",
        Precision::F64 => "boxes to choose among, with overlaps in f64 and not f32,",
    };
    let choices = "choices, which smaller sets of boxes would lower,";
    let searches = Searches::new(launcher, rules.comparison, (choices, count), (among, length))?;
    let items_at_once = pairs.items_at_once(launcher, rules.comparison)?;
    if batch.iter().product::<usize>() <= items_at_once {
        let pairs = pairs.block(launcher, &[], &[])?;
        return match_together(launcher, &pairs, rules, searches);
    }
    let whole = launcher.allocate(&pairs.vertices(), DType::U32)?;
    for (origin, shape) in Layout::contiguous(batch).blocks(items_at_once) {
        let block = pairs.block(launcher, &origin, &shape)?;
        let vertices = match_together(launcher, &block, rules, searches)?;
        elementwise::copy_into(launcher, &vertices, &whole.with_layout(whole.layout().block(&origin, &shape)))?;
    }
    Ok(whole)
}

fn match_together(launcher: &mut Launcher, pairs: &Pairs, rules: Rules, searches: Searches) -> Result<View> {
    let (Rules { comparison, threshold, in_order }, (batch, counts)) = (rules, pairs.shape());
    let (items, [boxes, candidates]) = (batch.iter().product::<usize>() as u32, counts.map(|count| count as u32));
    // A kernel must have something in each binding.
    let (matrix, [first, second]) = match pairs {
        Pairs::Boxes(sets) => {
            let [first, second] = sets.each_ref().map(|set| Prepared::new(launcher, set, comparison));
            (launcher.allocate(&[], DType::F32)?, [first?.records, second?.records])
        }
        Pairs::Matrix(matrix) => {
            let unused = launcher.allocate(&[Record::Prepared.bytes(comparison)?], DType::U8)?;
            (matrix.clone(), [unused.clone(), unused])
        }
    };
    let vertices = unmatched(launcher, pairs)?;
    // A chain gives the same matches from either side, so its roots are the fewer.
    let roots = if in_order || boxes <= candidates { 0..boxes } else { boxes..boxes + candidates };
    let [threshold_low, threshold_high] = number_words(threshold, comparison.precision);
    // The least `f32` is the least threshold that is sure not to round to 0.
    let refuses_zero = threshold >= if in_order { f32::MIN_POSITIVE.into() } else { 0.0 };
    let stride = |axis: usize| matrix.layout().strides.get(batch.len() + axis).map_or(0, |&stride| stride as u32);
    for round in searches.rounds(launcher) {
        let call = |range: Range<u32>| GreedyMatch {
            matrix: &matrix,
            first: &first,
            second: &second,
            vertices: &vertices,
            first_workgroup: range.start,
            end_workgroup: range.end,
            boxes,
            candidates,
            first_root: roots.start,
            end_root: roots.end,
            done: round.done,
            steps: round.steps,
            threshold_low,
            threshold_high,
            is_in_order: in_order.into(),
            needs_contact: (refuses_zero && comparison.measure.is_zero_when_apart()).into(),
            from_matrix: matches!(pairs, Pairs::Matrix(_)).into(),
            row_stride: stride(0),
            column_stride: stride(1),
            comparison,
        };
        launcher.groups(call, &starts_of(&matrix, batch), items, round.work_each(items, searches.length))?;
    }
    Ok(vertices)
}
