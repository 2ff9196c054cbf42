"""Random operands, and the ways to mix them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .common import Array

Draw = Callable[[int], Array]
random = np.random.default_rng()


def restart() -> None:
    """So that a figure does not depend on which measurements came before it."""
    random.bit_generator.state = np.random.default_rng(1).bit_generator.state


def uniform(low: float, high: float) -> Draw:
    return lambda n: random.uniform(low, high, n)


def whole(low: int, high: int) -> Draw:
    return lambda n: random.integers(low, high, n)


def sized(low: float, high: float) -> Draw:
    """Positive numbers from 2^low to 2^high, as many of each size."""
    return lambda n: np.exp2(random.uniform(low, high - 1, n)) * random.uniform(1, 2, n)


def signed(draw: Draw) -> Draw:
    return lambda n: draw(n) * random.choice([-1, 1], n)


def beside(centre: Draw, offset: Draw) -> Draw:
    return lambda n: centre(n) + offset(n)


def near(centre: float, bits: int = 53) -> Draw:
    return lambda n: centre * (1 + signed(sized(-bits, -2))(n))


def mix(*draws: Draw) -> Draw:
    """Equal shares, in order."""
    return lambda n: np.concatenate([draw(n // len(draws) + 1) for draw in draws])[:n]


def shuffled(draw: Draw) -> Draw:
    return lambda n: random.permutation(draw(n))


def exponents(n: int) -> Array:
    """The whole range of exp, tiny numbers, both ends, and the multiples of ln 2 at which the fraction wraps."""
    wraps = beside(lambda n: whole(-1074, 1024)(n) * math.log(2), signed(sized(-50, -3)))
    return mix(uniform(-746, 709.7), signed(sized(-70, 3)), signed(uniform(690, 709.7)), wraps)(n)


def bases(n: int) -> Array:
    """Every size, subnormals among them; 1, where a logarithm vanishes; and the ends of the reduced range."""
    return mix(sized(-1074, 1023), uniform(0.5, 2), near(1, 51), near(math.sqrt(2)), near(math.sqrt(0.5)))(n)


def sides(n: int, bits: int, span: int) -> tuple[Array, Array]:
    """Pairs of every size and sign: alike, nearly equal, and far apart."""
    first = signed(sized(-span, span))(n)
    return first, first * signed(mix(uniform(0, 1), near(1, bits), sized(-2, 2), sized(-bits - 8, 0)))(n)


def polar(radius: Draw, n: int) -> Array:
    """Complex numbers at any angle, and near the axes and diagonals, where the terms of a product cancel."""
    eighths = shuffled(mix(uniform(0, 8), beside(whole(0, 8), signed(sized(-30, 0)))))(n)
    return (radius(n) * np.exp(0.25j * np.pi * eighths)).astype(np.complex64)
