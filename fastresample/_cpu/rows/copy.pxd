from libc.stdint cimport int32_t

from ..conv.prefetch cimport LEAD_BYTES, Prefetcher, prefetch
from ..conv.windows cimport Windows, load_windows, shuffle_windows, window_count
from ..job cimport Job
from ..simd.simd cimport BYTES, MAX_PERMUTE_WIDTH, WINDOWS, prefetch_l2, v_load, v_or, v_store, v_zero, vec


cdef struct Strides:
    Py_ssize_t pixel, channel


cdef struct Copier:
    Py_ssize_t channels, item_size
    Strides source, target
    # The source pixel of each target pixel, or NULL if pixel i reads pixel i.
    const int32_t *index
    bint swaps_bytes
    # If `loads` is not 0, this is a shuffle table for `pixels` pixels of a contiguous target. Each vector of the
    # target is the OR of `loads` shuffles.
    Py_ssize_t pixels
    int loads, permute_width
    int32_t *starts
    char *indices


cdef inline bint is_dense(Strides strides, Py_ssize_t channels, Py_ssize_t item_size) noexcept nogil:
    return strides.pixel == channels * item_size and (channels == 1 or strides.channel == item_size)


cdef struct Shuffling:
    # There are `count` rows. Row y is read at ``source + index[y] * source_stride``; with no index, index[y] is y.
    const char *source
    char *target
    const int32_t *index
    Py_ssize_t count, source_stride, target_stride
    Prefetcher *source_prefetcher
    Prefetcher *target_prefetcher


cdef inline void shuffle_rows_of(const Copier *c, Shuffling rows, bint indexed, int width, int loads) noexcept nogil:
    cdef Py_ssize_t y, x = 0, last = c.pixels * c.channels * c.item_size - BYTES
    cdef const int32_t *all_starts = c.starts
    cdef const char *indices = c.indices
    cdef int32_t[3 * WINDOWS] starts
    cdef const char *row
    cdef vec[3] index
    cdef Windows windows
    cdef vec shuffled
    cdef int k, w
    while True:
        prefetch(rows.source_prefetcher)
        prefetch(rows.target_prefetcher)
        # Local copies stay in registers.
        for k in range(min(loads, 3)):
            index[k] = v_load(indices + k * BYTES)
            for w in range(window_count(width)):
                starts[k * WINDOWS + w] = all_starts[k * WINDOWS + w]
        for y in range(rows.count):
            row = rows.source + (rows.index[y] if indexed else y) * rows.source_stride
            shuffled = v_zero()
            for k in range(min(loads, 3)):
                if not indexed:
                    prefetch_l2(row + starts[k * WINDOWS] + LEAD_BYTES)
                windows = load_windows(row, starts + k * WINDOWS, width)
                shuffled = v_or(shuffled, shuffle_windows(windows, index[k], width))
            for k in range(3, loads):
                windows = load_windows(row, all_starts + k * WINDOWS, width)
                shuffled = v_or(shuffled, shuffle_windows(windows, v_load(indices + k * BYTES), width))
            v_store(rows.target + y * rows.target_stride + x, shuffled)
        if x == last:
            break
        x = min(x + BYTES, last)
        all_starts += loads * WINDOWS
        indices += loads * BYTES


cdef inline void shuffle_rows_with(const Copier *c, Shuffling rows, bint indexed, int width) noexcept nogil:
    if c.loads == 1:
        shuffle_rows_of(c, rows, indexed, width, 1)
    elif c.loads == 2:
        shuffle_rows_of(c, rows, indexed, width, 2)
    elif c.loads == 3 and not width:
        shuffle_rows_of(c, rows, indexed, width, 3)
    else:
        shuffle_rows_of(c, rows, indexed, width, c.loads)


cdef inline void shuffle_rows(const Copier *c, Shuffling rows, bint indexed) noexcept nogil:
    if not MAX_PERMUTE_WIDTH or not c.permute_width:
        shuffle_rows_with(c, rows, indexed, 0)
    elif c.permute_width == 1:
        shuffle_rows_with(c, rows, indexed, 1)
    else:
        shuffle_rows_with(c, rows, indexed, 2)


cdef Copier plain_copier(
    Py_ssize_t channels, Py_ssize_t item_size, Strides source, Strides target, bint swaps_bytes
) noexcept nogil
cdef void copy_items(const Copier *c, const char *source, char *target, Py_ssize_t pixels) noexcept nogil
cdef void add_shuffles(Job job, Copier *c, Py_ssize_t pixels) except *
cdef void copy_row(const Copier *c, const char *source, char *target, Py_ssize_t pixels) noexcept nogil
