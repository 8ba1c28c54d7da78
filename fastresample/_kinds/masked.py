"""The handler for masked arrays, and dask arrays of them. The executor sees a sentinel for each masked sample."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import wrap
from .._arrays.ndarray import NumpyArray
from .._arrays.stored import StoredArray
from .._core.dtypes import COMPONENTS, name_of
from .._core.operation import Task, region_of, replaced
from .._ops.resize.options import Resize
from .._ops.resize.request import working_type
from .._run.executor import run
from .._run.steps import strips
from .plain import compute, for_dtype, parsed, resolved
from .stored import compute_or_defer

# The sentinel is a float32 that no real data holds. It is not NaN, since an unmasked NaN must spread as usual.
_MISSING = float(np.float32(-3.1415927e38))
# This many samples are converted at a time.
_STRIP_SAMPLES = 1 << 18


def apply(operation: Any, x: Any, operands: tuple[Any, ...], out: Any, *run_args: Any) -> Any:
    operation, operands = parsed(operation, operands)
    is_lazy = not isinstance(x, np.ndarray)
    if out is not None and (is_lazy or not isinstance(out, np.ma.MaskedArray)):
        raise TypeError("out would lose the result's mask: give a masked array in memory, or no out")
    ma: Any = np.ma
    if is_lazy:
        from dask.array import ma
    if out is not None and operation.dtype is None:
        operation = replaced(operation, dtype=out.dtype)
    task = resolved(operation, data := wrap(ma.getdata(x)))
    dtype = data.empty((0,) * x.ndim, task.dtype, operation.dtype).value.dtype
    if out is not None:
        shape = tuple(n for axis, n in enumerate(task.shape) if axis not in task.dropped)
        NumpyArray(out.data).check_as_out(data, shape, task.dtype)
    # By default a warp masks what lies outside, whether or not any sample is masked.
    masks_outside = getattr(operation, "fill", 0) is None and bool({"constant", None} & {*np.ravel(operation.border)})
    has_mask, nodata = is_lazy or masks_outside or np.ma.is_masked(x), getattr(operation, "nodata", None)
    if task.mixing != "copy" and (has_mask or nodata is not None):
        result = _with_sentinel(operation, x, task, dtype, operands, *run_args)
    else:
        plain = operation if nodata is not None else replaced(operation, min_valid=0.5)
        values, mask = compute_or_defer(plain, data, operands, None, *run_args), False
        if has_mask:
            mask = compute_or_defer(_for_mask(operation), wrap(ma.getmaskarray(x)), operands, None, *run_args)
        result = ma.masked_array(values, mask)
    if out is not None:
        out[...] = result
        return out
    if not is_lazy and dtype == x.dtype:
        result.fill_value = x.fill_value
    return result


def _for_mask(operation: Any) -> Any:
    """Adapts an operation that only copies samples so that it copies the mask. A fill that is given is not masked."""
    if not str(getattr(operation, "method", "")).lower().startswith("nearest"):
        operation = replaced(operation, method="nearest", like=None, antialias=None, align_corners=False)
    fill = int(getattr(operation, "fill", 0) is None)
    return replaced(operation, dtype=None, nodata=None, min_valid=0.5, fill=fill, alpha=None, linear_light=False)


def _with_sentinel(
    operation: Any, x: Any, task: Task, dtype: np.dtype[Any], operands: tuple[Any, ...], *run_args: Any
) -> Any:
    threads, backend = run_args
    if task.mixing == "vote":
        # The sentinel is the largest id, so that it loses every tie.
        working = np.dtype(f"i{2 * x.itemsize}") if x.itemsize < 8 else x.dtype.newbyteorder("=")
        sentinel = _Sentinel(working, np.iinfo(working).max, None, dtype)
        operation = replaced(operation, fill=sentinel.missing) if getattr(operation, "fill", 0) is None else operation
    else:
        names = name_of(x.dtype), task.dtype
        working = np.result_type(*names) if names[0] in COMPONENTS else np.dtype(working_type(*names))
        missing = complex(_MISSING, _MISSING) if working.kind == "c" else _MISSING
        sentinel = _Sentinel(working, missing, getattr(operation, "nodata", None), dtype)
        operation = replaced(task.with_nodata(missing), dtype=None)
    if not isinstance(x, np.ndarray):
        filled = wrap(x.map_blocks(sentinel.filled, meta=np.empty((0,) * x.ndim, sentinel.working)))
        lazy = compute_or_defer(operation, filled, operands, None, *run_args)
        return lazy.map_blocks(sentinel.masked, meta=np.ma.empty((0,) * x.ndim, dtype))
    filled = StoredArray(_Filled(x, sentinel, x.shape, sentinel.working))
    filled.keeps_jobs = x.size <= _STRIP_SAMPLES
    if operands:
        operation, operands = operation.bind(filled, operands, *run_args)
    result = np.ma.masked_array(np.empty(task.shape, dtype), np.empty(task.shape, bool))
    divisible = [index for index, axis in enumerate(task.grid()) if axis.role != "coupled"]
    count = max(x.size, math.prod(task.shape)) // _STRIP_SAMPLES
    # Strips along an outer axis are the quickest to convert, if it is long enough.
    axis = max(divisible, key=lambda index: min(task.shape[index], count))
    for window in strips(task.shape, axis, count):
        part = run(for_dtype(operation, filled), filled, None, threads, backend, operands, window)
        result[region_of(window)] = sentinel.masked(part)
    return result


class _Sentinel(NamedTuple):
    working: np.dtype[Any]
    missing: Any
    #: Samples that equal the caller's `nodata` are missing too.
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
            # A resize to the same size converts the type in the usual way, with rounding and saturation.
            data = compute(Resize(data.shape[:1], axes=0, dtype=self.dtype), NumpyArray(data), (), None, 1, None)
        return np.ma.masked_array(data.astype(self.dtype, copy=False), mask)


class _Filled(NamedTuple):
    """A masked array with the sentinel filled in. Only the region that a window reads is converted."""

    x: Any
    sentinel: _Sentinel
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, region: Any) -> Any:
        return self.sentinel.filled(self.x[region])
