from ..rows.convert cimport real
from .warp_state cimport Chunk


cdef bint sum_linear(const Chunk *chunk, const char *plane, real *totals) noexcept nogil
cdef bint sum_short_rows(const Chunk *chunk, const char *plane, float *totals) noexcept nogil
cdef bint sum_linear_slopes(const Chunk *chunk, const char *plane, float *totals) noexcept nogil
cdef bint blend_pixels(const Chunk *chunk, float *pixels) noexcept nogil
