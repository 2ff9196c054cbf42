"""Scans, products, scatters and what lies past an edge, executable."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import reduction
import reference as ref
from reference import COMPLEX, DTYPES, FLOAT, INT, Array, Refused

SCANS = ("cumsum", "cummax", "cummin", "cumprod")


def check_axis(x: Array, axis: int) -> None:
    if axis >= x.ndim:
        raise Refused("view")


def check_indices(indices: Array) -> None:
    if ref.kind(ref.name_of(indices)) != INT:
        raise Refused("dtype")


def constant(number: Any, dtype: str) -> Array:
    if isinstance(number, float) and ref.kind(dtype) < FLOAT:
        raise Refused("scalar")
    return ref.cast(ref.to_working(number, dtype, True), dtype)


def inside(index: int, length: int, outside: str | None) -> int:
    """The element that an index names, or `length` for the fill value."""
    if outside is None:
        return index if 0 <= index < length else length
    if outside == "clamp" or length <= 1:
        return max(0, min(index, length - 1))
    if outside == "wrap":
        return index % length
    return min(index % (2 * length - 2), -index % (2 * length - 2))


def picked(pick: Any, x: Array, indices: Array, fill: Any, axis: int, outside: str | None) -> list[Array]:
    check_axis(x, axis)
    check_indices(indices)
    places = np.array([inside(index, x.shape[axis], outside) for index in indices.ravel().tolist()], np.int64)
    extra = np.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), constant(fill, ref.name_of(x)))
    result = np.asarray(pick(np.concatenate([x, extra], axis), places.reshape(indices.shape), axis))
    if outside and result.size and not x.shape[axis]:
        raise Refused("shape")
    return [result]


def take(x: Array, indices: Array, fill: Any = False, *, axis: int, outside: str | None = None) -> list[Array]:
    return picked(np.take, x, indices, fill, axis, outside)


def take_along_axis(x: Array, indices: Array, fill: Any = False, *, axis: int,
                    outside: str | None = None) -> list[Array]:  # fmt: skip
    return picked(np.take_along_axis, x, indices, fill, axis, outside)


def pad(x: Array, fill: Any = False, *, widths: list[tuple[int, int]], outside: str | None = None) -> list[Array]:
    if len(widths) != x.ndim:
        raise Refused("shape")
    shape = [before + length + after for length, (before, after) in zip(x.shape, widths)]
    if not math.prod(shape):
        return [np.zeros(shape, x.dtype)]
    for axis, (before, after) in enumerate(widths):
        (x,) = take(x, np.arange(-before, x.shape[axis] + after), fill, axis=axis, outside=outside)
    return [x]


def running_sums(terms: list[float], dtype: str) -> Iterator[tuple[float, float]]:
    """Each with the error that it is allowed, which is none."""
    total, special = Fraction(), 0.0
    for term in terms:
        total, special = (total + Fraction(term), special) if math.isfinite(term) else (total, special + term)
        yield special or reduction.rounded(total, dtype), 0.0


def running_products(factors: list[float], dtype: str) -> Iterator[tuple[float, float]]:
    """Each with the error that it is allowed: a last place, or none if the type holds it."""
    digits, exponent, sign, special = 1, 0, 1.0, 1.0
    for factor in factors:
        sign *= math.copysign(1, factor)
        if factor == 0 or not math.isfinite(factor):
            special *= abs(factor)
        else:
            top, bottom = abs(factor).as_integer_ratio()
            digits, exponent = digits * top, exponent + 1 - bottom.bit_length()
        # Fractions of every digit would be slow. A last digit that stands for all the rest rounds alike.
        cut = max(digits.bit_length() - 200, 0)
        leading = digits >> cut | (digits & (1 << cut) - 1 != 0)
        true = leading * Fraction(2) ** max(-1400, min(exponent + cut, 1400))
        size = reduction.rounded(true, dtype) if special == 1 else special
        is_exact = special != 1 or math.isinf(size) or size == true
        yield sign * size, 0.0 if is_exact else float(reduction.unit(true, dtype))


def along(op: str, x: Array) -> tuple[Array, Array | None]:
    """A scan of the last axis, and its tolerance."""
    dtype = ref.name_of(x)
    if ref.kind(dtype) == COMPLEX:
        if op != "cumsum":
            raise Refused("dtype")
        return np.stack([along(op, part)[0] for part in (x.real, x.imag)], -1).view(np.complex64)[..., 0], None
    if op in ("cummax", "cummin"):
        best = x.copy()
        for at in range(x.shape[-1]):
            best[..., at] = ref.apply(op[3:] + "imum", [best[..., max(at - 1, 0)], x[..., at]])
        return best, None
    if ref.kind(dtype) <= INT:
        return getattr(np, op)(x, -1, np.uint64 if dtype[0] == "u" else np.int64), None
    running = running_sums if op == "cumsum" else running_products
    lines = x.astype(np.float64).reshape(math.prod(x.shape[:-1]), x.shape[-1]).tolist()
    both = np.array(list(itertools.chain(*(running(line, dtype) for line in lines)))).reshape(*x.shape, 2)
    results = np.where(np.isnan(both[..., 0]), np.nan, both[..., 0]).astype(DTYPES[dtype])
    return results, both[..., 1] if both[..., 1].any() else None


def scan(op: str, x: Array, axis: int) -> tuple[Array, Array | None]:
    """The result and its tolerance."""
    check_axis(x, axis)
    results, allowed = along(op, np.moveaxis(x, axis, -1))
    return np.moveaxis(results, -1, axis), None if allowed is None else np.moveaxis(allowed, -1, axis)


def prod(x: Array, axes: list[int], keep: bool = False) -> tuple[Array, Array | None]:
    """The result and its tolerance."""
    lines = reduction.rows(x, axes)
    results, allowed = along("cumprod", np.concatenate([np.ones((*lines.shape[:-1], 1), x.dtype), lines], -1))
    shape = [1 if axis in axes else n for axis, n in enumerate(x.shape) if keep or axis not in axes]
    return results[..., -1].reshape(shape), None if allowed is None else allowed[..., -1].reshape(shape)


def combined(target: Array, places: Array, values: Any, combine: str) -> list[Array]:
    """`places` has the row-major place in the target of each value, or -1."""
    dtype = ref.name_of(target)
    own = ref.name_of(np.asarray(values))
    if ref.kind(own) > ref.kind(dtype) or (dtype == "c64" and combine in ("max", "min")):
        raise Refused("dtype")
    values = ref.cast(values, dtype) if isinstance(values, np.ndarray) else constant(values, dtype)
    if ref.broadcast(values, places) != places.shape:
        raise Refused("shape")
    values, result = np.broadcast_to(values, places.shape).ravel(), target.flatten()
    meeting = defaultdict(list)
    for source, place in enumerate(places.ravel().tolist()):
        if place >= 0:
            meeting[place].append(source)
    for place, sources in meeting.items():
        terms = np.concatenate([result[place : place + 1], values[sources]])
        # The sum of integers or bools is wider than they are, and the cast wraps it, or tests it.
        total = terms[-1:] if combine == "replace" else reduction.along(combine.replace("add", "sum"), terms[None])
        result[place : place + 1] = ref.cast(total, dtype)
    return [result.reshape(target.shape)]


def numbered(target: Array) -> Array:
    return np.arange(target.size).reshape(target.shape)


def scatter(target: Array, indices: Array, values: Any, axis: int, combine: str) -> list[Array]:
    return combined(target, take(numbered(target), indices, -1, axis=axis)[0], values, combine)


def scatter_along_axis(target: Array, indices: Array, values: Any, axis: int, combine: str) -> list[Array]:
    check_axis(target, axis)
    if indices.ndim != target.ndim:
        raise Refused("shape")
    shape = (*target.shape[:axis], indices.shape[axis], *target.shape[axis + 1 :])
    if ref.broadcast(indices, np.empty(shape)) != shape:
        raise Refused("shape")
    return combined(target, take_along_axis(numbered(target), indices, -1, axis=axis)[0], values, combine)
