//! Reductions and sorts. `benches/pytorch/reductions.py` runs each row from its description.

use programs::cli::Result;
use serde_json::json;
use stridewise::DType::{self, BF16, Bool, F16, F32, F64, I32, I64, U8};
use stridewise::ReduceOp::{self, Any, ArgMax, Max, Mean, Sum};
use stridewise::{Axes, Expr, Gpu, Order, Tensor};

use crate::data::{Operand, Uploaded, Values};
use crate::named::{bytes, numbers};
use crate::report::{Report, Row};

/// The results that each row checks against the CPU.
const SAMPLES: usize = 5;

#[derive(Clone, Copy)]
enum Target {
    /// Percent of the limit.
    Share(u32),
    /// Milliseconds on an H100, at the full size.
    Time(f64),
    None,
}

/// What is reduced, with its name in `benches/pytorch/reductions.py`, as an expression and on the CPU.
#[derive(Clone, Copy)]
struct Terms(&'static str, fn(&Tensor) -> Expr, fn(f64) -> f64);

const PLAIN: Terms = Terms("plain", |x| x.into(), |x| x);
const SQUARES: Terms = Terms("squares", |x| x * x, |x| x * x);
const POSITIVE: Terms = Terms("positive", |x| x.gt(0), |x| (x > 0.0).into());
const EXPONENTIALS: Terms = Terms("exponentials", Tensor::exp, f64::exp);

enum Work {
    Reduce(ReduceOp, Terms, &'static [usize]),
    /// The highest of each row, or all of it.
    Top(Option<usize>),
}

fn rows(side: usize) -> Vec<(&'static str, Target, Work, DType, Vec<usize>)> {
    use Target::{Share, Time};
    use Work::Top;
    let (count, none) = (side * side, Target::None);
    let square = || vec![side, side];
    let rows_of = |length: usize| vec![count / length, length];
    let plain = |op, axes| Work::Reduce(op, PLAIN, axes);
    vec![
        ("sum of all", Share(90), plain(Sum, &[0]), F32, vec![count]),
        ("sum of rows", Share(90), plain(Sum, &[1]), F32, square()),
        ("sum of columns", Share(90), plain(Sum, &[0]), F32, square()),
        ("sum of rows, bf16", Share(65), plain(Sum, &[1]), BF16, square()),
        ("sum of rows of 128", Time(0.50), plain(Sum, &[1]), F32, rows_of(128)),
        ("sum of rows of 4", Time(1.66), plain(Sum, &[1]), F32, rows_of(4)),
        ("max of all", Share(90), plain(Max, &[0]), F32, vec![count]),
        ("max of rows", Share(90), plain(Max, &[1]), F32, square()),
        ("argmax of rows", Share(85), plain(ArgMax, &[1]), F32, square()),
        ("any of all, bool", Share(85), plain(Any, &[0]), Bool, vec![count]),
        ("any of rows, bool", Share(85), plain(Any, &[1]), Bool, square()),
        ("sum of squares of rows", Share(85), Work::Reduce(Sum, SQUARES, &[1]), F32, square()),
        ("top 300 of [32, 672000]", Time(0.47), Top(Some(300)), F32, vec![32, (672_000 * count) >> 28]),
        ("top 300 of [8, 24000]", Time(0.094), Top(Some(300)), F32, vec![8, 24_000]),
        ("sort of 2^24", Time(1.55), Top(None), F32, vec![1, count / 16]),
        ("sum of rows, f16", none, plain(Sum, &[1]), F16, square()),
        ("sum of rows, f64", none, plain(Sum, &[1]), F64, vec![side / 2, side]),
        ("sum of rows, i32", none, plain(Sum, &[1]), I32, square()),
        ("sum of rows, u8", none, plain(Sum, &[1]), U8, vec![4 * side, side]),
        ("sum of columns, bf16", none, plain(Sum, &[0]), BF16, square()),
        ("sum of columns of [N, 3]", none, plain(Sum, &[0]), F32, rows_of(3)),
        ("sum of columns of [N, 128]", none, plain(Sum, &[0]), F32, rows_of(128)),
        ("sum of columns of [8, N]", none, plain(Sum, &[0]), F32, vec![8, count / 8]),
        ("sum of rows of 1001", none, plain(Sum, &[1]), F32, rows_of(1001)),
        ("sum of rows of 4096, bf16", none, plain(Sum, &[1]), BF16, rows_of(4096)),
        ("sum of exponentials of rows", none, Work::Reduce(Sum, EXPONENTIALS, &[1]), F32, square()),
        ("mean of [N, 64, 56, 56] by channel", none, plain(Mean, &[0, 2, 3]), F32, vec![count >> 18, 64, 56, 56]),
        ("mean of 7 x 7 maps", none, plain(Mean, &[1]), F32, rows_of(49)),
        ("count of positives", none, Work::Reduce(Sum, POSITIVE, &[0]), F32, vec![count]),
        ("argmax of rows of 50257, bf16", none, plain(ArgMax, &[1]), BF16, rows_of(50_257)),
        ("argmax of [N, 80, 8400] by class", none, plain(ArgMax, &[1]), F32, vec![count >> 20, 80, 8400]),
        ("top 50 of rows of 131072, bf16", none, Top(Some(50)), BF16, rows_of(1 << 17)),
        ("top 2 of rows of 64", none, Top(Some(2)), F32, vec![count >> 10, 64]),
        ("sort of rows of 1024", none, Top(None), F32, vec![count >> 14, 1024]),
        ("sort of 2^22, i64", none, Top(None), I64, vec![1, count / 64]),
    ]
}

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    for (name, target, work, dtype, shape) in rows(side) {
        if !report.wants(name) {
            continue;
        }
        let values = if dtype == Bool { Values::Rare } else { Values::Any };
        let x = Operand::dense(dtype, &shape).values(values).upload(gpu, 1)?;
        let results = work.run(&x.tensor)?;
        work.check(&x, &results).map_err(|error| format!("{name}: {error}"))?;
        let bytes = results.iter().chain([&x.tensor]).map(bytes).sum();
        drop(results);
        let ms = report.time(gpu, || Ok(work.run(&x.tensor).map(drop)?))?;
        let peer = json!({"dtype": dtype.name(), "shape": shape, "work": work.description()});
        let mut row = Row {
            name: name.into(),
            group: "reductions",
            ms,
            limit_ms: report.limit_ms(bytes),
            peer,
            ..Row::default()
        };
        match target {
            Target::Share(share) => row.target = Some(share),
            Target::Time(ms) => row.target_ms = Some(ms),
            Target::None => {}
        }
        report.add(row)?;
    }
    Ok(())
}

impl Work {
    fn description(&self) -> serde_json::Value {
        match *self {
            Self::Reduce(op, terms, axes) => json!({"reduce": op.name(), "terms": terms.0, "axes": axes}),
            Self::Top(k) => json!({"top": k}),
        }
    }

    fn run(&self, x: &Tensor) -> stridewise::Result<Vec<Tensor>> {
        Expr::eval_all(match *self {
            Self::Reduce(op, terms, axes) => vec![Expr::reduce(op, terms.1(x), Axes::kept(axes))],
            Self::Top(k) => {
                let sorted = x.top_k(1, k.unwrap_or(x.shape()[1]), Order::Descending);
                vec![sorted.indices, sorted.values]
            }
        })
    }

    fn check(&self, x: &Uploaded, results: &[Tensor]) -> Result<()> {
        let (result, shape) = (&results[0], x.tensor.shape());
        let axes = if let Self::Reduce(_, _, axes) = *self { axes } else { &[1] };
        let kept: Vec<_> = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..SAMPLES.min(kept.iter().map(|&axis| shape[axis]).product()) {
            let index: Vec<_> = kept.iter().map(|&axis| (axis, random.usize(..shape[axis]))).collect();
            let pick = |whole: &Tensor| {
                index.iter().rev().try_fold(whole.clone(), |part, &(axis, at)| part.index_axis(axis, at))
            };
            let (terms, got) = (x.elements_of(&pick(&x.tensor)?), numbers(&pick(result)?)?);
            let (want, size) = self.on_cpu(&terms);
            let precision = match result.dtype() {
                BF16 => 3e-2,
                F16 => 1e-3,
                F32 => 1e-6,
                F64 => 1e-12,
                _ => 0.0,
            };
            if let Some((got, want)) = got
                .iter()
                .zip(want)
                .find(|&(got, want)| !(0.0..=precision * size.max(want.abs())).contains(&(got - want).abs()))
            {
                return Err(format!("at {index:?} it gives {got}, not {want}").into());
            }
        }
        Ok(())
    }

    /// The first results for these terms, and a size below which their errors need not shrink.
    fn on_cpu(&self, row: &[f64]) -> (Vec<f64>, f64) {
        match *self {
            Self::Reduce(op, Terms(_, _, term), _) => {
                let (terms, count) = (|| row.iter().map(|&x| term(x)), row.len() as f64);
                let highest = || terms().fold(f64::NEG_INFINITY, f64::max);
                match op {
                    Sum => (vec![terms().sum()], count.sqrt()),
                    Mean => (vec![terms().sum::<f64>() / count], count.sqrt().recip()),
                    ArgMax => {
                        (Vec::from_iter([highest()].map(|best| terms().take_while(|&x| x < best).count() as f64)), 0.0)
                    }
                    _ => (vec![highest()], 0.0),
                }
            }
            Self::Top(_) => {
                let mut places: Vec<_> = (0..row.len()).collect();
                // Adding zero makes the two zeros equal.
                places.sort_by(|&a, &b| (row[b] + 0.0).total_cmp(&(row[a] + 0.0)));
                (places.into_iter().map(|place| place as f64).collect(), 0.0)
            }
        }
    }
}
