"""PyTorch's form of each row in benches/throughput/indexing.rs."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor
from workloads import adamw

Work = tuple[Callable[..., object], list[Tensor]]


def causal_mask(scores: Tensor) -> Tensor:
    index = torch.arange(scores.shape[-1], dtype=torch.int32, device=scores.device)
    return torch.where(index[:, None] >= index, scores, -math.inf)


def table_times_scale(packed: Tensor, shifts: Tensor, table: Tensor, scales: Tensor) -> Tensor:
    return table[((packed >> shifts) & 15).int()] * scales


def adamw_in_place(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> None:
    for state, update in zip((m, v, p), adamw(p, g, m, v), strict=True):
        state.copy_(update)


def indexing_row(name: str, side: int, device: str) -> Work:
    count = side * side

    def draw(dtype: torch.dtype, *shape: int) -> Tensor:
        empty = torch.empty(shape, dtype=dtype, device=device)
        return empty.random_() if dtype == torch.uint8 else empty.uniform_(0.5, 4.5)

    def picked_rows(dtype: torch.dtype) -> Work:
        operands = [draw(dtype, side, side), torch.randperm(side, device=device)]
        return (lambda source, rows: source.index_select(0, rows) * 1.5), operands

    def concat(dtype: torch.dtype, width: int) -> Work:
        return (lambda *parts: torch.cat(parts, 1)), [draw(dtype, count // 2 // width, width) for _ in range(2)]

    def stack(dtype: torch.dtype, planes: int) -> Work:
        return (lambda *parts: torch.stack(parts, 1)), [draw(dtype, count) for _ in range(planes)]

    def table() -> Work:
        packed, shifts = draw(torch.uint8, count // 16, 16, 1), torch.tensor([0, 4], dtype=torch.uint8, device=device)
        return table_times_scale, [packed, shifts, draw(torch.half, 16), draw(torch.half, count // 16, 1, 1)]

    rows: dict[str, Callable[[], Work]] = {
        "causal mask": lambda: (causal_mask, [draw(torch.float, 64, side // 8, side // 8)]),
        "arange f32": lambda: (lambda: torch.arange(count, dtype=torch.float, device=device), []),
        "linspace f32": lambda: (lambda: torch.linspace(-1, 1, count, device=device), []),
        "4-bit table times a scale, f16": table,
        "picked rows times a scale, f32": lambda: picked_rows(torch.float),
        "picked rows times a scale, f16": lambda: picked_rows(torch.half),
        "concat of halves of rows, f32": lambda: concat(torch.float, side // 2),
        "concat of odd rows, f16": lambda: concat(torch.half, side // 2 - 1),
        "concat of rows of 64, f16": lambda: concat(torch.half, 64),
        "stack of pairs, f16": lambda: stack(torch.half, 2),
        "stack of planes to pixels, u8": lambda: stack(torch.uint8, 3),
        "AdamW in one buffer": lambda: (adamw_in_place, list(draw(torch.float, 4, count // 4))),
        "AdamW in one buffer, odd length": lambda: (adamw_in_place, list(draw(torch.float, 4, count // 4 - 1))),
    }
    return rows[name]()
