"""The launches for a `Resample` or `Fir` plan: two passes to a launch where that pays, with scratch between."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample.plan import Fir, Resample

from . import _geometry, _launch, _sweeps, _tiling
from ._geometry import WIDEST_ACCESS, Dimension, View
from ._launch import CHANNELS, COLUMNS, ROWS, TILED, TYPES, Tables
from ._sweeps import Sweep

# The model prices all traffic alike, but where tiles overlap it comes from the cache, and scratch does not.
_LEAST_SPLIT_GAIN = 1.5


@dataclass(slots=True)
class _Step:
    source: View
    target: View
    dimensions: list[Dimension]
    #: By role, in the order in which they run.
    sweeps: dict[int, Sweep]
    tiling: _tiling.Tiling


def launches_for(plan: Resample | Fir, source: View, target: View, tables: Tables) -> list[tuple[Any, int]]:
    """Each launch, and the bytes of scratch that it writes."""
    for name, view in (("x", source), ("out", target)):
        if not view.is_aligned_to(view.itemsize):
            raise ValueError(f"{name} has {view.itemsize}-byte items that are not aligned: give a copy of it")
    if isinstance(plan, Fir):
        sweeps, summation = _sweeps.of_fir(plan), "filter_2d" if len(plan.filters) == 1 else "fused"
        plan = Resample(plan.source_shape, plan.shape, plan.dtype, plan.dtype, plan.filters[0].dtype.name, ())
    else:
        sweeps, summation = _sweeps.of_resample(plan), plan.summation
    chain = _Chain(plan, summation, _geometry.innermost_first(source, target))
    steps = chain.steps(sweeps, source, target)
    launches = []
    for step in steps:
        is_last = step is steps[-1]
        launch = chain.launch(step, tables, step is steps[0], is_last)
        launches.append((launch, 0 if is_last else step.target.size * step.target.itemsize))
    return launches


class _Chain:
    def __init__(self, plan: Resample, summation: str, order: list[int]) -> None:
        self.plan, self.summation, self.order = plan, summation, order
        self.is_joint = summation in ("joint", "filter_2d")
        # A staged sample carries its opacity or validity with it.
        self.is_staged = bool(plan.alpha or plan.light or plan.nodata)
        self.sample_bytes = (8 if plan.working == "float64" else 4) * (2 if self.is_staged else 1)

    def steps(self, sweeps: list[Sweep], source: View, target: View) -> list[_Step]:
        if len(sweeps) > 2:
            return self._split(sweeps, len(sweeps) - 2, source, target)
        fused = self._step(sweeps, source, target)
        least_split_time = 2 * _tiling.WAVE * _tiling.BLOCK_TIME + source.size + target.size
        if len(sweeps) < 2 or self.is_joint or fused.tiling.time <= 2 * least_split_time:
            return [fused]
        split = self._split(sweeps, 1, source, target)
        return split if _LEAST_SPLIT_GAIN * sum(step.tiling.time for step in split) < fused.tiling.time else [fused]

    def _split(self, sweeps: list[Sweep], count: int, source: View, target: View) -> list[_Step]:
        shape, strides, stride = list(source.shape), list(source.strides), self.sample_bytes
        for sweep in sweeps[:count]:
            shape[sweep.axis] = target.shape[sweep.axis]
        for axis in self.order:
            strides[axis], stride = stride, stride * shape[axis]
        scratch = View(tuple(shape), tuple(strides), self.sample_bytes, WIDEST_ACCESS)
        return self.steps(sweeps[:count], source, scratch) + self.steps(sweeps[count:], scratch, target)

    def _step(self, sweeps: list[Sweep], source: View, target: View) -> _Step:
        merged = _geometry.merge(source, target, [sweep.axis for sweep in sweeps], self.plan.channel_axis)
        dimensions = _geometry.by_role(merged)
        by_role = {COLUMNS if dimensions[COLUMNS].axis == sweep.axis else ROWS: sweep for sweep in sweeps}
        tiler = _tiling.Tiler(dimensions, by_role, (source, target), self.sample_bytes, self.is_joint)
        return _Step(source, target, dimensions, by_role, tiler.best())

    def launch(self, step: _Step, tables: Tables, is_first: bool, is_last: bool) -> Any:
        plan, tiling = self.plan, step.tiling
        launch = _geometry.start_launch(tiling.kernel, step.dimensions, tiling.tile)
        launch.working = TYPES.index(plan.working)
        launch.summation = _launch.SUMMATIONS.index(self.summation)
        launch.rounding = _launch.ROUNDINGS.index(plan.rounding)
        launch.source_type = TYPES.index(plan.source_dtype if is_first else "samples")
        launch.pass_count = len(step.sweeps)
        for k, (role, sweep) in enumerate(step.sweeps.items()):
            launch.passes[k] = sweep.as_pass(role, tables)
        _set_stages(launch, plan, step.source, tables)
        if is_last:
            _set_result(launch, plan, tables)
        else:
            launch.format = _launch.format_of("samples")
        if tiling.kernel == TILED:
            self._set_shared_memory(launch, step, tables)
        return launch

    def _set_shared_memory(self, launch: Any, step: _Step, tables: Tables) -> None:
        tiling = step.tiling
        launch.source, launch.middle = (_launch.box(*box) for box in tiling.boxes)
        launch.second_buffer, launch.shared_bytes = tiling.buffers[0], sum(tiling.buffers) * self.sample_bytes
        for role, spans in tiling.spans.items():
            launch.dimensions[role].spans = tables.add(spans)
        if not self.is_staged:
            shape = step.dimensions, tiling.tile[CHANNELS]
            launch.reads_quads = _geometry.has_quads(*shape, step.source, is_source=True)
            launch.writes_quads = not launch.lookup and _geometry.has_quads(*shape, step.target, is_source=False)


def _set_stages(launch: Any, plan: Resample, source: View, tables: Tables) -> None:
    launch.has_alpha, launch.has_light, launch.has_nodata = bool(plan.alpha), bool(plan.light), bool(plan.nodata)
    launch.opacity_channel = -1
    if plan.channel_axis is not None:
        launch.opacity_channel = plan.shape[plan.channel_axis] - 1
        launch.channel_stride = source.strides[plan.channel_axis]
    if plan.alpha:
        launch.least_opacity, launch.by_reciprocal = plan.alpha.least, plan.alpha.by_reciprocal
    if nodata := plan.nodata:
        launch.nodata = _launch.NoData(nodata.value, nodata.low, nodata.high, nodata.below, nodata.above)
    if light := plan.light:
        curves = [np.array(curve, np.float32).astype(plan.working) for curve in (light.decode, light.encode)]
        full = light.full
        constants = full, 1 / (1.055 * full), 0.04045 * full, 1 / (12.92 * full), 12.92 * full
        launch.light = _launch.Light(*constants, *map(tables.add, curves), *map(len, curves), light.opacity)


def _set_result(launch: Any, plan: Resample, tables: Tables) -> None:
    is_fixed = plan.working == "uint8"
    # Fixed point rounds to uint8's range, and only then takes int8's 128 off.
    launch.format = _launch.format_of("uint8" if is_fixed else plan.dtype, plan.saturate)
    launch.format.type = TYPES.index(plan.dtype)
    launch.ends_in_int32 = is_fixed and bool(plan.passes) and plan.passes[-1].result == "int32"
    launch.factors = tables.add(np.array(plan.factors, "float32" if is_fixed else plan.working))
    launch.factor_count = len(plan.factors)
    if plan.lookup is not None:
        launch.lookup, launch.item_size = tables.add(plan.lookup), plan.lookup.itemsize
