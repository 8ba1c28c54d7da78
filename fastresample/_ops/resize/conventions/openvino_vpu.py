"""OpenVINO's nearest kernel for its VPU: one factor, and a formula each for rows and columns."""

import numpy as np

from ....plan import Plan
from ..request import Convention, Request
from . import torch


def _check(request: Request) -> None:
    request.require_axes("openvino-vpu", (2,))
    if not request.axes:
        return
    rows, columns = request.axes
    if rows.scale != columns.scale:
        raise ValueError(f"like='openvino-vpu' has one factor, not scale={rows.scale, columns.scale}: give one number")
    if rows.scale is None and rows.m * columns.n != columns.m * rows.n:
        raise ValueError(
            f"like='openvino-vpu' has one factor, and none turns {rows.n, columns.n} into size={rows.m, columns.m}: "
            "give scale= as well"
        )


def _plan(request: Request) -> Plan:
    rows, columns = request.axes
    step, half = np.float32(1 / (columns.scale or columns.m / columns.n)), np.float32(0.5)
    down = rows.positions(1, 0.5).astype(np.float32) * step
    across = step * columns.positions(1).astype(np.float32) + (step * half - half) + half
    return request.select({rows.index: rows.indices(down), columns.index: columns.indices(across)})


CONVENTION = Convention(
    _plan, ("nearest",), torch.CONVENTION.scaled_length, frozenset(("size and scale",)), check=_check
)
