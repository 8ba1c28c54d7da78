"""The CPU backend: picks an instruction set, and turns a plan and two layouts into a job."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._dtypes import ITEM_SIZES
from ..plan import API_VERSION, Fir, Job, NoData, Plan, Resample, Select
from . import polyphase, small_planes
from .chain import Chain, can_fuse
from .features import instruction_sets
from .geometry import Layout, arrange, layout_of
from .shortcuts import blends, halves

__all__ = ["instruction_sets"]

api_version = API_VERSION
device = "cpu"
features = frozenset({"exact_nodata"})

_RANKS = {"portable": 0, "neon": 1, "avx2": 1, "avx512bw": 2, "avx512": 3}
if TYPE_CHECKING:
    from .variants import portable as _engine


def use_instruction_set(name: str) -> None:
    """Prepares later jobs with `name`, or with the best set below it if this CPU lacks that one."""
    global _engine
    if name not in _RANKS:
        raise ValueError(f"FASTRESAMPLE_ISA={name!r} is not known: use one of {', '.join(_RANKS)}")
    usable = [known for known in instruction_sets() if known == name or _RANKS[known] < _RANKS[name]]
    _engine = importlib.import_module(f"{__name__}.variants.{usable[-1]}")


use_instruction_set(os.environ.get("FASTRESAMPLE_ISA", "").strip().lower() or instruction_sets()[-1])


def instruction_set() -> str:
    return _engine.__name__.rpartition(".")[2]


def unavailable() -> None:
    return None


def prepare(plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Job:
    read, written = source.dtype, target.dtype
    if read != written and (read.kind in "cU" or read.names or written.names):
        return _prepare_with_parts(plan, source, target)
    if isinstance(plan, Resample) and plan.nodata and plan.nodata.exact is not None:
        return _prepare_with_exact_nodata(plan, plan.nodata, source, target)
    layout = layout_of(source, target, plan.channel_axis if isinstance(plan, Resample) else None)
    if isinstance(plan, Select):
        geometry = arrange(layout, [axis for axis in layout.order if axis in plan.indices])
        return _engine.Nearest(*small_planes.flattened(plan, geometry, _engine.LANES))
    resized = plan.axes if isinstance(plan, Fir) else [step.axis for step in plan.passes]
    lanes = small_planes.as_lanes(plan, layout, resized, (read.itemsize, written.itemsize), _engine.LANES)
    if lanes and not isinstance(inner := _prepare_sums(plan, lanes.inner, resized), Chain):
        return _engine.SideBySide(inner, lanes.planes, lanes.source, lanes.target)
    return _prepare_sums(plan, layout, resized)


def _prepare_with_parts(plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Job:
    """For items of several numbers, each of which has a byte order of its own."""
    if source.dtype.newbyteorder() != target.dtype:
        raise TypeError(f"x has type {source.dtype} and the result {target.dtype}: nearest needs the same type in both")
    copy = prepare(plan, source, target.view(source.dtype))

    def job(source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        copy(source, target, threads)
        target.byteswap(inplace=True)

    return job


def _prepare_with_exact_nodata(plan: Resample, nodata: NoData, source: NDArray[Any], target: NDArray[Any]) -> Job:
    """No valid result equals the value that the kernels store, so that can be replaced afterwards."""
    resample = prepare(replace(plan, nodata=replace(nodata, exact=None)), source, target)
    stored = nodata.value if target.dtype.kind == "f" else min(int(nodata.value), np.iinfo(target.dtype).max)

    def job(source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        resample(source, target, threads)
        target[target == stored] = nodata.exact

    return job


def _prepare_sums(plan: Resample | Fir, layout: Layout, resized: Sequence[int]) -> _engine.Job | Chain:
    if isinstance(plan, Fir):
        return _prepare_fir(plan, layout)
    geometry = arrange(layout, resized, resized[1] if plan.summation == "joint" else None)
    if halves(plan, geometry, _engine.LANES):
        return _engine.Halve(geometry, ITEM_SIZES[plan.dtype])
    if blends(plan, geometry, _engine.LANES):
        return _engine.Blend(plan, geometry)
    if can_fuse(resized, geometry):
        return _engine.Separable(plan, plan.passes, geometry, None, True)
    return Chain(_engine, plan, layout)


def _prepare_fir(plan: Fir, layout: Layout) -> _engine.Job | Chain:
    inner = max(plan.axes, key=layout.order.index)
    if len(plan.filters) == 2:
        sums = polyphase.separable(plan, inner)
        return _prepare_sums(sums, layout, [step.axis for step in sums.passes])
    tables = polyphase.two_dimensional(plan, rows=1 - plan.axes.index(inner))
    return _engine.Fir2D(polyphase.as_resample(plan), arrange(layout, plan.axes, inner), *tables)


def run_batch(work: Sequence[tuple[Job, NDArray[Any], NDArray[Any]]], threads: int | None) -> None:
    """Runs each ``(job, source, target)`` in one parallel region. The plans have at most two passes."""
    _engine.run_batch(work, threads)
