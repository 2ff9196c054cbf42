"""Resizing, sampling and RoIAlign. Each gives its results, and the error that the first is allowed."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import detection
import ml_dtypes
import numpy as np
import reference as ref
import scanning
from reference import Array, Refused

Answer = tuple[list[Array], Array | None]
# The old pixels that make a new one, each with a weight that is not zero.
Taps = list[tuple[int, Fraction]]
HALF = Fraction(1, 2)


def extended(number: Fraction) -> Any:
    return np.longdouble(number.numerator) / np.longdouble(number.denominator)


def blended_type(image: Array) -> str:
    dtype = ref.name_of(image)
    if dtype == "c64":
        raise Refused("dtype")
    return dtype if ref.kind(dtype) == ref.FLOAT else "f32"


def widened(image: Array) -> Array:
    return image.astype(np.float64 if ref.name_of(image) in ref.HALVES else np.longdouble).astype(np.longdouble)


def answer(true: Array, error: Array, dtype: str) -> Answer:
    """Rounds a result. What is allowed an error is allowed that rounding too."""
    want, limits = true.astype(np.float64).astype(ref.DTYPES[dtype]), ml_dtypes.finfo(ref.DTYPES[dtype])
    rounding = np.maximum(
        np.abs(true) * float(limits.eps) * (1 if dtype in ref.HALVES else 0.5), float(limits.smallest_subnormal)
    )
    return [want], np.where(np.isfinite(true) & (error > 0), error + rounding, 0).astype(np.float64)


def blend_error(largest: Array, dtype: str) -> Array:
    return largest * 2.0 ** (-49 if dtype == "f64" else -20)


def check_axes(image: Array, axes: list[int]) -> None:
    if axes[0] == axes[1] or max(axes) >= image.ndim:
        raise Refused("view")


def taps(place: int, old: int, new: int, filter: str) -> Taps:
    centre = (place + HALF) * old / new
    if filter == "nearest":
        return [(math.floor(centre), Fraction(1))]
    radius = max(Fraction(old, new), 1) if filter == "antialiased" else Fraction(1)
    near = range(max(math.floor(centre - radius), 0), min(math.ceil(centre + radius), old))
    triangle = [(index, radius - abs(index + HALF - centre)) for index in near if abs(index + HALF - centre) < radius]
    total = sum(weight for _, weight in triangle)
    return [(index, weight / total) for index, weight in triangle]


def resize(image: Array, *, axes: list[int], shape: list[int], filter: str) -> Answer:
    check_axes(image, axes)
    dtype = ref.name_of(image) if filter == "nearest" else blended_type(image)
    new_shape = [shape[axes.index(axis)] if axis in axes else old for axis, old in enumerate(image.shape)]
    if not math.prod(new_shape):
        return [np.zeros(new_shape, ref.DTYPES[dtype])], None
    if not image.size:
        raise Refused("shape")
    every = [
        (axis, [taps(place, image.shape[axis], new, filter) for place in range(new)]) for axis, new in zip(axes, shape)
    ]
    if filter == "nearest":
        for axis, own in every:
            image = image.take([index for ((index, _),) in own], axis)
        return [image], None
    true = widened(image)
    largest, is_blend = np.abs(true), np.zeros(true.shape, bool)
    for axis, own in every:
        true = np.stack([sum(true.take(index, axis) * extended(weight) for index, weight in one) for one in own], axis)
        largest = np.stack([largest.take([index for index, _ in one], axis).max(axis) for one in own], axis)
        is_blend = np.stack([is_blend.take(one[0][0], axis) | (len(one) > 1) for one in own], axis)
    # Only an integer that f32 cannot hold is rounded where there is nothing to blend.
    return answer(true, blend_error(largest * is_blend, dtype), dtype)


def neighbours(at: Any, length: int, outside: str | None) -> list[tuple[int, Any]]:
    """Indices and weights. The index -1 has the fill value, or NaN."""
    if math.isnan(at) or (math.isinf(at) and outside != "clamp"):
        return [(-1, 1)]
    exact = Fraction(at) if math.isfinite(at) else Fraction(length if at > 0 else -1)
    places = {math.floor(exact), math.ceil(exact)}
    return [(scanning.inside(place, length, outside), extended(1 - abs(exact - place))) for place in places]


def sample_along_axes(
    image: Array, y: Any, x: Any, fill: Any = math.nan, *, axes: list[int], outside: str | None = None
) -> Answer:
    check_axes(image, axes)
    dtype, points = blended_type(image), ref.broadcast(y, x)
    if np.iscomplexobj(y) or np.iscomplexobj(x):
        raise Refused("dtype")
    lengths = [image.shape[axis] for axis in axes]
    if len(points) != image.ndim or (outside and not min(lengths) and math.prod(points)):
        raise Refused("shape")
    shape = ref.broadcast(np.empty(points), np.empty([1 if axis in axes else n for axis, n in enumerate(image.shape)]))
    border = [(0, int(axis in axes)) for axis in range(image.ndim)]
    filled = np.pad(widened(image), border, constant_values=np.float64(fill) if dtype == "f64" else np.float32(fill))
    filled = np.broadcast_to(filled, [filled.shape[axis] if axis in axes else n for axis, n in enumerate(shape)])
    y, x = (
        np.broadcast_to(it.astype(np.float64) if ref.name_of(it) in ref.HALVES else it, shape)
        for it in map(np.asarray, (y, x))
    )
    true, largest = np.zeros(shape, np.longdouble), np.zeros(shape, np.longdouble)
    for point in np.ndindex(shape):
        place, terms = list(point), []
        for place[axes[0]], down in neighbours(y[point].item(), lengths[0], outside):
            for place[axes[1]], across in neighbours(x[point].item(), lengths[1], outside):
                terms.append((filled[tuple(place)], down * across))
        true[point] = sum(pixel * weight for pixel, weight in terms)
        largest[point] = max(abs(pixel) for pixel, _ in terms) * (len(terms) > 1)
    return answer(true, blend_error(largest, dtype), dtype)


def sample(image: Array, y: Any, x: Any, *fill: Any, axes: list[int], outside: str | None = None) -> Answer:
    check_axes(image, axes)
    points, first = ref.broadcast(y, x), min(axes)
    others = [n for axis, n in enumerate(image.shape) if axis not in axes]
    listed = (np.broadcast_to(it, points).reshape(math.prod(points), 1, *[1] * len(others)) for it in (y, x))
    (want,), error = sample_along_axes(np.moveaxis(image, axes, [0, 1]), *listed, *fill, axes=[0, 1], outside=outside)
    assert error is not None
    want, error = (
        np.moveaxis(it[:, 0], 0, first).reshape((*others[:first], *points, *others[first:])) for it in (want, error)
    )
    return [want], error


def region(box: Array, layout: str, scale: float, aligned: bool) -> tuple[Array, Array, float]:
    """A box's first corner, its sides and its angle. The sides round as the box's type does."""
    factor, offset = box.dtype.type(scale), box.dtype.type(0.5 * aligned)
    if layout not in detection.ROTATED:
        start, end = np.concatenate(ref.corners(box[None], layout, ref.name_of(box))).reshape(2, 2) * factor - offset
        return start.astype(np.float64), end - start if aligned else np.maximum(end - start, 1), 0
    sides = box[2:4] * factor if aligned else np.maximum(box[2:4] * factor, 1)
    angle = -math.radians(math.fmod(box[4], 360)) if layout == "cxcywh_degrees" else float(box[4])
    return box[:2] * factor - offset - sides.astype(np.float64) @ directions(angle) / 2, sides, angle


def directions(angle: float) -> Array:
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def bilinear(planes: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Samples as torchvision takes them, and the largest pixel in each."""
    inside, total, largest = (-1 <= y) & (y <= planes.shape[1]) & (-1 <= x) & (x <= planes.shape[2]), 0, 0
    y, x = np.clip(y, 0, planes.shape[1] - 1), np.clip(x, 0, planes.shape[2] - 1)
    for row, down in ((np.floor(y), 1 - y % 1), (np.ceil(y), y % 1)):
        for column, across in ((np.floor(x), 1 - x % 1), (np.ceil(x), x % 1)):
            pixels = np.where(inside & (down * across > 0), planes[:, row.astype(int), column.astype(int)], 0)
            total, largest = total + pixels * down * across, np.maximum(largest, np.abs(pixels))
    return np.asarray(total), np.asarray(largest)


def crop(planes: Array, box: Array, shape: list[int], ratio: int, **options: Any) -> tuple[Array, Array]:
    """The bins of one box, and their errors."""
    true, error = np.zeros((2, len(planes), *shape))
    if not (planes.size and true.size and np.isfinite(box).all()):
        return true, error
    corner, sides, angle = region(box, **options)
    bins = np.array(shape[::-1], box.dtype)
    counts = np.full(2, ratio) if ratio else np.ceil(sides / bins)
    if not (np.abs([corner, sides]).max() < 2**28 and counts.min() > 0):
        return true, error
    counts, steps = counts.astype(int), sides.astype(np.float64) / (bins * counts)
    # Samples that are farther along a side than any corner of the image add nothing.
    near, numbers = (-corner @ directions(angle).T, math.hypot(*planes.shape[1:]) + 3), []
    for middle, step, count in zip(near[0], steps, counts * shape[::-1]):
        ends = (
            (0, count) if ratio else np.clip([(middle - near[1]) / step - 1, (middle + near[1]) / step + 1], 0, count)
        )
        numbers.append(np.arange(int(ends[0]), math.ceil(ends[1])))
    columns, rows = np.meshgrid(*numbers)
    values, largest = bilinear(
        planes, *np.moveaxis(corner + (np.stack([columns, rows], -1) + 0.5) * steps @ directions(angle), -1, 0)
    )
    # A sample that moves may meet pixels that it did not before.
    moved = 2.0**-21 * max(np.abs([corner, sides]).max(), (counts * bins).max() / 1000, 1)
    steepest = 4 * np.where(np.isfinite(planes), np.abs(planes), 0).max((1, 2))[:, None, None]
    summed = 2.0**-24 * (8 + np.minimum(counts, near[1]) @ [4, 1])
    places = (slice(None), rows // counts[1], columns // counts[0])
    np.add.at(true, places, values)
    np.add.at(error, places, largest * summed + (largest > 0) * steepest * moved)
    return true / counts.prod(), error / counts.prod()


def roi_align(features: Array, boxes: Array, images: Array | None = None, *, shape: list[int], scale: float = 1, ratio: int = 0,
              aligned: bool = False, layout: str = "xyxy") -> Answer:  # fmt: skip
    if features.ndim < 3 or boxes.ndim < 2 or boxes.shape[-1] != 4 + (layout in detection.ROTATED):
        raise Refused("shape")
    dtype, count = blended_type(features), math.prod(features.shape[:-3])
    if dtype == "f64" or np.iscomplexobj(boxes) or (images is not None and ref.kind(ref.name_of(images)) != ref.INT):
        raise Refused("dtype")
    if not 0 < scale < math.inf:
        raise Refused("argument")
    images = np.arange(count).reshape(*features.shape[:-3], 1) if images is None else images
    each = ref.broadcast(images, boxes[..., 0])
    boxes = np.broadcast_to(ref.cast(boxes, ref.box_precision(boxes)), (*each, boxes.shape[-1]))
    stacked = ref.cast(features, "f32").astype(np.float64).reshape(count, *features.shape[-3:])
    true, error = np.zeros((2, *each, features.shape[-3], *shape))
    for place, image in np.ndenumerate(np.broadcast_to(images, each)):
        if 0 <= image < count:
            true[place], error[place] = crop(
                stacked[image], boxes[place], shape, ratio, layout=layout, scale=scale, aligned=aligned
            )
    return answer(true, error, dtype)


CALLS: dict[str, Any] = {
    "resize": resize,
    "sample": sample,
    "sample_along_axes": sample_along_axes,
    "roi_align": roi_align,
}
