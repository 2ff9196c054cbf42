"""Prints the polynomials and the mathematical constants of the shaders, or checks that they have them. Needs mpmath.

The check takes the literals of eight hexadecimal digits in each declaration, and wants exactly these, in this order.
It does not see the arithmetic around them: shifts, the signs of fixed-point terms, and the small decimal offsets that
`real_exp2` and `real_log2` add to make up for truncated products.
"""

from __future__ import annotations

import argparse
import re
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from mpmath import atan, atanh, chebyfit, expm1, ln2, log, log1p, mp, mpf, pi, sin, sqrt, tanh

mp.prec = 200
ABOVE_ZERO = mpf(2) ** -80
SHADERS = Path(__file__).parent.parent / "wgsl"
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
        Constants("WIDE_LOG2_E", "log2(e)", [fixed(1, 63)(1 / ln2)]),
        Constants("WIDE_LN_2", "ln 2", [fixed(0, 64)(ln2)]),
        Constants("WIDE_PI", "pi", [fixed(2, 62)(pi)]),
        fit("EXP2_SERIES", exp2_slope, one, 13, fixed(1, 63)),
        fit("LOG2_SERIES", log2_ratio, one / 9, 13, fixed(2, 62)),
        fit("ATAN_SERIES", atan_ratio, one, 22, fixed(1, 63)),
        fit("TANH_SERIES", tanh_ratio, one / 16, 8, fixed(1, 63)),
        Constants("F32_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f32(4 / pi**2)]),
        Constants("F64_FOUR_OVER_PI_SQUARED", "4 / pi^2", [f64(4 / pi**2)]),
        Constants("F64_RADIAN", "2^32 / (2 pi)", [f64(2**32 / (2 * pi))]),
        fit("sine_of_turns", lambda z: sin(pi / 2 * sqrt(z)) / sqrt(z), one, 6, fixed(1, 31)),
    ]


def literal(word: int) -> str:
    return f"0x{word:08x}u"


def as_wgsl(words: list[int]) -> str:
    text = ", ".join(map(literal, words))
    return text if len(words) == 1 else f"vec2u({text})"


def literals_by_declaration(source: str) -> dict[str, list[str]]:
    pieces = re.split(r"^(?:fn|const|struct) (\w+)", re.sub(r"//.*", "", source), flags=re.MULTILINE)
    return {name: re.findall(r"\b0x[0-9a-fA-F]{8}u?\b", body) for name, body in zip(pieces[1::2], pieces[2::2])}


def mismatches(source: str) -> Iterator[str]:
    found = literals_by_declaration(source)
    for name, _, numbers in derive():
        wanted = [literal(word) for number in numbers for word in number]
        if name not in found:
            yield f"{name} is not declared"
        elif found[name] != wanted:
            yield f"{name} has\n    {' '.join(found[name])}\n  but should have\n    {' '.join(wanted)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="print nothing, but fail if the WGSL differs")
    if parser.parse_args().check:
        errors = list(mismatches("\n".join(path.read_text() for path in sorted(SHADERS.rglob("*.wgsl")))))
        sys.exit("\n".join(f"error: {error}" for error in errors) or 0)
    for name, meaning, numbers in derive():
        print(f"{name}: {meaning}\n    {', '.join(map(as_wgsl, numbers))}")
