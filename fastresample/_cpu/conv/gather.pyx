"""The horizontal pass on a single float32 row, such as a signal. It gathers samples by the plan's own table.

A packed table would be several times as large, and no second row would repay packing it.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport Span, length_of
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport (
    BYTES, FLOATS, MAX_PERMUTE_WIDTH, integers, v_add, v_fused, v_gather, v_load, v_max, v_min, v_multiply_low, v_or,
    v_store, v_where_equal, v_where_unequal, v_zero, vec,
)
from .arithmetic cimport F32, FUSED
from .horizontal cimport Horizontal, Tile
from .prefetch cimport Prefetcher


cdef inline vec gathered_sums(
    const TapTable *table, Py_ssize_t i, Span reads, const char *row, int pixel
) noexcept nogil:
    """Computes one channel of a vector of outputs from i on. Lanes past the table read some sample inside the row."""
    cdef vec weights, samples, sums = v_zero(), last = integers((length_of(reads) - 1) * pixel)
    cdef vec places = v_multiply_low(v_add(v_load(table.first + i), integers(-reads.start), 4), integers(pixel), 4)
    cdef int k
    for k in range(table.max_used):
        weights = v_load(table.weights + 4 * (k * table.outputs + i))
        # A zero weight's sample could be NaN. Zero times -0.0 changes no sum, not even one that is -0.0.
        samples = v_where_unequal(v_gather(row, v_min(v_max(places, v_zero()), last)), weights, v_zero(), 4)
        sums = v_fused(sums, samples, v_or(weights, v_where_equal(integers(-1 << 31), weights, v_zero(), 4)), 4)
        places = v_add(places, integers(pixel), 4)
    return sums


cdef inline void convolve_gathered(
    TapTable table, Span x, Span reads, const char *source, char *target, int channels
) noexcept nogil:
    """Computes the outputs `x` from a row that holds the source pixels `reads`."""
    cdef float[FLOATS] sums
    cdef Py_ssize_t c, k, i = x.start
    while channels == 1 and i + FLOATS <= x.stop:
        v_store(target + 4 * (i - x.start), gathered_sums(&table, i, reads, source, 4))
        i += FLOATS
    while i < x.stop:
        for c in range(channels):
            v_store(sums, gathered_sums(&table, i, reads, source + 4 * c, 4 * channels))
            for k in range(min(x.stop - i, FLOATS)):
                memcpy(target + 4 * ((i + k - x.start) * channels + c), sums + k, 4)
        i += FLOATS


cdef char *kept(Job job, const void *items, Py_ssize_t count) except NULL:
    """Copies 4-byte items into the job's memory, with padding that a vector may overrun."""
    cdef char *copy = <char *>job.allocate(4 * count + BYTES)
    memset(copy + 4 * count, 0, BYTES)
    return <char *>memcpy(copy, items, 4 * count)


@cython.final
cdef class Gather(Horizontal):
    cdef bint supports(self) noexcept:
        cdef bint is_plain = self.step.params.source == F32 and self.step.params.product == FUSED
        is_plain &= not (self.step.params.block or self.step.table.repeats_last or self.step.is_raw or self.step.joint)
        return is_plain and 0 < length_of(self.step.table.reads) * self.step.channels < INT32_MAX // 8

    cdef double cost(self) noexcept:
        # Three rows or channels repay packing, and AVX-512's permutes need hardly a larger table than this one.
        cdef bint suits = not MAX_PERMUTE_WIDTH and self.step.all_rows * self.step.channels <= 2
        return (1.5 if suits else 100) * self.step.channels * self.step.taps

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef TapTable *table = &self.step.table
        table.first = <int32_t *>kept(job, table.first, table.outputs)
        table.weights = kept(job, table.weights, table.outputs * table.max_used)

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef int k
        for k in range(rows):
            convolve_gathered(self.step.table, tile.x, tile.reads, sources[k], targets[k], self.step.channels)
