from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ..request cimport Request

cdef double _step(Axis axis, bint single, bint align_corners=*) except -1
cdef bint _is_channels_last(Request request) except -1
cdef Table _interpolating(kernel, Axis axis)
