"""PyTorch's form of each row in benches/throughput/images.rs."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import torch
import torchvision
from indexing import Work
from torch import Tensor
from torch.nn import functional


def image_row(name: str, side: int, device: str) -> Work:
    def scaled(full: int) -> int:
        return max(full * side * side >> 28, 1)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, device=device)

    def frames(height: int, width: int) -> list[Tensor]:
        return [
            torch.randint(256, (scaled(32), height, width, 3), dtype=torch.uint8, device=device).permute(0, 3, 1, 2)
        ]

    def bilinear(x: Tensor, height: int, width: int, antialias: bool = False) -> Tensor:
        # On a GPU it takes only floats.
        return functional.interpolate(x.float(), (height, width), mode="bilinear", antialias=antialias)

    def letterbox(x: Tensor, height: int) -> Tensor:
        top = (640 - height) // 2
        return (functional.pad(bilinear(x, height, 640), (0, 0, top, top), value=114) / 255).half().contiguous()

    def rotate() -> Work:
        sine, cosine = math.sin(math.pi / 6), math.cos(math.pi / 6)
        turn = torch.tensor([[cosine, -sine, 0], [sine, cosine, 0]], device=device).expand(scaled(32), 2, 3)
        images = normal(scaled(32), 3, 640, 640)
        grid = functional.affine_grid(turn, list(images.shape), align_corners=False)
        return partial(functional.grid_sample, align_corners=False), [images, grid]

    def roi_align(ratio: int, memory_format: torch.memory_format = torch.contiguous_format) -> Work:
        count, features = 2 * scaled(1000), normal(2, max(scaled(256), 4), 200, 304)
        starts = torch.rand(count, 2, device=device) * torch.tensor([248, 144], device=device)
        images = torch.arange(count, device=device)[:, None] * 2 // count
        boxes = torch.cat([images, starts, starts + 8 + 48 * torch.rand_like(starts)], 1)
        crop = partial(torchvision.ops.roi_align, output_size=7, sampling_ratio=ratio, aligned=True)
        return crop, [features.contiguous(memory_format=memory_format), boxes]

    rows: dict[str, Callable[[], Work]] = {
        "image: letterbox 32 frames of 1080p": lambda: (lambda x: letterbox(x, 360), frames(1080, 1920)),
        "image: letterbox 32 frames of 1000 x 1500": lambda: (lambda x: letterbox(x, 426), frames(1000, 1500)),
        "image: antialias 32 frames to 224": lambda: (lambda x: bilinear(x, 224, 224, True), frames(1080, 1920)),
        "image: 300 masks from 160 to 640": lambda: (
            lambda x: bilinear(x, 640, 640) > 0,
            [normal(1, scaled(300), 160, 160)],
        ),
        "image: enlarge [8,64,128,128] twice": lambda: (
            lambda x: bilinear(x, 256, 256),
            [normal(scaled(8), 64, 128, 128)],
        ),
        "image: rotate [32,3,640,640]": rotate,
        "image: RoIAlign, ratio 2": lambda: roi_align(2),
        "image: RoIAlign, adaptive": lambda: roi_align(0),
        "image: RoIAlign, channels last": lambda: roi_align(2, torch.channels_last),
    }
    return rows[name]()
