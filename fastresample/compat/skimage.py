"""`skimage.transform.resize` and `rescale`. scikit-image need not be installed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._ndimage import Interpolation, per_axis

__all__ = ["rescale", "resize"]

_MODES = {
    "constant": "grid-constant",
    "edge": "nearest",
    "symmetric": "reflect",
    "reflect": "mirror",
    "wrap": "grid-wrap",
}


def resize(
    image: ArrayLike,
    output_shape: Iterable[float],
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: Sequence[float] | float | None = None,
) -> NDArray[Any]:
    """As `skimage.transform.resize`: a Gaussian when shrinking, then a spline, with integers scaled to floats."""
    x, wanted = np.asarray(image), tuple(output_shape)
    if len(wanted) < x.ndim - 1:
        raise ValueError(f"output_shape={wanted} is too short for an image of shape {x.shape}")
    x, wanted = x.reshape(x.shape + (1,) * (len(wanted) - x.ndim)), wanted + x.shape[len(wanted) :]
    if x.dtype.kind not in "biuf":
        raise TypeError(f"image has type {x.dtype}: give real numbers")
    if not x.size or not all(0.5 < length < np.inf for length in wanted):
        raise ValueError(f"an image of shape {x.shape} cannot become {wanted}: each length must be 1 or more")
    if mode not in _MODES:
        raise ValueError(f"mode={mode!r} is not known: use one of {', '.join(_MODES)}")
    is_bool, factors = x.dtype == bool, np.divide(x.shape, wanted)
    if anti_aliasing is None:
        anti_aliasing = not is_bool and not (x.dtype.kind in "iu" and order == 0) and bool((factors > 1).any())
    order = int(not is_bool) if order is None else order
    if order not in range(1 if is_bool else 6) or (is_bool and anti_aliasing):
        raise ValueError(f"order={order} must be from 0 to 5. For bools it must be 0, with no anti_aliasing")
    sigmas = np.maximum(factors - 1, 0) / 2
    if anti_aliasing and anti_aliasing_sigma is not None:
        sigmas = per_axis("anti_aliasing_sigma", np.squeeze(anti_aliasing_sigma), x.ndim)
    if (sigmas < 0).any():
        raise ValueError(f"anti_aliasing_sigma={anti_aliasing_sigma} must not be negative")

    x, dtype, gain = _as_computed(x, order, preserve_range, is_linear=mode != "constant" or cval == 0)
    params, blur, source = Interpolation.checked(int(order), _MODES[mode], cval, True), None, x
    out = np.empty([round(n * (1 / factor)) for n, factor in zip(x.shape, factors.tolist(), strict=True)], dtype)
    if anti_aliasing and sigmas.any():
        blur = tuple(sigmas.tolist())
        # One table does both the blur and the spline, unless the spline reaches a border where they do not commute.
        stays_inside = order == 1 and (factors[sigmas > 0] >= 1).all()
        if order == 0 or (mode in ("edge", "constant") and not stays_inside):
            source, blur = params._replace(order=1).zoom(x, np.empty(x.shape, dtype), True, blur), None
    params.zoom(source, out, True, blur)
    if clip and not is_bool:
        _clip(x, out, cval if mode == "constant" else None)
    if gain != 1:
        out *= gain
    return out.view(bool) if is_bool else out


def _as_computed(x: NDArray[Any], order: int, preserve_range: bool, is_linear: bool) -> tuple[NDArray[Any], Any, float]:
    """Returns the source, the result's type, and a factor that is still to be applied."""
    if x.dtype.kind == "f":
        return x, np.promote_types(x.dtype, np.float32), 1
    if order == 0:
        x = x.view(np.uint8) if x.dtype == bool else x
        return x, x.dtype.name, 1
    gain = 1 if preserve_range else 1 / np.iinfo(x.dtype).max
    if preserve_range or (x.dtype.kind == "u" and is_linear):
        return x, np.float64, gain
    return np.maximum(x * gain, -1), np.float64, 1


def _clip(x: NDArray[Any], out: NDArray[Any], cval: float | None) -> None:
    """Clips `out` to the source's range, extended to `cval` if the result has reached it."""
    low, high = np.fmin.reduce(x, None), np.fmax.reduce(x, None)
    if cval is not None and np.fmin.reduce(out, None) <= cval <= np.fmax.reduce(out, None):
        low, high = min(low, out.dtype.type(cval)), max(high, out.dtype.type(cval))
    np.clip(out, low, high, out=out)


def rescale(
    image: ArrayLike,
    scale: Sequence[float] | float,
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: Sequence[float] | float | None = None,
    *,
    channel_axis: int | None = None,
) -> NDArray[Any]:
    """As `skimage.transform.rescale`: `resize` by a factor, or one for each axis but `channel_axis`."""
    x = np.asarray(image) if channel_axis is None else np.moveaxis(np.asarray(image), channel_axis, -1)
    lengths = x.shape if channel_axis is None else x.shape[:-1]
    if np.size(scale) not in (1, len(lengths)):
        raise ValueError(
            f"scale={scale} must be one factor, or one for each of the {len(lengths)} axes that are resized"
        )
    shape = np.maximum(np.round(np.multiply(scale, lengths)), 1).tolist()
    out = resize(x, shape, order, mode, cval, clip, preserve_range, anti_aliasing, anti_aliasing_sigma)
    return out if channel_axis is None else np.moveaxis(out, -1, channel_axis)
