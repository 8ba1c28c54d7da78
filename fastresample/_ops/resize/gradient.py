"""The derivative of a resize, which is linear: the same tables, or those tables transposed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.dtypes import FLOATS, name_of
from ..._core.limits import MAX_WEIGHTS
from ..._core.operation import Region, Source, Task
from ..._tables import edits
from ...plan import Pass, Plan, Resample, Select, Taps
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
        request = self.options.resolve(self.source)
        return _Transposed(request, source.dtype, self.source.shape, self.source.dtype) if self.transposed else request


@dataclass(slots=True)
class _Transposed:
    request: Request
    gradient_dtype: str
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[None, Resample]:
        region, forward = self.request.plan()
        tables = _whole_axis_tables(forward, region, self.shape)
        working = working_type(self.gradient_dtype, self.dtype)
        # The pass along the innermost axis costs most, so it runs where there are fewest rows.
        innermost_first = len(tables) == 2 and math.prod(self.shape) > math.prod(forward.shape)
        passes = []
        for axis in sorted(tables, reverse=innermost_first):
            taps = transpose(tables[axis], self.shape[axis], working)
            passes.append(edits.in_blocks(Pass(axis, taps, working), taps.weights.shape[1]))
        factors = forward.factors if isinstance(forward, Resample) else ()
        return None, Resample(
            forward.shape, self.shape, self.gradient_dtype, self.dtype, working, tuple(passes), factors=factors
        )


def _whole_axis_tables(plan: Plan, region: Region, shape: tuple[int, ...]) -> dict[int, Taps]:
    """A table that indexes the whole source, for each axis that `plan` resamples or `region` crops."""
    tables: dict[int, Taps] = {}
    if isinstance(plan, Select):
        tables = {axis: edits.unit(index, np.float32) for axis, index in plan.indices.items()}
    elif isinstance(plan, Resample):
        tables = {step.axis: step.taps for step in plan.passes}
    for axis, span in enumerate(region or ()):
        if axis in tables:
            tables[axis] = Taps(tables[axis].first + span.start, tables[axis].count, tables[axis].weights)
        elif span.stop - span.start < shape[axis]:
            tables[axis] = edits.unit(np.arange(span.start, span.stop, dtype=np.int32), np.float32)
    return tables


def transpose(taps: Taps, n: int, dtype: str) -> Taps:
    """For each of the `n` samples that `taps` indexes, the outputs that weigh it, and by how much."""
    taps = Taps(taps.first, taps.count, taps.weights)
    outputs, offsets = np.nonzero(taps.weights)
    samples = taps.first[outputs] + np.minimum(offsets, taps.count[outputs] - 1)
    first, stop = np.full(n, len(taps.first), np.intp), np.zeros(n, np.intp)
    np.minimum.at(first, samples, outputs)
    np.maximum.at(stop, samples, outputs + 1)
    count = np.maximum(stop - first, 0)
    # A sample that nothing weighs stays beside the one before it, so that backends read in order.
    first = np.where(count > 0, first, np.maximum.accumulate(np.where(count > 0, first, 0)))
    width = max(int(count.max()), 1)
    if n * width > MAX_WEIGHTS:
        raise ValueError(
            f"the gradient of an axis of length {n} needs {width} taps for each sample, past the limit of "
            f"{MAX_WEIGHTS} weights: slice x to the part that is used"
        )
    weights = np.zeros((n, width), dtype)
    np.add.at(weights, (samples, outputs - first[samples]), taps.weights[outputs, offsets].astype(dtype))
    return Taps(first.astype(np.int32), count.astype(np.int32), weights)
