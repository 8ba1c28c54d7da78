cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from .._core.integers cimport Span


cdef struct TapTable:
    Py_ssize_t outputs, width
    int32_t *first
    int32_t *count
    # Each output's nonzero weights lie from `skipped` to `used`. With `repeats_last`, `used` may pass its count.
    int32_t *skipped
    int32_t *used
    # Output i's tap k is at ``k * outputs + i``, so loops vectorise over outputs. A vector load may overrun the end.
    char *weights
    # These summarise all outputs: the samples that they may read, the sum of their counts, and their extremes.
    Span reads
    Py_ssize_t taps
    int32_t min_first, max_stop, min_count, max_count, max_skipped, max_used
    # These say whether a weight past a count is not zero, and whether the pass then weighs the last sample again.
    bint passes_counts, repeats_last
    # Integer weights record their largest magnitude, and the extreme sums of one output's negative and positive ones.
    int64_t largest, max_negative, max_positive


@cython.final
@cython.no_gc
cdef class CompiledTaps:
    cdef TapTable table
    # This is NumPy's type number for the weights.
    cdef int number
    # Index 0 stands for this position until the plan is cropped. It is 0 unless taps may lie outside the source.
    cdef Py_ssize_t origin

    cdef void finish(self, int number) noexcept
    cdef void move(self, int32_t distance) noexcept
    cdef copy_of(self, const int32_t *values)


cdef CompiledTaps blank_taps(Py_ssize_t outputs, Py_ssize_t width)
cdef CompiledTaps compiled(taps)


cdef inline Span source_span(const TapTable *table, Span x) noexcept:
    """The source samples that outputs `x` may read. It is empty only if none has a tap."""
    cdef const int32_t *first = table.first
    cdef const int32_t *count = table.count
    cdef int32_t none, start = INT32_MAX, stop = 0
    cdef Py_ssize_t i
    for i in range(x.start, x.stop):
        none = -<int32_t>(count[i] == 0)
        start, stop = min(start, first[i] | (none & INT32_MAX)), max(stop, (first[i] + count[i]) & ~none)
    return Span(start, stop) if stop else Span(0, 0)
