from ..simd.simd cimport BYTES, REGISTERS, UNROLLS
from .ahead cimport Ahead
from .arithmetic cimport F32, F64, FUSED, PLAIN, TRUNCATED, Arithmetic, Kind, Product, is_split, lane_size, size_of

cdef enum:
    MOST_OUTPUTS = 4


cdef struct Entry:
    # One output, or 2 or 4 neighbours that share their loads. A step is one tap, or a pair of them.
    # Steps come in runs: the outputs join one by one, and then leave one by one.
    const Py_ssize_t *offsets
    const char *weights
    # How many offsets there are up to the end of each run.
    int[2 * MOST_OUTPUTS - 1] ends
    int outputs


cdef struct Sums:
    Arithmetic how
    # One for each output. Those that an earlier entry covers are not used.
    Entry *entries
    # The most outputs in an entry. It starts at a multiple of its own number.
    int outputs
    # The rows' type. Where it is not `how.source`, they become floats as they are loaded.
    Kind stored
    float missing
    # If set, an entry's sums may start from there, and may be left there. Its row is whole chunks.
    char *unfinished
    bint resumes, finishes


cdef inline int sums_per_output(Product product) noexcept nogil:
    return 2 if is_split(product) else 1


cdef inline int most_outputs(Kind source, Product product, int vectors) noexcept nogil:
    """The sums take half of the registers. Fused floats need only one register besides their samples."""
    if product == TRUNCATED or product == PLAIN:
        return 1
    if UNROLLS and product == FUSED and source < F64 and vectors < 4:
        return MOST_OUTPUTS
    return REGISTERS // 8 // sums_per_output(product)


cdef inline int weight_size(Kind source, Product product) noexcept nogil:
    """The bytes of one step's weights for one output."""
    return 8 if is_split(product) else lane_size(source)


cdef inline int least_row(Kind source) noexcept nogil:
    """`weigh` reads and writes this many elements, even of a shorter row."""
    return BYTES // size_of(source) if source == F32 or source == F64 else BYTES


cdef inline Py_ssize_t fetches_in(const Sums *sums, Py_ssize_t outputs, Py_ssize_t length) noexcept nogil:
    """About how often `weigh` calls `fetch` to make so many outputs."""
    cdef Py_ssize_t chunks = (length * lane_size(sums.how.source) // 4 + BYTES // 2) // BYTES
    cdef int per_entry = 2 * sums.outputs - 1
    return max(chunks, 1) * max(outputs * per_entry // sums.outputs, 1)


cdef void weigh(
    const Sums *sums, Py_ssize_t begin, Py_ssize_t end, const char *base, Py_ssize_t length,
    char *out, Py_ssize_t out_stride, Ahead *ahead,
) noexcept nogil
