"""The plain linear filter on one plane, from its taps to its sums in registers. It gives the usual sums."""

from libc.stdint cimport int32_t

from ..conv.arithmetic cimport F32, I16, U8, U16, DType, size_of
from ..simd.simd cimport (
    FLOATS, UNROLLS, integers, prefetch_l2, v_above, v_and, v_any, v_float_multiply, v_fused, v_load, v_max,
    v_splat, v_store, v_zero, vec,
)
from .runs cimport BLOCK, item_of, load_runs
from .warp_state cimport PLAIN, Layout, Setup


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
        largest = v_max(largest, v_and(total, integers(0x7FFFFFFF))) if dtype == F32 else largest
        x += FLOATS
    # A NaN may have come from a sample whose weight is zero.
    return not v_any(v_above(largest, integers(0x7F800000)))


cdef inline bint sum_type(const Chunk *chunk, const char *plane, float *totals, DType dtype) noexcept nogil:
    cdef bint runs_first = chunk.layout.steps[0] == 1
    if chunk.work.setup.rank == 2:
        return not runs_first and sum_linear_of(chunk, plane, totals, dtype, 2, False)
    if runs_first:
        return sum_linear_of(chunk, plane, totals, dtype, 3, True)
    return chunk.layout.steps[2] == 1 and sum_linear_of(chunk, plane, totals, dtype, 3, False)


cdef bint sum_linear(const Chunk *chunk, const char *plane, float *totals) noexcept nogil:
    """Returns whether it has made the sums."""
    cdef const Setup *setup = chunk.work.setup
    cdef const Layout *layout = chunk.layout
    if not (UNROLLS and layout.by_vector and layout.group == 1 and layout.run_items == 2 and not layout.first):
        return False
    if setup.taps != 2 or chunk.taps.footprint != PLAIN or chunk.taps.rounds_weights or not 2 <= setup.rank <= 3:
        return False
    if setup.has_alpha or setup.has_nodata:
        return False
    if setup.source == F32:
        return sum_type(chunk, plane, totals, F32)
    if setup.source == I16:
        return sum_type(chunk, plane, totals, I16)
    if setup.source == U16:
        return sum_type(chunk, plane, totals, U16)
    return setup.source == U8 and sum_type(chunk, plane, totals, U8)
