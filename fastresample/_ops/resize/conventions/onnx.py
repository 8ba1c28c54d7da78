"""ONNX's Resize operator, opset 19, with the coordinates of its reference implementation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.dtypes import ITEM_SIZES
from ...._core.limits import MAX_LENGTH, MAX_WEIGHTS
from ...._core.operation import Part, WholeTask
from ...._core.source import Source
from ...._tables import builders, edits
from ...._tables.axis import Axis, axis_of
from ...._tables.table import Table
from ....plan import Plan, Resample, Select
from ..request import working_type
from . import passes

Floats = NDArray[np.float64]

_ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    "round_prefer_floor": lambda x: np.floor(x) + (x % 1 > 0.5),
    "round_prefer_ceil": lambda x: np.floor(x) + (x % 1 >= 0.5),
    "floor": np.floor,
    # The reference pads by one sample first, which swallows the rounding error just above an integer.
    "ceil": lambda x: np.ceil(x + 1) - 1,
}
_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "coordinate_transformation_mode": (
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    ),
    "nearest_mode": tuple(_ROUNDINGS),
    "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
    "antialias": (0, 1),
    "exclude_outside": (0, 1),
}


class Resize(NamedTuple):
    """One node's inputs, apart from X, and its attributes."""

    roi: tuple[float, ...] | None
    roi_dtype: np.dtype[Any] | None
    scales: tuple[float, ...] | None
    sizes: tuple[int, ...] | None
    axes: tuple[int, ...] | None = None
    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    keep_aspect_ratio_policy: str = "stretch"
    antialias: int = 0
    exclude_outside: int = 0
    cubic_coeff_a: float = -0.75

    @property
    def dtype(self) -> None:
        return None

    @property
    def crops(self) -> bool:
        return self.coordinate_transformation_mode == "tf_crop_and_resize"

    def resolve(self, source: Source) -> WholeTask:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name}={getattr(self, name)!r} is not known: use one of {choices}")
        if self.mode == "nearest" and self.antialias:
            raise ValueError("antialias=1 cannot be used with mode='nearest': use 'linear' or 'cubic'")
        if self.mode != "nearest" and source.dtype not in ITEM_SIZES:
            raise TypeError(f"X has type {source.dtype}: use mode='nearest', or one of {', '.join(ITEM_SIZES)}")
        axes = self.changed_axes(source.shape)
        lengths = {axis.index: axis.m for axis in axes}
        shape = tuple([lengths.get(*item) for item in enumerate(source.shape)])
        return WholeTask(shape, source.dtype, lambda: self._plan(source, axes, shape))

    def _plan(self, source: Source, axes: list[Axis], shape: tuple[int, ...]) -> Part:
        plan: Plan
        if self.mode == "nearest" or not axes:
            plan = Select(source.shape, shape, source.item_size, {axis.index: self.nearest(axis) for axis in axes})
        else:
            working = working_type(source.dtype, source.dtype)
            steps = passes.float_passes([self.taps(axis) for axis in axes], working)
            plan = Resample(source.shape, shape, source.dtype, source.dtype, working, tuple(steps))
        return edits.crop(plan, {}) if self.crops else (None, plan)

    def changed_axes(self, shape: tuple[int, ...]) -> list[Axis]:
        """The changed axes in ascending order. A `box` holds `roi`'s fractions, whose type decides what is outside."""
        rank = len(shape)
        given = range(rank) if self.axes is None else self.axes
        indices = [index % rank for index in given if -rank <= index < rank]
        if len(set(indices)) != len(given):
            raise ValueError(f"axes={self.axes} does not fit X of shape {shape}: name each once, from {-rank} up")
        before = [shape[index] for index in indices]
        columns = zip(indices, before, *self._lengths_and_scales(before), self._regions(len(indices)), strict=True)
        return [
            axis_of(index, n, m, 0, m, scale, roi)
            for index, n, m, scale, roi in sorted(columns)
            if m != n or not math.isclose(scale, 1) or roi != (0, 1)
        ]

    def _lengths_and_scales(self, before: list[int]) -> tuple[list[int], list[float]]:
        name, values = ("scales", self.scales) if self.sizes is None else ("sizes", self.sizes)
        if values is None or (self.sizes is not None and self.scales is not None):
            raise ValueError(f"scales={self.scales} and sizes={self.sizes}: give one of them")
        if len(values) != len(before):
            raise ValueError(f"{name}={values} must have a value for each of the {len(before)} axes: see axes=")
        if not all(0 < value <= MAX_LENGTH or (value == 0 and self.sizes) for value in values):
            raise ValueError(f"{name}={values} must be positive, and at most {MAX_LENGTH}")
        if self.sizes is None:
            scales = list(values)
            after = [int(scale * n) for scale, n in zip(scales, before, strict=True)]
        else:
            after = list(self.sizes)
            if any(m and not n for m, n in zip(after, before, strict=True)):
                raise ValueError(f"sizes={values} asks for samples on an axis where X has none: give 0 there")
            scales = [m / n if n else 1.0 for m, n in zip(after, before, strict=True)]
            if self.keep_aspect_ratio_policy != "stretch":
                scales = [(min if self.keep_aspect_ratio_policy == "not_larger" else max)(scales)] * len(scales)
                after = [int(scales[0] * n + 0.5) for n in before]
        if max(after, default=0) > MAX_LENGTH:
            raise ValueError(f"{name}={values} gives the lengths {after}: the most is {MAX_LENGTH}")
        return after, scales

    def _regions(self, count: int) -> list[tuple[Any, Any]]:
        if not self.crops:
            return [(0, 1)] * count
        if self.roi is None or len(self.roi) != 2 * count or not all(map(math.isfinite, self.roi)):
            raise ValueError(f"roi={self.roi} must have {count} finite starts and then {count} ends, one for each axis")
        roi = np.array(self.roi, self.roi_dtype)
        return list(zip(roi[:count], roi[count:], strict=True))

    def coordinates(self, axis: Axis) -> Floats:
        """Where each output lies in the source, whose sample j is at j."""
        mode, n, m, scale = self.coordinate_transformation_mode, axis.n, axis.m, axis.scale or 1.0
        outputs = axis.positions(1)
        if mode == "asymmetric":
            return outputs / scale
        if mode == "align_corners" or (mode == "pytorch_half_pixel" and m == 1):
            return outputs * (n - 1) / max(m - 1, 1)
        if self.crops and axis.box:
            start, end = axis.box
            # NumPy 1 would widen these products, so the type is spelled out.
            last = type(start)(n - 1)
            steps = outputs * (end - start) * (n - 1) / (m - 1) if m > 1 else outputs + float((end - start) * last) / 2
            return steps + float(start * last)
        offset = n / 2 * (1 - m / (scale * n)) if mode == "half_pixel_symmetric" else 0.0
        return offset + (outputs + 0.5) / scale - 0.5

    def outside(self, axis: Axis) -> NDArray[np.bool_]:
        """Which outputs of a crop miss the source."""
        coordinates = self.coordinates(axis)
        return (coordinates < 0) | (coordinates > axis.n - 1)

    def nearest(self, axis: Axis) -> NDArray[np.int32]:
        rounded: Floats = _ROUNDINGS[self.nearest_mode](self.coordinates(axis))
        return rounded.clip(0, axis.n - 1).astype(np.int32)

    def taps(self, axis: Axis) -> Table:
        narrowing = min(axis.scale or 1.0, 1.0) if self.antialias else 1.0
        reach = math.ceil((1 if self.mode == "linear" else 2) / narrowing)
        if 2 * reach * axis.m > MAX_WEIGHTS:
            raise ValueError(f"axis {axis.index} would need over {MAX_WEIGHTS} weights: ask for a smaller size")
        centres = self.coordinates(axis)[:, None]
        if self.crops:
            centres = centres.clip(0, axis.n - 1)
        samples = np.floor(centres) + np.arange(1 - reach, reach + 1)
        distances = np.abs(samples - centres) * narrowing
        weights = np.maximum(1 - distances, 0) if self.mode == "linear" else _cubic(distances, self.cubic_coeff_a)
        if self.exclude_outside:
            weights[(samples < 0) | (samples >= axis.n)] = 0
        totals = weights.sum(axis=1, keepdims=True)
        weights /= np.where(totals == 0, 1, totals)
        return builders.given(axis, samples[:, 0], weights).clamp()


def _cubic(x: Floats, a: float) -> Floats:
    """Keys' kernel, factored so that its zeros are exact."""
    return (x - 1) * np.where(x < 1, ((a + 2) * x - 1) * x - 1, a * np.minimum(x - 2, 0) ** 2)
