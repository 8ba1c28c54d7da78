cdef class Array:
    cdef public object value
