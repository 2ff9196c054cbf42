//! Float sums of data that cancels. All but the last kind must stay on the fast path. That one is built to leave every
//! result in doubt, and may take ten times as long as ordinary data.

use oracles::sums::true_sum;
use programs::cli::Result;
use stridewise::DType::{BF16, F32, F64};
use stridewise::{Axes, Expr, Gpu, Tensor};

use crate::data::{Operand, Values};
use crate::named::numbers;
use crate::report::{Report, Row};

/// Makes the terms from numbers that are uniform from -4 to 4, given the axis to sum.
type Data = fn(&Tensor, usize) -> stridewise::Result<Tensor>;

const KINDS: [(&str, Data); 4] = [
    ("ordinary", |x, _| Ok(x.clone())),
    ("centred", |x, axis| (x - x.mean(Axes::kept(axis))).eval()),
    ("sparse", |x, _| x.abs().gt(3.96).select(x, 0).eval()),
    // Half of the terms span the type's whole range, and the other half take them back.
    ("in doubt", |x, axis| {
        let powers = (x.slice(axis, ..x.shape()[axis] / 2)? * if x.dtype() == F64 { 175 } else { 21 }).exp().eval()?;
        Tensor::concat(axis, [Expr::from(&powers), -&powers])
    }),
];

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    for (what, dtype, shape, axis) in [
        ("all", F32, [1, side * side], 1),
        ("rows", F32, [side, side], 1),
        ("columns", F32, [side, side], 0),
        ("rows in bf16", BF16, [side, side], 1),
        ("rows in f64", F64, [side / 2, side], 1),
        ("rows of 4 in f64", F64, [side * side / 8, 4], 1),
    ] {
        for (kind, data) in KINDS {
            let name = format!("{kind} data: {what}");
            if !report.wants(&name) {
                continue;
            }
            let x = data(&Operand::dense(dtype, &shape).values(Values::Activations).upload(gpu, 1)?.tensor, axis)?;
            // Exact arithmetic would take minutes for all of the longest sum.
            let first = x.index_axis(1 - axis, 0)?.slice(0, ..shape[axis].min(1 << 20))?;
            let want = true_sum(&numbers(&first)?, 1, dtype);
            let sums = if first.len() < shape[axis] { first.sum(Axes::kept(0)) } else { x.sum(axis) };
            let got = sums.cast(F64).eval()?.to_vec::<f64>()?[0];
            if got != want {
                return Err(format!("{name}: it gives {got}, not {want}").into());
            }
            let ms = report.time(gpu, || Ok(x.sum(axis).eval().map(drop)?))?;
            report.add(Row {
                name,
                group: "sums",
                ms,
                limit_ms: report.limit_ms(x.len() * dtype.size()),
                ..Row::default()
            })?;
        }
    }
    Ok(())
}
