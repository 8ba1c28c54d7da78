"""Arrangements of passes that several libraries' conventions share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _library_taps, _tables, _taps
from .._axis import Axis
from .._request import Request, working_type
from ..plan import Pass, Plan, Taps

#: Builds an axis's table, whose width must not depend on the window.
Builder: TypeAlias = Callable[[Axis], Taps]
#: Finds where in the source each of an axis's outputs lies.
Locator: TypeAlias = Callable[[Axis], NDArray[Any]]

# How much it saves to resample the columns first, by the arithmetic. Each puts the break-even where timings of
# both orders put it: at shrinking by 1.4, 2 and over 3 with antialiasing.
FLOAT_COST, INTEGER_COST, SHORT_PRODUCTS_COST = 0.93, 0.88, 0.8


def float32(value: float) -> float:
    return float(np.float32(value))


def cheaper_order(
    axes: Sequence[Axis], taps: Mapping[int, int], converts: bool = False, columns_first_cost: float = FLOAT_COST
) -> Sequence[Axis]:
    """Outer axes first, then the last two in their cheaper order, had they been rows and columns.

    It follows from the lengths and each axis's most `taps` alone. Where the source `converts` to
    floats, a first pass along its columns costs more for each source sample.
    """
    if len(axes) < 2:
        return axes
    *outer, rows, columns = axes
    down, across = taps[rows.index] + 1, 1.5 * (taps[columns.index] + 1)
    rows_first = columns.step * down + across
    columns_first = columns_first_cost * (min(rows.step, taps[rows.index]) * (across + converts * columns.step) + down)
    return axes if rows_first < columns_first else [*outer, columns, rows]


def built_in_order(axes: Sequence[Axis], build: Builder, **costs: Any) -> list[tuple[Axis, Taps]]:
    tables = {axis.index: build(axis) for axis in axes}
    order = cheaper_order(axes, {index: taps.weights.shape[1] for index, taps in tables.items()}, **costs)
    return [(axis, tables[axis.index]) for axis in order]


def rounding_pass(axis: Axis, taps: Taps, shift: int, result: str = "uint8") -> Pass:
    """A fixed-point pass that drops `shift` bits, rounding half up."""
    return Pass(axis.index, taps, result, shift, (1 << shift) >> 1)


def two_tap_pass(axis: Axis, taps: Taps, result: str, **arithmetic: Any) -> Pass:
    """A linear pass whose two products round separately. `taps` are not yet clamped."""
    pairs = taps.weights.astype(np.int32 if result == "uint8" else result)
    clamped = _taps.clamp(taps, axis.n)
    return Pass(axis.index, Taps(clamped.first, clamped.count, pairs), result, repeats_last=True, **arithmetic)


def in_floats(request: Request, axes: Sequence[Axis], build: Builder, **choices: Any) -> Plan:
    """The quickest float plan, for results that owe a tolerance and not the library's very bits."""
    working = working_type(request.source.dtype, request.dtype)
    tables = built_in_order(axes, build, converts=working != request.source.dtype)
    passes = [_tables.float_pass(axis.index, taps, working, taps.weights.shape[1]) for axis, taps in tables]
    return request.resample(working, passes, **choices)


def in_plain_float32(request: Request, axes: Sequence[Axis], build: Builder, **choices: Any) -> Plan:
    """Passes in the order of `axes`, whose sums round as a C loop without fused multiply-adds does."""
    passes = [Pass(axis.index, _tables.cast(build(axis), "float32"), "float32") for axis in axes]
    return request.resample("float32", passes, **{"summation": "plain", **choices})


def in_short_integers(request: Request, axes: Sequence[Axis], build: Builder) -> Plan:
    """The quickest plan for up to four taps on 8 bits: within 0.75 of the real result, and flat stays flat."""
    *earlier, (axis, taps) = built_in_order(
        axes, lambda axis: _taps.quantize_to_unit_sum(build(axis), 14), columns_first_cost=SHORT_PRODUCTS_COST
    )
    # Rows keep 6 fraction bits.
    passes = [rounding_pass(*table, 8, "int16") for table in earlier]
    if axis is axes[-1]:
        return request.resample("uint8", [*passes, rounding_pass(axis, taps, 14 + 6 * len(passes))])
    # Products keep 4. Each is floored, which costs half a unit on average.
    last = Pass(axis.index, taps, "uint8", 4, 8 + taps.weights.shape[1] // 2, product_shift=16)
    return request.resample("uint8", [*passes, last])


def in_11_bits(request: Request, axes: Sequence[Axis], build: Builder, rounds: bool) -> Plan:
    """One exact sum over both axes with 11-bit weights. Nothing rounds in between, so any order will do."""
    # Columns of int32 cannot be shuffled, so they had better come first.
    *earlier, last = built_in_order(axes, build, columns_first_cost=0.75)
    shift = 11 * len(axes)
    passes = [Pass(axis.index, taps, "int32") for axis, taps in earlier]
    return request.resample("uint8", [*passes, Pass(last[0].index, last[1], "uint8", shift, rounds << (shift - 1))])


def blocks(axis: Axis, length: int, weight: float, dtype: str) -> Taps:
    """Output i gives `weight` to each sample of the i-th block of `length`, all of which are whole."""
    starts = axis.outputs() * length
    return _tables.cast(_library_taps.runs(starts, starts + length, length, np.full(len(starts), weight)), dtype)


def block_sums(request: Request, height: int, width: int, result: str, weight: int = 1, shift: int = 0) -> list[Pass]:
    """Passes that add up each block of uint8 samples exactly, times `weight`, and round off `shift` bits."""
    rows, columns = request.axes
    return [
        Pass(rows.index, blocks(rows, height, 1, "int32"), "int16" if 255 * height < 2**15 else "int32"),
        rounding_pass(columns, blocks(columns, width, weight, "int32"), shift, result),
    ]
