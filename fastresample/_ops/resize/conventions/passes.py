"""Arrangements of passes that several libraries' conventions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ...._tables import library_builders
from ...._tables.axis import Axis
from ...._tables.edits import float_pass
from ...._tables.table import Table
from ....plan import Pass, Plan
from ..request import Request, working_type

#: Builds an axis's table, whose width must not depend on the window.
Builder: TypeAlias = Callable[[Axis], Table]
Built: TypeAlias = tuple[Axis, Table]
#: Finds where in the source each of an axis's outputs lies.
Locator: TypeAlias = Callable[[Axis], NDArray[Any]]

# How much it saves to resample the columns first, by the arithmetic. Each puts the break-even where timings of
# both orders put it: at shrinking by 1.4, 2 and over 3 with antialiasing.
FLOAT_COST, INTEGER_COST, SHORT_PRODUCTS_COST = 0.93, 0.88, 0.8


def cheaper_order(axes: Sequence[Axis], taps: Sequence[int], cost: float, converts: bool = False) -> list[int]:
    """The places of `axes`: outer ones first, then the last two in their cheaper order, had they been rows and columns.

    It follows from the lengths and each axis's most `taps` alone. Where the source `converts` to
    floats, a first pass along its columns costs more for each source sample.
    """
    order = list(range(len(axes)))
    if len(axes) < 2:
        return order
    rows: Axis = axes[-2]
    columns: Axis = axes[-1]
    down: float = taps[-2] + 1
    across: float = 1.5 * (taps[-1] + 1)
    rows_first = columns.step * down + across
    columns_first = cost * (min(rows.step, down - 1) * (across + (columns.step if converts else 0.0)) + down)
    if not rows_first < columns_first:
        order[-2], order[-1] = order[-1], order[-2]
    return order


def built_in_order(axes: Sequence[Axis], build: Builder, cost: float, converts: bool = False) -> list[Built]:
    tables = [build(axis) for axis in axes]
    return [(axes[k], tables[k]) for k in cheaper_order(axes, [table.width for table in tables], cost, converts)]


def float_passes(axes: Sequence[Axis], build: Builder, working: str, converts: bool = False) -> list[Pass]:
    built = built_in_order(axes, build, FLOAT_COST, converts)
    return [float_pass(axis.index, table.taps(working), working, table.width) for axis, table in built]


def rounding_pass(axis: Axis, table: Table, shift: int, result: str = "uint8") -> Pass:
    """A fixed-point pass that drops `shift` bits, rounding half up."""
    return Pass(axis.index, table.taps("int32"), result, shift, (1 << shift) >> 1)


def two_tap_pass(axis: Axis, table: Table, result: str, shift: int = 0, bias: int = 0, product_shift: int = 0) -> Pass:
    """A linear pass whose two products round separately. `table` is not yet clamped."""
    taps = table.clamp(axis.n, False).taps("int32" if result == "uint8" else result)
    return Pass(axis.index, taps, result, shift, bias, product_shift, 0, True)


def in_floats(request: Request, axes: Sequence[Axis], build: Builder, **choices: Any) -> Plan:
    """The quickest float plan, for results that owe a tolerance and not the library's very bits."""
    working = working_type(request.source_dtype, request.dtype)
    return request.resample(working, float_passes(axes, build, working, working != request.source_dtype), **choices)


def in_plain_float32(request: Request, axes: Sequence[Axis], build: Builder, **choices: Any) -> Plan:
    """Passes in the order of `axes`, whose sums round as a C loop without fused multiply-adds does."""
    passes = [Pass(axis.index, build(axis).taps("float32"), "float32") for axis in axes]
    return request.resample("float32", passes, **{"summation": "plain", **choices})


def in_short_integers(request: Request, axes: Sequence[Axis], build: Builder) -> Plan:
    """The quickest plan for up to four taps on 8 bits: within 0.75 of the real result, and flat stays flat."""
    *earlier, (axis, table) = built_in_order(
        axes, lambda axis: build(axis).quantize_to_unit_sum(14), SHORT_PRODUCTS_COST
    )
    # Rows keep 6 fraction bits.
    passes = [rounding_pass(*built, 8, "int16") for built in earlier]
    if axis is axes[-1]:
        return request.resample("uint8", [*passes, rounding_pass(axis, table, 14 + 6 * len(passes))])
    # Products keep 4. Each is floored, which costs half a unit on average.
    last = Pass(axis.index, table.taps("int32"), "uint8", 4, 8 + table.width // 2, product_shift=16)
    return request.resample("uint8", [*passes, last])


def in_11_bits(request: Request, axes: Sequence[Axis], build: Builder, rounds: bool) -> Plan:
    """One exact sum over both axes with 11-bit weights. Nothing rounds in between, so any order will do."""
    # Columns of int32 cannot be shuffled, so they had better come first.
    passes = [Pass(axis.index, table.taps("int32"), "int32") for axis, table in built_in_order(axes, build, 0.75)]
    last, shift = passes[-1], 11 * len(axes)
    last.result, last.shift, last.bias = "uint8", shift, 1 << (shift - 1) if rounds else 0
    return request.resample("uint8", passes)


def blocks(axis: Axis, length: int, weight: float) -> Table:
    """Output i gives `weight` to each sample of the i-th block of `length`, all of which are whole."""
    return library_builders.runs(
        axis.positions(length), axis.positions(length, 1), length, axis.positions(0, 0, weight)
    )


def block_sums(request: Request, height: int, width: int, result: str, weight: int = 1, shift: int = 0) -> list[Pass]:
    """Passes that add up each block of uint8 samples exactly, times `weight`, and round off `shift` bits."""
    rows, columns = request.axes
    return [
        rounding_pass(rows, blocks(rows, height, 1), 0, "int16" if 255 * height < 2**15 else "int32"),
        rounding_pass(columns, blocks(columns, width, weight), shift, result),
    ]
