"""The second pass of an 8-bit shrink, on a strip that is transposed so that each 4-byte lane is one row.

A lane holds one channel of two neighbouring pixels. An output's taps are then whole vectors, and pmaddwd weighs them
by a broadcast pair of weights with no further shuffle. The longer the filter, the more that repays transposing.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int16_t, int32_t, uint8_t
from libc.string cimport memmove, memset

from ..._core.integers cimport divide_up, length_of, round_up
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport (
    BYTES, FLOATS, HAS_VNNI, PADDING, WINDOW, integers, opaque, v_dot_pairs, v_load, v_load_spaced_blocks, v_pack,
    v_shift_right, v_shuffle, v_splat, v_store, v_zip_low, vec,
)
from .arithmetic cimport I16, PAIRS, SPLIT_BITS, SPLIT_PAIRS, U8, Arithmetic
from .horizontal cimport PACKING_CYCLES, Horizontal, Tile
from .prefetch cimport Prefetcher, prefetch
from .transpose cimport columns_to_rows, transpose_vectors
from .weights cimport low_part

cdef enum:
    # Wider pixels fill a vector by themselves.
    MAX_CHANNELS = 16
    MAX_GROUP = 8
    # The transposed pairs are kept in a buffer of about this size, which stays in the L1 cache.
    BUFFER_BYTES = 12 << 10

# After packing, each block has four bytes from each of four vectors. This shuffle gathers the bytes of each row.
cdef uint8_t[BYTES] BY_ROW = [(k - k % 16 + k % 4 * 4 + k % 16 // 4) % WINDOW for k in range(BYTES)]


cdef struct Group:
    # Neighbouring outputs that are summed together. Each takes `steps` pairs of pixels, from its `first` pair on.
    int32_t[MAX_GROUP] first
    int32_t steps, start, stop
    # For each step, a pair of weights for each output. With split weights, all high parts follow all low parts.
    const int32_t *weights


cdef struct Strip:
    const char *rows
    # The offset of each row from the first.
    int32_t[FLOATS] offsets
    Arithmetic params
    const Group *groups
    Py_ssize_t count, capacity
    char *buffer
    char *results
    vec pairing
    Prefetcher *prefetcher


cdef inline int group_size(int channels) noexcept nogil:
    """A group's elements are a multiple of four, and its sums fit in the registers."""
    return MAX_GROUP if channels == 1 else 2 if channels == 4 else 4


cdef inline int pairs_per_block(int channels) noexcept nogil:
    return 4 // channels if channels < 3 else 1


cdef inline void transpose_pairs(const Strip *strip, Py_ssize_t pair, char *target, int channels) noexcept nogil:
    """Transposes the pairs in one 16-byte block of each row, or one pair of wider pixels."""
    cdef const char *row = strip.rows + 4 * channels * pair
    cdef vec[4] v
    cdef int k, part
    for part in range(divide_up(channels, 4)):
        for k in range(4):
            v[k] = v_load_spaced_blocks(row + 8 * part, &strip.offsets[k])
            if channels > 4:
                v[k] = v_zip_low(v[k], v_load_spaced_blocks(row + 8 * part + 2 * channels, &strip.offsets[k]), 2)
            elif channels > 1:
                v[k] = v_shuffle(v[k], strip.pairing)
        transpose_vectors(v, 4)
        for k in range(3 if channels == 3 else 4):
            v_store(target + (4 * part + k) * BYTES, v[k])


cdef inline void sum_group(
    const Strip *strip, const Group *group, const char *pairs, vec *totals, int channels, int at_once
) noexcept nogil:
    """Sums `at_once` channels of a group's outputs. `pairs` is where the first of those channels of pair 0 would be."""
    cdef int c, k, outputs = group_size(channels), shift = strip.params.shift
    cdef const int32_t *weights = group.weights
    cdef const int32_t *end
    cdef const char *columns[MAX_GROUP]
    cdef bint has_low_parts = strip.params.product == SPLIT_PAIRS
    cdef vec[12] sums
    cdef Py_ssize_t x
    for k in range(outputs):
        columns[k] = pairs + <Py_ssize_t>group.first[k] * channels * BYTES
    for k in range(outputs * at_once):
        sums[k] = integers(strip.params.bias)
    while True:
        x, end = 0, weights + group.steps * outputs
        while True:
            for k in range(outputs):
                for c in range(at_once):
                    sums[k * at_once + c] = v_dot_pairs(
                        sums[k * at_once + c], v_load(columns[k] + x + c * BYTES), v_splat(weights + k, 4)
                    )
            x, weights = x + channels * BYTES, <const int32_t *>opaque(weights + outputs)
            if weights == end:
                break
        if not has_low_parts:
            break
        for k in range(outputs * at_once):
            sums[k] = v_shift_right(sums[k], SPLIT_BITS, 4)
        has_low_parts, shift = False, shift - SPLIT_BITS
    for k in range(outputs):
        for c in range(at_once):
            totals[k * channels + c] = v_shift_right(sums[k * at_once + c], shift, 4)


cdef inline void convolve_strip(Strip strip, int channels, int at_once) noexcept nogil:
    """Leaves the results as columns of four bytes. The buffer holds the pairs from `start` to `done`."""
    cdef Py_ssize_t k, stop, start = 0, done = 0, size = channels * BYTES
    cdef const Group *group = strip.groups
    cdef vec[4 * MAX_CHANNELS] totals
    cdef vec v
    while group < strip.groups + strip.count:
        if group.stop - start > strip.capacity or group.start < start:
            done = max(done, group.start) if group.start >= start else group.start
            memmove(strip.buffer, strip.buffer + (group.start - start) * size, (done - group.start) * size)
            start = group.start
        stop = group.stop
        while done < stop:
            transpose_pairs(&strip, done, strip.buffer + (done - start) * size, channels)
            done += pairs_per_block(channels)
        prefetch(strip.prefetcher)
        for k in range(channels // at_once):
            sum_group(&strip, group, strip.buffer + k * BYTES - start * size, totals + k, channels, at_once)
        for k in range(group_size(channels) * channels // 4):
            v = v_pack(v_pack(totals[4 * k], totals[4 * k + 1], 4), v_pack(totals[4 * k + 2], totals[4 * k + 3], 4), 2)
            v_store(strip.results, v_shuffle(v, v_load(BY_ROW)))
            strip.results += BYTES
        group += 1


@cython.final
cdef class TransposedPairs(Horizontal):
    """It packs each tile as a list of groups. Pairs count from the tile's first source pixel."""

    cdef uint8_t[BYTES] pairing
    # The pairs that the buffer holds, and where it and the results are in the scratch.
    cdef Py_ssize_t capacity, buffer, results

    cdef bint supports(self) noexcept:
        cdef const Arithmetic *params = &self.step.params
        # Only rows in scratch may be overrun, and lie within 32 bits of each other.
        if self.step.is_first or params.source != I16 or params.result != U8 or self.step.table.repeats_last:
            return False
        cdef bint fits = self.step.channels <= MAX_CHANNELS and self.step.table.min_count > 0
        fits &= length_of(self.step.table.reads) * self.step.channels < INT32_MAX // 256
        return fits and params.product in (PAIRS, SPLIT_PAIRS)

    cdef double cost(self) noexcept:
        cdef int channels = self.step.channels
        cdef double steps = (self.step.table.max_count + 2) // 2 * (2 if self.step.params.product == SPLIT_PAIRS else 1)
        cdef double cycles = steps * (0.7 if 1 < channels <= 4 else 1) + (3.5 if HAS_VNNI else 1.5)
        cycles += self.step.ratio * (0.6 if channels == 1 else 0.8 if channels in (2, 4) else 1)
        self.strip, self.min_written = FLOATS, divide_up(BYTES, channels)
        cycles *= <double>channels * divide_up(self.step.rows, FLOATS) / self.step.rows
        return cycles + PACKING_CYCLES * (self.step.taps + 2) / self.step.all_rows

    cdef void pack(self, Job job, Tile *tiles, Py_ssize_t count) except *:
        cdef Py_ssize_t k, item, widest = 0, channels = self.step.channels
        self.capacity = BUFFER_BYTES // (channels * BYTES)
        for k in range(count):
            tiles[k].packed, widest = self.pack_tile(job, &tiles[k]), max(widest, length_of(tiles[k].x))
        for k in range(BYTES):
            # Lane `item` of a block gets that channel of both pixels. With two channels a block has two pairs.
            item = k % 16 // 4
            item = item + item // channels * channels * (channels == 2) + k % 4 // 2 * channels
            self.pairing[k] = (k - k % 16 + 2 * item % 16 + k % 2) % WINDOW
        self.buffer = job.reserve((self.capacity + 4) * channels * BYTES + PADDING)
        self.results = job.reserve(round_up(widest, MAX_GROUP) * channels * FLOATS + FLOATS * BYTES)

    cdef Group *pack_tile(self, Job job, const Tile *tile) except NULL:
        cdef TapTable table = self.step.table
        cdef Py_ssize_t g, i, j, k, tap, first, outputs = group_size(self.step.channels)
        cdef Py_ssize_t count = divide_up(length_of(tile.x), outputs), pairs = divide_up(length_of(tile.reads), 2)
        cdef bint is_split = self.step.params.product == SPLIT_PAIRS
        cdef Py_ssize_t size = count * outputs * ((table.max_count + 2) // 2) * 4 << is_split
        cdef int16_t *weights = <int16_t *>memset(job.allocate(size), 0, size)
        cdef Group *groups = <Group *>job.allocate(count * sizeof(Group))
        cdef Group *group
        cdef int32_t weight
        for g in range(count):
            group = groups + g
            group.steps, group.start, group.stop, group.weights = 1, pairs, 0, <int32_t *>weights
            for k in range(outputs):
                i = min(tile.x.start + g * outputs + k, tile.x.stop - 1)
                j = table.first[i] - tile.reads.start
                group.first[k], group.steps = j >> 1, max(group.steps, (j % 2 + table.count[i] + 1) >> 1)
            for k in range(outputs):
                i = min(tile.x.start + g * outputs + k, tile.x.stop - 1)
                group.first[k] = first = min(group.first[k], pairs - group.steps)
                group.start, group.stop = min(group.start, first), max(group.stop, first + group.steps)
                for tap in range(table.count[i]):
                    j = table.first[i] + tap - tile.reads.start - 2 * first
                    j = (j & -2) * outputs + 2 * k + (j & 1)
                    weight = (<int32_t *>table.weights)[tap * table.outputs + i]
                    weights[j] = low_part(weight) if is_split else weight
                    if is_split:
                        weights[j + 2 * group.steps * outputs] = (weight - low_part(weight)) >> SPLIT_BITS
            weights += 2 * group.steps * outputs << is_split
            self.capacity = max(self.capacity, 3 * (group.stop - group.start))
        return groups

    cdef double prefetch_calls(self, Py_ssize_t pixels) noexcept:
        return <double>divide_up(pixels, group_size(self.step.channels)) / FLOATS

    cdef void run(
        self, const Tile *tile, char **sources, char **targets, int rows, char *scratch, Prefetcher *prefetcher
    ) noexcept nogil:
        cdef int channels = self.step.channels
        cdef Py_ssize_t k, x, length = length_of(tile.x) * channels
        cdef Strip strip
        strip.params, strip.groups, strip.prefetcher = self.step.params, <Group *>tile.packed, prefetcher
        strip.count, strip.capacity = divide_up(length_of(tile.x), group_size(channels)), self.capacity
        strip.buffer, strip.results = scratch + self.buffer, scratch + self.results
        strip.pairing = v_load(self.pairing)
        while rows > 0:
            strip.rows = sources[0]
            for k in range(FLOATS):
                strip.offsets[k] = sources[k] - sources[0]
            if channels == 1:
                convolve_strip(strip, 1, 1)
            elif channels == 2:
                convolve_strip(strip, 2, 2)
            elif channels == 3:
                convolve_strip(strip, 3, 3)
            elif channels == 4:
                convolve_strip(strip, 4, 4)
            else:
                convolve_strip(strip, max(channels, 5), 1)
            columns_to_rows(targets, FLOATS, 0, length // 4, strip.results, 4)
            for x in range(length & -4, length):
                for k in range(FLOATS):
                    targets[k][x] = strip.results[x // 4 * BYTES + 4 * k + x % 4]
            sources, targets, rows = sources + FLOATS, targets + FLOATS, rows - FLOATS
