"""Turns a warp's taps into results, for any type, layout and filter: by a weighted sum, or by a vote."""

from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from ..conv.arithmetic cimport F16, F32, F64
from ..labels.histogram cimport (
    KEY_BASE, MAX_KEYED, MAX_PAIRED_TAPS, Bin, Histogram, Pairing, add_weight, mode_by_pairs, pop_mode,
)
from ..rows.convert cimport narrow
from ..rows.stages cimport divide_by_validity
from ..simd.simd cimport (
    BYTES, UNROLLS, v_float_multiply, v_fused, v_load, v_store, v_where_unequal, v_zero, vec,
)
from .fused_sums cimport blend_pixels, sum_linear, sum_short_rows
from .tap_values cimport copy_sized, gather, transfer
from .tap_weights cimport outer_weights, weigh_axes, weigh_ellipse, weigh_row
from .warp_state cimport (
    ELLIPSE, FILLED, GROUP, MAX_RANK, PITCH, READABLE, Layout, Setup, Work, next_row, rows_before,
)

cdef double TIE = 1e-6


cdef struct Rows:
    # Rows of taps, as bytes. `down` has each row's weights, and `outer` those of them all. Either may be NULL.
    const char *values
    const char *across
    const char *down
    const char *outer
    Py_ssize_t count, tap_step, row_step, pitch, length
    bint adds


cdef inline void add_rows_of(Rows rows, char *totals, int taps, int count, int size, bint is_masked) noexcept nogil:
    """With `is_masked`, a zero weight's sample is never used, since it may be NaN."""
    cdef vec total, row, weight, v
    cdef Py_ssize_t k, t, x = 0
    while x < rows.length:
        total = v_load(totals + x) if rows.adds else v_zero()
        for k in range(count):
            row = v_zero()
            for t in range(taps):
                weight = v_load(rows.across + t * rows.pitch + x)
                v = v_load(rows.values + k * rows.row_step + t * rows.tap_step + x)
                row = v_fused(row, weight, v_where_unequal(v, weight, v_zero(), size) if is_masked else v, size)
            weight = v_load(rows.down + k * rows.pitch + x)
            weight = v_float_multiply(v_load(rows.outer + x), weight, size) if rows.outer else weight
            total = v_fused(total, weight, v_where_unequal(row, weight, v_zero(), size) if is_masked else row, size)
        v_store(totals + x, total)
        x += BYTES


cdef inline void add_rows_masked(Rows rows, char *totals, int taps, int size, bint is_masked) noexcept nogil:
    if UNROLLS and taps == rows.count == 2:
        add_rows_of(rows, totals, 2, 2, size, is_masked)
    elif UNROLLS and taps == 4:
        add_rows_of(rows, totals, 4, rows.count, size, is_masked)
    else:
        add_rows_of(rows, totals, taps, rows.count, size, is_masked)


cdef void add_rows(const Rows *rows, real *totals, int taps, bint is_masked) noexcept nogil:
    if is_masked or real is double or not UNROLLS:
        add_rows_masked(rows[0], <char *>totals, taps, sizeof(real), True)
    else:
        add_rows_masked(rows[0], <char *>totals, taps, sizeof(real), False)


cdef void prepare_values(
    const Chunk *chunk, const char *plane, Py_ssize_t channel, const int *tap, real *values
) noexcept nogil:
    """Gathers the values, and then premultiplies them by alpha, or splits off their validity."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Layout *layout = chunk.layout
    cdef real *companions = <real *>chunk.work.companions
    cdef Py_ssize_t c, k, x, n = chunk.n, pitch = layout.pitch, last = setup.channels.length - 1
    cdef Py_ssize_t spacing = layout.run_items if layout.group == 1 else layout.group
    cdef real zero = 0, one = 1, missing = setup.nodata.value
    cdef bint is_missing, skips = setup.skips_samples, by_nan = skips and missing != missing
    cdef real *row
    cdef const real *alphas
    gather(chunk, plane, channel, tap, values)
    for k in range(layout.runs * layout.run_items if setup.has_nodata else 0):
        row = values + k * pitch
        for x in range(n):
            is_missing = row[x] != row[x] if by_nan else skips & (row[x] == missing)
            row[x], companions[k * pitch + x] = zero if is_missing else row[x], zero if is_missing else one
    if not setup.has_alpha or channel == last:
        return
    if layout.group == 1:
        gather(chunk, plane, last, tap, companions)
    for k in range(1, setup.rank + 1):
        spacing = abs(layout.steps[k - 1]) if 0 < abs(layout.steps[k - 1]) < layout.run_items else spacing
    spacing = 1 if layout.group == 1 else spacing
    for k in range(layout.runs):
        for c in range(layout.run_items):
            row = values + (k * layout.run_items + c) * pitch
            x = (last if layout.channel_step > 0 else 0) - c % spacing
            alphas = companions + (row - values) if layout.group == 1 else row + x * pitch
            for x in range(n if alphas != row and c % spacing < layout.group else 0):
                row[x] = row[x] * alphas[x] if alphas[x] != zero else zero


cdef void sum_taps(
    const Chunk *chunk, const char *plane, Py_ssize_t channel, int slope_axis, bint is_gathered, real *totals
) noexcept nogil:
    """Sums a group of channels, or their slopes along an axis. Rows of `totals` are PITCH apart.

    The channels' rows are followed by those of their validity, and then by the sum of an ellipse's weights.
    """
    cdef Work *work = chunk.work
    cdef const Layout *layout = chunk.layout
    cdef Py_ssize_t c, k, x, first, size = sizeof(real), pitch = layout.pitch * size, last = work.setup.rank - 1
    cdef bint is_ellipse = chunk.taps.footprint == ELLIPSE, is_masked = work.setup.source >= F16
    cdef bint by_planes = layout.is_whole and last and not is_ellipse
    cdef int[MAX_RANK] tap = [0, 0, 0, 0, 0, 0]
    cdef real[PITCH] spare
    cdef Rows rows = Rows(
        NULL, work.products, <char *>spare, NULL, 1, layout.steps[last] * pitch, 0, pitch, chunk.n * size, False
    )
    for x in range(chunk.n if is_ellipse or not last else 0):
        spare[x], totals[2 * GROUP * PITCH + x] = 1, 0
    if not is_ellipse:
        rows.across = (work.slopes if slope_axis == last else work.weights) + rows_before(chunk.taps, last) * pitch
    if by_planes:
        rows.count, rows.row_step = chunk.taps.counts[last - 1], layout.steps[last - 1] * pitch
    while True:
        if not layout.is_whole or not (rows.adds or is_gathered):
            prepare_values(chunk, plane, channel, tap, <real *>work.values)
        if is_ellipse:
            weigh_ellipse(chunk, tap, slope_axis, <real *>work.products, totals + 2 * GROUP * PITCH)
        elif last:
            rows.down = work.slopes if slope_axis == last - 1 else work.weights
            rows.down += (rows_before(chunk.taps, last - 1) + tap[last - 1]) * pitch
            rows.outer = <char *>outer_weights(chunk, tap, last - 1, slope_axis, &spare[0])
        first = layout.first
        for k in range(last if layout.is_whole else 0):
            first += tap[k] * layout.steps[k]
        for k in range(1 + work.setup.has_nodata):
            for c in range(layout.group):
                rows.values = (work.companions if k else work.values) + (first + c * layout.channel_step) * pitch
                add_rows(&rows, totals + (k * GROUP + c) * PITCH, chunk.taps.counts[last], is_masked)
        rows.adds = True
        if not next_row(tap, chunk.taps, last - by_planes):
            return


cdef inline void interleave(
    const real *rows, Py_ssize_t pitch, real *pixels, Py_ssize_t n, int channels
) noexcept nogil:
    cdef Py_ssize_t c, x
    for x in range(n):
        for c in range(channels):
            pixels[x * channels + c] = rows[c * pitch + x]


cdef void finish(const Chunk *chunk, Py_ssize_t channel, real *totals) noexcept nogil:
    """Normalises a group's sums, and divides them by their alpha or their validity."""
    cdef const Setup *setup = chunk.work.setup
    cdef Py_ssize_t c, x, n = chunk.n, group = chunk.layout.group, last = setup.channels.length - 1
    cdef real *weights = totals + 2 * GROUP * PITCH
    cdef real *reciprocals = weights + PITCH
    cdef real *row
    cdef real zero = 0, one = 1, min_alpha = setup.min_alpha
    for x in range(n if chunk.taps.footprint == ELLIPSE else 0):
        weights[x] = one / weights[x]
    for c in range(group - 1, -1, -1):
        row = totals + c * PITCH
        for x in range(n if chunk.taps.footprint == ELLIPSE else 0):
            row[x] *= weights[x]
        for x in range(n if setup.has_alpha and channel + c == last else 0):
            reciprocals[x] = one / row[x] if row[x] > min_alpha else zero
        for x in range(n if setup.has_alpha and channel + c != last else 0):
            row[x] = row[x] * reciprocals[x] if reciprocals[x] != zero else zero
        if setup.has_nodata:
            for x in range(n if chunk.taps.footprint == ELLIPSE else 0):
                row[GROUP * PITCH + x] *= weights[x]
            interleave(row, GROUP * PITCH, <real *>chunk.work.pixels, n, 2)
            divide_by_validity(<real *>chunk.work.pixels, row, n, setup.nodata)


cdef inline void sum_group(
    const Chunk *chunk, Py_ssize_t channel, real *totals, real *pixels, bint *is_weighed
) noexcept nogil:
    """Makes a group of channels as dense `pixels`."""
    cdef Work *work = chunk.work
    cdef const int32_t *filled = &chunk.lanes.filled[chunk.start]
    cdef const char *plane = work.source + channel * work.setup.channels.source_stride
    cdef Py_ssize_t c, x, n = chunk.n, group = chunk.layout.group
    cdef bint is_readable = chunk.lanes.found & READABLE
    cdef real level
    if real is float and is_readable and blend_pixels(chunk, <float *>pixels):
        for x in range(n if chunk.lanes.found & FILLED else 0):
            if filled[x]:
                for c in range(group):
                    pixels[x * group + c] = work.setup.levels[c]
        return
    if is_readable and not sum_linear(chunk, plane, totals):
        if not is_weighed[0]:
            weigh_axes(chunk, <real *>work.weights, <real *>NULL)
            is_weighed[0] = True
        if not (real is float and sum_short_rows(chunk, plane, <float *>totals)):
            sum_taps(chunk, work.source, channel, -1, False, totals)
        finish(chunk, channel, totals)
    for c in range(group if chunk.lanes.found & FILLED else 0):
        level = work.setup.levels[channel + c]
        for x in range(n):
            totals[c * PITCH + x] = level if filled[x] or not is_readable else totals[c * PITCH + x]
    if group == 2:
        interleave(totals, PITCH, pixels, n, 2)
    elif group == 3:
        interleave(totals, PITCH, pixels, n, 3)
    elif group == 4:
        interleave(totals, PITCH, pixels, n, 4)


cdef void sample(const Chunk *chunk, real *totals) noexcept nogil:
    """Writes every lane, rightly unless it is on a border."""
    cdef Work *work = chunk.work
    cdef const Setup *setup = work.setup
    cdef Py_ssize_t channel, step, group = chunk.layout.group, channels = setup.channels.length
    cdef real *pixels = totals if group == 1 else <real *>work.pixels
    cdef char *stored = <char *>pixels if setup.result == (F32 if sizeof(real) == 4 else F64) else <char *>work.stored
    cdef bint is_weighed = False
    for step in range((channels + group - 1) // group):
        # Alpha comes first. The last group steps back to end with the pixel.
        channel = channels - 1 - step if setup.has_alpha and group == 1 else min(step * group, channels - group)
        sum_group(chunk, channel, totals, pixels, &is_weighed)
        if stored != <char *>pixels:
            narrow(pixels, stored, setup.result, chunk.n * group, setup.rounding)
        transfer(chunk, work.target + channel * setup.channels.target_stride, stored, group, False)


cdef inline int64_t id_of(const real *value, int size, bint is_signed) noexcept nogil:
    """Ids of up to 16 bits are gathered as floats, and wider ones as they are."""
    if sizeof(real) == 8:
        return (<const int64_t *>value)[0]
    if size == 4:
        return <int64_t>(<const int32_t *>value)[0] if is_signed else <int64_t>(<const uint32_t *>value)[0]
    return <int32_t>value[0]


cdef bint make_keys(const Setup *setup, const real *values, int32_t *keys, Py_ssize_t n) noexcept nogil:
    """Returns whether every id has a key."""
    cdef int64_t id, bits = 0
    cdef Py_ssize_t x
    cdef int32_t signs = setup.is_signed
    for x in range(n if setup.source_size < 4 else 0):
        keys[x] = KEY_BASE - <int32_t>values[x]
    for x in range(0 if setup.source_size < 4 else n):
        id = id_of(values + x, 4, True)
        keys[x], bits = KEY_BASE - <uint32_t>id, bits | (~id if signs & (id < 0) else id)
    return 0 <= bits < MAX_KEYED


cdef void vote(const Chunk *chunk, real *values) noexcept nogil:
    """Writes the id with the most weight. Few taps are compared pair by pair in vectors, and more are counted."""
    cdef Work *work = chunk.work
    cdef const Setup *setup = work.setup
    cdef const Layout *layout = chunk.layout
    cdef Py_ssize_t channel, k, t, x, row, taps = 0, n = chunk.n, pitch = layout.pitch, last = setup.rank - 1
    cdef Py_ssize_t size = setup.source_size
    cdef float *weights = <float *>work.slopes
    cdef int32_t *keys = <int32_t *>work.companions
    cdef int32_t *rows = <int32_t *>(work.products + 8 * setup.capacity)
    cdef int32_t *modes = <int32_t *>work.totals[1]
    cdef int64_t *ids = <int64_t *>work.pixels
    cdef int64_t fill = 0, order = 0 if setup.is_signed else INT64_MIN
    cdef int[MAX_RANK] tap = [0, 0, 0, 0, 0, 0]
    cdef const real *products
    cdef Pairing pairing
    cdef bint has_keys, is_readable = chunk.lanes.found & READABLE
    cdef Histogram histogram = Histogram(<Bin *>(work.products + 16 * setup.capacity), <Bin **>work.raw, 0, 2)
    memset(work.totals[0], 0, 8 * n)
    if is_readable:
        weigh_axes(chunk, <real *>work.weights, <real *>NULL)
    while is_readable:
        products, row = weigh_row(chunk, tap, <real *>work.totals[0]), layout.first
        for k in range(last):
            row += tap[k] * layout.steps[k]
        for t in range(chunk.taps.counts[last]):
            rows[taps] = (row + t * layout.steps[last]) * pitch
            for x in range(n):
                weights[taps * pitch + x] = products[t * pitch + x]
            taps += 1
        if not next_row(tap, chunk.taps, last):
            break
    while 1 << histogram.bits < 2 * taps:
        histogram.bits += 1
    for channel in range(setup.channels.length):
        if is_readable:
            gather(chunk, work.source, channel, tap, values)
        has_keys, pairing.tie = 0 < taps <= MAX_PAIRED_TAPS, TIE
        for t in range(taps if has_keys else 0):
            has_keys &= make_keys(setup, values + rows[t], keys + t * pitch, n)
            pairing.keys[t], pairing.weights[t], pairing.factors[t] = keys + t * pitch, weights + t * pitch, 1
        if has_keys and taps == 4:
            mode_by_pairs(&pairing, 4, modes, n)
        elif has_keys and taps == 8:
            mode_by_pairs(&pairing, 8, modes, n)
        elif has_keys:
            mode_by_pairs(&pairing, taps, modes, n)
        else:
            memset(histogram.slots, 0, sizeof(Bin) << histogram.bits)
        for x in range(n if has_keys else 0):
            ids[x] = KEY_BASE - modes[x]
        for x in range(0 if has_keys else chunk.count):
            for t in range(taps):
                add_weight(&histogram, id_of(values + rows[t] + x, size, setup.is_signed), weights[t * pitch + x])
            ids[x] = pop_mode(&histogram, TIE, order)
        copy_sized(<char *>&fill, setup.fill + channel * size, min(size, 8), setup.swaps_source)
        for x in range(n if chunk.lanes.found & FILLED else 0):
            ids[x] = fill if chunk.lanes.filled[chunk.start + x] else ids[x]
        if size == 1:
            for x in range(n):
                (<char *>work.stored)[x] = ids[x]
        for x in range(n if size > 1 else 0):
            memcpy(<char *>work.stored + x * size, ids + x, 8)
        transfer(chunk, work.target + channel * setup.channels.target_stride, <char *>work.stored, 1, False)
