"""Runs a Select plan."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..._core.integers cimport clamp, divide_up, magnitude
from ...plan cimport Select
from ..conv.prefetch cimport Prefetcher, prefetch_past, row_prefetcher, start_prefetching
from ..geometry cimport COPIED, Dimension, Geometry
from ..job cimport Job, Plane
from ..rows.copy cimport Copier, Shuffling, Strides, add_shuffles, copy_items, is_dense, plain_copier, shuffle_rows
from ..simd.simd cimport BYTES

cnp.import_array()

cdef enum:
    # A block of rows, which shares each vector of a shuffle table, takes about this many bytes.
    SHUFFLED_BYTES = 32768


cdef inline Py_ssize_t samples_spanned(const int32_t *index, Py_ssize_t length) noexcept:
    """Returns the number of source samples up to the last one taken, assuming that the indices are monotonic."""
    return max(index[0], index[length - 1], 0) + 1 if index else length


@cython.final
cdef class Nearest(Job):
    """A unit is a block of rows in one plane."""

    cdef Copier copier
    cdef Py_ssize_t block, blocks
    cdef Prefetcher source_prefetcher, target_prefetcher

    def __init__(self, Select plan not None, Geometry geometry not None):
        self.take_geometry(geometry)
        cdef int k
        for k in range(geometry.rank):
            geometry.outer[k].index = self.own_index(plan, geometry.outer[k])
        self.rows.index = self.own_index(plan, geometry.rows)
        self.copier = plain_copier(
            self.channels.length, plan.item_size, Strides(self.columns.source_stride, self.channels.source_stride),
            Strides(self.columns.target_stride, self.channels.target_stride),
            geometry.swaps_source != geometry.swaps_target,
        )
        self.copier.index = self.own_index(plan, geometry.columns)
        cdef Py_ssize_t row_size = max(self.columns.length * self.channels.length * plan.item_size, 1)
        cdef Py_ssize_t all_rows = self.planes * self.rows.length
        cdef Copier *c = &self.copier
        cdef bint is_copy = not c.index and is_dense(c.source, c.channels, c.item_size)
        # Packing a table takes as long as copying a dozen rows item by item.
        if all_rows >= 12 and row_size < 1 << 18 and (self.copier.swaps_bytes or not is_copy):
            add_shuffles(self, &self.copier, self.columns.length)
        self.block = clamp(SHUFFLED_BYTES // row_size, 4, 1024)
        self.blocks = divide_up(self.rows.length, self.block)
        self.units = self.planes * self.blocks
        if c.loads:
            self.plan_prefetches(row_size)
        self.nanoseconds = all_rows * (row_size * 0.06 + (0 if c.loads or is_copy else self.columns.length * 0.5))

    cdef void plan_prefetches(self, Py_ssize_t written) noexcept:
        """Sets up prefetching. Shuffles walk down a block's columns, which the hardware prefetcher cannot follow."""
        cdef Py_ssize_t height = samples_spanned(self.rows.index, self.rows.length)
        cdef Py_ssize_t width = samples_spanned(self.copier.index, self.columns.length)
        cdef Py_ssize_t block = min(self.block, self.rows.length), all_rows = self.planes * self.rows.length
        cdef double calls = divide_up(written, BYTES) / <double>block
        self.target_prefetcher = row_prefetcher(self.rows.target_stride, written, block, all_rows, calls)
        # Where few rows are skipped, all are prefetched, which lets the prefetcher run on into the next plane.
        cdef bint skips = self.rows.index and 2 * height > 3 * self.rows.length
        cdef Py_ssize_t count = self.rows.length if skips else height
        self.source_prefetcher = row_prefetcher(
            self.rows.source_stride, width * magnitude(self.columns.source_stride),
            divide_up(block * count, self.rows.length), self.planes * count, calls * self.rows.length / count,
        )
        if skips:
            self.source_prefetcher.index, self.source_prefetcher.indexed = self.rows.index, self.rows.length

    cdef const int32_t *own_index(self, Select plan, Dimension dimension) except? NULL:
        if dimension.pass_index == COPIED:
            return NULL
        cdef cnp.ndarray index = plan.indices[dimension.axis]
        cdef Py_ssize_t size = cnp.PyArray_NBYTES(index)
        return <int32_t *>memcpy(self.allocate(size), cnp.PyArray_DATA(index), size)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t unit, top, bottom
        cdef Plane plane
        cdef Dimension rows
        cdef Prefetcher reads = self.source_prefetcher, writes = self.target_prefetcher
        for unit in range(begin, end):
            plane, rows = self.plane(source, target, unit // self.blocks), self.rows
            top = unit % self.blocks * self.block
            rows.length = min(self.block, rows.length - top)
            bottom = top + rows.length
            start_prefetching(&reads, plane.source, self.columns.source_stride)
            prefetch_past(&reads, rows.index[bottom - 1] + 1 if rows.index and not reads.index else bottom)
            start_prefetching(&writes, plane.target, self.columns.target_stride)
            prefetch_past(&writes, bottom)
            if rows.index:
                rows.index += top
            else:
                plane.source += top * rows.source_stride
            self.copy_rows(plane.source, rows, plane.target + top * rows.target_stride, &reads, &writes)

    cdef void copy_rows(
        self, const char *source, Dimension rows, char *target, Prefetcher *reads, Prefetcher *writes
    ) noexcept nogil:
        cdef Copier *c = &self.copier
        cdef bint can_repeat = c.item_size < BYTES and is_dense(c.target, c.channels, c.item_size)
        can_repeat &= rows.index != NULL
        cdef Py_ssize_t y, row
        cdef Shuffling shuffling
        if c.loads:
            shuffling = Shuffling(
                source, target, rows.index, rows.length, rows.source_stride, rows.target_stride, reads, writes
            )
            if rows.index:
                shuffle_rows(c, shuffling, True)
            else:
                shuffle_rows(c, shuffling, False)
            return
        for y in range(rows.length):
            if can_repeat and y and rows.index[y] == rows.index[y - 1]:
                memcpy(target, target - rows.target_stride, self.columns.length * c.target.pixel)
            else:
                row = rows.index[y] if rows.index else y
                copy_items(c, source + row * rows.source_stride, target, self.columns.length)
            target += rows.target_stride
