cimport cython
from libc.stdint cimport int32_t

from ..plan cimport Pass
from .axis cimport Axis
from .taps cimport CompiledTaps


@cython.final
@cython.no_gc
cdef class Table:
    cdef readonly Axis axis
    cdef readonly Py_ssize_t outputs, width
    # These point into `taps`.
    cdef CompiledTaps taps
    cdef int32_t *first
    cdef int32_t *count
    cdef double *weights

    cdef inline double *row(self, Py_ssize_t k) noexcept nogil:
        return self.weights + k * self.outputs

    cdef void normalize(self) noexcept
    cpdef Table quantize(self, int bits, str rounding)
    cpdef Table shorten(self, int bits)
    cpdef Table quantize_to_unit_sum(self, int bits)
    cpdef Table clamp(self, bint folds=*)
    cpdef double largest(self, Py_ssize_t tap=*) noexcept
    cpdef Pass as_pass(self, str weights, str result)
    cdef void meet_border(self) except *
    cpdef Pass fixed_pass(self, str result, int shift, int bias, int product_shift=*)
    cpdef Pass rounding_pass(self, int shift, str result=*)


cdef Table new_table(Axis axis, Py_ssize_t width)
