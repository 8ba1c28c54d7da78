"""Operations on finished tap tables and plans."""

from ..plan cimport Pass, Resample, Select
from .taps cimport CompiledTaps, compiled

import numpy as np

from ..plan import Taps

cdef enum:
    # A float32 sum drifts by up to half an ulp for each tap, so long ones are summed in blocks.
    BLOCK = 16
    MOST_UNBLOCKED_TAPS = 48


def unit(indices, dtype):
    """The table that copies the samples at `indices`."""
    return Taps(indices, np.ones(len(indices), np.int32), np.ones((len(indices), 1), dtype))


cpdef Pass in_blocks(Pass step, Py_ssize_t most_taps):
    """For a float pass. `most_taps` is the whole axis's, so that a window sums as the whole result does."""
    step.block = BLOCK if most_taps > MOST_UNBLOCKED_TAPS and step.result == "float32" else 0
    return step


def part(taps, start, stop):
    """The table of outputs `start` to `stop`."""
    return Taps(taps.first[start:stop], taps.count[start:stop], taps.weights[start:stop])


def with_arrays(plan):
    """`plan`, with each table as the `Taps` that backends are promised."""
    for step in plan.passes if type(plan) is Resample else ():
        step.taps = Taps(step.taps.first, step.taps.count, step.taps.weights)
    return plan


cpdef tuple crop(plan, dict window):
    """The region of the source that `plan` reads, and the plan, changed to work on that region alone.

    The plan's tables already cover only the wanted outputs. `window` gives the range to copy on
    axes that have no table.
    """
    cdef list spans = [window.get(axis) or (0, length) for axis, length in enumerate(plan.source_shape)]
    cdef CompiledTaps taps
    cdef Py_ssize_t low
    cdef Pass step
    if type(plan) is Select:
        for axis, index in plan.indices.items():
            spans[axis] = int(index.min()), int(index.max()) + 1
        plan.indices = {axis: index - spans[axis][0] for axis, index in plan.indices.items()}
    for step in plan.passes if type(plan) is Resample else ():
        step.taps = taps = compiled(step.taps)
        low = min(taps.table.least_first, <Py_ssize_t>plan.source_shape[step.axis] - 1)
        spans[step.axis] = low, max(taps.table.most_stop, low + 1)
        taps.move(-low)
    plan.source_shape = tuple([stop - start for start, stop in spans])
    return tuple([slice(start, stop) for start, stop in spans]), plan
