cimport cython
cimport numpy as cnp


cdef inline double stored(double x, bint single) noexcept nogil:
    return <float>x if single else x


cdef cnp.ndarray as_doubles(values)


@cython.final
cdef class Axis:
    cdef readonly Py_ssize_t index, n, m, start, stop
    cdef readonly object scale, box
    cdef readonly bint unchanged
    # Source samples for each output, by the lengths or the box.
    cdef readonly double step

    cpdef positions(self, double step, double offset=*, double origin=*, bint single=*)
    cpdef fused_positions(self, double step, bint single)
    cpdef inside(self, positions)
    cpdef indices(self, positions)
