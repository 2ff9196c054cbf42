//! One pixel of a resized, sampled or cropped plane, in `f64`. Every pair is y and then x.

/// The size of a plane, and its pixel at an index.
pub struct Plane<F: Fn(usize, usize) -> f64>(pub [usize; 2], pub F);

/// The old pixels that make a new one along an axis, and their weights.
fn triangle(place: usize, old: usize, new: usize, is_widened: bool) -> Vec<(usize, f64)> {
    let scale = old as f64 / new as f64;
    let (centre, radius) = ((place as f64 + 0.5) * scale, if is_widened { scale.max(1.0) } else { 1.0 });
    let near = (centre - radius) as usize..old.min((centre + radius) as usize + 1);
    let taps: Vec<_> = near.map(|index| (index, (radius - (index as f64 + 0.5 - centre).abs()).max(0.0))).collect();
    let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
    taps.into_iter().map(|(index, weight)| (index, weight / total)).collect()
}

impl<F: Fn(usize, usize) -> f64> Plane<F> {
    fn weighted(&self, [rows, columns]: [Vec<(usize, f64)>; 2]) -> f64 {
        let along_row = |y: usize| columns.iter().map(|&(x, weight)| weight * self.1(y, x)).sum::<f64>();
        rows.iter().map(|&(y, weight)| weight * along_row(y)).sum()
    }

    pub fn resized(&self, size: [usize; 2], is_antialiased: bool, at: [usize; 2]) -> f64 {
        self.weighted([0, 1].map(|axis| triangle(at[axis], self.0[axis], size[axis], is_antialiased)))
    }

    /// With zeros outside.
    pub fn sampled(&self, at: [f64; 2]) -> f64 {
        self.weighted([0, 1].map(|axis| {
            let near = [at[axis].floor(), at[axis].floor() + 1.0].into_iter();
            let inside = near.filter(|&index| (0.0..self.0[axis] as f64).contains(&index));
            inside.map(|index| (index as usize, 1.0 - (index - at[axis]).abs())).collect()
        }))
    }

    /// A bin of an aligned RoIAlign, for a box that lies within the plane. A ratio of 0 is adaptive.
    pub fn cropped(&self, [x1, y1, x2, y2]: [f32; 4], size: [usize; 2], ratio: u32, bin: [usize; 2]) -> f64 {
        let along = |axis: usize, start: f32, end: f32| {
            let side = (end - start) / size[axis] as f32;
            let count = if ratio == 0 { side.ceil() as u32 } else { ratio };
            let share = move |sample: u32| bin[axis] as f64 + (f64::from(sample) + 0.5) / f64::from(count);
            let at = |sample: u32| f64::from(start) + share(sample) * f64::from(side);
            (0..count).map(|sample| at(sample).clamp(0.0, self.0[axis] as f64 - 1.0)).collect::<Vec<_>>()
        };
        let (rows, columns) = (along(0, y1 - 0.5, y2 - 0.5), along(1, x1 - 0.5, x2 - 0.5));
        let total: f64 = rows.iter().flat_map(|&y| columns.iter().map(move |&x| self.sampled([y, x]))).sum();
        total / (rows.len() * columns.len()).max(1) as f64
    }
}
