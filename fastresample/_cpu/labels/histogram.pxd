# Finds the weighted mode of ids: by comparing every pair of taps if they are few, or else with a histogram.

from libc.stdint cimport int32_t, int64_t, uint64_t

from ..simd.simd cimport (
    FLOATS, v_any, v_float_add, v_float_multiply, v_load, v_max, v_or, v_splat, v_store, v_where_equal, v_where_greater,
    v_xor, v_zero, vec,
)

cdef enum:
    # Comparing pairs is quadratic in the taps, so a histogram is quicker from about this many.
    MAX_PAIRED_TAPS = 32
    # A key is KEY_BASE - id. For an id within MAX_KEYED of zero, its bits are those of an ordinary positive float,
    # so keys compare both as floats and as integers, and the largest is the smallest id.
    KEY_BASE = 0x40000000
    MAX_KEYED = 0x3F000000


cdef struct Pairing:
    # For each tap, a row of keys, and a row of weights that are still to be multiplied by the tap's factor.
    const int32_t *keys[MAX_PAIRED_TAPS]
    const float *weights[MAX_PAIRED_TAPS]
    float[MAX_PAIRED_TAPS] factors
    float tie


cdef inline void mode_by_pairs(const Pairing *row, int taps, int32_t *modes, Py_ssize_t n) noexcept nogil:
    """Adds each tap's weight to the earlier taps of its id, and takes the heaviest. Rows may be overrun by a vector."""
    cdef vec[MAX_PAIRED_TAPS] keys, sums
    cdef vec differences, max_weight, mode
    cdef float less = -row.tie
    cdef Py_ssize_t x = 0
    cdef int i, j
    while x < n:
        mode, differences = v_load(row.keys[0] + x), v_zero()
        for i in range(taps):
            keys[i] = v_load(row.keys[i] + x)
            differences = v_or(differences, v_xor(keys[i], mode))
        if v_any(differences):
            max_weight = mode = v_zero()
            for i in range(taps):
                sums[i] = v_float_multiply(v_load(row.weights[i] + x), v_splat(&row.factors[i], 4), 4)
            for i in range(taps):
                for j in range(i + 1, taps):
                    sums[i] = v_float_add(sums[i], v_where_equal(sums[j], keys[i], keys[j], 4), 4)
                max_weight = v_max(max_weight, sums[i])
            max_weight = v_float_add(max_weight, v_splat(&less, 4), 4)
            for i in range(taps):
                mode = v_max(mode, v_where_greater(keys[i], sums[i], max_weight, 4))
        v_store(modes + x, mode)
        x += FLOATS


cdef struct Bin:
    int64_t id
    # A weight of zero marks a free slot.
    double weight


cdef struct Histogram:
    # A hash table of 1 << bits slots, and a list of those in use.
    Bin *slots
    Bin **used
    Py_ssize_t count
    int bits


cdef inline void add_weight(Histogram *histogram, int64_t id, double weight) noexcept nogil:
    cdef uint64_t slot = <uint64_t>id * 0x9E3779B97F4A7C15ULL >> 64 - histogram.bits
    if weight == 0:
        return
    while histogram.slots[slot].weight != 0 and histogram.slots[slot].id != id:
        slot = slot + 1 & (<uint64_t>1 << histogram.bits) - 1
    if histogram.slots[slot].weight == 0:
        histogram.slots[slot].id, histogram.used[histogram.count] = id, &histogram.slots[slot]
        histogram.count += 1
    histogram.slots[slot].weight += weight


cdef inline int64_t pop_mode(Histogram *histogram, double tie, int64_t order) noexcept nogil:
    """Returns the mode, and empties the histogram. A tie goes to the id that is smallest after an XOR with `order`."""
    cdef double max_weight = 0
    cdef int64_t mode = 0x7FFFFFFFFFFFFFFFLL
    cdef Py_ssize_t k
    for k in range(histogram.count):
        max_weight = max(max_weight, histogram.used[k].weight)
    for k in range(histogram.count):
        mode = min(mode, histogram.used[k].id ^ order) if histogram.used[k].weight > max_weight - tie else mode
        histogram.used[k].weight = 0
    histogram.count = 0
    return mode ^ order
