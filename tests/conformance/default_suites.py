"""The suite of inputs on which a careless default gives a wrong answer in silence."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from casefile import Suite, call, dense
from detection_suites import turned_boxes
from reduction_suites import integer_means
from reference import DTYPES
from samples import INF, NAN, edges, random_boxes, rng


def padding_and_labels(suite: Suite) -> None:
    found, scores = random_boxes(2, 24), rng.random((2, 24, 3))
    found[0, ::3, 1], found[1, ::4, 2], scores[:, 1::5], scores[:, 2::5, 0] = NAN, -INF, NAN, NAN
    scores[:, 2] = [NAN, -INF, NAN]
    choices: list[dict[str, Any]] = [{}, {"candidates": 9}, {"multi_label": True, "candidates": 30}, {"threshold": -1.0}]
    for dtype, options in itertools.product(("f16", "f32", "f64"), choices):
        settings = {"threshold": 0.5, "most": 24} | options
        suite.add(f"padding/{dtype}/{options}", call("detect", dense(found, dtype), dense(scores, dtype), **settings))
    turned = dense([[0, 0, 4, 2, NAN], [0, 0, 4, 2, 1], [9, 9, 1, 1, INF]], "f32")
    suite.add("padding/angle", call("nms", turned, dense([3, 2, 1], "f32"), threshold=0.5, layout="cxcywh_radians"))
    for dtype, agnostic in itertools.product(("u8", "i64"), (False, True)):
        labels = dense(rng.integers(200, 203, (2, 24)) << (32 if dtype == "i64" else 0), dtype)
        expr = call("detect", dense(found), dense(scores, "f32"), labels, threshold=0.1, most=24, agnostic=agnostic)
        suite.add(f"labels/{dtype}/{agnostic}", expr)
    suite.add("percent", call("nms", dense(found[0]), dense(scores[0], "f32"), threshold=45.0))


def own_scores(suite: Suite) -> None:
    for dtype in (name for name in DTYPES if name != "c64"):
        scores = dense(rng.permutation(edges(dtype)))
        apart = dense([[place, 0, place + 1, 1] for place in range(scores.shape[0])], "f32")
        bounds: list[dict[str, float]] = [{}, {"above": 0.0}, {"least": 0.1}, {"least": -1.5, "above": -7.0}, {"above": 1e30}]
        for options in bounds:
            suite.add(f"scores/{dtype}/{options}", call("nms", apart, scores, threshold=0.5, **options))
    twins = dense([[0, 0, 1, 1]] * 2, "f32")
    for dtype, pair in [("f64", [1e-60, 1e-50]), ("i32", [2**30, 2**30 + 1]), ("u64", [2**63, 2**63 + 1])]:
        suite.add(f"scores/close/{dtype}", call("nms", twins, dense(pair, dtype), threshold=0.5))
    for dtype, bound in itertools.product(("f16", "bf16", "f32"), ("above", "least")):
        suite.add(f"scores/{bound}/{dtype}", call("nms", twins, dense([0.3, 0], dtype), threshold=0.5, **{bound: 0.3}))


def wide_boxes(suite: Suite) -> None:
    for dtype in ("i32", "u32", "i64"):
        far = dense(np.rint(random_boxes(12, extent=60)).astype(np.int64) + 540_000_000, dtype)
        suite.add(f"boxes/{dtype}", call("box_overlaps", far, far))
        suite.add(f"boxes/{dtype}/nms", call("nms", far, dense(np.arange(12), "f32"), threshold=0.3))
        suite.add(f"boxes/{dtype}/convert", call("box_convert", far, layout="xyxy", into="xywh"))
    for dtype, turns in [("f32", 0), ("i32", 0), ("f64", 2**40)]:
        found = turned_boxes(12) * [1, 1, 1, 1, 57] + [0, 0, 0, 0, 360 * turns]
        suite.add(f"degrees/{dtype}", call("box_overlaps", dense(found, dtype), dense(found[::-1], dtype), layout="cxcywh_degrees"))


def batches_of_masks(suite: Suite) -> None:
    for first, second in [((3, 2), (3, 5)), ((2, 1, 4), (3, 2)), ((5,), (2, 3)), ((0, 2), (2,)), ((2, 2), (3, 2))]:
        a, b = (dense(rng.random((*shape, 6, 25)) < 0.4) for shape in (first, second))
        suite.add(f"masks/{first}/{second}", call("mask_overlaps", a, b))
    logits = dense(rng.normal(size=(3, 4, 4)), "f32")
    suite.add("masks/floats", call("mask_overlaps", logits, logits))
    suite.add("masks/threshold", call("mask_overlaps", call("gt", logits, 0), call("lt", logits, 1)))


def defaults(suite: Suite) -> None:
    for part in (padding_and_labels, own_scores, wide_boxes, batches_of_masks, integer_means):
        part(suite)
    for to, ends in itertools.product(("f16", "bf16"), [(0, 257, 1), (0, 300, 1), (0, 2050, 1), (-4096, 4097, 32), (61_440, 66_000, 4096)]):
        suite.add(f"arange/{to}/{ends}", call("arange", *ends, to=to))
    pairs = [(2, 2**60 * 1j), (1 + 1j, 2**40 * 1j), (0.6 + 0.8j, 2**24), (0.5, 2**40), (1, 2**60 + 2**60 * 1j), (2, 2**20 * 1j)]
    suite.add("pow/c64", call("pow", *(dense(side, "c64") for side in zip(*pairs))))
