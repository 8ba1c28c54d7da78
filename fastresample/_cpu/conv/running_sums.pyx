"""A vertical pass on uint8 for shrinks whose weights are ramps or plateaus: linear, area and box.

Each source row then serves at most two outputs. Within a run of rows where both outputs' weights lie on lines, the
outputs need only the run's sum and first moment. Those take 16-bit additions, and one pmaddwd then weighs them both.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t

from ..._core.integers cimport Span, divide_up, length_of
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport (
    BYTES, HAS_VNNI, integers, opaque, v_accumulate, v_dot_pairs, v_high_bytes, v_join_words, v_load, v_pack,
    v_shift_right, v_splat, v_store, v_store_blocks, v_subtract, v_to_high_bytes, v_zero, v_zip_blocks_high,
    v_zip_blocks_low, v_zip_high, v_zip_low, vec,
)
from .arithmetic cimport I16, PAIRS, U8, Arithmetic
from .packed_weights cimport Places
from .prefetch cimport Prefetcher, prefetch
from .transpose cimport BLOCKS
from .vertical cimport Progress, Vertical

cdef enum:
    # The moment of so many rows of 255 still fits an int16.
    MAX_RUN = 16
    # The hardware prefetcher follows about so many rows at once.
    ROWS_AT_ONCE = 20


cdef struct Run:
    # The byte offset of the first row.
    Py_ssize_t offset
    int rows
    # A ramp is reduced to its sum and moment. A plateau is reduced to the sum of all but its last row, and that row.
    bint is_plateau
    bint starts_span, ends_span
    # The weights of those two numbers in the output that ends with this span, and in the next output.
    int16_t[2][2] weights


cdef struct Sweep:
    # Runs that are taken together, across a row. Between sweeps, `partial` holds the sums of both unfinished outputs.
    const Run *runs
    const Run *stop
    Arithmetic params
    const char *source
    char *partial
    char *out
    Py_ssize_t stride, pitch, length, skew
    Prefetcher *prefetcher


cdef inline void add_row(vec *sums, const char *row) noexcept nogil:
    cdef vec v = v_load(row)
    sums[0], sums[1] = v_accumulate(sums[0], v, 2), v_accumulate(sums[1], v_high_bytes(v), 2)


cdef inline void reduce_rows(const char *row, Py_ssize_t stride, int rows, vec *pairs, bint is_plateau) noexcept nogil:
    """Gives each byte's two numbers: the even and the odd bytes' in each block's first half, and then in its second.

    The even bytes are added with the odd ones still above them, which saves a mask. Those are subtracted at the end.
    """
    cdef vec[2] sums, others
    cdef int k
    sums[0] = others[0] = v_load(row)
    sums[1] = others[1] = v_high_bytes(sums[0])
    row += stride if rows > 1 or not is_plateau else 0
    while rows > 2:
        add_row(sums, row)
        for k in range(0 if is_plateau else 2):
            others[k] = v_accumulate(others[k], sums[k], 2)
        row, rows = <const char *>opaque(row + stride), rows - 1
    if is_plateau:
        others[0], others[1] = v_load(row), v_high_bytes(v_load(row))
    else:
        add_row(sums, row)
    sums[0] = v_subtract(sums[0], v_to_high_bytes(sums[1]), 2)
    others[0] = v_subtract(others[0], v_to_high_bytes(others[1]), 2)
    for k in range(2):
        pairs[k], pairs[2 + k] = v_zip_low(sums[k], others[k], 2), v_zip_high(sums[k], others[k], 2)


cdef inline void store_results(char *out, vec *v, int shift, bint to_words) noexcept nogil:
    cdef int k
    if to_words:
        v[0], v[1] = v_join_words(v[0], v[1], shift), v_join_words(v[2], v[3], shift)
        if BLOCKS == 2:
            v_store_blocks(out, out + 32, v[0])
            v_store_blocks(out + 16, out + 48, v[1])
        else:
            v_store(out, v_zip_blocks_low(v[0], v[1]))
            v_store(out + BYTES, v_zip_blocks_high(v[0], v[1]))
        return
    for k in range(4):
        v[k] = v_shift_right(v[k], shift, 4)
    v[0], v[1] = v_pack(v[0], v[2], 4), v_pack(v[1], v[3], 4)
    v_store(out, v_pack(v_zip_low(v[0], v[1], 2), v_zip_high(v[0], v[1], 2), 2))


cdef inline void sweep_spans(const Sweep *sweep, Py_ssize_t x, char *partial, bint is_plateau) noexcept nogil:
    """The usual case: each run is a whole span, and the results are int16 with no bias."""
    cdef const Run *run = sweep.runs
    cdef char *out = sweep.out + 2 * x
    cdef vec[4] pairs, carried, totals
    cdef int k
    for k in range(4):
        carried[k] = v_load(partial + k * BYTES)
    while run < sweep.stop:
        reduce_rows(sweep.source + x + run.offset, sweep.stride, run.rows, pairs, is_plateau)
        for k in range(4):
            totals[k] = v_dot_pairs(carried[k], pairs[k], v_splat(run.weights[0], 4))
            carried[k] = v_dot_pairs(v_zero(), pairs[k], v_splat(run.weights[1], 4))
        store_results(out, totals, sweep.params.shift, True)
        run, out = run + 1, out + sweep.pitch
    for k in range(4):
        v_store(partial + k * BYTES, carried[k])


cdef inline void sweep_run(const Sweep *sweep, Py_ssize_t x, char *partial, bint is_plateau) noexcept nogil:
    cdef const Run *run = sweep.runs
    cdef char *next_partial = partial + 4 * sweep.length + 8 * BYTES
    cdef bint to_words = sweep.params.result == I16
    cdef vec[4] pairs, totals
    cdef vec later
    cdef int k
    reduce_rows(sweep.source + x + run.offset, sweep.stride, run.rows, pairs, is_plateau)
    for k in range(4):
        totals[k] = v_dot_pairs(v_load(partial + k * BYTES), pairs[k], v_splat(run.weights[0], 4))
        later = integers(sweep.params.bias) if run.starts_span else v_load(next_partial + k * BYTES)
        later = v_dot_pairs(later, pairs[k], v_splat(run.weights[1], 4))
        v_store(partial + k * BYTES, later if run.ends_span else totals[k])
        if not run.ends_span:
            v_store(next_partial + k * BYTES, later)
    if run.ends_span:
        store_results(sweep.out + (x << to_words), totals, sweep.params.shift, to_words)


cdef inline void sweep_row(Sweep sweep, bint is_plateau, bint is_usual) noexcept nogil:
    """The second vector steps back to be aligned, and the last one steps back to end with the row."""
    cdef Py_ssize_t x = 0, later = BYTES - sweep.skew, last = sweep.length - BYTES
    cdef char *partial = sweep.partial
    while True:
        prefetch(sweep.prefetcher)
        if is_usual:
            sweep_spans(&sweep, x, partial, is_plateau)
        else:
            sweep_run(&sweep, x, partial, is_plateau)
        if x == last:
            break
        x, later, partial = min(later, last), later + BYTES, partial + 4 * BYTES


cdef inline bint is_whole(const Run *run, bint is_plateau) noexcept nogil:
    return run.starts_span and run.ends_span and run.is_plateau == is_plateau


cdef inline int32_t weight_of(const TapTable *table, Py_ssize_t i, Py_ssize_t row) noexcept:
    if not (0 <= i < table.outputs and 0 <= row - table.first[i] < table.count[i]):
        return 0
    return (<const int32_t *>table.weights)[(row - table.first[i]) * table.outputs + i]


cdef inline Py_ssize_t stop_of(const TapTable *table, Py_ssize_t i) noexcept:
    return table.first[i] + table.count[i] if i >= 0 else table.first[0]


cdef Run next_run(const TapTable *table, Py_ssize_t span, Py_ssize_t row) noexcept:
    """Returns the longest run from `row` on. Span j has the rows where output j - 1 ends and output j starts."""
    cdef int k, n, ramp = min(stop_of(table, span - 1) - row, <Py_ssize_t>MAX_RUN), plateau = ramp
    cdef int32_t[2][MAX_RUN] w
    cdef Run run
    for k in range(2):
        for n in range(max(ramp, plateau)):
            w[k][n] = weight_of(table, span - 1 + k, row + n)
            plateau = min(plateau, n + 1) if w[k][n] != w[k][0] else plateau
            ramp = min(ramp, n) if n > 1 and w[k][n] - w[k][n - 1] != w[k][1] - w[k][0] else ramp
    # Two rows have both shapes, and get that of their neighbours.
    cdef bint is_triangle = (table.max_count - 2) * table.outputs > length_of(table.reads)
    run.is_plateau = plateau > ramp or (plateau == ramp and not (ramp == 2 and is_triangle))
    run.rows, run.offset, run.starts_span = max(plateau, ramp), 0, row == stop_of(table, span - 2)
    run.ends_span = row + run.rows == stop_of(table, span - 1)
    for k in range(2):
        n = w[k][run.rows - 1] if run.rows else 0
        if run.is_plateau:
            run.weights[k][0], run.weights[k][1] = w[k][0] if run.rows > 1 else 0, n
        else:
            run.weights[k][0], run.weights[k][1] = n, w[k][0] - w[k][1]
    return run


@cython.final
cdef class RunningSums(Vertical):
    # Span j consists of the runs from `starts[j]` to `starts[j + 1]`, and has at least one.
    cdef Run *runs
    cdef int32_t *starts
    cdef Py_ssize_t stride, sums, spare

    cdef bint supports(self) noexcept:
        cdef const TapTable *table = &self.step.table
        cdef const Arithmetic *params = &self.step.params
        if not self.step.is_direct or params.source != U8 or params.product != PAIRS or table.repeats_last:
            return False
        # A slope must fit an int16, and so must an int16 result without saturating.
        cdef double largest = 255.0 * (table.max_positive - table.max_negative) + abs(params.bias)
        cdef bint fits = params.result == U8 or (params.result == I16 and params.shift <= 16)
        fits &= params.result == U8 or largest < 32767.0 * (<Py_ssize_t>1 << params.shift)
        fits &= table.largest - table.max_negative < 32768 and table.min_count > 0
        cdef Py_ssize_t i
        for i in range(1, table.outputs if fits else 0):
            fits &= (table.first[i] >= stop_of(table, i - 2)) & (stop_of(table, i) >= stop_of(table, i - 1))
        return fits

    cdef double cost(self) noexcept:
        """The middle span stands for all."""
        cdef Py_ssize_t span = (self.step.table.outputs + 1) // 2, row = stop_of(&self.step.table, span - 2)
        cdef double operations = 1
        cdef Run run
        while row < stop_of(&self.step.table, span - 1):
            run = next_run(&self.step.table, span, row)
            operations, row = operations + (3 if run.is_plateau else 5) * run.rows + 24, row + run.rows
        # The rows are read once, so only the partial sums need to stay in the cache.
        self.outputs, self.min_length, self.footprint = 1, BYTES, 4
        while 2 * self.outputs * length_of(self.step.table.reads) <= ROWS_AT_ONCE * self.step.table.outputs:
            self.outputs *= 2
        self.outputs = min(self.outputs, 8)
        # With vpdpwssd, plain multiplies measured quicker at every ratio.
        return (1 if HAS_VNNI else 0.3) * operations / BYTES

    cdef void pack(self, Job job, Places places, Py_ssize_t length) except *:
        cdef const TapTable *table = &self.step.table
        cdef Py_ssize_t span, row = table.first[0], count = 0
        # Every run but the last of its span has two rows or more.
        self.runs = <Run *>job.allocate((length_of(table.reads) // 2 + table.outputs + 1) * sizeof(Run))
        self.starts = <int32_t *>job.allocate((table.outputs + 2) * sizeof(int32_t))
        self.starts[0] = 0
        for span in range(table.outputs + 1):
            while count == self.starts[span] or row < stop_of(table, span - 1):
                self.runs[count] = next_run(table, span, row)
                self.runs[count].offset = min(row, table.reads.stop - 1) * places.stride
                row, self.runs[count].rows = row + self.runs[count].rows, max(self.runs[count].rows, 1)
                count += 1
            self.starts[span + 1] = count
        self.sums, self.spare = job.reserve(8 * length + 16 * BYTES), job.reserve(2 * length)
        self.stride = places.stride

    cdef double prefetch_calls(self, Py_ssize_t length) noexcept:
        return <double>self.starts[self.step.table.outputs + 1] / self.outputs * divide_up(length, BYTES)

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil:
        cdef const Run *stop = self.runs + self.starts[y.stop + 1]
        # A band starts one span early, to begin its first output. The output that this span ends is thrown away.
        cdef Py_ssize_t span = y.start + (progress.row >= 0)
        cdef Sweep sweep = Sweep(
            NULL, self.runs + self.starts[span], self.step.params, base, scratch + self.sums, NULL, self.stride, pitch,
            length, <size_t>base % BYTES if self.stride % BYTES == 0 else 0, prefetcher,
        )
        cdef bint is_usual, is_plateau
        while sweep.stop < stop:
            sweep.runs, sweep.stop, is_plateau = sweep.stop, sweep.stop + 1, sweep.stop.is_plateau
            sweep.out = out + (span - 1 - y.start) * pitch if span > y.start else scratch + self.spare
            is_usual = is_whole(sweep.runs, is_plateau) and sweep.params.result == I16 and not sweep.params.bias
            while is_usual and span > y.start and sweep.stop < min(stop, sweep.runs + self.outputs):
                if not is_whole(sweep.stop, is_plateau):
                    break
                sweep.stop += 1
            if is_plateau and is_usual:
                sweep_row(sweep, True, True)
            elif is_usual:
                sweep_row(sweep, False, True)
            elif is_plateau:
                sweep_row(sweep, True, False)
            else:
                sweep_row(sweep, False, False)
            span += (sweep.stop - sweep.runs) * sweep.runs.ends_span
        progress.row = y.stop
