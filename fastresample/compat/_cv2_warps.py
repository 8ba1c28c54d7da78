"""OpenCV's warps in our terms: x comes last, and the map goes from the result to the source."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import INTEGERS
from .._kinds.plain import compute
from .._ops.warp import maps
from .._ops.warp.operation import Warp
from .._ops.warp.sampling import FILTERS, Filter
from .._run.executor import run

INVERSE_MAP, RELATIVE_MAP, METHOD_BITS = 16, 32, 7
NEAREST, LINEAR, CUBIC, AREA = range(4)
# A warp takes INTER_AREA for linear.
_FILTERS = [FILTERS["nearest"], FILTERS["linear"], Filter("cubic", 4, -0.75), FILTERS["linear"], FILTERS["lanczos4"]]
_BORDERS = ("constant", "edge", "symmetric", "wrap", "reflect")
# A fixed-point map has 5 bits of fraction for each coordinate.
_FRACTIONS = 32


class Call(NamedTuple):
    """What the three warps have in common. `image` has been through the bindings' rules."""

    image: NDArray[Any]
    dst: Any
    flags: int
    border: int
    value: Any
    threads: int | None

    def by_matrix(self, given: Any, rows: int, dsize: Any, max_position: float | None = None) -> NDArray[Any]:
        matrix = np.asarray(given, np.float64)
        if matrix.shape != (rows, 3):
            raise ValueError(f"M has shape {matrix.shape}: give ({rows}, 3)")
        try:
            width, height = (0, 0) if dsize is None else map(operator.index, dsize)
        except (TypeError, ValueError):
            raise TypeError(f"dsize={dsize!r} must be two integers, (width, height)") from None
        (a, b, c), (d, e, f), (g, h, i) = matrix.tolist() + [[0.0, 0.0, 1.0]] * (3 - rows)
        by_rows = [[e, d, f], [b, a, c], [h, g, i]]
        maps.check_finite(by_rows)
        if rows == 3 or not self.flags & INVERSE_MAP:
            by_rows = maps.scaled(by_rows if self.flags & INVERSE_MAP else _inverse(by_rows, rows == 2))
        options = self._options((height, width) if width > 0 and height > 0 else self.image.shape[:2])
        if max_position and not _stays_within(max_position, by_rows, options.size):
            raise ValueError(f"M reaches positions past {max_position}")
        x, out, result = self._arrays(options)
        run(options, x, NumpyArray(out), self.threads, None, (by_rows,))
        return result

    def by_maps(self, first: Any, second: Any) -> NDArray[Any]:
        positions = _positions(np.asarray(first), None if second is None or not np.size(second) else np.asarray(second))
        if self.flags & RELATIVE_MAP:
            positions = positions + np.moveaxis(np.indices(positions.shape[:2], positions.dtype), 0, -1)
        if self.flags & METHOD_BITS == NEAREST:
            # Halves go to the even sample.
            positions = np.rint(positions)
        options = self._options(positions.shape[:2])
        x, out, result = self._arrays(options)
        compute(options._replace(map="positions"), x, (positions,), out, self.threads, None)
        return result

    def _options(self, size: tuple[int, ...]) -> Warp:
        if self.flags & METHOD_BITS >= len(_FILTERS):
            raise ValueError(f"flags={self.flags} has no method of a warp: use an INTER_* flag from 0 to 4")
        if self.border not in range(len(_BORDERS)):
            raise ValueError(f"borderMode={self.border!r} is not supported: use a BORDER_* constant from 0 to 4")
        method, border = _FILTERS[self.flags & METHOD_BITS], _BORDERS[self.border]
        return Warp(size, (0, 1), border, self._fill(), None, None, None, method, False, has_horizon=False)

    def _fill(self) -> Any:
        """A bare number fills only the first channel, and four serve any more in turn."""
        if self.value is None or (type(self.value) is int and self.value == 0):
            return 0
        levels = np.ravel(np.asarray(self.value, np.float64))
        if len(levels) > 4:
            raise ValueError(f"borderValue={self.value!r} must have at most four numbers")
        levels = np.resize(np.append(levels, np.zeros(4 - len(levels))), self.image.shape[2:] or 1)
        limits = INTEGERS.get(self.image.dtype.name)
        return tuple((np.nan_to_num(levels).round().clip(*limits) if limits else levels).tolist())

    def _arrays(self, options: Warp) -> tuple[NumpyArray, NDArray[Any], NDArray[Any]]:
        """The source, the array to write to, and the one to return."""
        image, shape = self.image, (*options.size, *self.image.shape[2:])
        if (out := as_out(self.dst, shape, image.dtype)) is not None:
            return NumpyArray(image.copy() if np.may_share_memory(image, out) else image), out, self.dst
        # OpenCV's other functions can write only to C order, whatever the source's order was.
        out = np.empty(shape, image.dtype)
        return NumpyArray(image), out, out


def as_out(dst: Any, shape: tuple[Any, ...], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """The view of `dst` to write to, or None if OpenCV would leave it alone and allocate."""
    if not isinstance(dst, np.ndarray):
        return None
    out = dst[:, :, 0] if dst.shape[2:] == (1,) else dst
    if out.shape != shape or out.dtype != dtype:
        return None
    if not out.flags.writeable:
        raise ValueError("dst is read-only: give a writable array, or none")
    return out


def _stays_within(limit: float, matrix: maps.Matrix, size: tuple[int, int]) -> bool:
    """The corners have the extreme positions, unless the horizon passes between them."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    return all(
        max(abs(a * y + b * x + c), abs(d * y + e * x + f)) < limit * math.copysign(1, i) * (g * y + h * x + i)
        for y in (0, size[0] - 1)
        for x in (0, size[1] - 1)
    )


def determinant(matrix: maps.Matrix) -> float:
    (a, b, c), (d, e, f), (g, h, i) = matrix
    return a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)


def _inverse(matrix: maps.Matrix, is_affine: bool) -> maps.Matrix:
    """That of a singular matrix is zeros."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    adjugate = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    return adjugate if determinant(matrix) else [[0.0] * 3, [0.0] * 3, [0.0, 0.0, float(is_affine)]]


def _positions(first: NDArray[Any], second: NDArray[Any] | None) -> NDArray[Any]:
    if first.ndim == 3 and first.shape[2] == 2 and second is None:
        return first[..., ::-1]
    if first.ndim == 3 and first.shape[2] == 2 and second is not None and second.shape == first.shape[:2]:
        if first.dtype == np.int16 and second.dtype.kind in "iu":
            parts = np.stack(np.divmod(second % _FRACTIONS**2, _FRACTIONS), -1)
            return np.asarray(first[..., ::-1] + parts.astype(np.float32) / _FRACTIONS)
    elif second is not None and first.shape == second.shape and first.shape[2:] in ((), (1,)) and first.ndim > 1:
        return np.moveaxis(np.stack([second, first]).reshape(2, *first.shape[:2]), 0, -1)
    raise ValueError("map1 and map2 must be x and y, or map1 must hold both, or they must come from convertMaps")
