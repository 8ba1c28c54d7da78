"""MegEngine's CUDA `resize_cv`: OpenCV's filters in float32, with every uint8 result truncated."""

from __future__ import annotations

from dataclasses import replace

from ...._tables import library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Plan
from ..request import Convention, Request
from . import ours, passes
from .torch import unfused_positions

# MegEngine runs another area kernel when a cell's row takes more bytes than this.
_MAX_NARROW_BYTES = 24


def _check(request: Request) -> None:
    request.require_axes("megengine", (2,))
    request.require_type("megengine", ("uint8", "float32"))


def _plan(request: Request) -> Plan:
    axes = request.changed_axes()
    if request.copies or not axes:
        return request.select({axis.index: axis.indices(axis.positions(_step(axis), single=True)) for axis in axes})
    if request.method in ("cubic", "lanczos4"):
        return _interpolate(request, axes)
    halves = all(axis.n == 2 * axis.m for axis in request.axes)
    if halves or (request.method == "area" and all(axis.n > axis.m for axis in request.axes)):
        return _area(request)
    tables = [_linear(axis) for axis in axes]
    if request.dtype == "uint8":
        return passes.in_plain_float32(request, tables[::-1], rounding="zero")
    return passes.in_floats(request, tables)


def _step(axis: Axis) -> float:
    return float32(axis.n / axis.m)


def _linear(axis: Axis) -> Table:
    positions = unfused_positions(axis, 1 / float32(axis.m / axis.n))
    return library_builders.interpolating(axis, "linear", axis.inside(positions), single=True).clamp()


def _interpolate(request: Request, axes: list[Axis]) -> Plan:
    def weights(axis: Axis) -> Table:
        positions = axis.positions(_step(axis), 0.5, -0.5, single=True)
        table = library_builders.interpolating(axis, request.method, positions, single=True)
        return (table.quantize(11, "zero") if request.dtype == "uint8" else table).clamp()

    tables = [weights(axis) for axis in axes]
    return passes.in_11_bits(request, tables, False) if request.dtype == "uint8" else passes.in_floats(request, tables)


def _area(request: Request) -> Plan:
    rows, columns = request.axes
    if rows.n % rows.m == 0 and columns.n % columns.m == 0:
        return _whole_area(request, rows.n // rows.m, columns.n // columns.m)
    is_wide = int(float32(request.source.item_size * request.channels * _step(columns))) > _MAX_NARROW_BYTES
    down = library_builders.megengine_overlaps(rows, _step(rows), False)
    tables = [down, library_builders.megengine_overlaps(columns, _step(columns), is_wide)]
    if request.dtype != "uint8":
        return passes.in_floats(request, tables)
    return replace(passes.in_plain_float32(request, tables, "zero"), summation="plain" if is_wide else "joint")


def _whole_area(request: Request, height: int, width: int) -> Plan:
    if request.dtype != "uint8":
        tables = [passes.blocks(axis, axis.n // axis.m, axis.m / axis.n) for axis in request.axes]
        return passes.in_floats(request, tables)
    count = height * width
    if count.bit_count() == 1 and count <= 2**16:
        # Both reciprocals are exact, and so is the sum in float32: truncating is a shift.
        plan = passes.block_sums(request, height, width, "uint8")
        plan.passes[-1].shift = count.bit_length() - 1
        return plan
    factors = float32(1 / height), float32(1 / width)
    return replace(passes.block_sums(request, height, width, "int32"), factors=factors, rounding="zero")


CONVENTION = Convention(
    _plan, ("nearest", "linear", "cubic", "lanczos4", "area"), ours.CONVENTION.scaled_length, check=_check
)
