# Loads a run of bytes for each lane, and transposes them: vector k gets the k-th four bytes of each lane's run.

from libc.stdint cimport int32_t

from ..conv.arithmetic cimport BF16, F16, F32, I16, U8, DType
from ..simd.simd cimport (
    integers, v_and, v_byte_of_lanes, v_deinterleave, v_in_order, v_load, v_load_float16, v_load_spaced_blocks,
    v_load_spaced_halves, v_pack, v_shift_left_16, v_shift_right, v_shuffle, v_to_floats, v_zip_blocks_high,
    v_zip_blocks_low, v_zip_high, v_zip_low, vec,
)

cdef enum:
    BLOCK = 16


cdef inline Py_ssize_t loaded_size(Py_ssize_t size) noexcept nogil:
    """Returns the bytes that are touched to load a run of `size`."""
    return BLOCK // 2 if size <= BLOCK // 2 else (size + BLOCK - 1) // BLOCK * BLOCK


cdef inline void load_runs(
    const char *row, const int32_t *offsets, vec *words, int size, const void *order
) noexcept nogil:
    """Loads one block, or half a block if `size` fits. If `order` is not NULL, each block is first shuffled by it."""
    cdef vec first, second
    cdef vec[4] lanes
    cdef int k
    for k in range(2 if size <= BLOCK // 2 else 4):
        if size <= BLOCK // 2:
            lanes[k] = v_load_spaced_halves(row, offsets + 2 * k)
        else:
            lanes[k] = v_load_spaced_blocks(row, offsets + k)
        lanes[k] = v_shuffle(lanes[k], v_load(order)) if order else lanes[k]
    if size <= BLOCK // 2:
        words[0], words[1] = v_deinterleave(lanes[0], lanes[1], False), v_deinterleave(lanes[0], lanes[1], True)
        return
    first, second = v_zip_low(lanes[0], lanes[1], 4), v_zip_low(lanes[2], lanes[3], 4)
    words[0], words[1] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)
    first, second = v_zip_high(lanes[0], lanes[1], 4), v_zip_high(lanes[2], lanes[3], 4)
    words[2], words[3] = v_zip_low(first, second, 8), v_zip_high(first, second, 8)


cdef inline void load_doubles(const char *row, const int32_t *offsets, vec *items) noexcept nogil:
    """Loads two float64 items for each lane. Each item takes two vectors."""
    cdef vec[4] lanes
    cdef vec first, second
    cdef int k
    for k in range(4):
        lanes[k] = v_load_spaced_blocks(row, offsets + k)
    first, second = v_zip_low(lanes[0], lanes[1], 8), v_zip_low(lanes[2], lanes[3], 8)
    items[0], items[1] = v_zip_blocks_low(first, second), v_zip_blocks_high(first, second)
    first, second = v_zip_high(lanes[0], lanes[1], 8), v_zip_high(lanes[2], lanes[3], 8)
    items[2], items[3] = v_zip_blocks_low(first, second), v_zip_blocks_high(first, second)


cdef inline vec item_of(vec word, int item, DType dtype) noexcept nogil:
    """Converts one of the items in each 4-byte lane to float32."""
    if dtype == F32 or dtype == U8:
        return word if dtype == F32 else v_to_floats(v_byte_of_lanes(word, item))
    if dtype == BF16:
        return v_and(word, integers(-0x10000)) if item else v_shift_left_16(word)
    word = v_shift_right(word if item else v_shift_left_16(word), 16, 4)
    if dtype == F16:
        word = v_in_order(v_pack(word, word, 4))
        return v_load_float16(&word)
    return v_to_floats(word if dtype == I16 else v_and(word, integers(0xFFFF)))
