"""The last step of a warp, which samples its source at each position. The map is an operand of each call."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import bfloat16_bits, name_of
from ..._core.operation import Part, Stack, Task, Window, region_of, whole_window
from ..._core.source import Source
from ...plan import Alpha, Warp, WarpedAxis
from .. import hints
from ..axes import resized_axes
from ..resize import checks
from ..resize.conventions.stages import min_alpha, nodata_stage
from ..resize.request import working_type
from ..stacks import COUPLED_ENTRIES

MAX_RANK = 6
# Indices are int32, with room to spare on both sides.
_LONGEST = 2**30


class Filter(NamedTuple):
    name: str
    taps: int
    sharpness: float = 0.0
    #: Whether the samples must first become a B-spline's coefficients.
    prefilters: bool = False

    @property
    def interpolates(self) -> bool:
        return self.prefilters or self.name != "b-spline" or self.taps <= 2

    @property
    def method(self) -> str:
        """`resize`'s name for it."""
        by_name = {"b-spline": f"spline{self.taps - 1}", "cubic": "cubic", "lanczos": f"lanczos{self.taps // 2}"}
        return "linear" if self.taps <= 2 else by_name[self.name]


NEAREST = Filter("b-spline", 1)
FILTERS = {
    "nearest": NEAREST,
    "linear": Filter("b-spline", 2),
    "cubic": Filter("cubic", 4, -0.5),
    "lanczos3": Filter("lanczos", 6),
    "lanczos4": Filter("lanczos", 8),
    "spline3": Filter("b-spline", 4, prefilters=True),
}


def filter_of(method: Any) -> Filter:
    if not isinstance(method, str) or (name := hints.ALIASES.get(method.lower(), method.lower())) not in FILTERS:
        raise hints.unknown_method(method, FILTERS, " for a warp")
    return FILTERS[name]


class Sampling(NamedTuple):
    """A warp, and the choices that follow from the values of its map."""

    #: This is a `Warp`, which cannot be imported here without a cycle.
    warp: Any
    filter: Filter
    antialias: bool
    stack: Stack | None
    #: This is as `plan.Warp` has it.
    map: str
    is_blurred: bool = False
    #: On each axis, the position of the source's first sample.
    lows: tuple[int, ...] | None = None
    #: On each axis, the start and the stop of the samples to read.
    reads: tuple[tuple[int, int], ...] | None = None

    @property
    def dtype(self) -> Any:
        return self.warp.dtype

    def with_options(self, **changes: Any) -> Sampling:
        return self._replace(warp=self.warp._replace(**changes))

    def resolve(self, source: Source) -> SamplingTask:
        warp, rank = self.warp, self.warp.rank
        if warp.size is not None and len(warp.size) != rank:
            raise ValueError(f"size={warp.size} must have a length for each of the {rank} axes that the map has")
        axes, channel_axis = resized_axes(warp.axes, source.shape, rank, "the map has {} axes", warp.size is None)
        dtype = source.dtype if warp.dtype is None else name_of(warp.dtype)
        self._check_types(source, dtype)
        if warp.alpha is not None:
            checks.check_alpha(warp.alpha, source.shape, channel_axis, warp.nodata)
        if warp.nodata is not None:
            checks.nodata_of(warp.nodata, source.dtype, dtype)
        checks.min_valid_of(warp.min_valid)
        fill = (warp.nodata or 0) if warp.fill is None else warp.fill
        fill = checks.fill_of(fill, ("constant",), source, channel_axis)
        added = int(self.stack is not None and self.stack.sources == "added")
        if self.stack and not added and channel_axis == 0:
            if len(fill) > 1 or warp.alpha:
                raise ValueError(COUPLED_ENTRIES)
            channel_axis = None
        lines, shape = [], list(self.stack.shape_of(warp.entries, source.shape) if self.stack else source.shape)
        for place, (axis, border) in enumerate(zip(axes, checks.borders_of(warp.border, rank), strict=True)):
            n = source.shape[axis]
            m = n if warp.size is None else warp.size[place]
            if not (1 <= n <= _LONGEST and 1 <= m <= _LONGEST):
                raise ValueError(f"axis {axis} has length {n} and size {m}: a warp takes lengths from 1 to {_LONGEST}")
            start, stop = (0, m) if warp.window is None else checks.window_of(warp.window, place, rank, m)
            low, first = self.lows[place] if self.lows else 0, self.reads[place][0] if self.reads else 0
            scaling = None if warp.normalised is None else ((n - 1) / 2, 0.0) if warp.normalised else (n / 2, -0.5)
            lines.append(WarpedAxis(axis + added, low, n, border, first, start, m, scaling))
            shape[axis + added] = stop - start
        channel_axis = None if channel_axis is None else channel_axis + added
        task = SamplingTask(self, warp, source, tuple(lines), channel_axis, fill, tuple(shape), dtype)
        is_blended = self.filter.prefilters and task.has_constant_border and not task.misses_outside
        if is_blended and not np.isfinite(np.array(fill, float)).all():
            raise ValueError(f"a spline's prefilter would spread fill={warp.fill} everywhere: give border=None too")
        return task

    def _check_types(self, source: Source, dtype: str) -> None:
        if self.warp.mode == "vote":
            checks.check_ids(source, "warp")
            if dtype != source.dtype:
                raise TypeError(f"out has type {dtype}, but ids keep their type, {source.dtype}")
        elif self.filter.taps > 1 or dtype != source.dtype:
            checks.check_types(source, dtype)
        if self.filter.prefilters and self.warp.nodata is not None:
            raise ValueError("a spline's prefilter would mix in the missing samples: use method='cubic'")


@dataclass
class SamplingTask(Task):
    """Axes are numbered as the result's, which a stack may have added one to."""

    options: Sampling
    warp: Any
    source: Source
    lines: tuple[WarpedAxis, ...]
    channel_axis: int | None
    fill: tuple[Any, ...]
    shape: tuple[int, ...]
    dtype: str

    @property
    def working(self) -> str:
        warp = self.warp
        if warp.mode == "vote":
            return "float64" if self.source.item_size == 8 else "float32"
        is_exacting = warp.rounding == "away" or (warp.alpha == "straight" and self.options.filter.taps > 2)
        is_wide = is_exacting and self.dtype in ("uint16", "int16")
        return "float64" if is_wide else working_type(self.source.dtype, self.dtype)

    @property
    def has_constant_border(self) -> bool:
        return any([line.border == "constant" for line in self.lines])

    @property
    def misses_outside(self) -> bool:
        """Whether the fill is no value to blend in. A fill of NaN would blank every output that has a tap on it."""
        is_nan = all([level != level for level in self.fill]) and self.warp.alpha != "straight"
        return self.warp.nodata is not None or (is_nan and self.has_constant_border)

    @property
    def max_steps(self) -> tuple[float, float]:
        """Bounds the work of a filter, where outputs could read the same samples over and over."""
        if not self.options.antialias:
            return 1.0, 1.0
        is_flat = len(self.lines) == 2
        limit = (32 if is_flat else 8) if self.warp.mode == "vote" else 1024 if is_flat else 64
        lengths = [line.n + 2 * line.low for line in self.lines]
        varying = max(2 * max([n / line.m for n, line in zip(lengths, self.lines, strict=True)]), 16 if is_flat else 4)
        is_read_once = all([line.border in ("constant", None) for line in self.lines]) and not self.warp.is_displaced
        return min(max(varying, 2 * max(lengths) * is_read_once), limit), min(varying, limit)

    def cropped(self, window: Window | None) -> SamplingTask:
        if window is None:
            return self
        lines = tuple(replace(line, start=line.start + window[line.axis][0]) for line in self.lines)
        return replace(self, lines=lines, shape=tuple(stop - start for start, stop in window))

    def part(self, window: Window | None, *operands: Any) -> Part:
        options, warp, source, task = self.options, self.warp, self.source, self.cropped(window)
        spans, added = list(window or whole_window(self.shape)), len(self.shape) - len(source.shape)
        for place, line in enumerate(self.lines):
            spans[line.axis] = options.reads[place] if options.reads else (0, line.n)
        if options.stack and options.stack.sources != "own":
            spans[0] = 0, 1
        name, taps, sharpness, _ = options.filter
        copies = taps == 1 and self.dtype == source.dtype
        plan = Warp(
            tuple(stop - start for start, stop in spans), task.shape, source.dtype.replace("bool", "uint8"),
            self.dtype.replace("bool", "uint8"), None if copies else self.working, task.lines, options.map, name, taps,
            task._fill_bytes(), self.channel_axis, None, sharpness, warp.beyond, warp.has_horizon,
            warp.rounding, self.max_steps, options.is_blurred, 0 if options.stack else None, warp.is_displaced,
        )  # fmt: skip
        if not copies:
            plan.mode = "vote" if warp.mode == "vote" else "sum"
            self._add_stages(plan)
        return region_of(tuple(spans[added:])) if window or options.reads else None, plan

    def _add_stages(self, plan: Warp) -> None:
        warp, method = self.warp, self.options.filter.method
        if warp.alpha == "straight" and plan.taps > 1:
            plan.alpha = Alpha(min_alpha(self.dtype))
        if self.misses_outside and plan.mode == "sum":
            value = math.nan if warp.nodata is None else warp.nodata
            plan.nodata = nodata_stage(value, warp.min_valid, self.source.dtype, self.dtype, method, len(self.lines))
            plan.skips_samples = warp.nodata is not None
            # A fill other than the missing value goes only where the position itself is outside.
            has_own_fill = any([level == level and level != plan.nodata.value != warp.fill for level in self.fill])
            if has_own_fill and warp.fill is not None and self.has_constant_border:
                plan.beyond = "half"
        elif warp.min_valid != 0.5:
            raise ValueError(f"min_valid={warp.min_valid} means nothing without nodata= or a masked array: drop it")

    def _fill_bytes(self) -> bytes:
        channels = 1 if self.channel_axis is None else self.shape[self.channel_axis]
        if self.fill == (0,):
            return bytes(channels * self.source.item_size)
        levels = bfloat16_bits(self.fill) if self.source.dtype == "bfloat16" else np.array(self.fill, self.source.dtype)
        return np.broadcast_to(levels, channels).tobytes()
