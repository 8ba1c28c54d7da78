"""Runs a Vote plan, which takes the weighted mode of a label map, one segment of a row at a time."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..._core.integers cimport Span, divide_up, length_of, magnitude
from ..._core.layout cimport MAX_AXES
from ..._tables.taps cimport TapTable
from ...plan cimport Pass
from ..job cimport Job, table_of
from ..rows.copy cimport Copier, Strides, copy_items, plain_copier
from ..simd.simd cimport FLOATS
from .histogram cimport (
    KEY_BASE, MAX_KEYED, MAX_PAIRED_TAPS, Bin, Histogram, Pairing, add_weight, mode_by_pairs, pop_mode,
)

cnp.import_array()

ctypedef fused Id:
    uint8_t
    int8_t
    uint16_t
    int16_t
    int32_t
    int64_t

cdef enum:
    # The number of outputs in a segment of a row. All of a segment's keys stay in the L1 cache.
    SEGMENT = 256
    PITCH = SEGMENT + FLOATS
    # An axis shorter than this is avoided as the columns, since the rows would be too short.
    MIN_COLUMNS = 8


cdef struct Axis:
    Py_ssize_t length, source_stride, target_stride
    # Output i's tap k, for k < taps, is `offsets[k * length + i]` bytes into the source. Its weight may be zero.
    Py_ssize_t taps
    Py_ssize_t *offsets
    double *weights


cdef struct Row:
    const char *source
    double weight


@cython.final
cdef class Mode(Job):
    """A unit is a segment of one row. Neighbouring units are the same segment of neighbouring rows, and share keys."""

    cdef Axis[MAX_AXES] outer
    cdef Axis across
    cdef float *single_weights
    cdef int rank, size, slot_bits
    cdef bint is_signed, swaps_source, may_pair
    # `step` is the distance in items between neighbouring outputs' taps if it is constant, or else 0.
    cdef Py_ssize_t step, max_rows, row_count
    cdef double tie
    cdef Copier copier
    # Offsets in the scratch.
    cdef Py_ssize_t source_rows, keys, modes, ids, slots, used

    def __init__(self, plan, cnp.ndarray source not None, cnp.ndarray target not None):
        cdef dict passes = {step.axis: step for step in plan.passes}
        cdef Py_ssize_t k
        order = sorted(range(source.ndim), key=lambda axis: -magnitude(source.strides[axis]))
        columns = max(reversed(order), key=lambda axis: min(target.shape[axis], MIN_COLUMNS))
        self.size, self.is_signed, self.tie = cnp.PyArray_ITEMSIZE(source), source.descr.kind == ord("i"), plan.tie
        self.swaps_source, self.max_rows, self.row_count = not cnp.PyArray_ISNOTSWAPPED(source), 1, 1
        self.across = self.axis_of(passes.get(columns), source, target, columns)
        for axis in order:
            if axis != columns:
                self.outer[self.rank] = self.axis_of(passes.get(axis), source, target, axis)
                self.max_rows *= self.outer[self.rank].taps
                self.row_count, self.rank = self.row_count * target.shape[<int>axis], self.rank + 1
        cdef Py_ssize_t taps = self.max_rows * self.across.taps, length = self.across.length
        self.may_pair = taps <= MAX_PAIRED_TAPS and self.tie >= 1e-6 and not self.swaps_source
        self.single_weights = <float *>self.allocate(4 * (self.across.taps * length + FLOATS) if self.may_pair else 0)
        for k in range(self.across.taps * length + FLOATS if self.may_pair else 0):
            self.single_weights[k] = self.across.weights[k] if k < self.across.taps * length else 0
        self.step = even_step(&self.across, self.size)
        self.slot_bits = min(int(taps).bit_length(), 8 * self.size) + 1
        self.source_rows = self.reserve(self.max_rows * sizeof(Row))
        self.keys = self.reserve(4 * PITCH * 2 * taps if self.may_pair else 0)
        self.modes, self.ids = self.reserve(4 * PITCH), self.reserve(8 * SEGMENT)
        self.slots, self.used = self.reserve(sizeof(Bin) << self.slot_bits), self.reserve(4LL << self.slot_bits)
        cdef Strides dense = Strides(self.size, self.size), strides = Strides(self.across.target_stride, self.size)
        self.copier = plain_copier(1, self.size, dense, strides, not cnp.PyArray_ISNOTSWAPPED(target))
        self.units = divide_up(length, SEGMENT) * self.row_count
        self.nanoseconds = <double>self.row_count * length * taps * (0.5 if self.may_pair else 2)

    cdef Axis axis_of(self, Pass step, cnp.ndarray source, cnp.ndarray target, int index) except *:
        cdef Axis axis = Axis(target.shape[index], source.strides[index], target.strides[index], 1, NULL, NULL)
        cdef TapTable table
        cdef Py_ssize_t i, k, tap
        if step is not None:
            table = table_of(step)
            for i in range(axis.length):
                axis.taps = max(axis.taps, table.used[i] - table.skipped[i])
        axis.offsets = <Py_ssize_t *>self.allocate(axis.taps * axis.length * sizeof(Py_ssize_t))
        axis.weights = <double *>self.allocate(axis.taps * axis.length * sizeof(double))
        for k in range(axis.taps):
            for i in range(axis.length):
                axis.offsets[k * axis.length + i], axis.weights[k * axis.length + i] = i * axis.source_stride, 1
                if step is not None:
                    tap = min(table.skipped[i] + k, table.used[i] - 1)
                    axis.offsets[k * axis.length + i] = (table.first[i] + tap) * axis.source_stride
                    axis.weights[k * axis.length + i] = (<double *>table.weights)[tap * axis.length + i]
                    axis.weights[k * axis.length + i] *= tap == table.skipped[i] + k
        return axis

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef Histogram bins = Histogram(<Bin *>(scratch + self.slots), <Bin **>(scratch + self.used), 0, self.slot_bits)
        cdef Row *rows = <Row *>(scratch + self.source_rows)
        cdef const char *keyed[2 * MAX_PAIRED_TAPS]
        cdef Py_ssize_t unit, count
        cdef char *row
        cdef Span x
        memset(bins.slots, 0, sizeof(Bin) << bins.bits)
        memset(scratch + self.keys, 0, self.modes - self.keys)
        for unit in range(begin, end):
            if unit == begin or unit % self.row_count == 0:
                x.start = unit // self.row_count * SEGMENT
                x.stop = min(x.start + SEGMENT, self.across.length)
                memset(keyed, 0, sizeof(keyed))
            row = target + x.start * self.across.target_stride
            count = list_rows(self, unit % self.row_count, source, &row, rows)
            if not (self.may_pair and try_pairs(self, rows, count, x, keyed, scratch)):
                mode_by_histogram(self, rows, count, x, &bins, scratch + self.ids)
            copy_items(&self.copier, scratch + self.ids, row, length_of(x))


cdef Py_ssize_t even_step(const Axis *axis, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i, step = axis.offsets[1] - axis.offsets[0] if axis.length > 1 else 0
    for i in range(axis.taps * axis.length):
        if i % axis.length and axis.offsets[i] - axis.offsets[i - 1] != step:
            return 0
    return 0 if step % size else step // size


cdef Py_ssize_t list_rows(Mode job, Py_ssize_t number, const char *source, char **target, Row *rows) noexcept nogil:
    """Lists the source rows that have weight in result row `number`, and moves `target` to that row."""
    cdef Py_ssize_t a, i, j, k, before, count = 1
    cdef const Axis *axis
    cdef Row row
    rows[0] = Row(source, 1)
    for a in range(job.rank - 1, -1, -1):
        axis, before = &job.outer[a], count
        i, number = number % axis.length, number // axis.length
        target[0] += i * axis.target_stride
        # Tap 0 comes last, because it overwrites the rows that the other taps are derived from.
        for k in range(axis.taps - 1, -1, -1):
            for j in range(before if axis.weights[k * axis.length + i] != 0 else 0):
                row = rows[j]
                row.source += axis.offsets[k * axis.length + i]
                row.weight *= axis.weights[k * axis.length + i]
                rows[count if k else j], count = row, count + (k != 0)
    return count


cdef bint try_pairs(Mode job, const Row *rows, int count, Span x, const char **keyed, char *scratch) noexcept nogil:
    """Finds the modes by pairs, or returns False if an id has no key. `keyed` names each cached row of keys."""
    cdef Pairing pairing
    cdef int r, k, place, taps = job.across.taps
    cdef int32_t *keys
    cdef int32_t *modes = <int32_t *>(scratch + job.modes)
    cdef uint8_t[2 * MAX_PAIRED_TAPS] is_taken
    cdef int[MAX_PAIRED_TAPS] places
    memset(is_taken, 0, sizeof(is_taken))
    for r in range(count):
        places[r] = -1
        for place in range(2 * job.max_rows):
            if keyed[place] == rows[r].source:
                places[r], is_taken[place] = place, True
    place = 0
    for r in range(count):
        if places[r] < 0:
            while is_taken[place]:
                place += 1
            places[r], is_taken[place], keyed[place] = place, True, NULL
        keys = <int32_t *>(scratch + job.keys) + places[r] * taps * PITCH
        for k in range(taps):
            if keyed[places[r]] == NULL and not read_keys(job, rows[r].source, k, x, keys + k * PITCH):
                return False
            pairing.keys[r * taps + k], pairing.factors[r * taps + k] = keys + k * PITCH, rows[r].weight
            pairing.weights[r * taps + k] = job.single_weights + k * job.across.length + x.start
        keyed[places[r]] = rows[r].source
    pairing.tie, taps = job.tie, taps * count
    if taps == 4:
        mode_by_pairs(&pairing, 4, modes, length_of(x))
    elif taps == 8:
        mode_by_pairs(&pairing, 8, modes, length_of(x))
    else:
        mode_by_pairs(&pairing, taps, modes, length_of(x))
    if job.size == 1:
        to_ids(modes, <int8_t *>(scratch + job.ids), length_of(x))
    elif job.size == 2:
        to_ids(modes, <int16_t *>(scratch + job.ids), length_of(x))
    elif job.size == 4:
        to_ids(modes, <int32_t *>(scratch + job.ids), length_of(x))
    else:
        to_ids(modes, <int64_t *>(scratch + job.ids), length_of(x))
    return True


cdef inline void to_ids(const int32_t *keys, Id *ids, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        ids[i] = <Id>(<int32_t>KEY_BASE - keys[i])


cdef bint read_keys(Mode job, const char *row, int tap, Span x, int32_t *keys) noexcept nogil:
    cdef const Py_ssize_t *offsets = job.across.offsets + tap * job.across.length + x.start
    cdef Py_ssize_t n = length_of(x), step = job.step
    cdef int64_t min_id = -MAX_KEYED if job.is_signed else 0
    if job.size == 1 and not job.is_signed:
        return to_keys(<uint8_t *>row, offsets, step, keys, n, min_id)
    if job.size == 2 and not job.is_signed:
        return to_keys(<uint16_t *>row, offsets, step, keys, n, min_id)
    if job.size == 1:
        return to_keys(<int8_t *>row, offsets, 0, keys, n, min_id)
    if job.size == 2:
        return to_keys(<int16_t *>row, offsets, 0, keys, n, min_id)
    if job.size == 4:
        return to_keys(<int32_t *>row, offsets, step, keys, n, min_id)
    return to_keys(<int64_t *>row, offsets, 0, keys, n, min_id)


cdef inline bint to_keys(
    const Id *row, const Py_ssize_t *offsets, Py_ssize_t step, int32_t *keys, Py_ssize_t n, int64_t min_id
) noexcept nogil:
    """Converts ids to keys, and returns whether all fit. Large unsigned ids read as negative, and fail `min_id`."""
    cdef const char *first = <const char *>row + offsets[0]
    cdef Py_ssize_t i
    cdef int32_t misfits = 0
    cdef Id id
    for i in range(n if step == 2 else 0):
        memcpy(<void *>&id, first + 2 * i * sizeof(Id), sizeof(Id))
        keys[i], misfits = <uint32_t>KEY_BASE - <uint32_t>id, misfits | is_misfit(id, min_id)
    for i in range(0 if step == 2 else n):
        memcpy(<void *>&id, <const char *>row + offsets[i], sizeof(Id))
        keys[i], misfits = <uint32_t>KEY_BASE - <uint32_t>id, misfits | is_misfit(id, min_id)
    return not misfits


cdef inline bint is_misfit(Id id, int32_t min_id) noexcept nogil:
    if Id is int32_t or Id is int64_t:
        return (id < min_id) | (id > <int32_t>MAX_KEYED)
    else:
        return False


cdef inline int64_t id_at(const char *item, int size, bint is_signed, bint swaps) noexcept nogil:
    cdef uint64_t id = 0
    cdef int k
    if size == 8 and not swaps:
        memcpy(&id, item, 8)
        return id
    for k in range(size):
        id = id << 8 | <uint8_t>item[k if swaps else size - 1 - k]
    return <int64_t>(id << 64 - 8 * size) >> 64 - 8 * size if is_signed else <int64_t>id


cdef void mode_by_histogram(
    Mode job, const Row *rows, Py_ssize_t count, Span x, Histogram *histogram, char *ids
) noexcept nogil:
    if job.size == 1:
        count_ids(job, rows, count, x, histogram, ids, 1, False)
    elif job.size == 2 and not job.swaps_source:
        count_ids(job, rows, count, x, histogram, ids, 2, False)
    elif job.size == 4 and not job.swaps_source:
        count_ids(job, rows, count, x, histogram, ids, 4, False)
    else:
        count_ids(job, rows, count, x, histogram, ids, job.size, job.swaps_source)


cdef inline void count_ids(
    Mode job, const Row *rows, Py_ssize_t count, Span x, Histogram *histogram, char *ids, int size, bint swaps
) noexcept nogil:
    """Finds each output's mode. Neighbours mostly share an id, so a run of them enters the histogram at once."""
    cdef Axis across = job.across
    cdef bint is_signed = job.is_signed
    cdef int64_t id, last = 0
    cdef Py_ssize_t i, k, r
    cdef double weight
    for i in range(x.start, x.stop):
        weight = 0
        for r in range(count):
            for k in range(across.taps):
                id = id_at(rows[r].source + across.offsets[k * across.length + i], size, is_signed, swaps)
                if id != last:
                    add_weight(histogram, last, weight)
                    last, weight = id, 0
                weight += rows[r].weight * across.weights[k * across.length + i]
        add_weight(histogram, last, weight)
        id = pop_mode(histogram, job.tie, 0 if is_signed else INT64_MIN)
        memcpy(ids + (i - x.start) * size, &id, size)
