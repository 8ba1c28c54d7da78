"""A dask array's result is lazy: `tiles` divides the work, and `graph` makes tasks of it."""

from typing import Any

import dask
import dask.array as da
from dask.base import tokenize
from dask.utils import parse_bytes

from ..._core.operation import without_axes
from ..._run import backends
from ..._run.executor import check_threads
from ..plain import for_dtype, parsed
from .graph import TiledLayer, as_array
from .tiles import Grid, Tiler


def defer(operation: Any, x: Any, operands: tuple[Any, ...], out: Any, threads: int | None, backend: str | None) -> Any:
    """Builds the lazy result. `x` is the adapter of a dask array, or of a `Quantized` that holds one."""
    if out is not None:
        raise TypeError("out= cannot be used with a dask array, whose result is lazy: call result.store(out)")
    check_threads(threads)
    backends.choose(backend, x.device)
    source, stored, name = x.describe(), getattr(x, "values", x), operation.operator_name
    if unbound := operands:
        operation, operands = operation.bind(x, operands, threads, backend)
    given, operation = operation, for_dtype(operation, x)
    task = operation.resolve(source)
    meta = stored.empty((0,) * len(task.shape), task.dtype, operation.dtype).value
    if 0 in task.shape:
        return without_axes(da.empty(task.shape, dtype=meta.dtype, chunks=-1), task.dropped)
    if (stack := task.stack) and stack.sources != "own":
        # Each entry reads only its own chunks of the one source.
        calls = [parsed(*call) for call in stack.single_calls(given, task.shape[0], unbound)]
        results = [defer(each, x, own, None, threads, backend) for each, own in calls]
        join: Any = da.stack if stack.sources == "added" else da.concatenate
        return join(results)
    limit = parse_bytes(dask.config.get("array.chunk-size"))
    grid = Grid(operation, operands, source, stored.value.chunks, meta.itemsize, limit)
    # dask already runs a task on each core.
    arguments = operation, source, stored.value.dtype, meta.dtype, stored.other_fills(), stored.nodata, threads or 1
    name += "-" + tokenize(stored.value.name, repr(arguments), operands, limit, backend)
    layer = TiledLayer(name, stored.value.name, grid, Tiler(*arguments, backend))
    return without_axes(as_array(stored.value, layer, meta), task.dropped)
