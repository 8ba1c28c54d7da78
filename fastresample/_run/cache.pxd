cimport cython


@cython.final
cdef class Call:
    cdef object key, job, region, shape, dtype
    cdef Py_ssize_t nbytes
    cdef bint was_repeated


cdef Call cached_call(key)
cdef remember(Call call, bint keep)
