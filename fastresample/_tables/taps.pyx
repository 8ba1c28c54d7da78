"""A finished tap table in one buffer, with all that checking and packing it need to know."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .._core.integers cimport Span
from .wide cimport LANES, wide_void

import numpy as np

cnp.import_array()

ctypedef fused Weight:
    int32_t
    float
    double

cdef enum:
    WIDEST_VECTOR = 64


@cython.final
@cython.no_gc
cdef class CompiledTaps:
    """It has the attributes of a `Taps`, but each access makes a copy. Until `finish`, the weights are float64."""

    def __dealloc__(self):
        free(self.table.weights)

    cdef void finish(self, int number) noexcept:
        self.number = number
        narrow_and_summarise(&self.table, number)

    cdef void move(self, int32_t distance) noexcept:
        cdef Py_ssize_t i
        for i in range(self.table.outputs):
            self.table.first[i] += distance
        summarise_indices(&self.table)

    cdef copy_of(self, const int32_t *values):
        cdef cnp.npy_intp length = self.table.outputs
        array = cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT32, 0)
        memcpy(cnp.PyArray_DATA(array), values, 4 * length)
        return array

    @property
    def first(self):
        return self.copy_of(self.table.first)

    @property
    def count(self):
        return self.copy_of(self.table.count)

    @property
    def weights(self):
        cdef cnp.npy_intp[2] shape = [self.table.width, self.table.outputs]
        return cnp.PyArray_SimpleNewFromData(2, shape, self.number, self.table.weights).T.copy()


cdef CompiledTaps blank_taps(Py_ssize_t outputs, Py_ssize_t width):
    cdef CompiledTaps taps = CompiledTaps.__new__(CompiledTaps)
    cdef TapTable *table = &taps.table
    table.outputs, table.width = outputs, width
    table.weights = <char *>malloc(8 * outputs * width + 16 * outputs + WIDEST_VECTOR)
    if table.weights == NULL:
        raise MemoryError(f"could not allocate {outputs * width} weights")
    table.first = <int32_t *>(table.weights + 8 * outputs * width)
    table.count, table.skipped, table.used = table.first + outputs, table.first + 2 * outputs, table.first + 3 * outputs
    return taps


cdef CompiledTaps compiled(taps):
    """Converts a `Taps` to a `CompiledTaps`. One that is already compiled is returned as it is."""
    if type(taps) is CompiledTaps:
        return taps
    first, count, weights = parts = taps.first, taps.count, taps.weights
    cdef bint is_valid = all([isinstance(part, np.ndarray) and part.flags.c_contiguous for part in parts])
    is_valid = is_valid and weights.ndim == 2 and first.shape == count.shape == weights.shape[:1]
    if not (is_valid and first.dtype == count.dtype == np.int32 and weights.dtype in (np.int32, np.float32, float)):
        raise ValueError("the plan is not valid: a table needs contiguous int32 and weights for each output")
    cdef cnp.npy_intp[2] shape = [weights.shape[1], len(weights)]
    cdef CompiledTaps result = blank_taps(shape[1], shape[0])
    memcpy(result.table.first, cnp.PyArray_DATA(first), 4 * shape[1])
    memcpy(result.table.count, cnp.PyArray_DATA(count), 4 * shape[1])
    cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, result.table.weights)[...] = weights.T
    result.finish(cnp.PyArray_TYPE(weights))
    return result


cdef wide_void narrow_and_summarise(TapTable *table, int number) noexcept:
    if number == cnp.NPY_INT32:
        summarise_weights(table, <int32_t *>table.weights)
    elif number == cnp.NPY_FLOAT32:
        summarise_weights(table, <float *>table.weights)
    else:
        summarise_weights(table, <double *>table.weights)
    summarise_indices(table)


cdef inline void summarise_indices(TapTable *table) noexcept:
    """Records the extremes of the taps' indices. An unchecked table may hold anything, so the sums are unsigned."""
    cdef const int32_t *first = table.first
    cdef const int32_t *count = table.count
    cdef int32_t min_first = INT32_MAX, min_count = INT32_MAX
    cdef int32_t max_count = 0, max_skipped = 0, max_used = 0, spare = 0
    cdef uint32_t stop = 0, taps = 0
    cdef Py_ssize_t i
    for i in range(table.outputs):
        min_first, stop = min(min_first, first[i]), max(stop, <uint32_t>first[i] + <uint32_t>count[i])
        min_count, max_count, taps = min(min_count, count[i]), max(max_count, count[i]), taps + count[i]
        max_skipped, max_used = max(max_skipped, table.skipped[i]), max(max_used, table.used[i])
        spare |= count[i] < table.used[i]
    table.min_first, table.max_stop, table.taps, table.reads = min_first, stop, taps, Span(min_first, stop)
    table.min_count, table.max_count, table.max_skipped = min_count, max_count, max_skipped
    table.max_used, table.passes_counts = max_used, spare
    if min_count == 0 and table.max_stop >= 0 and min_first >= 0:
        table.reads = source_span(table, Span(0, table.outputs))


cdef inline void summarise_weights(TapTable *table, Weight *weights) noexcept:
    cdef Py_ssize_t i, start = 0, lanes, outputs = table.outputs, length = outputs * table.width
    cdef Weight[LANES] narrowed
    cdef int32_t[LANES] skipped, used
    cdef int64_t[LANES] negative, total
    cdef int64_t max_negative = 0, max_positive = 0
    cdef const Weight *row
    cdef int32_t *all_skipped = table.skipped
    cdef int32_t *all_used = table.used
    cdef int32_t k, minimum = 0, maximum = 0
    # Weights are narrowed in place, through a local copy so that the compiler can rule out aliasing.
    while Weight is not double and start < length:
        lanes = min(length - start, LANES)
        for i in range(lanes):
            narrowed[i] = <Weight>(<double *>weights)[start + i]
        for i in range(lanes):
            weights[start + i] = narrowed[i]
            if Weight is int32_t:
                minimum, maximum = min(minimum, narrowed[i]), max(maximum, narrowed[i])
        start += lanes
    start = 0
    while start < outputs:
        lanes = min(outputs - start, LANES)
        for i in range(lanes):
            used[i] = skipped[i] = 0
            if Weight is int32_t:
                negative[i] = total[i] = 0
        for k in range(<int32_t>table.width):
            row = weights + k * outputs + start
            for i in range(lanes):
                used[i] = k + 1 if row[i] != 0 else used[i]
                skipped[i] += used[i] == 0
                if Weight is int32_t:
                    negative[i] += min(row[i], 0)
                    total[i] += row[i]
        for i in range(lanes):
            all_skipped[start + i], all_used[start + i] = min(skipped[i], used[i]), used[i]
            if Weight is int32_t:
                max_negative = min(max_negative, negative[i])
                max_positive = max(max_positive, total[i] - negative[i])
        start += lanes
    table.largest = max(-<int64_t>minimum, <int64_t>maximum)
    table.max_negative, table.max_positive = max_negative, max_positive
