"""The CPU backend: picks an instruction set, and turns a plan and two layouts into a job."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ..plan import API_VERSION, Job, Plan
from . import choosing
from .features import instruction_sets

__all__ = ["instruction_sets"]

api_version = API_VERSION
device = "cpu"
features = frozenset({"exact_nodata"})

_RANKS = {"portable": 0, "neon": 1, "avx2": 1, "avx512bw": 2, "avx512": 3}
if TYPE_CHECKING:
    from .variants import portable as _engine


def use_instruction_set(name: str) -> None:
    """Prepares later jobs with `name`, or with the best set below it if this CPU lacks that one."""
    global _engine
    if name not in _RANKS:
        raise ValueError(f"FASTRESAMPLE_ISA={name!r} is not known: use one of {', '.join(_RANKS)}")
    usable = [known for known in instruction_sets() if known == name or _RANKS[known] < _RANKS[name]]
    _engine = importlib.import_module(f"{__name__}.variants.{usable[-1]}")


use_instruction_set(os.environ.get("FASTRESAMPLE_ISA", "").strip().lower() or instruction_sets()[-1])


def instruction_set() -> str:
    return _engine.__name__.rpartition(".")[2]


def unavailable() -> None:
    return None


def prepare(plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Job:
    job: Job = choosing.prepare(_engine, plan, source, target)
    return job


def run_batch(work: Sequence[tuple[Job, NDArray[Any], NDArray[Any]]], threads: int | None) -> None:
    """Runs each ``(job, source, target)`` in one parallel region. The plans have at most two passes."""
    _engine.run_batch(work, threads)
