"""Gathers the samples under a warp's taps as rows of lanes, and moves results between lanes and the target.

After this step nothing depends on the source's type, layout or border.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from ..._core.integers cimport clamp, magnitude
from ..._tables.borders cimport CONSTANT, DROPPED, EDGE, sample_at
from ..conv.arithmetic cimport BF16, F16, F32, F64, I16, U8, U16, DType, loads_as_floats, size_of
from ..job cimport CACHE_LINE
from ..rows.convert cimport widen
from ..rows.copy cimport Copier, Strides, copy_items, is_dense, plain_copier
from ..rows.stages cimport separate_neighbours
from ..simd.simd cimport FLOATS, UNROLLS, prefetch_l2, v_store, vec
from .runs cimport BLOCK, item_of, load_doubles, load_runs, loaded_size
from .warp_state cimport (
    COPY, GROUP, MAX_RANK, PITCH, SUM, TILE, TRANSPOSED, VOTE, Lanes, next_row, pixel_bytes, rows_before,
)

cdef enum:
    # The values of a chunk take about so many bytes, so that they stay in the L1 cache.
    CHUNK_BYTES = 10 << 10
    # With more items than this under an output, its taps are gathered a row at a time.
    MAX_WHOLE_ITEMS = 1024


cdef Py_ssize_t capacity_for(const Setup *setup) noexcept nogil:
    cdef Py_ssize_t items = 1
    for _ in range(setup.rank if setup.mode == VOTE else 0):
        items *= setup.max_taps
    # A chunk has at least a vector of lanes, and one of padding.
    return 2 * FLOATS * max(items + MAX_RANK * setup.max_taps, <Py_ssize_t>MAX_WHOLE_ITEMS) + CHUNK_BYTES // 4


cdef void lay_out(const Setup *setup, const Taps *taps, Layout *layout, bint by_taps) noexcept nogil:
    """Chooses the runs to load, and so the row that each tap's values get."""
    cdef Py_ssize_t k, stride, size = setup.source_size, channels = setup.channels.length, last = setup.rank - 1
    cdef Py_ssize_t spacing = 0, run_axis = -1, start = 0, channel_stride = setup.channels.source_stride
    cdef Py_ssize_t widest = 1 if setup.mode == VOTE else GROUP
    cdef double total = 1
    cdef int[MAX_RANK] tap = [0, 0, 0, 0, 0, 0]
    cdef Taps box = taps[0]
    layout.by_vector = setup.source == F32 or setup.source == F64 or loads_as_floats(setup.source)
    layout.by_vector &= not (by_taps or setup.swaps_source)
    layout.by_vector &= setup.mode != COPY and setup.mode != TRANSPOSED
    cdef bint has_pixels = not layout.by_vector or magnitude(channel_stride) == size
    has_pixels &= setup.mode == SUM and (channels <= GROUP or not setup.has_alpha)
    layout.group = min(channels, <Py_ssize_t>GROUP) if has_pixels else 1
    for k in range(setup.rank):
        total *= taps.counts[k]
    layout.is_whole = total * GROUP <= MAX_WHOLE_ITEMS or setup.mode == VOTE
    for k in range(setup.rank):
        box.counts[k], stride = taps.counts[k] if layout.is_whole or k == last else 1, setup.lines[k].source_stride
        if layout.by_vector and box.counts[k] > 1 and stride % size == 0 and 0 < magnitude(stride) <= widest * size:
            if magnitude(stride) >= layout.group * size and not 0 < spacing <= magnitude(stride) // size:
                run_axis, spacing = k, magnitude(stride) // size
    layout.run_items, layout.first, layout.channel_step = layout.group, 0, 1
    if layout.by_vector and channel_stride < 0:
        layout.first, layout.channel_step = layout.group - 1, -1
    if run_axis >= 0:
        layout.run_items += (box.counts[run_axis] - 1) * spacing
        layout.steps[run_axis] = setup.lines[run_axis].source_stride // size
        layout.first -= (box.counts[run_axis] - 1) * min(layout.steps[run_axis], 0)
        box.counts[run_axis] = 1
    layout.runs, start = 1, -layout.first * size
    for k in range(last, -1, -1):
        if k != run_axis:
            layout.steps[k], layout.runs = layout.runs * layout.run_items, layout.runs * box.counts[k]
    for stride in range(0 if by_taps else layout.runs):
        layout.run_offsets[stride] = start
        for k in range(setup.rank):
            layout.run_offsets[stride] += tap[k] * setup.lines[k].source_stride
        next_row(tap, &box, setup.rank)
    cdef Py_ssize_t rows = max(layout.runs * layout.run_items, rows_before(taps, setup.rank))
    layout.lanes = clamp(CHUNK_BYTES // (8 if setup.is_double else 4) // rows // FLOATS * FLOATS, FLOATS, TILE)
    layout.pitch = layout.lanes + FLOATS
    size = pixel_bytes(setup) if setup.mode == COPY else size * layout.run_items
    start = loaded_size(max(size, <Py_ssize_t>BLOCK) if setup.source_size == 8 else size)
    # The loops for bytes load four taps at a time.
    start = max(start, size + 4) if taps.rounds_weights and taps.counts[last] > 4 else start
    layout.last_start = size - start if layout.by_vector or (setup.mode == COPY and size <= 4) else 0
    for k in range(setup.rank):
        layout.last_start += max(setup.lines[k].source_stride, 0) * (setup.lines[k].held - taps.counts[k])


cdef inline void gather_runs(
    const Chunk *chunk, const char *source, float *values, DType dtype, int items
) noexcept nogil:
    cdef Layout layout = chunk.layout[0]
    cdef const int32_t *all_offsets = &chunk.lanes.offsets[chunk.start]
    cdef int32_t[FLOATS] offsets
    cdef Py_ssize_t k, run, done, x = 0, n = chunk.n, size = size_of(dtype), lead = chunk.work.lead
    cdef const char *row
    cdef float *out
    cdef vec[4] words
    while x < n:
        memcpy(offsets, all_offsets + x, sizeof(offsets))
        # The CPU cannot foresee a slanting path.
        prefetch_l2(source + lead + offsets[0])
        prefetch_l2(source + lead + layout.run_offsets[layout.runs - 1] + offsets[FLOATS // 2])
        out = values + x
        for run in range(layout.runs):
            row, done = source + layout.run_offsets[run], 0
            while done < items:
                if items * size <= BLOCK // 2:
                    load_runs(row, offsets, words, BLOCK // 2, NULL)
                    words[2] = words[3] = words[0]
                else:
                    load_runs(row + done * size, offsets, words, BLOCK, NULL)
                for k in range(BLOCK // size):
                    if done < items:
                        v_store(out, item_of(words[k * size // 4], k % (4 // size), dtype))
                        out, done = out + layout.pitch, done + 1
        x += FLOATS


cdef void gather_doubles(const Chunk *chunk, const char *source, double *values) noexcept nogil:
    cdef Layout layout = chunk.layout[0]
    cdef const int32_t *offsets = &chunk.lanes.offsets[chunk.start]
    cdef Py_ssize_t k, run, pair, x = 0, n = chunk.n, lead = chunk.work.lead
    cdef double *out
    cdef vec[4] items
    while x < n:
        for k in range(2):
            prefetch_l2(source + lead + offsets[x + k * FLOATS // 2])
            prefetch_l2(source + lead + layout.run_offsets[layout.runs - 1] + offsets[x + k * FLOATS // 2])
        for run in range(layout.runs):
            for pair in range((layout.run_items + 1) // 2):
                load_doubles(source + layout.run_offsets[run] + pair * BLOCK, offsets + x, items)
                out = values + (run * layout.run_items + 2 * pair) * layout.pitch + x
                for k in range(4):
                    if k < 2 or 2 * pair + 1 < layout.run_items:
                        v_store(out + k // 2 * layout.pitch + k % 2 * FLOATS // 2, items[k])
        x += FLOATS


cdef inline void gather_type(const Chunk *chunk, const char *source, float *values, DType dtype) noexcept nogil:
    if UNROLLS and chunk.layout.run_items == 2:
        gather_runs(chunk, source, values, dtype, 2)
    elif UNROLLS and dtype == F32 and chunk.layout.run_items == 4:
        gather_runs(chunk, source, values, dtype, 4)
    elif UNROLLS and dtype == U8 and chunk.layout.run_items == 8:
        gather_runs(chunk, source, values, dtype, 8)
    else:
        gather_runs(chunk, source, values, dtype, chunk.layout.run_items)


cdef void gather_vectors(const Chunk *chunk, const char *source, float *values) noexcept nogil:
    cdef DType dtype = chunk.work.setup.source
    if dtype == F64:
        gather_doubles(chunk, source, <double *>values)
    elif dtype == F32:
        gather_type(chunk, source, values, F32)
    elif dtype == U8:
        gather_type(chunk, source, values, U8)
    elif dtype == I16:
        gather_type(chunk, source, values, I16)
    elif dtype == U16:
        gather_type(chunk, source, values, U16)
    elif dtype == F16:
        gather_type(chunk, source, values, F16)
    else:
        gather_type(chunk, source, values, BF16)


cdef int64_t offset_of(const Line *line, Py_ssize_t index) noexcept nogil:
    """Returns the offset of any index, which never lies outside the source array."""
    cdef bint is_outside = <size_t>index >= <size_t>line.n, has_fill = line.border == CONSTANT or line.border == DROPPED
    if not has_fill and line.border != EDGE and is_outside:
        index = sample_at(index, line.n, line.border)
    index = clamp(index - line.first_held, 0, line.held - 1) * line.source_stride
    return index - (<int64_t>(is_outside & has_fill) << FILL_BIT)


cdef void find_tap_offsets(const Chunk *chunk) noexcept nogil:
    cdef int64_t *offsets = chunk.work.tap_offsets
    cdef const int32_t *index
    cdef Py_ssize_t k, t, x
    cdef Line line
    for k in range(chunk.work.setup.rank):
        line = chunk.work.setup.lines[k]
        index = &chunk.lanes.index[k][chunk.start]
        for t in range(-((chunk.taps.counts[k] - 1) // 2), chunk.taps.counts[k] // 2 + 1):
            for x in range(chunk.count):
                offsets[x] = offset_of(&line, index[x] + t)
            offsets += chunk.layout.pitch


cdef const int64_t *row_offsets(const Chunk *chunk, const int *tap, int64_t *spare) noexcept nogil:
    """Returns each lane's offset of a row of taps, to which those of the last axis are still to be added."""
    cdef const int64_t *total = spare
    cdef const int64_t *row
    cdef int k, x
    for x in range(chunk.count if chunk.work.setup.rank == 1 else 0):
        spare[x] = 0
    for k in range(chunk.work.setup.rank - 1):
        row = chunk.work.tap_offsets + (rows_before(chunk.taps, k) + tap[k]) * chunk.layout.pitch
        for x in range(chunk.count if k else 0):
            spare[x] = total[x] + row[x]
        total = <const int64_t *>spare if k else row
    return total


cdef inline void gather_items(
    const Chunk *chunk, const char *source, const char *fill, const int *first, char *items, int size, bint swaps
) noexcept nogil:
    """Copies the items one by one, as they are."""
    cdef const Setup *setup = chunk.work.setup
    cdef const int32_t *offsets = &chunk.lanes.offsets[chunk.start]
    cdef const char *origin
    cdef Py_ssize_t c, run, x, n = chunk.n
    if chunk.by_taps:
        gather_taps(chunk, source, fill, first, items, size, swaps)
        return
    for run in range(chunk.layout.runs):
        for c in range(chunk.layout.group):
            origin = source + c * setup.channels.source_stride + chunk.layout.run_offsets[run]
            for x in range(n):
                copy_sized(items + x * size, origin + offsets[x], size, swaps)
            items += chunk.layout.pitch * size


cdef inline void gather_taps(
    const Chunk *chunk, const char *source, const char *fill, const int *first, char *items, int size, bint swaps
) noexcept nogil:
    """Copies the items of lanes on a border, where each tap has its own offset."""
    cdef const Setup *setup = chunk.work.setup
    cdef Py_ssize_t c, t, x, last = setup.rank - 1, pitch = chunk.layout.pitch, n = chunk.count
    cdef Py_ssize_t count = chunk.taps.counts[last], group = chunk.layout.group, stride = setup.channels.source_stride
    cdef const int64_t *taps = chunk.work.tap_offsets + rows_before(chunk.taps, last) * pitch
    cdef const int64_t *rows
    cdef const char *item
    cdef int64_t offset
    cdef int64_t[PITCH] spare
    cdef int[MAX_RANK] tap
    memcpy(tap, first, sizeof(tap))
    for _ in range(chunk.layout.runs // count):
        rows = row_offsets(chunk, tap, spare)
        for t in range(count):
            for c in range(group):
                memset(items + (chunk.n - FLOATS) * size, 0, FLOATS * size)
                for x in range(n):
                    offset = rows[x] + taps[t * pitch + x]
                    item = fill + c * size if is_fill(offset) else source + c * stride + offset
                    copy_sized(items + x * size, item, size, swaps)
                items += pitch * size
        next_row(tap, chunk.taps, last)


cdef void gather(
    const Chunk *chunk, const char *plane, Py_ssize_t channel, const int *tap, real *values
) noexcept nogil:
    """Gathers a group of channels under all taps, or else under the row of taps that starts at `tap`."""
    cdef const Setup *setup = chunk.work.setup
    cdef const char *source = plane + channel * setup.channels.source_stride
    cdef const char *fill = setup.fill + channel * setup.source_size
    cdef DType dtype = F32 if chunk.layout.by_vector and setup.source != F64 else setup.source
    cdef char *raw = <char *>values if dtype == (F32 if sizeof(real) == 4 else F64) else chunk.work.raw
    cdef Py_ssize_t k, pitch = chunk.layout.pitch
    for k in range(0 if chunk.by_taps else setup.rank):
        source += tap[k] * setup.lines[k].source_stride + (0 if k else chunk.lanes.anchor)
    if chunk.layout.by_vector:
        gather_vectors(chunk, source, <float *>raw)
    elif setup.swaps_source:
        gather_items(chunk, source, fill, tap, raw, setup.source_size, True)
    elif setup.source_size == 2:
        gather_items(chunk, source, fill, tap, raw, 2, False)
    elif setup.source_size == 1:
        gather_items(chunk, source, fill, tap, raw, 1, False)
    elif setup.source_size == 4:
        gather_items(chunk, source, fill, tap, raw, 4, False)
    else:
        gather_items(chunk, source, fill, tap, raw, 8, False)
    for k in range(chunk.layout.runs * chunk.layout.run_items if raw != <char *>values else 0):
        widen(raw + k * pitch * size_of(dtype), dtype, values + k * pitch, chunk.n)
        if real is double and setup.nodata.integer:
            separate_neighbours(<uint64_t *>raw + k * pitch, <double *>values + k * pitch, chunk.n, setup.nodata)


cdef inline void transfer_picked(
    const Chunk *chunk, char *plane, char *pixels, int channels, int size, bint reads
) noexcept nogil:
    cdef const int64_t *places = &chunk.lanes.places[chunk.start]
    cdef Py_ssize_t c, x, stride = chunk.work.setup.channels.target_stride
    cdef bint swaps = chunk.work.setup.swaps_target
    for x in range(chunk.count):
        for c in range(channels):
            if reads:
                copy_sized(pixels, plane + places[x] + c * stride, size, swaps)
            else:
                copy_sized(plane + places[x] + c * stride, pixels, size, swaps)
            pixels += size


cdef void transfer(const Chunk *chunk, char *plane, char *pixels, int channels, bint reads) noexcept nogil:
    """Copies a dense pixel for each lane to the target, or with `reads` from it. Padding lanes are left out."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Lanes *lanes = chunk.lanes
    cdef Py_ssize_t size = setup.result_size, x = chunk.start, stop = chunk.start + chunk.count, count, line
    if not lanes.rows:
        if size == 1:
            transfer_picked(chunk, plane, pixels, channels, 1, reads)
        elif size == 4:
            transfer_picked(chunk, plane, pixels, channels, 4, reads)
        else:
            transfer_picked(chunk, plane, pixels, channels, size, reads)
        return
    cdef Strides dense = Strides(channels * size, size)
    cdef Strides strides = Strides(setup.lines[setup.lane_axis].target_stride, setup.channels.target_stride)
    cdef Py_ssize_t row_stride = setup.lines[max(setup.row_axis, 0)].target_stride, column = x % lanes.width
    cdef bint is_plain = is_dense(strides, channels, size) and not setup.swaps_target
    cdef Copier copier
    cdef char *first
    if not is_plain:
        copier = plain_copier(
            channels, size, strides if reads else dense, dense if reads else strides, setup.swaps_target
        )
    plane += x // lanes.width * row_stride
    while x < stop:
        count, first = min(lanes.columns - column, stop - x), plane + column * strides.pixel
        if count > 0 and is_plain:
            memcpy(pixels if reads else first, first if reads else pixels, count * dense.pixel)
            # The next plane is too far away for the CPU to foresee.
            for line in range(count * size // CACHE_LINE + 1 if setup.channels.length > channels else 0):
                prefetch_l2(first + strides.channel + line * CACHE_LINE)
        elif count > 0:
            copy_items(&copier, first if reads else pixels, pixels if reads else first, count)
        count = lanes.width - column
        x, column, plane, pixels = x + count, 0, plane + row_stride, pixels + count * dense.pixel
