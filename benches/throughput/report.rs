//! Timing, and the table of results.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstream::println;
use programs::cli::Result;
use programs::output;
use serde::{Deserialize, Serialize};
use stridewise::Gpu;

const BATCHES: usize = 5;
const BATCH_TIME: Duration = Duration::from_millis(25);

/// Milliseconds for one call: the median over batches, each timed by the clock and ended by `finish`.
pub fn time_batches(mut call: impl FnMut() -> Result<()>, mut finish: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut batch = |calls: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        finish()?;
        Ok(start.elapsed() / calls)
    };
    batch(1)?;
    let mut calls = 1;
    for _ in 0..2 {
        calls = (BATCH_TIME.div_duration_f64(batch(calls)?) as u32).clamp(1, 5000);
    }
    Ok(median((0..BATCHES).map(|_| Ok(batch(calls)?.as_secs_f64() * 1e3)).collect::<Result<_>>()?))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[derive(Default, Serialize)]
pub struct Row {
    pub name: String,
    pub group: &'static str,
    pub ms: f64,
    /// The time to compile the kernels of its last result, unless an earlier row has.
    pub compile_ms: Option<f64>,
    /// The time to move its fewest bytes at the copy rate.
    pub limit_ms: Option<f64>,
    /// Percent of the limit.
    pub target: Option<u32>,
    /// The most that it should take on an H100.
    pub target_ms: Option<f64>,
    /// The same work on bare wgpu, and how many times as long we may take.
    pub bare: Option<(f64, f64)>,
    /// The untimed work before it, which the peer does too.
    pub warm_up_ms: u16,
    /// What `benches/pytorch/peers.py` needs to run the same case.
    pub peer: serde_json::Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub adapter: String,
    pub copy_bytes_per_ms: f64,
    pub rows: Vec<serde_json::Value>,
    #[serde(skip)]
    pub filters: Vec<String>,
    #[serde(skip)]
    pub warm_up_ms: u16,
    /// Where the report is saved after each row.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl Report {
    /// Whether a row was asked for, and has yet to be timed.
    pub fn wants(&self, name: &str) -> bool {
        (self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter)))
            && self.rows.iter().all(|row| row["name"] != name)
    }

    /// Milliseconds for one call. An idle GPU lowers its clock, so the call first runs for a while untimed.
    pub fn time(&self, gpu: &Gpu, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(self.warm_up_ms.into()) {
            (0..8).try_for_each(|_| call())?;
            gpu.synchronize()?;
        }
        time_batches(call, || Ok(gpu.synchronize()?))
    }

    pub fn limit_ms(&self, bytes: usize) -> Option<f64> {
        Some(bytes as f64 / self.copy_bytes_per_ms)
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        let mark = |met: bool| if met { "" } else { "  MISSED" };
        let mut line = format!("{:<40} {:>9.4} ms", row.name, row.ms);
        if let Some(share) = row.limit_ms.map(|limit| 100.0 * limit / row.ms) {
            line += &format!(" {share:>5.1}%");
            line.extend(row.target.map(|target| format!("  target {target}%{}", mark(share >= target.into()))));
        }
        line.extend(row.target_ms.map(|most| format!("  target {most} ms on an H100{}", mark(row.ms <= most))));
        if let Some((bare, most)) = row.bare {
            line += &format!(
                "  {:.2} x bare wgpu ({bare:.4} ms), target {most}{}",
                row.ms / bare,
                mark(row.ms <= most * bare)
            );
        }
        line.extend(row.compile_ms.filter(|&ms| ms >= 1.0).map(|ms| format!("  (compiled in {ms:.0} ms)")));
        println!("{line}");
        self.rows.push(serde_json::to_value(Row { warm_up_ms: self.warm_up_ms, ..row })?);
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        self.path.as_ref().map_or(Ok(()), |path| output::write_whole(path, &serde_json::to_vec_pretty(self)?))
    }
}
