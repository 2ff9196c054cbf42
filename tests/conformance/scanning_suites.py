"""Suites for scans, scatters, padding, random numbers and variables."""

from __future__ import annotations

import itertools
from typing import Any

import ml_dtypes
import numpy as np
import philox
import reference as ref
from casefile import Call, Suite, View, call, dense
from reduction_suites import FLOATS
from reference import DTYPES, Array
from samples import INF, NAN, any_bits, edges, ordinary, pick, random_shape, rng, samples, scattered, thinned
from scanning import SCANS

COMBINES = ("replace", "add", "max", "min")
OUTSIDES = ("wrap", "clamp", "reflect")
INDEX_TYPES = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
# The tiny limits refuse a scatter with more indices than this.
FEW = 32


def filled(dtype: str, *shape: int) -> View:
    return dense(ordinary(dtype, int(np.prod(shape))).reshape(shape))


def mixed(dtype: str, *shape: int) -> View:
    return dense(rng.choice(samples(dtype, 20), shape))


def sliding(values: Array, *shape: int) -> View:
    """Many elements from few, as each axis steps by one."""
    return View(np.resize(values, sum(shape)), shape, (1,) * len(shape))


def repeating(values: Array, length: int) -> Call:
    return call("pad", dense(values), widths=[(0, length - len(values))], outside="wrap")


def hard_sums(dtype: str) -> list[list[float]]:
    """Rows of five terms, whose sums or whose sums so far only exact arithmetic gets right."""
    limits = ml_dtypes.finfo(DTYPES[dtype])
    largest, tiniest, half = float(limits.max), float(limits.smallest_subnormal), float(limits.eps) / 2
    normal, brink = float(limits.smallest_normal), 2.0 ** (limits.maxexp - 1) * half
    return [[largest, 1, -largest, tiniest, -1], [1, half, tiniest, -tiniest, tiniest], [tiniest, 1, half, 0, 0],
            [1, 3 * half, -tiniest, 0, 0], [-1, -half, tiniest, -tiniest, -tiniest], [-tiniest, 1, -half / 2, 0, 0],
            [largest, largest, -largest, -largest, tiniest], [largest, brink, -tiniest, 0, 0],
            [largest, brink, 0, 0, 0], [tiniest, tiniest, -normal, tiniest, normal], [-0.0] * 5,
            [1, INF, -largest, -largest, 1], [1, -INF, 2, INF, 3], [1, 2, NAN, INF, 4]]  # fmt: skip


def cancelling(dtype: str, count: int) -> Array:
    """An even number of terms over the type's whole range, whose sum is zero."""
    half = any_bits(dtype, count // 2).astype(np.float64)
    half = np.where(np.isfinite(half), half, 0)
    return rng.permutation(np.concatenate([half, -half]))


def near_one(dtype: str, *shape: int) -> View:
    return dense(np.exp(rng.normal(size=shape) / 16) * rng.choice([-1, 1], shape), dtype)


def scans(suite: Suite) -> None:
    for k, dtype in enumerate(DTYPES):
        x = dense(np.concatenate([rng.choice(edges(dtype), (12, 5)), any_bits(dtype, 40).reshape(8, 5)]))
        for op in SCANS if ref.kind(dtype) >= ref.FLOAT else ("cumsum", SCANS[1 + k % 2], "cumprod"):
            suite.add(f"{op}/{dtype}", call(op, x, axis=1))
    for k in range(16):
        op, dtype = ("cumsum", *SCANS)[k % 5], pick(["f32", "f32", "f16", "u8", "i64"])
        shape = random_shape(1 + k % 4, 600)
        expr = call(op, scattered(dtype, shape), axis=int(rng.integers(len(shape))))
        suite.add(f"random/{k}/{op}/{dtype}", expr)
    for length in (1, 2, 33, 256, 1025, 4099):
        suite.add(f"cumsum/{length}", call("cumsum", filled("f32", length), axis=0))
    for op, dtype, shape, axis in [("cumsum", "bf16", (3, 2051), 1), ("cumsum", "f16", (2100, 3), 0),
                                   ("cumsum", "f32", (37, 68), 0), ("cumsum", "f32", (300, 8), 1),
                                   ("cumsum", "i32", (2300,), 0), ("cumsum", "bool", (700, 2), 0)]:  # fmt: skip
        suite.add(f"{op}/{dtype}/{shape}", call(op, sliding(ordinary(dtype, 3000), *shape), axis=axis))
    drift = rng.normal(size=5000).cumsum()
    suite.add("cummax/long", call("cummax", dense(drift + np.arange(5000) / 20, "f16"), axis=0))
    suite.add("cummin/long", call("cummin", sliding((drift - np.arange(5000) / 20).astype(np.int16), 2100, 2), axis=0))
    # A few of the results stand for a scan that is too long to keep.
    places = dense(np.append(rng.integers(0, 70_001, 200), 70_000), "i32")
    for name, terms in [("f32", ordinary("f32", 97)), ("i64", any_bits("i64", 97)),
                        ("cancelling", cancelling("f32", 98).astype(np.float32))]:  # fmt: skip
        totals = call("cumsum", repeating(terms, 70_001), axis=0)
        suite.add(f"cumsum/70001/{name}", call("take", totals, places, 0, axis=0))
    for dtype in FLOATS:
        hard = np.array(hard_sums(dtype))
        suite.add(f"cumsum/{dtype}/hard", call("cumsum", dense(hard, dtype), axis=1))
        # The terms that decide a result lie far before it, with others between them that cancel.
        apart = np.stack([np.concatenate([[a, b], cancelling(dtype, 600), [c], cancelling(dtype, 520), [d, e]])
                          for a, b, c, d, e in hard[[1, 3, 6]]])  # fmt: skip
        suite.add(f"cumsum/{dtype}/far-apart", call("cumsum", dense(apart, dtype), axis=1))
        spaced = np.zeros((5, 14, len(hard)))
        spaced[:, 0] = hard.T
        suite.add(f"cumsum/{dtype}/hard-columns", call("cumsum", dense(spaced.reshape(70, -1), dtype), axis=0))
    products(suite)
    for op, shape in [*zip(SCANS, itertools.repeat((2, 0))), ("cumsum", (0, 2))]:
        suite.add(f"{op}/empty/{shape}", call(op, dense(np.zeros(shape), "f32"), axis=1))
    suite.add("no-such-axis", call("cumsum", filled("f32", 2, 3), axis=2))
    suite.add("rank-0", call("cummax", dense(1, "f32"), axis=0))
    x, y = filled("f32", 6, 40), filled("f16", 40)
    suite.add("fused/producer", call("cumsum", call("mul", x, y), axis=1))
    suite.add("fused/shares", call("div", call("cumsum", x, axis=1), call("sum", x, axes=[1], keep=True)))
    suite.add("fused/count-so-far", call("sub", call("cumsum", call("gt", x, 0), axis=0), 1))
    suite.add("fused/twice", call("cummax", call("cumsum", x, axis=0), axis=1))
    suite.add("last-axis", call("cumsum", x, axis=1, as_last=True))
    suite.add("into-its-input", call("cumsum", x, axis=1), x)
    suite.add("into-its-reverse", call("cummin", x, axis=0), View(x.storage, (6, 40), (-40, -1), 239))
    suite.add("into-a-view-of-f16", call("cumsum", x, axis=1), scattered("f16", (6, 40)))


def products(suite: Suite) -> None:
    for dtype in FLOATS:
        limits = ml_dtypes.finfo(DTYPES[dtype])
        largest, tiniest = float(limits.max), float(limits.smallest_subnormal)
        odd = [[largest, largest, tiniest, tiniest, 3], [tiniest, -tiniest, largest, largest, 1 / 3],
               [largest, largest, 0, -1, 2], [tiniest, tiniest, INF, -1, 2], [-0.0, 2, -3, INF, 1],
               [tiniest, 3, 0.5, 0.5, 0.5], [-INF, -INF, -2, NAN, 1], [2, 3, -5, 0.25, 7]]  # fmt: skip
        suite.add(f"cumprod/{dtype}/extremes", call("cumprod", dense(odd, dtype), axis=1))
        suite.add(f"prod/{dtype}/long", call("prod", near_one(dtype, 2, 1500), axes=[1]))
    suite.add("cumprod/long", call("cumprod", near_one("f32", 2100), axis=0))
    suite.add("cumprod/columns", call("cumprod", near_one("f64", 150, 3), axis=0))
    suite.add("cumprod/wraps", call("cumprod", dense(any_bits("i32", 1100) | 1), axis=0))
    for dtype, axes in [("bool", [1]), ("u8", [0, 2]), ("i16", [0, 1, 2]), ("f32", [2, 0]), ("f16", []), ("c64", [1])]:
        suite.add(f"prod/{dtype}/{axes}", call("prod", scattered(dtype, (3, 4, 5)), axes=axes, keep=len(axes) == 2))
    for dtype, shape in [("f32", (2, 0)), ("u8", (2, 0)), ("f32", (0, 2))]:
        suite.add(f"prod/empty/{dtype}/{shape}", call("prod", dense(np.zeros(shape), dtype), axes=[1]))
    suite.add("prod/axis-twice", call("prod", filled("f32", 2, 3), axes=[1, 1]))
    flat = near_one("f64", 1500)
    last = call("take", call("cumprod", flat, axis=0), dense(1499, "i32"), 0, axis=0)
    transposed = View(flat.storage.reshape(30, 50).T.ravel(), (30, 50), (1, 30))
    suite.add("prod/is-the-last-cumprod", call("eq", call("prod", transposed, axes=[0, 1]), last))


def indices_for(length: int, shape: tuple[int, ...], dtype: str = "i32") -> View:
    """A few lie outside the axis."""
    return dense(rng.integers(-2, length + 2, shape).astype(DTYPES[dtype]))


def popular(length: int, *shape: int) -> View:
    """Index k comes about 1 / k times as often as the first."""
    return dense((length + 1) ** rng.random(shape) - 1, "i16")


def scatters(suite: Suite) -> None:
    def case(name: str, combine: str, target: Any, indices: Any, values: Any, axis: int = 0, *, along: bool = False,
             in_place: bool = False) -> None:  # fmt: skip
        op, method = "scatter_along_axis" if along else "scatter", {"on_tensor": True} if in_place else {}
        expr = call(op, target, indices, values, axis=axis, combine=combine, **method)
        suite.add(f"{combine}/{name}", expr, target if in_place else None)

    for k, dtype in enumerate(DTYPES):
        target, indices, values = mixed(dtype, 24, 9), indices_for(24, (FEW,), INDEX_TYPES[k % 8]), mixed(dtype, FEW, 9)
        for combine in COMBINES if dtype in ("f16", "f32", "c64") else ("replace", "add", COMBINES[2 + k % 2]):
            case(dtype, combine, target, indices, values, in_place=bool(k % 2))
    for k in range(24):
        dtype, shape, along = pick(["f32", "f32", "f16", "u8", "i64"]), random_shape(1 + k % 4, 400), k % 3 == 0
        axis = int(rng.integers(len(shape)))
        named = (pick([1, 3, 7]),) if along else pick([(), (1,), (5,), (2, 3)])
        whole = (*shape[:axis], *named, *shape[axis + 1 :])
        own = tuple(1 if at != axis and rng.random() < 0.3 else n for at, n in enumerate(whole)) if along else named
        indices = scattered(pick(["i8", "i32", "i64"]), own)
        indices.storage[:] = rng.integers(-1, shape[axis] + 1, indices.storage.size)
        operands = scattered(dtype, shape), indices, scattered(dtype, thinned(whole))
        case(f"random/{k}/{dtype}", pick(("add", *COMBINES)), *operands, axis, along=along, in_place=k % 5 < 3)
    for dtype in FLOATS:
        hard = np.array(hard_sums(dtype))
        old = dense(hard[:, :1], dtype)
        case(f"hard/{dtype}", "add", old, dense([0] * 4, "i32"), dense(hard[:, 1:], dtype), 1, in_place=True)
        terms = np.concatenate([hard[:, 1:], [cancelling(dtype, 80) for _ in hard]], 1)
        order = rng.permutation(terms.size)
        bins = dense(order // terms.shape[1], "u8")
        case(f"hard-and-many/{dtype}", "add", dense(hard[:, 0], dtype), bins, dense(terms.ravel()[order], dtype))
    for combine in COMBINES:
        case("popular", combine, filled("f32", 300), popular(300, 3000), repeating(ordinary("f32", 251), 3000))
    case("popular-rows", "add", filled("bf16", 40, 36), popular(40, 700), sliding(ordinary("bf16", 736), 700, 36))
    each_row = popular(9, 3, 500), filled("f16", 3, 500)
    case("popular-in-each-row", "add", filled("f16", 3, 9), *each_row, 1, along=True, in_place=True)
    one_bin = View(np.array([1], np.int32), (9001,), (0,))
    case("all-into-one", "add", filled("f32", 3), one_bin, repeating(cancelling("f32", 90).astype(np.float32), 9001))
    case("all-into-one", "replace", filled("i32", 3), one_bin, call("iota", shape=(9001,), axis=0, to="i32"))
    # From 1024 indices, integers are added by another kernel.
    for dtype, count in [("i32", 1023), ("i32", 1024), ("u8", 1500), ("i16", 1025), ("i64", 1023), ("u64", 2100)]:
        operands = dense(any_bits(dtype, 50)), indices_for(50, (count,), "i8"), repeating(any_bits(dtype, 101), count)
        case(f"{dtype}/{count}", "add", *operands, in_place=count % 2 == 0)
    case("bool/1100", "add", filled("bool", 900), indices_for(900, (1100,), "i16"), filled("bool", 1100))
    case("histogram", "add", dense(np.zeros(256), "i64"), dense(any_bits("u8", 5000)), 1, in_place=True)
    case("histogram-of-equal-bytes", "add", dense([5, 2**32 - 7], "i64"), View(np.ones(1, np.uint8), (5000,), (0,)), 1)
    case("many-bins", "add", View(np.zeros(1, np.uint16), (9000,), (0,)), indices_for(9000, (1100,), "i16"), 40_000)
    for along in (False, True):
        indices = indices_for(20, (3, 1030) if along else (1030,), "i8")
        operands = scattered("i64", (3, 20)), indices, sliding(any_bits("i64", 97), 3, 1030)
        case(f"histograms-of-rows/{along}", "add", *operands, 1, along=along, in_place=True)
    case("histograms-of-columns", "add", filled("i32", 20, 3), indices_for(20, (1030,), "i8"), filled("i8", 1030, 3))
    far = dense([2**32, 2**32 + 1, -(2**32), -(2**63), 2**63 - 1, 2**31, 2, -1], "i64")
    case("far-indices", "replace", filled("f32", 5), far, filled("f32", 8))
    case("far-indices/many", "add", filled("i32", 5), dense(np.resize(far.storage, 1024)), -3)
    case("untouched-bits", "add", dense([-0.0, -0.0, 1e-45, NAN], "f32"), dense([1], "u8"), -0.0, in_place=True)
    case("cast-first", "add", filled("f16", 200), indices_for(9, (FEW,)), filled("f64", FEW))
    case("wrapped-first", "max", filled("u8", 300), indices_for(9, (FEW,)), dense(any_bits("i32", FEW)))
    case("scalar", "replace", filled("f64", 100, 2), indices_for(100, (FEW,)), 0.1, in_place=True)
    scatters_that_share(suite, case)
    x, few = filled("f32", 4, 3), dense([1, 0], "i32")
    case("no-indices", "add", x, dense(np.zeros(0), "i32"), 1, in_place=True)
    case("empty-axis", "replace", dense(np.zeros((0, 3)), "f32"), few, 1)
    case("empty-slices", "max", dense(np.zeros((4, 0)), "f32"), few, 1, in_place=True)
    case("no-such-axis", "add", x, few, 1, 2)
    case("float-indices", "add", x, filled("f32", 2), 1)
    case("bool-indices", "add", x, filled("bool", 2), 1, in_place=True)
    case("floats-into-integers", "add", filled("i32", 4), few, filled("f32", 2))
    case("scalar-past-the-type", "replace", filled("u8", 4), few, 300)
    case("values-mismatch", "add", x, few, filled("f32", 3, 3))
    case("values-of-more-axes", "add", x, few, filled("f32", 2, 2, 3))
    case("indices-of-another-rank", "add", x, few, 1, along=True)
    case("indices-wider-than-the-target", "add", filled("f32", 4, 1), indices_for(4, (2, 3)), 1, along=True)
    case("values-longer-than-the-indices", "add", x, indices_for(4, (1, 3)), filled("f32", 2, 3), along=True)
    case("target-overlaps-itself", "add", View(x.storage, (4, 3), (0, 1)), few, 1, in_place=True)


def scatters_that_share(suite: Suite, case: Any) -> None:
    """Operands that are computed, or that lie in the target."""
    x, order = filled("f32", 20, 20), dense(rng.permutation(20), "i32")
    case("own-rows", "replace", x, order, x, in_place=True)
    case("own-transpose", "add", x, popular(20, 20), View(x.storage, (20, 20), (1, 20)), 1, in_place=True)
    case("computed-from-itself", "min", x, order, call("mul", x, -0.5), in_place=True)
    storage = ordinary("u8", 600)
    evens, odds = (View(storage, (30, 10), (20, 2), offset) for offset in (0, 1))
    case("beside-live-bytes", "add", evens, indices_for(30, (30,)), odds, in_place=True)
    for count in (FEW, 1100):
        links = dense(rng.integers(0, count, count), "i32")
        case(f"own-indices/{count}", "add", links, links, links, in_place=True)
    case("at-the-argmax", "replace", x, call("argmax", x, axes=[1], keep=True), -INF, 1, along=True, in_place=True)
    case("computed-target", "add", call("mul", x, 2), call("floor_div", order, 3), call("cumsum", x, axis=0))
    once = call("scatter", x, popular(20, 20), x, axis=0, combine="add")
    suite.add("fused/beside-the-old-values", call("sub", once, x), x)
    suite.add("fused/twice", call("scatter", once, order, once, axis=1, combine="max"))
    suite.add("last-axis", call("scatter", x, order, x, axis=1, combine="add", as_last=True, on_tensor=True), x)
    suite.add("into-another-view", once, scattered("f64", (20, 20)))


def padding(suite: Suite) -> None:
    def outside(mode: str | None, fill: Any) -> tuple[list[Any], dict[str, Any]]:
        return ([], {"outside": mode}) if mode else ([fill], {})

    def pad(name: str, x: Any, widths: Any, mode: str | None, fill: Any = 7, out: View | None = None) -> None:
        args, options = outside(mode, fill)
        suite.add(f"pad/{mode or 'fill'}/{name}", call("pad", x, *args, widths=widths, **options), out)

    modes = (None, *OUTSIDES)
    for k, dtype in enumerate(DTYPES):
        pad(dtype, mixed(dtype, 5, 7), [(1, 2), (3, 1)], modes[k % 4], True)
    for k in range(8):
        shape, dtype = random_shape(1 + k % 4, 100), pick(["f32", "f16", "u8", "i64"])
        pad(f"random/{k}", scattered(dtype, shape), rng.integers(0, 3, (len(shape), 2)).tolist(), modes[k // 2])
    for k, mode in enumerate(OUTSIDES):
        pad("far", filled("i16", 1, 2, 5), [(2, 1), (3, 4), (23, 19)], mode)
        pad("empty-axis", dense(np.zeros((2, 0)), "f32"), [(0, 0), (1, 0)], mode)
        for dtype in ("i64", "u64", INDEX_TYPES[k], INDEX_TYPES[3 + k]):
            indices = dense(np.concatenate([samples(dtype, 12), np.arange(-15, 16).astype(DTYPES[dtype])]))
            source = filled("f16", 300 if dtype in ("u8", "i8") else 7)
            expr = call("take", source, indices, axis=0, outside=mode, on_tensor=dtype in ("u64", "i8", "u32"))
            suite.add(f"take/{mode}/{dtype}", expr)
        source, indices = scattered("f32", (3, (1, 40, 2)[k], 5)), dense(rng.integers(-90, 90, (3, 6, 1)), "i32")
        expr = call("take_along_axis", source, indices, axis=1, outside=mode, on_tensor=k == 1)
        suite.add(f"take_along_axis/{mode}", expr)
    empty, ends = dense(np.zeros((0, 2)), "f32"), dense([-1, 0], "i32")
    suite.add("take/empty-axis", call("take", empty, ends, axis=0, outside="wrap"))
    suite.add("take/empty-axis/tensor", call("take", empty, ends, axis=0, outside="clamp", on_tensor=True))
    suite.add("take/nothing-of-nothing", call("take", empty, dense(np.zeros(0), "i32"), axis=0, outside="reflect"))
    x = filled("f32", 12, 30)
    pad("empty-axis", empty, [(1, 2), (0, 1)], None, -INF)
    pad("empty-result", empty, [(0, 0), (1, 1)], "wrap")
    pad("rank-0", dense(3, "f32"), [], "reflect")
    pad("nothing", x, [(0, 0), (0, 0)], None)
    pad("too-few-pairs", x, [(1, 1)], None)
    pad("too-many-pairs", x, [(1, 1)] * 3, "clamp")
    pad("past-the-type", filled("u8", 3), [(1, 1)], None, -1)
    pad("several-workgroups", filled("u8", 70, 129), [(1, 1), (1, 1)], "reflect")
    pad("computed", call("add", call("mul", x, x), 1), [(2, 0), (0, 3)], None, -0.0)
    pad("twice", call("pad", x, 0, widths=[(1, 0), (0, 1)]), [(2, 2), (2, 2)], "reflect")
    pad("over-its-input", View(x.storage, (10, 28), (30, 1)), [(1, 1), (1, 1)], "wrap", out=x)
    before, after = (call("pad", x, widths=[(0, 0), sides], outside="clamp") for sides in [(1, 0), (0, 1)])
    suite.add("fused/differences", call("sub", after, before))
    suite.add("fused/sum", call("sum", call("pad", x, 0.1, widths=[(1, 1), (2, 2)]), axes=[1]))


def randomness(suite: Suite) -> None:
    for shape, seed in [((4,), 0), ((), 1), ((1027,), 2**64 - 1), ((3, 5, 7), 2**32), ((0, 3), 5), ((9, 8), 2**63)]:
        suite.add(f"bits/{shape}/{seed}", call("random_bits", seed, shape=shape))
    stored = View(any_bits("u64", 3), (), (), 1)
    for name, seed in [("u64", stored), ("u8", dense(200, "u8")), ("computed", call("sum", filled("u32", 9), axes=[0])),
                       ("variable", call("variable", 1, 2**40 + 3)), ("float", 1.5), ("f32", dense(1, "f32")),
                       ("vector", dense([1, 2], "u64")), ("negative", -1), ("negative-i32", dense(-2, "i32"))]:  # fmt: skip
        suite.add(f"seed/{name}", call("random_bits", seed, shape=(2, 11)))
    for op, dtype in itertools.product(("uniform", "normal"), (*FLOATS, "i32", "c64")):
        suite.add(f"{op}/{dtype}", call(op, int(rng.integers(2**63)), shape=(3, 333), to=dtype))
    # Among a million seeds, those whose first words come nearest to each end, and to the middle.
    first = philox.philox([0] * 4, [np.arange(2**20), 0]).astype(np.int64)
    for name, word in [("lowest", 0), ("middle", 2**31), ("highest", 2**32)]:
        seed = int(np.abs(first - word).min(1).argmin())
        for op, dtype in [("normal", "f32"), ("uniform", "f16"), ("uniform", "bf16")][: 1 if name == "middle" else 3]:
            suite.add(f"{op}/{dtype}/{name}", call(op, seed, shape=(4,), to=dtype))
    x, shares = scattered("f16", (9, 37)), call("uniform", stored, shape=(9, 37), to="f32")
    suite.add("fused/dropout", call("select", call("lt", shares, 0.25), 0, call("div", x, 0.75)), x)
    suite.add("fused/broadcast", call("mul", x, call("uniform", 3, shape=(9, 1), to="f16")))
    suite.add("fused/sum-of-columns", call("sum", shares, axes=[0]))
    suite.add("into-a-transpose", shares, View(ordinary("f32", 333), (9, 37), (1, 9)))


def variables(suite: Suite) -> None:
    for dtype, op, numbers in [
        ("f32", "mul", [0.1]), ("f32", "add", [1, 2**24 + 1]), ("f32", "div", [1.0, -0.0]), ("f32", "pow", [2.0, 1.7]),
        ("f64", "mul", [0.5, 0.1]), ("f64", "sub", [2**53 + 1]), ("f16", "div", [524288.0]), ("f16", "le", [0.1]),
        ("bf16", "mul", [1.001]), ("bf16", "maximum", [0.0, NAN]), ("u8", "add", [1, 200]), ("u8", "mul", [0.5]),
        ("u8", "le", [-19]), ("i8", "lt", [300]), ("i32", "floor_div", [1, -7]), ("i64", "bitwise_xor", [-(2**40)]),
        ("u64", "add", [2**64 - 1]), ("bool", "add", [3]), ("bool", "bitwise_and", [False, True]),
        ("c64", "add", [0.1]), ("u8", "add", [1, 300]), ("u8", "add", [300, 1]),
    ]:  # fmt: skip
        suite.add(f"{op}/{dtype}/{numbers}", call(op, dense(samples(dtype, 12)), call("variable", *numbers)))
    x, tenth = filled("f16", 5, 9), call("variable", 0.1)
    suite.add("on-the-left", call("sub", tenth, x))
    suite.add("select", call("select", call("gt", x, 0), x, tenth))
    suite.add("cast", call("cast", tenth, to="f64"))
    suite.add("scattered", call("scatter", x, dense([3, 3, 0], "i32"), tenth, axis=0, combine="add"))
