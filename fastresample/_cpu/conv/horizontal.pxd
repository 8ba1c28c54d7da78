cimport cython

from ..._core.integers cimport Span
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..kernel cimport Kernel
from .arithmetic cimport Arithmetic
from .prefetch cimport Prefetcher

cdef enum:
    # A kernel gets at most this many rows at once.
    MAX_ROWS = 64
    # The cycles that it takes to pack one tap of an output for `convolve_rows`.
    PACKING_CYCLES = 5


cdef struct Tile:
    # Output pixels, and the source pixels that they read.
    Span x, reads
    # Whatever the horizontal kernel packed for this tile.
    void *packed


cdef struct HorizontalPass:
    TapTable table
    Arithmetic params
    # A source pixel has `spacing` items, of which the first `channels` are used: 4 and 3 for the RGB of RGBA.
    Py_ssize_t channels, spacing
    # The rows in one plane, and in all planes.
    Py_ssize_t rows, all_rows
    # The mean number of an output's taps, and of source pixels for each output.
    double taps, ratio
    # Whether the rows are still as the caller stores them: narrower than the sums, or with gaps between pixels.
    bint is_raw
    bint is_first, joint


@cython.no_gc
cdef class Horizontal(Kernel):
    cdef HorizontalPass step
    # `cost` sets the fields below. The kernel takes `strip` rows at once, which is a power of two.
    cdef int strip
    # The bytes of table for each output pixel.
    cdef double footprint
    # A row of fewer pixels than these would be read or written past its end, so it goes through scratch.
    cdef Py_ssize_t min_read, min_written
    # Whether the kernel prefetches by `past_load` and `past_store`, and how many lines apart its prefetches may be.
    cdef bint prefetches_by_offsets
    cdef int prefetch_spacing

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *
    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept
    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil


cdef Tile *cut(Job job, const TapTable *table, Span x, Py_ssize_t count) except NULL
