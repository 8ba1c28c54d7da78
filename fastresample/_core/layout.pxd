cimport numpy as cnp

cdef enum:
    MOST_AXES = 64


cdef void order_axes(int rank, const cnp.npy_intp *shape, const cnp.npy_intp *strides, cnp.npy_intp *order) noexcept
cpdef tuple memory_order(shape, strides)
