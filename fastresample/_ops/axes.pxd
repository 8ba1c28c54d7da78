cpdef tuple resized_axes(axes, tuple shape, count, str given, bint keeps_size=*)
cdef tuple _default(tuple shape, Py_ssize_t count, given)
cdef tuple _from_layout(layout, tuple shape)
cpdef bint is_ambiguous(tuple shape, count, bint keeps_size=*) except -1
