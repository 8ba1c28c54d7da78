cimport cython


@cython.final
@cython.no_gc
cdef class Call:
    cdef object key, job, region, shape, dtype
    cdef Py_ssize_t hash, nbytes
    cdef bint was_repeated


cdef Call call_for(tuple key)
cdef remember(Call call, bint keep)
