"""Runs passes that one job cannot fuse, as several jobs with arrays between them.

That takes four or more resized axes, or three whose first pass runs along the innermost axis in
memory, as in a Fortran-ordered volume.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import ITEM_SIZES
from .._core.layout import dense_strides
from .._tables import edits
from ..plan import Resample
from .geometry import Geometry, Layout, arrange

# The result is made in slabs, so that each array between jobs stays near this size.
_SLAB_BYTES = 4 << 20
# Slabs share the samples between them. Each reads at least this many filter widths.
_LEAST_FILTER_WIDTHS = 4


def can_fuse(resized: Sequence[int], geometry: Geometry) -> bool:
    """A job runs a pass on the columns and two others, one of which must come first."""
    columns = geometry.columns[0]
    others = len(resized) - (columns in resized)
    return others < 2 or (others == 2 and resized[0] != columns)


class Chain:
    def __init__(self, engine: ModuleType, plan: Resample, layout: Layout) -> None:
        *earlier, last = plan.passes
        self._axis = last.axis
        length, width = plan.shape[last.axis], last.taps.weights.shape[1]
        across = math.prod(max(pair) for pair in _first_lengths(plan)) // max(length, plan.source_shape[last.axis])
        reads = max(_SLAB_BYTES // (4 * across), _LEAST_FILTER_WIDTHS * width)
        step = max(reads * length // plan.source_shape[last.axis], 1)
        self._slabs = []
        for start in range(0, length, step):
            stop = min(start + step, length)
            shape = (*plan.shape[: last.axis], stop - start, *plan.shape[last.axis + 1 :])
            passes = (*map(replace, earlier), replace(last, taps=edits.part(last.taps, start, stop)))
            region, slab = edits.crop(replace(plan, shape=shape, passes=passes), {})
            self._slabs.append((region, slice(start, stop), _links(engine, slab, layout)))
        self.nbytes = sum(job.nbytes for _, _, links in self._slabs for job, _ in links)

    def __call__(self, source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        for region, span, links in self._slabs:
            read = source[region]
            for job, size in links:
                written = np.empty(size, np.uint8) if size else target[(slice(None),) * self._axis + (span,)]
                job(read, written, threads)
                read = written


def _first_lengths(plan: Resample) -> list[tuple[int, int]]:
    """Each axis's length before and after, where the first pass's axis is already done."""
    lengths = list(zip(plan.source_shape, plan.shape, strict=True))
    lengths[plan.passes[0].axis] = (plan.shape[plan.passes[0].axis],) * 2
    return lengths


def _links(engine: ModuleType, plan: Resample, layout: Layout) -> list[tuple[Any, int]]:
    """Each job, and the bytes of the array that it fills; 0 for the target."""
    links: list[tuple[Any, int]] = []
    passes, shape, strides, source_type = plan.passes, plan.source_shape, layout.source_strides, None
    while passes:
        for count in range(min(len(passes), 3), 0, -1):
            group, is_last = passes[:count], count == len(passes)
            resized = [step.axis for step in group]
            result = tuple(plan.shape[axis] if axis in resized else n for axis, n in enumerate(shape))
            kind = group[-1].result if plan.working == "uint8" else plan.working
            item_size = ITEM_SIZES[kind] * (2 if plan.nodata else 1)
            dense = dense_strides(result, layout.order, item_size)
            written = layout.target_strides if is_last else dense
            swaps = (layout.swaps[0] and not links, layout.swaps[1] and is_last)
            geometry = arrange(Layout(result, strides, written, layout.order, layout.channel_axis, swaps), resized)
            if can_fuse(resized, geometry):
                break
        job = engine.Separable(plan, group, geometry, source_type, is_last)
        links.append((job, 0 if is_last else math.prod(result) * item_size))
        passes, shape, strides, source_type = passes[count:], result, dense, kind
    return links
