# A prepared job: its memory, its planes, and the parallel region that runs it.

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport PyObject
from cython cimport final
from cython.parallel cimport prange, threadid
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memmove, memset
from simd cimport *

from .. import threads as policy

cnp.import_array()

cdef enum:
    CACHE_LINE = 64
    FLOATS = BYTES >> 2
    # Every scratch row may be overrun by one vector of bytes widened to int32.
    PADDING = 4 * BYTES
    # More pieces than threads, so that a thread which is held up does not hold up the call.
    MOST_PIECES_PER_THREAD = 4
    # Shorter work is quicker in one piece a thread, which finds its own rows in its own cache next time.
    LEAST_PIECE_NANOSECONDS = 200000
    # Shorter work keeps the GIL: handing it to another thread would take longer than the work.
    GIL_NANOSECONDS = 2000
    # Turns counts of vector operations into time, with about a third added for all else.
    CYCLES_PER_NANOSECOND = 2


cdef inline Py_ssize_t divide_up(Py_ssize_t n, Py_ssize_t by) noexcept nogil:
    return (n + by - 1) // by


cdef inline Py_ssize_t quotient(uint32_t n, uint32_t by) noexcept nogil:
    """For lengths, inside loops. Some CPUs take a hundred cycles to divide 64 bits."""
    return n // by


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return divide_up(n, multiple) * multiple


cdef inline Py_ssize_t clamp(Py_ssize_t n, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    return max(low, min(n, high))


cdef inline Py_ssize_t magnitude(Py_ssize_t n) noexcept nogil:
    return max(n, -n)


cdef inline Py_ssize_t row_pitch(Py_ssize_t size) noexcept nogil:
    """An odd number of cache lines, so that rows do not compete for the same cache sets."""
    return (divide_up(size + PADDING, CACHE_LINE) | 1) * CACHE_LINE


cdef inline char *aligned(char *p) noexcept nogil:
    return p + (CACHE_LINE - <size_t>p % CACHE_LINE) % CACHE_LINE


cdef char *checked_malloc(Py_ssize_t size) except NULL:
    cdef char *block = <char *>malloc(size)
    if block == NULL:
        raise MemoryError(f"could not allocate {size} bytes for tables or rows")
    return block


cdef struct Span:
    Py_ssize_t start, stop


cdef inline Py_ssize_t length_of(Span span) noexcept nogil:
    return span.stop - span.start


cdef struct Axis:
    Py_ssize_t length, source_stride, target_stride
    # Which source sample each output takes, or NULL for its own.
    const int32_t *index


cdef inline Axis axis_of(tuple described) except *:
    return Axis(described[1], described[2], described[3], NULL)


cdef struct Plane:
    char *source
    char *target
    # Its place on the last outer axis.
    Py_ssize_t last


cdef class Job:
    """Work in `units` that any thread can take, given `scratch_size` bytes of its own."""

    cdef readonly Py_ssize_t nbytes
    cdef Py_ssize_t units, scratch_size, planes
    # An estimate, which decides how many threads the job is worth.
    cdef double nanoseconds
    # A piece of fewer units would spend too much of its time on rows that its neighbour makes too.
    cdef Py_ssize_t least_units
    cdef char *allocations
    cdef int rank
    cdef Axis *outer
    cdef Axis rows, columns, channels

    def __dealloc__(self):
        cdef char *block
        while self.allocations:
            block, self.allocations = self.allocations, (<char **>self.allocations)[0]
            free(block)

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Aligned memory that lives as long as the job."""
        cdef char *block = checked_malloc(size + sizeof(char *) + CACHE_LINE)
        (<char **>block)[0], self.allocations = self.allocations, block
        self.nbytes += size
        return aligned(block + sizeof(char *))

    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept:
        """Where `size` more bytes start in each thread's scratch."""
        self.scratch_size += round_up(size, CACHE_LINE)
        return self.scratch_size - round_up(size, CACHE_LINE)

    cdef void take_geometry(self, geometry) except *:
        self.rows, self.columns = axis_of(geometry.rows), axis_of(geometry.columns)
        self.channels = axis_of(geometry.channels)
        self.rank, self.planes = len(geometry.outer), 1
        self.outer = <Axis *>self.allocate(self.rank * sizeof(Axis))
        for k in range(self.rank):
            self.outer[k] = axis_of(geometry.outer[k])
            self.planes *= self.outer[k].length

    @final
    cdef Plane plane(self, char *source, char *target, Py_ssize_t number) noexcept nogil:
        cdef Plane plane = Plane(source, target, 0)
        cdef Py_ssize_t k, i
        for k in range(self.rank - 1, -1, -1):
            # Dividing takes as long as a small plane does, so the outermost axis goes without.
            i = number % self.outer[k].length if k else number
            number = number // self.outer[k].length if k else 0
            plane.source += (self.outer[k].index[i] if self.outer[k].index else i) * self.outer[k].source_stride
            plane.target += i * self.outer[k].target_stride
            if k == self.rank - 1:
                plane.last = i
        return plane

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        """Does units `begin` to `end`. Each kind of job has its own."""

    def __call__(self, cnp.ndarray source not None, cnp.ndarray target not None, threads):
        cdef Task task = task_of(self, source, target)
        cdef int count = thread_count(self.nanoseconds, threads)
        if count > 1 and policy.forked:
            policy.start_region(run_region, ((self, source, target),), count)
        else:
            run_tasks(&task, 1, count)


cdef struct Task:
    PyObject *job
    char *source
    char *target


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
    """Runs each ``(job, source, target)`` in one parallel region."""
    cdef int count = thread_count(sum([(<Job?>item[0]).nanoseconds for item in work]), threads)
    policy.start_region(run_region, tuple(work), count)


def run_region(tuple work, int threads):
    cdef Task *tasks = <Task *>checked_malloc(len(work) * sizeof(Task) + 1)
    try:
        for k, (job, source, target) in enumerate(work):
            tasks[k] = task_of(<Job?>job, <cnp.ndarray?>source, <cnp.ndarray?>target)
        run_tasks(tasks, len(work), threads)
    finally:
        free(tasks)


cdef void run_tasks(const Task *tasks, Py_ssize_t count, int threads) except *:
    cdef Py_ssize_t k, share = 0
    cdef double useful_pieces = 0
    cdef Job job
    for k in range(count):
        job = <Job>tasks[k].job
        share = max(share, job.scratch_size)
        useful_pieces += min(job.nanoseconds / LEAST_PIECE_NANOSECONDS, <double>job.units / max(job.least_units, 1))
    cdef Py_ssize_t each = clamp(<Py_ssize_t>(useful_pieces / threads), 1, MOST_PIECES_PER_THREAD)
    cdef Py_ssize_t pieces = divide_up(threads * each, max(count, 1))
    cdef char *block = checked_malloc(share * threads + CACHE_LINE)
    cdef char *scratch = aligned(block)
    if threads == count == 1 and job.nanoseconds < GIL_NANOSECONDS:
        run_piece(tasks, 0, 1, scratch)
        free(block)
        return
    with nogil:
        if threads == 1:
            for k in range(count):
                run_piece(&tasks[k], 0, 1, scratch)
        elif count * pieces == threads:
            for k in prange(threads, num_threads=threads, schedule="static"):
                run_piece(&tasks[k // pieces], k % pieces, pieces, scratch + threadid() * share)
        else:
            for k in prange(count * pieces, num_threads=threads, schedule="dynamic"):
                run_piece(&tasks[k // pieces], k % pieces, pieces, scratch + threadid() * share)
    free(block)


cdef void run_piece(const Task *task, Py_ssize_t piece, Py_ssize_t pieces, char *scratch) noexcept nogil:
    cdef Py_ssize_t units = (<Job>task.job).units
    (<Job>task.job).run(task.source, task.target, units * piece // pieces, units * (piece + 1) // pieces, scratch)
