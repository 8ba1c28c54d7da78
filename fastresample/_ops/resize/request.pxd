cimport cython


@cython.final
cdef class Convention:
    cdef readonly object plan, scaled_length, check
    cdef readonly tuple methods
    cdef readonly frozenset options
    cdef readonly bint antialias


@cython.final
cdef class Request:
    cdef readonly Convention convention
    cdef readonly object source, channel_axis, alpha, nodata
    cdef readonly tuple shape
    cdef readonly str source_dtype, dtype, method
    cdef readonly bint antialias, align_corners, linear_light, copies
    cdef readonly Py_ssize_t axis_count
    cdef list spans
    cdef tuple settled_axes


cpdef str working_type(str source, str result)
