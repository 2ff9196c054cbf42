//! Comparing and printing single elements, and the digest of results.

use stridewise::{DType, Kind, bf16, f16};

/// An element's value as one real number, or two if it is complex. Only for floats.
fn parts(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    let part = |bytes: &[u8]| match dtype {
        DType::F16 => bytemuck::pod_read_unaligned::<f16>(bytes).to_f64(),
        DType::BF16 => bytemuck::pod_read_unaligned::<bf16>(bytes).to_f64(),
        DType::F64 => bytemuck::pod_read_unaligned(bytes),
        _ => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
    };
    bytes.chunks(if dtype == DType::C64 { 4 } else { dtype.size() }).map(part).collect()
}

pub fn matches(dtype: DType, got: &[u8], want: &[u8], tolerance: f64) -> bool {
    if got == want || dtype.kind() < Kind::Float {
        return got == want;
    }
    let pairs = || parts(dtype, got).into_iter().zip(parts(dtype, want));
    let same = pairs().all(|(got, want)| got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()));
    let real_zeros = dtype != DType::C64 && pairs().all(|pair| pair == (0.0, 0.0));
    let distance = pairs().map(|(got, want)| got - want).fold(0.0, f64::hypot);
    same || (tolerance > 0.0 && !real_zeros && distance <= tolerance)
}

pub fn show(dtype: DType, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
    let spare = 64 - 8 * bytes.len();
    match dtype {
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => ((bits << spare) as i64 >> spare).to_string(),
        _ if dtype.kind() < Kind::Float => bits.to_string(),
        _ => format!(
            "{} ({bits:#x})",
            parts(dtype, bytes).iter().map(|part| format!("{part:e}")).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// FNV-1a, 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digest(pub u64);

impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Digest {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
