"""Runs the benchmark's cases in PyTorch, and writes the comparison: python peers.py OURS.json FOLDER."""

from __future__ import annotations

import argparse
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
from comparison import write_comparison
from detectors import detection_row
from images import image_row
from indexing import Work, indexing_row
from reductions import reduction_function
from scans import scan_row
from torch import Tensor
from workloads import WORKLOADS

Spec = dict[str, Any]

DEVICE = "cuda" if torch.cuda.is_available() else "mps"
DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
UNIFORM_RANGES = {
    "positive": (0.5, 4.5),
    "activations": (-4.0, 4.0),
    "shares": (0.01, 0.99),
    "angles": (1.0, 1e5),
    "vast": (1.0, 1e9),
}
MAIN_GROUPS = ("targets", "workloads with targets", "workloads", "boxes")
INTEGER_RANGES = {"bool": (0, 2), "u8": (0, 2**8), "i32": (-(2**31), 2**31), "i64": (-(2**39), 2**39)}
FORMULAS: dict[str, Callable[..., object]] = {
    **WORKLOADS,
    "shl": torch.bitwise_left_shift,
    "floor_div": torch.floor_divide,
    "times_scalar": lambda a: a * 1.5,
    "chain": lambda a, b, row: torch.maximum((a * row + b) * 0.5, b) - a,
    "normalise": lambda image, mean, std: (image / 255 - mean) / std,
    "gate": lambda a, b: a * torch.nn.functional.silu(b),
}


def milliseconds(call: Callable[[], object], warm_up_ms: int) -> float:
    """The benchmark's own method: the median of five synchronised batches of about 25 ms, after a warm-up."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.accelerator.synchronize()
        return (time.perf_counter() - start) / calls

    batch(1)
    warm = time.perf_counter() + warm_up_ms / 1e3
    while time.perf_counter() < warm:
        batch(8)
    calls = 1
    for _ in range(2):
        calls = min(max(int(0.025 / batch(calls)), 1), 5000)
    return statistics.median(batch(calls) for _ in range(5)) * 1e3


def draw(spec: Spec) -> Tensor:
    storage = torch.empty(spec["storage"], dtype=DTYPES[spec["dtype"]], device=DEVICE)
    if spec["values"] == "small":
        storage.random_(1, 8)
    elif spec["values"] in UNIFORM_RANGES:
        storage.uniform_(*UNIFORM_RANGES[spec["values"]])
    elif spec["values"] == "mask":
        storage.random_(0, 2).log_()
    elif spec["values"] == "tiny":
        storage.uniform_(-80, 0).exp_()
    elif spec["values"] == "nibbles":
        storage.copy_(4 * torch.arange(len(storage)))
    elif spec["dtype"] in INTEGER_RANGES:
        storage.random_(*INTEGER_RANGES[spec["dtype"]])
    else:
        storage.normal_()
    for values, share, value in (("half_zeros", 0.5, 0.0), ("one_percent_nan", 0.01, math.nan)):
        if spec["values"] == values:
            storage.masked_fill_(torch.rand(storage.shape, device=DEVICE) < share, value)
    return view(storage, spec)


def view(storage: Tensor, spec: Spec) -> Tensor:
    """An operand, with reversed axes the right way round, since PyTorch has no negative strides."""
    start = spec["offset"] + sum(
        min(stride, 0) * (n - 1) for n, stride in zip(spec["shape"], spec["strides"], strict=True)
    )
    return storage.as_strided(spec["shape"], [abs(stride) for stride in spec["strides"]], start)


def elementwise(spec: Spec) -> Work:
    if side := spec.get("take"):
        rows = [torch.randn(side, side, device=DEVICE), torch.randperm(side, device=DEVICE)]
        return (lambda source, indices: source.index_select(0, indices)), rows
    formula = FORMULAS.get(spec["formula"]) or getattr(torch, spec["formula"])
    operands: list[Tensor] = []
    for operand in spec["operands"]:
        operands.append(view(operands[0], operand) if operand["shares_first"] else draw(operand))
    if spec["output"] != "new":
        out = operands[0] if spec["output"] == "in_place" else draw(spec["output"]["into"])
        return (lambda a, b: formula(a, b, out=out)), operands
    if spec["operands"][-1]["strides"][-1] < 0:
        return (lambda a, b: formula(a, b.flip(-1))), operands
    return formula, operands


def box_overlaps(spec: Spec) -> Work:
    def boxes(count: int) -> Tensor:
        low = torch.rand(count, 2, device=DEVICE) * spec["extent"]
        return torch.cat([low, low + spec["grow"] + 10 + torch.rand(count, 2, device=DEVICE) * 150], 1)

    for measure, name in (("iou", "box_iou"), ("giou", "generalized_box_iou"), ("ciou", "complete_box_iou")):
        if measure in spec:
            return getattr(torchvision.ops, name), [boxes(count) for count in spec[measure]]
    if "best_match" in spec:
        return (lambda a, b: torchvision.ops.box_iou(a, b).max(1)), [boxes(count) for count in spec["best_match"]]
    (count,) = spec["nms"]
    return (lambda found, scores: torchvision.ops.nms(found, scores, 0.5)), [
        boxes(count),
        torch.rand(count, device=DEVICE),
    ]


def detection(spec: Spec) -> Work:
    return detection_row(spec, DEVICE)


def indexing(spec: Spec) -> Work:
    return indexing_row(spec["name"], spec["side"], DEVICE)


def images(spec: Spec) -> Work:
    return image_row(spec["name"], spec["side"], DEVICE)


def scans(spec: Spec) -> Work:
    return scan_row(spec["name"], spec["side"], DEVICE)


def reductions(spec: Spec) -> Work:
    shape = spec["shape"]
    flat = {"dtype": spec["dtype"], "values": "any", "offset": 0, "strides": [1]}
    operand = draw({**flat, "storage": math.prod(shape), "shape": [math.prod(shape)]}).view(shape)
    if operand.dtype == torch.bool:
        operand = torch.rand(shape, device=DEVICE) < 1 / 20_000
    return reduction_function(spec["work"]), [operand]


def runtime(spec: Spec) -> Work:
    ((kind, size),) = spec.items()
    if kind in ("small", "round_trip"):
        operands = [torch.randn(size, device=DEVICE) for _ in range(2)]
        return (torch.add if kind == "small" else lambda a, b: (a + b).cpu()), operands
    if kind == "chain":
        steps, length = size
        return (lambda addend: sum([addend] * steps, start=addend)), [torch.randn(length, device=DEVICE)]
    host = torch.empty(size // 8, dtype=torch.int64).random_()
    there = host.to(DEVICE)
    return {"upload": lambda: host.to(DEVICE), "download": lambda: host.copy_(there), "download_new": there.cpu}[
        kind
    ], []


def measure(row: Spec, to_compile: str) -> None:
    warm_up_ms = row["warm_up_ms"]
    builders = {
        "boxes": box_overlaps,
        "detection": detection,
        "runtime": runtime,
        "indexing": indexing,
        "reductions": reductions,
        "scans": scans,
        "images": images,
    }
    function, operands = builders.get(row["group"], elementwise)(row["peer"])
    row["eager_ms"] = milliseconds(lambda: function(*operands), warm_up_ms)
    # The rows of `runtime` time the host's cost of one operation, which fusing several would hide.
    is_wanted = to_compile == "all" or (to_compile == "targets" and row["group"] in MAIN_GROUPS)
    if is_wanted and row["group"] != "runtime":
        torch.compiler.reset()
        compiled = torch.compile(lambda *tensors: function(*tensors), dynamic=False)
        try:
            row["compiled_ms"] = milliseconds(lambda: compiled(*operands), warm_up_ms)
        except Exception as error:  # noqa: BLE001 - the compiler fails in many ways, and the eager time still stands
            row["peer_error"] = f"torch.compile: {error}".splitlines()[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path, help="the benchmark's --json file")
    parser.add_argument("folder", type=Path, help="where comparison.csv and comparison.svg go")
    parser.add_argument(
        "--compile", choices=["all", "targets", "none"], default="all", help="rows to run under torch.compile"
    )
    options = parser.parse_args()
    if not torch.accelerator.is_available():
        raise SystemExit("error: PyTorch finds no CUDA or MPS device")
    # This holds the rows that an interrupted run finished.
    progress = options.folder / "progress.json"
    options.folder.mkdir(parents=True, exist_ok=True)
    report = json.loads((progress if progress.exists() else options.ours).read_text())
    report["peer"] = f"PyTorch {torch.__version__} on {DEVICE}"
    for row in report["rows"]:
        if row["peer"] and "eager_ms" not in row and "peer_error" not in row:
            print(f"PyTorch: {row['name']}", file=sys.stderr)
            try:
                measure(row, options.compile)
            except (RuntimeError, TypeError) as error:  # MPS has no f64, and a small GPU no room for 15 GiB
                row["peer_error"] = str(error).splitlines()[0]
            partial = progress.with_suffix(".partial")
            partial.write_text(json.dumps(report))
            partial.replace(progress)
    write_comparison(report, options.folder)


if __name__ == "__main__":
    main()
