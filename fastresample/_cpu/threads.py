"""Decides how many threads a call may use, and from which thread it may start them."""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from .features import HAS_OPENMP, openmp_threads

__all__ = ["HAS_OPENMP", "choose", "forked", "limit", "on_new_thread"]

# With more threads than this, OpenMP runtimes abort the process instead of failing the call.
_MAX_THREADS = 1024
# Linux's PF_FORKNOEXEC: the process was forked, and has not run a new program since.
_FORKED_FLAG = 0x40


def _from_environment() -> int | None:
    text = os.environ.get("FASTRESAMPLE_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"FASTRESAMPLE_NUM_THREADS={text!r} must be an integer, 1 or more")
    return int(text) if text else None


def _was_forked_before_import() -> bool:
    try:
        with open("/proc/self/stat", "rb") as file:
            # The program's name comes before the flags, and may itself hold spaces and brackets.
            return bool(int(file.read().rpartition(b")")[2].split()[6]) & _FORKED_FLAG)
    except OSError:
        return False


_default = _from_environment()
_chosen: int | None = None
forked = sys.platform == "linux" and _was_forked_before_import()


def _after_fork() -> None:
    """Forgets the chosen thread count, which was meant for the parent process alone."""
    global _chosen, forked
    _chosen, forked = None, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def choose(count: int | None) -> None:
    global _chosen
    _chosen = count


def limit(requested: int | None = None) -> int:
    """Returns a call's thread limit. OpenMP is asked each time, since threadpoolctl and torch change its count."""
    if not HAS_OPENMP:
        return 1
    count = requested or _chosen or (1 if forked or _in_data_loader() else _default)
    return int(min(count or min(openmp_threads(), _quota()), _MAX_THREADS))


def _in_data_loader() -> bool:
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None


@cache
def _quota() -> int:
    from .quota import cpu_quota

    return cpu_quota() or _MAX_THREADS


def on_new_thread(region: Callable[..., None], *arguments: Any) -> None:
    """Runs a region on a new thread, which gets a new OpenMP team. After a fork, libgomp hangs on the parent's team."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        pool.submit(region, *arguments).result()
