"""`resize_argmax`: the index of the largest resized score."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._core.dtypes import INTEGERS, ITEM_SIZES, name_of
from .._core.operation import AxisMap, Part, Task, Window, public_operation
from .._core.source import Source
from .._tables import edits
from ..plan import Argmax, Resample, Select
from .resize.options import Resize
from .resize.request import Request, working_type

_MAX_AXES = 3


@public_operation("resize_argmax")
class ResizeArgmax(NamedTuple):
    size: Any
    method: Any = "linear"
    scale: Any = None
    axes: Any = None
    like: Any = None
    antialias: Any = None
    align_corners: Any = False
    box: Any = None
    window: Any = None
    class_axis: Any = None
    dtype: Any = None
    #: This field is private. The border must be one that folds into a table, so not "wrap" or "constant".
    border: Any = None

    def resolve(self, source: Source) -> Task:
        if source.quantized:
            raise TypeError("x is quantized: give its integer values, which have the same order")
        if source.dtype not in ITEM_SIZES:
            raise TypeError(f"x has type {source.dtype}, but scores are real numbers")
        scores = Resize(*self[:9])._replace(border=self.border).resolve(source)
        axis = self._class_axis(scores)
        shape = (*scores.shape[:axis], 1, *scores.shape[axis + 1 :])
        return _Task(scores, axis, shape, _index_type(scores.shape[axis], self.dtype), (axis,))

    def _class_axis(self, scores: Request) -> int:
        rank, given = len(scores.shape), self.class_axis
        others = [axis for axis in range(rank) if axis not in scores.indices]
        if scores.axis_count > _MAX_AXES:
            raise ValueError(f"{scores.axis_count} axes would be resized: resize_argmax takes at most {_MAX_AXES}")
        if given is None and isinstance(self.axes, str) and "C" in self.axes.upper():
            given = scores.channel_axis
        elif given is None and len(others) != 1:
            raise ValueError(
                f'x has {len(others)} axes that are not resized: give class_axis=, or a layout such as "NCHW"'
            )
        try:
            axis = others[0] if given is None else operator.index(given)
        except TypeError:
            raise TypeError(f"class_axis={given!r} must be an integer") from None
        if not -rank <= axis < rank or axis % rank not in others:
            raise ValueError(f"class_axis={given} must be one of the axes that are not resized, {others}")
        if not 0 < scores.shape[axis] <= INTEGERS["int32"][1]:
            raise ValueError(f"x has {scores.shape[axis]} classes: it needs from 1 to {INTEGERS['int32'][1]}")
        return axis % rank


def _index_type(classes: int, requested: Any) -> str:
    for name in ("uint8", "uint16", "uint32") if requested is None else (name_of(requested),):
        if name in INTEGERS and classes - 1 <= INTEGERS[name][1]:
            return name
    raise TypeError(f"{name} cannot hold the indices of {classes} classes: use an integer type that can")


@dataclass
class _Task(Task):
    scores: Request
    axis: int
    shape: tuple[int, ...]
    dtype: str
    dropped: tuple[int, ...]

    def part(self, window: Window | None, *operands: Any) -> Part:
        if window is not None:
            window = (*window[: self.axis], (0, self.scores.shape[self.axis]), *window[self.axis + 1 :])
        region, plan = self.scores.plan(window)
        if isinstance(plan, Select):
            dtype, working = self.scores.dtype, working_type(self.scores.dtype, self.scores.dtype)
            copies = tuple(edits.as_passes(plan.indices, working))
            plan = Resample(plan.source_shape, plan.shape, dtype, dtype, working, copies)
        assert isinstance(plan, Resample)
        shape = (*plan.shape[: self.axis], 1, *plan.shape[self.axis + 1 :])
        return region, Argmax(plan.source_shape, shape, self.dtype, self.axis, plan)

    def grid(self) -> list[AxisMap]:
        return [AxisMap("dropped") if index == self.axis else axis for index, axis in enumerate(self.scores.grid())]

    def adjoint(self) -> None:
        return None
