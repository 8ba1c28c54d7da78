# The horizontal pass on a lone float32 row, as a signal is. It reads the plan's own table, and looks each sample up:
# a packed table would be several times as large, and no second row would repay packing it.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..._core.integers cimport Span, length_of
from ..._tables.taps cimport TapTable
from ..simd.simd cimport (
    FLOATS, integers, v_add, v_fused, v_load, v_look_up, v_max, v_min, v_multiply_low, v_or, v_store, v_where_equal,
    v_where_unequal, v_zero, vec,
)


cdef inline vec weighed_outputs(
    const TapTable *table, Py_ssize_t i, Span reads, const char *row, int pixel
) noexcept nogil:
    """One channel of a vector of outputs from i on. Lanes past the table look up any sample of the row."""
    cdef vec weights, samples, sums = v_zero(), last = integers((length_of(reads) - 1) * pixel)
    cdef vec places = v_multiply_low(v_add(v_load(table.first + i), integers(-reads.start), 4), integers(pixel), 4)
    cdef int k
    for k in range(table.most_used):
        weights = v_load(table.weights + 4 * (k * table.outputs + i))
        # A zero weight's sample could be NaN. Zero times -0.0 changes no sum, not even one that is -0.0.
        samples = v_where_unequal(v_look_up(row, v_min(v_max(places, v_zero()), last)), weights, v_zero(), 4)
        sums = v_fused(sums, samples, v_or(weights, v_where_equal(integers(-1 << 31), weights, v_zero(), 4)), 4)
        places = v_add(places, integers(pixel), 4)
    return sums


cdef inline void weigh_by_lookup(
    TapTable table, Span x, Span reads, const char *source, char *target, int channels
) noexcept nogil:
    """Outputs `x`, from a row that holds the pixels `reads`."""
    cdef float[FLOATS] sums
    cdef Py_ssize_t c, k, i = x.start
    while channels == 1 and i + FLOATS <= x.stop:
        v_store(target + 4 * (i - x.start), weighed_outputs(&table, i, reads, source, 4))
        i += FLOATS
    while i < x.stop:
        for c in range(channels):
            v_store(sums, weighed_outputs(&table, i, reads, source + 4 * c, 4 * channels))
            for k in range(min(x.stop - i, FLOATS)):
                memcpy(target + 4 * ((i + k - x.start) * channels + c), sums + k, 4)
        i += FLOATS
