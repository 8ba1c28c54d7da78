"""Computes weighted sums of whole rows, whatever their channels or layout.

This is the vertical pass. It is also the horizontal pass where a "row" is one pixel with many channels, or one column
of a transposed strip; and the 2-D filter, where each tap is a shifted row.
"""

from libc.string cimport memcpy

from ..._core.integers cimport round_up
from ..job cimport CACHE_LINE
from ..simd.simd cimport (
    FLOATS, HAS_WIDENING, opaque, prefetch_l1, unlikely, v_accumulate_product, v_add, v_dot_bytes, v_dot_rows,
    v_dot_rows_by_bytes, v_float_add, v_float_multiply, v_in_order, v_load, v_pack, v_splat, v_store,
    v_store_first_half, v_to_doubles, v_where_equal, v_where_unequal, v_zero, v_zip_blocks_high, v_zip_blocks_low,
    v_zip_high, v_zip_low, vec,
)
from .arithmetic cimport (
    BF16, BYTE_PAIRS, F16, I16, I32, SPLIT_PAIRS, U16, WRAPPING, first_sum, is_float, load_floats, multiply_add,
    shifted, taps_per_step,
)
from .prefetch cimport prefetch, prefetch_lines
from .transpose cimport interleave, zip_four_by_blocks


cdef inline DType sum_type(int source) noexcept nogil:
    return F64 if F64 <= source < PREMULTIPLIED else F32


cdef inline int sum_size(int source) noexcept nogil:
    return lane_size(sum_type(source))


cdef inline vec where_valid(vec v, vec items, vec missing, bint by_nan) noexcept nogil:
    return v_where_equal(v, items, items, 4) if by_nan else v_where_unequal(v, items, missing, 4)


cdef inline void load_step(
    vec *samples, const char *base, const Py_ssize_t *offsets, float missing, int source, Product product, int vectors
) noexcept nogil:
    cdef const char *row = base + offsets[0]
    cdef vec a, b, zipped
    cdef int k
    cdef float one = 1
    if has_nodata(source):
        for k in range(0, vectors, 2):
            a = load_floats(row + k // 2 * FLOATS * item_size(source), item_type(source))
            samples[k] = where_valid(a, a, v_splat(&missing, 4), source >= NODATA_NAN)
            samples[k + 1] = where_valid(v_splat(&one, 4), a, v_splat(&missing, 4), source >= NODATA_NAN)
    elif source == U8 + PREMULTIPLIED:
        # One vector per channel takes half of the operations that interleaved pixels would.
        a = v_load(row)
        for k in range(4):
            samples[k] = channel_of(a, k)
        for k in range(3):
            samples[k] = v_float_multiply(samples[k], samples[3], 4)
    elif source > F64:
        for k in range(vectors):
            samples[k] = v_to_doubles(load_floats(row + k // 2 * FLOATS * item_size(source), item_type(source)), k % 2)
    elif is_float(product) and item_size(source) < 4:
        for k in range(vectors):
            samples[k] = load_floats(row + k * FLOATS * item_size(source), item_type(source))
    elif source == U8:
        a, b = v_load(row), v_load(base + offsets[1])
        for k in range(2):
            zipped = v_zip_high(a, b, 1) if k else v_zip_low(a, b, 1)
            samples[2 * k], samples[2 * k + 1] = v_zip_low(zipped, v_zero(), 1), v_zip_high(zipped, v_zero(), 1)
            samples[4 + k] = zipped
    elif taps_per_step(product) == 2:
        for k in range(vectors // 2):
            a, b = v_load(row + k * BYTES), v_load(base + offsets[1] + k * BYTES)
            samples[2 * k], samples[2 * k + 1] = v_zip_low(a, b, 2), v_zip_high(a, b, 2)
    else:
        for k in range(vectors):
            samples[k] = v_load(row + k * BYTES)


cdef inline bint prefetches_along(int source, Product product) noexcept nogil:
    """Whether the rows are a caller's, and the arithmetic is slow enough to prefetch each row's next lines."""
    if is_float(product):
        return item_size(source) < sum_size(source)
    # With NEON's narrow vectors, that would be four prefetches for each line.
    return source == U8 and product == PAIRS and BYTES > 16


cdef struct Cursor:
    const Py_ssize_t *offsets
    const char *weights
    float missing


cdef inline void add_widening(
    vec *sums, const char *base, const Cursor *at, int source, Product product, int vectors, int outputs
) noexcept nogil:
    """Adds a pair of rows as NEON does best: they are not interleaved, and one load holds every output's weights."""
    cdef vec[2][2] rows
    cdef vec weights = v_load(at.weights)
    cdef vec *total
    cdef int k, part
    for k in range(2):
        rows[k][0] = v_load(base + at.offsets[k])
        if source == U8:
            rows[k][0], rows[k][1] = v_zip_low(rows[k][0], v_zero(), 1), v_zip_high(rows[k][0], v_zero(), 1)
        elif vectors > 2:
            rows[k][1] = v_load(base + at.offsets[k] + BYTES)
    for part in range(outputs * sums_per_output(product)):
        for k in range(vectors):
            total = sums + 4 * part + k
            if product != BYTE_PAIRS or part % 2 == 0:
                total[0] = v_dot_rows(total[0], rows[0][k // 2], rows[1][k // 2], k % 2, weights, part)
            elif k < 2:
                total[0] = v_dot_rows_by_bytes(total[0], rows[0][k], rows[1][k], weights, part)


cdef inline void add_step(
    vec *sums, const char *base, Cursor *at, int source, Product product, int vectors, int outputs
) noexcept nogil:
    """Adds a step to the sums of each output, and moves `at` past it."""
    cdef vec[6] samples
    cdef vec weights
    cdef int k, part
    cdef bint widens = HAS_WIDENING and taps_per_step(product) == 2
    if widens:
        add_widening(sums, base, at, source, product, vectors, outputs)
    else:
        load_step(samples, base, at.offsets, at.missing, source, product, vectors)
    for part in range(0 if widens else outputs * sums_per_output(product)):
        weights = v_splat(at.weights + part * sum_size(source), sum_size(source))
        for k in range(vectors):
            if product == FUSED:
                sums[4 * part + k] = v_accumulate_product(sums[4 * part + k], samples[k], weights, sum_size(source))
            elif product != BYTE_PAIRS or part % 2 == 0:
                sums[4 * part + k] = multiply_add(sums[4 * part + k], samples[k], weights, sum_type(source), product)
            elif k < 2:
                sums[4 * part + k] = v_dot_bytes(sums[4 * part + k], samples[4 + k], weights)
    at.offsets += taps_per_step(product)
    at.weights += outputs * weight_size(sum_type(source), product)


cdef inline void add_run(
    vec *sums, const Call *call, const char *base, Cursor *at, const Py_ssize_t *end, int source, Product product,
    int vectors, int first, int stop,
) noexcept nogil:
    """Adds the steps up to `end` to outputs `first` to `stop`."""
    cdef int k
    if first + stop > 1:
        prefetch(call.prefetcher)
    while at.offsets < end:
        # Too many rows are read at once here for the hardware prefetcher to follow them.
        for k in range(taps_per_step(product) if prefetches_along(source, product) else 0):
            prefetch_l1(base + at.offsets[k] + 2 * item_size(source) * CACHE_LINE)
            if item_size(source) * BYTES > CACHE_LINE and not has_nodata(source):
                prefetch_l1(base + at.offsets[k] + 5 * CACHE_LINE)
        add_step(sums + 4 * first * sums_per_output(product), base, at, source, product, vectors, stop - first)
        at.offsets, at.weights = <const Py_ssize_t *>opaque(at.offsets), <const char *>opaque(at.weights)


cdef inline void store_sums(
    char *out, vec *sums, const Call *call, int source, Product product, int vectors
) noexcept nogil:
    cdef Arithmetic params = call.params
    cdef vec[4] v
    cdef int k
    prefetch_lines(out + call.past_store, vectors * BYTES if is_float(product) else 1)
    for k in range(2 if product == BYTE_PAIRS else 0):
        sums[2 * k] = v_add(sums[2 * k], v_zip_low(v_zero(), sums[4 + k], 2), 4)
        sums[2 * k + 1] = v_add(sums[2 * k + 1], v_zip_high(v_zero(), sums[4 + k], 2), 4)
    for k in range(vectors):
        v[k] = shifted(sums[k], sums[k + 4 if product == SPLIT_PAIRS else k], params.shift, product)
    if is_float(product):
        interleave(v, 2 if has_nodata(source) else 4 if source == U8 + PREMULTIPLIED else 1)
        for k in range(vectors):
            v_store(out + k * BYTES, v[k])
    elif product == TRUNCATED:
        v_store(out, v_in_order(v_pack(v[0], v[1], 2)))
    elif params.result == I32:
        # Unpacking left the lanes in the order that packing would undo. Interleaving blocks undoes it too.
        if source == U8:
            zip_four_by_blocks(v)
        for k in range(0, vectors, 2):
            v_store(out + k * BYTES, v_zip_blocks_low(v[k], v[k + 1]) if source == I16 else v[k])
            v_store(out + (k + 1) * BYTES, v_zip_blocks_high(v[k], v[k + 1]) if source == I16 else v[k + 1])
    elif vectors == 2:
        v[0] = v_pack(v[0], v[1], 4)
        if params.result == U8:
            v_store_first_half(out, v_in_order(v_pack(v[0], v[0], 2)))
        else:
            v_store(out, v[0])
    else:
        v[0], v[1] = v_pack(v[0], v[1], 4), v_pack(v[2], v[3], 4)
        if source == I32:
            v[0], v[1] = v_in_order(v[0]), v_in_order(v[1])
        if params.result == U8:
            v_store(out, v_pack(v[0], v[1], 2) if source == U8 else v_in_order(v_pack(v[0], v[1], 2)))
        else:
            v_store(out, v_zip_blocks_low(v[0], v[1]) if source == U8 else v[0])
            v_store(out + BYTES, v_zip_blocks_high(v[0], v[1]) if source == U8 else v[1])


cdef enum Shape:
    # The shapes of `convolve_entry`'s loop. A positive number is that many steps, unrolled.
    ANY_STEPS = 0
    IN_BLOCKS = -1
    TWO_OUTPUTS = -2
    FOUR_OUTPUTS = -4


cdef inline int chunk_length(int source, Product product, int vectors) noexcept nogil:
    return BYTES if product == TRUNCATED else vectors * BYTES // sum_size(source)


cdef inline void convolve_chunk(
    const Call *call, const Entry *entry, Py_ssize_t x, char *out, int source, Product product, int vectors, int shape
) noexcept nogil:
    cdef const char *base = call.base + (x >> 1 if has_nodata(source) else x) * item_size(source)
    cdef const Py_ssize_t *first = entry.offsets
    cdef Cursor at = Cursor(first, entry.weights, call.missing)
    cdef vec[4 * MAX_OUTPUTS] sums
    cdef int k, outputs = -shape if shape <= TWO_OUTPUTS else 1, stride = 4 * sums_per_output(product)
    for k in range(4 * MAX_OUTPUTS):
        sums[k] = first_sum(call.params.bias, product) if k % stride < 4 else v_zero()
    # Streaming accumulation pauses sums, and it runs only on a caller's rows.
    cdef bint may_pause = shape <= 0 and vectors > 2 and (is_float(product) or source == U8)
    cdef int kept = vectors * sums_per_output(product)
    cdef Py_ssize_t place = x * outputs * sum_size(source) * sums_per_output(product)
    if may_pause and unlikely(call.resumes):
        for k in range(outputs * kept):
            sums[k // kept * stride + k % kept] = v_load(call.unfinished + place + k * BYTES)
    prefetch(call.prefetcher)
    if shape > 0:
        for _ in range(shape):
            add_step(sums, base, &at, source, product, vectors, 1)
    elif shape == IN_BLOCKS:
        while at.offsets < first + entry.ends[0]:
            k = min(at.offsets - first + call.params.block, entry.ends[0])
            add_run(sums, call, base, &at, first + k, source, product, vectors, 1, 2)
            for k in range(vectors):
                sums[k], sums[k + 4] = v_float_add(sums[k], sums[k + 4], sum_size(source)), v_zero()
    else:
        add_run(sums, call, base, &at, first + entry.ends[0], source, product, vectors, 0, 1)
    if outputs > 1:
        add_run(sums, call, base, &at, first + entry.ends[1], source, product, vectors, 0, 2)
        if outputs == 4:
            add_run(sums, call, base, &at, first + entry.ends[2], source, product, vectors, 0, 3)
            add_run(sums, call, base, &at, first + entry.ends[3], source, product, vectors, 0, 4)
            add_run(sums, call, base, &at, first + entry.ends[4], source, product, vectors, 1, 4)
            add_run(sums, call, base, &at, first + entry.ends[5], source, product, vectors, 2, 4)
        k = entry.ends[2 * outputs - 2]
        add_run(sums, call, base, &at, first + k, source, product, vectors, outputs - 1, outputs)
    if may_pause and unlikely(not call.finishes):
        for k in range(outputs * kept):
            v_store(call.unfinished + place + k * BYTES, sums[k // kept * stride + k % kept])
        return
    out += x * (sum_size(source) if is_float(product) else 1 if product == TRUNCATED else call.result_size)
    # This is unrolled by hand: if the compiler kept a loop, the sums could not stay in registers.
    store_sums(out, sums, call, source, product, vectors)
    if outputs > 1:
        store_sums(out + call.out_stride, sums + stride, call, source, product, vectors)
    if outputs == 4:
        store_sums(out + 2 * call.out_stride, sums + 8, call, source, product, vectors)
        store_sums(out + 3 * call.out_stride, sums + 12, call, source, product, vectors)


cdef inline void convolve_entry(
    const Call *call, const Entry *entry, char *out, int source, Product product, int vectors, int shape
) noexcept nogil:
    cdef Py_ssize_t chunk = chunk_length(source, product, vectors), x = 0, last = max(call.length - chunk, 0)
    cdef Py_ssize_t[8] offsets
    cdef double[5] weights
    cdef Entry local
    # A load across two cache lines takes twice as long, so a long row steps back once to avoid them.
    cdef Py_ssize_t skew = <size_t>(call.base + entry.offsets[0]) % BYTES // item_size(source)
    # A chunk of converted items can be shorter than a vector, and the step must not leave the row.
    skew = 0 if skew >= chunk else skew - skew % 4 if source >= PREMULTIPLIED else skew
    cdef Py_ssize_t limit = 0 if shape <= 0 and last > 8 * chunk and not call.unfinished else last
    if shape > 0:
        memcpy(offsets, entry.offsets, shape * taps_per_step(product) * sizeof(Py_ssize_t))
        memcpy(weights, entry.weights, shape * weight_size(sum_type(source), product))
        local.offsets, local.weights = &offsets[0], <char *>weights
        entry = &local
    while True:
        convolve_chunk(call, entry, x, out, source, product, vectors, shape)
        x += chunk
        if x > limit:
            if x == last + chunk:
                break
            # The last chunk steps back to end with the row, so that nothing past it is touched.
            x, limit = last if limit == last else x - skew, last


cdef inline void convolve_entries(Call call, int source, Product product, int vectors) noexcept nogil:
    cdef bint unrolls = UNROLLS and sum_size(source) == 4 and not has_nodata(source) and product != WRAPPING
    unrolls &= (vectors != 2 or product != PAIRS) and not call.unfinished
    cdef bint may_block = is_float(product) and not F64 < source < PREMULTIPLIED
    cdef const Entry *entry = call.entries
    cdef char *out = call.out
    cdef int steps
    while entry < call.stop:
        steps = entry.ends[0] // taps_per_step(product)
        if max_outputs(source, product, vectors) == 4 and entry.outputs == 4:
            convolve_entry(&call, entry, out, source, product, vectors, FOUR_OUTPUTS)
        elif max_outputs(source, product, vectors) > 1 and entry.outputs == 2:
            convolve_entry(&call, entry, out, source, product, vectors, TWO_OUTPUTS)
        elif unrolls and steps == 1 and taps_per_step(product) == 2:
            convolve_entry(&call, entry, out, source, product, vectors, 1)
        elif may_block and call.params.block and (call.params.block < steps or call.unfinished):
            convolve_entry(&call, entry, out, source, product, vectors, IN_BLOCKS)
        elif unrolls and steps == 2:
            convolve_entry(&call, entry, out, source, product, vectors, 2)
        elif unrolls and steps == 3 and product == TRUNCATED:
            convolve_entry(&call, entry, out, source, product, vectors, 3)
        elif unrolls and steps == 4 and (source == F32 or product == TRUNCATED):
            convolve_entry(&call, entry, out, source, product, vectors, 4)
        else:
            convolve_entry(&call, entry, out, source, product, vectors, ANY_STEPS)
        entry, out = entry + entry.outputs, out + entry.outputs * call.out_stride


cdef inline void convolve_any_length(Call call, int source, Product product, int min_vectors) noexcept nogil:
    """Runs four vectors at a time. A short row's remainder runs `min_vectors` at a time, unless it is nearly four."""
    cdef Py_ssize_t chunk = chunk_length(source, product, 4), length = call.length, left = length % chunk
    cdef Py_ssize_t three = chunk_length(source, product, 3)
    cdef bint crowded = call.outputs > max_outputs(source, product, 4)
    if UNROLLS and source == F32 and product == FUSED and length >= three:
        if crowded or (length < 8 * chunk and round_up(length, three) < round_up(length, chunk)):
            convolve_entries(call, source, product, 3)
            return
    if length >= chunk:
        if 2 * left > chunk or length > 8 * chunk:
            left = 0
        call.length = length - left
        convolve_entries(call, source, product, 4)
    if left:
        call.length = min(round_up(left, chunk_length(source, product, min_vectors)), length)
        call.base += (length - call.length) * item_size(source)
        call.out += (length - call.length) * call.result_size
        convolve_entries(call, source, product, min_vectors)


# A converted format needs rows of BYTES elements. Converting each load beats making a float32 copy in the L2 cache.
cdef inline void converted(const Call *call, int source) noexcept nogil:
    if UNROLLS:
        convolve_entries(call[0], source, FUSED, 4 if REGISTERS > 16 or source > F64 else 3)


cdef void float32(const Call *call) noexcept nogil:
    convolve_any_length(call[0], F32, FUSED, 1)


cdef void plain_float32(const Call *call) noexcept nogil:
    convolve_any_length(call[0], F32, PLAIN, 1)


cdef void float64(const Call *call) noexcept nogil:
    convolve_any_length(call[0], F64, FUSED, 1)


cdef void plain_float64(const Call *call) noexcept nogil:
    convolve_any_length(call[0], F64, PLAIN, 1)


cdef void uint8_pairs(const Call *call) noexcept nogil:
    convolve_entries(call[0], U8, PAIRS, 4)


cdef void uint8_split(const Call *call) noexcept nogil:
    convolve_entries(call[0], U8, BYTE_PAIRS, 4)


cdef void int16_pairs(const Call *call) noexcept nogil:
    convolve_any_length(call[0], I16, PAIRS, 2)


cdef void int16_split(const Call *call) noexcept nogil:
    convolve_entries(call[0], I16, SPLIT_PAIRS, 4)


cdef void int16_truncated(const Call *call) noexcept nogil:
    convolve_entries(call[0], I16, TRUNCATED, 2)


cdef void int32(const Call *call) noexcept nogil:
    convolve_entries(call[0], I32, WRAPPING, 4)


cdef void from_uint8(const Call *call) noexcept nogil:
    converted(call, U8)


cdef void from_uint16(const Call *call) noexcept nogil:
    converted(call, U16)


cdef void from_int16(const Call *call) noexcept nogil:
    converted(call, I16)


cdef void from_float16(const Call *call) noexcept nogil:
    converted(call, F16)


cdef void from_bfloat16(const Call *call) noexcept nogil:
    converted(call, BF16)


cdef void wide_uint8(const Call *call) noexcept nogil:
    converted(call, U8 + TO_FLOAT64)


cdef void wide_uint16(const Call *call) noexcept nogil:
    converted(call, U16 + TO_FLOAT64)


cdef void wide_int16(const Call *call) noexcept nogil:
    converted(call, I16 + TO_FLOAT64)


cdef void wide_float32(const Call *call) noexcept nogil:
    converted(call, F32 + TO_FLOAT64)


cdef void rgba(const Call *call) noexcept nogil:
    converted(call, U8 + PREMULTIPLIED)


cdef void nodata_uint8(const Call *call) noexcept nogil:
    converted(call, U8 + NODATA)


cdef void nodata_uint16(const Call *call) noexcept nogil:
    converted(call, U16 + NODATA)


cdef void nodata_int16(const Call *call) noexcept nogil:
    converted(call, I16 + NODATA)


cdef void nodata_float32(const Call *call) noexcept nogil:
    converted(call, F32 + NODATA)


cdef void nan_float32(const Call *call) noexcept nogil:
    converted(call, F32 + NODATA_NAN)


# The FMA loops, indexed by element type and then by conversion.
cdef Loop[F64 + 1][5] FUSED_LOOPS
FUSED_LOOPS[<int>U8][:4] = [from_uint8, wide_uint8, rgba, nodata_uint8]
FUSED_LOOPS[<int>U16][:4] = [from_uint16, wide_uint16, NULL, nodata_uint16]
FUSED_LOOPS[<int>I16][:4] = [from_int16, wide_int16, NULL, nodata_int16]
FUSED_LOOPS[<int>F32][:] = [float32, wide_float32, NULL, nodata_float32, nan_float32]
FUSED_LOOPS[<int>F16][0], FUSED_LOOPS[<int>BF16][0], FUSED_LOOPS[<int>F64][0] = from_float16, from_bfloat16, float64


cdef void choose_loop(PackedWeights *packed, int stored, float missing) noexcept:
    """Sets the loop that reads rows in the format `stored`."""
    cdef Product product = packed.params.product
    packed.missing = missing
    if product == FUSED:
        packed.loop = FUSED_LOOPS[stored % TO_FLOAT64][stored // TO_FLOAT64]
    elif product == PLAIN:
        packed.loop = plain_float32 if stored == F32 else plain_float64
    elif stored == I16:
        packed.loop = int16_pairs if product == PAIRS else int16_split if product == SPLIT_PAIRS else int16_truncated
    else:
        packed.loop = int32 if stored == I32 else uint8_pairs if product == PAIRS else uint8_split
