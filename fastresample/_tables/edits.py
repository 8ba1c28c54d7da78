"""Operations on finished tap tables and plans."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..plan import Pass, Plan, Resample, Select, Taps

AnyPlan = TypeVar("AnyPlan", bound=Plan)

# A float32 sum drifts by up to half an ulp for each tap, so long ones are summed in blocks.
_BLOCK, _MOST_UNBLOCKED_TAPS = 16, 48


def unit(indices: NDArray[np.int32], dtype: Any) -> Taps:
    """The table that copies the samples at `indices`."""
    return Taps(indices, np.ones(len(indices), np.int32), np.ones((len(indices), 1), dtype))


def float_pass(axis: int, taps: Taps, working: str, most_taps: int) -> Pass:
    """`most_taps` is the whole axis's, so that a window sums as the whole result does."""
    block = _BLOCK if working == "float32" and most_taps > _MOST_UNBLOCKED_TAPS else 0
    return Pass(axis, taps, working, 0, 0, 0, block)


def part(taps: Taps, start: int, stop: int) -> Taps:
    """The table of outputs `start` to `stop`."""
    return Taps(taps.first[start:stop], taps.count[start:stop], taps.weights[start:stop])


def crop(plan: AnyPlan, window: Mapping[int, tuple[int, int]]) -> tuple[tuple[slice, ...], AnyPlan]:
    """The region of the source that `plan` reads, and the plan, changed to work on that region alone.

    The plan's tables already cover only the wanted outputs. `window` gives the range to copy on
    axes that have no table.
    """
    spans = [window.get(axis, (0, length)) for axis, length in enumerate(plan.source_shape)]
    if isinstance(plan, Select):
        for axis, index in plan.indices.items():
            spans[axis] = int(index.min()), int(index.max()) + 1
        plan.indices = {axis: index - spans[axis][0] for axis, index in plan.indices.items()}
    elif isinstance(plan, Resample):
        for step in plan.passes:
            taps = step.taps
            low = min(int(taps.first.min()), plan.source_shape[step.axis] - 1)
            spans[step.axis] = low, max(int((taps.first + taps.count).max()), low + 1)
            step.taps = Taps(taps.first - low, taps.count, taps.weights)
    plan.source_shape = tuple([stop - start for start, stop in spans])
    return tuple([slice(*span) for span in spans]), plan
