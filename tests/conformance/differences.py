"""How the files in `peers` report what they find."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator

import numpy as np

# What was compared, the largest difference, and its bound.
Row = tuple[str, float, float]


def report(*checks: Callable[[], Iterator[Row]]) -> None:
    with np.errstate(all="ignore"):
        rows = [row for check in checks for row in check()]
    for name, difference, bound in rows:
        print(f"{'ok    ' if difference <= bound else 'FAILED'} {difference:8.2g} (at most {bound:g})  {name}")
    sys.exit(not all(difference <= bound for _, difference, bound in rows))
