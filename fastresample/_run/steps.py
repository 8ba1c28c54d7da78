"""Runs a plan that is a list of steps. Only this module gives a call a part of an array, or pads a region.

Each step is a call of its own to the executor, through the executor's `batch`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import bfloat16_bits
from .._core.layout import component_of, subarray
from .._core.operation import Operation, PaddedRegion, Part, Region, Step, WholeTask, Window, region_of, whole_window
from .._core.source import Source
from ..plan import Data, Select

#: For each axis, the starts and stops of the samples that are read.
Reads = list[list[tuple[int, int]]]


def add(steps: Iterable[Step], operation: Operation, x: Any, target: Data, batch: Any) -> None:
    for own, window, place, operands, region, stages, component in steps:
        source = x if region is None and component is None else _Subarray(x, region, component)
        for stage in stages:
            source = _Staged(source, stage, batch)
        part = target if place is None else subarray(target, place)
        batch.add_step(own or operation, source, component_of(part, component), window, operands)
        batch.run_if_full()


def reads_of(steps: Iterable[Step], operation: Operation, source: Source) -> Reads:
    """The samples of `source` that `add` would read for these steps. No sample is touched."""
    reads: Reads = [[] for _ in source.shape]
    for step in steps:
        sources = [_part_of(source, step.region, step.component)]
        for stage in step.stages:
            sources.append(sources[-1].after(stage.resolve(sources[-1])))
        own = step.operation or operation
        region, plan = own.resolve(source_read := sources.pop()).part(step.window, *step.operands)
        needed = reads_of(plan, own, source_read) if isinstance(plan, list) else _intervals(region, source_read.shape)
        for stage in reversed(step.stages):
            needed = reads_of([Step(stage, window) for window in itertools.product(*needed)], stage, sources.pop())
        for axis, intervals in enumerate(needed):
            shift = step.region[axis].start if step.region else 0
            reads[axis] += [(low + shift, high + shift) for low, high in intervals]
    return list(map(_merged, reads))


def strips(shape: tuple[int, ...], axis: int, count: int) -> list[Window]:
    """Up to `count` windows that cover a result."""
    whole, count = whole_window(shape), max(min(count, shape[axis]), 1)
    edges = [shape[axis] * k // count for k in range(count + 1)]
    return [(*whole[:axis], span, *whole[axis + 1 :]) for span in itertools.pairwise(edges)]


def _merged(intervals: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(intervals):
        if merged and low <= merged[-1][1]:
            low, high = merged[-1][0], max(merged.pop()[1], high)
        merged.append((low, high))
    return merged


def _part_of(source: Source, region: Region, component: int | None) -> Source:
    source = source if component is None else source.of_components()
    return source.with_shape(tuple(span.stop - span.start for span in region)) if region else source


class _Derived:
    """An array that is derived from `x`. It has only the parts of an adapter that the executor needs."""

    def __init__(self, x: Any, in_memory: bool, *layout: Any) -> None:
        self.x, self.root, self.device, self.keeps_jobs = x, getattr(x, "root", x), x.device, x.keeps_jobs
        self.in_memory, self.layout = in_memory, (x.layout, *layout)


class _Subarray(_Derived):
    """A region of `x`, or one component of its complex items."""

    def __init__(self, x: Any, region: Region, component: int | None) -> None:
        super().__init__(x, x.in_memory, region and tuple([span.stop - span.start for span in region]), component)
        self.region, self.component = region, component

    def describe(self) -> Source:
        return _part_of(self.x.describe(), self.region, self.component)

    def view(self, region: Region) -> Data:
        if region and self.region:
            pairs = zip(region, self.region, strict=True)
            region = tuple(slice(inner.start + outer.start, inner.stop + outer.start) for inner, outer in pairs)
        data: Data = self.x.view(region or self.region)
        return component_of(data, self.component)


class _Staged(_Derived):
    """The result of `stage` on `x`. A region of it is computed when it is viewed."""

    def __init__(self, x: Any, stage: Operation, batch: Any) -> None:
        super().__init__(x, False, type(stage), stage)
        source: Source = x.describe()
        self.stage, self.batch, self.source = stage, batch, source.after(stage.resolve(source))

    def describe(self) -> Source:
        return self.source

    def view(self, region: Region) -> Data:
        window = tuple((span.start, span.stop) for span in region) if region else whole_window(self.source.shape)
        self.memory = _scratch(self, [stop - start for start, stop in window])
        self.batch.compute(self.stage, self.x, self.memory.data, window)
        return self.memory.data


class _Scratch(NamedTuple):
    data: Data
    #: This is the same memory as an array of its library, which keeps it alive and can be assigned to.
    owner: Any


def _scratch(x: Any, shape: Sequence[int]) -> _Scratch:
    """Allocates memory for items like those of `x`, on its device."""
    source = x.describe()
    if x.device != "cpu":
        root = getattr(x, "root", x)
        array = getattr(root, "values", root).empty(tuple(shape), source.dtype, source.dtype)
        return _Scratch(array.view(None), array.value)
    storage = source.dtype if isinstance(x, _Staged) else x.view((slice(0, 1),) * len(shape)).dtype
    data = np.empty([shape[k] for k in source.order], storage).transpose(np.argsort(source.order))
    return _Scratch(data, data.view(np.uint16) if source.dtype == "bfloat16" else data)


class _Segment(NamedTuple):
    """On one axis, `length` samples from `first` on are copied to `place`. They wrap around the source's `n`."""

    first: int
    length: int
    place: int
    n: int

    @property
    def interval(self) -> tuple[int, int]:
        return (self.first, self.first + self.length) if self.first + self.length <= self.n else (0, self.n)


def _segments(span: slice, n: int, border: str | None) -> list[_Segment]:
    first, length = span.start % n, span.stop - span.start
    if border != "wrap":
        low, high = max(span.start, 0), min(span.stop, n)
        return [_Segment(low, high - low, low - span.start, n)] if low < high else []
    if first + length <= n or length > n:
        return [_Segment(first, length, 0, n)]
    return [_Segment(first, n - first, 0, n), _Segment(0, length - (n - first), n - first, n)]


def _all_segments(padding: PaddedRegion, shape: tuple[int, ...]) -> list[list[_Segment]]:
    return [_segments(span, shape[axis], padding.borders.get(axis)) for axis, span in enumerate(padding.region)]


def _intervals(region: Region | PaddedRegion, shape: tuple[int, ...]) -> Reads:
    if isinstance(region, PaddedRegion):
        return [[segment.interval for segment in each] for each in _all_segments(region, shape)]
    return [[(span.start, span.stop)] for span in region or region_of(whole_window(shape))]


def padded(x: Any, padding: PaddedRegion, batch: Any) -> _Scratch:
    """The samples of a region that may leave the source. They are copied unless one view of `x` holds them all."""
    source, shape = x.describe(), [span.stop - span.start for span in padding.region]
    boxes = list(itertools.product(*_all_segments(padding, source.shape)))
    if len(boxes) == 1 and all(s.length == m <= s.n - s.first for s, m in zip(boxes[0], shape, strict=True)):
        return _Scratch(x.view(region_of(tuple(segment.interval for segment in boxes[0]))), None)
    copy = _scratch(x, shape)
    fill = bfloat16_bits(padding.fill) if x.device == "cpu" and source.dtype == "bfloat16" else padding.fill
    for channel, level in enumerate(fill):
        copy.owner[(slice(None),) * (padding.channel_axis or 0) + (channel,) if len(fill) > 1 else ...] = level
    for segments in boxes:
        place = tuple(slice(segment.place, segment.place + segment.length) for segment in segments)
        batch.compute(_Copy(segments), x, subarray(copy.data, place), None)
    return copy


class _Copy(NamedTuple):
    segments: tuple[_Segment, ...]
    dtype: None = None

    def resolve(self, source: Source) -> WholeTask:
        def plan() -> Part:
            intervals = tuple(segment.interval for segment in self.segments)
            indices = {
                axis: (np.arange(first, first + length) % n).astype(np.int32)
                for axis, (first, length, _, n) in enumerate(self.segments)
                if first + length > n
            }
            read = tuple(high - low for low, high in intervals)
            return region_of(intervals), Select(read, shape, source.item_size, indices)

        return WholeTask(shape := tuple(segment.length for segment in self.segments), source.dtype, plan)
