# Loads a run of bytes for each lane, and transposes them: vector k gets the k-th four bytes of each lane's run.

from libc.stdint cimport int32_t

from ..simd.simd cimport (
    v_deinterleave, v_load, v_load_spaced_blocks, v_load_spaced_halves, v_shuffle, v_zip_high, v_zip_low, vec,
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
