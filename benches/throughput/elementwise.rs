//! Timing a case, and checking its result.

use std::time::Instant;

use approx::abs_diff_eq;
use programs::cli::Result;
use stridewise::{DType, Expr, Gpu, Tensor};

use crate::cases::{Case, Formula, Output};
use crate::data::{Operand, Uploaded};
use crate::report::{Report, Row};

const CHECKED_RUN: usize = 4099;

pub fn run(gpu: &Gpu, report: &mut Report, group: &'static str, case: &Case) -> Result<()> {
    let mut inputs = Vec::new();
    for (operand, seed) in case.operands.iter().zip(1..) {
        inputs.push(if operand.shares_first { operand.within(&inputs[0])? } else { operand.upload(gpu, seed)? });
    }
    let tensors: Vec<_> = inputs.iter().map(|input| &input.tensor).collect();
    let output = match &case.output {
        Output::New => None,
        Output::InPlace => Some(tensors[0].clone()),
        Output::Into(operand) => Some(operand.upload(gpu, 0)?.tensor),
    };
    let evaluate = || {
        let mut exprs = case.formula.exprs(&tensors);
        match &output {
            Some(output) => exprs.remove(0).eval_into(output).map(|()| vec![output.clone()]),
            None => Expr::eval_all(exprs),
        }
    };
    // Allocating a large result can take as long as compiling, so that is timed apart.
    let start = Instant::now();
    if output.is_none() {
        case.formula.exprs(&tensors).last().map_or(Ok(()), Expr::compile)?;
    }
    let compile_ms = Some(start.elapsed().as_secs_f64() * 1e3);
    let mut bytes = Operand::total_bytes(&case.operands);
    for (number, result) in evaluate()?.into_iter().enumerate() {
        match case.formula {
            Formula::Rows(formula) => formula.check(&inputs, number, &result)?,
            _ => check(case, &inputs, number, &result)?,
        }
        bytes += result.len() * result.dtype().size();
    }

    let ms = report.time(gpu, || Ok(evaluate().map(drop)?))?;
    let (name, peer) = (case.name.clone(), serde_json::to_value(case)?);
    let (limit_ms, target) = (report.limit_ms(bytes), case.target);
    report.add(Row { name, group, ms, compile_ms, limit_ms, target, peer, ..Row::default() })
}

/// Checks the first and last elements, and as many spread over the whole.
fn check(case: &Case, inputs: &[Uploaded], number: usize, result: &Tensor) -> Result<()> {
    let (len, run) = (result.len(), CHECKED_RUN.min(result.len()));
    let flat = result.contiguous()?.reshape([len])?;
    for (start, step) in [(0, 1), (len - run, 1), (0, ((len / run).max(2) - 1) | 1)] {
        let got =
            flat.as_strided([run], [step as isize], flat.offset() + start)?.cast(DType::F64).eval()?.to_vec::<f64>()?;
        for (got, place) in got.into_iter().zip((start..).step_by(step)) {
            let mut index = result.shape().to_vec();
            index.iter_mut().rev().fold(place, |rest, axis| rest / std::mem::replace(axis, rest % *axis));
            let operands: Vec<_> = inputs.iter().map(|input| input.at(&index)).collect();
            let (want, tolerance) = case.formula.reference(&operands, number, result.dtype());
            let is_close = abs_diff_eq!(got, want, epsilon = tolerance);
            if !(got == want || is_close || (got.is_nan() && want.is_nan())) {
                return Err(format!("{}: at {index:?}, {operands:?} gave {got}, not {want}", case.name).into());
            }
        }
    }
    Ok(())
}

/// A square's rows in a random order, as an embedding picks them.
pub fn take_rows(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let name = "take of whole rows";
    if !report.wants(name) {
        return Ok(());
    }
    let source = Operand::dense(DType::F32, &[side, side]).upload(gpu, 1)?;
    let mut rows: Vec<_> = (0..side as i64).collect();
    fastrand::Rng::with_seed(2).shuffle(&mut rows);
    let indices = gpu.tensor(&rows, [side])?;
    let take = || source.tensor.take(0, &indices, 0);
    let want = rows.iter().step_by(127).flat_map(|&row| (0..side).map(move |column| [row as usize, column]));
    if !want.map(|index| source.at(&index) as f32).eq(take()?.slice_step(0, .., 127)?.to_vec::<f32>()?) {
        return Err(format!("{name}: the result differs from the CPU's").into());
    }
    let (ms, limit_ms) = (report.time(gpu, || Ok(take().map(drop)?))?, report.limit_ms(8 * side * side));
    let peer = serde_json::json!({"take": side});
    report.add(Row { name: name.into(), group: "targets", ms, limit_ms, target: Some(90), peer, ..Row::default() })
}
