"""The options of `resize_labels`, which is a resize under the convention that votes."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._core.operation import Task, public_operation
from .._core.source import Source
from .resize.conventions import labels
from .resize.options import Resize


@public_operation("resize_labels")
class Labels(NamedTuple):
    size: Any
    method: Any = "linear"
    scale: Any = None
    axes: Any = None
    antialias: Any = None
    align_corners: Any = False
    box: Any = None
    window: Any = None
    border: Any = None
    fill: Any = 0

    @property
    def dtype(self) -> None:
        return None

    def resolve(self, source: Source) -> Task:
        return Resize(like=labels.CONVENTION, **self._asdict()).resolve(source)
