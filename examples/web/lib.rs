//! The library in a browser: `scripts/web` builds this and serves `index.html`.

#![cfg(target_family = "wasm")]

mod detector;

use conformance::Report;
use programs::picture;
use stridewise::interop::{self, wgpu};
use stridewise::{Gpu, ShaderFeature};
use wasm_bindgen::prelude::*;

/// A device, for the page's script.
#[wasm_bindgen]
pub struct Demo(Gpu);

#[wasm_bindgen]
impl Demo {
    /// Opens the browser's adapter.
    pub async fn open() -> Result<Demo, JsError> {
        // The conformance cases are small, and should try the kernels of large tensors.
        Ok(Self(Gpu::builder().specialise_small(true).shader_features(ShaderFeature::ALL).build_async().await?))
    }

    /// A second `Gpu` on the same device, as an application would make one on its own.
    pub fn adopt(&self) -> Result<Demo, JsError> {
        Ok(Self(interop::adopt(
            Gpu::builder().specialise_small(true),
            interop::device(&self.0),
            interop::queue(&self.0),
        )?))
    }

    /// What the device's floats are trusted with, as far as that is known.
    pub fn float_features(&self) -> String {
        format!("{:?}", self.0.float_features())
    }

    /// The adapter and its backend.
    pub fn adapter(&self) -> String {
        self.0.adapter().to_string()
    }

    /// A picture to start with, as RGBA.
    pub fn sample(width: usize, height: usize) -> Vec<u8> {
        picture::sample(width, height)
    }

    /// Runs the `image` example's kernels on RGBA pixels.
    pub async fn keep_warm_colours(&self, pixels: Vec<u8>, width: usize, height: usize) -> Result<Vec<u8>, JsError> {
        let rgba = self.0.tensor(&pixels, [height, width, 4])?;
        picture::keep_warm_colours(&rgba)?;
        Ok(rgba.read().await?)
    }

    /// RGBA pixels, fitted into a square.
    pub async fn letterbox(
        &self,
        pixels: Vec<u8>,
        width: usize,
        height: usize,
        side: usize,
    ) -> Result<Vec<u8>, JsError> {
        Ok(picture::letterbox(&self.0.tensor(&pixels, [height, width, 4])?, side).eval()?.read().await?)
    }

    /// The edges in RGBA pixels, found by a kernel of our own.
    pub async fn edges(&self, pixels: Vec<u8>, width: usize, height: usize) -> Result<Vec<u8>, JsError> {
        Ok(picture::edges(&self.0.tensor(&pixels, [height, width, 4])?)?.read().await?)
    }

    /// Runs one workgroup of a kernel whose binding `words` is all but the first and the last of some bytes.
    pub async fn run_kernel(&self, wgsl: String, bytes: Vec<u8>) -> Result<Vec<u8>, JsError> {
        let all = self.0.tensor(&bytes, [bytes.len()])?;
        self.0.kernel(&wgsl)?.call().tensor("words", &all.slice(0, 1..all.len().max(2) - 1)?).dispatch([1, 1, 1])?;
        Ok(all.read().await?)
    }

    /// Whether kernels may use subgroups.
    pub fn has_subgroups(&self) -> bool {
        self.0.shader_features().contains(&ShaderFeature::Subgroups)
    }

    /// The adapter's own name, which most browsers keep to themselves.
    pub fn adapter_name(&self) -> String {
        self.0.adapter().name.clone()
    }

    /// The mean red, green and blue of each column of RGBA pixels.
    pub async fn column_means(&self, pixels: Vec<u8>, width: usize, height: usize) -> Result<Vec<f32>, JsError> {
        let rgb = self.0.tensor(&pixels, [height, width, 4])?.slice(2, ..3)?;
        Ok(rgb.mean(0).eval()?.read().await?)
    }

    /// The left, top, width, height and score of each warm patch in RGBA pixels, best first.
    pub async fn find_warm_patches(&self, pixels: Vec<u8>, width: usize, height: usize) -> Result<Vec<f32>, JsError> {
        Ok(detector::find_warm_patches(&self.0.tensor(&pixels, [height, width, 4])?).await?.read().await?)
    }

    /// Tries the device's traversals and arithmetic.
    pub async fn check(&self) -> Result<(), JsError> {
        Ok(self.0.check_async().await?)
    }

    /// Records `x = (x + 1) * 2`, applies it to 1 by a run and then through an encoder, and gives `x`.
    pub async fn replay(&self) -> Result<i32, JsError> {
        let (gpu, x) = (&self.0, self.0.tensor(&[1], [])?);
        let recording = gpu.record(|| x.assign((&x + 1).eval()? * 2))?;
        recording.run()?;
        x.read_item::<i32>().await?;
        let mut encoder = interop::device(gpu).create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        interop::encode(&recording, &mut encoder)?;
        drop(recording);
        interop::queue(gpu).submit([encoder.finish()]);
        Ok(x.read_item().await?)
    }

    /// Runs one suite of conformance cases, and gives what `conformance` prints for it.
    pub async fn run_suite(
        &self,
        total: &mut Total,
        name: String,
        lines: String,
        blob: Vec<u8>,
        every: usize,
    ) -> String {
        total.0.add_suite(&name, conformance::run_suite(&self.0, &lines, &blob, every.max(1)).await)
    }
}

/// The results of the suites so far.
#[wasm_bindgen]
#[derive(Default)]
pub struct Total(Report);

#[wasm_bindgen]
impl Total {
    /// No suites yet.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// The last lines that `conformance` prints.
    pub fn summary(&self) -> String {
        self.0.to_string()
    }
}
