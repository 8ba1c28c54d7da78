"""Linear interpolation of float32 pixels with many channels, as in channels-last feature maps.

Each output is made straight from its four source pixels. That repeats some arithmetic, but rows this
long would leave the L1 cache between two passes, which takes twice the time.
"""

cimport cython
from libc.string cimport memcpy

from ..._tables.taps cimport TapTable
from ...plan cimport Pass, Resample
from ..conv.arithmetic cimport F32, FUSED, Arithmetic
from ..conv.convolve_rows cimport Entry
from ..conv.packed_weights cimport Places, pack_weights
from ..conv.prefetch cimport LEAD_BYTES, PREFETCH_BYTES
from ..geometry cimport Dimension, Geometry, is_plain
from ..job cimport Job, Plane, table_of
from ..simd.simd cimport BYTES, prefetch_l2, v_fused, v_load, v_splat, v_store, v_zero, vec

cdef enum:
    # The largest enlargement in area for pixels of four vectors or more. Narrower ones enlarge quicker in two passes.
    MAX_GROWTH = 16


cdef struct Steps:
    # The byte offsets to the next output row, and to the samples that it reads, or 0 if those need no prefetch.
    Py_ssize_t target, source


cdef inline void interpolate_vector(
    const char *source, char *target, Steps steps, const Entry *inner, const Entry *outer, int rows, int taps
) noexcept nogil:
    """Applies `inner`'s taps, then each row's `outer` taps. `taps` is a constant to unroll by, or 0 for any number."""
    cdef vec samples, part
    cdef vec[2] totals
    cdef int j, k
    totals[0] = totals[1] = v_zero()
    for j in range(taps or outer.ends[0]):
        part = v_zero()
        for k in range(taps or inner.ends[0]):
            samples = v_load(source + outer.offsets[j] + inner.offsets[k])
            if steps.source and (rows == 1 or j == k == 1):
                prefetch_l2(source + outer.offsets[j] + inner.offsets[k] + steps.source)
            part = v_fused(part, samples, v_splat(inner.weights + 4 * k, 4), 4)
        for k in range(rows):
            totals[k] = v_fused(totals[k], part, v_splat(outer[k].weights + 4 * j, 4), 4)
    for k in range(rows):
        prefetch_l2(target + k * steps.target + LEAD_BYTES)
        v_store(target + k * steps.target, totals[k])


cdef inline void interpolate_pixel(
    const char *source, char *target, Steps steps, Py_ssize_t size, const Entry *inner, const Entry *outer,
    int rows, int taps,
) noexcept nogil:
    cdef Entry[3] entries
    cdef Py_ssize_t[3][2] offsets
    cdef float[3][2] weights
    cdef Py_ssize_t k, x = 0
    # Local copies stay in registers.
    for k in range(1 + rows if taps else 0):
        entries[k] = outer[k - 1] if k else inner[0]
        memcpy(offsets[k], entries[k].offsets, sizeof(offsets[k]))
        memcpy(weights[k], entries[k].weights, sizeof(weights[k]))
        entries[k].offsets, entries[k].weights = &offsets[k][0], <char *>&weights[k][0]
    if taps:
        inner, outer = &entries[0], &entries[1]
    while x < size - BYTES:
        interpolate_vector(source + x, target + x, steps, inner, outer, rows, taps)
        x += BYTES
    interpolate_vector(source + size - BYTES, target + size - BYTES, steps, inner, outer, rows, taps)


@cython.final
cdef class BilinearNHWC(Job):
    """A unit is one output row. A pixel must be contiguous, and fill at least a vector."""

    cdef const Entry *down
    cdef const Entry *across
    cdef bint across_first, is_large

    def __init__(self, Resample plan not None, Geometry geometry not None):
        self.take_geometry(geometry)
        first, last = plan.passes
        self.across_first = first.axis == geometry.columns.axis
        self.across = self.pack(first if self.across_first else last, self.columns.source_stride)
        self.down = self.pack(last if self.across_first else first, self.rows.source_stride)
        cdef Py_ssize_t pixels = self.rows.source_length * self.columns.source_length
        self.is_large = 4.0 * self.planes * pixels * self.channels.length > PREFETCH_BYTES
        self.units = self.planes * self.rows.length
        self.nanoseconds = self.units * self.columns.length * (5 + 0.3 * self.channels.length)

    cdef Entry *pack(self, Pass step, Py_ssize_t stride) except NULL:
        cdef TapTable table = table_of(step)
        cdef Arithmetic params = Arithmetic(F32, F32, FUSED, 0, 0, 0, F32)
        return pack_weights(self, &table, params, Places(stride, NULL, 0), 1).entries

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Py_ssize_t y
        cdef Plane plane
        while begin < end:
            plane, y = self.plane(source, target, begin // self.rows.length), begin % self.rows.length
            plane.target += y * self.rows.target_stride
            if begin + 1 < end and self.shares_with_next(y):
                self.make_rows(plane, y, 2)
                begin += 1
            else:
                self.make_rows(plane, y, 1)
            begin += 1

    cdef bint shares_with_next(self, Py_ssize_t y) noexcept nogil:
        """Whether rows y and y + 1 lie between the same two source rows, and so can share their first pass."""
        cdef const Entry *down = &self.down[y]
        if not self.across_first or y + 1 == self.rows.length or not down.ends[0] == down[1].ends[0] == 2:
            return False
        return down.offsets[0] == down[1].offsets[0] and down.offsets[1] == down[1].offsets[1]

    cdef Py_ssize_t step_past(self, Py_ssize_t y, int rows) noexcept nogil:
        """Returns the offset from row y's samples to those of row ``y + rows``, or a guess past the last row."""
        if y + rows < self.rows.length and self.down[y].ends[0] and self.down[y + rows].ends[0]:
            return self.down[y + rows].offsets[0] - self.down[y].offsets[0]
        return 2 * self.rows.source_stride

    cdef inline void make_rows(self, Plane at, Py_ssize_t y, int rows) noexcept nogil:
        cdef const Entry *down = &self.down[y]
        cdef Steps steps = Steps(self.rows.target_stride, self.step_past(y, rows) if self.is_large else 0)
        cdef Py_ssize_t x, size = 4 * self.channels.length
        cdef const Entry *inner
        cdef const Entry *outer
        for x in range(self.columns.length):
            inner = &self.across[x] if self.across_first else down
            outer = down if self.across_first else &self.across[x]
            if inner.ends[0] == outer.ends[0] == 2:
                interpolate_pixel(at.source, at.target, steps, size, inner, outer, rows, 2)
            else:
                interpolate_pixel(at.source, at.target, steps, size, inner, outer, rows, 0)
            at.target += self.columns.target_stride


def supports(Resample plan, Geometry geometry):
    """Whether the plan interpolates wide float32 pixels linearly, and enlarges too little for two passes to pay."""
    cdef Dimension rows = geometry.rows, columns = geometry.columns, channels = geometry.channels
    cdef Pass step
    if 4 * channels.length < BYTES or not channels.source_stride == channels.target_stride == 4:
        return False
    cdef int max_growth = MAX_GROWTH if channels.length >= BYTES else 1
    if <double>rows.length * columns.length > <double>max_growth * rows.source_length * columns.source_length:
        return False
    for step in plan.passes:
        if table_of(step).max_count > 2 or step.repeats_last or step.block or step.result != "float32":
            return False
    return plan.summation == "fused" and plan.dtype == plan.working == "float32" and is_plain(plan, geometry)
