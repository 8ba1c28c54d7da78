"""Our own tap tables."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport ceil, exp, fabs, floor, rint, trunc
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from . cimport filters
from .axis cimport Axis
from .borders cimport DROPPED
from .table cimport Table, new_table
from .wide cimport wide_void

cnp.import_array()

cdef enum:
    # A longer ramp is rounded in parts, since the error of its slope adds up along it.
    MAX_RAMP = 16


cdef inline double snap(double x, double noise) noexcept nogil:
    """Rounds `x` to a multiple of 0.5 if it is within `noise` of one.

    Filters have their zeros and edges there, and a zero must not come out as 1e-17.
    """
    cdef double half = trunc(2 * x + (0.5 if x > 0 else -0.5)) * 0.5
    return half if fabs(x - half) <= noise else x


cdef struct Bounds:
    # Taps may lie only between these positions.
    double low, high


cdef inline Bounds bounds_of(Axis axis) noexcept:
    return Bounds(0, axis.n) if axis.past_ends == DROPPED else Bounds(-INT32_MAX, INT32_MAX)


cpdef Table filtered(Axis axis, str method, double first_centre, double step, double widening):
    """A filter centred at ``first_centre + i * step``.

    Sample j lies at j + 0.5. With no border, taps outside the source are dropped and the rest renormalised.
    """
    cdef double reach = filters.radius_of(method) * widening
    cdef Bounds bounds = bounds_of(axis)
    cdef Table table = new_table(axis, <Py_ssize_t>min(ceil(2 * reach) + 1, bounds.high))
    place_filter(table, axis.start, bounds, first_centre, step, reach, 1 / widening)
    filters.evaluate(filters.filter_named(method), table.weights, table.outputs * table.width)
    return normalized(table)


cdef wide_void place_filter(
    Table table, double start, Bounds bounds, double first_centre, double step, double reach, double narrowing
) noexcept:
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *row
    cdef double centre, noise, distance, low
    cdef int32_t i, k, outputs = table.outputs
    for i in range(outputs):
        centre = first_centre + (start + i) * step
        noise = 4 * DBL_EPSILON * (max(fabs(centre), -first_centre) + reach)
        low = floor(min(max(snap(centre - reach + 0.5, noise), bounds.low), bounds.high - 1))
        first[i] = <int32_t>low
        count[i] = <int32_t>(floor(min(max(snap(centre + reach + 0.5, noise), low + 1), bounds.high)) - low)
    for k in range(<int32_t>table.width):
        row = table.row(k)
        for i in range(outputs):
            centre = first_centre + (start + i) * step
            noise = 4 * DBL_EPSILON * (max(fabs(centre), -first_centre) + reach)
            distance = snap((<double>first[i] + k + 0.5 - centre) * narrowing, noise * narrowing)
            row[i] = distance if k < count[i] else <double>filters.OUTSIDE


cpdef Table quantized_ramps(Table table, double first_centre, double step, int bits):
    """Rounds a triangle filter to integers that lie exactly on a line on each side, as running sums need them to."""
    cdef Py_ssize_t i, start, stop, peak, count, pitch = table.outputs
    cdef double centre, one = 1 << bits
    for i in range(table.outputs):
        centre, count, stop = first_centre + (table.axis.start + i) * step, table.count[i], 0
        peak = <Py_ssize_t>floor(snap(centre + 0.5, 4 * DBL_EPSILON * (fabs(centre) + step))) - table.first[i]
        while stop < count:
            start, stop = stop, min(stop + MAX_RAMP, peak if stop < peak else count, count)
            round_ramp(table.weights + start * pitch + i, stop - start, pitch, one)
    return table


cdef inline void round_ramp(double *weights, Py_ssize_t count, Py_ssize_t pitch, double one) noexcept:
    cdef double first = weights[0] * one, last = weights[(count - 1) * pitch] * one
    cdef double slope = rint((last - first) / max(count - 1, 1))
    cdef double weight = rint((first + last - slope * (count - 1)) / 2)
    cdef Py_ssize_t k
    for k in range(count):
        weights[k * pitch], weight = weight, weight + slope


cpdef Table overlaps(Axis axis, double origin, double step):
    """Each output is the mean of the cells that ``origin + [i, i + 1] * step`` covers."""
    cdef Bounds bounds = bounds_of(axis)
    cdef Table table = new_table(axis, <Py_ssize_t>min(ceil(step) + 1, bounds.high))
    place_overlaps(table, axis.start, bounds, origin, step)
    return normalized(table)


cdef wide_void place_overlaps(Table table, double start, Bounds bounds, double origin, double step) noexcept:
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *row
    cdef double left, right, noise, low, high, width = table.width
    cdef int32_t i, k, outputs = table.outputs
    for k in range(<int32_t>table.width):
        row = table.row(k)
        for i in range(outputs):
            right = origin + (start + i + 1) * step
            noise = 4 * DBL_EPSILON * max(right, -origin)
            left, right = snap(origin + (start + i) * step, noise), snap(right, noise)
            low = floor(min(left, bounds.high - 1))
            high = min(max(ceil(right), low + 1), min(bounds.high, low + width))
            first[i], count[i] = <int32_t>low, <int32_t>(high - low)
            row[i] = min(right, low + k + 1) - max(left, low + k) if low + k < high else 0.0


cpdef Py_ssize_t blur_radius(Axis axis) noexcept:
    """The radius at which SciPy truncates a Gaussian."""
    return <Py_ssize_t>(4 * axis.blur + 0.5)


cpdef Table blurred(Table table):
    """Convolves the table with its axis's Gaussian. The axis needs a border."""
    cdef Py_ssize_t i, j, k, outputs = table.outputs, radius = blur_radius(table.axis)
    cdef Table result = new_table(table.axis, table.width + 2 * radius)
    cdef double weight
    memset(result.weights, 0, outputs * result.width * sizeof(double))
    for j in range(2 * radius + 1):
        weight = exp(-0.5 * ((j - radius) / table.axis.blur) ** 2)
        for k in range(table.width):
            for i in range(outputs):
                result.row(j + k)[i] += weight * table.row(k)[i]
    for i in range(outputs):
        result.first[i], result.count[i] = table.first[i] - radius, table.count[i] + 2 * radius
    return normalized(result)


cdef Table normalized(Table table):
    """Makes each output's weights sum to one. A lone tap takes all the weight, even if the filter gave it none."""
    cdef const int32_t *count = table.count
    cdef double *weights = table.weights
    cdef Py_ssize_t i
    for i in range(table.outputs):
        weights[i] = 1 if count[i] == 1 else weights[i]
    table.normalize()
    return table


def given(Axis axis, first, weights):
    """The table in which output i weighs the samples from ``first[i]`` on by all of ``weights[i]``."""
    cdef Table table = new_table(axis, weights.shape[1])
    cdef cnp.npy_intp[2] shape = [table.width, table.outputs]
    cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, table.weights)[...] = weights.T
    cnp.PyArray_SimpleNewFromData(1, shape + 1, cnp.NPY_INT32, table.first)[...] = first
    cnp.PyArray_SimpleNewFromData(1, shape + 1, cnp.NPY_INT32, table.count)[...] = table.width
    return table
