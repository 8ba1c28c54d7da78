"""Pillow: filters widen to shrink, and every pass rounds to the pixel type."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...._tables import builders, library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Alpha, Plan
from ..request import Convention, Request
from . import ours

_WEIGHT_BITS = 22


def _check(request: Request) -> None:
    request.require_axes("pillow", (1, 2))
    request.require_type("pillow", ("uint8", "uint16", "int32", "float32"))
    if request.alpha == "straight":
        request.require_type("pillow", ("uint8",), "alpha='straight'")


def _plan(may_start_down: bool, request: Request) -> Plan:
    if not request.changed_axes():
        return request.select({})
    axes = [axis for axis in request.axes if _is_resampled(axis)]
    if request.copies:
        return request.select({axis.index: _nearest(axis, request.dtype) for axis in axes})
    if len(axes) == 2 and not (may_start_down and _shrinks_mostly_in_height(axes[0], axes[1])):
        axes.reverse()
    method = request.method if [axis for axis in axes if not _is_crop(axis)] else None
    if request.dtype != "uint8":
        steps = [_weights(method, axis).as_pass("float64", request.dtype) for axis in axes]
        plan = request.resample("float64", steps, "plain", "away")
        # Mode I does not clip: x86 converts a double that is out of range to the least int32.
        plan.saturate = request.dtype != "int32"
        return plan
    steps = [_weights(method, axis).quantize(_WEIGHT_BITS, "away").rounding_pass(_WEIGHT_BITS) for axis in axes]
    plan = request.resample("uint8", steps)
    if request.alpha == "straight":
        plan.alpha, plan.channel_axis = Alpha(), request.channel_axis
    return plan


def _is_resampled(axis: Axis) -> bool:
    return axis.m != axis.n or _span(axis) != (0, axis.n)


def _span(axis: Axis) -> tuple[float, float]:
    """Where the box starts, and its extent. Pillow keeps boxes in float32."""
    if axis.box is None and axis.n <= 2**24:
        return 0, axis.n
    start, stop = map(float32, axis.box or (0, axis.n))
    return start, float32(stop - start)


def _is_crop(axis: Axis) -> bool:
    start, extent = _span(axis)
    return extent == axis.m and start % 1 == 0


def _weights(method: str | None, axis: Axis) -> Table:
    """The table for one axis. If `method` is None, it only crops."""
    start, extent = _span(axis)
    if method is None:
        return builders.given(axis, axis.indices(axis.positions(1, start)), np.ones((axis.stop - axis.start, 1)))
    step = extent / axis.m
    return library_builders.widened(axis, method, axis.positions(step, 0.5, start), max(step, 1.0))


def _nearest(axis: Axis, dtype: str) -> NDArray[np.int32]:
    start, extent = _span(axis)
    if dtype == "uint16":
        return axis.indices(axis.positions(extent / axis.m, 0.5, start))
    return axis.indices(axis.running_centres(start, extent / axis.m))


def _shrinks_mostly_in_height(rows: Axis, columns: Axis) -> bool:
    return rows.n - rows.m > max(2 * (columns.n - columns.m), 0)


def _convention(may_start_down: bool, *newer_methods: str) -> Convention:
    return Convention(
        partial(_plan, may_start_down),
        ("nearest", "box", "linear", "hamming", "cubic", "lanczos3", *newer_methods),
        ours.CONVENTION.scaled_length,
        frozenset(("box", "alpha")),
        antialias=True,
        check=_check,
    )


CONVENTION = _convention(True, "mks2013", "mks2021")
CONVENTION_12_1 = _convention(False)
