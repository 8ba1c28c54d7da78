# The horizontal pass on float32 at a whole ratio, where the same few weights slide along the row.
#
# A tap is then a plain load, shifted, and needs no table. That is for CPUs which cannot pick lanes from
# a whole vector. Outputs near the edges have weights of their own, and are left to `pick`.

from libc.string cimport memcpy

from ..._core.integers cimport Span, length_of
from ..simd.simd cimport (
    BYTES, FLOATS, MOST_REACH, UNROLLS, opaque, v_deal, v_fused, v_in_order, v_load, v_load_blocks, v_splat, v_store,
    v_zero, vec,
)
from .ahead cimport LEAD_IN_ROW, Ahead, fetch, fetch_lines
from .transpose cimport interleave, transpose_vectors

cdef enum:
    # Whether this variant does so: it unrolls, and has no reach.
    SLIDES = UNROLLS >> MOST_REACH
    MOST_PHASES = 4
    # The output elements that are made at once.
    SLID = 4 * FLOATS


cdef struct Slide:
    # Output pixels, in a cycle of `phases` that moves on by `advance` source pixels. One of the two is 1.
    Span x
    int phases, advance
    Py_ssize_t channels, taps
    # For each phase of the first cycle, the source pixel of its first tap.
    Py_ssize_t[MOST_PHASES] first
    # For each tap, its weight in each phase. None is zero.
    const float *weights


cdef inline int taps_per_load(int advance) noexcept nogil:
    """The kernels below take this as the constant `count`."""
    return advance if advance <= 2 else 4


cdef inline void load_taps(vec *taps, const char *first, Py_ssize_t advance, int count) noexcept nogil:
    """`count` taps for a vector of outputs. With two, the lanes are in the order that narrowing leaves."""
    cdef int k
    if count == 4:
        for k in range(4):
            taps[k] = v_load_blocks(first + 4 * k * advance, first + 4 * (k + FLOATS - 4) * advance)
        transpose_vectors(taps, 4)
    else:
        for k in range(count):
            taps[k] = v_load(first) if count == 1 else v_deal(v_load(first), v_load(first + BYTES), k)


cdef inline void add_taps(
    vec *sums, const Slide *slide, const char *row, const float *weights, int used, int phases, int count
) noexcept nogil:
    """Adds the first `used` of `count` taps. The four sums take the phases by turns."""
    cdef Py_ssize_t apart = BYTES * (slide.advance if count == 4 else count)
    cdef vec[4] taps
    cdef int j, k
    cdef const char *starts[MOST_PHASES]
    for j in range(phases):
        starts[j] = <const char *>opaque(row + 4 * (slide.first[j] - slide.first[0]))
    for j in range(4):
        load_taps(taps, starts[j % phases] + j // phases * apart, slide.advance, count)
        for k in range(count):
            if k < used:
                sums[j] = v_fused(sums[j], taps[k], v_splat(weights + k + j % phases, 4), 4)


cdef inline void slide_rows(
    Slide slide, char **sources, char **targets, int rows, Ahead *ahead, int phases, int count, int taps
) noexcept nogil:
    """With `taps` of 0, there may be any number."""
    cdef Py_ssize_t x, last = 4 * (length_of(slide.x) * slide.channels - SLID)
    cdef Py_ssize_t step = 4 * (count if count > 1 or phases > 1 else slide.channels)
    cdef Py_ssize_t past_store = ahead.past_store, past_load = ahead.past_load
    cdef const float *end = slide.weights + (taps or slide.taps) // count * count * phases
    cdef int k, r, left = (taps or slide.taps) % count
    cdef float[MOST_PHASES * 4] own
    cdef const float *weights
    cdef const char *row
    cdef const char *at
    cdef char *out
    cdef vec[4] sums
    memcpy(own, slide.weights, 4 * taps * phases)
    for r in range(rows):
        row, out = sources[r] + 4 * slide.first[0] * slide.channels, targets[r] + 4 * slide.x.start * slide.channels
        x = 0
        while True:
            at, weights = row + <size_t>x // phases * (slide.advance if count == 4 else count), slide.weights
            fetch(ahead)
            fetch_lines(out + x + past_store, 4 * BYTES)
            # Otherwise the rows are in scratch, or `fetch` sees to them.
            if past_load > LEAD_IN_ROW:
                fetch_lines(at + past_load, 4 * BYTES // phases)
            for k in range(4):
                sums[k] = v_zero()
            for k in range(taps // count):
                add_taps(sums, &slide, at + k * step, own + k * count * phases, count, phases, count)
            while not taps and weights < end:
                add_taps(sums, &slide, at, weights, count, phases, count)
                weights, at = <const float *>opaque(weights + count * phases), <const char *>opaque(at + step)
            if left:
                add_taps(sums, &slide, at, weights, left, phases, count)
            interleave(sums, phases)
            for k in range(4):
                v_store(out + x + k * BYTES, v_in_order(sums[k]) if count == 2 else sums[k])
            if x == last:
                break
            x = min(x + 4 * SLID, last)


cdef inline void slide_unrolled(
    const Slide *slide, char **sources, char **targets, int rows, Ahead *ahead, int phases, int count
) noexcept nogil:
    if slide.taps == 2 and count <= 2:
        slide_rows(slide[0], sources, targets, rows, ahead, phases, count, 2)
    elif slide.taps == 4:
        slide_rows(slide[0], sources, targets, rows, ahead, phases, count, 4)
    else:
        slide_rows(slide[0], sources, targets, rows, ahead, phases, count, 0)


cdef inline void slide_along(const Slide *slide, char **sources, char **targets, int rows, Ahead *ahead) noexcept nogil:
    if not SLIDES:
        return
    if slide.phases == 4:
        slide_unrolled(slide, sources, targets, rows, ahead, 4, 1)
    elif slide.phases == 2:
        slide_unrolled(slide, sources, targets, rows, ahead, 2, 1)
    elif slide.advance == 1:
        slide_unrolled(slide, sources, targets, rows, ahead, 1, 1)
    elif slide.advance == 2:
        slide_unrolled(slide, sources, targets, rows, ahead, 1, 2)
    else:
        slide_unrolled(slide, sources, targets, rows, ahead, 1, 4)
