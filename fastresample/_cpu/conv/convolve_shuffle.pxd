from libc.stdint cimport int32_t

from ..simd.simd cimport BYTES, MOST_REACH, WINDOWS
from .arithmetic cimport PAIRS, SPLIT_PAIRS, TRUNCATED, Arithmetic, Kind, Product, is_float, lane_size, size_of
from .convolve_rows cimport Entry
from .prefetch cimport Ahead

cdef enum:
    PICKED_ROWS = 4


cdef struct Picks:
    # Output elements in a row, and how many bytes of the row come before them.
    Py_ssize_t length, skipped
    # For each vector of outputs: how many times it loads its windows, then where they start each time.
    const int32_t *starts
    # For each step: a vector of indices and one of weights, or two if they are split.
    const char *steps
    int steps_per_load, reach
    bint loads_once


cdef inline int step_size(Product product) noexcept nogil:
    return (3 if product == SPLIT_PAIRS else 2) * BYTES


cdef inline bint picks_twice(Kind source, int reach) noexcept nogil:
    """A load and a shuffle of its lanes beat a load for each window. The shuffle's indices precede the steps."""
    return reach and size_of(source) < 4


cdef inline bint converts_picks(Kind source, Product product) noexcept nogil:
    return is_float(product) and size_of(source) < 4


cdef inline int picked_group(Kind source, Product product) noexcept nogil:
    """Outputs are stored this many at a time, even into a shorter row: two vectors of integer sums."""
    return BYTES // lane_size(source) if is_float(product) else BYTES // 2


cdef inline int least_reach(Kind source) noexcept nogil:
    return 1 if MOST_REACH and size_of(source) >= 4 else 0


cdef inline int most_reach(Kind source) noexcept nogil:
    return MOST_REACH if WINDOWS > 1 or size_of(source) >= 4 else 0


cdef inline Arithmetic as_packed(Arithmetic how) noexcept nogil:
    """Truncated products are picked in pairs too."""
    how.product = PAIRS if how.product == TRUNCATED else how.product
    return how


cdef void pick(
    const Picks *picks, const Arithmetic *how, char **sources, char **targets, int count, Ahead *ahead
) noexcept nogil
cdef void pick_jointly(const Picks *picks, const Entry *vertical, const char *base, char *out, Kind kind) noexcept nogil
