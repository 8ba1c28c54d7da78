from libc.stdint cimport int32_t

from ..simd.simd cimport BYTES, MAX_PERMUTE_WIDTH, WINDOWS
from .arithmetic cimport PAIRS, SPLIT_PAIRS, TRUNCATED, Arithmetic, DType, Product, is_float, lane_size, size_of
from .convolve_rows cimport Entry
from .prefetch cimport Prefetcher

cdef enum:
    SHUFFLED_ROWS = 4


cdef struct PackedShuffles:
    # Output elements in a row, and how many bytes of the row come before them.
    Py_ssize_t length, skipped
    # For each vector of outputs: how many times it loads its windows, then where they start each time.
    const int32_t *starts
    # For each step: a vector of indices and one of weights, or two if they are split.
    const char *steps
    int steps_per_load, permute_width
    bint loads_once


cdef inline int step_size(Product product) noexcept nogil:
    return (3 if product == SPLIT_PAIRS else 2) * BYTES


cdef inline bint shuffles_twice(DType source, int permute_width) noexcept nogil:
    """A load and a shuffle of its lanes beat a load for each window. The shuffle's indices precede the steps."""
    return permute_width and size_of(source) < 4


cdef inline bint converts_samples(DType source, Product product) noexcept nogil:
    return is_float(product) and size_of(source) < 4


cdef inline int stored_group(DType source, Product product) noexcept nogil:
    """Outputs are stored this many at a time, even into a shorter row: two vectors of integer sums."""
    return BYTES // lane_size(source) if is_float(product) else BYTES // 2


cdef inline int min_permute_width(DType source) noexcept nogil:
    return 1 if MAX_PERMUTE_WIDTH and size_of(source) >= 4 else 0


cdef inline int max_permute_width(DType source) noexcept nogil:
    return MAX_PERMUTE_WIDTH if WINDOWS > 1 or size_of(source) >= 4 else 0


cdef inline Arithmetic as_packed(Arithmetic params) noexcept nogil:
    """Truncated products are picked in pairs too."""
    params.product = PAIRS if params.product == TRUNCATED else params.product
    return params


cdef void convolve_shuffle(
    const PackedShuffles *packed, const Arithmetic *params, char **sources, char **targets, int count, Prefetcher *prefetcher
) noexcept nogil
cdef void convolve_jointly(const PackedShuffles *packed, const Entry *vertical, const char *base, char *out, DType dtype) noexcept nogil
