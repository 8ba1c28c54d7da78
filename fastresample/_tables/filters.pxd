cdef enum Filter:
    LINEAR, CUBIC, LANCZOS3, LANCZOS4, BOX, HAMMING, MKS2013, MKS2021, SPLINE2, SPLINE3, SPLINE4, SPLINE5
    # These turn samples into the coefficients of those four splines.
    COEFFICIENTS2, COEFFICIENTS3, COEFFICIENTS4, COEFFICIENTS5
    # These reproduce a library's own last bits.
    PILLOW_LANCZOS3, PILLOW_HAMMING, TORCH_CUBIC

cdef enum:
    # Every filter is zero at this distance.
    OUTSIDE = 100

cdef extern from "math.h" nogil:
    double fabs(double)
    double fma(double, double, double)


cdef inline double fused_cubic(double x, double a) noexcept nogil:
    x = fabs(x)
    if x < 1:
        return fma(fma(a + 2, x, -(a + 3)) * x, x, 1)
    return fma(fma(fma(a, x, -5 * a), x, 8 * a), x, -4 * a) if x < 2 else 0


cdef Filter filter_named(str method) except *
cpdef double radius_of(str method) except -1
cdef void evaluate(Filter shape, double *distances, Py_ssize_t length) noexcept nogil
