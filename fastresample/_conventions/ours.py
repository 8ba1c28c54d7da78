"""Our own convention: Pillow's geometry, with nothing rounded or clipped between passes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _tables, _taps
from .._axis import Axis, remembered
from .._request import Convention, Request, working_type
from ..plan import Pass, Plan, Resample, Taps
from . import stages
from .passes import INTEGER_COST, SHORT_PRODUCTS_COST, cheaper_order

# 255 << 6 leaves a bit for Lanczos overshoot in an int16.
_FRACTION_BITS = 6
# A later pass sums such samples in an int32, which leaves 16 bits for its weights. Past this many
# taps their rounding errors would add up to too much, and the pass pays for wide weights.
_NARROW_BITS, _NARROW_TAPS = 16, 48
# So it does for filters of at least this radius, if all passes' taps, each times its weights' last place, add up to
# more than this. tests/test_promises.py bounds the errors that result.
_LIMITS, _ALIGNED_LIMITS = (4, 16 / 2**14), (3, 15 / 2**14)
_WIDE_BITS = 22
_MOST_SHORT_TAPS = 4
# Past this many taps on all axes together, neither 22-bit weights nor float32 sums stay within 0.1.
_MOST_SINGLE_TAPS = 640


class _Filter(NamedTuple):
    method: str
    antialias: bool
    align_corners: bool


def plan(request: Request) -> Plan:
    """Every choice here follows from the whole axes' lengths, so a window changes no byte."""
    axes = [axis for axis in request.axes if not axis.unchanged]
    if not axes or request.copies:
        copy = request.select({axis.index: _nearest(axis) for axis in axes})
        # A change of type could turn a valid sample into the missing value, or that into another.
        return replace(copy, **stages.missing(request)) if isinstance(copy, Resample) else copy
    kind = _Filter(request.method, request.antialias, request.align_corners)
    widths = {axis.index: _tap_count(axis, kind) for axis in axes}
    is_long = sum(widths.values()) > _MOST_SINGLE_TAPS
    if not is_long and _suits_fixed_point(request, len(axes)):
        return request.resample("uint8", _fixed_passes(kind, axes, widths))
    is_wide = is_long or stages.needs_float64(request)
    working = "float64" if is_wide else working_type(request.source.dtype, request.dtype)
    order = cheaper_order(axes, widths, converts=working != request.source.dtype)
    passes = [_float_pass(axis, kind, working, widths[axis.index]) for axis in order]
    return request.resample(working, passes, **stages.choose(request))


def _nearest(axis: Axis) -> NDArray[np.int64]:
    if axis.box in (None, (0, axis.n)):
        return np.arange(2 * axis.start + 1, 2 * axis.stop, 2, dtype=np.int64) * axis.n // (2 * axis.m)
    return np.minimum(axis.box[0] + axis.outputs(0.5) * axis.step, axis.n - 1).astype(np.int64)


def _step(kind: _Filter, axis: Axis) -> float:
    """Source samples from one output to the next."""
    if kind.align_corners:
        return (axis.n - 1) / (axis.m - 1) if axis.m > 1 else axis.n
    return axis.step


def _widening(kind: _Filter, axis: Axis) -> float:
    return max(_step(kind, axis), 1.0) if kind.antialias or kind.method == "area" else 1.0


@remembered
def _tap_count(axis: Axis, kind: _Filter) -> int:
    """The most taps that an output has."""
    widening = _widening(kind, axis)
    span = widening + 1 if kind.method == "area" else 2 * _taps.RADII[kind.method] * widening
    return min(math.ceil(span), axis.n)


def _weights(kind: _Filter, axis: Axis) -> Taps:
    start, step = axis.box[0] if axis.box else 0.0, _step(kind, axis)
    if kind.method == "area":
        return _taps.overlaps(start, step, axis.start, axis.stop, axis.n)
    first_centre = 0.5 if kind.align_corners else start + step / 2
    return _taps.filtered(kind.method, first_centre, step, _widening(kind, axis), axis.start, axis.stop, axis.n)


@remembered
def _float_pass(axis: Axis, kind: _Filter, working: str, width: int) -> Pass:
    return _tables.float_pass(axis.index, _weights(kind, axis), working, width)


def _suits_fixed_point(request: Request, passes: int) -> bool:
    if request.alpha == "straight" or request.linear_light or request.nodata is not None:
        return False
    # A third pass would amplify the rounding errors too much, unless no weight is negative.
    is_short = passes <= 2 or (passes == 3 and _taps.RADII.get(request.method, 1) <= 1)
    return is_short and request.dtype == request.source.dtype and request.dtype in ("uint8", "int8")


def _fixed_passes(kind: _Filter, axes: list[Axis], widths: dict[int, int]) -> Sequence[Pass]:
    is_short = len(axes) == 2 and widths[axes[0].index] <= _MOST_SHORT_TAPS and _suits_short_products(kind, axes)
    order = cheaper_order(axes, widths, columns_first_cost=SHORT_PRODUCTS_COST if is_short else INTEGER_COST)
    first, last = order[0], order[-1]
    if is_short and last is axes[0]:
        return _short_first_pass(first, kind, widths[last.index]), _short_last_pass(last, kind)
    bits = [_weight_bits(kind, axis) for axis in order]
    bits[1:] = [min(count, _NARROW_BITS) for count in bits[1:]]
    rounding = sum([widths[axis.index] / 2**count for axis, count in zip(order, bits, strict=True)])
    # The longest filters, and those that aligned corners cut in half, also amplify errors the most.
    least_radius, most_rounding = _ALIGNED_LIMITS if kind.align_corners else _LIMITS
    is_coarse = rounding > most_rounding and _taps.RADII.get(kind.method, 1) >= least_radius
    for k in range(1, len(order)):
        bits[k] = _WIDE_BITS if is_coarse or widths[order[k].index] > _NARROW_TAPS else bits[k]
    return [
        _fixed_pass(axis, kind, count, axis is first, axis is last) for axis, count in zip(order, bits, strict=True)
    ]


@remembered
def _fixed_pass(axis: Axis, kind: _Filter, bits: int, is_first: bool, is_last: bool) -> Pass:
    shift = bits + (0 if is_first else _FRACTION_BITS) - (0 if is_last else _FRACTION_BITS)
    taps = _taps.quantize_to_unit_sum(_weights(kind, axis), bits)
    return Pass(axis.index, taps, "uint8" if is_last else "int16", shift, 1 << (shift - 1))


def _suits_short_products(kind: _Filter, axes: list[Axis]) -> bool:
    """Whether a last pass of few taps keeps the promise with 16-bit products, which take half as long down the rows.

    Flooring four products costs 0.047 of a level, the weights of both passes 0.039, and the rows between them 0.005.
    """
    if kind.method == "cubic":
        return _widening(kind, axes[0]) == _widening(kind, axes[1]) == 1
    # The means of 2 x 2 blocks are quicker still if they are exact.
    return kind.method == "linear" or (kind.method == "area" and not axes[0].step == axes[1].step == 2)


@remembered
def _short_first_pass(axis: Axis, kind: _Filter, later_taps: int) -> Pass:
    """Rows hold ``(v - 128) << 7``, and a little more to make up for the floors of the next pass's products."""
    bits = _weight_bits(kind, axis)
    bias = (1 + 4 * (later_taps - 1) << bits - 8) - (128 << bits)
    return Pass(axis.index, _taps.quantize_to_unit_sum(_weights(kind, axis), bits), "int16", bits - 7, bias)


@remembered
def _short_last_pass(axis: Axis, kind: _Filter) -> Pass:
    """Products keep 5 fraction bits."""
    taps = _taps.quantize_to_unit_sum(_weights(kind, axis), 14)
    return Pass(axis.index, taps, "uint8", 5, (128 << 5) + 16, product_shift=16)


def _weight_bits(kind: _Filter, axis: Axis) -> int:
    """The most fraction bits with which the largest weight still fits an int16."""
    widening = _widening(kind, axis)
    # An edge drops up to a quarter of the filter, or half with aligned corners.
    largest = (2.2 if kind.align_corners else 1.35) / (math.floor(widening) if kind.method == "box" else widening)
    return max(14, min(math.floor(math.log2(32767 / largest)), _WIDE_BITS))


def _scaled_length(n: int, scale: float) -> int:
    return max(math.floor(n * scale + 0.5), 1)


CONVENTION = Convention(
    plan,
    ("nearest", "nearest-exact", "area", *_taps.RADII),
    _scaled_length,
    frozenset(("antialias", "align_corners", "box", "alpha", "linear_light", "nodata", "dtype")),
    antialias=True,
)
