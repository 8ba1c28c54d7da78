"""`resize_labels` and `resize_argmax`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _arrays
from .._ops import argmax
from .._ops.resize import conventions
from .._ops.resize.options import Resize, frozen
from .._run.executor import run
from .kinds import resized


def resize_labels(
    x: Any,
    size: Sequence[int] | Mapping[Any, int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | Mapping[Any, float] | float | None = None,
    axes: Sequence[int | str] | int | str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Sequence[Sequence[float]] | None = None,
    window: Sequence[slice] | slice | None = None,
    border: Sequence[str | None] | Mapping[Any, str] | str | None = None,
    fill: int = 0,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Resize class ids: each output is the id with the most weight under the filter, and the smallest on a tie.

    `x` holds integers or bools. ``area`` is a majority vote that counts partial cells, and ``linear`` gives smooth
    outlines; ``box`` and the nearests work too. The other arguments are those of `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.resize_labels(np.array([7, 7, 2, 9, 4, 4]), 2, "area").tolist()
    [7, 4]
    """
    given = Resize(size, method, scale, axes, conventions.LABELS, antialias, align_corners, box, window)
    return resized(x, given._replace(border=border, fill=fill), out, threads, backend)


def resize_argmax(
    x: Any,
    size: Sequence[int] | Mapping[Any, int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | Mapping[Any, float] | float | None = None,
    axes: Sequence[int | str] | int | str | None = None,
    class_axis: int | str | None = None,
    like: str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Sequence[Sequence[float]] | None = None,
    window: Sequence[slice] | slice | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """``resize(x, ...).argmax(class_axis)``, without the resized scores ever being stored.

    `class_axis` is by default C, or else the only axis that is not resized. `dtype` is by default `out`'s, or else the
    smallest unsigned type that holds every index. The other arguments are those of `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.resize_argmax(np.array([[1.0, 0], [0, 1], [0.8, 0.8]]), 4, axes="CW").tolist()
    [0, 2, 2, 1]
    """
    given = Resize(size, method, scale, axes, like, antialias, align_corners, box, window)
    if _arrays.is_instance(x, "xarray", "DataArray"):
        from . import labelled

        return labelled.best_classes(_best_classes, x, given, class_axis, dtype, out, threads, backend)
    return _best_classes(x, frozen(given), class_axis, dtype, out, threads, backend)


def _best_classes(
    x: Any, options: Resize, class_axis: Any, dtype: Any, out: Any, threads: int | None, backend: str | None
) -> Any:
    x = x.detach() if _arrays.is_instance(x, "torch", "Tensor") else x
    array = _arrays.wrap(np.asarray(x) if _arrays.is_instance(x, "PIL.Image", "Image") else x)
    if array.quantization is not None:
        raise TypeError("x is quantized: give its integer values, which have the same order")
    request = options.resolve(array.describe())
    axis = argmax.class_axis_of(request, options.axes, class_axis)
    before = (slice(None),) * axis
    if array.lazy:
        if out is not None:
            raise TypeError("out= cannot be used with a dask array, whose result is lazy: call result.store(out)")
        from .._dask import graph

        best = axis, argmax.index_type(request.shape[axis], dtype)
        return graph.resize(x, array, options, threads, backend, best)[(*before, 0)]
    if (target := _arrays.wrap_out(out)) is None:
        operation = argmax.BestOf(options, axis, argmax.index_type(request.shape[axis], dtype))
        return run(operation, array, None, threads, backend)[(*before, 0)]
    operation = argmax.BestOf(options, axis, argmax.index_type(request.shape[axis], dtype or target.dtype))
    target.check_as_out(array, request.shape[:axis] + request.shape[axis + 1 :], operation.dtype)
    run(operation, array, _arrays.wrap(out[(*before, None)]), threads, backend)
    return out
