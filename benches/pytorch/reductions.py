"""PyTorch's form of each row in benches/throughput/reductions.rs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

TERMS: dict[str, Callable[[Tensor], Tensor]] = {
    "plain": lambda x: x,
    "squares": lambda x: x * x,
    "positive": lambda x: x > 0,
    "exponentials": torch.exp,
}


def reduction_function(work: dict[str, Any]) -> Callable[[Tensor], object]:
    if "top" in work:
        k = work["top"]
        return lambda x: x.topk(k, 1) if k else x.sort(dim=1, descending=True, stable=True)
    reduce = getattr(torch, "amax" if work["reduce"] == "max" else work["reduce"])
    terms, axes = TERMS[work["terms"]], work["axes"]
    return lambda x: reduce(terms(x), axes if len(axes) > 1 else axes[0], keepdim=True)
