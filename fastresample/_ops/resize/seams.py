"""Cuts a resize that reads past a wrapped or constant border into pieces, of which only thin ones need a copy."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._core.operation import Region, Source
from ..._tables.axis import Axis
from ...plan import Plan
from .request import Request

# A box over more turns of a wrapped axis is gathered whole.
_MOST_TURNS = 4


class Run(NamedTuple):
    """On one axis, outputs `start` to `stop` read no position outside `low` to `high`."""

    start: int
    stop: int
    low: int
    high: int


#: A run on each axis of the source.
Tile = tuple[Run, ...]


class Piece(NamedTuple):
    tile: Tile
    #: If the source itself holds the samples: on each axis, the position that its first sample stands for.
    origins: tuple[int, ...] | None


def pieces_of(request: Request) -> list[Piece]:
    whole = [Run(0, m, 0, n) for m, n in zip(request.shape, request.source.shape, strict=True)]
    for axis in request.axes:
        whole[axis.index] = run_of(request, axis, axis.start, axis.stop)
    pieces = list(_cut(request, whole, [0] * len(whole), [axis for axis in request.axes if axis.reads_outside]))
    if (long := request.long_axis()) is None:
        return pieces
    axis, length = long
    return [
        Piece((*tile[: axis.index], run_of(request, axis, start, stop), *tile[axis.index + 1 :]), origins)
        for tile, origins in pieces
        for start, stop in spans(*tile[axis.index][:2], length)
    ]


def spans(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    return list(itertools.pairwise((*range(start, stop, length), stop)))


def run_of(request: Request, axis: Axis, start: int, stop: int) -> Run:
    if not axis.reads_outside:
        return Run(start, stop, 0, axis.n)
    centre, step, reach = request.footprint(axis)
    return Run(start, stop, math.floor(centre + start * step - reach), math.ceil(centre + (stop - 1) * step + reach))


def _cut(request: Request, tile: list[Run], origins: list[int], axes: Sequence[Axis]) -> Iterator[Piece]:
    """The seams of the first of `axes` span the others. What lies between them is cut along those."""
    if not axes:
        yield Piece(tuple(tile), tuple(origins))
        return
    axis, tile, origins = axes[0], tile.copy(), origins.copy()
    centre, step, reach = request.footprint(axis)
    done, end, low, high = tile[axis.index]
    turns = range(low // axis.n, (high - 1) // axis.n + 1) if axis.border == "wrap" else range(1)
    for turn in turns if step and len(turns) <= _MOST_TURNS else ():
        start = max(math.ceil((turn * axis.n + reach - centre) / step), done)
        stop = min(math.floor(((turn + 1) * axis.n - reach - centre) / step) + 1, end)
        if start >= stop:
            continue
        if done < start:
            tile[axis.index] = run_of(request, axis, done, start)
            yield Piece(tuple(tile), None)
        tile[axis.index], origins[axis.index], done = run_of(request, axis, start, stop), turn * axis.n, stop
        yield from _cut(request, tile, origins, axes[1:])
    if done < end:
        tile[axis.index] = run_of(request, axis, done, end)
        yield Piece(tuple(tile), None)


class TileResize(NamedTuple):
    """One tile of a resize, from an array whose first samples stand at `origins`. The convention sees the `whole`."""

    options: Any
    whole: Source
    tile: Tile
    origins: tuple[int, ...]

    @property
    def dtype(self) -> Any:
        return self.options.dtype

    def resolve(self, source: Source) -> _TileTask:
        request = self.options.resolve(self.whole)
        return _TileTask(request, self, tuple(run.stop - run.start for run in self.tile), request.dtype)


class _TileTask(NamedTuple):
    request: Request
    operation: TileResize
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[Region, Plan]:
        _, _, tile, origins = self.operation
        window = {axis.index: tile[axis.index][:2] for axis in self.request.axes}
        region, plan = self.request.plan_window(window)
        region = tuple(
            slice(span.start - origin, span.stop - origin)
            if axis in window
            else slice(run.low - origin, run.high - origin)
            for axis, (span, run, origin) in enumerate(zip(region, tile, origins, strict=True))
        )
        plan.source_shape, plan.shape = tuple(span.stop - span.start for span in region), self.shape
        return region, plan
