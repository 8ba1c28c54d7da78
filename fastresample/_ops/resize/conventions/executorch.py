"""ExecuTorch's portable `upsample_bilinear2d`: float32 weights for every type, and integers truncated."""

import numpy as np

from ...._core.dtypes import FLOATS
from ...._tables import library_builders
from ...._tables.axis import Axis
from ...._tables.table import Table
from ....plan import Plan
from ..request import Convention, Request
from . import passes, torch


def _check(request: Request) -> None:
    request.require_axes("executorch", (2,))
    request.require_type("executorch", ("uint8", "int8", "int16", "int32", "int64", *FLOATS))


def _plan(request: Request) -> Plan:
    tables = [_weights(request, axis) for axis in request.changed_axes()]
    if request.dtype in ("float32", "float64"):
        return passes.in_floats(request, [table.clamp() for table in tables])
    # Truncating, or rounding to a half type, exposes the last bit of a sum, so we sum in the kernel's order.
    steps = [passes.repeating_last(table.clamp(False).as_pass("float32", "float32")) for table in reversed(tables)]
    return request.resample("float32", steps, summation="plain", rounding="zero")


def _weights(request: Request, axis: Axis) -> Table:
    if request.align_corners:
        positions = axis.positions(1).astype(np.float32) * np.float32((axis.n - 1) / (axis.m - 1) if axis.m > 1 else 0)
    else:
        positions = np.maximum(torch.unfused_positions(axis, 1 / (axis.scale or axis.m / axis.n)), np.float32(0))
    return library_builders.interpolating(axis, "linear", positions, single=True)


CONVENTION = Convention(_plan, ("linear",), torch.CONVENTION.scaled_length, frozenset(("align_corners",)), check=_check)
