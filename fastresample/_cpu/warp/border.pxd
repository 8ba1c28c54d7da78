# Samples outputs one tap at a time, whatever their borders, type and layout. The sums are those of runs.pxd.

from libc.math cimport fma, fmaf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..._tables.borders cimport CONSTANT, sample_at
from ..conv.arithmetic cimport DType
from ..rows.convert cimport Rounding, narrow, real, widen
from .coordinates cimport MAX_RANK, MAX_TAPS, PIECE, PITCH, Line, Sampling, weigh_last_axis, weigh_taps

cdef enum:
    # Offsets with this bit of magnitude stand for the fill, even when several are added up.
    FILL_BIT = 59


cdef struct Items:
    DType source, result
    Py_ssize_t source_size, result_size, channels, source_stride, target_stride
    bint swaps_source, swaps_target
    Rounding rounding
    # An item for each channel, as the source would hold it.
    const char *fill
    # If the last channel weighs the others.
    bint has_alpha
    double min_alpha


cdef struct Queue:
    # Outputs of one plane that are waiting. The fractions are of the working type.
    int count
    char *targets[PIECE]
    int32_t[MAX_RANK][PIECE] index
    double[MAX_RANK][PIECE] fraction
    double[MAX_RANK][MAX_TAPS * PITCH] weights
    int64_t[MAX_RANK][MAX_TAPS][PIECE] offsets


cdef inline int64_t offset_of(const Line *line, Py_ssize_t index) noexcept nogil:
    """It is never outside the source array, whatever the index."""
    if not 0 <= index < line.n:
        if line.border == CONSTANT:
            return -(<int64_t>1 << FILL_BIT)
        index = sample_at(index, line.n, line.border)
    return min(max(index - line.first_held, 0), line.held - 1) * line.source_stride


cdef inline bint is_fill(int64_t offset) noexcept nogil:
    return offset < -(<int64_t>1 << FILL_BIT - 1)


cdef inline void copy_sized(char *target, const char *source, Py_ssize_t size, bint swaps) noexcept nogil:
    cdef Py_ssize_t k
    if swaps:
        for k in range(size):
            target[k] = source[size - 1 - k]
    elif size == 1:
        target[0] = source[0]
    elif size == 2:
        memcpy(target, source, 2)
    elif size == 4:
        memcpy(target, source, 4)
    elif size == 8:
        memcpy(target, source, 8)
    else:
        memcpy(target, source, size)


cdef inline void fetch_sized(
    const char *source, const char *fill, const int64_t *rows, const int64_t *taps, char *items, Py_ssize_t n, int size,
    bint swaps,
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        copy_sized(items + x * size, fill if is_fill(rows[x] + taps[x]) else source + rows[x] + taps[x], size, swaps)


cdef inline void fetch_tap(
    const Items *items, const char *source, Py_ssize_t channel, const int64_t *rows, const int64_t *taps, real *values,
    Py_ssize_t n,
) noexcept nogil:
    cdef int64_t[PITCH] stored
    cdef const char *fill = items.fill + channel * items.source_size
    source += channel * items.source_stride
    if items.swaps_source or items.source_size == 8:
        fetch_sized(source, fill, rows, taps, <char *>stored, n, items.source_size, items.swaps_source)
    elif items.source_size == 1:
        fetch_sized(source, fill, rows, taps, <char *>stored, n, 1, False)
    elif items.source_size == 2:
        fetch_sized(source, fill, rows, taps, <char *>stored, n, 2, False)
    else:
        fetch_sized(source, fill, rows, taps, <char *>stored, n, 4, False)
    widen(<char *>stored, items.source, values, n)


cdef inline void add_weighed(real *sums, const real *weights, const real *values, Py_ssize_t n) noexcept nogil:
    """A zero weight's sample is never used."""
    cdef real total
    cdef Py_ssize_t x
    for x in range(n):
        total = fmaf(weights[x], values[x], sums[x]) if real is float else fma(weights[x], values[x], sums[x])
        sums[x] = total if weights[x] != 0 else sums[x]


cdef inline void sum_channel(
    const Sampling *params, const Items *items, Queue *queue, const char *source, Py_ssize_t channel, real *totals
) noexcept nogil:
    cdef real[PITCH] weights, sums, values, alphas
    cdef int64_t[PIECE] offsets
    cdef int[MAX_RANK] taps = [0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t k, t, x, n = queue.count, last = params.rank - 1
    cdef bint is_colour = items.has_alpha and channel < items.channels - 1
    for x in range(n):
        totals[x] = 0
    while True:
        for x in range(n):
            offsets[x], weights[x], sums[x] = 0, 1, 0
        for k in range(last):
            for x in range(n):
                offsets[x] += queue.offsets[k][taps[k]][x]
                weights[x] *= (<real *>queue.weights[k])[taps[k] * PITCH + x]
        for t in range(params.taps):
            fetch_tap(items, source, channel, offsets, queue.offsets[last][t], values, n)
            if is_colour:
                fetch_tap(items, source, items.channels - 1, offsets, queue.offsets[last][t], alphas, n)
                for x in range(n):
                    values[x] = values[x] * alphas[x] if alphas[x] != 0 else <real>0
            add_weighed(sums, <real *>queue.weights[last] + t * PITCH, values, n)
        add_weighed(totals, weights, sums, n)
        k = last - 1
        while k >= 0 and taps[k] == params.taps - 1:
            taps[k], k = 0, k - 1
        if k < 0:
            return
        taps[k] += 1


cdef inline void sample_queue(
    const Sampling *params, const Items *items, Queue *queue, const char *source, real min_alpha
) noexcept nogil:
    cdef real[PITCH] totals, alphas
    cdef int64_t[PITCH] stored
    cdef Py_ssize_t channel, size = items.result_size
    cdef Py_ssize_t k, t, x, n = queue.count
    cdef Line line
    for k in range(params.rank):
        line = params.lines[k]
        if k == params.rank - 1:
            weigh_last_axis(params, <real *>queue.fraction[k], <real *>queue.weights[k], n)
        else:
            weigh_taps(params, <real *>queue.fraction[k], <real *>queue.weights[k], n)
        for t in range(params.taps):
            for x in range(n):
                queue.offsets[k][t][x] = offset_of(&line, queue.index[k][x] + t - (params.taps - 1) // 2)
    for channel in range(items.channels - 1, -1, -1):
        sum_channel(params, items, queue, source, channel, totals)
        for x in range(n if items.has_alpha and channel == items.channels - 1 else 0):
            alphas[x] = totals[x]
        for x in range(n if items.has_alpha and channel < items.channels - 1 else 0):
            totals[x] = totals[x] / alphas[x] if alphas[x] > min_alpha else <real>0
        narrow(totals, <char *>stored, items.result, n, items.rounding)
        for x in range(n):
            copy_sized(
                queue.targets[x] + channel * items.target_stride, <char *>stored + x * size, size, items.swaps_target
            )
    queue.count = 0
