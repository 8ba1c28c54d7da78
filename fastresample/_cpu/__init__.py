"""The CPU backend: picks an instruction set, and turns a plan and two layouts into a job."""

from __future__ import annotations

import os

from ..plan import API_VERSION
from .choosing import prepare, use_jobs
from .features import instruction_sets
from .job import run_batch

__all__ = ["instruction_sets", "prepare", "run_batch"]

api_version = API_VERSION
device = "cpu"
features = frozenset({"exact_nodata"})

_RANKS = {"portable": 0, "neon": 1, "avx2": 1, "avx512bw": 2, "avx512": 3}
_chosen = ""


def use_instruction_set(name: str) -> None:
    """Prepares later jobs with `name`, or with the best set below it if this CPU lacks that one."""
    global _chosen
    if name not in _RANKS:
        raise ValueError(f"FASTRESAMPLE_ISA={name!r} is not known: use one of {', '.join(_RANKS)}")
    usable = [known for known in instruction_sets() if known == name or _RANKS[known] < _RANKS[name]]
    use_jobs(f"{__name__}.variants.{usable[-1]}")
    _chosen = usable[-1]


use_instruction_set(os.environ.get("FASTRESAMPLE_ISA", "").strip().lower() or instruction_sets()[-1])


def instruction_set() -> str:
    return _chosen


def unavailable() -> None:
    return None
