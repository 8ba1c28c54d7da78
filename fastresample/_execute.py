"""Runs an operation on an array: plan, check, prepare, and remember the job for next time."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from . import _backends, _layout
from ._calls import Call, cached_call, remember
from ._operation import Operation
from ._validate import check_plan

if TYPE_CHECKING:
    from ._arrays import Array


def run(operation: Operation, x: Array, out: Array | None, threads: int | None, backend: str | None) -> Array:
    """`operation` applied to `x`, in `out` or in a new array of the same kind."""
    check_threads(threads)
    key: tuple[Any, ...] = (operation, *x.layout)
    if out is not None or backend is not None:
        key += (backend, out and out.layout)
    call = cached_call(key)
    task = call or operation.resolve(x.describe())
    if out is None:
        # Before any table is built, so that a result too large for memory fails at once.
        target = x.empty(task.shape, task.dtype, operation.dtype)
    else:
        target = out
        out.check_as_out(x, task.shape, task.dtype)
    written = target.view(None)

    if isinstance(task, Call):
        job = task.job
        read = x.view(task.region) if job else written
    else:
        runner = _backends.choose(backend, x.device)
        job = region = None
        if 0 not in task.shape:
            region, plan = task.plan()
            read = x.view(region)
            check_plan(plan, read, written)
            _backends.check_features(runner, plan)
            job = runner.prepare(plan, read, written)
        call = Call(job, region, task.shape, task.dtype, written.strides, getattr(written, "dtype", None))
        # One warm-up must be enough before a CUDA graph is captured.
        remember(key, call, keep=x.device != "cpu")
    if job is not None:
        if out is not None and _layout.overlap(x.view(None) if x.in_memory else read, written):
            raise ValueError("out overlaps x: give an out with memory of its own, or none")
        job(read, written, threads, *getattr(operation, "addresses", ()))
    return target


def check_threads(threads: Any, name: str = "threads") -> None:
    if threads is None:
        return
    try:
        count = operator.index(threads)
    except TypeError:
        raise TypeError(f"{name}={threads!r} must be an integer, 1 or more") from None
    if count < 1:
        raise ValueError(f"{name}={threads!r} must be 1 or more")
