//! What a device's own floats can be trusted with, and the optional parts of WGSL.

use crate::types::named_enum;

/// What a GPU's own floats do as IEEE 754 says, beyond the little that the library needs of every device.
///
/// No shading language promises any of these, so a [`Gpu`](crate::Gpu) probes for them when it is opened. Each shortens
/// the kernels of large tensors, and none changes a result: without it, the same bits come from integer code.
///
/// ```
/// # use stridewise::{FloatFeatures, Gpu};
/// let gpu = Gpu::builder().float_features(FloatFeatures::NONE).build()?;
/// assert!(!gpu.float_features().fma);
/// assert_eq!((gpu.full([1], 1f32)? / 3).eval()?.item::<f32>()?, 1.0 / 3.0);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FloatFeatures {
    /// Sums, products and rounding to whole numbers are right for infinities, NaN and the signs of zeros.
    pub special_values: bool,
    /// Conversions between `f16` and `f32` are right for all values, and round to nearest.
    pub f16_conversion: bool,
    /// A fused multiply-add rounds only once, which gives quick ways to divide and to take roots.
    pub fma: bool,
    /// The compiler never splits a fused multiply-add. So each sum and product can be one, and needs no further
    /// instruction to keep it apart from the next. A device has this only beside all the other features.
    pub fma_steps: bool,
}

impl FloatFeatures {
    /// Every feature.
    pub const ALL: Self = Self { special_values: true, f16_conversion: true, fma: true, fma_steps: true };

    /// No feature, which leaves the portable form of each kernel.
    pub const NONE: Self = Self { special_values: false, f16_conversion: false, fma: false, fma_steps: false };

    /// The features that both have.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            special_values: self.special_values && other.special_values,
            f16_conversion: self.f16_conversion && other.f16_conversion,
            fma: self.fma && other.fma,
            fma_steps: self.fma_steps && other.fma_steps,
        }
    }
}

named_enum! {
    /// An optional part of WGSL, for [your own kernels](crate::Kernel). The library's kernels use none.
    /// [`GpuBuilder::shader_features`](crate::GpuBuilder::shader_features) requests them.
    ///
    /// ```
    /// # use stridewise::{Gpu, ShaderFeature};
    /// let gpu = Gpu::builder().shader_features(ShaderFeature::ALL).build()?;
    /// gpu.shader_features().iter().for_each(|feature| println!("this adapter has {feature}"));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub enum ShaderFeature: "shader feature" {
        /// The type `f16`, after `enable f16;`.
        F16 = "f16",
        /// The type `f64`, which with wgpu 31 needs `enable wgpu_f64;`. Only Vulkan has it.
        F64 = "f64",
        /// The types `i16` and `u16`, after `enable wgpu_int16;`. Browsers lack them.
        I16 = "i16",
        /// The types `i64` and `u64`. Browsers lack them.
        I64 = "i64",
        /// The type `atomic<f32>`. Browsers lack it.
        F32Atomics = "f32_atomics",
        /// Subgroup operations, such as `subgroupAdd`, with or without `enable subgroups;`.
        Subgroups = "subgroups",
    }
}
