"""Measures the errors that the comments in wgsl/numbers quote: python accuracy.py [FUNCTION]...

It runs the WGSL itself, so it reaches helpers that no operation exposes, and fails if an error passes its limit.
Every adapter gives the same figures, but for the share of quotients in doubt. It takes a few minutes, and needs
Python 3.11 with mpmath==1.4.1, numpy==2.4.6 and wgpu==0.33.0.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from numerics.measurements import complex_numbers, double, samples, single

MEASUREMENTS = double.MEASUREMENTS | single.MEASUREMENTS | complex_numbers.MEASUREMENTS


def measure(name: str) -> bool:
    samples.restart()
    unit, limit, batches = MEASUREMENTS[name]
    count, worst, where = 0, -1.0, []
    for errors, *operands in batches():
        count += len(errors)
        errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
        if errors.max() > worst:
            worst, where = errors.max(), [operand[errors.argmax()].item() for operand in operands]
    verdict = "" if worst <= limit else f", PAST THE LIMIT OF {limit}"
    print(f"{name}: {worst:.4f} {unit}, over {count:,} samples{verdict}", *where, sep="  ")
    return bool(worst <= limit)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(MEASUREMENTS):
        sys.exit(f"error: no measurement of {', '.join(sorted(unknown))}; choose from {', '.join(MEASUREMENTS)}")
    passed = [measure(name) for name in sys.argv[1:] or MEASUREMENTS]
    sys.exit(0 if all(passed) else 1)
