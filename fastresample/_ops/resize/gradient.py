"""The derivative of a resize, which is linear: the same tables, or those tables transposed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.dtypes import FLOATS, name_of
from ..._core.operation import Region, Source, Task
from ..._tables import edits
from ...plan import Plan, Resample, Select, Taps
from .options import Resize
from .request import Request, working_type


def check_linear(options: Resize, dtype: str) -> None:
    """Refuses a resize of type `dtype` that has no derivative here."""
    if dtype not in FLOATS:
        raise TypeError(
            f"x requires a gradient, but type {dtype} has none here: use one of {', '.join(FLOATS)} "
            "(torch.view_as_real for a complex tensor), or pass x.detach()"
        )
    for name, is_nonlinear in (
        ("alpha", options.alpha == "straight"),
        ("linear_light", options.linear_light),
        ("nodata", options.nodata is not None),
        ("dtype", options.dtype is not None and name_of(options.dtype) not in FLOATS),
    ):
        if is_nonlinear:
            given = f"{name}={getattr(options, name)!r}"
            raise ValueError(f"x requires a gradient, but {given} has none: drop it, or pass x.detach()")


class ResizeDerivative(NamedTuple):
    """The linear map that `options` is on `source`, or its transpose.

    Some conventions choose their taps by memory layout. Keeping the source makes this the same map
    whatever the layout of the gradient that it is applied to.
    """

    options: Resize
    source: Source
    transposed: bool
    dtype: str

    def resolve(self, source: Source) -> Task:
        check_linear(self.options, self.source.dtype)
        # A constant border adds the same whatever the input.
        request = self.options._replace(fill=0).resolve(self.source)
        return _Transposed(request, source.dtype, self.source.shape, self.source.dtype) if self.transposed else request


@dataclass(slots=True)
class _Transposed:
    request: Request
    gradient_dtype: str
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[None, Resample]:
        region, forward = self.request.plan()
        tables = _tables_and_origins(forward, region, self.shape)
        working = working_type(self.gradient_dtype, self.dtype)
        # The pass along the innermost axis costs most, so it runs where there are fewest rows.
        innermost_first = len(tables) == 2 and math.prod(self.shape) > math.prod(forward.shape)
        order = sorted(tables, reverse=innermost_first)
        wrapped = [axis.index for axis in self.request.axes if axis.border == "wrap"]
        passes = [edits.transposed(axis, *tables[axis], self.shape[axis], working, axis in wrapped) for axis in order]
        factors = forward.factors if isinstance(forward, Resample) else ()
        return None, Resample(
            forward.shape, self.shape, self.gradient_dtype, self.dtype, working, tuple(passes), factors=factors
        )


def _tables_and_origins(plan: Plan, region: Region, shape: tuple[int, ...]) -> dict[int, tuple[Taps, int]]:
    """For each axis that `plan` resamples or `region` crops: its table, and the first sample of the region."""
    tables: dict[int, Taps] = {}
    if isinstance(plan, Select):
        tables = {axis: edits.unit(index, np.float32) for axis, index in plan.indices.items()}
    elif isinstance(plan, Resample):
        tables = {step.axis: step.taps for step in plan.passes}
    for axis, span in enumerate(region or ()):
        if axis not in tables and span.stop - span.start < shape[axis]:
            tables[axis] = edits.unit(np.arange(span.stop - span.start, dtype=np.int32), np.float32)
    return {axis: (taps, region[axis].start if region else 0) for axis, taps in tables.items()}
