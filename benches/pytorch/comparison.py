"""Writes a comparison with PyTorch as a table, as JSON and as a bar chart."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Row = dict[str, Any]
BARS = (
    ("ms", "stridewise", "#1f6fb2"),
    ("eager_ms", "PyTorch", "#e08a2e"),
    ("compiled_ms", "torch.compile", "#8d8d8d"),
)


def table(rows: list[Row]) -> str:
    def cell(value: float | None, pattern: str) -> str:
        return "" if value is None else pattern.format(value)

    lines = ["| Case | ms | Share | Target | PyTorch | Compiled | Speed-up |", "|---|--:|--:|--:|--:|--:|--:|"]
    for row in rows:
        ours = [cell(row["ms"], "{:.4g}"), cell(row["share"], "{:.1%}"), cell(row["target"], "{}%")]
        peers = [cell(row.get(key), "{:.4g}") for key in ("eager_ms", "compiled_ms")]
        speedup = cell(row["speedup"], "{:.2f}") or row.get("peer_error", "")
        lines.append("| " + " | ".join([row["name"], *ours, *peers, speedup]) + " |")
    return "\n".join(lines)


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
        del row["peer"]
        peers = [row[key] for key in ("eager_ms", "compiled_ms") if key in row]
        row["share"] = row["limit_ms"] and row["limit_ms"] / row["ms"]
        row["speedup"] = min(peers) / row["ms"] if peers else None
    print(f"{report['adapter']}; {report['peer']}; copy rate {report['copy_bytes_per_ms'] / 1e6:.0f} GB/s\n")
    print(table(rows))
    (folder / "comparison.json").write_text(json.dumps(report, indent=1) + "\n")
    (folder / "comparison.svg").write_text(chart(f"Speed as a share of the copy rate: {report['adapter']}", rows))
