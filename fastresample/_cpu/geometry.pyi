from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Dimension: TypeAlias = tuple[int, int, int, int]

COPIED: int

@dataclass(frozen=True)
class Geometry:
    outer: list[_Dimension]
    rows: _Dimension
    columns: _Dimension
    channels: _Dimension
    swaps: tuple[bool, bool]

@dataclass(frozen=True)
class Layout:
    shape: Sequence[int]
    source_strides: Sequence[int]
    target_strides: Sequence[int]
    order: tuple[int, ...]
    channel_axis: int | None
    swaps: tuple[bool, bool]

def layout_of(source: NDArray[Any], target: NDArray[Any], channel_axis: int | None) -> Layout: ...
def arrange(layout: Layout, resized: Collection[int], as_columns: int | None = None) -> Geometry: ...
