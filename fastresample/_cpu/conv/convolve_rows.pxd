from ..simd.simd cimport BYTES, REGISTERS, UNROLLS, v_byte_of_lanes, v_to_floats, vec
from .arithmetic cimport (
    F32, F64, FUSED, PAIRS, PLAIN, TRUNCATED, U8, Arithmetic, DType, Product, is_split, lane_size, size_of,
)
from .prefetch cimport Prefetcher

cdef enum:
    MAX_OUTPUTS = 4
    # A row's format is its element type plus one of these, which says how its items are converted as they are loaded.
    TO_FLOAT64 = 16
    # The colours of four-channel uint8 pixels are multiplied by alpha, the last channel.
    PREMULTIPLIED = 32
    # Items that equal a given value, or that are NaN, are missing. Each item loads as a value and a validity.
    NODATA = 48
    NODATA_NAN = 64


cdef struct Entry:
    # An entry makes one output, or 2 or 4 neighbours that share their loads. A step is one tap, or a pair of taps. A
    # run is a series of steps that feed the same outputs: the outputs join one by one, and then leave one by one.
    const Py_ssize_t *offsets
    const char *weights
    # For each run, the number of offsets up to its end.
    int[2 * MAX_OUTPUTS - 1] ends
    int outputs


cdef struct Call:
    # The arguments of a loop that are the same for every entry. The loop works on its own copy, which no store can
    # alias, so that the compiler keeps it in registers.
    Arithmetic params
    const Entry *entries
    const Entry *stop
    int outputs
    const char *base
    char *out
    Py_ssize_t length, out_stride, result_size
    Prefetcher *prefetcher
    Py_ssize_t past_store
    float missing
    char *unfinished
    bint resumes, finishes

ctypedef void (*Loop)(const Call *call) noexcept nogil


cdef struct PackedWeights:
    Arithmetic params
    # There is one entry per output. The entry of an output that an earlier entry covers is unused.
    Entry *entries
    # The largest number of outputs in an entry. An entry of n outputs starts at a multiple of n.
    int outputs
    # The loop that was compiled for this arithmetic and the format of the rows.
    Loop loop
    float missing
    # If set, this is a row of partial sums, in whole chunks. An entry may resume from it, and may leave its sums in it.
    char *unfinished
    bint resumes, finishes
    # All entries' weights lie in so many bytes, from the first entry's on.
    Py_ssize_t weight_bytes


cdef inline vec channel_of(vec pixels, int channel) noexcept nogil:
    """Converts one channel of uint8 RGBA pixels to float32."""
    return v_to_floats(v_byte_of_lanes(pixels, channel))


cdef inline DType item_type(int stored) noexcept nogil:
    return <DType>(stored % TO_FLOAT64)


cdef inline int item_size(int stored) noexcept nogil:
    return size_of(item_type(stored))


cdef inline bint has_nodata(int stored) noexcept nogil:
    return stored >= NODATA


cdef inline int sums_per_output(Product product) noexcept nogil:
    return 2 if is_split(product) else 1


cdef inline int max_outputs(int source, Product product, int vectors) noexcept nogil:
    """Returns how many outputs can share loads. Sums take half of the registers, or more with FMA, which needs few."""
    if product == TRUNCATED or product == PLAIN:
        return 1
    if UNROLLS and product == FUSED and source < F64 and vectors < 4:
        return MAX_OUTPUTS
    return REGISTERS // 8 // sums_per_output(product)


cdef inline int weight_size(DType source, Product product) noexcept nogil:
    """Returns the bytes of one step's weights for one output."""
    return 8 if is_split(product) else lane_size(source)


cdef inline int min_row(DType source) noexcept nogil:
    """`convolve_rows` reads and writes this many elements, even of a shorter row."""
    return BYTES // size_of(source) if source == F32 or source == F64 else BYTES


cdef inline Py_ssize_t prefetches_in(const PackedWeights *packed, Py_ssize_t outputs, Py_ssize_t length) noexcept nogil:
    """Returns about how many times `convolve_rows` calls `prefetch` to make `outputs` rows of `length` elements."""
    cdef Py_ssize_t chunks = (length * lane_size(packed.params.source) // 4 + BYTES // 2) // BYTES
    cdef int per_entry = 2 * packed.outputs - 1
    return max(chunks, 1) * max(outputs * per_entry // packed.outputs, 1)


cdef inline double convolve_cycles(Arithmetic params, double taps) noexcept:
    """Returns the cycles per output element. All kernels' costs were checked by timing at ratios from 0.8 to 14."""
    cdef double otherwise = 0.58 if params.source == U8 else 0.7
    cdef double per_tap = 0.55 if params.product == FUSED else 0.45 if params.product == PAIRS else otherwise
    return (taps * per_tap + 1) * lane_size(params.source) / BYTES


cdef inline void convolve_rows(
    const PackedWeights *packed, Py_ssize_t begin, Py_ssize_t end, const char *base, Py_ssize_t length,
    char *out, Py_ssize_t out_stride, Prefetcher *prefetcher,
) noexcept nogil:
    """Makes output rows `begin` to `end` from rows at offsets from `base`. The range must not split an entry."""
    cdef Call call = Call(
        packed.params, packed.entries + begin, packed.entries + end, packed.outputs, base, out, length, out_stride,
        size_of(packed.params.result), prefetcher, prefetcher.past_store, packed.missing, packed.unfinished,
        packed.resumes, packed.finishes,
    )
    packed.loop(&call)


cdef void choose_loop(PackedWeights *packed, int stored, float missing) noexcept
