"""Turns an upfirdn2d plan into tap tables, leaving out the taps that fall on inserted zeros."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.limits import MAX_WEIGHTS
from .._tables import edits
from ..plan import Fir, Pass, Resample, Taps

# A 2-D filter makes this many output rows from one read of its source rows.
_BLOCK_ROWS = 16


def _phases(plan: Fir, k: int, outputs: int, taps: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Returns, for each output on axis `k`, the first sample under the filter and the tap that multiplies it."""
    if outputs * -(-taps // plan.up[k]) > MAX_WEIGHTS:
        raise ValueError(f"{outputs} outputs of a filter f with {taps} taps pass the limit of {MAX_WEIGHTS} weights")
    start = np.arange(outputs, dtype=np.int64) * plan.down[k] - plan.before[k]
    first = -(-start // plan.up[k])
    return first, first * plan.up[k] - start


def _weights(f: NDArray[Any], tap: NDArray[np.int64], count: NDArray[np.int64], up: int) -> NDArray[Any]:
    """Returns `count` rows of `f` for each output, starting at its `tap` and `up` apart."""
    steps = np.arange(max(int(count.max()), 1))
    padded = np.concatenate([f, np.zeros_like(f[:1])])
    return padded[np.where(steps < count[:, None], tap[:, None] + steps * up, len(f))]


def as_resample(plan: Fir, passes: tuple[Pass, ...] = ()) -> Resample:
    return Resample(plan.source_shape, plan.shape, plan.dtype, plan.dtype, plan.filters[0].dtype.name, passes)


def separable(plan: Fir, inner_axis: int) -> Resample:
    """Returns the plan as two passes. The horizontal pass costs more, so it runs where there are fewer rows."""
    passes: list[Pass] = []
    gains: list[float] = []
    outer = 0 if plan.axes[1] == inner_axis else 1
    for k in (outer, 1 - outer) if plan.down[outer] >= plan.up[outer] else (1 - outer, outer):
        axis, f = plan.axes[k], plan.filters[k]
        n, up = plan.source_shape[axis], plan.up[k]
        if len(f) == up == plan.down[k] == 1 and f[0] and not plan.before[k] and plan.shape[axis] == n and not gains:
            # A 1-D signal comes with this trivial second filter. An axis with no pass can merge with the others.
            gains.append(float(f[0]))
            continue
        first, tap = _phases(plan, k, plan.shape[axis], len(f))
        # Taps on the padding are dropped.
        inside = np.clip(first, 0, n)
        tap = tap + (inside - first) * up
        count = np.clip(-((tap - len(f)) // up), 0, n - inside)
        taps = Taps(inside.astype(np.int32), count.astype(np.int32), _weights(f, tap, count, up))
        passes.append(edits.in_blocks(Pass(axis, taps, f.dtype.name), len(f) // up))
    return replace(as_resample(plan, tuple(passes)), factors=tuple([gain for gain in gains if gain != 1]))


def two_dimensional(plan: Fir, rows: int) -> tuple[Any, ...]:
    """Returns `Fir2D`'s phases, origin, advance and block rows. `rows` says which of the plan's axes is the rows."""
    columns = 1 - rows
    f = plan.filters[0].T if rows else plan.filters[0]
    periods = [up // math.gcd(up, down) for up, down in zip(plan.up, plan.down, strict=True)]
    block = math.lcm(periods[rows], 4)
    # Where outputs share no rows, a longer block would only read the rows between them.
    block = periods[rows] if plan.down[rows] > len(f) else block * -(-_BLOCK_ROWS // block)
    block = min(block, plan.shape[plan.axes[rows]])
    top, row_tap = _phases(plan, rows, block, f.shape[0])
    count = np.maximum(-((row_tap - f.shape[0]) // plan.up[rows]), 0)
    left, column_tap = _phases(plan, columns, min(periods[columns], plan.shape[plan.axes[columns]]), f.shape[1])
    phases = []
    for start, tap in zip(left - left[0], column_tap, strict=True):
        part = f[:, tap :: plan.up[columns]]
        width = part.shape[1]
        weights = _weights(part, row_tap, count, plan.up[rows]).reshape(block, -1 if width else 0)
        taps = Taps(((top - top[0]) * width).astype(np.int32), (count * width).astype(np.int32), weights.copy())
        phases.append((taps, start + np.arange(width)))
    advance = block * plan.down[rows] // plan.up[rows], periods[columns] * plan.down[columns] // plan.up[columns]
    return phases, (int(top[0]), int(left[0])), advance, int((top + count).max() - top[0])
