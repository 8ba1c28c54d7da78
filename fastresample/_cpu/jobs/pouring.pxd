# A vertical pass of very many taps, which reads the source once and in order.
#
# `weigh` would walk down hundreds of rows for each vector, and down most of them again for the next output. Here a
# few rows at a time are added to the unfinished sums of every output that weighs them.

from libc.stdint cimport int32_t, uint32_t

from ..._core.integers cimport Span, clamp, divide_up, quotient, round_up
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..kernels.ahead cimport Ahead, nothing_ahead
from ..kernels.arithmetic cimport GAPPY_U8, is_split, lane_size, size_of, taps_per_step
from ..kernels.weigh cimport MOST_OUTPUTS, Entry, Sums, weigh, weight_size

cdef enum:
    # The CPU's own fetching follows this many rows. More rows, with fetches of our own, measured slower.
    POURED_ROWS = 16
    # A piece of those rows is taken at once: up to MOST_UNITS of a size that is whole chunks of any kind to `weigh`.
    UNIT_BYTES = 768
    MOST_UNITS = 4


cdef struct Pouring:
    # Each output's first source row, or NULL if the pass is not poured.
    const int32_t *first
    # A ring of `outputs` rows of unfinished sums, in the scratch.
    Py_ssize_t outputs, start, pitch


cdef inline Py_ssize_t outputs_in_flight(const TapTable *table) noexcept:
    """Or 0, if the outputs do not come in the order of their rows."""
    cdef Py_ssize_t i, reach, later = 0, most = 0
    for i in range(table.outputs):
        if i and table.first[i] < table.first[i - 1]:
            return 0
        # An entry has several outputs, and each of its runs may have a spare tap.
        reach = table.first[min(i + MOST_OUTPUTS, table.outputs) - 1] + table.width + 2 * MOST_OUTPUTS + POURED_ROWS
        while later < table.outputs and table.first[later] <= reach:
            later += 1
        most = max(most, later - i)
    return round_up(most + MOST_OUTPUTS, MOST_OUTPUTS)


cdef inline Py_ssize_t sum_size(const Sums *sums) noexcept nogil:
    return 8 if is_split(sums.how.product) else lane_size(sums.how.source)


cdef inline Pouring plan_pouring(Job job, const TapTable *table, const Sums *sums, Py_ssize_t length) except *:
    """For rows of up to `length` elements."""
    cdef int32_t *first = <int32_t *>job.allocate(table.outputs * sizeof(int32_t))
    cdef Py_ssize_t i, outputs = outputs_in_flight(table), pitch = (length + MOST_UNITS * UNIT_BYTES) * sum_size(sums)
    for i in range(table.outputs):
        first[i] = table.first[i]
    return Pouring(first, outputs, job.reserve(outputs * pitch), pitch)


cdef inline int taps_in(const Entry *entry) noexcept nogil:
    return entry.ends[2 * entry.outputs - 2]


cdef inline int taps_among(const Sums *sums, const Entry *entry, Py_ssize_t rows) noexcept nogil:
    """About how many of an entry's taps lie in its first `rows`. They end with a whole step, or block."""
    cdef int unit = sums.how.block if 0 < sums.how.block < taps_in(entry) else taps_per_step(sums.how.product)
    return taps_in(entry) if rows >= taps_in(entry) else quotient(max(rows, 0), unit) * unit


cdef inline Entry part_of(const Sums *sums, const Entry *whole, int start, int stop) noexcept nogil:
    cdef Entry part = whole[0]
    cdef int run, passed, size = weight_size(sums.how.source, sums.how.product) // taps_per_step(sums.how.product)
    for run in range(2 * whole.outputs - 1):
        passed = min(whole.ends[run], start) - (min(whole.ends[run - 1], start) if run else 0)
        part.weights += <Py_ssize_t>passed * min(run + 1, 2 * whole.outputs - 1 - run) * size
        part.ends[run] = clamp(whole.ends[run], start, stop) - start
    part.offsets += start
    return part


cdef inline void pour(
    const Pouring *pouring, const Sums *sums, Span outputs, Py_ssize_t *row, const char *source, Py_ssize_t length,
    char *out, Py_ssize_t pitch, char *scratch,
) noexcept nogil:
    """Makes the first entry of `outputs`. The rows before `row` have been added to them all; it moves on."""
    cdef Py_ssize_t unit = UNIT_BYTES // size_of(sums.stored), units = divide_up(length, unit)
    cdef Py_ssize_t piece = min(divide_up(units, divide_up(units, MOST_UNITS)), length // unit) * unit
    cdef Py_ssize_t pieces = divide_up(length, piece)
    cdef Py_ssize_t i, k, x, stop, later, y = outputs.start
    # With gaps, an item makes two elements.
    cdef int done, halving = sums.stored >= GAPPY_U8
    cdef const Entry *whole
    cdef const char *start
    cdef Sums part = sums[0]
    cdef Entry entry
    cdef Ahead ahead = nothing_ahead()
    part.entries, part.finishes = &entry, False
    while not part.finishes:
        part.finishes = row[0] - pouring.first[y] >= taps_in(sums.entries + y)
        stop, later = row[0] if part.finishes else row[0] + POURED_ROWS, y + 1
        while not part.finishes and later < outputs.stop and pouring.first[later] < stop:
            later += 1
        for k in range(pieces):
            # The last piece steps back to end with the row, and has sums of its own.
            x, i = min(k * piece, length - piece), y
            start = source + (x >> halving) * size_of(sums.stored)
            while i < later:
                whole = sums.entries + i
                done = taps_among(sums, whole, row[0] - pouring.first[i])
                entry = part_of(sums, whole, done, taps_among(sums, whole, stop - pouring.first[i]))
                part.how.block, part.resumes = sums.how.block if sums.how.block < taps_in(whole) else 0, done > 0
                part.unfinished = scratch + pouring.start + <uint32_t>i % <uint32_t>pouring.outputs * pouring.pitch
                part.unfinished += k * piece * whole.outputs * sum_size(sums)
                if part.finishes or taps_in(&entry):
                    weigh(&part, 0, 1, start, piece, out + x * size_of(sums.how.result), pitch, &ahead)
                i += whole.outputs
        row[0] = stop
