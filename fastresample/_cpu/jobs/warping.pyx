"""Runs a Warp plan in tiles. Each piece of a row is located and then sampled by runs; stragglers wait in a queue."""

cimport cython
cimport numpy as cnp
from libc.math cimport round
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport divide_up, magnitude
from ..._tables.borders cimport CONSTANT, EDGE, REFLECT, SYMMETRIC, WRAP, Border
from ..job cimport Job
from ..kernels.arithmetic cimport F32, I16, U8, U16
from ..kernels.convert cimport AWAY, TO_EVEN, Rounding, kind_named, narrow, real, widen
from ..kernels.gather cimport Gather, Strides, copy_items, is_dense, plain_gather
from ..kernels.locating cimport (
    MOST_RANK, PIECE, PITCH, Beyond, Filter, Line, Map, Sampling, fold, positions_of, settle, settle_inside,
    split_steps, start_of, steps_along, weigh_last_axis, weigh_taps,
)
from ..kernels.pieces cimport (
    FILLED, READABLE, STRAGGLING, Clearance, Outer, Piece, Setup, clearance_of, sort_outputs, steps_inside,
)
from ..kernels.runs cimport BLOCK, GROUP, Loop, Runs, can_sum_pairs, sample_any, write_shuffles
from ..kernels.stragglers cimport Items, copy_sized, offset_of, sample_queue
from ..simd.simd cimport FLOATS, PADDING, v_any, v_load

import numpy as np

cnp.import_array()

cdef dict BORDERS = {"edge": EDGE, "symmetric": SYMMETRIC, "reflect": REFLECT, "wrap": WRAP, "constant": CONSTANT}

cdef enum:
    # A tile's source is then about as compact, whichever way it is turned.
    TILE_ROWS = 32
    # How far ahead the source is fetched into the cache.
    LEAD_ROWS = 8
    LEAD_PLANES = 2


@cython.final
cdef class Warping(Job):
    """A unit is a tile. The map comes with each call, which runs a copy of the job."""

    cdef Setup setup
    cdef Map map
    # Whose memory it points to.
    cdef object fill, operand, prepared

    def __init__(self, plan, cnp.ndarray source not None, cnp.ndarray target not None):
        cdef Sampling *how = &self.setup.how
        cdef Py_ssize_t k, axis, outputs = cnp.PyArray_SIZE(target)
        how.rank, how.taps, how.sharpness = len(plan.axes), plan.taps, plan.sharpness
        how.filter = <Filter><int>("b-spline", "cubic", "lanczos").index(plan.filter)
        how.beyond = <Beyond><int>(None, "fill", "wrap").index(plan.beyond)
        for k, line in enumerate(plan.axes):
            axis = line.axis
            how.lines[k] = Line(
                line.low, line.n, <Border><int>BORDERS[line.border], line.first_held, source.shape[axis],
                source.strides[axis], line.start, target.shape[axis], target.strides[axis],
            )
            self.setup.reach[k] = (1 << 28) // max(magnitude(source.strides[axis]), 1)
        self.map.divides, self.map.has_horizon = plan.map == "perspective", plan.has_horizon
        self.map.size = {"float32": 4, "float64": 8}.get(plan.map, 0)
        self.describe_items(plan, source, target)
        self.units = 1
        for axis in range(source.ndim):
            if axis != plan.channel_axis and all([axis != line.axis for line in plan.axes]):
                self.setup.outer[self.setup.outer_count] = Outer(
                    target.shape[axis], source.strides[axis], target.strides[axis]
                )
                self.setup.outer_count, self.units = self.setup.outer_count + 1, self.units * target.shape[axis]
        for k in range(how.rank - 2):
            self.units *= how.lines[k].length
        cdef Line *across = &how.lines[how.rank - 1]
        self.setup.tiles_across = (across.start + across.length - 1) // PIECE - across.start // PIECE + 1
        self.setup.tiles_down = divide_up(how.lines[how.rank - 2].length, TILE_ROWS) if how.rank > 1 else 1
        self.units *= self.setup.tiles_across * self.setup.tiles_down
        self.choose_runs()
        self.reserve(sizeof(Piece))
        self.nanoseconds = outputs * (<double>how.taps) ** how.rank * (0.15 if self.setup.has_runs else 1)

    cdef void describe_items(self, plan, cnp.ndarray source, cnp.ndarray target) except *:
        cdef Items *items = &self.setup.items
        cdef Line *across = &self.setup.how.lines[self.setup.how.rank - 1]
        cdef int axis = -1 if plan.channel_axis is None else plan.channel_axis
        items.source_size, items.result_size = cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(target)
        items.channels = source.shape[axis] if axis >= 0 else 1
        items.source_stride = source.strides[axis] if axis >= 0 else items.source_size
        items.target_stride = target.strides[axis] if axis >= 0 else items.result_size
        items.swaps_source, items.swaps_target = not source.descr.isnative, not target.descr.isnative
        self.fill = np.frombuffer(plan.fill, source.descr.newbyteorder("=")).astype(source.descr)
        items.fill = cnp.PyArray_BYTES(self.fill)
        self.setup.copies, self.setup.is_double = plan.working is None, plan.working == "float64"
        if self.setup.copies:
            items.swaps_target ^= items.swaps_source
            self.setup.copying = plain_gather(
                items.channels, items.source_size, Strides(1, items.source_stride),
                Strides(across.target_stride, items.target_stride), items.swaps_target,
            )
            self.setup.filling = plain_gather(
                items.channels, items.source_size, Strides(0, items.source_size), self.setup.copying.target,
                items.swaps_target,
            )
            return
        items.source, items.result = kind_named(plan.source_dtype), kind_named(plan.dtype)
        self.setup.levels = <double *>self.allocate(items.channels * sizeof(double) + PADDING)
        widen(<char *><bytes>plan.fill, items.source, self.setup.levels, items.channels)
        self.setup.is_dense = across.target_stride == items.result_size and not items.swaps_target
        items.rounding = Rounding(AWAY if plan.rounding == "away" else TO_EVEN, True)
        items.has_alpha, items.least_opacity = plan.alpha is not None, plan.alpha.least if plan.alpha else 0
        self.setup.how.rounds_weights = (
            items.source == items.result == U8 and items.rounding.rule == TO_EVEN and plan.taps in (2, 4)
            and not (items.has_alpha or self.setup.is_double)
        )
        self.setup.copying = plain_gather(
            1, items.result_size, Strides(items.result_size, 0), Strides(across.target_stride, 0), items.swaps_target
        )

    cdef void choose_runs(self) noexcept:
        cdef Setup *setup = &self.setup
        cdef Items *items = &setup.items
        cdef Line *across = &setup.how.lines[setup.how.rank - 1]
        cdef Py_ssize_t k, size = items.source_size, spacing = across.source_stride // size, taps = setup.how.taps
        setup.last_start = <Py_ssize_t>1 << 62
        if setup.copies or setup.is_double or items.has_alpha or items.swaps_source or not 2 <= setup.how.rank <= 3:
            return
        if items.source not in (U8, U16, I16, F32) or not 0 < spacing <= GROUP or across.source_stride % size:
            return
        cdef int group = items.channels if items.source_stride == size and items.channels <= spacing else 1
        setup.has_runs, setup.loop = True, Loop(items.source, taps, spacing, group, setup.how.rank == 3, False)
        setup.last_start = group * size - divide_up(((taps - 1) * spacing + group) * size, BLOCK) * BLOCK
        for k in range(setup.how.rank):
            setup.last_start += max(setup.how.lines[k].source_stride, 0) * (setup.how.lines[k].held - taps)
        setup.last_start += (taps - 1) * across.source_stride
        setup.makes_pixels = items.source == items.result == U8 and items.rounding.rule == TO_EVEN
        setup.makes_pixels &= is_dense(Strides(across.target_stride, items.target_stride), group, 1)
        setup.loop.sums_pairs = setup.makes_pixels and setup.how.rounds_weights and can_sum_pairs(setup.loop)
        setup.runs_finish = setup.makes_pixels or (items.result == F32 and group == 1 and setup.is_dense)
        write_shuffles(&setup.shuffles, taps, group)

    def __call__(self, source, target, threads, cnp.ndarray operand not None):
        cdef Warping call = Warping.__new__(Warping)
        cdef Py_ssize_t i, j, length, rank = self.setup.how.rank
        call.setup, call.map, call.prepared, call.operand = self.setup, self.map, self, operand
        call.units, call.scratch_size, call.nanoseconds = self.units, self.scratch_size, self.nanoseconds
        cdef bint fits = operand.ndim == (rank + 1 if self.map.size else 2) and operand.descr.isnative
        fits = fits and cnp.PyArray_ITEMSIZE(operand) == (self.map.size or 8) and operand.descr.kind == ord("f")
        for i in range(operand.ndim if fits else 0):
            length = self.setup.how.lines[i].length if i < rank else rank
            fits &= operand.shape[i] == (length if self.map.size else rank + 1)
        if not fits:
            raise ValueError("the plan is not valid: its map is not the call's")
        if self.map.size:
            call.map.positions = cnp.PyArray_BYTES(operand)
            for i in range(rank + 1):
                call.map.strides[i] = operand.strides[i]
                call.map.positions -= operand.strides[i] * self.setup.how.lines[i].start if i < rank else 0
        for i in range(0 if self.map.size else rank + 1):
            for j in range(rank + 1):
                memcpy(&call.map.matrix[i][j], cnp.PyArray_GETPTR2(operand, i, j), 8)
        call.setup.lead = lead_of(&call.setup.how, &call.map) if self.setup.has_runs else 0
        Job.__call__(call, source, target, threads)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Piece *piece = <Piece *>scratch
        cdef Setup *setup = &self.setup
        cdef Py_ssize_t unit, x
        cdef int k, rank = setup.how.rank
        # Lanes past a piece's end are worked on too.
        memset(piece.offsets, 0, sizeof(piece.offsets))
        memset(piece.results, 0, sizeof(piece.results))
        for k in range(min(rank, 3)):
            memset(piece.fraction[k], 0, PITCH * sizeof(float))
            memset(piece.weights[k], 0, 0 if setup.how.taps == 2 else setup.how.taps * PITCH * sizeof(float))
        memset(piece.step_offsets, 0, sizeof(piece.step_offsets))
        for k in range(0 if self.map.size or self.map.divides else rank):
            if setup.is_double:
                split_steps(self.map.matrix[k][rank - 1], piece.step_wholes[k], piece.step_parts[k])
            else:
                split_steps(self.map.matrix[k][rank - 1], piece.step_wholes[k], <float *>piece.step_parts[k])
            for x in range(PIECE):
                piece.step_offsets[x] += <uint32_t>piece.step_wholes[k][x] * <uint32_t>setup.how.lines[k].source_stride
        piece.queue.count = 0
        if setup.has_runs:
            point_runs(setup, piece)
        for unit in range(begin, end):
            run_tile(setup, &self.map, piece, unit, source, target)


cdef Py_ssize_t lead_of(const Sampling *how, const Map *map) noexcept nogil:
    """The bytes that the source moves on by, over some steps along the result's first axis. It is only a hint."""
    cdef Py_ssize_t k, lead = 0, steps = LEAD_PLANES if how.rank == 3 else LEAD_ROWS
    if map.size:
        return steps * how.lines[0].source_stride
    cdef double samples, divisor = map.matrix[how.rank][how.rank]
    for k in range(how.rank):
        samples = steps * map.matrix[k][0] / divisor
        lead += <Py_ssize_t>round(samples) * how.lines[k].source_stride if -100 < samples < 100 else 0
    return lead


cdef void point_runs(Setup *setup, Piece *piece) noexcept nogil:
    """Sets what is the same for every piece."""
    cdef Py_ssize_t k, rank = setup.how.rank
    cdef const float *weights[3]
    for k in range(rank):
        weights[k] = <float *>(&piece.fraction[k][0] if setup.how.taps == 2 else &piece.weights[k][0])
    piece.runs = Runs(
        NULL, &piece.offsets[0], weights[rank - 1], weights[rank - 2], weights[0],
        setup.how.lines[rank - 2].source_stride, setup.how.lines[0].source_stride, setup.lead, NULL, NULL, NULL,
        setup.makes_pixels, &setup.shuffles,
    )


cdef void run_tile(
    Setup *setup, const Map *map, Piece *piece, Py_ssize_t unit, const char *source, char *target
) noexcept nogil:
    cdef Py_ssize_t[MOST_RANK] at
    cdef int k, rank = setup.how.rank
    cdef const Line *lines = setup.how.lines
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


cdef void empty_queue(Setup *setup, Piece *piece, const char *source) noexcept nogil:
    if piece.queue.count and setup.is_double:
        sample_queue(&setup.how, &setup.items, &piece.queue, source, <double>setup.items.least_opacity)
    elif piece.queue.count:
        sample_queue(&setup.how, &setup.items, &piece.queue, source, <float>setup.items.least_opacity)


cdef void run_piece(
    Setup *setup, const Map *map, const Clearance *clear, Piece *piece, const Py_ssize_t *at, int skipped, int n,
    const char *source, char *target, real *results,
) noexcept nogil:
    cdef Py_ssize_t anchor = 0
    cdef int found = READABLE, rank = setup.how.rank
    cdef bint is_clear = real is float and clear.exists and (
        steps_inside(setup, map, clear, piece, at, skipped, n, &anchor, 2) if rank == 2
        else steps_inside(setup, map, clear, piece, at, skipped, n, &anchor, 3)
    )
    if not is_clear:
        locate(&setup.how, map, piece, at, skipped, n, results)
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
            locate(&setup.how, map, piece, at, skipped, n, results)
        queue_stragglers(setup, piece, n, source, target, results)


cdef void queue_stragglers(
    Setup *setup, Piece *piece, int n, const char *source, char *target, real *working
) noexcept nogil:
    cdef Py_ssize_t k, x, start, rank = setup.how.rank
    for start in range(divide_up(n, FLOATS)):
        start *= FLOATS
        for x in range(start, min(start + FLOATS, n) if v_any(v_load(&piece.straggling[start])) else start):
            if not piece.straggling[x]:
                continue
            piece.queue.targets[piece.queue.count] = target + x * setup.how.lines[rank - 1].target_stride
            for k in range(rank):
                piece.queue.index[k][piece.queue.count] = piece.index[k][x]
                (<real *>piece.queue.fraction[k])[piece.queue.count] = (<real *>piece.fraction[k])[x]
            piece.queue.count += 1
            if piece.queue.count == PIECE:
                empty_queue(setup, piece, source)


cdef void locate(
    const Sampling *how, const Map *map, Piece *piece, const Py_ssize_t *at, int skipped, int n, real *working
) noexcept nogil:
    """Gives each output an index and a fraction on each axis. `working` only names their type."""
    cdef real *fraction
    cdef int k, rank = how.rank
    for k in range(rank):
        fraction = <real *>piece.fraction[k]
        if map.size or map.divides or not steps_along(
            how, &how.lines[k], start_of(map, k, rank, at), map.matrix[k][rank - 1], piece.step_wholes[k] + skipped,
            <real *>piece.step_parts[k] + skipped, piece.index[k], fraction, n,
        ):
            positions_of(map, k, rank, at, skipped, piece.positions, n)
            if settle_inside(how, &how.lines[k], piece.positions, piece.index[k], fraction, n):
                continue
            settle(how, &how.lines[k], piece.positions, piece.index[k], fraction, n)
        elif 0 <= min(piece.index[k][0], piece.index[k][n - 1]):
            if max(piece.index[k][0], piece.index[k][n - 1]) < how.lines[k].n - 1:
                continue
        fold(how, &how.lines[k], piece.index[k], fraction, n)


cdef void copy_piece(
    Setup *setup, Piece *piece, int n, int found, const char *source, Py_ssize_t anchor, char *target
) noexcept nogil:
    cdef const Items *items = &setup.items
    cdef Gather copying = setup.copying
    cdef Py_ssize_t c, k, start, x = 0
    cdef const char *pixel
    if found & READABLE:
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
            for k in range(setup.how.rank):
                pixel += offset_of(&setup.how.lines[k], piece.index[k][x])
            for c in range(items.channels):
                copy_sized(
                    target + x * copying.target.pixel + c * items.target_stride, pixel + c * items.source_stride,
                    items.source_size, items.swaps_target,
                )


cdef void fill_piece(Setup *setup, Piece *piece, int n, char *target, real *row) noexcept nogil:
    cdef Py_ssize_t channel, x
    for channel in range(setup.items.channels):
        for x in range(n):
            row[x] = setup.levels[channel]
        store_row(setup, piece, row, n, target + channel * setup.items.target_stride)


cdef void store_row(Setup *setup, Piece *piece, real *row, int n, char *target) noexcept nogil:
    cdef const Items *items = &setup.items
    if setup.is_dense and not <size_t>target & items.result_size - 1:
        narrow(row, target, items.result, n, items.rounding)
    else:
        narrow(row, piece.stored, items.result, n, items.rounding)
        copy_items(&setup.copying, piece.stored, target, n)


cdef void weigh_piece(Setup *setup, Piece *piece, int n) noexcept nogil:
    """Gives runs their weights. Those that sum pairs round the last axis's as they go."""
    cdef const Sampling *how = &setup.how
    cdef int k
    for k in range(how.rank):
        if k == how.rank - 1 and not setup.loop.sums_pairs:
            weigh_last_axis(how, <float *>piece.fraction[k], <float *>piece.weights[k], n)
        elif how.taps != 2:
            weigh_taps(how, <float *>piece.fraction[k], <float *>piece.weights[k], n)


cdef inline int sample_piece(
    Setup *setup, Piece *piece, int n, int found, const char *source, char *target
) noexcept nogil:
    """Writes every output, rightly unless it straggles. It adds to `found` if it marks more of those."""
    cdef const Items *items = &setup.items
    cdef Runs *runs = &piece.runs
    cdef Py_ssize_t c, channel = 0, group = setup.loop.channels
    cdef bint is_direct = setup.runs_finish and n % FLOATS == 0
    if setup.how.taps != 2 or setup.how.rounds_weights != setup.loop.sums_pairs:
        weigh_piece(setup, piece, n)
    runs.filled = &piece.filled[0] if found & FILLED else NULL
    while channel < items.channels:
        runs.source, runs.levels = source + channel * items.source_stride, setup.levels + channel
        runs.results = target if is_direct else <char *>piece.results
        if sample_inside(runs, n, &setup.loop):
            found = mark_nans(piece, group, n, found)
        if setup.runs_finish and not is_direct:
            memcpy(target, piece.results, n * group * items.result_size)
        for c in range(0 if setup.runs_finish else group):
            store_row(setup, piece, <float *>piece.results + c * PITCH, n, target + c * items.target_stride)
        channel, target = channel + group, target + group * items.target_stride
    return found


cdef int mark_nans(Piece *piece, int channels, int n, int found) noexcept nogil:
    """Runs weigh every tap, so a NaN may have come from one that has no weight."""
    cdef Py_ssize_t c, x
    cdef float value
    if not found & STRAGGLING:
        memset(piece.straggling, 0, sizeof(piece.straggling))
    for c in range(channels):
        for x in range(n):
            memcpy(&value, piece.runs.results + 4 * (c * PITCH + x), 4)
            piece.straggling[x] |= value != value and not (found & FILLED and piece.filled[x])
    return found | STRAGGLING


cdef bint sample_inside(const Runs *runs, Py_ssize_t n, const Loop *loop) noexcept nogil:
    return sample_any(runs, n, loop[0])
