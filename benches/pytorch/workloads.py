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


def guided_step(x: Tensor, unguided: Tensor, guided: Tensor) -> Tensor:
    noise = unguided + (guided - unguided) * 7.5
    return (x - noise * 0.6) / 0.8 * 0.9 + noise * 0.4


def rmsprop(p: Tensor, g: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    v = v * 0.99 + g * g * 0.01
    return v, p - g * 0.01 / (v.sqrt() + 1e-8)


def huber(a: Tensor, b: Tensor) -> Tensor:
    distance = (a - b).abs()
    return torch.where(distance < 1, distance * distance * 0.5, distance - 0.5)


def tone_map(x: Tensor, exposure: Tensor) -> Tensor:
    exposed = x.float() * exposure
    return ((exposed / (exposed + 1)).sqrt() * 255).to(torch.uint8)


def gray_scott(u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    reacted = u * v * v
    return u - reacted + (1 - u) * 0.04, v + reacted - v * 0.1


def lennard_jones(squared: Tensor) -> Tensor:
    inverse = 1 / squared
    cube = inverse * inverse * inverse
    return inverse * cube * (cube * 2 - 1) * 24


def residual_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
    total = x + residual
    return total, torch.nn.functional.rms_norm(total, weight.shape, weight, 1e-5)


def channel_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    centred = x.float() - x.float().mean(1, keepdim=True)
    return (centred * (centred.square().mean(1, keepdim=True) + 1e-5).rsqrt()).to(x.dtype) * weight + bias


def group_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    normal = torch.nn.functional.group_norm(x.flatten(1, 2), x.shape[1], weight.flatten(), bias.flatten())
    return torch.nn.functional.silu(normal)


def quantise_blocks(x: Tensor) -> tuple[Tensor, ...]:
    scale = x.abs().amax(1, keepdim=True).float() / 127
    return scale.half(), (x.float() / scale).round().to(torch.int8)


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
    "soft_cap": lambda x, bias: ((x.float() / 3).tanh() * 3 + bias).bfloat16(),
    "geglu": lambda a, b, bias: torch.nn.functional.gelu(a + bias, approximate="tanh") * b,
    "modulate": lambda x, residual, scale, shift, gate: residual + (x * (scale + 1) + shift) * gate,
    "guided_step": guided_step,
    # PyTorch has no negative strides, so the second operand is the first, yet to be reversed.
    "rotate_pairs": lambda x, _, cos, sin: x * cos + x.flip(-1) * sin,
    "requantise": lambda x, scale, bias: (x.float() * scale + bias).round().clamp(-128, 127).to(torch.int8),
    "rmsprop": rmsprop,
    "silu_gradient": lambda x, g: g * x.sigmoid() * (x * (1 - x.sigmoid()) + 1),
    "huber": huber,
    "focal": lambda p, weight: (1 - p).pow(2) * p.log() * weight * -0.25,
    "to_red": lambda y, v: (y * 1.164 + v * 1.596 - 222.9).clamp(0, 255).to(torch.uint8),
    "tone_map": tone_map,
    "to_pixels": lambda x: ((x * 0.25 + 0.5).clamp(0, 1) * 255).round().to(torch.uint8),
    "gray_scott": gray_scott,
    "lennard_jones": lennard_jones,
    "softmax": lambda x: torch.softmax(x, 1),
    "plain_rms_norm": lambda x: torch.nn.functional.rms_norm(x, x.shape[1:], eps=1e-5),
    "layer_norm": lambda x: torch.nn.functional.layer_norm(x, x.shape[1:]),
    "masked_softmax": lambda x, mask: torch.where(mask, x * 0.125, -torch.inf).softmax(2),
    "residual_norm": residual_norm,
    "affine_norm": lambda x, weight, bias: torch.nn.functional.layer_norm(x, weight.shape, weight, bias),
    "channel_norm": channel_norm,
    "group_norm": group_norm,
    "quantise_blocks": quantise_blocks,
    "log_softmax": lambda x: (x / 0.7).log_softmax(1),
    "moments": lambda x: torch.var_mean(x.float(), 1, correction=0, keepdim=True),
    "matrix_vector": torch.mv,
}
