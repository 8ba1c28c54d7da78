"""MegEngine's CUDA `resize_cv`: OpenCV's filters in float32, with every uint8 result truncated."""

from __future__ import annotations

from ...._tables import library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Plan
from ..request import Convention, Request
from . import ours, passes, refusals
from .torch import unfused_positions

# When a cell's row takes up more bytes than this, another area kernel runs.
_MOST_NARROW_BYTES = 24


def _check(request: Request) -> None:
    refusals.require_axes(request, "megengine", (2,))
    refusals.require_type(request, "megengine", ("uint8", "float32"))


def _plan(request: Request) -> Plan:
    axes = [axis for axis in request.axes if not axis.unchanged]
    if request.copies or not axes:
        return request.select({axis.index: axis.indices(axis.positions(_step(axis), single=True)) for axis in axes})
    if request.method in ("cubic", "lanczos4"):
        return _interpolate(request, axes)
    halves = all(axis.n == 2 * axis.m for axis in request.axes)
    if halves or (request.method == "area" and all(axis.n > axis.m for axis in request.axes)):
        return _area(request)
    if request.dtype == "uint8":
        return passes.in_plain_float32(request, axes[::-1], _linear, rounding="zero")
    return passes.in_floats(request, axes, _linear)


def _step(axis: Axis) -> float:
    return float32(axis.n / axis.m)


def _linear(axis: Axis) -> Table:
    positions = unfused_positions(axis, 1 / float32(axis.m / axis.n))
    return library_builders.interpolating("linear", axis.inside(positions), single=True).clamp(axis.n)


def _interpolate(request: Request, axes: list[Axis]) -> Plan:
    def weights(axis: Axis) -> Table:
        positions = axis.positions(_step(axis), 0.5, -0.5, single=True)
        table = library_builders.interpolating(request.method, positions, single=True)
        return (table.quantize(11, "zero") if request.dtype == "uint8" else table).clamp(axis.n)

    if request.dtype == "uint8":
        return passes.in_11_bits(request, axes, weights, rounds=False)
    return passes.in_floats(request, axes, weights)


def _area(request: Request) -> Plan:
    rows, columns = request.axes
    if rows.n % rows.m == 0 and columns.n % columns.m == 0:
        return _whole_area(request, rows.n // rows.m, columns.n // columns.m)
    is_wide = int(float32(request.source.item_size * request.channels * _step(columns))) > _MOST_NARROW_BYTES

    def weights(axis: Axis) -> Table:
        return library_builders.megengine_overlaps(axis, _step(axis), is_wide and axis is columns)

    if request.dtype != "uint8":
        return passes.in_floats(request, request.axes, weights)
    summation = "plain" if is_wide else "joint"
    return passes.in_plain_float32(request, request.axes, weights, summation=summation, rounding="zero")


def _whole_area(request: Request, height: int, width: int) -> Plan:
    if request.dtype != "uint8":
        return passes.in_floats(
            request, request.axes, lambda axis: passes.blocks(axis, axis.n // axis.m, axis.m / axis.n)
        )
    count = height * width
    if count.bit_count() == 1 and count <= 2**16:
        # Both reciprocals are exact, and so is the sum in float32: truncating is a shift.
        sums = passes.block_sums(request, height, width, "uint8")
        sums[-1].shift = count.bit_length() - 1
        return request.resample("uint8", sums)
    sums = passes.block_sums(request, height, width, "int32")
    return request.resample("uint8", sums, factors=(float32(1 / height), float32(1 / width)), rounding="zero")


CONVENTION = Convention(
    _plan, ("nearest", "linear", "cubic", "lanczos4", "area"), ours.CONVENTION.scaled_length, check=_check
)
