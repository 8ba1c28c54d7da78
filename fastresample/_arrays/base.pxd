cdef class Array:
    cdef public object value


cdef source_of(tuple shape, str dtype, Py_ssize_t item_size, tuple order, bint quantized, str location)
