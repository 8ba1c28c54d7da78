"""The best class of resized scores."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import INTEGERS, ITEM_SIZES, name_of
from .._core.operation import Operation, Region, Source, Task
from .._tables import edits
from ..plan import Argmax, Plan, Resample, Select
from .resize.request import Request, working_type

_MOST_AXES = 3


def class_axis_of(request: Request, axes: Any, given: Any) -> int:
    rank = len(request.shape)
    others = [axis for axis in range(rank) if axis not in [resized.index for resized in request.axes]]
    if request.source_dtype not in ITEM_SIZES:
        raise TypeError(f"x has type {request.source_dtype}, but scores are real numbers")
    if request.axis_count > _MOST_AXES:
        raise ValueError(f"{request.axis_count} axes would be resized: resize_argmax takes at most {_MOST_AXES}")
    if given is None and isinstance(axes, str) and "C" in axes.upper():
        given = request.channel_axis
    elif given is None and len(others) != 1:
        raise ValueError(f'x has {len(others)} axes that are not resized: give class_axis=, or a layout such as "NCHW"')
    try:
        axis = others[0] if given is None else operator.index(given)
    except TypeError:
        raise TypeError(f"class_axis={given!r} must be an integer") from None
    if not -rank <= axis < rank or axis % rank not in others:
        raise ValueError(f"class_axis={given} must be one of the axes that are not resized, {others}")
    if not 0 < request.shape[axis] <= INTEGERS["int32"][1]:
        raise ValueError(f"x has {request.shape[axis]} classes: it needs from 1 to {INTEGERS['int32'][1]}")
    return axis % rank


def index_type(classes: int, requested: Any) -> str:
    name = np.min_scalar_type(classes - 1).name if requested is None else name_of(requested)
    if name not in INTEGERS or INTEGERS[name][1] < classes - 1:
        raise TypeError(f"{name} cannot hold the indices of {classes} classes: use an integer type that can")
    return name


class BestOf(NamedTuple):
    """The result of `scores` reduced along `axis`, which is left with a length of 1."""

    scores: Operation
    axis: int
    dtype: str

    def resolve(self, source: Source) -> _Task:
        task = self.scores.resolve(source)
        return _Task(task, self.axis, (*task.shape[: self.axis], 1, *task.shape[self.axis + 1 :]), self.dtype)


class _Task(NamedTuple):
    scores: Task
    axis: int
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[Region, Plan]:
        region, plan = self.scores.plan()
        if isinstance(plan, Select):
            dtype, working = self.scores.dtype, working_type(self.scores.dtype, self.scores.dtype)
            copies = tuple(edits.as_passes(plan.indices, working))
            plan = Resample(plan.source_shape, plan.shape, dtype, dtype, working, copies)
        assert isinstance(plan, Resample)
        return region, Argmax(plan.source_shape, self.shape, self.dtype, self.axis, plan)
