# cython: annotation_typing=False, auto_pickle=True
"""The description of an input array that planning works from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .dtypes import COMPONENTS, ITEM_SIZES


@dataclass(unsafe_hash=True)
class Source:
    """All that planning may know of an input array."""

    shape: tuple[int, ...]
    dtype: str
    item_size: int
    #: The axes as they lie in memory, outermost first.
    order: tuple[int, ...]
    quantized: bool = False
    #: This is "memory", "device", or "storage" if each region has to be read or computed.
    location: str = "memory"

    def with_shape(self, shape: tuple[int, ...]) -> Source:
        return Source(shape, self.dtype, self.item_size, self.order, self.quantized, self.location)

    def of_components(self) -> Source:
        """The real or the imaginary parts of this complex source."""
        return Source(self.shape, COMPONENTS[self.dtype], self.item_size // 2, self.order, False, self.location)

    def after(self, task: Any) -> Source:
        """Describes the result of `task` on this source. Each region of that result is computed when it is read."""
        return Source(task.shape, task.dtype, ITEM_SIZES[task.dtype], self.order, False, "storage")
