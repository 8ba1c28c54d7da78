cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t


@cython.final
cdef class Table:
    cdef readonly Py_ssize_t outputs, width
    cdef cnp.ndarray firsts, counts
    cdef int32_t *first
    cdef int32_t *count
    # Output i's tap k is at ``k * outputs + i``, so that every loop has outputs as its lanes.
    cdef double *weights

    cdef inline double *row(self, Py_ssize_t k) noexcept nogil:
        return self.weights + k * self.outputs

    cdef object as_array(self)
    cdef void normalize(self) noexcept
    cpdef Table quantize(self, int bits, str rounding)
    cpdef Table quantize_to_unit_sum(self, int bits)
    cpdef Table clamp(self, Py_ssize_t n, bint folds=*)
    cpdef double largest(self, Py_ssize_t tap=*) noexcept
    cpdef taps(self, str dtype)
