# Element types, and how one pass multiplies, adds and rounds.

from libc.stdint cimport int16_t, int32_t

from ..simd.simd cimport (
    v_add, v_dot_pairs, v_float_add, v_float_multiply, v_fused, v_load, v_load_float16, v_load_unsigned,
    v_multiply_high, v_multiply_low, v_shift_left_16, v_shift_right, v_splat, v_to_floats, v_zero, vec,
)

cdef enum DType:
    U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64

cdef enum Product:
    # pmaddwd multiplies two taps at a time, as int16.
    PAIRS
    # Weights or sums too large for one pmaddwd take two: weight = (high << SPLIT_BITS) + low.
    SPLIT_PAIRS
    # `convolve_rows` uses this in place of SPLIT_PAIRS on uint8: weight = (high << 16) + low. Only the low 16 bits of
    # the high parts' sum matter, so pmaddubsw can multiply the bytes unwidened, twice as many at a time.
    BYTE_PAIRS
    # pmulhw keeps the high 16 bits of each int16 product.
    TRUNCATED
    # pmulld keeps the low 32 bits of each int32 product.
    WRAPPING
    FUSED
    PLAIN

cdef enum:
    SPLIT_BITS = 8
    # If a pass's sums of uint8 samples stay below this, no two high parts add up to over 128, so pmaddubsw is exact.
    MAX_BYTE_SUM = 255 * 126 << 16


cdef struct Arithmetic:
    DType source, result
    Product product
    int32_t shift, bias, block
    # Float sums are rounded to this type before the next pass, unless it is `result`.
    DType rounded_to


cdef inline int size_of(DType dtype) noexcept nogil:
    if dtype == U8 or dtype == I8:
        return 1
    if dtype == U16 or dtype == I16 or dtype == F16 or dtype == BF16:
        return 2
    return 4 if dtype == U32 or dtype == I32 or dtype == F32 else 8


cdef inline bint is_float(Product product) noexcept nogil:
    return product == FUSED or product == PLAIN


cdef inline bint is_split(Product product) noexcept nogil:
    return product == SPLIT_PAIRS or product == BYTE_PAIRS


cdef inline int taps_per_step(Product product) noexcept nogil:
    return 2 if product == PAIRS or is_split(product) else 1


cdef inline int lane_size(DType source) noexcept nogil:
    """Returns the bytes of a sum, which are also those of a weight in a plan's table."""
    return 8 if source == F64 else 4


cdef inline bint loads_as_floats(DType dtype) noexcept nogil:
    return dtype == U8 or dtype == U16 or dtype == I16 or dtype == F16 or dtype == BF16


cdef inline vec load_floats(const char *items, DType dtype) noexcept nogil:
    if dtype == F16 or dtype == F32:
        return v_load_float16(items) if dtype == F16 else v_load(items)
    cdef vec lanes = v_load_unsigned(items, size_of(dtype))
    if dtype == BF16:
        return v_shift_left_16(lanes)
    return v_to_floats(v_shift_right(v_shift_left_16(lanes), 16, 4) if dtype == I16 else lanes)


cdef inline vec multiply_add(vec sums, vec samples, vec weights, DType source, Product product) noexcept nogil:
    if product == FUSED:
        return v_fused(sums, samples, weights, lane_size(source))
    if product == PLAIN:
        return v_float_add(sums, v_float_multiply(samples, weights, lane_size(source)), lane_size(source))
    if product == TRUNCATED:
        return v_add(sums, v_multiply_high(samples, weights), 2)
    if product == WRAPPING:
        return v_add(sums, v_multiply_low(samples, weights, 4), 4)
    return v_dot_pairs(sums, samples, weights)


cdef inline vec first_sum(int32_t bias, Product product) noexcept nogil:
    cdef int16_t narrow = bias
    if is_float(product):
        return v_zero()
    return v_splat(&narrow, 2) if product == TRUNCATED else v_splat(&bias, 4)


cdef inline vec shifted(vec sums, vec high_sums, int shift, Product product) noexcept nogil:
    if product == SPLIT_PAIRS:
        return v_shift_right(v_add(high_sums, v_shift_right(sums, SPLIT_BITS, 4), 4), shift - SPLIT_BITS, 4)
    return sums if is_float(product) else v_shift_right(sums, shift, 2 if product == TRUNCATED else 4)
