"""Runs a job on many small planes at once, by transposing them so that each plane is a lane.

A row of a few samples fills no vector, and costs more in overhead than in arithmetic.
"""

cimport cython
from libc.string cimport memcpy

from ..._core.integers cimport divide_up
from ..conv.transpose cimport columns_to_rows, rows_to_columns
from ..job cimport Job
from ..simd.simd cimport BYTES

LANES = BYTES


cdef struct Planes:
    # Each plane has `length` contiguous items of `size` bytes. `start` is their offset in the scratch.
    Py_ssize_t length, start
    int size


@cython.final
cdef class BatchTransposed(Job):
    """A unit is LANES planes. `inner` runs on them as one array, whose innermost axis is the planes."""

    cdef Job inner
    cdef Planes source, target
    cdef Py_ssize_t padded

    def __init__(self, Job inner, Py_ssize_t planes, tuple source, tuple target):
        """`source` and `target` each give the number of items in a plane, and the size of an item."""
        self.inner, self.planes, self.nbytes, self.units = inner, planes, inner.nbytes, divide_up(planes, BYTES)
        self.reserve(inner.scratch_size)
        self.padded = self.reserve(BYTES * BYTES)
        self.source = self.planes_of(source[0], source[1])
        self.target = self.planes_of(target[0], target[1])
        self.nanoseconds = self.units * inner.nanoseconds + 0.2 * planes * (source[0] + target[0])

    cdef Planes planes_of(self, Py_ssize_t length, int size) noexcept:
        return Planes(length, self.reserve(max(length * size, BYTES) * BYTES), size)

    cdef void exchange(self, Planes side, char *array, Py_ssize_t unit, char *scratch, bint to_lanes) noexcept nogil:
        """Transposes to or from lanes. Planes shorter than a vector would be overrun, so they go through scratch."""
        cdef char *planes[BYTES]
        cdef char *padded[BYTES]
        cdef Py_ssize_t k, size = side.length * side.size
        for k in range(BYTES):
            planes[k] = array + min(unit * BYTES + k, self.planes - 1) * size
            padded[k] = scratch + self.padded + k * BYTES if size < BYTES else planes[k]
        for k in range(BYTES if size < BYTES and to_lanes else 0):
            memcpy(padded[k], planes[k], size)
        if to_lanes:
            rows_to_columns(padded, BYTES, 0, side.length, scratch + side.start, side.size)
        else:
            columns_to_rows(padded, BYTES, 0, side.length, scratch + side.start, side.size)
        for k in range(BYTES if size < BYTES and not to_lanes else 0):
            memcpy(planes[k], padded[k], size)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t unit
        for unit in range(begin, end):
            self.exchange(self.source, source, unit, scratch, True)
            self.inner.run(scratch + self.source.start, scratch + self.target.start, 0, self.inner.units, scratch)
            self.exchange(self.target, target, unit, scratch, False)
