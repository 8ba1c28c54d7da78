cimport cython


@cython.no_gc
cdef class Kernel:
    # The result of `cost`, plus any cycles spent on preparing the rows.
    cdef double cycles

    cdef bint supports(self) noexcept
    cdef double cost(self) noexcept


cdef Kernel better(Kernel best, Kernel other, double preparing)
cdef bint allows(str name) except -1
cdef chosen(kernel)
