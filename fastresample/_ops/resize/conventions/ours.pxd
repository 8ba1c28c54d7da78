from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ..request cimport Request

cdef double _step(Request request, Axis axis) except? -1
cdef double _widening(Request request, Axis axis) except -1
cdef Py_ssize_t _tap_count(Axis axis, Request request) except -1
cdef Table _weights(Request request, Axis axis)
cdef int _weight_bits(Request request, Axis axis) except -1
