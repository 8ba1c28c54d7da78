"""The result of a resize is lazy, and its tasks are made only once something asks for them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import Task, TaskRef
from dask.utils import parse_bytes

from .._arrays import Array
from .._arrays.ndarray import NumpyArray
from .._ops.resize.options import Resize
from .._run import backends
from .._run.executor import check_threads
from .borders import extended
from .tiles import Grid, Tiler


def resize(
    x: Any, array: Array, options: Resize, threads: int | None, backend: str | None, best: tuple[int, str] | None = None
) -> Any:
    """`array` describes the dask array `x`. `best` is the axis and the type of an argmax, which keeps that axis."""
    check_threads(threads)
    backends.choose(backend, array.device)
    request = options.resolve(array.describe())
    meta = NumpyArray(np.empty((0,) * x.ndim, x.dtype)).empty((0,) * x.ndim, request.dtype, options.dtype).value
    class_axis, meta = (best[0], meta.astype(best[1])) if best else (None, meta)
    if 0 in request.shape:
        return da.empty(request.shape, dtype=meta.dtype, chunks=-1)

    limit = parse_bytes(dask.config.get("array.chunk-size"))
    x, origins = extended(x, request)
    grid = Grid(request, x.chunks, origins, meta.itemsize, limit, class_axis)
    # dask already runs a task on each core.
    tiler = Tiler(options, request.source, x.dtype, meta.dtype, threads or 1, backend, class_axis)
    name = "resize-" + tokenize(x.name, repr(options), request.source.quantized, limit, threads, backend, best)
    layer = _ResizeLayer(name, x.name, grid, tiler)
    if hasattr(x, "expr"):
        return _as_expression(x, layer, meta)
    graph = HighLevelGraph.from_collections(name, layer, dependencies=[x])
    return da.Array(graph, name, grid.chunks, meta=meta)  # type: ignore[no-untyped-call,unused-ignore]


def _as_expression(x: Any, layer: _ResizeLayer, meta: Any) -> Any:
    """With dask's query planning, an array is an expression. The one that takes a graph needs all of its tasks."""
    from dask.array._array_expr._collection import from_graph

    layer.source_name = next(flatten(x.__dask_keys__()))[0]  # type: ignore[no-untyped-call]
    tasks, keys = {**x.__dask_graph__(), **layer}, sorted(layer.get_output_keys())
    return from_graph(tasks, meta, layer.grid.chunks, keys, layer.name)  # type: ignore[no-untyped-call]


class _ResizeLayer(Layer):
    """Keys are ``(name, *block)``, and ``(cut_name, *block, *source chunk)`` for what a block is made of."""

    has_legacy_tasks = False

    def __init__(self, name: str, source_name: str, grid: Grid, tiler: Tiler) -> None:
        super().__init__()
        self.name, self.cut_name, self.source_name = name, f"cut-{name}", source_name
        self.grid, self.tiler = grid, tiler

    def is_materialized(self) -> bool:
        return False

    def get_output_keys(self) -> set[Any]:
        return set(self._block_keys())

    def cull(self, keys: set[Any], all_hlg_keys: Collection[Any]) -> tuple[Layer, dict[Any, set[Any]]]:
        tasks = {needed: self[needed] for key in keys if key in self for needed in (key, *self._cut_keys(key))}
        dependencies = {key: set(task.dependencies) for key, task in tasks.items()}
        return MaterializedLayer(tasks, self.annotations, self.collection_annotations), dependencies

    def __iter__(self) -> Iterator[Any]:
        for key in self._block_keys():
            yield key
            yield from self._cut_keys(key)

    def __len__(self) -> int:
        cuts = math.prod(sum(map(len, blocks)) for blocks in self.grid.sources) if self.grid.cuts else 0
        return cuts + math.prod(map(len, self.grid.sources))

    def __contains__(self, key: Any) -> bool:
        sources, rank = self.grid.sources, len(self.grid.sources)
        if not isinstance(key, tuple) or not key or key[0] not in (self.name, self.cut_name):
            return False
        if len(key) <= rank or any(k not in range(len(blocks)) for k, blocks in zip(key[1:], sources, strict=False)):
            return False
        if key[0] == self.name:
            return len(key) == 1 + rank
        pairs = zip(sources, key[1:], key[1 + rank :], strict=False)
        return self.grid.cuts and len(key) == 1 + 2 * rank and all(chunk in blocks[k] for blocks, k, chunk in pairs)

    def __getitem__(self, key: Any) -> Task:
        if key not in self:
            raise KeyError(key)
        grid, rank = self.grid, len(self.grid.sources)
        index, source = key[1 : 1 + rank], key[1 + rank :]
        block = grid.block(index)
        if key[0] == self.cut_name:
            return Task(key, self.tiler.cut, block, grid.origin(source), TaskRef((self.source_name, *source)))
        sources = grid.sources_of(index)
        origins = tuple(map(grid.origin, sources))
        if grid.cuts:
            return Task(key, self.tiler.join, block, origins, *map(TaskRef, self._cut_keys(key)))
        chunks = (TaskRef((self.source_name, *source)) for source in sources)
        return Task(key, self.tiler.cut_and_join, block, origins, *chunks)

    def _block_keys(self) -> Iterator[Any]:
        return itertools.product([self.name], *(range(len(blocks)) for blocks in self.grid.sources))

    def _cut_keys(self, key: Any) -> list[Any]:
        if key[0] != self.name or not self.grid.cuts:
            return []
        return [(self.cut_name, *key[1:], *source) for source in self.grid.sources_of(key[1:])]
