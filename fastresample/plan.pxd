# Every call with a new shape creates these objects, so they are compiled.

cdef class Pass:
    cdef public Py_ssize_t axis
    cdef public object taps, result
    cdef public Py_ssize_t shift, bias, product_shift, block
    cdef public bint repeats_last


cdef class Resample:
    cdef public object source_shape, shape, source_dtype, dtype, working, passes, summation, rounding
    cdef public bint saturate
    cdef public object factors, channel_axis, alpha, light, nodata, lookup


cdef class Select:
    cdef public object source_shape, shape
    cdef public Py_ssize_t item_size
    cdef public object indices
