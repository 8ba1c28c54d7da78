# Linear interpolation of float32 pixels with many channels, as in channels-last feature maps.
#
# Each output is made straight from its four source pixels. That repeats some arithmetic, but rows this
# long would leave the L1 cache between two passes, which takes twice the time.

cdef inline vec blended(const char *source, const Entry *inner, const Entry *outer, int taps) noexcept nogil:
    """The first pass's taps are `inner`. Both have so many `taps`, or any number for 0."""
    cdef vec samples, part, total = v_zero()
    cdef int j, k
    for j in range(taps or outer.ends[0]):
        part = v_zero()
        for k in range(taps or inner.ends[0]):
            samples = v_load(source + outer.offsets[j] + inner.offsets[k])
            part = v_fused(part, samples, v_splat(inner.weights + 4 * k, 4), 4)
        total = v_fused(total, part, v_splat(outer.weights + 4 * j, 4), 4)
    return total


cdef inline void blend_pixel(
    const char *source, char *target, Py_ssize_t size, Entry inner, Entry outer, int taps
) noexcept nogil:
    cdef Py_ssize_t[4] offsets
    cdef float[4] weights
    cdef Py_ssize_t k, x = 0
    # Local copies stay in registers.
    for k in range(taps):
        offsets[k], offsets[2 + k] = inner.offsets[k], outer.offsets[k]
        weights[k], weights[2 + k] = (<float *>inner.weights)[k], (<float *>outer.weights)[k]
    if taps:
        inner.offsets, outer.offsets = &offsets[0], &offsets[2]
        inner.weights, outer.weights = <char *>&weights[0], <char *>&weights[2]
    while x < size - BYTES:
        prefetch_far(target + x + LEAD_BYTES)
        v_store(target + x, blended(source + x, &inner, &outer, taps))
        x += BYTES
    prefetch_far(target + x + LEAD_BYTES)
    v_store(target + size - BYTES, blended(source + size - BYTES, &inner, &outer, taps))


@final
cdef class Blend(RowByRow):
    """A pixel has no gaps, and fills a vector."""

    cdef Entry *down
    cdef Entry *across
    cdef bint across_first

    def __init__(self, plan, geometry):
        self.take_geometry(geometry)
        first, last = plan.passes
        self.across_first = first.axis == geometry.columns[0]
        self.across = self.pack(first if self.across_first else last, self.columns.source_stride)
        self.down = self.pack(last if self.across_first else first, self.rows.source_stride)
        self.units = self.planes * self.rows.length
        self.nanoseconds = self.units * self.columns.length * (5 + 0.3 * self.channels.length)

    cdef Entry *pack(self, step, Py_ssize_t stride) except NULL:
        cdef Table table = table_of(step.taps, step.repeats_last)
        cdef Arithmetic how = Arithmetic(F32, F32, FUSED, 0, 0, 0, F32)
        return pack_sums(self, &table, how, Places(stride, NULL, 0), 1).entries

    cdef void make_row(self, const char *source, char *target, Py_ssize_t y, char *scratch) noexcept nogil:
        cdef Entry *down = &self.down[y]
        cdef Py_ssize_t x, size = 4 * self.channels.length
        cdef const Entry *inner
        cdef const Entry *outer
        for x in range(self.columns.length):
            inner = &self.across[x] if self.across_first else down
            outer = down if self.across_first else &self.across[x]
            if inner.ends[0] == outer.ends[0] == 2:
                blend_pixel(source, target, size, inner[0], outer[0], 2)
            else:
                blend_pixel(source, target, size, inner[0], outer[0], 0)
            target += self.columns.target_stride
