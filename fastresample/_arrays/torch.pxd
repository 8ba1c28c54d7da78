from .._core cimport layout as layouts
from .base cimport Array


cdef class _Traits:
    cdef readonly object dtype, name, size, storage, place, device, ordinal


cdef class TorchTensor(Array):
    cdef public object shape, strides, dtype, item_size, device, ordinal, layout, quantization
    cdef object _memory, _steps
    cdef _Traits _traits

    cpdef _describe(self, value, memory, shape, steps, _Traits traits)


cpdef check_dense(x)
cpdef tuple result_order(shape, strides, result)
