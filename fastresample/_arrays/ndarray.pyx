"""NumPy arrays."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy

from .._core.layout cimport MAX_AXES, order_axes, tuple_of
from .base cimport Array, source_of

import sys

import numpy as np

from .._core.dtypes import NAMES, name_of
from .._core.layout import dense_strides
from .numpy import LOST_MASK, numpy_type

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    bint PyDataType_REFCHK(cnp.dtype)
    object PyArray_NewFromDescr(PyTypeObject *, cnp.dtype, int, cnp.npy_intp *, cnp.npy_intp *, void *, int, void *)


cdef new_array(cnp.dtype storage, int rank, cnp.npy_intp *shape, cnp.npy_intp *strides, void *memory):
    # NumPy steals this reference.
    Py_INCREF(storage)
    flags = cnp.NPY_ARRAY_WRITEABLE if memory else 0
    return PyArray_NewFromDescr(&PyArray_Type, storage, rank, shape, strides, memory, flags, NULL)


cdef str name_in(cnp.ndarray array):
    return (<dict>NAMES).get(array.descr) or name_of(array.descr)


@cython.final
@cython.no_gc
cdef class NumpyArray(Array):
    # This is `value` as a plain ndarray, without any subclass.
    cdef cnp.ndarray array

    def __cinit__(self, cnp.ndarray value not None):
        self.value = self.array = value
        if PyDataType_REFCHK(value.descr):
            held = type(value.flat[0]).__name__ if value.size else "object"
            raise TypeError(f"x holds Python objects ({held}): give an array of numbers, a tensor or an image")
        if not cnp.PyArray_CheckExact(value):
            if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
                raise TypeError(LOST_MASK)
            self.array = np.asarray(value)

    @property
    def shape(self):
        return (<object>self.array).shape

    @property
    def strides(self):
        return (<object>self.array).strides

    @property
    def item_size(self):
        return cnp.PyArray_ITEMSIZE(self.array)

    @property
    def dtype(self):
        return name_in(self.array)

    @property
    def writable(self):
        return cnp.PyArray_ISWRITEABLE(self.array)

    @property
    def layout(self):
        cdef cnp.npy_intp[2 * MAX_AXES] both
        cdef Py_ssize_t rank = cnp.PyArray_NDIM(self.array), size = rank * sizeof(cnp.npy_intp)
        if rank:
            memcpy(both, cnp.PyArray_DIMS(self.array), size)
            memcpy(both + rank, cnp.PyArray_STRIDES(self.array), size)
        return PyBytes_FromStringAndSize(<char *>both, 2 * size), self.array.descr

    def describe(self):
        cdef cnp.npy_intp[MAX_AXES] order
        cdef int rank = cnp.PyArray_NDIM(self.array)
        order_axes(rank, cnp.PyArray_DIMS(self.array), cnp.PyArray_STRIDES(self.array), order)
        shape, places = tuple_of(cnp.PyArray_DIMS(self.array), rank), tuple_of(order, rank)
        return source_of(shape, name_in(self.array), cnp.PyArray_ITEMSIZE(self.array), places, False, "memory")

    def view(self, region):
        return self.array if region is None else self.array[region]

    def empty(self, tuple shape, dtype, requested):
        cdef cnp.dtype storage = self.array.descr
        if requested is not None or dtype != name_in(self.array):
            storage = numpy_type(dtype if requested is None else requested, dtype)
        cdef cnp.npy_intp[MAX_AXES] lengths, strides, order
        cdef int k, axis, rank = len(shape), added = rank - cnp.PyArray_NDIM(self.array)
        cdef double size = storage.itemsize
        if rank > MAX_AXES:
            raise ValueError(f"the result would have {rank} axes: at most {MAX_AXES} would work")
        order_axes(rank - added, cnp.PyArray_DIMS(self.array), cnp.PyArray_STRIDES(self.array), order)
        for k in range(rank - 1, -1, -1):
            axis = order[k - added] + added if k >= added else k
            lengths[axis], strides[axis] = shape[axis], <cnp.npy_intp>min(size, 2.0**62)
            size *= max(lengths[axis], 1)
        if size >= 2.0**62:
            dense_strides(shape, range(rank), storage.itemsize)
        return NumpyArray.__new__(NumpyArray, new_array(storage, rank, lengths, strides, NULL))


def array_at(size_t address, tuple shape, tuple strides, cnp.dtype storage, owner):
    """A view of another library's memory, which keeps its `owner` alive. With no address, the array is empty."""
    cdef cnp.npy_intp[MAX_AXES] lengths, steps
    cdef int axis
    if len(shape) > MAX_AXES:
        raise ValueError(f"an array has {len(shape)} axes: at most {MAX_AXES} would work")
    for axis in range(len(shape)):
        lengths[axis], steps[axis] = shape[axis], strides[axis]
    array = new_array(storage, len(shape), lengths, steps, <void *>address)
    if address:
        cnp.set_array_base(array, owner)
    return array
