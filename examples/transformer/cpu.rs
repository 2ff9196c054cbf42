//! The same decoder in plain Rust, in `f64` and with no cache.

use stridewise::{Result, Tensor};

use super::weights::{EPSILON, HEAD_WIDTH, HIDDEN, ROTARY_BASE, WIDTH, Weights};

type Rows = Vec<Vec<f64>>;

/// The logits that follow each token of a text.
pub fn logits(weights: &Weights, text: &[i64]) -> Result<Rows> {
    let embedding = read(&weights.embedding)?;
    let mut x: Rows = text.iter().map(|&token| embedding[token as usize].clone()).collect();
    for block in &weights.blocks {
        let mut projected = product(&norm(&x, &block.attention_norm)?, &block.projections)?;
        for (position, row) in projected.iter_mut().enumerate() {
            row[..2 * WIDTH].chunks_mut(HEAD_WIDTH).for_each(|head| rotate(head, position));
        }
        let mixed = (1..=text.len()).map(|length| attend(&projected[..length])).collect();
        add(&mut x, product(&mixed, &block.attention_output)?);

        let up = product(&norm(&x, &block.feed_forward_norm)?, &block.up)?;
        let gated = |row: &Vec<f64>| (0..HIDDEN).map(|i| row[i] / (1.0 + (-row[i]).exp()) * row[HIDDEN + i]).collect();
        add(&mut x, product(&up.iter().map(gated).collect(), &block.down)?);
    }
    product(&norm(&x, &weights.last_norm)?, &weights.embedding.transpose(0, 1)?)
}

/// What the last position gathers from all, given the query, the key and the value of each.
fn attend(projected: &[Vec<f64>]) -> Vec<f64> {
    let mut mixed = vec![0.0; WIDTH];
    for first in (0..WIDTH).step_by(HEAD_WIDTH) {
        let query = &projected[projected.len() - 1][first..][..HEAD_WIDTH];
        let power = |row: &Vec<f64>| (dot(query, &row[WIDTH + first..]) / (HEAD_WIDTH as f64).sqrt()).exp();
        let total: f64 = projected.iter().map(power).sum();
        for row in projected {
            let share = power(row) / total;
            (first..first + HEAD_WIDTH).for_each(|i| mixed[i] += share * row[2 * WIDTH + i]);
        }
    }
    mixed
}

fn rotate(head: &mut [f64], position: usize) {
    let half = head.len() / 2;
    for i in 0..half {
        let (sin, cos) = (position as f64 * ROTARY_BASE.powf(-(i as f64) / half as f64)).sin_cos();
        (head[i], head[half + i]) = (head[i] * cos - head[half + i] * sin, head[i] * sin + head[half + i] * cos);
    }
}

fn norm(x: &Rows, weight: &Tensor) -> Result<Rows> {
    let weight = read(weight)?.concat();
    let normed = |row: &Vec<f64>| {
        let rms = (dot(row, row) / WIDTH as f64 + EPSILON).sqrt();
        row.iter().zip(&weight).map(|(x, weight)| x / rms * weight).collect()
    };
    Ok(x.iter().map(normed).collect())
}

fn product(x: &Rows, matrix: &Tensor) -> Result<Rows> {
    let columns = read(&matrix.transpose(0, 1)?)?;
    Ok(x.iter().map(|row| columns.iter().map(|column| dot(row, column)).collect()).collect())
}

fn add(x: &mut Rows, change: Rows) {
    x.iter_mut().flatten().zip(change.concat()).for_each(|(x, change)| *x += change);
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn read(tensor: &Tensor) -> Result<Rows> {
    let elements: Vec<_> = tensor.to_vec::<f32>()?.into_iter().map(f64::from).collect();
    Ok(elements.chunks(tensor.shape()[tensor.rank() - 1]).map(Vec::from).collect())
}
