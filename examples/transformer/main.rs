//! A small decoder with seeded weights, whose matrix products are a kernel of its own among the library's. It generates
//! tokens with a growing cache, and checks their logits against the CPU.

mod cpu;
mod decoder;
mod product;
mod weights;

use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use decoder::Decoder;
use programs::cli::{self, Result};
use stridewise::Gpu;
use weights::Weights;

const PROMPT: [i64; 7] = [3, 141, 59, 265, 358, 97, 93];
const TEMPERATURE: f64 = 1.5;
/// How far a logit may be from the CPU's. They reach about 8, and each is a long chain of sums in `f32`.
const TOLERANCE: f64 = 1e-4;

fn main() -> ExitCode {
    cli::finish(Gpu::new().map_err(Into::into).and_then(|gpu| generate(&gpu, 40)))
}

/// Generates so many tokens after the prompt.
pub fn generate(gpu: &Gpu, count: usize) -> Result<()> {
    println!("adapter: {}", gpu.adapter());
    let weights = Weights::new(gpu)?;
    let mut decoder = Decoder::new(gpu, &weights)?;
    let (mut text, mut tokens, mut all_logits) = (PROMPT.to_vec(), gpu.tensor(&PROMPT, [PROMPT.len()])?, Vec::new());
    gpu.synchronize()?;

    println!("position  token  dispatches  submissions  compiled        ms");
    for step in 0..count {
        let (before, start) = (gpu.counters(), Instant::now());
        let logits = decoder.forward(&tokens)?;
        tokens = decoder::sample(&logits, TEMPERATURE, step)?;
        let (token, after) = (tokens.item::<i64>()?, gpu.counters());
        let compiled = after.pipelines_compiled - before.pipelines_compiled;
        println!(
            "{:8}  {token:5}  {:10}  {:11}  {compiled:8}  {:8.2}",
            text.len(),
            after.dispatches - before.dispatches,
            after.submissions - before.submissions,
            start.elapsed().as_secs_f64() * 1e3
        );
        if step > 0 && compiled > 0 {
            return Err("a kernel was compiled after the first token".into());
        }
        text.push(token);
        all_logits.extend(logits.to_vec::<f32>()?);
    }

    let wanted = cpu::logits(&weights, &text)?[PROMPT.len() - 1..].concat();
    let errors = all_logits.iter().zip(wanted).map(|(&got, want)| (f64::from(got) - want).abs());
    // A NaN is the largest in this order.
    let worst = errors.max_by(f64::total_cmp).unwrap_or(0.0);
    println!("all {} logits are within {worst:.1e} of the CPU's in f64", all_logits.len());
    if worst <= TOLERANCE { Ok(()) } else { Err(format!("that is more than {TOLERANCE}").into()) }
}
