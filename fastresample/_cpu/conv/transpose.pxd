from ..simd.simd cimport BYTES, v_zip_blocks_high, v_zip_blocks_low, v_zip_high, v_zip_low, vec

cdef enum:
    BLOCKS = BYTES >> 4


cdef inline void transpose_vectors(vec *v, int size) noexcept nogil:
    """Transposes the square of `size`-byte items in each block, or with `size` 16 the blocks of BLOCKS vectors."""
    cdef int k, side = BLOCKS if size == 16 else 16 // size
    cdef vec[16] zipped
    for _ in range(4 if side == 16 else 3 if side == 8 else side >> 1):
        for k in range(side // 2):
            if size == 16:
                zipped[2 * k] = v_zip_blocks_low(v[k], v[k + side // 2])
                zipped[2 * k + 1] = v_zip_blocks_high(v[k], v[k + side // 2])
            else:
                zipped[2 * k] = v_zip_low(v[k], v[k + side // 2], size)
                zipped[2 * k + 1] = v_zip_high(v[k], v[k + side // 2], size)
        for k in range(side):
            v[k] = zipped[k]


cdef inline void zip_four_by_blocks(vec *v) noexcept nogil:
    """Reorders four vectors' blocks: each vector's first block, then each one's second, and so on."""
    if BLOCKS > 2:
        transpose_vectors(v, 16)
    elif BLOCKS > 1:
        v[0], v[1], v[2], v[3] = (
            v_zip_blocks_low(v[0], v[1]), v_zip_blocks_low(v[2], v[3]),
            v_zip_blocks_high(v[0], v[1]), v_zip_blocks_high(v[2], v[3]),
        )


cdef inline void interleave(vec *v, int ways) noexcept nogil:
    """Interleaves the 4-byte lanes within each group of `ways` (1, 2 or 4) of the four vectors."""
    cdef int k
    for k in range(0, 4 if ways == 2 else 0, 2):
        v[k], v[k + 1] = v_zip_low(v[k], v[k + 1], 4), v_zip_high(v[k], v[k + 1], 4)
        v[k], v[k + 1] = v_zip_blocks_low(v[k], v[k + 1]), v_zip_blocks_high(v[k], v[k + 1])
    if ways == 4:
        transpose_vectors(v, 4)
        zip_four_by_blocks(v)


cdef void rows_to_columns(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size
) noexcept nogil
cdef void columns_to_rows(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size
) noexcept nogil
