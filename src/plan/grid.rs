//! Grids of workgroups, with the arguments that tell a kernel how to read them.

use smallvec::{SmallVec, smallvec};

use super::halvings;
use crate::types::tuning::{FEWEST_ACROSS_TO_ITERATE, WORKGROUP_SIZE};

/// The fraction bits of the reciprocal by which a thread finds its row: exact for every thread of a workgroup.
pub(crate) const INVERSE_BITS: u32 = 2 * WORKGROUP_SIZE.ilog2();

/// The vectors of this many threads fill a cache line.
const FEWEST_ACROSS: u64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub groups: [u32; 3],
    /// The fields of the traversal's WGSL struct `Arguments`, in order. A test checks the names against the WGSL.
    pub arguments: SmallVec<[(&'static str, u32); 7]>,
}

/// The rows of a space.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// The number of vectors in each row.
    pub vectors: u64,
    pub count: u64,
    /// The number of rows in one plane.
    pub height: u64,
    /// Whether a plane's rows interleave in an input. If they are few, a workgroup then takes a stretch of each.
    pub interleave: bool,
}

/// The tiles that cover a space: so many along two of its axes, in each of the planes that the other axes make.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub across: u32,
    pub down: u32,
    pub planes: u32,
}

impl Tiling {
    /// The tiling of a piece of `len` elements, whose planes have the size `plane`.
    pub fn new(len: u64, plane: [u64; 2], tile: [u32; 2]) -> Self {
        let [across, down] = [0, 1].map(|axis| plane[axis].div_ceil(tile[axis].into()) as u32);
        Self { across, down, planes: (len / plane[0] / plane[1]) as u32 }
    }

    pub fn tiles(self) -> u64 {
        u64::from(self.across) * u64::from(self.down) * u64::from(self.planes)
    }
}

impl Grid {
    /// The shape of a 1D grid, folded over a second axis when it passes `per_axis`. The last row may have spare
    /// workgroups.
    pub fn line(groups: u64, per_axis: u32) -> Option<[u32; 3]> {
        let height = groups.div_ceil(per_axis.into()).max(1);
        (height <= per_axis.into()).then(|| [groups.div_ceil(height) as u32, height as u32, 1])
    }

    /// A 1D grid for `count` elements in so many vectors, of which a thread does `iterations`.
    pub fn flat(vectors: u64, iterations: u64, count: u64, per_axis: u32) -> Option<Self> {
        let groups = Self::line(vectors.div_ceil(iterations * u64::from(WORKGROUP_SIZE)), per_axis)?;
        Some(Self { groups, arguments: smallvec![("count", count as u32), ("iterations", iterations as u32)] })
    }

    /// The most threads that a 1D grid can have.
    pub fn most_threads(per_axis: u32) -> u64 {
        u64::from(per_axis).pow(2) * u64::from(WORKGROUP_SIZE)
    }

    /// A 3D grid in which a thread does at most `most_iterations` vectors of one row.
    pub(super) fn rows(rows: Rows, most_iterations: u64, per_axis: u32) -> Option<Self> {
        let iterations = most_iterations.min(rows.vectors / u64::from(FEWEST_ACROSS_TO_ITERATE)).max(1);
        Self::of_threads(Rows { vectors: rows.vectors.div_ceil(iterations), ..rows }, iterations, per_axis)
    }

    /// A 3D grid in which a thread does one vector in each of at most `most_iterations` rows, which lie in one plane.
    /// `None` if the rows are too short for that, or their planes cannot be cut so.
    pub(super) fn columns(
        rows @ Rows { count, height, .. }: Rows,
        most_iterations: u64,
        per_axis: u32,
    ) -> Option<Self> {
        // The last thread of a column may stop early.
        let divides = |&iterations: &u64| count == height || height.is_multiple_of(iterations);
        let iterations = (most_iterations.div_ceil(2)..=most_iterations).rev().find(divides)?;
        let threads = Rows { count: count.div_ceil(iterations), height: height.div_ceil(iterations), ..rows };
        Self::of_threads(threads, iterations, per_axis).filter(|_| rows.vectors >= FEWEST_ACROSS && !rows.interleave)
    }

    /// A 3D grid with a thread for each vector of these rows.
    fn of_threads(
        Rows { vectors: threads, count: rows, height, interleave }: Rows,
        iterations: u64,
        per_axis: u32,
    ) -> Option<Self> {
        let per_axis = u64::from(per_axis);
        let each_row = u64::from(WORKGROUP_SIZE) / height / FEWEST_ACROSS * FEWEST_ACROSS;
        let across = if interleave && (1..=threads).contains(&each_row) { each_row } else { threads_across(threads) };
        let down = u64::from(WORKGROUP_SIZE) / across;
        let (wide, tall) = (threads.div_ceil(across), rows.div_ceil(down));
        let (groups, z_across, z_down) = if wide > per_axis {
            let depth = wide.div_ceil(per_axis);
            ([wide.div_ceil(depth), tall, depth], wide.div_ceil(depth), 0)
        } else {
            let plane = height / down;
            let by_planes = height.is_multiple_of(down) && plane.max(rows / height) <= per_axis;
            let y = if by_planes { plane } else { tall.div_ceil(tall.div_ceil(per_axis)) };
            ([wide, y, tall.div_ceil(y)], 0, y)
        };
        let arguments = [
            ("across", across),
            ("across_inverse", (1u64 << INVERSE_BITS).div_ceil(across)),
            ("down", down),
            ("rows", rows),
            ("iterations", iterations),
            ("z_across", z_across),
            ("z_down", z_down),
        ];
        groups.iter().all(|&count| count <= per_axis).then(|| Self {
            groups: groups.map(|count| count as u32),
            arguments: arguments.into_iter().map(|(name, value)| (name, value as u32)).collect(),
        })
    }

    /// A 1D grid with a workgroup for each tile. The sides are powers of two.
    pub fn tiles(tiling: Tiling, width: u32, height: u32, per_axis: u32) -> Option<Self> {
        let arguments = smallvec![
            ("tiles_across", tiling.across),
            ("tiles_down", tiling.down),
            ("planes", tiling.planes),
            ("width_bits", width.ilog2()),
            ("height_bits", height.ilog2()),
        ];
        Some(Self { groups: Self::line(tiling.tiles(), per_axis)?, arguments })
    }
}

/// How many of a workgroup's threads lie along a row: the most that leave no more than an eighth idle.
fn threads_across(vectors: u64) -> u64 {
    let size = u64::from(WORKGROUP_SIZE);
    let busy_enough = |&across: &u64| 8 * vectors * (size / across) >= 7 * vectors.div_ceil(across) * size;
    let halves = halvings(WORKGROUP_SIZE, FEWEST_ACROSS as u32).map(u64::from);
    std::iter::once(vectors.min(size)).chain(halves).find(busy_enough).unwrap_or(vectors.min(size))
}
