cimport cython

from ..._core.integers cimport Span
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..kernel cimport Kernel
from .arithmetic cimport Arithmetic
from .convolve_rows cimport PackedWeights
from .packed_weights cimport Places
from .prefetch cimport Prefetcher


cdef struct VerticalPass:
    TapTable table
    Arithmetic params
    # The format in which the rows are loaded, and the no-data value if that format has one.
    int stored
    float missing
    # The elements in a row. `pack` is given those of the widest tile.
    Py_ssize_t length
    # Whether the rows are the caller's own, so that all of them are available at once.
    bint is_direct


cdef struct Progress:
    # The output row where a thread's band ends, and the kernel's position in the band, which starts at -1.
    Py_ssize_t end, row


@cython.no_gc
cdef class Vertical(Kernel):
    cdef VerticalPass step
    cdef PackedWeights packed
    # `cost` sets the fields below. A call to `run` starts at a multiple of `outputs`.
    cdef int outputs
    # The bytes that the kernel keeps in the cache for each element, or 0 if it keeps the source rows.
    cdef double footprint
    # The kernel overruns rows that have fewer elements than this.
    cdef Py_ssize_t min_length

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *
    cdef double prefetch_calls(self, Py_ssize_t length) noexcept
    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil
