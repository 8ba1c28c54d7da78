"""`scipy.signal`'s polyphase filters, as `upfirdn2d` along one axis."""

import math
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.limits import MAX_FACTOR
from .._kinds.apply import apply
from .._ops.upfirdn import Filter, Upfirdn

_MODES = ("constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line")
_BACKGROUNDS: dict[str, Any] = {"mean": np.mean, "median": np.median, "minimum": np.min, "maximum": np.max}
_WINDOWS: dict[str, Any] = {"boxcar": np.ones, "hann": np.hanning}
_WINDOWS |= {name: getattr(np, name) for name in ("bartlett", "blackman", "hamming", "kaiser")}


def upfirdn(
    h: ArrayLike, x: ArrayLike, up: int = 1, down: int = 1, axis: int = -1, mode: str = "constant", cval: complex = 0
) -> NDArray[Any]:
    """As `scipy.signal.upfirdn`: upsample by `up`, convolve with `h`, and keep every `down`-th sample."""
    x, h, (up, down) = np.asarray(x), np.asarray(h), _factors(int(up), int(down))
    x, axis = _as_floats(x, h.dtype, axis)
    length = max(((x.shape[axis] - 1) * up + h.size - 1) // down + 1, 0)
    return convolve(x, as_filters(h), axis, 0, length, up, down, mode.lower(), cval)


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
) -> NDArray[Any]:
    """As `scipy.signal.resample_poly`: changes the sample rate by ``up / down``, with a zero-phase low-pass filter."""
    x, (up, down) = np.asarray(x), _factors(up, down, reduces=True)
    if padtype not in _MODES and padtype not in _BACKGROUNDS:
        raise ValueError(f"padtype={padtype!r} is not known: use one of {', '.join((*_MODES, *_BACKGROUNDS))}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval={cval} has no effect with padtype={padtype!r}: leave it out")
    if up == down:
        return x.copy()
    if isinstance(window, (str, tuple, int, float, np.number)):
        dtype = x.real.dtype if x.dtype.kind in "fc" else np.dtype(float)
        filters = _low_pass(up, down, dtype, window)
    else:
        h = np.asarray(window) * up
        dtype, filters = h.dtype, as_filters(h)
    given, (x, axis) = x, _as_floats(x, dtype, axis)
    job = filters, axis, (filters[0].shape[0] - 1) // 2, -(-x.shape[axis] * up // down), up, down
    if padtype in _MODES:
        return convolve(x, *job, padtype, cval or 0)
    # Floats round as in SciPy, but integers do not overflow.
    given = given if given.dtype.kind in "fc" else x
    background = _BACKGROUNDS[padtype](given, axis, keepdims=True)
    y = convolve((given - background).astype(x.dtype, copy=False), *job, "constant", 0)
    y += background
    return y


def _factors(up: Any, down: Any, reduces: bool = False) -> tuple[int, int]:
    if up != int(up) or down != int(down) or min(up, down) < 1:
        raise ValueError(f"up={up!r} and down={down!r} must be whole numbers of 1 or more")
    common = math.gcd(int(up), int(down)) if reduces else 1
    if max(up, down) > MAX_FACTOR * common:
        raise ValueError(f"the factors are {up // common} and {down // common}: each must be at most {MAX_FACTOR}")
    return int(up) // common, int(down) // common


def _as_floats(x: NDArray[Any], filter_type: np.dtype[Any], axis: int) -> tuple[NDArray[Any], int]:
    """Returns `x` in the result's type, and the axis counted from the first."""
    dtype = np.result_type(x.dtype, filter_type, np.float32)
    if dtype.name not in ("float32", "float64", "complex64", "complex128"):
        raise TypeError(f"x has type {x.dtype} and the filter has {filter_type}: give numbers of at most 64 bits")
    if axis not in range(-x.ndim, x.ndim):
        raise ValueError(f"axis={axis} is not an axis of x, whose shape is {x.shape}")
    return x.astype(dtype, copy=False), int(axis) % x.ndim


def as_filters(h: NDArray[Any]) -> list[Filter]:
    """Returns the real part of the taps, and the imaginary part if there is one."""
    if h.ndim != 1 or not h.size:
        raise ValueError(f"the filter has shape {h.shape}: give one or more taps on one axis")
    parts = (h.real, h.imag) if h.dtype.kind == "c" and h.imag.any() else (h.real,)
    return [Filter(h.shape, part.astype(float).tobytes()) for part in parts]


@lru_cache(8)
def _low_pass(up: int, down: int, dtype: np.dtype[Any], window: Any) -> list[Filter]:
    """A windowed sinc with ten lobes on each side. Designing it takes as long as filtering seconds of audio."""
    rate = max(up, down)
    name, *params = (
        window if isinstance(window, tuple) else (window,) if isinstance(window, str) else ("kaiser", window)
    )
    if name in _WINDOWS and len(params) == (name == "kaiser"):
        weights = _WINDOWS[name](20 * rate + 1, *params)
    elif find_spec("scipy"):
        weights = import_module("scipy.signal").get_window(window, 20 * rate + 1, fftbins=False)
    else:
        raise ValueError(f"window={window!r} needs SciPy: give the filter's taps, or one of {', '.join(_WINDOWS)}")
    h = weights * np.sinc(np.arange(-10 * rate, 10 * rate + 1) / rate)
    return as_filters((h / h.sum()).astype(dtype) * up)


def convolve(
    x: NDArray[Any], filters: list[Filter], axis: int, start: int, length: int, up: int, down: int, mode: str, cval: Any
) -> NDArray[Any]:
    """Returns `length` samples of the upsampled `x`'s full convolution, from index `start` in steps of `down`."""
    if mode not in _MODES:
        raise ValueError(f"mode={mode!r} is not known: use one of {', '.join(_MODES)}")
    if not x.size:
        return np.zeros((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)
    before, after = filters[0].shape[0] - 1 - start, start + (length - 1) * down + 1 - x.shape[axis] * up
    if mode != "constant" or cval != 0:
        margin = max(before, after, 0) // up + 1
        x, before, after = _extended(x, axis, margin, mode, cval), before - margin * up, after - margin * up
    options = (1, up), (1, down), ((0, 0), (before, after)), False, 1.0, (0, axis + 1)
    parts = [apply(Upfirdn(*options, (_IDENTITY, f)), x[None], (), None, None, None)[0] for f in filters]
    return np.ascontiguousarray(parts[0] + 1j * parts[1] if parts[1:] else parts[0])


def _extended(x: NDArray[Any], axis: int, margin: int, mode: str, cval: Any) -> NDArray[Any]:
    n, widths = x.shape[axis], [(margin, margin) if k == axis else (0, 0) for k in range(x.ndim)]
    names: Any = {"smooth": "edge", "line": "edge", "antisymmetric": "symmetric", "antireflect": "reflect"}
    options: Any = {"constant": {"constant_values": cval}, "antireflect": {"reflect_type": "odd"}}
    padded: NDArray[Any] = np.pad(x, widths, names.get(mode, mode), **options.get(mode, {}))
    x, y, steps = np.moveaxis(x, axis, -1), np.moveaxis(padded, axis, -1), np.arange(1, margin + 1)
    # Each margin is seen from its end of the signal outwards.
    for outside, inside in ((y[..., margin - 1 :: -1], x), (y[..., margin + n :], x[..., ::-1])):
        if mode == "antisymmetric":
            outside[..., (steps - 1) // n % 2 == 0] *= -1
        elif mode in ("smooth", "line") and n > 1:
            span = 1 if mode == "smooth" else n - 1
            outside += (inside[..., :1] - inside[..., span : span + 1]) / span * steps
    return padded


_IDENTITY = as_filters(np.ones(1))[0]
