"""`resize`, the main entry point."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy import ndarray

from .._kinds import plain
from .._kinds.apply import apply
from .._ops.resize.boxes import is_stack
from .._ops.resize.options import Resize, ResizeBoxes


def resize(
    x: Any,
    size: Sequence[int] | Mapping[Any, int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | Mapping[Any, float] | float | None = None,
    axes: Sequence[int | str] | int | str | None = None,
    like: str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Any = None,
    window: Sequence[slice] | slice | None = None,
    border: Sequence[str | None] | Mapping[Any, str] | str | None = None,
    fill: Sequence[float] | float = 0,
    alpha: str | None = None,
    linear_light: bool = False,
    nodata: float | None = None,
    min_valid: float = 0.5,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Resize one or more axes of an array or image.

    Parameters
    ----------
    x
        A NumPy, torch, CuPy, dask, zarr or xarray array, a Pillow image, a `Quantized`, or anything
        that NumPy can view. It may be complex. It is never changed.
    size
        The new lengths, in axis order: ``(height, width)`` for an image.
    method
        ``nearest``, ``nearest-exact``, ``linear``, ``cubic``, ``lanczos3``, ``lanczos4``, ``area``,
        ``box``, ``hamming``, ``mks2013``, ``mks2021``, or ``spline2`` to ``spline5``.
    scale
        In place of `size`: one factor, or one for each axis.
    axes
        The axes to resize, as integers or as a layout such as ``"NCHW"``. By default, two lengths
        resize an ``(H, W)`` or ``(H, W, C)`` array.
    like
        Compute what another library would: ``pillow``, ``pillow-12.1``, ``opencv``, ``torch``,
        ``megengine``, ``executorch`` or ``openvino-vpu``.
    antialias
        Widen the filter when shrinking. On by default, unless `like` says otherwise.
    align_corners
        Keep the first and last samples in their places.
    box
        The part of the source to map onto the result: ``(start, stop)`` for each axis. An ``(N, k, 2)`` stack of
        boxes gives a stack of results.
    window
        Compute only this part of the result: a slice for each axis.
    border, fill
        What lies past the edge, by `numpy.pad`'s names: ``edge``, ``symmetric``, ``reflect``, ``wrap``, or
        ``constant`` with `fill`. One name, or one for each axis. `box` may then leave the source.
    alpha
        ``"straight"`` weighs colours by the last channel. With ``"premultiplied"`` or None,
        channels are independent.
    linear_light
        Take the values as sRGB, and average them as light.
    nodata, min_valid
        The value, or NaN, that marks missing samples. They get no weight, and an output is missing
        unless this share of its weight is valid.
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
    stack, box = ((box,), None) if box is not None and is_stack(box) else ((), box)
    fields = (size, method, scale, axes, like, antialias, align_corners, box, window, alpha, linear_light, nodata,
              dtype, border, fill, min_valid, None)  # fmt: skip
    kind = ResizeBoxes if stack else Resize
    if type(x) is ndarray:
        # The named tuple's constructor and `apply` are written in Python, and each would add a tenth to a tiny call.
        return plain.apply(tuple.__new__(kind, fields), x, stack, out, threads, backend)
    return apply(kind(*fields), x, stack, out, threads, backend)
