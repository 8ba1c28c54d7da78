"""The mean of each 2 x 2 block of unsigned integers, with ties rounded up.

Pyramids and thumbnails need it so often that it has its own kernel, which uses pavgb or pavgw and never widens.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcmp

from ..._core.integers cimport magnitude
from ..._tables.taps cimport TapTable
from ...plan cimport Pass, Resample
from ..conv.prefetch cimport LEAD_BYTES, rows_past
from ..geometry cimport Dimension, Geometry, is_plain
from ..job cimport Job, Plane, table_of
from ..rows.copy cimport Copier, Strides, add_shuffles, copy_row, plain_copier
from ..simd.simd cimport (
    BYTES, WINDOW, prefetch_l2, v_and, v_average, v_in_order, v_load, v_or, v_shuffle, v_splat, v_store, v_subtract,
    v_xor, v_zip_high, v_zip_low, vec,
)

cdef enum:
    CHUNK_PIXELS = 512
    MAX_CHANNELS = 4


cdef inline vec block_means(vec a, vec b, vec c, vec d, int size) noexcept nogil:
    """Averages by two levels of pavgb or pavgw, and subtracts 1 where rounding up at both levels gave too much."""
    cdef vec top = v_average(a, b, size), bottom = v_average(c, d, size)
    cdef uint16_t ones = 1 if size == 2 else 0x0101
    cdef vec excess = v_and(v_and(v_or(v_xor(a, b), v_xor(c, d)), v_xor(top, bottom)), v_splat(&ones, 2))
    # No lane borrows from the next, since one with an excess is not 0.
    return v_subtract(v_average(top, bottom, size), excess, 2)


cdef inline void overlapping_means(
    const char *top, const char *bottom, Py_ssize_t pixel, Py_ssize_t length, char *means, const char *target,
    Py_ssize_t lead, int size,
) noexcept nogil:
    """Computes the mean of the block at every pixel in `length` bytes. The caller keeps every other pixel."""
    cdef Py_ssize_t x = 0, last = length - BYTES
    while True:
        prefetch_l2(top + x + lead)
        prefetch_l2(bottom + x + lead)
        prefetch_l2(target + (x >> 1) + LEAD_BYTES)
        v_store(means + x, block_means(
            v_load(top + x), v_load(top + x + pixel), v_load(bottom + x), v_load(bottom + x + pixel), size
        ))
        if x == last:
            break
        x = min(x + BYTES, last)


cdef inline void deinterleaved_means(
    const char *top, const char *bottom, vec order, Py_ssize_t length, char *target, Py_ssize_t lead, int size
) noexcept nogil:
    """Computes `length` bytes of means. The pshufb index `order` puts each block's even pixels before its odd ones."""
    cdef Py_ssize_t k, x = 0, last = length - BYTES
    cdef const char *source
    cdef vec[4] v
    while True:
        for k in range(4):
            source = (bottom if k >> 1 else top) + 2 * x + (k & 1) * BYTES
            prefetch_l2(source + lead)
            v[k] = v_shuffle(v_load(source), order)
        prefetch_l2(target + x + LEAD_BYTES)
        for k in range(0, 4, 2):
            v[k], v[k + 1] = v_zip_low(v[k], v[k + 1], 8), v_zip_high(v[k], v[k + 1], 8)
        v_store(target + x, v_in_order(block_means(v[0], v[1], v[2], v[3], size)))
        if x == last:
            break
        x = min(x + BYTES, last)


@cython.final
cdef class Box2x2(Job):
    """A unit is one output row of at least BYTES pixels. Pixels are contiguous, but source strides may be negative."""

    cdef Copier every_other
    cdef int size
    # The prefetch distance in the source, in bytes.
    cdef Py_ssize_t lead
    # The offset of a source pixel's first channel from the pixel's lowest byte.
    cdef Py_ssize_t first_channel
    # Whether pixels can be deinterleaved within vectors, and if so the shuffle that does it.
    cdef bint deinterleaves
    cdef uint8_t[BYTES] order

    def __init__(self, Resample plan, Geometry geometry not None):
        self.take_geometry(geometry)
        cdef int size = self.columns.target_stride // self.channels.length
        cdef Py_ssize_t k, pixel = self.columns.target_stride
        cdef Strides strides = Strides(2 * self.columns.source_stride, self.channels.source_stride)
        self.size, self.units = size, self.planes * self.rows.length
        self.nanoseconds = 0.2 * self.units * self.columns.length * pixel
        self.lead = rows_past(self.rows.source_stride, 2 * self.columns.length * pixel, 2)
        self.first_channel = pixel - size if strides.channel < 0 else 0
        self.deinterleaves = 8 % pixel == 0 and strides.pixel > 0 and not self.first_channel
        for k in range(BYTES):
            self.order[k] = (k - k % 16 + k % 8 // pixel * 2 * pixel + k // 8 % 2 * pixel + k % pixel) % WINDOW
        if not self.deinterleaves:
            strides.channel = strides.channel or size
            self.every_other = plain_copier(self.channels.length, size, strides, Strides(pixel, size), False)
            add_shuffles(self, &self.every_other, BYTES // (pixel & -pixel))
            self.reserve(2 * CHUNK_PIXELS * pixel)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t unit, y = begin % self.rows.length
        cdef Plane plane = self.plane(source, target, begin // self.rows.length)
        for unit in range(begin, end):
            if y == self.rows.length:
                plane, y = self.plane(source, target, unit // self.rows.length), 0
            self.make_row(plane.source, plane.target + y * self.rows.target_stride, y, scratch)
            y += 1

    cdef void make_row(self, const char *source, char *target, Py_ssize_t y, char *means) noexcept nogil:
        cdef Py_ssize_t x, count, done = 0, width = self.columns.length, pixel = self.columns.target_stride
        cdef Py_ssize_t length, first, stride = self.rows.source_stride, step = self.columns.source_stride
        cdef const char *top = source + 2 * y * stride
        if self.deinterleaves and self.size == 1:
            deinterleaved_means(top, top + stride, v_load(self.order), width * pixel, target, self.lead, 1)
        elif self.deinterleaves:
            deinterleaved_means(top, top + stride, v_load(self.order), width * pixel, target, self.lead, 2)
        while done < width and not self.deinterleaves:
            x = min(done, width - BYTES)
            count = min(width - x, CHUNK_PIXELS)
            length, first = (2 * count - 1) * pixel, self.first_channel
            top = source + 2 * y * stride + 2 * x * step - first
            if step < 0:
                top, first = top - length, first + length - pixel
            if self.size == 1:
                overlapping_means(top, top + stride, pixel, length, means, target + x * pixel, self.lead, 1)
            else:
                overlapping_means(top, top + stride, pixel, length, means, target + x * pixel, self.lead, 2)
            copy_row(&self.every_other, means + first, target + x * pixel, count)
            done = x + count


def supports(Resample plan, Geometry geometry):
    """Whether the plan comes to the mean of each 2 x 2 block, with ties rounded up."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns, channels = geometry.channels
    if columns.length < BYTES or rows.source_length != 2 * rows.length:
        return False
    if columns.source_length != 2 * columns.length or channels.length > MAX_CHANNELS:
        return False
    cdef int size = 1 if plan.dtype == "uint8" else 2 if plan.dtype == "uint16" else 0
    if not magnitude(columns.source_stride) == columns.target_stride == channels.length * size:
        return False
    if channels.length > 1 and not magnitude(channels.source_stride) == channels.target_stride == size:
        return False
    if not is_plain(plan, geometry):
        return False
    cdef Pass first = plan.passes[0], last = plan.passes[1]
    cdef double gain = weight_of_pairs(first, plan.working), weight = weight_of_pairs(last, plan.working)
    if plan.working != "uint8":
        return gain == weight == 0.5 and plan.rounding == "up" and first.result == plan.working
    cdef int64_t unit = <int64_t>1 << first.shift
    if <int64_t>gain % unit or not (0 <= first.bias < unit and first.result == "int16" and 0 < gain <= 64 * unit):
        return False
    return 4 * gain / unit * weight == 2 * last.bias == <int64_t>1 << last.shift


cdef inline double weight_of_pairs(Pass step, working) except? -1:
    """Returns the weight that every output i gives to both samples 2i and 2i + 1, or 0 if the pass is not like that."""
    cdef TapTable table = table_of(step)
    cdef Py_ssize_t i, size = 8 if working == "float64" else 4
    if not table.min_count == table.max_count == 2 or step.product_shift or step.repeats_last:
        return 0
    for i in range(table.outputs):
        if table.first[i] != 2 * i:
            return 0
    if memcmp(table.weights, table.weights + size, (2 * table.outputs - 1) * size):
        return 0
    if working == "uint8":
        return (<int32_t *>table.weights)[0]
    return (<double *>table.weights)[0] if size == 8 else (<float *>table.weights)[0]
