"""The rows of benches/throughput/detection.rs in PyTorch."""

from __future__ import annotations

from typing import Any

import torch
import torchvision
from indexing import Work
from torch import Tensor

ANCHORS, CLASSES, MOST_CANDIDATES, MOST_KEPT = 8400, 80, 30_000, 300


def raw_output(spec: dict[str, Any]) -> Tensor:
    """[images, 84, 8400], with so many scores that pass in each image, in clusters of boxes that are nearly equal."""
    images, cluster, above = spec["images"], spec["cluster"], spec["above"]
    raw = torch.rand(images, 4 + CLASSES, ANCHORS)
    raw[:, :2] *= 640
    raw[:, 2:4] = 10 + raw[:, 2:4] * 150
    raw[:, 4:] *= above * 0.9
    for image in raw:
        firsts = torch.randint(ANCHORS - cluster, (spec["passing"] // cluster, 1))
        anchors = firsts + torch.arange(cluster)
        image[:4, anchors] = image[:4, firsts] + torch.rand(4, *anchors.shape) * 2
        image[4 + torch.randint(CLASSES, firsts.shape), anchors] = above * 1.1 + torch.rand(anchors.shape) * 0.7
    return raw.half() if spec["half"] else raw


def output_stage(raw: Tensor, spec: dict[str, Any]) -> Tensor:
    """An image at a time, as detectors' own code does it, and then one read."""
    tables = []
    passes = raw[:, 4:].amax(1) > spec["above"]
    for image, chosen in zip(raw.transpose(1, 2), passes, strict=True):
        rows = image[chosen].float()
        if spec["multi_label"]:
            places, classes = torch.where(rows[:, 4:] > spec["above"])
            found, scores = rows[places, :4], rows[places, 4 + classes]
        else:
            found, (scores, classes) = rows[:, :4], rows[:, 4:].max(1)
        if len(scores) > MOST_CANDIDATES:
            scores, places = scores.topk(MOST_CANDIDATES)
            found, classes = found[places], classes[places]
        centres, halves = found[:, :2] + classes[:, None] * 1024, found[:, 2:] / 2
        corners = torch.cat([centres - halves, centres + halves], 1)
        kept = torchvision.ops.nms(corners, scores, spec["threshold"])[:MOST_KEPT]
        tables.append(torch.cat([found, scores[:, None], classes[:, None]], 1)[kept])
    return torch.cat(tables).cpu()


def mask_iou(a: Tensor, b: Tensor) -> Tensor:
    """In f32, since a 16-bit product cannot hold the counts."""
    first, second = a.flatten(1).float(), b.flatten(1).float()
    shared = first @ second.T
    return shared / (first.sum(1)[:, None] + second.sum(1) - shared).clamp(min=1)


def detection_row(spec: dict[str, Any], device: str) -> Work:
    if "masks" in spec:
        masks = [torch.rand(spec["masks"], device=device) < 80 / 256 for _ in range(2)]
        return mask_iou, [mask.float() if spec["float"] else mask for mask in masks]
    if "labels" in spec:
        count = spec["boxes"]
        low = torch.rand(count, 2, device=device) * 1000
        found = torch.cat([low, low + 10 + torch.rand(count, 2, device=device) * 150], 1)
        operands = [found, torch.rand(count, device=device), torch.randint(spec["labels"], (count,), device=device)]
        return (lambda *tensors: torchvision.ops.batched_nms(*tensors, 0.5)), operands
    return (lambda raw: output_stage(raw, spec)), [raw_output(spec).to(device)]
