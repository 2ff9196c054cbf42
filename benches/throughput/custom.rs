//! What a kernel of the caller's costs: the host's time for a call, and the copies of a view that is not aligned.

use programs::cli::Result;
use stridewise::{DType, Gpu, Tensor};

use crate::report::{Report, Row};

const WGSL: &str = "
    @group(0) @binding(0) var<storage, read> x: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> y: array<vec4f>;
    @group(0) @binding(2) var<uniform> a: f32;

    @compute @workgroup_size(256)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        let at = id.y * 256 + id.x;
        if at < arrayLength(&y) { y[at] = a * x[at]; }
    }";

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let (kernel, large) = (gpu.kernel(WGSL)?, (side * side / 8).min(gpu.limits().binding_bytes as usize / 4));
    for (what, len, starts) in [
        ("1,024 floats", 1024, [0, 0]),
        ("1,024 floats, both unaligned", 1024, [1, 1]),
        ("large", large, [0, 0]),
        ("large, input unaligned", large, [1, 0]),
        ("large, output unaligned", large, [0, 1]),
    ] {
        let name = format!("own kernel: {what}");
        if report.wants(&name) {
            let view = |start: usize| -> stridewise::Result<Tensor> {
                gpu.uniform([start + len], 1, DType::F32).eval()?.slice(0, start..)
            };
            let (x, y) = (view(starts[0])?, view(starts[1])?);
            let call = || kernel.call().tensor("x", &x).tensor("y", &y).uniform("a", &2f32);
            let ms = report.time(gpu, || Ok(call().dispatch([1, len / 1024, 1])?))?;
            if y.ne(&x * 2).any(0).eval()?.item()? {
                return Err(format!("{name}: the result is wrong").into());
            }
            report.add(Row { name, group: "runtime", ms, limit_ms: report.limit_ms(8 * len), ..Row::default() })?;
        }
    }
    Ok(())
}
