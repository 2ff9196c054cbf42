"""The binary32 functions of two operands, and the quotients and roots that start from the hardware's estimate."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .common import BATCH, MANY, ULP, WRONG, Array, Errors, Measurements, run
from .samples import beside, mix, near, random, shuffled, sides, signed, sized, uniform, whole


def f32_errors(name: str, exact: Callable[[Array, Array], Array], *operands: Array) -> tuple[Array, ...]:
    a, b = (operand.astype(np.float32) for operand in operands)
    got, want = run(f"{name}(v.x, v.y)", np.float32, a, b)[0], exact(a.astype(float), b.astype(float))
    return abs(got - want) / np.ldexp(1.0, np.maximum(np.frexp(want)[1] - 24, -149)), a, b


def f32_function(name: str, exact: Callable[[Array, Array], Array]) -> Errors:
    for _ in range(MANY // BATCH):
        yield f32_errors(name, exact, *random.permuted(sides(BATCH, 24, 124), axis=0))


def f32_pow() -> Errors:
    for _ in range(MANY // BATCH):
        bases = shuffled(mix(sized(-149, 127), uniform(0.5, 2), near(1, 22), near(math.sqrt(2), 24)))
        x = bases(BATCH).astype(np.float32)
        # The error is greatest for a result near either end of the range.
        t = mix(uniform(-150, 127), signed(sized(-30, 6)), signed(uniform(120, 127)))(BATCH)
        yield f32_errors("f32_pow", np.power, x, t / np.log2(np.where(x == 1, 2, x)))


def f32_arc() -> Errors:
    """Every ratio from 2^-13 to 1, over a divisor of 1, so that the polynomial alone is at fault."""
    for start in range(((127 - 13) << 23) + 1, 127 << 23, BATCH):
        ratios = np.arange(start, start + BATCH, dtype=np.uint32).view(np.float32)
        yield f32_errors("f32_atan2", np.arctan2, ratios, np.ones(BATCH))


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
    bits, doubt, *_ = run("from_quotient(f32_div_fast(v.x, v.y))", np.uint32, a, b)
    return doubt != 0, (doubt == 0) & (bits.view(np.float32) != a / b)


MEASUREMENTS: Measurements = {
    "f32_atan2_polynomial": (ULP, 1.98, f32_arc),
    "f32_atan2": (ULP, 3.1, lambda: f32_function("f32_atan2", np.arctan2)),
    "f32_pow": (ULP, 4, f32_pow),
    "f32_hypot": (ULP, 0.516, lambda: f32_function("f32_hypot", np.hypot)),
    "hardware_quotient": (WRONG, 0, lambda: per_million(wrong_quotients)),
    "hardware_root": (WRONG, 0, lambda: per_million(wrong_roots)),
    "hardware_bracket_quotient": (WRONG, 0, lambda: per_million(lambda: quick_quotients()[1])),
    "f32_div_fast": ("in a million in doubt", math.inf, lambda: per_million(lambda: quick_quotients()[0])),
}
