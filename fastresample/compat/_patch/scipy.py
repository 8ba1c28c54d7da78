"""Patches the functions of `scipy.ndimage` and `scipy.signal` that have drop-ins."""

import math
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

import numpy as np

from .. import scipy as ours
from .attributes import intercept_everywhere
from .ndimage import MIN_SAMPLES, is_finite, is_large_zoom, is_plain, screened

# SciPy needs at least 0.2 ms for this many products of a tap and a sample.
_MIN_PRODUCTS = 1 << 20


def installed() -> AbstractContextManager[None]:
    ndimage, signal = import_module("scipy.ndimage"), import_module("scipy.signal")
    rows = [(ndimage, name, screened(getattr(ours, name), is_large)) for name, is_large in _IS_LARGE.items()]
    return intercept_everywhere(*rows, (signal, "upfirdn", _upfirdn), (signal, "resample_poly", _resample_poly))


def _zoom(
    input: Any, zoom: Any, output: Any = None, order: Any = 3, mode: Any = "constant", *_: Any, **rest: Any
) -> bool:
    if not is_plain(input) or (rest.get("grid_mode") and mode in ("constant", "wrap")):
        return False
    # `len` refuses an iterator, which the original must get unused.
    factor = zoom**input.ndim if isinstance(zoom, (int, float, np.number)) else len(zoom) and math.prod(zoom)
    return is_large_zoom(input.size, input.size * factor, order > 1, mode in ("grid-wrap", "grid-constant"))


def _warp(x: Any, order: Any, shape: Any = None) -> bool:
    outputs = is_plain(x) and order > 0 and (x.size if shape is None else len(shape) and math.prod(shape))
    return bool(outputs >= 2 * MIN_SAMPLES and outputs >= x.size / 4)


_IS_LARGE: dict[str, Any] = {
    "zoom": _zoom,
    "shift": lambda input, shift, output=None, order=3, *_, **__: _warp(input, order),
    "rotate": lambda input, angle, axes=(1, 0), reshape=0, output=None, order=3, *_, **__: (
        len(axes) and _warp(input, order)
    ),
    "affine_transform": lambda input, matrix, offset=0, output_shape=None, output=None, order=3, *_, **__: _warp(
        input, order, output.shape if isinstance(output, np.ndarray) else output_shape
    ),
    "map_coordinates": lambda input, coordinates, *_, **__: _warp(
        input, 1, getattr(next(iter(coordinates), 0), "shape", ())
    ),
}


def _filters_faster(x: Any, taps: int, up: int, down: int, axis: int) -> bool:
    if not (
        is_plain(x) and min(up, down) > 0 and x.size * taps >= 8 * _MIN_PRODUCTS * down and -x.ndim <= axis < x.ndim
    ):
        return False
    # Many signals, or many stretches of one, must share the table of taps.
    n = x.shape[axis]
    is_shared = x.size >= 128 * n or (n * taps >= _MIN_PRODUCTS * down and n >= 64 * max(taps / up, down))
    return bool(is_shared and taps >= 4 * max(up, down) and n > 1 and is_finite(x))


def _upfirdn(h: Any, x: Any, up: Any = 1, down: Any = 1, axis: Any = -1, *rest: Any, **options: Any) -> Any:
    is_served = _filters_faster(x, len(h), up, down, axis) and is_finite(np.asarray(h))
    return ours.upfirdn(h, x, up, down, axis, *rest, **options) if is_served else None


def _resample_poly(
    x: Any,
    up: Any,
    down: Any,
    axis: Any = 0,
    window: Any = ("kaiser", 5.0),
    padtype: Any = "constant",
    cval: Any = None,
) -> Any:
    common, is_given = math.gcd(up, down) or 1, isinstance(window, (list, np.ndarray))
    taps = len(window) if is_given else 20 * max(up, down) // common
    if up == down or not _filters_faster(x, taps, up // common, down // common, axis):
        return None
    # SciPy subtracts the background in the input's own type, where integers may overflow.
    if padtype in ("minimum", "maximum") and x.dtype.kind not in "fc":
        return None
    return ours.resample_poly(x, up, down, axis, window, padtype, cval)
