"""Arrangements of passes that several libraries' conventions share."""

from __future__ import annotations

from ...._tables import edits, library_builders
from ...._tables.axis import Axis
from ...._tables.table import Table
from ....plan import Pass, Resample
from .. import request as requests
from ..request import Request

Tables = list[Table]

# How much it saves to resample the columns first, by the arithmetic. Each puts the break-even where timings of
# both orders put it: at shrinking by 1.4, 2 and over 3 with antialiasing.
FLOAT_COST, INTEGER_COST, SHORT_PRODUCTS_COST = 0.93, 0.88, 0.8


def columns_go_first(rows: Axis, columns: Axis, down: float, across: float, cost: float, converts: bool) -> bool:
    """It follows from the lengths, and from the most taps `down` and `across`, alone.

    Where the source `converts` to floats, a first pass along its columns costs more for each source sample.
    """
    down, across = down + 1, 1.5 * (across + 1)
    rows_first = columns.step * down + across
    return not rows_first < cost * (min(rows.step, down - 1) * (across + (columns.step if converts else 0.0)) + down)


def in_order(tables: Tables, cost: float, converts: bool = False) -> list[Table]:
    """Outer axes first, then the last two in their cheaper order. A table's width must not depend on the window."""
    if len(tables) >= 2:
        rows: Table = tables[-2]
        columns: Table = tables[-1]
        if columns_go_first(rows.axis, columns.axis, rows.width, columns.width, cost, converts):
            return [*tables[:-2], columns, rows]
    return tables


def float_passes(tables: Tables, working: str, converts: bool = False) -> list[Pass]:
    table: Table
    steps = []
    for table in in_order(tables, FLOAT_COST, converts):
        steps.append(edits.in_blocks(table.as_pass(working, working), table.width))
    return steps


def repeating_last(step: Pass) -> Pass:
    """For a linear pass whose two products round separately. Its table is clamped without folding."""
    step.repeats_last = True
    return step


def in_floats(request: Request, tables: Tables, rounding: str = "even") -> Resample:
    """The quickest float plan, for results that owe a tolerance and not the library's very bits."""
    working = requests.working_type(request.source_dtype, request.dtype)
    return request.resample(working, float_passes(tables, working, working != request.source_dtype), "fused", rounding)


def in_plain_float32(request: Request, tables: Tables, rounding: str = "even") -> Resample:
    """Passes in the order given, whose sums round as a C loop without fused multiply-adds does."""
    return request.resample("float32", [table.as_pass("float32", "float32") for table in tables], "plain", rounding)


def in_short_integers(request: Request, tables: Tables) -> Resample:
    """The quickest plan for up to four taps on 8 bits: within 0.75 of the real result, and flat stays flat."""
    *earlier, last = in_order([table.quantize_to_unit_sum(14) for table in tables], SHORT_PRODUCTS_COST)
    # Rows keep 6 fraction bits.
    steps = [table.rounding_pass(8, "int16") for table in earlier]
    if last is tables[-1]:
        return request.resample("uint8", [*steps, last.rounding_pass(14 + 6 * len(steps))])
    # Products keep 4. Each is floored, which costs half a unit on average.
    return request.resample("uint8", [*steps, last.fixed_pass("uint8", 4, 8 + last.width // 2, 16)])


def in_11_bits(request: Request, tables: Tables, rounds: bool) -> Resample:
    """One exact sum over both axes with 11-bit weights. Nothing rounds in between, so any order will do."""
    # Columns of int32 cannot be shuffled, so they had better come first.
    *earlier, last = in_order(tables, 0.75)
    steps, shift = [table.fixed_pass("int32", 0, 0) for table in earlier], 11 * len(tables)
    return request.resample("uint8", [*steps, last.fixed_pass("uint8", shift, rounds << shift - 1)])


def blocks(axis: Axis, length: int, weight: float) -> Table:
    """Output i gives `weight` to each sample of the i-th block of `length`, all of which are whole."""
    starts, stops = axis.positions(length), axis.positions(length, 1)
    return library_builders.runs(axis, starts, stops, length, axis.positions(0, 0, weight))


def block_sums(request: Request, height: int, width: int, result: str, weight: int = 1, shift: int = 0) -> Resample:
    """Adds up each block of uint8 samples exactly, times `weight`, and rounds off `shift` bits."""
    rows, columns = request.axes
    down = blocks(rows, height, 1).rounding_pass(0, "int16" if 255 * height < 2**15 else "int32")
    return request.resample("uint8", [down, blocks(columns, width, weight).rounding_pass(shift, result)])
