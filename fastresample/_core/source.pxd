cdef class Source:
    cdef readonly tuple shape
    cdef readonly str dtype
    cdef readonly Py_ssize_t item_size
    cdef readonly tuple order
    cdef readonly bint quantized
    cdef readonly str location
