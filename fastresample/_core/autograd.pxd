cpdef bint has_tangent(x) except -1
