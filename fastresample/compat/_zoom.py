"""SciPy's zoom on real arrays, which scikit-image's resize is built on too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import name_of
from .._core.operation import Source
from .._ops.resize.conventions import ours
from .._ops.resize.options import Resize
from .._ops.resize.request import Convention, Request, working_type
from .._run.executor import run
from ..plan import Pass, Plan, Resample, Select, Taps

#: What SciPy's filters see past the ends. In ``constant`` and ``wrap``, positions out there have a rule of their own.
BORDERS = {
    "nearest": "edge",
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "constant": "reflect",
    "wrap": "reflect",
    "grid-wrap": "wrap",
    "grid-constant": "constant",
}


class Zoom(NamedTuple):
    order: int
    mode: str
    cval: float
    grid_mode: bool
    prefilter: bool = True
    #: For each axis, the standard deviation of a Gaussian that comes first.
    blur: tuple[float, ...] | None = None

    def fill(self, x: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        """`out` has the result's shape and type, and does not overlap `x`."""
        if self.order == 0 or (self.order > 1 and not self.prefilter):
            self._by_b_spline(x, out)
        elif self.mode == "wrap" and self.grid_mode:
            self._by_thirds(x, out)
        else:
            self._resize(x, out)
        if self.mode == "constant" and self.grid_mode:
            for axis, (n, m) in enumerate(zip(x.shape, out.shape, strict=True)):
                positions = self._positions(n, m)
                out[(slice(None),) * axis + ((positions < 0) | (positions > n - 1),)] = _as_stored(self.cval, out.dtype)
        return out

    def _positions(self, n: int, m: int) -> NDArray[np.float64]:
        if not self.grid_mode:
            return np.asarray(np.minimum(np.arange(m) * ((n - 1) / (m - 1) if m > 1 else 1.0), n - 1))
        positions = (np.arange(m) + 0.5) * (n / m) - 0.5
        if self.mode == "wrap":
            positions = (positions + (n - 1) * ((positions < 0) * 1 - (positions > n - 1))) * (n > 1)
        return positions

    def _resize(self, x: NDArray[Any], out: NDArray[Any], box: Any = None) -> None:
        border = BORDERS[self.mode]
        fill = self.cval if border == "constant" else 0
        if fill and x.dtype.kind != "f" and _as_stored(fill, x.dtype) != fill:
            x = x.astype(np.float64)
        options = Resize(out.shape, "linear" if self.order == 1 else f"spline{self.order}", axes=tuple(range(x.ndim)))
        options = options._replace(like=_CONVENTION, antialias=False, align_corners=not self.grid_mode, box=box)
        options = options._replace(border=border, fill=fill, blur=self.blur, dtype=name_of(out.dtype))
        run(options, NumpyArray(x), NumpyArray(out), None, None)

    def _by_thirds(self, x: NDArray[Any], out: NDArray[Any]) -> None:
        """On each axis, the outputs before the first sample and those after the last come from the other end."""
        for axis, (n, m) in enumerate(zip(x.shape, out.shape, strict=True)):
            positions, step = self._positions(n, m), n / m
            result = out if axis == x.ndim - 1 else np.empty((*out.shape[: axis + 1], *x.shape[axis + 1 :]))
            for part in np.split(np.arange(m), np.flatnonzero(np.diff(positions) < step / 2) + 1):
                start, box = positions[part[0]] + 0.5 - step / 2, [(0.0, float(length)) for length in x.shape]
                box[axis] = start, start + len(part) * step
                self._resize(x, result[(slice(None),) * axis + (slice(part[0], part[-1] + 1),)], tuple(box))
            x = result

    def _by_b_spline(self, x: NDArray[Any], out: NDArray[Any]) -> None:
        """With the samples as coefficients. Order 0 is the nearest sample."""
        margin, border = self.order, BORDERS[self.mode]
        operation = _BSpline(self, x.shape, out.shape, name_of(out.dtype))
        if margin and border == "constant":
            x = np.pad(x.astype(np.float64), margin, constant_values=self.cval)
        elif margin:
            x = np.pad(x, margin, border)  # type: ignore[call-overload]
        run(operation, NumpyArray(x), NumpyArray(out), None, None)


def _as_stored(value: float, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f":
        return value
    limits = np.iinfo(dtype)
    return 0 if value != value else int(min(max(value + math.copysign(0.5, value), limits.min), limits.max))


def _working(source: str, result: str) -> str:
    """Only bytes leave float32 so much to spare that they round as from SciPy's float64."""
    return "float64" if result in ("uint16", "int16") else working_type(source, result)


def _plan(request: Request) -> Plan:
    if not request.changed_axes() and request.dtype == request.source_dtype:
        return request.select({})
    plan = ours.in_floats(request, _working(request.source_dtype, request.dtype))
    plan.rounding = "away"
    return plan


_CONVENTION = Convention(_plan, tuple(ours.CONVENTION.methods), ours.CONVENTION.scaled_length, ours.CONVENTION.options)


class _BSpline(NamedTuple):
    """On a source that has been padded by the order."""

    zoom: Zoom
    lengths: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: str

    def resolve(self, source: Source) -> _BSplineTask:
        return _BSplineTask(self, source, self.shape, self.dtype)


class _BSplineTask(NamedTuple):
    operation: _BSpline
    source: Source
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[None, Plan]:
        (zoom, lengths, *_), source, passes = self.operation, self.source, []
        working = _working(source.dtype, self.dtype)
        for axis, (n, m) in enumerate(zip(lengths, self.shape, strict=True)):
            shifted = zoom._positions(n, m) + (1 - zoom.order) / 2
            first = np.floor(shifted)
            weights = np.ascontiguousarray(_basis(shifted - first, zoom.order).T, working)
            first = np.clip(first + zoom.order, 0, source.shape[axis] - 1).astype(np.int32)
            if zoom.order or n != m:
                passes.append(Pass(axis, Taps(first, np.full(m, zoom.order + 1, np.int32), weights), working))
        if zoom.order == 0 and source.dtype == self.dtype:
            return None, Select(source.shape, self.shape, source.item_size, {s.axis: s.taps.first for s in passes})
        return None, Resample(
            source.shape, self.shape, source.dtype, self.dtype, working, tuple(passes), rounding="away"
        )


def _basis(parts: NDArray[np.float64], order: int) -> NDArray[np.float64]:
    """The B-spline's weight on each of its taps, by the sum of truncated powers."""
    reaches: Sequence[Any] = [parts + order - tap for tap in range(order + 1)]
    signs = [(-1) ** k * math.comb(order + 1, k) / math.factorial(order) for k in range(order + 1)]
    return np.array(
        [sum(sign * (reach >= k) * (reach - k) ** order for k, sign in enumerate(signs)) for reach in reaches]
    )
