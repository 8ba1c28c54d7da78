"""The horizontal pass on float32 at an integer ratio, where the same few weights repeat along the row.

A tap is then a shifted load, and needs no table. That pays on CPUs which cannot permute a whole vector. Outputs near
the edges have weights of their own, and are left to `convolve_shuffle`.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport Span, clamp, divide_up, length_of, round_up
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport (
    BYTES, FLOATS, MAX_PERMUTE_WIDTH, UNROLLS, opaque, v_deinterleave, v_fused, v_in_order, v_load, v_load_blocks,
    v_splat, v_store, v_zero, vec,
)
from .arithmetic cimport F32, FUSED
from .convolve_shuffle cimport PackedShuffles, convolve_shuffle
from .horizontal cimport HorizontalPass, Tile
from .prefetch cimport LEAD_IN_ROW, Prefetcher, prefetch, prefetch_lines
from .shuffle cimport Shuffle
from .transpose cimport interleave, transpose_vectors
from .weights cimport is_zero, nonzero_span, weight_at

cdef enum:
    MAX_PHASES = 4
    # The output elements that are made at once.
    CHUNK = 4 * FLOATS


cdef struct Pattern:
    # The outputs `x` repeat in cycles of `phases` pixels, `advance` source pixels apart. One of those two is 1.
    Span x
    int phases, advance
    Py_ssize_t channels, taps
    # For each phase of the first cycle, the source pixel of its first tap.
    Py_ssize_t[MAX_PHASES] first
    # For each tap, its weight in each phase. No weight is zero.
    const float *weights
    # The shuffle tables for the outputs before and after `x`.
    PackedShuffles[2] ends


cdef inline int taps_per_load(int advance) noexcept nogil:
    """Returns how many taps `load_taps` loads at once. The functions below take this as the constant `count`."""
    return advance if advance <= 2 else 4


cdef inline void load_taps(vec *taps, const char *first, Py_ssize_t advance, int count) noexcept nogil:
    """Loads `count` taps for a vector of outputs. With two, the lanes are in the order that `v_pack` leaves."""
    cdef int k
    if count == 4:
        for k in range(4):
            taps[k] = v_load_blocks(first + 4 * k * advance, first + 4 * (k + FLOATS - 4) * advance)
        transpose_vectors(taps, 4)
    else:
        for k in range(count):
            taps[k] = v_load(first) if count == 1 else v_deinterleave(v_load(first), v_load(first + BYTES), k)


cdef inline void add_taps(
    vec *sums, const Pattern *pattern, const char *row, const float *weights, int used, int phases, int count
) noexcept nogil:
    """Adds the first `used` of `count` taps. Sum j belongs to phase ``j % phases``."""
    cdef Py_ssize_t apart = BYTES * (pattern.advance if count == 4 else count)
    cdef vec[4] taps
    cdef int j, k
    cdef const char *starts[MAX_PHASES]
    for j in range(phases):
        starts[j] = <const char *>opaque(row + 4 * (pattern.first[j] - pattern.first[0]))
    for j in range(4):
        load_taps(taps, starts[j % phases] + j // phases * apart, pattern.advance, count)
        for k in range(count):
            if k < used:
                sums[j] = v_fused(sums[j], taps[k], v_splat(weights + k + j % phases, 4), 4)


cdef inline void convolve_pattern(
    Pattern pattern, char **sources, char **targets, int rows, Prefetcher *prefetcher, int phases, int count, int taps
) noexcept nogil:
    """Convolves the periodic part of each row. `taps` is a constant to unroll by, or 0 for any number of taps."""
    cdef Py_ssize_t x, last = 4 * (length_of(pattern.x) * pattern.channels - CHUNK)
    cdef Py_ssize_t step = 4 * (count if count > 1 or phases > 1 else pattern.channels)
    cdef Py_ssize_t past_store = prefetcher.past_store, past_load = prefetcher.past_load
    cdef const float *end = pattern.weights + (taps or pattern.taps) // count * count * phases
    cdef int k, r, left = (taps or pattern.taps) % count
    cdef float[MAX_PHASES * 4] own
    cdef const float *weights
    cdef const char *row
    cdef const char *at
    cdef char *out
    cdef vec[4] sums
    memcpy(own, pattern.weights, 4 * taps * phases)
    for r in range(rows):
        row = sources[r] + 4 * pattern.first[0] * pattern.channels
        out, x = targets[r] + 4 * pattern.x.start * pattern.channels, 0
        while True:
            at, weights = row + <size_t>x // phases * (pattern.advance if count == 4 else count), pattern.weights
            prefetch(prefetcher)
            prefetch_lines(out + x + past_store, 4 * BYTES)
            # With a shorter lead, the rows are in scratch, or `prefetch` covers them.
            if past_load > LEAD_IN_ROW:
                prefetch_lines(at + past_load, 4 * BYTES // phases)
            for k in range(4):
                sums[k] = v_zero()
            for k in range(taps // count):
                add_taps(sums, &pattern, at + k * step, own + k * count * phases, count, phases, count)
            while not taps and weights < end:
                add_taps(sums, &pattern, at, weights, count, phases, count)
                weights, at = <const float *>opaque(weights + count * phases), <const char *>opaque(at + step)
            if left:
                add_taps(sums, &pattern, at, weights, left, phases, count)
            interleave(sums, phases)
            for k in range(4):
                v_store(out + x + k * BYTES, v_in_order(sums[k]) if count == 2 else sums[k])
            if x == last:
                break
            x = min(x + 4 * CHUNK, last)


cdef inline void convolve_unrolled(
    const Pattern *pattern, char **sources, char **targets, int rows, Prefetcher *prefetcher, int phases, int count
) noexcept nogil:
    if pattern.taps == 2 and count <= 2:
        convolve_pattern(pattern[0], sources, targets, rows, prefetcher, phases, count, 2)
    elif pattern.taps == 4:
        convolve_pattern(pattern[0], sources, targets, rows, prefetcher, phases, count, 4)
    else:
        convolve_pattern(pattern[0], sources, targets, rows, prefetcher, phases, count, 0)


cdef inline void convolve_fixed_ratio(
    const Pattern *pattern, char **sources, char **targets, int rows, Prefetcher *prefetcher
) noexcept nogil:
    if pattern.phases == 4:
        convolve_unrolled(pattern, sources, targets, rows, prefetcher, 4, 1)
    elif pattern.phases == 2:
        convolve_unrolled(pattern, sources, targets, rows, prefetcher, 2, 1)
    elif pattern.advance == 1:
        convolve_unrolled(pattern, sources, targets, rows, prefetcher, 1, 1)
    elif pattern.advance == 2:
        convolve_unrolled(pattern, sources, targets, rows, prefetcher, 1, 2)
    else:
        convolve_unrolled(pattern, sources, targets, rows, prefetcher, 1, 4)


cdef inline bint repeats(const TapTable *table, Py_ssize_t i, int phases, int advance) noexcept:
    """Whether output ``i + phases`` has the weights of output i, `advance` samples further on."""
    cdef Py_ssize_t k, later = i + phases
    cdef const int32_t *bits = <const int32_t *>table.weights
    cdef bint is_same = table.first[later] == table.first[i] + advance and table.count[later] == table.count[i]
    for k in range(table.width if is_same else 0):
        is_same &= bits[k * table.outputs + i] == bits[k * table.outputs + later]
    return is_same


cdef inline Pattern find_pattern(const TapTable *table, Py_ssize_t channels, Span x, Span reads) noexcept:
    """Finds the periodic outputs around the middle of `x` that stay within `reads`. `phases` is 0 if there are none."""
    cdef Pattern pattern
    memset(&pattern, 0, sizeof(Pattern))
    if length_of(x) <= 2 * MAX_PHASES:
        return pattern
    cdef Py_ssize_t j, k, start = x.start + length_of(x) // 2, stop = start
    cdef int moved = table.first[start + MAX_PHASES] - table.first[start]
    cdef int advance = max(moved // MAX_PHASES, 1), phases = MAX_PHASES // clamp(moved, 1, MAX_PHASES)
    cdef Span span
    if channels > 1 and advance * phases > 1:
        return pattern
    while start > x.start and repeats(table, start - 1, phases, advance):
        start -= 1
    while stop + phases < x.stop and repeats(table, stop, phases, advance):
        stop += 1
    stop = start + (stop + phases - start) // phases * phases
    for k in range(phases):
        span = nonzero_span(table, start + k)
        if not length_of(span) or (k and length_of(span) != pattern.taps):
            return pattern
        for j in range(span.start, span.stop):
            if is_zero(weight_at(table, start + k, j, F32), F32):
                return pattern
        pattern.first[k], pattern.taps = span.start, length_of(span)
    # A load may go past the last tap.
    cdef Py_ssize_t room = reads.stop - pattern.first[0] - round_up(pattern.taps, taps_per_load(advance))
    if advance > 1:
        stop = min(stop, start + (room + advance) // advance)
    if (stop - start) * channels >= CHUNK:
        pattern.x, pattern.phases, pattern.advance, pattern.channels = Span(start, stop), phases, advance, channels
    return pattern


@cython.final
cdef class FixedRatio(Shuffle):
    cdef bint supports(self) noexcept:
        cdef const HorizontalPass *step = &self.step
        if not UNROLLS or MAX_PERMUTE_WIDTH or step.params.source != F32 or step.params.product != FUSED:
            return False
        if step.channels >= FLOATS or step.table.repeats_last or step.is_raw or step.joint:
            return False
        if not Shuffle.supports(self):
            return False
        cdef Pattern pattern = find_pattern(&step.table, step.channels, Span(0, step.table.outputs), step.table.reads)
        return 4 * length_of(pattern.x) >= 3 * step.table.outputs

    cdef double cost(self) noexcept:
        # This call chooses how the edges are shuffled.
        Shuffle.cost(self)
        return ((0.5 if self.step.ratio < 1.5 else 0.75) * self.step.taps + 0.5) * self.step.channels / FLOATS

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Py_ssize_t k
        for k in range(count):
            tiles[k].packed = self.pack_tile(job, &tiles[k])

    cdef Pattern *pack_tile(self, Job job, const Tile *tile) except NULL:
        cdef const TapTable *table = &self.step.table
        cdef Py_ssize_t j, k, min_pixels = divide_up(FLOATS, self.step.channels)
        cdef Pattern *pattern = <Pattern *>job.allocate(sizeof(Pattern))
        pattern[0] = find_pattern(table, self.step.channels, tile.x, tile.reads)
        cdef Span x = pattern.x if pattern.phases else Span(tile.x.stop, tile.x.stop)
        if x.start > tile.x.start:
            k = clamp(x.start, min(tile.x.start + min_pixels, tile.x.stop), tile.x.stop)
            pattern.ends[0] = self.pack_outputs(job, tile, Span(tile.x.start, k))
        if x.stop < tile.x.stop:
            k = min(x.stop, tile.x.stop - min_pixels)
            pattern.ends[1] = self.pack_outputs(job, tile, Span(k, tile.x.stop))
            pattern.ends[1].skipped = 4 * (k - tile.x.start) * self.step.channels
        cdef float *weights = <float *>job.allocate(4 * pattern.taps * pattern.phases)
        for k in range(pattern.phases):
            for j in range(pattern.taps):
                weights[j * pattern.phases + k] = (<float *>weight_at(table, x.start + k, pattern.first[k] + j, F32))[0]
            pattern.first[k] -= tile.reads.start
        pattern.x, pattern.weights = Span(x.start - tile.x.start, x.stop - tile.x.start), weights
        return pattern

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef const Pattern *pattern = <Pattern *>tile.packed
        if pattern.ends[0].length:
            convolve_shuffle(&pattern.ends[0], &self.step.params, sources, targets, rows, prefetcher)
        if UNROLLS and not MAX_PERMUTE_WIDTH and pattern.phases:
            convolve_fixed_ratio(pattern, sources, targets, rows, prefetcher)
        if pattern.ends[1].length:
            convolve_shuffle(&pattern.ends[1], &self.step.params, sources, targets, rows, prefetcher)
