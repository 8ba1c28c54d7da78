"""A tap table while it is being built. Its methods change it in place, and return it."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from libc.math cimport copysign, rint, trunc
from libc.stdint cimport int32_t

from .wide cimport wide_void

from .._core.limits import MAX_WEIGHTS
from ..plan import Taps

cnp.import_array()

ctypedef fused Weight:
    int32_t
    float
    double

cdef enum:
    # Outputs at a time, where each needs something kept from one tap to the next.
    LANES = 128

cdef double MOST_WEIGHTS = MAX_WEIGHTS
cdef dict TYPE_NUMBERS = {"int32": cnp.NPY_INT32, "float32": cnp.NPY_FLOAT32, "float64": cnp.NPY_FLOAT64}


@cython.final
cdef class Table:
    """Its weights start as zeros, and stay float64 until `taps` is asked for."""

    def __cinit__(self, cnp.npy_intp outputs, Py_ssize_t width):
        if <double>outputs * width > MOST_WEIGHTS:
            raise ValueError(
                f"{outputs} outputs of {width} taps on one axis pass the limit of {MAX_WEIGHTS} weights: "
                "use a smaller size, a shorter filter, or window= for a part at a time"
            )
        self.outputs, self.width = outputs, width
        self.firsts = cnp.PyArray_EMPTY(1, &outputs, cnp.NPY_INT32, 0)
        self.counts = cnp.PyArray_EMPTY(1, &outputs, cnp.NPY_INT32, 0)
        self.first, self.count = <int32_t *>cnp.PyArray_DATA(self.firsts), <int32_t *>cnp.PyArray_DATA(self.counts)
        self.weights = <double *>PyMem_Calloc(outputs * width, sizeof(double))
        if self.weights == NULL:
            raise MemoryError(f"could not allocate {outputs * width} weights")

    def __dealloc__(self):
        PyMem_Free(self.weights)

    cdef object as_array(self):
        """A view of the weights, which does not keep them alive."""
        cdef cnp.npy_intp[2] shape = [self.width, self.outputs]
        return cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, self.weights)

    cdef void normalize(self) noexcept:
        cdef Py_ssize_t block, outputs = self.outputs
        for block in range((outputs + LANES - 1) // LANES):
            divide_by_sums(self.weights + block * LANES, min(outputs - block * LANES, LANES), outputs, self.width)

    cpdef Table quantize(self, int bits, str rounding):
        """Each weight times ``1 << bits``, rounded by itself: to "even", "away" or to "zero"."""
        round_each(self.weights, self.outputs * self.width, 1 << bits, rounding == "even", 0.5 * (rounding == "away"))
        return self

    cpdef Table quantize_to_unit_sum(self, int bits):
        """Integers that sum to exactly ``1 << bits``, so that flat stays flat."""
        cdef Py_ssize_t block, outputs = self.outputs
        cdef double *scratch = <double *>PyMem_Malloc(min(outputs, LANES) * self.width * sizeof(double))
        if scratch == NULL:
            raise MemoryError(f"could not allocate {self.width} taps")
        for block in range((outputs + LANES - 1) // LANES):
            round_to_sum(self, block * LANES, min(outputs - block * LANES, LANES), 1 << bits, scratch)
        PyMem_Free(scratch)
        return self

    cpdef Table clamp(self, Py_ssize_t n, bint folds=True):
        """Moves the taps that lie outside a source of `n` onto its edge. Unless it `folds`, no weight changes."""
        cdef const int32_t *first = self.first
        cdef const int32_t *count = self.count
        cdef Py_ssize_t i, k, low, place
        cdef double weight
        for i in range(self.outputs):
            if 0 <= first[i] <= n - count[i]:
                continue
            low, place = min(max(first[i], 0), n - 1), 0
            for k in range(count[i]):
                place = min(max(first[i] + k, 0), n - 1) - low
                if folds:
                    weight, self.row(k)[i] = self.row(k)[i], 0
                    self.row(place)[i] += weight
            self.first[i], self.count[i] = low, place + 1
        return self

    cpdef double largest(self, Py_ssize_t tap=-1) noexcept:
        """Of all weights, or of one tap's."""
        cdef const double *weights = self.row(max(tap, 0))
        cdef double most = weights[0]
        cdef Py_ssize_t i
        for i in range(self.outputs * (self.width if tap < 0 else 1)):
            most = max(most, weights[i])
        return most

    cpdef taps(self, str dtype):
        """The table as a plan holds it."""
        cdef cnp.npy_intp[2] shape = [self.outputs, self.width]
        cdef int number = TYPE_NUMBERS[dtype]
        cdef cnp.ndarray weights = cnp.PyArray_EMPTY(2, shape, number, 0)
        transpose(self.weights, cnp.PyArray_DATA(weights), number, self.outputs, self.width)
        return Taps(self.firsts, self.counts, weights)


cdef wide_void divide_by_sums(double *weights, Py_ssize_t lanes, Py_ssize_t pitch, Py_ssize_t width) noexcept:
    cdef double[LANES] total
    cdef Py_ssize_t i, k
    for i in range(lanes):
        total[i] = 0
    for k in range(width):
        for i in range(lanes):
            total[i] += weights[k * pitch + i]
    for k in range(width):
        for i in range(lanes):
            weights[k * pitch + i] /= total[i] if total[i] != 0 else 1


cdef wide_void round_each(double *weights, Py_ssize_t length, double one, bint to_even, double nudge) noexcept:
    cdef Py_ssize_t i
    for i in range(length):
        weights[i] = rint(weights[i] * one) if to_even else trunc(weights[i] * one + copysign(nudge, weights[i]))


cdef wide_void round_to_sum(Table table, Py_ssize_t start, Py_ssize_t lanes, double one, double *real) noexcept:
    """Rounds to nearest, then moves the weights that were closest to rounding the other way."""
    cdef double[LANES] missing, direction, worst, count
    cdef double *whole
    cdef double error, move, k
    cdef Py_ssize_t i, tap, unfinished, width = table.width
    for i in range(lanes):
        count[i] = table.count[start + i]
        missing[i] = one if count[i] > 0 else 0.0
    for tap in range(width):
        whole = table.row(tap) + start
        for i in range(lanes):
            real[tap * lanes + i] = move = whole[i] * one
            whole[i] = move = trunc(move + copysign(0.5, move))
            missing[i] -= move
    while True:
        unfinished = 0
        for i in range(lanes):
            unfinished |= missing[i] != 0
            direction[i], worst[i] = copysign(1, missing[i]), -1
        if not unfinished:
            return
        for tap in range(width):
            whole, k = table.row(tap) + start, tap
            for i in range(lanes):
                error = (real[tap * lanes + i] - whole[i]) * direction[i]
                worst[i] = max(worst[i], error if k < count[i] else -1.0)
        # Equal weights move together, or a long box would take a search for each.
        for tap in range(width):
            whole, k = table.row(tap) + start, tap
            for i in range(lanes):
                error = (real[tap * lanes + i] - whole[i]) * direction[i]
                move = direction[i] if (k < count[i]) & (missing[i] != 0) & (error >= worst[i]) else 0.0
                whole[i] += move
                missing[i] -= move


cdef inline void transpose_rows(const double *rows, Weight *out, Py_ssize_t outputs, Py_ssize_t width) noexcept:
    cdef Py_ssize_t i, k
    for i in range(outputs):
        for k in range(width):
            out[i * width + k] = <Weight>rows[k * outputs + i]


cdef inline void transpose_to(const double *rows, Weight *out, Py_ssize_t outputs, Py_ssize_t width) noexcept:
    """At a constant width the compiler interleaves whole vectors."""
    cdef Py_ssize_t i, k, block
    if width == 2:
        transpose_rows(rows, out, outputs, 2)
    elif width == 3:
        transpose_rows(rows, out, outputs, 3)
    elif width == 4:
        transpose_rows(rows, out, outputs, 4)
    else:
        for block in range((outputs + LANES - 1) // LANES):
            for k in range(width):
                for i in range(block * LANES, min((block + 1) * LANES, outputs)):
                    out[i * width + k] = <Weight>rows[k * outputs + i]


cdef wide_void transpose(const double *rows, void *out, int number, Py_ssize_t outputs, Py_ssize_t width) noexcept:
    if number == cnp.NPY_INT32:
        transpose_to(rows, <int32_t *>out, outputs, width)
    elif number == cnp.NPY_FLOAT32:
        transpose_to(rows, <float *>out, outputs, width)
    else:
        transpose_to(rows, <double *>out, outputs, width)
