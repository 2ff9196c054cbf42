"""The constants of the binary32 functions."""

from __future__ import annotations

from collections.abc import Callable

from mpmath import asin, cos, cot, erf, erfc, erfinv, expm1, ln2, ln10, log, log1p, mp, mpf, ncdf, pi, sinc, sqrt

from .fitting import Constants, atan_ratio, exp2_slope, f32, fit, fit_weighted, fixed, log2_ratio, tanh_ratio


def to_places(x: mpf, places: int) -> mpf:
    return mp.nint(x * 2**places) / 2**places


def series(declaration: str, ratio: Callable[[mpf], mpf], end: float, terms: int) -> Constants:
    """The P for which ratio(x) = 1 + z P(z), where z = x^2 and x goes up to `end`. The error is that of the ratio."""
    return fit_weighted(declaration, lambda z: (ratio(sqrt(z)) - 1) / z, lambda z: z, mpf(0), mpf(end) ** 2, terms)


def half_pi_parts() -> list[mpf]:
    most_quarters = mp.nint(2**17 * 2 / pi)
    parts: list[mpf] = []
    for places in (7, 18, 26, 34, 44):
        parts.append(to_places(pi / 2 - sum(parts), places))
        assert abs(parts[-1]) * 2**places * most_quarters < 2**24, "a product would round"
    return [*parts, pi / 2 - sum(parts)]


def trigonometric() -> list[Constants]:
    parts = half_pi_parts()
    words = [[int(2 / pi * 2**216) >> shift & 0xFFFFFFFF] for shift in range(192, -1, -32)]
    return [
        Constants("F32_TWO_OVER_PI", "2 / pi", [f32(2 / pi)]),
        Constants("F32_HALF_PI_PARTS", "terms of pi / 2", [f32(part) for part in parts]),
        Constants("F32_HALF_PI_TAIL", "all but the first two of those", [f32(sum(parts[2:]))]),
        Constants("F32_TWO_OVER_PI_WORDS", "2 / pi to 216 places, high word first", words),
        Constants("F32_HALF_PI_FIXED", "pi / 2", [fixed(1, 31)(pi / 2)]),
        series("F32_SINE_SERIES", sinc, 0.8, 4),
        series("F32_COSINE_SERIES", cos, 0.8, 4),
        series("F32_COTANGENT_SERIES", lambda x: x * cot(x), 0.8, 4),
        Constants("F32_RIGHT_ANGLE", "what F32_HALF_PI lacks", [f32(pi / 2 - to_places(pi / 2, 23))]),
        series("F32_ARC_SINE_SERIES", lambda x: asin(x) / x, 0.5, 5),
        series("F32_ARC_TANGENT_SERIES", lambda x: atan_ratio(x * x), 0.5, 5),
    ]


def error_function() -> list[Constants]:
    zero, half, joint, highest = mpf(0), mpf(0.5), mpf(9) / 8, mpf(4)

    def erfc_root(v: mpf) -> mpf:
        return erfc(joint + v) ** 0.25

    def gate_power(t: mpf) -> mpf:
        return log(ncdf(-t), 2)

    def gate_weight(t: mpf) -> mpf:
        """Counts the gate's absolute error, and a 512th of its relative one."""
        return ln2 * (ncdf(-t) + mpf(2) ** -9)

    return [
        fit_weighted("F32_ERF_NEAR", lambda z: erf(sqrt(z)) / sqrt(z) - 1, lambda _: 1, zero, joint**2, 8),
        fit_weighted("F32_ERF_FAR", erfc_root, lambda v: 4 * erfc_root(v) ** 3, zero, highest - joint, 8),
        # Its constant term is exactly -1.
        fit_weighted("F32_GELU_NEAR", lambda t: (gate_power(t) + 1) / t, lambda t: t * gate_weight(t), zero, mpf(3), 7),
        fit_weighted("F32_GELU_FAR", gate_power, gate_weight, mpf(3), mpf(14.5), 8),
        fit_weighted("F32_EXP2_SERIES", exp2_slope, lambda f: f / 2**f, -half, half, 5),
        Constants("F32_GELU_TANH_CUBIC", "-2u / t", [f32(-sqrt(8 / pi) * term) for term in (mpf("0.044715"), 1)]),
    ]


def normal_quantile() -> list[Constants]:
    def ratio(w: mpf) -> mpf:
        """z / x, where x = erf(z / sqrt 2) and w = -log(1 - x^2)."""
        x = sqrt(-expm1(-w))
        return sqrt(2) * erfinv(x) / x

    # The smallest 1 - x is 2^-32, for which w is below 4.64^2.
    return [
        fit_weighted("F32_NORMAL_NEAR", lambda v: ratio(v + 2), lambda _: 1, mpf(-2), mpf(2), 8),
        fit_weighted("F32_NORMAL_FAR", lambda v: ratio((v + 3) ** 2), lambda _: 1, mpf(-1), mpf(1.64), 12),
    ]


def derive() -> list[Constants]:
    one = mpf(1)
    ln2_high = mpf(int(ln2 * 2**16)) / 2**16
    log10_2_high = to_places(ln2 / ln10, 17)
    # A float's bits over 2^23 fall short of 127 + log2 of it by 0 to this much, so half of it centres them.
    sag = 1 - (1 + log(ln2)) / ln2
    return [
        Constants("LOG2_E", "log2(e)", [fixed(1, 31)(1 / ln2)]),
        Constants("SQRT_2", "sqrt 2, rounded down", [[int(sqrt(2) * 2**31)]]),
        Constants("F32_PI", "pi", [f32(pi)]),
        Constants("F32_HALF_PI", "pi / 2", [f32(pi / 2)]),
        fit("real_exp2", exp2_slope, one, 6, fixed(1, 31)),
        # w = 16 s^2 for s up to (sqrt 2 - 1) / (sqrt 2 + 1).
        fit("real_log2", lambda w: (log2_ratio(w / 16) - 2 / ln2) / w, mpf(0.4711), 4, fixed(-2, 34)),
        fit("f32_atan2", lambda z: (atan_ratio(z) - 1) / z, one, 8, f32),
        fit("f32_logaddexp", lambda u: log1p(u) / u, one, 9, f32),
        Constants("F32_LOG2_E", "log2(e)", [f32(1 / ln2)]),
        Constants("F32_LN_2_HIGH", "ln 2, to 16 places", [f32(ln2_high)]),
        Constants("F32_LN_2_LOW", "the rest of ln 2, to 35 places", [f32(to_places(ln2 - ln2_high, 35))]),
        Constants("F32_ROOT_OF_HALF", "sqrt(1 / 2)", [f32(sqrt(one / 2))]),
        fit("F32_EXPM1_SERIES", lambda r: (expm1(r) - r) / r**2, mpf(0.3471), 5, f32, start=mpf(-0.347)),
        fit("f32_log_bend", lambda f: (log1p(f) - f) / f**2, sqrt(2) - 1, 9, f32, start=sqrt(one / 2) - 1),
        fit("F32_TANH_SERIES", lambda z: (tanh_ratio(z) - 1) / z, mpf(0.625) ** 2, 5, f32),
        Constants("F32_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f32(4 / pi**2)]),
        Constants("F32_LN_2", "ln 2", [f32(ln2)]),
        Constants("F32_LOG2_E_LESS_ONE", "log2(e) - 1", [f32(1 / ln2 - 1)]),
        Constants("F32_TWICE_LOG10_E_LESS_ONE", "2 log10(e) - 1", [f32(2 / ln10 - 1)]),
        Constants("F32_LOG10_2_HIGH", "log10(2), to 17 places", [f32(log10_2_high)]),
        Constants("F32_LOG10_2_LOW", "the rest of log10(2)", [f32(ln2 / ln10 - log10_2_high)]),
        Constants("F32_INVERSE_ROOT_BITS", "3/2 of the bits of 1, centred", [fixed(9, 23)(1.5 * (127 - sag / 2))]),
        *trigonometric(),
        *error_function(),
        *normal_quantile(),
    ]
