from .axis cimport Axis
from .table cimport Table

cpdef Table widened(Axis axis, str method, centres, double widening, bint fused=*, bint single=*)
cpdef Table interpolating(Axis axis, str method, positions, bint single)
cpdef Table opencv_overlaps(Axis axis, double step)
