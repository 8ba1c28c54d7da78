"""Tells tests and benchmarks which CPU kernels a call runs, and lets them force one."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._cpu import kernel
from .cache import forget_calls


@contextmanager
def kernels(force: str | None = None) -> Iterator[list[str]]:
    """Yields a list that receives the names of the jobs and kernels that are prepared inside the block."""
    names: list[str] = []
    forget_calls()
    kernel.inspect(names, force)
    try:
        yield names
    finally:
        kernel.inspect(None, None)
        forget_calls()
