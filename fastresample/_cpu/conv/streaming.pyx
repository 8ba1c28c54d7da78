"""Streaming accumulation: a vertical pass of very many taps, which reads the source once and in order.

Plain `convolve_rows` would walk down hundreds of rows for each vector, and down most of them again for the next
output. Here a few rows at a time are added to the partial sums of every output that uses them.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t

from ..._core.integers cimport Span, clamp, divide_up, length_of, quotient, round_up
from ..._tables.taps cimport TapTable
from ..job cimport Job
from .arithmetic cimport I16, I32, is_split, lane_size, size_of, taps_per_step
from .convolve_rows cimport MAX_OUTPUTS, Entry, PackedWeights, convolve_rows, has_nodata, item_size, weight_size
from .packed_weights cimport Places
from .prefetch cimport TILE_BYTES, Prefetcher, idle_prefetcher
from .vertical cimport Progress, Vertical

cdef enum:
    # The hardware prefetcher follows this many rows. More rows, with software prefetches, measured slower.
    STREAMED_ROWS = 16
    # Rows are cut into segments of up to MAX_UNITS units. A unit is whole chunks of `convolve_rows` for any dtype.
    UNIT_BYTES = 768
    MAX_UNITS = 4
    # Streaming measured quicker from this many source rows per output, for linear and Lanczos alike.
    MIN_RATIO = 14


cdef inline Py_ssize_t outputs_in_flight(const TapTable *table) noexcept:
    """Returns how many outputs can have partial sums at once, or 0 if their first rows are not in order."""
    cdef Py_ssize_t i, last_row, later = 0, max_count = 0
    for i in range(table.outputs):
        if i and table.first[i] < table.first[i - 1]:
            return 0
        # An entry has several outputs, and each of its runs may have a spare tap.
        last_row = table.first[min(i + MAX_OUTPUTS, table.outputs) - 1] + table.width + 2 * MAX_OUTPUTS + STREAMED_ROWS
        while later < table.outputs and table.first[later] <= last_row:
            later += 1
        max_count = max(max_count, later - i)
    return round_up(max_count + MAX_OUTPUTS, MAX_OUTPUTS)


cdef inline Py_ssize_t sum_size(const PackedWeights *packed) noexcept nogil:
    return 8 if is_split(packed.params.product) else lane_size(packed.params.source)


cdef inline int taps_in(const Entry *entry) noexcept nogil:
    return entry.ends[2 * entry.outputs - 2]


cdef inline int taps_among(const PackedWeights *packed, const Entry *entry, Py_ssize_t rows) noexcept nogil:
    """Returns about how many of an entry's taps lie in its first `rows`, rounded down to a whole step or block."""
    cdef int block = packed.params.block
    cdef int unit = block if 0 < block < taps_in(entry) else taps_per_step(packed.params.product)
    return taps_in(entry) if rows >= taps_in(entry) else quotient(max(rows, 0), unit) * unit


cdef inline Entry part_of(const PackedWeights *packed, const Entry *whole, int start, int stop) noexcept nogil:
    cdef Entry part = whole[0]
    cdef int run, passed
    cdef int size = weight_size(packed.params.source, packed.params.product) // taps_per_step(packed.params.product)
    for run in range(2 * whole.outputs - 1):
        passed = min(whole.ends[run], start) - (min(whole.ends[run - 1], start) if run else 0)
        part.weights += <Py_ssize_t>passed * min(run + 1, 2 * whole.outputs - 1 - run) * size
        part.ends[run] = clamp(whole.ends[run], start, stop) - start
    part.offsets += start
    return part


@cython.final
cdef class Streaming(Vertical):
    # Each output's first source row.
    cdef int32_t *first
    # The scratch holds a ring of `in_flight` rows of partial sums, at offset `start`.
    cdef Py_ssize_t in_flight, start, pitch

    cdef bint supports(self) noexcept:
        cdef const TapTable *table = &self.step.table
        if not self.step.is_direct or table.repeats_last or table.max_count < STREAMED_ROWS:
            return False
        self.in_flight = outputs_in_flight(table)
        return self.in_flight and self.step.params.source != I16 and self.step.params.source != I32

    cdef double cost(self) noexcept:
        cdef const TapTable *table = &self.step.table
        cdef double cycles = Vertical.cost(self), ratio = <double>length_of(table.reads) / table.outputs
        cdef double rows = table.max_count + ratio * (self.outputs - 1)
        self.footprint = self.in_flight * lane_size(self.step.params.source) / 2
        self.min_length = UNIT_BYTES // item_size(self.step.stored)
        cdef bint leaves_cache = rows * self.step.length * item_size(self.step.stored) >= TILE_BYTES
        return cycles * (0.95 if ratio >= MIN_RATIO and leaves_cache else 1.5)

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *:
        cdef Py_ssize_t i
        Vertical.pack(self, job, places, length)
        self.first = <int32_t *>job.allocate(self.step.table.outputs * sizeof(int32_t))
        for i in range(self.step.table.outputs):
            self.first[i] = self.step.table.first[i]
        self.pitch = (length + MAX_UNITS * UNIT_BYTES) * sum_size(&self.packed)
        self.start = job.reserve(self.in_flight * self.pitch)

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil:
        cdef Py_ssize_t i = y.start
        progress.row = self.first[i] if progress.row < 0 else progress.row
        while i < y.stop:
            self.finish_entry(i, base, length, out + (i - y.start) * pitch, pitch, scratch, progress)
            i += self.packed.entries[i].outputs

    cdef void finish_entry(
        self, Py_ssize_t y, const char *source, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Progress *progress,
    ) noexcept nogil:
        """Finishes output y's entry. The source rows before `progress.row` are already in all of the band's sums."""
        cdef const PackedWeights *packed = &self.packed
        cdef Py_ssize_t unit = self.min_length, units = divide_up(length, unit)
        cdef Py_ssize_t segment = min(divide_up(units, divide_up(units, MAX_UNITS)), length // unit) * unit
        cdef Py_ssize_t i, k, x, done, stop, later
        cdef const Entry *whole
        cdef const char *start
        cdef PackedWeights part = packed[0]
        cdef Entry entry
        cdef Prefetcher idle = idle_prefetcher()
        part.entries, part.finishes = &entry, False
        while not part.finishes:
            part.finishes = progress.row - self.first[y] >= taps_in(packed.entries + y)
            stop, later = progress.row if part.finishes else progress.row + STREAMED_ROWS, y + 1
            while not part.finishes and later < progress.end and self.first[later] < stop:
                later += 1
            for k in range(divide_up(length, segment)):
                # The last segment steps back to end with the row, and has partial sums of its own.
                x, i = min(k * segment, length - segment), y
                start = source + (x >> has_nodata(self.step.stored)) * item_size(self.step.stored)
                while i < later:
                    whole = packed.entries + i
                    done = taps_among(packed, whole, progress.row - self.first[i])
                    entry = part_of(packed, whole, done, taps_among(packed, whole, stop - self.first[i]))
                    part.params.block = packed.params.block if packed.params.block < taps_in(whole) else 0
                    part.resumes = done > 0
                    part.unfinished = scratch + self.start + <uint32_t>i % <uint32_t>self.in_flight * self.pitch
                    part.unfinished += k * segment * whole.outputs * sum_size(packed)
                    if part.finishes or taps_in(&entry):
                        convolve_rows(&part, 0, 1, start, segment, out + x * size_of(part.params.result), pitch, &idle)
                    i += whole.outputs
            progress.row = stop
