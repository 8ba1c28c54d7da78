"""Pillow: filters widen to shrink, and every pass rounds to the pixel type."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...._tables import builders, library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Alpha, Pass, Plan
from ..request import Convention, Request
from . import ours, refusals
from .passes import rounding_pass

_WEIGHT_BITS = 22


def _check(request: Request) -> None:
    refusals.require_axes(request, "pillow", (1, 2))
    refusals.require_type(request, "pillow", ("uint8", "uint16", "int32", "float32"))
    if request.alpha == "straight":
        refusals.require_type(request, "pillow", ("uint8",), "alpha='straight'")


def _plan(vertical_first: Callable[[Axis, Axis], bool], request: Request) -> Plan:
    if all([axis.unchanged for axis in request.axes]):
        return request.select({})
    axes = [axis for axis in request.axes if axis.m != axis.n or _span(axis) != (0, axis.n)]
    if request.copies:
        return request.select({axis.index: _nearest(axis, request.dtype) for axis in axes})
    if len(axes) == 2 and not vertical_first(*axes):
        axes.reverse()
    method = None if all(map(_is_crop, axes)) else request.method
    if request.dtype != "uint8":
        passes = [Pass(axis.index, _weights(method, axis).taps("float64"), request.dtype) for axis in axes]
        # Mode I does not clip: x86 converts a double that is out of range to the least int32.
        return request.resample(
            "float64", passes, summation="plain", rounding="away", saturate=request.dtype != "int32"
        )
    passes = [_byte_pass(axis, method) for axis in axes]
    if request.alpha == "straight":
        return request.resample("uint8", passes, alpha=Alpha(), channel_axis=request.channel_axis)
    return request.resample("uint8", passes)


def _span(axis: Axis) -> tuple[float, float]:
    """Where the box starts, and its extent. Pillow keeps boxes in float32."""
    if axis.box is None and axis.n <= 2**24:
        return 0, axis.n
    start, stop = map(float32, axis.box or (0, axis.n))
    return start, float32(stop - start)


def _is_crop(axis: Axis) -> bool:
    start, extent = _span(axis)
    return extent == axis.m and start % 1 == 0


def _byte_pass(axis: Axis, method: str | None) -> Pass:
    return rounding_pass(axis, _weights(method, axis).quantize(_WEIGHT_BITS, "away"), _WEIGHT_BITS)


def _weights(method: str | None, axis: Axis) -> Table:
    """With no method, they only crop."""
    start, extent = _span(axis)
    if method is None:
        return builders.given(axis.indices(axis.positions(1, start)), np.ones((axis.stop - axis.start, 1)))
    step = extent / axis.m
    return library_builders.widened(method, axis.positions(step, 0.5, start), max(step, 1.0), axis.n)


def _nearest(axis: Axis, dtype: str) -> NDArray[np.int32]:
    start, extent = _span(axis)
    if dtype == "uint16":
        return axis.indices(axis.positions(extent / axis.m, 0.5, start))
    return axis.indices(axis.running_centres(start, extent / axis.m))


def _shrinks_mostly_in_height(rows: Axis, columns: Axis) -> bool:
    return rows.n - rows.m > max(2 * (columns.n - columns.m), 0)


def _convention(vertical_first: Callable[[Axis, Axis], bool], *newer_methods: str) -> Convention:
    return Convention(
        partial(_plan, vertical_first),
        ("nearest", "box", "linear", "hamming", "cubic", "lanczos3", *newer_methods),
        ours.CONVENTION.scaled_length,
        frozenset(("box", "alpha")),
        antialias=True,
        check=_check,
    )


CONVENTION = _convention(_shrinks_mostly_in_height, "mks2013", "mks2021")
CONVENTION_12_1 = _convention(lambda rows, columns: False)
