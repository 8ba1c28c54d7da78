cimport numpy as cnp

cdef enum:
    MAX_AXES = 64


cdef void order_axes(int rank, const cnp.npy_intp *shape, const cnp.npy_intp *strides, cnp.npy_intp *order) noexcept
cpdef tuple memory_order(shape, strides)
cpdef tuple dense_strides(shape, order, item_size)
cdef tuple tuple_of(const cnp.npy_intp *values, Py_ssize_t length)
cpdef bint overlap(first, second) except -1
