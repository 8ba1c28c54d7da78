from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..rows.convert cimport real
from .warp_state cimport Chunk, Layout, Line, Setup, Taps

cdef enum:
    # An offset of this magnitude stands for the fill, even when several are added up.
    FILL_BIT = 59


cdef inline bint is_fill(int64_t offset) noexcept nogil:
    return offset < -(<int64_t>1 << FILL_BIT - 1)


cdef inline void copy_sized(char *target, const char *source, Py_ssize_t size, bint swaps) noexcept nogil:
    cdef Py_ssize_t k
    if swaps:
        for k in range(size):
            target[k] = source[size - 1 - k]
    elif size == 1:
        target[0] = source[0]
    elif size == 2:
        memcpy(target, source, 2)
    elif size == 4:
        memcpy(target, source, 4)
    elif size == 8:
        memcpy(target, source, 8)
    else:
        memcpy(target, source, size)


cdef Py_ssize_t capacity_for(const Setup *setup) noexcept nogil
cdef void lay_out(const Setup *setup, const Taps *taps, Layout *layout, bint by_taps) noexcept nogil
cdef int64_t offset_of(const Line *line, Py_ssize_t index) noexcept nogil
cdef void find_tap_offsets(const Chunk *chunk) noexcept nogil
cdef const int64_t *row_offsets(const Chunk *chunk, const int *tap, int64_t *spare) noexcept nogil
cdef void gather(const Chunk *chunk, const char *plane, Py_ssize_t channel, const int *tap, real *values) noexcept nogil
cdef void transfer(const Chunk *chunk, char *plane, char *pixels, int channels, bint reads) noexcept nogil
