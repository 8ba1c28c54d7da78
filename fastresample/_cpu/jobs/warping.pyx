"""Runs a Warp plan in tiles. Each piece of a row is located and then sampled by runs; stragglers wait in a queue."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport divide_up
from ..._tables.borders cimport CONSTANT, EDGE, REFLECT, SYMMETRIC, WRAP, Border
from ..job cimport Job
from ..kernels.arithmetic cimport F32, I16, U8, U16
from ..kernels.convert cimport AWAY, TO_EVEN, Rounding, kind_named, narrow, real, widen
from ..kernels.gather cimport Gather, Strides, copy_items, is_dense, plain_gather
from ..kernels.locating cimport (
    MOST_RANK, PIECE, PITCH, Beyond, Filter, Line, Map, Sampling, fold, positions_of, settle, split_steps, start_of,
    steps_along, weigh_taps,
)
from ..kernels.pieces cimport FILLED, INSIDE, STRAGGLING, Outer, Piece, Setup, sort_outputs, steps_inside
from ..kernels.runs cimport BLOCK, GROUP, Runs, interleave_bytes, sample_any, write_byte_picks, write_interleaving
from ..kernels.stragglers cimport Items, copy_sized, offset_of, sample_queue
from ..simd.simd cimport FLOATS, PADDING

import numpy as np

cnp.import_array()

cdef dict BORDERS = {"edge": EDGE, "symmetric": SYMMETRIC, "reflect": REFLECT, "wrap": WRAP, "constant": CONSTANT}

cdef enum:
    # A tile's source is then about as compact, whichever way it is turned.
    TILE_ROWS = 32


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
        self.nanoseconds = outputs * (<double>how.taps) ** how.rank * (0.15 if self.setup.group else 1)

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
            return
        items.source, items.result = kind_named(plan.source_dtype), kind_named(plan.dtype)
        self.setup.levels = <double *>self.allocate(items.channels * sizeof(double) + PADDING)
        widen(<char *><bytes>plan.fill, items.source, self.setup.levels, items.channels)
        self.setup.is_dense = across.target_stride == items.result_size and not items.swaps_target
        items.rounding = Rounding(AWAY if plan.rounding == "away" else TO_EVEN, True)
        items.has_alpha, items.least_opacity = plan.alpha is not None, plan.alpha.least if plan.alpha else 0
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
        setup.spacing = spacing
        setup.group = items.channels if items.source_stride == size and items.channels <= spacing else 1
        setup.last_start = size - divide_up(((taps - 1) * spacing + setup.group) * size, BLOCK) * BLOCK
        setup.last_start += (setup.group - 1) * size
        for k in range(setup.how.rank):
            setup.last_start += max(setup.how.lines[k].source_stride, 0) * (setup.how.lines[k].held - taps)
        setup.last_start += (taps - 1) * across.source_stride
        setup.interleaves = items.result == U8 and items.rounding.rule == TO_EVEN and setup.group == items.channels > 1
        setup.interleaves &= is_dense(Strides(across.target_stride, items.target_stride), items.channels, 1)
        write_byte_picks(setup.byte_picks)
        write_interleaving(setup.interleaving, setup.group)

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
        for unit in range(begin, end):
            run_tile(setup, &self.map, piece, unit, source, target)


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
    for i in range(rows):
        if i:
            at[rank - 2], target = at[rank - 2] + 1, target + lines[rank - 2].target_stride
        if setup.is_double:
            run_piece(setup, map, piece, at, skipped, n, source, target, <double *>piece.results)
        else:
            run_piece(setup, map, piece, at, skipped, n, source, target, <float *>piece.results)
    empty_queue(setup, piece, source)


cdef void empty_queue(Setup *setup, Piece *piece, const char *source) noexcept nogil:
    if piece.queue.count and setup.is_double:
        sample_queue(&setup.how, &setup.items, &piece.queue, source, <double>setup.items.least_opacity)
    elif piece.queue.count:
        sample_queue(&setup.how, &setup.items, &piece.queue, source, <float>setup.items.least_opacity)


cdef void run_piece(
    Setup *setup, const Map *map, Piece *piece, const Py_ssize_t *at, int skipped, int n, const char *source,
    char *target, real *results,
) noexcept nogil:
    cdef const Sampling *how = &setup.how
    cdef Py_ssize_t k, x, anchor = 0, rank = how.rank
    cdef int states = 1 << INSIDE
    cdef bint is_clear = False
    if real is float:
        is_clear = steps_inside(setup, map, piece, at, skipped, n, &anchor)
    if not is_clear:
        locate(how, map, piece, at, skipped, n, results)
        states = sort_outputs(setup, piece, n, &anchor)
    if setup.copies:
        copy_piece(setup, piece, n, states, source, anchor, target)
        return
    if states != 1 << STRAGGLING:
        states |= sample_piece(setup, piece, n, states, source + anchor, target, results)
    if not states & 1 << STRAGGLING:
        return
    if is_clear:
        locate(how, map, piece, at, skipped, n, results)
    for x in range(n):
        if piece.states[x] == STRAGGLING:
            piece.queue.targets[piece.queue.count] = target + x * how.lines[rank - 1].target_stride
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
            settle(how, &how.lines[k], piece.positions, piece.index[k], fraction, n)
        elif 0 <= min(piece.index[k][0], piece.index[k][n - 1]):
            if max(piece.index[k][0], piece.index[k][n - 1]) < how.lines[k].n - 1:
                continue
        fold(how, &how.lines[k], piece.index[k], fraction, n)


cdef inline bint has_nan(const real *row, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t x
    cdef int32_t found = 0
    for x in range(n):
        found |= row[x] != row[x]
    return found


cdef void copy_piece(
    Setup *setup, Piece *piece, int n, int states, const char *source, Py_ssize_t anchor, char *target
) noexcept nogil:
    cdef const Items *items = &setup.items
    cdef Gather copying = setup.copying
    cdef Py_ssize_t c, step
    cdef const char *pixel
    cdef int k, x
    if states & 1 << INSIDE:
        copying.index = piece.offsets
        copy_items(&copying, source + anchor, target, n)
    for x in range(0 if states == 1 << INSIDE else n):
        if piece.states[x] == INSIDE:
            continue
        pixel, step = items.fill, items.source_size
        if piece.states[x] == STRAGGLING:
            pixel, step = source, items.source_stride
            for k in range(setup.how.rank):
                pixel += offset_of(&setup.how.lines[k], piece.index[k][x])
        for c in range(items.channels):
            copy_sized(
                target + x * copying.target.pixel + c * items.target_stride, pixel + c * step, items.source_size,
                items.swaps_target,
            )


cdef int sample_piece(
    Setup *setup, Piece *piece, int n, int states, const char *source, char *target, real *results
) noexcept nogil:
    """Writes every output, rightly if it is inside or filled. It gives the bit of a state that it has added."""
    cdef const Items *items = &setup.items
    cdef const Line *lines = setup.how.lines
    cdef Py_ssize_t c, k, x, first = 0, last = n, added = 0, rank = setup.how.rank, group = max(setup.group, 1)
    cdef Py_ssize_t channel = 0
    cdef int32_t *own = piece.states
    cdef real *row
    cdef real level, value
    cdef Runs runs
    cdef const float *weights[3]
    if states & 1 << INSIDE:
        while states != 1 << INSIDE and own[first] != INSIDE:
            first += 1
        while states != 1 << INSIDE and own[last - 1] != INSIDE:
            last -= 1
        for k in range(rank):
            weights[k] = <float *>(&piece.fraction[k][0] if setup.how.taps == 2 else &piece.weights[k][0])
            if setup.how.taps != 2:
                weigh_taps(&setup.how, <float *>piece.fraction[k], <float *>piece.weights[k], n)
        runs = Runs(
            source, &piece.offsets[0], weights[rank - 1], weights[rank - 2], weights[0], lines[rank - 2].source_stride,
            lines[0].source_stride, <float *>results, <char *>setup.byte_picks,
        )
    while channel < items.channels:
        if states & 1 << INSIDE:
            runs.source = source + channel * items.source_stride
            sample_inside(setup, runs, first - first % FLOATS, last)
        for c in range(group):
            row = results + c * PITCH
            # Runs weigh every tap, so a NaN may have come from one that has no weight.
            if states & 1 << INSIDE and items.source == F32 and has_nan(row, n):
                for x in range(n):
                    own[x] = INSIDE if states == 1 << INSIDE and not added else own[x]
                    own[x] = STRAGGLING if row[x] != row[x] and own[x] == INSIDE else own[x]
                added = 1 << STRAGGLING
            if states & 1 << FILLED:
                level = setup.levels[channel + c]
                for x in range(n):
                    value = row[x]
                    row[x] = level if own[x] == FILLED else value
            if setup.is_dense and <size_t>(target + (channel + c) * items.target_stride) % items.result_size == 0:
                narrow(row, target + (channel + c) * items.target_stride, items.result, n, items.rounding)
            elif not setup.interleaves:
                narrow(row, piece.stored, items.result, n, items.rounding)
                copy_items(&setup.copying, piece.stored, target + (channel + c) * items.target_stride, n)
        if setup.interleaves and group == 3:
            interleave_bytes(<float *>results, <char *>setup.interleaving, 3, piece.stored, n)
        elif setup.interleaves:
            interleave_bytes(<float *>results, <char *>setup.interleaving, group, piece.stored, n)
        if setup.interleaves:
            memcpy(target, piece.stored, n * group)
        channel += group
    return added


cdef void sample_inside(Setup *setup, Runs runs, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    sample_any(runs, first, last, setup.items.source, setup.how.taps, setup.spacing, setup.group, setup.how.rank == 3)
