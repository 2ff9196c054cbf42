"""Measures the errors that the comments in wgsl/numbers quote: python accuracy.py [FUNCTION]...

It runs the WGSL itself, so it reaches helpers that no operation exposes, and fails if an error passes its limit.
Every adapter gives the same figures, but for the share of quotients in doubt. It takes a few minutes, and needs
Python 3.11 with mpmath==1.4.1, numpy==2.4.6 and wgpu==0.33.0.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from mpmath import mp, mpc, mpf

mp.prec = 128
Array = Any
Draw = Callable[[int], Any]
# The errors of some samples, then their operands.
Errors = Iterator[tuple[Array, ...]]

# How many samples are held against mpmath, and how many against NumPy's f64, which is enough for 32-bit results.
FEW, MANY = 2**18, 2**24
BATCH = 2**21
NUMBERS = Path(__file__).parent.parent / "wgsl/numbers"
KERNEL = """
struct Params { zero: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> rows: array<vec4u>;

var<private> skew: u32;
fn skewed(estimate: f32) -> f32 { return bitcast<f32>(bitcast<u32>(estimate) + skew); }

fn from_quotient(a: QuickQuotient) -> vec4u { return vec4u(a.bits, a.doubt, 0u, 0u); }
fn from_real64(a: Real64) -> vec4u { return vec4u(a.significand, u32(a.exponent), 0u); }
fn from_logarithm(a: Logarithm64) -> vec4u { return vec4u(a.size.xyz, u32(a.scale)); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    skew = (id.x & 1u) * 4u - 2u;
    let v = rows[id.x];
    rows[id.x] = vec4u(EXPRESSION) + params.zero;
}
"""
random = np.random.default_rng()


def library() -> str:
    """The arithmetic, with each of the hardware's reciprocals and roots moved 2 ULP up or down."""
    # The pairs and quads need a function of the traversals, and only repeat the bits of the rest.
    paths = [path for path in sorted(NUMBERS.glob("*.wgsl")) if path.stem not in ("f16_pairs", "quads")]
    text = "\n".join(path.read_text() for path in paths)
    text, estimates = re.subn(r"1\.0 / [\w<>]+\(d\)|sqrt\(f32\(n\)\)", r"skewed(\g<0>)", text)
    assert estimates == 3, "the estimates in hardware.wgsl have changed their form"
    return text


@cache
def compiled(expression: str) -> Any:
    device = wgpu.utils.get_default_device()
    module = device.create_shader_module(code=library() + KERNEL.replace("EXPRESSION", expression))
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


def uniform(low: float, high: float) -> Draw:
    return lambda n: random.uniform(low, high, n)


def whole(low: int, high: int) -> Draw:
    return lambda n: random.integers(low, high, n)


def sized(low: float, high: float) -> Draw:
    """Positive numbers from 2^low to 2^high, as many of each size."""
    return lambda n: np.exp2(random.uniform(low, high - 1, n)) * random.uniform(1, 2, n)


def signed(draw: Draw) -> Draw:
    return lambda n: draw(n) * random.choice([-1, 1], n)


def beside(centre: Draw, offset: Draw) -> Draw:
    return lambda n: centre(n) + offset(n)


def near(centre: float, bits: int = 53) -> Draw:
    return lambda n: centre * (1 + signed(sized(-bits, -2))(n))


def mix(*draws: Draw) -> Draw:
    """Equal shares, in order."""
    return lambda n: np.concatenate([draw(n // len(draws) + 1) for draw in draws])[:n]


def shuffled(draw: Draw) -> Draw:
    return lambda n: random.permutation(draw(n))


def exponents(n: int) -> Array:
    """The whole range of exp, tiny numbers, both ends, and the multiples of ln 2 at which the fraction wraps."""
    wraps = beside(lambda n: whole(-1074, 1024)(n) * math.log(2), signed(sized(-50, -3)))
    return mix(uniform(-746, 709.7), signed(sized(-70, 3)), signed(uniform(690, 709.7)), wraps)(n)


def bases(n: int) -> Array:
    """Every size, subnormals among them; 1, where a logarithm vanishes; and the ends of the reduced range."""
    return mix(sized(-1074, 1023), uniform(0.5, 2), near(1, 51), near(math.sqrt(2)), near(math.sqrt(0.5)))(n)


def sides(n: int, bits: int, span: int) -> tuple[Array, Array]:
    """Pairs of every size and sign: alike, nearly equal, and far apart."""
    first = signed(sized(-span, span))(n)
    return first, first * signed(mix(uniform(0, 1), near(1, bits), sized(-2, 2), sized(-bits - 8, 0)))(n)


def polar(radius: Draw, n: int) -> Array:
    """Complex numbers at any angle, and near the axes and diagonals, where the terms of a product cancel."""
    eighths = shuffled(mix(uniform(0, 8), beside(whole(0, 8), signed(sized(-30, 0)))))(n)
    return (radius(n) * np.exp(0.25j * np.pi * eighths)).astype(np.complex64)


def f64_ulp(size: mpf) -> mpf:
    return mp.ldexp(1, max(mp.frexp(size)[1] - 53, -1074) if size else -1074)


def f64_errors(name: str, exact: Callable[..., mpf], *operands: Array) -> Errors:
    got = run(f"{name}({'v.xy, v.zw' if len(operands) == 2 else 'v.xy'}), 0u, 0u", np.float64, *operands)[0]
    errors = []
    for result, *values in zip(got.tolist(), *(operand.tolist() for operand in operands)):
        want = exact(*map(mpf, values))
        size = max(abs(want), abs(max(values))) if name == "f64_logaddexp" else want
        errors.append(float(abs(result - want) / f64_ulp(size)))
    yield (np.array(errors), *operands)


def f64_pow() -> Errors:
    x = shuffled(bases)(FEW)
    # The error is greatest for a result near either end of the range, and just below a power of two.
    ends = beside(signed(whole(990, 1022)), uniform(-0.1, 0))
    t = mix(uniform(-1075, 1023), signed(sized(-60, 6)), ends)(FEW)
    yield from f64_errors("f64_pow", mp.power, x, t / np.log2(x))


def f64_logaddexp() -> Errors:
    share = uniform(0, 1)(FEW // 4)
    # Anywhere; close together; a larger operand that is too small to hide the term; a result that cancels to zero.
    a = np.concatenate(
        [mix(signed(sized(-20, 10)), uniform(-1, 1), signed(sized(-1074, -900)))(FEW // 4 * 3), np.log(share)]
    )
    gaps = mix(signed(sized(-20, 10)), signed(sized(-50, 2)), uniform(0, 745))(FEW // 4 * 3)
    b = np.concatenate([a[: len(gaps)] - gaps, np.log1p(-share)])
    yield from f64_errors("f64_logaddexp", lambda a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))), a, b)


def relative_errors(got: list[mpf], want: Iterator[mpf]) -> Array:
    return np.array([float(abs(result / exact - 1) * 2**64) for result, exact in zip(got, want)])


def run_real64(expression: str, *operands: Array) -> list[mpf]:
    rows = run(f"from_real64({expression})", np.int32, *operands).T.tolist()
    return [mp.ldexp(low % 2**32 + (high % 2**32 << 32), exponent - 63) for low, high, exponent, _ in rows]


def real64_exp2() -> Errors:
    # As Q0.64, with 8 more bits below for the function to drop.
    t = (mix(uniform(0, 1), uniform(0.9, 1))(FEW) * 2**53).astype(np.uint64) << 11 | random.integers(
        0, 2**11, FEW, np.uint64
    )
    below = random.integers(0, 256, FEW, np.uint32)
    got = run_real64("real64_exp2(false, vec4u(wide_increment(wide_left(v.xy, 8u), v.z), v.y >> 24u, 0u), 8)", t, below)
    want = (2 ** mp.ldexp(high << 8 | low, -72) for high, low in zip(t.tolist(), below.tolist()))
    yield relative_errors(got, want), t / 2**64


def real64_log2_ratio() -> Errors:
    s = mix(uniform(0, 1 / 3), uniform(0.3, 1 / 3), sized(-70, -2))(FEW)
    got = run_real64("real64_log2_ratio(f64_unpack(v.xy))", s)
    yield relative_errors(got, (2 * mp.atanh(value) / mp.ln2 for value in s.tolist())), s


def real64_log2() -> Errors:
    x = bases(FEW)
    rows = run("from_logarithm(real64_log2(f64_unpack(v.xy)))", np.uint32, x).T.tolist()
    got = [mp.ldexp(low | high << 32 | units << 64, -64 - scale) for low, high, units, scale in rows]
    yield relative_errors(got, (abs(mp.log(value, 2)) for value in x.tolist())), x


def f32_errors(name: str, exact: Callable[[Array, Array], Array], *operands: Array) -> tuple[Array, ...]:
    a, b = (operand.astype(np.float32) for operand in operands)
    got, want = run(f"{name}(v.x, v.y)", np.float32, a, b)[0], exact(a.astype(float), b.astype(float))
    return abs(got - want) / np.ldexp(1.0, np.maximum(np.frexp(want)[1] - 24, -149)), a, b


def f32_function(name: str, exact: Callable[[Array, Array], Array]) -> Errors:
    for _ in range(MANY // BATCH):
        yield f32_errors(name, exact, *random.permuted(sides(BATCH, 24, 124), axis=0))


def f32_pow() -> Errors:
    for _ in range(MANY // BATCH):
        x = shuffled(mix(sized(-149, 127), uniform(0.5, 2), near(1, 22), near(math.sqrt(2), 24)))(BATCH).astype(np.float32)
        # The error is greatest for a result near either end of the range.
        t = mix(uniform(-150, 127), signed(sized(-30, 6)), signed(uniform(120, 127)))(BATCH)
        yield f32_errors("f32_pow", np.power, x, t / np.log2(np.where(x == 1, 2, x)))


def f32_arc() -> Errors:
    """Every ratio from 2^-13 to 1, over a divisor of 1, so that the polynomial alone is at fault."""
    for start in range(((127 - 13) << 23) + 1, 127 << 23, BATCH):
        ratios = np.arange(start, start + BATCH, dtype=np.uint32).view(np.float32)
        yield f32_errors("f32_atan2", np.arctan2, ratios, np.ones(BATCH))


def c64_function(name: str, exact: Callable[[Array, Array], Array], radius: Draw) -> Errors:
    for _ in range(MANY // BATCH):
        a, b = polar(radius, BATCH), polar(radius, BATCH)
        got, want = run(f"{name}(v.xy, v.zw), 0u, 0u", np.complex64, a, b)[0], exact(a.astype(complex), b)
        yield abs(got - want) / abs(want) * 2**24, a, b


def c64_pow() -> Errors:
    a = polar(mix(sized(-100, 100), sized(-2, 2), near(1, 24)), FEW)
    # b log a, with a real part that keeps the result normal, and up to 2^20 radians.
    power = uniform(-70, 70)(FEW) * sized(-10, 0)(FEW) + 1j * signed(sized(-10, 20))(FEW)
    logarithm = np.log(a.astype(complex))
    b = (power / np.where(abs(logarithm) * 2**20 > abs(power), logarithm, abs(power))).astype(np.complex64)
    got = run("c64_pow(v.xy, v.zw), 0u, 0u", np.complex64, a, b)[0]
    rows = zip(got.tolist(), a.tolist(), b.tolist())
    yield np.array([float(abs(z / mp.exp(y * mp.log(mpc(x))) - 1)) * 2**24 for z, x, y in rows]), a, b


def sine_of_turns() -> Errors:
    for _ in range(MANY // BATCH):
        quarters = mix(uniform(0, 4), beside(whole(0, 4), signed(sized(-31, -2))))(BATCH)
        turns = (quarters * 2**30).astype(np.int64).astype(np.uint32)
        got = run("sine_of_turns(v.x), 0u, 0u", np.float64, turns)[0]
        yield abs(got - np.sin(turns * (np.pi / 2**31))) * 2**32, turns


def per_million(batch: Callable[[], Array]) -> Errors:
    """Not an error but a rate, which every sample shares."""
    yield (np.full(MANY, np.mean([batch().mean() for _ in range(MANY // BATCH)]) * 1e6),)


def wrong_quotients() -> Array:
    d = mix(uniform(2**29, 2**30), sized(0, 31))(BATCH).astype(np.uint64)
    # Any quotient, and those whose first digit is all but whole.
    ratio = shuffled(mix(uniform(0, 2), lambda n: whole(0, 2**17)(n) / 2**16))(BATCH)
    n = np.minimum(np.rint(d * ratio).astype(np.uint64), 2 * d - 1)
    return run("hardware_quotient(v.x, v.z)", np.uint32, n, d)[0] != (n << 31) // d


def wrong_roots() -> Array:
    squares = beside(lambda n: whole(2**15 + 1, 2**16)(n) ** 2, whole(-1, 2))
    n = mix(whole(2**30, 2**32), squares)(BATCH).astype(np.uint32)
    return run("hardware_root(v.x)", np.uint32, n)[0] != np.floor(np.sqrt(n * 2.0**18))


def quick_quotients() -> tuple[Array, Array]:
    """Which are in doubt, and which are wrong without it."""
    a, b = (uniform(1, 2)(BATCH).astype(np.float32) for _ in range(2))
    bits, doubt, *_ = run("from_quotient(f32_div_quickly(v.x, v.y))", np.uint32, a, b)
    return doubt != 0, (doubt == 0) & (bits.view(np.float32) != a / b)


ULP, WIDE, NORM, WRONG = "ULP", "* 2^-64, relative", "* 2^-24, in norm", "in a million wrong"
# The unit of each error, and its limit: the bound in the comments or, where they give none, in docs/operations.md.
MEASUREMENTS: dict[str, tuple[str, float, Callable[[], Errors]]] = {
    "real64_exp2": (WIDE, 27, real64_exp2),
    "real64_log2_ratio": (WIDE, 4.1, real64_log2_ratio),
    "real64_log2": (WIDE, 8.2, real64_log2),
    "f64_exp": (ULP, 0.64, lambda: f64_errors("f64_exp", mp.exp, exponents(FEW))),
    "f64_log": (ULP, 0.506, lambda: f64_errors("f64_log", mp.log, bases(FEW))),
    "f64_pow": (ULP, 3.4, f64_pow),
    "f64_atan2": (ULP, 0.55, lambda: f64_errors("f64_atan2", mp.atan2, *random.permuted(sides(FEW, 53, 950), axis=0))),
    "f64_logaddexp": (ULP, 8, f64_logaddexp),
    "f64_sigmoid": (ULP, 0.65, lambda: f64_errors("f64_sigmoid", mp.sigmoid, exponents(FEW))),
    "f64_tanh": (
        ULP,
        0.54,
        lambda: f64_errors("f64_tanh", mp.tanh, signed(mix(sized(-70, 5), uniform(0, 1), near(0.25)))(FEW)),
    ),
    "f64_hypot": (ULP, 0.502, lambda: f64_errors("f64_hypot", mp.hypot, *sides(FEW, 53, 1020))),
    "f32_atan2_polynomial": (ULP, 1.98, f32_arc),
    "f32_atan2": (ULP, 3.1, lambda: f32_function("f32_atan2", np.arctan2)),
    "f32_pow": (ULP, 4, f32_pow),
    "f32_hypot": (ULP, 0.516, lambda: f32_function("f32_hypot", np.hypot)),
    "c64_mul": (NORM, 2.42, lambda: c64_function("c64_mul", np.multiply, sized(-50, 50))),
    "c64_div": (NORM, 1.001, lambda: c64_function("c64_div", np.divide, sized(-50, 50))),
    "c64_pow": (NORM, 1.19, c64_pow),
    "sine_of_turns": ("* 2^-32", 27, sine_of_turns),
    "hardware_quotient": (WRONG, 0, lambda: per_million(wrong_quotients)),
    "hardware_root": (WRONG, 0, lambda: per_million(wrong_roots)),
    "hardware_bracket_quotient": (WRONG, 0, lambda: per_million(lambda: quick_quotients()[1])),
    "f32_div_quickly": ("in a million in doubt", math.inf, lambda: per_million(lambda: quick_quotients()[0])),
}


def measure(name: str) -> bool:
    global random
    random = np.random.default_rng(1)
    unit, limit, batches = MEASUREMENTS[name]
    count, worst, where = 0, -1.0, []
    for errors, *operands in batches():
        count += len(errors)
        errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
        if errors.max() > worst:
            worst, where = errors.max(), [operand[errors.argmax()].item() for operand in operands]
    verdict = "" if worst <= limit else f", PAST THE LIMIT OF {limit}"
    print(f"{name}: {worst:.4f} {unit}, over {count:,} samples{verdict}", *where, sep="  ")
    return bool(worst <= limit)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(MEASUREMENTS):
        sys.exit(f"error: no measurement of {', '.join(sorted(unknown))}; choose from {', '.join(MEASUREMENTS)}")
    passed = [measure(name) for name in sys.argv[1:] or MEASUREMENTS]
    sys.exit(0 if all(passed) else 1)
