cimport cython

from .._tables.taps cimport TapTable
from ..plan cimport Pass
from .geometry cimport Dimension, Geometry

cdef enum:
    CACHE_LINE = 64
    # Converts cycles of vector operations into time, and allows about a third more for all other work.
    CYCLES_PER_NANOSECOND = 2


cdef struct Plane:
    char *source
    char *target
    # The plane's index on the last outer axis.
    Py_ssize_t last


@cython.no_gc
cdef class Job:
    cdef readonly Py_ssize_t nbytes
    cdef Py_ssize_t units, scratch_size, planes
    # The estimated run time, which decides how many threads the job gets.
    cdef double nanoseconds
    # A chunk of fewer units would spend too much of its time on the halo rows that its neighbour makes too.
    cdef Py_ssize_t min_units
    # The newest block of memory, which starts with the address of the previous block, and its unused part.
    cdef char *allocation
    cdef char *unused
    cdef Py_ssize_t unused_size
    cdef Geometry geometry
    cdef Dimension rows, columns, channels

    cdef void *allocate(self, Py_ssize_t size) except NULL
    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept
    cdef void take_geometry(self, Geometry geometry) noexcept
    cdef Plane plane(self, char *source, char *target, Py_ssize_t number) noexcept nogil
    cdef Job bind(self, tuple operands)
    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil


cdef TapTable table_of(Pass step) except *
