"""The CPU backend: chooses an instruction set, and turns a plan and two layouts into a job."""

import os
from importlib.util import find_spec

from ..plan import API_VERSION
from .choosing import prepare, use_jobs
from .features import ARCHITECTURE, FEATURES
from .job import Batch
from .variants import VARIANTS

__all__ = ["Batch", "instruction_sets", "prepare"]

api_version = API_VERSION
device = "cpu"
features = frozenset({"argmax", "exact_nodata", "full_warp", "min_valid", "vote", "warp"})

_chosen = ""


def instruction_sets() -> tuple[str, ...]:
    """Returns the variants that were built and that this CPU can run, slowest first."""
    return tuple(filter(_is_usable, VARIANTS))


def _is_usable(name: str) -> bool:
    variant, package = VARIANTS[name], f"{__name__}.variants.{name}"
    runs = variant.architecture in (None, ARCHITECTURE) and FEATURES.issuperset(variant.features)
    return runs and find_spec(package) is not None and find_spec(f"{package}.separable") is not None


def use_instruction_set(name: str) -> None:
    """Prepares later jobs with `name`, or with the best set below it if that one is not usable."""
    global _chosen
    if name not in VARIANTS:
        raise ValueError(f"FASTRESAMPLE_ISA={name!r} is not known: use one of {', '.join(VARIANTS)}")
    allowed = [known for known in VARIANTS if known == name or VARIANTS[known].rank < VARIANTS[name].rank]
    best = next(filter(_is_usable, reversed(allowed)), None)
    if best is None:
        raise ImportError(f"this build has no kernels up to {name} that this CPU runs: install fastresample again")
    use_jobs(f"{__name__}.variants.{best}")
    _chosen = best


use_instruction_set(os.environ.get("FASTRESAMPLE_ISA", "").strip().lower() or list(VARIANTS)[-1])


def instruction_set() -> str:
    return _chosen


def unavailable() -> None:
    return None
