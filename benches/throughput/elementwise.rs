//! Timing an element-wise case, and checking its result.

use approx::abs_diff_eq;
use stridewise::{DType, Gpu, Tensor};

use crate::cases::{Case, Output};
use crate::data::{Operand, Uploaded, stored_as};
use crate::report::{Report, Result, Row, time};

const CHECKED_RUN: usize = 4099;

pub fn run(gpu: &Gpu, report: &mut Report, group: &'static str, case: &Case) -> Result<()> {
    let inputs = case
        .operands
        .iter()
        .zip(1..)
        .map(|(operand, seed)| operand.upload(gpu, seed))
        .collect::<stridewise::Result<Vec<_>>>()?;
    let tensors: Vec<_> = inputs.iter().map(|input| &input.tensor).collect();
    let output = match &case.output {
        Output::New => None,
        Output::InPlace => Some(tensors[0].clone()),
        Output::Into(operand) => Some(operand.upload(gpu, 0)?.tensor),
    };
    let evaluate = || match &output {
        Some(output) => case.formula.expr(&tensors).eval_into(output).map(|()| output.clone()),
        None => case.formula.expr(&tensors).eval(),
    };
    let result = evaluate()?;
    check(case, &inputs, &result)?;
    let bytes = case.operands.iter().map(Operand::bytes).sum::<usize>() + result.len() * result.dtype().size();
    drop(result);

    let ms = time(gpu, || Ok(evaluate().map(drop)?))?;
    let (name, peer) = (case.name.clone(), serde_json::to_value(case)?);
    report.add(Row { name, group, ms, limit_ms: report.limit_ms(bytes), target: case.target, peer, ..Row::default() });
    Ok(())
}

/// Checks the first and last elements, and as many spread over the whole.
fn check(case: &Case, inputs: &[Uploaded], result: &Tensor) -> Result<()> {
    let (len, run) = (result.len(), CHECKED_RUN.min(result.len()));
    let flat = result.contiguous()?.reshape([len])?;
    for (start, step) in [(0, 1), (len - run, 1), (0, ((len / run).max(2) - 1) | 1)] {
        let got =
            flat.as_strided([run], [step as isize], flat.offset() + start)?.cast(DType::F64).eval()?.to_vec::<f64>()?;
        for (got, place) in got.into_iter().zip((start..).step_by(step)) {
            let mut index = result.shape().to_vec();
            index.iter_mut().rev().fold(place, |rest, axis| rest / std::mem::replace(axis, rest % *axis));
            let operands: Vec<_> = inputs.iter().map(|input| input.at(&index)).collect();
            let (want, tolerance) = case.formula.reference(&operands);
            let want = if tolerance == 0.0 { stored_as(result.dtype(), want) } else { want };
            let is_close = abs_diff_eq!(got, want, epsilon = tolerance * want.abs());
            if !(got == want || is_close || (got.is_nan() && want.is_nan())) {
                return Err(format!("{}: at {index:?}, {operands:?} gave {got}, not {want}", case.name).into());
            }
        }
    }
    Ok(())
}
