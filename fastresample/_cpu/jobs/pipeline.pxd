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
    # For a pass straight off a source whose rows must be read first: one piece of each tap's row.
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
    # Rows at a time: in a unit, out of the vertical pass, and into the ring.
    cdef int block, step, feed
    cdef Prefetcher source_prefetcher, target_prefetcher
    # For the depth pass: the stride of its planes if it fetches ahead, and whether from later planes or later rows.
    cdef Py_ssize_t prefetched_stride
    cdef bint prefetches_later_planes
    cdef bint reads_directly, writes_directly, vertical_prefetches_target
    cdef Buffer inbox, ring, middle, outbox
    cdef Staging staging
    # Scratch that starts as zeros. Lanes past a short row would be very slow if they held subnormal floats.
    cdef Span blank
    # The source rows that any output weighs. A step needs those in `needs[step]`, by their place here.
    cdef int32_t *used_rows
    cdef Span *needs
    cdef Py_ssize_t used, ring_rows

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil


cdef inline bint skips_no_row(Pipeline job) noexcept nogil:
    return not job.has_vertical or (job.used > 0 and job.used_rows[job.used - 1] - job.used_rows[0] == job.used - 1)
