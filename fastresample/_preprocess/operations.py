"""The resizes of 8-bit images that a `Preprocessor` runs, beyond the plain one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.operation import Operation, Region, Source, Task
from .._tables import edits
from ..plan import Pass, Plan, Resample, Select
from .padding import copying

_CHANNEL_AXIS = 2


class Normalised(NamedTuple):
    """A resize whose results go through a table of `dtype` for each channel."""

    options: Operation
    table: bytes
    dtype: str
    #: Whether even an axis that keeps its length has a pass, as writing patches needs.
    has_all_passes: bool = False

    def resolve(self, source: Source) -> _Task:
        request, lookup = self.options.resolve(source), np.frombuffer(self.table, self.dtype).reshape(-1, 256)
        return _Task(request, lookup, self.has_all_passes, request.shape, self.dtype)


class _Task(NamedTuple):
    request: Task
    lookup: NDArray[Any]
    has_all_passes: bool
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[Region, Plan]:
        region, plan = self.request.plan()
        if isinstance(plan, Select):
            copies = tuple(Pass(axis, edits.unit(index, np.int32), "uint8") for axis, index in plan.indices.items())
            plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
        assert isinstance(plan, Resample)
        for axis in {0, 1} - {step.axis for step in plan.passes} if self.has_all_passes else ():
            plan.passes = (copying(plan, axis), *plan.passes)
        plan.lookup, plan.channel_axis = self.lookup, _CHANNEL_AXIS
        return region, plan
