"""A lazy warp: each block of the result is made from the part of the source that lies under it."""

from __future__ import annotations

import math
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._arrays import Array
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import plain_chunk
from .._core.frozen import Span
from .._ops.resize.seams import spans
from .._ops.warp import maps
from .._ops.warp.options import WarpOptions
from .._run import backends
from .._run.executor import check_threads, run

# A block of tiny chunks would be nearly all overhead.
_LEAST_BLOCK = 64


def warped(x: Any, array: Array, options: WarpOptions, operand: Any, threads: int | None, backend: str | None) -> Any:
    check_threads(threads)
    backends.choose(backend, array.device)
    source = array.describe()
    task = options.resolve(source)
    meta = NumpyArray(np.empty((0,) * x.ndim, x.dtype)).empty((0,) * x.ndim, task.dtype, options.dtype).value
    if not math.prod(task.shape):
        return da.empty(task.shape, dtype=meta.dtype, chunks=-1)
    axes = [line.axis for line in task.lines]
    if task.channel_axis is not None and (len(task.fill) > 1 or options.alpha):
        x = x.rechunk({task.channel_axis: -1})
    is_matrix = options.map in ("affine", "perspective")
    # A block is about a source chunk's image.
    steps = np.abs(operand[:-1, :-1]).max(0) if options.map == "affine" else np.ones(len(axes))
    side = math.prod(x.chunksize[axis] for axis in axes) ** (1 / len(axes))

    def block(window: tuple[Span, ...]) -> Any:
        if len(window) < len(axes):
            line, length = task.lines[len(window)], max(int(side / max(steps[len(window)], 1)), _LEAST_BLOCK)
            parts = spans(line.start, line.start + task.shape[line.axis], length)
            return da.concatenate([block((*window, Span(*part, None))) for part in parts], line.axis)  # type: ignore[no-untyped-call,unused-ignore]
        own = operand if is_matrix else operand[tuple(slice(*span) for span in window)]
        part = options._replace(window=window)
        part_task = part.resolve(source)
        part = part._replace(reads=maps.reads_of(part_task, own), lengths=tuple(line.n for line in task.lines))
        reads = dict(zip(axes, part.reads or (), strict=True))
        samples = x[tuple(slice(*reads.get(axis, (None,))) for axis in range(x.ndim))].rechunk(dict.fromkeys(axes, -1))
        chunks = [(part_task.shape[axis],) if axis in reads else x.chunks[axis] for axis in range(x.ndim)]
        return samples.map_blocks(_Block(part, own, threads or 1, backend), chunks=tuple(chunks), meta=meta)

    return block(())


class _Block:
    """dask would take a tuple or an array among a task's arguments for something of its own."""

    def __init__(self, options: WarpOptions, operand: NDArray[Any], threads: int, backend: str | None) -> None:
        self.options, self.operand, self.threads, self.backend = options, operand, threads, backend

    def __call__(self, samples: Any) -> Any:
        return run(self.options, NumpyArray(plain_chunk(samples)), None, self.threads, self.backend, self.operand)
