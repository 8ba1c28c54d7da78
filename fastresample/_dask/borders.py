"""A wrapped or constant border, as further lazy chunks."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np

from .._ops.resize.request import Request
from .._ops.resize.seams import run_of


def extended(x: Any, request: Request) -> tuple[Any, list[int]]:
    """An array with every position that the request reads, and the position of its first sample on each axis."""
    origins = [0] * x.ndim
    for axis in request.axes:
        if not axis.reads_outside:
            continue
        _, _, low, high = run_of(request, axis, axis.start, axis.stop)
        before, n = (slice(None),) * axis.index, axis.n
        if axis.border == "wrap":
            starts = range(low - low % n, high, n)
            parts = [x[(*before, slice(max(low - start, 0), high - start))] for start in starts]
        else:
            lengths = min(high, 0) - low, high - max(low, n)
            first, last = ([_filled(x, request, axis.index, length)] if length > 0 else [] for length in lengths)
            parts = first + ([x[(*before, slice(max(low, 0), high))]] if low < n and high > 0 else []) + last
        x, origins[axis.index] = da.concatenate(parts, axis.index), low  # type: ignore[no-untyped-call,unused-ignore]
    return x, origins


def _filled(x: Any, request: Request, axis: int, length: int) -> Any:
    shape, chunks = list(x.shape), list(x.chunks)
    shape[axis], chunks[axis] = length, max(chunks[axis])
    levels = np.array(request.fill, x.dtype).reshape([-1 if k == request.channel_axis else 1 for k in range(x.ndim)])
    return da.zeros(tuple(shape), dtype=x.dtype, chunks=tuple(chunks)) + levels
