"""PyTorch's form of each formula in benches/throughput that `torch` has no function of the same name for."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor


def adamw(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    m, v = m * 0.9 + g * 0.1, v * 0.999 + g * g * 0.001
    return m, v, p * 0.99999 - m / 0.65 * 0.001 / ((v / 0.01).sqrt() + 1e-8)


def gravity(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    squared = x * x + y * y + z * z + 0.01
    return x / (squared.sqrt() * squared)


def polynomial(x: Tensor) -> Tensor:
    total = x * 0.5
    for term in range(1, 6):
        total = (total + 1 / term) * x
    return total


WORKLOADS: dict[str, Callable[..., object]] = {
    "pow_2": lambda x: x.pow(2),
    "gelu": lambda x: x * 0.5 * (((x + x * x * x * 0.044715) * 0.7978845608).tanh() + 1),
    "gelu_erf": torch.nn.functional.gelu,
    "gelu_tanh": lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
    "swiglu": lambda a, b: torch.nn.functional.silu(a) * b,
    "adamw": adamw,
    "dequantise": lambda q, shifts, scale: (((q >> shifts) & 15).half() - 8) * scale,
    "to_planes": lambda image, mean, std: ((image / 255 - mean) / std).contiguous(),
    "stencil": lambda centre, up, down, left, right: up + down + left + right - centre * 4,
    "rms_norm": lambda x, mean, weight: (x.float() * (1 / (mean + 1e-6).sqrt())).to(x.dtype) * weight,
    "rotate": lambda x, y, cos, sin: (x * cos - y * sin, x * sin + y * cos),
    "masked_exp": lambda x, mask, largest: (x * 0.125 + mask - largest).exp(),
    "batch_norm": lambda x, mean, variance, weight, bias: ((x - mean) / (variance + 1e-5).sqrt() * weight + bias).relu(),
    "quantise": lambda x, scale: (x.float() / scale * 32).round().clamp(-127, 127).to(torch.int8),
    "softmax_gradient": lambda p, g, dot: p * (g - dot) * 0.125,
    "entropy": lambda p: -(p * p.log()),
    "dropout": lambda x, keep, residual: x * keep / 0.9 + residual,
    "cross_entropy": lambda p, y: -(y * p.log() + (1 - y) * (1 - p).log()),
    "grey": lambda r, g, b: (r * 0.299 + g * 0.587 + b * 0.114).to(torch.uint8),
    "blend": lambda a, b, alpha: (a * alpha + b * (1 - alpha)).to(torch.uint8),
    "gamma": lambda x: ((x / 255).pow(2.2) * 255).round().to(torch.uint8),
    "gravity": gravity,
    "polynomial": polynomial,
}
