# The ways to select a vector's items from a row, by permute `width`.
#
# With width 0, each of a vector's WINDOWS parts selects bytes from its own WINDOW (pshufb or vpermb). With width 1 or
# 2, up to MAX_PERMUTE_WIDTH, the whole vector selects 4-byte lanes from that many vectors of the row (vpermd or
# vpermt2d). Smaller items can take both steps: the permute then builds each part's window.

from libc.stdint cimport int32_t

from ..simd.simd cimport BYTES, WINDOW, WINDOWS, v_load, v_load_windows, v_permute, v_shuffle, vec

cdef enum:
    # An index byte that selects zero.
    NOTHING = 0x80


cdef struct Windows:
    vec low, high


cdef inline int window_count(int width) noexcept nogil:
    return 1 if width else WINDOWS


cdef inline int window_size(int width) noexcept nogil:
    return width * BYTES if width else WINDOW


cdef inline Windows load_windows(const char *row, const int32_t *starts, int width) noexcept nogil:
    cdef Windows windows
    windows.low = v_load(row + starts[0]) if width else v_load_windows(row, starts)
    windows.high = v_load(row + starts[0] + BYTES) if width == 2 else windows.low
    return windows


cdef inline vec shuffle_windows(Windows windows, vec index, int width) noexcept nogil:
    return v_permute(windows.low, windows.high, index, width) if width else v_shuffle(windows.low, index)
