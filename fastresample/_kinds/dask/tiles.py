"""Computes a result from an array that comes in chunks, a block of the result at a time.

Each source chunk is first `cut` into what a block needs of it, and the block is then put together by `join`. When
shrinking, `cut` already finishes the tiles of the block that need no other chunk. So a chunk can be dropped as soon as
it is read, and only its halo waits for the neighbours.
"""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._arrays import Array
from ..._arrays.stored import with_one_fill
from ..._core.operation import Operation, Region, Step, Window, region_of
from ..._core.source import Source
from ..._run import steps
from ..._run.executor import Batch

# Finishing outputs early pays only if the halo of a chunk is a small part of it.
_MIN_FILTERS_IN_A_CHUNK = 4
# Without a minimum length, a warp of tiny chunks would be nearly all overhead.
_MIN_WARPED_BLOCK = 64


class Segment(NamedTuple):
    """On one axis, the outputs `start` to `stop`, and the intervals of samples that they read."""

    start: int
    stop: int
    reads: list[tuple[int, int]]


class Block(NamedTuple):
    """One chunk of the result. It is divided into tiles, each of which has one segment on each axis."""

    segments: tuple[list[Segment], ...]
    #: For each axis, this lists the source chunks that the block reads.
    chunks: list[list[int]]
    #: A block of a non-separable operation has its own steps, which hold only its part of the operands.
    steps: list[Step] | None


#: Subarrays of the source, keyed by the position of their first sample.
Subarrays = dict[tuple[int, ...], NDArray[Any]]
#: What a source chunk gives to each tile of a block: the tile's outputs if it needs no other chunk, and otherwise
#: samples. The keys are the tiles' indices as plain tuples, since no other kind of tuple survives dask's serialization.
Share = dict[tuple[int, ...], NDArray[Any] | Subarrays]


@dataclass(slots=True)
class _Extent:
    """One axis while the length of its blocks is being chosen."""

    length: int
    #: `step` is the source samples from one output to the next, and `taps` is how many one output reads.
    step: float
    taps: int
    is_divisible: bool

    @property
    def samples(self) -> float:
        return (self.length - 1) * self.step + self.taps


class Grid:
    """Divides a result into equal blocks, each of which reads and writes about `limit` bytes at most.

    A block has at least one output, however many samples that takes.
    """

    def __init__(
        self,
        operation: Operation,
        operands: tuple[Any, ...],
        source: Source,
        chunks: Sequence[Sequence[int]],
        item_size: int,
        limit: int,
    ) -> None:
        task = operation.resolve(source)
        self.operation, self.operands, self.source, self.maps = operation, operands, source, task.grid()
        self.edges = [[0, *itertools.accumulate(lengths)] for lengths in chunks]
        self.is_separable = not operands and all(axis.role != "warped" for axis in self.maps)
        self.middle = tuple(
            (0, m) if axis.role == "coupled" else (m // 2, m // 2 + 1)
            for axis, m in zip(self.maps, task.shape, strict=True)
        )
        longest, read_size = [max(lengths) for lengths in chunks], source.item_size
        self.extents = extents = self._extents(task.shape, longest)
        sides = ("samples", read_size), ("length", item_size)
        while any(math.prod(getattr(e, side) for e in extents) * size > limit for side, size in sides):
            if not (divisible := [extent for extent in extents if extent.is_divisible and extent.length > 1]):
                break
            # The axis with the least overlap is halved, since what overlaps is read twice.
            extent = max(divisible, key=lambda extent: extent.length * extent.step / extent.taps)
            extent.length = (extent.length + 1) // 2
        touched = [min(e.samples + 2 * chunk, n) for e, chunk, n in zip(extents, longest, source.shape, strict=True)]
        #: Chunks are cut first if those that a block touches are too large to pass to one task whole.
        self.cuts = math.prod(touched) * read_size > limit / 8
        shrinks = math.prod(extent.step for extent in extents) * read_size > item_size
        self.finishes_early = (self.cuts and shrinks) and all(
            len(lengths) == 1 or extent.taps == 1 or extent.taps * _MIN_FILTERS_IN_A_CHUNK <= max(lengths)
            for extent, lengths in zip(extents, chunks, strict=True)
        )
        #: For each axis, the outputs of each block.
        self.spans = [
            list(itertools.pairwise((*range(0, m, extent.length), m)))
            for m, extent in zip(task.shape, extents, strict=True)
        ]
        self._blocks: dict[tuple[int, ...], Block] = {}
        self._segments: dict[tuple[int, int], list[Segment]] = {}

    def _reads(self, window: Window) -> steps.Reads:
        return steps.reads_of([Step(None, window, None, self.operands)], self.operation, self.source)

    def _extents(self, shape: tuple[int, ...], longest: list[int]) -> list[_Extent]:
        """The first guess of a block's size: the outputs of one source chunk, or more if it would be mostly halo."""
        taps = [max(sum(high - low for low, high in each), 1) for each in self._reads(self.middle)]
        warped = [index for index, axis in enumerate(self.maps) if axis.role == "warped"]
        step = side = 1.0
        if warped:
            # The step of a warp is measured on a small block in the middle.
            probe = [(m // 2, min(m // 2 + 16, m)) if k in warped else self.middle[k] for k, m in enumerate(shape)]
            reads = self._reads(tuple(probe))
            ratios = [(sum(b - a for a, b in reads[k]) - taps[k] + 1) / (probe[k][1] - probe[k][0]) for k in warped]
            step = max(*ratios, 1.0)
            side = math.prod(longest[k] for k in warped) ** (1 / len(warped))
        extents = []
        for axis, m, chunk, count in zip(self.maps, shape, longest, taps, strict=True):
            if axis.role == "warped":
                extents.append(_Extent(min(max(int(side / step), _MIN_WARPED_BLOCK), m), step, count, True))
            elif axis.role in ("kept", "resampled"):
                length = round(max(chunk, 2 * (count - axis.step)) / axis.step) if axis.step > 0 else m
                extents.append(_Extent(min(max(length, 1), m), axis.step, count, True))
            else:
                extents.append(_Extent(m, 1, count if axis.role == "dropped" else 1, False))
        return extents

    def block(self, index: tuple[int, ...]) -> Block:
        if index not in self._blocks:
            own = None
            if self.is_separable:
                segments = tuple(self._segments_of(axis, k) for axis, k in enumerate(index))
            else:
                window = tuple(spans[k] for spans, k in zip(self.spans, index, strict=True))
                plan = self.operation.resolve(self.source).part(window, *self.operands)[1]
                own = plan if isinstance(plan, list) else [Step(None, window, None, self.operands)]
                reads = steps.reads_of(own, self.operation, self.source)
                segments = tuple([Segment(*span, each)] for span, each in zip(window, reads, strict=True))
            self._blocks[index] = Block(segments, list(map(_chunks_under, segments, self.edges)), own)
        return self._blocks[index]

    def _segments_of(self, axis: int, index: int) -> list[Segment]:
        """Splits a block's outputs on one axis. To finish early, they are split on both sides of each chunk edge."""
        if (axis, index) not in self._segments:
            (start, stop), (role, origin, step) = self.spans[axis][index], self.maps[axis]
            splits, halo = set(), self.extents[axis].taps / 2 + 1 if role == "resampled" else 0
            is_split = self.finishes_early and self.extents[axis].is_divisible and step
            for edge in self.edges[axis][1:-1] if is_split else ():
                splits |= {math.floor((edge - halo - origin) / step), math.ceil((edge + halo - origin) / step)}
            bounds = start, *sorted(split for split in splits if start < split < stop), stop
            self._segments[axis, index] = [
                Segment(*span, self._reads((*self.middle[:axis], span, *self.middle[axis + 1 :]))[axis])
                for span in itertools.pairwise(bounds)
            ]
        return self._segments[axis, index]

    def origin(self, chunk: Sequence[int]) -> tuple[int, ...]:
        return tuple(edges[k] for edges, k in zip(self.edges, chunk, strict=True))


def _chunks_under(segments: list[Segment], edges: list[int]) -> list[int]:
    intervals = [interval for segment in segments for interval in segment.reads]
    under = {k for low, high in intervals for k in range(bisect_right(edges, low) - 1, bisect_left(edges, high))}
    return sorted(k for k in under if edges[k] < edges[k + 1])


@dataclass(frozen=True)
class Tiler:
    """One call's arguments, and the functions that tasks run with them. An origin is where a chunk starts."""

    operation: Operation
    source: Source
    source_type: np.dtype[Any]
    result_type: np.dtype[Any]
    #: These fill values are read as `nodata`.
    fills: list[Any]
    nodata: Any
    threads: int
    backend: str | None

    def from_chunks(self, block: Block, origins: Sequence[tuple[int, ...]], *chunks: Any) -> NDArray[Any]:
        subarrays = dict(zip(origins, map(self._samples, chunks), strict=True))
        return self._compute(block, (0,) * len(block.segments), subarrays)

    def cut(self, block: Block, origin: tuple[int, ...], chunk: Any) -> Share:
        """What `block` needs of `chunk`."""
        chunk, share = self._samples(chunk), Share()
        inside = [
            {k: parts for k, segment in enumerate(segments) if (parts := _clipped(segment.reads, start, start + n))}
            for segments, start, n in zip(block.segments, origin, chunk.shape, strict=True)
        ]
        for place in itertools.product(*inside):
            intervals = [each[k] for each, k in zip(inside, place, strict=True)]
            if intervals == [segments[k].reads for segments, k in zip(block.segments, place, strict=True)]:
                share[place] = self._compute(block, place, {origin: chunk})
            else:
                subarrays = {
                    tuple(low for low, _ in box): chunk[_within(box, origin)] for box in itertools.product(*intervals)
                }
                share[place] = {
                    at: subarray.copy() if subarray.size < chunk.size else subarray
                    for at, subarray in subarrays.items()
                }
        return share

    def join(self, block: Block, *shares: Share) -> NDArray[Any]:
        corner = [segments[0].start for segments in block.segments]
        places = list(itertools.product(*[range(len(segments)) for segments in block.segments]))
        result = np.empty([segments[-1].stop - segments[0].start for segments in block.segments], self.result_type)
        for place in places:
            found = [share[place] for share in shares if place in share]
            if found and isinstance(found[0], np.ndarray):
                tile = found[0]
            else:
                tile = self._compute(
                    block, place, dict(item for subarrays in found for item in dict(subarrays).items())
                )
            if len(places) == 1:
                return tile
            result[_within(_window(block, place), corner)] = tile
        return result

    def _samples(self, chunk: Any) -> NDArray[Any]:
        if np.ma.is_masked(chunk):
            raise TypeError("x has masked chunks, but does not say so: give dask.array.ma.masked_array(x)")
        return np.asarray(chunk, self.source_type)

    def _compute(self, block: Block, place: tuple[int, ...], subarrays: Subarrays) -> NDArray[Any]:
        window, batch = _window(block, place), Batch(self.threads, self.backend)
        result = np.empty([stop - start for start, stop in window], self.result_type)
        steps.add(block.steps or [Step(None, window)], self.operation, _Gathered(self, subarrays), result, batch)
        batch.run()
        return result


class _Gathered(Array):
    """Stands for the whole source when only some subarrays are loaded. The rest has no weight, and reads as zeros."""

    in_memory = keeps_jobs = False
    layout = ("gathered",)

    def __init__(self, tiler: Tiler, subarrays: Subarrays) -> None:
        self.tiler, self.subarrays = tiler, subarrays

    def describe(self) -> Source:
        return self.tiler.source

    def view(self, region: Region) -> NDArray[Any]:
        tiler = self.tiler
        box = tuple((span.start, span.stop) for span in region or [slice(0, n) for n in tiler.source.shape])
        samples = None
        for at, subarray in self.subarrays.items():
            common = tuple(
                (max(low, k), min(high, k + n)) for (low, high), k, n in zip(box, at, subarray.shape, strict=True)
            )
            if common == box and not tiler.fills:
                return subarray[_within(box, at)]
            if all(low < high for low, high in common):
                samples = np.zeros([b - a for a, b in box], tiler.source_type) if samples is None else samples
                place = _within(common, [low for low, _ in box])
                samples[place] = with_one_fill(subarray[_within(common, at)], tiler.fills, tiler.nodata)
        return np.zeros([b - a for a, b in box], tiler.source_type) if samples is None else samples


def _window(block: Block, place: tuple[int, ...]) -> Window:
    return tuple(segments[k][:2] for segments, k in zip(block.segments, place, strict=True))


def _clipped(intervals: list[tuple[int, int]], start: int, stop: int) -> list[tuple[int, int]]:
    return [(max(low, start), min(high, stop)) for low, high in intervals if low < stop and high > start]


def _within(box: Window, origin: Sequence[int]) -> tuple[slice, ...]:
    """The slices that select `box` from an array whose first sample is at `origin`."""
    return region_of(tuple((low - at, high - at) for (low, high), at in zip(box, origin, strict=True)))
