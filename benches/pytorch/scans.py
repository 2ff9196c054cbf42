"""PyTorch's form of each row in benches/throughput/scans.rs."""

from __future__ import annotations

from collections.abc import Callable

import torch
from indexing import Work
from torch import Tensor


def add_in_order(target: Tensor, indices: Tensor, values: Tensor) -> None:
    """Only in its deterministic mode does PyTorch give the same sums on every run, as we do."""
    torch.use_deterministic_algorithms(True)
    try:
        target.index_add_(0, indices, values)
    finally:
        torch.use_deterministic_algorithms(False)


def scan_row(name: str, side: int, device: str) -> Work:
    count = side * side

    def scaled(full: int) -> int:
        return full * count >> 28

    def normal(*shape: int, dtype: torch.dtype = torch.float) -> Tensor:
        return torch.randn(shape, dtype=dtype, device=device)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, device=device)

    def integers(low: int, high: int, length: int, dtype: torch.dtype) -> Tensor:
        return torch.empty(length, dtype=dtype, device=device).random_(low, high)

    def cumsum(terms: Tensor, axis: int = -1) -> Work:
        return (lambda x: x.cumsum(axis)), [terms]

    def factors() -> list[Tensor]:
        return [(normal(side, side) / 64).exp()]

    def popular_rows() -> Work:
        sources, rows = scaled(65_536), scaled(50_257)
        return add_in_order, [normal(rows, 768), (rows ** uniform(sources)).long() - 1, normal(sources, 768)]

    def numbers_into(bins: int) -> Work:
        return add_in_order, [normal(bins), integers(0, bins, count >> 4, torch.long), normal(count >> 4)]

    def histogram(low: int, high: int) -> Work:
        return (lambda x: torch.bincount(x, minlength=256)), [integers(low, high, count, torch.uint8)]

    def pad(image: Tensor, mode: str) -> Work:
        return (lambda x: torch.nn.functional.pad(x, (1, 1, 1, 1), mode)), [image]

    rows: dict[str, Callable[[], Work]] = {
        "scan: cumsum of rows": lambda: cumsum(normal(side, side)),
        "scan: cumsum of columns": lambda: cumsum(normal(side, side), 0),
        "scan: cumsum of all": lambda: cumsum(normal(count)),
        "scan: cumsum of all, i32": lambda: cumsum(integers(-(2**31), 2**31, count, torch.int32)),
        "scan: cumsum of [32, 128256]": lambda: cumsum(normal(32, scaled(128_256))),
        "scan: cumsum of rows, bf16": lambda: cumsum(normal(side, side, dtype=torch.bfloat16)),
        "scan: cumsum of odd rows": lambda: cumsum(normal(side, side - 1)),
        "scan: cumsum of rows of 8": lambda: cumsum(normal(count // 8, 8)),
        "scan: cumsum of rows, f64": lambda: cumsum(normal(side // 2, side, dtype=torch.double)),
        "scan: cumsum of rows, wide range": lambda: cumsum((uniform(side, side) * -100).exp2().copysign(normal(side))),
        # Eager PyTorch writes the indices too, as it has no call that leaves them out.
        "scan: cummax of rows": lambda: (lambda x: x.cummax(1).values, [normal(side, side)]),
        "scan: cumprod of rows": lambda: (lambda x: x.cumprod(1), factors()),
        "scan: prod of rows": lambda: (lambda x: x.prod(1), factors()),
        "scatter: add rows of 768, some popular": popular_rows,
        "scatter: add 2^24 into 2^20": lambda: numbers_into(count >> 8),
        "scatter: add 2^24 into one": lambda: numbers_into(1),
        "scatter: histogram of bytes": lambda: histogram(0, 256),
        "scatter: histogram of equal bytes": lambda: histogram(7, 8),
        "random: uniform": lambda: (lambda: uniform(count), []),
        "random: normal": lambda: (lambda: normal(count), []),
        "random: dropout": lambda: (lambda x: torch.nn.functional.dropout(x, 0.1), [normal(count)]),
        "pad: zeros by one": lambda: pad(normal(side, side), "constant"),
        "pad: reflect [N,C,H,W], f16": lambda: pad(normal(count >> 20, 64, 128, 128, dtype=torch.half), "reflect"),
    }
    return rows[name]()
