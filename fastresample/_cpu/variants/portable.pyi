from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...plan import Pass, Resample, Select, Taps
from ..geometry import Geometry

LANES: int

class Job:
    nbytes: int
    def __call__(self, source: NDArray[Any], target: NDArray[Any], threads: int | None) -> None: ...

class Nearest(Job):
    def __init__(self, plan: Select, geometry: Geometry) -> None: ...

class Halve(Job):
    def __init__(self, geometry: Geometry, size: int) -> None: ...

class Blend(Job):
    def __init__(self, plan: Resample, geometry: Geometry) -> None: ...

class SideBySide(Job):
    def __init__(self, inner: Job, planes: int, source: tuple[int, int, int], target: tuple[int, int, int]) -> None: ...

class Separable(Job):
    def __init__(
        self, plan: Resample, passes: Sequence[Pass], geometry: Geometry, source_type: str | None, is_last: bool
    ) -> None: ...

class Fir2D(Job):
    def __init__(
        self,
        plan: Resample,
        geometry: Geometry,
        phases: Sequence[tuple[Taps, NDArray[Any]]],
        origin: tuple[int, int],
        advance: tuple[int, int],
        rows: int,
    ) -> None: ...

def run_batch(work: Sequence[tuple[Any, NDArray[Any], NDArray[Any]]], threads: int | None) -> None: ...
