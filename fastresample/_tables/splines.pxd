cdef double cardinal(int order, double x) noexcept nogil
