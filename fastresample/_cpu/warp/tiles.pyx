"""Runs a warp's tiles. Each piece of a row is located and then sampled by runs; stragglers wait in a queue."""

from libc.math cimport NAN
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport Span, divide_up
from ..rows.convert cimport narrow, real
from ..rows.copy cimport Copier, copy_items
from ..simd.simd cimport FLOATS, v_any, v_load
from .border cimport Items, copy_sized, offset_of, sample_queue
from .coordinates cimport (
    MAX_RANK, PIECE, PITCH, Line, Map, Sampling, fold, positions_of, settle, settle_inside, split_steps, start_of,
    steps_along, weigh_last_axis, weigh_taps,
)
from .interior cimport BYTE_PIXELS, ROWS, Loop, Runs, copy_runs, sample_any
from .segments cimport FILLED, READABLE, STRAGGLING, Clearance, Segment, Setup, clearance_of, sort_outputs, steps_inside


cdef void run_tiles(
    Setup *setup, const Map *map, Segment *piece, Span units, const char *source, char *target
) noexcept nogil:
    cdef Py_ssize_t unit, x
    cdef int k, rank = setup.params.rank
    # Lanes past a piece's end are worked on too.
    memset(piece.offsets, 0, sizeof(piece.offsets))
    memset(piece.results, 0, sizeof(piece.results))
    for k in range(min(rank, 3)):
        memset(piece.fraction[k], 0, PITCH * sizeof(float))
        memset(piece.weights[k], 0, 0 if setup.params.taps == 2 else setup.params.taps * PITCH * sizeof(float))
    memset(piece.step_offsets, 0, sizeof(piece.step_offsets))
    for k in range(0 if map.size or map.divides else rank):
        if setup.is_double:
            split_steps(map.matrix[k][rank - 1], piece.step_wholes[k], piece.step_parts[k])
        else:
            split_steps(map.matrix[k][rank - 1], piece.step_wholes[k], <float *>piece.step_parts[k])
        for x in range(PIECE):
            piece.step_offsets[x] += <uint32_t>piece.step_wholes[k][x] * <uint32_t>setup.params.lines[k].source_stride
    piece.queue.count = 0
    if setup.has_runs:
        point_runs(setup, piece)
    for unit in range(units.start, units.stop):
        run_tile(setup, map, piece, unit, source, target)


cdef void point_runs(Setup *setup, Segment *piece) noexcept nogil:
    """Sets what is the same for every piece."""
    cdef Py_ssize_t k, rank = setup.params.rank
    cdef const float *weights[3]
    for k in range(rank):
        weights[k] = <float *>(&piece.fraction[k][0] if setup.params.taps == 2 else &piece.weights[k][0])
    piece.runs = Runs(
        NULL, &piece.offsets[0], weights[rank - 1], weights[rank - 2], weights[0],
        setup.params.lines[rank - 2].source_stride, setup.params.lines[0].source_stride, setup.lead, NULL, NULL, NULL,
        setup.form, &setup.shuffles,
    )


cdef void run_tile(
    Setup *setup, const Map *map, Segment *piece, Py_ssize_t unit, const char *source, char *target
) noexcept nogil:
    cdef Py_ssize_t[MAX_RANK] at
    cdef int k, rank = setup.params.rank
    cdef const Line *lines = setup.params.lines
    cdef const Line *across = &lines[rank - 1]
    cdef Py_ssize_t i, rows = 1, top = unit // setup.tiles_across % setup.tiles_down * TILE_ROWS
    at[rank - 1] = (across.start // PIECE + unit % setup.tiles_across) * PIECE
    cdef int skipped = max(across.start - at[rank - 1], 0)
    cdef int n = min(across.start + across.length - at[rank - 1], <Py_ssize_t>PIECE) - skipped
    target += (at[rank - 1] + skipped - across.start) * across.target_stride
    unit //= setup.tiles_across * setup.tiles_down
    for k in range(rank - 2, -1, -1):
        if k == rank - 2:
            i, rows = top, min(lines[k].length - top, <Py_ssize_t>TILE_ROWS)
        else:
            i, unit = unit % lines[k].length, unit // lines[k].length
        at[k], target = lines[k].start + i, target + i * lines[k].target_stride
    for k in range(setup.outer_count - 1, -1, -1):
        i, unit = unit % setup.outer[k].length, unit // setup.outer[k].length
        source, target = source + i * setup.outer[k].source_stride, target + i * setup.outer[k].target_stride
    cdef Clearance clear = clearance_of(setup, map, skipped + n)
    for i in range(rows):
        if i:
            at[rank - 2], target = at[rank - 2] + 1, target + lines[rank - 2].target_stride
        if setup.is_double:
            run_piece(setup, map, &clear, piece, at, skipped, n, source, target, <double *>piece.results)
        else:
            run_piece(setup, map, &clear, piece, at, skipped, n, source, target, <float *>piece.results)
    empty_queue(setup, piece, source)


cdef void empty_queue(Setup *setup, Segment *piece, const char *source) noexcept nogil:
    if piece.queue.count and setup.is_double:
        sample_queue(&setup.params, &setup.items, &piece.queue, source, <double>setup.items.min_alpha)
    elif piece.queue.count:
        sample_queue(&setup.params, &setup.items, &piece.queue, source, <float>setup.items.min_alpha)


cdef void run_piece(
    Setup *setup, const Map *map, const Clearance *clear, Segment *piece, const Py_ssize_t *at, int skipped, int n,
    const char *source, char *target, real *results,
) noexcept nogil:
    cdef Py_ssize_t anchor = 0
    cdef int found = READABLE, rank = setup.params.rank
    cdef bint is_clear = real is float and clear.exists and (
        steps_inside(setup, map, clear, piece, at, skipped, n, &anchor, 2) if rank == 2
        else steps_inside(setup, map, clear, piece, at, skipped, n, &anchor, 3)
    )
    if not is_clear:
        locate(&setup.params, map, piece, at, skipped, n, results)
        found = sort_outputs(setup, piece, n, &anchor, 2) if rank == 2 else sort_outputs(setup, piece, n, &anchor, rank)
    if setup.copies:
        copy_piece(setup, piece, n, found, source, anchor, target)
        return
    if found & READABLE:
        found = sample_piece(setup, piece, n, found, source + anchor, target)
    elif found & FILLED:
        fill_piece(setup, piece, n, target, results)
    if found & STRAGGLING:
        if is_clear:
            locate(&setup.params, map, piece, at, skipped, n, results)
        queue_stragglers(setup, piece, n, source, target, results)


cdef void queue_stragglers(
    Setup *setup, Segment *piece, int n, const char *source, char *target, real *working
) noexcept nogil:
    cdef Py_ssize_t k, x, start, rank = setup.params.rank
    for start in range(divide_up(n, FLOATS)):
        start *= FLOATS
        for x in range(start, min(start + FLOATS, n) if v_any(v_load(&piece.straggling[start])) else start):
            if not piece.straggling[x]:
                continue
            piece.queue.targets[piece.queue.count] = target + x * setup.params.lines[rank - 1].target_stride
            for k in range(rank):
                piece.queue.index[k][piece.queue.count] = piece.index[k][x]
                (<real *>piece.queue.fraction[k])[piece.queue.count] = (<real *>piece.fraction[k])[x]
            piece.queue.count += 1
            if piece.queue.count == PIECE:
                empty_queue(setup, piece, source)


cdef void locate(
    const Sampling *params, const Map *map, Segment *piece, const Py_ssize_t *at, int skipped, int n, real *working
) noexcept nogil:
    """Gives each output an index and a fraction on each axis. `working` only names their type."""
    cdef real *fraction
    cdef int k, rank = params.rank
    for k in range(rank):
        fraction = <real *>piece.fraction[k]
        if map.size or map.divides or not steps_along(
            params, &params.lines[k], start_of(map, k, rank, at), map.matrix[k][rank - 1],
            piece.step_wholes[k] + skipped, <real *>piece.step_parts[k] + skipped, piece.index[k], fraction, n,
        ):
            positions_of(map, k, rank, at, skipped, piece.positions, n)
            if settle_inside(params, &params.lines[k], piece.positions, piece.index[k], fraction, n):
                continue
            settle(params, &params.lines[k], piece.positions, piece.index[k], fraction, n)
        elif 0 <= min(piece.index[k][0], piece.index[k][n - 1]):
            if max(piece.index[k][0], piece.index[k][n - 1]) < params.lines[k].n - 1:
                continue
        fold(params, &params.lines[k], piece.index[k], fraction, n)


cdef void copy_piece(
    Setup *setup, Segment *piece, int n, int found, const char *source, Py_ssize_t anchor, char *target
) noexcept nogil:
    cdef const Items *items = &setup.items
    cdef Copier copying = setup.copying
    cdef Py_ssize_t c, k, start, x = 0
    cdef const char *pixel
    if found & READABLE and setup.has_runs:
        copy_by_runs(setup, piece, n, found, source + anchor, target)
        found &= ~FILLED
    elif found & READABLE:
        copying.index = piece.offsets
        copy_items(&copying, source + anchor, target, n)
    while found & FILLED and x < n:
        start = x
        while x < n and piece.filled[x]:
            x += 1
        if x > start:
            copy_items(&setup.filling, items.fill, target + start * copying.target.pixel, x - start)
        x += 1
    for x in range(n if found & STRAGGLING else 0):
        if piece.straggling[x]:
            pixel = source
            for k in range(setup.params.rank):
                pixel += offset_of(&setup.params.lines[k], piece.index[k][x])
            for c in range(items.channels):
                copy_sized(
                    target + x * copying.target.pixel + c * items.target_stride, pixel + c * items.source_stride,
                    items.source_size, items.swaps_target,
                )


cdef void copy_by_runs(Setup *setup, Segment *piece, int n, int found, const char *source, char *target) noexcept nogil:
    cdef Runs *runs = &piece.runs
    cdef int size = setup.copying.item_size
    runs.source, runs.filled = source, &piece.filled[0] if found & FILLED else NULL
    runs.results = &piece.stored[0] if n % FLOATS else target
    if size == 1:
        copy_runs(runs, n, 1, setup.items.fill)
    elif size == 2:
        copy_runs(runs, n, 2, setup.items.fill)
    elif size == 3:
        copy_runs(runs, n, 3, setup.items.fill)
    else:
        copy_runs(runs, n, 4, setup.items.fill)
    if n % FLOATS:
        memcpy(target, piece.stored, n * size)


cdef void fill_piece(Setup *setup, Segment *piece, int n, char *target, real *row) noexcept nogil:
    cdef Py_ssize_t channel, x
    for channel in range(setup.items.channels):
        for x in range(n):
            row[x] = setup.levels[channel]
        store_row(setup, piece, row, n, target + channel * setup.items.target_stride)


cdef void store_row(Setup *setup, Segment *piece, real *row, int n, char *target) noexcept nogil:
    cdef const Items *items = &setup.items
    if setup.is_dense and not <size_t>target & items.result_size - 1:
        narrow(row, target, items.result, n, items.rounding)
    else:
        narrow(row, piece.stored, items.result, n, items.rounding)
        copy_items(&setup.copying, piece.stored, target, n)


cdef void weigh_piece(Setup *setup, Segment *piece, int n) noexcept nogil:
    """Gives runs their weights. Those that sum pairs round the last axis's as they go."""
    cdef const Sampling *params = &setup.params
    cdef int k
    for k in range(params.rank):
        if k == params.rank - 1 and not setup.loop.sums_pairs:
            weigh_last_axis(params, <float *>piece.fraction[k], <float *>piece.weights[k], n)
        elif params.taps != 2:
            weigh_taps(params, <float *>piece.fraction[k], <float *>piece.weights[k], n)


cdef inline int sample_piece(
    Setup *setup, Segment *piece, int n, int found, const char *source, char *target
) noexcept nogil:
    """Writes every output, rightly unless it straggles. It adds to `found` if it marks more of those."""
    cdef const Items *items = &setup.items
    cdef Runs *runs = &piece.runs
    cdef Py_ssize_t c, channel = 0, group = setup.loop.channels
    cdef bint is_direct = setup.form != ROWS and n % FLOATS == 0
    if setup.params.taps != 2 or setup.params.rounds_weights != setup.loop.sums_pairs:
        weigh_piece(setup, piece, n)
    runs.filled = &piece.filled[0] if found & FILLED else NULL
    while channel < items.channels:
        runs.source, runs.levels = source + channel * items.source_stride, setup.levels + channel
        runs.results = target if is_direct else <char *>piece.results
        if sample_inside(runs, n, &setup.loop):
            found = mark_nans(piece, group, n, found)
        if setup.form != ROWS and not is_direct:
            memcpy(target, piece.results, n * group * items.result_size)
        for c in range(group if setup.form == ROWS else 0):
            store_row(setup, piece, <float *>piece.results + c * PITCH, n, target + c * items.target_stride)
        channel, target = channel + group, target + group * items.target_stride
    return found


cdef int mark_nans(Segment *piece, int channels, int n, int found) noexcept nogil:
    """Runs weigh every tap, so a NaN may have come from one that has no weight."""
    cdef Py_ssize_t c, x
    cdef const Runs *runs = &piece.runs
    # Bytes no longer show which it was.
    cdef float value = NAN
    if not found & STRAGGLING:
        memset(piece.straggling, 0, sizeof(piece.straggling))
    for c in range(channels):
        for x in range(n):
            if runs.form != BYTE_PIXELS:
                memcpy(&value, runs.results + 4 * (c * PITCH + x if runs.form == ROWS else x * channels + c), 4)
            piece.straggling[x] |= value != value and not (found & FILLED and piece.filled[x])
    return found | STRAGGLING


cdef bint sample_inside(const Runs *runs, Py_ssize_t n, const Loop *loop) noexcept nogil:
    return sample_any(runs, n, loop[0])
