"""Chooses the job for a plan and two layouts. `engine` is the module of kernels for one instruction set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import ITEM_SIZES
from ..plan import Fir, Job, NoData, Plan, Resample, Select
from . import polyphase, small_planes
from .chain import Chain, can_fuse
from .geometry import Layout, arrange, layout_of
from .shortcuts import blends, halves


def prepare(engine: Any, plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Any:
    read, written = source.dtype, target.dtype
    if read != written and (read.kind in "cU" or read.names or written.names):
        return _prepare_with_parts(engine, plan, source, target)
    if isinstance(plan, Resample) and plan.nodata and plan.nodata.exact is not None:
        return _prepare_with_exact_nodata(engine, plan, plan.nodata, source, target)
    layout: Layout = layout_of(source, target, plan.channel_axis if isinstance(plan, Resample) else None)
    if isinstance(plan, Select):
        geometry = arrange(layout, [axis for axis in layout.order if axis in plan.indices])
        return engine.Nearest(*small_planes.flattened(plan, geometry, engine.LANES))
    resized = plan.axes if isinstance(plan, Fir) else [step.axis for step in plan.passes]
    lanes = small_planes.as_lanes(plan, layout, resized, (read.itemsize, written.itemsize), engine.LANES)
    if lanes and not isinstance(inner := _prepare_sums(engine, plan, lanes.inner, resized), Chain):
        return engine.SideBySide(inner, lanes.planes, lanes.source, lanes.target)
    return _prepare_sums(engine, plan, layout, resized)


def _prepare_with_parts(engine: Any, plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Job:
    """For items of several numbers, each of which has a byte order of its own."""
    if source.dtype.newbyteorder() != target.dtype:
        raise TypeError(f"x has type {source.dtype} and the result {target.dtype}: nearest needs the same type in both")
    copy = prepare(engine, plan, source, target.view(source.dtype))

    def job(source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        copy(source, target, threads)
        target.byteswap(inplace=True)

    return job


def _prepare_with_exact_nodata(
    engine: Any, plan: Resample, nodata: NoData, source: NDArray[Any], target: NDArray[Any]
) -> Job:
    """No valid result equals the value that the kernels store, so that can be replaced afterwards."""
    resample = prepare(engine, replace(plan, nodata=replace(nodata, exact=None)), source, target)
    stored = nodata.value if target.dtype.kind == "f" else min(int(nodata.value), np.iinfo(target.dtype).max)

    def job(source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        resample(source, target, threads)
        target[target == stored] = nodata.exact

    return job


def _prepare_sums(engine: Any, plan: Resample | Fir, layout: Layout, resized: Sequence[int]) -> Any:
    if isinstance(plan, Fir):
        return _prepare_fir(engine, plan, layout)
    geometry = arrange(layout, resized, resized[1] if plan.summation == "joint" else None)
    if halves(plan, geometry, engine.LANES):
        return engine.Halve(geometry, ITEM_SIZES[plan.dtype])
    if blends(plan, geometry, engine.LANES):
        return engine.Blend(plan, geometry)
    if can_fuse(resized, geometry):
        return engine.Separable(plan, plan.passes, geometry, None, True)
    return Chain(engine, plan, layout)


def _prepare_fir(engine: Any, plan: Fir, layout: Layout) -> Any:
    inner = max(plan.axes, key=layout.order.index)
    if len(plan.filters) == 2:
        sums = polyphase.separable(plan, inner)
        return _prepare_sums(engine, sums, layout, [step.axis for step in sums.passes])
    tables = polyphase.two_dimensional(plan, rows=1 - plan.axes.index(inner))
    return engine.Fir2D(polyphase.as_resample(plan), arrange(layout, plan.axes, inner), *tables)
