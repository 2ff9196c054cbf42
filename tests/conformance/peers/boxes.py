"""Checks the reference for boxes against Ultralytics, pycocotools and mmcv's published cases."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import detection
import numpy as np
import suppression
import torch
from differences import Row, report
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from reference import Array
from suppression_suites import PROB_IOU, crowd, oriented, rng
from ultralytics.utils.metrics import batch_probiou
from ultralytics.utils.nms import TorchNMS, non_max_suppression


def differing(ours: Any, theirs: Any) -> int:
    """The places at which two lists differ."""
    return sum(a != b for a, b in zip(ours, theirs)) + abs(len(ours) - len(theirs))


def prob_iou() -> Iterator[Row]:
    found = oriented(1000, extent=300).astype(np.float64)
    alike = (found * (1 + rng.normal(size=found.shape) * 1e-4)).astype(np.float32).astype(np.float64)
    # In f64 theirs falls to -5e-8 for distant boxes, and in f32 it keeps few digits for boxes that are alike.
    for name, a, b, dtype, bound in [
        ("f64", found, np.concatenate([found, alike]), torch.float64, 6e-8),
        ("f64, sides below 0.1", *(boxes * [1e-3, 1e-3, 1e-3, 1e-3, 1] for boxes in (found, alike)), torch.float64, 6e-8),
        ("f32, unrelated boxes", found[:500], found[500:], torch.float32, 2e-6),
        ("f32, boxes that are alike", found, alike, torch.float32, 1e-3),
    ]:  # fmt: skip
        theirs = batch_probiou(torch.tensor(a, dtype=dtype), torch.tensor(b, dtype=dtype)).numpy()
        yield f"ProbIoU: batch_probiou in {name}", np.abs(detection.overlaps(a, b, **PROB_IOU) - theirs).max(), bound


def fast_nms() -> Iterator[Row]:
    # Many of these IoUs equal the threshold. Theirs has an epsilon, which areas of 64 and more absorb.
    found, scores = crowd(500), rng.permutation(500).astype(np.float32)
    (_, indices, _, count), _ = suppression.suppress(found, scores, method="fast", threshold=0.5, most=500)
    theirs = TorchNMS.fast_nms(torch.tensor(found), torch.tensor(scores), 0.5)
    yield "Fast-NMS: places that differ from fast_nms", differing(indices[:count], theirs.tolist()), 0

    found, scores = oriented(4, 1500, extent=400), (rng.random((4, 1500, 3)) ** 4).astype(np.float32)
    raw = torch.tensor(np.concatenate([found[..., :4], scores, found[..., 4:]], -1)).transpose(1, 2)
    for options in ({}, {"multi_label": True}, {"agnostic": True}):
        (kept_scores, indices, classes, counts), _ = suppression.suppress(
            found, scores, method="fast", threshold=0.45, above=0.25, most=300, candidates=900, **options, **PROB_IOU
        )
        tables, places = non_max_suppression(
            raw, 0.25, 0.45, nc=3, max_nms=900, max_time_img=60, rotated=True, return_idxs=True, **options
        )
        ours = [row for image, count in enumerate(counts) for row in zip(indices[image, :count], kept_scores[image], classes[image])]
        theirs = [(int(at), *row) for table, own in zip(tables, places) for at, row in zip(own, table[:, 4:6].tolist())]
        yield f"oriented boxes: rows of {len(theirs)} that differ from non_max_suppression {options}", differing(ours, theirs), 0


def soft_nms() -> Iterator[Row]:
    """The numbers are those of `test_softnms_allclose` in tests/test_ops/test_nms.py of OpenMMLab's mmcv."""
    found = np.array([[6, 3, 8, 7], [3, 6, 9, 11], [3, 7, 10, 12], [1, 4, 13, 7]], np.float32)
    scores = np.array([0.6, 0.9, 0.7, 0.2], np.float32)
    for options, theirs, bound in [
        ({"method": "linear"}, [0.9, 0.6, 0.29024392, 0.2], 0),
        ({"method": "gaussian", "sigma": 0.5}, [0.9, 0.59630775, 0.35275510, 0.18650459], 6e-8),
    ]:
        (ours, indices, _, _), _ = suppression.suppress(found, scores, threshold=0.3, least=0.01, most=4, **options)
        yield f"Soft-NMS, {options['method']}: places that differ from mmcv's case", differing(indices, [1, 0, 2, 3]), 0
        yield f"Soft-NMS, {options['method']}: scores of mmcv's case", np.abs(ours - np.float32(theirs)).max(), bound


def as_coco(images: Array) -> COCO:
    """Boxes [images, N, 4] as x, y, width and height. An id is one more than the row-major index, and scores fall."""
    listed = [(image, box) for image, own in enumerate(images.tolist()) for box in own]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": at + 1, "image_id": image, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0, "score": -at}
            for at, (image, box) in enumerate(listed)
        ],
    }
    coco.createIndex()
    return coco


def matching() -> Iterator[Row]:
    # Boxes on a coarse grid often tie, and often meet a threshold exactly.
    found, truth = (np.concatenate([rng.integers(0, 4, (50, n, 2)), rng.integers(2, 7, (50, n, 2))], -1) for n in (60, 40))
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(as_coco(truth), as_coco(found), "bbox")
        evaluation.params.areaRng = [[0, np.inf]]
        evaluation.evaluate()
    wrong = matches = 0
    for row, threshold in enumerate(evaluation.params.iouThrs):
        (_, indices, inverse), _ = suppression.greedy_match(found, truth, threshold=threshold, in_order=True, layout="xywh")
        for ours, name, others in ((indices, "dtMatches", 40), (inverse, "gtMatches", 60)):
            ids = np.array([image[name][row] for image in evaluation.evalImgs])
            wrong += np.count_nonzero(ours != np.where(ids > 0, (ids - 1) % others, -1))
        matches += np.count_nonzero(indices >= 0)
    yield f"matching in order: matches of {matches} that differ from COCOeval", wrong, 0


if __name__ == "__main__":
    report(prob_iou, fast_nms, soft_nms, matching)
