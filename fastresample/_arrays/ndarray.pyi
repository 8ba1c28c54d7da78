from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.operation import Region
from .base import Array

class NumpyArray(Array):
    def __init__(self, value: NDArray[Any]) -> None: ...
    def view(self, region: Region) -> NDArray[Any]: ...
    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> NumpyArray: ...

def array_at(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...], storage: np.dtype[Any], owner: Any
) -> NDArray[Any]: ...
