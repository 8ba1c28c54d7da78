from ..._core.integers cimport Span
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport BYTES
from .arithmetic cimport Arithmetic, Kind, Product
from .convolve_shuffle cimport Picks, picks_twice, step_size

cdef enum:
    MOST_STEPS_PER_LOAD = 4


cdef struct PickedRow:
    # Outputs `x.start` to `x.stop`, from a row that holds the source pixels `reads`.
    const TapTable *table
    Arithmetic how
    # A source pixel has `spacing` items, of which the first `channels` are used.
    Py_ssize_t channels, spacing
    Span x, reads
    int reach


cdef inline int load_size(int steps, int reach, Kind source, Product product) noexcept nogil:
    """The bytes of table for one load."""
    return steps * step_size(product) + BYTES * picks_twice(source, reach)


cdef double mean_loads(const PickedRow *row, int steps_per_load) noexcept
cdef Picks pack_picks(Job job, const PickedRow *row, int steps_per_load, double expected_loads) except *
