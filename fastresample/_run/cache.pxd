cimport cython


@cython.final
@cython.no_gc
cdef class Call:
    cdef object key, operation, task, backend, job, region, dtype
    cdef tuple shape, dropped
    cdef Py_ssize_t hash, nbytes
    cdef bint is_empty, is_complete, was_repeated


cdef Call call_for(tuple key)
cdef remember(Call call, bint keep)
