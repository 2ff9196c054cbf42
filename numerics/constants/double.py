"""The constants of the binary64 and complex functions."""

from __future__ import annotations

from mpmath import erf, erfc, exp, ln2, ln10, mp, mpf, pi, sin, sqrt

from .fitting import ABOVE_ZERO, Constants, atan_ratio, exp2_slope, f64, fit, fixed, log2_ratio, tanh_ratio


def sine_ratio(z: mpf) -> mpf:
    return sin(pi / 2 * sqrt(z)) / sqrt(z)


def scaled_erfc_ratio(t: mpf) -> mpf:
    """erfc(x) e^(x^2) / u, for u = 4 / (x + 4) and t = 2u - 1."""
    u = (t + 1) / 2
    x = 4 / u - 4
    return erfc(x) * exp(x * x) / u


def twos_complement(x: mpf) -> list[int]:
    """As Q1.63, rounded to nearest."""
    assert abs(x) < 1, f"{x} does not fit Q1.63 with a sign"
    return [(int(mp.nint(x * 2**63)) >> shift) % 2**32 for shift in (0, 32)]


def turns_per_radian(digits: int) -> list[list[int]]:
    """1 / (2 pi) in digits of 64 bits, highest first, from the whole part on."""
    with mp.workprec(64 * digits + 64):
        value = int(mp.ldexp(1 / (2 * pi), 64 * (digits - 1)))
    return [[(value >> (64 * digit + shift)) % 2**32 for shift in (0, 32)] for digit in reversed(range(digits))]


def derive() -> list[Constants]:
    one = mpf(1)
    gelu_linear = 2 * sqrt(2 / pi) / ln2
    return [
        Constants("WIDE_LOG2_E", "log2(e)", [fixed(1, 63)(1 / ln2)]),
        Constants("WIDE_LN_2", "ln 2", [fixed(0, 64)(ln2)]),
        Constants("WIDE_PI", "pi", [fixed(2, 62)(pi)]),
        fit("EXP2_SERIES", exp2_slope, one, 13, fixed(1, 63)),
        fit("LOG2_SERIES", log2_ratio, one / 9, 13, fixed(2, 62)),
        fit("ATAN_SERIES", atan_ratio, one, 22, fixed(1, 63)),
        fit("TANH_SERIES", tanh_ratio, one / 16, 8, fixed(1, 63)),
        Constants("WIDE_LOG10_2", "log10(2)", [fixed(-1, 65)(ln2 / ln10)]),
        Constants("WIDE_TWO_OVER_PI", "2 / pi", [fixed(0, 64)(2 / pi)]),
        Constants("WIDE_TURNS_PER_RADIAN", "1 / (2 pi), rounded down", turns_per_radian(20)),
        fit("WIDE_SINE_SERIES", sine_ratio, one, 9, fixed(1, 63)),
        Constants("WIDE_ROOT_OF_HALF", "sqrt(1 / 2)", [fixed(0, 64)(sqrt(one / 2))]),
        Constants("WIDE_GELU_LINEAR", "2 sqrt(2 / pi) log2(e)", [fixed(2, 62)(gelu_linear)]),
        Constants("WIDE_GELU_CUBIC", "0.044715 times that", [fixed(-3, 67)(gelu_linear * mpf("0.044715"))]),
        fit("WIDE_ERF_SERIES", lambda z: erf(sqrt(z)) / sqrt(z), one / 4, 10, fixed(1, 63)),
        fit("WIDE_ERFC_SERIES", scaled_erfc_ratio, one, 26, twos_complement, start=sqrt(ABOVE_ZERO) - 1),
        Constants("F64_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f64(4 / pi**2)]),
        Constants("F64_RADIAN", "2^32 / (2 pi)", [f64(2**32 / (2 * pi))]),
        fit("sine_of_turns", sine_ratio, one, 6, fixed(1, 31)),
    ]
