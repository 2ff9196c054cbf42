//! The decoder's sizes, and its seeded weights.

use stridewise::{DType, Gpu, Result, Tensor};

pub const VOCABULARY: usize = 500;
pub const WIDTH: usize = 96;
pub const HEADS: usize = 4;
pub const HEAD_WIDTH: usize = WIDTH / HEADS;
pub const HIDDEN: usize = 200;
pub const BLOCKS: usize = 3;
/// The most tokens in a text.
pub const CONTEXT: usize = 128;
pub const EPSILON: f64 = 1e-5;
pub const ROTARY_BASE: f64 = 10_000.0;

pub struct Weights {
    /// `[VOCABULARY, WIDTH]`. Its transpose gives the logits.
    pub embedding: Tensor,
    pub blocks: Vec<Block>,
    pub last_norm: Tensor,
}

/// Each matrix is `[inputs, outputs]`.
pub struct Block {
    pub attention_norm: Tensor,
    /// The queries, the keys and the values, side by side.
    pub projections: Tensor,
    pub attention_output: Tensor,
    pub feed_forward_norm: Tensor,
    /// The gates and what they let through, side by side.
    pub up: Tensor,
    pub down: Tensor,
}

impl Weights {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut seeds = 0..;
        let mut normal = |shape: &[usize], mean: f64, deviation: f64| {
            (gpu.normal(shape, seeds.next().unwrap_or(0), DType::F32) * deviation + mean).eval()
        };
        let [narrow, wide] = [WIDTH, HIDDEN].map(|inputs| (inputs as f64).sqrt().recip());
        let block = |_| {
            Ok(Block {
                attention_norm: normal(&[WIDTH], 1.0, 0.1)?,
                projections: normal(&[WIDTH, 3 * WIDTH], 0.0, narrow)?,
                attention_output: normal(&[WIDTH, WIDTH], 0.0, narrow)?,
                feed_forward_norm: normal(&[WIDTH], 1.0, 0.1)?,
                up: normal(&[WIDTH, 2 * HIDDEN], 0.0, narrow)?,
                down: normal(&[HIDDEN, WIDTH], 0.0, wide)?,
            })
        };
        let blocks = (0..BLOCKS).map(block).collect::<Result<_>>()?;
        Ok(Self { blocks, embedding: normal(&[VOCABULARY, WIDTH], 0.0, 0.2)?, last_norm: normal(&[WIDTH], 1.0, 0.1)? })
    }
}
