"""What a measurement is, and how its WGSL runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from mpmath import mp

mp.prec = 128
Array = Any
# The errors of some samples, then their operands.
Errors = Iterator[tuple[Array, ...]]
# The unit of each error, and its limit: the bound in the comments or, where they give none, in docs/guarantees.md.
Measurements = dict[str, tuple[str, float, Callable[[], Errors]]]
ULP, WIDE, NORM, WRONG = "ULP", "* 2^-64, relative", "* 2^-24, in norm", "in a million wrong"

# How many samples are held against mpmath, and how many against NumPy's f64, which is enough for 32-bit results.
FEW, MANY = 2**18, 2**24
BATCH = 2**21
NUMBERS = Path(__file__).parents[2] / "wgsl/numbers"
KERNEL = """
struct Params { zero: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> rows: array<vec4u>;

var<private> skew: u32;
fn skewed(estimate: f32) -> f32 { return bitcast<f32>(bitcast<u32>(estimate) + skew); }

fn from_quotient(a: FastQuotient) -> vec4u { return vec4u(a.bits, a.doubt, 0u, 0u); }
fn from_real64(a: Real64) -> vec4u { return vec4u(a.significand, u32(a.exponent), 0u); }
fn from_logarithm(a: Logarithm64) -> vec4u { return vec4u(a.size.xyz, u32(a.scale)); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    skew = (id.x & 1u) * 4u - 2u;
    let v = rows[id.x];
    rows[id.x] = vec4u(EXPRESSION) + params.zero;
}
"""


@cache
def declarations() -> dict[str, str]:
    """The arithmetic by name, with each of the hardware's reciprocals and roots moved 2 ULP up or down."""
    text = re.sub(r"//.*", "", "\n".join(path.read_text() for path in sorted(NUMBERS.glob("*.wgsl"))))
    text, estimates = re.subn(r"1\.0 / [\w<>]+\(d\)|sqrt\(f32\(n\)\)", r"skewed(\g<0>)", text)
    assert estimates == 3, "the estimates in hardware.wgsl have changed their form"
    pieces = re.split(r"^(?=(?:fn|const|struct) (\w+))", text, flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2]))


def linked(kernel: str) -> str:
    """The kernel, and the declarations that it needs."""
    unused, texts = dict(declarations()), [kernel]
    for text in texts:
        texts.extend(unused.pop(name) for name in re.findall(r"\w+", text) if name in unused)
    return "".join(texts)


@cache
def compiled(expression: str) -> Any:
    device = wgpu.utils.get_default_device()
    module = device.create_shader_module(code=linked(KERNEL.replace("EXPRESSION", expression)))
    return device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": "main"})


def run(expression: str, dtype: type, *operands: Array) -> Array:
    """Evaluates up to four words for each sample, whose operands fill `v`. Returns them as columns of `dtype`."""
    words = np.hstack([operand.view(np.uint32).reshape(len(operand), -1) for operand in operands])
    rows = np.pad(words, ((0, 0), (0, 4 - words.shape[1])))
    device, pipeline = wgpu.utils.get_default_device(), compiled(expression)
    zero = device.create_buffer(size=16, usage="UNIFORM")
    data = device.create_buffer_with_data(data=rows, usage="STORAGE|COPY_SRC")
    entries = [{"binding": index, "resource": {"buffer": buffer}} for index, buffer in enumerate([zero, data])]
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    work.dispatch_workgroups(len(rows) // 64)
    work.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(data), dtype).reshape(len(rows), -1).T
