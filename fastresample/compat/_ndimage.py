"""The argument checks and the sampling that the SciPy and scikit-image drop-ins share."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import name_of
from .._kinds.plain import compute
from .._ops.resize.conventions.scipy import CONVENTION, NEAREST, zoom_step
from .._ops.resize.options import Resize
from .._ops.warp.operation import Warp
from .._ops.warp.sampling import MAX_RANK, Filter
from .._run.executor import run
from .._tables.filters import radius_of
from ._signal import as_filters, convolve

#: The border that SciPy's filters see past the ends of an axis, for each mode.
_BORDERS = {
    "nearest": "edge",
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "constant": "reflect",
    "wrap": "reflect",
    "grid-wrap": "wrap",
    "grid-constant": "constant",
}
#: In these modes, a position past the outer samples has a rule of its own.
_BEYOND = ("constant", "wrap")
# Positions are computed for this many outputs at a time, so that they stay in the cache.
_STRIP = 1 << 15
# A spline's table takes up to 2 µs an output. On an axis this long, fewer rows than this do not repay it.
LONG_AXIS, MIN_ROWS = 2048, 32

#: A function from the outputs' indices on each axis, as an open grid, to their positions in the source.
PositionRule = Callable[[Sequence[NDArray[Any]]], Sequence[NDArray[Any]]]


def as_input(given: Any) -> NDArray[Any]:
    x = np.asarray(given)
    if x.ndim == 0 or x.dtype.kind not in "biufc":
        raise TypeError(f"input has shape {x.shape} and type {x.dtype}: give numbers on at least one axis")
    if x.real.itemsize > 8:
        raise TypeError(f"input has type {x.dtype}: convert it to float64 or complex128")
    return x


def as_output(output: Any, x: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if isinstance(output, np.ndarray):
        if output.shape != shape:
            raise ValueError(f"output has shape {output.shape}, but the result has shape {shape}")
        if x.dtype.kind == "c" and output.dtype.kind != "c":
            raise TypeError(f"output has type {output.dtype}, but the input is complex")
        return output
    dtype = np.dtype(x.dtype.name if output is None else output)
    return np.empty(shape, np.promote_types(dtype, np.complex64) if x.dtype.kind == "c" else dtype)


def per_axis(name: str, given: Any, rank: int) -> NDArray[np.float64]:
    values = np.asarray(given, float)
    if values.shape not in ((), (rank,)) or not np.isfinite(values).all():
        raise ValueError(f"{name}={given} must be a finite number, or one for each of the {rank} axes")
    return np.broadcast_to(values, rank)


class Interpolation(NamedTuple):
    order: int
    mode: str
    cval: Any
    prefilter: bool = True

    @classmethod
    def checked(cls, order: int, mode: str, cval: complex, prefilter: bool) -> Interpolation:
        if not 0 <= operator.index(order) <= 5:
            raise ValueError(f"order={order} must be from 0 to 5")
        if mode not in _BORDERS:
            raise ValueError(f"mode={mode!r} is not known: use one of {', '.join(_BORDERS)}")
        return variant.get(cls)(int(order), mode, complex(cval), bool(prefilter))

    def fill(self, x: NDArray[Any], out: NDArray[Any], sample: Callable[..., Any]) -> NDArray[Any]:
        """Fills `out` by ``sample(self, x, out)``, with real arrays that do not overlap and a `cval` that fits `x`."""
        if not x.size:
            out[...] = self.cval if out.dtype.kind == "c" else self.cval.real
        if not (x.size and out.size):
            return out
        x = x.copy() if np.may_share_memory(x, out) else x
        if out.dtype.kind == "c":
            self._replace(cval=self.cval.imag).fill(x.imag, out.imag, sample)
            self.fill(x.real, out.real, sample)
            return out
        level = self.cval.real
        x = x.view(np.uint8) if x.dtype == bool else x
        if x.dtype.kind != "f" and not (np.iinfo(x.dtype).min <= level <= np.iinfo(x.dtype).max and level % 1 == 0):
            x = x.astype(np.float64)
        result = out if out.dtype != bool else np.empty(out.shape, np.float64 if self.order else x.dtype)
        sample(self._replace(cval=level), x, result)
        if result is not out:
            # SciPy truncates to bool. The tolerance keeps a sum of ones that falls just short of 1 true.
            out[...] = np.abs(result) > 1 - 1e-9
        return out

    @property
    def is_discontinuous(self) -> bool:
        """Whether the result jumps at some positions, so that their last bit matters."""
        return self.order == 0 or self.mode == "wrap"

    def zoom(self, x: NDArray[Any], out: NDArray[Any], grid_mode: bool, blur: Any = None) -> NDArray[Any]:
        """`blur` has, for each axis, the standard deviation of a Gaussian that comes first."""
        return self.fill(x, out, partial(_zoom, grid_mode, blur))

    def by_matrix(self, x: NDArray[Any], linear: Any, shifts: Any, out: NDArray[Any], axes: Any = None) -> NDArray[Any]:
        if axes is None:
            # An axis that the map leaves alone needs no taps.
            is_kept = (linear == np.eye(x.ndim)).all(0) & (linear == np.eye(x.ndim)).all(1) & (shifts == 0)
            is_kept &= np.equal(x.shape, out.shape) & (self.prefilter or self.order < 2)
            axes = tuple(np.flatnonzero(~is_kept).tolist()) or (x.ndim - 1,)
            linear, shifts = linear[np.ix_(axes, axes)], shifts[list(axes)]
        if self.mode == "wrap" or (self.order == 0 and _may_tie(linear, shifts)):
            return self.by_rule(x, lambda grid: affine_positions(linear, shifts, grid), out, axes)
        matrix = [*np.c_[linear, shifts].tolist(), [0.0] * len(axes) + [1.0]]

        def sample(params: Interpolation, x: NDArray[Any], out: NDArray[Any]) -> None:
            run(params.options(out, axes), NumpyArray(x), NumpyArray(out), None, None, (matrix,))

        return self.fill(x, out, sample)

    def by_rule(self, x: NDArray[Any], rule: PositionRule, out: NDArray[Any], axes: Any = None) -> NDArray[Any]:
        """Computes positions in NumPy, for when they must round as SciPy's do. The kernels round differently."""
        axes = axes or tuple(range(x.ndim))

        def sample(params: Interpolation, x: NDArray[Any], out: NDArray[Any]) -> None:
            for strip in params._strips([out.shape[axis] for axis in axes]):
                spans = dict(zip(axes, strip, strict=True))
                part = out[tuple(spans.get(axis, slice(None)) for axis in range(out.ndim))]
                grid = np.ix_(*[np.arange(span.start, span.stop, dtype=float) for span in strip])
                params._sample(x, rule(grid), part, axes)

        return self.fill(x, out, sample)

    def at(self, x: NDArray[Any], coordinates: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        """Samples at `coordinates`. A warp's result has its source's rank, so extra axes are merged."""
        rank = x.ndim
        size = (
            (1,) * (rank - out.ndim) + out.shape
            if out.ndim <= rank
            else (math.prod(out.shape[: out.ndim - rank + 1]), *out.shape[out.ndim - rank + 1 :])
        )
        coordinates, axes = coordinates.reshape(rank, *size), tuple(range(rank))

        def sample(params: Interpolation, x: NDArray[Any], out: NDArray[Any]) -> None:
            result = out.reshape(size)
            if params.is_discontinuous:
                for strip in params._strips(size):
                    params._sample(x, list(coordinates[:, *strip].astype(float, copy=False)), result[strip], axes)
            else:
                params._warp(x, coordinates, result, axes)
            if not np.may_share_memory(result, out):
                out[...] = result.reshape(out.shape)

        return self.fill(x, out, sample)

    def _strips(self, size: Sequence[int]) -> list[tuple[slice, ...]]:
        whole = tuple(slice(0, m) for m in size)
        if self.prefilter and self.order > 1:
            # The work is not split, since each strip would prefilter the source again.
            return [whole]
        k = next((k for k, m in enumerate(size) if m > 1), 0)
        m, step = size[k], max(_STRIP // math.prod(size[k + 1 :]), 1)
        return [(*whole[:k], slice(start, min(start + step, m)), *whole[k + 1 :]) for start in range(0, m, step)]

    def _sample(self, x: NDArray[Any], positions: Sequence[Any], out: NDArray[Any], axes: tuple[int, ...]) -> None:
        coordinates = np.empty((len(axes), *[out.shape[axis] for axis in axes]))
        for k, axis in enumerate(axes):
            coordinates[k] = _folded(positions[k], x.shape[axis], self.mode)
        self._warp(x, coordinates, out, axes)

    def _warp(self, x: NDArray[Any], coordinates: NDArray[Any], out: NDArray[Any], axes: tuple[int, ...]) -> None:
        options = self.options(out, axes)._replace(map="positions")
        compute(options, NumpyArray(x), (np.moveaxis(coordinates, 0, -1),), out, None, None)

    def options(self, out: NDArray[Any], axes: tuple[int, ...]) -> Warp:
        if len(axes) > MAX_RANK:
            raise ValueError(f"{len(axes)} axes would be interpolated: at most {MAX_RANK} can be")
        spline = Filter("b-spline", self.order + 1, prefilters=self.prefilter and self.order > 1)
        size, border = tuple(out.shape[axis] for axis in axes), _BORDERS[self.mode]
        options = Warp(size, axes, border, self.cval, None, None, out.dtype.name, tuple(spline), False, rank=len(axes))
        return options._replace(beyond="fill" if self.mode == "constant" else None, rounding="away")


#: While `patch` tries a drop-in, this holds a subclass that refuses the calls that should go to the original.
variant: ContextVar[type[Interpolation]] = ContextVar("variant")


def _zoom(grid_mode: bool, blur: Any, params: Interpolation, x: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    order, mode, cval, prefilter = params
    if (order > 1 and not prefilter) or (grid_mode and mode in _BEYOND):
        # A resize table cannot express these rare cases, so they run as warps.
        steps = np.array([zoom_step(grid_mode, n, m) for n, m in zip(x.shape, out.shape, strict=True)])
        if not grid_mode:
            # Every position is inside, even the last one, which rounding may put outside.
            inner = params._replace(mode="mirror") if mode in _BEYOND else params
            return inner.by_matrix(x, np.diag(steps), np.zeros(x.ndim), out)
        if not params.is_discontinuous:
            return params.by_matrix(x, np.diag(steps), (steps - 1) / 2, out)
        return params.by_rule(x, lambda grid: [(i + 0.5) * steps[k] - 0.5 for k, i in enumerate(grid)], out)
    axis = out.shape.index(m := max(out.shape))
    if order > 1 and blur is None and m >= LONG_AXIS and out.size < MIN_ROWS * m and m != x.shape[axis]:
        return _zoom_long_axis(grid_mode, params, x, out, axis)
    options = Resize(out.shape, axes=tuple(range(x.ndim)), like=CONVENTION, dtype=name_of(out.dtype))
    if order == 0:
        options = options._replace(method="nearest", like=NEAREST[grid_mode])
    else:
        options = options._replace(method=f"spline{order}" if order > 1 else "linear", border=_BORDERS[mode])
        options = options._replace(fill=cval if mode == "grid-constant" else 0)
        options = options._replace(align_corners=not grid_mode, blur=blur)
    # Nearest is slow between different axis orders, as from a NIfTI scan's, so NumPy reorders its result.
    is_reordered = order == 0 and not (x.flags.c_contiguous and out.flags.c_contiguous)
    result = np.empty_like(x, out.dtype, shape=out.shape) if is_reordered else out
    run(options, NumpyArray(x), NumpyArray(result), None, None)
    if is_reordered:
        # A volume is copied in slabs that fit the cache.
        step = max(_STRIP * out.shape[out.ndim // 2] // out.size, 1) if out.ndim > 2 else max(out.shape)
        for start in range(0, out.shape[out.ndim // 2], step):
            slab = (slice(None),) * (out.ndim // 2) + (slice(start, start + step),)
            out[slab] = result[slab]
    return out


def _zoom_long_axis(
    grid_mode: bool, params: Interpolation, x: NDArray[Any], out: NDArray[Any], axis: int
) -> NDArray[Any]:
    """Filters the samples into B-spline coefficients, and interpolates those. Neither step needs a table."""
    n, working = x.shape[axis], np.float32 if x.dtype == out.dtype == np.float32 else np.float64
    shape = (*out.shape[:axis], n, *out.shape[axis + 1 :])
    x = x.astype(working, copy=False) if x.shape == shape else params.zoom(x, np.empty(shape, working), grid_mode)
    # With these extra coefficients at each end, no tap falls outside.
    margin, h, border = params.order, _spline_prefilter(params.order), _BORDERS[params.mode]
    coefficients = convolve(x, as_filters(h), axis, len(h) // 2 - margin, n + 2 * margin, 1, 1, border, params.cval)
    step = zoom_step(grid_mode, n, out.shape[axis])
    shifts = np.array([margin + grid_mode * (step - 1) / 2])
    return Interpolation(params.order, "nearest", 0, False).by_matrix(
        coefficients, np.array([[step]]), shifts, out, (axis,)
    )


@cache
def _spline_prefilter(order: int) -> NDArray[np.float64]:
    """The filter that undoes a convolution with the sampled B-spline, as far as it matters in float64."""
    samples = {2: (1, 6, 1), 3: (1, 4, 1), 4: (1, 76, 230, 76, 1), 5: (1, 26, 66, 26, 1)}[order]
    half = np.fft.irfft(sum(samples) / np.abs(np.fft.rfft(samples, 256)))[: int(radius_of(f"spline{order} in float64"))]
    return np.concatenate([half[:0:-1], half])


def affine_positions(linear: NDArray[Any], shifts: NDArray[Any], grid: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Returns the positions on each axis, adding the terms in SciPy's order."""
    return [
        sum((factor * indices for factor, indices in zip(row, grid, strict=True) if factor), np.array(shift))
        for row, shift in zip(linear.tolist(), shifts.tolist(), strict=True)
    ]


def _may_tie(linear: NDArray[Any], shifts: NDArray[Any]) -> bool:
    """Whether a position may be halfway between samples, or a rounding error away from that or from an end."""
    return bool((linear % 1).any() or ((shifts % 1 != 0) & ((shifts + 1e-5) % 0.5 < 2e-5)).any())


def _folded(positions: NDArray[Any], n: int, mode: str) -> NDArray[Any]:
    """SciPy brings a position inside before it rounds it, so in a mirrored copy a tie goes the other way."""
    if mode in ("nearest", "grid-constant") or 0 <= positions.min() <= positions.max() <= n - 1:
        return positions
    if mode == "constant":
        return np.where((positions < 0) | (positions > n - 1), np.nan, positions)
    gap = int(_BORDERS[mode] == "symmetric")
    period = max({"wrap": n - 1, "grid-wrap": n}.get(mode, 2 * (n - 1 + gap)), 1)
    with np.errstate(invalid="ignore"):
        rest: NDArray[Any] = positions - np.trunc(positions / period) * period
    if mode == "wrap":
        # The two ends coincide. A position from below gets the last sample, and one from above gets the first.
        return np.where(positions < 0, rest + period, np.where(positions > n - 1, rest, positions))
    if mode == "grid-wrap":
        return np.where((rest < 0) & ((rest <= -1) | (rest == positions)), rest + period, rest)
    rest = np.where(rest < -period / 2, rest + period, np.where(rest >= n, rest - period, rest))
    return np.where(rest < 0, -gap - rest, rest)
