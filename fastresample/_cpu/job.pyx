"""A prepared job: its memory, its planes, and the parallel region that runs it."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from cython.parallel cimport prange, threadid
from libc.stdlib cimport free, malloc

from .._core.integers cimport clamp, round_up
from .._tables.taps cimport CompiledTaps, compiled

from . import threads as policy

cnp.import_array()

cdef enum:
    # All the tables of most jobs fit in one block of this size.
    BLOCK_BYTES = 48 << 10
    # Threads get several chunks each, so that one delayed thread does not hold up the call.
    MAX_CHUNKS_PER_THREAD = 4
    # Shorter work runs as one chunk per thread, so that a repeated call finds each thread's rows in its own cache.
    MIN_CHUNK_NANOSECONDS = 200000
    # Shorter work keeps the GIL, since handing it to another thread would take longer than the work.
    GIL_NANOSECONDS = 2000
    # Work runs in turns this long. Page faults or subnormal floats can make a turn ten times as slow as its estimate.
    TURN_NANOSECONDS = 50000000


cdef inline char *aligned(char *p) noexcept nogil:
    return p + (CACHE_LINE - <size_t>p % CACHE_LINE) % CACHE_LINE


cdef char *checked_malloc(Py_ssize_t size) except NULL:
    """Only this module may free the block, since on Windows it has a heap of its own."""
    cdef char *block = <char *>malloc(size)
    if block == NULL:
        raise MemoryError(f"could not allocate {size} bytes for tables or rows")
    return block


cdef TapTable table_of(Pass step) except *:
    """Returns the pass's tap table, which points into memory that `step` owns."""
    cdef CompiledTaps taps = compiled(step.taps)
    cdef TapTable table = taps.table
    step.taps, table.repeats_last = taps, step.repeats_last
    table.taps = table.outputs * table.width if step.repeats_last else table.taps
    return table


@cython.no_gc
cdef class Job:
    """Work that is split into `units`. Any thread can run any unit, given `scratch_size` bytes of its own."""

    def __dealloc__(self):
        cdef char *block
        while self.allocation:
            block, self.allocation = self.allocation, (<char **>self.allocation)[0]
            free(block)

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Returns cache-aligned memory that lives as long as the job."""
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
        """Reserves `size` bytes in each thread's scratch, and returns their offset."""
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
            # A division takes as long as a small plane does, so the outermost axis skips it.
            i = number % outer[k].length if k else number
            number = number // outer[k].length if k else 0
            plane.source += (outer[k].index[i] if outer[k].index else i) * outer[k].source_stride
            plane.target += i * outer[k].target_stride
            if k == self.geometry.rank - 1:
                plane.last = i
        return plane

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        """Runs units `begin` to `end`. Each subclass overrides this."""

    def __call__(self, cnp.ndarray source not None, cnp.ndarray target not None, threads, *operands):
        run_in_turns(self.bind(operands) if operands else self, source, target, threads)

    cdef Job bind(self, tuple operands):
        """Returns the job that runs with these operands."""
        raise ValueError("the plan is not valid: it takes no operands")


cdef struct Member:
    PyObject *job
    char *source
    char *target
    # The range of the batch's units that belongs to this job.
    Py_ssize_t start, count


@cython.final
cdef class Batch(Job):
    """Runs jobs of differing geometries, with their arrays, as one job. A unit is about a microsecond of work."""

    cdef list jobs, others
    cdef Member *members
    cdef Py_ssize_t count

    def __cinit__(self):
        self.jobs, self.others = [], []

    def add(self, job, cnp.ndarray source not None, cnp.ndarray target not None, tuple operands):
        if isinstance(job, Job):
            self.jobs.append(((<Job>job).bind(operands) if operands else job, source, target))
        else:
            # A job that is written in Python runs its own jobs in turn.
            self.others.append((job, source, target, operands))

    def __call__(self, threads):
        cdef Job job
        cdef cnp.ndarray source, target
        cdef Py_ssize_t units
        for other, read, written, operands in self.others:
            other(read, written, threads, *operands)
        if len(self.jobs) < 2:
            for job, source, target in self.jobs:
                run_in_turns(job, source, target, threads)
            return
        self.members = <Member *>self.allocate(len(self.jobs) * sizeof(Member))
        for job, source, target in self.jobs:
            units = <Py_ssize_t>min(job.nanoseconds / 1000 + 1, 1e9)
            self.members[self.count] = Member(<PyObject *>job, source.data, target.data, self.units, units)
            self.count, self.units = self.count + 1, self.units + units
            self.nanoseconds += job.nanoseconds
            self.scratch_size = max(self.scratch_size, job.scratch_size)
        run_in_turns(self, source, target, threads)

    cdef void run(self, char *source, char *target, Py_ssize_t begin, Py_ssize_t end, char *scratch) noexcept nogil:
        cdef const Member *member
        cdef Py_ssize_t k, first, stop
        for k in range(self.count):
            member = &self.members[k]
            first = clamp(begin - member.start, 0, member.count) * (<Job>member.job).units // member.count
            stop = clamp(end - member.start, 0, member.count) * (<Job>member.job).units // member.count
            if first < stop:
                (<Job>member.job).run(member.source, member.target, first, stop, scratch)


# Waking a thread pays only if it gets this much work. Tests lower the value, to split small jobs too.
cdef double nanoseconds_per_thread = 40e3


def set_nanoseconds_per_thread(double value):
    global nanoseconds_per_thread
    previous, nanoseconds_per_thread = nanoseconds_per_thread, value
    return previous


cdef void run_in_turns(Job job, cnp.ndarray source, cnp.ndarray target, limit) except *:
    """Runs the job in turns, and lets Python handle signals such as Ctrl-C between them."""
    cdef double worth = job.nanoseconds / nanoseconds_per_thread
    cdef int threads = 1 if worth < 2 else <int>min(worth, <double>policy.limit(limit))
    cdef Py_ssize_t turn, turns = 1 + <Py_ssize_t>(min(job.nanoseconds / TURN_NANOSECONDS, job.units - 1.0) / threads)
    for turn in range(turns):
        if turn:
            PyErr_CheckSignals()
        if threads > 1 and policy.forked:
            policy.on_new_thread(run_turn, job, source, target, turn, turns, threads)
        else:
            run_turn(job, source, target, turn, turns, threads)


cpdef run_turn(Job job, cnp.ndarray source, cnp.ndarray target, Py_ssize_t turn, Py_ssize_t turns, int threads):
    cdef double useful = min(job.nanoseconds / MIN_CHUNK_NANOSECONDS, <double>job.units / max(job.min_units, 1))
    cdef Py_ssize_t k, share = job.scratch_size
    cdef Py_ssize_t chunks = threads * clamp(<Py_ssize_t>(useful / turns / threads), 1, MAX_CHUNKS_PER_THREAD)
    cdef char *block = checked_malloc(share * threads + CACHE_LINE)
    cdef char *scratch = aligned(block)
    cdef char *read = source.data
    cdef char *written = target.data
    if threads == 1 and job.nanoseconds < GIL_NANOSECONDS:
        run_chunk(job, read, written, turn, turns, scratch)
        free(block)
        return
    with nogil:
        if threads == 1:
            run_chunk(job, read, written, turn, turns, scratch)
        elif chunks == threads:
            for k in prange(chunks, num_threads=threads, schedule="static"):
                run_chunk(job, read, written, turn * chunks + k, turns * chunks, scratch + threadid() * share)
        else:
            for k in prange(chunks, num_threads=threads, schedule="dynamic"):
                run_chunk(job, read, written, turn * chunks + k, turns * chunks, scratch + threadid() * share)
    free(block)


cdef inline void run_chunk(
    Job job, char *source, char *target, Py_ssize_t chunk, Py_ssize_t chunks, char *scratch
) noexcept nogil:
    job.run(source, target, job.units * chunk // chunks, job.units * (chunk + 1) // chunks, scratch)
