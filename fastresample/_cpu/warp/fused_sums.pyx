"""Sums the commonest taps as they are loaded, with no buffer between. The sums are those that `sum_taps` makes.

Each function returns whether it has made them. It has not if one is NaN, which a sample of no weight may have caused.
"""

from libc.stdint cimport int32_t

from ..conv.arithmetic cimport F32, F64, I16, U8, U16, DType, size_of
from ..conv.transpose cimport BLOCKS, transpose_vectors, zip_four_by_blocks
from ..rows.convert cimport real
from ..simd.simd cimport (
    FLOATS, UNROLLS, integers, opaque, prefetch_l2, v_any, v_float_multiply, v_fused, v_load, v_load_spaced_blocks,
    v_or, v_splat, v_store, v_store_block_starts, v_where_unequal, v_zero, vec,
)
from .runs cimport BLOCK, item_of, load_doubles, load_runs
from .warp_state cimport ELLIPSE, PITCH, PLAIN, Layout, Setup, rows_before


cdef inline vec with_nans(vec nans, vec v, DType dtype) noexcept nogil:
    return v_or(nans, v_where_unequal(integers(-1), v, v, size_of(dtype))) if dtype == F32 or dtype == F64 else nans


cdef inline vec blend(const vec *values, const real **fractions, Py_ssize_t x, int rank, int slope_axis) noexcept nogil:
    cdef vec[3][2] weights
    cdef vec row, weight, total = v_zero()
    cdef real one = 1, less = -1
    cdef int k, t, size = sizeof(real)
    for k in range(rank):
        weights[k][1] = v_load(fractions[k] + x)
        weights[k][0] = v_fused(v_splat(&one, size), weights[k][1], v_splat(&less, size), size)
        if k == slope_axis:
            weights[k][0], weights[k][1] = v_splat(&less, size), v_splat(&one, size)
    for k in range(1 << rank - 1):
        row = v_zero()
        for t in range(2):
            row = v_fused(row, weights[rank - 1][t], values[2 * k + t], size)
        weight = weights[rank - 2][k % 2]
        total = v_fused(total, v_float_multiply(weights[0][k // 2], weight, size) if rank == 3 else weight, row, size)
    return total


cdef inline bint sum_linear_of(
    const Chunk *chunk, const char *plane, real *totals, DType dtype, int rank, bint runs_first, bint as_slopes
) noexcept nogil:
    """The two items of a run are neighbours on the last axis, or with `runs_first` on the first."""
    cdef const int32_t *offsets
    cdef const int32_t *all_offsets = &chunk.lanes.offsets[chunk.start]
    cdef const real *fractions[3]
    cdef const char *rows[4]
    cdef vec[4] words
    # A vector of lanes takes two vectors of float64.
    cdef vec[2][8] values
    cdef vec total, nans = v_zero()
    cdef Py_ssize_t halves = sizeof(real) // 4
    cdef Py_ssize_t k, t, corner, x = 0, n = chunk.n, runs = 1 << rank - 1, lead = chunk.work.lead
    for k in range(runs):
        rows[k] = plane + chunk.lanes.anchor + chunk.layout.run_offsets[k]
    for k in range(rank):
        fractions[k] = <real *>chunk.lanes.fraction[k] + chunk.start
    while x < n:
        offsets = all_offsets + x
        for k in range(2 * halves):
            prefetch_l2(rows[k % 2 * (runs - 1)] + lead + offsets[k * FLOATS // (2 * halves)])
        for k in range(runs):
            if real is double:
                load_doubles(rows[k], offsets, words)
            else:
                load_runs(rows[k], offsets, words, BLOCK // 2, NULL)
            for t in range(2):
                corner = t * runs + k if runs_first else 2 * k + t
                if real is double:
                    values[0][corner], values[1][corner] = words[2 * t], words[2 * t + 1]
                else:
                    values[0][corner] = item_of(words[t * size_of(dtype) // 4], t % (4 // size_of(dtype)), dtype)
        for k in range(rank if as_slopes else halves):
            t = 0 if as_slopes else k
            total = blend(values[t], &fractions[0], x + t * FLOATS // 2, rank, k if as_slopes else -1)
            v_store(totals + x + (k * PITCH if as_slopes else t * FLOATS // 2), total)
            nans = with_nans(nans, total, dtype)
        x += FLOATS
    return not v_any(nans)


cdef inline bint sum_linear_type(const Chunk *chunk, const char *plane, real *totals, DType dtype) noexcept nogil:
    cdef bint runs_first = chunk.layout.steps[0] == 1
    if chunk.work.setup.rank == 2:
        return not runs_first and sum_linear_of(chunk, plane, totals, dtype, 2, False, False)
    if runs_first:
        return sum_linear_of(chunk, plane, totals, dtype, 3, True, False)
    return chunk.layout.steps[2] == 1 and sum_linear_of(chunk, plane, totals, dtype, 3, False, False)


cdef inline bint is_plain_linear(const Chunk *chunk) noexcept nogil:
    cdef const Setup *setup = chunk.work.setup
    if setup.taps != 2 or chunk.taps.footprint != PLAIN or chunk.taps.rounds_weights or not 2 <= setup.rank <= 3:
        return False
    return UNROLLS and chunk.layout.by_vector and not (chunk.layout.first or setup.has_alpha or setup.has_nodata)


cdef inline bint has_linear_pairs(const Chunk *chunk) noexcept nogil:
    return is_plain_linear(chunk) and chunk.layout.group == 1 and chunk.layout.run_items == 2


cdef bint sum_linear_slopes(const Chunk *chunk, const char *plane, float *totals) noexcept nogil:
    """Takes the plain linear filter on one float32 plane in C order. Each axis gets a row of `totals`."""
    cdef const Setup *setup = chunk.work.setup
    if not has_linear_pairs(chunk) or setup.source != F32 or chunk.layout.steps[setup.rank - 1] != 1:
        return False
    if setup.rank == 2:
        return sum_linear_of(chunk, plane, totals, F32, 2, False, True)
    return sum_linear_of(chunk, plane, totals, F32, 3, False, True)


cdef bint sum_linear(const Chunk *chunk, const char *plane, real *totals) noexcept nogil:
    """Takes the plain linear filter on one plane, and needs no weights."""
    cdef const Setup *setup = chunk.work.setup
    if not has_linear_pairs(chunk):
        return False
    if real is double:
        return setup.source == F64 and sum_linear_type(chunk, plane, totals, F64)
    elif setup.source == F32:
        return sum_linear_type(chunk, plane, totals, F32)
    elif setup.source == I16:
        return sum_linear_type(chunk, plane, totals, I16)
    elif setup.source == U16:
        return sum_linear_type(chunk, plane, totals, U16)
    else:
        return setup.source == U8 and sum_linear_type(chunk, plane, totals, U8)


cdef inline bint blend_pixels_of(const Chunk *chunk, float *pixels, int channels) noexcept nogil:
    """Each 16-byte block is one output, so the channels are never taken apart."""
    cdef const char *top = chunk.work.source + chunk.lanes.anchor
    cdef const int32_t *offsets = &chunk.lanes.offsets[chunk.start]
    cdef const float *down = <float *>chunk.lanes.fraction[0] + chunk.start
    cdef const float *across = <float *>chunk.lanes.fraction[1] + chunk.start
    cdef Py_ssize_t k, t, x = 0, n = chunk.n, lead = chunk.work.lead
    cdef Py_ssize_t stride = chunk.work.setup.lines[0].source_stride
    cdef vec[2][4] spread
    cdef vec[4] corners, totals
    cdef const float *fractions[2]
    cdef vec nans = v_zero()
    while x < n:
        for k in range(4):
            prefetch_l2(top + k % 2 * stride + lead + offsets[x + k * FLOATS // 4])
            spread[0][k], spread[1][k] = v_load(down + x), v_load(across + x)
        transpose_vectors(spread[0], 4)
        transpose_vectors(spread[1], 4)
        for k in range(4):
            for t in range(4):
                corners[t] = v_load_spaced_blocks(top + t // 2 * stride + t % 2 * 4 * channels, offsets + x + k)
            fractions[0], fractions[1] = <float *>&spread[0][k], <float *>&spread[1][k]
            totals[k] = blend(corners, &fractions[0], 0, 2, -1)
            nans = with_nans(nans, totals[k], F32)
        zip_four_by_blocks(totals)
        for k in range(4):
            v_store_block_starts(pixels + (x + k * BLOCKS) * channels, totals[k], channels)
        x += FLOATS
    return not v_any(nans)


cdef bint blend_pixels(const Chunk *chunk, float *pixels) noexcept nogil:
    """Takes the plain linear filter on dense float32 pixels of three or four channels, and leaves them interleaved."""
    cdef const Setup *setup = chunk.work.setup
    cdef Py_ssize_t channels = setup.channels.length
    if not (is_plain_linear(chunk) and setup.source == F32 and setup.rank == 2 and setup.channels.source_stride == 4):
        return False
    if channels == 3:
        return setup.lines[1].source_stride == 12 and blend_pixels_of(chunk, pixels, 3)
    return channels == 4 and setup.lines[1].source_stride == 16 and blend_pixels_of(chunk, pixels, 4)


cdef inline void add_block(
    const char *row, const int32_t *offsets, const float *weights, Py_ssize_t pitch, vec *sums, int first, DType dtype,
    int taps, int channels,
) noexcept nogil:
    """Adds the items of a row's taps that one block holds, from `first` on."""
    cdef int k, item, size = size_of(dtype)
    cdef vec[4] words
    if first >= taps * channels:
        return
    load_runs(row + first * size, offsets, words, min((taps * channels - first) * size, <int>BLOCK), NULL)
    for k in range(min(BLOCK // size, taps * channels - first)):
        item = first + k
        sums[item % channels] = v_fused(
            sums[item % channels], v_load(weights + item // channels * pitch),
            item_of(words[k * size // 4], k % (4 // size), dtype), 4,
        )


cdef inline bint sum_rows_of(
    const Chunk *chunk, const char *plane, float *totals, DType dtype, int taps, int channels
) noexcept nogil:
    cdef const int32_t *offsets
    cdef const Py_ssize_t *runs = chunk.layout.run_offsets
    cdef Py_ssize_t c, i, j, k, x = 0, n = chunk.n, pitch = chunk.layout.pitch, size = size_of(dtype)
    cdef Py_ssize_t last = chunk.work.setup.rank - 1, lead = chunk.work.lead, rows = chunk.taps.counts[last - 1]
    cdef Py_ssize_t planes = chunk.taps.counts[0] if last == 2 else 1
    cdef const float *outer = <float *>chunk.work.weights
    cdef const float *down = outer + rows_before(chunk.taps, last - 1) * pitch
    cdef const float *across = down + rows * pitch
    cdef const char *row
    cdef vec[3] sums, row_sums
    cdef vec weight, nans = v_zero()
    plane += chunk.lanes.anchor
    while x < n:
        offsets = &chunk.lanes.offsets[chunk.start + x]
        for k in range(channels + 1):
            prefetch_l2(plane + lead + runs[k % 2 * (planes * rows - 1)] + offsets[k * FLOATS // (channels + 1)])
        for c in range(channels):
            sums[c] = v_zero()
        for i in range(planes):
            for j in range(rows):
                row, offsets = plane + runs[i * rows + j], <const int32_t *>opaque(offsets)
                for c in range(channels):
                    row_sums[c] = v_zero()
                # The compiler would not unroll a loop of these.
                add_block(row, offsets, across + x, pitch, row_sums, 0, dtype, taps, channels)
                add_block(row, offsets, across + x, pitch, row_sums, BLOCK // size, dtype, taps, channels)
                add_block(row, offsets, across + x, pitch, row_sums, 2 * BLOCK // size, dtype, taps, channels)
                weight = v_load(down + j * pitch + x)
                weight = v_float_multiply(v_load(outer + i * pitch + x), weight, 4) if last == 2 else weight
                for c in range(channels):
                    sums[c] = v_fused(sums[c], weight, row_sums[c], 4)
        for c in range(channels):
            v_store(totals + c * PITCH + x, sums[c])
            nans = with_nans(nans, sums[c], dtype)
        x += FLOATS
    return not v_any(nans)


cdef inline bint sum_rows_type(const Chunk *chunk, const char *plane, float *totals, DType dtype) noexcept nogil:
    cdef int taps = chunk.taps.counts[chunk.work.setup.rank - 1]
    if chunk.layout.group == 1:
        return taps == 4 and sum_rows_of(chunk, plane, totals, dtype, 4, 1)
    if chunk.layout.group == 3 and taps == 2:
        return sum_rows_of(chunk, plane, totals, dtype, 2, 3)
    return chunk.layout.group == 3 and taps == 4 and sum_rows_of(chunk, plane, totals, dtype, 4, 3)


cdef bint sum_short_rows(const Chunk *chunk, const char *plane, float *totals) noexcept nogil:
    """Takes a separable filter with two or four taps on the last axis, along which the pixels are dense."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Layout *layout = chunk.layout
    cdef int last = setup.rank - 1
    if not (UNROLLS and layout.by_vector and layout.is_whole and 1 <= last <= 2) or chunk.taps.footprint == ELLIPSE:
        return False
    if layout.first or layout.run_items != chunk.taps.counts[last] * layout.group or layout.steps[last] != layout.group:
        return False
    if setup.has_alpha or setup.has_nodata:
        return False
    if setup.source == F32:
        return sum_rows_type(chunk, plane, totals, F32)
    if setup.source == I16:
        return sum_rows_type(chunk, plane, totals, I16)
    return setup.source == U16 and sum_rows_type(chunk, plane, totals, U16)
