"""Suites for ProbIoU, Fast-NMS, Soft-NMS and one-to-one matching."""

from __future__ import annotations

import itertools
from typing import Any

import detection
import numpy as np
import samples
from casefile import Suite, View, call, dense
from detection_suites import HARD_PAIRS
from reference import Array
from samples import INF, NAN

# A generator of their own, from the same seed, keeps these suites out of the order of the others.
rng = np.random.default_rng(samples.rng.bit_generator.seed_seq)
PROB_IOU = {"mode": "prob_iou", "layout": "cxcywh_radians"}
METHODS: list[dict[str, Any]] = [{"method": "fast"}, {"method": "linear"}, {"method": "gaussian", "sigma": 0.5}]


def crowd(*shape: int, extent: float = 120) -> Array:
    """Upright boxes with whole corners, so that overlaps often tie and meet thresholds."""
    start = rng.integers(0, extent // 4, (*shape, 2)) * 4
    return np.concatenate([start, start + rng.integers(2, 11, (*shape, 2)) * 4], -1).astype(np.float32)


def oriented(*shape: int, extent: float = 150) -> Array:
    parts = [rng.uniform(0, extent, (*shape, 2)), rng.uniform(8, 60, (*shape, 2)), rng.uniform(-3.2, 3.2, (*shape, 1))]
    return np.concatenate(parts, -1).astype(np.float32)


def clear_of(threshold: float, *shape: int, **options: Any) -> Array:
    """Rotated boxes, none of whose overlaps may fall on either side of the threshold."""
    found = oriented(*shape)
    while (np.abs(detection.overlaps(found, found, **options) - threshold) < 2e-5).any():
        found = oriented(*shape)
    return found


def gaussians(suite: Suite) -> None:
    for first, second in [((37,), (70,)), ((2, 9), (11,)), ((0,), (3,)), ((1,), (2,))]:
        a, b = (dense(oriented(*shape, extent=400)) for shape in (first, second))
        suite.add(f"{first}/{second}", call("box_overlaps", a, b, **PROB_IOU))
    same = oriented(200)
    pairs = {"itself": (same, same), "hard": np.moveaxis(np.array(HARD_PAIRS), 1, 0)}
    pairs |= {f"nudged/{by}": (same, same * (1 + rng.normal(size=same.shape) * by)) for by in (2e-7, 1e-4, 1e-2)}
    pairs |= {f"scaled/{by}": np.stack([same, same[::-1]]) * [by, by, by, by, 1] for by in (1e-4, 0.02, 1e7, 1e30)}
    pairs["thin"] = np.stack([same, same + rng.normal(size=same.shape) * [0.1, 0.1, 0, 0, 1e-3]]) * [1, 1, 20, 0.05, 1]
    for name, (a, b) in pairs.items():
        suite.add(name, call("box_overlaps", dense(a, "f32"), dense(b, "f32"), aligned=True, **PROB_IOU))
    far = oriented(12) + np.array([5e5, 9e6, 0, 0, 0])
    suite.add("far/f64", call("box_overlaps", dense(far), dense(far[::-1]), **PROB_IOU))
    degrees = dense(same[:20] * [1, 1, 1, 1, 100], "f16")
    suite.add("degrees/f16", call("box_overlaps", degrees, degrees, mode="prob_iou", layout="cxcywh_degrees"))
    suite.add("upright", call("box_overlaps", dense(crowd(2)), dense(crowd(2)), mode="prob_iou"))
    for threshold in (0.02, 0.3, 0.7):
        found, scores = dense(clear_of(threshold, 2, 60, **PROB_IOU)), dense(rng.random((2, 60, 2)), "f32")
        suite.add(f"nms/{threshold}", call("detect", found, scores, threshold=threshold, most=60, **PROB_IOU))


def suppression(suite: Suite) -> None:
    def add(name: str, *args: View, **options: Any) -> None:
        for method in METHODS:
            suite.add(f"{method['method']}/{name}", call("suppress", *args, **{"threshold": 0.3, **method, **options}))

    choices: list[dict[str, Any]] = [
        {}, {"least": 0.25}, {"above": 0.25, "least": 0.05, "multi_label": True}, {"agnostic": True, "threshold": 0.5},
        {"candidates": 7}, {"above": 2.0}, {"mode": "iof", "offset": 1}, {"threshold": 0.0},
    ]  # fmt: skip
    for (batch, count, classes), options in itertools.product([((), 4, 1), ((2, 2), 60, 3)], choices):
        found, scores = crowd(*batch, count, extent=count), rng.integers(0, 64, (*batch, count, classes)) / 64
        add(f"{batch}/{count}/{options}", dense(found), dense(scores, "f32"), most=40, **options)
    found, scores = dense(crowd(2, 700, extent=300)), dense(rng.random((2, 700, 2)), "f32")
    labels = dense(np.where(rng.random((2, 700)) < 0.6, 5, rng.integers(-9, 9, (2, 700)) << 32))
    add("many/classes", found, scores, most=300, multi_label=True, least=0.1)
    add("many/labels", found, scores, labels, most=700, least=0.01)
    add("many/agnostic", found, scores, most=100, agnostic=True)
    for boxes_type, scores_type in [("f64", "f64"), ("i32", "u8"), ("f16", "f16")]:
        add(f"{boxes_type}/{scores_type}", dense(crowd(30, extent=40), boxes_type), dense(rng.random(30) * 200, scores_type), most=30)
    odd = [[0, 0, 10, 10], [0, 0, 10, 10], [0, 0, 10, 7], [0, 0, NAN, 10], [0, 0, 10, 10], [9, 9, 1, 1], [2, 2, 2, 2], [0, 0, 10, 9]]
    add("odd", dense(odd, "f32"), dense([0.9, 0.8, 0.7, 1, NAN, 0.5, -0.0, -1], "f32"), most=9, threshold=0.7)
    for shape, most in [((2, 0), 3), ((0, 9), 3), ((2, 4), 0)]:
        add(f"empty/{shape}/{most}", dense(crowd(*shape)), dense(rng.random(shape), "f32"), most=most)
    for options in (PROB_IOU, {"layout": "cxcywh_radians"}):
        add(f"rotated/{options}", dense(clear_of(0.3, 2, 50, **options)), dense(rng.random((2, 50)), "f32"), most=50, least=0.1, **options)
    for dtype in ("f32", "f16"):
        matrix = np.where(rng.random((2, 40, 40)) < 0.1, rng.choice([NAN, -1, 0.25, 0.5, 0.8, 1.5], (2, 40, 40)), 0)
        transposed = View(dense(matrix, dtype).storage, (2, 40, 40), (1600, 1, 40))
        add(f"matrix/{dtype}", transposed, dense(rng.random((2, 40)), "f32"), most=40, threshold=0.5, from_overlaps=True)
    for sigma in (0.0, -1.0, 1e-60, 1e60):
        suite.add(f"sigma/{sigma}", call("suppress", found, scores, method="gaussian", sigma=sigma, threshold=0.3, most=1))


def assignment(suite: Suite) -> None:
    def add(name: str, *args: View, **options: Any) -> None:
        for in_order in (False, True):
            suite.add(f"{name}/{in_order}", call("greedy_match", *args, in_order=in_order, **options))

    shapes = [((3,), (4,)), ((7, 4), (7, 2)), ((2, 1, 30), (3, 45)), ((300,), (280,)), ((2, 0), (2, 3)), ((3,), (0,)), ((0, 3), (3,))]
    for (first, second), threshold in itertools.product(shapes, (0.0, 0.25)):
        a, b = (dense(crowd(*shape, extent=8 + first[-1] // 2)) for shape in (first, second))
        add(f"{first}/{second}/{threshold}", a, b, threshold=threshold)
    a, b = crowd(25, extent=40), crowd(20, extent=40)
    add("iof", dense(a), dense(b), threshold=0.7, mode="iof", offset=1, to="f16")
    add("f64", dense(a, "i32"), dense(b), threshold=0.3, layout="xywh", to="f64")
    add("giou", dense(a + rng.random(a.shape), "f32"), dense(b + 30), threshold=-0.5, mode="giou")
    a[::3, 0], b[1::4, 3], b[2] = NAN, INF, [9, 9, 1, 1]
    add("padding", dense(a), dense(b), threshold=-1.0)
    add("equal", dense(np.tile(a[1], (4, 1))), dense(np.tile(a[1], (3, 1))), threshold=1.0)
    add("threshold", dense(a), dense(b), threshold=50.0)
    add("batches", dense(crowd(2, 3)), dense(crowd(3, 3)), threshold=0.5)
    for options in (PROB_IOU, {"layout": "cxcywh_radians"}):
        found = clear_of(0.1, 70, **options)
        add(f"rotated/{options}", dense(found[:40]), dense(found[40:]), threshold=0.1, **options)
    for dtype, shape in itertools.product(("f32", "f16", "f64", "i64", "u8"), [(5, 3, 4), (2, 33, 20)]):
        add(f"matrix/{dtype}/{shape}", dense(rng.integers(0, 9, shape), dtype), threshold=4.0)
    add("matrix/odd", dense(rng.choice([NAN, INF, -INF, -0.0, 0.0, -1e-45, -3], (9, 4, 5)), "f32"), threshold=-1e300)
    # Each row's best column has a better row, to the end of the matrix.
    rising = np.diag(np.arange(1, 80, 2)) + np.diag(np.arange(2, 80, 2), -1)
    add("matrix/chain", View(dense(rising, "u8").storage, (40, 40), (1, 40)), threshold=0.0)
    add("matrix/one-axis", dense([1, 2], "f32"), threshold=0.0)
