from .warp_state cimport Chunk, Setup, Work


cdef void write_shuffles(Setup *setup) noexcept nogil
cdef void sample_bytes(const Chunk *chunk) noexcept nogil
cdef bint has_wide_pixels(const Chunk *chunk) noexcept nogil
cdef bint sample_wide_pixels(const Chunk *chunk) noexcept nogil
cdef void copy_nearest(Work *work) noexcept nogil
cdef bint has_straight_bytes(const Chunk *chunk) noexcept nogil
