from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ..request cimport Request

cdef double _zoom(Axis axis) except -1
cdef double _step(Axis axis) except -1
cdef Py_ssize_t _whole_step(Axis axis) except -1
cdef bint _uses_ipp(Request request, str method) except -1
