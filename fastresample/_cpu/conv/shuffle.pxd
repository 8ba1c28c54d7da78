cimport cython

from ..._core.integers cimport Span
from ..job cimport Job
from .convolve_shuffle cimport PackedShuffles
from .horizontal cimport Horizontal, Tile


@cython.no_gc
cdef class Shuffle(Horizontal):
    cdef int steps_per_load, permute_width
    # The mean number of loads for a vector of outputs.
    cdef double loads

    cdef PackedShuffles pack_outputs(self, Job job, const Tile *tile, Span x) except *
