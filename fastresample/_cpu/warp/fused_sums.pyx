"""Sums the commonest taps as they are loaded, with no buffer between. The sums are those that `sum_taps` makes.

Each function returns whether it has made them. It has not if one is NaN, which a sample of no weight may have caused.
"""

from libc.stdint cimport int32_t

from ..conv.arithmetic cimport F32, I16, U8, U16, DType, size_of
from ..simd.simd cimport (
    FLOATS, UNROLLS, integers, opaque, prefetch_l2, v_above, v_and, v_any, v_float_multiply, v_fused, v_load,
    v_max, v_splat, v_store, v_zero, vec,
)
from .runs cimport BLOCK, item_of, load_runs
from .warp_state cimport ELLIPSE, PITCH, PLAIN, Layout, Setup, rows_before


cdef inline vec larger_bits(vec largest, vec v, DType dtype) noexcept nogil:
    return v_max(largest, v_and(v, integers(0x7FFFFFFF))) if dtype == F32 else largest


cdef inline bint has_nan(vec largest) noexcept nogil:
    return v_any(v_above(largest, integers(0x7F800000)))


cdef inline bint sum_linear_of(
    const Chunk *chunk, const char *plane, float *totals, DType dtype, int rank, bint runs_first
) noexcept nogil:
    """The two items of a run are neighbours on the last axis, or with `runs_first` on the first."""
    cdef const int32_t *offsets
    cdef const int32_t *all_offsets = &chunk.lanes.offsets[chunk.start]
    cdef const float *fractions[3]
    cdef const char *rows[4]
    cdef vec[4] words
    cdef vec[8] values
    cdef vec[3][2] weights
    cdef vec row, total, weight, largest = v_zero()
    cdef Py_ssize_t k, t, x = 0, n = chunk.n, runs = 1 << rank - 1, lead = chunk.work.lead
    cdef float one = 1, less = -1
    for k in range(runs):
        rows[k] = plane + chunk.lanes.anchor + chunk.layout.run_offsets[k]
    for k in range(rank):
        fractions[k] = <float *>chunk.lanes.fraction[k] + chunk.start
    while x < n:
        offsets = all_offsets + x
        prefetch_l2(rows[0] + lead + offsets[0])
        prefetch_l2(rows[runs - 1] + lead + offsets[FLOATS // 2])
        for k in range(runs):
            load_runs(rows[k], offsets, words, BLOCK // 2, NULL)
            for t in range(2):
                row = item_of(words[t * size_of(dtype) // 4], t % (4 // size_of(dtype)), dtype)
                values[t * runs + k if runs_first else 2 * k + t] = row
        for k in range(rank):
            weights[k][1] = v_load(fractions[k] + x)
            weights[k][0] = v_fused(v_splat(&one, 4), weights[k][1], v_splat(&less, 4), 4)
        total = v_zero()
        for k in range(runs):
            row = v_zero()
            for t in range(2):
                row = v_fused(row, weights[rank - 1][t], values[2 * k + t], 4)
            weight = weights[rank - 2][k % 2]
            total = v_fused(total, v_float_multiply(weights[0][k // 2], weight, 4) if rank == 3 else weight, row, 4)
        v_store(totals + x, total)
        largest = larger_bits(largest, total, dtype)
        x += FLOATS
    return not has_nan(largest)


cdef inline bint sum_linear_type(const Chunk *chunk, const char *plane, float *totals, DType dtype) noexcept nogil:
    cdef bint runs_first = chunk.layout.steps[0] == 1
    if chunk.work.setup.rank == 2:
        return not runs_first and sum_linear_of(chunk, plane, totals, dtype, 2, False)
    if runs_first:
        return sum_linear_of(chunk, plane, totals, dtype, 3, True)
    return chunk.layout.steps[2] == 1 and sum_linear_of(chunk, plane, totals, dtype, 3, False)


cdef bint sum_linear(const Chunk *chunk, const char *plane, float *totals) noexcept nogil:
    """Takes the plain linear filter on one plane, and needs no weights."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Layout *layout = chunk.layout
    if not (UNROLLS and layout.by_vector and layout.group == 1 and layout.run_items == 2 and not layout.first):
        return False
    if setup.taps != 2 or chunk.taps.footprint != PLAIN or chunk.taps.rounds_weights or not 2 <= setup.rank <= 3:
        return False
    if setup.has_alpha or setup.has_nodata:
        return False
    if setup.source == F32:
        return sum_linear_type(chunk, plane, totals, F32)
    if setup.source == I16:
        return sum_linear_type(chunk, plane, totals, I16)
    if setup.source == U16:
        return sum_linear_type(chunk, plane, totals, U16)
    return setup.source == U8 and sum_linear_type(chunk, plane, totals, U8)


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
    cdef vec weight, largest = v_zero()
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
            largest = larger_bits(largest, sums[c], dtype)
        x += FLOATS
    return not has_nan(largest)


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
