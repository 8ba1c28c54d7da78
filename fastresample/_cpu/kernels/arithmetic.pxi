# Element types, and how one pass multiplies, adds and rounds.

cdef enum:
    U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64
    # uint8 pixels of four channels, whose colours are to be weighed by the last.
    RGBA
    # Items that may be missing, by equalling a value or by being NaN. Each becomes a value and a validity.
    GAPPY_U8, GAPPY_U16, GAPPY_I16, GAPPY_F32, NAN_F32

cdef dict KINDS = {
    "uint8": U8, "int8": I8, "uint16": U16, "int16": I16, "uint32": U32, "int32": I32, "uint64": U64, "int64": I64,
    "float16": F16, "bfloat16": BF16, "float32": F32, "float64": F64,
}

cdef enum:
    # Two taps at a time, by int16 dot products.
    PAIRS
    # The same twice over, for weights or sums too large for it: weight = (high << SPLIT_BITS) + low.
    SPLIT_PAIRS
    # What `weigh` does instead on uint8: weight = (high << 16) + low. Only the low 16 bits of the high
    # parts' sum count then, so bytes can be multiplied as they are, twice as many at a time.
    BYTE_PAIRS
    # int16 products, each shifted right by 16.
    TRUNCATED
    # int32 products.
    WRAPPING
    FUSED
    PLAIN

cdef enum:
    SPLIT_BITS = 8
    # Below this sum of uint8 samples, no two high parts add up to more than 128.
    MOST_BYTE_SUM = 255 * 126 << 16


cdef struct Arithmetic:
    int source, result, product
    int32_t shift, bias, block
    # Float sums are rounded to this type before the next pass, unless it is `result`.
    int rounded_to


cdef struct Table:
    Py_ssize_t outputs, width
    const int32_t *first
    const int32_t *count
    const char *weights
    bint repeats_last
    # Of all outputs together: the source samples that they may read, and their taps.
    Span reads
    Py_ssize_t taps


cdef struct Range:
    double low, high


cdef inline int item_kind(int kind) noexcept nogil:
    if kind == RGBA or kind == GAPPY_U8:
        return U8
    return U16 if kind == GAPPY_U16 else I16 if kind == GAPPY_I16 else F32 if kind >= GAPPY_F32 else kind


cdef inline int size_of(int kind) noexcept nogil:
    kind = item_kind(kind)
    if kind == U8 or kind == I8:
        return 1
    if kind == U16 or kind == I16 or kind == F16 or kind == BF16:
        return 2
    return 4 if kind == U32 or kind == I32 or kind == F32 else 8


cdef inline bint is_float(int product) noexcept nogil:
    return product == FUSED or product == PLAIN


cdef inline bint is_split(int product) noexcept nogil:
    return product == SPLIT_PAIRS or product == BYTE_PAIRS


cdef inline int taps_per_step(int product) noexcept nogil:
    return 2 if product == PAIRS or is_split(product) else 1


cdef inline int lane_size(int source) noexcept nogil:
    """The width of a sum, and of a weight in a plan's table."""
    return 8 if source == F64 else 4


cdef inline bint loads_as_floats(int kind) noexcept nogil:
    return kind == U8 or kind == U16 or kind == I16 or kind == F16 or kind == BF16


cdef inline vec load_floats(const char *items, int kind) noexcept nogil:
    if kind == F16 or kind == F32:
        return v_load_float16(items) if kind == F16 else v_load(items)
    cdef vec lanes = v_load_unsigned(items, size_of(kind))
    if kind == BF16:
        return v_shift_left_16(lanes)
    return v_to_floats(v_shift_right(v_shift_left_16(lanes), 16, 4) if kind == I16 else lanes)


cdef inline vec multiply_add(vec sums, vec samples, vec weights, int source, int product) noexcept nogil:
    if product == FUSED:
        return v_fused(sums, samples, weights, lane_size(source))
    if product == PLAIN:
        return v_float_add(sums, v_float_multiply(samples, weights, lane_size(source)), lane_size(source))
    if product == TRUNCATED:
        return v_add(sums, v_multiply_high(samples, weights), 2)
    if product == WRAPPING:
        return v_add(sums, v_multiply_low(samples, weights, 4), 4)
    return v_dot_pairs(sums, samples, weights)


cdef inline vec first_sum(int32_t bias, int product) noexcept nogil:
    cdef int16_t narrow = bias
    if is_float(product):
        return v_zero()
    return v_splat(&narrow, 2) if product == TRUNCATED else v_splat(&bias, 4)


cdef inline vec shifted(vec sums, vec high_sums, int shift, int product) noexcept nogil:
    if product == SPLIT_PAIRS:
        return v_shift_right(v_add(high_sums, v_shift_right(sums, SPLIT_BITS, 4), 4), shift - SPLIT_BITS, 4)
    return sums if is_float(product) else v_shift_right(sums, shift, 2 if product == TRUNCATED else 4)


cdef inline int32_t low_part(int32_t weight) noexcept nogil:
    return <int8_t>weight


cdef inline void put_weight(char *low, char *high, const char *weight, int tap, int source, int product) noexcept nogil:
    """Writes a plan's weight into a lane, as `multiply_add` takes it. `tap` is its place in a pair."""
    cdef int32_t whole = (<const int32_t *>weight)[0]
    if product == PAIRS:
        (<int16_t *>low)[tap] = whole
    elif product == SPLIT_PAIRS:
        (<int16_t *>low)[tap] = low_part(whole)
        (<int16_t *>high)[tap] = (whole - low_part(whole)) >> SPLIT_BITS
    elif product == BYTE_PAIRS:
        (<int16_t *>low)[tap] = whole
        high[tap] = high[2 + tap] = (whole - <int16_t>whole) >> 16
    elif product == TRUNCATED:
        (<int16_t *>low)[0] = (<int16_t *>low)[1] = whole
    elif source == F64:
        memcpy(low, weight, 8)
    else:
        memcpy(low, weight, 4)


cdef inline Py_ssize_t taps_of(const Table *table, Py_ssize_t i) noexcept nogil:
    return table.width if table.repeats_last else table.count[i]


cdef inline Py_ssize_t sample_of(const Table *table, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """The sample that output i's tap at j reads."""
    return min(j, table.first[i] + table.count[i] - 1) if table.repeats_last else j


cdef inline const char *weight_at(const Table *table, Py_ssize_t i, Py_ssize_t j, int source) noexcept nogil:
    """Output i's weight for the tap at j."""
    return table.weights + (i * table.width + j - table.first[i]) * lane_size(source)


cdef inline bint is_zero(const char *weight, int source) noexcept nogil:
    if source == F64:
        return (<const double *>weight)[0] == 0
    return (<const float *>weight)[0] == 0 if source == F32 else (<const int32_t *>weight)[0] == 0


cdef Span source_span(const Table *table, Span x) noexcept:
    """The source samples that outputs `x` may read. It is empty only if none has a tap."""
    cdef const int32_t *first = table.first
    cdef const int32_t *count = table.count
    cdef int32_t none, start = INT32_MAX, stop = 0
    cdef Py_ssize_t i
    for i in range(x.start, x.stop):
        none = -<int32_t>(count[i] == 0)
        start, stop = min(start, first[i] | (none & INT32_MAX)), max(stop, (first[i] + count[i]) & ~none)
    return Span(start, stop) if stop else Span(0, 0)


cdef Table table_of(taps, bint repeats_last) except *:
    cdef cnp.ndarray weights = taps.weights
    cdef const int32_t *count = <int32_t *>cnp.PyArray_DATA(taps.count)
    cdef Py_ssize_t outputs = cnp.PyArray_DIM(weights, 0), width = cnp.PyArray_DIM(weights, 1)
    cdef Table table = Table(
        outputs, width, <int32_t *>cnp.PyArray_DATA(taps.first), count, cnp.PyArray_BYTES(weights), repeats_last,
        Span(0, 0), 0,
    )
    cdef Py_ssize_t i, total = 0
    for i in range(outputs):
        total += count[i]
    table.reads, table.taps = source_span(&table, Span(0, outputs)), outputs * width if repeats_last else total
    return table


cdef Range range_of(int kind) noexcept:
    return Range(0, 255) if kind == U8 else Range(-32768, 32767) if kind == I16 else Range(-2.0**31, 2.0**31 - 1)


cdef Arithmetic arithmetic_of(plan, step, const Table *table, int source, Range *samples) except *:
    """How to run the pass `step` on `source` samples. Narrows `samples` to the range of its results."""
    cdef Arithmetic how = Arithmetic(source, source, FUSED, 0, 0, step.block, KINDS[step.result])
    if source == F32 or source == F64:
        how.product = FUSED if plan.summation == "fused" else PLAIN
        return how
    how.result, how.shift, how.bias, how.block = how.rounded_to, step.shift, step.bias, 0
    cdef FixedSums sums = measure(table, samples[0])
    cdef double largest_sum = max(-sums.range.low, sums.range.high)
    cdef double largest_sample = max(-samples.low, samples.high)
    cdef bint runs = True
    samples[0] = range_of(how.result)
    if step.product_shift:
        how.product = TRUNCATED
        runs = step.product_shift == 16 and source == I16 and how.result == U8 and how.shift < 16
        runs = runs and sums.largest_weight < 32768 and largest_sum / 65536 + table.width + abs(how.bias) < 32768
    elif source == I32:
        how.product = WRAPPING
    else:
        how.product = PAIRS
        if sums.largest_weight > 32767 or largest_sum + abs(how.bias) > INT32_MAX:
            how.product = SPLIT_PAIRS
            runs = how.shift >= SPLIT_BITS and sums.largest_weight < 32767 << SPLIT_BITS
            runs = runs and largest_sample * low_parts(table) + abs(how.bias) < INT32_MAX and largest_sum < 2.0**38
            runs = runs and (source != U8 or largest_sum + abs(how.bias) < MOST_BYTE_SUM)
        samples.low = max(samples.low, (sums.range.low + how.bias) / 2.0**how.shift - 1)
        samples.high = min(samples.high, (sums.range.high + how.bias) / 2.0**how.shift)
    if not runs:
        raise ValueError(f"the CPU backend cannot run the fixed-point pass on axis {step.axis}: its sums are too wide")
    return how


cdef int64_t low_parts(const Table *table) noexcept:
    """A bound on the sum of the magnitudes of one output's low parts. Only a long filter needs a close one."""
    cdef int64_t total, most = 0
    cdef Py_ssize_t i, k
    if table.width < 256:
        return 128 * table.width
    for i in range(table.outputs):
        total = 0
        for k in range(i * table.width, (i + 1) * table.width):
            total += magnitude(low_part((<const int32_t *>table.weights)[k]))
        most = max(most, total)
    return most


cdef struct FixedSums:
    Range range
    int64_t largest_weight


cdef inline Range row_sums(const int32_t *weights, Py_ssize_t outputs, int width) noexcept:
    """The extremes of each output's negative weights together, and of its positive ones. No sum may overflow."""
    cdef int32_t negative, positive, least = 0, most = 0
    cdef Py_ssize_t i, k
    for i in range(outputs):
        negative = positive = 0
        for k in range(width):
            negative += min(weights[i * width + k], 0)
            positive += max(weights[i * width + k], 0)
        least, most = min(least, negative), max(most, positive)
    return Range(least, most)


cdef FixedSums measure(const Table *table, Range samples) noexcept:
    """Weights past an output's count are zero, so whole rows will do."""
    cdef const int32_t *weight = <const int32_t *>table.weights
    cdef int64_t negative, positive
    cdef int32_t least = 0, most = 0
    cdef Py_ssize_t k, width = table.width
    cdef Range gains = Range(0, 0)
    for k in range(table.outputs * width):
        least, most = min(least, weight[k]), max(most, weight[k])
    cdef int64_t largest = max(<int64_t>most, -<int64_t>least)
    # At a constant width the outputs become lanes.
    if width > 4 or largest > INT32_MAX // 4:
        for _ in range(table.outputs):
            negative = positive = 0
            for k in range(width):
                negative += min(weight[0], 0)
                positive += weight[0]
                weight = <const int32_t *>opaque(weight + 1)
            gains = Range(min(gains.low, <double>negative), max(gains.high, <double>(positive - negative)))
    elif width == 2:
        gains = row_sums(weight, table.outputs, 2)
    elif width == 3:
        gains = row_sums(weight, table.outputs, 3)
    else:
        gains = row_sums(weight, table.outputs, 4) if width == 4 else Range(least, most)
    cdef double low = min(samples.low, 0), high = max(samples.high, 0)
    return FixedSums(Range(gains.high * low + gains.low * high, gains.high * high + gains.low * low), largest)
