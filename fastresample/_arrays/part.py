"""One entry of another array's first axis, which keeps a length of 1."""

from __future__ import annotations

from typing import Any

from .._core.operation import Region
from ..plan import Data
from .base import Array


class Part(Array):
    def __init__(self, whole: Array, index: int) -> None:
        self.whole, self.index, self.shape, self.strides = whole, index, (1, *whole.shape[1:]), whole.strides
        self.dtype, self.item_size = whole.dtype, whole.item_size
        self.device, self.ordinal = whole.device, whole.ordinal
        self.quantization, self.in_memory, self.layout = whole.quantization, whole.in_memory, (*whole.layout, "entry")

    def view(self, region: Region) -> Data:
        rest = region[1:] if region else [slice(0, n) for n in self.shape[1:]]
        return self.whole.view((slice(self.index, self.index + 1), *rest))

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> Array:
        return self.whole.empty(shape, dtype, requested)
