from ..simd.simd cimport BYTES, REGISTERS, UNROLLS
from .arithmetic cimport (
    F32, F64, FUSED, PAIRS, PLAIN, TRUNCATED, U8, Arithmetic, Kind, Product, is_split, lane_size, size_of,
)
from .prefetch cimport Ahead

cdef enum:
    MOST_OUTPUTS = 4

cdef enum:
    # The format of a row is its element type plus one of these, which say what is done to items as they are loaded.
    TO_FLOAT64 = 16
    # uint8 pixels of four channels have their colours weighed by the last.
    WEIGHED = 32
    # Items are missing if they equal a value, or are NaN. Each becomes a value and a validity.
    GAPPY = 48
    GAPPY_NAN = 64


cdef struct Entry:
    # One output, or 2 or 4 neighbours that share their loads. A step is one tap, or a pair of them.
    # Steps come in runs: the outputs join one by one, and then leave one by one.
    const Py_ssize_t *offsets
    const char *weights
    # How many offsets there are up to the end of each run.
    int[2 * MOST_OUTPUTS - 1] ends
    int outputs


cdef struct Call:
    # What a loop needs that is the same for each entry. A loop works on its own copy, which no store can
    # change, so that the compiler keeps it in registers.
    Arithmetic how
    const Entry *entries
    const Entry *stop
    int outputs
    const char *base
    char *out
    Py_ssize_t length, out_stride, result_size
    Ahead *ahead
    Py_ssize_t past_store
    float missing
    char *unfinished
    bint resumes, finishes

ctypedef void (*Loop)(const Call *call) noexcept nogil


cdef struct Sums:
    Arithmetic how
    # One for each output. Those that an earlier entry covers are not used.
    Entry *entries
    # The most outputs in an entry. It starts at a multiple of its own number.
    int outputs
    # The loop that was compiled for this arithmetic and the format of the rows.
    Loop loop
    float missing
    # If set, an entry's sums may start from there, and may be left there. Its row is whole chunks.
    char *unfinished
    bint resumes, finishes


cdef inline Kind item_kind(int stored) noexcept nogil:
    return <Kind>(stored % TO_FLOAT64)


cdef inline int item_size(int stored) noexcept nogil:
    return size_of(item_kind(stored))


cdef inline bint has_gaps(int stored) noexcept nogil:
    return stored >= GAPPY


cdef inline int sums_per_output(Product product) noexcept nogil:
    return 2 if is_split(product) else 1


cdef inline int most_outputs(int source, Product product, int vectors) noexcept nogil:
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


cdef inline double weigh_cycles(Arithmetic how, double taps) noexcept:
    """For each output element. All kernels' costs were checked by timing them at ratios from 0.8 to 14."""
    cdef double otherwise = 0.58 if how.source == U8 else 0.7
    cdef double per_tap = 0.55 if how.product == FUSED else 0.45 if how.product == PAIRS else otherwise
    return (taps * per_tap + 1) * lane_size(how.source) / BYTES


cdef inline void weigh(
    const Sums *sums, Py_ssize_t begin, Py_ssize_t end, const char *base, Py_ssize_t length,
    char *out, Py_ssize_t out_stride, Ahead *ahead,
) noexcept nogil:
    """Outputs `begin` to `end`, which split no entry. Each is `length` elements, from rows at offsets from `base`."""
    cdef Call call = Call(
        sums.how, sums.entries + begin, sums.entries + end, sums.outputs, base, out, length, out_stride,
        size_of(sums.how.result), ahead, ahead.past_store, sums.missing, sums.unfinished, sums.resumes, sums.finishes,
    )
    sums.loop(&call)


cdef void choose_loop(Sums *sums, int stored, float missing) noexcept
