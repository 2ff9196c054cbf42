"""Number formats, the fit of a polynomial, and the functions that are fitted in both precisions."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import NamedTuple

from mpmath import atan, atanh, chebyfit, expm1, ln2, log, mp, mpf, sqrt, tanh

mp.prec = 200
ABOVE_ZERO = mpf(2) ** -80
# A number as the words that WGSL holds it in, low first.
Format = Callable[[mpf], list[int]]


class Constants(NamedTuple):
    declaration: str
    meaning: str
    numbers: list[list[int]]


def f32(x: mpf) -> list[int]:
    return list(struct.unpack("<I", struct.pack("<f", float(x))))


def f64(x: mpf) -> list[int]:
    return list(struct.unpack("<2I", struct.pack("<d", float(x))))


def fixed(whole_bits: int, fraction_bits: int) -> Format:
    """The magnitude as Qm.n, rounded to nearest."""

    def words(x: mpf) -> list[int]:
        value, width = int(abs(x) * 2**fraction_bits + 0.5), whole_bits + fraction_bits
        assert value < 2**width, f"{x} does not fit Q{whole_bits}.{fraction_bits}"
        return [(value >> shift) % 2**32 for shift in range(0, width, 32)]

    return words


def fit(
    declaration: str, function: Callable[[mpf], mpf], end: mpf, terms: int, form: Format, start: mpf = ABOVE_ZERO
) -> Constants:
    """Fits `function` on [start, end], highest power first. The error is absolute, and from before the terms round."""
    coefficients, error = chebyfit(function, [start, end], terms, error=True, asc=False)
    signs = "".join("+" if c > 0 else "-" for c in coefficients)
    meaning = f"error 2^{float(log(error, 2)):.1f}, signs {signs}"
    return Constants(declaration, meaning, [form(c) for c in coefficients])


def exp2_slope(f: mpf) -> mpf:
    return expm1(f * ln2) / f


def log2_ratio(z: mpf) -> mpf:
    return 2 / ln2 * atanh(sqrt(z)) / sqrt(z)


def atan_ratio(z: mpf) -> mpf:
    return atan(sqrt(z)) / sqrt(z)


def tanh_ratio(z: mpf) -> mpf:
    return tanh(sqrt(z)) / sqrt(z)
