"""Prints the polynomials of wgsl/numbers/*_math.wgsl, highest power first. Needs mpmath."""

from collections.abc import Callable
from struct import pack

from mpmath import atan, atanh, chebyfit, expm1, ln2, log, log1p, mp, mpf, pi, sin, sqrt, tanh

mp.prec = 200


def show(name: str, function: Callable[[mpf], mpf], end: mpf, terms: int, fraction_bits: int | None) -> None:
    """Fits `function` on [0, end], as the bits of floats or in fixed point. The latter leaves out the signs."""
    coefficients, error = chebyfit(function, [mpf(2) ** -80, end], terms, error=True)
    if fraction_bits is None:
        words = [int.from_bytes(pack(">f", float(c)), "big") for c in coefficients]
    else:
        words = [int(abs(c) * 2**fraction_bits + mpf(0.5)) for c in coefficients]
    signs = "".join("+" if c > 0 else "-" for c in coefficients)
    print(f"{name}: error 2^{float(log(error, 2)):.1f}, signs {signs}")
    if max(words) < 2**32:
        print(", ".join(f"0x{word:08x}u" for word in words))
    else:
        print(", ".join(f"vec2u(0x{word % 2**32:08x}u, 0x{word >> 32:08x}u)" for word in words))


def exp2_slope(f: mpf) -> mpf:
    return expm1(f * ln2) / f


def log2_ratio(z: mpf) -> mpf:
    return 2 / ln2 * atanh(sqrt(z)) / sqrt(z)


def atan_ratio(z: mpf) -> mpf:
    return atan(sqrt(z)) / sqrt(z)


if __name__ == "__main__":
    one = mpf(1)
    show("f32 exp2", exp2_slope, one, 6, 31)
    show("f32 log2", lambda w: (log2_ratio(w / 16) - 2 / ln2) / w, mpf(0.4711), 4, 34)
    show("f32 atan", lambda z: (atan_ratio(z) - 1) / z, one, 8, None)
    show("f32 log1p", lambda u: log1p(u) / u, one, 9, None)
    show("f32 tanh", lambda z: tanh(sqrt(z)) / sqrt(z), one / 16, 4, 31)
    show("c64 sine", lambda z: sin(pi / 2 * sqrt(z)) / sqrt(z), one, 6, 31)
    show("f64 exp2", exp2_slope, one, 13, 63)
    show("f64 log2", log2_ratio, one / 9, 13, 62)
    show("f64 atan", atan_ratio, one, 22, 63)
    show("f64 tanh", lambda z: tanh(sqrt(z)) / sqrt(z), one / 16, 8, 63)
