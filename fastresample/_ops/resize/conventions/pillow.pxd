from ...._tables cimport library_builders
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ....plan cimport Resample
from ..request cimport Request

cdef bint _is_resampled(Axis axis) except -1
cdef (double, double) _span(Axis axis) except *
cdef bint _is_crop(Axis axis) except -1
cdef Table _weights(str method, Axis axis)
cdef _nearest(Axis axis, str dtype)
cdef bint _shrinks_mostly_in_height(Axis rows, Axis columns) except -1
