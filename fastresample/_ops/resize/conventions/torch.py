"""`torch.nn.functional.interpolate`, as torch 2.14 computes it on an x86 CPU."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._core.dtypes import FLOATS
from ...._tables import axis as places
from ...._tables import library_builders
from ...._tables.axis import Axis
from ...._tables.table import Table
from ....plan import Pass, Plan
from ..request import Convention, Request
from . import passes

# torch has a second kernel that goes pixel by pixel, for small results and for wide channels-last pixels.
_MAX_SMALL_LENGTHS, _MAX_NARROW_CHANNELS = 128, 3
_MAX_WEIGHT_BITS = 22
_MAX_SEARCHED_OUTPUTS = 4096
_RANKS = (1, 2, 3)
_FLOATS_OR_BYTES = ("uint8", *FLOATS)


def _check(request: Request) -> None:
    method = request.method
    if request.antialias and (request.copies or method == "area"):
        raise ValueError(f"like='torch' has no antialias=True with method={method!r}: use linear, cubic or lanczos3")
    if method == "lanczos3" and (request.align_corners or not request.antialias):
        raise ValueError("like='torch' has method='lanczos3' only with antialias=True and align_corners=False")
    request.require_axes("torch", (2,) if request.antialias or method == "cubic" else _RANKS)
    if request.source.quantized:
        if request.antialias or method == "cubic" or (method == "linear" and request.axis_count != 2):
            raise TypeError(
                "x is quantized, for which like='torch' has only the nearests, area, and linear on 2 axes "
                f"without antialias: drop like= to use method={method!r} here"
            )
    elif request.antialias:
        request.require_type("torch", ("uint8", "float32", "float64"), "antialias=True")
    else:
        has_bytes = method != "area" and request.axis_count == 2
        request.require_type("torch", _FLOATS_OR_BYTES if has_bytes else FLOATS, "method={method!r} on {count} axes")


def _plan(request: Request) -> Plan:
    if request.copies:
        return _nearest(request)
    axes = [axis for axis in request.axes if _is_resampled(request, axis)]
    if not axes:
        return request.select({})
    if request.method == "area":
        return passes.in_floats(request, [_windows(axis) for axis in axes])
    if request.dtype == "uint8" and not request.source.quantized:
        return request.resample("uint8", [_byte_pass(request, axis) for axis in reversed(axes)])
    single = request.dtype != "float64"
    if request.antialias:
        return passes.in_floats(request, [_widened(request, axis, single) for axis in axes])
    tables, is_short = [_interpolating(request, axis, single).clamp() for axis in axes], request.source.item_size == 1
    return passes.in_short_integers(request, tables) if is_short else passes.in_floats(request, tables)


def _is_resampled(request: Request, axis: Axis) -> bool:
    """A scale that is too near 1 to change the length may still move the samples."""
    if not axis.unchanged or (axis.scale or 1) == 1 or request.align_corners:
        return not axis.unchanged
    if request.source.quantized:
        copied = not _is_channels_last(request) and not request.changed_axes()
        return request.method == "linear" and not copied
    return request.method == "cubic" and request.dtype != "uint8" and not request.antialias


def _step(axis: Axis, single: bool, align_corners: bool = False) -> float:
    if align_corners:
        step = (axis.n - 1) / (axis.m - 1) if axis.m > 1 else 0.0
    else:
        step = 1 / axis.scale if axis.scale else axis.n / axis.m
    return places.float32(step) if single else step


def _nearest(request: Request) -> Plan:
    if request.source.quantized and not request.changed_axes():
        return request.select({})
    locate = _pixel_kernel_positions if request.source.quantized or _uses_pixel_kernel(request) else _general_positions
    axes = [axis for axis in request.axes if not axis.unchanged or (axis.scale or 1) != 1]
    return request.select({axis.index: axis.indices(locate(request, axis)) for axis in axes})


def _uses_pixel_kernel(request: Request) -> bool:
    if request.axis_count == 2 and request.axes[0].m + request.axes[1].m <= _MAX_SMALL_LENGTHS:
        return True
    return request.axis_count > 1 and _is_channels_last(request) and request.channels > _MAX_NARROW_CHANNELS


def _is_channels_last(request: Request) -> bool:
    """Whether the source is channels-last. As in torch, a layout that could be either counts as channels-last."""
    is_one_pixel = all([axis.n == 1 for axis in request.axes])
    significant = [axis for axis in request.source.order if request.source.shape[axis] > 1]
    return is_one_pixel or request.channels == 1 or significant[-1] == request.channel_axis


def _pixel_kernel_positions(request: Request, axis: Axis) -> NDArray[Any]:
    if request.method == "nearest" and axis.m in (axis.n, 2 * axis.n) and not request.source.quantized:
        return axis.positions(axis.n / axis.m)
    return axis.positions(_step(axis, True), 0.0 if request.method == "nearest" else 0.5, 0, True)


def _general_positions(request: Request, axis: Axis) -> NDArray[Any]:
    single = request.dtype != "float64"
    step = _step(axis, single)
    if request.method == "nearest":
        return axis.positions(step, 0, 0, True)
    return (axis.positions(step, 0.5, -0.5, single, True) + 0.5).astype(np.float32)


def _windows(axis: Axis) -> Table:
    """Adaptive average pooling: every sample that a cell touches counts in full."""
    edges = np.arange(axis.start, axis.stop + 1, dtype=np.int64) * axis.n
    starts, stops = edges[:-1] // axis.m, -(-edges[1:] // axis.m)
    width = axis.n // axis.m + (2 if axis.n % axis.m else 0)
    return library_builders.intervals(axis, starts, stops, min(width, axis.n), 1 / (stops - starts))


def _interpolating(request: Request, axis: Axis, single: bool) -> Table:
    """The table of a filter that does not antialias. With `single`, it is computed in float32."""
    step = _step(axis, single, request.align_corners)
    positions: NDArray[Any]
    if request.align_corners:
        positions = axis.positions(step, 0, 0, single)
    elif request.source.quantized and not _is_channels_last(request):
        positions = unfused_positions(axis, step)
    else:
        positions = axis.positions(step, 0.5, -0.5, single, True)
    if not single:
        # torch takes the floor in float32, which can round a position up onto the next sample.
        positions = np.maximum(positions, np.floor(positions.astype(np.float32)))
    return library_builders.interpolating(axis, request.method, positions, single)


def unfused_positions(axis: Axis, step: float) -> NDArray[np.float32]:
    """``step * (i + 0.5) - 0.5``, with both operations rounded to float32."""
    return axis.positions(1, 0.5).astype(np.float32) * np.float32(step) - np.float32(0.5)


def _widened(request: Request, axis: Axis, single: bool) -> Table:
    step = _step(axis, single, request.align_corners)
    centres = axis.positions(step, 0.5, 0, single)
    return library_builders.widened(axis, request.method, centres, max(step, 1.0), True, single)


def _byte_pass(request: Request, axis: Axis) -> Pass:
    """A uint8 pass, whose weights get as many bits as keep the largest one on the whole axis within an int16."""
    table, largest = _byte_weights(request, axis)
    if axis.stop - axis.start < axis.m:
        largest = max([_byte_weights(request, part)[1] for part in _largest_weight_parts(request, axis)])
    bits, doubled = 0, 2.0 * largest
    while bits < _MAX_WEIGHT_BITS and 0.5 + doubled < 32768:
        bits, doubled = bits + 1, 2 * doubled
    return table.quantize(bits, "away").rounding_pass(bits)


def _byte_weights(request: Request, axis: Axis) -> tuple[Table, float]:
    if request.antialias:
        table = _widened(request, axis, False)
        return table, table.largest()
    table = _interpolating(request, axis, False)
    # torch also counts a cubic's third weight as it was before the edge added the fourth to it.
    third = table.largest(2) if request.method == "cubic" else 0.0
    return table, max(third, table.clamp().largest())


def _largest_weight_parts(request: Request, axis: Axis) -> list[Axis]:
    """The parts of the axis that may hold the largest weight: its edges, and the outputs nearest to a sample."""
    step = _step(axis, False, request.align_corners)
    edge = int(4 / min(step, 1)) + 1 if step else axis.m
    if axis.m <= max(2 * edge, _MAX_SEARCHED_OUTPUTS):
        return [axis.part(0, axis.m)]
    parts = [axis.part(0, edge), axis.part(axis.m - edge, axis.m)]
    # Outputs lie at origin + i * advance / period, so each multiple of 1 / period is one's distance from a sample.
    advance, period = Fraction(step).limit_denominator(axis.m).as_integer_ratio()
    origin = 0.0 if request.align_corners and not request.antialias else step / 2 - 0.5
    for nearness in range(-3, 4):
        first = (nearness - round(origin * period)) * pow(advance, -1, period) % period
        parts += [axis.part(i, i + 1) for i in (first, first + (axis.m - 1 - first) // period * period)]
    return parts


CONVENTION = Convention(
    _plan,
    ("nearest", "nearest-exact", "linear", "cubic", "lanczos3", "area"),
    lambda n, scale: int(n * scale),
    frozenset(("antialias", "align_corners", "size and scale", "exact scale")),
    check=_check,
)
