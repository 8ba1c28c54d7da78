"""Tells whether a plan suits one of the jobs that need no rows between its two passes."""

from __future__ import annotations

import math

import numpy as np

from ..plan import Pass, Resample
from .geometry import Geometry

_ITEM_SIZES = {"uint8": 1, "uint16": 2}
_MOST_CHANNELS = 4
# For pixels of four vectors or more. Narrower ones measured quicker in passes as soon as they were enlarged.
_MOST_BLENDED_GROWTH = 16


def blends(plan: Resample, geometry: Geometry, vector_bytes: int) -> bool:
    """Whether it interpolates wide float32 pixels linearly, and so few times each that passes would not pay."""
    _, channels, *strides = geometry.channels
    if 4 * channels < vector_bytes or strides != [4, 4] or plan.summation != "fused" or not _is_plain(plan, geometry):
        return False
    most_growth = _MOST_BLENDED_GROWTH if channels >= vector_bytes else 1
    if math.prod(plan.shape) > most_growth * math.prod(plan.source_shape):
        return False
    is_linear = all(step.taps.count.max() <= 2 and not (step.repeats_last or step.block) for step in plan.passes)
    return is_linear and plan.dtype == plan.working == plan.passes[0].result == plan.passes[1].result == "float32"


def halves(plan: Resample, geometry: Geometry, least_width: int) -> bool:
    """Whether it comes to the mean of each 2 x 2 block, with ties rounded up."""
    (rows, height, _, _), (columns, width, read, written) = geometry.rows, geometry.columns
    if width < least_width or plan.source_shape[rows] != 2 * height or plan.source_shape[columns] != 2 * width:
        return False
    size = _ITEM_SIZES.get(plan.dtype, 0)
    _, channels, item_read, item_written = geometry.channels
    is_dense = abs(read) == written == channels * size and (channels == 1 or abs(item_read) == item_written == size)
    if not is_dense or channels > _MOST_CHANNELS or not _is_plain(plan, geometry):
        return False
    return all(map(_adds_pairs, plan.passes)) and _rounds_once(plan)


def _is_plain(plan: Resample, geometry: Geometry) -> bool:
    """Whether it is a pass on the rows and one on the columns, and nothing else."""
    has_stages = plan.channel_axis is not None or plan.light or plan.nodata or plan.factors or any(geometry.swaps)
    is_planar = sorted(step.axis for step in plan.passes) == sorted((geometry.rows[0], geometry.columns[0]))
    return is_planar and not has_stages and plan.source_dtype == plan.dtype


def _adds_pairs(step: Pass) -> bool:
    first, count, weights = step.taps.first, step.taps.count, step.taps.weights
    is_even = (count == 2).all() and (first == np.arange(0, 2 * len(first), 2)).all()
    return bool(
        is_even and not step.product_shift and not step.repeats_last and (weights[:, :2] == weights[0, 0]).all()
    )


def _rounds_once(plan: Resample) -> bool:
    first, last = plan.passes
    gain, weight = first.taps.weights[0, 0].item(), last.taps.weights[0, 0].item()
    if plan.working != "uint8":
        return bool(gain == weight == 0.5 and plan.rounding == "up" and first.result == plan.working)
    gain, lost = divmod(gain, 1 << first.shift)
    is_exact = not lost and 0 <= first.bias < 1 << first.shift and first.result == "int16" and 0 < gain <= 64
    return bool(is_exact and 4 * gain * weight == 2 * last.bias == 1 << last.shift)
