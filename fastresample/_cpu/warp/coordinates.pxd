from .warp_state cimport Setup, Taps, Work


cdef Taps taps_of(const Setup *setup, const double *matrix, double *inverse) noexcept nogil
cdef void split_steps(Work *work) noexcept nogil
cdef bint locate(Work *work, const Py_ssize_t *at) noexcept nogil


cdef inline bint is_affine(const double *matrix, int rank) noexcept nogil:
    cdef int k
    for k in range(rank + 1):
        if matrix[rank * (rank + 1) + k] != (k == rank):
            return False
    return True
