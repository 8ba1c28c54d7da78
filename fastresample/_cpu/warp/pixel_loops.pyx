"""Loops for a warp's commonest pixels, which go from taps to results in registers. They give the usual sums."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..._tables.borders cimport DROPPED
from ..conv.arithmetic cimport F32, U8
from ..conv.windows cimport NOTHING
from ..rows.convert cimport TO_EVEN
from ..rows.copy cimport Copier, Strides, copy_items, is_dense, plain_copier
from ..simd.simd cimport (
    BYTES, FLOATS, UNROLLS, WINDOW, integers, opaque, prefetch_l2, v_add, v_and, v_any, v_dot_pairs, v_float_divide,
    v_float_multiply, v_fused, v_high_bytes, v_load, v_or, v_pack, v_round, v_shift_left_16, v_shuffle, v_splat,
    v_store, v_store_block_starts, v_subtract, v_to_floats, v_where_greater, v_where_unequal, v_xor, v_zero, vec,
)
from .runs cimport BLOCK, item_of, load_runs
from .tap_values cimport copy_sized, is_fill, offset_of, transfer
from .tap_weights cimport weigh_axes
from .warp_state cimport (
    FILLED, GROUP, MAX_ROUNDED_TAPS, ON_BORDER, PLAIN, READABLE, WEIGHT_STEPS, Lanes, Shuffles, pixel_bytes,
)


cdef void write_shuffles(Setup *setup) noexcept nogil:
    cdef Shuffles *shuffles = &setup.shuffles
    cdef int byte, pair, k, taps, run, channels = min(pixel_bytes(setup), 4)
    for k in range(BYTES):
        for taps in range(2, 5, 2):
            run = BLOCK // 2 if taps * channels <= BLOCK // 2 else BLOCK
            pair = k % run // 4 * 2 + k % 2
            byte = k - k % run + (pair // channels * 2 + k % 4 // 2) * channels + pair % channels
            shuffles.pairing[taps // 4][k] = byte % WINDOW if 2 * pair < taps * channels else NOTHING
        shuffles.interleaving[k] = (k - k % BLOCK + k % BLOCK % channels * 4 + k % BLOCK // channels % 4) % WINDOW
        shuffles.closing[k] = (k - k % BLOCK + k % BLOCK // channels % 4 * 4 + k % BLOCK % channels) % WINDOW


cdef struct Bytes:
    const char *source
    const int32_t *offsets
    # This is NULL if no lane is filled.
    const int32_t *filled
    # The weights of the rows and of a row's taps. Two taps have only their fraction.
    const float *down
    const float *across
    Py_ssize_t pitch, row_stride, lead, n
    const double *levels
    const Shuffles *shuffles
    float min_alpha
    # So many bytes are skipped after each `width` pixels.
    char *pixels
    Py_ssize_t width, gap
    int rows, runs


cdef inline vec paired_weights(const float *weights, Py_ssize_t pitch, int taps) noexcept nogil:
    """Returns two neighbouring taps' weights as int16."""
    cdef float steps = WEIGHT_STEPS
    cdef vec first = v_round(v_float_multiply(v_load(weights), v_splat(&steps, 4), 4))
    if taps == 2:
        return v_or(v_subtract(integers(WEIGHT_STEPS), first, 4), v_shift_left_16(first))
    cdef vec second = v_round(v_float_multiply(v_load(weights + pitch), v_splat(&steps, 4), 4))
    return v_or(v_and(first, integers(0xFFFF)), v_shift_left_16(second))


cdef inline void add_byte_taps(const Bytes *at, Py_ssize_t x, vec *totals, int taps, int channels) noexcept nogil:
    """Each of the rows is loaded in runs of `taps`."""
    cdef float step = 1.0 / WEIGHT_STEPS, one = 1, less = -1
    cdef const int32_t *offsets = at.offsets + x
    cdef const char *source
    cdef vec[4] words, sums
    cdef vec[MAX_ROUNDED_TAPS] pairs
    cdef vec weight, samples, total
    cdef int c, t, row, run, pair
    for t in range(2):
        prefetch_l2(at.source + at.lead + offsets[t * FLOATS // 2])
    for t in range(at.runs * taps // 2):
        pairs[t] = paired_weights(at.across + 2 * t * at.pitch + x, at.pitch, taps)
    for row in range(at.rows):
        for c in range(channels):
            sums[c] = v_zero()
        for run in range(at.runs):
            # Offsets that were kept from one row to the next would not fit in registers.
            offsets, source = <const int32_t *>opaque(offsets), at.source + row * at.row_stride + run * taps * channels
            load_runs(source, offsets, words, taps * channels, at.shuffles.pairing[taps // 4])
            for c in range(channels):
                total = v_zero()
                for t in range(taps // 2):
                    pair = t * channels + c
                    samples = v_high_bytes(words[pair // 2]) if pair % 2 else words[pair // 2]
                    if not pair % 2 and 2 * (pair + 1) < taps * channels:
                        samples = v_and(samples, integers(0x00FF00FF))
                    total = v_dot_pairs(total, samples, pairs[2 * run + t])
                sums[c] = v_add(sums[c], total, 4)
        weight = v_load(at.down + (row * at.pitch if taps > 2 else 0) + x)
        weight = v_fused(v_splat(&one, 4), weight, v_splat(&less, 4), 4) if taps == 2 and not row else weight
        weight = v_float_multiply(weight, v_splat(&step, 4), 4)
        for c in range(channels):
            totals[c] = v_fused(totals[c], weight, v_to_floats(sums[c]), 4)


cdef bint has_straight_bytes(const Chunk *chunk) noexcept nogil:
    """Whether the filter is plain and linear, on dense uint8 pixels of three colours and a straight alpha."""
    cdef const Setup *setup = chunk.work.setup
    cdef bint suits = UNROLLS and setup.has_alpha and setup.source == setup.result == U8 and not chunk.by_taps
    suits &= setup.rank == setup.taps == 2 and chunk.taps.footprint == PLAIN and setup.rounding.rule == TO_EVEN
    return suits and setup.channels.length == setup.lines[1].source_stride == 4 and setup.channels.source_stride == 1


cdef inline void add_straight_taps(const Bytes *at, Py_ssize_t x, vec *totals) noexcept nogil:
    cdef float one = 1, less = -1
    cdef const int32_t *offsets = at.offsets + x
    cdef vec[4] words
    cdef vec[2] across, down, alphas
    cdef vec value, total
    cdef int c, t, row
    across[1], down[1] = v_load(at.across + x), v_load(at.down + x)
    across[0] = v_fused(v_splat(&one, 4), across[1], v_splat(&less, 4), 4)
    down[0] = v_fused(v_splat(&one, 4), down[1], v_splat(&less, 4), 4)
    for row in range(2):
        prefetch_l2(at.source + at.lead + offsets[row * FLOATS // 2])
        load_runs(at.source + row * at.row_stride, offsets, words, BLOCK // 2, NULL)
        for t in range(2):
            alphas[t] = item_of(words[t], 3, U8)
        for c in range(4):
            total = v_zero()
            for t in range(2):
                value = alphas[t] if c == 3 else v_float_multiply(item_of(words[t], c, U8), alphas[t], 4)
                total = v_fused(total, across[t], value, 4)
            totals[c] = v_fused(totals[c], down[row], total, 4)
    value = v_where_greater(v_float_divide(v_splat(&one, 4), totals[3], 4), totals[3], v_splat(&at.min_alpha, 4), 4)
    for c in range(3):
        totals[c] = v_float_multiply(totals[c], value, 4)


cdef inline void sample_bytes_of(Bytes at, int taps, int channels, bint is_straight) noexcept nogil:
    cdef vec[GROUP] totals, levels
    cdef vec filled = v_zero()
    cdef Py_ssize_t c, x = 0, row_end = at.width
    for c in range(channels):
        levels[c] = integers(<int32_t>at.levels[c])
    while x < at.n:
        for c in range(GROUP):
            totals[c] = v_zero()
        filled = v_load(at.filled + x) if at.filled else filled
        if not at.filled or v_any(v_xor(filled, integers(-1))):
            if is_straight:
                add_straight_taps(&at, x, totals)
            else:
                add_byte_taps(&at, x, totals, taps, channels)
        for c in range(channels):
            totals[c] = v_round(totals[c])
        if at.filled:
            for c in range(channels):
                totals[c] = v_xor(totals[c], v_and(filled, v_xor(totals[c], levels[c])))
        totals[0] = v_pack(v_pack(totals[0], totals[1], 4), v_pack(totals[2], totals[3], 4), 2)
        totals[0] = totals[0] if channels == 1 else v_shuffle(totals[0], v_load(at.shuffles.interleaving))
        v_store_block_starts(at.pixels + x * channels, totals[0], channels)
        x += FLOATS
        if x == row_end:
            at.pixels, row_end = at.pixels + at.gap, row_end + at.width


cdef inline void sample_by_taps(Bytes at, int taps, int channels) noexcept nogil:
    """The assignments make constants of what is already so, which lets the loops unroll and fit in registers."""
    if taps == 2 and not at.filled:
        at.rows, at.runs, at.filled = 2, 1, NULL
        sample_bytes_of(at, 2, channels, False)
    elif taps == 2:
        at.rows, at.runs = 2, 1
        sample_bytes_of(at, 2, channels, False)
    elif taps == at.rows == 4:
        at.rows, at.runs = 4, 1
        sample_bytes_of(at, 4, channels, False)
    else:
        sample_bytes_of(at, 4, channels, False)


cdef void sample_bytes(const Chunk *chunk) noexcept nogil:
    """Samples uint8 pixels or planes, where `sums_pairs` or `has_straight_bytes` holds."""
    cdef Work *work = chunk.work
    cdef const Setup *setup = work.setup
    cdef const Lanes *lanes = chunk.lanes
    cdef Py_ssize_t channel, taps = chunk.taps.counts[1], channels = chunk.layout.group
    cdef Bytes at = Bytes(
        NULL, &lanes.offsets[chunk.start], NULL,
        <float *>lanes.fraction[0] + chunk.start, <float *>lanes.fraction[1] + chunk.start, chunk.layout.pitch,
        setup.lines[0].source_stride, work.lead, chunk.n, NULL, &setup.shuffles, setup.min_alpha,
        <char *>work.stored, chunk.n, 0, chunk.taps.counts[0], (taps + 3) // 4,
    )
    cdef Strides strides = Strides(setup.lines[setup.lane_axis].target_stride, setup.channels.target_stride)
    cdef bint is_direct = lanes.rows > 0 and lanes.columns == lanes.width and is_dense(strides, channels, 1)
    is_direct &= chunk.n == lanes.n
    if is_direct:
        at.width, at.gap = lanes.width, setup.lines[setup.row_axis].target_stride - lanes.width * channels
    if lanes.found & FILLED:
        at.filled = &lanes.filled[chunk.start]
    if taps > 2:
        weigh_axes(chunk, <float *>work.weights, <float *>NULL)
        at.down, at.across = <float *>work.weights, <float *>work.weights + at.rows * at.pitch
    for channel in range(setup.channels.length // channels):
        at.source = work.source + lanes.anchor + channel * setup.channels.source_stride
        at.levels = setup.levels + channel
        at.pixels = work.target + channel * strides.channel if is_direct else at.pixels
        if setup.has_alpha:
            sample_bytes_of(at, 2, 4, True)
        elif channels == 1:
            sample_by_taps(at, taps, 1)
        elif channels == 3:
            sample_by_taps(at, taps, 3)
        else:
            sample_by_taps(at, taps, 4)
        if not is_direct:
            transfer(chunk, work.target + channel * strides.channel, at.pixels, channels, False)


cdef bint has_wide_pixels(const Chunk *chunk) noexcept nogil:
    """Whether the filter is linear, and a pixel's float32 channels can be the lanes."""
    cdef const Setup *setup = chunk.work.setup
    cdef bint suits = setup.source == setup.result == F32 and not (setup.swaps_source or setup.swaps_target)
    suits &= setup.channels.length >= FLOATS and setup.channels.source_stride == setup.channels.target_stride == 4
    suits &= setup.taps == 2 and chunk.taps.footprint == PLAIN and 2 <= setup.rank <= 3 and chunk.lanes.rows > 0
    return suits and not (setup.has_alpha or setup.has_nodata)


cdef inline void blend_pixel(
    const Setup *setup, const char **corners, char *target, const float *fractions, int rank, bint is_masked
) noexcept nogil:
    cdef Py_ssize_t k, t, x = 0, last = 4 * setup.channels.length - BYTES
    cdef Py_ssize_t lead = setup.lines[setup.row_axis].source_stride
    cdef vec[4] down
    cdef vec[2] across
    cdef vec total, row, v
    cdef float weight, one = 1
    for k in range(2 * rank - 2):
        weight = fractions[rank - 2] if k % 2 else one - fractions[rank - 2]
        weight = (fractions[0] if k // 2 else one - fractions[0]) * weight if rank == 3 else weight
        down[k] = v_splat(&weight, 4)
    weight = one - fractions[rank - 1]
    across[0], across[1] = v_splat(&weight, 4), v_splat(fractions + rank - 1, 4)
    while True:
        total = v_zero()
        prefetch_l2(corners[4 * rank - 6] + lead + x)
        prefetch_l2(target + 8 * last + x)
        for k in range(2 * rank - 2):
            row = v_zero()
            for t in range(2):
                v = v_load(corners[2 * k + t] + x)
                row = v_fused(row, across[t], v_where_unequal(v, across[t], v_zero(), 4) if is_masked else v, 4)
            total = v_fused(total, down[k], v_where_unequal(row, down[k], v_zero(), 4) if is_masked else row, 4)
        v_store(target + x, total)
        if x == last:
            return
        x = min(x + BYTES, last)


cdef inline void sample_wide_pixel(const Chunk *chunk, Py_ssize_t x, char *target, int rank) noexcept nogil:
    cdef const Setup *setup = chunk.work.setup
    cdef const Lanes *lanes = chunk.lanes
    cdef const char *corners[8]
    cdef float[3] fractions
    cdef int64_t k, corner, offset
    cdef bint is_masked = rank == 3, is_on_border = lanes.found & ON_BORDER and lanes.on_border[x]
    for k in range(rank):
        fractions[k] = (<float *>lanes.fraction[k])[x]
        is_masked |= not 1e-20 < fractions[k] < 1
    for corner in range(1 << rank):
        offset = 0 if is_on_border else lanes.anchor + lanes.offsets[x]
        for k in range(rank):
            if is_on_border:
                offset += offset_of(&setup.lines[k], lanes.index[k][x] + (corner >> rank - 1 - k & 1))
            else:
                offset += (corner >> rank - 1 - k & 1) * setup.lines[k].source_stride
        corners[corner] = setup.fill if is_on_border and is_fill(offset) else chunk.work.source + offset
    if is_masked:
        blend_pixel(setup, corners, target, fractions, rank, True)
    else:
        blend_pixel(setup, corners, target, fractions, rank, False)


cdef bint sample_wide_pixels(const Chunk *chunk) noexcept nogil:
    """Returns whether the lanes on a border are right too, as they are unless it drops taps."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Lanes *lanes = chunk.lanes
    cdef Py_ssize_t k, row, column, x
    cdef char *target
    for row in range(lanes.rows):
        for column in range(lanes.columns):
            x, target = row * lanes.width + column, chunk.work.target + row * setup.lines[setup.row_axis].target_stride
            target += column * setup.lines[setup.lane_axis].target_stride
            if lanes.found & FILLED and lanes.filled[x]:
                memcpy(target, setup.fill, 4 * setup.channels.length)
            elif setup.rank == 3:
                sample_wide_pixel(chunk, x, target, 3)
            else:
                sample_wide_pixel(chunk, x, target, 2)
    for k in range(setup.rank):
        if setup.lines[k].border == DROPPED:
            return False
    return True


cdef inline void copy_runs(const Work *work, const char *source, const char *fill, int size) noexcept nogil:
    cdef const Lanes *lanes = &work.tile
    cdef vec closing = v_load(work.setup.shuffles.closing)
    cdef vec[4] words
    cdef Py_ssize_t x = 0, n = lanes.n, lead = work.lead
    cdef int32_t filling = 0
    cdef bint has_fill = lanes.found & FILLED
    memcpy(&filling, fill, size)
    while x < n:
        prefetch_l2(source + lead + lanes.offsets[x])
        load_runs(source, &lanes.offsets[x], words, size, NULL)
        if has_fill:
            words[0] = v_xor(words[0], v_and(v_load(&lanes.filled[x]), v_xor(words[0], integers(filling))))
        v_store_block_starts(<char *>work.stored + x * size, v_shuffle(words[0], closing), size)
        x += FLOATS


cdef void copy_nearest(Work *work) noexcept nogil:
    """Copies a tile's items, of any type."""
    cdef const Setup *setup = work.setup
    cdef const Lanes *lanes = &work.tile
    cdef Chunk chunk = Chunk(work, lanes, &work.taps, &work.layout, 0, lanes.n, lanes.n, False)
    cdef Py_ssize_t c, k, row, x, start, offset, item = setup.source_size, size = pixel_bytes(setup)
    cdef const char *source = work.source + lanes.anchor
    cdef char *target
    cdef bint by_vector = size <= 4 and lanes.found & READABLE
    for c in range(setup.channels.length * item // size if by_vector else 0):
        if size == 1:
            copy_runs(work, source + c * setup.channels.source_stride, setup.fill + c, 1)
        elif size == 2:
            copy_runs(work, source + c * setup.channels.source_stride, setup.fill + 2 * c, 2)
        elif size == 3:
            copy_runs(work, source + c * setup.channels.source_stride, setup.fill + 3 * c, 3)
        else:
            copy_runs(work, source + c * setup.channels.source_stride, setup.fill + 4 * c, 4)
        transfer(&chunk, work.target + c * setup.channels.target_stride, <char *>work.stored, size // item, False)
    if by_vector and not lanes.found & ON_BORDER:
        return
    cdef Strides strides = Strides(setup.lines[setup.lane_axis].target_stride, setup.channels.target_stride)
    cdef Strides pixel = Strides(1, setup.channels.source_stride)
    cdef Copier copying = plain_copier(setup.channels.length, item, pixel, strides, setup.swaps_target)
    cdef Copier filling = plain_copier(setup.channels.length, item, Strides(0, item), strides, setup.swaps_target)
    for row in range(lanes.rows):
        target, start = work.target + row * setup.lines[max(setup.row_axis, 0)].target_stride, row * lanes.width
        if lanes.found & READABLE and not by_vector:
            copying.index = &lanes.offsets[start]
            copy_items(&copying, source, target, lanes.columns)
        x = 0
        while lanes.found & FILLED and not by_vector and x < lanes.columns:
            k = x
            while x < lanes.columns and lanes.filled[start + x]:
                x += 1
            copy_items(&filling, setup.fill, target + k * strides.pixel, x - k)
            x += 1
        for x in range(lanes.columns if lanes.found & ON_BORDER else 0):
            offset = 0
            for k in range(setup.rank if lanes.on_border[start + x] else 0):
                offset += offset_of(&setup.lines[k], lanes.index[k][start + x])
            for c in range(setup.channels.length if lanes.on_border[start + x] else 0):
                copy_sized(
                    target + x * strides.pixel + c * strides.channel, work.source + offset + c * pixel.channel, item,
                    setup.swaps_target,
                )
