# Samples outputs whose taps all lie inside the source, a vector at a time. Each lane loads a row of its taps, with all
# of their channels, as one run of bytes, and the runs are then transposed.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from ..conv.arithmetic cimport F32, I16, U8, U16, DType, size_of
from ..conv.transpose cimport interleave
from ..simd.simd cimport (
    BYTES, FLOATS, UNROLLS, WINDOW, integers, opaque, prefetch_l1, prefetch_l2, v_and, v_any, v_deinterleave,
    v_dot_pairs, v_float_multiply, v_fused, v_high_bytes, v_load, v_load_spaced_blocks, v_load_spaced_halves, v_or,
    v_pack, v_round, v_shift_left_16, v_shift_right, v_shuffle, v_splat, v_store, v_store_block_starts, v_subtract,
    v_to_floats, v_to_integers, v_where_unequal, v_xor, v_zero, v_zip_high, v_zip_low, vec,
)
from .coordinates cimport PITCH, WEIGHT_STEPS

cdef enum:
    BLOCK = 16
    # Eight taps of four float32 channels.
    MAX_RUN_WORDS = 32
    # Channels that are summed at once.
    GROUP = 4


cdef enum Form:
    # Of results: a row of floats for each channel, or pixels with no gaps.
    ROWS, FLOAT_PIXELS, BYTE_PIXELS


cdef struct Shuffles:
    # Each leaves one byte of every lane.
    uint8_t[4][BYTES] bytes
    # Puts a channel's neighbouring taps two bytes apart, and another such pair between and after them.
    uint8_t[BYTES] pairing
    # Take each block to four pixels with no gaps: from four samples of each channel, and from a pixel in each lane.
    uint8_t[BYTES] interleaving, closing


cdef struct Runs:
    const char *source
    # For each output, of its first tap.
    const int32_t *offsets
    # The weights of a row's taps, of the rows, and on three axes of the planes. Two taps have only their fraction.
    const float *across
    const float *down
    const float *deep
    Py_ssize_t row_stride, plane_stride
    # From an output's taps to those of one that comes much later.
    Py_ssize_t lead
    # All ones for each output that gets its channel's level, or NULL if none does.
    const int32_t *filled
    const double *levels
    # They are written in whole vectors.
    char *results
    Form form
    const Shuffles *shuffles


cdef struct Loop:
    # What a loop is compiled for. A run has `spacing` items for each tap, of which the first `channels` are used.
    DType kind
    int taps, spacing, channels
    bint is_deep, sums_pairs


cdef inline void write_shuffles(Shuffles *shuffles, int taps, int channels) noexcept nogil:
    cdef int byte, pair, k, run = BLOCK // 2 if taps * channels <= BLOCK // 2 else BLOCK
    for k in range(BYTES):
        for byte in range(4):
            shuffles.bytes[byte][k] = 0x80 if k % 4 else (k + byte) % WINDOW
        pair = k % run // 4 * 2 + k % 2
        byte = k - k % run + (pair // channels * 2 + k % 4 // 2) * channels + pair % channels
        shuffles.pairing[k] = byte % WINDOW if 2 * pair < taps * channels else 0x80
        shuffles.interleaving[k] = (k - k % BLOCK + k % BLOCK % channels * 4 + k % BLOCK // channels % 4) % WINDOW
        shuffles.closing[k] = (k - k % BLOCK + k % BLOCK // channels % 4 * 4 + k % BLOCK % channels) % WINDOW


cdef inline void load_runs(
    const Runs *runs, const char *row, const int32_t *offsets, vec *words, Loop loop
) noexcept nogil:
    """`words[k]` gets the k-th four bytes of each lane's run."""
    cdef int block, k, size = ((loop.taps - 1) * loop.spacing + loop.channels) * size_of(loop.kind)
    cdef vec first, second, pairing = v_load(runs.shuffles.pairing)
    cdef vec[4] lanes
    if size <= BLOCK // 2:
        for k in range(2):
            lanes[k] = v_load_spaced_halves(row, offsets + 2 * k)
            lanes[k] = v_shuffle(lanes[k], pairing) if loop.sums_pairs else lanes[k]
        words[0], words[1] = v_deinterleave(lanes[0], lanes[1], False), v_deinterleave(lanes[0], lanes[1], True)
        return
    for block in range((size + BLOCK - 1) // BLOCK):
        for k in range(4):
            lanes[k] = v_load_spaced_blocks(row + block * BLOCK, offsets + k)
            lanes[k] = v_shuffle(lanes[k], pairing) if loop.sums_pairs else lanes[k]
        first, second = v_zip_low(lanes[0], lanes[1], 4), v_zip_low(lanes[2], lanes[3], 4)
        words[4 * block], words[4 * block + 1] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)
        first, second = v_zip_high(lanes[0], lanes[1], 4), v_zip_high(lanes[2], lanes[3], 4)
        words[4 * block + 2], words[4 * block + 3] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)


cdef inline vec item_of(const vec *words, int item, DType kind, const Shuffles *shuffles) noexcept nogil:
    if kind == F32:
        return words[item]
    if kind == U8:
        return v_to_floats(v_shuffle(words[item // 4], v_load(shuffles.bytes[item % 4])))
    cdef vec high = v_shift_right(words[item // 2] if item % 2 else v_shift_left_16(words[item // 2]), 16, 4)
    return v_to_floats(high if kind == I16 else v_and(high, integers(0xFFFF)))


cdef inline vec weight_of(const float *weights, Py_ssize_t tap, int taps) noexcept nogil:
    cdef float one = 1, less = -1
    if taps == 2:
        return v_load(weights) if tap else v_fused(v_splat(&one, 4), v_load(weights), v_splat(&less, 4), 4)
    return v_load(weights + tap * PITCH)


cdef inline vec paired_weights(const float *weights, Py_ssize_t tap, int taps) noexcept nogil:
    """Of `tap` and the next, as int16."""
    cdef float steps = WEIGHT_STEPS
    cdef vec first = v_round(v_float_multiply(v_load(weights + tap * PITCH), v_splat(&steps, 4), 4))
    if taps == 2:
        return v_or(v_subtract(integers(WEIGHT_STEPS), first, 4), v_shift_left_16(first))
    cdef vec second = v_round(v_float_multiply(v_load(weights + (tap + 1) * PITCH), v_splat(&steps, 4), 4))
    return v_or(v_and(first, integers(0xFFFF)), v_shift_left_16(second))


cdef inline vec sum_of_row(
    const Runs *runs, const vec *words, const vec *pairs, Py_ssize_t x, int channel, Loop loop
) noexcept nogil:
    """A sum of pairs is WEIGHT_STEPS times as large."""
    cdef vec samples, total = v_zero()
    cdef int pair, t
    for t in range(loop.taps // 2 if loop.sums_pairs else 0):
        pair = t * loop.channels + channel
        samples = v_high_bytes(words[pair // 2]) if pair % 2 else words[pair // 2]
        if not pair % 2 and 2 * (pair + 1) < loop.taps * loop.channels:
            samples = v_and(samples, integers(0x00FF00FF))
        total = v_dot_pairs(total, samples, pairs[t])
    if loop.sums_pairs:
        return v_to_floats(total)
    for t in range(loop.taps):
        samples = item_of(words, t * loop.spacing + channel, loop.kind, runs.shuffles)
        total = v_fused(total, weight_of(runs.across + x, t, loop.taps), samples, 4)
    return total


cdef inline void prefetch_taps(const Runs *runs, const int32_t *offsets, Loop loop) noexcept nogil:
    """The CPU cannot foresee a slanting path. In a volume, the next rows also lie in too many planes to be in L1."""
    cdef const char *below = runs.source + (loop.taps + 1) * runs.row_stride
    cdef int k
    for k in range(2):
        prefetch_l2(runs.source + runs.lead + offsets[k * FLOATS // 2])
    for k in range(FLOATS // 4 if loop.is_deep else 0):
        prefetch_l1(below + offsets[4 * k])
        prefetch_l1(below + (loop.taps - 1) * runs.plane_stride + offsets[4 * k])


cdef inline void add_taps(const Runs *runs, Py_ssize_t x, vec *totals, Loop loop) noexcept nogil:
    cdef float step = 1.0 / WEIGHT_STEPS
    cdef vec[MAX_RUN_WORDS] words
    cdef vec[2] pairs
    cdef vec weight
    cdef Py_ssize_t c, plane, row, t
    cdef const int32_t *offsets = runs.offsets + x
    prefetch_taps(runs, offsets, loop)
    for t in range(loop.taps // 2 if loop.sums_pairs else 0):
        pairs[t] = paired_weights(runs.across + x, 2 * t, loop.taps)
    for plane in range(loop.taps if loop.is_deep else 1):
        for row in range(loop.taps):
            # Offsets that were kept from one row to the next would not fit in registers.
            offsets = <const int32_t *>opaque(offsets)
            load_runs(runs, runs.source + plane * runs.plane_stride + row * runs.row_stride, offsets, words, loop)
            weight = weight_of(runs.down + x, row, loop.taps)
            if loop.is_deep:
                weight = v_float_multiply(weight_of(runs.deep + x, plane, loop.taps), weight, 4)
            if loop.sums_pairs:
                weight = v_float_multiply(weight, v_splat(&step, 4), 4)
            for c in range(loop.channels):
                totals[c] = v_fused(totals[c], weight, sum_of_row(runs, words, pairs, x, c, loop), 4)


cdef inline void store_starts(char *target, vec v, int count) noexcept nogil:
    """Gives `v_store_block_starts` the constant that it needs."""
    cdef int known
    for known in range(1, GROUP + 1):
        if known == count:
            v_store_block_starts(target, v, known)


cdef inline void store_results(const Runs *runs, const vec *totals, Py_ssize_t x, Loop loop) noexcept nogil:
    cdef int c, channels = loop.channels
    cdef vec[GROUP] v
    for c in range(GROUP):
        v[c] = totals[c] if c < channels else v_zero()
    if loop.sums_pairs or runs.form == BYTE_PIXELS:
        for c in range(channels):
            v[c] = v_to_integers(v[c]) if loop.kind == F32 else v_round(v[c])
        v[0] = v_pack(v_pack(v[0], v[1], 4), v_pack(v[2], v[3], 4), 2)
        v[0] = v[0] if channels == 1 else v_shuffle(v[0], v_load(runs.shuffles.interleaving))
        store_starts(runs.results + x * channels, v[0], channels)
    elif channels > 1 and runs.form == FLOAT_PIXELS:
        interleave(v, 4)
        for c in range(4):
            store_starts(runs.results + (4 * x + c * FLOATS) * channels, v[c], channels)
    else:
        for c in range(channels):
            v_store(<float *>runs.results + c * PITCH + x, v[c])


cdef inline bint sample_runs(const Runs *given, Py_ssize_t n, Loop loop) noexcept nogil:
    """Whether any result is NaN."""
    cdef Runs runs = given[0]
    cdef vec[GROUP] totals, levels
    cdef vec filled = v_zero(), nans = v_zero()
    cdef Py_ssize_t c, x = 0
    cdef float level
    for c in range(loop.channels):
        level = runs.levels[c]
        levels[c] = v_splat(&level, 4)
    while x < n:
        for c in range(loop.channels):
            totals[c] = v_zero()
        if runs.filled:
            filled = v_load(runs.filled + x)
        if not runs.filled or v_any(v_xor(filled, integers(-1))):
            add_taps(&runs, x, totals, loop)
        for c in range(loop.channels if loop.kind == F32 else 0):
            nans = v_or(nans, v_where_unequal(integers(-1), totals[c], totals[c], 4))
        if runs.filled:
            for c in range(loop.channels):
                totals[c] = v_xor(totals[c], v_and(filled, v_xor(totals[c], levels[c])))
        store_results(&runs, totals, x, loop)
        x += FLOATS
    return v_any(nans)


cdef inline void copy_runs(const Runs *given, Py_ssize_t n, int size, const char *fill) noexcept nogil:
    """The nearest pixels, of up to four bytes."""
    cdef Runs runs = given[0]
    cdef Loop loop = Loop(U8, 1, size, size, False, False)
    cdef vec closing = v_load(runs.shuffles.closing)
    cdef vec[4] words
    cdef Py_ssize_t x = 0
    cdef int32_t filling = 0
    memcpy(&filling, fill, size)
    while x < n:
        prefetch_taps(&runs, runs.offsets + x, loop)
        load_runs(&runs, runs.source, runs.offsets + x, words, loop)
        if runs.filled:
            words[0] = v_xor(words[0], v_and(v_load(runs.filled + x), v_xor(words[0], integers(filling))))
        v_store_block_starts(runs.results + x * size, v_shuffle(words[0], closing), size)
        x += FLOATS


cdef inline bint sample_usual(
    const Runs *runs, Py_ssize_t n, DType kind, int taps, int channels, bint is_deep, bint sums_pairs
) noexcept nogil:
    if taps == 2 and is_deep:
        return sample_runs(runs, n, Loop(kind, 2, channels, channels, True, sums_pairs))
    if taps == 2:
        return sample_runs(runs, n, Loop(kind, 2, channels, channels, False, sums_pairs))
    return sample_runs(runs, n, Loop(kind, 4, channels, channels, is_deep, sums_pairs))


cdef inline bint can_sum_pairs(Loop loop) noexcept nogil:
    """For uint8 pixels whose weights are rounded."""
    return UNROLLS and loop.spacing == loop.channels != 2 and (loop.channels == 1 or not loop.is_deep)


cdef inline bint sample_any(const Runs *runs, Py_ssize_t n, Loop loop) noexcept nogil:
    """The usual kinds of work get loops of their own."""
    cdef int taps = loop.taps, channels = loop.channels
    cdef bint is_usual = UNROLLS and (taps == 2 or taps == 4) and loop.spacing == channels
    if is_usual and loop.sums_pairs and channels == 1:
        return sample_usual(runs, n, U8, taps, 1, loop.is_deep, True)
    if is_usual and loop.sums_pairs and channels == 3:
        return sample_usual(runs, n, U8, taps, 3, False, True)
    if is_usual and loop.sums_pairs:
        return sample_usual(runs, n, U8, taps, 4, False, True)
    if is_usual and channels == 1 and loop.kind == F32:
        return sample_usual(runs, n, F32, taps, 1, loop.is_deep, False)
    if is_usual and channels == 1 and loop.kind == U8:
        return sample_usual(runs, n, U8, taps, 1, loop.is_deep, False)
    if is_usual and channels == 1 and loop.kind == I16:
        return sample_usual(runs, n, I16, taps, 1, loop.is_deep, False)
    if is_usual and channels == 1:
        return sample_usual(runs, n, U16, taps, 1, loop.is_deep, False)
    if is_usual and channels == 3 and loop.kind == U8 and not loop.is_deep:
        return sample_usual(runs, n, U8, taps, 3, False, False)
    if is_usual and channels == 3 and loop.kind == F32 and not loop.is_deep:
        return sample_usual(runs, n, F32, taps, 3, False, False)
    loop.sums_pairs = False
    return sample_runs(runs, n, loop)
