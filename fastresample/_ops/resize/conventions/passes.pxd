from ...._tables cimport edits
from ...._tables.axis cimport Axis
from ...._tables.table cimport Table
from ....plan cimport Pass, Resample
from .. cimport request as requests
from ..request cimport Request

cpdef bint columns_go_first(Axis rows, Axis columns, double down, double across, double cost, bint converts) except -1
cpdef list in_order(list tables, double cost, bint converts=*)
cpdef list float_passes(list tables, str working, bint converts=*)
cpdef Pass repeating_last(Pass step)
cpdef Resample in_floats(Request request, list tables, str rounding=*)
