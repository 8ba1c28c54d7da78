"""The handler for plain arrays in memory, such as NumPy's and CuPy's. Every other handler ends in `compute`."""

cimport numpy as cnp

from .._core.frozen cimport frozen
from .._run.executor cimport run

from .._arrays import wrap, wrap_out
from .._arrays.ndarray import NumpyArray
from .._core.dtypes import COMPONENTS
from .complex import by_component

cnp.import_array()

cdef dict COMPLEX_TYPES = COMPONENTS


def apply(operation, x, tuple operands, out, threads, backend):
    array = NumpyArray(x) if cnp.PyArray_CheckExact(x) else wrap(x)
    operation, operands = parsed(operation, operands)
    return compute(operation, array, operands, out, threads, backend)


cpdef tuple parsed(operation, tuple operands):
    """Checks the operation and its operands, and makes the operation hashable. Parsing twice changes nothing."""
    return operation.parse(*operands) if operands or hasattr(operation, "parse") else (frozen(operation), ())


def resolved(operation, x):
    """The task of a parsed operation on an adapter of `_arrays`."""
    return for_dtype(operation, x).resolve(x.describe())


cpdef compute(operation, x, tuple operands, out, threads, backend):
    """Runs a parsed operation on an adapter of `_arrays`."""
    if operands:
        operation, operands = operation.bind(x, operands, threads, backend)
    return run(for_dtype(operation, x), x, None if out is None else wrap_out(out), threads, backend, operands)


cpdef for_dtype(operation, x):
    """The operation to give the executor. If `x` is complex, it runs on the real and imaginary parts in turn."""
    return by_component(operation) if x.dtype in COMPLEX_TYPES else operation
