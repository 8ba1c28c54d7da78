"""`cv2.resize`, its warps and their flags. Does not import OpenCV."""

from __future__ import annotations

import operator as _operator
import typing as _typing

import numpy as _np

from .._api.resize import resize as _resize
from ._cv2_warps import Call as _Warp
from ._cv2_warps import as_out as _as_out

if _typing.TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from numpy.typing import NDArray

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
_TYPES = frozenset(map(_np.dtype, ("uint8", "uint16", "int16", "float32", "float64")))
_INT64 = _np.dtype(_np.int64)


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
    return _Warp(_as_image(src), dst, flags, borderMode, borderValue, None).by_matrix(M, 2, dsize)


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
    return _Warp(_as_image(src), dst, flags, borderMode, borderValue, None).by_matrix(M, 3, dsize)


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
    return _Warp(_as_image(src), dst, interpolation, borderMode, borderValue, None).by_maps(map1, map2)


def _resize_on_threads(
    threads: int | None, src: Any, dsize: Any, dst: NDArray[Any] | None, fx: float, fy: float, interpolation: int
) -> NDArray[Any]:
    try:
        method = _METHODS[interpolation]
    except (KeyError, TypeError):
        raise ValueError(f"interpolation={interpolation!r} is not known: use an INTER_* flag, from 0 to 6") from None
    image = _as_image(src)
    takes_type = image.dtype in _TYPES or (method == "linear-exact" and image.dtype in (_np.int8, _np.int32))
    if not (takes_type or method.startswith("nearest")):
        raise TypeError(f"src has type {image.dtype}: use INTER_NEAREST, or pass src.astype(np.float32)")
    size, scale = _size_or_scale(dsize, fx, fy)
    if dst is not None:
        lengths = size or _np.rint([n * factor for n, factor in zip(image.shape, scale or (), strict=False)]).tolist()
        if (out := _as_out(dst, (*lengths, *image.shape[2:]), image.dtype)) is not None:
            source = image.copy() if _np.may_share_memory(image, out) else image
            _resize(source, size, method, scale=scale, axes=(0, 1), like="opencv", out=out, threads=threads)
            return dst
    return _np.ascontiguousarray(_resize(image, size, method, scale=scale, axes=(0, 1), like="opencv", threads=threads))


def _as_image(src: Any) -> NDArray[Any]:
    """`src` as OpenCV's bindings take it."""
    if not isinstance(src, _np.ndarray):
        raise TypeError(f"src is {'None' if src is None else f'a {type(src).__name__}'}: give a NumPy array")
    if src.ndim > 3 or not src.size:
        raise ValueError(f"src has shape {src.shape}: give H x W or H x W x C, with no length of 0")
    image = src if type(src) is _np.ndarray else _np.asarray(src)
    if not image.dtype.isnative:
        image = image.astype(image.dtype.newbyteorder("="))
    if image.dtype == _INT64:
        # OpenCV's bindings narrow int64 whenever every value fits.
        narrow = image.astype(_np.int32)
        if (narrow == image).all():
            image = narrow
    if image.ndim < 2:
        return image.reshape(1, -1)
    return image[:, :, 0] if image.shape[2:] == (1,) else image


def _size_or_scale(dsize: Any, fx: Any, fy: Any) -> tuple[tuple[int, int] | None, tuple[float, float] | None]:
    if dsize is not None:
        try:
            width, height = map(_operator.index, dsize)
        except (TypeError, ValueError):
            raise TypeError(f"dsize={dsize!r} must be two integers, (width, height), or None") from None
        if width > 0 and height > 0:
            return (height, width), None
    try:
        scale = float(fy or 0), float(fx or 0)
    except (TypeError, ValueError):
        raise TypeError(f"fx={fx!r} and fy={fy!r} must be numbers") from None
    if not (0 < scale[0] < _np.inf and 0 < scale[1] < _np.inf):
        raise ValueError(f"dsize={dsize!r} is empty, so fx={fx!r} and fy={fy!r} must both be positive")
    return None, scale
