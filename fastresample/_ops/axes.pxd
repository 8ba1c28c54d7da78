cdef tuple _default(shape, Py_ssize_t count, given)
cdef tuple _from_layout(layout, shape)
cpdef bint is_ambiguous(shape, count) except -1
