cimport cython

from ..._core.operation cimport Source
from ...plan cimport Resample


@cython.final
cdef class Convention:
    cdef readonly object plan, scaled_length, check
    cdef readonly dict methods
    cdef readonly frozenset options
    cdef readonly bint antialias


@cython.final
@cython.no_gc
cdef class Request:
    cdef readonly Convention convention
    cdef readonly Source source
    cdef readonly object channel_axis, alpha, nodata
    cdef readonly tuple shape
    cdef readonly str source_dtype, dtype, method
    cdef readonly bint antialias, align_corners, linear_light, copies
    cdef readonly Py_ssize_t axis_count
    cdef readonly list axes

    cpdef bint is_whole(self) except -1
    cpdef tuple long_axis(self)
    cpdef list changed_axes(self)
    cpdef Resample resample(self, str working, list passes, str summation=*, str rounding=*)
    cpdef select(self, dict indices)


cpdef str working_type(str source, str result)
