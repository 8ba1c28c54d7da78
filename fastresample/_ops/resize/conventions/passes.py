"""Arrangements of passes that several libraries' conventions share."""

from __future__ import annotations

from ...._tables import edits, library_builders
from ...._tables.axis import Axis
from ...._tables.table import Table
from ....plan import Pass, Resample
from .. import request as requests
from ..request import Request

# Cython would read these types itself, and they would then clash with those in the .pxd.
_Tables = list[Table]
_Axes = list[Axis]
_Counts = list[int]

# These are the relative costs of resampling the columns first, for each kind of arithmetic. They put the break-even
# where timings of both orders put it: at shrinking by 1.4, 2 and over 3 with antialiasing.
FLOAT_COST, INTEGER_COST, SHORT_PRODUCTS_COST = 0.93, 0.88, 0.8
# An outer axis that goes last may need an array between the passes.
_UNFUSED_COST = 1.6


def cheapest_order(axes: _Axes, taps: _Counts, cost: float, converts: bool) -> list[int]:
    """The indices into `axes` in the cheapest order of passes. The last two axes count as rows and columns.

    The order depends only on the lengths and on each axis's largest number of `taps`. If the source `converts` to
    floats, a first pass along its columns costs more for each source sample.
    """
    last = len(axes) - 1
    if last < 1:
        return [0] * len(axes)
    rows: Axis = axes[-2]
    columns: Axis = axes[-1]
    down: float = taps[-2] + 1
    across: float = 1.5 * (taps[-1] + 1)
    rows_read = min(rows.step, down - 1)
    rows_first = columns.step * down + across
    columns_first = cost * (rows_read * (across + (columns.step if converts else 0.0)) + down)
    order, plane = [last - 1, last] if rows_first < columns_first else [last, last - 1], min(rows_first, columns_first)
    for k in range(last - 2, -1, -1):
        # An outer axis that goes first works on whole source rows. If it goes last, each plane it reads is resized.
        before = (taps[k] + 1) * rows_read * columns.step + plane
        after = min(axes[k].step, taps[k]) * plane + taps[k] + 1
        order = [*order, k] if _UNFUSED_COST * after < before else [k, *order]
    return order


def in_order(tables: _Tables, cost: float, converts: bool = False) -> list[Table]:
    """The tables in the cheapest order of passes. A table's width must not depend on the window."""
    order = cheapest_order([table.axis for table in tables], [table.width for table in tables], cost, converts)
    return [tables[k] for k in order]


def float_passes(tables: _Tables, working: str, converts: bool = False) -> list[Pass]:
    table: Table
    steps = []
    for table in in_order(tables, FLOAT_COST, converts):
        steps.append(edits.in_blocks(table.as_pass(working, working), table.width))
    return steps


def repeating_last(step: Pass) -> Pass:
    """Marks a linear pass whose two products round separately. Its table must be clamped without folding."""
    step.repeats_last = True
    return step


def in_floats(request: Request, tables: _Tables, rounding: str = "even") -> Resample:
    """The fastest float plan, for results that must be within a tolerance but need not be bit-identical."""
    working = requests.working_type(request.source_dtype, request.dtype)
    return request.resample(working, float_passes(tables, working, working != request.source_dtype), "fused", rounding)


def in_plain_float32(request: Request, tables: _Tables, rounding: str = "even") -> Resample:
    """Passes in the order given, whose sums round as a C loop without fused multiply-adds does."""
    return request.resample("float32", [table.as_pass("float32", "float32") for table in tables], "plain", rounding)


def in_short_integers(request: Request, tables: _Tables) -> Resample:
    """The fastest plan for up to four taps on 8 bits. It is within 0.75 of the true result, and flat stays flat."""
    *earlier, last = in_order([table.quantize_to_unit_sum(14) for table in tables], SHORT_PRODUCTS_COST)
    # Rows keep 6 fraction bits.
    steps = [table.rounding_pass(8, "int16") for table in earlier]
    if last is tables[-1]:
        return request.resample("uint8", [*steps, last.rounding_pass(14 + 6 * len(steps))])
    # Products keep 4 fraction bits. Each is floored, which loses half a unit on average.
    return request.resample("uint8", [*steps, last.fixed_pass("uint8", 4, 8 + last.width // 2, 16)])


def in_11_bits(request: Request, tables: _Tables, rounds: bool) -> Resample:
    """One exact sum over both axes with 11-bit weights. Nothing rounds in between, so any order will do."""
    # The shuffle kernel cannot read int32 rows, so the pass along the columns should come first.
    *earlier, last = in_order(tables, 0.75)
    steps, shift = [table.fixed_pass("int32", 0, 0) for table in earlier], 11 * len(tables)
    return request.resample("uint8", [*steps, last.fixed_pass("uint8", shift, rounds << shift - 1)])


def blocks(axis: Axis, length: int, weight: float) -> Table:
    """Output i gives `weight` to each sample of the i-th block of `length`, all of which are whole."""
    starts, stops = axis.positions(length), axis.positions(length, 1)
    return library_builders.intervals(axis, starts, stops, length, axis.positions(0, 0, weight))


def block_sums(request: Request, height: int, width: int, result: str, weight: int = 1, shift: int = 0) -> Resample:
    """Adds up each block of uint8 samples exactly, times `weight`, and rounds off `shift` bits."""
    rows, columns = request.axes
    down = blocks(rows, height, 1).rounding_pass(0, "int16" if 255 * height < 2**15 else "int32")
    return request.resample("uint8", [down, blocks(columns, width, weight).rounding_pass(shift, result)])
