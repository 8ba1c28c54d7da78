# The ways to pick a vector's items from a row, by their `reach`.
#
# With reach 0, each of a vector's WINDOWS parts picks single bytes from a WINDOW of its own. With
# 1 or 2, up to MOST_REACH, the whole vector picks 4-byte lanes from that many vectors of the row.
# Smaller items can be picked in both ways in turn: the lanes then make up each part's window.

from libc.stdint cimport int32_t

from ..simd.simd cimport BYTES, WINDOW, WINDOWS, v_load, v_load_windows, v_pick, v_pick_lanes, vec

cdef enum:
    # An index byte that picks zero.
    NOTHING = 0x80


cdef struct Windows:
    vec low, high


cdef inline int window_count(int reach) noexcept nogil:
    return 1 if reach else WINDOWS


cdef inline int window_size(int reach) noexcept nogil:
    return reach * BYTES if reach else WINDOW


cdef inline Windows load_windows(const char *row, const int32_t *starts, int reach) noexcept nogil:
    cdef Windows windows
    windows.low = v_load(row + starts[0]) if reach else v_load_windows(row, starts)
    windows.high = v_load(row + starts[0] + BYTES) if reach == 2 else windows.low
    return windows


cdef inline vec pick_from(Windows windows, vec index, int reach) noexcept nogil:
    return v_pick_lanes(windows.low, windows.high, index, reach) if reach else v_pick(windows.low, index)
