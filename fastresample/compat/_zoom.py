"""SciPy's zoom on real arrays, which scikit-image's resize is built on too."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import name_of
from .._ops.resize.conventions import ours
from .._ops.resize.options import Resize
from .._ops.resize.request import Convention, Request, working_type
from .._run.executor import run
from ..plan import Plan, Resample
from ._ndimage import BEYOND, BORDERS, Interpolation


class Zoom(NamedTuple):
    how: Interpolation
    grid_mode: bool
    #: For each axis, the standard deviation of a Gaussian that comes first.
    blur: tuple[float, ...] | None = None

    def fill(self, x: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        """`out` has the result's shape and type, and does not overlap `x`."""
        order, mode, cval, prefilter = self.how
        if (order > 1 and not prefilter) or (self.grid_mode and mode in BEYOND):
            # No table says these, and they are rare.
            steps = np.array([_step(self.grid_mode, n, m) for n, m in zip(x.shape, out.shape, strict=True)])
            if not self.grid_mode:
                # Every position is inside, even the last one, which rounding may put outside.
                how = self.how._replace(mode="mirror") if mode in BEYOND else self.how
                return how.by_matrix(x, np.diag(steps), np.zeros(x.ndim), out)
            if not self.how.jumps:
                return self.how.by_matrix(x, np.diag(steps), (steps - 1) / 2, out)
            return self.how.by_rule(x, lambda grid: [(i + 0.5) * steps[k] - 0.5 for k, i in enumerate(grid)], out)
        options = Resize(out.shape, axes=tuple(range(x.ndim)), like=_CONVENTION, dtype=name_of(out.dtype))
        if order == 0:
            options = options._replace(method="nearest", like=_NEAREST[self.grid_mode])
        else:
            options = options._replace(method=f"spline{order}" if order > 1 else "linear", border=BORDERS[mode])
            options = options._replace(fill=cval if mode == "grid-constant" else 0)
            options = options._replace(align_corners=not self.grid_mode, blur=self.blur)
        run(options, NumpyArray(x), NumpyArray(out), None, None)
        return out


def _step(grid_mode: bool, n: int, m: int) -> float:
    return n / m if grid_mode else (n - 1) / (m - 1) if m > 1 else 1.0


def _plan(request: Request) -> Plan:
    if not request.changed_axes() and request.dtype == request.source_dtype:
        return request.select({})
    # Only bytes leave float32 so much to spare that they round as from SciPy's float64.
    is_exacting = request.dtype in ("uint16", "int16")
    plan = ours.in_floats(request, "float64" if is_exacting else working_type(request.source_dtype, request.dtype))
    plan.rounding = "away"
    return plan


def _nearest(grid_mode: bool, request: Request) -> Plan:
    """The order of the operations decides which way a tie falls."""
    indices = {}
    for axis in request.changed_axes():
        step = _step(grid_mode, axis.n, axis.m)
        indices[axis.index] = axis.indices(
            (axis.positions(step, 0.5, -0.5) if grid_mode else axis.positions(step)) + 0.5
        )
    plan = request.select(indices)
    if isinstance(plan, Resample):
        plan.rounding = "away"
    return plan


_CONVENTION, *_NEAREST = (
    Convention(plan, tuple(ours.CONVENTION.methods), ours.CONVENTION.scaled_length, ours.CONVENTION.options)
    for plan in (_plan, partial(_nearest, False), partial(_nearest, True))
)
