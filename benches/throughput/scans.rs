//! Scans, scatters, random numbers and padding. These are held against PyTorch, and `benches/pytorch/scans.py` has each
//! row under the same name.

use oracles::random::{self, NORMAL_ERROR};
use oracles::sums::true_sum;
use programs::cli::Result;
use stridewise::DType::{self, BF16, F16, F32, F64, I32, I64, U8};
use stridewise::{Axes, Combine, Expr, Gpu, Outside, Tensor};

use crate::data::{Operand, Values, stored_as};
use crate::named::{Bench, Measure, bytes, expect, numbers};
use crate::report::Report;

/// The lines of a scan, or the rows of a scatter's target, that are checked against the CPU.
const SAMPLES: usize = 5;
const SEED: u64 = 7;

#[derive(Clone, Copy, PartialEq)]
enum Scan {
    Sum,
    /// A sum of numbers whose sizes range from 2^-100 to 1.
    WideSum,
    Max,
    Product,
    /// Only the last element of `Product`.
    WholeProduct,
}

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    use Scan::*;
    let (count, square) = (side * side, [side, side]);
    let scaled = |full: usize| (full * count) >> 28;
    // Row k is named about 1 / k times as often as the first, as the words of a text are.
    let popular = |rows: usize, share: f64| (rows as f64).powf(share) as usize - 1;
    let even = |rows: usize, share: f64| (rows as f64 * share) as usize;
    let rows: [(&str, Measure<'_>); 23] = [
        ("scan: cumsum of rows", &|it| it.scan(Sum, F32, square, 1)),
        ("scan: cumsum of columns", &|it| it.scan(Sum, F32, square, 0)),
        ("scan: cumsum of all", &|it| it.scan(Sum, F32, [1, count], 1)),
        ("scan: cumsum of all, i32", &|it| it.scan(Sum, I32, [1, count], 1)),
        ("scan: cumsum of [32, 128256]", &|it| it.scan(Sum, F32, [32, scaled(128_256)], 1)),
        ("scan: cumsum of rows, bf16", &|it| it.scan(Sum, BF16, square, 1)),
        ("scan: cumsum of odd rows", &|it| it.scan(Sum, F32, [side, side - 1], 1)),
        ("scan: cumsum of rows of 8", &|it| it.scan(Sum, F32, [count / 8, 8], 1)),
        ("scan: cumsum of rows, f64", &|it| it.scan(Sum, F64, [side / 2, side], 1)),
        ("scan: cumsum of rows, wide range", &|it| it.scan(WideSum, F32, square, 1)),
        ("scan: cummax of rows", &|it| it.scan(Max, F32, square, 1)),
        ("scan: cumprod of rows", &|it| it.scan(Product, F32, square, 1)),
        ("scan: prod of rows", &|it| it.scan(WholeProduct, F32, square, 1)),
        ("scatter: add rows of 768, some popular", &|it| it.add(scaled(65_536), scaled(50_257), 768, popular)),
        ("scatter: add 2^24 into 2^20", &|it| it.add(count >> 4, count >> 8, 1, even)),
        ("scatter: add 2^24 into one", &|it| it.add(count >> 4, 1, 1, even)),
        ("scatter: histogram of bytes", &|it| it.histogram(false)),
        ("scatter: histogram of equal bytes", &|it| it.histogram(true)),
        ("random: uniform", &|it| it.sampled(0, || gpu.uniform([count], SEED, F32), uniform, 0.0)),
        ("random: normal", &|it| it.sampled(0, || gpu.normal([count], SEED, F32), normal, NORMAL_ERROR)),
        ("random: dropout", &|it| it.dropout()),
        ("pad: zeros by one", &|it| it.pad(F32, &square, false)),
        ("pad: reflect [N,C,H,W], f16", &|it| it.pad(F16, &[count >> 20, 64, 128, 128], true)),
    ];
    Bench::run_all(gpu, report, ("scans", side), &rows)
}

fn uniform(place: usize) -> f64 {
    f64::from(random::word(SEED, place) >> 8) / f64::from(1 << 24)
}

fn normal(place: usize) -> f64 {
    random::quantile(SEED, place)
}

/// A few indices of an axis, with the first and the last among them.
fn spread(length: usize) -> impl Iterator<Item = usize> {
    let count = SAMPLES.min(length);
    (0..count).map(move |sample| sample * (length - 1) / (count - 1).max(1))
}

impl Scan {
    fn operand(self, x: Tensor) -> stridewise::Result<Tensor> {
        match self {
            Self::Sum | Self::Max => Ok(x),
            Self::WideSum => (x.abs() * -25).exp2().copysign(&x).eval(),
            // Factors near 1 keep the products in range.
            Self::Product | Self::WholeProduct => (&x / 64).exp().eval(),
        }
    }

    fn on_gpu(self, x: &Tensor, axis: usize) -> Expr {
        match self {
            Self::Sum | Self::WideSum => x.cumsum(axis),
            Self::Max => x.cummax(axis),
            Self::Product => x.cumprod(axis),
            Self::WholeProduct => x.prod(Axes::kept(axis)),
        }
    }

    /// Takes in a term. The state is a number and what rounding has lost from it, as an `f64` alone would drift.
    fn advance(self, (total, lost): (f64, f64), term: f64) -> (f64, f64) {
        match self {
            Self::Sum | Self::WideSum => {
                let (sum, taken) = (total + term, (total + term) - total);
                (sum, lost + ((total - (sum - taken)) + (term - taken)))
            }
            Self::Max => (total.max(term), 0.0),
            Self::Product | Self::WholeProduct => (total * term, 0.0),
        }
    }

    /// Checks one line to a last place. The tests check each bit.
    fn check(self, terms: &Tensor, results: &Tensor) -> Result<()> {
        const PIECE: usize = 1 << 22;
        let precision = match results.dtype() {
            BF16 => 1.0 / 128.0,
            F32 if self != Self::Max => f32::EPSILON.into(),
            F64 => f64::EPSILON,
            _ => 0.0,
        };
        let mut state = None;
        for start in (0..terms.len()).step_by(PIECE) {
            let piece = |line: &Tensor| numbers(&line.slice(0, start..terms.len().min(start + PIECE))?);
            let got = if self == Self::WholeProduct { Vec::new() } else { piece(results)? };
            for (place, term) in piece(terms)?.into_iter().enumerate() {
                let (total, lost) = *state.insert(state.map_or((term, 0.0), |state| self.advance(state, term)));
                if let Some(&got) = got.get(place) {
                    expect(start + place, got, total + lost, precision * (total + lost).abs())?;
                }
            }
        }
        let want = state.map_or(f64::NAN, |(total, lost)| total + lost);
        let last = numbers(&results.slice(0, results.len() - 1..)?)?[0];
        expect(results.len() - 1, last, want, precision * want.abs())
    }
}

impl Bench<'_> {
    fn scan(&mut self, scan: Scan, dtype: DType, shape: [usize; 2], axis: usize) -> Result<()> {
        let values = if scan == Scan::WideSum { Values::Activations } else { Values::Any };
        let x = scan.operand(Operand::dense(dtype, &shape).values(values).upload(self.gpu, 1)?.tensor)?;
        let result = scan.on_gpu(&x, axis).eval()?;
        for line in spread(shape[1 - axis]) {
            scan.check(&x.index_axis(1 - axis, line)?, &result.index_axis(1 - axis, line)?)?;
        }
        let moved = bytes(&x) + bytes(&result);
        drop(result);
        self.time(moved, || scan.on_gpu(&x, axis).eval().map(drop))
    }

    /// Adds `count` rows into `rows`. `choose` makes each index from a number that is uniform from 0 to 1.
    fn add(&mut self, count: usize, rows: usize, width: usize, choose: fn(usize, f64) -> usize) -> Result<()> {
        let upload = |rows: usize, seed| Operand::dense(F32, &[rows, width]).upload(self.gpu, seed);
        let (target, values) = (upload(rows, 1)?, upload(count, 2)?);
        let mut random = fastrand::Rng::with_seed(3);
        let chosen: Vec<_> = (0..count).map(|_| choose(rows, random.f64()) as i64).collect();
        let indices = self.gpu.tensor(&chosen, [count])?;
        let call = || target.tensor.scatter(0, &indices, &values.tensor, Combine::Add);
        call()?;
        for row in spread(rows) {
            let sources: Vec<_> = (0..count).filter(|&source| chosen[source] == row as i64).collect();
            for (column, got) in numbers(&target.tensor.index_axis(0, row)?)?.into_iter().enumerate() {
                let terms = sources.iter().map(|&source| values.at(&[source, column]));
                let terms: Vec<_> = terms.chain([target.at(&[row, column])]).collect();
                expect(row * width + column, got, true_sum(&terms, 1, F32), 0.0)?;
            }
        }
        let mut is_named = vec![false; rows];
        chosen.iter().for_each(|&row| is_named[row as usize] = true);
        let changed = 4 * width * is_named.into_iter().filter(|&is_named| is_named).count();
        self.time(bytes(&indices) + bytes(&values.tensor) + 2 * changed, call)
    }

    fn histogram(&mut self, are_equal: bool) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        let x = Operand::dense(U8, &[count]).upload(gpu, 1)?;
        let mut want = vec![0i64; 256];
        if are_equal {
            x.tensor.assign(7)?;
            want[7] = count as i64;
        } else {
            (0..count).for_each(|place| want[x.at(&[place]) as usize] += 1);
        }
        let call = || {
            let bins = gpu.zeros([256], I64)?;
            bins.scatter(0, &x.tensor, 1, Combine::Add).map(|()| bins)
        };
        for (bin, got) in call()?.to_vec::<i64>()?.into_iter().enumerate() {
            expect(bin, got as f64, want[bin] as f64, 0.0)?;
        }
        self.time(count, || call().map(drop))
    }

    fn dropout(&mut self) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        let x = Operand::dense(F32, &[count]).upload(gpu, 1)?;
        let (share, scale) = (0.1f32, 1.0 / 0.9f32);
        let on_gpu = || gpu.uniform([count], SEED, F32).lt(share).select(0, &x.tensor * scale);
        let on_cpu = |place: usize| match uniform(place) < share.into() {
            true => 0.0,
            false => stored_as(F32, x.at(&[place]) * f64::from(scale)),
        };
        self.sampled(4 * count, on_gpu, on_cpu, 0.0)
    }

    /// Pads the last two axes by one.
    fn pad(&mut self, dtype: DType, shape: &[usize], reflects: bool) -> Result<()> {
        let x = Operand::dense(dtype, shape).upload(self.gpu, 1)?;
        let widths: Vec<_> =
            (0..shape.len()).map(|axis| if axis + 2 < shape.len() { (0, 0) } else { (1, 1) }).collect();
        let outside = if reflects { Outside::Reflect } else { 0.into() };
        let on_cpu = |mut place: usize| {
            let mut index = vec![0; shape.len()];
            for (axis, &(before, after)) in widths.iter().enumerate().rev() {
                let (extent, last) = (before + shape[axis] + after, shape[axis] - 1);
                let at = place % extent;
                if !reflects && !(before..=before + last).contains(&at) {
                    return 0.0;
                }
                index[axis] = last - last.abs_diff(at.abs_diff(before));
                place /= extent;
            }
            x.at(&index)
        };
        self.sampled(bytes(&x.tensor), || x.tensor.pad(&widths, outside), on_cpu, 0.0)
    }
}
