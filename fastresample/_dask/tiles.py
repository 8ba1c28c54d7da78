"""Resizes an array that comes in chunks, a block of the result at a time.

Each source chunk is first `cut` into what a block needs of it, and the block is then put together
by `join`. When shrinking, `cut` already finishes the outputs that need no other chunk. So a chunk
can be dropped as soon as it is read, and only its rim waits for the neighbours.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import plain_chunk
from .._core.operation import Operation, Source
from .._ops.argmax import BestOf
from .._ops.resize.options import Resize
from .._ops.resize.request import Request
from .._ops.resize.seams import Run, Tile, TileResize, spans
from .._run import executor
from .._tables.axis import Axis
from ..plan import Resample, Select, Vote

# Finishing outputs early pays only if the rim of a chunk is a small part of it.
_LEAST_FILTERS_IN_A_CHUNK = 4

_Item = TypeVar("_Item")


#: One chunk of the result: for each axis, the adjoining runs that it spans.
Block = tuple[tuple[Run, ...], ...]
#: What a source chunk gives a block's tiles, by their place in it: the outputs of a tile that needs
#: no other chunk, else samples. The keys are plain tuples, since no other kind survives a transfer.
Share = dict[tuple[int, ...], NDArray[Any]]


def _pick(by_axis: Sequence[Sequence[_Item]], index: Sequence[int]) -> tuple[_Item, ...]:
    return tuple(items[k] for items, k in zip(by_axis, index, strict=True))


def _reach(request: Request, axis: int, start: int, stop: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each of the outputs `start` to `stop`, the first sample that it reads and one past the last."""
    region, plan = request.plan_window({axis: (start, stop)})
    first: NDArray[Any] = np.arange(stop - start)
    count: NDArray[Any] = np.ones_like(first)
    if isinstance(plan, Select):
        first = plan.indices.get(axis, first)
    for step in plan.passes if isinstance(plan, (Resample, Vote)) else ():
        if step.axis == axis:
            first, count = step.taps.first, np.maximum(step.taps.count, 1)
    low = np.minimum(first.astype(np.int64) + region[axis].start, region[axis].stop - 1)
    return low, low + count


@dataclass(slots=True)
class _Extent:
    """One axis while the length of its blocks is being chosen."""

    length: int
    #: Source samples from one output to the next, and under one output.
    step: float = 1.0
    taps: int = 1
    divisible: bool = True

    @property
    def samples(self) -> float:
        return (self.length - 1) * self.step + self.taps


def _extent(request: Request, axis: Axis, chunk: int) -> _Extent:
    """A block starts as the image of a source chunk, or longer if it would be mostly overlap."""
    start, stop = axis.box or (0, axis.n)
    step = (stop - start) / axis.m
    low, high = _reach(request, axis.index, axis.m // 2, axis.m // 2 + 1)
    taps = int(high[0] - low[0])
    length = round(max(chunk, 2 * (taps - step)) / step)
    return _Extent(min(max(length, 1), axis.stop - axis.start), step, taps)


def _shrink_to_fit(extents: Sequence[_Extent], read_size: int, written_size: int, limit: int) -> None:
    while (
        math.prod(extent.samples for extent in extents) * read_size > limit
        or math.prod(extent.length for extent in extents) * written_size > limit
    ):
        divisible = [extent for extent in extents if extent.divisible and extent.length > 1]
        if not divisible:
            return
        # The axis with the least overlap, since what overlaps is read twice.
        longest = max(divisible, key=lambda extent: extent.length * extent.step / extent.taps)
        longest.length = (longest.length + 1) // 2


class Grid:
    """Divides a result into equal blocks, each of which reads and writes about `limit` bytes at most.

    A block has at least one output, however many samples that takes.
    """

    def __init__(
        self,
        request: Request,
        chunks: Sequence[Sequence[int]],
        origins: Sequence[int],
        item_size: int,
        limit: int,
        class_axis: int | None,
    ) -> None:
        self.edges = [np.cumsum((origin, *lengths)) for origin, lengths in zip(origins, chunks, strict=True)]
        longest = [max(lengths) for lengths in chunks]
        extents = [_Extent(length) for length in longest]
        for axis in request.axes:
            extents[axis.index] = _extent(request, axis, longest[axis.index])
        _, plan = request.plan_window({})
        if isinstance(plan, Resample) and plan.channel_axis is not None:
            extents[plan.channel_axis] = _Extent(request.channels, divisible=False)
        if class_axis is not None:
            extents[class_axis] = _Extent(1, taps=request.shape[class_axis], divisible=False)
        read_size = request.source.item_size
        _shrink_to_fit(extents, read_size, item_size, limit)

        touched = math.prod(
            min(extent.samples + 2 * chunk, n)
            for extent, chunk, n in zip(extents, longest, request.source.shape, strict=True)
        )
        #: Whether the chunks that a block touches are too much to hand to one task uncut.
        self.cuts = touched * read_size > limit / 8
        finish_early = (
            self.cuts
            and math.prod(extent.step for extent in extents) * read_size > item_size
            and all(
                len(lengths) == 1 or extent.taps == 1 or extent.taps * _LEAST_FILTERS_IN_A_CHUNK <= max(lengths)
                for extent, lengths in zip(extents, chunks, strict=True)
            )
        )
        #: For each axis, the runs of each block.
        self.runs: list[list[tuple[Run, ...]]] = [
            [(Run(start, stop, start, stop),) for start, stop in spans(0, n, extent.length)]
            for n, extent in zip(request.shape, extents, strict=True)
        ]
        if class_axis is not None:
            self.runs[class_axis] = [(Run(0, 1, 0, request.shape[class_axis]),)]
        for axis in request.axes:
            self.runs[axis.index] = [
                _runs(start, *_reach(request, axis.index, start, stop), self.edges[axis.index] if finish_early else ())
                for start, stop in spans(axis.start, axis.stop, extents[axis.index].length)
            ]
        #: For each axis, the source chunks that each block reads.
        self.sources = [
            [_chunks_under(runs, edges) for runs in blocks] for blocks, edges in zip(self.runs, self.edges, strict=True)
        ]

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(runs[-1].stop - runs[0].start for runs in blocks) for blocks in self.runs)

    def block(self, index: Sequence[int]) -> Block:
        return _pick(self.runs, index)

    def sources_of(self, index: Sequence[int]) -> list[tuple[int, ...]]:
        return list(itertools.product(*_pick(self.sources, index)))

    def origin(self, source: Sequence[int]) -> tuple[int, ...]:
        return tuple(int(edges[k]) for edges, k in zip(self.edges, source, strict=True))


def _runs(start: int, low: NDArray[np.int64], high: NDArray[np.int64], edges: Any) -> tuple[Run, ...]:
    """The outputs from `start` on, split wherever their samples come to lie between other `edges`."""
    changes = np.diff(np.searchsorted(edges, low, "right")) | np.diff(np.searchsorted(edges, high, "left"))
    bounds = (0, *(np.flatnonzero(changes) + 1).tolist(), len(low))
    return tuple(
        Run(start + a, start + b, int(low[a:b].min()), int(high[a:b].max())) for a, b in itertools.pairwise(bounds)
    )


def _chunks_under(runs: Sequence[Run], edges: NDArray[np.int64]) -> list[int]:
    ranges = (range(edges.searchsorted(run.low, "right") - 1, edges.searchsorted(run.high, "left")) for run in runs)
    return sorted({k for span in ranges for k in span if edges[k] < edges[k + 1]})


@dataclass(frozen=True)
class Tiler:
    """One call's arguments, and the steps that tasks run with them. An origin is where a chunk starts."""

    options: Resize
    whole: Source
    source_type: np.dtype[Any]
    result_type: np.dtype[Any]
    threads: int
    backend: str | None
    class_axis: int | None

    def cut(self, block: Block, origin: Sequence[int], chunk: Any, copy: bool = True) -> Share:
        """What `block` needs of `chunk`. Without `copy`, that keeps the whole chunk in memory."""
        chunk = np.asarray(plain_chunk(chunk), self.source_type)
        reading = (
            [k for k, run in enumerate(runs) if run.low < start + n and run.high > start]
            for runs, start, n in zip(block, origin, chunk.shape, strict=True)
        )
        share = {}
        for place in itertools.product(*reading):
            tile = _pick(block, place)
            piece = chunk[tuple(slice(max(r.low - at, 0), r.high - at) for r, at in zip(tile, origin, strict=True))]
            if piece.shape == _samples_shape(tile):
                share[place] = self._resize(tile, piece)
            else:
                share[place] = piece.copy() if copy and piece.size < chunk.size else piece
        return share

    def join(self, block: Block, origins: Sequence[Sequence[int]], *shares: Share) -> NDArray[Any]:
        pieces = defaultdict(list)
        for origin, share in zip(origins, shares, strict=True):
            for place, piece in share.items():
                pieces[_pick(block, place)].append((origin, piece))
        if len(pieces) == 1:
            return self._finish(*pieces.popitem())
        result = np.empty([runs[-1].stop - runs[0].start for runs in block], self.result_type)
        for tile, found in pieces.items():
            corner = [run.start - runs[0].start for run, runs in zip(tile, block, strict=True)]
            _paste(result, corner, self._finish(tile, found))
        return result

    def cut_and_join(self, block: Block, origins: Sequence[Sequence[int]], *chunks: Any) -> NDArray[Any]:
        shares = (self.cut(block, origin, chunk, copy=False) for origin, chunk in zip(origins, chunks, strict=True))
        return self.join(block, origins, *shares)

    def _finish(self, tile: Tile, pieces: Sequence[tuple[Sequence[int], NDArray[Any]]]) -> NDArray[Any]:
        if len(pieces) == 1:
            return pieces[0][1]
        samples = np.empty(_samples_shape(tile), self.source_type)
        for origin, piece in pieces:
            _paste(samples, [max(at - run.low, 0) for at, run in zip(origin, tile, strict=True)], piece)
        return self._resize(tile, samples)

    def _resize(self, tile: Tile, samples: NDArray[Any]) -> NDArray[Any]:
        whole = tuple(run._replace(stop=run.high) if k == self.class_axis else run for k, run in enumerate(tile))
        operation: Operation = TileResize(self.options, self.whole, whole, tuple(run.low for run in tile))
        if self.class_axis is not None:
            operation = BestOf(operation, self.class_axis, self.result_type.name)
        result: NDArray[Any] = executor.run(operation, NumpyArray(samples), None, self.threads, self.backend)
        return result


def _samples_shape(tile: Tile) -> tuple[int, ...]:
    return tuple(run.high - run.low for run in tile)


def _paste(target: NDArray[Any], corner: Sequence[int], piece: NDArray[Any]) -> None:
    target[tuple(slice(at, at + n) for at, n in zip(corner, piece.shape, strict=True))] = piece
