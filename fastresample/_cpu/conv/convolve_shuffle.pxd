from libc.stdint cimport int32_t

from ..simd.simd cimport BYTES, MAX_PERMUTE_WIDTH, WINDOWS
from .arithmetic cimport PAIRS, SPLIT_PAIRS, TRUNCATED, Arithmetic, DType, Product, is_float, lane_size, size_of
from .convolve_rows cimport Entry
from .prefetch cimport Prefetcher

cdef enum:
    SHUFFLED_ROWS = 4


cdef struct PackedShuffles:
    # The number of output elements, and the byte offset of the first one in the row.
    Py_ssize_t length, skipped
    # For each vector of outputs, this holds its number of loads, and then the window starts of each load.
    const int32_t *starts
    # For each step, this holds a vector of indices and a vector of weights, or two of weights if they are split.
    const char *steps
    int steps_per_load, permute_width
    bint loads_once, enlarges


cdef inline int step_size(Product product) noexcept nogil:
    return (3 if product == SPLIT_PAIRS else 2) * BYTES


cdef inline bint shuffles_twice(DType source, int permute_width) noexcept nogil:
    """Whether vpermd builds the windows for pshufb, which beats a load per window. Its index precedes the steps."""
    return permute_width and size_of(source) < 4


cdef inline bint converts_samples(DType source, Product product) noexcept nogil:
    return is_float(product) and size_of(source) < 4


cdef inline int stored_group(DType source, Product product) noexcept nogil:
    """Returns how many outputs are stored at once, even into a shorter row. Integer sums go two vectors at a time."""
    return BYTES // lane_size(source) if is_float(product) else BYTES // 2


cdef inline int min_permute_width(DType source) noexcept nogil:
    return 1 if MAX_PERMUTE_WIDTH and size_of(source) >= 4 else 0


cdef inline int max_permute_width(DType source) noexcept nogil:
    return MAX_PERMUTE_WIDTH if WINDOWS > 1 or size_of(source) >= 4 else 0


cdef inline Arithmetic as_packed(Arithmetic params) noexcept nogil:
    """Returns the arithmetic to pack the table for. Truncated products use the same layout as pairs."""
    params.product = PAIRS if params.product == TRUNCATED else params.product
    return params


cdef void convolve_shuffle(
    const PackedShuffles *packed, const Arithmetic *params, char **sources, char **targets, int count,
    Prefetcher *prefetcher,
) noexcept nogil
cdef void convolve_jointly(
    const PackedShuffles *packed, const Entry *vertical, const char *base, char *out, DType dtype
) noexcept nogil
