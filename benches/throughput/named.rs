//! Rows that PyTorch's side knows by their names alone.

use programs::cli::Result;
use stridewise::DType::F64;
use stridewise::{Expr, Gpu, Tensor};

use crate::report::{Report, Row};

pub struct Bench<'a> {
    pub gpu: &'a Gpu,
    pub side: usize,
    report: &'a mut Report,
    group: &'static str,
    name: &'static str,
}

/// Adds a row.
pub type Measure<'a> = &'a dyn Fn(&mut Bench<'_>) -> Result<()>;

pub fn numbers(tensor: &Tensor) -> stridewise::Result<Vec<f64>> {
    tensor.cast(F64).eval()?.to_vec()
}

pub fn bytes(tensor: &Tensor) -> usize {
    tensor.len() * tensor.dtype().size()
}

pub fn expect(place: usize, got: f64, want: f64, allowed: f64) -> Result<()> {
    if got == want || (got - want).abs() <= allowed {
        Ok(())
    } else {
        Err(format!("element {place} is {got}, not {want}").into())
    }
}

/// Checks some thousands of elements. `on_cpu` gives the answer at a row-major place, and the error allowed.
pub fn check_sample(result: &Tensor, on_cpu: impl Fn(usize) -> (f64, f64)) -> Result<()> {
    let step = (result.len() / 4099) | 1;
    let sample = numbers(&Expr::from(result).reshape([result.len()]).slice_step(0, .., step).eval()?)?;
    (0..).step_by(step).zip(sample).try_for_each(|(place, got)| {
        let (want, allowed) = on_cpu(place);
        expect(place, got, want, allowed)
    })
}

impl Bench<'_> {
    pub fn run_all(
        gpu: &Gpu,
        report: &mut Report,
        (group, side): (&'static str, usize),
        rows: &[(&'static str, Measure<'_>)],
    ) -> Result<()> {
        for &(name, row) in rows {
            if report.wants(name) {
                row(&mut Bench { gpu, side, report, group, name }).map_err(|error| format!("{name}: {error}"))?;
            }
        }
        Ok(())
    }

    pub fn time(&mut self, bytes: usize, call: impl Fn() -> stridewise::Result<()>) -> Result<()> {
        let (ms, limit_ms) = (self.report.time(self.gpu, || Ok(call()?))?, self.report.limit_ms(bytes));
        let peer = serde_json::json!({"name": self.name, "side": self.side});
        self.report.add(Row { name: self.name.into(), group: self.group, ms, limit_ms, peer, ..Row::default() })
    }

    /// Checks a sample of a result, and then times it.
    pub fn sampled(
        &mut self,
        bytes_read: usize,
        on_gpu: impl Fn() -> Expr,
        on_cpu: impl Fn(usize) -> f64,
        allowed: f64,
    ) -> Result<()> {
        let result = on_gpu().eval()?;
        check_sample(&result, |place| (on_cpu(place), allowed))?;
        let moved = bytes_read + bytes(&result);
        drop(result);
        self.time(moved, || on_gpu().eval().map(drop))
    }
}
