from typing import Any

from numpy.typing import NDArray

def resize_ndarray(x: NDArray[Any], options: tuple[Any, ...], threads: int | None) -> NDArray[Any]: ...
