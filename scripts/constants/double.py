"""The constants of the binary64 and complex functions."""

from __future__ import annotations

from mpmath import ln2, mpf, pi, sin, sqrt

from .fitting import Constants, atan_ratio, exp2_slope, f64, fit, fixed, log2_ratio, tanh_ratio


def derive() -> list[Constants]:
    one = mpf(1)
    return [
        Constants("WIDE_LOG2_E", "log2(e)", [fixed(1, 63)(1 / ln2)]),
        Constants("WIDE_LN_2", "ln 2", [fixed(0, 64)(ln2)]),
        Constants("WIDE_PI", "pi", [fixed(2, 62)(pi)]),
        fit("EXP2_SERIES", exp2_slope, one, 13, fixed(1, 63)),
        fit("LOG2_SERIES", log2_ratio, one / 9, 13, fixed(2, 62)),
        fit("ATAN_SERIES", atan_ratio, one, 22, fixed(1, 63)),
        fit("TANH_SERIES", tanh_ratio, one / 16, 8, fixed(1, 63)),
        Constants("F64_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f64(4 / pi**2)]),
        Constants("F64_RADIAN", "2^32 / (2 pi)", [f64(2**32 / (2 * pi))]),
        fit("sine_of_turns", lambda z: sin(pi / 2 * sqrt(z)) / sqrt(z), one, 6, fixed(1, 31)),
    ]
