from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray

from ._operation import Region
from .plan import Job

class Call:
    job: Job | None
    region: Region
    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...]
    storage: Any
    def __init__(
        self,
        job: Job | None,
        region: Region,
        shape: tuple[int, ...],
        dtype: str,
        strides: tuple[int, ...],
        storage: Any,
    ) -> None: ...
    def on_ndarray(self, x: NDArray[Any], threads: int | None = None) -> NDArray[Any]: ...

def cached_call(key: Hashable, /) -> Call | None: ...
def remember(key: Hashable, call: Call, keep: bool = False) -> None: ...
def forget_calls() -> None: ...
