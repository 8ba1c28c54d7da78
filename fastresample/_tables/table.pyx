"""A tap table while it is being built. Its methods change it in place, and return it."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport copysign, rint, trunc

from .borders cimport CONSTANT, DROPPED, WRAP, Border, sample_at
from .taps cimport blank_taps
from .wide cimport LANES, wide_void

from .._core.limits import MAX_WEIGHTS

cdef double WEIGHT_LIMIT = MAX_WEIGHTS
cdef dict TYPE_NUMBERS = {"int32": cnp.NPY_INT32, "float32": cnp.NPY_FLOAT32, "float64": cnp.NPY_FLOAT64}


cdef Table new_table(Axis axis, Py_ssize_t width):
    """An uninitialised table for the wanted outputs of `axis`."""
    cdef Py_ssize_t outputs = axis.stop - axis.start
    if <double>outputs * width > WEIGHT_LIMIT:
        raise ValueError(
            f"{outputs} outputs of {width} taps on one axis pass the limit of {MAX_WEIGHTS} weights: "
            "use a smaller size, a shorter filter, or window= for a part at a time"
        )
    cdef Table table = Table.__new__(Table)
    table.axis, table.outputs, table.width, table.taps = axis, outputs, width, blank_taps(outputs, width)
    table.first, table.count = table.taps.table.first, table.taps.table.count
    table.weights = <double *>table.taps.table.weights
    return table


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Table:
    """The weights are float64, stored tap by tap. A table cannot be used after it has been made into a pass."""

    cdef void normalize(self) noexcept:
        cdef Py_ssize_t block, outputs = self.outputs
        for block in range((outputs + LANES - 1) // LANES):
            divide_by_sums(self.weights + block * LANES, min(outputs - block * LANES, LANES), outputs, self.width)

    cpdef Table quantize(self, int bits, str rounding):
        """Scales each weight by ``1 << bits`` and rounds it by itself. `rounding` is "even", "away" or "zero"."""
        round_each(self.weights, self.outputs * self.width, 1 << bits, rounding == "even", 0.5 * (rounding == "away"))
        return self

    cpdef Table shorten(self, int bits):
        """Rounds each weight to so many significant bits."""
        split_each(self.weights, self.outputs * self.width, 2.0 ** (53 - bits) + 1)
        return self

    cpdef Table quantize_to_unit_sum(self, int bits):
        """Rounds each output's weights to integers that sum to exactly ``1 << bits``, so a flat image stays flat."""
        cdef Py_ssize_t block, outputs = self.outputs
        cdef double *scratch = <double *>PyMem_Malloc(min(outputs, LANES) * self.width * sizeof(double))
        if scratch == NULL:
            raise MemoryError(f"could not allocate {self.width} taps")
        for block in range((outputs + LANES - 1) // LANES):
            round_to_sum(self, block * LANES, min(outputs - block * LANES, LANES), 1 << bits, scratch)
        PyMem_Free(scratch)
        return self

    cpdef Table clamp(self, bint folds=True):
        """Moves the taps that lie outside the source onto its edge. Unless it `folds`, no weight changes."""
        cdef Py_ssize_t start = 0, stop = self.outputs
        # Positions only rise or only fall, so those outputs are at the ends.
        while start < stop and clamp_output(self, start, folds):
            start += 1
        while start < stop and clamp_output(self, stop - 1, folds):
            stop -= 1
        return self

    cpdef double largest(self, Py_ssize_t tap=-1) noexcept:
        """The largest of all weights, or of the weights of one `tap`."""
        cdef const double *weights = self.row(max(tap, 0))
        cdef double most = weights[0]
        cdef Py_ssize_t i
        for i in range(self.outputs * (self.width if tap < 0 else 1)):
            most = max(most, weights[i])
        return most

    cpdef Pass as_pass(self, str weights, str result):
        """Finishes the table as a pass whose weights have the type `weights`."""
        if self.axis.past_ends != DROPPED:
            self.meet_border()
        self.taps.finish(TYPE_NUMBERS[weights])
        cdef Pass step = Pass.__new__(Pass)
        step.axis, step.taps, step.result, self.outputs = self.axis.index, self.taps, result, 0
        return step

    cdef void meet_border(self) except *:
        """Applies the border. It runs after the weights are rounded, so that integer sums match a padded source's."""
        cdef Py_ssize_t i
        cdef double *scratch = <double *>PyMem_Malloc(self.width * sizeof(double))
        if scratch == NULL:
            raise MemoryError(f"could not allocate {self.width} taps")
        for i in range(self.outputs if self.axis.past_ends < WRAP or self.axis.is_far else 0):
            if self.first[i] < 0 or self.first[i] + self.count[i] > self.axis.n:
                fold_output(self, i, scratch)
        PyMem_Free(scratch)
        if self.axis.past_ends >= WRAP:
            self.taps.origin = self.first[0]
            for i in range(self.outputs):
                self.taps.origin = min(self.taps.origin, self.first[i])
            for i in range(self.outputs):
                self.first[i] -= self.taps.origin

    cpdef Pass fixed_pass(self, str result, int shift, int bias, int product_shift=0):
        cdef Pass step = self.as_pass("int32", result)
        step.shift, step.bias, step.product_shift = shift, bias, product_shift
        return step

    cpdef Pass rounding_pass(self, int shift, str result="uint8"):
        """A fixed-point pass that drops `shift` bits, rounding half up."""
        return self.fixed_pass(result, shift, (1 << shift) >> 1)


cdef bint clamp_output(Table table, Py_ssize_t i, bint folds) noexcept:
    """Clamps the taps of output `i`, and returns whether any lay outside the source."""
    cdef Py_ssize_t k, first = table.first[i], last = table.axis.n - 1, low = min(max(first, 0), last), place = 0
    cdef double weight
    if first >= 0 and first + table.count[i] - 1 <= last:
        return False
    for k in range(table.count[i]):
        place = min(max(first + k, 0), last) - low
        if folds:
            weight, table.row(k)[i] = table.row(k)[i], 0
            table.row(place)[i] += weight
    table.first[i], table.count[i] = low, place + 1
    return True


cdef inline Py_ssize_t folded(Py_ssize_t first, Py_ssize_t k, Py_ssize_t n, Border border) noexcept:
    """The sample of tap k. A constant border keeps one sample past each end, and a wrapped one less than a period."""
    if border == WRAP:
        return sample_at(first, n, WRAP) + k % n
    return min(max(first + k, -1), n) if border == CONSTANT else sample_at(first + k, n, border)


cdef void fold_output(Table table, Py_ssize_t i, double *weights) noexcept:
    """Adds each tap's weight to the sample that the border maps it to. Those are contiguous, and fit the width."""
    cdef Py_ssize_t k, sample, n = table.axis.n, low = 2 * n, high = -1
    for k in range(table.count[i]):
        sample = folded(table.first[i], k, n, table.axis.past_ends)
        low, high = min(low, sample), max(high, sample + 1)
        weights[k], table.row(k)[i] = table.row(k)[i], 0
    for k in range(table.count[i]):
        table.row(folded(table.first[i], k, n, table.axis.past_ends) - low)[i] += weights[k]
    table.first[i], table.count[i] = low, high - low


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


cdef wide_void split_each(double *weights, Py_ssize_t length, double factor) noexcept:
    """Keeps the high part of Veltkamp's splitting."""
    cdef Py_ssize_t i
    for i in range(length):
        weights[i] = weights[i] * factor - (weights[i] * factor - weights[i])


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
