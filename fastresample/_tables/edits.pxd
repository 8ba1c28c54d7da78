from ..plan cimport Pass

cpdef Pass in_blocks(Pass step, Py_ssize_t max_taps)
cpdef tuple crop(plan, dict window)
