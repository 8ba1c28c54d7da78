"""Sorts a tile's outputs into those inside the source, those that get the fill, and those with taps on a border."""

from libc.stdint cimport INT32_MAX, int32_t

from ..._core.integers cimport clamp, magnitude
from ..._tables.borders cimport CONSTANT, DROPPED, EDGE
from ..rows.convert cimport real
from ..simd.simd cimport (
    FLOATS, integers, v_above, v_add, v_and, v_any, v_load, v_max, v_min, v_multiply_low, v_or, v_store, v_subtract,
    v_xor, v_zero, vec,
)
from .warp_state cimport B_SPLINE, FILLED, MAX_RANK, NOWHERE, ON_BORDER, PLAIN, READABLE, Line, Setup


cdef inline void clamp_to_edge(const Work *work, Lanes *lanes, int axis, real *fraction) noexcept nogil:
    """Moves the outputs whose taps all repeat an outer sample onto it, with their taps inside."""
    cdef int32_t *index = lanes.index[axis]
    cdef real *signs = <real *>lanes.signs[axis % 3]
    cdef int32_t i, x, taps = work.setup.taps, before = (taps - 1) // 2, last = work.setup.lines[axis].n - 1
    cdef bint is_below, is_above
    for x in range(lanes.n if taps <= last + 1 else 0):
        i = index[x]
        is_below = (i != NOWHERE) & ((i <= -(taps // 2)) | ((i == 1 - taps // 2) & (fraction[x] == 0) & (taps > 1)))
        is_above = i >= last + before
        index[x] = before if is_below else last - taps // 2 if is_above else i
        fraction[x] = <real>-before if is_below else <real>(taps // 2) if is_above else fraction[x]
        signs[x] = <real>0 if is_below | is_above else <real>1


cdef struct Bounds:
    # Where an index has all taps inside, and from where and for how far it is not filled.
    vec low, high, centre, stride, reached_low, reached_count


cdef void sort_lanes(const Work *work, Lanes *lanes, const Taps *taps, const Layout *layout) noexcept nogil:
    """Marks the lanes that are filled or on a border. All get an offset that is safe to read, if any is READABLE."""
    cdef const Setup *setup = work.setup
    cdef int k
    for k in range(setup.rank if taps.footprint == PLAIN and (setup.filter != B_SPLINE or setup.taps <= 2) else 0):
        if setup.lines[k].border == EDGE and setup.is_double:
            clamp_to_edge(work, lanes, k, &lanes.fraction[k][0])
        elif setup.lines[k].border == EDGE:
            clamp_to_edge(work, lanes, k, <float *>lanes.fraction[k])
    if setup.rank == 2:
        sort_by_rank(setup, lanes, taps, layout.last_start, 2)
    elif setup.rank == 3:
        sort_by_rank(setup, lanes, taps, layout.last_start, 3)
    else:
        sort_by_rank(setup, lanes, taps, layout.last_start, setup.rank)


cdef inline void sort_by_rank(
    const Setup *setup, Lanes *lanes, const Taps *taps, Py_ssize_t last_start, int rank
) noexcept nogil:
    """The anchor lies near the middle lane, so that 32-bit offsets serve an array of any size."""
    cdef Py_ssize_t k, first, last, middle, before, reach, anchor = 0, x = 0, n = lanes.n
    cdef vec index, held, moved, offsets, filled, on_border, ones = integers(-1)
    cdef vec any_filled = v_zero(), any_on_border = v_zero(), all_outside = ones
    cdef bint is_readable = True, has_fill
    cdef Bounds[MAX_RANK] bounds
    cdef const Line *line
    for k in range(rank):
        line = &setup.lines[k]
        before = (taps.counts[k] - 1) // 2
        first, last = line.first_held + before, line.first_held + line.held - taps.counts[k] + before
        is_readable &= first <= last
        middle = clamp(lanes.index[k][n // 2], first, last)
        anchor += (middle - first) * line.source_stride
        reach = magnitude(line.source_stride)
        reach = line.held if line.held * reach < 1 << 28 else (1 << 28) // reach
        bounds[k].low, bounds[k].high = integers(max(first, middle - reach)), integers(min(last, middle + reach))
        bounds[k].centre, bounds[k].stride = integers(middle), integers(line.source_stride)
        has_fill = line.border == CONSTANT or line.border == DROPPED
        bounds[k].reached_low = integers(before - taps.counts[k] + 1 if has_fill else NOWHERE + 1)
        bounds[k].reached_count = integers(line.n + taps.counts[k] - 2 if has_fill else -2)
    # An array may be too small for even its lowest run.
    first = 0
    for k in range(rank):
        first += min(setup.lines[k].source_stride, 0) * (setup.lines[k].held - taps.counts[k])
    is_readable &= first <= last_start and last_start - anchor > -INT32_MAX
    cdef vec limit = integers(clamp(last_start - anchor, -INT32_MAX, INT32_MAX))
    while x < n:
        offsets, filled, moved = v_zero(), v_zero(), integers(not is_readable)
        for k in range(rank):
            index = v_load(&lanes.index[k][x])
            held = v_min(v_max(index, bounds[k].low), bounds[k].high)
            moved = v_or(moved, v_xor(held, index))
            offsets = v_add(offsets, v_multiply_low(v_subtract(held, bounds[k].centre, 4), bounds[k].stride, 4), 4)
            filled = v_or(filled, v_above(v_subtract(index, bounds[k].reached_low, 4), bounds[k].reached_count))
        held = v_min(offsets, limit)
        moved = v_above(v_or(moved, v_xor(held, offsets)), v_zero())
        on_border = v_and(moved, v_xor(filled, ones))
        v_store(&lanes.offsets[x], held)
        v_store(&lanes.filled[x], filled)
        v_store(&lanes.on_border[x], on_border)
        any_filled, any_on_border = v_or(any_filled, filled), v_or(any_on_border, on_border)
        all_outside, x = v_and(all_outside, v_or(moved, filled)), x + FLOATS
    lanes.anchor = anchor
    lanes.found = (
        READABLE * v_any(v_xor(all_outside, ones)) | FILLED * v_any(any_filled) | ON_BORDER * v_any(any_on_border)
    )
