"""Fast-NMS, Soft-NMS and one-to-one matching, executable."""

from __future__ import annotations

import math
from typing import Any

import detection
import numpy as np
import reference as ref
from reference import Array, Refused

ULP = 2.0**-23


def measured(a: Array, b: Array, **options: Any) -> tuple[Array, Array]:
    """The overlaps in the precision of the boxes, and how far off each may be."""
    overlaps = detection.overlaps(a, b, **options)
    if options.get("layout") in detection.ROTATED:
        errors = detection.rotated_tolerance(a, b, overlaps, False, options.get("mode", "iou"))
    else:
        errors = np.full(overlaps.shape, 0.0 if options.get("mode", "iou") in ("iou", "iof") else 2e-6)
    return ref.cast(overlaps, ref.box_precision(a, b)), errors


def fast(overlaps: Array, threshold: float) -> list[int]:
    """The ranks that no better rank overlaps by more than the threshold."""
    return np.flatnonzero(~np.triu(overlaps.astype(np.float64) > threshold, 1).any(0)).tolist()


def soft(overlaps: Array, errors: Array, scores: Array, ids: Array, threshold: float, sigma: float | None,
         least: float) -> tuple[list[int], Array, Array]:  # fmt: skip
    """The ranks in the order of their choice, the decayed f32 scores, and how far off each of those may be.

    Ties go to the lowest id. Without sigma, the decay is linear.
    """
    floor = np.float32(max(least, 0))
    is_open, scores, drift, chosen = scores >= floor, np.abs(scores), np.zeros(len(scores)), []
    while is_open.any():
        best = min(np.flatnonzero(is_open & (scores == scores[is_open].max())), key=lambda rank: ids[rank])
        chosen.append(best)
        is_open[best] = False
        row = overlaps[best].astype(np.float32)
        decays = is_open & (overlaps[best] > 0)
        if sigma is None:
            decays &= overlaps[best] >= overlaps.dtype.type(threshold)
            weights, slack = 1 - np.minimum(row, 1), errors[best]
        else:
            weights = np.exp(-(row * row / np.float32(sigma)).astype(np.float64)).astype(np.float32)
            slack = 2 * ULP * weights + errors[best] / math.sqrt(sigma)  # the slope is below 1 / sqrt(sigma)
        rounding = np.where((drift > 0) | (slack > 0), ULP * weights, 0)
        drift = np.where(decays, drift * weights + scores * (slack + rounding), drift)
        scores = np.where(decays, scores * weights, scores)
        is_open &= scores >= floor
    return chosen, scores, drift


def suppress(shapes: Array, scores: Array, labels: Array | None = None, *, method: str, threshold: float, most: int,
             sigma: float | None = None, above: float | None = None, least: float | None = None,
             multi_label: bool = False, agnostic: bool = False, candidates: int | None = None,
             from_overlaps: bool = False, **options: Any) -> tuple[list[Array], Array]:  # fmt: skip
    """As `detection.detect`, with the scores before its results; and the tolerance of those scores."""
    if threshold > 1 and not from_overlaps or sigma is not None and not 0 < np.float32(sigma) < math.inf:
        raise Refused("argument")
    scores = scores if scores.ndim == shapes.ndim else scores[..., None]
    batch = shapes.shape[:-2]
    indices, classes = np.full((2, *batch, most), -1, np.int64)
    kept_scores, tolerance = np.zeros((*batch, most), np.float32), np.zeros((*batch, most))
    for image in np.ndindex(batch):
        is_finite = np.isfinite(ref.cast(shapes[image], "f64")).all(-1) | from_overlaps
        pool = detection.ranked(scores[image], is_finite, above, least, multi_label)[:candidates]
        box, place = np.array(pool, np.int64).reshape(-1, 2).T
        if from_overlaps:
            overlaps = ref.cast(shapes[image][np.ix_(box, box)], "f64" if method == "fast" else "f32")
            errors = np.zeros(overlaps.shape)
        else:
            overlaps, errors = measured(shapes[image][box], shapes[image][box], **options)
        label = place if labels is None else labels[image][box].astype(np.int64)
        overlaps[(label[:, None] != label) & (not agnostic)] = np.nan
        final, drift = ref.cast(scores[image][box, place], "f32"), np.zeros(len(box))
        if method == "fast":
            kept = fast(overlaps, threshold)
        else:
            bound = float(scores.dtype.type(least or 0)) if ref.name_of(scores) in ref.HALVES else least or 0
            kept, final, drift = soft(overlaps, errors, final, box * scores.shape[-1] + place, threshold, sigma, bound)
        for result, values in ((kept_scores, final), (tolerance, drift), (indices, box), (classes, label)):
            result[image][: min(len(kept), most)] = values[kept[:most]]
    return [kept_scores, indices, classes, np.asarray((indices >= 0).sum(-1), np.int64)], tolerance


def pairs_of(overlaps: Array, threshold: float, in_order: bool) -> list[tuple[int, int]]:
    """The matched rows and columns of one matrix."""
    bound = overlaps.dtype.type(threshold)
    passing = np.argwhere(overlaps >= bound if in_order else overlaps > bound).tolist()
    passing.sort(key=lambda at: (at[0], -overlaps[at[0], at[1]], -at[1]) if in_order else (-overlaps[at[0], at[1]], *at))
    column_of, columns = {}, set()
    for row, column in passing:
        if row not in column_of and column not in columns:
            column_of[row] = column
            columns.add(column)
    return list(column_of.items())


def greedy_match(*given: Array, threshold: float, in_order: bool = False, to: str = "f32",
                 **options: Any) -> tuple[list[Array], Array]:  # fmt: skip
    """For two sets of boxes, or one matrix. Gives each box's overlap and candidate, and each candidate's box; and the
    tolerance of the overlaps."""
    if len(given) == 2 and threshold > 1:
        raise Refused("argument")
    if given[0].ndim < 2:
        raise Refused("shape")
    if len(given) == 2:
        overlaps, errors = measured(*given, **options)
    else:
        overlaps, errors = ref.cast(given[0], ref.box_precision(*given)), np.zeros(given[0].shape)
    *batch, rows, columns = overlaps.shape
    indices, inverse = np.full((*batch, rows), -1, np.int64), np.full((*batch, columns), -1, np.int64)
    matched, tolerance = np.zeros(indices.shape), np.zeros(indices.shape)
    for item in np.ndindex(*batch):
        for row, column in pairs_of(overlaps[item], threshold, in_order):
            indices[item][row], inverse[item][column] = column, row
            matched[item][row], tolerance[item][row] = overlaps[item][row, column] + 0.0, errors[item][row, column]
    return [ref.cast(matched, to), indices, inverse], tolerance


CALLS = {"suppress": suppress, "greedy_match": greedy_match}
