"""Suites for resizing, sampling and RoIAlign."""

from __future__ import annotations

from typing import Any

import numpy as np
from casefile import Suite, View, call, dense
from reference import DTYPES
from samples import INF, NAN, ordinary, rng, scattered

FILTERS = ("nearest", "bilinear", "antialiased")


def pixels(*shape: int) -> View:
    return dense(rng.integers(0, 256, shape), "u8")


def spotted(dtype: str, *shape: int) -> View:
    """Ordinary numbers, with a few that are not finite."""
    values = ordinary(dtype, int(np.prod(shape)))
    values[rng.choice(values.size, 3, replace=False)] = [NAN, INF, -INF]
    return dense(values.reshape(shape))


def resizing(suite: Suite) -> None:
    def add(name: str, image: Any, axes: list[int], shape: list[int], filters: tuple[str, ...] = FILTERS) -> None:
        for filter in filters:
            suite.add(f"{filter}/{name}", call("resize", image, axes=axes, shape=shape, filter=filter))

    for old, new in [
        ((20, 20), (6, 6)),
        ((5, 7), (12, 16)),
        ((27, 8), (9, 21)),
        ((6, 40), (6, 3)),
        ((1, 1), (3, 2)),
        ((9, 8), (1, 1)),
    ]:
        add(f"{old}/{new}", pixels(*old, 3), [0, 1], list(new))
    for k, dtype in enumerate(DTYPES):
        add(
            dtype,
            scattered(dtype, (2, 7, 3, 10)),
            [[1, 3], [3, 1]][k % 2],
            [[4, 13], [4, 5]][k % 2],
            ("nearest", FILTERS[1 + k % 2]),
        )
    for dtype in ("f32", "f16", "f64"):
        add(f"not-finite/{dtype}", spotted(dtype, 9, 9), [0, 1], [3, 27], FILTERS[1:])
    add("wide", pixels(2, 7680), [0, 1], [1, 1001])
    add("long", pixels(5, 1), [0, 1], [4099, 1], FILTERS[:2])
    add("large-numbers", dense(rng.uniform(2e38, 3e38, (8, 8)), "f32"), [0, 1], [3, 3], FILTERS[1:])
    add("computed", call("add", pixels(8, 12), pixels(12)), [0, 1], [5, 7])
    add("same", pixels(3, 4), [0, 1], [3, 4], FILTERS[2:])
    for old, new in [((0, 4, 2), (0, 3)), ((4, 4, 2), (2, 0)), ((4, 4, 0), (2, 9)), ((0, 4, 2), (2, 3))]:
        add(f"empty/{old}/{new}", pixels(*old), [0, 1], list(new), FILTERS[::2])
    add("one-axis-twice", pixels(3, 4), [1, 1], [2, 2], FILTERS[:1])
    add("no-such-axis", pixels(3, 4), [0, 2], [2, 2], FILTERS[1:2])
    # These weights are exact, so the steps after them are too.
    halved = call(
        "resize",
        View(pixels(12, 20, 3).storage, (3, 8, 16), (1, 60, 3), 126),
        axes=[1, 2],
        shape=[4, 8],
        filter="bilinear",
    )
    suite.add(
        "letterbox", call("cast", call("div", call("pad", halved, 114, widths=[(0, 0), (2, 2), (0, 0)]), 255), to="f16")
    )
    suite.add(
        "masks",
        call("gt", call("resize", scattered("i8", (3, 8, 8)), axes=[1, 2], shape=[32, 32], filter="bilinear"), 0),
    )


def sampling(suite: Suite) -> None:
    def add(
        name: str,
        op: str,
        image: Any,
        y: Any,
        x: Any,
        axes: list[int],
        outsides: Any = (7.5, "wrap", "clamp", "reflect"),
    ) -> None:
        for outside in outsides:
            is_fill = not isinstance(outside, str)
            suite.add(
                f"{name}/{outside}",
                call(op, image, y, x, *[outside] * is_fill, axes=axes, **({} if is_fill else {"outside": outside})),
            )

    def points(dtype: str, *shape: int) -> View:
        return dense(rng.uniform(-9, 16, shape), dtype)

    add("pixels", "sample", pixels(6, 7, 3), points("f32", 5, 9), points("f32", 5, 9), [0, 1])
    add(
        "batch",
        "sample_along_axes",
        scattered("f32", (2, 3, 6, 7)),
        points("f32", 2, 1, 4, 8),
        points("f32", 2, 1, 4, 8),
        [2, 3],
    )
    edges = [
        -INF,
        -3e38,
        -(2.0**31),
        -(2.0**24) - 2,
        -1,
        -0.5,
        -1e-30,
        -0.0,
        1e-45,
        1,
        2,
        3,
        3.5,
        4,
        2.0**31,
        2.0**32,
        1e20,
        INF,
        NAN,
    ]
    add("edges", "sample", pixels(4, 5), dense([[it] for it in edges], "f32"), dense(edges, "f32"), [0, 1])
    whole = dense(np.arange(-2, 13) / 2, "f32")
    add(
        "not-finite",
        "sample",
        spotted("f32", 6, 6),
        View(whole.storage, (15, 1), (1, 0)),
        whole,
        [0, 1],
        (0, NAN, "clamp"),
    )
    add("one-pixel", "sample", pixels(1, 1), points("f32", 9), dense(rng.uniform(-1, 1, 9), "f32"), [0, 1])
    far = np.iinfo(np.int64)
    add(
        "integers",
        "sample",
        pixels(4, 5),
        dense([0, 3, -1, 2**32, far.max, far.min], "i64"),
        dense([[0], [4], [255]], "u8"),
        [0, 1],
    )
    for k, dtype in enumerate(DTYPES):
        coordinates = ("f16", "f64", "f32", "bf16", "i32")[k % 5]
        axes, outside = [[0, 2], [3, 1], [2, 3]][k % 3], [(-1, "reflect", "clamp", "wrap")[k % 4]]
        add(
            dtype,
            "sample",
            scattered(dtype, (3, 4, 5, 2)),
            points(coordinates, 6, 1),
            dense(rng.uniform(0, 2, 3), "f32"),
            axes,
            outside,
        )
    add("wide", "sample", pixels(2, 7680), 0.25, dense(rng.uniform(7000, 7681, 50), "f32"), [0, 1], [0])
    add("computed", "sample", call("add", pixels(8, 12), 1), points("f32", 40), points("f32", 40), [1, 0], [0])
    add(
        "one-image",
        "sample_along_axes",
        pixels(1, 8, 9, 3),
        points("f32", 2, 4, 1, 1),
        points("f32", 1, 1, 5, 1),
        [1, 2],
        ["clamp"],
    )
    add("no-points", "sample", pixels(3, 4), points("f32", 0), 1, [0, 1], [0, "wrap"])
    add("no-pixels", "sample", pixels(0, 4, 2), points("f32", 3), 1, [0, 1], [9, "clamp"])
    add("unlike-points", "sample", pixels(3, 4), points("f32", 2), points("f32", 3), [0, 1], [0])
    add("complex-points", "sample", pixels(3, 4), dense([1j], "c64"), 0, [0, 1], [0])
    add("other-rank", "sample_along_axes", pixels(3, 4), points("f32", 2), points("f32", 2), [0, 1], [0])
    add("other-batch", "sample_along_axes", pixels(3, 4, 4), points("f32", 2, 1, 1), 0, [1, 2], [0])
    add("one-axis-twice", "sample", pixels(3, 4), 0, 0, [1, 1], [0])


def regions(suite: Suite) -> None:
    def add(name: str, *args: View, ratios: tuple[int, ...] = (0, 2), **options: Any) -> None:
        for ratio in ratios:
            suite.add(
                f"{name}/{ratio}",
                call("roi_align", *args, **{"shape": [3, 2], "aligned": True, "ratio": ratio, **options}),
            )

    def upright(*shape: int) -> Any:
        start = rng.uniform(-8, 36, (*shape, 2))
        return np.concatenate([start, start + rng.uniform(0.5, 30, (*shape, 2))], -1)

    def rotated(*shape: int, turn: float = 3.2) -> Any:
        return np.concatenate([upright(*shape), rng.uniform(-turn, turn, (*shape, 1))], -1)

    features = dense(rng.normal(size=(2, 5, 9, 11)), "f32")
    for aligned in (True, False):
        add(f"upright/{aligned}", features, dense(upright(2, 6), "f32"), scale=0.25, aligned=aligned, ratios=(0, 1, 3))
        add(
            f"rotated/{aligned}",
            features,
            dense(rotated(2, 6), "f32"),
            scale=0.25,
            aligned=aligned,
            layout="cxcywh_radians",
        )
        odd = [[2, 2, 2, 2], [8, 1, 3, 6], [7, 6, 2, 1], [NAN, 0, 5, 5], [0, 0, INF, 5], [0, 0, 5, -INF], [0, 0, 3e8, 5],
               [-1e30, 0, 1e30, 5], [99, 99, 120, 120], [-2.5, -3.5, 1.5, 2.5], [8.5, 6.5, 12.5, 12.5], [0, 0, 1e-30, 1e-30]]  # fmt: skip
        add(f"odd/{aligned}", features, dense(odd, "f32"), aligned=aligned)
    add("degrees", features, dense(rotated(2, 6, turn=4000), "f32"), scale=0.25, layout="cxcywh_degrees")
    odd = [
        [4, 4, 0, 0, 1],
        [4, 4, -5, 3, 1],
        [4, 4, 5, 3, NAN],
        [4, 4, 5, 3, INF],
        [4, 4, -INF, 3, 0],
        [4, 4, 5, 3, 1e30],
    ]
    add("odd/rotated", features, dense(odd, "f32"), layout="cxcywh_radians", aligned=False)
    for layout, dtype in [("xywh", "i32"), ("cxcywh", "f16"), ("xyxy", "f64")]:
        add(f"{layout}/{dtype}", features, dense(upright(2, 4), dtype), scale=0.21, layout=layout, ratios=(0,))
    for dtype in ("u8", "i64", "bool", "f16", "bf16", "f64", "c64"):
        add(dtype, scattered(dtype, (2, 2, 3, 6, 7)), dense(upright(2, 3), "f32"), scale=0.125, ratios=(2,))
    add(
        "channels-last", View(features.storage, (2, 9, 5, 11), (495, 1, 99, 9)), dense(upright(2, 5), "f32"), scale=0.25
    )
    add("listed", features, dense(upright(7), "f32"), dense([1, 0, -1, 1, 2, 2**32, 0], "i64"), scale=0.25)
    add("not-finite", spotted("f32", 2, 6, 8), dense([[0, 0, 8, 6], [1, 1, 5, 4]], "f32"), shape=[6, 8], ratios=(0, 1))
    extremes = rng.uniform(1, 2, (4, 6, 6)) * np.array([1e-42, 1e-36, 1e-14, 1e36])[:, None, None]
    add("extreme-numbers", dense(extremes, "f32"), dense(upright(5), "f32"), scale=0.125)
    # These bins have more samples than a thread takes in one dispatch.
    vast = [[0, 0, 300, 250], [-4000, -9000.5, 2100, 3000], [-200, 3, 400, 900], [5, 5, 9, 9], [-1e6, -1e6, 1e6, 1e6]]
    large = dense(rng.integers(100, 256, (1, 250, 300)), "u8")
    for shape in ([1, 1], [20, 24]):
        add(f"vast/{shape}", large, dense(vast, "f32"), shape=shape, ratios=(0,))
        add(f"vast/rotated/{shape}", large, dense([[150, 125, 280, 230, 0.1], [-900, 700, 9000, 7000, 2]], "f32"), shape=shape,
            layout="cxcywh_radians", ratios=(0,))  # fmt: skip
    for shape, count, size in [
        ((2, 3, 4), 0, [2, 2]),
        ((0, 3, 4), 2, [2, 2]),
        ((2, 0, 4), 2, [2, 2]),
        ((2, 3, 4), 2, [0, 2]),
    ]:
        add(f"empty/{shape}/{count}/{size}", pixels(*shape), dense(upright(count), "f32"), shape=size, ratios=(0,))
    found = dense(upright(3), "f32")
    add("no-images", pixels(0, 2, 3, 4), found, dense([0, 0, 0], "i32"), ratios=(0,))
    add("no-channels-axis", pixels(3, 4), found, ratios=(0,))
    add("other-batch", features, dense(upright(3, 3), "f32"), ratios=(0,))
    add("five-numbers", features, dense(rotated(3), "f32"), ratios=(0,))
    add("float-indices", features, found, dense([0, 1, 0], "f32"), ratios=(0,))
    add("no-scale", features, found, scale=0.0, ratios=(0,))
