"""Softmax, variances, norms and normalisations, executable. Each is computed in long double, and rounded."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import reduction
import reference as ref
from reference import FLOAT, HALVES, Array, Refused

KEEP_THEIR_SHAPE = ("softmax", "log_softmax", "layer_norm", "rms_norm")
FORMULAS = (*KEEP_THEIR_SHAPE, "logsumexp", "var", "std", "norm", "vecdot")


def true_value(op: str, x: Array, axes: tuple[int, ...], correction: int, epsilon: float) -> tuple[Array, Array]:
    """The result with its axes kept, and the size that its rounding errors are in proportion to."""
    def total(terms: Array) -> Array:
        return np.asarray(terms.sum(axes, keepdims=True))

    count = total(np.ones_like(x))
    if op in ("softmax", "log_softmax", "logsumexp"):
        highest = x.max(axes, keepdims=True, initial=-np.inf)
        shift = np.where(np.isinf(highest), 0, highest)
        logarithm = np.log(total(np.exp(x - shift)))
        if op == "logsumexp":
            return logarithm + shift, 1 + np.abs(shift)
        value = np.where(highest == np.inf, np.nan, np.where(highest == -np.inf, -np.inf, x - shift - logarithm))
        return (np.exp(value), np.exp(value) * (1 - value / 16)) if op == "softmax" else (value, 1 - value)
    if op == "vecdot":
        return total(x), total(np.abs(x))
    mean = total(x) / count * (op in ("var", "std", "layer_norm"))
    squares = total(x * x if op == "norm" else (x - mean) ** 2)
    if op in KEEP_THEIR_SHAPE:
        spread = np.sqrt(squares / count + epsilon)
        return (x - mean) / spread, (np.abs(x - mean) + np.abs(mean)) / spread
    value = squares if op == "norm" else np.where(count > correction, squares / (count - correction), np.nan)
    return (value, value) if op == "var" else (np.sqrt(value), np.sqrt(value))


def formula(op: str, *operands: Array, axes: list[int], keep: bool = False, correction: int = 0,
            epsilon: float = 0.0) -> tuple[Array, Array]:  # fmt: skip
    """For real operands: the result, and the error allowed in each element."""
    if epsilon < 0:
        raise Refused("argument")
    ref.broadcast(*operands)
    dtype = ref.common_dtype(op, list(operands))
    dtype = dtype if ref.kind(dtype) == FLOAT else "f32"
    working = "f64" if dtype == "f64" else "f32"
    x: Any = np.prod(np.broadcast_arrays(*(ref.cast(x, working).astype(np.longdouble) for x in operands)), 0)
    reduction.rows(x, axes)
    value, scale = true_value(op, x, tuple(axes), correction, epsilon)
    if not keep and op not in KEEP_THEIR_SHAPE:
        value, scale = value.squeeze(tuple(axes)), scale.squeeze(tuple(axes))
    want = ref.cast(np.where(np.isnan(value), np.nan, value).astype(np.float64), dtype)
    limits = ml_dtypes.finfo(ref.DTYPES[dtype])
    allowed = 8 * float(np.finfo(ref.DTYPES[working]).eps) * scale + float(limits.smallest_subnormal)
    allowed = allowed + float(limits.eps) * np.abs(value) * (dtype in HALVES)
    return want, np.where(np.isfinite(allowed) & np.isfinite(ref.cast(want, "f64")), allowed, 0).astype(np.float64)
