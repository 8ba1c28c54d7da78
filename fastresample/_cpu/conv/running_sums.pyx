"""A vertical pass on uint8 for shrinks whose weights are ramps or plateaus: linear, area and box.

Each source row then serves at most two outputs. Within a run of rows where both outputs' weights lie on lines, the
outputs need only the run's sum and first moment. Those take 16-bit additions, and one pmaddwd then weighs them both.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t

from ..._core.integers cimport Span, length_of
from ..._tables.taps cimport TapTable
from ..job cimport Job
from ..simd.simd cimport (
    BYTES, HAS_VNNI, integers, opaque, prefetch_l1, v_accumulate, v_dot_pairs, v_high_bytes, v_join_words, v_load,
    v_opaque, v_pack, v_shift_right, v_splat, v_store, v_subtract, v_to_high_bytes, v_zero, v_zip_blocks_high,
    v_zip_blocks_low, v_zip_high, v_zip_low, vec,
)
from .arithmetic cimport I16, PAIRS, U8, Arithmetic
from .packed_weights cimport Places
from .prefetch cimport LEAD_IN_ROW, Prefetcher
from .vertical cimport Progress, Vertical

cdef enum:
    # The moment of so many rows of 255 still fits an int16.
    MAX_RUN = 16
    # The hardware prefetcher follows about so many rows at once.
    ROWS_AT_ONCE = 16
    # A step along a row takes this many vectors, which with AVX2 or AVX-512 is a whole cache line.
    VECTORS = 2 - (BYTES >> 6)
    STEP = VECTORS * BYTES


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


cdef inline const char *load_row(vec *v, const char *row, Py_ssize_t stride) noexcept nogil:
    """Loads each vector of a step, and then its odd bytes. Returns the next row."""
    cdef int k
    prefetch_l1(row + LEAD_IN_ROW)
    for k in range(VECTORS):
        v[2 * k] = v_opaque(v_load(row + k * BYTES))
        v[2 * k + 1] = v_high_bytes(v[2 * k])
    return <const char *>opaque(row + stride)


cdef inline void add_vectors(vec *sums, const vec *v) noexcept nogil:
    cdef int k
    for k in range(2 * VECTORS):
        sums[k] = v_accumulate(sums[k], v[k], 2)


cdef inline void reduce_rows(
    const char *row, Py_ssize_t stride, int rows, vec *sums, vec *others, bint is_plateau
) noexcept nogil:
    """Gives each byte's two numbers, in the order of `load_row`.

    The even bytes are added with the odd ones still above them, which saves a mask. Those are subtracted at the end.
    """
    cdef vec[2 * VECTORS] v
    cdef int k
    row = load_row(sums, row, stride if rows > 1 or not is_plateau else 0)
    for k in range(2 * VECTORS):
        others[k] = sums[k]
    for _ in range(rows - 2):
        row = load_row(v, row, stride)
        add_vectors(sums, v)
        if not is_plateau:
            add_vectors(others, sums)
    load_row(others if is_plateau else v, row, stride)
    if not is_plateau:
        add_vectors(sums, v)
    for k in range(0, 2 * VECTORS, 2):
        sums[k] = v_subtract(sums[k], v_to_high_bytes(sums[k + 1]), 2)
        others[k] = v_subtract(others[k], v_to_high_bytes(others[k + 1]), 2)


cdef inline void store_results(char *out, vec *v, int shift, bint to_words) noexcept nogil:
    cdef int k
    if to_words:
        v[0], v[1] = v_join_words(v[0], v[1], shift), v_join_words(v[2], v[3], shift)
        v_store(out, v_zip_blocks_low(v[0], v[1]))
        v_store(out + BYTES, v_zip_blocks_high(v[0], v[1]))
        return
    for k in range(4):
        v[k] = v_shift_right(v[k], shift, 4)
    v[0], v[1] = v_pack(v[0], v[2], 4), v_pack(v[1], v[3], 4)
    v_store(out, v_pack(v_zip_low(v[0], v[1], 2), v_zip_high(v[0], v[1], 2), 2))


cdef inline void weigh_run(
    const Sweep *sweep, const Run *run, vec *sums, vec *others, char *partial, char *out, bint is_usual
) noexcept nogil:
    """Adds one vector of a run to both outputs. A usual run is a whole span, with int16 results and no bias."""
    cdef char *next_partial = partial + 4 * sweep.length + 8 * STEP
    cdef bint ends_span = is_usual or run.ends_span
    cdef vec pairs, later, ending = v_splat(run.weights[0], 4), starting = v_splat(run.weights[1], 4)
    cdef vec[4] totals
    cdef int k
    for k in range(4):
        pairs = v_zip_low(sums[k], others[k], 2) if k < 2 else v_zip_high(sums[k - 2], others[k - 2], 2)
        totals[k] = v_dot_pairs(v_load(partial + k * BYTES), pairs, ending)
        later = v_zero()
        if not is_usual:
            later = integers(sweep.params.bias) if run.starts_span else v_load(next_partial + k * BYTES)
        later = v_dot_pairs(later, pairs, starting)
        v_store(partial + k * BYTES, later if ends_span else totals[k])
        if not ends_span:
            v_store(next_partial + k * BYTES, later)
    if ends_span:
        store_results(out, totals, sweep.params.shift, is_usual or sweep.params.result == I16)


cdef inline void sweep_row(Sweep sweep, bint is_plateau, bint is_usual) noexcept nogil:
    """The second step goes back to be aligned, and the last one goes back to end with the row."""
    cdef Py_ssize_t x = 0, later = STEP - sweep.skew, last = sweep.length - STEP
    cdef int size = 2 if is_usual or sweep.params.result == I16 else 1
    cdef char *partial = sweep.partial
    cdef vec[2 * VECTORS] sums, others
    cdef const Run *run
    cdef char *out
    while True:
        run, out = sweep.runs, sweep.out + x * size
        while run < sweep.stop:
            reduce_rows(sweep.source + x + run.offset, sweep.stride, run.rows, sums, others, is_plateau)
            weigh_run(&sweep, run, sums, others, partial, out, is_usual)
            if VECTORS > 1:
                weigh_run(&sweep, run, sums + 2, others + 2, partial + 4 * BYTES, out + size * BYTES, is_usual)
            run, out = run + 1, out + sweep.pitch
        if x == last:
            break
        x, later, partial = min(later, last), later + STEP, partial + 4 * STEP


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
        self.outputs, self.min_length, self.footprint = 1, STEP, 4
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
        self.sums, self.spare = job.reserve(8 * length + 16 * STEP), job.reserve(2 * length)
        self.stride = places.stride

    cdef double prefetch_calls(self, Py_ssize_t length) noexcept:
        # A step reads so many lines that prefetches of later rows would come in bursts, which measured a fifth slower.
        return 0

    cdef void run(
        self, Span y, const char *base, Py_ssize_t length, char *out, Py_ssize_t pitch, char *scratch,
        Prefetcher *prefetcher, Progress *progress,
    ) noexcept nogil:
        cdef const Run *stop = self.runs + self.starts[y.stop + 1]
        # A band starts one span early, to begin its first output. The output that this span ends is thrown away.
        cdef Py_ssize_t span = y.start + (progress.row >= 0)
        cdef Sweep sweep = Sweep(
            NULL, self.runs + self.starts[span], self.step.params, base, scratch + self.sums, NULL, self.stride, pitch,
            length, <size_t>base % STEP if self.stride % BYTES == 0 else 0,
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
