# Rearranges the geometry of a batch of planes whose rows are too short to fill vectors.

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t

from .._core.integers cimport magnitude
from ..plan cimport Select
from .geometry cimport COPIED, Dimension, Geometry

cdef enum:
    # Transposing pays where a row is too short for the kernels to use in place, if at most this many items are read
    # and written for each result row. This was measured on planes from 7 to 50 samples wide.
    MAX_ROW_ITEMS = 200
    # Transposing also pays where both source and result rows of floats fill fewer than this many tenths of a vector.
    MAX_TENTHS = 18
    # For a 2-D filter with more taps than this, only the shorter of the two rows decides whether to transpose.
    MAX_LIGHT_TAPS = 36
    # The transposed source and result planes must fit in an L2 cache together.
    MAX_TRANSPOSED_BYTES = 1 << 20
    # A row of up to this many items costs more in overhead than it costs to gather them.
    MAX_TINY_ITEMS = 12
    # A shuffle table for a whole plane is repaid by this many planes, if it stays in the L1 cache.
    MIN_FLATTENED_PLANES = 32
    MAX_FLATTENED_BYTES = 12 << 10


cdef inline Dimension together(const Dimension *axes, int start, int stop) noexcept:
    cdef Dimension whole = Dimension(COPIED, COPIED, 1, 1, 0, 0, NULL)
    cdef int k
    for k in range(start, stop):
        whole.source_length *= axes[k].source_length
        whole.length *= axes[k].length
    return whole


cdef inline bint has_tiny_rows(Geometry geometry) noexcept:
    """Whether rows are so short that the row axis should serve as the columns, although it is strided."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns
    cdef bint is_tiny = max(columns.source_length, columns.length) * geometry.channels.length <= MAX_TINY_ITEMS
    return is_tiny and rows.pass_index != COPIED and max(rows.source_length, rows.length) >= 8 * MAX_TINY_ITEMS


cdef inline tuple as_lanes(Geometry geometry, int read, int written, Py_ssize_t taps_2d, int lanes):
    """Returns the inner job's geometry and the other arguments of a `BatchTransposed`, or None if it is no quicker.

    The inner job takes `lanes` planes at once. `read` and `written` are the source's and the target's item sizes.
    """
    cdef const Dimension *axes = geometry.axes
    cdef int k, count = geometry.axis_count, first = 0, last = count - 1, size = min(read, written)
    if not 0 < geometry.resized_count <= 3 or axes[0].pass_index != COPIED or geometry.has_channel_axis:
        return None
    while axes[first].pass_index == COPIED:
        first += 1
    while axes[last].pass_index == COPIED:
        last -= 1
    cdef Py_ssize_t planes = together(axes, 0, first).length, rows = together(axes, first, last).length
    cdef Dimension plane = together(axes, first, count), row = together(axes, last, count)
    cdef Py_ssize_t shortest = min(row.source_length, row.length), longest = max(row.source_length, row.length)
    longest = shortest * 2 // 3 if taps_2d > MAX_LIGHT_TAPS else longest
    if not (shortest < lanes if size < 4 else shortest * size < lanes or 10 * longest * size < MAX_TENTHS * lanes):
        return None
    # An untransposed row's overhead costs as much as 1.5 transposed items, which decides whether few planes suffice.
    if 2 * planes < lanes and 1.5 * planes < max(longest, lanes // 8):
        return None
    if plane.source_length + plane.length > MAX_ROW_ITEMS * rows:
        return None
    if (<double>plane.source_length * read + <double>plane.length * written) * lanes > MAX_TRANSPOSED_BYTES:
        return None
    cdef Geometry inner = geometry.copy()
    inner.make_dense(read, written)
    for k in range(count):
        if axes[k].source_length > 1 and axes[k].source_stride != inner.axes[k].source_stride:
            return None
        if axes[k].length > 1 and axes[k].target_stride != inner.axes[k].target_stride:
            return None
    for k in range(count):
        inner.axes[k] = axes[(k + first) % count]
        if k >= count - first:
            inner.axes[k].length = inner.axes[k].source_length = lanes if k == count - first else 1
    inner.make_dense(read, written)
    return inner, planes, (plane.source_length, read), (plane.length, written)


cdef inline Select flattened(Select plan, Geometry geometry, int vector_bytes):
    """Returns a plan that treats each plane as one long row, if that is quicker. Changes `geometry` to match."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns
    if not (0 < rows.target_stride < 2 * vector_bytes and rows.length * rows.target_stride <= MAX_FLATTENED_BYTES):
        return plan
    if together(geometry.outer, 0, geometry.rank).length < MIN_FLATTENED_PLANES or columns.pass_index == COPIED:
        return plan
    if not columns.source_stride or rows.source_stride % columns.source_stride:
        return plan
    cdef Py_ssize_t x, y, pitch = rows.source_stride // columns.source_stride
    cdef cnp.npy_intp length = rows.length * columns.length
    if <double>magnitude(pitch) * rows.source_length + columns.source_length > INT32_MAX:
        return plan
    if rows.target_stride != columns.length * columns.target_stride:
        return plan
    index = cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT32, 0)
    cdef const int32_t *xs = <int32_t *>cnp.PyArray_DATA(plan.indices[columns.axis])
    cdef const int32_t *ys = NULL if rows.pass_index == COPIED else <int32_t *>cnp.PyArray_DATA(plan.indices[rows.axis])
    for y in range(rows.length):
        for x in range(columns.length):
            (<int32_t *>cnp.PyArray_DATA(index))[y * columns.length + x] = (ys[y] if ys else y) * pitch + xs[x]
    geometry.rank -= 1
    geometry.rows, geometry.columns.length = geometry.outer[geometry.rank], length
    return Select(plan.source_shape, plan.shape, plan.item_size, plan.indices | {columns.axis: index})
