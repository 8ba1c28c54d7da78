from ..._tables.taps cimport TapTable
from ..job cimport Job
from .arithmetic cimport Arithmetic
from .convolve_rows cimport PackedWeights


cdef struct Places:
    # Source sample j is at `slots[j - origin]`, or at `j * stride` if there are no slots. One more slot is read.
    Py_ssize_t stride
    Py_ssize_t *slots
    Py_ssize_t origin


cdef int outputs_to_share(const TapTable *table, Arithmetic params, int outputs) noexcept
cdef PackedWeights pack_weights(Job job, const TapTable *table, Arithmetic params, Places places, int shared) except *
