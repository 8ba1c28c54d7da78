"""Runs a warp with checked arguments: any resizes that must come first, and then the warp itself."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._arrays import Array, wrap, wrap_out
from .._arrays.ndarray import NumpyArray
from .._arrays.part import Part
from .._arrays.resized import ResizedArray
from .._core.dtypes import FLOATS, INTEGERS
from .._core.layout import overlap
from .._ops.resize.options import Resize
from .._ops.warp import maps, stages
from .._ops.warp.options import NEAREST, WarpOptions
from .._run.executor import run


def by_matrix(x: Array, options: WarpOptions, given: NDArray[Any], antialias: bool, out: Any, *where: Any) -> Any:
    """`where` is the threads and the backend."""
    return by_square(x, *_typed(x, options, out), maps.square(given), antialias, *where)


def by_stack(x: Array, options: WarpOptions, stack: NDArray[Any], antialias: bool, out: Any, *where: Any) -> Any:
    options, target = _typed(x, options, out)
    task, matrices = options.resolve(x.describe()), list(map(maps.square, stack))
    if len(stack) != x.shape[0] or any(line.axis == 0 for line in task.lines):
        raise ValueError(
            f"x has shape {x.shape}: {len(stack)} matrices need as many entries on a first axis that is not warped"
        )
    if task.channel_axis == 0 and (len(task.fill) > 1 or options.alpha == "straight"):
        raise ValueError("the first axis is channels, which fill or alpha ties together: give one matrix")
    if x.lazy:
        from dask.array import concatenate

        entries = [wrap(cast(Any, x).checked()[k : k + 1]) for k in range(len(stack))]
        parts = [by_square(entries[k], options, None, matrix, antialias, *where) for k, matrix in enumerate(matrices)]
        return concatenate(parts)  # type: ignore[no-untyped-call,unused-ignore]
    target = _target(x, options, target)
    for k, matrix in enumerate(matrices):
        by_square(Part(x, k), options, Part(target, k), matrix, antialias, *where)
    return target.result()


def by_positions(x: Array, options: WarpOptions, positions: Array, out: Any, *where: Any) -> Any:
    if positions.dtype not in (*FLOATS, *INTEGERS):
        raise TypeError(f"positions has type {positions.dtype}: give real numbers")
    if (positions.device, positions.ordinal) != (x.device, x.ordinal):
        raise ValueError(f"positions is on {positions.device} and x on {x.device}: move one")
    name = "float32" if positions.dtype in FLOATS[:3] else "float64"
    if positions.lazy:
        positions = NumpyArray(np.asarray(positions.value))
    is_swapped = positions.device == "cpu" and not np.asarray(positions.view(None)).dtype.isnative
    if positions.dtype != name or is_swapped:
        positions = wrap(run(Resize(positions.shape[:1], axes=0, dtype=name), positions, None, *where))
    options, target = _typed(x, options._replace(map=name), out)
    operand = positions.view(None)
    if target is not None and x.device == "cpu" and overlap(operand, target.view(None)):
        operand = np.array(operand)
    return _sampled(x, x, options, target, operand, *where)


def _typed(x: Array, options: WarpOptions, out: Any) -> tuple[WarpOptions, Array | None]:
    if out is None:
        return options, None
    if x.lazy:
        raise TypeError("out= cannot be used with a dask array, whose result is lazy: call result.store(out)")
    target = cast(Array, wrap_out(out))
    if options.dtype is None and target.dtype != x.dtype:
        options = options._replace(dtype=target.dtype)
    return options, target


def _target(x: Array, options: WarpOptions, given: Array | None) -> Array:
    """For a call whose source is not `x` itself."""
    task = options.resolve(x.describe())
    if given is None:
        return x.empty(task.shape, task.dtype, options.dtype)
    given.check_as_out(x, task.shape, task.dtype)
    if x.in_memory and overlap(x.view(None), given.view(None)):
        raise ValueError("out overlaps x: give an out with memory of its own, or none")
    return given


def by_square(
    x: Array, options: WarpOptions, out: Array | None, matrix: maps.Matrix, antialias: bool, *where: Any
) -> Any:
    source = x
    if not maps.is_affine(matrix):
        size = options.size or tuple(x.shape[axis] for axis in options.axes_of(x.shape)[0])
        return _sampled(x, x, options._replace(map="perspective"), out, np.array(maps.facing(matrix, size)), *where)
    if antialias and options.filter.taps > 1 and max(maps.steps_of(matrix)) > 1 + 1e-9:
        task = options.resolve(x.describe())
        if resize := stages.as_resize(task, matrix):
            return _resized(x, resize, *where).value if x.lazy else run(resize, x, out, *where)
        resizes, matrix = stages.shrinking(task, matrix)
        for resize in resizes:
            source = _resized(source, resize, *where)
    if options.filter.taps > 1 and options.filter.interpolates and source is x and maps.is_whole(matrix):
        options.resolve(x.describe())
        options, matrix = options._replace(filter=NEAREST), [[float(round(value)) for value in row] for row in matrix]
    return _sampled(x, source, options, out, np.array(matrix), *where)


def _resized(x: Array, options: Resize, *where: Any) -> Array:
    if not x.lazy:
        return ResizedArray(x, options, *where)
    from .._dask import graph

    return wrap(graph.resize(cast(Any, x).checked(), x, options, *where))


def _sampled(x: Array, source: Array, options: WarpOptions, out: Array | None, operand: Any, *where: Any) -> Any:
    """`source` stands for `x`, whose kind and type the result has."""
    threads, backend = where
    if source is x and x.in_memory and not options.filter.prefilters:
        return run(options, x, out, threads, backend, operand)
    task = options.resolve(x.describe())
    out = None if x.lazy else _target(x, options, out)
    size = options.size or tuple(line.n for line in task.lines)
    options = options._replace(
        size=size, dtype=task.dtype, axes=options.axes or tuple(line.axis for line in task.lines)
    )
    if options.filter.prefilters:
        resize, lows = stages.coefficients(options.resolve(source.describe()))
        source, options = _resized(source, resize, *where), options._replace(lows=lows)
    if source.lazy:
        from .._dask import warps

        return warps.warped(cast(Any, source).checked(), source, options, operand, *where)
    if math.prod(task.shape) and isinstance(operand, np.ndarray):
        options = options._replace(reads=maps.reads_of(options.resolve(source.describe()), operand))
    return run(options, source, out, threads, backend, operand)
