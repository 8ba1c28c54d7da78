# The mean of each 2 x 2 block of unsigned integers, with ties rounded up.
#
# Pyramids and thumbnails ask for it so often that it earns a kernel which never widens a sample.

cdef enum:
    HALVED_PIXELS = 512
    HALVING_LEAD = 1024


cdef inline vec block_means(const char *upper, const char *lower, Py_ssize_t pixel, int size) noexcept nogil:
    """Averaging twice rounds up twice. That is one too many if both rounds lost a half."""
    cdef vec a = v_load(upper), b = v_load(upper + pixel), c = v_load(lower), d = v_load(lower + pixel)
    cdef vec top = v_average(a, b, size), bottom = v_average(c, d, size)
    cdef uint16_t ones = 1 if size == 2 else 0x0101
    cdef vec excess = v_and(v_and(v_or(v_xor(a, b), v_xor(c, d)), v_xor(top, bottom)), v_splat(&ones, 2))
    # No lane borrows from the next, since one with an excess is not 0.
    return v_subtract(v_average(top, bottom, size), excess, 2)


cdef inline void overlapping_means(
    const char *top, const char *bottom, Py_ssize_t pixel, Py_ssize_t length, char *means, const char *target, int size
) noexcept nogil:
    """A mean for the block at each of `length` bytes, though only every other pixel's is wanted."""
    cdef Py_ssize_t x = 0, last = length - BYTES
    while True:
        prefetch(top + x + HALVING_LEAD)
        prefetch(bottom + x + HALVING_LEAD)
        prefetch(target + (x >> 1) + HALVING_LEAD)
        v_store(means + x, block_means(top + x, bottom + x, pixel, size))
        if x == last:
            break
        x = min(x + BYTES, last)


@final
cdef class Halve(Job):
    """A unit is one output row. Pixels have no gaps, and a row has at least BYTES of them."""

    cdef Gather every_other
    cdef int size

    def __init__(self, geometry, int size):
        self.take_geometry(geometry)
        cdef Py_ssize_t pixel = self.columns.target_stride
        self.size, self.units = size, self.planes * self.rows.length
        self.every_other = plain_gather(1, pixel, Strides(2 * pixel, pixel), Strides(pixel, pixel), False)
        add_shuffles(self, &self.every_other, BYTES // (pixel & -pixel))
        self.reserve(2 * HALVED_PIXELS * pixel)
        self.nanoseconds = 0.2 * self.units * self.columns.length * pixel

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t y = begin % self.rows.length
        cdef Plane plane = self.plane(source, target, begin // self.rows.length)
        cdef Py_ssize_t unit
        for unit in range(begin, end):
            if y == self.rows.length:
                plane, y = self.plane(source, target, unit // self.rows.length), 0
            self.halve_row(
                plane.source + 2 * y * self.rows.source_stride, plane.target + y * self.rows.target_stride, scratch
            )
            y += 1

    cdef void halve_row(self, const char *source, char *target, char *means) noexcept nogil:
        cdef Py_ssize_t x, count, done = 0, width = self.columns.length, pixel = self.columns.target_stride
        cdef Py_ssize_t stride = self.rows.source_stride
        cdef const char *top
        while done < width:
            x = min(done, width - BYTES)
            count, top = min(width - x, HALVED_PIXELS), source + 2 * x * pixel
            if self.size == 1:
                overlapping_means(top, top + stride, pixel, (2 * count - 1) * pixel, means, target + x * pixel, 1)
            else:
                overlapping_means(top, top + stride, pixel, (2 * count - 1) * pixel, means, target + x * pixel, 2)
            gather(&self.every_other, means, target + x * pixel, count)
            done = x + count
