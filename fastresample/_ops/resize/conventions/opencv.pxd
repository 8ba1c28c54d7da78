from ...._tables cimport library_builders
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ..request cimport Request
from . cimport passes

cdef bint _is_resampled(Axis axis) except -1
cdef double _zoom(Axis axis) except -1
cdef double _step(Axis axis) except -1
cdef Py_ssize_t _whole_step(Axis axis) except -1
cdef _nearest(Axis axis, str method)
cdef _positions(Request request, Axis axis, str method)
cdef bint _uses_ipp(Request request, str method) except -1
cdef Table _two_taps(Request request, Axis axis, positions)
cdef _linear(Request request, list axes, str method)
