"""Patches `cv2.resize`, and the warps that OpenCV computes precisely."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np

from ..._cpu import threads
from .. import cv2 as ours
from ..cv2 import _METHOD_BITS, _determinant, _WarpCall
from .attributes import intercept

cv2 = import_module("cv2")

_MAX_CHANNELS = 128
# uint16 is left out, since on a long axis OpenCV's float32 positions are too coarse for 16 bits.
_WARPED_TYPES: tuple[np.dtype[Any], ...] = (np.dtype("uint8"), np.dtype("float32"))
# Past this length, OpenCV's positions are too coarse for 8 bits too.
_MAX_WARP_LENGTH = 8192
# Far outside the image, OpenCV's positions are just as coarse, and then overflow. Its result for those, or for a NaN,
# depends on the method and the CPU, so such calls go to OpenCV.
_MAX_POSITION = 2 * _MAX_WARP_LENGTH
# OpenCV has separate code for integer ratios. The last trial distinguishes the rules for the nearest sample.
_TRIALS = (((40, 60, 3), (30, 20)), ((40, 60), (23, 17)), ((40, 60, 4), (77, 51)), ((2, 1000), (999, 3)))


@contextmanager
def installed() -> Iterator[None]:
    precise = frozenset(filter(_warp_agrees, product((ours.INTER_LINEAR, ours.INTER_CUBIC), _WARPED_TYPES, (1, 3, 4))))
    with ExitStack() as stack:
        stack.enter_context(intercept(cv2, "resize", partial(_resize, frozenset(filter(_agrees, range(7))))))
        for name, rows in (("warpAffine", 2), ("warpPerspective", 3)):
            stack.enter_context(intercept(cv2, name, partial(_warp, precise, rows)))
        stack.enter_context(intercept(cv2, "remap", partial(_remap, precise)))
        yield


def _agrees(flag: int) -> bool:
    """Whether OpenCV matches us for `flag`. Other versions and other CPUs' builds round some methods differently."""
    for shape, size in _TRIALS:
        x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        difference = cv2.resize(x, size, interpolation=flag).astype(int) - ours.resize(x, size, interpolation=flag)
        if np.abs(difference).max() > (flag == ours.INTER_CUBIC):
            return False
    return True


def _resize(
    flags: frozenset[int], src: Any, dsize: Any, dst: Any = None, fx: Any = 0, fy: Any = 0, interpolation: Any = 1
) -> Any:
    if interpolation not in flags or type(src) is not np.ndarray or src.dtype not in ours._TYPES:
        return None
    if src.ndim < 2 or src.shape[2:] > (_MAX_CHANNELS,) or not (dst is None or type(dst) is np.ndarray):
        return None
    # A partial last block is the only place where 8-bit results may be off by 1.
    has_blocks = interpolation in (ours.INTER_AREA, ours.INTER_LINEAR_EXACT)
    if has_blocks and (fx or fy) and (src.shape[0] * fy % 1 or src.shape[1] * fx % 1):
        return None
    return ours._resize_on_threads(_threads(), src, dsize, dst, fx, fy, interpolation)


def _threads() -> int:
    return int(min(max(cv2.getNumThreads(), 1), threads.limit()))


def _warp_agrees(kind: tuple[int, np.dtype[Any], int]) -> bool:
    """Older versions round every position to 1/32 of a pixel, and so do newer ones for some types."""
    method, dtype, channels = kind
    x = np.random.default_rng(0).integers(0, 256, (20, 24, channels)).astype(dtype)
    matrix, grid = np.array([[0.83, 0.31, 0.17], [-0.29, 0.9, 3.1], [1e-3, 0, 1]]), x[..., :1].repeat(2, 2) / 13.1
    calls = {"warpAffine": (matrix[:2], (22, 18), None), "warpPerspective": (matrix, (22, 18), None)}
    return all(
        np.abs(getattr(cv2, name)(x, *given, method) - getattr(ours, name)(x, *given, method).astype(float)).max() <= 1
        for name, given in (calls | {"remap": (grid.astype(np.float32), None)}).items()
    )


def _call(
    precise: frozenset[Any], src: Any, dst: Any, flags: Any, border: Any, value: Any, hint: Any
) -> _WarpCall | None:
    if (
        type(src) is not np.ndarray
        or src.ndim not in (2, 3)
        or not (dst is None or type(dst) is np.ndarray)
        or hint > 1
    ):
        return None
    if (flags & _METHOD_BITS, src.dtype, (*src.shape, 1)[2]) not in precise or max(src.shape) > _MAX_WARP_LENGTH:
        return None
    # From about 16 pixels out, OpenCV's cubic no longer repeats the image.
    if flags & _METHOD_BITS == ours.INTER_CUBIC and border > ours.BORDER_REPLICATE:
        return None
    return _WarpCall(ours._as_image(src), dst, flags, border, value, _threads())


def _warp(
    precise: frozenset[Any],
    rows: int,
    src: Any,
    M: Any,
    dsize: Any,
    dst: Any = None,
    flags: Any = 1,
    borderMode: Any = 0,
    borderValue: Any = 0,
    hint: Any = 0,
) -> Any:
    call = _call(precise, src, dst, flags, borderMode, borderValue, hint)
    is_plain = type(M) is np.ndarray and M.dtype.kind == "f" and max(dsize or (0,)) <= _MAX_WARP_LENGTH
    if not (call and is_plain):
        return None
    # OpenCV's perspectives go wrong when the matrix is singular, or its scale is too much for float32.
    if rows == 3 and (borderMode > ours.BORDER_REPLICATE or not 1e-30 < abs(_determinant(M.tolist())) < 1e30):
        return None
    return call.by_matrix(M, rows, dsize, _MAX_POSITION)


def _remap(
    precise: frozenset[Any],
    src: Any,
    map1: Any,
    map2: Any,
    interpolation: Any,
    dst: Any = None,
    borderMode: Any = 0,
    borderValue: Any = 0,
    hint: Any = 0,
) -> Any:
    call = _call(precise, src, dst, interpolation, borderMode, borderValue, hint)
    maps = (map1,) if map2 is None else (map1, map2)
    if not (call and all(type(one) is np.ndarray and one.dtype == np.float32 for one in maps)):
        return None
    is_near = all(-_MAX_POSITION < one.min() <= one.max() < _MAX_POSITION for one in maps)
    return call.by_maps(map1, map2) if is_near else None
