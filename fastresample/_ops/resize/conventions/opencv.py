"""OpenCV 5.1 as its x86 wheel runs it, which hands some linear and cubic cases to Intel's IPP."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._core.dtypes import FLOATS
from ...._tables import library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Plan
from ..request import Convention, Request
from . import passes

_Axes = list[Axis]

_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
# IPP, and OpenCV's own vector code for halving, take only these channel counts.
_COMMON_CHANNELS = (1, 3, 4)


def _check(request: Request) -> None:
    request.require_axes("opencv", (2,))
    request.require_type("opencv", (*_TYPES, "int8", "int32") if request.method == "linear-exact" else _TYPES)


def _plan(request: Request) -> Plan:
    rows: Axis = request.axes[0]
    columns: Axis = request.axes[1]
    if rows.unchanged and columns.unchanged:
        return request.select({})
    axes, method = [axis for axis in request.axes if _is_resampled(axis)], request.method
    if request.copies:
        return request.select({axis.index: _nearest(axis, method) for axis in axes})
    if method == "linear-exact" and request.dtype in FLOATS:
        method = "linear"
    height, width = _whole_step(rows), _whole_step(columns)
    if height == width == 2 and request.dtype in _TYPES and method.startswith("linear"):
        method = "area" if method == "linear" or request.channels != 2 else method
    if method == "linear-exact":
        return _linear_exact(request, axes)
    if method == "linear" or (method == "area" and (_step(rows) < 1 or _step(columns) < 1)):
        return _linear(request, axes, method)
    if method != "area":
        return _interpolate(request, axes, method)
    return _whole_area(request, height, width) if height and width else _fractional_area(request, axes)


def _is_resampled(axis: Axis) -> bool:
    return not axis.unchanged or _zoom(axis) != 1


def _zoom(axis: Axis) -> float:
    return axis.m / axis.n if axis.scale is None else axis.scale


def _step(axis: Axis) -> float:
    return 1 / _zoom(axis)


def _whole_step(axis: Axis) -> int:
    """The step if it is a whole number, else 0."""
    step = _step(axis)
    whole: float = (step + 0.5) // 1
    return int(whole) if abs(step - whole) < 2.0**-52 else 0


def _nearest(axis: Axis, method: str) -> NDArray[np.int32]:
    return axis.indices(
        axis.positions(_step(axis)) if method == "nearest" else axis.running_centres(0, axis.n / axis.m)
    )


def _positions(request: Request, axis: Axis, method: str) -> NDArray[Any]:
    if method == "area":
        return _enlarging_area_positions(axis)
    return axis.positions(_step(axis), 0.5, -0.5, not _uses_ipp(request, method))


def _enlarging_area_positions(axis: Axis) -> NDArray[Any]:
    outputs = axis.positions(1)
    sample = np.floor(outputs * _step(axis))
    beyond = (outputs + 1 - (sample + 1) * _zoom(axis)).astype(np.float32)
    positions: NDArray[Any] = sample + np.maximum(beyond, 0) % 1
    return positions


def _uses_ipp(request: Request, method: str) -> bool:
    if method not in ("linear", "cubic") or request.dtype == ("uint8" if method == "linear" else "float64"):
        return False
    if request.dtype not in _TYPES or request.channels not in _COMMON_CHANNELS:
        return False
    shortest = 2 if method == "linear" else 4
    # Where the factor is not the ratio of the lengths, IPP uses its warp, which accepts a smaller source.
    if any([abs(axis.m / axis.n - _zoom(axis)) > 1e-10 * _zoom(axis) for axis in request.axes]):
        shortest = 2
    return all([axis.n >= shortest for axis in request.axes])


def _interpolate(request: Request, axes: _Axes, method: str) -> Plan:
    tables = [
        library_builders.interpolating(axis, method, _positions(request, axis, method), method == "cubic")
        for axis in axes
    ]
    if request.dtype == "uint8" and method == "lanczos4":
        return passes.in_11_bits(request, [table.quantize(11, "even").clamp() for table in tables], rounds=True)
    tables = [table.clamp() for table in tables]
    return passes.in_short_integers(request, tables) if request.dtype == "uint8" else passes.in_floats(request, tables)


def _two_taps(request: Request, axis: Axis, positions: NDArray[Any]) -> Table:
    return library_builders.interpolating(axis, "linear", positions, request.dtype != "float64")


def _linear(request: Request, axes: _Axes, method: str) -> Plan:
    if request.dtype != "uint8":
        tables = [_two_taps(request, axis, _positions(request, axis, method)).clamp() for axis in axes]
        return passes.in_floats(request, tables)
    rows: Axis = request.axes[0]
    columns: Axis = request.axes[1]
    across = _two_taps(request, columns, columns.inside(_positions(request, columns, method))).quantize(11, "even")
    if axes[0] is not rows:
        return request.resample("uint8", [across.clamp().rounding_pass(11)])
    down = _two_taps(request, rows, _positions(request, rows, method)).quantize(11, "even").clamp(False)
    last = passes.repeating_last(down.fixed_pass("uint8", shift=2, bias=2, product_shift=16))
    return request.resample("uint8", [across.clamp().fixed_pass("int16", shift=4, bias=0), last])


def _linear_exact(request: Request, axes: _Axes) -> Plan:
    """Plans INTER_LINEAR_EXACT, which rounds positions to a few bits and then rounds only the final result."""
    bits = {"uint8": 8, "int32": 32}.get(request.dtype, 16)
    tables = []
    for axis in axes:
        positions = np.rint(axis.positions(_step(axis), 0.5, -0.5) * 2.0**bits) / 2.0**bits
        tables.append(library_builders.interpolating(axis, "linear", positions, False).clamp())
    tables = passes.in_order(tables, passes.INTEGER_COST)
    if request.dtype != "uint8":
        return request.resample("float64", [table.as_pass("float64", "float64") for table in tables], "fused", "up")
    tables = [table.quantize(bits, "zero") for table in tables]
    if len(tables) == 1:
        return request.resample("uint8", [tables[0].rounding_pass(bits)])
    # Rows reach 255 << 8, so an offset is subtracted to fit an int16. The second pass's bias adds it back.
    lowered = tables[0].fixed_pass("int16", 0, -(1 << 15))
    return request.resample("uint8", [lowered, tables[1].fixed_pass("uint8", 16, (1 << 23) + (1 << 15))])


def _fractional_area(request: Request, axes: _Axes) -> Plan:
    tables = [library_builders.opencv_overlaps(axis, _step(axis)) for axis in axes]
    if request.dtype == "uint8":
        return passes.in_plain_float32(request, tables[::-1])
    return passes.in_floats(request, tables)


def _whole_area(request: Request, height: int, width: int) -> Plan:
    """Multiplies block sums by a float32 reciprocal. Ties go to even, but OpenCV's halving code rounds them up."""
    rows, columns = request.axes
    count = height * width
    ties_up = height == width == 2 and request.channels in _COMMON_CHANNELS
    is_cut = rows.m * height > rows.n or columns.m * width > columns.n
    if is_cut and (request.dtype == "uint8" or (ties_up and request.dtype == "uint16")):
        return _cut_area(request, count, ties_up)
    if request.dtype != "uint8":
        return passes.in_floats(request, [_block_means(rows), _block_means(columns)], "up" if ties_up else "even")
    if ties_up:
        return passes.block_sums(request, height, width, "uint8", shift=2)
    if count % 2 and count < 64:
        # An odd count leaves no ties, and this many bits of its reciprocal get every sum right.
        shift = (255 * count * count).bit_length()
        return passes.block_sums(request, height, width, "uint8", round(2**shift / count), shift)
    return replace(passes.block_sums(request, height, width, "int32"), factors=(float32(1 / count),))


def _block_means(axis: Axis, whole_gain: float = 1.0, cut_gain: float = 1.0) -> Table:
    length = _whole_step(axis)
    starts = axis.positions(length)
    counts = np.minimum(axis.n - starts, length)
    gains = np.where(counts == length, whole_gain, cut_gain)
    return library_builders.intervals(axis, starts, starts + counts, min(length, axis.n), gains / counts)


def _cut_area(request: Request, count: int, ties_up: bool) -> Plan:
    """Plans `area` where `scale` leaves partial blocks at the edge. OpenCV divides those, so ties fall differently.

    Each axis gives whole blocks a gain just off 1, and partial blocks its inverse. Two such gains move a tie as
    OpenCV's whole blocks do. Along the edge the gains cancel, to within a rounding that restores the tie.
    """
    if ties_up:
        working, nudge = ("float32", 2.0**-13) if request.dtype == "uint8" else ("float64", 2.0**-28)
        gains, result = (1 + nudge, 1 - nudge), working
    else:
        working, gain = "float64", (count * float32(1 / count)) ** 0.5
        gains, result = (gain, 1 / gain), "float32"
    down, across = [_block_means(axis, *gains) for axis in request.axes]
    return request.resample(working, [down.as_pass(working, working), across.as_pass(working, result)])


CONVENTION = Convention(
    _plan,
    ("nearest", "nearest-exact", "linear", "linear-exact", "cubic", "lanczos4", "area"),
    lambda n, scale: round(n * scale),
    frozenset(("exact scale",)),
    check=_check,
)
