cimport cython

from ..._core.source cimport Source
from ..._tables.axis cimport Axis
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
    cdef readonly object options, channel_axis, alpha, nodata
    # `fill` has one value, one for each channel, or none if no border is constant.
    cdef readonly tuple fill
    cdef readonly double min_valid
    # `indices` are the resized axes, in the caller's order.
    cdef readonly tuple shape, indices
    cdef readonly str source_dtype, dtype, method, filter
    cdef readonly bint antialias, align_corners, linear_light, copies, reads_outside
    cdef readonly Py_ssize_t axis_count
    cdef readonly list axes

    cpdef require_axes(self, str like, tuple counts)
    cpdef require_type(self, str like, tuple types, str option=*)
    cdef bint is_whole(self) except -1
    cdef Request cropped(self, window)
    cdef tuple planned(self, window)
    cdef list long_axis_tiles(self)
    cpdef double step_of(self, Axis axis) except? -1
    cpdef double widening_of(self, Axis axis) except -1
    cpdef double first_centre(self, Axis axis) except? -1
    cpdef list changed_axes(self)
    cpdef Resample resample(self, str working, list passes, str summation=*, str rounding=*)
    cpdef select(self, dict indices)


cpdef str working_type(str source, str result)
