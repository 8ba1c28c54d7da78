"""`cv2.resize`, its warps and their flags. Does not import OpenCV."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import INTEGERS
from .._kinds.apply import apply
from .._kinds.plain import compute
from .._ops.resize.options import Resize
from .._ops.warp import maps
from .._ops.warp.operation import Warp
from .._ops.warp.sampling import FILTERS, Filter
from .._run.executor import run

__all__ = [
    "BORDER_CONSTANT",
    "BORDER_DEFAULT",
    "BORDER_REFLECT",
    "BORDER_REFLECT101",
    "BORDER_REFLECT_101",
    "BORDER_REPLICATE",
    "BORDER_WRAP",
    "INTER_AREA",
    "INTER_CUBIC",
    "INTER_LANCZOS4",
    "INTER_LINEAR",
    "INTER_LINEAR_EXACT",
    "INTER_NEAREST",
    "INTER_NEAREST_EXACT",
    "WARP_FILL_OUTLIERS",
    "WARP_INVERSE_MAP",
    "WARP_RELATIVE_MAP",
    "remap",
    "resize",
    "warpAffine",
    "warpPerspective",
]

INTER_NEAREST = 0
INTER_LINEAR = 1
INTER_CUBIC = 2
INTER_AREA = 3
INTER_LANCZOS4 = 4
INTER_LINEAR_EXACT = 5
INTER_NEAREST_EXACT = 6
BORDER_CONSTANT = 0
BORDER_REPLICATE = 1
BORDER_REFLECT = 2
BORDER_WRAP = 3
BORDER_REFLECT_101 = BORDER_REFLECT101 = BORDER_DEFAULT = 4
WARP_FILL_OUTLIERS = 8
WARP_INVERSE_MAP = 16
WARP_RELATIVE_MAP = 32

_METHODS = {
    None: "linear",
    INTER_NEAREST: "nearest",
    INTER_LINEAR: "linear",
    INTER_CUBIC: "cubic",
    INTER_AREA: "area",
    INTER_LANCZOS4: "lanczos4",
    INTER_LINEAR_EXACT: "linear-exact",
    INTER_NEAREST_EXACT: "nearest-exact",
}
_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "int16", "float32", "float64")))
_INT64 = np.dtype(np.int64)
_METHOD_BITS = 7
# OpenCV's warps treat INTER_AREA as linear.
_FILTERS = [FILTERS["nearest"], FILTERS["linear"], Filter("cubic", 4, -0.75), FILTERS["linear"], FILTERS["lanczos4"]]
_BORDERS = ("constant", "edge", "symmetric", "wrap", "reflect")
# A fixed-point map has 5 bits of fraction for each coordinate.
_FRACTIONS = 32


def resize(
    src: NDArray[Any],
    dsize: Sequence[int] | None,
    dst: NDArray[Any] | None = None,
    fx: float = 0,
    fy: float = 0,
    interpolation: int = INTER_LINEAR,
) -> NDArray[Any]:
    """Resize an H x W or H x W x C array as OpenCV does.

    Parameters
    ----------
    dsize
        ``(width, height)``. With None or ``(0, 0)``, the factors `fx` and `fy` set the size.
    dst
        Gets the result if it has the result's shape and type. Otherwise a new array is returned.
    interpolation
        One of the ``INTER_*`` flags.

    Examples
    --------
    >>> import numpy as np
    >>> resize(np.zeros((480, 640, 3), np.uint8), (320, 200), interpolation=INTER_AREA).shape
    (200, 320, 3)
    """
    return _resize_on_threads(None, src, dsize, dst, fx, fy, interpolation)


def warpAffine(
    src: NDArray[Any],
    M: Any,
    dsize: Sequence[int] | None,
    dst: NDArray[Any] | None = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Sequence[float] | float = 0,
    hint: int = 0,
) -> NDArray[Any]:
    """Warp by the (2, 3) matrix `M`, which takes ``(x, y)`` in the source to the result, as OpenCV does."""
    return _WarpCall(_as_image(src), dst, flags, borderMode, borderValue, None).by_matrix(M, 2, dsize)


def warpPerspective(
    src: NDArray[Any],
    M: Any,
    dsize: Sequence[int] | None,
    dst: NDArray[Any] | None = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Sequence[float] | float = 0,
    hint: int = 0,
) -> NDArray[Any]:
    """As `warpAffine`, by a (3, 3) matrix."""
    return _WarpCall(_as_image(src), dst, flags, borderMode, borderValue, None).by_matrix(M, 3, dsize)


def remap(
    src: NDArray[Any],
    map1: NDArray[Any],
    map2: NDArray[Any] | None,
    interpolation: int,
    dst: NDArray[Any] | None = None,
    borderMode: int = BORDER_CONSTANT,
    borderValue: Sequence[float] | float = 0,
    hint: int = 0,
) -> NDArray[Any]:
    """Sample at the x in `map1` and the y in `map2`, or at the pairs in `map1`, as OpenCV does."""
    return _WarpCall(_as_image(src), dst, interpolation, borderMode, borderValue, None).by_maps(map1, map2)


def _resize_on_threads(
    threads: int | None, src: Any, dsize: Any, dst: NDArray[Any] | None, fx: float, fy: float, interpolation: int
) -> NDArray[Any]:
    try:
        method = _METHODS[interpolation]
    except (KeyError, TypeError):
        raise ValueError(f"interpolation={interpolation!r} is not known: use an INTER_* flag, from 0 to 6") from None
    image = _as_image(src)
    takes_type = image.dtype in _TYPES or (method == "linear-exact" and image.dtype in (np.int8, np.int32))
    if not (takes_type or method.startswith("nearest")):
        raise TypeError(f"src has type {image.dtype}: use INTER_NEAREST, or pass src.astype(np.float32)")
    size = _size_of(dsize)
    scale = None if size else _scale_of(dsize, fx, fy)
    options = Resize(size, method, scale, (0, 1), "opencv")
    if dst is not None:
        lengths = size or np.rint([n * factor for n, factor in zip(image.shape, scale or (), strict=False)]).tolist()
        if (out := _as_out(dst, (*lengths, *image.shape[2:]), image.dtype)) is not None:
            apply(options, image.copy() if np.may_share_memory(image, out) else image, (), out, threads, None)
            return dst
    return np.ascontiguousarray(apply(options, image, (), None, threads, None))


def _as_image(src: Any) -> NDArray[Any]:
    """Converts `src` as OpenCV's Python bindings do."""
    if not isinstance(src, np.ndarray):
        raise TypeError(f"src is {'None' if src is None else f'a {type(src).__name__}'}: give a NumPy array")
    if src.ndim > 3 or not src.size:
        raise ValueError(f"src has shape {src.shape}: give H x W or H x W x C, with no length of 0")
    image = src if type(src) is np.ndarray else np.asarray(src)
    if not image.dtype.isnative:
        image = image.astype(image.dtype.newbyteorder("="))
    if image.dtype == _INT64:
        # OpenCV's bindings narrow int64 whenever every value fits.
        narrow = image.astype(np.int32)
        if (narrow == image).all():
            image = narrow
    if image.ndim < 2:
        return image.reshape(1, -1)
    return image[:, :, 0] if image.shape[2:] == (1,) else image


def _size_of(dsize: Any) -> tuple[int, int] | None:
    """Returns the height and the width, or None if `dsize` is empty."""
    try:
        width, height = (0, 0) if dsize is None else map(operator.index, dsize)
    except (TypeError, ValueError):
        raise TypeError(f"dsize={dsize!r} must be two integers, (width, height), or None") from None
    return (height, width) if width > 0 and height > 0 else None


def _scale_of(dsize: Any, fx: Any, fy: Any) -> tuple[float, float]:
    try:
        scale = float(fy or 0), float(fx or 0)
    except (TypeError, ValueError):
        raise TypeError(f"fx={fx!r} and fy={fy!r} must be numbers") from None
    if not (0 < scale[0] < np.inf and 0 < scale[1] < np.inf):
        raise ValueError(f"dsize={dsize!r} is empty, so fx={fx!r} and fy={fy!r} must both be positive")
    return scale


class _WarpCall(NamedTuple):
    """The arguments that the three warps share. `image` has been through `_as_image`."""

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
        size = _size_of(dsize) or self.image.shape[:2]
        (a, b, c), (d, e, f), (g, h, i) = matrix.tolist() + [[0.0, 0.0, 1.0]] * (3 - rows)
        by_rows = [[e, d, f], [b, a, c], [h, g, i]]
        maps.check_finite(by_rows)
        if rows == 3 or not self.flags & WARP_INVERSE_MAP:
            by_rows = maps.scaled(by_rows if self.flags & WARP_INVERSE_MAP else _inverse(by_rows, rows == 2))
        options = self._options(size)
        if max_position and not _stays_within(max_position, by_rows, options.size):
            raise ValueError(f"M reaches positions past {max_position}")
        x, out, result = self._arrays(options)
        run(options, x, NumpyArray(out), self.threads, None, (by_rows,))
        return result

    def by_maps(self, first: Any, second: Any) -> NDArray[Any]:
        positions = _positions(np.asarray(first), None if second is None or not np.size(second) else np.asarray(second))
        if self.flags & WARP_RELATIVE_MAP:
            positions = positions + np.moveaxis(np.indices(positions.shape[:2], positions.dtype), 0, -1)
        if self.flags & _METHOD_BITS == INTER_NEAREST:
            # OpenCV rounds a halfway position to the even sample.
            positions = np.rint(positions)
        options = self._options(positions.shape[:2])
        x, out, result = self._arrays(options)
        compute(options._replace(map="positions"), x, (positions,), out, self.threads, None)
        return result

    def _options(self, size: tuple[int, ...]) -> Warp:
        if self.flags & _METHOD_BITS >= len(_FILTERS):
            raise ValueError(f"flags={self.flags} has no method of a warp: use an INTER_* flag from 0 to 4")
        if self.border not in range(len(_BORDERS)):
            raise ValueError(f"borderMode={self.border!r} is not supported: use a BORDER_* constant from 0 to 4")
        method, border = _FILTERS[self.flags & _METHOD_BITS], _BORDERS[self.border]
        return Warp(size, (0, 1), border, self._fill(), None, None, None, method, False, has_horizon=False)

    def _fill(self) -> Any:
        """As in OpenCV, a bare number fills only the first channel, and four values repeat over more channels."""
        if self.value is None or (type(self.value) is int and self.value == 0):
            return 0
        levels = np.ravel(np.asarray(self.value, np.float64))
        if len(levels) > 4:
            raise ValueError(f"borderValue={self.value!r} must have at most four numbers")
        levels = np.resize(np.append(levels, np.zeros(4 - len(levels))), self.image.shape[2:] or 1)
        limits = INTEGERS.get(self.image.dtype.name)
        return tuple((np.nan_to_num(levels).round().clip(*limits) if limits else levels).tolist())

    def _arrays(self, options: Warp) -> tuple[NumpyArray, NDArray[Any], NDArray[Any]]:
        """Returns the source, the array to write to, and the array that the caller gets."""
        image, shape = self.image, (*options.size, *self.image.shape[2:])
        if self.dst is not None and (out := _as_out(self.dst, shape, image.dtype)) is not None:
            return NumpyArray(image.copy() if np.may_share_memory(image, out) else image), out, self.dst
        # OpenCV's other functions can write only to C order, whatever the source's order was.
        out = np.empty(shape, image.dtype)
        return NumpyArray(image), out, out


def _as_out(dst: Any, shape: tuple[Any, ...], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """Returns the view of `dst` to write to, or None if OpenCV would ignore `dst` and allocate."""
    if not isinstance(dst, np.ndarray):
        return None
    out = dst[:, :, 0] if dst.shape[2:] == (1,) else dst
    if out.shape != shape or out.dtype != dtype:
        return None
    if not out.flags.writeable:
        raise ValueError("dst is read-only: give a writable array, or none")
    return out


def _stays_within(limit: float, matrix: maps.Matrix, size: tuple[int, int]) -> bool:
    """Whether all positions are within `limit`. The corners are the extremes, unless the horizon is between them."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    return all(
        max(abs(a * y + b * x + c), abs(d * y + e * x + f)) < limit * math.copysign(1, i) * (g * y + h * x + i)
        for y in (0, size[0] - 1)
        for x in (0, size[1] - 1)
    )


def _determinant(matrix: maps.Matrix) -> float:
    (a, b, c), (d, e, f), (g, h, i) = matrix
    return a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)


def _inverse(matrix: maps.Matrix, is_affine: bool) -> maps.Matrix:
    """Returns the inverse up to a scale. As in OpenCV, a singular matrix gives zeros."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    adjugate = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    return adjugate if _determinant(matrix) else [[0.0] * 3, [0.0] * 3, [0.0, 0.0, float(is_affine)]]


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
