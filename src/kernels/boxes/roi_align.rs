//! RoIAlign. `wgsl/boxes/roi_align.wgsl` has the method.

use crate::kernels::elementwise;
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Footprint, Grid, Role, Space, Strided};
use crate::types::tuning::LONGEST_LOOP;
use crate::types::{DType, Layout, Result};

/// A thread's work for each sample, and besides.
const SAMPLE_WORK: u64 = 256;
const THREAD_WORK: u64 = 512;
/// The bytes of the kernel's `Lattice`.
const LATTICE_BYTES: usize = 128;
/// The axes of the kernel's space, which has those of the result.
const COLUMNS: usize = 0;
const ROWS: usize = 1;
const CHANNELS: usize = 2;

call! {
    struct RoiAlign {
        bindings: result, lattices, features;
        arguments: count, round, channels, first_image, images, width, height, image_stride, channel_stride, row_stride,
            pixel_stride, result_channel_stride, result_row_stride, first_bin, spare;
    }
}

/// What the host knows of the samples in a bin. The boxes themselves stay on the device.
#[derive(Clone, Copy)]
pub enum Samples {
    /// This many along each side.
    Fixed(u32),
    /// About one for each pixel. At most so many columns and rows of them lie in a lattice's range.
    Adaptive([u32; 2]),
}

impl Samples {
    /// Refuses an operation whose threads or bindings cannot take it.
    pub fn check(self, launcher: &Launcher, features: &[usize], dtype: DType, bins: [usize; 2]) -> Result<()> {
        let (images, plane) = (&features[..features.len() - 3], &features[features.len() - 2..]);
        match self {
            // One round is then enough.
            Self::Fixed(ratio) => launcher.check_limit("samples along the side of a bin", ratio as usize, 128)?,
            Self::Adaptive(most) => {
                launcher.check_limit("adaptive samples across the features", most[0].max(most[1]) as usize, 30_000)?;
            }
        }
        launcher.check_limit("bins along one side", bins[0].max(bins[1]), u16::MAX.into())?;
        launcher.check_limit("images", images.iter().product(), u32::MAX.into())?;
        launcher.check_fits_binding("pixels of one channel", plane[0] * plane[1], dtype.size())
    }

    /// For each round, the most columns and rows of a box's bins that can still be unfinished.
    fn rounds(self) -> impl Iterator<Item = (u32, [u64; 2])> {
        let [columns, rows] = if let Self::Adaptive(most) = self { most } else { [1; 2] };
        let rows_in_round = LONGEST_LOOP / (columns + 1);
        // A bin with more than n samples along a side is more than n pixels long, so few such bins meet the image.
        let bins = |most: u32, fewest: u32| u64::from(most / fewest.max(1) + 2);
        (0..rows.div_ceil(rows_in_round)).map(move |round| match round {
            0 => (0, [u64::MAX; 2]),
            _ => (round, [bins(columns, LONGEST_LOOP / (rows / round + 1) - 1), bins(rows, round * rows_in_round)]),
        })
    }

    /// A thread's work in a round. An adaptive box is taken to cover a quarter of the image, which few do.
    fn work(self, bins: u64) -> u64 {
        let samples = match self {
            Self::Fixed(ratio) => u64::from(ratio * ratio),
            Self::Adaptive([columns, rows]) => (u64::from(columns * rows) / bins).min(LONGEST_LOOP.into()) / 4 + 1,
        };
        THREAD_WORK + SAMPLE_WORK * samples
    }
}

/// Gives `f32` `[K, C, h, w]`, for `features` `[N, C, H, W]` and the row-major `lattices` of K boxes.
pub fn roi_align(
    launcher: &mut Launcher,
    features: &View,
    (lattices, samples): (&View, Samples),
    size: [usize; 2],
) -> Result<View> {
    let (boxes, planes) = (lattices.len() * lattices.dtype().size() / LATTICE_BYTES, &features.shape()[..2]);
    let shape = [boxes, planes[1], size[0], size[1]];
    if features.len() == 0 {
        return elementwise::filled(launcher, &shape, DType::F32, 0);
    }
    let result = launcher.allocate(&shape, DType::F32)?;
    let plane_bytes = features.shape()[2] * features.shape()[3] * features.dtype().size();
    let is_whole = features.lies_in_one_page(launcher.page_bytes());
    let planes_at_once = if is_whole { usize::MAX } else { launcher.page_bytes() as usize / plane_bytes };
    for (origin, block) in Layout::contiguous(planes).blocks(planes_at_once) {
        let part =
            elementwise::within_one_page(launcher, &features.with_layout(features.layout().block(&origin, &block)))?;
        let result = result.with_layout(result.layout().block(&[0, origin[1]], &[boxes, block[1]]));
        let block = Block { features: &part, first_image: origin[0] as u32, lattices, result: &result };
        block.run(launcher, samples)?;
    }
    Ok(result)
}

/// Some images and channels of the features, in one page, and those channels of the result.
struct Block<'a> {
    features: &'a View,
    first_image: u32,
    lattices: &'a View,
    result: &'a View,
}

impl Block<'_> {
    fn space(&self) -> Space {
        let along = |strides: [i64; 4], view: &View| Footprint { strides: strides.into(), ..view.footprint(4) };
        let operands = [
            self.result.footprint(4).into_output(),
            Footprint { size: LATTICE_BYTES as u32, ..along([0, 0, 0, 1], self.lattices) },
            along([0, 0, self.features.layout().strides[1] as i64, 0], self.features),
            Footprint { offset: 0, role: Role::Index, ..along([1, 1 << 16, 0, 0], self.result) },
        ];
        Space::new(self.result.shape(), operands)
    }

    fn run(&self, launcher: &mut Launcher, samples: Samples) -> Result<()> {
        let work_each = samples.work((self.result.shape()[2] * self.result.shape()[3]).max(1) as u64);
        let most = Grid::most_threads(launcher.per_axis()).min(4 * launcher.target.dispatch_work / work_each);
        launcher.each_piece(self.space(), most, &[], |launcher, mut fours| {
            let rest = fours.split_off(CHANNELS, fours.extents[CHANNELS] / 4 * 4);
            for piece in [fours, rest].into_iter().filter(|piece| piece.len() > 0) {
                samples.rounds().try_for_each(|round| self.round(launcher, piece.clone(), round, work_each))?;
            }
            Ok(())
        })
    }

    /// Dispatches one round of a piece, whose channels are a multiple of four, or fewer than four.
    fn round(
        &self,
        launcher: &mut Launcher,
        mut piece: Space,
        (round, bins): (u32, [u64; 2]),
        work: u64,
    ) -> Result<()> {
        let channels = piece.extents[CHANNELS].min(4);
        piece.extents[CHANNELS] /= channels;
        piece.operands.iter_mut().for_each(|operand| operand.strides[CHANNELS] *= 4);
        let spare = [COLUMNS, ROWS].map(|axis| piece.extents[axis].saturating_sub(bins[axis]));
        piece.extents[COLUMNS] -= spare[COLUMNS];
        piece.extents[ROWS] -= spare[ROWS];
        let (from, into) = (self.features.layout(), self.result.layout());
        // Neighbouring threads should read neighbouring elements.
        if from.strides[1].abs() < from.strides[3].abs() {
            piece.swap_axes(ROWS, CHANNELS);
            piece.swap_axes(COLUMNS, ROWS);
        }
        let call = RoiAlign {
            result: self.result,
            lattices: self.lattices,
            features: self.features,
            count: piece.len() as u32,
            round,
            channels: channels as u32,
            first_image: self.first_image,
            images: from.shape[0] as u32,
            width: from.shape[3] as u32,
            height: from.shape[2] as u32,
            image_stride: from.strides[0] as u32,
            channel_stride: from.strides[1] as u32,
            row_stride: from.strides[2] as u32,
            pixel_stride: from.strides[3] as u32,
            result_channel_stride: into.strides[1] as u32,
            result_row_stride: into.strides[2] as u32,
            first_bin: piece.operands[3].offset as u32,
            spare: (spare[ROWS] << 16 | spare[COLUMNS]) as u32,
        };
        launcher.threads(&call, &piece, piece.len(), work)
    }
}
