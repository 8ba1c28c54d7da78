# A piece of a warp's row, and which of its outputs lie inside the source, where runs can sample them.

from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t

from ..._core.integers cimport clamp, magnitude, round_up
from ..._core.layout cimport MOST_AXES
from ..._tables.borders cimport CONSTANT
from ..simd.simd cimport (
    BYTES, FLOATS, PADDING, integers, v_add, v_float_add, v_load, v_splat, v_store, v_where_greater, vec,
)
from .gather cimport Gather
from .locating cimport KEPT, MOST_RANK, MOST_TAPS, NOWHERE, PIECE, PITCH, Line, Map, Sampling, start_of
from .runs cimport GROUP
from .stragglers cimport Items, Queue

cdef enum State:
    INSIDE, FILLED, STRAGGLING


cdef struct Outer:
    Py_ssize_t length, source_stride, target_stride


cdef struct Setup:
    Sampling how
    Items items
    bint copies, is_double
    # Whether a row of the target has its uint8 channels together, or one channel with no gaps.
    bint interleaves, is_dense
    # The channels in a run, or 0 if there are no runs; and its items from one tap to the next.
    int group, spacing
    # The furthest from the source's address that an output's first run may start.
    Py_ssize_t last_start
    Gather copying
    # The fill of each channel.
    double *levels
    int outer_count
    Outer[MOST_AXES] outer
    Py_ssize_t tiles_down, tiles_across
    uint8_t[4 * BYTES] byte_picks
    uint8_t[BYTES] interleaving


cdef struct Piece:
    # A thread's scratch. Rows of float64 hold the working type.
    int32_t[PITCH] offsets, states
    int32_t[MOST_RANK][PITCH] index
    double[MOST_RANK][PITCH] fraction
    double[3][MOST_TAPS * PITCH] weights
    double[GROUP * PITCH] results
    double[PITCH] positions
    char[8 * PITCH + PADDING] stored
    # For an affine map, from a piece's first output to each other.
    int32_t[PITCH] step_offsets
    int32_t[MOST_RANK][PITCH] step_wholes
    double[MOST_RANK][PITCH] step_parts
    Queue queue


cdef inline bint steps_inside(
    Setup *setup, const Map *map, Piece *piece, const Py_ssize_t *at, int skipped, Py_ssize_t n, Py_ssize_t *anchor
) noexcept nogil:
    """If an affine map keeps a piece clear of the edges: the fractions and offsets that `locate` would lead to."""
    cdef const Line *line
    cdef Py_ssize_t k, x, whole, corner, start = 0, furthest = 0, span = 0, rank = setup.how.rank, taps = setup.how.taps
    cdef double first, step, low, high
    cdef float[MOST_RANK] parts
    if map.size or map.divides or not (setup.copies or setup.group):
        return False
    for k in range(rank):
        line, step = &setup.how.lines[k], map.matrix[k][rank - 1]
        first, corner = start_of(map, k, rank, at) - line.low, line.first_held + (taps - 1) // 2
        low, high = first + min(step * (skipped + n), 0.0), first + max(step * (skipped + n), 0.0)
        if not (corner + 1 <= low and high <= corner + line.held - taps - 1 and fabs(step) < 1e4 and high < 3e8):
            return False
        # `locate` decides by the whole piece.
        if setup.how.beyond != KEPT and not 0 <= first + step * (PIECE - 1) <= line.n - 1:
            return False
        whole = <Py_ssize_t>(first + 0.5 * (taps & 1))
        parts[k], start = first + 0.5 * (taps & 1) - whole, start + (whole - corner) * line.source_stride
        furthest += (<Py_ssize_t>(high + 2 if line.source_stride > 0 else low - 1) - corner) * line.source_stride
        span += <Py_ssize_t>(high - low + 2) * magnitude(line.source_stride)
    if furthest > setup.last_start or span > INT32_MAX // 2:
        return False
    for k in range(rank):
        carry_along(
            parts[k], <float *>piece.step_parts[k] + skipped, setup.how.lines[k].source_stride,
            &piece.offsets[0] if k else &piece.step_offsets[skipped], piece.offsets, <float *>piece.fraction[k], n,
        )
    for x in range(n, round_up(n, FLOATS)):
        piece.offsets[x] = 0
    anchor[0] = start
    return True


cdef inline void carry_along(
    float part, const float *parts, int32_t stride, const int32_t *so_far, int32_t *offsets, float *fraction,
    Py_ssize_t n,
) noexcept nogil:
    """Rows may be overrun by a vector."""
    cdef float less = -1, below_one = 1 - 2.0**-24
    cdef vec total, most = v_splat(&below_one, 4), first = v_splat(&part, 4), strides = integers(stride)
    cdef Py_ssize_t x = 0
    while x < n:
        total = v_float_add(first, v_load(parts + x), 4)
        v_store(offsets + x, v_add(v_load(so_far + x), v_where_greater(strides, total, most, 4), 4))
        v_store(fraction + x, v_float_add(total, v_where_greater(v_splat(&less, 4), total, most, 4), 4))
        x += FLOATS


cdef inline int sort_outputs(Setup *setup, Piece *piece, int n, Py_ssize_t *anchor) noexcept nogil:
    """Gives each output its state, and a bit for each state that occurs. Those inside get an offset from `anchor`.

    That lies near the middle of the piece, so that 32 bits do for an array of any size.
    """
    cdef const Line *line
    cdef const int32_t *index
    cdef int32_t *offsets = piece.offsets
    cdef int32_t *states = piece.states
    cdef Py_ssize_t before = (setup.how.taps - 1) // 2, first, last, middle, reach
    cdef int32_t low, centre, limit, found = 0
    cdef uint32_t count, stride
    cdef Py_ssize_t k, x
    cdef bint has_inside = setup.copies or setup.group
    for k in range(setup.how.rank if has_inside else 0):
        line, index = &setup.how.lines[k], piece.index[k]
        first, last = line.first_held + before, line.first_held + line.held - setup.how.taps + before
        has_inside &= first <= last
        middle, reach = clamp(index[n // 2], first, last), (1 << 28) // max(magnitude(line.source_stride), 1)
        anchor[0] += (middle - first) * line.source_stride
        low, centre, stride = max(first, middle - reach), middle, line.source_stride
        count = min(last, middle + reach) - low
        for x in range(0 if k else n):
            offsets[x], states[x] = <uint32_t>(index[x] - centre) * stride, <uint32_t>(index[x] - low) > count
        for x in range(n if k else 0):
            offsets[x] = <uint32_t>offsets[x] + <uint32_t>(index[x] - centre) * stride
            states[x] |= <uint32_t>(index[x] - low) > count
    # Outputs that are not inside read at the anchor, and so that must be safe.
    limit = clamp(setup.last_start - anchor[0], -1, INT32_MAX) if has_inside else -1
    for x in range(n):
        states[x] = (states[x] != 0) | (offsets[x] > limit) | (limit < 0)
        offsets[x], states[x], found = offsets[x] & states[x] - 1, STRAGGLING * states[x], found | states[x]
    for x in range(n, n + FLOATS):
        offsets[x] = 0
    if not found:
        return 1 << INSIDE
    for k in range(setup.how.rank):
        line, index = &setup.how.lines[k], piece.index[k]
        low = before - setup.how.taps + 1 if line.border == CONSTANT else NOWHERE + 1
        count = line.n - 1 + before - low if line.border == CONSTANT else <uint32_t>-2
        for x in range(n):
            states[x] = <int32_t>FILLED if <uint32_t>(index[x] - low) > count else states[x]
    found = 0
    for x in range(n):
        found |= (states[x] == INSIDE) | (states[x] == FILLED) << FILLED | (states[x] == STRAGGLING) << STRAGGLING
    return found
