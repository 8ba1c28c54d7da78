# Samples outputs whose taps all lie inside the source, a vector at a time. Each lane loads a row of its taps, with all
# of their channels, as one run of bytes, and the runs are then transposed.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from ..simd.simd cimport (
    BYTES, FLOATS, UNROLLS, WINDOW, integers, v_and, v_float_multiply, v_fused, v_load, v_load_spaced_blocks, v_narrow,
    v_pick, v_shift_left_16, v_shift_right, v_splat, v_store, v_to_floats, v_to_integers, v_zero, v_zip_high, v_zip_low,
    vec,
)
from .arithmetic cimport F32, I16, U8, U16, Kind, size_of
from .locating cimport PITCH

cdef enum:
    BLOCK = 16
    # Eight taps of four float32 channels.
    MOST_RUN_WORDS = 32
    # Channels that are summed at once.
    GROUP = 4


cdef struct Runs:
    const char *source
    # For each output, of its first tap.
    const int32_t *offsets
    # The weights of a row's taps, of the rows, and on three axes of the planes. Two taps have only their fraction.
    const float *across
    const float *down
    const float *deep
    Py_ssize_t row_stride, plane_stride
    # A row for each channel.
    float *results
    # Four shuffles, each of which leaves one byte of every lane.
    const char *byte_picks


cdef inline void write_byte_picks(uint8_t *picks) noexcept nogil:
    cdef int byte, k
    for byte in range(4):
        for k in range(BYTES):
            picks[byte * BYTES + k] = 0x80 if k % 4 else (k + byte) % WINDOW


cdef inline void load_runs(const char *row, const int32_t *offsets, vec *words, int count) noexcept nogil:
    """`words[k]` gets the k-th four bytes of each lane's run."""
    cdef vec[4] lanes
    cdef vec first, second
    cdef int block, k
    for block in range((count + 3) // 4):
        for k in range(4):
            lanes[k] = v_load_spaced_blocks(row + block * BLOCK, offsets + k)
        first, second = v_zip_low(lanes[0], lanes[1], 4), v_zip_low(lanes[2], lanes[3], 4)
        words[4 * block], words[4 * block + 1] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)
        first, second = v_zip_high(lanes[0], lanes[1], 4), v_zip_high(lanes[2], lanes[3], 4)
        words[4 * block + 2], words[4 * block + 3] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)


cdef inline vec item_of(const vec *words, int item, Kind kind, const char *byte_picks) noexcept nogil:
    if kind == F32:
        return words[item]
    if kind == U8:
        return v_to_floats(v_pick(words[item // 4], v_load(byte_picks + item % 4 * BYTES)))
    cdef vec high = v_shift_right(words[item // 2] if item % 2 else v_shift_left_16(words[item // 2]), 16, 4)
    return v_to_floats(high if kind == I16 else v_and(high, integers(0xFFFF)))


cdef inline vec weight_of(const float *weights, Py_ssize_t tap, int taps) noexcept nogil:
    cdef float one = 1, less = -1
    if taps == 2:
        return v_load(weights) if tap else v_fused(v_splat(&one, 4), v_load(weights), v_splat(&less, 4), 4)
    return v_load(weights + tap * PITCH)


cdef inline void sample_runs(
    Runs runs, Py_ssize_t x, Py_ssize_t stop, Kind kind, int taps, int spacing, int channels, bint is_deep
) noexcept nogil:
    """A run has `spacing` items for each tap, of which the first `channels` are used."""
    cdef vec[MOST_RUN_WORDS] words
    cdef vec[GROUP] totals
    cdef vec weight, row_sum
    cdef Py_ssize_t c, plane, row, t
    cdef const char *start
    while x < stop:
        for c in range(channels):
            totals[c] = v_zero()
        for plane in range(taps if is_deep else 1):
            start = runs.source + plane * runs.plane_stride
            for row in range(taps):
                load_runs(start, runs.offsets + x, words, (((taps - 1) * spacing + channels) * size_of(kind) + 3) // 4)
                weight, start = weight_of(runs.down + x, row, taps), start + runs.row_stride
                if is_deep:
                    weight = v_float_multiply(weight_of(runs.deep + x, plane, taps), weight, 4)
                for c in range(channels):
                    row_sum = v_zero()
                    for t in range(taps):
                        row_sum = v_fused(
                            row_sum, weight_of(runs.across + x, t, taps),
                            item_of(words, t * spacing + c, kind, runs.byte_picks), 4,
                        )
                    totals[c] = v_fused(totals[c], weight, row_sum, 4)
        for c in range(channels):
            v_store(runs.results + c * PITCH + x, totals[c])
        x += FLOATS


cdef inline void sample_usual(
    Runs runs, Py_ssize_t first, Py_ssize_t last, Kind kind, int taps, int channels, bint is_deep
) noexcept nogil:
    if taps == 2 and is_deep:
        sample_runs(runs, first, last, kind, 2, channels, channels, True)
    elif taps == 2:
        sample_runs(runs, first, last, kind, 2, channels, channels, False)
    else:
        sample_runs(runs, first, last, kind, 4, channels, channels, is_deep)


cdef inline void sample_any(
    Runs runs, Py_ssize_t first, Py_ssize_t last, Kind kind, int taps, int spacing, int channels, bint is_deep
) noexcept nogil:
    """The usual kinds of work get loops of their own."""
    cdef bint is_usual = UNROLLS and (taps == 2 or taps == 4) and spacing == channels
    if is_usual and spacing == 1 and kind == F32:
        sample_usual(runs, first, last, F32, taps, 1, is_deep)
    elif is_usual and spacing == 1 and kind == U8:
        sample_usual(runs, first, last, U8, taps, 1, is_deep)
    elif is_usual and spacing == 1 and kind == I16:
        sample_usual(runs, first, last, I16, taps, 1, is_deep)
    elif is_usual and spacing == 1:
        sample_usual(runs, first, last, U16, taps, 1, is_deep)
    elif is_usual and spacing == 3 and kind == U8 and not is_deep:
        sample_usual(runs, first, last, U8, taps, 3, False)
    elif is_usual and spacing == 3 and kind == F32 and not is_deep:
        sample_usual(runs, first, last, F32, taps, 3, False)
    elif is_usual and spacing == 4 and kind == U8 and not is_deep:
        sample_usual(runs, first, last, U8, taps, 4, False)
    else:
        sample_runs(runs, first, last, kind, taps, spacing, channels, is_deep)


cdef inline void write_interleaving(uint8_t *picks, int channels) noexcept nogil:
    """The shuffle that takes each block from four samples of each channel to four pixels."""
    cdef int k
    for k in range(BYTES):
        picks[k] = (k - k % BLOCK + k % BLOCK % channels * 4 + k % BLOCK // channels % 4) % WINDOW


cdef inline void interleave_bytes(
    const float *results, const char *interleaving, int channels, char *target, Py_ssize_t n
) noexcept nogil:
    """Rounds a row of each channel to a row of pixels, which may be overrun by a vector."""
    cdef vec[GROUP] levels
    cdef char[BYTES] blocks
    cdef vec pixels
    cdef Py_ssize_t c, x = 0
    while x < n:
        for c in range(GROUP):
            levels[c] = v_to_integers(v_load(results + c * PITCH + x)) if c < channels else levels[c - 1]
        pixels = v_narrow(v_narrow(levels[0], levels[1], 4), v_narrow(levels[2], levels[3], 4), 2)
        v_store(blocks, v_pick(pixels, v_load(interleaving)))
        for c in range(BYTES // BLOCK):
            memcpy(target + (x + 4 * c) * channels, blocks + c * BLOCK, BLOCK)
        x += FLOATS
