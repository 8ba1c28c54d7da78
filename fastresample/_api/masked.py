"""Masked arrays, and dask arrays of them. The engine sees a value in place of each masked sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import wrap
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import numpy_type
from .._arrays.stored import StoredArray
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._ops.axes import resized_axes
from .._ops.resize.conventions import LABELS
from .._ops.resize.options import Resize
from .._ops.resize.request import Request, working_type
from .._ops.resize.seams import spans
from .._run.executor import run

# A float32 that no data holds. NaN would not do, since one that is not masked is to spread as in any array.
_MISSING = float(np.float32(-3.1415927e38))
_STRIP_SAMPLES = 1 << 18


def resized(resize: Callable[..., Any], x: Any, options: Resize, out: Any, threads: int | None, backend: Any) -> Any:
    is_lazy = not isinstance(x, np.ndarray)
    if out is not None and (is_lazy or not isinstance(out, np.ma.MaskedArray)):
        raise TypeError("out would lose the result's mask: give a masked array in memory, or no out")
    sample = NumpyArray(np.empty((0,) * x.ndim, x.dtype))
    options = options.between(sample, None if out is None else NumpyArray(out.data))
    plain = options._replace(min_valid=0.5) if options.nodata is None else options
    request = plain.resolve(replace(sample.describe(), shape=x.shape))
    dtype = x.dtype if options.dtype is None else numpy_type(options.dtype, request.dtype)
    if out is not None:
        NumpyArray(out.data).check_as_out(sample, request.shape, request.dtype)
    ma: Any = np.ma
    if is_lazy:
        from dask.array import ma

    if (
        request.copies
        or not request.changed_axes()
        or not (is_lazy or np.ma.is_masked(x) or options.nodata is not None)
    ):
        mask_options = Resize(plain.size, "nearest", plain.scale, plain.axes, window=plain.window)
        if request.copies:
            mask_options = plain._replace(
                dtype=None, nodata=None, min_valid=0.5, fill=0, alpha=None, linear_light=False
            )
        data = resize(wrap(ma.getdata(x)), plain, None, threads, backend)
        has_mask = is_lazy or np.ma.is_masked(x)
        result = ma.masked_array(
            data, has_mask and resize(wrap(ma.getmaskarray(x)), mask_options, None, threads, backend)
        )
    else:
        coding, options = _coding(x.dtype, dtype, options)
        if is_lazy:
            filled = wrap(x.map_blocks(coding.filled, meta=np.empty((0,) * x.ndim, coding.working)))
            meta = np.ma.empty((0,) * x.ndim, dtype)
            return resize(filled, options, None, threads, backend).map_blocks(coding.masked, meta=meta)
        filled = StoredArray(_Filled(x, coding, x.shape, coding.working))
        result = np.ma.masked_array(np.empty(request.shape, dtype), np.empty(request.shape, bool))
        for place, window in _strips(request, options):
            result[place] = coding.masked(resize(filled, options._replace(window=window), None, threads, backend))
    if out is not None:
        out[...] = result
        return out
    if not is_lazy and dtype == x.dtype:
        result.fill_value = x.fill_value
    return result


def _strips(request: Request, options: Resize) -> Iterator[tuple[tuple[slice, ...], tuple[Span, ...]]]:
    """The place and the window of each strip of the result. Only one strip's samples are converted at a time."""
    first = request.axes[0]
    strips = max(math.prod(request.source.shape), math.prod(request.shape)) // _STRIP_SAMPLES + 1
    order = resized_axes(options.axes, request.source.shape, len(request.axes), "")[0]
    for start, stop in spans(first.start, first.stop, max(first.m // strips, 1)):
        window = {axis.index: (axis.start, axis.stop) for axis in request.axes} | {first.index: (start, stop)}
        place = (slice(None),) * first.index + (slice(start - first.start, stop - first.start),)
        yield place, tuple(Span(*window[axis], None) for axis in order)


class _Coding(NamedTuple):
    working: np.dtype[Any]
    missing: Any
    #: A value that the caller says is missing too.
    nodata: Any
    dtype: np.dtype[Any]

    def filled(self, part: Any) -> NDArray[Any]:
        data, mask = np.ma.getdata(part), np.ma.getmaskarray(part)
        if self.nodata is not None:
            mask = mask | (data == self.nodata if self.nodata == self.nodata else data != data)
        converted = data.astype(self.working)
        np.copyto(converted, self.missing, where=mask)
        return converted

    def masked(self, part: NDArray[Any]) -> Any:
        mask = part == self.missing
        data = np.where(mask, part.dtype.type(self.nodata or 0), part)
        if part.dtype.kind == "f" and data.size:
            # The engine's conversion rounds and saturates.
            data = run(Resize(data.shape[:1], axes=0, dtype=self.dtype), NumpyArray(data), None, 1, None)
        return np.ma.masked_array(data.astype(self.dtype, copy=False), mask)


def _coding(source: np.dtype[Any], dtype: np.dtype[Any], options: Resize) -> tuple[_Coding, Resize]:
    if options.like is LABELS:
        # The largest id, so that it loses every tie.
        working = np.dtype(f"i{2 * source.itemsize}") if source.itemsize < 8 else source.newbyteorder("=")
        return _Coding(working, np.iinfo(working).max, None, dtype), options
    for name in ("like", "alpha", "linear_light"):
        if getattr(options, name):
            raise ValueError(
                f"{name}={getattr(options, name)!r} would mix in the masked samples: drop it, or fill them"
            )
    working = np.dtype(working_type(name_of(source), name_of(dtype)))
    return _Coding(working, _MISSING, options.nodata, dtype), options._replace(nodata=_MISSING, dtype=None)


class _Filled(NamedTuple):
    """Only what a window reads is converted."""

    x: Any
    coding: _Coding
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, region: Any) -> Any:
        return self.coding.filled(self.x[region])
