"""The interpolation functions of `scipy.ndimage`, and two filters of `scipy.signal`. SciPy need not be installed."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._ndimage import Interpolation, affine_positions, as_input, as_output, per_axis
from ._signal import resample_poly, upfirdn

__all__ = ["affine_transform", "map_coordinates", "resample_poly", "rotate", "shift", "upfirdn", "zoom"]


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
    x, params = as_input(input), Interpolation.checked(order, mode, cval, prefilter)
    factors = per_axis("zoom", zoom, x.ndim)
    if (factors < 0).any():
        raise ValueError(f"zoom={zoom} must not be negative")
    out = as_output(output, x, tuple(round(length) for length in (factors * x.shape).tolist()))
    if grid_mode and mode in ("constant", "wrap"):
        advice = f"It is recommended to use mode = grid-{mode} instead of {mode} when grid_mode is True."
        warnings.warn(advice, stacklevel=2)
    if prefilter and (factors == 1).all():
        out[...] = x
        return out
    return params.zoom(x, out, bool(grid_mode))


def affine_transform(
    input: ArrayLike,
    matrix: ArrayLike,
    offset: Sequence[float] | float = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> NDArray[Any]:
    """As `scipy.ndimage.affine_transform`: output ``o`` samples ``matrix @ o + offset``, with no antialiasing."""
    x, params, given = as_input(input), Interpolation.checked(order, mode, cval, prefilter), np.asarray(matrix, float)
    shape = (output if isinstance(output, np.ndarray) else x).shape if output_shape is None else tuple(output_shape)
    rank, given = x.ndim, np.diag(given) if given.ndim == 1 else given
    if given.shape in ((rank, rank + 1), (rank + 1, rank + 1)) and len(shape) == rank:
        if len(given) > rank and given[rank].tolist() != [0] * rank + [1]:
            raise ValueError(f"matrix ends in the row {given[rank]}: it needs zeros and a one")
        given, offset = given[:rank, :rank], given[:rank, rank].tolist()
    if given.shape != (rank, len(shape)) or not np.isfinite(given).all():
        raise ValueError(f"matrix has shape {given.shape}: give finite numbers in the shape {(rank, len(shape))}")
    shifts, out = per_axis("offset", offset, rank), as_output(output, x, shape)
    if len(shape) != rank:
        positions = affine_positions(given, shifts, np.indices(shape, sparse=True))
        return params.at(x, np.array([np.broadcast_to(each, shape) for each in positions]), out)
    if np.ndim(matrix) == 1 and params.is_discontinuous and (steps := given.diagonal()).all():
        # For a diagonal, SciPy shifts first, which rounds differently.
        return params.by_rule(x, lambda grid: [(i + shifts[k] / steps[k]) * steps[k] for k, i in enumerate(grid)], out)
    return params.by_matrix(x, given, shifts, out)


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> NDArray[Any]:
    """As `scipy.ndimage.map_coordinates`: `coordinates` has a row for each axis of the input."""
    x, params, positions = as_input(input), Interpolation.checked(order, mode, cval, prefilter), np.asarray(coordinates)
    if positions.ndim < 2 or len(positions) != x.ndim:
        raise ValueError(f"coordinates has shape {positions.shape}: give an array for each of the {x.ndim} axes")
    if positions.dtype.kind not in "iuf":
        raise TypeError(f"coordinates has type {positions.dtype}: give real numbers")
    return params.at(x, positions, as_output(output, x, positions.shape[1:]))


def shift(
    input: ArrayLike,
    shift: Sequence[float] | float,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> NDArray[Any]:
    """As `scipy.ndimage.shift`."""
    x, params = as_input(input), Interpolation.checked(order, mode, cval, prefilter)
    return params.by_matrix(x, np.eye(x.ndim), -per_axis("shift", shift, x.ndim), as_output(output, x, x.shape))


def rotate(
    input: ArrayLike,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> NDArray[Any]:
    """As `scipy.ndimage.rotate`: by `angle` degrees about the middle of the plane of `axes`."""
    x, params = as_input(input), Interpolation.checked(order, mode, cval, prefilter)
    plane = sorted({int(axis) % x.ndim for axis in axes if axis in range(-x.ndim, x.ndim)})
    if len(plane) != 2 or len(axes) != 2:
        raise ValueError(f"axes={axes} must be two different axes of the input, whose shape is {x.shape}")
    if not math.isfinite(angle):
        raise ValueError(f"angle={angle} must be finite")
    rotation = _rotation(float(angle))
    lengths, shape = np.take(x.shape, plane), list(x.shape)
    size = (np.abs(rotation) @ lengths + 0.5).astype(int) if reshape else lengths
    shape[plane[0]], shape[plane[1]] = size.tolist()
    shifts = (lengths - 1) / 2 - rotation @ ((size - 1) / 2)
    return params.by_matrix(x, rotation, shifts, as_output(output, x, tuple(shape)), tuple(plane))


def _rotation(degrees: float) -> NDArray[np.float64]:
    """As in SciPy, multiples of 90 degrees are exact and only the rest is rounded. That decides ties at 30 or 45."""
    quarters = int(abs(degrees) // 45 + 1) // 2
    rest = math.radians(abs(degrees) - 90 * quarters)
    unit = complex(math.cos(rest), math.sin(rest)) * 1j ** (quarters % 4)
    cosine, sine = unit.real, unit.imag * math.copysign(1, degrees)
    return np.array([[cosine, sine], [-sine, cosine]])
