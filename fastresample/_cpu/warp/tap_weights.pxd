from ..rows.convert cimport real
from .warp_state cimport Chunk


cdef void weigh_axes(const Chunk *chunk, real *weights, real *slopes) noexcept nogil
cdef void weigh_ellipse(const Chunk *chunk, const int *tap, int slope_axis, real *weights, real *totals) noexcept nogil
cdef real *weigh_row(const Chunk *chunk, const int *tap, real *totals) noexcept nogil
cdef const real *outer_weights(const Chunk *chunk, const int *tap, int axes, int slope_axis, real *spare) noexcept nogil
