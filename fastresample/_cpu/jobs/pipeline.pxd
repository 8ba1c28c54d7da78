from libc.stdint cimport int32_t

from ..._core.integers cimport Span
from ..conv.convolve_rows cimport PackedWeights
from ..conv.horizontal cimport Horizontal, Tile
from ..conv.prefetch cimport Prefetcher
from ..conv.vertical cimport Vertical
from ..job cimport Job
from ..rows.convert cimport Rounding
from ..rows.rows cimport Rows


cdef struct Buffer:
    # Rows in a thread's scratch.
    Py_ssize_t start, pitch


cdef struct Staging:
    # Where a pass has no ring and its source rows need converting, this holds one segment of each tap's row.
    Buffer rows
    Py_ssize_t pixels
    Py_ssize_t *offsets


cdef class Pipeline(Job):
    cdef Rows source, target
    cdef Rounding rounding
    cdef bint has_depth, has_vertical, has_horizontal, horizontal_first, joint
    cdef PackedWeights depth
    cdef Vertical vertical
    cdef Horizontal horizontal
    # Working elements in a pixel.
    cdef Py_ssize_t elements
    cdef Tile *tiles
    cdef Py_ssize_t tile_count, blocks
    # The number of rows in a unit, in one call of the vertical kernel, and in one refill of the ring.
    cdef int block, step, feed
    cdef Prefetcher source_prefetcher, target_prefetcher
    # The depth pass's plane stride, or 0 if it does not prefetch; and whether it prefetches later planes or later rows.
    cdef Py_ssize_t prefetched_stride
    cdef bint prefetches_later_planes
    cdef bint reads_directly, writes_directly, vertical_prefetches_target
    cdef Buffer inbox, ring, middle, outbox
    cdef Staging staging
    # This scratch starts as zeros, since lanes past a short row would be very slow if they held subnormal floats.
    cdef Span blank
    # The source rows that any output uses. Step s needs the rows whose indices in this list are `needs[s]`.
    cdef int32_t *used_rows
    cdef Span *needs
    cdef Py_ssize_t used, ring_rows

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil


cdef inline bint skips_no_row(Pipeline job) noexcept nogil:
    return not job.has_vertical or (job.used > 0 and job.used_rows[job.used - 1] - job.used_rows[0] == job.used - 1)
