"""`resize` from a plain NumPy array to a new one. A small resize takes less time than an adapter would."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize

from ._calls cimport Call, cached_call, remember
from ._frozen cimport freeze_options

from . import _backends
from ._arguments import Resize
from ._arrays.numpy import numpy_type, refuse_objects
from ._dtypes import name_of
from ._layout import dense_strides, memory_order
from ._operation import Source
from ._validate import check_plan

cnp.import_array()

cdef enum:
    MOST_AXES = 64


def resize_ndarray(cnp.ndarray x not None, tuple options, threads):
    """`options` are the fields of `Resize`, as the caller gave them."""
    cdef cnp.npy_intp[2 * MOST_AXES] layout
    cdef int axis, rank = cnp.PyArray_NDIM(x)
    for axis in range(rank):
        layout[axis], layout[rank + axis] = cnp.PyArray_DIM(x, axis), cnp.PyArray_STRIDE(x, axis)
    options = freeze_options(options)
    key = (options, PyBytes_FromStringAndSize(<char *>layout, 2 * rank * sizeof(cnp.npy_intp)), x.descr)
    cdef Call call = cached_call(key)
    if call is not None:
        return call.on_ndarray(x, threads)
    return resize_anew(x, tuple.__new__(Resize, options), threads, key)


cdef resize_anew(x, operation, threads, key):
    shape, storage = x.shape, x.dtype
    if storage.hasobject:
        refuse_objects(x)
    order = memory_order(shape, x.strides)
    request = operation.resolve(tuple.__new__(Source, (shape, name_of(storage), x.itemsize, order, False)))
    if operation.dtype is not None:
        storage = numpy_type(operation.dtype, request.dtype)
    shape = request.shape
    cdef Call call = Call(None, None, shape, request.dtype, dense_strides(shape, order, storage.itemsize), storage)
    # Before any table is built, so that a result too large for memory fails at once.
    result = call.empty()
    if 0 not in shape:
        call.region, plan = request.plan()
        x = x if call.region is None else x[call.region]
        check_plan(plan, x, result)
        call.job = _backends.choose(None, "cpu").prepare(plan, x, result)
        call.job(x, result, threads)
    remember(key, call)
    return result
