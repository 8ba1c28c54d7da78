"""The last step of a warp, which samples its source at each position. The map is an operand of each call."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import ITEM_SIZES, name_of, round_to_bfloat16
from ..._core.operation import AxisMap, Part, Task, Window, region_of, whole_window
from ..._core.source import Source
from ...plan import Alpha, Warp, WarpedAxis
from .. import hints
from ..axes import refuse_ambiguous, resized_axes
from ..resize import checks
from ..resize.conventions.stages import min_alpha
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
        return "linear" if self.taps == 2 else by_name[self.name]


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
    """Frozen, but not yet checked. The first seven are the caller's."""

    size: Any
    axes: Any
    border: Any
    fill: Any
    window: Any
    alpha: Any
    dtype: Any
    filter: Filter
    rank: int
    #: As `plan.Warp` has these.
    map: str = "affine"
    beyond: str | None = None
    has_horizon: bool = True
    rounding: str = "even"
    #: On each axis, the position of the source's first sample.
    lows: tuple[int, ...] | None = None
    #: On each axis, the start and the stop of the samples to read.
    reads: tuple[tuple[int, int], ...] | None = None

    def axes_of(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int | None]:
        """The warped axes, and the channel axis."""
        if self.axes is None:
            refuse_ambiguous(shape, self.rank, self.size is None)
        if self.size is not None and len(self.size) != self.rank:
            raise ValueError(f"size={self.size} must have a length for each of the {self.rank} axes that the map has")
        return resized_axes(self.axes, shape, self.rank, "the map has {} axes")

    def resolve(self, source: Source) -> SamplingTask:
        axes, channel_axis = self.axes_of(source.shape)
        dtype = source.dtype if self.dtype is None else name_of(self.dtype)
        copies = self.filter.taps == 1 and dtype == source.dtype
        if not copies and not (source.dtype in ITEM_SIZES and dtype in ITEM_SIZES):
            raise TypeError(
                f"x has type {source.dtype} and the result {dtype}: only nearest can warp those, and unchanged"
            )
        if source.quantized and dtype != source.dtype:
            raise TypeError(f"dtype={dtype} would break the scale and zero point of quantized {source.dtype}: drop it")
        if self.alpha is not None:
            checks.check_alpha(self.alpha, source.shape, channel_axis)
        borders = checks.borders_of(self.border, self.rank)
        if None in borders:
            raise ValueError(f"border={self.border!r} must name what lies past the edge, such as 'constant' or 'edge'")
        lines, shape = [], list(source.shape)
        for place, axis in enumerate(axes):
            n = source.shape[axis]
            m = n if self.size is None else self.size[place]
            if not (1 <= n <= _LONGEST and 1 <= m <= _LONGEST):
                raise ValueError(f"axis {axis} has length {n} and size {m}: a warp takes lengths from 1 to {_LONGEST}")
            start, stop = (0, m) if self.window is None else checks.window_of(self.window, place, self.rank, m)
            low, first = self.lows[place] if self.lows else 0, self.reads[place][0] if self.reads else 0
            lines.append(WarpedAxis(axis, low, n, str(borders[place]), first, start))
            shape[axis] = stop - start
        fill = checks.fill_of(self.fill, ("constant",), source, channel_axis)
        return SamplingTask(self, source, tuple(lines), channel_axis, fill, copies, tuple(shape), dtype)


@dataclass
class SamplingTask(Task):
    options: Sampling
    source: Source
    lines: tuple[WarpedAxis, ...]
    channel_axis: int | None
    fill: tuple[Any, ...]
    copies: bool
    shape: tuple[int, ...]
    dtype: str

    @property
    def working(self) -> str:
        options = self.options
        is_exacting = options.rounding == "away" or (options.alpha == "straight" and options.filter.taps > 2)
        is_wide = is_exacting and self.dtype in ("uint16", "int16")
        return "float64" if is_wide else working_type(self.source.dtype, self.dtype)

    def grid(self) -> list[AxisMap]:
        roles: dict[Any, Any] = {line.axis: "warped" for line in self.lines}
        if self.options.alpha or len(self.fill) > 1:
            roles[self.channel_axis] = "coupled"
        return [AxisMap(roles.get(axis, "kept")) for axis in range(len(self.shape))]

    def cropped(self, window: Window | None) -> SamplingTask:
        if window is None:
            return self
        lines = tuple(replace(line, start=line.start + window[line.axis][0]) for line in self.lines)
        return replace(self, lines=lines, shape=tuple(stop - start for start, stop in window))

    def part(self, window: Window | None, *operands: Any) -> Part:
        options, source, task = self.options, self.source, self.cropped(window)
        spans = list(window or whole_window(source.shape))
        for place, line in enumerate(self.lines):
            spans[line.axis] = options.reads[place] if options.reads else (0, line.n)
        name, taps, sharpness, _ = options.filter
        return region_of(tuple(spans)) if window or options.reads else None, Warp(
            tuple(stop - start for start, stop in spans),
            task.shape,
            source.dtype,
            self.dtype,
            None if self.copies else self.working,
            task.lines,
            options.map,
            name,
            taps,
            task._fill_bytes(),
            self.channel_axis,
            Alpha(min_alpha(self.dtype)) if options.alpha == "straight" and taps > 1 else None,
            sharpness,
            options.beyond,
            options.has_horizon,
            options.rounding,
        )

    def _fill_bytes(self) -> bytes:
        channels = 1 if self.channel_axis is None else self.shape[self.channel_axis]
        if self.fill == (0,):
            return bytes(channels * self.source.item_size)
        levels = np.broadcast_to(np.array(self.fill, self.source.dtype.replace("bfloat16", "float32")), channels)
        is_bfloat16 = self.source.dtype == "bfloat16"
        return (np.uint16(round_to_bfloat16(levels).view(np.uint32) >> 16) if is_bfloat16 else levels).tobytes()
