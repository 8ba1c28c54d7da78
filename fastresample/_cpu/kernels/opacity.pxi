# Shuffles for pixels that end in opacity.

cdef struct Opacity:
    # Puts each pixel's opacity under its colours, and 1 under the opacity itself.
    # Whether a window holds whole pixels. If not, the rest is not set.
    bint by_vector
    uint8_t[BYTES] index, ones


cdef Opacity opacity_of(Py_ssize_t channels, int size) noexcept:
    cdef Py_ssize_t k, pixel = channels * size
    cdef float single = 1
    cdef double double_ = 1
    cdef const uint8_t *one = <uint8_t *>&single if size == 4 else <uint8_t *>&double_
    cdef Opacity opacity
    cdef bint is_colour
    opacity.by_vector = size >= 4 and WINDOW % pixel == 0
    for k in range(BYTES if opacity.by_vector else 0):
        is_colour = k % pixel < pixel - size
        opacity.index[k] = (k - k % pixel + pixel - size + k % size) % WINDOW if is_colour else NOTHING
        opacity.ones[k] = 0 if is_colour else one[k % size]
    return opacity


# For each float32 in a block, the shuffle that puts it under the three colours of that block.
cdef uint8_t[4][BYTES] UNDER_COLOURS = [
    [NOTHING if byte % 16 >= 12 else (byte // 16 * 16 + 4 * lane + byte % 4) % WINDOW for byte in range(BYTES)]
    for lane in range(4)
]
# For each channel of uint8 pixels, the shuffle that widens it to int32.
cdef uint8_t[4][BYTES] CHANNEL_OF_RGBA = [
    [NOTHING if byte % 4 else byte % WINDOW + channel for byte in range(BYTES)] for channel in range(4)
]
# The shuffle that puts a uint8 pixel's opacity in both of its halves, as uint16.
cdef uint8_t[BYTES] OPACITY_AS_WORDS = [NOTHING if byte % 2 else (byte | 3) % WINDOW for byte in range(BYTES)]


cdef inline vec opacities(vec pixels, const Opacity *opacity) noexcept nogil:
    return v_or(v_pick(pixels, v_load(opacity.index)), v_load(opacity.ones))
