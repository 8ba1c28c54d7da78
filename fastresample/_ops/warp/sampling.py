"""The last step of a warp, which samples its source at each position. The map is an operand of each call."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import INTEGERS, ITEM_SIZES, name_of, round_to_bfloat16
from ..._core.operation import AxisMap, Part, Stack, Task, Window, region_of, whole_window
from ..._core.source import Source
from ...plan import Alpha, Warp, WarpedAxis
from .. import hints
from ..axes import refuse_ambiguous, resized_axes
from ..resize import checks
from ..resize.conventions.stages import min_alpha, nodata_stage
from ..resize.request import working_type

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
    """These options are frozen, but not yet checked. The first nine are the caller's."""

    size: Any
    axes: Any
    border: Any
    fill: Any
    window: Any
    alpha: Any
    dtype: Any
    nodata: Any
    min_valid: Any
    filter: Filter
    rank: int
    antialias: bool
    #: The number of maps in a stack, and how it meets the source.
    stack: tuple[int, Stack] | None
    #: These are as `plan.Warp` has them.
    map: str
    mode: str
    beyond: str | None
    has_horizon: bool
    rounding: str
    is_displaced: bool
    #: If this is set, positions have their last axis first, as torch's do. From -1 to 1 they span the outer samples'
    #: centres if it is true, and their outer edges if it is false.
    normalised: bool | None
    is_blurred: bool = False
    #: On each axis, the position of the source's first sample.
    lows: tuple[int, ...] | None = None
    #: On each axis, the start and the stop of the samples to read.
    reads: tuple[tuple[int, int], ...] | None = None

    def resolve(self, source: Source) -> SamplingTask:
        if self.axes is None:
            refuse_ambiguous(source.shape, self.rank, self.size is None)
        if self.size is not None and len(self.size) != self.rank:
            raise ValueError(f"size={self.size} must have a length for each of the {self.rank} axes that the map has")
        axes, channel_axis = resized_axes(self.axes, source.shape, self.rank, "the map has {} axes")
        dtype = source.dtype if self.dtype is None else name_of(self.dtype)
        self._check_types(source, dtype)
        if self.alpha is not None:
            checks.check_alpha(self.alpha, source.shape, channel_axis, self.nodata)
        nodata = None if self.nodata is None else checks.nodata_of(self.nodata, source.dtype, dtype)
        fill = self.fill if self.fill is not None else 0 if nodata is None else nodata
        fill, shape = checks.fill_of(fill, ("constant",), source, channel_axis), list(source.shape)
        added = 0
        if self.stack and self.stack[1].sources == "added":
            added, shape = 1, [1, *shape]
        elif self.stack and channel_axis == 0:
            if len(fill) > 1 or self.alpha:
                raise ValueError("the first axis is channels, which fill or alpha ties together: give x[None]")
            channel_axis = None
        shape[0] = self.stack[0] if self.stack else shape[0]
        lines = []
        for place, (axis, border) in enumerate(zip(axes, checks.borders_of(self.border, self.rank), strict=True)):
            n = source.shape[axis]
            m = n if self.size is None else self.size[place]
            if not (1 <= n <= _LONGEST and 1 <= m <= _LONGEST):
                raise ValueError(f"axis {axis} has length {n} and size {m}: a warp takes lengths from 1 to {_LONGEST}")
            start, stop = (0, m) if self.window is None else checks.window_of(self.window, place, self.rank, m)
            low, first = self.lows[place] if self.lows else 0, self.reads[place][0] if self.reads else 0
            scaling = None if self.normalised is None else ((n - 1) / 2, 0.0) if self.normalised else (n / 2, -0.5)
            lines.append(WarpedAxis(axis + added, low, n, border, first, start, m, scaling))
            shape[axis + added] = stop - start
        channel_axis = None if channel_axis is None else channel_axis + added
        checks.min_valid_of(self.min_valid)
        task = SamplingTask(self, source, tuple(lines), channel_axis, fill, nodata, tuple(shape), dtype)
        is_blended = any([line.border == "constant" for line in lines]) and not task.misses_outside
        if self.filter.prefilters and is_blended and not np.isfinite(np.array(fill, float)).all():
            raise ValueError(f"a spline's prefilter would spread fill={self.fill} everywhere: give border=None too")
        return task

    def _check_types(self, source: Source, dtype: str) -> None:
        if self.mode == "vote":
            if source.dtype not in (*INTEGERS, "bool") or source.quantized:
                raise TypeError(f"x has type {source.dtype}, but ids are integers or bools: convert it, or use warp")
            if dtype != source.dtype:
                raise TypeError(f"out has type {dtype}, but ids keep their type, {source.dtype}")
        elif not (self.filter.taps == 1 and dtype == source.dtype) and {source.dtype, dtype} - ITEM_SIZES.keys():
            raise TypeError(f"x has type {source.dtype} and the result {dtype}: only nearest can warp those, unchanged")
        if source.quantized and dtype != source.dtype:
            raise TypeError(f"dtype={dtype} would break the scale and zero point of quantized {source.dtype}: drop it")
        if self.filter.prefilters and self.nodata is not None:
            raise ValueError("a spline's prefilter would mix in the missing samples: use method='cubic'")


@dataclass
class SamplingTask(Task):
    """Axes are numbered as the result's, which a stack may have added one to."""

    options: Sampling
    source: Source
    lines: tuple[WarpedAxis, ...]
    channel_axis: int | None
    fill: tuple[Any, ...]
    nodata: Any
    shape: tuple[int, ...]
    dtype: str

    @property
    def working(self) -> str:
        options = self.options
        if options.mode == "vote":
            return "float64" if self.source.item_size == 8 else "float32"
        is_exacting = options.rounding == "away" or (options.alpha == "straight" and options.filter.taps > 2)
        is_wide = is_exacting and self.dtype in ("uint16", "int16")
        return "float64" if is_wide else working_type(self.source.dtype, self.dtype)

    @property
    def misses_outside(self) -> bool:
        """Whether the fill is no value to blend in. A fill of NaN would blank every output that has a tap on it."""
        is_nan = all([level != level for level in self.fill]) and self.options.alpha != "straight"
        return self.nodata is not None or (is_nan and any([line.border == "constant" for line in self.lines]))

    @property
    def max_steps(self) -> tuple[float, float]:
        """Bounds the work of a filter, where outputs could read the same samples over and over."""
        options, is_flat = self.options, len(self.lines) == 2
        if not options.antialias:
            return 1.0, 1.0
        limit = (32 if is_flat else 8) if options.mode == "vote" else 1024 if is_flat else 64
        lengths = [line.n + 2 * line.low for line in self.lines]
        varying = max(2 * max([n / line.m for n, line in zip(lengths, self.lines, strict=True)]), 16 if is_flat else 4)
        is_read_once = all([line.border in ("constant", None) for line in self.lines])
        is_read_once &= not options.is_displaced
        return min(max(varying, 2 * max(lengths) * is_read_once), limit), min(varying, limit)

    def grid(self) -> list[AxisMap]:
        roles: dict[Any, Any] = {line.axis: "warped" for line in self.lines}
        if self.options.alpha or len(self.fill) > 1:
            roles[self.channel_axis] = "coupled"
        if self.options.stack and self.options.stack[1].sources != "own":
            roles[0] = "warped"
        return [AxisMap(roles.get(axis, "kept")) for axis in range(len(self.shape))]

    def cropped(self, window: Window | None) -> SamplingTask:
        if window is None:
            return self
        lines = tuple(replace(line, start=line.start + window[line.axis][0]) for line in self.lines)
        return replace(self, lines=lines, shape=tuple(stop - start for start, stop in window))

    def part(self, window: Window | None, *operands: Any) -> Part:
        options, source, task = self.options, self.source, self.cropped(window)
        spans, added = list(window or whole_window(self.shape)), len(self.shape) - len(source.shape)
        for place, line in enumerate(self.lines):
            spans[line.axis] = options.reads[place] if options.reads else (0, line.n)
        if options.stack and options.stack[1].sources != "own":
            spans[0] = 0, 1
        name, taps, sharpness, _ = options.filter
        copies = taps == 1 and self.dtype == source.dtype
        plan = Warp(
            tuple(stop - start for start, stop in spans), task.shape, source.dtype.replace("bool", "uint8"),
            self.dtype.replace("bool", "uint8"), None if copies else self.working, task.lines, options.map, name, taps,
            task._fill_bytes(), self.channel_axis, None, sharpness, options.beyond, options.has_horizon,
            options.rounding, self.max_steps, options.is_blurred, 0 if options.stack else None, options.is_displaced,
        )  # fmt: skip
        if not copies:
            plan.mode = options.mode
            self._add_stages(plan)
        return region_of(tuple(spans[added:])) if window or options.reads else None, plan

    def _add_stages(self, plan: Warp) -> None:
        options = self.options
        if options.alpha == "straight" and plan.taps > 1:
            plan.alpha = Alpha(min_alpha(self.dtype))
        if self.misses_outside and options.mode == "sum":
            value = math.nan if self.nodata is None else self.nodata
            plan.nodata = nodata_stage(
                value, options.min_valid, self.source.dtype, self.dtype, options.filter.method, len(self.lines)
            )
            plan.skips_samples = self.nodata is not None
            # A fill other than the missing value goes only where the position itself is outside.
            has_own_fill = any([level == level and level != plan.nodata.value != options.fill for level in self.fill])
            if has_own_fill and options.fill is not None and any([line.border == "constant" for line in self.lines]):
                plan.beyond = "half"
        elif options.min_valid != 0.5:
            raise ValueError(f"min_valid={options.min_valid} means nothing without nodata= or a masked array: drop it")

    def _fill_bytes(self) -> bytes:
        channels = 1 if self.channel_axis is None else self.shape[self.channel_axis]
        if self.fill == (0,):
            return bytes(channels * self.source.item_size)
        levels = np.broadcast_to(np.array(self.fill, self.source.dtype.replace("bfloat16", "float32")), channels)
        is_bfloat16 = self.source.dtype == "bfloat16"
        return (np.uint16(round_to_bfloat16(levels).view(np.uint32) >> 16) if is_bfloat16 else levels).tobytes()
