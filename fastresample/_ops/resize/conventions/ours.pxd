from ...._tables cimport builders, edits, filters
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ....plan cimport Pass, Resample
from .. cimport request as requests
from ..request cimport Request
from . cimport passes

cpdef Resample in_floats(Request request, str working, Py_ssize_t spare=*)
cdef _nearest(Axis axis)
cdef Py_ssize_t _tap_count(Axis axis, Request request) except -1
cpdef Table weights_of(Request request, Axis axis)
cdef bint _suits_fixed_point(Request request, int count) except -1
cdef list _fixed_passes(Request request, list axes, list widths)
cdef Pass _fixed_pass(Axis axis, Request request, int bits, bint is_first, bint is_last, bint has_runs)
cdef bint _suits_running_sums(Request request, Axis axis) except -1
cdef bint _suits_short_products(Request request, Axis rows, Axis columns) except -1
cdef Pass _short_first_pass(Axis axis, Request request, int later_taps)
cdef Pass _short_last_pass(Axis axis, Request request)
cdef int _weight_bits(Request request, Axis axis) except -1
