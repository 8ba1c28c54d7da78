# cython: annotation_typing=False, auto_pickle=True
"""What the entry points, the kinds of array and the executor agree on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from ..plan import Plan

#: The part of a source that a plan reads, or None for all of it.
Region = tuple[slice, ...] | None


@dataclass(unsafe_hash=True)
class Source:
    """All that planning may know of an input array."""

    shape: tuple[int, ...]
    dtype: str
    item_size: int
    #: The axes as they lie in memory, outermost first.
    order: tuple[int, ...]
    quantized: bool = False


class Task(Protocol):
    """An operation with its arguments checked against one source. No table is built yet."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> str: ...

    def plan(self) -> tuple[Region, Plan]:
        """The region to read, and the plan that turns that region into the result."""


class Operation(Protocol):
    """A call's arguments apart from its arrays. Equal operations share a cached job."""

    @property
    def dtype(self) -> Any:
        """The result type that the caller asked for, or None."""

    def resolve(self, source: Source) -> Task: ...

    def __hash__(self) -> int: ...
