"""Transposes a strip of rows into columns and back, so that `convolve_rows` can do a horizontal pass.

The strip is cut into squares one vector wide. Their 16-byte blocks are transposed first, and then the items within
the blocks, each by perfect shuffles. With up to two blocks in a vector, the loads do the first step.
"""

from libc.string cimport memcpy

from ..job cimport CACHE_LINE
from ..simd.simd cimport prefetch_l1, prefetch_l2, v_load, v_load_blocks, v_store, v_store_blocks


cdef inline void prefetch_along(const char *row) noexcept nogil:
    """Prefetches along one of too many rows for the CPU to follow. Prefetching to L2 too pays only for 64 rows."""
    prefetch_l1(row + 2 * CACHE_LINE)
    if BLOCKS > 2:
        prefetch_l2(row + 6 * CACHE_LINE)


cdef inline void exchange_blocks(char **rows, Py_ssize_t offset, vec *square, int size, bint to_columns) noexcept nogil:
    cdef int b, k, side = 16 // size
    cdef vec[BLOCKS] v
    for k in range(side):
        for b in range(BLOCKS):
            prefetch_along(rows[b * side + k] + offset)
            v[b] = v_load(rows[b * side + k] + offset) if to_columns else square[b * side + k]
        transpose_vectors(v, 16)
        for b in range(BLOCKS):
            v_store(<char *>&square[b * side + k] if to_columns else rows[b * side + k] + offset, v[b])


cdef inline void exchange_items(
    char **rows, Py_ssize_t offset, char *column, Py_ssize_t pitch, vec *square, int block, int size, bint to_columns
) noexcept nogil:
    """Transposes one block of each row. Where a vector has over two blocks, they go by way of `square`."""
    cdef int k, side = 16 // size, last = (BLOCKS - 1) * side
    cdef vec[16] v
    offset, column, square = offset + 16 * block, column + block * side * pitch, square + block * side
    for k in range(side):
        if BLOCKS <= 2:
            prefetch_along(rows[block * side + k] + offset)
        if not to_columns:
            v[k] = v_load(column + k * pitch)
        else:
            v[k] = square[k] if BLOCKS > 2 else v_load_blocks(rows[k] + offset, rows[last + k] + offset)
    if size < 16:
        transpose_vectors(v, size)
    for k in range(side):
        if to_columns:
            v_store(column + k * pitch, v[k])
        elif BLOCKS > 2:
            square[k] = v[k]
        else:
            v_store_blocks(rows[k] + offset, rows[last + k] + offset, v[k])


cdef inline void transpose_strip(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size, bint to_columns
) noexcept nogil:
    cdef int b, top, side = BYTES // size
    cdef Py_ssize_t x, offset, last = max(length - side, 0), pitch = height * size
    cdef vec[BYTES] square
    cdef char *own[BYTES]
    cdef char *column
    for top in range(height // side):
        # Stores cannot alias this local copy of the row pointers.
        memcpy(own, rows + top * side, side * sizeof(char *))
        x = 0
        while True:
            offset, column = (start + x) * size, columns + x * pitch + top * BYTES
            if BLOCKS > 2 and to_columns:
                exchange_blocks(own, offset, square, size, True)
            for b in range(BLOCKS):
                exchange_items(own, offset, column, pitch, square, b, size, to_columns)
            if BLOCKS > 2 and not to_columns:
                exchange_blocks(own, offset, square, size, False)
            if x == last:
                break
            x = min(x + side, last)


cdef inline void transpose_by_size(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size, bint to_columns
) noexcept nogil:
    if size == 1:
        transpose_strip(rows, height, start, length, columns, 1, to_columns)
    elif size == 2:
        transpose_strip(rows, height, start, length, columns, 2, to_columns)
    elif size == 4:
        transpose_strip(rows, height, start, length, columns, 4, to_columns)
    elif size == 8:
        transpose_strip(rows, height, start, length, columns, 8, to_columns)
    else:
        transpose_strip(rows, height, start, length, columns, 16, to_columns)


cdef void rows_to_columns(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size
) noexcept nogil:
    """Transposes from item `start` on. `height` items must fill whole vectors. At least a vector of a row is read."""
    transpose_by_size(rows, height, start, length, columns, size, True)


cdef void columns_to_rows(
    char **rows, int height, Py_ssize_t start, Py_ssize_t length, char *columns, int size
) noexcept nogil:
    transpose_by_size(rows, height, start, length, columns, size, False)
