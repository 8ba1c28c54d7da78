"""The derivatives of a warp: its transpose, which gives the source's gradient, and the gradient of its positions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from ..._core.dtypes import FLOATS, ITEM_SIZES
from ..._core.operation import Part, Step, Task, WholeTask, Window
from ..._core.source import Source
from ...plan import Warp
from ..operands import memory_of
from ..resize.request import working_type
from .sampling import SamplingTask


def source_of(gradient: Source, shape: tuple[int, ...], dtype: str) -> Source:
    order = gradient.order if len(shape) == len(gradient.order) else tuple(range(len(shape)))
    return Source(tuple(shape), dtype, ITEM_SIZES[dtype], order, False, gradient.location)


def check_linear(task: SamplingTask, name: str) -> None:
    """Refuses a warp that has no derivative here in the argument `name`."""
    kernel = task.options.filter
    for given, is_refused in (
        (f"a result of type {task.dtype}", task.dtype not in FLOATS),
        ("alpha='straight'", task.warp.alpha == "straight"),
        ("a missing value as nodata or fill", task.misses_outside),
        (f"method={kernel.method!r}", kernel.prefilters or (name != "x" and kernel.taps > 4)),
    ):
        if is_refused:
            raise ValueError(f"{name} requires a gradient, but {given} has none: change that, or pass {name}.detach()")


@dataclass
class Derivative(Task):
    """The task of a `Warp` whose mode is "transposed" or "position_gradient"."""

    #: The task of the warp itself, and its last step.
    forward: Task
    sampling: SamplingTask
    given_dtype: str
    shape: tuple[int, ...]
    dtype: str
    dropped: tuple[int, ...]

    @classmethod
    def of(cls, forward: Task, task: SamplingTask, given: str) -> Derivative:
        if task.warp.mode == "transposed":
            added = len(task.shape) - len(task.source.shape)
            shape, dtype = (1,) * added + task.source.shape, working_type(given, task.source.dtype)
            return cls(forward, task, given, shape, dtype, (0,) * added)
        kept = {line.axis for line in task.lines} | ({0} if forward.stack else set())
        shape = (len(task.lines), *[m if axis in kept else 1 for axis, m in enumerate(task.shape)])
        return cls(forward, task, given, shape, task.working, ())

    def adjoint(self) -> Any:
        if self.sampling.warp.mode != "transposed":
            raise ValueError("the gradient of a warp's map cannot be differentiated again: detach the map")
        return self.sampling.warp._replace(mode="sum", original=None, fill=0, dtype=self.given_dtype)

    def part(self, window: Window | None, *operands: Any) -> Part:
        is_transposed = self.sampling.warp.mode == "transposed"
        maps = operands if is_transposed else operands[:-1]
        (step,) = cast(list[Step], self.forward.part(None, *maps)[1])
        last = () if is_transposed else (memory_of(operands[-1]),)
        bound = _Bound(step.operation, self.sampling.source, self.shape, self.dtype)
        return None, [Step(bound, None, None, (*step.operands, *last))]


class _Bound(NamedTuple):
    """The last step of a derivative. It turns the warp's own plan around."""

    sampling: Any
    source: Source
    shape: tuple[int, ...]
    dtype: str

    def resolve(self, given: Source) -> Task:
        return WholeTask(self.shape, self.dtype, lambda: (None, self._plan(given.dtype)))

    def _plan(self, given_dtype: str) -> Warp:
        plan: Warp = self.sampling.with_options(dtype=self.dtype).resolve(self.source).part(None)[1]
        plan.working, plan.mode = self.dtype, self.sampling.warp.mode
        if plan.mode == "transposed":
            plan.source_shape, plan.shape, plan.source_dtype = plan.shape, self.shape, given_dtype
            plan.fill = bytes(len(plan.fill) // self.source.item_size * ITEM_SIZES[self.dtype])
            return plan
        plan.source_shape, plan.shape = (1, *plan.source_shape), self.shape
        plan.axes = tuple(replace(line, axis=line.axis + 1) for line in plan.axes)
        plan.channel_axis, plan.stack_axis = (
            axis if axis is None else axis + 1 for axis in (plan.channel_axis, plan.stack_axis)
        )
        return plan
