"""Builds tap tables. NumPy would take longer over one axis than a small resize should in all."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport M_PI, ceil, copysign, fabs, rint
from libc.stdint cimport int32_t, int64_t

from math import factorial

from ._limits import MAX_WEIGHTS
from .plan import Taps

cnp.import_array()

ctypedef fused Weight:
    double
    int32_t


cdef enum:
    SINE_TERMS = 12

cdef double[SINE_TERMS] SINE_SERIES = [(-1 if k % 2 else 1) / float(factorial(2 * k + 1)) for k in range(SINE_TERMS)]


cdef double box(double x) noexcept nogil:
    return -0.5 < x <= 0.5


cdef double linear(double x) noexcept nogil:
    return max(1 - fabs(x), 0.0)


cdef double cubic(double x) noexcept nogil:
    x = fabs(x)
    if x < 1:
        return (1.5 * x - 2.5) * x * x + 1
    return (((x - 5) * x + 8) * x - 4) * -0.5 if x < 2 else 0


cdef double sin_pi(double x) noexcept nogil:
    """``sin(pi * x)`` by its series. The C library's last bit depends on the CPU, and our results may not."""
    cdef double whole = rint(x), angle = (x - whole) * M_PI, total = 0
    cdef int k
    for k in range(SINE_TERMS - 1, -1, -1):
        total = total * (angle * angle) + SINE_SERIES[k]
    return -angle * total if <int64_t>whole & 1 else angle * total


cdef inline double sinc(double x) noexcept nogil:
    return sin_pi(x) / (x * M_PI) if x else 1


cdef double hamming(double x) noexcept nogil:
    return sinc(x) * (0.54 + 0.46 * sin_pi(0.5 - x)) if fabs(x) < 1 else 0


cdef double lanczos3(double x) noexcept nogil:
    return sinc(x) * sinc(x / 3) if fabs(x) < 3 else 0


cdef double lanczos4(double x) noexcept nogil:
    return sinc(x) * sinc(x / 4) if fabs(x) < 4 else 0


cdef double mks2013(double x) noexcept nogil:
    """John Costella's Magic Kernel Sharp, in its 2013 and (below) 2021 forms. They round as Pillow's do."""
    x = fabs(x)
    if x < 0.5:
        return 17.0 / 16 - 7.0 / 4 * (x * x)
    if x < 1.5:
        return (1 - x) * (7.0 / 4 - x)
    return -1.0 / 8 * ((x - 2.5) * (x - 2.5)) if x < 2.5 else 0


cdef double mks2021(double x) noexcept nogil:
    x = fabs(x)
    if x < 0.5:
        return 577.0 / 576 - 239.0 / 144 * (x * x)
    if x < 1.5:
        return 35.0 / 36 * (x - 1) * (x - 239.0 / 140)
    if x < 2.5:
        return 1.0 / 6 * (x - 2) * (65.0 / 24 - x)
    if x < 3.5:
        return 1.0 / 36 * (x - 3) * (x - 15.0 / 4)
    return -1.0 / 288 * ((x - 4.5) * (x - 4.5)) if x < 4.5 else 0


RADII = {
    "linear": 1.0, "cubic": 2.0, "lanczos3": 3.0, "lanczos4": 4.0,
    "box": 0.5, "hamming": 1.0, "mks2013": 2.5, "mks2021": 4.5,
}
cdef Filter[8] FILTERS = [linear, cubic, lanczos3, lanczos4, box, hamming, mks2013, mks2021]
cdef dict FILTER_NUMBERS = {name: number for number, name in enumerate(RADII)}


cdef Filter filter_named(str method) except NULL:
    return FILTERS[<int>FILTER_NUMBERS[method]]


cdef class Table:
    """A float64 tap table while it is being filled."""

    def __cinit__(self, cnp.npy_intp outputs, cnp.npy_intp width):
        cdef cnp.npy_intp[2] shape = [outputs, width]
        if <double>outputs * width > MAX_WEIGHTS:
            raise ValueError(
                f"{outputs} outputs of {width} taps on one axis pass the limit of {MAX_WEIGHTS} weights: "
                "use a smaller size, a shorter filter, or window= for a part at a time"
            )
        cdef cnp.ndarray first = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT32, 0)
        cdef cnp.ndarray count = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT32, 0)
        cdef cnp.ndarray weights = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)
        self.first = <int32_t *>cnp.PyArray_DATA(first)
        self.count = <int32_t *>cnp.PyArray_DATA(count)
        self.weights = <double *>cnp.PyArray_DATA(weights)
        self.width = width
        self.taps = Taps(first, count, weights)

    cdef void normalize(self, Py_ssize_t i) noexcept nogil:
        cdef double *row = self.weights + i * self.width
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(self.count[i]):
            total += row[k]
        if total != 0:
            for k in range(self.count[i]):
                row[k] /= total


cdef inline double snap(double x, double noise) noexcept nogil:
    """The multiple of a half that `x` misses by rounding alone, or else `x`.

    Filters have their zeros and edges there, and a zero must not come out as 1e-17.
    """
    cdef double half = <int64_t>(2 * x + (0.5 if x > 0 else -0.5)) * 0.5
    return half if fabs(x - half) <= noise else x


def filtered(str method, double first_centre, double step, double widening, Py_ssize_t start, Py_ssize_t stop, int n):
    """Outputs `start` to `stop` of a filter centred at ``first_centre + i * step``.

    Sample j lies at j + 0.5. Taps outside the source are dropped and the rest renormalised.
    """
    cdef Filter shape = filter_named(method)
    cdef double reach = RADII[method] * widening, narrowing = 1 / widening
    cdef Table table = Table(stop - start, <Py_ssize_t>min(ceil(2 * reach) + 1, <double>n))
    cdef double centre, noise, offset
    cdef Py_ssize_t i, j, low, high
    with nogil:
        for i in range(stop - start):
            centre = first_centre + (start + i) * step
            noise = 4 * DBL_EPSILON * (centre + reach)
            low = <Py_ssize_t>min(max(snap(centre - reach + 0.5, noise), 0.0), n - 1.0)
            high = <Py_ssize_t>min(max(snap(centre + reach + 0.5, noise), low + 1.0), <double>n)
            table.first[i], table.count[i] = low, high - low
            for j in range(low, high):
                offset = snap((j + 0.5 - centre) * narrowing, noise * narrowing)
                table.weights[i * table.width + j - low] = shape(offset)
            if high == low + 1:
                table.weights[i * table.width] = 1
            table.normalize(i)
    return table.taps


def overlaps(double origin, double step, Py_ssize_t start, Py_ssize_t stop, int n):
    """Outputs `start` to `stop`, each the mean of the cells that ``origin + [i, i + 1] * step`` covers."""
    cdef Table table = Table(stop - start, <Py_ssize_t>min(ceil(step) + 1, <double>n))
    cdef double left, right, noise
    cdef Py_ssize_t i, j, low, high
    with nogil:
        for i in range(stop - start):
            right = origin + (start + i + 1) * step
            noise = 4 * DBL_EPSILON * right
            left, right = snap(origin + (start + i) * step, noise), snap(right, noise)
            low = <Py_ssize_t>min(left, n - 1.0)
            high = <Py_ssize_t>min(max(ceil(right), low + 1.0), <double>min(n, low + table.width))
            table.first[i], table.count[i] = low, high - low
            for j in range(low, high):
                table.weights[i * table.width + j - low] = min(right, j + 1.0) - max(left, <double>j)
            if high == low + 1:
                table.weights[i * table.width] = 1
            table.normalize(i)
    return table.taps


def quantize_to_unit_sum(taps, int bits):
    """float64 `taps` as integers that sum to exactly ``1 << bits``, so that flat stays flat."""
    cdef cnp.ndarray real = taps.weights
    cdef cnp.ndarray whole = cnp.PyArray_ZEROS(2, cnp.PyArray_DIMS(real), cnp.NPY_INT32, 0)
    cdef const int32_t *count = <int32_t *>cnp.PyArray_DATA(taps.count)
    cdef Py_ssize_t i, width = cnp.PyArray_DIM(real, 1)
    for i in range(cnp.PyArray_DIM(real, 0)):
        quantize_row(
            <double *>cnp.PyArray_DATA(real) + i * width, <int32_t *>cnp.PyArray_DATA(whole) + i * width,
            count[i], 1 << bits,
        )
    return Taps(taps.first, taps.count, whole)


cdef void quantize_row(const double *real, int32_t *whole, Py_ssize_t count, int32_t one) noexcept nogil:
    """Rounds to nearest, then moves the weights that were closest to rounding the other way."""
    cdef int32_t missing = one, direction
    cdef Py_ssize_t k
    cdef double worst
    for k in range(count):
        whole[k] = <int32_t>(real[k] * one + (0.5 if real[k] > 0 else -0.5))
        missing -= whole[k]
    while missing != 0 and count > 0:
        direction = 1 if missing > 0 else -1
        worst = -1
        for k in range(count):
            worst = max(worst, (real[k] * one - whole[k]) * direction)
        # Equal weights move together, or a long box would take a search for each.
        for k in range(count):
            if missing and (real[k] * one - whole[k]) * direction >= worst:
                whole[k] += direction
                missing -= direction


def quantize(taps, int bits, str rounding):
    """float64 `taps` times ``1 << bits``, each rounded by itself: to "even", "away" or to "zero"."""
    cdef cnp.ndarray weights = taps.weights
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(weights), cnp.NPY_INT32, 0)
    cdef const double *real = <double *>cnp.PyArray_DATA(weights)
    cdef int32_t *whole = <int32_t *>cnp.PyArray_DATA(result)
    cdef double one = 1 << bits, nudge = 0.5 if rounding == "away" else 0
    cdef Py_ssize_t k, size = cnp.PyArray_SIZE(weights)
    if rounding == "even":
        for k in range(size):
            whole[k] = <int32_t>rint(real[k] * one)
    else:
        for k in range(size):
            whole[k] = <int32_t>(real[k] * one + copysign(nudge, real[k]))
    return Taps(taps.first, taps.count, result)


def clamp(taps, Py_ssize_t n):
    """Adds the weights of samples outside the source onto its edge, in place. Returns `taps`."""
    cdef cnp.ndarray weights = taps.weights
    cdef int32_t *first = <int32_t *>cnp.PyArray_DATA(taps.first)
    cdef int32_t *count = <int32_t *>cnp.PyArray_DATA(taps.count)
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_DIM(weights, 0)):
        if first[i] >= 0 and first[i] <= n - count[i]:
            continue
        if cnp.PyArray_TYPE(weights) == cnp.NPY_INT32:
            clamp_row(<int32_t *>cnp.PyArray_GETPTR1(weights, i), first + i, count + i, n)
        else:
            clamp_row(<double *>cnp.PyArray_GETPTR1(weights, i), first + i, count + i, n)
    return taps


cdef void clamp_row(Weight *row, int32_t *first, int32_t *count, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, place = 0, low = min(max(first[0], 0), n - 1)
    cdef Weight weight
    for k in range(count[0]):
        place = min(max(first[0] + k, 0), n - 1) - low
        weight, row[k] = row[k], 0
        row[place] += weight
    first[0], count[0] = low, place + 1
