# Finds the outputs of a table that can slide, and packs their weights.

from libc.stdint cimport int32_t
from libc.string cimport memset

from ..._core.integers cimport Span, clamp, length_of, round_up
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..kernels.arithmetic cimport F32, FUSED, Arithmetic
from ..kernels.slide cimport MOST_PHASES, SLID, SLIDES, Slide, taps_per_load
from ..simd.simd cimport FLOATS
from .weights cimport is_zero, nonzero_span, weight_at


cdef inline bint repeats(const TapTable *table, Py_ssize_t i, int phases, int advance) noexcept:
    """Whether output ``i + phases`` is output i, moved on."""
    cdef Py_ssize_t k, later = i + phases
    cdef const int32_t *bits = <const int32_t *>table.weights
    cdef bint is_same = table.first[later] == table.first[i] + advance and table.count[later] == table.count[i]
    for k in range(table.width if is_same else 0):
        is_same &= bits[k * table.outputs + i] == bits[k * table.outputs + later]
    return is_same


cdef inline Slide find_slide(const TapTable *table, Py_ssize_t channels, Span x, Span reads) noexcept:
    """The outputs around the middle of `x` that can slide within the pixels `reads`. With none, `phases` is 0."""
    cdef Slide slide
    memset(&slide, 0, sizeof(Slide))
    if length_of(x) <= 2 * MOST_PHASES:
        return slide
    cdef Py_ssize_t j, k, start = x.start + length_of(x) // 2, stop = start
    cdef int moved = table.first[start + MOST_PHASES] - table.first[start]
    cdef int advance = max(moved // MOST_PHASES, 1), phases = MOST_PHASES // clamp(moved, 1, MOST_PHASES)
    cdef Span span
    if channels > 1 and advance * phases > 1:
        return slide
    while start > x.start and repeats(table, start - 1, phases, advance):
        start -= 1
    while stop + phases < x.stop and repeats(table, stop, phases, advance):
        stop += 1
    stop = start + (stop + phases - start) // phases * phases
    for k in range(phases):
        span = nonzero_span(table, start + k)
        if not length_of(span) or (k and length_of(span) != slide.taps):
            return slide
        for j in range(span.start, span.stop):
            if is_zero(weight_at(table, start + k, j, F32), F32):
                return slide
        slide.first[k], slide.taps = span.start, length_of(span)
    # A load may go past the last tap.
    cdef Py_ssize_t room = reads.stop - slide.first[0] - round_up(slide.taps, taps_per_load(advance))
    if advance > 1:
        stop = min(stop, start + (room + advance) // advance)
    if (stop - start) * channels >= SLID:
        slide.x, slide.phases, slide.advance, slide.channels = Span(start, stop), phases, advance, channels
    return slide


cdef inline bint mostly_slides(const TapTable *table, Arithmetic how, Py_ssize_t channels, Span reads) noexcept:
    if not SLIDES or how.source != F32 or how.product != FUSED or table.repeats_last or channels >= FLOATS:
        return False
    return 4 * length_of(find_slide(table, channels, Span(0, table.outputs), reads).x) >= 3 * table.outputs


cdef inline Slide pack_slide(Job job, const TapTable *table, Slide slide, Span x, Span reads) except *:
    """For rows that hold the pixels `reads`, and get the outputs `x`."""
    cdef float *weights = <float *>job.allocate(4 * slide.taps * slide.phases)
    cdef Py_ssize_t j, k
    for k in range(slide.phases):
        for j in range(slide.taps):
            weights[j * slide.phases + k] = (<float *>weight_at(table, slide.x.start + k, slide.first[k] + j, F32))[0]
        slide.first[k] -= reads.start
    slide.x, slide.weights = Span(slide.x.start - x.start, slide.x.stop - x.start), weights
    return slide
