# A piece of a warp's row, and which of its outputs lie inside the source, where runs can sample them.

from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t

from ..._core.integers cimport clamp, magnitude, round_up
from ..._core.layout cimport MAX_AXES
from ..._tables.borders cimport CONSTANT
from ..rows.copy cimport Copier
from ..simd.simd cimport (
    FLOATS, PADDING, integers, v_above, v_add, v_and, v_any, v_float_add, v_load, v_max, v_min, v_multiply_low, v_or,
    v_splat, v_store, v_subtract, v_where_greater, v_xor, v_zero, vec,
)
from .border cimport Items, Queue
from .coordinates cimport MAX_RANK, MAX_TAPS, NOWHERE, PIECE, PITCH, Line, Map, Sampling, start_of
from .interior cimport GROUP, Form, Loop, Runs, Shuffles

cdef enum Found:
    # Bits for what a piece has: offsets that are safe to read at, outputs that get the fill, and stragglers.
    READABLE = 1
    FILLED = 2
    STRAGGLING = 4


cdef struct Outer:
    Py_ssize_t length, source_stride, target_stride


cdef struct Setup:
    Sampling params
    Items items
    bint copies, is_double, has_runs
    Loop loop
    # Pixels, if that is how the target holds the channels of a run.
    Form form
    # Whether a row of one channel has no gaps in the target.
    bint is_dense
    # The furthest from the source's address that an output's first run may start.
    Py_ssize_t last_start
    # On each axis, the samples from an anchor that 32 bits of offset are sure to reach.
    Py_ssize_t[MAX_RANK] reach
    Copier copying, filling
    # The fill of each channel.
    double *levels
    int outer_count
    Outer[MAX_AXES] outer
    Py_ssize_t tiles_down, tiles_across, lead
    Shuffles shuffles


cdef struct Segment:
    # A thread's scratch. Rows of float64 hold the working type.
    int32_t[PITCH] offsets
    # All ones for the outputs that are so.
    int32_t[PITCH] filled, straggling
    int32_t[MAX_RANK][PITCH] index
    double[MAX_RANK][PITCH] fraction
    double[3][MAX_TAPS * PITCH] weights
    double[GROUP * PITCH] results
    double[PITCH] positions
    char[8 * PITCH + PADDING] stored
    # For an affine map, from a piece's first output to each other.
    int32_t[PITCH] step_offsets
    int32_t[MAX_RANK][PITCH] step_wholes
    double[MAX_RANK][PITCH] step_parts
    Runs runs
    Queue queue


cdef struct Clearance:
    # Where on each axis a piece of an affine map may start, if it is to stay clear of the edges.
    bint exists
    double[3] least, most
    Py_ssize_t last_anchor


cdef inline Clearance clearance_of(Setup *setup, const Map *map, Py_ssize_t n) noexcept nogil:
    """For the first `n` outputs of a piece."""
    cdef Py_ssize_t k, corner, span = 0, rank = setup.params.rank, taps = setup.params.taps
    cdef double step, back, on
    cdef const Line *line
    cdef Clearance clear
    clear.exists = not (map.size or map.divides) and 2 <= rank <= 3 and (setup.copies or setup.has_runs)
    clear.last_anchor = setup.last_start
    for k in range(rank if clear.exists else 0):
        line, step = &setup.params.lines[k], map.matrix[k][rank - 1]
        if not fabs(step) < 1e4:
            clear.exists = False
            break
        corner, back, on = line.first_held + (taps - 1) // 2, min(step * n, 0.0), max(step * n, 0.0)
        clear.least[k], clear.most[k] = corner + 1 - back, min(corner + line.held - taps - 1, 3e8) - on
        # `locate` decides by the whole piece.
        if setup.params.fills_beyond:
            clear.least[k] = max(clear.least[k], 1 - step * PIECE)
            clear.most[k] = min(clear.most[k], line.n - 2 - step * PIECE)
        clear.last_anchor -= <Py_ssize_t>(on + 3 if line.source_stride > 0 else back - 2) * line.source_stride
        span += <Py_ssize_t>(on - back + 2) * magnitude(line.source_stride)
    clear.exists &= span <= INT32_MAX // 2
    return clear


cdef inline bint steps_inside(
    Setup *setup, const Map *map, const Clearance *clear, Segment *piece, const Py_ssize_t *at, int skipped,
    Py_ssize_t n, Py_ssize_t *anchor, int rank,
) noexcept nogil:
    """If a piece is clear of the edges: the fractions and offsets that `locate` would lead to."""
    cdef Py_ssize_t k, whole, x = 0, start = 0, taps = setup.params.taps
    cdef float part, less = -1, below_one = 1 - 2.0**-24
    cdef vec offsets, most = v_splat(&below_one, 4)
    cdef vec[3] parts, strides, totals
    cdef const Line *line
    cdef double first
    for k in range(rank):
        line = &setup.params.lines[k]
        first = start_of(map, k, rank, at) - line.low
        if not clear.least[k] <= first <= clear.most[k]:
            return False
        whole = <Py_ssize_t>(first + 0.5 * (taps & 1))
        part = first + 0.5 * (taps & 1) - whole
        start += (whole - line.first_held - (taps - 1) // 2) * line.source_stride
        parts[k], strides[k] = v_splat(&part, 4), integers(line.source_stride)
    if start > clear.last_anchor:
        return False
    while x < n:
        offsets = v_load(&piece.step_offsets[skipped + x])
        for k in range(rank):
            totals[k] = v_float_add(parts[k], v_load(<float *>piece.step_parts[k] + skipped + x), 4)
            offsets = v_add(offsets, v_where_greater(strides[k], totals[k], most, 4), 4)
            totals[k] = v_float_add(totals[k], v_where_greater(v_splat(&less, 4), totals[k], most, 4), 4)
        # A load waits for an earlier store at the same place in another page, so the stores come last.
        for k in range(rank):
            v_store(<float *>piece.fraction[k] + x, totals[k])
        v_store(&piece.offsets[x], offsets)
        x += FLOATS
    if n != round_up(n, FLOATS):
        v_store(&piece.offsets[n], v_zero())
    anchor[0] = start
    return True


cdef struct Bounds:
    # Of an index: where runs can sample it, and from where and for how far it is not filled.
    vec low, high, centre, stride, reached_low, reached_count


cdef inline int sort_outputs(
    Setup *setup, Segment *piece, Py_ssize_t n, Py_ssize_t *anchor, int rank
) noexcept nogil:
    """Marks the outputs that are not inside, and says what was `Found`. All get an offset from `anchor`.

    That lies near the middle of the piece, so that 32 bits do for an array of any size.
    """
    cdef Py_ssize_t k, first, last, middle, x = 0, taps = setup.params.taps, before = (taps - 1) // 2
    cdef vec index, held, moved, offsets, filled, straggling, any_filled = v_zero(), any_straggling = v_zero()
    cdef bint is_readable = setup.copies or setup.has_runs
    cdef Bounds[MAX_RANK] bounds
    cdef const Line *line
    for k in range(rank):
        line = &setup.params.lines[k]
        first, last = line.first_held + before, line.first_held + line.held - taps + before
        is_readable &= first <= last
        middle = clamp(piece.index[k][n // 2], first, last)
        anchor[0] += (middle - first) * line.source_stride
        bounds[k].low = integers(max(first, middle - setup.reach[k]))
        bounds[k].high = integers(min(last, middle + setup.reach[k]))
        bounds[k].centre, bounds[k].stride = integers(middle), integers(line.source_stride)
        bounds[k].reached_low = integers(before - taps + 1 if line.border == CONSTANT else NOWHERE + 1)
        bounds[k].reached_count = integers(line.n + taps - 2 if line.border == CONSTANT else -2)
        if n != round_up(n, FLOATS):
            v_store(&piece.index[k][n], integers(piece.index[k][n - 1]))
    is_readable &= anchor[0] <= setup.last_start
    cdef vec limit = integers(clamp(setup.last_start - anchor[0], 0, INT32_MAX))
    while x < n:
        offsets, filled, moved = v_zero(), v_zero(), integers(not is_readable)
        for k in range(rank):
            index = v_load(&piece.index[k][x])
            held = v_min(v_max(index, bounds[k].low), bounds[k].high)
            moved = v_or(moved, v_xor(held, index))
            offsets = v_add(offsets, v_multiply_low(v_subtract(held, bounds[k].centre, 4), bounds[k].stride, 4), 4)
            filled = v_or(filled, v_above(v_subtract(index, bounds[k].reached_low, 4), bounds[k].reached_count))
        held = v_min(offsets, limit)
        straggling = v_and(v_above(v_or(moved, v_xor(held, offsets)), v_zero()), v_xor(filled, integers(-1)))
        v_store(&piece.offsets[x], held)
        v_store(&piece.filled[x], filled)
        v_store(&piece.straggling[x], straggling)
        any_filled, any_straggling = v_or(any_filled, filled), v_or(any_straggling, straggling)
        x += FLOATS
    return READABLE * is_readable | FILLED * v_any(any_filled) | STRAGGLING * v_any(any_straggling)
