"""Finds where each output of a tile lies in the source: an index and a fraction on each axis."""

from libc.math cimport fabs, floor, floorf, llrint, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

from ..._core.integers cimport magnitude, round_up
from ..._tables.borders cimport CONSTANT, EDGE, SYMMETRIC, WRAP
from ..conv.arithmetic cimport U8
from ..rows.convert cimport TO_EVEN, real
from ..simd.simd cimport (
    FLOATS, integers, v_above, v_add, v_and, v_float_multiply, v_load, v_shift_right, v_splat, v_store, v_subtract,
    v_to_floats, v_xor, v_zero, vec,
)
from .footprint cimport absolute, square_root, squared_footprint, taps_across
from .positions cimport find_positions, read_single_positions
from .warp_state cimport (
    ELLIPSE, MAX_ROUNDED_TAPS, NOWHERE, PITCH, PLAIN, POSITION_GRADIENT, READABLE, SUM, TILE_WIDTH, WIDENED, Lanes,
    Line,
)

ctypedef fused place:
    float
    double

cdef enum:
    # An affine map is rounded to fixed point at the multiples of TILE_WIDTH on every axis. The sums from there are
    # exact, and so the same along any path. They are then rounded to 22 bits, which puts most whole positions on their
    # sample.
    FRACTION_BITS = 31
    DROPPED_BITS = 9
    # An index is at most this far outside the source.
    MAX_OUTSIDE = 1 << 20


cdef Taps taps_of(const Setup *setup, const double *matrix, double *inverse) noexcept nogil:
    """Returns the taps of an affine map, and writes the `inverse` of its footprint. With no matrix, they are plain."""
    cdef Taps taps = Taps(PLAIN, [0, 0, 0, 0, 0, 0], [1, 1, 1], False)
    cdef double[9] jacobian, footprint
    cdef double growth = 0, slant
    cdef int k, most, rank = setup.rank
    if matrix and setup.max_steps[0] > 1:
        for k in range(rank * rank):
            jacobian[k // rank * 3 + k % rank] = matrix[k + k // rank]
        growth = squared_footprint(
            &jacobian[0], setup.max_steps[0], setup.is_blurred, &footprint[0], &slant, 2 + (rank > 2)
        )
    if growth:
        taps.footprint = ELLIPSE if slant else WIDENED
        for k in range(rank):
            taps.widths[k] = sqrt(footprint[4 * k])
        square_root(&footprint[0], inverse, 2 + (rank > 2))
    for k in range(rank):
        taps.counts[k] = taps_across(&footprint[0], k, setup.taps, setup.max_taps, rank) if growth else setup.taps
    if setup.source == setup.result == U8 and setup.mode == SUM and setup.rounding.rule == TO_EVEN and rank == 2:
        most = max(taps.counts[0], taps.counts[1])
        taps.rounds_weights = most <= MAX_ROUNDED_TAPS if taps.footprint == WIDENED else most in (2, 4)
        taps.rounds_weights &= taps.footprint != ELLIPSE
        taps.rounds_weights &= not (setup.has_alpha or setup.has_nodata or setup.is_double)
        if taps.rounds_weights and most > 2:
            taps.counts[1] = round_up(taps.counts[1], 4)
    return taps


cdef void split_steps(Work *work) noexcept nogil:
    """Puts the entry's map in fixed point, if it is affine and float32 is precise enough for its fractions."""
    cdef const Setup *setup = work.setup
    cdef int j, k, rank = setup.rank
    cdef int32_t x, width = round_up(min(setup.lines[setup.lane_axis].length, <Py_ssize_t>TILE_WIDTH), FLOATS)
    cdef uint32_t stride
    cdef int64_t step
    work.steps.exist = work.matrix and rank <= 3 and not (work.divides or setup.displacement.data or setup.is_double)
    for k in range(rank * rank if work.steps.exist else 0):
        work.steps.exist &= fabs(work.matrix[k + k // rank]) < 1e5
    for k in range(rank if work.steps.exist else 0):
        for j in range(rank):
            work.steps.matrix[k][j] = llrint(work.matrix[k * (rank + 1) + j] * 2.0**FRACTION_BITS)
        step, stride = work.steps.matrix[k][setup.lane_axis], setup.lines[k].source_stride
        for x in range(width):
            work.steps.wholes[k][x], work.steps.parts[k][x] = x * step >> FRACTION_BITS, x * step & INT32_MAX
            work.steps.offsets[x] = work.steps.wholes[k][x] * stride + (work.steps.offsets[x] if k else 0)


cdef bint locate(Work *work, const Py_ssize_t *at) noexcept nogil:
    """Fills in `work.tile`, whose first output is `at`. Returns whether its lanes are already sorted, as all inside."""
    cdef const Setup *setup = work.setup
    cdef int64_t[3] first
    cdef int k
    cdef bint is_fixed = work.steps.exist and first_in_fixed_point(work, at, first)
    if is_fixed and is_clear(work, first):
        if setup.rank == 2:
            step_inside(work, first, 2)
        else:
            step_inside(work, first, 3)
        return True
    cdef bint is_single = splits_singles(work)
    if is_single:
        read_single_positions(work, at)
    elif not is_fixed:
        find_positions(work, at)
    for k in range(setup.rank):
        if is_fixed:
            step_along(work, first[k], k)
        elif is_single:
            split_positions(work, k, <float *>work.positions[k], <float *>work.tile.fraction[k])
        elif setup.is_double:
            split_positions(work, k, &work.positions[k][0], &work.tile.fraction[k][0])
        else:
            split_positions(work, k, &work.positions[k][0], <float *>work.tile.fraction[k])
        if setup.is_double:
            finish_axis(work, k, &work.tile.fraction[k][0])
        else:
            finish_axis(work, k, <float *>work.tile.fraction[k])
    return False


cdef inline bint splits_singles(const Work *work) noexcept nogil:
    """Whether the positions are float32, and are split in that type just as they would be in float64."""
    cdef const Setup *setup = work.setup
    cdef bint suits = setup.positions.size == 4 and not (work.varies or setup.is_double or setup.taps & 1)
    cdef int k
    for k in range(setup.rank if suits else 0):
        suits &= not setup.lines[k].low and setup.lines[k].n < 1 << 22
    return suits


cdef bint first_in_fixed_point(const Work *work, const Py_ssize_t *at, int64_t *first) noexcept nogil:
    cdef int j, k, rank = work.setup.rank
    cdef double corner
    for k in range(rank):
        corner, first[k] = work.matrix[k * (rank + 1) + rank], 1 << DROPPED_BITS - 1
        for j in range(rank):
            corner += work.matrix[k * (rank + 1) + j] * (at[j] & -TILE_WIDTH)
            first[k] += work.steps.matrix[k][j] * (at[j] & TILE_WIDTH - 1)
        if not fabs(corner) < 4e8:
            return False
        first[k] += llrint((corner - work.setup.lines[k].low + 0.5 * (work.setup.taps & 1)) * 2.0**FRACTION_BITS)
    return True


cdef inline int64_t row_step(const Work *work, int axis) noexcept nogil:
    return work.steps.matrix[axis][work.setup.row_axis] if work.setup.row_axis >= 0 else 0


cdef bint is_clear(const Work *work, const int64_t *first) noexcept nogil:
    """Whether every tap of the tile lies inside the source, and within 32 bits of the others."""
    cdef const Line *line
    cdef int64_t across, down, low, high, before, last = 0, span = 0
    cdef int k
    for k in range(work.setup.rank):
        line = &work.setup.lines[k]
        before = (work.taps.counts[k] - 1) // 2
        across = work.steps.matrix[k][work.setup.lane_axis] * (work.tile.width - 1)
        down = row_step(work, k) * (work.tile.rows - 1)
        low = (first[k] + min(across, 0) + min(down, 0) >> FRACTION_BITS) - before - line.first_held
        high = (first[k] + max(across, 0) + max(down, 0) >> FRACTION_BITS) - before - line.first_held
        if low < (line.margin == 0) or high > line.held - work.taps.counts[k] - (line.margin == 0):
            return False
        last += (high if line.source_stride > 0 else low) * line.source_stride
        span += (high - low) * magnitude(line.source_stride)
    return work.setup.rank > 1 and not work.keeps_signs and last <= work.layout.last_start and span <= INT32_MAX


cdef inline vec fraction_of(vec total) noexcept nogil:
    cdef float unit = 2.0**-FRACTION_BITS
    total = v_and(total, integers(INT32_MAX >> DROPPED_BITS << DROPPED_BITS))
    return v_float_multiply(v_to_floats(total), v_splat(&unit, 4), 4)


cdef inline void step_inside(Work *work, const int64_t *first, int rank) noexcept nogil:
    cdef Lanes *tile = &work.tile
    cdef const Line *lines = &work.setup.lines[0]
    cdef Py_ssize_t k, row, x, start, width = tile.width
    cdef int64_t position
    cdef vec[3] parts, strides, totals
    cdef vec offsets, row_offset
    for row in range(tile.rows):
        start = 0
        for k in range(rank):
            position = first[k] + row * row_step(work, k)
            parts[k], strides[k] = integers(position & INT32_MAX), integers(lines[k].source_stride)
            position = (position >> FRACTION_BITS) - (work.taps.counts[k] - 1) // 2 - lines[k].first_held
            start += position * lines[k].source_stride
        tile.anchor = tile.anchor if row else start
        row_offset, x = integers(start - tile.anchor), 0
        while x < width:
            offsets = v_add(row_offset, v_load(&work.steps.offsets[x]), 4)
            for k in range(rank):
                totals[k] = v_add(parts[k], v_load(&work.steps.parts[k][x]), 4)
                offsets = v_add(offsets, v_and(v_shift_right(totals[k], 31, 4), strides[k]), 4)
            # A load waits for an earlier store at the same place in another page, so the stores come last.
            for k in range(rank):
                v_store(<float *>tile.fraction[k] + row * width + x, fraction_of(totals[k]))
            v_store(&tile.offsets[row * width + x], offsets)
            x += FLOATS
    tile.found = READABLE


cdef void step_along(Work *work, int64_t position, int axis) noexcept nogil:
    cdef Py_ssize_t row, x, width = work.tile.width
    cdef vec total, whole
    for row in range(work.tile.rows):
        x = 0
        while x < width:
            total = v_add(integers(position & INT32_MAX), v_load(&work.steps.parts[axis][x]), 4)
            whole = v_add(integers(position >> FRACTION_BITS), v_load(&work.steps.wholes[axis][x]), 4)
            v_store(&work.tile.index[axis][row * width + x], v_subtract(whole, v_shift_right(total, 31, 4), 4))
            v_store(<float *>work.tile.fraction[axis] + row * width + x, fraction_of(total))
            x += FLOATS
        position += row_step(work, axis)


cdef inline double period_of(const Line *line) noexcept nogil:
    return line.n if line.border == WRAP else 2 * line.n if line.border == SYMMETRIC else max(2 * line.n - 2, 1)


cdef void finish_axis(Work *work, int axis, real *fraction) noexcept nogil:
    """Applies the margin and any border that repeats."""
    cdef const Line *line = &work.setup.lines[axis]
    cdef int32_t *index = work.tile.index[axis]
    cdef real *signs = <real *>work.tile.signs[axis % 3]
    cdef int32_t x, n = work.tile.n, last = line.n - 1
    # The slack forgives a position's rounding errors.
    cdef real half = 0.5 * (work.setup.taps & 1), margin = line.margin + 1e-9, below, above
    for x in range(n if line.margin >= 0 else 0):
        below, above = <real>index[x] + fraction[x] - half, <real>(index[x] - last) + fraction[x] - half
        index[x] = NOWHERE if (below < -margin) | (above > margin) else index[x]
    for x in range(n if work.keeps_signs else 0):
        signs[x] = 1
    if SYMMETRIC <= line.border <= WRAP:
        fold(line, index, fraction, signs if work.keeps_signs else NULL, n, not work.setup.taps & 1)
    if work.setup.mode == POSITION_GRADIENT and work.taps.footprint == PLAIN and not work.varies:
        # As in torch, the linear filter has no slope on a mirror's outer samples.
        for x in range(n if work.setup.taps == 2 and SYMMETRIC <= line.border < WRAP else 0):
            above = <real>index[x] + fraction[x]
            signs[x] = <real>0 if (above == 0) | ((index[x] == last - 1) & (fraction[x] == 1)) else signs[x]


cdef void split_positions(Work *work, int axis, const place *positions, real *fraction) noexcept nogil:
    """Takes any positions, however wild, to indices near the source."""
    cdef const Line *line = &work.setup.lines[axis]
    cdef int32_t *index = work.tile.index[axis]
    cdef place kept, below, half = 0.5 * (work.setup.taps & 1), low = line.low
    cdef place most = line.n + MAX_OUTSIDE, least = line.n - most
    cdef double p, whole
    cdef Py_ssize_t x, n = work.tile.n
    cdef int32_t strays = 0
    cdef uint32_t span = line.n + 2 * MAX_OUTSIDE - 1
    for x in range(n):
        kept = positions[x] - low
        kept = kept if kept > least else least
        kept = (kept if kept < most else most) + half
        below = floorf(kept) if place is float else floor(kept)
        index[x], fraction[x] = <int32_t>below, kept - below
    for x in range(n if line.border != CONSTANT else 0):
        strays |= <uint32_t>(index[x] + MAX_OUTSIDE - 1) >= span
    for x in range(n if strays else 0):
        p = positions[x] - low
        # Past 2**39, float64 no longer holds a position to 1e-4.
        if p != p or (line.border != EDGE and fabs(p) > 2.0**39):
            index[x] = NOWHERE
        elif SYMMETRIC <= line.border <= WRAP and line.margin < 0 and not least <= p <= most:
            whole = floor(p + half)
            index[x] = <int32_t>(whole - floor(whole / period_of(line)) * period_of(line))
            fraction[x] = p + half - whole


cdef inline void fold(
    const Line *line, int32_t *index, real *fraction, real *signs, int32_t n, int is_even
) noexcept nogil:
    """Moves positions outside to their twins inside, where sampling is quicker."""
    cdef int32_t i, least = 0, most = 0, last = line.n - 1 - is_even
    cdef uint32_t twin = 2 * <uint32_t>last + is_even + (line.border == SYMMETRIC)
    cdef int32_t mirrors = line.border != WRAP
    cdef double period = period_of(line), share = 1 / period
    cdef Py_ssize_t x
    cdef vec given, inside, is_twin, is_lost
    cdef int32_t[PITCH] are_twins
    for x in range(n):
        least, most = min(least, index[x]), max(most, index[x])
    if least >= 0 and most <= last:
        return
    for x in range(n if least < -period or most >= period else 0):
        i = <int32_t>(index[x] - floor((index[x] + 0.5) * share) * period)
        index[x] = NOWHERE if index[x] == NOWHERE else i
    x = 0
    while x < n:
        given = v_load(index + x)
        inside = v_add(given, v_and(integers(<uint32_t>period), v_shift_right(given, 31, 4)), 4)
        is_twin = v_and(v_above(inside, integers(last)), integers(-mirrors))
        inside = v_add(v_xor(inside, is_twin), v_and(is_twin, integers(twin + 1)), 4)
        is_lost = v_xor(v_above(v_xor(given, integers(NOWHERE)), v_zero()), integers(-1))
        v_store(index + x, v_xor(inside, v_and(is_lost, v_xor(inside, given))))
        v_store(&are_twins[x], is_twin)
        x += FLOATS
    for x in range(n if mirrors else 0):
        fraction[x] = absolute(<real>are_twins[x] + fraction[x])
    for x in range(n if signs else 0):
        signs[x] = 2 * are_twins[x] + 1
