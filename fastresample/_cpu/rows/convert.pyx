"""Converts rows between an array's type and the working type. The compiler vectorises these loops."""

from libc.math cimport copysign, copysignf, floor, floorf, rint, rintf, trunc, truncf
from libc.stdint cimport (
    INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t,
)

from ..conv.arithmetic cimport BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, load_floats, size_of
from ..conv.prefetch cimport LEAD_BYTES
from ..simd.simd cimport BYTES, FLOATS, prefetch_l2, v_load, v_load_float16, v_store, v_store_float16

ctypedef fused integer:
    uint8_t
    int8_t
    uint16_t
    int16_t
    uint32_t
    int32_t
    uint64_t
    int64_t

ctypedef fused number:
    integer
    float
    double

cdef dict DTYPES = {
    "uint8": U8, "int8": I8, "uint16": U16, "int16": I16, "uint32": U32, "int32": I32, "uint64": U64, "int64": I64,
    "float16": F16, "bfloat16": BF16, "float32": F32, "float64": F64,
}
cdef dict ROUNDINGS = {"even": TO_EVEN, "away": AWAY, "up": UP, "zero": TO_ZERO}


cdef DType dtype_named(name) except *:
    return <DType><int>DTYPES[name]


cdef Rounding rounding_of(Resample plan) except *:
    return Rounding(<Rule><int>ROUNDINGS[plan.rounding], plan.saturate)


cdef inline void cast_row(number *source, real *target, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = <real>source[i]


cdef inline void widen_float16(const char *source, real *target, Py_ssize_t n) noexcept nogil:
    cdef float[FLOATS] singles
    cdef uint16_t[FLOATS] halves
    cdef Py_ssize_t i = 0, count
    while i < n:
        count = min(n - i, FLOATS)
        memcpy(halves, source + 2 * i, 2 * count)
        v_store(singles, v_load_float16(halves))
        cast_row(&singles[0], target + i, count)
        i += count


cdef inline void narrow_to_float16(real *source, char *target, Py_ssize_t n) noexcept nogil:
    cdef float[FLOATS] singles
    cdef uint16_t[FLOATS] halves
    cdef Py_ssize_t i = 0, count
    while real is float and i + FLOATS <= n:
        v_store_float16(target + 2 * i, v_load(source + i))
        i += FLOATS
    if real is float and n >= FLOATS:
        v_store_float16(target + 2 * (n - FLOATS), v_load(source + n - FLOATS))
        return
    while i < n:
        count = min(n - i, FLOATS)
        cast_row(source + i, &singles[0], count)
        v_store_float16(halves, v_load(singles))
        memcpy(target + 2 * i, halves, 2 * count)
        i += count


cdef inline void widen_vectors(const char *source, float *target, Py_ssize_t n, DType dtype) noexcept nogil:
    """Widens `n` items, at least a vector, to float32. The compiler's own loop takes twice as many shuffles."""
    cdef Py_ssize_t i
    for i in range(n // FLOATS):
        prefetch_l2(source + i * FLOATS * size_of(dtype) + LEAD_BYTES)
        v_store(target + i * FLOATS, load_floats(source + i * FLOATS * size_of(dtype), dtype))
    v_store(target + n - FLOATS, load_floats(source + (n - FLOATS) * size_of(dtype), dtype))


cdef void widen(char *source, DType dtype, real *target, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if real is float and dtype == U8 and n >= FLOATS:
        widen_vectors(source, <float *>target, n, U8)
    elif real is float and dtype == U16 and n >= FLOATS:
        widen_vectors(source, <float *>target, n, U16)
    elif real is float and dtype == F16 and n >= FLOATS:
        widen_vectors(source, <float *>target, n, F16)
    elif dtype == U8:
        cast_row(<uint8_t *>source, target, n)
    elif dtype == I8:
        cast_row(<int8_t *>source, target, n)
    elif dtype == U16:
        cast_row(<uint16_t *>source, target, n)
    elif dtype == I16:
        cast_row(<int16_t *>source, target, n)
    elif dtype == U32:
        cast_row(<uint32_t *>source, target, n)
    elif dtype == I32:
        cast_row(<int32_t *>source, target, n)
    elif dtype == U64:
        cast_row(<uint64_t *>source, target, n)
    elif dtype == I64:
        cast_row(<int64_t *>source, target, n)
    elif dtype == F32:
        cast_row(<float *>source, target, n)
    elif dtype == F64:
        cast_row(<double *>source, target, n)
    elif dtype == F16:
        widen_float16(source, target, n)
    else:
        for i in range(n):
            target[i] = float_from_bits(<uint32_t>(<uint16_t *>source)[i] << 16)


cdef inline void round_in_place(real *row, Py_ssize_t n, Rule rule) noexcept nogil:
    cdef real half = 0.5
    cdef Py_ssize_t i
    for i in range(n):
        if real is float:
            row[i] = floorf(row[i] + half) if rule == UP else truncf(row[i] + copysignf(half * (rule == AWAY), row[i]))
        else:
            row[i] = floor(row[i] + half) if rule == UP else trunc(row[i] + copysign(half * (rule == AWAY), row[i]))


cdef inline void to_short_integers(
    const float *source, char *target, Py_ssize_t n, int size, bint is_signed
) noexcept nogil:
    cdef Py_ssize_t k, i = 0, last = n - BYTES // size
    cdef vec[4] v
    while True:
        for k in range(4 // size):
            v[k] = v_load(source + i + k * FLOATS)
        v_store(target + size * i, short_integers(v, size, is_signed))
        if i == last:
            break
        i = min(i + BYTES // size, last)


cdef inline void doubles_to_short_integers(
    const double *source, char *target, Py_ssize_t n, int size, bint is_signed
) noexcept nogil:
    """Rounds doubles and then packs them as float32, which holds every integer in the target's range exactly."""
    cdef float[4 * BYTES] singles
    cdef Py_ssize_t k, start, count, done = 0
    while done < n:
        start = min(done, n - BYTES // size)
        count = min(n - start, 4 * BYTES)
        for k in range(count):
            singles[k] = rint(source[start + k])
        to_short_integers(singles, target + start * size, count, size, is_signed)
        done = start + count


cdef inline void to_integers(
    real *source, integer *target, Py_ssize_t n, integer min_value, integer max_value, bint saturates
) noexcept nogil:
    cdef real v, low = min_value
    # This limit is exact, whereas `max_value` itself may round up to it as a float.
    cdef real too_high = <real>(max_value // 2 + 1) * 2
    cdef Py_ssize_t i
    if sizeof(integer) <= 2 and saturates and n * sizeof(integer) >= BYTES:
        if real is float:
            to_short_integers(source, <char *>target, n, sizeof(integer), min_value < 0)
        else:
            doubles_to_short_integers(source, <char *>target, n, sizeof(integer), min_value < 0)
        return
    for i in range(n):
        v = rintf(source[i]) if real is float else rint(source[i])
        if low <= v < too_high:
            target[i] = <integer>v
        else:
            target[i] = 0 if v != v else max_value if v > 0 and saturates else min_value


cdef void narrow(real *source, char *target, DType dtype, Py_ssize_t n, Rounding rounding) noexcept nogil:
    """Converts `n` floats to `dtype`, and may overwrite `source`."""
    cdef bint saturates = rounding.saturates
    cdef uint32_t bits
    cdef Py_ssize_t i
    if dtype < F16 and rounding.rule != TO_EVEN:
        round_in_place(source, n, rounding.rule)
    if dtype == U8:
        to_integers(source, <uint8_t *>target, n, <uint8_t>0, <uint8_t>0xFF, saturates)
    elif dtype == I8:
        to_integers(source, <int8_t *>target, n, <int8_t>-0x80, <int8_t>0x7F, saturates)
    elif dtype == U16:
        to_integers(source, <uint16_t *>target, n, <uint16_t>0, <uint16_t>0xFFFF, saturates)
    elif dtype == I16:
        to_integers(source, <int16_t *>target, n, <int16_t>-0x8000, <int16_t>0x7FFF, saturates)
    elif dtype == U32:
        to_integers(source, <uint32_t *>target, n, <uint32_t>0, <uint32_t>-1, saturates)
    elif dtype == I32:
        to_integers(source, <int32_t *>target, n, <int32_t>INT32_MIN, <int32_t>INT32_MAX, saturates)
    elif dtype == U64:
        to_integers(source, <uint64_t *>target, n, <uint64_t>0, <uint64_t>-1, saturates)
    elif dtype == I64:
        to_integers(source, <int64_t *>target, n, <int64_t>INT64_MIN, <int64_t>INT64_MAX, saturates)
    elif dtype == F32:
        cast_row(source, <float *>target, n)
    elif dtype == F64:
        cast_row(source, <double *>target, n)
    elif dtype == F16:
        narrow_to_float16(source, target, n)
    else:
        for i in range(n):
            bits = bits_of(<float>source[i])
            bits = bits + <uint32_t>0x7FFF + (bits >> 16 & 1U) if source[i] == source[i] else 0x7FC00000U
            (<uint16_t *>target)[i] = bits >> 16


cdef void flip_signs(const char *source, char *target, Py_ssize_t n) noexcept nogil:
    """Converts int8 to uint8 by adding 128, or converts it back."""
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = source[i] ^ <char>0x80
