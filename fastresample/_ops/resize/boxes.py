"""A resize with a stack of boxes, which are its operand."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._core.dtypes import ITEM_SIZES, name_of
from ..._core.frozen import freeze, frozen, refuse_gradient
from ..._core.operation import AxisMap, Entries, Mixing, Operation, Part, Stack, Step, Task, Window
from ..._core.source import Source
from ..operands import as_array
from ..stacks import COUPLED_ENTRIES, stack_of
from .resolving import each_box


def is_stack(box: Any) -> bool:
    """Whether `box` has three axes. An empty list is a stack of no boxes."""
    for depth in range(3):
        if not isinstance(box, (list, tuple)):
            return bool(getattr(box, "ndim", 0) + depth == 3)
        if not box:
            return depth == 0
        box = box[0]
    return True


class WithBoxes:
    """The methods of such an operation. Its field `box` holds the number of boxes, and the axes that each has."""

    #: The class of one entry's operation, which has the same fields.
    single: Any

    def parse(self: Any, boxes: Any) -> tuple[Any, tuple[Any, ...]]:
        refuse_gradient("box", boxes)
        options, boxes = frozen(self._replace(box=None)), as_array("box", boxes, "give an (N, k, 2) array")
        shape = tuple(map(int, boxes.shape)) if boxes.ndim == 3 else (0, len(options.size or "HW"), 2)
        if shape[2] != 2 or name_of(boxes.dtype) not in ITEM_SIZES:
            raise ValueError(f"box has shape {shape} and type {boxes.dtype}: give (N, k, 2) starts and stops")
        return options._replace(box=shape[:2]), (boxes,)

    def bind(self, x: Any, operands: tuple[Any, ...], *run_args: Any) -> tuple[Any, tuple[Any, ...]]:
        return self, (operands[0] if isinstance(operands[0], list) else operands[0].tolist(),)

    def entry(self: Any, k: int, boxes: Any) -> tuple[Any, tuple[Any, ...]]:
        return self.single(*self._replace(box=freeze(boxes[k]))), ()

    def resolve(self: Any, source: Source) -> Task:
        count, rank = self.box
        stack = stack_of(count, source.shape, self.axes, rank, "boxes")._replace(has_adjoint=False)
        source = source.with_shape((1, *source.shape[1:])) if stack.sources == "own" else source
        whole = self.single(*self._replace(axes=stack.axes, box=((0, 1),) * rank)).resolve(source)
        if stack.sources == "own" and count > 1 and isinstance(stack.axes, str) and whole.grid()[0].role == "coupled":
            raise ValueError(COUPLED_ENTRIES)
        mixing: Mixing = "copy" if whole.copies else "vote" if "vote" in whole.convention.options else "sum"
        return _Task(self, whole, stack.shape_of(count, whole.shape), whole.dtype, stack, mixing)


@dataclass
class _Task(Task):
    operation: Any
    #: The request of an entry, with a stand-in for its box.
    request: Any
    shape: tuple[int, ...]
    dtype: str
    stack: Stack
    mixing: Mixing

    def part(self, window: Window | None, *operands: Any) -> Part:
        (boxes,), request, operation = operands, self.request, self.operation._replace(axes=self.stack.axes)

        def step(k: int) -> Step:
            return self.stack.step(operation.entry(k, boxes)[0], k, window, request.source)

        if window is not None:
            return None, list(map(step, range(*window[0])))
        return None, Entries(each_box(request.options, request.source, boxes, self.stack.sources, step))

    def grid(self) -> list[AxisMap]:
        """The entries have no origin or step in common."""
        maps = [AxisMap("warped") if axis.role == "resampled" else axis for axis in self.request.grid()]
        return maps if self.stack.sources == "own" else [AxisMap("warped"), *maps[self.stack.sources == "shared" :]]

    def with_nodata(self, value: Any) -> Operation:
        self.request.with_nodata(value)
        return self.operation._replace(nodata=value)  # type: ignore[no-any-return]
