"""Where a result's cells lie in the source."""

from __future__ import annotations

from typing import Any

from ..._tables.axis import Axis
from .request import Request


def grid_of(request: Request, axis: Axis, like: Any) -> tuple[float, float]:
    """The edge at which the first wanted output's cell starts, and the length of a cell, in source samples."""
    # Under these two, the factor itself sets the coordinates.
    step = 1 / axis.scale if axis.scale and str(like).lower() in ("opencv", "torch") else axis.step
    if request.align_corners and axis.m > 1 and axis.n > 1:
        step = (axis.n - 1) / (axis.m - 1)
    origin = 0.5 - step / 2 if request.align_corners else axis.box[0] if axis.box else 0
    return origin + axis.start * step, step
