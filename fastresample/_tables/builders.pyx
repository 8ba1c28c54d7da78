"""Our own tap tables."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport ceil, fabs, trunc
from libc.stdint cimport int32_t

from . cimport filters
from .axis cimport Axis
from .table cimport Table, new_table
from .wide cimport wide_void

cnp.import_array()


cdef inline double snap(double x, double noise) noexcept nogil:
    """The multiple of a half that `x` misses by rounding alone, or else `x`.

    Filters have their zeros and edges there, and a zero must not come out as 1e-17.
    """
    cdef double half = trunc(2 * x + (0.5 if x > 0 else -0.5)) * 0.5
    return half if fabs(x - half) <= noise else x


cpdef Table filtered(Axis axis, str method, double first_centre, double step, double widening):
    """A filter centred at ``first_centre + i * step``.

    Sample j lies at j + 0.5. Taps outside the source are dropped and the rest renormalised.
    """
    cdef double reach = filters.radius_of(method) * widening
    cdef Table table = new_table(axis, <Py_ssize_t>min(ceil(2 * reach) + 1, <double>axis.n))
    place_filter(table, axis.start, axis.n, first_centre, step, reach, 1 / widening)
    filters.evaluate(filters.filter_named(method), table.weights, table.outputs * table.width)
    return normalized(table)


cdef wide_void place_filter(
    Table table, double start, double n, double first_centre, double step, double reach, double narrowing
) noexcept:
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *row
    cdef double centre, noise, distance
    cdef int32_t i, k, low, outputs = table.outputs
    for i in range(outputs):
        centre = first_centre + (start + i) * step
        noise = 4 * DBL_EPSILON * (centre + reach)
        low = <int32_t>min(max(snap(centre - reach + 0.5, noise), 0.0), n - 1)
        first[i], count[i] = low, <int32_t>min(max(snap(centre + reach + 0.5, noise), low + 1.0), n) - low
    for k in range(<int32_t>table.width):
        row = table.row(k)
        for i in range(outputs):
            centre = first_centre + (start + i) * step
            noise = 4 * DBL_EPSILON * (centre + reach)
            distance = snap((<double>first[i] + k + 0.5 - centre) * narrowing, noise * narrowing)
            row[i] = distance if k < count[i] else <double>filters.OUTSIDE


cpdef Table overlaps(Axis axis, double origin, double step):
    """Each output is the mean of the cells that ``origin + [i, i + 1] * step`` covers."""
    cdef Table table = new_table(axis, <Py_ssize_t>min(ceil(step) + 1, <double>axis.n))
    place_overlaps(table, axis.start, axis.n, origin, step)
    return normalized(table)


cdef wide_void place_overlaps(Table table, double start, double n, double origin, double step) noexcept:
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *row
    cdef double left, right, noise, low, high, width = table.width
    cdef int32_t i, k, outputs = table.outputs
    for k in range(<int32_t>table.width):
        row = table.row(k)
        for i in range(outputs):
            right = origin + (start + i + 1) * step
            noise = 4 * DBL_EPSILON * right
            left, right = snap(origin + (start + i) * step, noise), snap(right, noise)
            low = trunc(min(left, n - 1))
            high = min(max(ceil(right), low + 1), min(n, low + width))
            first[i], count[i] = <int32_t>low, <int32_t>(high - low)
            row[i] = min(right, low + k + 1) - max(left, low + k) if low + k < high else 0.0


cdef Table normalized(Table table):
    """A lone tap takes all the weight, even if the filter gave it none."""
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
