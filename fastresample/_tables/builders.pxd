from .axis cimport Axis
from .table cimport Table

cpdef Table filtered(Axis axis, str method, double first_centre, double step, double widening)
cpdef Table overlaps(Axis axis, double origin, double step)
cpdef Py_ssize_t blur_radius(Axis axis) noexcept
cpdef Table blurred(Table table)
cpdef Table quantized_ramps(Table table, double first_centre, double step, int bits)
