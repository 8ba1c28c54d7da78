cimport cython


@cython.final
cdef class Call:
    cdef readonly object job, region, dtype
    cdef readonly tuple shape
    # The result's strides and NumPy type, where it is a NumPy array.
    cdef readonly object strides, storage
    cdef Py_ssize_t nbytes
    cdef bint was_repeated

    cdef empty(self)
    cpdef on_ndarray(self, x, threads=*)


cpdef Call cached_call(key)
cpdef remember(key, Call call, bint keep=*)
