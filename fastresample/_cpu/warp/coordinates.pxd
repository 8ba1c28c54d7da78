# The first steps of a warp, for a piece of one row: where each output lies in the source, and the weights of its taps.
# What they give follows from the map and the outputs' own indices alone, so a window or a layout changes no byte.

from libc.math cimport M_PI, NAN, fabs, floor, rintf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from ..._tables.borders cimport CONSTANT, EDGE, REFLECT, SYMMETRIC, WRAP, Border
from ..rows.convert cimport real

cdef enum:
    # Pieces start at multiples of this in the whole result.
    PIECE = 256
    # A piece's rows in scratch may be overrun by a vector.
    PITCH = PIECE + 16
    MAX_RANK = 6
    MAX_TAPS = 8
    # The index of an output that gets the fill whatever the border.
    NOWHERE = -0x40000000
    # Weights that are multiples of one over this make exact sums of bytes, in int32 and in float32 alike.
    WEIGHT_STEPS = 1 << 14

cdef enum Filter:
    B_SPLINE, CUBIC, LANCZOS


cdef struct Line:
    # One warped axis. The border lies around the `n` samples from position `low` on. An index counts from there.
    Py_ssize_t low, n
    Border border
    # The indices that the source array holds.
    Py_ssize_t first_held, held, source_stride
    # The outputs that are wanted.
    Py_ssize_t start, length, target_stride


cdef struct Map:
    # A row for each axis and one for the divisor; each has a factor for each axis, and then a constant.
    double[MAX_RANK + 1][MAX_RANK + 1] matrix
    bint divides, has_horizon
    # Or else an array of float32 or float64, with a stride for each axis and then for the coordinates.
    const char *positions
    Py_ssize_t[MAX_RANK + 1] strides
    int size


cdef struct Sampling:
    int rank, taps
    Filter filter
    double sharpness
    bint fills_beyond
    # Whether the last axis's weights are rounded to WEIGHT_STEPS.
    bint rounds_weights
    Line[MAX_RANK] lines


cdef inline double start_of(const Map *map, int row, int rank, const Py_ssize_t *at) noexcept nogil:
    cdef double total = map.matrix[row][rank]
    cdef int k
    for k in range(rank):
        total += map.matrix[row][k] * at[k]
    return total


cdef inline void split_steps(double step, int32_t *wholes, real *parts) noexcept nogil:
    """How far each output of a piece lies from its first."""
    cdef int32_t x
    cdef double distance
    for x in range(PITCH):
        distance = min(max(x * step, -1e9), 1e9)
        wholes[x], parts[x] = <int32_t>floor(distance), distance - floor(distance)


cdef inline double period_of(const Line *line) noexcept nogil:
    """Of a border that repeats."""
    return line.n if line.border == WRAP else 2 * line.n if line.border == SYMMETRIC else max(2 * line.n - 2, 1)


cdef inline bint steps_along(
    const Sampling *params, const Line *line, double start, double step, const int32_t *wholes, const real *parts,
    int32_t *index, real *fraction, Py_ssize_t n,
) noexcept nogil:
    """For an affine map, unless the piece goes very far, or where it needs more than the border."""
    cdef double first = start - line.low, last = first + step * (PIECE - 1)
    cdef double least = 0 if params.fills_beyond else -4e8, most = line.n - 1 if params.fills_beyond else 4e8
    if not (least <= first <= most and least <= last <= most):
        return False
    cdef int32_t carry, whole = <int32_t>floor(first + 0.5 * (params.taps & 1))
    cdef real total, part = first + 0.5 * (params.taps & 1) - whole
    cdef Py_ssize_t x
    if SYMMETRIC <= line.border <= WRAP and not 0 <= first <= line.n - 1:
        whole -= <int32_t>(floor((first - 0.5 * line.n) / period_of(line) + 0.5) * period_of(line))
    for x in range(n):
        total = part + parts[x]
        carry = total >= 1
        index[x], fraction[x] = whole + wholes[x] + carry, total - <real>carry
    return True


cdef inline void fold(
    const Sampling *params, const Line *line, int32_t *index, real *fraction, Py_ssize_t n
) noexcept nogil:
    """Brings positions that are not far outside to their twins inside, where sampling is quicker."""
    cdef int32_t i, is_even = not params.taps & 1, length = line.n, last = length - 1 - is_even
    cdef int32_t before = -is_even - (line.border == SYMMETRIC), after = 2 * last + is_even + (line.border == SYMMETRIC)
    cdef real f, one = 1
    cdef Py_ssize_t x
    if line.border == WRAP:
        for x in range(n):
            i = index[x]
            index[x] += (length & -<int32_t>((i < 0) & (i != NOWHERE))) - (length & -<int32_t>(i >= length))
    elif line.border == SYMMETRIC or line.border == REFLECT:
        for x in range(n):
            i, f = index[x], fraction[x]
            fraction[x] = one - f if <uint32_t>i > <uint32_t>last else f
            index[x] = i if (<uint32_t>i <= <uint32_t>last) | (i == NOWHERE) else (before if i < 0 else after) - i
    elif line.border == EDGE and params.taps <= 2 and last >= 0:
        for x in range(n):
            i, f = index[x], fraction[x]
            fraction[x] = f if <uint32_t>i <= <uint32_t>last else <real>(i > 0)
            index[x] = i if i == NOWHERE else min(max(i, 0), last)


cdef inline void positions_of(
    const Map *map, int row, int rank, const Py_ssize_t *at, int32_t skipped, double *positions, Py_ssize_t n
) noexcept nogil:
    """Of the outputs from `skipped` on in the piece at `at`. An array of positions has only the wanted ones."""
    cdef double start, step, divisor_start, divisor_step, place, far = 1e300
    cdef const char *items = map.positions
    cdef Py_ssize_t stride = map.strides[rank - 1]
    cdef float single
    cdef Py_ssize_t x
    if items:
        items += row * map.strides[rank] + skipped * stride
        for x in range(rank):
            items += at[x] * map.strides[x]
        for x in range(n if map.size == 4 else 0):
            memcpy(&single, items + x * stride, 4)
            positions[x] = single
        for x in range(n if map.size == 8 else 0):
            memcpy(positions + x, items + x * stride, 8)
        return
    start, step = start_of(map, row, rank, at), map.matrix[row][rank - 1]
    if not map.divides:
        for x in range(n):
            positions[x] = start + <int32_t>(skipped + x) * step
        return
    divisor_start, divisor_step = start_of(map, rank, rank, at), map.matrix[rank][rank - 1]
    for x in range(n):
        place = <int32_t>(skipped + x)
        positions[x] = (start + place * step) / (divisor_start + place * divisor_step)
    if map.has_horizon and not (divisor_start > 0 and divisor_start + PIECE * divisor_step > 0):
        for x in range(n):
            place = <int32_t>(skipped + x)
            if divisor_start + place * divisor_step <= 0:
                positions[x] = far if start + place * step >= 0 else -far


cdef inline bint settle_inside(
    const Sampling *params, const Line *line, const double *positions, int32_t *index, real *fraction, Py_ssize_t n
) noexcept nogil:
    """Does in one pass what `settle` and `fold` would, if every position is inside or is given the constant border."""
    cdef double p, kept, whole, low = line.low, half = 0.5 * (params.taps & 1)
    cdef bint may_leave = line.border == CONSTANT and not params.fills_beyond
    cdef double least = -params.taps - 1 if may_leave else 0
    cdef double most = line.n + params.taps + 1 if may_leave else max(line.n - 2, 0)
    cdef int64_t strays = 0
    cdef Py_ssize_t x
    for x in range(n):
        p = positions[x] - low
        kept = p if p > least else least
        kept = kept if kept < most else most
        whole = floor(kept + half)
        index[x], fraction[x], strays = <int32_t>whole, kept + half - whole, strays | (kept != p)
    return may_leave or not strays


cdef inline void settle(
    const Sampling *params, const Line *line, double *positions, int32_t *index, real *fraction, Py_ssize_t n
) noexcept nogil:
    """Takes any positions, however wild, to indices within a filter's reach of the source."""
    # Past the first, float64 no longer holds a position to 1e-4. The second forgives a position's rounding errors.
    cdef double most = 2.0**39, slack = 1e-9
    cdef double p, whole, length = line.n, low = line.low, lost = <double>NOWHERE, reach = params.taps + 1
    cdef double half = 0.5 * (params.taps & 1), period
    cdef bint keeps_huge = line.border == EDGE, is_nearest = params.taps == 1
    cdef Py_ssize_t x
    for x in range(n):
        p = positions[x] - low
        p = min(max(p, -most), most) if keeps_huge & (p == p) else p
        positions[x] = p if fabs(p) <= most else NAN
    for x in range(n if params.fills_beyond else 0):
        positions[x] = positions[x] if (positions[x] >= -slack) & (positions[x] <= length - 1 + slack) else NAN
    for x in range(n if is_nearest else 0):
        positions[x] = floor(positions[x] + half)
    if SYMMETRIC <= line.border <= WRAP:
        period, reach = period_of(line), length + reach
        for x in range(n):
            positions[x] -= floor(positions[x] * (1 / period)) * period
    for x in range(n):
        p = positions[x]
        p = min(max(p, -reach), length + reach) + half if p == p else lost
        whole = floor(p)
        index[x], fraction[x] = <int32_t>whole, p - whole


cdef inline void weigh_taps(const Sampling *params, const real *fraction, real *weights, Py_ssize_t n) noexcept nogil:
    """Row t of `weights` is for the sample at ``index + t - (taps - 1) // 2``."""
    cdef real f, g, one = 1, a = params.sharpness
    cdef Py_ssize_t x
    if params.taps == 2:
        for x in range(n):
            weights[x], weights[PITCH + x] = one - fraction[x], fraction[x]
    elif params.filter == CUBIC:
        for x in range(n):
            f, g = fraction[x], one - fraction[x]
            weights[x], weights[3 * PITCH + x] = a * f * (g * g), a * g * (f * f)
            weights[PITCH + x] = g * (one + f - (a + <real>2) * (f * f))
            weights[2 * PITCH + x] = f * (one + g - (a + <real>2) * (g * g))
    elif params.filter == LANCZOS:
        weigh_lanczos(params.taps, fraction, weights, n)
    else:
        weigh_b_spline(params.taps, fraction, weights, n)


cdef inline void weigh_last_axis(const Sampling *params, real *fraction, real *weights, Py_ssize_t n) noexcept nogil:
    """May change `fraction`."""
    cdef Py_ssize_t t
    if params.rounds_weights and params.taps == 2:
        round_weights(<float *>fraction, n)
    weigh_taps(params, fraction, weights, n)
    for t in range(params.taps if params.rounds_weights and params.taps > 2 else 0):
        round_weights(<float *>weights + t * PITCH, n)


cdef inline void round_weights(float *weights, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        weights[x] = rintf(weights[x] * <float>WEIGHT_STEPS) / <float>WEIGHT_STEPS


cdef inline void weigh_b_spline(int taps, const real *fraction, real *weights, Py_ssize_t n) noexcept nogil:
    """By de Boor's recurrence."""
    cdef real share, rising, falling
    cdef real *row
    cdef Py_ssize_t degree, t, x
    for x in range(n):
        weights[x] = 1
    for degree in range(1, taps):
        share = 1.0 / degree
        for t in range(degree, -1, -1):
            row, rising, falling = weights + t * PITCH, degree - t, t + 1
            for x in range(n if t == degree else 0):
                row[x] = row[x - PITCH] * fraction[x] * share
            for x in range(n if 0 < t < degree else 0):
                row[x] = (row[x - PITCH] * (fraction[x] + rising) + row[x] * (falling - fraction[x])) * share
            for x in range(n if t == 0 else 0):
                row[x] = row[x] * (falling - fraction[x]) * share


cdef inline void weigh_lanczos(int taps, const real *fraction, real *weights, Py_ssize_t n) noexcept nogil:
    """The distance's sine is the same for all taps but for its sign, and so drops out of the normalised weights."""
    cdef real[PITCH] totals
    cdef real distance, square, window, on_sample, sign, place, one = 1, tiny = 1e-20, narrowing = 2 * M_PI / taps
    cdef real *row
    cdef Py_ssize_t k, t, x
    for x in range(n):
        totals[x] = 0
    for t in range(taps):
        row, place, sign = weights + t * PITCH, t - (taps - 1) // 2, 1 - 2 * (t & 1)
        for x in range(n):
            distance, window = fraction[x] - place, one
            square = (distance * narrowing) * (distance * narrowing)
            for k in range(8 if real is float else 14, 0, -1):
                window = one - window * square * <real>(1.0 / (2 * k * (2 * k + 1)))
            window = sign * window / distance
            on_sample = <real>((distance <= tiny) & (distance >= 0))
            row[x] = window if (fraction[x] > tiny) & (fraction[x] < one) else on_sample
            totals[x] += row[x]
    for t in range(taps):
        for x in range(n):
            weights[t * PITCH + x] /= totals[x]
