from ..rows.convert cimport real
from .warp_state cimport Chunk


cdef void sum_taps(
    const Chunk *chunk, const char *plane, Py_ssize_t channel, int slope_axis, bint is_gathered, real *totals
) noexcept nogil
cdef void sample(const Chunk *chunk, real *totals) noexcept nogil
cdef void vote(const Chunk *chunk, real *values) noexcept nogil
