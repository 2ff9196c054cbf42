"""The constants of the binary32 functions."""

from __future__ import annotations

from mpmath import expm1, ln2, log1p, mp, mpf, pi, sqrt

from .fitting import Constants, atan_ratio, exp2_slope, f32, fit, fixed, log2_ratio, tanh_ratio


def derive() -> list[Constants]:
    one = mpf(1)
    ln2_high = mpf(int(ln2 * 2**16)) / 2**16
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
        Constants("F32_LN_2_LOW", "the rest of ln 2, to 35 places", [f32(mp.nint((ln2 - ln2_high) * 2**35) / 2**35)]),
        Constants("F32_ROOT_OF_HALF", "sqrt(1 / 2)", [f32(sqrt(one / 2))]),
        fit("F32_EXPM1_SERIES", lambda r: (expm1(r) - r) / r**2, mpf(0.3471), 5, f32, start=mpf(-0.347)),
        fit("f32_log", lambda f: (log1p(f) - f) / f**2, sqrt(2) - 1, 9, f32, start=sqrt(one / 2) - 1),
        fit("F32_TANH_SERIES", lambda z: (tanh_ratio(z) - 1) / z, mpf(0.625) ** 2, 5, f32),
        Constants("F32_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f32(4 / pi**2)]),
    ]
