"""Fills a batch: one job for each image, all run in one parallel region."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _calls, _cpu, _layout, _tables
from .._arguments import Resize
from .._arrays.base import wrap_out
from .._arrays.numpy import NumpyArray, numpy_type
from .._dtypes import name_of
from .._frozen import freeze
from .._validate import check_plan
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
        self.key = (recipe.method, recipe.like, recipe.antialias, table.tobytes(), table.itemsize)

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
        for index, (rows, columns) in enumerate(placements):
            if work[index][2].shape[:2] != canvas:
                _fill_around(batch[index], rows.content, columns.content, rows.frame, columns.frame, self.black)
                _fill_around(batch[index], rows.frame, columns.frame, slice(None), slice(None), self.padding)
        _cpu.run_batch(work, self.recipe.threads)
        return out

    def _checked(self, out: Any, shape: tuple[int, ...], sources: Sequence[Pixels]) -> NDArray[Any]:
        target = wrap_out(out)
        target.check_as_out(NumpyArray(sources[0]), shape, self.dtype)
        batch = np.asarray(target.view(None))
        if not batch.dtype.isnative:
            raise TypeError(f"out has type {batch.dtype}: give one in this machine's byte order")
        if any(_layout.overlap(source, batch) for source in sources):
            raise ValueError("out overlaps an image: give an out with memory of its own, or none")
        return batch

    def _work(self, source: Pixels, is_reversed: bool, slot: NDArray[Any], placement: Placement) -> tuple[Any, ...]:
        """The job for one image, what it reads and what it writes. Flips and channel order are strides."""
        rows, columns = placement
        target = slot[rows.content, columns.content]
        if columns.flipped or is_reversed:
            target = target[:, :: -1 if columns.flipped else 1, :: -1 if is_reversed else 1]
        window = (rows.length, columns.length, rows.window.start, columns.window.start)
        key = (self.key, is_reversed, window, source.shape, source.strides, target.shape, target.strides)
        call = _calls.cached_call(key)
        if call is None:
            call = self._prepare(source, is_reversed, target, placement)
            _calls.remember(key, call)
        return call.job, source if call.region is None else source[call.region], target

    def _prepare(self, source: Pixels, is_reversed: bool, target: NDArray[Any], placement: Placement) -> _calls.Call:
        rows, columns = placement
        options = Resize(
            (rows.length, columns.length),
            self.recipe.method,
            axes="HWC",
            like=self.recipe.like,
            antialias=self.recipe.antialias,
            window=freeze((rows.window, columns.window)),
        )
        region, plan = options.resolve(NumpyArray(source).describe()).plan()
        if self.dtype != "uint8":
            plan = _with_lookup(plan, self.lookup[::-1].copy() if is_reversed else self.lookup)
        read = source if region is None else source[region]
        check_plan(plan, read, target)
        job = _cpu.prepare(plan, read, target)
        return _calls.Call(job, region, target.shape, self.dtype, target.strides, target.dtype)


def _with_lookup(plan: Plan, lookup: NDArray[Any]) -> Resample:
    if isinstance(plan, Select):
        copies = tuple(Pass(axis, _tables.unit(index, np.int32), "uint8") for axis, index in plan.indices.items())
        plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
    assert isinstance(plan, Resample)
    return replace(plan, lookup=lookup, channel_axis=_CHANNEL_AXIS)


def _fill_around(
    slot: NDArray[Any], rows: slice, columns: slice, outer_rows: slice, outer_columns: slice, colour: NDArray[Any]
) -> None:
    """Paints what lies in the outer rectangle and not in the inner one."""
    slot[outer_rows.start : rows.start, outer_columns] = colour
    slot[rows.stop : outer_rows.stop, outer_columns] = colour
    slot[rows, outer_columns.start : columns.start] = colour
    slot[rows, columns.stop : outer_columns.stop] = colour
