from ..rows.convert cimport real
from .warp_state cimport Chunk


cdef void scatter(const Chunk *chunk, real *totals) noexcept nogil
cdef void differentiate(const Chunk *chunk, real *totals) noexcept nogil
