"""Sets a Warp plan up for its tiles, and hands them each call's map."""

cimport cython
cimport numpy as cnp
from libc.math cimport round
from libc.string cimport memcpy

from ..._core.integers cimport Span, divide_up, magnitude, round_up
from ..._tables.borders cimport CONSTANT, EDGE, REFLECT, SYMMETRIC, WRAP, Border
from ..conv.arithmetic cimport F32, I16, U8, U16
from ..job cimport Job
from ..rows.convert cimport AWAY, TO_EVEN, Rounding, dtype_named, widen
from ..rows.copy cimport Copier, Strides, is_dense, plain_copier
from ..simd.simd cimport PADDING
from .border cimport Items
from .coordinates cimport PIECE, Filter, Line, Map, Sampling
from .interior cimport BLOCK, BYTE_PIXELS, FLOAT_PIXELS, GROUP, Loop, can_sum_pairs, write_shuffles
from .segments cimport Outer, Segment, Setup
from .tiles cimport TILE_ROWS, run_tiles

import numpy as np

cnp.import_array()

cdef dict BORDERS = {"edge": EDGE, "symmetric": SYMMETRIC, "reflect": REFLECT, "wrap": WRAP, "constant": CONSTANT}

cdef enum:
    # How far ahead the source is fetched into the cache.
    LEAD_ROWS = 8
    LEAD_PLANES = 3


@cython.final
cdef class Warping(Job):
    """A unit is a tile. The map comes with each call, which runs a copy of the job that is bound to it."""

    cdef Setup setup
    cdef Map map
    # Whose memory it points to.
    cdef object fill, operand, prepared

    def __init__(self, plan, cnp.ndarray source not None, cnp.ndarray target not None):
        cdef Sampling *params = &self.setup.params
        cdef Py_ssize_t k, axis, outputs = cnp.PyArray_SIZE(target)
        params.rank, params.taps, params.sharpness = len(plan.axes), plan.taps, plan.sharpness
        params.filter = <Filter><int>("b-spline", "cubic", "lanczos").index(plan.filter)
        params.fills_beyond = plan.beyond == "fill"
        for k, line in enumerate(plan.axes):
            axis = line.axis
            params.lines[k] = Line(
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
        for k in range(params.rank - 2):
            self.units *= params.lines[k].length
        cdef Line *across = &params.lines[params.rank - 1]
        self.setup.tiles_across = (across.start + across.length - 1) // PIECE - across.start // PIECE + 1
        self.setup.tiles_down = divide_up(params.lines[params.rank - 2].length, TILE_ROWS) if params.rank > 1 else 1
        self.units *= self.setup.tiles_across * self.setup.tiles_down
        self.setup.last_start = <Py_ssize_t>1 << 62
        if self.setup.copies:
            self.choose_copied_runs()
        else:
            self.choose_runs()
        self.reserve(sizeof(Segment))
        self.nanoseconds = outputs * (<double>params.taps) ** params.rank * (0.15 if self.setup.has_runs else 1)

    cdef void describe_items(self, plan, cnp.ndarray source, cnp.ndarray target) except *:
        cdef Items *items = &self.setup.items
        cdef Line *across = &self.setup.params.lines[self.setup.params.rank - 1]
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
            self.setup.copying = plain_copier(
                items.channels, items.source_size, Strides(1, items.source_stride),
                Strides(across.target_stride, items.target_stride), items.swaps_target,
            )
            self.setup.filling = plain_copier(
                items.channels, items.source_size, Strides(0, items.source_size), self.setup.copying.target,
                items.swaps_target,
            )
            return
        items.source, items.result = dtype_named(plan.source_dtype), dtype_named(plan.dtype)
        self.setup.levels = <double *>self.allocate(items.channels * sizeof(double) + PADDING)
        widen(<char *><bytes>plan.fill, items.source, self.setup.levels, items.channels)
        self.setup.is_dense = across.target_stride == items.result_size and not items.swaps_target
        items.rounding = Rounding(AWAY if plan.rounding == "away" else TO_EVEN, True)
        items.has_alpha, items.min_alpha = plan.alpha is not None, plan.alpha.least if plan.alpha else 0
        self.setup.params.rounds_weights = (
            items.source == items.result == U8 and items.rounding.rule == TO_EVEN and plan.taps in (2, 4)
            and not (items.has_alpha or self.setup.is_double)
        )
        self.setup.copying = plain_copier(
            1, items.result_size, Strides(items.result_size, 0), Strides(across.target_stride, 0), items.swaps_target
        )

    cdef void choose_runs(self) noexcept:
        cdef Setup *setup = &self.setup
        cdef Items *items = &setup.items
        cdef Line *across = &setup.params.lines[setup.params.rank - 1]
        cdef Py_ssize_t size = items.source_size, spacing = across.source_stride // size, taps = setup.params.taps
        if setup.is_double or items.has_alpha or items.swaps_source or not 2 <= setup.params.rank <= 3:
            return
        if items.source not in (U8, U16, I16, F32) or not 0 < spacing <= GROUP or across.source_stride % size:
            return
        cdef int group = items.channels if items.source_stride == size and items.channels <= spacing else 1
        setup.loop = Loop(items.source, taps, spacing, group, setup.params.rank == 3, False)
        self.allow_runs((taps - 1) * across.source_stride + group * size, group)
        if is_dense(Strides(across.target_stride, items.target_stride), group, items.result_size):
            if items.result == U8 and items.rounding.rule == TO_EVEN:
                setup.form = BYTE_PIXELS
            elif items.result == F32 and not items.swaps_target:
                setup.form = FLOAT_PIXELS
        setup.loop.sums_pairs = setup.form == BYTE_PIXELS and setup.params.rounds_weights and can_sum_pairs(setup.loop)

    cdef void choose_copied_runs(self) noexcept:
        cdef const Copier *copying = &self.setup.copying
        cdef bint is_one_lane = copying.channels == 1 and copying.item_size <= 4 and not copying.swaps_bytes
        if is_one_lane and copying.target.pixel == copying.item_size and 2 <= self.setup.params.rank <= 3:
            self.allow_runs(copying.item_size, copying.item_size)

    cdef void allow_runs(self, Py_ssize_t size, int channels) noexcept:
        """Of `size` bytes, which are loaded in whole blocks."""
        cdef Setup *setup = &self.setup
        cdef int k, taps = setup.params.taps
        setup.has_runs, setup.last_start = True, size - round_up(size, BLOCK)
        for k in range(setup.params.rank):
            setup.last_start += max(setup.params.lines[k].source_stride, 0) * (setup.params.lines[k].held - taps)
        write_shuffles(&setup.shuffles, taps, channels)

    cdef Job bind(self, tuple operands):
        cdef cnp.ndarray operand = <cnp.ndarray?>operands[0]
        cdef Warping call = Warping.__new__(Warping)
        cdef Py_ssize_t i, j, length, rank = self.setup.params.rank
        call.setup, call.map, call.prepared, call.operand = self.setup, self.map, self, operand
        call.units, call.scratch_size, call.nanoseconds = self.units, self.scratch_size, self.nanoseconds
        cdef bint fits = operand.ndim == (rank + 1 if self.map.size else 2) and operand.descr.isnative
        fits = fits and cnp.PyArray_ITEMSIZE(operand) == (self.map.size or 8) and operand.descr.kind == ord("f")
        for i in range(operand.ndim if fits else 0):
            length = self.setup.params.lines[i].length if i < rank else rank
            fits &= operand.shape[i] == (length if self.map.size else rank + 1)
        if not fits:
            raise ValueError("the plan is not valid: its map is not the call's")
        if self.map.size:
            call.map.positions = cnp.PyArray_BYTES(operand)
            for i in range(rank + 1):
                call.map.strides[i] = operand.strides[i]
                call.map.positions -= operand.strides[i] * self.setup.params.lines[i].start if i < rank else 0
        for i in range(0 if self.map.size else rank + 1):
            for j in range(rank + 1):
                memcpy(&call.map.matrix[i][j], cnp.PyArray_GETPTR2(operand, i, j), 8)
        call.setup.lead = lead_of(&call.setup.params, &call.map) if self.setup.has_runs else 0
        return call

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        run_tiles(&self.setup, &self.map, <Segment *>scratch, Span(begin, end), source, target)


cdef Py_ssize_t lead_of(const Sampling *params, const Map *map) noexcept nogil:
    """The bytes that the source moves on by, over some steps along the result's first axis. It is only a hint."""
    cdef Py_ssize_t k, lead = 0, steps = LEAD_PLANES if params.rank == 3 else LEAD_ROWS
    if map.size:
        return steps * params.lines[0].source_stride
    cdef double samples, divisor = map.matrix[params.rank][params.rank]
    for k in range(params.rank):
        samples = steps * map.matrix[k][0] / divisor
        lead += <Py_ssize_t>round(samples) * params.lines[k].source_stride if -100 < samples < 100 else 0
    return lead
