"""The binary64 functions, against mpmath."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np
from mpmath import mp, mpf

from .common import FEW, ULP, WIDE, Array, Errors, Measurements, run
from .samples import Draw, bases, beside, exponents, mix, near, random, shuffled, sides, signed, sized, uniform, whole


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


def f64_unary(name: str, exact: Callable[[mpf], mpf], draw: Draw, limit: float) -> Measurements:
    return {name: (ULP, limit, lambda: f64_errors(name, exact, draw(FEW)))}


def nearest_to_right_angles() -> list[float]:
    """For each exponent, the numbers nearest to a multiple of pi/2, from the convergents of a continued fraction."""
    found = []
    with mp.workprec(1400):
        for exponent in range(-52, 972):
            rest, before, significand = int(mp.ldexp(2 / mp.pi, exponent + 256)) % 2**256, 0, 1
            divisor = 2**256
            while (following := divisor // rest * significand + before) < 2**53:
                before, significand, divisor, rest = significand, following, rest, divisor % rest
            found += [math.ldexp(before, exponent), math.ldexp(significand, exponent)]
    return found


def angles(n: int) -> Array:
    """Every size, a few turns, the multiples of pi/4 at which the reduction changes sides, and the hardest of all."""
    hardest = nearest_to_right_angles()
    assert math.ldexp(6381956970095103, 797) in hardest
    eighths = beside(lambda n: whole(1, 4096)(n) * (math.pi / 4), signed(sized(-60, -2)))
    rest = mix(sized(-1074, 1024), sized(-30, 70), uniform(0, 7), eighths)(n - len(hardest))
    return signed(lambda _: np.concatenate([hardest, rest]))(n)


def above_one(n: int) -> Array:
    return 1 + mix(sized(-52, 0), uniform(0, 3), sized(0, 70), sized(0, 1024))(n)


def within_one(n: int) -> Array:
    """Of every size, next to 1, and where an arc is halfway between the axes."""
    sizes = mix(sized(-1074, 0), sized(-40, 0), uniform(0, 1), lambda n: 1 - sized(-53, -1)(n), near(math.sqrt(0.5)))
    return signed(sizes)(n)


def any_size(n: int) -> Array:
    return signed(mix(sized(-1074, 1024), sized(-40, 40), uniform(0, 4), near(1)))(n)


def up_to(end: float, *seams: float) -> Draw:
    """Of either sign: every size, the last twentieth of the range, and near each point where the method changes."""
    sizes = [sized(-1074, 0), sized(-40, 2), uniform(0, 4), uniform(0, end), uniform(0.95 * end, end)]
    return signed(mix(*sizes, *map(near, seams)))


def gelu_tanh(x: mpf) -> mpf:
    return x * mp.sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3))


MEASUREMENTS: Measurements = {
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
    **f64_unary("f64_exp2", lambda x: 2**x, lambda n: exponents(n) / math.log(2), 0.514),
    **f64_unary("f64_expm1", mp.expm1, up_to(709.78, math.log(2)), 0.66),
    **f64_unary("f64_log2", lambda x: mp.log(x, 2), bases, 0.506),
    **f64_unary("f64_log10", mp.log10, bases, 0.507),
    **f64_unary("f64_log1p", mp.log1p, mix(within_one, above_one), 0.522),
    **f64_unary("f64_rsqrt", lambda x: 1 / mp.sqrt(x), bases, 0.506),
    **f64_unary("f64_sinh", mp.sinh, up_to(710.47, math.log(2)), 0.67),
    **f64_unary("f64_cosh", mp.cosh, up_to(710.47), 0.65),
    **f64_unary("f64_asinh", mp.asinh, any_size, 0.53),
    **f64_unary("f64_acosh", mp.acosh, above_one, 0.53),
    **f64_unary("f64_atanh", mp.atanh, within_one, 0.522),
    **f64_unary("f64_sin", mp.sin, angles, 0.518),
    **f64_unary("f64_cos", mp.cos, angles, 0.518),
    **f64_unary("f64_tan", mp.tan, angles, 0.54),
    **f64_unary("f64_asin", mp.asin, within_one, 0.56),
    **f64_unary("f64_acos", mp.acos, within_one, 0.56),
    **f64_unary("f64_atan", mp.atan, any_size, 0.55),
    **f64_unary("f64_erf", mp.erf, up_to(6.5, 0.5), 0.59),
    **f64_unary("f64_gelu", lambda x: x * mp.ncdf(x), up_to(38.7), 0.72),
    **f64_unary("f64_gelu_tanh", gelu_tanh, up_to(21.7), 0.74),
}
