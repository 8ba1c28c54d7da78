"""One resized axis, and where in the source its outputs lie."""

cimport cython
cimport numpy as cnp
from libc.math cimport floor, fma, ilogb, ldexp
from libc.stdint cimport int32_t, int64_t

from .borders cimport DROPPED, WRAP, border_names, sample_at
from .wide cimport wide_void

cnp.import_array()

#: These names are in the order of `Border`.
BORDERS = border_names()


cpdef double float32(double value) noexcept:
    return stored(value, True)


cdef cnp.ndarray as_doubles(values):
    if cnp.PyArray_TYPE(<cnp.ndarray?>values) == cnp.NPY_FLOAT64 and cnp.PyArray_ISCARRAY_RO(values):
        return values
    return cnp.PyArray_FROMANY(values, cnp.NPY_FLOAT64, 1, 1, cnp.NPY_ARRAY_CARRAY_RO)


cdef cnp.ndarray empty(cnp.npy_intp length, int number):
    return cnp.PyArray_EMPTY(1, &length, number, 0)


cdef inline double *doubles_of(cnp.ndarray array) noexcept:
    return <double *>cnp.PyArray_DATA(array)


cpdef Axis axis_of(Py_ssize_t index, Py_ssize_t n, Py_ssize_t m, Py_ssize_t start, Py_ssize_t stop, scale, box):
    cdef Axis axis = Axis.__new__(Axis)
    axis.index, axis.n, axis.m, axis.start, axis.stop, axis.scale, axis.box = index, n, m, start, stop, scale, box
    axis.unchanged = m == n and (box is None or box == (0, n))
    axis.step = (<double>n if box is None else <double>(box[1] - box[0])) / m
    return axis


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Axis:
    """An axis on which `n` samples become `m` outputs, of which those from `start` to `stop` are wanted.

    Positions and tables cover only the wanted outputs, and index the whole source. Positions are float64. With
    `single`, they are rounded to float32 values.
    """

    cpdef Axis part(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Axis axis = axis_of(self.index, self.n, self.m, start, stop, self.scale, self.box)
        axis.past_ends, axis.blur, axis.unchanged = self.past_ends, self.blur, self.unchanged
        axis.widening, axis.is_far = self.widening, self.is_far
        return axis

    cdef void extend(self, border, double blur, bint is_filtered) except *:
        self.blur, self.unchanged = blur, self.unchanged and not is_filtered
        self.past_ends = DROPPED if self.unchanged else <Border><int>BORDERS.index(border)

    @property
    def border(self):
        return BORDERS[<int>self.past_ends]

    @property
    def reads_outside(self):
        """Whether its tables and indices name positions outside the source."""
        return self.past_ends >= WRAP

    cpdef positions(self, double step, double offset=0, double origin=0, bint single=False, bint fused=False):
        """``(i + offset) * step + origin`` for each output ``i``. A `fused` multiply-add rounds only once."""
        result = empty(self.stop - self.start, cnp.NPY_FLOAT64)
        fill(doubles_of(result), self.stop - self.start, self.start + offset, step, origin, single, fused)
        return result

    cpdef running_centres(self, double origin, double step):
        """Centres found by adding `step` repeatedly, with the rounding errors that this accumulates."""
        result = empty(self.stop - self.start, cnp.NPY_FLOAT64)
        cdef double centre = running_sum(origin + step / 2, step, self.start)
        cdef Py_ssize_t i
        for i in range(self.stop - self.start):
            doubles_of(result)[i], centre = centre, centre + step
        return result

    cpdef inside(self, positions):
        """Clips `positions` to lie between the first sample and the last. They may be changed in place."""
        cdef cnp.ndarray result = as_doubles(positions)
        clip(doubles_of(result), cnp.PyArray_DIM(result, 0), self.n - 1)
        return result

    cpdef indices(self, positions):
        """The samples that `positions` fall in. With no border, those outside take the nearest."""
        cdef cnp.ndarray places = as_doubles(positions), result = empty(cnp.PyArray_DIM(places, 0), cnp.NPY_INT32)
        cdef int32_t *indices = <int32_t *>cnp.PyArray_DATA(result)
        cdef Py_ssize_t i, position
        if self.past_ends == DROPPED:
            to_indices(doubles_of(places), indices, cnp.PyArray_DIM(places, 0), self.n - 1)
            return result
        for i in range(cnp.PyArray_DIM(places, 0)):
            position = <Py_ssize_t>floor(doubles_of(places)[i])
            if self.past_ends < WRAP or (self.past_ends == WRAP and self.is_far):
                position = sample_at(position, self.n, self.past_ends)
            indices[i] = min(max(position, -1), self.n) if self.is_far else position
        return result

    cpdef centre_indices(self):
        """``(2 * i + 1) * n // (2 * m)``: exactly the sample under each output's centre."""
        result = empty(self.stop - self.start, cnp.NPY_INT32)
        cdef int32_t *indices = <int32_t *>cnp.PyArray_DATA(result)
        cdef int64_t i, unit = 2 * self.m, first = (2 * self.start + 1) * self.n
        cdef int64_t index = first // unit, rest = first % unit, whole = self.n // self.m, part = 2 * self.n % unit
        for i in range(self.stop - self.start):
            indices[i], rest = index, rest + part
            index, rest = index + whole + (rest >= unit), rest - unit if rest >= unit else rest
        return result


cdef double running_sum(double total, double step, int64_t times) noexcept:
    """Adds `step` `times` times. It skips ahead, since between two powers of two each addition rounds alike."""
    cdef double earlier = 0, previous = 0, leap
    while times:
        earlier, previous, total, times = previous, total, total + step, times - 1
        if earlier > 0 and ilogb(earlier) == ilogb(total):
            leap = min(max(floor((ldexp(2, ilogb(total)) - total) / (total - previous)) - 1, 0.0), <double>times)
            total, previous, times = total + leap * (total - previous), 0, times - <int64_t>leap
    return total


cdef wide_void fill(
    double *positions, int32_t length, double first, double step, double origin, bint single, bint fused
) noexcept:
    cdef int32_t i
    for i in range(length):
        positions[i] = stored(fma(first + i, step, origin) if fused else (first + i) * step + origin, single)


cdef wide_void clip(double *positions, Py_ssize_t length, double last) noexcept:
    cdef Py_ssize_t i
    for i in range(length):
        positions[i] = min(max(positions[i], 0.0), last)


cdef wide_void to_indices(const double *positions, int32_t *indices, Py_ssize_t length, double last) noexcept:
    cdef Py_ssize_t i
    for i in range(length):
        indices[i] = <int32_t>min(max(positions[i], 0.0), last)
