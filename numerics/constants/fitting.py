"""Number formats, the fit of a polynomial, and the functions that are fitted in both precisions."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import NamedTuple

from mpmath import atan, atanh, chebyfit, cospi, expm1, fdot, ln2, log, lu_solve, mp, mpf, sqrt, tanh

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


def fit_weighted(
    declaration: str, function: Callable[[mpf], mpf], weight: Callable[[mpf], mpf], start: mpf, end: mpf, terms: int
) -> Constants:
    """An f32 polynomial, highest power first, whose error times `weight` has the least squares at Chebyshev's nodes.

    The terms are rounded from the lowest power up, and those that are left are fitted again to make up for each. The
    error is the weighted one, and from after they round.
    """
    count = 6 * terms
    nodes = [start + (end - start) * (1 + cospi((index + mpf(0.5)) / count)) / 2 for index in range(count)]
    weights = [weight(x) for x in nodes]
    columns = [[w * x**power for x, w in zip(nodes, weights)] for power in range(terms)]
    products = [[fdot(a, b) for b in columns] for a in columns]
    missing = [w * function(x) for x, w in zip(nodes, weights)]
    numbers = []
    for power, column in enumerate(columns):
        best = lu_solve([row[power:] for row in products[power:]], [fdot(a, missing) for a in columns[power:]])[0]
        numbers.append(f32(best))
        missing = [left - mpf(best, prec=24) * part for left, part in zip(missing, column)]
    return Constants(declaration, f"weighted error 2^{float(log(max(map(abs, missing)), 2)):.1f}", numbers[::-1])


def exp2_slope(f: mpf) -> mpf:
    return expm1(f * ln2) / f


def log2_ratio(z: mpf) -> mpf:
    return 2 / ln2 * atanh(sqrt(z)) / sqrt(z)


def atan_ratio(z: mpf) -> mpf:
    return atan(sqrt(z)) / sqrt(z)


def tanh_ratio(z: mpf) -> mpf:
    return tanh(sqrt(z)) / sqrt(z)
