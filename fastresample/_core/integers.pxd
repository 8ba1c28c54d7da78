# Integer arithmetic on lengths and indices.

from libc.stdint cimport uint32_t


cdef struct Span:
    Py_ssize_t start, stop


cdef inline Py_ssize_t length_of(Span span) noexcept nogil:
    return span.stop - span.start


cdef inline Py_ssize_t divide_up(Py_ssize_t n, Py_ssize_t by) noexcept nogil:
    return (n + by - 1) // by


cdef inline Py_ssize_t quotient(uint32_t n, uint32_t by) noexcept nogil:
    """Divides lengths inside loops. It uses 32 bits, since some CPUs take a hundred cycles to divide 64 bits."""
    return n // by


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return divide_up(n, multiple) * multiple


cdef inline Py_ssize_t clamp(Py_ssize_t n, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    return max(low, min(n, high))


cdef inline Py_ssize_t magnitude(Py_ssize_t n) noexcept nogil:
    return max(n, -n)
