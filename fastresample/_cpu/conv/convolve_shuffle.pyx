"""The horizontal pass by shuffle. Each lane is one output element. A window of the row is loaded,
each lane picks its next tap (or pair of taps) from it, and a lane with none there picks zero.
Four rows share the indices and weights. A float pass can pick uint8 or uint16 samples and convert
them then, since a window holds more of those.
"""

from libc.stdint cimport int16_t, int32_t

from ..simd.simd cimport (
    BYTES, UNROLLS, WINDOWS, opaque, prefetch_far, v_dot_pairs, v_float_add, v_float_multiply, v_in_order, v_load,
    v_narrow, v_splat, v_store, v_store_first_half, v_to_floats, v_zero, v_zip_blocks_high, v_zip_blocks_low, vec,
)
from .arithmetic cimport (
    F32, F64, FUSED, I16, I32, PAIRS, PLAIN, SPLIT_PAIRS, TRUNCATED, U8, U16, Arithmetic, Kind, Product, first_sum,
    is_float, lane_size, multiply_add, shifted, size_of,
)
from .convolve_rows cimport Entry
from .prefetch cimport Ahead, fetch
from .windows cimport Windows, load_windows, pick_from, window_count


cdef inline void pick_vector(
    vec *sums, const char **rows, Picks *at, Arithmetic how, Kind source, Product product, int reach, int steps,
    bint once,
) noexcept nogil:
    """One vector of finished sums for each row. Moves `at` to the next vector."""
    cdef Windows[PICKED_ROWS] windows
    cdef vec[PICKED_ROWS] high
    cdef vec index, weights, samples
    cdef int16_t one = 1
    cdef int r, loads = 1 if once else at.starts[0]
    at.starts += 1
    for r in range(PICKED_ROWS):
        sums[r], high[r] = v_zero() if product == TRUNCATED else first_sum(how.bias, product), v_zero()
    while True:
        for r in range(PICKED_ROWS):
            windows[r] = load_windows(rows[r], at.starts, reach)
            if picks_twice(source, reach):
                windows[r].low = pick_from(windows[r], v_load(at.steps), reach)
        at.steps += BYTES * picks_twice(source, reach)
        for _ in range(steps):
            index, weights = v_load(at.steps), v_load(at.steps + BYTES)
            for r in range(PICKED_ROWS):
                samples = pick_from(windows[r], index, 0 if picks_twice(source, reach) else reach)
                samples = v_to_floats(samples) if converts_picks(source, product) else samples
                sums[r] = multiply_add(sums[r], samples, weights, source, product)
                if product == SPLIT_PAIRS:
                    high[r] = v_dot_pairs(high[r], samples, v_load(at.steps + 2 * BYTES))
            at.steps += step_size(product)
        at.starts += window_count(reach)
        loads -= 1
        if loads == 0:
            break
        at.starts, at.steps = <const int32_t *>opaque(at.starts), <const char *>opaque(at.steps)
    for r in range(PICKED_ROWS):
        if product == TRUNCATED:
            # Each half of a lane holds the sum of every other tap.
            sums[r] = v_dot_pairs(first_sum(how.bias, PAIRS), sums[r], v_splat(&one, 2))
        sums[r] = shifted(sums[r], high[r], how.shift, PAIRS if product == TRUNCATED else product)


cdef inline void store_picked(char *row, Py_ssize_t x, vec a, vec b, Kind result) noexcept nogil:
    """Where each block has a window, the table orders its lanes so that narrowing needs no fix."""
    cdef bint by_block = WINDOWS * 16 == BYTES
    cdef vec words
    if result == I32:
        v_store(row + 4 * x, v_zip_blocks_low(a, b) if by_block else a)
        v_store(row + 4 * x + BYTES, v_zip_blocks_high(a, b) if by_block else b)
        return
    words = v_narrow(a, b, 4) if by_block else v_in_order(v_narrow(a, b, 4))
    if result == I16:
        v_store(row + 2 * x, words)
    else:
        v_store_first_half(row + x, v_in_order(v_narrow(words, words, 2)))


cdef struct Picking:
    # Whole sets of PICKED_ROWS rows.
    Picks picks
    Arithmetic how
    char **sources
    char **targets
    int count
    Ahead *ahead


cdef inline void pick_rows(
    const Picking *job, int top, Kind source, Product product, int reach, int steps, bint once
) noexcept nogil:
    cdef const char *rows[PICKED_ROWS]
    cdef char *outs[PICKED_ROWS]
    cdef vec[PICKED_ROWS] a, b
    cdef Picks at = job.picks
    cdef Py_ssize_t x = 0, last = max(at.length - picked_group(source, product), 0)
    cdef Py_ssize_t past_store = job.ahead.past_store, past_load = job.ahead.past_load
    cdef int r
    for r in range(PICKED_ROWS):
        rows[r], outs[r] = job.sources[top + r], job.targets[top + r] + at.skipped
    while True:
        for r in range(PICKED_ROWS):
            prefetch_far(rows[r] + at.starts[1] + past_load)
        pick_vector(a, rows, &at, job.how, source, product, reach, steps, once)
        if is_float(product) or not once:
            fetch(job.ahead)
        if is_float(product):
            for r in range(PICKED_ROWS):
                prefetch_far(outs[r] + x * lane_size(source) + past_store)
                v_store(outs[r] + x * lane_size(source), a[r])
        else:
            pick_vector(b, rows, &at, job.how, source, product, reach, steps, once)
            if job.how.result == I16 and product != TRUNCATED:
                for r in range(PICKED_ROWS):
                    store_picked(outs[r], x, a[r], b[r], I16)
            elif job.how.result == U8 or product == TRUNCATED:
                for r in range(PICKED_ROWS):
                    store_picked(outs[r], x, a[r], b[r], U8)
            else:
                for r in range(PICKED_ROWS):
                    store_picked(outs[r], x, a[r], b[r], I32)
        x += picked_group(source, product)
        if x > last:
            if x == last + picked_group(source, product):
                break
            x = last


cdef inline void pick_sets(const Picking *job, Kind source, Product product, int reach, int steps) noexcept nogil:
    cdef bint has_shortcut = UNROLLS and source != F64 and product != PLAIN and not converts_picks(source, product)
    cdef int top = 0
    # The shortcut on integers leaves fetching to the CPU, which keeps up as long as no row is skipped.
    cdef bint must_fetch = not is_float(product) and job.ahead.lead and job.ahead.index
    while top < job.count:
        if has_shortcut and job.picks.loads_once and not must_fetch:
            pick_rows(job, top, source, product, reach, steps, True)
        else:
            pick_rows(job, top, source, product, reach, steps, False)
        top += PICKED_ROWS


cdef inline void pick_unrolled(const Picking *job, Kind source, Product product, int reach) noexcept nogil:
    if not UNROLLS or source == F64 or product == TRUNCATED or converts_picks(source, product):
        pick_sets(job, source, product, reach, job.picks.steps_per_load)
    elif job.picks.steps_per_load == 1:
        pick_sets(job, source, product, reach, 1)
    elif job.picks.steps_per_load == 2:
        pick_sets(job, source, product, reach, 2)
    elif job.picks.steps_per_load == 3:
        pick_sets(job, source, product, reach, 3)
    else:
        pick_sets(job, source, product, reach, 4)


cdef inline void pick_by_reach(const Picking *job, Kind source, Product product) noexcept nogil:
    if most_reach(source) == 2 and job.picks.reach == 2:
        pick_unrolled(job, source, product, 2)
    elif most_reach(source) and (job.picks.reach or least_reach(source)):
        pick_unrolled(job, source, product, 1)
    else:
        pick_unrolled(job, source, product, 0)


cdef void pick(
    const Picks *picks, const Arithmetic *how, char **sources, char **targets, int count, Ahead *ahead
) noexcept nogil:
    """The indices hide the difference between 8- and 16-bit samples."""
    cdef Picking job = Picking(picks[0], how[0], sources, targets, count, ahead)
    if job.how.product == PAIRS:
        pick_by_reach(&job, I16, PAIRS)
    elif job.how.product == SPLIT_PAIRS:
        pick_by_reach(&job, I16, SPLIT_PAIRS)
    elif job.how.product == TRUNCATED:
        pick_by_reach(&job, I16, TRUNCATED)
    elif size_of(job.how.source) < 4 and job.how.product == FUSED:
        pick_by_reach(&job, U16, FUSED)
    elif size_of(job.how.source) < 4:
        pick_by_reach(&job, U16, PLAIN)
    elif job.how.source == F32 and job.how.product == FUSED:
        pick_by_reach(&job, F32, FUSED)
    elif job.how.source == F32:
        pick_by_reach(&job, F32, PLAIN)
    elif job.how.product == FUSED:
        pick_by_reach(&job, F64, FUSED)
    else:
        pick_by_reach(&job, F64, PLAIN)


cdef void pick_jointly(
    const Picks *picks, const Entry *vertical, const char *base, char *out, Kind kind
) noexcept nogil:
    """One row of a joint 2-D sum: each horizontal weight is first multiplied by a vertical one."""
    cdef Picks at = picks[0], start
    cdef int size = size_of(kind)
    cdef Py_ssize_t x = 0, last = max(at.length - BYTES // size, 0)
    cdef vec sums, samples, weights, vertical_weight
    cdef Windows windows
    cdef int k, loads
    while True:
        loads, sums, start = at.starts[0], v_zero(), at
        for k in range(vertical.ends[0]):
            at, vertical_weight = start, v_splat(vertical.weights + k * size, size)
            for _ in range(loads):
                windows = load_windows(base + vertical.offsets[k], at.starts + 1, at.reach)
                at.starts += window_count(at.reach)
                for _ in range(at.steps_per_load):
                    weights = v_float_multiply(vertical_weight, v_load(at.steps + BYTES), size)
                    samples = pick_from(windows, v_load(at.steps), at.reach)
                    sums = v_float_add(sums, v_float_multiply(weights, samples, size), size)
                    at.steps += step_size(PLAIN)
        at.starts = start.starts + 1 + loads * window_count(at.reach)
        at.steps = start.steps + <Py_ssize_t>loads * at.steps_per_load * step_size(PLAIN)
        v_store(out + x * size, sums)
        if x == last:
            break
        x = min(x + BYTES // size, last)
