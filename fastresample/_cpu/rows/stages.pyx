"""Alpha, linear light and no-data: what is done to a row before the passes, and undone after them."""

from libc.math cimport INFINITY, fma, fmaf, nextafter, sqrt, sqrtf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from ..conv.arithmetic cimport U8, load_floats
from ..conv.prefetch cimport LEAD_BYTES
from ..conv.windows cimport NOTHING
from ..simd.simd cimport (
    FLOATS, WINDOW, prefetch_l2, v_add, v_and, v_float_divide, v_float_multiply, v_fused, v_high_bytes, v_in_order,
    v_load, v_multiply_low, v_or, v_pack, v_round, v_shuffle, v_splat, v_store, v_where_greater, v_where_unequal, v_xor,
    v_zero, v_zip_high, vec,
)
from .convert cimport bits_of, float_from_bits


cdef void read_stages(Stages *stages, Resample plan, Py_ssize_t channels, int size) except *:
    """Fills in `stages`, which must start as zeros. A pixel has `channels` working items of `size` bytes."""
    alpha, light, nodata = plan.alpha, plan.light, plan.nodata
    if alpha is not None:
        stages.has_alpha, stages.min_alpha, stages.by_reciprocal = True, alpha.least, alpha.by_reciprocal
        stages.alpha = alpha_shuffle(channels, size)
    if light is not None:
        stages.has_light, stages.light.full, stages.light.skips_alpha = True, light.full, light.opacity
        stages.light.by_polynomial = bool(light.decode)
        if len(light.decode) > DECODE_TERMS or len(light.encode) > ENCODE_TERMS:
            raise ValueError(f"the CPU backend takes {DECODE_TERMS} terms to decode light and {ENCODE_TERMS} to encode")
        stages.light.decode = (0,) * (DECODE_TERMS - len(light.decode)) + light.decode
        stages.light.encode = (0,) * (ENCODE_TERMS - len(light.encode)) + light.encode
    if nodata is not None:
        stages.has_nodata, stages.nodata = True, nodata_of(nodata)


cdef NoData nodata_of(nodata) except *:
    integer = (nodata.integer or 0) & 0xFFFFFFFFFFFFFFFF
    return NoData(nodata.value, nodata.low, nodata.high, nodata.below, nodata.above, nodata.least, integer)


cdef AlphaShuffle alpha_shuffle(Py_ssize_t channels, int size) noexcept:
    cdef Py_ssize_t k, pixel = channels * size
    cdef float single = 1
    cdef double double_ = 1
    cdef const uint8_t *one = <uint8_t *>&single if size == 4 else <uint8_t *>&double_
    cdef AlphaShuffle alpha
    cdef bint is_colour
    alpha.by_vector = size >= 4 and WINDOW % pixel == 0
    for k in range(BYTES if alpha.by_vector else 0):
        is_colour = k % pixel < pixel - size
        alpha.index[k] = (k - k % pixel + pixel - size + k % size) % WINDOW if is_colour else NOTHING
        alpha.ones[k] = 0 if is_colour else one[k % size]
    return alpha


# For each float32 in a block, the shuffle that broadcasts it to the three colour lanes of that block.
cdef uint8_t[4][BYTES] UNDER_COLOURS = [
    [NOTHING if byte % 16 >= 12 else (byte // 16 * 16 + 4 * lane + byte % 4) % WINDOW for byte in range(BYTES)]
    for lane in range(4)
]
# The shuffle that puts a uint8 pixel's alpha in both halves of the pixel, as uint16.
cdef uint8_t[BYTES] ALPHA_AS_WORDS = [NOTHING if byte % 2 else (byte | 3) % WINDOW for byte in range(BYTES)]


cdef inline vec alphas(vec pixels, const AlphaShuffle *alpha) noexcept nogil:
    return v_or(v_shuffle(pixels, v_load(alpha.index)), v_load(alpha.ones))


cdef inline void premultiply_scalars(
    real *row, Py_ssize_t n, Py_ssize_t channels, const Stages *stages, bint undo
) noexcept nogil:
    cdef real *end = row + n
    cdef real alpha, zero = 0, one = 1, min_alpha = stages.min_alpha
    cdef Py_ssize_t c
    while row < end:
        alpha = row[channels - 1]
        for c in range(channels - 1):
            if not undo:
                row[c] = row[c] * alpha if alpha != 0 else zero
            elif stages.by_reciprocal:
                row[c] *= one / alpha if alpha > min_alpha else zero
            else:
                row[c] = row[c] / alpha if alpha > min_alpha else zero
        row += channels


cdef inline void unpremultiply_rgba(vec *v, const float *pixels, float min_alpha, vec ones) noexcept nogil:
    """Loads four vectors of pixels into `v` and unpremultiplies them, with one division for all four."""
    cdef float one = 1
    cdef int k
    for k in range(4):
        v[k] = v_load(pixels + k * FLOATS)
    cdef vec alpha = v_zip_high(v_zip_high(v[0], v[1], 4), v_zip_high(v[2], v[3], 4), 8)
    cdef vec reciprocal = v_where_greater(v_float_divide(v_splat(&one, 4), alpha, 4), alpha, v_splat(&min_alpha, 4), 4)
    for k in range(4):
        v[k] = v_float_multiply(v[k], v_or(v_shuffle(reciprocal, v_load(UNDER_COLOURS[k])), ones), 4)


cdef void write_rgba(const float *source, char *target, Py_ssize_t pixels, const Stages *stages) noexcept nogil:
    """Unpremultiplies and rounds to uint8 in registers. The row must fill at least a vector."""
    cdef Py_ssize_t x = 0, last = 4 * pixels - BYTES
    cdef float min_alpha = stages.min_alpha
    cdef vec ones = v_load(stages.alpha.ones)
    cdef vec[4] v
    while True:
        unpremultiply_rgba(v, source + x, min_alpha, ones)
        # The quotients are finite, and far smaller than an int32.
        v[0], v[1] = v_pack(v_round(v[0]), v_round(v[1]), 4), v_pack(v_round(v[2]), v_round(v[3]), 4)
        v_store(target + x, v_in_order(v_pack(v_in_order(v[0]), v_in_order(v[1]), 2)))
        if x == last:
            break
        x = min(x + BYTES, last)


cdef void read_rgba(const char *source, float *target, Py_ssize_t pixels, AlphaShuffle alpha) noexcept nogil:
    """Widens uint8 pixels to float32, and premultiplies them by alpha. The row must fill at least a vector."""
    cdef Py_ssize_t x = 0, last = 4 * pixels - FLOATS
    cdef vec v
    while True:
        v = load_floats(source + x, U8)
        v_store(target + x, v_float_multiply(v, alphas(v, &alpha), 4))
        if x == last:
            break
        x = min(x + FLOATS, last)


cdef inline vec premultiplied(vec pixels, const Stages *stages, vec min_alpha, int size, bint undo) noexcept nogil:
    """Premultiplies a vector that holds whole pixels, or with `undo` unpremultiplies it."""
    cdef vec alpha = alphas(pixels, &stages.alpha)
    if undo:
        return v_where_greater(v_float_divide(pixels, alpha, size), alpha, min_alpha, size)
    return v_where_unequal(v_float_multiply(pixels, alpha, size), alpha, v_zero(), size)


cdef void premultiply(
    real *row, Py_ssize_t pixels, Py_ssize_t channels, const Stages *stages, bint undo
) noexcept nogil:
    cdef real min_alpha = stages.min_alpha
    cdef vec min_alphas = v_splat(&min_alpha, sizeof(real))
    cdef Py_ssize_t i, k, lanes = BYTES // sizeof(real)
    cdef Py_ssize_t vectors = pixels * channels // lanes if stages.alpha.by_vector else 0
    cdef vec[4] v
    if undo and stages.by_reciprocal:
        vectors = vectors // 4 * 4 if real is float and channels == 4 else 0
        for i in range(0, vectors, 4):
            unpremultiply_rgba(v, <float *>row + i * lanes, min_alpha, v_load(stages.alpha.ones))
            for k in range(4):
                v_store(row + (i + k) * lanes, v[k])
    else:
        for i in range(vectors):
            v_store(row + i * lanes, premultiplied(v_load(row + i * lanes), stages, min_alphas, sizeof(real), undo))
    premultiply_scalars(row + vectors * lanes, pixels * channels - vectors * lanes, channels, stages, undo)


cdef inline uint32_t premultiplied_byte(uint32_t colour, uint32_t alpha, bint undo) noexcept nogil:
    cdef uint32_t t = colour * alpha + 128U
    cdef float half = 0.5, full = 255
    if not undo:
        return (t + (t >> 8)) >> 8
    # Adding a half keeps the quotient 0.002 from any integer, so a float32 reciprocal truncates as a division would.
    cdef float reciprocal = <float>1 / <float><int32_t>(alpha if alpha else 255U)
    return min(<int32_t>((<float><int32_t>colour * full + half) * reciprocal), 255)


cdef inline vec premultiplied_pixels(vec pixels) noexcept nogil:
    """Applies `premultiplied_byte` to a vector of uint8 RGBA pixels, with even and odd bytes apart as uint16."""
    cdef uint32_t low_bytes = 0x00FF00FF, halves = 0x00800080, opaque_last = 0x00FF0000
    cdef vec even = v_and(pixels, v_splat(&low_bytes, 4)), odd = v_high_bytes(pixels)
    cdef vec alpha = v_shuffle(pixels, v_load(ALPHA_AS_WORDS))
    even = v_add(v_multiply_low(even, alpha, 2), v_splat(&halves, 4), 2)
    odd = v_add(v_multiply_low(v_or(odd, v_splat(&opaque_last, 4)), alpha, 2), v_splat(&halves, 4), 2)
    even, odd = v_add(even, v_high_bytes(even), 2), v_add(odd, v_high_bytes(odd), 2)
    low_bytes = ~low_bytes
    return v_or(v_high_bytes(even), v_and(odd, v_splat(&low_bytes, 4)))


cdef void premultiply_bytes(
    const uint8_t *source, uint8_t *target, Py_ssize_t pixels, Py_ssize_t channels, bint undo
) noexcept nogil:
    """Premultiplies or unpremultiplies uint8. `source` and `target` must be the same row, or not overlap."""
    cdef Py_ssize_t x, c, vectors = 0 if undo else pixels // FLOATS
    cdef uint32_t pixel, result
    if channels == 4:
        for x in range(vectors):
            prefetch_l2(source + x * BYTES + LEAD_BYTES)
            v_store(target + x * BYTES, premultiplied_pixels(v_load(source + x * BYTES)))
        for x in range(vectors * FLOATS, pixels):
            memcpy(&pixel, source + 4 * x, 4)
            result = pixel & 0xFF000000U
            for c in range(3):
                result |= premultiplied_byte(pixel >> 8 * c & 0xFFU, pixel >> 24, undo) << 8 * c
            memcpy(target + 4 * x, &result, 4)
        return
    for x in range(1, pixels + 1):
        target[x * channels - 1] = source[x * channels - 1]
        for c in range((x - 1) * channels, x * channels - 1):
            target[c] = premultiplied_byte(source[c], source[x * channels - 1], undo)


cdef inline float horner(const float *coefficients, float x, int terms) noexcept nogil:
    cdef float total = coefficients[0]
    cdef int k
    for k in range(1, terms):
        total = fmaf(total, x, coefficients[k])
    return total


cdef inline double inverse_root(double x, int degree) noexcept nogil:
    """Returns ``x ** (-1 / degree)`` for a degree of 3 or 5 by Newton's method, which vectorises, unlike `pow`."""
    cdef float single = x, share = 1.0 / degree, one = 1
    # A float's bits are nearly its logarithm, which gives a guess within 4%.
    cdef float logarithm = <float>(0x3F775000 * (1 + 1.0 / degree)) - <int32_t>bits_of(single) * share
    cdef float guess = float_from_bits(<int32_t>logarithm)
    cdef float square
    for _ in range(3):
        square = guess * guess
        guess = fmaf(guess * share, fmaf(-single * guess, square * square if degree == 5 else square, one), guess)
    cdef double root = guess, twice
    for _ in range(2):
        twice = root * root
        root = fma(root * (1.0 / degree), fma(-x * root, twice * twice if degree == 5 else twice, 1), root)
    return root


cdef inline void decode_light(real *row, Py_ssize_t n, Light light) noexcept nogil:
    cdef real knee = 0.04045 * light.full, slope = 1 / (12.92 * light.full), curve
    cdef double x, power, scale = 1 / (1.055 * light.full)
    cdef Py_ssize_t i
    if light.by_polynomial:
        for i in range(n):
            curve = horner(light.decode, row[i], DECODE_TERMS)
            row[i] = row[i] * slope if row[i] <= knee else curve
        return
    for i in range(n):
        x = row[i] * scale + 0.055 / 1.055
        power = x * inverse_root(x, 5)
        curve = power * power * power if x < 1e30 else x * INFINITY
        row[i] = row[i] * slope if row[i] <= knee else curve


cdef void decode_bytes(const char *source, float *target, Py_ssize_t n, const Light *light) noexcept nogil:
    """Widens uint8 and applies `decode_light` in registers. `n` must be at least a vector."""
    cdef float knee = 0.04045 * light.full, slope = 1 / (12.92 * light.full)
    cdef vec[DECODE_TERMS] terms
    cdef vec v, curve, line
    cdef Py_ssize_t k, i = 0
    for k in range(DECODE_TERMS):
        terms[k] = v_splat(&light.decode[k], 4)
    while True:
        v, curve = load_floats(source + i, U8), terms[0]
        for k in range(1, DECODE_TERMS):
            curve = v_fused(terms[k], curve, v, 4)
        line = v_float_multiply(v, v_splat(&slope, 4), 4)
        v_store(target + i, v_xor(line, v_where_greater(v_xor(line, curve), v, v_splat(&knee, 4), 4)))
        if i == n - FLOATS:
            break
        i = min(i + FLOATS, n - FLOATS)


cdef inline void encode_light(real *row, Py_ssize_t n, Light light) noexcept nogil:
    cdef real knee = 0.0031308, slope = 12.92 * light.full, curve, one = 1
    cdef double x, root
    cdef Py_ssize_t i
    if light.by_polynomial:
        for i in range(n):
            curve = horner(light.encode, sqrtf(min(row[i], one)), ENCODE_TERMS)
            row[i] = row[i] * slope if row[i] <= knee else curve
        return
    for i in range(n):
        # With x the fourth root of the light, the power 5 / 12 is x ** (5 / 3).
        x = sqrt(sqrt(row[i]))
        root = x * x * inverse_root(x, 3)
        curve = (1.055 * root - 0.055) * light.full if x < 1e30 else x * INFINITY
        row[i] = row[i] * slope if row[i] <= knee else curve


cdef void convert_light(
    real *row, Py_ssize_t pixels, Py_ssize_t channels, const Light *light, real *spare, bint undo
) noexcept nogil:
    """Converts every channel, so that the loop vectorises, and then restores alpha."""
    cdef Py_ssize_t x, kept = pixels if light.skips_alpha else 0
    for x in range(kept):
        spare[x] = row[x * channels + channels - 1]
    if undo:
        encode_light(row, pixels * channels, light[0])
    else:
        decode_light(row, pixels * channels, light[0])
    for x in range(kept):
        row[x * channels + channels - 1] = spare[x]


cdef void separate_neighbours(const uint64_t *items, double *values, Py_ssize_t n, NoData nodata) noexcept nogil:
    """Moves valid 64-bit integers that rounded to the no-data value to the next float64 towards zero."""
    cdef double neighbour = nextafter(nodata.value, 0)
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = neighbour if (values[i] == nodata.value) & (items[i] != nodata.integer) else values[i]


cdef void pair_with_validity(const real *source, real *pairs, Py_ssize_t n, real nodata) noexcept nogil:
    cdef bint missing, by_nan = nodata != nodata
    cdef real zero = 0, one = 1
    cdef Py_ssize_t i
    for i in range(n):
        missing = source[i] != source[i] if by_nan else source[i] == nodata
        pairs[2 * i] = zero if missing else source[i]
        pairs[2 * i + 1] = zero if missing else one


cdef void divide_by_validity(const real *pairs, real *target, Py_ssize_t n, NoData nodata) noexcept nogil:
    cdef real v, moved, enough = nodata.min_valid, value = nodata.value
    cdef real low = nodata.low, high = nodata.high, below = nodata.below, above = nodata.above
    cdef Py_ssize_t i
    for i in range(n):
        v = pairs[2 * i] / pairs[2 * i + 1]
        moved = below if v < value else above
        v = moved if (v >= low) & (v <= high) else v
        target[i] = v if pairs[2 * i + 1] >= enough else value
