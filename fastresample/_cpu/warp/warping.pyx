"""Sets a Warp plan up for its tiles, and hands them each call's map."""

cimport cython
cimport numpy as cnp
from libc.string cimport memset

from ..._core.integers cimport Span, magnitude, round_up
from ..._core.layout cimport MAX_AXES
from ..._tables.borders cimport Border, border_names
from ..conv.arithmetic cimport F32, F64
from ..job cimport CACHE_LINE, Job
from ..rows.convert cimport AWAY, TO_EVEN, Rounding, dtype_named, widen
from ..rows.stages cimport nodata_of
from ..simd.simd cimport FLOATS, PADDING
from .coordinates cimport is_affine, taps_of
from .pixel_loops cimport write_shuffles
from .tap_values cimport capacity_for
from .tiles cimport run_units
from .warp_state cimport (
    BUFFERS, COPY, POSITION_GRADIENT, TILE, TILE_WIDTH, TRANSPOSED, VOTE, Field, Filter, Line, Mode, Outer, Setup, Taps,
    Work, max_varying_taps,
)

import numpy as np

cnp.import_array()

# These are in the order of their enums.
cdef tuple FILTERS = ("b-spline", "cubic", "lanczos"), MODES = ("sum", "vote", "transposed", "position_gradient")
cdef tuple BORDERS = border_names()
cdef dict MARGINS = {None: -1, "fill": 0, "half": 0.5}


cdef inline void require(bint condition) except *:
    if not condition:
        raise ValueError("the plan is not valid: its operands are not the call's")


@cython.final
cdef class Warping(Job):
    """The map comes with each call, which runs a copy of the job that is bound to it."""

    cdef Setup setup
    cdef object plan
    # The gradient of the result, if that is an operand.
    cdef char *result_gradient
    # The job points to the memory of these.
    cdef object fill, operands, prepared

    def __init__(self, plan, cnp.ndarray source not None, cnp.ndarray target not None):
        cdef Setup *setup = &self.setup
        cdef Py_ssize_t k, axis
        self.plan, setup.mode = plan, COPY if plan.working is None else <Mode><int>MODES.index(plan.mode)
        if setup.mode == TRANSPOSED:
            source, target = target, source
        setup.rank, setup.taps, setup.sharpness = len(plan.axes), plan.taps, plan.sharpness
        setup.filter, setup.has_horizon = <Filter><int>FILTERS.index(plan.filter), plan.has_horizon
        setup.max_steps, setup.is_blurred, setup.is_stack = plan.max_steps, plan.is_blurred, plan.stack_axis is not None
        for k, line in enumerate(plan.axes):
            axis, (scale, shift) = line.axis, line.normalised or (-1, 0)
            setup.lines[k] = Line(
                line.low, line.n, <Border><int>BORDERS.index(line.border),
                MARGINS[plan.beyond if line.border else "half"], line.first_held, source.shape[axis],
                source.strides[axis], line.start, target.shape[axis], line.m, target.strides[axis],
                target.strides[axis], scale, shift,
            )
        setup.channels = Outer(1, cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(target), 0)
        setup.component_stride = target.strides[0]
        if plan.channel_axis is not None:
            setup.channels = outer_of(source, target, plan.channel_axis)
        for axis in self.outer_axes(source.ndim):
            setup.outer[setup.outer_count], setup.outer_count = outer_of(source, target, axis), setup.outer_count + 1
        self.describe_items(plan, source, target)
        self.cut_tiles()

    cdef list outer_axes(self, Py_ssize_t rank):
        taken = [self.plan.channel_axis, *[line.axis for line in self.plan.axes]]
        return [axis for axis in range(self.setup.mode == POSITION_GRADIENT, rank) if axis not in taken]

    cdef void describe_items(self, plan, cnp.ndarray source, cnp.ndarray target) except *:
        cdef Setup *setup = &self.setup
        setup.source_size, setup.result_size = cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(target)
        setup.swaps_source, setup.swaps_target = not source.descr.isnative, not target.descr.isnative
        self.fill = np.frombuffer(plan.fill, source.descr.newbyteorder("=")).astype(source.descr)
        setup.fill = cnp.PyArray_BYTES(self.fill)
        write_shuffles(setup)
        if setup.mode == COPY:
            setup.swaps_target ^= setup.swaps_source
            return
        setup.source, setup.result = dtype_named(plan.source_dtype), dtype_named(plan.dtype)
        setup.is_double, setup.is_signed = plan.working == "float64", plan.source_dtype.startswith("int")
        if setup.mode == TRANSPOSED:
            setup.source, setup.result = setup.result, setup.source
        elif setup.mode == VOTE and setup.source_size >= 4:
            # Such ids are gathered as bits, since floats would not hold them.
            setup.source = F64 if setup.is_double else F32
        setup.levels = <double *>self.allocate(setup.channels.length * sizeof(double) + PADDING)
        widen(<char *><bytes>plan.fill, setup.source, setup.levels, setup.channels.length)
        setup.rounding = Rounding(AWAY if plan.rounding == "away" else TO_EVEN, True)
        setup.has_alpha, setup.min_alpha = plan.alpha is not None, plan.alpha.least if plan.alpha else 0
        if plan.nodata is not None:
            setup.has_nodata, setup.skips_samples, setup.nodata = True, plan.skips_samples, nodata_of(plan.nodata)

    cdef void cut_tiles(self) noexcept:
        """A tile's rows follow the target's innermost axis, unless that is too short to fill vectors."""
        cdef Setup *setup = &self.setup
        cdef const Line *lines = setup.lines
        cdef Py_ssize_t k, planes = 1
        setup.lane_axis = innermost(setup, -1)
        setup.row_axis = innermost(setup, setup.lane_axis)
        cdef const Line *line = &lines[setup.lane_axis]
        setup.tiles_across = (line.start + line.length - 1) // TILE_WIDTH - line.start // TILE_WIDTH + 1
        setup.tile_rows = setup.tiles_down = 1
        if setup.row_axis >= 0:
            while 2 * setup.tile_rows * round_up(min(line.length, <Py_ssize_t>TILE_WIDTH), FLOATS) <= TILE:
                setup.tile_rows *= 2
            line = &lines[setup.row_axis]
            setup.tiles_down = (line.start + line.length - 1) // setup.tile_rows - line.start // setup.tile_rows + 1
        setup.tiles = setup.tiles_across * setup.tiles_down
        for k in range(setup.rank):
            setup.tiles *= 1 if k == setup.lane_axis or k == setup.row_axis else lines[k].length
        for k in range(setup.is_stack if setup.mode == POSITION_GRADIENT else setup.outer_count):
            if not (setup.mode == TRANSPOSED and setup.is_stack and k == 0 and not setup.outer[0].source_stride):
                planes *= setup.outer[k].length
        self.units = planes * (setup.channels.length if setup.mode == TRANSPOSED else setup.tiles)

    cdef Job bind(self, tuple operands):
        cdef Warping call = Warping.__new__(Warping)
        cdef Setup *setup = &call.setup
        cdef cnp.ndarray operand = <cnp.ndarray?>operands[0]
        cdef Py_ssize_t k, side = self.setup.rank + 1
        cdef Py_ssize_t entries = self.setup.outer[0].length if self.setup.is_stack else 1
        call.setup, call.prepared, call.operands, call.units = self.setup, self, operands, self.units
        if setup.mode == POSITION_GRADIENT:
            self.take_gradient(call, operands[len(operands) - 1])
        if self.plan.map in ("affine", "perspective"):
            require(cnp.PyArray_ISCARRAY_RO(operand) and cnp.PyArray_TYPE(operand) == cnp.NPY_FLOAT64)
            require(cnp.PyArray_SIZE(operand) == side * side * (entries if operand.ndim == 3 else 1))
            setup.matrices, setup.matrix_stride = <double *>operand.data, side * side * (operand.ndim == 3)
        else:
            setup.positions = field_of(operand, setup.rank, entries)
            for k in range(setup.rank):
                side = hold_positions(setup, k)
                setup.positions.data -= side * setup.positions.strides[k]
        if self.plan.is_displaced:
            setup.displacement = field_of(operands[1], setup.rank, entries)
        call.nanoseconds = (
            call.count_taps(entries if setup.matrix_stride else 1) * (0.15 if setup.mode != VOTE else 0.5)
        )
        for k in range(setup.rank):
            call.nanoseconds *= setup.lines[k].length
        for k in range(-1, setup.outer_count):
            call.nanoseconds *= setup.channels.length if k < 0 else setup.outer[k].length
        setup.capacity = round_up(capacity_for(setup), 512) + CACHE_LINE // 2 + 8
        call.scratch_size = round_up(sizeof(Work), CACHE_LINE) + BUFFERS * 8 * setup.capacity
        return call

    cdef double count_taps(self, Py_ssize_t matrices) noexcept:
        """Sets `max_taps`, and returns about the mean number of an output's taps."""
        cdef Setup *setup = &self.setup
        cdef double[9] inverse
        cdef double product, total = 0
        cdef const double *matrix
        cdef Py_ssize_t entry, k, most = setup.taps
        cdef bint is_constant
        cdef Taps taps
        setup.max_taps = 1 << 20
        for entry in range(matrices):
            matrix = setup.matrices + entry * setup.matrix_stride if setup.matrices else NULL
            is_constant = matrix and is_affine(matrix, setup.rank)
            taps, product = taps_of(setup, matrix if is_constant else NULL, inverse), 1
            for k in range(setup.rank):
                most, product = max(most, taps.counts[k]), product * taps.counts[k]
            if setup.max_steps[1] > 1 and not is_constant:
                most, product = max(most, max_varying_taps(setup)), product * 8
            total += product
        setup.max_taps = most
        return total / matrices

    cdef void take_gradient(self, Warping call, cnp.ndarray gradient) except *:
        """Makes the result's gradient the target that is read. It lacks the plan's first axis."""
        cdef Setup *setup = &call.setup
        cdef Py_ssize_t k, axis
        cdef cnp.npy_intp[MAX_AXES] strides
        shape = list(self.plan.source_shape)
        for k, line in enumerate(self.plan.axes):
            shape[line.axis] = setup.lines[k].length
        if setup.is_stack:
            shape[self.plan.stack_axis] = setup.outer[0].length
        require((1, *(<object>gradient).shape) == tuple(shape) and gradient.descr == np.dtype(self.plan.dtype))
        memset(strides, 0, sizeof(strides))
        for k in range(gradient.ndim):
            strides[k + 1] = gradient.strides[k]
        for k, line in enumerate(self.plan.axes):
            setup.lines[k].target_stride = strides[<int>line.axis]
        for k, axis in enumerate(self.outer_axes(len(shape))):
            setup.outer[k].target_stride = strides[axis]
        setup.channels.target_stride, call.result_gradient = strides[<int>(self.plan.channel_axis or 0)], gradient.data

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        if self.setup.mode == TRANSPOSED:
            run_units(&self.setup, scratch, Span(begin, end), target, source, source)
        else:
            run_units(
                &self.setup, scratch, Span(begin, end), source,
                self.result_gradient if self.result_gradient else target, target
            )


cdef Outer outer_of(cnp.ndarray source, cnp.ndarray target, Py_ssize_t axis) noexcept:
    """An axis of length 1 serves every entry of the other array's."""
    cdef Py_ssize_t stride = source.strides[axis] if source.shape[axis] > 1 else 0
    return Outer(max(source.shape[axis], target.shape[axis]), stride, target.strides[axis], target.strides[axis])


cdef int innermost(const Setup *setup, int other) noexcept:
    cdef double cost, least = 1e300
    cdef int k, best = -1
    for k in range(setup.rank - 1, -1, -1):
        cost = (
            magnitude(setup.lines[k].target_stride) * (1e20 / setup.lines[k].length if setup.lines[k].length < 6 else 1)
        )
        if k != other and cost < least:
            best, least = k, cost
    return best


cdef Field field_of(cnp.ndarray array, int rank, Py_ssize_t entries) except *:
    cdef int k, first = array.ndim - rank - 1
    cdef Field field
    require(array.descr.isnative and cnp.PyArray_TYPE(array) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64))
    require(cnp.PyArray_SIZE(array) > 0)
    require((first == 0 or (first == 1 and array.shape[0] == entries)) and array.shape[array.ndim - 1] == rank)
    field.data, field.size, field.entry_stride = array.data, cnp.PyArray_ITEMSIZE(array), array.strides[0] * first
    for k in range(rank):
        field.strides[k], field.lengths[k] = array.strides[first + k], array.shape[first + k]
    field.strides[rank] = array.strides[first + rank]
    return field


cdef Py_ssize_t hold_positions(const Setup *setup, int axis) except -1:
    """Returns the first output that the positions hold on an axis. Antialiasing needs the outputs' neighbours too."""
    cdef const Line *line = &setup.lines[axis]
    cdef Py_ssize_t halo = setup.max_steps[1] > 1, first = max(line.start - halo, 0)
    require(
        setup.positions.lengths[axis] == line.start + line.length + halo * (line.start + line.length < line.m) - first
    )
    return first
