"""`resize`, the main entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays
from ._arguments import Resize
from ._execute import check_threads
from ._frozen import freeze_options
from ._resize_ndarray import resize_ndarray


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
    options = size, method, scale, axes, like, antialias, align_corners, box, window, alpha, linear_light, nodata, dtype
    if type(x) is np.ndarray and out is None and backend is None:
        if threads is not None:
            check_threads(threads)
        return resize_ndarray(x, options, threads)
    if _arrays.is_instance(x, "torch", "Tensor"):
        from . import _torch

        return _torch.resize(x, size, options[1:], out, threads, backend)
    return _arrays.wrap(x).resize(Resize(*freeze_options(options)), out, threads, backend)
