"""Runs upfirdn2d on a long axis as many short rows. The taps are periodic, so all rows share one table."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ..plan import Fir, Job

_Prepare = Callable[..., Job]

# Shorter rows would overlap more, by a filter's width each, and a longer row's table would overflow the L2 cache.
_ROW_OUTPUTS = 512
# Under a long filter, as in a strong decimation, rows are shorter so that their table has about this many weights.
_ROW_WEIGHTS = 1 << 15
# Splitting gains nothing if the table is smaller than this, or if fewer rows would share it.
_MIN_WEIGHTS, _MIN_ROWS = 1 << 16, 8


def _with(values: tuple[int, ...], place: int, *new: int) -> Any:
    return (*values[:place], *new, *values[place + 1 :])


class _Fold(NamedTuple):
    """Views an axis, from `start` on, as `rows` rows of `length` samples whose starts are `advance` apart."""

    axis: int
    rows: int
    start: int
    length: int
    advance: int

    def part(self, array: NDArray[Any], start: int, stop: int | None) -> NDArray[Any]:
        return array[(slice(None),) * self.axis + (slice(start, stop),)]

    def __call__(self, array: NDArray[Any]) -> NDArray[Any]:
        shape, stride = _with(array.shape, self.axis, self.rows, self.length), array.strides[self.axis]
        strides = _with(array.strides, self.axis, self.advance * stride, stride)
        return as_strided(self.part(array, self.start, None), shape, strides)


def as_polyphase(prepare: _Prepare, plan: Fir, source: NDArray[Any], target: NDArray[Any]) -> Job | None:
    """Returns the job for a plan with two 1-D filters, or None if neither axis is long enough."""
    for k, axis in enumerate(plan.axes):
        up, down, taps = plan.up[k], plan.down[k], len(plan.filters[k])
        if plan.shape[axis] * -(-taps // up) < _MIN_WEIGHTS:
            continue
        period = up // math.gcd(up, down)
        outputs = period * -(-min(max(_ROW_WEIGHTS * up // taps, 16), _ROW_OUTPUTS) // period)
        # The rows start with the first output that reads no padding.
        head = max(-(-plan.before[k] // down), 0)
        start, phase = divmod(head * down - plan.before[k], up)
        span, advance = (phase + (outputs - 1) * down + taps - 1) // up + 1, outputs * down // up
        rows = min((plan.shape[axis] - head) // outputs, (plan.source_shape[axis] - start - span) // advance + 1)
        if rows >= _MIN_ROWS:
            read, written = _Fold(axis, rows, start, span, advance), _Fold(axis, rows, head, outputs, outputs)
            return Polyphase(prepare, plan, read, written, source, target)
    return None


class Polyphase:
    def __init__(self, prepare: _Prepare, plan: Fir, read: _Fold, written: _Fold, source: Any, target: Any) -> None:
        self._read, self._written, k = read, written, plan.axes.index(read.axis)
        before = plan.before[k] - written.start * plan.down[k] + read.start * plan.up[k]
        rows, results = read(source), written(target)
        axes: Any = tuple([axis + (axis >= read.axis) for axis in plan.axes])
        body = replace(plan, source_shape=rows.shape, shape=results.shape, axes=axes)
        self._body = prepare(replace(body, before=_with(plan.before, k, before)), rows, results)
        self._ends = []
        for start, stop in ((0, written.start), (written.start + written.rows * written.length, plan.shape[read.axis])):
            if start < stop:
                part = written.part(target, start, stop)
                moved = _with(plan.before, k, plan.before[k] - start * plan.down[k])
                self._ends.append((prepare(replace(plan, shape=part.shape, before=moved), source, part), start, stop))
        self.nbytes = sum(getattr(job, "nbytes", 0) for job in (self._body, *[end[0] for end in self._ends]))

    def __call__(self, source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        self._body(self._read(source), self._written(target), threads)
        for job, start, stop in self._ends:
            job(source, self._written.part(target, start, stop), threads)
