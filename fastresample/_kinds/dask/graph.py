"""A layer of dask's graph, whose tasks are made only once something asks for them."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import dask.array as da
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import Task, TaskRef

from .tiles import Grid, Tiler


class TiledLayer(Layer):
    """A block's key is ``(name, *block)``. A source chunk's share of it is ``(cut_name, *block, *source chunk)``."""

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
        return sum(1 for _ in self)

    def __contains__(self, key: Any) -> bool:
        spans, rank = self.grid.spans, len(self.grid.spans)
        if not isinstance(key, tuple) or not key or key[0] not in (self.name, self.cut_name):
            return False
        if len(key) <= rank or any(k not in range(len(blocks)) for k, blocks in zip(key[1:], spans, strict=False)):
            return False
        return len(key) == 1 + rank if key[0] == self.name else key in self._cut_keys((self.name, *key[1 : 1 + rank]))

    def __getitem__(self, key: Any) -> Task:
        if key not in self:
            raise KeyError(key)
        grid, rank = self.grid, len(self.grid.spans)
        block, source = grid.block(key[1 : 1 + rank]), key[1 + rank :]
        if key[0] == self.cut_name:
            return Task(key, self.tiler.cut, block, grid.origin(source), TaskRef((self.source_name, *source)))
        if grid.cuts:
            return Task(key, self.tiler.join, block, *map(TaskRef, self._cut_keys(key)))
        sources = list(itertools.product(*block.chunks))
        chunks = (TaskRef((self.source_name, *source)) for source in sources)
        return Task(key, self.tiler.from_chunks, block, tuple(map(grid.origin, sources)), *chunks)

    def _block_keys(self) -> Iterator[Any]:
        return itertools.product([self.name], *(range(len(blocks)) for blocks in self.grid.spans))

    def _cut_keys(self, key: Any) -> list[Any]:
        if key[0] != self.name or not self.grid.cuts:
            return []
        return [(self.cut_name, *key[1:], *source) for source in itertools.product(*self.grid.block(key[1:]).chunks)]


def as_array(x: Any, layer: TiledLayer, meta: Any) -> Any:
    chunks = tuple(tuple(stop - start for start, stop in spans) for spans in layer.grid.spans)
    if not hasattr(x, "expr"):
        graph = HighLevelGraph.from_collections(layer.name, layer, dependencies=[x])
        return da.Array(graph, layer.name, chunks, meta=meta)  # type: ignore[no-untyped-call,unused-ignore]
    # With dask's query planning an array is an expression, and `from_graph` needs all of its tasks at once.
    from dask.array._array_expr._collection import from_graph

    layer.source_name = next(flatten(x.__dask_keys__()))[0]  # type: ignore[no-untyped-call]
    tasks, keys = {**x.__dask_graph__(), **layer}, sorted(layer.get_output_keys())
    return from_graph(tasks, meta, chunks, keys, layer.name)  # type: ignore[no-untyped-call]
