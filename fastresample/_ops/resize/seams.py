"""Finds the outputs that read past a wrapped or constant border. Only those thin seams need a padded copy."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..._tables.axis import Axis

# A box over more turns of a wrapped axis is gathered whole.
_MAX_TURNS = 4

#: An axis with such a border, its first output's centre, its step, and how far a tap may lie from a centre.
Bordered = tuple[Axis, float, float, float]


def split(axes: Sequence[Bordered]) -> Iterator[dict[int, tuple[int, int]]]:
    """The outputs of each tile, on the axes where it has fewer than all.

    The seams of the first of `axes` span the others. What lies between them is cut along those.
    """
    if not axes:
        yield {}
        return
    axis, centre, step, reach = axes[0]
    done, low, high = axis.start, centre + axis.start * step - reach, centre + (axis.stop - 1) * step + reach
    turns = range(math.floor(low / axis.n), math.ceil(high / axis.n)) if axis.border == "wrap" else range(1)
    for turn in turns if step and len(turns) <= _MAX_TURNS else ():
        start = max(math.ceil((turn * axis.n + reach - centre) / step), done)
        stop = min(math.floor(((turn + 1) * axis.n - reach - centre) / step) + 1, axis.stop)
        if start >= stop:
            continue
        if done < start:
            yield {axis.index: (done, start)}
        yield from ({axis.index: (start, stop)} | tile for tile in split(axes[1:]))
        done = stop
    if done < axis.stop:
        yield {axis.index: (done, axis.stop)}
