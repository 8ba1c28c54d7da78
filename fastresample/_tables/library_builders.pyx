"""Tap tables with other libraries' own arithmetic, down to the order of their roundings.

Tables are float64 even where the library works in float32; they then hold float32 values.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport M_PI, M_SQRT1_2, ceil, cos, fabs, floor, sin
from libc.stdint cimport int32_t
from libc.string cimport memset

from . cimport filters
from .axis cimport Axis, as_doubles, stored
from .table cimport Table, new_table
from .wide cimport wide_void

cnp.import_array()


# Filters that widen


cpdef Table widened(Axis axis, str method, centres, double widening, bint fused=False, bint single=False):
    """Pillow's filter at each of `centres`, cut at the source's ends and renormalised.

    torch evaluates the cubic with `fused` multiply-adds, and may place the taps in `single` precision.
    """
    cdef filters.Filter shape = filters.filter_named(method)
    if shape == filters.LANCZOS3:
        shape = filters.PILLOW_LANCZOS3
    elif shape == filters.HAMMING:
        shape = filters.PILLOW_HAMMING
    elif shape == filters.CUBIC and fused:
        shape = filters.TORCH_CUBIC
    cdef cnp.ndarray places = as_doubles(centres)
    cdef double reach = stored(filters.radius_of(method) * widening, single)
    cdef Table table = new_table(axis, <Py_ssize_t>min(2 * ceil(reach) + 1, <double>axis.n))
    place_widened(table, <double *>cnp.PyArray_DATA(places), reach, stored(1 / widening, single), axis.n, single)
    filters.evaluate(shape, table.weights, table.outputs * table.width)
    table.normalize()
    return table


cdef wide_void place_widened(
    Table table, const double *centre, double reach, double narrowing, double n, bint single
) noexcept:
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *row
    cdef int32_t i, k, low, high, outputs = table.outputs, width = table.width
    for i in range(outputs):
        low = <int32_t>min(max(stored(centre[i] - reach, single) + 0.5, 0.0), n)
        high = <int32_t>min(stored(centre[i] + reach, single) + 0.5, min(n, <double>low + width))
        first[i], count[i] = min(low, <int32_t>n - 1), high - low
    for k in range(width):
        row = table.row(k)
        for i in range(outputs):
            row[i] = (<double>first[i] + k - centre[i] + 0.5) * narrowing if k < count[i] else <double>filters.OUTSIDE


# Interpolating filters, whose weights follow from the fractional part t of a position


cpdef Table interpolating(Axis axis, str method, positions, bint single):
    """Linear, cubic (A = -0.75) or lanczos4 taps around `positions`, where sample j lies at j.

    They reach outside the source until the table is clamped.
    """
    cdef cnp.ndarray places = as_doubles(positions)
    cdef Table table = new_table(axis, 2 * <int>filters.radius_of(method))
    place_fractions(table, <double *>cnp.PyArray_DATA(places))
    if table.width == 2:
        linear(table.row(0), table.row(1), table.outputs, single)
    elif table.width == 4:
        cubic(table.weights, table.outputs, single)
    else:
        lanczos(table, single)
    return table


cdef wide_void place_fractions(Table table, const double *position) noexcept:
    """Sets each output's first tap and count, and stores the fraction of its position in its first weight."""
    cdef int32_t *first = table.first
    cdef int32_t *count = table.count
    cdef double *fraction = table.weights
    cdef int32_t i, width = table.width
    for i in range(<int32_t>table.outputs):
        first[i], count[i] = <int32_t>min(floor(position[i]) - (width // 2 - 1), 2147483647.0), width
        fraction[i] = position[i] - floor(position[i])


cdef wide_void linear(double *near, double *far, Py_ssize_t outputs, bint single) noexcept:
    cdef Py_ssize_t i
    cdef double t
    for i in range(outputs):
        t = stored(near[i], single)
        near[i], far[i] = stored(1 - t, single), t


cdef wide_void cubic(double *weights, Py_ssize_t outputs, bint single) noexcept:
    # Named constants keep every operation in float32; a literal would be a double.
    cdef float a = -0.75, a2 = a + 2, a3 = a + 3, a4 = 4 * a, a5 = 5 * a, a8 = 8 * a, one = 1
    cdef float t, far, rest, w0, w1, w2
    cdef Py_ssize_t i
    cdef int k
    for k in range(-1 if single else 3, -1, -1):
        for i in range(outputs):
            weights[k * outputs + i] = filters.fused_cubic(k - 1 - weights[i], -0.75)
    for i in range(outputs if single else 0):
        t = <float>weights[i]
        far, rest = t + one, one - t
        w0 = ((a * far - a5) * far + a8) * far - a4
        w1 = (a2 * t - a3) * t * t + one
        w2 = (a2 * rest - a3) * rest * rest + one
        weights[i], weights[outputs + i] = w0, w1
        weights[2 * outputs + i], weights[3 * outputs + i] = w2, one - w0 - w1 - w2


# The cosine and sine of 5 * pi * k / 4, which turn one sine and cosine into all eight numerators.
cdef double[8] PHASE_COS = [1, -M_SQRT1_2, 0, M_SQRT1_2, -1, M_SQRT1_2, 0, -M_SQRT1_2]
cdef double[8] PHASE_SIN = [0, -M_SQRT1_2, 1, -M_SQRT1_2, 0, M_SQRT1_2, -1, M_SQRT1_2]


cdef inline void lanczos4(float t, double *weights, cython.floating pi, double on_sample) noexcept nogil:
    """OpenCV's Lanczos weights, with angles in the type of `pi`. Within `on_sample` of a sample, it is copied."""
    cdef float first = t + <float>3, total = 0, scale
    cdef float[8] values
    cdef cython.floating angle = -first * (pi / 4)
    cdef cython.floating sine = sin(angle), cosine = cos(angle)
    cdef int k
    for k in range(8):
        weights[k] = 0
    for k in range(3, 5):
        if fabs(first - k) <= on_sample:
            weights[k] = 1
            return
    for k in range(8):
        angle = (<float>k - first) * (pi / 4)
        values[k] = (<cython.floating>PHASE_COS[k] * sine + <cython.floating>PHASE_SIN[k] * cosine) / (angle * angle)
        total += values[k]
    scale = <float>1 / total
    for k in range(8):
        weights[k] = values[k] * scale


cdef void lanczos(Table table, bint single) noexcept:
    cdef double[8] weights
    cdef Py_ssize_t i, k
    for i in range(table.outputs):
        if single:
            lanczos4[float](<float>table.weights[i], weights, <float>M_PI, 0)
        else:
            lanczos4[double](<float>table.weights[i], weights, M_PI, 1e-6)
        for k in range(8):
            table.row(k)[i] = weights[k]


# Areas


cdef Table zeros(Axis axis, Py_ssize_t width):
    cdef Table table = new_table(axis, width)
    memset(table.weights, 0, table.outputs * width * sizeof(double))
    return table


def intervals(Axis axis, starts, stops, Py_ssize_t width, weights):
    """Output i gives ``weights[i]`` to each sample from ``starts[i]`` to before ``stops[i]``."""
    cdef cnp.ndarray lows = as_doubles(starts), highs = as_doubles(stops), values = as_doubles(weights)
    cdef const double *low = <double *>cnp.PyArray_DATA(lows)
    cdef const double *high = <double *>cnp.PyArray_DATA(highs)
    cdef const double *weight = <double *>cnp.PyArray_DATA(values)
    cdef Py_ssize_t i, k, outputs = axis.stop - axis.start
    cdef Table table = zeros(axis, width)
    for i in range(outputs):
        table.first[i], table.count[i] = <int32_t>low[i], <int32_t>min(high[i] - low[i], <double>width)
        for k in range(table.count[i]):
            table.weights[k * outputs + i] = weight[i]
    return table


cdef inline void append(Table table, Py_ssize_t i, Py_ssize_t sample, float weight) noexcept nogil:
    """Gives output `i` its next tap."""
    if table.count[i] == 0:
        table.first[i] = sample
    if table.count[i] < table.width:
        table.weights[table.count[i] * table.outputs + i] = weight
        table.count[i] += 1


cpdef Table opencv_overlaps(Axis axis, double step):
    """OpenCV's cell overlaps. Slivers of up to 0.001 of a sample are dropped, and the rest is not renormalised."""
    cdef Py_ssize_t start = axis.start, stop = axis.stop, n = axis.n
    cdef Table table = zeros(axis, <Py_ssize_t>min(ceil(step) + 1, <double>n))
    cdef double left, right, cell
    cdef Py_ssize_t i, j, low, high
    for i in range(stop - start):
        left = (start + i) * step
        right, cell = left + step, min(step, n - left)
        high = <Py_ssize_t>min(right, n - 1.0)
        low = min(<Py_ssize_t>left + (<Py_ssize_t>left < left), high)
        table.first[i], table.count[i] = low, 0
        if low - left > 1e-3:
            append(table, i, low - 1, (low - left) / cell)
        for j in range(low, high):
            append(table, i, j, 1 / cell)
        if right - high > 1e-3:
            append(table, i, high, min(right - high, 1.0, cell) / cell)
    return table


def megengine_overlaps(Axis axis, float step, bint scattered):
    """MegEngine's cell overlaps, in float32. If `scattered`, each sample computes which output it belongs to."""
    cdef Py_ssize_t start = axis.start, stop = axis.stop, n = axis.n
    cdef Table table = zeros(axis, <Py_ssize_t>min(ceil(step) + 2, <double>n))
    cdef float one = 1, share = one / step, left, right, end, inside
    cdef Py_ssize_t i, j, owner, low, high
    for i in range(stop - start):
        left, right = <float>(start + i) * step, <float>(start + i + 1) * step
        low, high = min(<Py_ssize_t>left, n - 1), <Py_ssize_t>ceil(right) - 1
        table.first[i], table.count[i] = low, 0
        for j in range(max(low - scattered, 0), min(high + 1 + scattered, n)):
            end = <float>(j + 1)
            if not scattered:
                append(table, i, j, (end - left if j == low else right - <float>j if j == high else one) * share)
                continue
            owner = <Py_ssize_t>(end * share)
            inside = min(end - <float>owner * step, one)
            if owner == start + i:
                append(table, i, j, inside * share)
            elif owner == start + i + 1 and inside < one:
                append(table, i, j, (one - inside) * share)
    return table
