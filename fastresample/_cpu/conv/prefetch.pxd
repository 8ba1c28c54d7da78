# Software prefetching of the next rows, from inside the kernels.
#
# A core can have only a dozen cache misses in flight, so by itself it alternates between waiting and computing.
# Prefetches that are spread through the arithmetic overlap the two. They must be spread finely: bursts of eight lines
# block the kernels' own loads, and are a fifth slower.
#
# Prefetches go only as far as the L2 cache, which can have several times as many misses in flight. On Zen 4, large
# float arrays take up to twice as long if they are prefetched into the L1.

from libc.stdint cimport int32_t
from libc.string cimport memset

from ..._core.integers cimport divide_up, round_up
from ..job cimport CACHE_LINE
from ..simd.simd cimport opaque, prefetch_l2, unlikely

cdef enum:
    # Up to this size an array tends to be in the L3 cache, and prefetching its rows measured slower than not.
    PREFETCH_BYTES = 8 << 20
    # Up to this size an array tends to be in the L2 cache.
    CACHED_BYTES = 256 << 10
    # Columns are cut into tiles whose rows and tables take about this much. Tiles small enough for
    # the L1 cache measured slower, since their rows are too short to stream from memory.
    TILE_BYTES = 512 * 1024
    # Prefetches stay at least this far in front of the work. Distances from 16 to 64 KB measured the same.
    LEAD_BYTES = 16384
    # With a longer lead, prefetched rows would evict each other from the L2 cache before they are used.
    MAX_LEAD_BYTES = 128 << 10
    # Where several long rows are read side by side, each is prefetched this far in front.
    LEAD_IN_ROW = 4 * CACHE_LINE


cdef struct Prefetcher:
    # Each call to `prefetch` covers `advance` bytes from `next`. `advance` is `pace`, or 0 while no row is queued.
    Py_ssize_t advance, pace
    # Where there is time to spare, every other line is enough, since the CPU prefetches the adjacent line.
    Py_ssize_t line_step
    const char *next
    const char *end
    # Rows `row` to `stop` are queued. The queue ends at most `lead` rows in front of the work.
    Py_ssize_t row, stop, lead
    # Row k is `size` bytes at ``base + index[k] * stride``. With no index it is at ``base + k * stride``,
    # which runs on into the next plane.
    const char *base
    const int32_t *index
    Py_ssize_t indexed, size, stride
    # A kernel that passes over the rows once needs none of the fields above. With each line that it loads or stores,
    # it prefetches the line this many bytes further on.
    Py_ssize_t past_load, past_store


cdef inline Prefetcher idle_prefetcher() noexcept nogil:
    """Returns a prefetcher that does nothing, and so is never written to. A module's `idle` is the same zeros."""
    cdef Prefetcher pf
    memset(&pf, 0, sizeof(Prefetcher))
    return pf


cdef inline Prefetcher row_prefetcher(
    Py_ssize_t stride, Py_ssize_t size, Py_ssize_t at_once, Py_ssize_t total, double calls
) noexcept:
    """Returns a prefetcher for `total` rows of `size` bytes, used `at_once` at a time, with `calls` calls per row."""
    cdef Prefetcher pf = idle_prefetcher()
    if size and calls and <double>total * size > PREFETCH_BYTES:
        pf.stride, pf.size, pf.lead = stride, size, max(at_once, divide_up(LEAD_BYTES, size))
        pf.line_step = CACHE_LINE
        pf.pace = <Py_ssize_t>(1.05 * size / calls) + 1
    return pf


cdef inline Prefetcher strided_prefetcher(
    const char *base, Py_ssize_t stride, Py_ssize_t size, Py_ssize_t count, Py_ssize_t calls
) noexcept nogil:
    """Returns a started prefetcher that spreads `count` rows over `calls` calls to `prefetch`."""
    cdef Prefetcher pf = idle_prefetcher()
    pf.base, pf.stride, pf.size, pf.stop = base, stride, size, count
    pf.line_step, pf.pace = CACHE_LINE, round_up(size * count // calls + 1, CACHE_LINE)
    next_row(&pf)
    return pf


cdef inline Py_ssize_t rows_past(Py_ssize_t stride, Py_ssize_t size, Py_ssize_t at_once) noexcept:
    """Returns the prefetch distance in bytes, for work that takes `at_once` rows of `size` bytes side by side."""
    if size * at_once > MAX_LEAD_BYTES:
        return LEAD_BYTES
    if stride == size:
        return max(size * at_once, LEAD_BYTES) if at_once > 1 else LEAD_BYTES
    return max(at_once, divide_up(LEAD_BYTES, max(size, 1))) * stride


cdef inline void start_prefetching(Prefetcher *pf, const char *row, Py_ssize_t pixel_stride) noexcept nogil:
    pf.base, pf.row, pf.stop = row - pf.size if pixel_stride < 0 else row, 0, 0


cdef inline void prefetch_past(Prefetcher *pf, Py_ssize_t reached) noexcept nogil:
    """Queues the rows from `reached` on. The work is about to touch the rows before that one."""
    if pf.lead:
        pf.row = max(pf.row, reached)
        pf.stop = min(reached + pf.lead, pf.indexed) if pf.index else reached + pf.lead
        if not pf.advance:
            next_row(pf)


cdef inline void next_row(Prefetcher *pf) noexcept nogil:
    cdef Py_ssize_t rows = pf.stop - pf.row if pf.size == pf.stride and not pf.index else 1
    pf.advance = pf.pace if pf.row < pf.stop else 0
    if pf.advance:
        pf.next = pf.base + (pf.index[pf.row] if pf.index else pf.row) * pf.stride
        pf.end, pf.row = pf.next + rows * pf.size, pf.row + rows


cdef inline void prefetch_lines(const char *start, int size) noexcept nogil:
    cdef int k
    start = <const char *>opaque(start)
    for k in range(divide_up(size, CACHE_LINE)):
        prefetch_l2(start + k * CACHE_LINE)


cdef inline void prefetch(Prefetcher *pf) noexcept nogil:
    cdef const char *line
    cdef const char *stop
    if pf.advance:
        line, stop = pf.next, pf.next + pf.advance
        while True:
            prefetch_l2(line)
            line += pf.line_step
            if line >= stop:
                break
        pf.next = stop
        if unlikely(stop >= pf.end):
            next_row(pf)
