"""Runs an operation on an array: plan, check, prepare, and remember the job for next time.

Every call comes this way. Arrays are the adapters of `_arrays`.
"""

from cpython.number cimport PyNumber_Index

from .._ops.resize.request cimport Request
from .cache cimport Call, call_for, remember
from .validate cimport check_plan

from .. import _cpu
from .._core.layout import overlap
from .._tables.edits import with_arrays
from ..plan import DeviceArray
from . import backends
from .pieces import InPieces as _InPieces

cdef object InPieces = _InPieces


def run(operation, x, out, threads, backend, operand=None):
    """`operation` applied to `x`, in `out` or in a new array of the same kind. Returns the caller's kind of object.

    An `operand` goes to the job, and is no part of what is remembered.
    """
    if threads is not None:
        check_threads(threads)
    job, read, written, target = bound(operation, x, out, backend, True)
    if job is not None:
        if out is not None and overlap(x.view(None) if x.in_memory else read, written):
            raise ValueError("out overlaps x: give an out with memory of its own, or none")
        if type(job) is InPieces:
            job.run(run, x, target, threads, backend)
        elif operand is not None:
            job(read, written, threads, operand)
        elif type(written) is DeviceArray:
            job(read, written, threads, *getattr(operation, "addresses", ()))
        else:
            job(read, written, threads)
    return target.result()


def run_batch(work, threads):
    """Runs each ``(operation, x, out)`` on the CPU, all in one parallel region. No `out` may be empty, or overlap."""
    _cpu.run_batch([bound(operation, x, out, None, False)[:3] for operation, x, out in work], threads)


cdef tuple bound(operation, x, out, backend, bint may_cut):
    """The job, or None if the result is empty; the memory that it reads and writes; and the result's array."""
    cdef Call call = call_for((operation, x.layout, backend, None if out is None else out.layout))
    task = None
    if call.shape is None:
        task = operation.resolve(x.describe())
        call.shape, call.dtype = task.shape, task.dtype
    if out is None:
        # Before any table is built, so that a result too large for memory fails at once.
        out = x.empty(call.shape, call.dtype, operation.dtype)
    else:
        out.check_as_out(x, call.shape, call.dtype)
    written = read = out.view(None)
    if task is None:
        return call.job, read if call.job is None else x.view(call.region), written, out

    cdef bint is_on_cpu = x.device == "cpu"
    runner = backends.CPU if is_on_cpu and backend is None else backends.choose(backend, x.device)
    # Its parts are cut from all of `x`, which a window should not have read from storage.
    may_cut = may_cut and is_on_cpu and type(task) is Request and 0 not in call.shape
    if type(task) is Request and (<Request>task).reads_outside and 0 not in call.shape:
        # Each piece reads its own region.
        call.job, call.region = InPieces(operation, task), (slice(0, 1),) * len(call.shape)
        read = x.view(call.region)
    elif may_cut and (cut := (<Request>task).long_axis()) is not None and (x.in_memory or (<Request>task).is_whole()):
        call.job, read = InParts(runner, task, *cut), x.view(None)
    elif 0 not in call.shape:
        call.region, plan = task.plan()
        read = x.view(call.region)
        call.job = prepared(runner, plan, read, written)
        if out.patches is not None:
            call.job.scatter(*out.patches.places())
    # One warm-up must be enough before a CUDA graph is captured.
    remember(call, not is_on_cpu)
    return call.job, read, written, out


cdef prepared(runner, plan, read, written):
    check_plan(plan, read, written)
    if runner is not _cpu:
        backends.check_features(runner, with_arrays(plan))
    return runner.prepare(plan, read, written)


class InParts:
    """Runs a request in windows of `length` outputs along `axis`. Each is a call of its own to the cache."""

    def __init__(self, runner, request, axis, length):
        self.runner, self.request, self.axis, self.length = runner, request, axis, length

    def __call__(self, source, target, threads):
        for start in range(0, self.axis.stop - self.axis.start, self.length):
            self.run_part(start, source, target, threads)

    def run_part(self, start, source, target, threads):
        cdef Call call = call_for((self.request, start))
        axis = self.axis
        written = target[(slice(None),) * axis.index + (slice(start, start + self.length),)]
        if call.job is None:
            window = {other.index: (other.start, other.stop) for other in self.request.axes}
            window[axis.index] = axis.start + start, min(axis.start + start + self.length, axis.stop)
            call.region, plan = self.request.plan_window(window)
            call.job = prepared(self.runner, plan, source[call.region], written)
            remember(call, False)
        call.job(source[call.region], written, threads)


def check_threads(threads, name="threads"):
    if threads is None:
        return
    try:
        count = PyNumber_Index(threads)
    except TypeError:
        raise TypeError(f"{name}={threads!r} must be an integer, 1 or more") from None
    if count < 1:
        raise ValueError(f"{name}={threads!r} must be 1 or more")
