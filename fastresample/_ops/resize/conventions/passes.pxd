from ...._tables cimport edits
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ....plan cimport Pass, Resample
from .. cimport request as requests
from ..request cimport Request

cpdef list cheapest_order(list axes, list taps, double cost, bint converts)
cpdef list in_order(list tables, double cost, bint converts=*)
cpdef list float_passes(list tables, str working, bint converts=*)
cpdef Pass repeating_last(Pass step)
cpdef Resample in_floats(Request request, list tables, str rounding=*)
