"""Random numbers, executable. Salmon, Moraes, Dror and Shaw published Philox4x32-10 with Random123."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any

import ml_dtypes
import numpy as np
import reference as ref
from reference import DTYPES, FLOAT, INT, Array, Refused

NORMAL_ERROR = 4e-6
WORD = 0xFFFFFFFF
# Random123's own: a counter, a key and the result.
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([WORD] * 4, [WORD] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ([0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0],
     [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]),
]  # fmt: skip


def philox(counter: list[Any], key: list[Any]) -> Array:
    """The four words along a last axis. The words of the counter and of the key may be arrays."""
    a, b, c, d, low, high = np.broadcast_arrays(*(np.asarray(word, np.uint64) for word in counter + key))
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ low, second & WORD, first >> 32 ^ d ^ high, first & WORD
        low, high = (low + 0x9E3779B9) & WORD, (high + 0xBB67AE85) & WORD
    return np.stack([a, b, c, d], -1).astype(np.uint32)


assert all(philox(counter, key).tolist() == answer for counter, key, answer in KNOWN_ANSWERS)


def words(seed: Any, count: int) -> Array:
    if isinstance(seed, float) or (isinstance(seed, np.ndarray) and ref.kind(ref.name_of(seed)) != INT):
        raise Refused("dtype")
    if np.ndim(seed):
        raise Refused("shape")
    if isinstance(seed, int) and not 0 <= seed < 2**64:
        raise Refused("scalar")
    key, counter = int(seed) % 2**64, np.arange(-(-count // 4))
    return philox([counter & WORD, counter >> 32, 0, 0], [key & WORD, key >> 32]).ravel()[:count]


def random_bits(seed: Any, shape: list[int]) -> list[Array]:
    return [words(seed, math.prod(shape)).reshape(shape)]


def uniform(seed: Any, shape: list[int], to: str) -> list[Array]:
    if ref.kind(to) != FLOAT:
        raise Refused("dtype")
    if to == "f64":
        return [((words(seed, 2 * math.prod(shape)).view("<u8") >> 11) * 2.0**-53).reshape(shape)]
    shares = (words(seed, math.prod(shape)) >> 8) * 2.0**-24
    # Rounding toward zero keeps a 16-bit number below 1.
    last_place = np.ldexp(1.0, np.frexp(shares)[1] - 1 - ml_dtypes.finfo(DTYPES[to]).nmant)
    return [(shares // last_place * last_place).astype(DTYPES[to]).reshape(shape)]


def quantiles(seed: Any, shape: list[int], to: str, off_by: float = 0) -> Array:
    if ref.kind(to) != FLOAT:
        raise Refused("dtype")
    true = [NormalDist().inv_cdf((word + 0.5) / 2**32) for word in words(seed, math.prod(shape)).tolist()]
    return ref.cast(np.array(true) + off_by, to).reshape(shape)


def normal(seed: Any, shape: list[int], to: str) -> list[Array]:
    return [quantiles(seed, shape, to)]


def normal_tolerance(seed: Any, shape: list[int], to: str) -> Array:
    """A 16-bit number has a choice only where the f32 that it is cast from may lie on either side of a tie."""
    if to not in ref.HALVES:
        return np.full(shape, NORMAL_ERROR)
    low, want, high = (quantiles(seed, shape, to, side * NORMAL_ERROR).astype(np.float64) for side in (-1, 0, 1))
    return np.asarray(np.maximum(high - want, want - low))
