"""Fills a batch: one job for each image, all run in one parallel region."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import numpy_type
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._core.layout import overlap
from .._core.operation import Region, Source
from .._ops.resize.options import Resize
from .._ops.resize.request import Request
from .._run.executor import run_batch
from .._tables import edits
from ..plan import Pass, Plan, Resample, Select
from .geometry import Placement
from .images import Pixels, colours
from .recipe import Recipe, Size

_CHANNEL_AXIS = 2


class Filler:
    """Runs a recipe. Results are handled as unsigned integers, since a lookup only moves their bits."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.dtype = name_of(recipe.dtype)
        self.gives_tensors = str(recipe.dtype).startswith("torch.")
        self.storage = recipe.dtype if self.gives_tensors else numpy_type(self.dtype, self.dtype)
        table = recipe.lookup()
        self.lookup = table.view(f"u{table.itemsize}")
        self.black = self.lookup[:, 0]
        self.padding = (
            np.zeros_like(self.black) if recipe.pad_value is None else self.lookup[range(len(table)), recipe.pad_value]
        )
        #: For channels in their own order, and reversed.
        self.tables = (None, None) if self.dtype == "uint8" else (table.tobytes(), table[::-1].tobytes())

    def run(self, images: Sequence[Any], canvas: Size, placements: Sequence[Placement], out: Any) -> Any:
        sources = [
            colours(image, rows.taken, columns.taken, self.recipe)
            for image, (rows, columns) in zip(images, placements, strict=True)
        ]
        is_planar = self.recipe.layout == "NCHW"
        shape = (len(images), len(self.lookup), *canvas) if is_planar else (len(images), *canvas, len(self.lookup))
        if out is not None:
            batch = self._checked(out, shape, [source for source, _ in sources])
        elif self.gives_tensors:
            out = sys.modules["torch"].empty(shape, dtype=self.storage, device="cpu")
            batch = np.asarray(_arrays.wrap(out).view(None))
        else:
            out = batch = np.empty(shape, self.storage)
        batch = batch.view(self.lookup.dtype)
        if is_planar:
            batch = batch.transpose(0, 2, 3, 1)

        work = [self._work(*sources[index], batch[index], placement) for index, placement in enumerate(placements)]
        run_batch(work, self.recipe.threads)
        for index, (rows, columns) in enumerate(placements):
            if work[index][2].shape[:2] != canvas:
                _fill_around(batch[index], rows.content, columns.content, rows.frame, columns.frame, self.black)
                _fill_around(batch[index], rows.frame, columns.frame, slice(None), slice(None), self.padding)
        return out

    def _checked(self, out: Any, shape: tuple[int, ...], sources: Sequence[Pixels]) -> NDArray[Any]:
        target = cast(_arrays.Array, _arrays.wrap_out(out))
        target.check_as_out(NumpyArray(sources[0]), shape, self.dtype)
        batch = np.asarray(target.view(None))
        if not batch.dtype.isnative:
            raise TypeError(f"out has type {batch.dtype}: give one in this machine's byte order")
        if any(overlap(source, batch) for source in sources):
            raise ValueError("out overlaps an image: give an out with memory of its own, or none")
        return batch

    def _work(self, source: Pixels, is_reversed: bool, slot: NDArray[Any], placement: Placement) -> tuple[Any, ...]:
        """The operation for one image, what it reads and what it writes. Flips and channel order are strides."""
        rows, columns = placement
        target = slot[rows.content, columns.content]
        if columns.flipped or is_reversed:
            target = target[:, :: -1 if columns.flipped else 1, :: -1 if is_reversed else 1]
        recipe, size = self.recipe, (rows.length, columns.length)
        window = Span(rows.window.start, rows.window.stop, None), Span(columns.window.start, columns.window.stop, None)
        options = Resize(size, recipe.method, None, "HWC", recipe.like, recipe.antialias, False, None, window)
        written, table = NumpyArray(target), self.tables[is_reversed]
        return _Normalised(options, table, written.dtype) if table else options, NumpyArray(source), written


class _Normalised(NamedTuple):
    """A resize of uint8 whose results go through a table of `dtype` for each channel."""

    options: Resize
    table: bytes
    dtype: str

    def resolve(self, source: Source) -> _Task:
        request = self.options.resolve(source)
        return _Task(request, np.frombuffer(self.table, self.dtype).reshape(-1, 256), request.shape, self.dtype)


class _Task(NamedTuple):
    request: Request
    lookup: NDArray[Any]
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[Region, Plan]:
        region, plan = self.request.plan()
        if isinstance(plan, Select):
            copies = tuple(Pass(axis, edits.unit(index, np.int32), "uint8") for axis, index in plan.indices.items())
            plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
        assert isinstance(plan, Resample)
        plan.lookup, plan.channel_axis = self.lookup, _CHANNEL_AXIS
        return region, plan


def _fill_around(
    slot: NDArray[Any], rows: slice, columns: slice, outer_rows: slice, outer_columns: slice, colour: NDArray[Any]
) -> None:
    """Paints what lies in the outer rectangle and not in the inner one."""
    slot[outer_rows.start : rows.start, outer_columns] = colour
    slot[rows.stop : outer_rows.stop, outer_columns] = colour
    slot[rows, outer_columns.start : columns.start] = colour
    slot[rows, columns.stop : outer_columns.stop] = colour
