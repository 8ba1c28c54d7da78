"""Operations on finished tap tables and plans."""

cimport numpy as cnp
from libc.stdint cimport int32_t
from libc.string cimport memset

from ..plan cimport Pass, Resample, Select
from .borders cimport WRAP, sample_at
from .taps cimport CompiledTaps, TapTable, blank_taps, compiled

import numpy as np

from .._core.limits import MAX_WEIGHTS
from ..plan import Taps

cnp.import_array()

cdef enum:
    # A float32 sum drifts by up to half an ulp for each tap, so long ones are summed in blocks.
    BLOCK = 16
    MAX_UNBLOCKED_TAPS = 48


def unit(indices, dtype):
    """The table that copies the samples at `indices`."""
    return Taps(indices, np.ones(len(indices), np.int32), np.ones((len(indices), 1), dtype))


def as_passes(dict indices, str working):
    """Float passes that copy the samples at each axis's `indices`. Negative indices are resolved by `crop`."""
    cdef CompiledTaps taps
    steps = []
    for axis, index in indices.items():
        origin = min(index.min(), 0)
        taps = compiled(unit(index - np.int32(origin), working))
        taps.origin = origin
        steps.append(Pass(axis, taps, working))
    return steps


cpdef Pass in_blocks(Pass step, Py_ssize_t max_taps):
    """Makes a long float32 pass sum in blocks. `max_taps` is for the whole axis, so a window sums the same way."""
    step.block = BLOCK if max_taps > MAX_UNBLOCKED_TAPS and step.result == "float32" else 0
    return step


def with_lookup(table, channel_axis, plan):
    """Makes an 8-bit plan, which may only copy, write each value as its item in the channel's row of `table`."""
    if type(plan) is Select:
        copies = tuple([Pass(axis, unit(index, np.int32), "uint8") for axis, index in plan.indices.items()])
        plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
    plan.lookup, plan.channel_axis = table, channel_axis
    return plan


def part(taps, start, stop):
    """The table of outputs `start` to `stop`."""
    return Taps(taps.first[start:stop], taps.count[start:stop], taps.weights[start:stop])


def transposed(Py_ssize_t axis, taps, Py_ssize_t origin, Py_ssize_t n, str working, bint wraps=False):
    """The transpose of a float table, as a pass with `n` outputs. `taps` index the samples from `origin` on.

    Taps outside the source count only if the axis `wraps`.
    """
    cdef CompiledTaps given = compiled(taps), readers = blank_taps(n, 0)
    cdef const TapTable *table = &given.table
    cdef int32_t *first = readers.table.first
    cdef int32_t *count = <int32_t *>memset(readers.table.count, 0, n * sizeof(int32_t))
    cdef Py_ssize_t i, j, k, place, width = 1
    for i in range(table.outputs):
        for k in range(table.skipped[i], table.used[i]):
            j = sample_of_tap(table, i, k, origin, n, wraps)
            if 0 <= j < n:
                first[j] = first[j] if count[j] else i
                count[j] = i + 1 - first[j]
                width = max(width, count[j])
    if <double>n * width > MAX_WEIGHTS:
        raise ValueError(
            f"the gradient of an axis of length {n} needs {width} taps for each sample, past the limit of "
            f"{MAX_WEIGHTS} weights: slice x to the part that is used"
        )
    cdef CompiledTaps result = blank_taps(n, width)
    cdef double *weights = <double *>memset(result.table.weights, 0, n * width * sizeof(double))
    for j in range(n):
        # A sample with no weight reuses the previous sample's first index, so that backends read in order.
        result.table.first[j] = first[j] if count[j] else result.table.first[j - 1] if j else 0
        result.table.count[j] = count[j]
    for i in range(table.outputs):
        for k in range(table.skipped[i], table.used[i]):
            j, place = sample_of_tap(table, i, k, origin, n, wraps), k * table.outputs + i
            if 0 <= j < n and given.number == cnp.NPY_FLOAT64:
                weights[(i - first[j]) * n + j] += (<double *>table.weights)[place]
            elif 0 <= j < n:
                weights[(i - first[j]) * n + j] += (<float *>table.weights)[place]
    result.finish(cnp.NPY_FLOAT64 if working == "float64" else cnp.NPY_FLOAT32)
    return in_blocks(Pass(axis, result, working), width)


cdef inline Py_ssize_t sample_of_tap(
    const TapTable *table, Py_ssize_t i, Py_ssize_t k, Py_ssize_t origin, Py_ssize_t n, bint wraps
) noexcept:
    cdef Py_ssize_t position = origin + table.first[i] + min(k, table.count[i] - 1)
    return sample_at(position, n, WRAP) if wraps else position


def with_arrays(plan):
    """Converts each table of `plan` to the `Taps` that the backend contract promises."""
    for step in getattr(getattr(plan, "scores", plan), "passes", ()):
        step.taps = Taps(step.taps.first, step.taps.count, step.taps.weights)
    return plan


cpdef tuple crop(plan, dict window):
    """The region of the source that `plan` reads, and the plan, changed to work on that region alone.

    The plan's tables already cover only the wanted outputs. `window` gives the range to copy on
    axes that have no table. Under a wrapped or constant border, the region may leave the source.
    """
    cdef list spans = [window.get(axis) or (0, length) for axis, length in enumerate(plan.source_shape)]
    cdef CompiledTaps taps
    cdef Py_ssize_t low
    cdef Pass step
    if type(plan) is Select:
        for axis, index in plan.indices.items():
            spans[axis] = int(index.min()), int(index.max()) + 1
        plan.indices = {axis: index - spans[axis][0] for axis, index in plan.indices.items()}
    for step in () if type(plan) is Select else plan.passes:
        step.taps = taps = compiled(step.taps)
        low = min(taps.table.min_first, <Py_ssize_t>plan.source_shape[step.axis] - 1)
        spans[step.axis] = taps.origin + low, taps.origin + max(taps.table.max_stop, low + 1)
        taps.move(-low)
        taps.origin = 0
    plan.source_shape = tuple([stop - start for start, stop in spans])
    return tuple([slice(start, stop) for start, stop in spans]), plan
