"""The handler for stored and lazy arrays, whose attributes may name a fill value."""

from typing import Any, cast

from .._arrays import wrap
from .._arrays.stored import StoredArray
from .._core.frozen import freeze
from .plain import compute, parsed, resolved


def apply(operation: Any, x: Any, operands: tuple[Any, ...], *rest: Any) -> Any:
    operation, operands = parsed(operation, operands)
    return skipping_fills(operation, cast(StoredArray, wrap(x)), operands, *rest)


def skipping_fills(operation: Any, x: StoredArray, operands: tuple[Any, ...], out: Any, *run_args: Any) -> Any:
    """Uses the fill value as `nodata` if the operation can. Otherwise a call that would mix one in is refused."""
    task = resolved(operation, x)
    dtype = task.dtype if out is None or operation.dtype is not None else getattr(out, "dtype", task.dtype)
    # A copy mixes nothing, and in a vote the fill value is an id like any other.
    x.nodata, x.mixes = getattr(operation, "nodata", None), task.mixing == "sum"
    if x.fills and x.nodata is None:
        x.nodata = None if x.mixes else x.fills[0]
        try:
            if x.result_can_hold(x.fills[0], dtype):
                operation, x.nodata = task.with_nodata(freeze(x.fills[0])), x.fills[0]
        except ValueError:
            operation = task.with_missing_outside(freeze(x.fills[0])) or operation
    return compute_or_defer(operation, x, operands, out, *run_args)


def compute_or_defer(operation: Any, x: Any, operands: tuple[Any, ...], *rest: Any) -> Any:
    if not x.lazy:
        return compute(operation, x, operands, *rest)
    from . import dask

    return dask.defer(operation, x, operands, *rest)
