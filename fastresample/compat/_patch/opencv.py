"""Patches `cv2.resize`, and the warps that OpenCV computes precisely."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..._cpu import threads
from .. import cv2 as ours
from ..cv2 import _METHOD_BITS, _determinant, _WarpCall
from .attributes import intercept

cv2 = import_module("cv2")

_MAX_CHANNELS = 128
# Past this length, OpenCV's float32 positions are too coarse for 8 bits.
_MAX_WARP_LENGTH = 8192
# Far outside the image, OpenCV's positions are just as coarse, and then overflow. Its result for those, or for a NaN,
# depends on the method and the CPU, so such calls go to OpenCV.
_MAX_POSITION = 2 * _MAX_WARP_LENGTH
# OpenCV has separate code for integer ratios. The last trial distinguishes the rules for the nearest sample.
_TRIALS = (((40, 60, 3), (30, 20)), ((40, 60), (23, 17)), ((40, 60, 4), (77, 51)), ((2, 1000), (999, 3)))
# By flag, OpenCV is quicker unless the result's pixels plus `weight` times the source's reach `minimum`.
_MINIMUM_AND_WEIGHT = {
    ours.INTER_NEAREST: (320 * 320, -1 / 32),
    ours.INTER_LINEAR: (200 * 200, -1 / 64),
    ours.INTER_CUBIC: (160 * 160, -1 / 64),
    ours.INTER_AREA: (256 * 256, 1),
    ours.INTER_LANCZOS4: (72 * 72, 0),
    ours.INTER_LINEAR_EXACT: (160 * 160, 0),
    ours.INTER_NEAREST_EXACT: (320 * 320, -1 / 32),
}
# By method and channel count, the pixels from which our warps are quicker. In the other cases they never are.
_MIN_WARP_PIXELS = {(ours.INTER_LINEAR, 3): 384 * 384, **{(ours.INTER_CUBIC, k): 160 * 160 for k in (1, 3, 4)}}


@contextmanager
def installed() -> Iterator[None]:
    precise = frozenset(filter(_warp_agrees, _MIN_WARP_PIXELS))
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
    if interpolation not in flags or type(src) is not np.ndarray or len(shape := src.shape) < 2:
        return None
    (width, height), (minimum, weight) = dsize or (0, 0), _MINIMUM_AND_WEIGHT[interpolation]
    # Starting from a float keeps NumPy's small integers from overflowing.
    pixels, source = 1.0 * width * height or shape[0] * fy * shape[1] * fx, shape[0] * shape[1]
    if pixels + weight * source < minimum:
        return None
    # OpenCV is at its best on four channels, when halving one channel, and in linear and cubic on wider types.
    if (shape[2:] == (4,) and pixels + weight * source < 3 * minimum) or 4 * pixels == source == src.size:
        return None
    if src.itemsize > 1 and interpolation in (ours.INTER_LINEAR, ours.INTER_CUBIC, ours.INTER_LINEAR_EXACT):
        return None
    if src.dtype not in ours._TYPES or src.shape[2:] > (_MAX_CHANNELS,) or not (dst is None or type(dst) is np.ndarray):
        return None
    # A partial last block is the only place where 8-bit results may be off by 1.
    has_blocks = interpolation in (ours.INTER_AREA, ours.INTER_LINEAR_EXACT)
    if has_blocks and (fx or fy) and (src.shape[0] * fy % 1 or src.shape[1] * fx % 1):
        return None
    return ours._resize_on_threads(_threads(), src, dsize, dst, fx, fy, interpolation)


def _threads() -> int:
    return int(min(max(cv2.getNumThreads(), 1), threads.limit()))


def _warp_agrees(kind: tuple[int, int]) -> bool:
    """Older versions round every position to 1/32 of a pixel, and so do newer ones for some types."""
    method, channels = kind
    x = np.random.default_rng(0).integers(0, 256, (20, 24, channels)).astype(np.uint8)
    matrix, grid = np.array([[0.83, 0.31, 0.17], [-0.29, 0.9, 3.1], [1e-3, 0, 1]]), x[..., :1].repeat(2, 2) / 13.1
    calls = {"warpAffine": (matrix[:2], (22, 18), None), "warpPerspective": (matrix, (22, 18), None)}
    return all(
        np.abs(getattr(cv2, name)(x, *given, method) - getattr(ours, name)(x, *given, method).astype(float)).max() <= 1
        for name, given in (calls | {"remap": (grid.astype(np.float32), None)}).items()
    )


def _call(
    precise: frozenset[Any], src: Any, size: Any, dst: Any, flags: Any, border: Any, value: Any, hint: Any
) -> _WarpCall | None:
    """`size` starts with the result's two lengths."""
    if type(src) is not np.ndarray or src.ndim not in (2, 3) or len(size) < 2:
        return None
    kind = flags & _METHOD_BITS, (*src.shape, 1)[2]
    if kind not in precise or 1.0 * size[0] * size[1] < _MIN_WARP_PIXELS[kind] or src.dtype != np.uint8:
        return None
    if max(src.shape) > _MAX_WARP_LENGTH or not (dst is None or type(dst) is np.ndarray) or hint > 1:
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
    call = _call(precise, src, dsize or (), dst, flags, borderMode, borderValue, hint)
    if not (call and type(M) is np.ndarray and M.dtype.kind == "f" and max(dsize) <= _MAX_WARP_LENGTH):
        return None
    # OpenCV's linear perspective is quicker than ours. It goes wrong if M is singular, or too large for float32.
    if rows == 3 and (flags & _METHOD_BITS == ours.INTER_LINEAR or not 1e-30 < abs(_determinant(M.tolist())) < 1e30):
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
    call = _call(precise, src, getattr(map1, "shape", ()), dst, interpolation, borderMode, borderValue, hint)
    maps = (map1,) if map2 is None else (map1, map2)
    if not (call and all(type(one) is np.ndarray and one.dtype == np.float32 for one in maps)):
        return None
    is_near = all(-_MAX_POSITION < one.min() <= one.max() < _MAX_POSITION for one in maps)
    return call.by_maps(map1, map2) if is_near else None
