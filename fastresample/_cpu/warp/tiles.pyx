"""Runs a warp's tiles. Each is located, and its lanes are sampled: those inside at once, and the rest in a list."""

from libc.math cimport round
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

from ..._core.integers cimport magnitude, round_up
from ..._tables.borders cimport CONSTANT, DROPPED
from ..job cimport CACHE_LINE
from ..rows.convert cimport real
from ..simd.simd cimport FLOATS, v_any, v_load
from .coordinates cimport is_affine, locate, split_steps, taps_of
from .lane_sorting cimport sort_lanes
from .pixel_loops cimport copy_nearest, has_straight_bytes, has_wide_pixels, sample_bytes, sample_wide_pixels
from .tap_sums cimport sample, vote
from .tap_values cimport copy_sized, find_tap_offsets, lay_out
from .warp_gradients cimport differentiate, scatter
from .warp_state cimport (
    COPY, ELLIPSE, FILLED, MAX_RANK, NOWHERE, ON_BORDER, PITCH, POSITION_GRADIENT, READABLE, SUM, TILE, TILE_WIDTH,
    TRANSPOSED, VOTE, Chunk, Lanes, Layout, Line, Outer, Taps, Work, sums_pairs,
)

cdef enum:
    # The source is prefetched so many rows or planes in front of the work.
    LEAD_ROWS = 8
    LEAD_PLANES = 2


cdef void run_units(
    const Setup *setup, char *scratch, Span units, char *source, char *target, char *gradient
) noexcept nogil:
    """A unit is a tile of a plane, with all its channels. In the transposed warp it is one channel of the source."""
    cdef Work *work = <Work *>scratch
    cdef char *buffers = scratch + round_up(sizeof(Work), CACHE_LINE)
    cdef Py_ssize_t entry, tile, size = 8 * setup.capacity, unit = units.start, channels = setup.channels.length
    cdef bint is_shared = setup.is_stack and not setup.outer[0].source_stride
    work.setup, work.entry, work.first_channel, work.last_channel = setup, -1, 0, channels
    work.values, work.companions = buffers, buffers + size
    work.raw, work.weights = buffers + 2 * size, buffers + 3 * size
    work.slopes = buffers + 4 * size
    work.tap_offsets, work.products = <int64_t *>(buffers + 5 * size), buffers + 6 * size
    work.layout.run_offsets = <Py_ssize_t *>(buffers + 10 * size)
    while unit < units.stop and setup.mode != TRANSPOSED:
        enter_plane(work, unit // setup.tiles, -1, source, target, gradient)
        run_tile(work, unit % setup.tiles)
        unit += 1
    while unit < units.stop:
        work.first_channel = unit % channels
        work.last_channel = min(work.first_channel + units.stop - unit, channels)
        # Entries that share their source add to it in turn.
        for entry in range(setup.outer[0].length if is_shared else 1):
            for tile in range(setup.tiles):
                enter_plane(work, unit // channels, entry if is_shared else -1, source, target, gradient)
                if not (entry or tile):
                    clear_planes(work)
                run_tile(work, tile)
        unit += work.last_channel - work.first_channel


cdef void enter_plane(
    Work *work, Py_ssize_t plane, Py_ssize_t entry, char *source, char *target, char *gradient
) noexcept nogil:
    """`plane` counts through the outer axes, but for a stack's if `entry` is not negative."""
    cdef const Setup *setup = work.setup
    cdef const Outer *outer
    cdef Py_ssize_t k, i = 0
    for k in range(setup.is_stack - 1 if setup.mode == POSITION_GRADIENT else setup.outer_count - 1, -1, -1):
        outer = &setup.outer[k]
        i, plane = plane % outer.length if k else max(plane, entry), plane // outer.length
        source, target = source + i * outer.source_stride, target + i * outer.target_stride
        gradient += i * outer.gradient_stride
    work.source, work.target, work.gradient = source, target, gradient
    if work.entry != i * setup.is_stack:
        work.entry = i * setup.is_stack
        enter_map(work)


cdef void enter_map(Work *work) noexcept nogil:
    cdef const Setup *setup = work.setup
    cdef int k, axis = 3 - setup.lane_axis - setup.row_axis if setup.rank == 3 else max(setup.row_axis, 0)
    cdef double samples, steps = LEAD_PLANES if setup.rank == 3 else max(setup.tile_rows, <int>LEAD_ROWS)
    work.matrix = setup.matrices + work.entry * setup.matrix_stride if setup.matrices else NULL
    work.divides = work.matrix != NULL and not is_affine(work.matrix, setup.rank)
    work.varies = setup.max_steps[1] > 1 and (work.divides or not work.matrix)
    work.taps = taps_of(setup, <const double *>NULL if work.divides else work.matrix, work.inverse)
    work.keeps_signs = work.varies or work.taps.footprint == ELLIPSE or setup.mode == POSITION_GRADIENT
    lay_out(setup, &work.taps, &work.layout, False)
    split_steps(work)
    work.lead = 0 if work.matrix else <Py_ssize_t>steps * setup.lines[axis].source_stride
    for k in range(setup.rank if work.matrix else 0):
        samples = steps * work.matrix[k * (setup.rank + 1) + axis] / work.matrix[(setup.rank + 2) * setup.rank]
        work.lead += <Py_ssize_t>round(samples) * setup.lines[k].source_stride if -1000 < samples < 1000 else 0
    if setup.channels.length > 2 * work.layout.group and magnitude(setup.channels.source_stride) > CACHE_LINE:
        work.lead = setup.channels.source_stride


cdef void clear_planes(const Work *work) noexcept nogil:
    cdef const Setup *setup = work.setup
    cdef const Line *line = &setup.lines[setup.rank - 1]
    cdef Py_ssize_t channel, row, rest, k, x, rows = 1, size = setup.source_size
    cdef char *start
    cdef double zero = 0
    for k in range(setup.rank - 1):
        rows *= setup.lines[k].held
    for channel in range(work.first_channel, work.last_channel):
        for row in range(rows):
            start, rest = work.source + channel * setup.channels.source_stride, row
            for k in range(setup.rank - 2, -1, -1):
                start = start + rest % setup.lines[k].held * setup.lines[k].source_stride
                rest = rest // setup.lines[k].held
            if line.source_stride == size:
                memset(start, 0, line.held * size)
            for x in range(0 if line.source_stride == size else line.held):
                copy_sized(start + x * line.source_stride, <char *>&zero, size, False)


cdef void run_tile(Work *work, Py_ssize_t number) noexcept nogil:
    cdef const Setup *setup = work.setup
    cdef Lanes *tile = &work.tile
    cdef const Line *line
    cdef Py_ssize_t[MAX_RANK] at
    cdef Py_ssize_t k, side, stop, rest = number // (setup.tiles_across * setup.tiles_down)
    tile.rows = 1
    for k in range(setup.rank - 1, -1, -1):
        line = &setup.lines[k]
        if k == setup.lane_axis or k == setup.row_axis:
            # Tiles start at multiples of their sides in the whole result.
            side = TILE_WIDTH if k == setup.lane_axis else setup.tile_rows
            stop = (
                number % setup.tiles_across if k == setup.lane_axis else number // setup.tiles_across % setup.tiles_down
            )
            stop = (line.start & -side) + (stop + 1) * side
            at[k] = max(stop - side, line.start)
            side = min(stop, line.start + line.length) - at[k]
            if k == setup.lane_axis:
                tile.columns = side
            else:
                tile.rows = side
        else:
            at[k], rest = line.start + rest % line.length, rest // line.length
        work.target += (at[k] - line.start) * line.target_stride
        work.gradient += (at[k] - line.start) * line.gradient_stride
    tile.width = round_up(tile.columns, FLOATS)
    tile.n = tile.width * tile.rows
    if locate(work, at):
        run_sorted(work, tile, &work.taps, &work.layout)
    elif setup.is_double:
        run_located(work, &tile.inverse[0][0])
    else:
        run_located(work, <float *>tile.inverse[0])


cdef void run_located(Work *work, real *inverse) noexcept nogil:
    """Runs the lanes of each footprint's size together. `inverse` only names the working type."""
    cdef const Setup *setup = work.setup
    cdef Lanes *tile = &work.tile
    cdef int32_t *sizes = work.counts[3]
    cdef int32_t[PITCH] chosen
    cdef int32_t i, k, x, reach, length, size = 0, later = 0, n = tile.n
    cdef const real *signs
    cdef real given
    cdef bint varies = work.varies
    cdef Taps taps
    cdef Layout layout
    for x in range(n if varies else 0):
        later |= sizes[x]
    for i in range(setup.rank if later or work.taps.footprint == ELLIPSE else 0):
        for k in range(setup.rank):
            inverse, signs, given = <real *>tile.inverse[3 * i + k], <real *>tile.signs[k], work.inverse[3 * i + k]
            for x in range(n):
                inverse[x] = (inverse[x] if varies else given) * signs[x]
    for k in range(setup.rank if later else 0):
        # A lane's own footprint decides whether it is filled, whichever lanes it is run with.
        length = setup.lines[k].n
        for x in range(n if setup.lines[k].border == CONSTANT or setup.lines[k].border == DROPPED else 0):
            reach = work.counts[k][x] >> 1
            i = (sizes[x] > 0) & ((tile.index[k][x] < -reach) | (tile.index[k][x] - reach + 1 >= length))
            tile.index[k][x], sizes[x] = NOWHERE if i else tile.index[k][x], 0 if i else sizes[x]
    if not later:
        sort_lanes(work, tile, &work.taps, &work.layout)
        run_sorted(work, tile, &work.taps, &work.layout)
        return
    layout.run_offsets = work.layout.run_offsets + setup.capacity // 2
    while size < INT32_MAX:
        later, taps = INT32_MAX, work.taps
        for x in range(n):
            chosen[x], later = -(sizes[x] == size), min(later, sizes[x] if sizes[x] > size else INT32_MAX)
        for k in range(setup.rank if size else 0):
            reach = 0
            for x in range(n):
                reach = max(reach, work.counts[k][x] & chosen[x])
            taps.counts[k], taps.footprint, taps.rounds_weights = reach, ELLIPSE, False
        if pick(work, tile, chosen, &work.picked, size > 0, <real>0):
            lay_out(setup, &taps, &layout, False)
            sort_lanes(work, &work.picked, &taps, &layout)
            run_sorted(work, &work.picked, &taps, &layout)
        size = later


cdef int pick(
    const Work *work, const Lanes *lanes, const int32_t *mask, Lanes *picked, bint is_ellipse, real _
) noexcept nogil:
    """Copies the lanes in `mask` to `picked`, and returns their number."""
    cdef const Setup *setup = work.setup
    cdef const Line *across = &setup.lines[setup.lane_axis]
    cdef const Line *down = &setup.lines[max(setup.row_axis, 0)]
    cdef int32_t[PITCH] chosen
    cdef Py_ssize_t j, k, row, start, column, x, n = 0, columns = lanes.columns if lanes.rows else lanes.n
    for row in range(max(lanes.rows, 1)):
        for start in range((columns + FLOATS - 1) // FLOATS):
            start *= FLOATS
            if not v_any(v_load(mask + row * lanes.width + start)):
                continue
            for column in range(start, min(start + FLOATS, columns)):
                x = chosen[n] = row * lanes.width + column
                picked.places[n] = (
                    row * down.target_stride + column * across.target_stride if lanes.rows else lanes.places[x]
                )
                if setup.mode == POSITION_GRADIENT:
                    j = row * down.gradient_stride + column * across.gradient_stride
                    picked.gradient_places[n] = j if lanes.rows else lanes.gradient_places[x]
                n -= mask[x]
    picked.n, picked.rows, picked.width, picked.found, columns = n, 0, 0, READABLE, round_up(n, FLOATS)
    for x in range(n, columns):
        chosen[x] = chosen[0]
    for k in range(setup.rank):
        for x in range(columns):
            picked.index[k][x] = lanes.index[k][chosen[x]]
            (<real *>picked.fraction[k])[x] = (<real *>lanes.fraction[k])[chosen[x]]
        for x in range(columns if setup.mode == POSITION_GRADIENT else 0):
            (<real *>picked.signs[k])[x] = (<real *>lanes.signs[k])[chosen[x]]
        for j in range(3 * k, 3 * k + (setup.rank if is_ellipse else 0)):
            for x in range(columns):
                (<real *>picked.inverse[j])[x] = (<real *>lanes.inverse[j])[chosen[x]]
    return n


cdef void run_sorted(Work *work, const Lanes *lanes, const Taps *taps, const Layout *layout) noexcept nogil:
    cdef Chunk chunk = Chunk(work, lanes, taps, layout, 0, 0, 0, False)
    cdef Layout by_taps
    cdef bint is_ellipse = taps.footprint == ELLIPSE
    if work.setup.mode == COPY:
        copy_nearest(work)
        return
    if work.setup.mode == SUM and has_wide_pixels(&chunk):
        if sample_wide_pixels(&chunk):
            return
    elif lanes.found & (READABLE | FILLED):
        run_chunks(chunk)
    if lanes.found & ON_BORDER and (
        pick(work, lanes, lanes.on_border, &work.border, is_ellipse, <double>0) if work.setup.is_double
        else pick(work, lanes, lanes.on_border, &work.border, is_ellipse, <float>0)
    ):
        by_taps.run_offsets = work.layout.run_offsets + work.setup.capacity
        lay_out(work.setup, taps, &by_taps, True)
        run_chunks(Chunk(work, &work.border, taps, &by_taps, 0, 0, 0, True))


cdef void run_chunks(Chunk chunk) noexcept nogil:
    cdef Work *work = chunk.work
    cdef bint has_pairs = chunk.lanes.found & READABLE and (sums_pairs(&chunk) or has_straight_bytes(&chunk))
    cdef Layout layout
    if has_pairs:
        # The loops for bytes keep no values, so more lanes fit.
        layout = chunk.layout[0]
        layout.lanes = TILE if chunk.taps.counts[0] + chunk.taps.counts[1] <= 8 else TILE // 2
        layout.pitch, chunk.layout = layout.lanes + PITCH - TILE, &layout
    while chunk.start < chunk.lanes.n:
        chunk.count = min(chunk.layout.lanes, chunk.lanes.n - chunk.start)
        chunk.n = round_up(chunk.count, FLOATS)
        if chunk.by_taps:
            find_tap_offsets(&chunk)
        if has_pairs:
            sample_bytes(&chunk)
        elif work.setup.is_double:
            run_chunk(&chunk, &work.totals[0][0])
        else:
            run_chunk(&chunk, <float *>work.totals[0])
        chunk.start += chunk.count


cdef inline void run_chunk(const Chunk *chunk, real *totals) noexcept nogil:
    if chunk.work.setup.mode == SUM:
        sample(chunk, totals)
    elif chunk.work.setup.mode == VOTE:
        vote(chunk, <real *>chunk.work.values)
    elif chunk.work.setup.mode == TRANSPOSED:
        scatter(chunk, totals)
    else:
        differentiate(chunk, totals)
