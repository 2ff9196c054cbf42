"""The functions of c64."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from mpmath import mp, mpc

from .common import BATCH, FEW, MANY, NORM, ULP, Array, Errors, Measurements, run
from .samples import Draw, beside, mix, near, polar, shuffled, signed, sized, uniform, whole

# The samples of a function of one operand.
FEWER = FEW // 4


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


def part_errors(name: str, exact: Callable[[mpc], mpc], a: Array, parts: slice = slice(2)) -> Errors:
    """The larger error of the two parts, each in its own ULP. Whatever is past the range counts as 2^128."""
    got = run(f"{name}(v.xy), 0u, 0u", np.float32, a)[:2].astype(float)
    # mpmath has no -0, so each operand is mirrored above the real axis, and its result mirrored back.
    results = np.array([complex(exact(mpc(z.real, abs(z.imag)))) for z in a.tolist()])
    want = np.array([results.real, results.imag * np.copysign(1, a.imag)])
    got, want = (np.clip(each, -(2.0**128), 2.0**128) for each in (got, want))
    units = np.ldexp(1.0, np.frexp(np.maximum(abs(want), 2.0**-126))[1] - 24)
    yield (abs(got - want) / units)[parts].max(axis=0), a


def from_parts(re: Draw, im: Draw, n: int) -> Array:
    return (shuffled(signed(re))(n) + 1j * shuffled(signed(im))(n)).astype(np.complex64)


def powers(n: int) -> Array:
    """Real parts up to where the smallest sine overflows too, with any angle, and those that nearly lose a part."""
    re = mix(sized(-149, 3), uniform(0, 110), uniform(85, 195))
    return from_parts(re, mix(sized(-149, 128), uniform(0, 7), lambda n: whole(1, 2**16)(n) * (np.pi / 2)), n)


def anywhere(n: int) -> Array:
    """Parts of unrelated sizes, and of like sizes: subnormal, huge, and next to the unit circle."""
    radius = mix(sized(-147, 127), sized(-147, -120), sized(120, 128), sized(-2, 2), near(1, 30))
    return np.concatenate([from_parts(sized(-149, 128), sized(-149, 128), n // 4), polar(radius, n - n // 4)])


MEASUREMENTS: Measurements = {
    "c64_mul": (NORM, 2.42, lambda: c64_function("c64_mul", np.multiply, sized(-50, 50))),
    "c64_div": (NORM, 1.001, lambda: c64_function("c64_div", np.divide, sized(-50, 50))),
    "c64_pow": (NORM, 1.19, c64_pow),
    "sine_of_turns": ("* 2^-32", 27, sine_of_turns),
    "c64_exp": (ULP, 0.501, lambda: part_errors("c64_exp", mp.exp, powers(FEWER))),
    "c64_log": (ULP, 0.501, lambda: part_errors("c64_log", mp.log, anywhere(FEWER), slice(1))),
    "c64_sqrt": (ULP, 0.512, lambda: part_errors("c64_sqrt", mp.sqrt, anywhere(FEWER))),
}
