"""Sends each kind of array, but a tensor that torch is following, on its way."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._arrays import Array, is_instance, wrap, wrap_out
from .._arrays.stored import StoredArray
from .._core.frozen import freeze
from .._ops.resize.conventions import LABELS
from .._ops.resize.options import Resize, frozen
from .._quantized import Quantized
from .._run.executor import run


def resized(x: Any, given: tuple[Any, ...], out: Any, threads: int | None, backend: str | None) -> Any:
    """`given` are the fields of `Resize`, as the caller gave them."""
    if is_instance(x, "xarray", "DataArray"):
        from . import labelled

        options, data = labelled.positional(x, Resize(*given)), labelled.samples_of(x)
        options, target = frozen(options), out.data if is_instance(out, "xarray", "DataArray") else out
        if out is not None and not is_instance(target, "numpy", "ndarray"):
            raise TypeError(f"out is a {type(target).__name__}: give a NumPy array, or a DataArray that holds one")
        array = wrap(data)
        if isinstance(array, StoredArray):
            options = _skipping_fills(array, array.take_fills(labelled.fills_of(x)), options, target)
        result = _resized(array, options, target, threads, backend)
        return labelled.like(x, result, options) if out is None else out
    if is_instance(x, "xarray", "Dataset"):
        wrap(x)
    options = frozen(given)
    if is_instance(getattr(x, "_meta", x), "numpy.ma", "MaskedArray"):
        from . import masked

        return masked.resized(_resized, x, options, out, threads, backend)
    if isinstance(array := wrap(x), StoredArray):
        options = _skipping_fills(array, array.fills, options, out)
    return _resized(array, options, out, threads, backend)


def _resized(x: Array, options: Resize, out: Any, threads: int | None, backend: str | None) -> Any:
    if is_instance(x.value, "PIL.Image", "Image"):
        from .images import resize_image

        return resize_image(cast(Any, x), options, out, threads, backend)
    if not x.lazy:
        return run(options.between(x, out := wrap_out(out)), x, out, threads, backend)
    if out is not None:
        raise TypeError("out= cannot be used with a dask array, whose result is lazy: call result.store(out)")
    from .._dask import graph

    if x.quantization is None:
        return graph.resize(cast(Any, x).checked(), x, options, threads, backend)
    return replace(x.value, values=graph.resize(x.value.values, x, options, threads, backend))


def _skipping_fills(x: StoredArray, fills: list[Any], options: Resize, out: Any) -> Resize:
    can_skip = options.like is None and options.alpha is None and not options.linear_light
    if fills and options.nodata is None and can_skip:
        dtype = options.dtype if out is None or options.dtype is not None else getattr(out, "dtype", None)
        if dtype is None or x.can_give(fills[0], dtype):
            options = options._replace(nodata=freeze(fills[0]))
    x.nodata = options.nodata
    if str(options.method).lower().startswith("nearest") or options.like is LABELS:
        # A copy mixes nothing, and in a vote the fill is an id like any other.
        x.fills = []
    return options


def stored_fill(x: Any, border: Any, fill: Any) -> Any:
    """`fill` is a real value, which a quantized array stores otherwise: its zero lies at the zero point."""
    if not (isinstance(x, Quantized) or getattr(x, "is_quantized", False)) or "constant" not in np.ravel(border):
        return fill
    scale, zero_point = cast(Any, wrap(x)).quantization
    return (np.round(np.divide(fill, float(scale))) + int(zero_point)).tolist()
