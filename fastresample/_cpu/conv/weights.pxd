# Reads a table's weights, and chooses the products that can hold a pass's sums.

from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t
from libc.string cimport memcpy

from ..._core.integers cimport Span, magnitude
from ..._tables.taps cimport TapTable
from ...plan cimport Pass, Resample
from .arithmetic cimport (
    BYTE_PAIRS, F32, F64, FUSED, I16, I32, MAX_BYTE_SUM, PAIRS, PLAIN, SPLIT_BITS, SPLIT_PAIRS, TRUNCATED, U8, WRAPPING,
    Arithmetic, DType, Product, lane_size,
)


cdef struct Range:
    double low, high


cdef inline int32_t low_part(int32_t weight) noexcept nogil:
    return <int8_t>weight


cdef inline void put_weight(
    char *low, char *high, const char *weight, int tap, DType source, Product product
) noexcept nogil:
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


cdef inline Span nonzero_span(const TapTable *table, Py_ssize_t i) noexcept nogil:
    """Returns the source samples from output i's first nonzero weight to its last."""
    return Span(table.first[i] + table.skipped[i], table.first[i] + table.used[i])


cdef inline Py_ssize_t sample_of(const TapTable *table, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Returns the sample that output i's tap at position j reads."""
    return min(j, table.first[i] + table.count[i] - 1) if table.repeats_last else j


cdef inline const char *weight_at(const TapTable *table, Py_ssize_t i, Py_ssize_t j, DType source) noexcept nogil:
    """Returns the address of output i's weight for the tap at position j."""
    return table.weights + ((j - table.first[i]) * table.outputs + i) * lane_size(source)


cdef inline bint is_zero(const char *weight, DType source) noexcept nogil:
    if source == F64:
        return (<const double *>weight)[0] == 0
    return (<const float *>weight)[0] == 0 if source == F32 else (<const int32_t *>weight)[0] == 0


cdef inline Range range_of(DType dtype) noexcept:
    return Range(0, 255) if dtype == U8 else Range(-32768, 32767) if dtype == I16 else Range(-2.0**31, 2.0**31 - 1)


cdef inline Arithmetic arithmetic_of(
    Resample plan, Pass step, DType result, const TapTable *table, DType source, Range *samples
) except *:
    """Chooses the arithmetic of the pass `step`, and updates `samples` to the range of the pass's results."""
    cdef Arithmetic params = Arithmetic(source, source, FUSED, 0, 0, step.block, result)
    if source == F32 or source == F64:
        params.product = FUSED if plan.summation == "fused" else PLAIN
        return params
    params.result, params.shift, params.bias, params.block = params.rounded_to, step.shift, step.bias, 0
    cdef double low = min(samples.low, 0), high = max(samples.high, 0)
    cdef double gain = table.max_positive, loss = table.max_negative
    cdef Range sums = Range(gain * low + loss * high, gain * high + loss * low)
    cdef double largest_sum = max(-sums.low, sums.high)
    cdef double largest_sample = max(-samples.low, samples.high)
    cdef bint fits = True
    samples[0] = range_of(params.result)
    if step.product_shift:
        params.product = TRUNCATED
        fits = step.product_shift == 16 and source == I16 and params.result == U8 and params.shift < 16
        fits = fits and table.largest < 32768 and largest_sum / 65536 + table.width + abs(params.bias) < 32768
    elif source == I32:
        params.product = WRAPPING
    else:
        params.product = PAIRS
        if table.largest > 32767 or largest_sum + abs(params.bias) > INT32_MAX:
            params.product = SPLIT_PAIRS
            fits = params.shift >= SPLIT_BITS and table.largest < 32767 << SPLIT_BITS
            fits = fits and largest_sample * low_parts(table) + abs(params.bias) < INT32_MAX and largest_sum < 2.0**38
            fits = fits and (source != U8 or largest_sum + abs(params.bias) < MAX_BYTE_SUM)
        samples.low = max(samples.low, (sums.low + params.bias) / 2.0**params.shift - 1)
        samples.high = min(samples.high, (sums.high + params.bias) / 2.0**params.shift)
    if not fits:
        raise ValueError(f"the CPU backend cannot run the fixed-point pass on axis {step.axis}: its sums are too wide")
    return params


cdef inline int64_t low_parts(const TapTable *table) noexcept:
    """Returns a bound on the summed magnitudes of one output's low parts. Only a long filter needs a tight bound."""
    cdef int64_t total, max_total = 0
    cdef Py_ssize_t i, k
    if table.width < 256:
        return 128 * table.width
    for i in range(table.outputs):
        total = 0
        for k in range(table.width):
            total += magnitude(low_part((<const int32_t *>table.weights)[k * table.outputs + i]))
        max_total = max(max_total, total)
    return max_total
