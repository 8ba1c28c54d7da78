"""The conventions of SciPy's zoom. Only its drop-ins use them: ``like=`` has no name for them."""

from functools import partial

from ....plan import Plan, Resample
from ..request import Convention, Request, working_type
from . import ours


def zoom_step(grid_mode: bool, n: int, m: int) -> float:
    return n / m if grid_mode else (n - 1) / (m - 1) if m > 1 else 1.0


def _plan(request: Request) -> Plan:
    if not request.changed_axes() and request.dtype == request.source_dtype:
        return request.select({})
    # Only 8-bit results leave float32 enough spare precision to round as SciPy's float64 does.
    needs_float64 = request.dtype in ("uint16", "int16")
    plan = ours.in_floats(request, "float64" if needs_float64 else working_type(request.source_dtype, request.dtype))
    plan.rounding = "away"
    return plan


def _nearest(grid_mode: bool, request: Request) -> Plan:
    """Plans nearest in SciPy's order of operations, which decides which way a tie falls."""
    indices = {}
    for axis in request.changed_axes():
        step = zoom_step(grid_mode, axis.n, axis.m)
        positions = axis.positions(step, 0.5, -0.5) if grid_mode else axis.positions(step)
        indices[axis.index] = axis.indices(positions + 0.5)
    plan = request.select(indices)
    if isinstance(plan, Resample):
        plan.rounding = "away"
    return plan


CONVENTION, *NEAREST = (
    Convention(plan, tuple(ours.CONVENTION.methods), ours.CONVENTION.scaled_length, ours.CONVENTION.options)
    for plan in (_plan, partial(_nearest, False), partial(_nearest, True))
)
