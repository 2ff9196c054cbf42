//! Grids of workgroups, with the parameters that tell a kernel how to read them.

use smallvec::{SmallVec, smallvec};

use crate::types::tuning::WORKGROUP_SIZE;

/// Named fields of a kernel's `params`. The WGSL struct is written from the same list, so the two cannot drift apart.
pub(crate) type Args = SmallVec<[(&'static str, u32); 8]>;

#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub groups: [u32; 3],
    pub args: Args,
}

impl Grid {
    /// A 1D grid, folded over a second axis when it passes `per_axis`. The last row may have spare workgroups.
    pub fn line(groups: u64, per_axis: u32) -> Option<Self> {
        let height = groups.div_ceil(per_axis.into()).max(1);
        let width = groups.div_ceil(height) as u32;
        (height <= per_axis.into())
            .then(|| Self { groups: [width, height as u32, 1], args: smallvec![("grid_width", width)] })
    }

    /// A 1D grid with a thread for each of `count` things.
    pub fn threads(count: u64, per_axis: u32) -> Option<Self> {
        Some(Self::line(count.div_ceil(WORKGROUP_SIZE.into()), per_axis)?.with("count", count as u32))
    }

    /// The most threads that a 1D grid can have.
    pub fn most_threads(per_axis: u32) -> u64 {
        u64::from(per_axis).pow(2) * u64::from(WORKGROUP_SIZE)
    }

    /// A 3D grid with a thread for each run of each row; `height` of the rows make one plane.
    pub fn rows(runs: u64, rows: u64, height: u64, per_axis: u32) -> Option<Self> {
        let per_axis = u64::from(per_axis);
        let across = threads_across(runs);
        let down = u64::from(WORKGROUP_SIZE) / across;
        let (wide, tall) = (runs.div_ceil(across), rows.div_ceil(down));
        let (groups, z_across, z_down) = if wide > per_axis {
            let depth = wide.div_ceil(per_axis);
            ([wide.div_ceil(depth), tall, depth], wide.div_ceil(depth), 0)
        } else {
            let plane = height / down;
            let by_planes = height.is_multiple_of(down) && plane.max(rows / height) <= per_axis;
            let y = if by_planes { plane } else { tall.div_ceil(tall.div_ceil(per_axis)) };
            ([wide, y, tall.div_ceil(y)], 0, y)
        };
        let args = [
            ("across", across),
            ("across_inverse", (1u64 << 16).div_ceil(across)),
            ("down", down),
            ("rows", rows),
            ("z_across", z_across),
            ("z_down", z_down),
        ];
        groups.iter().all(|&count| count <= per_axis).then(|| Self {
            groups: groups.map(|count| count as u32),
            args: args.into_iter().map(|(name, value)| (name, value as u32)).collect(),
        })
    }

    /// A 1D grid of the tiles that cover `planes` planes of this size.
    pub fn tiles(size: [u64; 2], tile: [u32; 2], planes: u64, per_axis: u32) -> Option<Self> {
        let [across, down] = [0, 1].map(|axis| size[axis].div_ceil(tile[axis].into()));
        let grid = Self::line(across * down * planes, per_axis)?;
        Some(grid.with("tiles_across", across as u32).with("tiles_down", down as u32).with("planes", planes as u32))
    }

    pub fn with(mut self, name: &'static str, value: u32) -> Self {
        self.args.push((name, value));
        self
    }
}

/// How many of a workgroup's threads lie along a row: the most that leave no more than an eighth idle.
fn threads_across(runs: u64) -> u64 {
    let size = u64::from(WORKGROUP_SIZE);
    let busy_enough = |&across: &u64| 8 * runs * (size / across) >= 7 * runs.div_ceil(across) * size;
    let halves = std::iter::successors(Some(size), |across| Some(across / 2)).take_while(|&across| across >= 8);
    std::iter::once(runs.min(size)).chain(halves).find(busy_enough).unwrap_or(runs.min(size))
}
