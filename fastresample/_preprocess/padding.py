"""Resizes a padded image without storing most of its padding, which can be far larger than the image."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core.operation import Part, WholeTask
from .._core.source import Source
from .._ops.resize.options import Resize
from .._ops.resize.request import Request
from .._tables import edits
from ..plan import Pass, Resample, Select, Taps
from .views import Size, Track, View

# The pixels of padding that are stored. Filters of up to this many taps keep every product, as OpenCV's rounding needs.
_MARGIN = 8


class Padded(NamedTuple):
    """The resize of an image of `size`, given only the part from `origin` on. The rest repeats that part's edges."""

    options: Resize
    size: Size
    origin: Size = (0, 0)
    dtype: str | None = None

    def resolve(self, source: Source) -> Request | WholeTask:
        whole = self.options.resolve(source.with_shape((*self.size, *source.shape[2:])))
        if source.shape[:2] == self.size:
            return whole
        return WholeTask(whole.shape, whole.dtype, lambda: self._on_part(*whole.plan(), source.shape))

    def _on_part(self, region: Any, plan: Any, source_shape: tuple[int, ...]) -> Part:
        for axis, origin in enumerate(self.origin):
            shift, length = (region[axis].start if region else 0) - origin, source_shape[axis]
            if not shift and length == plan.source_shape[axis]:
                continue
            copied = np.arange(plan.shape[axis], dtype=np.int32)
            if isinstance(plan, Select):
                plan.indices[axis] = (plan.indices.get(axis, copied) + shift).clip(0, length - 1)
                continue
            if all(step.axis != axis for step in plan.passes):
                plan.passes = (copying(plan, axis), *plan.passes)
            for step in plan.passes:
                if step.axis == axis:
                    step.taps = _clamped(step.taps, shift, length)
        plan.source_shape = source_shape
        return None, plan


def trimmed(options: Resize, source: View, rows: Track, columns: Track) -> tuple[Padded, View]:
    """For `options` on what `rows` and `columns` take from `source`: the same resize, and the view that it reads."""
    (top, height), (left, width) = _stored(source.rows, rows.taken), _stored(source.columns, columns.taken)
    size = rows.taken.stop - rows.taken.start, columns.taken.stop - columns.taken.start
    origin = top - rows.taken.start, left - columns.taken.start
    return Padded(options, size, origin), source.framed(top, left, (height, width))


def _stored(track: Track, taken: slice) -> tuple[int, int]:
    start = min(max(track.content.start - _MARGIN, taken.start), max(taken.stop - _MARGIN, taken.start))
    return start, min(max(track.content.stop, start) + _MARGIN, taken.stop) - start


def copying(plan: Resample, axis: int) -> Pass:
    """The pass that leaves an axis as it is."""
    weights = np.int32 if plan.working == "uint8" else plan.working
    return Pass(axis, edits.unit(np.arange(plan.shape[axis], dtype=np.int32), weights), plan.working)


def _clamped(taps: Taps, shift: int, length: int) -> Taps:
    """The taps, moved by `shift`. The weights of those that fall outside `length` go to the nearest sample inside."""
    first, count, weights = taps.first + shift, taps.count, taps.weights
    if weights.shape[1] <= _MARGIN:
        return Taps(first.clip(0, length - count), count, weights)
    positions = (first[:, None] + np.minimum(np.arange(weights.shape[1]), count[:, None] - 1)).clip(0, length - 1)
    first, count = positions[:, 0], positions[:, -1] - positions[:, 0] + 1
    sums = np.zeros((len(first), count.max()))
    np.add.at(sums, (np.arange(len(first))[:, None], positions - first[:, None]), weights)
    return Taps(first.astype(np.int32), count.astype(np.int32), sums.astype(weights.dtype))
