from typing import Any

import numpy as np
from numpy.typing import NDArray

_Positions = NDArray[np.float64]

BORDERS: tuple[str | None, ...]

class Axis:
    index: int
    n: int
    m: int
    start: int
    stop: int
    scale: float | None
    box: tuple[float, float] | None
    unchanged: bool
    step: float
    blur: float
    border: str | None
    reads_outside: bool
    def part(self, start: int, stop: int) -> Axis: ...
    def positions(
        self, step: float, offset: float = 0, origin: float = 0, single: bool = False, fused: bool = False
    ) -> _Positions: ...
    def running_centres(self, origin: float, step: float) -> _Positions: ...
    def inside(self, positions: NDArray[Any]) -> _Positions: ...
    def indices(self, positions: NDArray[Any]) -> NDArray[np.int32]: ...
    def centre_indices(self) -> NDArray[np.int32]: ...

def axis_of(index: int, n: int, m: int, start: int, stop: int, scale: float | None, box: Any) -> Axis: ...
def float32(value: float) -> float: ...
