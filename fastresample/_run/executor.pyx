"""Runs an operation on an array: resolves, plans, checks, prepares, and caches the job for next time.

Every call goes through here. Arrays are the adapters of `_arrays`.
"""

cimport cython
cimport numpy as cnp
from cpython.number cimport PyNumber_Index

from .cache cimport Call, call_for, remember
from .validate cimport check_plan

import numpy as np

from .. import _cpu
from .._core.layout import overlap, subarray, with_axes
from .._core.operation import Entries, PaddedRegion, replaced, without_axes
from .._tables.edits import with_arrays
from . import backends, steps

cnp.import_array()

cdef object Padded = PaddedRegion, Stacked = Entries

cdef enum:
    # This estimates the memory that a step takes in the cache.
    STEP_BYTES = 512
    # Waiting calls run once their tables and copies take this much.
    MAX_WAITING_BYTES = 1 << 20


cpdef run(operation, x, out, threads, backend, tuple operands=(), window=None):
    """Applies `operation` to `x`, into `out` or a new array, and returns the caller's kind of object.

    With a `window`, the result is only that part. The `operands` go to the job, and are not cached.
    """
    if threads is not None:
        check_threads(threads)
    return start(operation, x, out, threads, backend, operands, window, None)


@cython.final
cdef class Batch:
    """Calls of differing geometries, which the CPU runs as one job. Their results are ready after `run`."""

    cdef readonly object threads, backend
    # This counts the bytes of tables and copies that the waiting calls hold.
    cdef Py_ssize_t nbytes
    cdef object job

    def __init__(self, threads, backend):
        self.threads, self.backend = threads, backend

    def add(self, operation, x, out, tuple operands=()):
        start(operation, x, out, self.threads, self.backend, operands, None, self)

    def add_step(self, operation, x, target, window, tuple operands=()):
        """Like `add`, for a `target` that is already a backend's view of memory, and that is known to fit."""
        layout = target.strides, target.dtype if cnp.PyArray_Check(target) else target.itemsize
        cdef Call call = call_for((type(operation), operation, x.layout, self.backend, layout, window))
        if call.shape is None:
            resolve(call, operation, x, None, self.backend, window)
        perform(call, x, target, self.threads, self.backend, operands, window, self, None)

    def compute(self, operation, x, target, window):
        """Runs one step at once, ahead of those that wait."""
        cdef Batch lone = Batch(self.threads, self.backend)
        lone.add_step(operation, x, target, window)
        lone.run()

    cdef queue(self, job, source, target, tuple operands, Py_ssize_t nbytes):
        self.job = _cpu.Batch() if self.job is None else self.job
        self.job.add(job, source, target, operands)
        self.nbytes += nbytes

    cpdef run_if_full(self):
        if self.nbytes > MAX_WAITING_BYTES:
            self.run()

    cpdef run(self):
        job, self.job, self.nbytes = self.job, None, 0
        if job is not None:
            job(self.threads)


cdef start(operation, x, out, threads, backend, tuple operands, window, Batch batch):
    layout = None if out is None else out.layout
    cdef Call call = call_for((type(operation), operation, x.layout, backend, layout, window))
    if call.shape is None:
        resolve(call, operation, x, out, backend, window)
    if out is None:
        # This comes before any table is built, so that a result too large for memory fails at once.
        result = x.empty(call.shape, call.dtype, call.operation.dtype)
        if not call.is_empty:
            perform(call, x, result.view(None), threads, backend, operands, window, batch, None)
        return without_axes(result.result(), call.dropped) if call.dropped else result.result()
    shape = tuple([n for k, n in enumerate(call.shape) if k not in call.dropped]) if call.dropped else call.shape
    out.check_as_out(x, shape, call.dtype)
    if not call.is_empty:
        target = with_axes(out.view(None), call.dropped) if call.dropped else out.view(None)
        if x.overlaps(target):
            raise ValueError("out overlaps x: give an out with memory of its own, or none")
        if operands:
            operands = tuple([np.array(o) if cnp.PyArray_Check(o) and overlap(o, target) else o for o in operands])
        perform(call, x, target, threads, backend, operands, window, batch, out.patches)
    return out.result()


cdef resolve(Call call, operation, x, out, backend, window):
    """Fills in the call's task and shape. The result takes the type of `out`, unless another was asked for."""
    source = x.describe()
    task = operation.resolve(source)
    if out is not None and operation.dtype is None and out.dtype != task.dtype:
        operation = replaced(operation, dtype=out.dtype)
        task = operation.resolve(source)
    call.backend = backends.CPU if backend is None and x.device == "cpu" else backends.choose(backend, x.device)
    call.shape = task.shape if window is None else tuple([stop - start for start, stop in window])
    call.operation, call.task, call.dtype, call.dropped = operation, task, task.dtype, task.dropped
    call.is_empty = 0 in call.shape


cdef perform(Call call, x, target, threads, backend, tuple operands, window, Batch batch, patches):
    job = call.job
    if job is None:
        call.region, job = call.task.part(window, *operands)
    if type(job) is list or type(job) is Stacked:
        if not call.is_complete:
            # Steps may depend on the operands' values, and are then planned on each call.
            call.job, call.nbytes = None if operands else job, call.nbytes + STEP_BYTES * (1 if operands else len(job))
            keep(call, x)
        waiting = Batch(threads, backend) if batch is None else batch
        if type(job) is list:
            steps.add(job, call.operation, x, target, waiting)
        else:
            add_entries(job.each, call, x, target, waiting)
        return waiting.run() if batch is None else None
    if type(call.region) is Padded:
        # A view of device memory does not keep it alive, so the copy is held until the job has been launched.
        copy = steps.padded(x, call.region, Batch(threads, backend))
        source = copy.data
    else:
        source = x.view(call.region)
    if operands and len(source.shape) < len(call.shape):
        source = with_axes(source, tuple(range(len(call.shape) - len(source.shape))))
    if call.job is None:
        job = call.job = prepare(call.backend, job, source, target)
        if patches is not None:
            job.scatter(*patches.places())
        call.task = None
        keep(call, x)
    if batch is not None and call.backend is _cpu:
        is_view = x.in_memory and type(call.region) is not Padded
        batch.queue(job, source, target, operands, call.nbytes + (0 if is_view else source.nbytes))
    elif operands:
        job(source, target, threads, *operands)
    else:
        job(source, target, threads)


cdef prepare(backend, plan, source, target):
    check_plan(plan, source, target)
    if backend is not _cpu:
        backends.check_features(backend, with_arrays(plan))
    return backend.prepare(plan, source, target)


cdef add_entries(entries, Call call, x, target, Batch batch):
    cdef bint in_memory = x.in_memory
    for entry in entries:
        if type(entry) is not tuple:
            steps.add((entry,), call.operation, x, target, batch)
            continue
        region, plan, place = <tuple>entry
        source, part = x.view(region), subarray(target, place)
        job = prepare(call.backend, plan, source, part)
        if call.backend is _cpu:
            batch.queue(job, source, part, (), getattr(job, "nbytes", 0) + (0 if in_memory else source.nbytes))
            batch.run_if_full()
        else:
            job(source, part, batch.threads)


cdef keep(Call call, x):
    if x.keeps_jobs:
        # One warm-up must be enough before a CUDA graph is captured.
        remember(call, x.device != "cpu")


def check_threads(threads, name="threads"):
    if threads is None:
        return
    try:
        count = PyNumber_Index(threads)
    except TypeError:
        raise TypeError(f"{name}={threads!r} must be an integer, 1 or more") from None
    if count < 1:
        raise ValueError(f"{name}={threads!r} must be 1 or more")
