"""`scipy.ndimage.zoom`. SciPy need not be installed."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._zoom import BORDERS, Zoom

__all__ = ["zoom"]


def zoom(
    input: ArrayLike,
    zoom: Sequence[float] | float,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> NDArray[Any]:
    """As `scipy.ndimage.zoom`: each length times its factor, by a spline of `order` 0 to 5, with no antialiasing."""
    x = np.asarray(input)
    if x.ndim == 0 or x.dtype.kind not in "biufc":
        raise TypeError(f"input has shape {x.shape} and type {x.dtype}: give numbers on at least one axis")
    if not 0 <= operator.index(order) <= 5:
        raise ValueError(f"order={order} must be from 0 to 5")
    if mode not in BORDERS:
        raise ValueError(f"mode={mode!r} is not known: use one of {', '.join(BORDERS)}")
    factors = np.asarray(zoom, float)
    if factors.shape not in ((), (x.ndim,)) or not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"zoom={zoom} must be a factor that is not negative, or one for each of the {x.ndim} axes")
    shape = tuple(round(length) for length in (factors * x.shape).tolist())
    out = _output(output, x, shape)
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} instead of {mode} when grid_mode is True.", stacklevel=2
        )
    if prefilter and (factors == 1).all():
        out[...] = x
    elif out.size:
        x = x.copy() if np.may_share_memory(x, out) else x
        parts = (
            [(x.real, out.real, np.real(cval)), (x.imag, out.imag, np.imag(cval))]
            if out.dtype.kind == "c"
            else [(x, out, cval)]
        )
        for source, target, level in parts:
            _fill(Zoom(int(order), mode, float(np.real(level)), bool(grid_mode), bool(prefilter)), source, target)
    return out


def _output(output: Any, x: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if isinstance(output, np.ndarray):
        if output.shape != shape:
            raise ValueError(f"output has shape {output.shape}, but the result has shape {shape}")
        if x.dtype.kind == "c" and output.dtype.kind != "c":
            raise TypeError(f"output has type {output.dtype}, but the input is complex")
        return output
    dtype = np.dtype(x.dtype.name if output is None else output)
    return np.empty(shape, np.promote_types(dtype, np.complex64) if x.dtype.kind == "c" else dtype)


def _fill(zoom: Zoom, x: NDArray[Any], out: NDArray[Any]) -> None:
    x = x.view(np.uint8) if x.dtype == bool else x
    if out.dtype != bool:
        zoom.fill(x, out)
    elif zoom.order == 0:
        out[...] = zoom.fill(x, np.empty(out.shape, x.dtype))
    else:
        # SciPy truncates. Its sum of ones may fall short of one, and ours is not to.
        out[...] = np.abs(zoom.fill(x, np.empty(out.shape))) > 1 - 1e-9
