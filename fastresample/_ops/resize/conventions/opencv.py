"""OpenCV 5.1 as its x86 wheel runs it, which hands some linear and cubic cases to Intel's IPP."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._core.dtypes import FLOATS
from ...._tables import library_builders
from ...._tables.axis import Axis, float32
from ...._tables.table import Table
from ....plan import Pass, Plan
from ..request import Convention, Request
from . import passes, refusals

_EPSILON = sys.float_info.epsilon
_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
# IPP, and OpenCV's own vector code for halving, take only these channel counts.
_COMMON_CHANNELS = (1, 3, 4)
# For each method, the types that IPP takes and the shortest source axis.
_IPP = {"linear": (_TYPES[1:], 2), "cubic": (_TYPES[:-1], 4)}


def _check(request: Request) -> None:
    refusals.require_axes(request, "opencv", (2,))
    refusals.require_type(request, "opencv", (*_TYPES, "int8", "int32") if request.method == "linear-exact" else _TYPES)


def _plan(request: Request) -> Plan:
    rows, columns = request.axes
    if rows.unchanged and columns.unchanged:
        return request.select({})
    axes = [axis for axis in request.axes if not axis.unchanged or _zoom(axis) != 1]
    method = request.method
    if method == "nearest":
        return request.select({axis.index: axis.indices(axis.positions(_step(axis))) for axis in axes})
    if method == "nearest-exact":
        return request.select({axis.index: axis.indices(axis.running_centres(0, axis.n / axis.m)) for axis in axes})
    if method == "linear-exact" and request.dtype in FLOATS:
        method = "linear"
    block = _whole_step(rows), _whole_step(columns)
    if block == (2, 2) and request.dtype in _TYPES and method.startswith("linear"):
        method = "area" if method == "linear" or request.channels != 2 else method
    if method == "linear-exact":
        return _linear_exact(request, axes)
    if method != "area":
        return _interpolate(request, axes, method)
    if _step(rows) < 1 or _step(columns) < 1:
        return _linear(request, axes, _enlarging_area_positions)
    return _whole_area(request, *block) if all(block) else _fractional_area(request, axes)


def _zoom(axis: Axis) -> float:
    return axis.m / axis.n if axis.scale is None else axis.scale


def _step(axis: Axis) -> float:
    return 1 / _zoom(axis)


def _whole_step(axis: Axis) -> int:
    """The step if it is a whole number, else 0."""
    step = _step(axis)
    whole: float = (step + 0.5) // 1
    return int(whole) if abs(step - whole) < _EPSILON else 0


def _positions(axis: Axis) -> NDArray[np.float64]:
    return axis.positions(_step(axis), 0.5, -0.5)


def _float32_positions(axis: Axis) -> NDArray[np.float64]:
    return axis.positions(_step(axis), 0.5, -0.5, True)


def _enlarging_area_positions(axis: Axis) -> NDArray[Any]:
    outputs = axis.positions(1)
    sample = np.floor(outputs * _step(axis))
    beyond = (outputs + 1 - (sample + 1) * _zoom(axis)).astype(np.float32)
    positions: NDArray[Any] = sample + np.maximum(beyond, 0) % 1
    return positions


def _uses_ipp(request: Request, method: str) -> bool:
    types, shortest = _IPP.get(method, ((), 0))
    if request.dtype not in types or request.channels not in _COMMON_CHANNELS:
        return False
    # Where the factor is not the ratio of the lengths, IPP warps, which needs less of a source.
    if any([abs(axis.m / axis.n - _zoom(axis)) > 1e-10 * _zoom(axis) for axis in request.axes]):
        shortest = min(shortest, 2)
    return all([axis.n >= shortest for axis in request.axes])


def _interpolate(request: Request, axes: list[Axis], method: str) -> Plan:
    locate = _positions if _uses_ipp(request, method) else _float32_positions
    if method == "linear":
        return _linear(request, axes, locate)

    def weights(axis: Axis) -> Table:
        return library_builders.interpolating(method, locate(axis), method == "cubic")

    if request.dtype == "uint8" and method == "lanczos4":
        return passes.in_11_bits(
            request, axes, lambda axis: weights(axis).quantize(11, "even").clamp(axis.n), rounds=True
        )
    arrange = passes.in_short_integers if request.dtype == "uint8" else passes.in_floats
    return arrange(request, axes, lambda axis: weights(axis).clamp(axis.n))


def _linear(request: Request, axes: list[Axis], locate: passes.Locator) -> Plan:
    def weights(axis: Axis) -> Table:
        return library_builders.interpolating("linear", locate(axis), request.dtype != "float64")

    if request.dtype != "uint8":
        return passes.in_floats(request, axes, lambda axis: weights(axis).clamp(axis.n))
    rows, columns = request.axes
    inside = columns.inside(locate(columns))
    across = library_builders.interpolating("linear", inside, True).quantize(11, "even").clamp(columns.n)
    if rows not in axes:
        return request.resample("uint8", [passes.rounding_pass(columns, across, 11)])
    down = passes.two_tap_pass(rows, weights(rows).quantize(11, "even"), "uint8", shift=2, bias=2, product_shift=16)
    return request.resample("uint8", [Pass(columns.index, across.taps("int32"), "int16", 4), down])


def _linear_exact(request: Request, axes: list[Axis]) -> Plan:
    """Positions are rounded to a few bits, and after that only the result is."""
    bits = {"uint8": 8, "int32": 32}.get(request.dtype, 16)

    def weights(axis: Axis) -> Table:
        positions = np.rint(_positions(axis) * 2.0**bits) / 2.0**bits
        return library_builders.interpolating("linear", positions, single=False).clamp(axis.n)

    order = [axes[k] for k in passes.cheaper_order(axes, (2, 2), passes.INTEGER_COST)]
    if request.dtype != "uint8":
        steps = [Pass(axis.index, weights(axis).taps("float64"), "float64") for axis in order]
        return request.resample("float64", steps, rounding="up")
    tables = [weights(axis).quantize(bits, "zero") for axis in order]
    if len(order) == 1:
        return request.resample("uint8", [passes.rounding_pass(order[0], tables[0], bits)])
    # Rows reach 255 << 8, so they are lowered to fit an int16, and the second bias makes up for it.
    lowered = Pass(order[0].index, tables[0].taps("int32"), "int16", bias=-(1 << 15))
    raised = Pass(order[1].index, tables[1].taps("int32"), "uint8", 16, (1 << 23) + (1 << 15))
    return request.resample("uint8", [lowered, raised])


def _fractional_area(request: Request, axes: list[Axis]) -> Plan:
    def weights(axis: Axis) -> Table:
        return library_builders.opencv_overlaps(axis, _step(axis))

    if request.dtype == "uint8":
        return passes.in_plain_float32(request, axes[::-1], weights)
    return passes.in_floats(request, axes, weights)


def _whole_area(request: Request, height: int, width: int) -> Plan:
    """Block sums times a float32 reciprocal. Ties go to even, except that the code for halving rounds them up."""
    rows, columns = request.axes
    count = height * width
    ties_up = height == width == 2 and request.channels in _COMMON_CHANNELS
    is_cut = rows.m * height > rows.n or columns.m * width > columns.n
    if is_cut and (request.dtype == "uint8" or (ties_up and request.dtype == "uint16")):
        return _cut_area(request, count, ties_up)
    if request.dtype != "uint8":
        return passes.in_floats(request, request.axes, _block_means, rounding="up" if ties_up else "even")
    if ties_up:
        return request.resample("uint8", passes.block_sums(request, height, width, "uint8", shift=2))
    if count % 2 and count < 64:
        # An odd count leaves no ties, and this many bits of its reciprocal get every sum right.
        shift = (255 * count * count).bit_length()
        return request.resample(
            "uint8", passes.block_sums(request, height, width, "uint8", round(2**shift / count), shift)
        )
    return request.resample("uint8", passes.block_sums(request, height, width, "int32"), factors=(float32(1 / count),))


def _block_means(axis: Axis, whole_gain: float = 1.0, cut_gain: float = 1.0) -> Table:
    length = _whole_step(axis)
    starts = axis.positions(length)
    counts = np.minimum(axis.n - starts, length)
    gains = np.where(counts == length, whole_gain, cut_gain)
    return library_builders.runs(starts, starts + counts, min(length, axis.n), gains / counts)


def _cut_area(request: Request, count: int, ties_up: bool) -> Plan:
    """With `scale`, the edge may cut the last blocks. Those are truly divided, so their ties fall differently.

    Each axis gives whole blocks a gain just off 1, and cut ones its inverse. Two such gains move a tie
    as OpenCV's whole blocks do. Along a cut edge they cancel, to within a rounding that restores the tie.
    """
    if ties_up:
        working, nudge = ("float32", 2.0**-13) if request.dtype == "uint8" else ("float64", 2.0**-28)
        build, result = partial(_block_means, whole_gain=1 + nudge, cut_gain=1 - nudge), working
    else:
        working, gain = "float64", (count * float32(1 / count)) ** 0.5
        build, result = partial(_block_means, whole_gain=gain, cut_gain=1 / gain), "float32"
    rows, columns = (build(axis).taps(working) for axis in request.axes)
    steps = [Pass(request.axes[0].index, rows, working), Pass(request.axes[1].index, columns, result)]
    return request.resample(working, steps)


CONVENTION = Convention(
    _plan,
    ("nearest", "nearest-exact", "linear", "linear-exact", "cubic", "lanczos4", "area"),
    lambda n, scale: round(n * scale),
    check=_check,
)
