"""Refuses a plan that would make a backend touch memory outside its arrays."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t

from .._core.layout cimport MOST_AXES

import math

import numpy as np

from .._core.dtypes import FLOATS, ITEM_SIZES
from .._core.limits import MAX_FACTOR, MAX_FILTER_TAPS, MAX_LENGTH
from ..plan import DeviceFilter, Fir, Resample, Select

cnp.import_array()

cdef dict _WEIGHT_TYPES = {"uint8": np.dtype(np.int32), "float32": np.dtype(np.float32), "float64": np.dtype(float)}


cdef struct Shapes:
    Py_ssize_t rank
    Py_ssize_t[MOST_AXES] before, after
    # A bit for each axis that the plan has named so far.
    uint64_t named


def check_plan(plan, source, target):
    cdef tuple before = source.shape, after = target.shape
    cdef Shapes shapes
    cdef Py_ssize_t axis
    _require(before == plan.source_shape and after == plan.shape, "its shapes are not the arrays'")
    _require(len(before) == len(after) <= MOST_AXES, "its two shapes differ in rank")
    shapes.rank, shapes.named = len(before), 0
    for axis in range(shapes.rank):
        shapes.before[axis], shapes.after[axis] = before[axis], after[axis]
    if isinstance(plan, Resample):
        item_sizes = _check_resample(plan, &shapes)
    elif isinstance(plan, Select):
        item_sizes = _check_select(plan, &shapes)
    else:
        _require(isinstance(plan, Fir), "it is of no known kind")
        item_sizes = _check_fir(plan, &shapes)
    _require((source.itemsize, target.itemsize) == item_sizes, "its types are not the arrays'")
    for axis in range(shapes.rank):
        is_kept = shapes.before[axis] == shapes.after[axis]
        _require(is_kept or shapes.named >> axis & 1, "an axis with no table changes its length")


cdef inline int _require(bint condition, str fault) except -1:
    if not condition:
        raise ValueError(f"the plan is not valid: {fault}")
    return 0


cdef Py_ssize_t _name_axis(Shapes *shapes, given) except -1:
    _require(0 <= given < shapes.rank, "it names an axis that the arrays lack")
    cdef Py_ssize_t axis = given
    _require(max(shapes.before[axis], shapes.after[axis]) <= MAX_LENGTH, "an axis is too long")
    _require(not shapes.named >> axis & 1, "it names an axis twice")
    shapes.named |= <uint64_t>1 << axis
    return axis


cdef bint _is_table(cnp.ndarray array, int rank, Py_ssize_t length) noexcept:
    is_plain = array is not None and cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_NDIM(array) == rank
    return is_plain and cnp.PyArray_DIM(array, 0) == length


cdef const int32_t *_integers(cnp.ndarray array, Py_ssize_t length, str fault) except NULL:
    _require(_is_table(array, 1, length) and cnp.PyArray_TYPE(array) == cnp.NPY_INT32, fault)
    return <int32_t *>cnp.PyArray_DATA(array)


cdef bint _all_within(const int32_t *values, Py_ssize_t length, Py_ssize_t low, Py_ssize_t high) noexcept:
    """`low` is not negative. A difference has its top bit set if it is."""
    cdef uint32_t least = low, most = min(high, INT32_MAX), signs = 0
    cdef Py_ssize_t i
    for i in range(length):
        signs |= <uint32_t>values[i] | (<uint32_t>values[i] - least) | (most - <uint32_t>values[i])
    return not signs >> 31


cdef tuple _check_select(plan, Shapes *shapes):
    cdef Py_ssize_t axis
    for given, index in plan.indices.items():
        axis = _name_axis(shapes, given)
        places = _integers(index, shapes.after[axis], "indices must be contiguous int32, one for each output")
        inside = _all_within(places, shapes.after[axis], 0, shapes.before[axis] - 1)
        _require(inside, "an index lies outside the source")
    return plan.item_size, plan.item_size


cdef tuple _check_resample(plan, Shapes *shapes):
    working, dtype, source_dtype, passes = plan.working, plan.dtype, plan.source_dtype, plan.passes
    alpha, light, nodata, lookup, channel_axis = plan.alpha, plan.light, plan.nodata, plan.lookup, plan.channel_axis
    cdef bint is_fixed = working == "uint8", is_joint = plan.summation == "joint"
    weight_type, written, result = _WEIGHT_TYPES.get(working), ITEM_SIZES.get(dtype), None
    _require(weight_type is not None and written is not None, "a type is not known")
    for step in passes:
        _check_taps(step, shapes, weight_type, is_joint)
        result = step.result
        _require(result in ("uint8", "int16", "int32") if is_fixed else result in ITEM_SIZES, "bad result")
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
    return ITEM_SIZES.get(source_dtype), written


cdef int _check_taps(step, Shapes *shapes, weight_type, bint is_joint) except -1:
    cdef Py_ssize_t i, axis = _name_axis(shapes, step.axis), outputs = shapes.after[axis]
    taps = step.taps
    cdef cnp.ndarray weights = taps.weights
    cdef const int32_t *first = _integers(taps.first, outputs, "first and count must be int32 rows")
    cdef const int32_t *count = _integers(taps.count, outputs, "first and count must be int32 rows")
    _require(_is_table(weights, 2, outputs), "bad shape of weights")
    _require(weights.descr is weight_type or weights.descr == weight_type, "weights are not of the working type")
    cdef Py_ssize_t width = cnp.PyArray_DIM(weights, 1)
    cdef int32_t n = shapes.before[axis]
    cdef bint inside = _all_within(first, outputs, 0, n) and _all_within(count, outputs, 0, width)
    cdef int32_t signs = 0
    for i in range(outputs if inside else 0):
        signs |= n - first[i] - count[i]
    _require(inside and signs >= 0, "a tap lies outside the source")
    if step.repeats_last:
        _require(not is_joint and _all_within(count, outputs, 1, width), "no last sample to repeat")
    return 0


cdef tuple _check_fir(plan, Shapes *shapes):
    _require(plan.dtype in FLOATS and len(plan.axes) == 2, "a filter needs two axes of floats")
    for axis in plan.axes:
        _name_axis(shapes, axis)
    _require([len(f.shape) for f in plan.filters] in ([2], [1, 1]), "it needs one 2-D filter or two 1-D ones")
    working = _WEIGHT_TYPES["float64" if plan.dtype == "float64" else "float32"]
    for f in plan.filters:
        has_known_type = f.dtype in ITEM_SIZES if isinstance(f, DeviceFilter) else f.dtype == working
        _require(has_known_type and 0 < math.prod(f.shape) <= MAX_FILTER_TAPS, "bad filter")
    _require(all(1 <= factor <= MAX_FACTOR for factor in (*plan.up, *plan.down)), "a factor is out of range")
    _require(all(abs(pad) <= MAX_LENGTH for pad in plan.before), "the padding is out of range")
    return (ITEM_SIZES[plan.dtype],) * 2
