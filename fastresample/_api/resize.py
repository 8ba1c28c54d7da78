"""`resize`, the main entry point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from numpy import ndarray

from .._arrays import Array, is_instance, wrap, wrap_out
from .._arrays.stored import StoredArray
from .._core.frozen import freeze
from .._ops.resize.options import Resize, frozen
from .._run.executor import run


def resize(
    x: Any,
    size: Sequence[int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | float | None = None,
    axes: Sequence[int] | int | str | None = None,
    like: str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Sequence[Sequence[float]] | None = None,
    window: Sequence[slice] | slice | None = None,
    alpha: str | None = None,
    linear_light: bool = False,
    nodata: float | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Resize one or more axes of an array or image.

    Parameters
    ----------
    x
        A NumPy, torch, CuPy, dask or zarr array, a Pillow image, a `Quantized`, or anything that
        NumPy can view. It is never changed.
    size
        The new lengths, in axis order: ``(height, width)`` for an image.
    method
        ``nearest``, ``nearest-exact``, ``linear``, ``cubic``, ``lanczos3``, ``lanczos4``, ``area``,
        ``box``, ``hamming``, ``mks2013`` or ``mks2021``.
    scale
        In place of `size`: one factor, or one for each axis.
    axes
        The axes to resize, as integers or as a layout such as ``"NCHW"``. By default the leading
        ones, with at most one more for channels.
    like
        Compute what another library would: ``pillow``, ``pillow-12.1``, ``opencv``, ``torch``,
        ``megengine``, ``executorch`` or ``openvino-vpu``.
    antialias
        Widen the filter when shrinking. On by default, unless `like` says otherwise.
    align_corners
        Keep the first and last samples in their places.
    box
        The part of the source to map onto the result: ``(start, stop)`` for each axis.
    window
        Compute only this part of the result: a slice for each axis.
    alpha
        ``"straight"`` weighs colours by the last channel. With ``"premultiplied"`` or None,
        channels are independent.
    linear_light
        Take the values as sRGB, and average them as light.
    nodata
        The value, or NaN, that marks missing samples. They get no weight.
    dtype
        The result's type. Values are converted, never rescaled.
    out
        Write the result here, and return it.
    threads, backend
        Override the thread count, or the backend that the array's device implies.

    Returns
    -------
    The same kind of thing as `x`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.resize(np.zeros((480, 640, 3), np.uint8), (224, 224), "cubic").shape
    (224, 224, 3)
    >>> fr.resize(np.array([0, 1000], np.uint16), 4).tolist()
    [0, 250, 750, 1000]
    """
    given = size, method, scale, axes, like, antialias, align_corners, box, window, alpha, linear_light, nodata, dtype
    if type(x) is not ndarray and is_instance(x, "torch", "Tensor"):
        from .. import _torch

        return _torch.resize(x, given, out, threads, backend)
    array, options = wrap(x), frozen(given)
    if not array.in_memory:
        return _resize_unread(array, options, out, threads, backend)
    if out is not None:
        options = options.between(array, out := wrap_out(out))
    return run(options, array, out, threads, backend)


def _resize_unread(x: Array, options: Resize, out: Any, threads: int | None, backend: str | None) -> Any:
    """For images, and for arrays that are stored or lazy."""
    if is_instance(x.value, "PIL.Image", "Image"):
        from .images import resize_image

        return resize_image(cast(Any, x), options, out, threads, backend)
    if isinstance(x, StoredArray):
        options = _skipping_fills(x, options, out)
    if not x.lazy:
        return run(options.between(x, out := wrap_out(out)), x, out, threads, backend)
    if out is not None:
        raise TypeError("out= cannot be used with a dask array, whose result is lazy: call result.store(out)")
    from .._dask import graph

    if x.quantization is None:
        return graph.resize(x.value, x, options, threads, backend)
    return replace(x.value, values=graph.resize(x.value.values, x, options, threads, backend))


def _skipping_fills(x: StoredArray, options: Resize, out: Any) -> Resize:
    can_skip = options.like is None and options.alpha is None and not options.linear_light
    if x.fills and options.nodata is None and can_skip and out is None and options.dtype is None:
        options = options._replace(nodata=freeze(x.fills[0]))
    x.nodata = options.nodata
    if str(options.method).lower().startswith("nearest"):
        # A copy mixes nothing.
        x.fills = []
    return options
