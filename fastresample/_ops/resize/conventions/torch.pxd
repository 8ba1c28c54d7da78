from ...._tables cimport axis as places, library_builders
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ....plan cimport Pass
from ..request cimport Request
from . cimport passes

cdef bint _is_resampled(Request request, Axis axis) except -1
cdef double _step(Axis axis, bint single, bint align_corners=*) except -1
cdef bint _is_channels_last(Request request) except -1
cdef Table _interpolating(Request request, Axis axis, bint single)
cdef Table _widened(Request request, Axis axis, bint single)
cdef Pass _byte_pass(Request request, Axis axis)
