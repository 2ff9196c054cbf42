//! A small detector of warm patches. Reductions score square windows of several sizes, and NMS keeps the best.

use programs::picture::is_warm;
use stridewise::boxes::{self, BoxFormat, Nms, Overlap};
use stridewise::{DType, Result, Tensor};

/// The picture is sampled on a grid that has at most this many cells along its longer side.
const MOST_CELLS: usize = 80;
/// The sides of the windows, in cells.
const SIDES: [usize; 7] = [4, 6, 8, 10, 14, 20, 28];
/// Cells of zeros around the grid, so that a window at its edge has surroundings too.
const PADDING: usize = margin(SIDES[SIDES.len() - 1]);
const LOWEST_SCORE: f64 = 0.6;
/// A small window in the corner of a large patch scores well too, and has only a small IoU with the patch's own window.
const MOST_OVERLAP: f64 = 0.0;
const MOST_PATCHES: usize = 20;

/// The width of the ring of cells that a window is compared with.
const fn margin(side: usize) -> usize {
    side.div_ceil(4)
}

/// Gives `f32 [patches, 5]` for `u8 [H, W, 4]` pixels: each patch's left, top, width and height, and its score.
pub async fn find_warm_patches(rgba: &Tensor) -> Result<Tensor> {
    let cell = rgba.shape()[0].max(rgba.shape()[1]).div_ceil(MOST_CELLS);
    let middle = |axis: usize| cell.min(rgba.shape()[axis]) / 2;
    let samples = rgba.slice_step(0, middle(0).., cell)?.slice_step(1, middle(1).., cell)?;
    let padded = is_warm(&samples)?.squeeze(2).cast(DType::U8).pad([(PADDING, PADDING); 2], 0).eval()?;

    let tables = SIDES.into_iter().map(|side| score_windows(&padded, side, cell)).collect::<Result<Vec<_>>>()?;
    let table = Tensor::concat(0, tables)?;
    let overlap = Overlap::iou().format(BoxFormat::Xywh);
    let options = Nms::new(MOST_OVERLAP).overlap(overlap).score_above(LOWEST_SCORE).max_kept(MOST_PATCHES);
    let kept = boxes::nms_async(&table.slice(1, ..4)?, &table.index_axis(1, 4)?, &options).await?;
    table.take(0, &kept.indices, 0)
}

/// A row of the table for each window of this side that fits in the picture. Its score is the share of its cells that
/// are warm, less that share in the ring around it. So a window scores best when it just covers a patch.
fn score_windows(padded: &Tensor, side: usize, cell: usize) -> Result<Tensor> {
    let step = side.div_ceil(16);
    let grid = [0, 1].map(|axis| (padded.shape()[axis] - 2 * PADDING + 1).saturating_sub(side).div_ceil(step));
    // A view can show one cell in many windows, so all the windows are summed at once and nothing is copied.
    let warm_cells = |grown_by: usize| {
        let (span, row) = (side + 2 * grown_by, padded.strides()[0]);
        let strides = [row * step as isize, step as isize, row, 1];
        let corner = (PADDING - grown_by) * (padded.shape()[1] + 1);
        padded.as_strided([grid[0], grid[1], span, span], strides, corner).map(|windows| windows.sum([2, 3]))
    };
    let (inside, with_ring) = (warm_cells(0)?, warm_cells(margin(side))?);
    let ring_area = (side + 2 * margin(side)).pow(2) - side.pow(2);
    let score = &inside / side.pow(2) - (with_ring - &inside) / ring_area;

    let gpu = padded.gpu();
    let [top, left] = [0, 1].map(|axis| gpu.iota(grid, axis, DType::F32) * (step * cell));
    let size = gpu.full(grid, (side * cell) as f32)?;
    Tensor::stack(2, [left, top, (&size).into(), size.into(), score])?.reshape([grid[0] * grid[1], 5])
}
