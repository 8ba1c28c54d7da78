"""Process-wide settings, and a report of them."""

import numpy as np

from .. import _cpu
from .._cpu import threads
from .._run.backends import backends
from .._run.executor import check_threads
from .._version import __version__


def set_num_threads(n: int | None) -> None:
    """Use at most `n` threads for each call. None restores the default."""
    check_threads(n, "n")
    threads.choose(n)


def get_num_threads() -> int:
    """The most threads that a call would use now. Small jobs use fewer.

    The limit comes from `set_num_threads` or ``FASTRESAMPLE_NUM_THREADS``, or else is OpenMP's count
    within the container's CPU quota. A forked child or a DataLoader worker starts with one.
    """
    return threads.limit()


def show_config() -> None:
    """Print the version, instruction set, thread count and backends."""
    print(f"fastresample {__version__} (NumPy {np.__version__})")
    print(f"instruction set: {_cpu.instruction_set()} (usable: {', '.join(_cpu.instruction_sets())})")
    print(f"threads: {get_num_threads()} ({'OpenMP' if threads.HAS_OPENMP else 'built without OpenMP'})")
    for name, status in backends().items():
        print(f"backend {name}: {status}")
