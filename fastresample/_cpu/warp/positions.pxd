from .warp_state cimport Work


cdef void find_positions(Work *work, const Py_ssize_t *at) noexcept nogil
cdef void read_single_positions(Work *work, const Py_ssize_t *first) noexcept nogil
