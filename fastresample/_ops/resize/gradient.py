"""The derivative of a resize, which is linear: the same tables, or those tables transposed."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import FLOATS
from ..._core.operation import PaddedRegion, Part, Region, Task, Window, public_operation
from ..._core.source import Source
from ..._tables import edits
from ...plan import Plan, Resample, Select, Taps
from .request import Request, working_type


def check_linear(options: Any, source_dtype: str, dtype: str) -> None:
    """Refuses a resize between these types that has no derivative here."""
    if source_dtype not in FLOATS:
        raise TypeError(f"x requires a gradient, but type {source_dtype} has none here: pass x.detach()")
    for name, is_nonlinear in (
        ("alpha", options.alpha == "straight"),
        ("linear_light", options.linear_light),
        ("nodata", options.nodata is not None),
        ("dtype", dtype not in FLOATS),
    ):
        if is_nonlinear:
            given = f"{name}={getattr(options, name)!r}"
            raise ValueError(f"x requires a gradient, but {given} has none: drop it, or pass x.detach()")


@public_operation("resize_derivative")
class ResizeDerivative(NamedTuple):
    """The linear map that `options` is on `source`, or its transpose.

    Some conventions choose their taps by memory layout. Keeping the source makes this the same map
    whatever the layout of the gradient that it is applied to.
    """

    #: This is a `Resize`, which cannot be imported here without a cycle.
    options: Any
    source: Source
    transposed: bool
    dtype: str

    def resolve(self, source: Source) -> Task:
        # A constant border's fill does not depend on the input, so it drops out of the derivative.
        request = self.options._replace(fill=0).resolve(self.source)
        check_linear(self.options, self.source.dtype, request.dtype)
        if self.transposed:
            return _Transposed(self, request, source.dtype, self.source.shape, self.source.dtype)
        return request  # type: ignore[no-any-return]


@dataclass
class _Transposed(Task):
    operation: ResizeDerivative
    request: Request
    gradient_dtype: str
    shape: tuple[int, ...]
    dtype: str

    def adjoint(self) -> ResizeDerivative:
        return self.operation._replace(transposed=False, dtype=self.request.dtype)

    def part(self, window: Window | None, *operands: Any) -> Part:
        region, forward = self.request.plan()
        region = region.region if isinstance(region, PaddedRegion) else region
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
