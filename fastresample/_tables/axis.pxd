cimport cython
cimport numpy as cnp

from .borders cimport Border


cdef inline double stored(double x, bint single) noexcept nogil:
    return <float>x if single else x


cpdef double float32(double value) noexcept
cdef cnp.ndarray as_doubles(values)


@cython.final
@cython.no_gc
cdef class Axis:
    cdef readonly Py_ssize_t index, n, m, start, stop
    cdef readonly object scale, box
    cdef readonly bint unchanged
    # `step` is the source samples for each output, from the lengths or the box.
    cdef readonly double step
    cdef Border past_ends
    # `blur` is the standard deviation of a Gaussian that comes before the filter, or 0.
    cdef readonly double blur
    # If this is not 0, the filter is widened by it.
    cdef double widening
    # Whether the taps reach so far past the ends that they are folded back to near them.
    cdef readonly bint is_far

    cpdef Axis part(self, Py_ssize_t start, Py_ssize_t stop)
    cdef void extend(self, border, double blur, bint is_filtered) except *
    cpdef positions(self, double step, double offset=*, double origin=*, bint single=*, bint fused=*)
    cpdef running_centres(self, double origin, double step)
    cpdef centre_indices(self)
    cpdef inside(self, positions)
    cpdef indices(self, positions)


cpdef Axis axis_of(Py_ssize_t index, Py_ssize_t n, Py_ssize_t m, Py_ssize_t start, Py_ssize_t stop, scale, box)
