"""The resizes of 8-bit images that a `Preprocessor` runs, beyond the plain one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core.operation import Part, WholeTask
from .._core.source import Source
from .._ops.resize.options import Resize
from .._tables import edits
from ..plan import Pass, Resample, Select
from .padding import Padded, copying

_CHANNEL_AXIS = 2


class Normalised(NamedTuple):
    """A resize whose results go through a table of `dtype` for each channel."""

    options: Resize | Padded
    table: bytes
    dtype: str
    #: Whether even an axis that keeps its length has a pass, as writing patches needs.
    has_all_passes: bool = False

    def resolve(self, source: Source) -> WholeTask:
        resize = self.options.resolve(source)
        return WholeTask(resize.shape, self.dtype, lambda: self._with_lookup(*resize.plan()))

    def _with_lookup(self, region: Any, plan: Any) -> Part:
        if isinstance(plan, Select):
            copies = tuple(Pass(axis, edits.unit(index, np.int32), "uint8") for axis, index in plan.indices.items())
            plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
        for axis in {0, 1} - {step.axis for step in plan.passes} if self.has_all_passes else ():
            plan.passes = (copying(plan, axis), *plan.passes)
        plan.lookup, plan.channel_axis = np.frombuffer(self.table, self.dtype).reshape(-1, 256), _CHANNEL_AXIS
        return region, plan
