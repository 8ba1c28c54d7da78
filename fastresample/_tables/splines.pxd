cdef double cardinal(int order, double x) noexcept nogil
cdef double coefficient(int order, double x) noexcept nogil
