from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

_Arguments = TypeVarTuple("_Arguments")
_Built = TypeVar("_Built")

class Axis:
    index: int
    n: int
    m: int
    start: int
    stop: int
    scale: float | None
    box: tuple[float, float] | None
    def __init__(
        self,
        index: int,
        n: int,
        m: int,
        start: int,
        stop: int,
        scale: float | None = None,
        box: tuple[float, float] | None = None,
    ) -> None: ...
    @property
    def unchanged(self) -> bool: ...
    @property
    def step(self) -> float: ...
    def part(self, start: int, stop: int) -> Axis: ...
    def outputs(self, offset: float = 0.0) -> NDArray[np.float64]: ...
    def indices(self, positions: NDArray[Any]) -> NDArray[np.int32]: ...

def remembered(build: Callable[[Axis, *_Arguments], _Built]) -> Callable[[Axis, *_Arguments], _Built]: ...
