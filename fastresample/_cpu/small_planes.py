"""Other ways to see a batch of planes whose rows are too short to fill vectors."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.layout import dense_strides
from ..plan import Fir, Plan, Select
from .geometry import COPIED, Geometry, Layout

# Transposing pays where a row is too short for the kernels to use it in place, up to so many items
# read and written for each row of the result. Measured on planes from 7 to 50 samples wide.
_MOST_ROW_ITEMS = 200
# It also pays where rows of floats, before and after, fill less than so many vectors.
_MOST_VECTORS = 1.8
# A 2-D filter with more taps is worth transposing for, whatever the longer row.
_MOST_LIGHT_TAPS = 36
# A plain row's overhead takes as long as lanes do for so many items, which tells whether a few planes are enough.
_ITEMS_PER_ROW = 1.5
# The transposed planes, before and after, stay within an L2 cache.
_MOST_TRANSPOSED_BYTES = 1 << 20
# A shuffle table for a whole plane is repaid by this many planes, if it stays in the L1 cache.
_LEAST_FLATTENED_PLANES, _MOST_FLATTENED_BYTES = 32, 12 << 10


class Lanes(NamedTuple):
    """How `SideBySide` sees a batch, and how its inner job then sees `lanes` of the planes."""

    planes: int
    source: tuple[int, int, int]
    target: tuple[int, int, int]
    inner: Layout


def as_lanes(plan: Plan, layout: Layout, resized: Collection[int], sizes: tuple[int, int], lanes: int) -> Lanes | None:
    """None unless that would be quicker. `sizes` are those of the source's items and the target's."""
    order = layout.order
    if not resized or order[0] in resized or layout.channel_axis is not None or len(resized) > 3:
        return None
    first = min(map(order.index, resized))
    batch, plane = order[:first], order[first:]
    planes = math.prod([plan.shape[axis] for axis in batch])
    if planes * _ITEMS_PER_ROW < lanes // 8:
        return None
    row = order[max(map(order.index, resized)) :]
    shortest, longest = sorted(math.prod([shape[axis] for axis in row]) for shape in (plan.source_shape, plan.shape))
    size = min(sizes)
    if isinstance(plan, Fir) and len(plan.filters) == 1 and plan.filters[0].size > _MOST_LIGHT_TAPS:
        longest = shortest * 2 // 3
    is_short = shortest < lanes if size < 4 else min(shortest, longest / _MOST_VECTORS) * size < lanes
    if not is_short or (2 * planes < lanes and planes * _ITEMS_PER_ROW < max(longest, lanes // 8)):
        return None
    sides, inner_strides = [], []
    arrays = (plan.source_shape, layout.source_strides), (plan.shape, layout.target_strides)
    for (shape, strides), size in zip(arrays, sizes, strict=True):
        dense = dense_strides(shape, order, size)
        has_gaps = any(n > 1 and stride != plain for n, stride, plain in zip(shape, strides, dense, strict=True))
        length = math.prod([shape[axis] for axis in plane])
        if has_gaps:
            return None
        sides.append((length, size, length * size))
        inner_strides.append([size if axis in batch else stride * lanes for axis, stride in enumerate(dense)])
    source, target = sides
    rows = math.prod([plan.shape[axis] for axis in plane if axis not in row])
    if source[0] + target[0] > _MOST_ROW_ITEMS * rows or (source[2] + target[2]) * lanes > _MOST_TRANSPOSED_BYTES:
        return None
    inner_shape = [lanes if axis == batch[0] else 1 if axis in batch else n for axis, n in enumerate(plan.shape)]
    inner = Layout(inner_shape, inner_strides[0], inner_strides[1], plane + batch, None, layout.swaps)
    return Lanes(planes, source, target, inner)


def flattened(plan: Select, geometry: Geometry, vector_bytes: int) -> tuple[Select, Geometry]:
    """Each plane as one long row, where that would be quicker."""
    (rows, height, row_read, row_written), (columns, width, read, written) = geometry.rows, geometry.columns
    outer = geometry.outer
    is_small = 0 < row_written < 2 * vector_bytes and height * row_written <= _MOST_FLATTENED_BYTES
    if not (is_small and outer and read and row_read % read == 0 and row_written == width * written):
        return plan, geometry
    if math.prod([length for _, length, _, _ in outer]) < _LEAST_FLATTENED_PLANES or columns == COPIED:
        return plan, geometry
    index = (
        plan.indices.get(rows, np.arange(height)).astype(np.int64)[:, None] * (row_read // read) + plan.indices[columns]
    )
    if np.abs(index).max() >= 2**31:
        return plan, geometry
    flat = replace(plan, indices=plan.indices | {columns: index.astype(np.int32).ravel()})
    long_row = (columns, height * width, read, written)
    return flat, Geometry(outer[:-1], outer[-1], long_row, geometry.channels, geometry.swaps)
