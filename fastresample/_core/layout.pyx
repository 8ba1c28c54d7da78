"""Arithmetic on shapes and strides. They stay Python objects, since under `torch.compile` they are symbols."""

cimport numpy as cnp
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdlib cimport llabs

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from ..plan import DeviceArray

cnp.import_array()

# np.shares_memory is exact but can take exponential time. Past this much work, the arrays are assumed to overlap.
_OVERLAP_WORK = 1 << 20
_TOO_MANY_BYTES = 0x2000000000000000


cdef void order_axes(int rank, const cnp.npy_intp *shape, const cnp.npy_intp *strides, cnp.npy_intp *order) noexcept:
    """Sorts the axes from outermost to innermost. An axis of length 1 or stride 0 keeps its place."""
    cdef int[MAX_AXES] places
    cdef int axis, k, significant = 0
    for axis in range(rank):
        order[axis] = axis
        if shape[axis] > 1 and strides[axis]:
            # This is an insertion sort over the axes whose strides are significant.
            places[significant], k = axis, significant
            while k and llabs(strides[order[places[k - 1]]]) < llabs(strides[axis]):
                order[places[k]] = order[places[k - 1]]
                k -= 1
            order[places[k]] = axis
            significant += 1


cdef tuple tuple_of(const cnp.npy_intp *values, Py_ssize_t length):
    cdef tuple result = PyTuple_New(length)
    cdef Py_ssize_t k
    for k in range(length):
        value = <object>values[k]
        Py_INCREF(value)
        PyTuple_SET_ITEM(result, k, value)
    return result


cpdef tuple memory_order(shape, strides):
    cdef cnp.npy_intp[MAX_AXES] lengths, steps, order
    cdef Py_ssize_t axis, rank = len(shape)
    if rank > MAX_AXES:
        raise ValueError(f"an array has {rank} axes: at most {MAX_AXES} would work")
    lengths[0] = steps[0] = 0
    for axis in range(rank):
        lengths[axis], steps[axis], stride = 2 if shape[axis] > 1 else 1, 0, strides[axis]
        if type(stride) is not int:
            # Symbolic strides are only compared with each other, so that torch does not specialize them.
            return memory_order(shape, [sum([1 for other in (0, *strides) if other < stride]) for stride in strides])
        steps[axis] = stride
    order_axes(rank, lengths, steps, order)
    return tuple_of(order, rank)


def with_stack_axis(tuple order, shape):
    """The order of axes for a result of `shape`, which may have more leading axes, such as a stack's."""
    added = len(shape) - len(order)
    return (*range(added), *[axis + added for axis in order]) if added else order


cpdef tuple dense_strides(shape, order, item_size):
    """The strides of an array with no gaps whose axes lie in `order`."""
    cdef list strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = item_size
        item_size *= shape[axis] if shape[axis] > 1 else 1
    if item_size >= _TOO_MANY_BYTES:
        raise MemoryError(f"a result of shape {shape} would take {item_size:.3g} bytes: ask for a smaller size")
    return tuple(strides)


def subarray(data, region):
    """A view of a region of memory, on the CPU or on a device. Axes that the region leaves out are kept whole.

    A region that is one integer selects that entry of the first axis.
    """
    if region is None or cnp.PyArray_Check(data):
        return data if region is None else data[region]
    if type(region[0]) is int:
        address = data.address + region[0] * data.strides[0]
        return replace(data, address=address, shape=data.shape[1:], strides=data.strides[1:])
    offset = sum([span.start * stride for span, stride in zip(region, data.strides)])
    shape = (*[span.stop - span.start for span in region], *data.shape[len(region) :])
    return replace(data, address=data.address + offset, shape=shape)


def component_of(data, component):
    """The real (0) or the imaginary (1) parts of complex items. With None, the items themselves."""
    if component is None or cnp.PyArray_Check(data):
        return data if component is None else data.imag if component else data.real
    return replace(data, address=data.address + component * data.itemsize // 2, itemsize=data.itemsize // 2)


def with_axes(data, axes):
    """The same memory with new `axes` of length 1, which are in ascending order."""
    if cnp.PyArray_Check(data):
        return np.expand_dims(data, axes)
    shape, strides = list(data.shape), list(data.strides)
    for axis in axes:
        shape.insert(axis, 1)
        strides.insert(axis, 0)
    return replace(data, shape=tuple(shape), strides=tuple(strides))


cdef (char *, char *) bounds_of(cnp.ndarray array) noexcept:
    cdef char *low = cnp.PyArray_BYTES(array)
    cdef char *high = low + cnp.PyArray_ITEMSIZE(array)
    cdef Py_ssize_t axis, extent
    for axis in range(array.ndim):
        extent = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(extent, 0), high + max(extent, 0)
    return low, high


cpdef bint overlap(first, second) except -1:
    cdef (char *, char *) one, other
    if cnp.PyArray_Check(first) and cnp.PyArray_Check(second):
        # Most arrays have disjoint address ranges, which NumPy takes ten times as long to find out.
        one, other = bounds_of(first), bounds_of(second)
        if one[1] <= other[0] or other[1] <= one[0]:
            return False
    try:
        return np.shares_memory(_addresses(first), _addresses(second), max_work=_OVERLAP_WORK)
    except np.exceptions.TooHardError:
        return True


def _addresses(data):
    """An array at the same addresses, for NumPy to reason about. It must never be read."""
    if not isinstance(data, DeviceArray):
        return data
    interface = {"data": (data.address, True), "shape": data.shape, "strides": data.strides}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"typestr": f"|V{data.itemsize}", "version": 3}))
