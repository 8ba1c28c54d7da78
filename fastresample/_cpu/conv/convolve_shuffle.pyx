"""The horizontal pass by shuffles (pshufb, vpermb or vpermd), in which each lane is one output element.
Each lane selects its next tap or pair of taps from a window of the row, or zero if it has none there. Four rows share
the indices and weights. A float pass can shuffle uint8 or uint16 samples before converting them, since a window holds
more of those.
"""

from libc.stdint cimport int16_t

from ..job cimport CACHE_LINE
from ..simd.simd cimport (
    UNROLLS, opaque, prefetch_l2, v_dot_pairs, v_float_add, v_float_multiply, v_in_order, v_load, v_pack, v_splat,
    v_store, v_store_first_half, v_to_floats, v_zero, v_zip_blocks_high, v_zip_blocks_low, vec,
)
from .arithmetic cimport F32, F64, FUSED, I16, I32, PLAIN, U8, U16, first_sum, multiply_add, shifted
from .prefetch cimport prefetch
from .windows cimport Windows, load_windows, shuffle_windows, window_count


cdef inline void sum_vector(
    vec *sums, const char **rows, PackedShuffles *at, Arithmetic params, DType source, Product product, int width,
    int steps, bint once,
) noexcept nogil:
    """Computes one vector of finished sums for each row, and moves `at` to the next vector."""
    cdef Windows[SHUFFLED_ROWS] windows
    cdef vec[SHUFFLED_ROWS] high
    cdef vec index, weights, samples
    cdef int16_t one = 1
    cdef int r, loads = 1 if once else at.starts[0]
    at.starts += 1
    for r in range(SHUFFLED_ROWS):
        sums[r], high[r] = v_zero() if product == TRUNCATED else first_sum(params.bias, product), v_zero()
    while True:
        for r in range(SHUFFLED_ROWS):
            windows[r] = load_windows(rows[r], at.starts, width)
            if shuffles_twice(source, width):
                windows[r].low = shuffle_windows(windows[r], v_load(at.steps), width)
        at.steps += BYTES * shuffles_twice(source, width)
        for _ in range(steps):
            index, weights = v_load(at.steps), v_load(at.steps + BYTES)
            for r in range(SHUFFLED_ROWS):
                samples = shuffle_windows(windows[r], index, 0 if shuffles_twice(source, width) else width)
                samples = v_to_floats(samples) if converts_samples(source, product) else samples
                sums[r] = multiply_add(sums[r], samples, weights, source, product)
                if product == SPLIT_PAIRS:
                    high[r] = v_dot_pairs(high[r], samples, v_load(at.steps + 2 * BYTES))
            at.steps += step_size(product)
        at.starts += window_count(width)
        loads -= 1
        if loads == 0:
            break
        at.starts, at.steps = <const int32_t *>opaque(at.starts), <const char *>opaque(at.steps)
    for r in range(SHUFFLED_ROWS):
        if product == TRUNCATED:
            # Each half of a lane holds the sum of every other tap.
            sums[r] = v_dot_pairs(first_sum(params.bias, PAIRS), sums[r], v_splat(&one, 2))
        sums[r] = shifted(sums[r], high[r], params.shift, PAIRS if product == TRUNCATED else product)


cdef inline void store_sums(char *row, Py_ssize_t x, vec a, vec b, DType result) noexcept nogil:
    """Stores two vectors. Where each block has a window, the table orders the lanes so that a pack needs no permute."""
    cdef bint by_block = WINDOWS * 16 == BYTES
    cdef vec words
    if result == I32:
        v_store(row + 4 * x, v_zip_blocks_low(a, b) if by_block else a)
        v_store(row + 4 * x + BYTES, v_zip_blocks_high(a, b) if by_block else b)
        return
    words = v_pack(a, b, 4) if by_block else v_in_order(v_pack(a, b, 4))
    if result == I16:
        v_store(row + 2 * x, words)
    else:
        v_store_first_half(row + x, v_in_order(v_pack(words, words, 2)))


cdef struct Call:
    # `sources` and `targets` are padded to a multiple of SHUFFLED_ROWS rows.
    PackedShuffles packed
    Arithmetic params
    char **sources
    char **targets
    int count
    Prefetcher *prefetcher


cdef inline void convolve_strip(
    const Call *call, int top, DType source, Product product, int width, int steps, bint once
) noexcept nogil:
    cdef const char *rows[SHUFFLED_ROWS]
    cdef char *outs[SHUFFLED_ROWS]
    cdef vec[SHUFFLED_ROWS] a, b
    cdef PackedShuffles at = call.packed
    cdef Py_ssize_t x = 0, last = max(at.length - stored_group(source, product), 0)
    cdef Py_ssize_t past_store = call.prefetcher.past_store, past_load = call.prefetcher.past_load
    # One prefetch for each cache line is enough.
    cdef Py_ssize_t skips_stores = (CACHE_LINE - BYTES) // lane_size(source) if is_float(product) else 0
    cdef Py_ssize_t skips_loads = skips_stores if at.enlarges else 0
    cdef int r
    for r in range(SHUFFLED_ROWS):
        rows[r], outs[r] = call.sources[top + r], call.targets[top + r] + at.skipped
    while True:
        if not x & skips_loads:
            for r in range(SHUFFLED_ROWS):
                prefetch_l2(rows[r] + at.starts[1] + past_load)
        sum_vector(a, rows, &at, call.params, source, product, width, steps, once)
        if is_float(product) or not once:
            prefetch(call.prefetcher)
        if is_float(product):
            if past_store and not x & skips_stores:
                for r in range(SHUFFLED_ROWS):
                    prefetch_l2(outs[r] + x * lane_size(source) + past_store)
            for r in range(SHUFFLED_ROWS):
                v_store(outs[r] + x * lane_size(source), a[r])
        else:
            sum_vector(b, rows, &at, call.params, source, product, width, steps, once)
            if call.params.result == I16 and product != TRUNCATED:
                for r in range(SHUFFLED_ROWS):
                    store_sums(outs[r], x, a[r], b[r], I16)
            elif call.params.result == U8 or product == TRUNCATED:
                for r in range(SHUFFLED_ROWS):
                    store_sums(outs[r], x, a[r], b[r], U8)
            else:
                for r in range(SHUFFLED_ROWS):
                    store_sums(outs[r], x, a[r], b[r], I32)
        x += stored_group(source, product)
        if x > last:
            if x == last + stored_group(source, product):
                break
            x = last


cdef inline void convolve_strips(const Call *call, DType source, Product product, int width, int steps) noexcept nogil:
    cdef bint has_shortcut = UNROLLS and source != F64 and product != PLAIN and not converts_samples(source, product)
    cdef int top = 0
    # The integer shortcut relies on the hardware prefetcher, which keeps up as long as no row is skipped.
    cdef bint must_prefetch = not is_float(product) and call.prefetcher.lead and call.prefetcher.index
    while top < call.count:
        if has_shortcut and call.packed.loads_once and not must_prefetch:
            convolve_strip(call, top, source, product, width, steps, True)
        else:
            convolve_strip(call, top, source, product, width, steps, False)
        top += SHUFFLED_ROWS


cdef inline void convolve_unrolled(const Call *call, DType source, Product product, int width) noexcept nogil:
    if not UNROLLS or source == F64 or product == TRUNCATED or converts_samples(source, product):
        convolve_strips(call, source, product, width, call.packed.steps_per_load)
    elif call.packed.steps_per_load == 1:
        convolve_strips(call, source, product, width, 1)
    elif call.packed.steps_per_load == 2:
        convolve_strips(call, source, product, width, 2)
    elif call.packed.steps_per_load == 3:
        convolve_strips(call, source, product, width, 3)
    else:
        convolve_strips(call, source, product, width, 4)


cdef inline void convolve_by_width(const Call *call, DType source, Product product) noexcept nogil:
    if max_permute_width(source) == 2 and call.packed.permute_width == 2:
        convolve_unrolled(call, source, product, 2)
    elif max_permute_width(source) and (call.packed.permute_width or min_permute_width(source)):
        convolve_unrolled(call, source, product, 1)
    else:
        convolve_unrolled(call, source, product, 0)


cdef void convolve_shuffle(
    const PackedShuffles *packed, const Arithmetic *params, char **sources, char **targets, int count,
    Prefetcher *prefetcher,
) noexcept nogil:
    """Convolves `count` rows. 8- and 16-bit samples share their loops, since only the shuffle indices differ."""
    cdef Call call = Call(packed[0], params[0], sources, targets, count, prefetcher)
    if call.params.product == PAIRS:
        convolve_by_width(&call, I16, PAIRS)
    elif call.params.product == SPLIT_PAIRS:
        convolve_by_width(&call, I16, SPLIT_PAIRS)
    elif call.params.product == TRUNCATED:
        convolve_by_width(&call, I16, TRUNCATED)
    elif size_of(call.params.source) < 4 and call.params.product == FUSED:
        convolve_by_width(&call, U16, FUSED)
    elif size_of(call.params.source) < 4:
        convolve_by_width(&call, U16, PLAIN)
    elif call.params.source == F32 and call.params.product == FUSED:
        convolve_by_width(&call, F32, FUSED)
    elif call.params.source == F32:
        convolve_by_width(&call, F32, PLAIN)
    elif call.params.product == FUSED:
        convolve_by_width(&call, F64, FUSED)
    else:
        convolve_by_width(&call, F64, PLAIN)


cdef void convolve_jointly(
    const PackedShuffles *packed, const Entry *vertical, const char *base, char *out, DType dtype
) noexcept nogil:
    """Computes one row of a joint 2-D sum, in which each horizontal weight is first multiplied by a vertical one."""
    cdef PackedShuffles at = packed[0], start
    cdef int size = size_of(dtype)
    cdef Py_ssize_t x = 0, last = max(at.length - BYTES // size, 0)
    cdef vec sums, samples, weights, vertical_weight
    cdef Windows windows
    cdef int k, loads
    while True:
        loads, sums, start = at.starts[0], v_zero(), at
        for k in range(vertical.ends[0]):
            at, vertical_weight = start, v_splat(vertical.weights + k * size, size)
            for _ in range(loads):
                windows = load_windows(base + vertical.offsets[k], at.starts + 1, at.permute_width)
                at.starts += window_count(at.permute_width)
                for _ in range(at.steps_per_load):
                    weights = v_float_multiply(vertical_weight, v_load(at.steps + BYTES), size)
                    samples = shuffle_windows(windows, v_load(at.steps), at.permute_width)
                    sums = v_float_add(sums, v_float_multiply(weights, samples, size), size)
                    at.steps += step_size(PLAIN)
        at.starts = start.starts + 1 + loads * window_count(at.permute_width)
        at.steps = start.steps + <Py_ssize_t>loads * at.steps_per_load * step_size(PLAIN)
        v_store(out + x * size, sums)
        if x == last:
            break
        x = min(x + BYTES // size, last)
