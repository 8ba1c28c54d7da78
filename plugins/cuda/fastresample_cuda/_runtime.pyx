# distutils: language = c++
# cython: language_level=3, auto_pickle=False
"""Hands a plan to the planner in csrc/, and runs the programs that come of it."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.string cimport memset
from libcpp.map cimport map
from libcpp.memory cimport unique_ptr
from libcpp.utility cimport pair

import numpy as np

from fastresample.plan import Argmax, DeviceFilter, Resample, Select, Vote, Warp


cdef dict numbered(str names):
    return {name: number for number, name in enumerate(names.split())}


# In the order of the enums in launch.h.
cdef dict TYPES = numbered("uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64")
cdef dict ROUNDINGS = numbered("even away up zero"), SUMMATIONS = numbered("fused plain joint")
cdef list KERNELS = "tiled direct select walk shrink fir vote best".split()
# In the order of the enums in kernels/warping.h.
cdef dict BORDERS = numbered("edge symmetric reflect wrap constant None"), FILTERS = numbered("b-spline cubic lanczos")
cdef dict MODES = numbered("sum vote transposed position_gradient")
# The 1e-9 forgives a position's rounding errors.
cdef dict MARGINS = {None: INFINITY, "fill": 1e-9, "half": 0.5 + 1e-9}
cdef Hardware LARGE_GPU


def unavailable():
    return find_fault().decode() or None


@cython.final
cdef class Job:
    """Arrays of one layout may differ in alignment, and so in how wide an access can be: each gets a program."""

    cdef Plan plan
    cdef View source, target
    cdef Hardware hardware
    cdef int ordinal
    cdef map[pair[int, int], unique_ptr[Program]] programs
    # What `plan` points into.
    cdef list arrays
    cdef readonly Py_ssize_t nbytes

    def __cinit__(self, plan, source, target, **hardware):
        self.arrays, self.ordinal = [], source.ordinal
        self.hardware = {**<object>LARGE_GPU, **hardware} if hardware else LARGE_GPU
        describe(source, self.source)
        describe(target, self.target)
        if isinstance(plan, Resample):
            self.read_resample(plan)
        elif isinstance(plan, Select):
            self.read_select(plan)
        elif isinstance(plan, Vote):
            self.plan.kind, self.plan.source_type, self.plan.tie = VOTING, TYPES[plan.dtype], plan.tie
            self.read_passes(plan.passes)
        elif isinstance(plan, Argmax):
            self.plan.class_axis = plan.axis
            self.read_resample(plan.scores)
        elif isinstance(plan, Warp):
            self.read_warp(plan)
        else:
            self.read_fir(plan)
        self.program_for(source.address, target.address)

    def __call__(self, source, target, threads, *given):
        """`given` is a warp's operands, or the addresses of filters."""
        cdef Operands operands
        operands.source, operands.target = source.address, target.address
        operands.stream, operands.target_stream = source.stream, target.stream
        operands.field_stream = operands.gradient_stream = operands.stream
        if self.plan.kind == WARPING:
            self.read_operands(given, operands)
        for k in range(self.plan.filters.size()):
            if self.plan.filters[k].is_on_device:
                operands.filters[k] = given[k]
                operands.filters[k] += <uintptr_t>self.plan.filters[k].view.address
        cdef Program *program = self.program_for(operands.source, operands.target)
        with nogil:
            program.run(operands)

    def launches(self, source, target):
        """What a call would queue, for tests and tuning."""
        cdef Program *program = self.program_for(source.address, target.address)
        cdef list described = [program.schedule.steps[k].launch for k in range(program.schedule.steps.size())]
        return [launch | {"kernel": KERNELS[launch["kernel"]]} for launch in described]

    cdef Program *program_for(self, uintptr_t source, uintptr_t target) except NULL:
        self.source.alignment, self.target.alignment = alignment_of(source), alignment_of(target)
        cdef unique_ptr[Program] *slot = &self.programs[pair[int, int](self.source.alignment, self.target.alignment)]
        if not slot.get():
            slot.reset(new Program(self.ordinal, schedule_for(self.plan, self.source, self.target, self.hardware)))
            self.nbytes += slot.get().schedule.tables.bytes.size()
        return slot.get()

    cdef FilterView hold(self, array) except *:
        """Where an array of one or two axes lies."""
        cdef Py_buffer buffer
        cdef FilterView view
        PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)
        view.address, view.rows, view.strides[0] = <char *>buffer.buf, buffer.shape[0], buffer.strides[0]
        view.columns, view.strides[1] = buffer.shape[1] if buffer.ndim > 1 else 1, buffer.strides[buffer.ndim - 1]
        PyBuffer_Release(&buffer)
        self.arrays.append(array)
        return view

    cdef Sweep *add_sweep(self, int axis, first) except NULL:
        self.plan.sweeps.resize(self.plan.sweeps.size() + 1)
        cdef Sweep *sweep = &self.plan.sweeps.back()
        sweep.axis, sweep.outputs = axis, self.target.shape[axis]
        sweep.first = <const int32_t *>self.hold(first).address
        return sweep

    cdef int read_select(self, plan) except -1:
        self.plan.kind = NEAREST
        for axis, index in plan.indices.items():
            self.add_sweep(axis, index)
        return 0

    cdef int read_passes(self, passes) except -1:
        for step in passes:
            taps = step.taps
            sweep, weights = self.add_sweep(step.axis, taps.first), self.hold(taps.weights)
            sweep.count = <const int32_t *>self.hold(taps.count).address
            sweep.weights, sweep.pitch, sweep.repeats_last = weights.address, weights.columns, step.repeats_last
            sweep.arithmetic.result.type, sweep.arithmetic.block = TYPES[step.result], step.block
            sweep.arithmetic.bias, sweep.arithmetic.shift = step.bias, step.shift
            sweep.arithmetic.product_shift = step.product_shift
        return 0

    cdef int read_resample(self, plan) except -1:
        cdef Plan *own = &self.plan
        own.kind, own.source_type, own.type = RESAMPLE, TYPES[plan.source_dtype], TYPES[plan.dtype]
        own.working, own.summation = TYPES[plan.working], SUMMATIONS[plan.summation]
        own.rounding, own.saturates, own.factors = ROUNDINGS[plan.rounding], plan.saturate, plan.factors
        self.read_passes(plan.passes)
        if plan.channel_axis is not None:
            own.channel_axis = plan.channel_axis
        if alpha := plan.alpha:
            own.has_alpha, own.least_opacity, own.by_reciprocal = True, alpha.least, alpha.by_reciprocal
        if light := plan.light:
            own.has_light, own.light.full, own.light.skips_opacity = True, light.full, light.opacity
            own.decode, own.encode = light.decode, light.encode
        self.read_nodata(plan)
        if plan.lookup is not None:
            own.lookup, own.lookup_item_size = self.hold(plan.lookup.tobytes()).address, plan.lookup.itemsize
        return 0

    cdef int read_nodata(self, plan) except -1:
        cdef Plan *own = &self.plan
        if nodata := plan.nodata:
            own.has_nodata = True
            own.nodata = NoData(
                nodata.value, nodata.low, nodata.high, nodata.below, nodata.above, nodata.least, 0, False,
                (nodata.integer or 0) & 0xFFFFFFFFFFFFFFFF,
            )
            if nodata.exact is not None:
                own.nodata.has_exact, own.nodata.exact_bits = True, np.array(nodata.exact, plan.dtype).view("u8").item()
        return 0

    cdef int read_warp(self, plan) except -1:
        cdef Warping *own = &self.plan.warping
        self.plan.kind, self.plan.fill = WARPING, memoryview(plan.fill).cast("b")
        own.mode, own.rounding = WARP_COPY if plan.working is None else MODES[plan.mode], ROUNDINGS[plan.rounding]
        own.rank, own.taps, own.filter, own.sharpness = len(plan.axes), plan.taps, FILTERS[plan.filter], plan.sharpness
        own.has_matrix, own.has_horizon = plan.map in ("affine", "perspective"), plan.has_horizon
        own.max_steps, own.is_blurred, own.is_displaced = plan.max_steps, plan.is_blurred, plan.is_displaced
        own.is_stack, own.is_double = plan.stack_axis is not None, plan.working == "float64"
        # The kernels do not count the position gradient's axis of coordinates.
        cdef int skipped = own.mode == POSITION_GRADIENT
        own.channel_axis = -1 if plan.channel_axis is None else plan.channel_axis - skipped
        if own.mode != WARP_COPY:
            own.source_type, self.plan.type = TYPES[plan.source_dtype], TYPES[plan.dtype]
        if plan.alpha:
            own.has_alpha, own.least_opacity = True, plan.alpha.least
        self.read_nodata(plan)
        own.has_nodata, own.skips_samples = self.plan.has_nodata, plan.skips_samples
        for k, line in enumerate(plan.axes):
            scale, shift = line.normalised or (-1, 0)
            own.axes[k] = WarpedAxis(
                line.low, line.n, line.first_held, line.start, line.m, line.axis - skipped, BORDERS[str(line.border)],
                MARGINS[plan.beyond if line.border else "half"], scale, shift,
            )
        return 0

    cdef int read_operands(self, tuple given, Operands &operands) except -1:
        """The caller's `given` keeps the matrices alive until they are queued."""
        cdef const Warping *warp = &self.plan.warping
        cdef const double[:, :, ::1] matrices
        memset(&operands.map, 0, sizeof(Map))
        if warp.has_matrix:
            matrices = given[0] if given[0].ndim == 3 else given[0][None]
            operands.matrices = &matrices[0, 0, 0]
            operands.map.matrix_stride = (warp.rank + 1) * (warp.rank + 1) if given[0].ndim == 3 else 0
        if warp.is_displaced or not warp.has_matrix:
            field = given[warp.has_matrix]
            operands.map.field = field_of("displacement" if warp.has_matrix else "positions", field, warp.rank)
            operands.field_stream = field.stream
        if warp.mode == POSITION_GRADIENT:
            gradient = given[-1]
            operands.map.gradient, operands.gradient_stream = aligned("the gradient", gradient), gradient.stream
            for k, stride in enumerate(gradient.strides):
                operands.map.gradient_strides[k] = stride
        return 0

    cdef int read_fir(self, plan) except -1:
        cdef Plan *own = &self.plan
        cdef Filter f
        own.kind, own.source_type, own.type = UPFIRDN, TYPES[plan.dtype], TYPES[plan.dtype]
        own.working = TYPES["float64" if plan.dtype == "float64" else "float32"]
        own.summation = FILTER_2D if len(plan.filters) == 1 else FUSED
        for given in plan.filters:
            f.is_on_device = isinstance(given, DeviceFilter)
            f.view = view_of(given) if f.is_on_device else self.hold(given)
            own.filters.push_back(f)
        for k, taps in enumerate([length for given in plan.filters for length in given.shape]):
            own.filtered_axes[k] = plan.axes[k]
            own.filtering[k] = Filtering(taps, plan.up[k], plan.down[k], plan.before[k])
        return 0


cdef const char *aligned(str name, array) except? NULL:
    steps = [stride for stride, length in zip(array.strides, array.shape) if length > 1]
    if any([value % array.itemsize for value in (array.address, *steps)]):
        raise ValueError(f"{name} has {array.itemsize}-byte items that are not aligned: give a copy of it")
    return <const char *><uintptr_t>array.address


cdef Field field_of(str name, array, int rank) except *:
    cdef Field field
    cdef int k, is_stack = len(array.shape) > rank + 1
    field.address, field.item_size = aligned(name, array), array.itemsize
    field.entry_stride, field.strides[rank] = array.strides[0] if is_stack else 0, array.strides[is_stack + rank]
    for k in range(rank):
        field.strides[k], field.lengths[k] = array.strides[is_stack + k], array.shape[is_stack + k]
    return field


cdef FilterView view_of(f) except *:
    """Its address counts from the one that each call brings."""
    cdef FilterView view
    view.address, view.type, view.gain = <const char *><int64_t>f.offset, TYPES[f.dtype], f.gain
    view.rows, view.columns = (*f.shape, 1)[:2]
    view.strides[0], view.strides[1] = (*f.strides, 0)[:2]
    return view


cdef int describe(array, View &view) except -1:
    view.shape, view.strides, view.itemsize = array.shape, array.strides, array.itemsize
    return 0


cdef int alignment_of(uintptr_t address) noexcept:
    address |= WIDEST_ACCESS
    return address & -address
