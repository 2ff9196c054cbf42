"""Prints the polynomials and the mathematical constants of the shaders, or checks that they have them. Needs mpmath.

The check takes the literals of eight hexadecimal digits in each declaration, and wants exactly these, in this order.
It does not see the arithmetic around them: shifts, the signs of fixed-point terms, and the small decimal offsets that
`real_exp2` and `real_log2` add to make up for truncated products.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from numerics.constants import double, single
from numerics.constants.fitting import Constants

SHADERS = Path(__file__).parent.parent / "wgsl"


def derive() -> list[Constants]:
    return single.derive() + double.derive()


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
