"""Runs a resize whose border no table can hold: the inside from the source itself, and each seam from a thin copy."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import round_to_bfloat16
from .._core.layout import device_region
from .._core.operation import Region, Source
from .._ops.resize.request import Request
from .._ops.resize.seams import Run, Tile, TileResize, pieces_of
from ..plan import Data, Plan, Select


class InPieces:
    """Each piece is a call of its own to the cache."""

    def __init__(self, options: Any, request: Request) -> None:
        self.options, self.request = options, request
        self.pieces = pieces_of(request)
        self.nbytes = 512 * len(self.pieces)

    def run(self, run: Callable[..., Any], x: Any, out: Any, threads: int | None, backend: str | None) -> None:
        whole, corner = _Memory(out, out.view(None)), {axis.index: axis.start for axis in self.request.axes}
        for tile, origins in self.pieces:
            place = tuple(slice(r.start - corner.get(k, 0), r.stop - corner.get(k, 0)) for k, r in enumerate(tile))
            source = x
            if origins is None:
                source, origins = self._padded(run, x, tile, threads, backend), tuple(part.low for part in tile)
            operation = TileResize(self.options, self.request.source, tile, origins)
            run(operation, source, whole.part(place), threads, backend)

    def _padded(self, run: Callable[..., Any], x: Any, tile: Tile, threads: int | None, backend: str | None) -> _Memory:
        borders = {axis.index: axis.border for axis in self.request.axes}
        padded = self._blank(x, tuple(part.high - part.low for part in tile))
        by_axis = [_segments(part, x.shape[k], borders.get(k)) for k, part in enumerate(tile)]
        for segments in itertools.product(*by_axis):
            target = padded.part(tuple(slice(s.place, s.place + s.length) for s in segments))
            run(_Copy(segments), x, target, threads, backend)
        return padded

    def _blank(self, x: Any, shape: tuple[int, ...]) -> _Memory:
        """Filled, if any border is constant."""
        fill, order = self.request.fill, self.request.source.order
        if x.device != "cpu":
            array = x.empty(shape, x.dtype, None)
            value, data = getattr(array, "values", array).value, array.view(None)
        else:
            storage = x.view((slice(0, 1),) * len(shape)).dtype
            array = value = data = np.empty([shape[k] for k in order], storage).transpose(np.argsort(order))
            if x.dtype == "bfloat16":
                value, fill = data.view(np.uint16), (round_to_bfloat16(fill).view(np.uint32) >> 16).tolist()
        for channel, level in enumerate(fill):
            value[(slice(None),) * (self.request.channel_axis or 0) + (channel,) if len(fill) > 1 else ...] = level
        return _Memory(x, data, array)


class _Segment(NamedTuple):
    """On one axis, `length` samples from `first` on, round and round the `n` of the source, go to `place`."""

    first: int
    length: int
    place: int
    n: int


def _segments(run: Run, n: int, border: str | None) -> list[_Segment]:
    first, length = run.low % n, run.high - run.low
    if border != "wrap":
        low, high = max(run.low, 0), min(run.high, n)
        return [_Segment(low, high - low, low - run.low, n)] if low < high else []
    if first + length <= n or length > n:
        return [_Segment(first, length, 0, n)]
    return [_Segment(first, n - first, 0, n), _Segment(0, length - (n - first), n - first, n)]


class _Copy(NamedTuple):
    segments: tuple[_Segment, ...]
    dtype: None = None

    def resolve(self, source: Source) -> _CopyTask:
        return _CopyTask(self.segments, source.item_size, tuple(part.length for part in self.segments), source.dtype)


class _CopyTask(NamedTuple):
    segments: tuple[_Segment, ...]
    item_size: int
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[Region, Plan]:
        region, indices = [], {}
        for axis, (first, length, _, n) in enumerate(self.segments):
            region.append(slice(first, first + length) if first + length <= n else slice(0, n))
            if first + length > n:
                indices[axis] = (np.arange(first, first + length) % n).astype(np.int32)
        return tuple(region), Select(tuple(s.stop - s.start for s in region), self.shape, self.item_size, indices)


class _Memory:
    """Memory that holds items like those of another array, as the executor sees an array."""

    in_memory, patches = True, None

    def __init__(self, like: Any, data: Data, owner: Any = None) -> None:
        self.data, self.owner, self.dtype, self.device, self.item_size = (
            data,
            owner,
            like.dtype,
            like.device,
            like.item_size,
        )
        place = data.dtype if isinstance(data, np.ndarray) else (self.device, data.ordinal)
        self.layout = data.shape, data.strides, self.dtype, place

    def view(self, region: Region) -> Data:
        if region is None:
            return self.data
        return self.data[region] if isinstance(self.data, np.ndarray) else device_region(self.data, region)

    def part(self, region: Region) -> _Memory:
        return _Memory(self, self.view(region), self.owner)

    def describe(self) -> None:
        """A tile is planned from the whole source."""

    def check_as_out(self, x: Any, shape: tuple[int, ...], dtype: str) -> None:
        """The whole has been checked."""

    def result(self) -> None:
        pass
