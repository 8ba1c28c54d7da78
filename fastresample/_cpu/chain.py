"""Runs passes that one job cannot fuse as several jobs, with intermediate arrays between them.

A chain is needed for four or more resized axes, or for three when the first pass runs along the innermost axis in
memory, as in a Fortran-ordered volume.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import ITEM_SIZES
from .._tables import edits
from ..plan import Resample
from .geometry import Geometry

# The result is made in slabs, so that each array between jobs stays near this size.
_SLAB_BYTES = 4 << 20
# Neighbouring slabs overlap in the source, so each one reads at least this many filter widths.
_MIN_FILTER_WIDTHS = 4


class Chain:
    def __init__(self, separable: Any, plan: Resample, geometry: Geometry) -> None:
        *earlier, last = edits.with_arrays(plan).passes
        self._axis = last.axis
        length, width = plan.shape[last.axis], last.taps.weights.shape[1]
        across = math.prod(max(pair) for pair in _first_lengths(plan)) // max(length, plan.source_shape[last.axis])
        reads = max(_SLAB_BYTES // (4 * across), _MIN_FILTER_WIDTHS * width)
        step = max(reads * length // plan.source_shape[last.axis], 1)
        self._slabs = []
        for start in range(0, length, step):
            stop = min(start + step, length)
            shape = (*plan.shape[: last.axis], stop - start, *plan.shape[last.axis + 1 :])
            passes = (*map(replace, earlier), replace(last, taps=edits.part(last.taps, start, stop)))
            region, slab = edits.crop(replace(plan, shape=shape, passes=passes), {})
            self._slabs.append((region, slice(start, stop), _links(separable, slab, geometry)))
        self.nbytes = sum(job.nbytes for _, _, links in self._slabs for job, _ in links)

    def __call__(self, source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None:
        for region, span, links in self._slabs:
            read = source[region]
            for job, size in links:
                written = np.empty(size, np.uint8) if size else target[(slice(None),) * self._axis + (span,)]
                job(read, written, threads)
                read = written


def _first_lengths(plan: Resample) -> list[tuple[int, int]]:
    """Returns each axis's source and result length. The first pass's axis has its result length as both."""
    lengths = list(zip(plan.source_shape, plan.shape, strict=True))
    lengths[plan.passes[0].axis] = (plan.shape[plan.passes[0].axis],) * 2
    return lengths


def _links(separable: Any, plan: Resample, whole: Geometry) -> list[tuple[Any, int]]:
    """Returns each job with the byte size of the array that it fills. The size is 0 if it fills the target."""
    links: list[tuple[Any, int]] = []
    passes, shape, source_size, source_type = plan.passes, plan.source_shape, 0, None
    while passes:
        for count in range(min(len(passes), 3), 0, -1):
            group, is_last = passes[:count], count == len(passes)
            resized = [step.axis for step in group]
            result = tuple(plan.shape[axis] if axis in resized else n for axis, n in enumerate(shape))
            dtype = group[-1].result if plan.working == "uint8" else plan.working
            item_size = 0 if is_last else ITEM_SIZES[dtype] * (2 if plan.nodata else 1)
            geometry = whole.link(shape, result, resized, source_size, item_size)
            if geometry.can_fuse():
                break
        links.append((separable(plan, group, geometry, source_type, is_last), math.prod(result) * item_size))
        passes, shape, source_size, source_type = passes[count:], result, item_size, dtype
    return links
