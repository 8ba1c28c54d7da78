"""A prepared job: its memory, its planes, and the parallel region that runs it."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from cython.parallel cimport prange, threadid
from libc.stdlib cimport free, malloc

from .._core.integers cimport clamp, divide_up, round_up
from .._tables.taps cimport CompiledTaps, compiled

from . import threads as policy

cnp.import_array()

cdef enum:
    # All the tables of most jobs fit in one block of this size.
    BLOCK_BYTES = 48 << 10
    # More pieces than threads, so that a thread which is held up does not hold up the call.
    MOST_PIECES_PER_THREAD = 4
    # Shorter work is quicker in one piece a thread, which finds its own rows in its own cache next time.
    LEAST_PIECE_NANOSECONDS = 200000
    # Shorter work keeps the GIL: handing it to another thread would take longer than the work.
    GIL_NANOSECONDS = 2000
    # Fresh pages or subnormal floats can make work ten times as slow as its estimate.
    TURN_NANOSECONDS = 50000000


cdef inline char *aligned(char *p) noexcept nogil:
    return p + (CACHE_LINE - <size_t>p % CACHE_LINE) % CACHE_LINE


cdef char *checked_malloc(Py_ssize_t size) except NULL:
    cdef char *block = <char *>malloc(size)
    if block == NULL:
        raise MemoryError(f"could not allocate {size} bytes for tables or rows")
    return block


cdef TapTable table_of(Pass step) except *:
    """It points into `step`."""
    cdef CompiledTaps taps = compiled(step.taps)
    cdef TapTable table = taps.table
    step.taps, table.repeats_last = taps, step.repeats_last
    table.taps = table.outputs * table.width if step.repeats_last else table.taps
    return table


@cython.no_gc
cdef class Job:
    """Work in `units` that any thread can take, given `scratch_size` bytes of its own."""

    def __dealloc__(self):
        cdef char *block
        while self.allocation:
            block, self.allocation = self.allocation, (<char **>self.allocation)[0]
            free(block)

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Aligned memory that lives as long as the job."""
        cdef char *block
        size = round_up(size, CACHE_LINE)
        if size >= self.unused_size:
            block = checked_malloc(max(size, <Py_ssize_t>BLOCK_BYTES) + sizeof(char *) + CACHE_LINE)
            (<char **>block)[0], self.allocation = self.allocation, block
            self.unused, self.unused_size = aligned(block + sizeof(char *)), max(size, <Py_ssize_t>BLOCK_BYTES)
            self.nbytes += self.unused_size
        self.unused, self.unused_size = self.unused + size, self.unused_size - size
        return self.unused - size

    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept:
        """Where `size` more bytes start in each thread's scratch."""
        self.scratch_size += round_up(size, CACHE_LINE)
        return self.scratch_size - round_up(size, CACHE_LINE)

    cdef void take_geometry(self, Geometry geometry) noexcept:
        cdef int k
        self.geometry, self.planes = geometry, 1
        self.rows, self.columns, self.channels = geometry.rows, geometry.columns, geometry.channels
        for k in range(geometry.rank):
            self.planes *= geometry.outer[k].length

    cdef Plane plane(self, char *source, char *target, Py_ssize_t number) noexcept nogil:
        cdef Plane plane = Plane(source, target, 0)
        cdef const Dimension *outer = self.geometry.outer
        cdef Py_ssize_t k, i
        for k in range(self.geometry.rank - 1, -1, -1):
            # Dividing takes as long as a small plane does, so the outermost axis goes without.
            i = number % outer[k].length if k else number
            number = number // outer[k].length if k else 0
            plane.source += (outer[k].index[i] if outer[k].index else i) * outer[k].source_stride
            plane.target += i * outer[k].target_stride
            if k == self.geometry.rank - 1:
                plane.last = i
        return plane

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        """Does units `begin` to `end`. Each kind of job has its own."""

    def __call__(self, cnp.ndarray source not None, cnp.ndarray target not None, threads):
        cdef Task task = task_of(self, source, target)
        run_in_turns(&task, 1, thread_count(self.nanoseconds, threads), (self, source, target))


cdef struct Task:
    PyObject *job
    char *source
    char *target


cdef struct Turn:
    # Part `number` of `count` of each task.
    const Task *tasks
    Py_ssize_t task_count, number, count


cdef inline Task task_of(Job job, cnp.ndarray source, cnp.ndarray target) noexcept:
    return Task(<PyObject *>job, cnp.PyArray_BYTES(source), cnp.PyArray_BYTES(target))


# A thread must have this much to do to repay waking it. Tests lower it, to split small jobs too.
cdef double nanoseconds_per_thread = 40e3


def set_nanoseconds_per_thread(double value):
    global nanoseconds_per_thread
    previous, nanoseconds_per_thread = nanoseconds_per_thread, value
    return previous


cdef int thread_count(double nanoseconds, threads) except -1:
    cdef double worth = nanoseconds / nanoseconds_per_thread
    return 1 if worth < 2 else <int>min(worth, <double>policy.limit(threads))


def run_batch(work, threads):
    """Runs each ``(job, source, target)`` in one parallel region. Their plans have at most two passes."""
    cdef Task *tasks = <Task *>checked_malloc(len(work) * sizeof(Task) + 1)
    try:
        for k, (job, source, target) in enumerate(work):
            tasks[k] = task_of(<Job?>job, <cnp.ndarray?>source, <cnp.ndarray?>target)
        nanoseconds = sum([(<Job>item[0]).nanoseconds for item in work])
        run_in_turns(tasks, len(work), thread_count(nanoseconds, threads), work)
    finally:
        free(tasks)


cdef void run_in_turns(const Task *tasks, Py_ssize_t count, int threads, owners) except *:
    """Python sees signals, such as Ctrl-C, only between turns. `owners` keep what the tasks point to."""
    cdef double nanoseconds = 0
    cdef Py_ssize_t k, units = 1
    for k in range(count):
        nanoseconds += (<Job>tasks[k].job).nanoseconds
        units = max(units, (<Job>tasks[k].job).units)
    cdef Turn turn = Turn(tasks, count, 0, 1 + <Py_ssize_t>(min(nanoseconds / TURN_NANOSECONDS, units - 1.0) / threads))
    for k in range(turn.count):
        if k:
            PyErr_CheckSignals()
        turn.number = k
        if threads > 1 and policy.forked:
            copied = (<char *>tasks)[: count * sizeof(Task)]
            policy.on_new_thread(run_copied_turn, copied, k, turn.count, threads, owners)
        else:
            run_turn(&turn, threads)


def run_copied_turn(bytes tasks, Py_ssize_t number, Py_ssize_t count, int threads, owners):
    """It holds all that it needs, since a signal can end its caller's wait."""
    cdef Turn turn = Turn(<Task *><char *>tasks, len(tasks) // sizeof(Task), number, count)
    run_turn(&turn, threads)


cdef void run_turn(const Turn *turn, int threads) except *:
    cdef const Task *tasks = turn.tasks
    cdef Py_ssize_t count = turn.task_count
    cdef Py_ssize_t k, share = 0
    cdef double useful_pieces = 0
    cdef Job job
    for k in range(count):
        job = <Job>tasks[k].job
        share = max(share, job.scratch_size)
        useful_pieces += min(job.nanoseconds / LEAST_PIECE_NANOSECONDS, <double>job.units / max(job.least_units, 1))
    cdef Py_ssize_t each = clamp(<Py_ssize_t>(useful_pieces / turn.count / threads), 1, MOST_PIECES_PER_THREAD)
    cdef Py_ssize_t pieces = divide_up(threads * each, max(count, 1)) if threads > 1 else 1
    cdef char *block = checked_malloc(share * threads + CACHE_LINE)
    cdef char *scratch = aligned(block)
    if threads == count == 1 and job.nanoseconds < GIL_NANOSECONDS:
        run_piece(turn, 0, 1, scratch)
        free(block)
        return
    with nogil:
        if threads == 1:
            for k in range(count):
                run_piece(turn, k, 1, scratch)
        elif count * pieces == threads:
            for k in prange(threads, num_threads=threads, schedule="static"):
                run_piece(turn, k, pieces, scratch + threadid() * share)
        else:
            for k in prange(count * pieces, num_threads=threads, schedule="dynamic"):
                run_piece(turn, k, pieces, scratch + threadid() * share)
    free(block)


cdef void run_piece(const Turn *turn, Py_ssize_t number, Py_ssize_t pieces, char *scratch) noexcept nogil:
    """Each task has so many `pieces` in a turn."""
    cdef const Task *task = &turn.tasks[number // pieces]
    cdef Py_ssize_t units = (<Job>task.job).units, piece = turn.number * pieces + number % pieces
    cdef Py_ssize_t begin = units * piece // (pieces * turn.count), end = units * (piece + 1) // (pieces * turn.count)
    (<Job>task.job).run(task.source, task.target, begin, end, scratch)
