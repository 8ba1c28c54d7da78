from ..._core.integers cimport Span
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport BYTES
from .arithmetic cimport Arithmetic, DType, Product
from .convolve_shuffle cimport PackedShuffles, shuffles_twice, step_size

cdef enum:
    MAX_STEPS_PER_LOAD = 4


cdef struct ShuffledRow:
    # The outputs `x` are made from a row that holds the source pixels `reads`.
    const TapTable *table
    Arithmetic params
    # A source pixel has `spacing` items, of which the first `channels` are used.
    Py_ssize_t channels, spacing
    Span x, reads
    int permute_width


cdef inline int load_size(int steps, int permute_width, DType source, Product product) noexcept nogil:
    """Returns the bytes of table for one load."""
    return steps * step_size(product) + BYTES * shuffles_twice(source, permute_width)


cdef double mean_loads(const ShuffledRow *row, int steps) noexcept
cdef PackedShuffles pack_shuffles(Job job, const ShuffledRow *row, int steps, double expected_loads) except *
