//! Counting, picking, joining, and several outputs in place. `benches/pytorch/indexing.py` has each row under the same
//! name.

use programs::cli::Result;
use stridewise::DType::{self, F16, F32, I32, U8};
use stridewise::{Expr, Gpu, Tensor};

use crate::data::Values::{Activations, Nibbles, Positive, Shares};
use crate::data::{Operand, stored_as};
use crate::named::{Bench, Measure, bytes, check_sample};
use crate::report::Report;
use crate::workloads;

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let rows: [(&str, Measure<'_>); 13] = [
        ("causal mask", &|it| it.causal_mask()),
        ("arange f32", &|it| it.arange()),
        ("linspace f32", &|it| it.linspace()),
        ("4-bit table times a scale, f16", &|it| it.table()),
        ("picked rows times a scale, f32", &|it| it.picked_rows(F32)),
        ("picked rows times a scale, f16", &|it| it.picked_rows(F16)),
        ("concat of halves of rows, f32", &|it| it.concat(F32, side / 2)),
        ("concat of odd rows, f16", &|it| it.concat(F16, side / 2 - 1)),
        ("concat of rows of 64, f16", &|it| it.concat(F16, 64)),
        ("stack of pairs, f16", &|it| it.stack(F16, 2)),
        ("stack of planes to pixels, u8", &|it| it.stack(U8, 3)),
        ("AdamW in one buffer", &|it| it.adamw(side * side / 4)),
        ("AdamW in one buffer, odd length", &|it| it.adamw(side * side / 4 - 1)),
    ];
    Bench::run_all(gpu, report, ("indexing", side), &rows)
}

impl Bench<'_> {
    /// Checks that a sample of a result has the CPU's bits, and then times it.
    fn exact(
        &mut self,
        bytes_read: usize,
        on_gpu: impl Fn() -> stridewise::Result<Tensor>,
        on_cpu: impl Fn(usize) -> f64,
    ) -> Result<()> {
        let result = on_gpu()?;
        check_sample(&result, |place| (stored_as(result.dtype(), on_cpu(place)), 0.0))?;
        self.time(bytes_read + bytes(&result), || on_gpu().map(drop))
    }

    fn causal_mask(&mut self) -> Result<()> {
        let (gpu, tokens) = (self.gpu, self.side / 8);
        let scores = Operand::dense(F32, &[64, tokens, tokens]).upload(gpu, 1)?;
        let index = |axis| gpu.iota([tokens, tokens], axis, I32);
        let on_cpu = |place: usize| match [place / tokens / tokens, place / tokens % tokens, place % tokens] {
            [_, row, column] if row < column => f64::NEG_INFINITY,
            index => scores.at(&index),
        };
        let on_gpu = || index(0).ge(index(1)).select(&scores.tensor, f32::NEG_INFINITY).eval();
        self.exact(4 * scores.tensor.len(), on_gpu, on_cpu)
    }

    fn arange(&mut self) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        self.exact(0, || gpu.arange(0, count, 1, F32).eval(), |place| place as f64)
    }

    fn linspace(&mut self) -> Result<()> {
        let (gpu, count) = (self.gpu, self.side * self.side);
        let step = 2.0 / (count - 1) as f64;
        self.exact(0, || gpu.linspace(-1, 1, count, F32).eval(), |place| place as f64 * step - 1.0)
    }

    fn table(&mut self) -> Result<()> {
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
        self.exact(18 * blocks, || (Expr::from(&table.tensor).take(0, codes(), 0) * &scales.tensor).eval(), on_cpu)
    }

    fn picked_rows(&mut self, dtype: DType) -> Result<()> {
        let side = self.side;
        let source = Operand::dense(dtype, &[side, side]).upload(self.gpu, 1)?;
        let mut rows: Vec<_> = (0..side as i64).collect();
        fastrand::Rng::with_seed(2).shuffle(&mut rows);
        let indices = self.gpu.tensor(&rows, [side])?;
        let on_gpu = || (Expr::from(&source.tensor).take(0, &indices, 0) * 1.5).eval();
        let on_cpu = |place: usize| source.at(&[rows[place / side] as usize, place % side]) * 1.5;
        self.exact(side * side * dtype.size(), on_gpu, on_cpu)
    }

    fn concat(&mut self, dtype: DType, width: usize) -> Result<()> {
        let part = Operand::dense(dtype, &[self.side * self.side / 2 / width, width]);
        let parts = [part.upload(self.gpu, 1)?, part.upload(self.gpu, 2)?];
        let on_gpu = || Tensor::concat(1, parts.iter().map(|part| &part.tensor));
        let on_cpu = |place: usize| parts[place / width % 2].at(&[place / width / 2, place % width]);
        self.exact(2 * parts[0].tensor.len() * dtype.size(), on_gpu, on_cpu)
    }

    fn stack(&mut self, dtype: DType, count: usize) -> Result<()> {
        let plane = Operand::dense(dtype, &[self.side * self.side]);
        let planes =
            (1..).take(count).map(|seed| plane.upload(self.gpu, seed)).collect::<stridewise::Result<Vec<_>>>()?;
        let on_gpu = || Tensor::stack(1, planes.iter().map(|plane| &plane.tensor));
        let bytes = count * planes[0].tensor.len() * dtype.size();
        self.exact(bytes, on_gpu, |place| planes[place % count].at(&[place / count]))
    }

    fn adamw(&mut self, length: usize) -> Result<()> {
        let flat = Operand::dense(F32, &[4, length]).values(Positive).upload(self.gpu, 1)?.tensor;
        let [p, g, m, v] = [0, 1, 2, 3].map(|part| flat.index_axis(0, part));
        let (p, g, m, v) = (p?, g?, m?, v?);
        let updates = || workloads::adamw(&[&p, &g, &m, &v]);
        let apart = Expr::eval_all(updates())?;
        let step = || Expr::eval_all_into(updates().into_iter().zip([&m, &v, &p]));
        step()?;
        for (want, got) in apart.into_iter().zip([&m, &v, &p]) {
            if want.ne(got).eval()?.to_vec::<bool>()?.contains(&true) {
                return Err("the results differ from those that are not in place".into());
            }
        }
        self.time(7 * 4 * length, step)
    }
}
