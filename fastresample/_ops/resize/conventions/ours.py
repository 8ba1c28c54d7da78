"""Our own convention: Pillow's geometry, with nothing rounded or clipped between passes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._tables import builders, edits, filters
from ...._tables.axis import Axis
from ...._tables.table import Table
from ....plan import Pass, Plan, Resample
from .. import request as requests
from ..request import Convention, Request
from . import passes, stages

# Cython would read these types itself, and they would then clash with those in the .pxd.
_Count = int
_Axes = list[Axis]
_Widths = list[int]

# 255 << 6 leaves a bit for Lanczos overshoot in an int16.
_FRACTION_BITS = 6
# A later pass sums such samples in an int32, which leaves 16 bits for its weights. Past _NARROW_TAPS taps their
# rounding errors would add up to too much, so the pass uses 22-bit weights.
_NARROW_BITS, _NARROW_TAPS = 16, 48
# A first pass that was rounded for running sums leaves less room for those errors.
_TAPS_AFTER_RUNS = 40
# Each pair is a filter radius and a rounding error, which is the sum over all passes of taps / 2**bits. A later pass
# also uses 22-bit weights when both are reached. tests/_api/test_promises.py bounds the errors that result.
_LIMITS, _ALIGNED_LIMITS = (4, 16 / 2**14), (3, 15 / 2**14)
_WIDE_BITS = 22
_MAX_SHORT_TAPS, _MAX_FIXED_RADIUS = 4, 4.5
# Past this many taps on one axis, the low parts of wide weights could overflow a sum.
_MAX_FIXED_TAPS = 640
# Past _MAX_SINGLE_TAPS on all axes, float32 sums miss 16-bit results by over 0.1. 8 bits allow 32 times as many.
_MAX_SINGLE_TAPS, _SPARE_PRECISION = 640, 32


def plan(request: Request) -> Plan:
    """Plans a resize. Every choice follows from the lengths of the whole axes, so a window changes no byte."""
    axes = request.changed_axes()
    if not axes or request.copies:
        copy = request.select({axis.index: _nearest(axis) for axis in axes})
        # A change of type could turn a valid sample into the missing value, or change the missing value.
        return stages.with_nodata(copy, request) if isinstance(copy, Resample) else copy
    widths = [_tap_count(axis, request) for axis in axes]
    has_stages = request.alpha == "straight" or request.linear_light or request.nodata is not None
    is_8_bit = not has_stages and request.dtype == request.source_dtype and request.dtype in ("uint8", "int8")
    if is_8_bit and max(widths) <= _MAX_FIXED_TAPS and _suits_fixed_point(request, len(axes)):
        return request.resample("uint8", _fixed_passes(request, axes, widths))
    spare = _SPARE_PRECISION if is_8_bit else 1
    is_wide = sum(widths) > spare * _MAX_SINGLE_TAPS or (has_stages and stages.needs_float64(request))
    working = "float64" if is_wide else requests.working_type(request.source_dtype, request.dtype)
    result = in_floats(request, working, spare)
    return stages.with_all(result, request) if has_stages else result


def in_floats(request: Request, working: str, spare: _Count = 1) -> Resample:
    """A plan of float passes. Sums may be `spare` times as long as usual before they are split into blocks."""
    axes = request.changed_axes()
    widths = [_tap_count(axis, request) for axis in axes]
    order = passes.cheapest_order(axes, widths, passes.FLOAT_COST, working != request.source_dtype)
    table: Table
    steps: list[Pass] = []
    for k in order:
        table = weights_of(request, axes[k])
        if not steps and request.alpha == "straight" and request.source_dtype == request.dtype == "uint8":
            # Such a weight times 255 is exact in float32, so that opaque pixels need no premultiplying.
            table.shorten(16)
        steps.append(edits.in_blocks(table.as_pass(working, working), widths[k] // spare))
    return request.resample(working, steps)


def _nearest(axis: Axis) -> NDArray[np.int32]:
    if axis.box is None or axis.box == (0, axis.n):
        return axis.centre_indices()
    return axis.indices(axis.positions(axis.step, 0.5, axis.box[0]))


def _tap_count(axis: Axis, request: Request) -> int:
    """The most taps that an output has."""
    widening = request.widening_of(axis)
    span = widening + 1 if request.method == "area" else 2 * filters.radius_of(request.filter) * widening
    count = -(-span // 1) + 2 * builders.blur_radius(axis)
    return int(min(count, axis.n) if axis.border is None else count)


def weights_of(request: Request, axis: Axis) -> Table:
    step = request.step_of(axis)
    if request.method == "area":
        return builders.overlaps(axis, axis.box[0] if axis.box else 0.0, step)
    table = builders.filtered(axis, request.filter, request.first_centre(axis), step, request.widening_of(axis))
    return builders.blurred(table) if axis.blur else table


def _suits_fixed_point(request: Request, count: _Count) -> bool:
    # A third pass would amplify the rounding errors too much, unless no weight is negative. So would a spline.
    radius = filters.radius_of(request.method)
    return (count <= 2 and radius <= _MAX_FIXED_RADIUS) or (count == 3 and radius <= 1)


def _fixed_passes(request: Request, axes: _Axes, widths: _Widths) -> list[Pass]:
    rows = axes[0]
    is_short = len(axes) == 2 and widths[0] <= _MAX_SHORT_TAPS and _suits_short_products(request, rows, axes[1])
    order = passes.cheapest_order(axes, widths, passes.SHORT_PRODUCTS_COST if is_short else passes.INTEGER_COST, False)
    axes, widths = [axes[k] for k in order], [widths[k] for k in order]
    if is_short and axes[1] is rows:
        return [_short_first_pass(axes[0], request, widths[1]), _short_last_pass(rows, request)]
    bits = [_weight_bits(request, axis) for axis in axes]
    bits[1:] = [min(count, _NARROW_BITS) for count in bits[1:]]
    rounding = sum([widths[k] / (1 << count) for k, count in enumerate(bits)])
    # The longest filters, and those that aligned corners cut in half, also amplify errors the most.
    least_radius, most_rounding = _ALIGNED_LIMITS if request.align_corners else _LIMITS
    is_coarse = rounding > most_rounding and filters.radius_of(request.method) >= least_radius
    has_runs = len(axes) <= 2 and _suits_running_sums(request, axes[0])
    for k in range(1, len(axes)):
        bits[k] = _WIDE_BITS if is_coarse or widths[k] > (_TAPS_AFTER_RUNS if has_runs else _NARROW_TAPS) else bits[k]
    return [_fixed_pass(axis, request, bits[k], k == 0, axis is axes[-1], has_runs) for k, axis in enumerate(axes)]


def _suits_running_sums(request: Request, axis: Axis) -> bool:
    """Whether the weights are long ramps or plateaus, whose shape is then kept as they are rounded."""
    is_shaped = request.method in ("linear", "area", "box") and not (request.align_corners or axis.blur)
    return is_shaped and request.widening_of(axis) > 2


def _fixed_pass(axis: Axis, request: Request, bits: _Count, is_first: bool, is_last: bool, has_runs: bool) -> Pass:
    table: Table = weights_of(request, axis)
    if not (is_first and has_runs):
        table.quantize_to_unit_sum(bits)
    elif request.method == "linear":
        builders.quantized_ramps(table, request.first_centre(axis), axis.step, bits)
    else:
        table.quantize(bits, "even")
    shift = bits + (0 if is_first else _FRACTION_BITS) - (0 if is_last else _FRACTION_BITS)
    if has_runs and not (is_first and is_last):
        # The first pass rounds down, which saves it an addition, and the second gives back the half unit.
        bias = (1 << shift - 1) + (1 << bits - 1) if is_last else 0
        return table.fixed_pass("uint8" if is_last else "int16", shift, bias)
    return table.rounding_pass(shift, "uint8" if is_last else "int16")


def _suits_short_products(request: Request, rows: Axis, columns: Axis) -> bool:
    """Whether a last pass of few taps keeps the promise with 16-bit products, which take half as long down the rows.

    Flooring four products costs 0.047 of a level, the weights of both passes 0.039, and the rows between them 0.005.
    """
    if request.method == "cubic":
        return request.widening_of(rows) == request.widening_of(columns) == 1
    # The mean of 2 x 2 blocks has a faster kernel, which needs exact products.
    return request.method == "linear" or (request.method == "area" and not rows.step == columns.step == 2)


def _short_first_pass(axis: Axis, request: Request, later_taps: _Count) -> Pass:
    """The first pass, whose rows hold ``(v - 128) << 7`` plus a bias that offsets the next pass's flooring."""
    bits = _weight_bits(request, axis)
    bias = (1 + 4 * (later_taps - 1) << bits - 8) - (128 << bits)
    return weights_of(request, axis).quantize_to_unit_sum(bits).fixed_pass("int16", bits - 7, bias)


def _short_last_pass(axis: Axis, request: Request) -> Pass:
    """The last pass, whose products keep 5 fraction bits."""
    return weights_of(request, axis).quantize_to_unit_sum(14).fixed_pass("uint8", 5, (128 << 5) + 16, 16)


def _weight_bits(request: Request, axis: Axis) -> int:
    """The most fraction bits with which the largest weight still fits an int16."""
    widening = request.widening_of(axis)
    # An edge drops up to a quarter of the filter, or half with aligned corners.
    largest = (2.2 if request.align_corners else 1.35) / (widening // 1 if request.method == "box" else widening)
    bits = 14
    while bits < _WIDE_BITS and 32767 / largest >= 2 << bits:
        bits += 1
    return bits


def _scaled_length(n: Any, scale: Any) -> Any:
    """The length for a scale. It is untyped, since under `torch.compile` the length is a symbol."""
    return max(math.floor(n * scale + 0.5), 1)


CONVENTION = Convention(
    plan,
    ("nearest", "nearest-exact", "area", *filters.RADII),
    _scaled_length,
    frozenset(("antialias", "align_corners", "box", "alpha", "linear_light", "nodata", "border", "dtype")),
    antialias=True,
)
