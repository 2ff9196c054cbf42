"""Writes a comparison with PyTorch: every row as CSV, a bar chart, and a summary with the goals that were missed."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from xml.sax.saxutils import escape

from goals import COMPILE_MS, DOUBT_SLOWDOWN, FIRST_USE_MS, GROUPS, SPEEDS

Row = dict[str, Any]
BARS = (
    ("ms", "stridewise", "#1f6fb2"),
    ("eager_ms", "PyTorch", "#e08a2e"),
    ("compiled_ms", "torch.compile", "#8d8d8d"),
)
COLUMNS = ("group", "name", "ms", "share", "eager_ms", "compiled_ms", "speed", "compile_ms", "bare_ms", "peer_error")


def cells(row: Row) -> list[str]:
    return [f"{value:.4g}" if isinstance(value, float) else value or "" for value in map(row.get, COLUMNS)]


def table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines]) + "\n"


def compared(rows: list[Row], group: str) -> list[Row]:
    return [row for row in rows if row["group"] == group and row["speed"]]


def summary(rows: list[Row]) -> str:
    lines = []
    for group, (title, _) in GROUPS.items():
        if members := compared(rows, group):
            speeds = [row["speed"] for row in members]
            against_eager = geometric_mean(row["eager_ms"] / row["ms"] for row in members)
            figures = (against_eager, geometric_mean(speeds), min(speeds))
            lines.append([title, str(len(members)), *(f"{figure:.2f}" for figure in figures)])
    return table(["Kind of work", "Rows", "Against eager", "Against the faster", "Worst row"], lines)


def misses(rows: list[Row]) -> Iterator[str]:
    """The goals that the benchmark does not check as it goes."""
    times = {row["name"]: row["ms"] for row in rows}
    for group, (title, goals) in GROUPS.items():
        capped = [min(row["speed"], 1) for row in compared(rows, group)]
        if goals and capped and geometric_mean(capped) < goals[0]:
            yield f"{title}: a mean speed of {geometric_mean(capped):.2f}, not {goals[0]}"
    for row in rows:
        name, (_, goals) = row["name"], GROUPS.get(row["group"], ("", None))
        if row["speed"] and row["speed"] < (least := SPEEDS.get(name, goals[1] if goals else 0)):
            yield f"{name}: a speed of {row['speed']:.2f}, not {least}"
        first_use, most = (row["ms"], FIRST_USE_MS[name]) if name in FIRST_USE_MS else (row["compile_ms"], COMPILE_MS)
        if first_use and first_use > most:
            yield f"{name}: a first use of {first_use:.0f} ms, not {most}"
        ordinary = row["group"] == "sums" and times.get("ordinary data:" + name.partition(":")[2])
        if ordinary and row["ms"] > DOUBT_SLOWDOWN * ordinary:
            yield f"{name}: {row['ms'] / ordinary:.0f} times as long as ordinary data, not {DOUBT_SLOWDOWN}"


def chart(title: str, rows: list[Row]) -> str:
    """Speed as a share of the copy rate, for the formulas from applications; or if none was run, for all rows."""
    rows = [row for row in rows if row["group"] == "workloads"] or [row for row in rows if row["limit_ms"]]
    left, top, scale, pitch = 270, 64, 520, 27
    bottom = top + pitch * len(rows)
    parts = [f'<rect width="100%" height="100%" fill="white"/><text x="10" y="20">{escape(title)}</text>']
    for place, (_, name, colour) in enumerate(BARS):
        x = left + 130 * place
        parts.append(
            f'<rect x="{x}" y="34" width="12" height="12" fill="{colour}"/><text x="{x + 18}" y="45">{name}</text>'
        )
    for percent in range(0, 101, 25):
        x = left + scale * percent // 100
        parts.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{percent}%</text>')
    for index, row in enumerate(rows):
        y = top + pitch * index
        parts.append(f'<text x="{left - 8}" y="{y + 15}" text-anchor="end">{escape(row["name"])}</text>')
        for place, (key, _, colour) in enumerate(BARS):
            width = scale * row["limit_ms"] / row[key] if key in row else 0
            parts.append(f'<rect x="{left}" y="{y + 7 * place}" width="{width:.0f}" height="6" fill="{colour}"/>')
    size = f'width="{left + scale + 60}" height="{bottom + 28}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">{"".join(parts)}</svg>\n'


def write_comparison(report: dict[str, Any], folder: Path) -> None:
    rows = report["rows"]
    for row in rows:
        peers = [row[key] for key in ("eager_ms", "compiled_ms") if key in row]
        row["share"] = row["limit_ms"] and row["limit_ms"] / row["ms"]
        row["speed"] = min(peers) / row["ms"] if peers else None
        row["bare_ms"] = row["bare"] and row["bare"][0]
    print(table(list(COLUMNS), [cells(row) for row in rows]))
    print(f"{report['adapter']}; {report['peer']}; copy rate {report['copy_bytes_per_ms'] / 1e6:.0f} GB/s\n")
    print(summary(rows), *(f"MISSED {miss}" for miss in misses(rows)), sep="\n")
    with (folder / "comparison.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *map(cells, rows)])
    (folder / "comparison.svg").write_text(chart(f"Speed as a share of the copy rate: {report['adapter']}", rows))
