//! The decoder on the GPU. Its matrix products are our own kernel's, and all else is the library's.

use std::ops::Range;

use stridewise::{Axes, DType, Expr, Gpu, Order, Result, Tensor};

use super::product::Product;
use super::weights::{Block, CONTEXT, EPSILON, HEAD_WIDTH, HEADS, HIDDEN, ROTARY_BASE, WIDTH, Weights};

/// A head's channels are two halves, and the rotary embedding turns each channel with its twin in the other half.
const HALF: usize = HEAD_WIDTH / 2;

pub struct Decoder<'a> {
    gpu: Gpu,
    weights: &'a Weights,
    product: Product,
    /// The cosines and the sines for each position, `[CONTEXT, 1, 2, HALF]`. The first half's sines are negated.
    rotary: Vec<Tensor>,
    /// For each block, the keys and the values, `[CONTEXT, HEADS, HEAD_WIDTH]`. With the positions first, the part that
    /// is filled stays contiguous as it grows.
    caches: Vec<[Tensor; 2]>,
    /// How many tokens the caches hold.
    length: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(gpu: &Gpu, weights: &'a Weights) -> Result<Self> {
        let count = |axis| gpu.iota([CONTEXT, 1, 2, HALF], axis, DType::F64);
        let angles = count(0) * (count(3) * (-ROTARY_BASE.ln() / HALF as f64)).exp() * (count(2) * 2 - 1);
        let rotary = Expr::eval_all([angles.clone().cos(), angles.sin()].map(|table| table.cast(DType::F32)))?;
        let cache = || gpu.empty([CONTEXT, HEADS, HEAD_WIDTH], DType::F32);
        let caches = weights.blocks.iter().map(|_| Ok([cache()?, cache()?])).collect::<Result<_>>()?;
        Ok(Self { gpu: gpu.clone(), weights, product: Product::new(gpu)?, rotary, caches, length: 0 })
    }

    /// Appends tokens to the text, and gives the logits `[1, VOCABULARY]` of the token after them.
    pub fn forward(&mut self, tokens: &Tensor) -> Result<Tensor> {
        let (Weights { embedding, blocks, last_norm }, new) = (self.weights, self.length..self.length + tokens.len());
        let mut x = embedding.take(0, tokens, 0)?;
        for (block, cache) in blocks.iter().zip(&self.caches) {
            x = (self.attend(block, cache, &x, &new)? + x).eval()?;
            x = (self.feed_forward(block, &x)? + x).eval()?;
        }
        self.length = new.end;
        self.product.of(&norm(&x.slice(0, new.len() - 1..)?, last_norm)?, &embedding.transpose(0, 1)?)
    }

    fn attend(&self, block: &Block, [keys, values]: &[Tensor; 2], x: &Tensor, new: &Range<usize>) -> Result<Tensor> {
        let projected = self.product.of(&norm(x, &block.attention_norm)?, &block.projections)?;
        let part = |index| projected.reshape([new.len(), 3, HEADS, HEAD_WIDTH])?.index_axis(1, index);
        let queries = self.gpu.empty([new.len(), HEADS, HEAD_WIDTH], DType::F32)?;
        Expr::eval_all_into([
            (self.rotate(&part(0)?, new)?, &queries),
            (self.rotate(&part(1)?, new)?, &keys.slice(0, new.clone())?),
            (part(2)?.into(), &values.slice(0, new.clone())?),
        ])?;

        let by_head = |tensor: &Tensor| tensor.transpose(0, 1);
        let [keys, values] = [keys, values].map(|cache| by_head(&cache.slice(0, ..new.end)?));
        let scores = self.product.batched(&by_head(&queries)?, &keys?.transpose(1, 2)?)?;
        let position = |axis| self.gpu.iota([new.len(), new.end], axis, DType::I32);
        let is_visible = position(1).le(position(0) + new.start);
        let shares = is_visible.select(scores / (HEAD_WIDTH as f64).sqrt(), f64::NEG_INFINITY).softmax(Axes::LAST);
        let mixed = self.product.batched(&shares.eval()?, &values?)?;
        self.product.of(&by_head(&mixed)?.contiguous()?.reshape([new.len(), WIDTH])?, &block.attention_output)
    }

    /// The rotary embedding of `x` `[positions, HEADS, HEAD_WIDTH]`.
    fn rotate(&self, x: &Tensor, positions: &Range<usize>) -> Result<Expr> {
        let [cos, sin] = [0, 1].map(|table| self.rotary[table].slice(0, positions.clone()));
        let halves = x.reshape([positions.len(), HEADS, 2, HALF])?;
        Ok((&halves * cos? + halves.flip(2)? * sin?).reshape(x.shape()))
    }

    fn feed_forward(&self, block: &Block, x: &Tensor) -> Result<Tensor> {
        let up = self.product.of(&norm(x, &block.feed_forward_norm)?, &block.up)?;
        self.product.of(&(up.slice(1, ..HIDDEN)?.silu() * up.slice(1, HIDDEN..)?).eval()?, &block.down)
    }
}

fn norm(x: &Tensor, weight: &Tensor) -> Result<Tensor> {
    (x.rms_norm(Axes::LAST, EPSILON) * weight).eval()
}

/// Draws a token for each row of logits, from among the 40 likeliest.
pub fn sample(logits: &Tensor, temperature: f64, seed: usize) -> Result<Tensor> {
    let best = logits.top_k(1, 40, Order::Descending);
    let totals = (best.values / temperature).softmax(1).cumsum(1);
    // Rounding may leave the last total short of 1.
    let draws = logits.gpu().uniform([logits.shape()[0], 1], seed, DType::F32) * totals.clone().max(Axes::kept(1));
    best.indices.take_along_axis(1, totals.gt(draws).argmax(Axes::kept(1)), 0).squeeze(1).eval()
}
