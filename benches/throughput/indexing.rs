//! Counting, picking, joining, and several outputs in place. `benches/pytorch/indexing.py` has each row under the same
//! name.

use programs::cli::Result;
use stridewise::DType::{self, F16, F32, F64, I32, U8};
use stridewise::{Expr, Gpu, Tensor};

use crate::data::Values::{Activations, Nibbles, Positive, Shares};
use crate::data::{Operand, stored_as};
use crate::report::{Report, Row};
use crate::workloads;

struct Bench<'a> {
    gpu: &'a Gpu,
    report: &'a mut Report,
    side: usize,
}

/// Adds the row with this name.
type Measure = fn(&mut Bench<'_>, &str) -> Result<()>;

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let mut bench = Bench { gpu, report, side };
    let rows: [(&str, Measure); 13] = [
        ("causal mask", |bench, name| bench.causal_mask(name)),
        ("arange f32", |bench, name| bench.arange(name)),
        ("linspace f32", |bench, name| bench.linspace(name)),
        ("4-bit table times a scale, f16", |bench, name| bench.table(name)),
        ("picked rows times a scale, f32", |bench, name| bench.picked_rows(name, F32)),
        ("picked rows times a scale, f16", |bench, name| bench.picked_rows(name, F16)),
        ("concat of halves of rows, f32", |bench, name| bench.concat(name, F32, bench.side / 2)),
        ("concat of odd rows, f16", |bench, name| bench.concat(name, F16, bench.side / 2 - 1)),
        ("concat of rows of 64, f16", |bench, name| bench.concat(name, F16, 64)),
        ("stack of pairs, f16", |bench, name| bench.stack(name, F16, 2)),
        ("stack of planes to pixels, u8", |bench, name| bench.stack(name, U8, 3)),
        ("AdamW in one buffer", |bench, name| bench.adamw(name, bench.side * bench.side / 4)),
        ("AdamW in one buffer, odd length", |bench, name| bench.adamw(name, bench.side * bench.side / 4 - 1)),
    ];
    for (name, row) in rows {
        if bench.report.wants(name) {
            row(&mut bench, name)?;
        }
    }
    Ok(())
}

impl Bench<'_> {
    /// Checks some thousands of elements of a result against `on_cpu` of their row-major place, and then times it.
    fn row(
        &mut self,
        name: &str,
        bytes_read: usize,
        on_gpu: impl Fn() -> stridewise::Result<Tensor>,
        on_cpu: impl Fn(usize) -> f64,
    ) -> Result<()> {
        let result = on_gpu()?;
        let (dtype, step) = (result.dtype(), (result.len() / 4099) | 1);
        let sample = result.reshape([result.len()])?.slice_step(0, .., step)?.cast(F64).eval()?.to_vec::<f64>()?;
        let is_wrong = |&(place, got): &(usize, f64)| got != stored_as(dtype, on_cpu(place));
        if let Some((place, got)) = (0..).step_by(step).zip(sample).find(is_wrong) {
            return Err(format!("{name}: element {place} is {got}, not {}", on_cpu(place)).into());
        }
        self.time(name, bytes_read + result.len() * dtype.size(), || on_gpu().map(drop))
    }

    fn time(&mut self, name: &str, bytes: usize, call: impl Fn() -> stridewise::Result<()>) -> Result<()> {
        let (ms, limit_ms) = (self.report.time(self.gpu, || Ok(call()?))?, self.report.limit_ms(bytes));
        let peer = serde_json::json!({"name": name, "side": self.side});
        self.report.add(Row { name: name.into(), group: "indexing", ms, limit_ms, peer, ..Row::default() });
        Ok(())
    }

    fn causal_mask(&mut self, name: &str) -> Result<()> {
        let (gpu, tokens) = (self.gpu, self.side / 8);
        let scores = Operand::dense(F32, &[64, tokens, tokens]).upload(gpu, 1)?;
        let index = |axis| gpu.iota([tokens, tokens], axis, I32);
        let on_cpu = |place: usize| match [place / tokens / tokens, place / tokens % tokens, place % tokens] {
            [_, row, column] if row < column => f64::NEG_INFINITY,
            index => scores.at(&index),
        };
        let on_gpu = || index(0).ge(index(1)).select(&scores.tensor, f32::NEG_INFINITY).eval();
        self.row(name, 4 * scores.tensor.len(), on_gpu, on_cpu)
    }

    fn arange(&mut self, name: &str) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        self.row(name, 0, || gpu.arange(0, count, 1, F32).eval(), |place| place as f64)
    }

    fn linspace(&mut self, name: &str) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        let step = 2.0 / (count - 1) as f64;
        self.row(name, 0, || gpu.linspace(-1, 1, count, F32).eval(), |place| place as f64 * step - 1.0)
    }

    fn table(&mut self, name: &str) -> Result<()> {
        let (gpu, blocks) = (self.gpu, self.side * self.side / 16);
        let packed = Operand::dense(U8, &[blocks, 16, 1]).upload(gpu, 1)?;
        let shifts = Operand::dense(U8, &[2]).values(Nibbles).upload(gpu, 2)?;
        let table = Operand::dense(F16, &[16]).values(Activations).upload(gpu, 3)?;
        let scales = Operand::dense(F16, &[blocks, 1, 1]).values(Shares).upload(gpu, 4)?;
        let codes = || (&packed.tensor >> &shifts.tensor) & 15;
        let on_cpu = |place: usize| {
            let code = packed.at(&[place / 32, place / 2 % 16, 0]) as usize >> (place % 2 * 4) & 15;
            table.at(&[code]) * scales.at(&[place / 32, 0, 0])
        };
        self.row(name, 18 * blocks, || (Expr::from(&table.tensor).take(0, codes(), 0) * &scales.tensor).eval(), on_cpu)
    }

    fn picked_rows(&mut self, name: &str, dtype: DType) -> Result<()> {
        let side = self.side;
        let source = Operand::dense(dtype, &[side, side]).upload(self.gpu, 1)?;
        let mut rows: Vec<_> = (0..side as i64).collect();
        fastrand::Rng::with_seed(2).shuffle(&mut rows);
        let indices = self.gpu.tensor(&rows, [side])?;
        let on_gpu = || (Expr::from(&source.tensor).take(0, &indices, 0) * 1.5).eval();
        let on_cpu = |place: usize| source.at(&[rows[place / side] as usize, place % side]) * 1.5;
        self.row(name, side * side * dtype.size(), on_gpu, on_cpu)
    }

    fn concat(&mut self, name: &str, dtype: DType, width: usize) -> Result<()> {
        let part = Operand::dense(dtype, &[self.side * self.side / 2 / width, width]);
        let parts = [part.upload(self.gpu, 1)?, part.upload(self.gpu, 2)?];
        let on_gpu = || Tensor::concat(1, parts.iter().map(|part| &part.tensor));
        let on_cpu = |place: usize| parts[place / width % 2].at(&[place / width / 2, place % width]);
        self.row(name, 2 * parts[0].tensor.len() * dtype.size(), on_gpu, on_cpu)
    }

    fn stack(&mut self, name: &str, dtype: DType, count: usize) -> Result<()> {
        let plane = Operand::dense(dtype, &[self.side * self.side]);
        let planes =
            (1..).take(count).map(|seed| plane.upload(self.gpu, seed)).collect::<stridewise::Result<Vec<_>>>()?;
        let on_gpu = || Tensor::stack(1, planes.iter().map(|plane| &plane.tensor));
        let bytes = count * planes[0].tensor.len() * dtype.size();
        self.row(name, bytes, on_gpu, |place| planes[place % count].at(&[place / count]))
    }

    fn adamw(&mut self, name: &str, length: usize) -> Result<()> {
        let flat = Operand::dense(F32, &[4, length]).values(Positive).upload(self.gpu, 1)?.tensor;
        let [p, g, m, v] = [0, 1, 2, 3].map(|part| flat.index_axis(0, part));
        let (p, g, m, v) = (p?, g?, m?, v?);
        let updates = || workloads::adamw(&[&p, &g, &m, &v]);
        let apart = Expr::eval_all(updates())?;
        let step = || Expr::eval_all_into(updates().into_iter().zip([&m, &v, &p]));
        step()?;
        for (want, got) in apart.into_iter().zip([&m, &v, &p]) {
            if want.ne(got).eval()?.to_vec::<bool>()?.contains(&true) {
                return Err(format!("{name}: the results differ from those that are not in place").into());
            }
        }
        self.time(name, 7 * 4 * length, step)
    }
}
