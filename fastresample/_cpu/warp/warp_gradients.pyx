"""The two backward passes of a warp. Each sum is made by one thread in a fixed order, so no atomics are needed."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..rows.convert cimport widen
from ..simd.simd cimport FLOATS, v_float_add, v_load, v_store
from .fused_sums cimport sum_linear_slopes
from .tap_sums cimport sum_taps
from .tap_values cimport is_fill, row_offsets, transfer
from .tap_weights cimport weigh_axes, weigh_row
from .warp_state cimport (
    ELLIPSE, FILLED, GROUP, MAX_RANK, ON_BORDER, PITCH, READABLE, Lanes, Outer, Setup, Work, next_row, rows_before,
)


cdef void read_gradient(const Chunk *chunk, char *plane, real *gradient) noexcept nogil:
    """Reads the result's gradient, with zeros in the lanes that are padding, filled, or left for the border."""
    cdef Work *work = chunk.work
    cdef const int32_t *filled = &chunk.lanes.filled[chunk.start]
    cdef const int32_t *on_border = &chunk.lanes.on_border[chunk.start]
    cdef Py_ssize_t x
    cdef char *stored = <char *>gradient if work.setup.result_size == sizeof(real) else <char *>work.stored
    if chunk.count < chunk.n or chunk.lanes.columns < chunk.lanes.width:
        memset(stored, 0, chunk.n * work.setup.result_size)
    transfer(chunk, plane, stored, 1, True)
    if stored != <char *>gradient:
        widen(stored, work.setup.result, gradient, chunk.n)
    for x in range(chunk.n if chunk.lanes.found & (FILLED | ON_BORDER) else 0):
        gradient[x] = <real>0 if filled[x] | on_border[x] else gradient[x]


cdef inline void add_to(char *address, real value) noexcept nogil:
    cdef real total
    memcpy(&total, address, sizeof(real))
    total += value
    memcpy(address, &total, sizeof(real))


cdef void scatter_tap(const Chunk *chunk, char *origin, const real *shares, const char *are_runs) noexcept nogil:
    cdef const int32_t *offsets = &chunk.lanes.offsets[chunk.start]
    cdef Py_ssize_t k, x = 0, n = chunk.count
    while x + FLOATS <= n:
        if are_runs[x // FLOATS]:
            v_store(origin + offsets[x], v_float_add(v_load(origin + offsets[x]), v_load(shares + x), 4))
        else:
            for k in range(FLOATS):
                add_to(origin + offsets[x + k], shares[x + k])
        x += FLOATS
    for k in range(x, n):
        add_to(origin + offsets[k], shares[k])


cdef void find_runs(const Chunk *chunk, char *are_runs) noexcept nogil:
    """Marks the vectors whose lanes' float32 samples are neighbours, as most are under a smooth flow."""
    cdef const int32_t *offsets = &chunk.lanes.offsets[chunk.start]
    cdef Py_ssize_t k, x
    for x in range(0 if chunk.by_taps else chunk.count // FLOATS):
        are_runs[x] = not chunk.work.setup.is_double
        for k in range(1, FLOATS):
            are_runs[x] &= offsets[x * FLOATS + k] - offsets[x * FLOATS] == 4 * k


cdef void scatter(const Chunk *chunk, real *totals) noexcept nogil:
    """Adds each output's gradient to the samples under its taps, by their weights."""
    cdef Work *work = chunk.work
    cdef const Setup *setup = work.setup
    cdef Py_ssize_t channel, k, t, x, n = chunk.n, last = setup.rank - 1, pitch = chunk.layout.pitch
    cdef Py_ssize_t taps = chunk.taps.counts[last]
    cdef real *gradient = totals + PITCH
    cdef real *shares = <real *>work.values
    cdef real weight
    cdef const real *weights
    cdef const int64_t *rows
    cdef const int64_t *offsets = work.tap_offsets + rows_before(chunk.taps, last) * pitch
    cdef int64_t[PITCH] spare
    cdef int[MAX_RANK] tap = [0, 0, 0, 0, 0, 0]
    cdef char *plane
    cdef char[PITCH] are_runs
    cdef bint has_more = chunk.taps.footprint == ELLIPSE
    if not chunk.lanes.found & READABLE:
        return
    weigh_axes(chunk, <real *>work.weights, <real *>NULL)
    find_runs(chunk, are_runs)
    memset(totals, 0, n * sizeof(real))
    while has_more:
        weigh_row(chunk, tap, totals)
        has_more = next_row(tap, chunk.taps, last)
    while True:
        weights = weigh_row(chunk, tap, totals + 2 * PITCH)
        rows = row_offsets(chunk, tap, spare) if chunk.by_taps else NULL
        for channel in range(work.first_channel, work.last_channel):
            read_gradient(chunk, work.target + channel * setup.channels.target_stride, gradient)
            for x in range(n if chunk.taps.footprint == ELLIPSE else 0):
                gradient[x] = gradient[x] / totals[x] if gradient[x] != 0 else gradient[x]
            for t in range(taps):
                for x in range(n):
                    weight = weights[t * pitch + x]
                    shares[t * pitch + x] = gradient[x] * weight if (weight != 0) & (gradient[x] != 0) else <real>0
            plane = work.source + channel * setup.channels.source_stride
            if chunk.by_taps:
                for t in range(taps):
                    for x in range(chunk.count):
                        if not is_fill(rows[x] + offsets[t * pitch + x]):
                            add_to(plane + rows[x] + offsets[t * pitch + x], shares[t * pitch + x])
                continue
            for k in range(last):
                plane += tap[k] * setup.lines[k].source_stride
            for t in range(taps):
                scatter_tap(chunk, plane + chunk.lanes.anchor, shares + t * pitch, are_runs)
                plane += setup.lines[last].source_stride
        if not next_row(tap, chunk.taps, last):
            return


cdef void differentiate(const Chunk *chunk, real *totals) noexcept nogil:
    """Writes the gradient of each output's position, which is summed over the planes of its entry."""
    cdef Work *work = chunk.work
    cdef const Setup *setup = work.setup
    cdef Py_ssize_t k, x, channel, plane, rest, planes = 1, n = chunk.n
    cdef bint is_ellipse = chunk.taps.footprint == ELLIPSE, is_live = chunk.lanes.found & READABLE and setup.taps > 1
    cdef real[3][PITCH] sums
    cdef real[PITCH] gradient, means, norms
    cdef const real *weights = totals + 2 * GROUP * PITCH
    cdef const real *slopes
    cdef const Outer *outer
    cdef const char *plane_start
    cdef bint is_fused
    cdef char *source
    cdef char *target
    memset(sums, 0, sizeof(sums))
    if is_live:
        weigh_axes(chunk, <real *>work.weights, <real *>work.slopes)
    for k in range(setup.is_stack, setup.outer_count):
        planes *= setup.outer[k].length
    for plane in range(planes if is_live else 0):
        source, target, rest = work.source, work.target, plane
        for k in range(setup.outer_count - 1, setup.is_stack - 1, -1):
            outer = &setup.outer[k]
            source = source + rest % outer.length * outer.source_stride
            target = target + rest % outer.length * outer.target_stride
            rest //= outer.length
        for channel in range(setup.channels.length):
            read_gradient(chunk, target + channel * setup.channels.target_stride, &gradient[0])
            plane_start = source + channel * setup.channels.source_stride
            is_fused = real is float and sum_linear_slopes(chunk, plane_start, <float *>totals)
            for k in range(-is_ellipse, setup.rank):
                slopes = totals + k * PITCH * is_fused
                if not is_fused:
                    sum_taps(chunk, source, channel, k, k > -is_ellipse, totals)
                for x in range(n if k < 0 else 0):
                    means[x], norms[x] = totals[x] / weights[x], weights[x]
                for x in range(n if k >= 0 and is_ellipse else 0):
                    totals[x] = (totals[x] - means[x] * weights[x]) / norms[x]
                for x in range(n if k >= 0 else 0):
                    sums[k][x] += gradient[x] * slopes[x] if gradient[x] != 0 else <real>0
    for k in range(setup.rank):
        store_gradient(chunk, work.gradient + k * setup.component_stride, &sums[k][0], <real *>chunk.lanes.signs[k])


cdef void store_gradient(const Chunk *chunk, char *target, const real *sums, const real *signs) noexcept nogil:
    cdef const Setup *setup = chunk.work.setup
    cdef const Lanes *lanes = chunk.lanes
    cdef Py_ssize_t x, row = chunk.start // max(lanes.width, 1), column = chunk.start - row * lanes.width
    cdef Py_ssize_t down = setup.lines[setup.row_axis].gradient_stride
    cdef Py_ssize_t across = setup.lines[setup.lane_axis].gradient_stride
    cdef real value
    for x in range(chunk.start, chunk.start + chunk.count):
        value = sums[x - chunk.start] * signs[x]
        if not lanes.rows:
            memcpy(target + lanes.gradient_places[x], &value, sizeof(real))
        elif column < lanes.columns:
            memcpy(target + row * down + column * across, &value, sizeof(real))
        column += 1
        if column == lanes.width:
            row, column = row + 1, 0
