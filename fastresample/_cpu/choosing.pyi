from typing import Any

from numpy.typing import NDArray

from ..plan import Job, Plan

def use_jobs(package: str) -> None: ...
def prepare(plan: Plan, source: NDArray[Any], target: NDArray[Any]) -> Job: ...
