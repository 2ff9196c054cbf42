"""Checks the reference for images against PyTorch, torchvision, Pillow, Ultralytics and mmcv's published cases."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import images
import numpy as np
import torch
import torchvision
from differences import Row, report
from PIL import Image
from reference import Array
from samples import rng
from torch.nn import functional
from ultralytics.data.augment import LetterBox
from ultralytics.utils.ops import process_mask

SIZES = [((20, 20), (6, 6)), ((37, 53), (90, 64)), ((270, 480), (56, 56)), ((100, 7), (33, 40)), ((9, 1920), (1, 224))]


def pixels(*shape: int) -> Array:
    """Noise is the hardest picture: a place that is a little off changes the most."""
    return rng.integers(0, 256, shape).astype(np.uint8)


def resized(image: Array, size: Any, filter: str, axes: tuple[int, int] = (0, 1)) -> Array:
    return images.resize(image.astype(np.float64), axes=list(axes), shape=list(size), filter=filter)[0][0]


def distance(ours: Array, theirs: Any) -> float:
    return float(np.abs(ours - np.asarray(theirs)).max())


def interpolate() -> Iterator[Row]:
    cases = [(pixels(*old), new) for old, new in SIZES]
    for filter, (dtype, bound) in itertools.product(
        ("bilinear", "antialiased"), [(torch.float64, 1e-10), (torch.float32, 0.03)]
    ):
        options = {"mode": "bilinear", "antialias": filter == "antialiased"}
        theirs = [
            functional.interpolate(torch.tensor(image, dtype=dtype)[None, None], new, **options) for image, new in cases
        ]
        worst = max(distance(resized(image, new, filter), own[0, 0]) for (image, new), own in zip(cases, theirs))
        yield f"{filter}: interpolate in {dtype}", worst, bound
    for dtype, bound in [(np.float32, 3e-5), (np.uint8, 1)]:
        theirs = [
            Image.fromarray(image.astype(dtype)).resize(new[::-1], Image.Resampling.BILINEAR) for image, new in cases
        ]
        worst = max(distance(resized(*case, "antialiased"), own) for case, own in zip(cases, theirs))
        yield f"antialiased: Pillow in {dtype.__name__}", worst, bound


def nearest() -> Iterator[Row]:
    """Both libraries round a centre, which matters only where it lies on the border of two old pixels."""
    on_borders, elsewhere = 0.0, 0.0
    for old, new in itertools.product(range(1, 70), repeat=2):
        row = np.arange(old, dtype=np.float32)[None]
        ours, is_border = resized(row, (1, new), "nearest")[0], (2 * np.arange(new) + 1) * old % (2 * new) == 0
        of_pytorch = functional.interpolate(torch.tensor(row)[None], new, mode="nearest-exact")[0]
        for theirs in (of_pytorch, Image.fromarray(row).resize((new, 1), Image.Resampling.NEAREST)):
            apart = np.abs(ours - np.asarray(theirs)[0])
            on_borders, elsewhere = (
                max(on_borders, (apart * is_border).max()),
                max(elsewhere, (apart * ~is_border).max()),
            )
    yield "nearest: PyTorch's and Pillow's index, for a centre within an old pixel", elsewhere, 0
    yield "nearest: the same on the border of two", on_borders, 1


def grid_sample() -> Iterator[Row]:
    image, grid = pixels(2, 3, 11, 14).astype(np.float64), rng.uniform(-3, 3, (2, 20, 20, 2))
    x, y, lengths = *np.moveaxis(grid[:, None], -1, 0), np.array(image.shape[2:])
    for mode, corners in [*itertools.product(("zeros", "border"), (False, True)), ("reflection", True)]:
        places = [(at + 1) * (n - 1) / 2 if corners else ((at + 1) * n - 1) / 2 for at, n in zip((y, x), lengths)]
        outside = {"zeros": None, "border": "clamp", "reflection": "reflect"}[mode]
        (ours,), _ = images.sample_along_axes(image, *places, 0, axes=[2, 3], outside=outside)
        theirs = functional.grid_sample(
            torch.tensor(image), torch.tensor(grid), padding_mode=mode, align_corners=corners
        )
        yield f"sample: grid_sample in f64, {mode}, align_corners={corners}", distance(ours, theirs), 1e-10


def roi_align() -> Iterator[Row]:
    features, start = pixels(2, 3, 50, 76).astype(np.float32), rng.uniform(-60, 280, (300, 2))
    found, owners = np.concatenate([start, start + rng.uniform(1, 200, (300, 2))], 1), rng.integers(0, 2, 300)
    for (dtype, bound), ratio, aligned in itertools.product(
        [(np.float64, 2e-5), (np.float32, 0.004)], (0, 2), (True, False)
    ):
        (ours,), _ = images.roi_align(
            features, found.astype(dtype), owners, shape=[7, 5], scale=0.25, ratio=ratio, aligned=aligned
        )
        listed = torch.tensor(np.column_stack([owners, found]).astype(dtype))
        theirs = torchvision.ops.roi_align(torch.tensor(features.astype(dtype)), listed, (7, 5), 0.25, ratio, aligned)
        yield (
            f"roi_align: torchvision in {dtype.__name__}, ratio {ratio}, aligned={aligned}",
            distance(ours, theirs),
            bound,
        )


def mmcv_cases() -> Iterator[Row]:
    """The numbers are those of test_roi_align.py and test_roi_align_rotated.py in tests/test_ops of OpenMMLab's mmcv."""
    small, large = [[1, 2], [3, 4]], [[1, 2, 5, 6], [3, 4, 7, 8], [9, 10, 13, 14], [11, 12, 15, 16]]
    worst = 0.0
    for planes, side, upright, turned in [
        ([small], 1, [[[1, 1.25], [1.5, 1.75]]], [[[1.5, 1], [1.75, 1.25]]]),
        ([small, [[4, 3], [2, 1]]], 1, [[[1, 1.25], [1.5, 1.75]], [[4, 3.75], [3.5, 3.25]]], None),
        ([large], 3, [[[1.9375, 4.75], [7.5625, 10.375]]], [[[7.5625, 1.9375], [10.375, 4.75]]]),
    ]:
        square = [side / 2, side / 2, side, side]
        # Those tests leave `clockwise` false, so their angle is the negative of ours.
        for box, theirs in [([0, 0, side, side], upright), ([*square, 0], upright), ([*square, -math.pi / 2], turned)]:
            layout = "xyxy" if len(box) == 4 else "cxcywh_radians"
            (ours,), _ = images.roi_align(
                np.float32(planes), np.float64([box]), shape=[2, 2], ratio=2, aligned=True, layout=layout
            )
            worst = max(worst, distance(ours[0], theirs) if theirs else 0)
    yield "roi_align: mmcv's cases, upright and rotated", worst, 0


def ultralytics() -> Iterator[Row]:
    """The steps of the recipes in docs/detector-recipes.md."""
    worst = 0.0
    for shape in [(270, 480), (333, 500), (101, 64), (5, 640), (3, 2000)]:
        frame = pixels(*shape, 3)
        size = [max(round(length * (320 / max(shape))), 1) for length in shape]
        widths = [((320 - length) // 2, (321 - length) // 2) for length in size]
        ours = np.pad(resized(frame, size, "bilinear"), [*widths, (0, 0)], constant_values=114)
        worst = max(worst, distance(ours, LetterBox(320)(image=frame)))
    yield "letterbox: Ultralytics' LetterBox, which rounds to bytes", worst, 1

    prototypes, weights = rng.normal(size=(32, 40, 40)).astype(np.float32), rng.normal(size=(50, 32)).astype(np.float32)
    start = rng.uniform(0, 100, (50, 2))
    found = np.concatenate([start, start + rng.uniform(5, 90, (50, 2))], 1).astype(np.float32)
    logits = resized(np.tensordot(weights.astype(np.float64), prototypes, 1), (160, 160), "bilinear", (1, 2))
    (x1, y1, x2, y2), (y, x) = found.T[..., None, None], np.indices((160, 160))
    ours = (logits > 0) & (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2)
    theirs = process_mask(*map(torch.tensor, (prototypes, weights, found)), (160, 160), upsample=True).numpy()
    yield "masks: the largest logit at which process_mask differs", np.abs(logits[ours != theirs]).max(initial=0), 1e-5


if __name__ == "__main__":
    report(interpolate, nearest, grid_sample, roi_align, mmcv_cases, ultralytics)
