"""Refuses a plan that would make a backend touch memory outside its arrays."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, uint32_t, uint64_t

from .._core.layout cimport MAX_AXES
from .._tables.taps cimport CompiledTaps, TapTable, compiled
from ..plan cimport Pass, Resample, Select

import math

from .._core.dtypes import FLOATS, INTEGERS, ITEM_SIZES
from .._core.limits import MAX_FACTOR, MAX_FILTER_TAPS, MAX_LENGTH
from ..plan import Argmax, DeviceFilter, Fir, Vote, Warp

cnp.import_array()

cdef dict _WEIGHT_TYPES = {"uint8": cnp.NPY_INT32, "float32": cnp.NPY_FLOAT32, "float64": cnp.NPY_FLOAT64}
cdef dict _ITEM_SIZES = ITEM_SIZES


cdef struct Shapes:
    Py_ssize_t rank
    Py_ssize_t[MAX_AXES] before, after
    # This has a bit for each axis that the plan has named so far.
    uint64_t named


cpdef check_plan(plan, source, target):
    cdef Shapes shapes
    cdef Py_ssize_t axis
    source_shape, shape = plan.source_shape, plan.shape
    _require(len(source_shape) == len(shape) <= MAX_AXES, "its two shapes differ in rank")
    shapes.rank, shapes.named = len(shape), 0
    sizes = _read_shape(source, source_shape, shapes.before), _read_shape(target, shape, shapes.after)
    if isinstance(plan, Resample):
        item_sizes = _check_resample(plan, &shapes)
    elif isinstance(plan, Select):
        item_sizes = _check_select(plan, &shapes)
    elif isinstance(plan, Vote):
        item_sizes = _check_vote(plan, &shapes)
    elif isinstance(plan, Warp):
        item_sizes = _check_warp(plan, &shapes, sizes[0])
    elif isinstance(plan, Argmax):
        item_sizes = _check_argmax(plan, &shapes)
    else:
        _require(isinstance(plan, Fir), "it is of no known kind")
        item_sizes = _check_fir(plan, &shapes)
    _require(sizes == item_sizes, "its types are not the arrays'")
    for axis in range(shapes.rank):
        is_kept = shapes.before[axis] == shapes.after[axis]
        _require(is_kept or shapes.named >> axis & 1, "an axis with no table changes its length")


cdef _read_shape(data, tuple shape, Py_ssize_t *lengths):
    """Checks the shape of `data`, copies it to `lengths`, and returns the size of an item."""
    cdef Py_ssize_t axis
    cdef bint is_array = cnp.PyArray_Check(data)
    cdef bint is_same = cnp.PyArray_NDIM(data) == len(shape) if is_array else data.shape == shape
    for axis in range(len(shape)):
        lengths[axis] = shape[axis]
        is_same = is_same and (not is_array or lengths[axis] == cnp.PyArray_DIM(data, axis))
    _require(is_same, "its shapes are not the arrays'")
    return cnp.PyArray_ITEMSIZE(data) if is_array else data.itemsize


cdef inline int _require(bint condition, str fault) except -1:
    if not condition:
        raise ValueError(f"the plan is not valid: {fault}")
    return 0


cdef Py_ssize_t _name_axis(Shapes *shapes, Py_ssize_t axis) except -1:
    _require(0 <= axis < shapes.rank, "it names an axis that the arrays lack")
    _require(max(shapes.before[axis], shapes.after[axis]) <= INT32_MAX, "an axis is too long")
    _require(not shapes.named >> axis & 1, "it names an axis twice")
    shapes.named |= <uint64_t>1 << axis
    return axis


cdef tuple _check_select(Select plan, Shapes *shapes):
    cdef Py_ssize_t axis, i
    cdef cnp.ndarray index
    cdef uint32_t last, signs = 0
    cdef const uint32_t *places
    for axis, index in plan.indices.items():
        _name_axis(shapes, axis)
        is_row = index is not None and index.ndim == 1 and index.shape[0] == shapes.after[axis]
        is_plain = is_row and cnp.PyArray_ISCARRAY_RO(index) and cnp.PyArray_TYPE(index) == cnp.NPY_INT32
        _require(is_plain, "indices must be contiguous int32, one for each output")
        places, last = <uint32_t *>cnp.PyArray_DATA(index), shapes.before[axis] - 1
        for i in range(shapes.after[axis]):
            signs |= places[i] | (last - places[i])
    _require(not signs >> 31, "an index lies outside the source")
    return plan.item_size, plan.item_size


cdef tuple _check_resample(Resample plan, Shapes *shapes):
    working, dtype, source_dtype, passes = plan.working, plan.dtype, plan.source_dtype, plan.passes
    alpha, light, nodata, lookup, channel_axis = plan.alpha, plan.light, plan.nodata, plan.lookup, plan.channel_axis
    cdef bint is_fixed = working == "uint8", is_joint = plan.summation == "joint"
    weight_type, written, result = _WEIGHT_TYPES.get(working), _ITEM_SIZES.get(dtype), None
    _require(weight_type is not None and written is not None, "a type is not known")
    cdef Pass step
    for step in passes:
        _check_taps(step, shapes, weight_type, is_joint)
        result = step.result
        _require(result in ("uint8", "int16", "int32") if is_fixed else result in _ITEM_SIZES, "bad result")
        _require(0 <= step.shift < 32 and 0 <= step.product_shift < 32 and step.block >= 0, "bad shift or block")
    if is_fixed:
        _require(source_dtype == dtype and dtype in ("uint8", "int8"), "fixed point is for 8 bits")
        _require(not light and not nodata, "fixed point has no light or nodata")
        _require(result != "int16", "fixed point cannot end in int16")
    _require(not is_joint or (len(passes) == 2 and not is_fixed), "joint needs 2 float passes")
    _require(not (nodata and alpha), "it has both nodata and alpha")
    if alpha or lookup is not None or (light and light.opacity) or channel_axis is not None:
        _require(channel_axis in range(shapes.rank) and not shapes.named >> <int>channel_axis & 1, "no channel axis")
    if lookup is not None:
        _require(dtype == "uint8" and lookup.shape == (shapes.after[channel_axis], 256), "bad lookup")
        written = lookup.itemsize
    return _ITEM_SIZES.get(source_dtype), written


cdef int _check_taps(Pass step, Shapes *shapes, int weight_type, bint is_joint) except -1:
    cdef Py_ssize_t axis = _name_axis(shapes, step.axis)
    cdef CompiledTaps taps = compiled(step.taps)
    step.taps = taps
    cdef const TapTable *table = &taps.table
    _require(table.outputs == shapes.after[axis], "a table needs a row for each output")
    _require(taps.number == weight_type, "weights are not of the working type")
    _require(0 <= table.min_count and table.max_count <= table.width, "a count lies outside its weights")
    _require(0 <= table.min_first and 0 <= table.max_stop <= shapes.before[axis], "a tap lies outside the source")
    _require(not step.repeats_last or (table.min_count > 0 and not is_joint), "no last sample to repeat")
    _require(step.repeats_last or not table.passes_counts, "a weight past its count is not zero")
    return 0


cdef tuple _check_vote(plan, Shapes *shapes):
    cdef Pass step
    _require(plan.dtype in INTEGERS and plan.tie > 0, "a vote needs integers and a margin")
    for step in plan.passes:
        _check_taps(step, shapes, cnp.NPY_FLOAT64, False)
        weights = step.taps.weights
        _require(weights.min() >= 0 and weights.any(1).all() and not step.repeats_last, "an output has no vote")
    return (ITEM_SIZES[plan.dtype],) * 2


cdef tuple _check_argmax(plan, Shapes *shapes):
    cdef Resample scores = plan.scores
    cdef Py_ssize_t axis = _name_axis(shapes, plan.axis)
    _require(plan.dtype in INTEGERS and shapes.after[axis] == 1 and shapes.before[axis] > 0, "bad indices")
    _require(len(scores.passes) <= 3 and scores.channel_axis is None and scores.nodata is None, "bad scores")
    return _check_resample(scores, shapes)[0], ITEM_SIZES[plan.dtype]


cdef tuple _check_warp(plan, Shapes *shapes, Py_ssize_t item_size):
    """Positions cannot be checked here, so backends must keep each tap within the samples that are held."""
    _require(1 <= len(plan.axes) <= 6 and 1 <= plan.taps <= 8, "it has too many axes or taps")
    _require(plan.taps == 4 or plan.filter != "cubic", "a cubic has four taps")
    _require(plan.max_steps == (1, 1) or (2 <= len(plan.axes) <= 3 and plan.taps % 2 == 0), "it cannot antialias")
    _require(max(plan.max_steps) <= (1024 if len(plan.axes) == 2 else 64), "its filter is too wide")
    _require(len(plan.axes) <= 3 or (plan.mode == "sum" and not plan.is_displaced), "it has too many axes")
    sampled, result = (plan.shape, plan.source_shape) if plan.mode == "transposed" else (plan.source_shape, plan.shape)
    for line in plan.axes:
        held, outputs = sampled[_name_axis(shapes, line.axis)], result[line.axis]
        _require(0 <= line.first_held < line.first_held + held <= line.n <= 2**30 + 2**20, "it holds no such samples")
        _require(0 <= line.start <= INT32_MAX - outputs, "its outputs lie too far out")
    channels = 1 if plan.channel_axis is None else plan.source_shape[plan.channel_axis]
    _require(plan.channel_axis is None or not shapes.named >> <int>plan.channel_axis & 1, "no channel axis")
    if plan.stack_axis is not None:
        _require(plan.stack_axis == (plan.mode == "position_gradient") != plan.channel_axis, "no stack axis")
        _require(sampled[_name_axis(shapes, plan.stack_axis)] in (1, result[plan.stack_axis]), "no source for an entry")
    if plan.mode in ("transposed", "position_gradient"):
        _require(plan.dtype == plan.working, "a gradient has the working type")
        item_size = _ITEM_SIZES[plan.dtype] if plan.mode == "transposed" else item_size
    for axis in range(shapes.rank if plan.mode == "position_gradient" else 0):
        if not shapes.named >> <int>axis & 1:
            _require(result[_name_axis(shapes, axis)] == (1 if axis else len(plan.axes)), "it is no gradient's shape")
    _require(len(plan.fill) == channels * item_size, "it needs a fill for each channel")
    if plan.working is None:
        _require(plan.taps == 1, "a copy has one tap")
        return item_size, item_size
    return _ITEM_SIZES.get(plan.source_dtype), _ITEM_SIZES.get(plan.dtype)


cdef tuple _check_fir(plan, Shapes *shapes):
    _require(plan.dtype in FLOATS and len(plan.axes) == 2, "a filter needs two axes of floats")
    for axis in plan.axes:
        _name_axis(shapes, axis)
    _require([len(f.shape) for f in plan.filters] in ([2], [1, 1]), "it needs one 2-D filter or two 1-D ones")
    working = "float64" if plan.dtype == "float64" else "float32"
    for f in plan.filters:
        has_known_type = f.dtype in ITEM_SIZES if isinstance(f, DeviceFilter) else f.dtype == working
        _require(has_known_type and 0 < math.prod(f.shape) <= MAX_FILTER_TAPS, "bad filter")
    _require(all(1 <= factor <= MAX_FACTOR for factor in (*plan.up, *plan.down)), "a factor is out of range")
    _require(all(abs(pad) <= MAX_LENGTH for pad in plan.before), "the padding is out of range")
    return (ITEM_SIZES[plan.dtype],) * 2
