"""Computes the weights of a warp's taps, and their slopes against the position. Each tap has a row of lanes."""

from libc.math cimport M_PI, rint, rintf
from libc.stdint cimport int32_t, uint32_t

from ..._tables.borders cimport CONSTANT, DROPPED, EDGE
from .footprint cimport absolute
from .warp_state cimport (
    B_SPLINE, CUBIC, ELLIPSE, LANCZOS, PITCH, WEIGHT_STEPS, WIDENED, Line, Setup, rows_before, sums_pairs,
)


cdef inline real sin_pi(real x) noexcept nogil:
    cdef real whole = rintf(x) if real is float else rint(x)
    cdef real angle = (x - whole) * <real>M_PI, total = 1, one = 1
    cdef int k
    for k in range(6 if real is float else 11, 0, -1):
        total = one - total * (angle * angle) * <real>(1.0 / (2 * k * (2 * k + 1)))
    return -angle * total if <int32_t>whole & 1 else angle * total


cdef void apply_filter(const Setup *setup, real *u, Py_ssize_t n, bint as_slope) noexcept nogil:
    """Replaces each distance from a position to a tap by its weight, or by the slope of that against the position."""
    cdef real d, v, zero = 0, one = 1, two = 2, three = 3, a = setup.sharpness, radius = setup.taps // 2
    cdef real gain = radius / (M_PI * M_PI)
    cdef Py_ssize_t x
    for x in range(n if setup.taps == 2 and not as_slope else 0):
        u[x] = max(one - absolute(u[x]), zero)
    for x in range(n if setup.taps == 2 and as_slope else 0):
        u[x] = zero if (u[x] > one) | (u[x] <= -one) else one if u[x] > zero else -one
    for x in range(n if setup.filter == CUBIC and not as_slope else 0):
        d = absolute(u[x])
        v = (one - d) * (one + d - (a + two) * (d * d)) if d < one else a * (d - one) * ((d - two) * (d - two))
        u[x] = v if d < two else zero
    for x in range(n if setup.filter == CUBIC and as_slope else 0):
        d = absolute(u[x])
        v = d * (two * (a + three) - three * (a + two) * d) if d < one else a * (two - d) * (three * d - two * two)
        u[x] = zero if d >= two else v if u[x] > zero else -v
    for x in range(n if setup.filter == LANCZOS else 0):
        d = min(absolute(u[x]), radius)
        u[x] = gain * sin_pi(d) * sin_pi(d / radius) / (d * d) if d > <real>1e-10 else one
    # Only the cubic B-spline is ever widened.
    for x in range(n if setup.filter == B_SPLINE and setup.taps > 2 else 0):
        d, v = max(two - absolute(u[x]), zero), max(one - absolute(u[x]), zero)
        u[x] = d * d * d - two * two * (v * v * v)


cdef inline void weigh_distances(const Chunk *chunk, int axis, real *out, bint as_slope) noexcept nogil:
    cdef const real *fraction = <real *>chunk.lanes.fraction[axis] + chunk.start
    cdef Py_ssize_t t, x, count = chunk.taps.counts[axis], pitch = chunk.layout.pitch, n = chunk.n
    cdef real place, narrowing = 1 / chunk.taps.widths[axis % 3]
    for t in range(count):
        place = t - (count - 1) // 2
        for x in range(n):
            out[t * pitch + x] = (place - fraction[x]) * narrowing
        apply_filter(chunk.work.setup, out + t * pitch, n, as_slope)
        for x in range(n if as_slope else 0):
            out[t * pitch + x] *= narrowing


cdef inline void weigh_tent(
    const real *fraction, real narrowing, real *weights, Py_ssize_t pitch, Py_ssize_t n
) noexcept nogil:
    """Weighs and normalises the four taps of a slightly widened linear filter in one pass."""
    cdef real[4] tent
    cdef real scale, zero = 0, one = 1
    cdef Py_ssize_t t, x
    for x in range(n):
        for t in range(4):
            tent[t] = max(one - absolute((<real>(t - 1) - fraction[x]) * narrowing), zero)
        scale = one / (tent[0] + tent[1] + tent[2] + tent[3])
        for t in range(4):
            weights[t * pitch + x] = tent[t] * scale


cdef inline void weigh_cubic(
    const real *fraction, real a, real *weights, Py_ssize_t pitch, Py_ssize_t n
) noexcept nogil:
    cdef real f, g, one = 1
    cdef Py_ssize_t x
    for x in range(n):
        f, g = fraction[x], one - fraction[x]
        weights[x], weights[3 * pitch + x] = a * f * (g * g), a * g * (f * f)
        weights[pitch + x] = g * (one + f - (a + <real>2) * (f * f))
        weights[2 * pitch + x] = f * (one + g - (a + <real>2) * (g * g))


cdef inline void weigh_b_spline(
    const real *fraction, int taps, real *weights, Py_ssize_t pitch, Py_ssize_t n
) noexcept nogil:
    """Other degrees than the cubic take de Boor's recurrence."""
    cdef real share, rising, falling, one = 1, half = 0.5, sixth = 1.0 / 6, peak = 2.0 / 3
    cdef real *row
    cdef Py_ssize_t degree, t, x
    if taps == 4:
        for x in range(n):
            rising, falling = fraction[x], one - fraction[x]
            weights[x], weights[3 * pitch + x] = falling * falling * falling * sixth, rising * rising * rising * sixth
            weights[pitch + x] = peak - rising * rising * (one - half * rising)
            weights[2 * pitch + x] = peak - falling * falling * (one - half * falling)
        return
    for x in range(n if taps == 1 else 0):
        weights[x] = 1
    for x in range(n if taps > 1 else 0):
        weights[x], weights[pitch + x] = one - fraction[x], fraction[x]
    for degree in range(2, taps):
        share = 1.0 / degree
        for t in range(degree, -1, -1):
            row, rising, falling = weights + t * pitch, degree - t, t + 1
            for x in range(n if t == degree else 0):
                row[x] = row[x - pitch] * fraction[x] * share
            for x in range(n if 0 < t < degree else 0):
                row[x] = (row[x - pitch] * (fraction[x] + rising) + row[x] * (falling - fraction[x])) * share
            for x in range(n if t == 0 else 0):
                row[x] = row[x] * (falling - fraction[x]) * share


cdef inline bint drops_taps(const Chunk *chunk, int axis, bint renormalises) noexcept nogil:
    """Taps outside have no weight under `border=None`, nor where the fill is missing. Only the first renormalises."""
    cdef const Line *line = &chunk.work.setup.lines[axis]
    if renormalises:
        return chunk.by_taps and line.border == DROPPED
    return chunk.by_taps and line.border == CONSTANT and chunk.work.setup.has_nodata


cdef void drop_outside(const Chunk *chunk, int axis, int tap, real *row) noexcept nogil:
    cdef const int32_t *index = &chunk.lanes.index[axis][chunk.start]
    cdef uint32_t x, n = chunk.work.setup.lines[axis].n, shift = tap - (chunk.taps.counts[axis] - 1) // 2
    for x in range(<uint32_t>chunk.n):
        row[x] = row[x] if index[x] + shift < n else <real>0


cdef void add_up(const real *rows, int count, Py_ssize_t pitch, real *totals, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t t, x
    for t in range(count):
        for x in range(n):
            totals[x] = (totals[x] if t else <real>0) + rows[t * pitch + x]


cdef void weigh_axis(const Chunk *chunk, int axis, real *weights, real *slopes) noexcept nogil:
    cdef const Setup *setup = chunk.work.setup
    cdef const real *fraction = <real *>chunk.lanes.fraction[axis] + chunk.start
    cdef Py_ssize_t t, x, count = chunk.taps.counts[axis], pitch = chunk.layout.pitch, n = chunk.n
    cdef bint normalises = chunk.taps.footprint == WIDENED or setup.filter == LANCZOS
    cdef real[PITCH] scale, totals
    cdef real one = 1, steps = WEIGHT_STEPS
    if setup.taps == 2 and count == 4 and not (slopes or drops_taps(chunk, axis, True)):
        weigh_tent(fraction, <real>(1 / chunk.taps.widths[axis % 3]), weights, pitch, n)
        normalises = False
    # On an edge, a fraction may name any of the taps.
    elif normalises or (setup.filter == CUBIC and setup.lines[axis].border == EDGE):
        weigh_distances(chunk, axis, weights, False)
    elif setup.filter == CUBIC:
        weigh_cubic(fraction, <real>setup.sharpness, weights, pitch, n)
    else:
        weigh_b_spline(fraction, count, weights, pitch, n)
    if slopes and count == 2:
        # A mirror may have put the position on the second tap.
        for x in range(n):
            slopes[x], slopes[pitch + x] = -1, 1
    elif slopes:
        weigh_distances(chunk, axis, slopes, True)
    if normalises or drops_taps(chunk, axis, True):
        # Plain weights that lose no tap must stay exactly as they are.
        add_up(weights, count, pitch, &totals[0], n)
        for x in range(n):
            scale[x] = one if normalises else totals[x]
        if drops_taps(chunk, axis, True):
            for t in range(count):
                drop_outside(chunk, axis, t, weights + t * pitch)
                if slopes:
                    drop_outside(chunk, axis, t, slopes + t * pitch)
            add_up(weights, count, pitch, &totals[0], n)
        for x in range(n):
            scale[x] /= totals[x]
        add_up(slopes, count if slopes else 0, pitch, &totals[0], n)
        for t in range(count):
            for x in range(n):
                weights[t * pitch + x] *= scale[x]
            for x in range(n if slopes else 0):
                slopes[t * pitch + x] = (slopes[t * pitch + x] - weights[t * pitch + x] * totals[x]) * scale[x]
    for t in range(count if drops_taps(chunk, axis, False) else 0):
        drop_outside(chunk, axis, t, weights + t * pitch)
    # The loops for bytes round as they go.
    if chunk.taps.rounds_weights and axis == 1 and not sums_pairs(chunk):
        for t in range(count):
            for x in range(n):
                weights[t * pitch + x] = rintf(weights[t * pitch + x] * steps) / steps
        for x in range(n if count == 2 else 0):
            weights[x] = one - weights[pitch + x]


cdef void weigh_axes(const Chunk *chunk, real *weights, real *slopes) noexcept nogil:
    """Weighs each axis of a separable filter. `slopes` may be NULL."""
    cdef int k, first
    for k in range(chunk.work.setup.rank if chunk.taps.footprint != ELLIPSE else 0):
        first = rows_before(chunk.taps, k) * chunk.layout.pitch
        weigh_axis(chunk, k, weights + first, slopes + first if slopes else slopes)


cdef void weigh_ellipse(const Chunk *chunk, const int *tap, int slope_axis, real *weights, real *totals) noexcept nogil:
    """Weighs one row of taps, or gives their slopes along an axis. Those are not normalised, but added to `totals`."""
    cdef const Setup *setup = chunk.work.setup
    cdef Py_ssize_t i, k, t, x, n = chunk.n, last = setup.rank - 1, pitch = chunk.layout.pitch
    cdef real[3][PITCH] starts, values, slopes
    cdef real *row
    cdef const real *fraction
    cdef const real *inverse
    cdef const real *second = <real *>chunk.lanes.inverse[3 + last] + chunk.start
    cdef real place, a, b, zero = 0, one = 1
    for i in range(setup.rank):
        for k in range(last):
            fraction = <real *>chunk.lanes.fraction[k] + chunk.start
            inverse = <real *>chunk.lanes.inverse[3 * i + k] + chunk.start
            place = tap[k] - (chunk.taps.counts[k] - 1) // 2
            for x in range(n):
                starts[i][x] = (starts[i][x] if k else zero) + inverse[x] * (place - fraction[x])
    fraction = <real *>chunk.lanes.fraction[last] + chunk.start
    for t in range(chunk.taps.counts[last]):
        row, place = weights + t * pitch, t - (chunk.taps.counts[last] - 1) // 2
        if setup.taps == 2 and last == 1 and slope_axis < 0:
            inverse = <real *>chunk.lanes.inverse[1] + chunk.start
            for x in range(n):
                a = starts[0][x] + inverse[x] * (place - fraction[x])
                b = starts[1][x] + second[x] * (place - fraction[x])
                row[x] = max(one - absolute(a), zero) * max(one - absolute(b), zero)
        else:
            for i in range(setup.rank):
                inverse = <real *>chunk.lanes.inverse[3 * i + last] + chunk.start
                for x in range(n):
                    values[i][x] = slopes[i][x] = starts[i][x] + inverse[x] * (place - fraction[x])
                apply_filter(setup, &values[i][0], n, False)
                apply_filter(setup, &slopes[i][0], n if slope_axis >= 0 else 0, True)
                # This is the product rule, one factor at a time.
                inverse = <real *>chunk.lanes.inverse[3 * i + max(slope_axis, 0)] + chunk.start
                for x in range(n if slope_axis >= 0 else 0):
                    a = slopes[i][x] * inverse[x]
                    row[x] = row[x] * values[i][x] + values[0][x] * a if i else a
                for x in range(n if i else 0):
                    values[0][x] *= values[i][x]
            for x in range(n if slope_axis < 0 else 0):
                row[x] = values[0][x]
        for k in range(setup.rank):
            if drops_taps(chunk, k, True):
                drop_outside(chunk, k, tap[k] if k < last else t, row)
        for x in range(n):
            totals[x] += row[x]
        for k in range(setup.rank):
            if drops_taps(chunk, k, False):
                drop_outside(chunk, k, tap[k] if k < last else t, row)


cdef const real *outer_weights(
    const Chunk *chunk, const int *tap, int axes, int slope_axis, real *spare
) noexcept nogil:
    """Returns the product of the weights of `tap` on the first `axes`, or NULL if there are none."""
    cdef const real *product = NULL
    cdef const real *row
    cdef int k, x
    for k in range(axes):
        row = <real *>(chunk.work.slopes if k == slope_axis else chunk.work.weights)
        row += (rows_before(chunk.taps, k) + tap[k]) * chunk.layout.pitch
        for x in range(chunk.n if k else 0):
            spare[x] = product[x] * row[x]
        product = <const real *>spare if k else row
    return product


cdef real *weigh_row(const Chunk *chunk, const int *tap, real *totals) noexcept nogil:
    """Returns the whole weight of each tap in a row. An ellipse's must still be divided by `totals`, after all rows."""
    cdef real *products = <real *>chunk.work.products
    cdef Py_ssize_t t, x, last = chunk.work.setup.rank - 1, pitch = chunk.layout.pitch
    cdef real *across = <real *>chunk.work.weights + rows_before(chunk.taps, last) * pitch
    cdef real[PITCH] spare
    if chunk.taps.footprint == ELLIPSE:
        weigh_ellipse(chunk, tap, -1, products, totals)
        return products
    cdef const real *outer = outer_weights(chunk, tap, last, -1, &spare[0])
    for t in range(chunk.taps.counts[last]):
        for x in range(chunk.n):
            products[t * pitch + x] = outer[x] * across[t * pitch + x]
    return products
