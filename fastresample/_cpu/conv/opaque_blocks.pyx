"""The first pass on uint8 RGBA with straight alpha. Most blocks of a real image are wholly opaque or wholly clear.

An opaque block needs no premultiplying and no sum of its alpha, and a clear block is zero. Each weight times 255 must
be exact in float32, so that these shortcuts give the very sums that the general loop does.
"""

cimport cython

from ..._core.integers cimport Span, divide_up
from ..job cimport CACHE_LINE, Job
from ..simd.simd cimport (
    BYTES, integers, opaque, prefetch_l1, unlikely, v_and, v_any, v_float_multiply, v_fused, v_has_all, v_load, v_or,
    v_splat, v_store, v_zero, vec,
)
from .arithmetic cimport U8
from .convolve_rows cimport MAX_OUTPUTS, PREMULTIPLIED, Entry, channel_of
from .packed_weights cimport Places, outputs_to_share, pack_weights
from .prefetch cimport Prefetcher, prefetch
from .transpose cimport interleave
from .vertical cimport Progress, Vertical

cdef enum:
    ALPHA_BITS = -0x1000000
    # A longer filter is left to streaming accumulation.
    MAX_TAPS = 96

cdef enum Part:
    # The channels that one sweep over the rows sums.
    OPAQUE_COLOURS, RED_AND_GREEN, BLUE_AND_ALPHA


cdef struct Cursor:
    const char *base
    const Py_ssize_t *offsets
    const float *weights


cdef inline bint add_run(vec *sums, Cursor *at, const Py_ssize_t *end, int first, int stop, Part part) noexcept nogil:
    """Adds the rows up to `end` to outputs `first` to `stop`. It gives up if a row should be opaque and is not."""
    cdef vec pixels, weight
    cdef vec[4] samples
    cdef int c, output, low = 2 if part == BLUE_AND_ALPHA else 0, high = 3 if part == OPAQUE_COLOURS else low + 2
    while at.offsets < end:
        if part == OPAQUE_COLOURS:
            prefetch_l1(at.base + at.offsets[0] + 2 * CACHE_LINE)
        pixels = v_load(at.base + at.offsets[0])
        if part == OPAQUE_COLOURS and unlikely(not v_has_all(pixels, integers(ALPHA_BITS))):
            return False
        for c in range(low, high):
            samples[c] = channel_of(pixels, c)
            if part != OPAQUE_COLOURS and c < 3:
                samples[c] = v_float_multiply(samples[c], channel_of(pixels, 3), 4)
        for output in range(first, stop):
            weight = v_splat(at.weights + output - first, 4)
            for c in range(low, high):
                sums[4 * output + c] = v_fused(sums[4 * output + c], samples[c], weight, 4)
        at.offsets, at.weights = <const Py_ssize_t *>opaque(at.offsets + 1), at.weights + stop - first
    return True


cdef inline bint add_taps(vec *sums, Cursor at, const Entry *entry, int outputs, Part part) noexcept nogil:
    cdef const Py_ssize_t *first = entry.offsets
    return add_run(sums, &at, first + entry.ends[0], 0, 1, part) and (outputs == 1 or (
        add_run(sums, &at, first + entry.ends[1], 0, 2, part) and (outputs == 2 or (
            add_run(sums, &at, first + entry.ends[2], 0, 3, part)
            and add_run(sums, &at, first + entry.ends[3], 0, 4, part)
            and add_run(sums, &at, first + entry.ends[4], 1, 4, part)
            and add_run(sums, &at, first + entry.ends[5], 2, 4, part)
        )) and add_run(sums, &at, first + entry.ends[2 * outputs - 2], outputs - 1, outputs, part)
    ))


cdef inline bint is_clear(const char *base, const Py_ssize_t *offsets, int count) noexcept nogil:
    cdef vec in_any = v_load(base + offsets[0])
    cdef int k
    for k in range(1, 0 if v_any(v_and(in_any, integers(ALPHA_BITS))) else count):
        prefetch_l1(base + offsets[k] + 2 * CACHE_LINE)
        in_any = v_or(in_any, v_load(base + offsets[k]))
    return not v_any(v_and(in_any, integers(ALPHA_BITS)))


cdef inline void store_pixels(char *out, vec *v) noexcept nogil:
    cdef int k
    interleave(v, 4)
    for k in range(4):
        v_store(out + k * BYTES, v[k])


cdef inline void store_outputs(char *out, Py_ssize_t pitch, vec *sums, int outputs) noexcept nogil:
    store_pixels(out, sums)
    if outputs > 1:
        store_pixels(out + pitch, sums + 4)
    if outputs == 4:
        store_pixels(out + 2 * pitch, sums + 8)
        store_pixels(out + 3 * pitch, sums + 12)


cdef inline void convolve_entry(
    const Entry *entry, const float *scaled, const float *alphas, const char *base, Py_ssize_t length, char *out,
    Py_ssize_t pitch, Prefetcher *prefetcher, int outputs,
) noexcept nogil:
    cdef Py_ssize_t k, x = 0
    cdef vec[4 * MAX_OUTPUTS] sums
    while True:
        prefetch(prefetcher)
        for k in range(4 * MAX_OUTPUTS):
            sums[k] = v_zero()
        if add_taps(sums, Cursor(base + x, entry.offsets, scaled), entry, outputs, OPAQUE_COLOURS):
            for k in range(outputs):
                sums[4 * k + 3] = v_splat(alphas + k, 4)
            store_outputs(out + 4 * x, pitch, sums, outputs)
        elif is_clear(base + x, entry.offsets, entry.ends[2 * outputs - 2]):
            for k in range(4 * outputs):
                v_store(out + k // 4 * pitch + 4 * x + k % 4 * BYTES, v_zero())
        else:
            for k in range(4 * MAX_OUTPUTS):
                sums[k] = v_zero()
            add_taps(sums, Cursor(base + x, entry.offsets, <float *>entry.weights), entry, outputs, RED_AND_GREEN)
            add_taps(sums, Cursor(base + x, entry.offsets, <float *>entry.weights), entry, outputs, BLUE_AND_ALPHA)
            store_outputs(out + 4 * x, pitch, sums, outputs)
        if x == length - BYTES:
            break
        x = min(x + BYTES, length - BYTES)


@cython.final
cdef class OpaqueBlocks(Vertical):
    # The packed weights times 255, and each output's alpha where it is opaque.
    cdef float *scaled
    cdef float *alphas

    cdef bint supports(self) noexcept:
        cdef const float *weights = <const float *>self.step.table.weights
        cdef bint suits = self.step.stored == U8 + PREMULTIPLIED and self.step.is_direct
        suits &= self.step.table.width <= MAX_TAPS and self.step.table.min_count > 0
        cdef Py_ssize_t k
        for k in range(self.step.table.outputs * self.step.table.width if suits else 0):
            suits &= 255.0 * weights[k] == <float>(255.0 * weights[k])
        return suits and not (self.step.params.block or self.step.table.repeats_last)

    cdef double cost(self) noexcept:
        cdef double cycles = 0.6 * Vertical.cost(self)
        self.outputs, self.min_length = outputs_to_share(&self.step.table, self.step.params, MAX_OUTPUTS), BYTES
        return cycles

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *:
        cdef Py_ssize_t i, k, outputs = self.step.table.outputs
        cdef const float *weights = <const float *>self.step.table.weights
        cdef float full = 255
        self.packed = pack_weights(job, &self.step.table, self.step.params, places, self.outputs)
        self.alphas = <float *>job.allocate(4 * outputs)
        for i in range(outputs):
            self.alphas[i] = 0
            for k in range(self.step.table.width):
                self.alphas[i] += full * weights[k * outputs + i]
        self.scaled, weights = <float *>job.allocate(self.packed.weight_bytes), <float *>self.packed.entries.weights
        for k in range(self.packed.weight_bytes // 4):
            self.scaled[k] = full * weights[k]

    cdef double prefetch_calls(self, Py_ssize_t length) noexcept:
        return <double>divide_up(self.step.table.outputs, self.outputs) * divide_up(length, BYTES)

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil:
        cdef const Entry *entry
        cdef const float *scaled
        while y.start < y.stop:
            entry = self.packed.entries + y.start
            scaled = self.scaled + (entry.weights - self.packed.entries.weights) // 4
            if entry.outputs == 4:
                convolve_entry(entry, scaled, self.alphas + y.start, base, length, out, pitch, prefetcher, 4)
            elif entry.outputs == 2:
                convolve_entry(entry, scaled, self.alphas + y.start, base, length, out, pitch, prefetcher, 2)
            else:
                convolve_entry(entry, scaled, self.alphas + y.start, base, length, out, pitch, prefetcher, 1)
            y.start, out = y.start + entry.outputs, out + entry.outputs * pitch
