from collections.abc import Hashable
from typing import Any

from .._core.operation import Region
from .._core.source import Source
from ..plan import Data

class Array:
    value: Any
    shape: tuple[int, ...]
    dtype: str
    item_size: int
    strides: tuple[int, ...]
    layout: tuple[Hashable, ...]
    device: str
    ordinal: int
    quantization: tuple[float, int] | None
    writable: bool
    in_memory: bool
    lazy: bool
    keeps_jobs: bool
    patches: Any
    def view(self, region: Region) -> Data: ...
    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> Array: ...
    def result(self) -> Any: ...
    def describe(self) -> Source: ...
    def overlaps(self, data: Data) -> bool: ...
    def check_as_out(self, x: Array, shape: tuple[int, ...], dtype: str) -> None: ...
