"""Complex items, in any kind of array. A weighted sum acts on the real and the imaginary parts separately."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import COMPONENTS, name_of
from .._core.frozen import freeze
from .._core.operation import AxisMap, Mixing, Operation, Part, Stack, Step, Task, Window, replaced
from .._core.source import Source

_COMPLEX = {real: name for name, real in COMPONENTS.items()}


def by_component(operation: Any) -> Operation:
    return _ByComponent(type(operation), operation, operation.dtype)


class _ByComponent(NamedTuple):
    #: The class is part of the cache key, since operations of two classes may be equal as tuples.
    kind: type
    operation: Any
    dtype: Any

    def resolve(self, source: Source) -> Task:
        operation, name = self.operation, source.dtype if self.dtype is None else name_of(self.dtype)
        if name not in COMPONENTS:
            raise TypeError(f"x is complex, but the result would be {name}: give x.real or abs(x), or a complex type")
        nodata = getattr(operation, "nodata", None)
        # Only a masked array's sentinel, which is complex, marks both parts of an item as missing.
        is_refused = {"nodata": nodata is not None and not isinstance(nodata, complex)}
        for option in ("nodata", "alpha", "linear_light"):
            if is_refused.get(option, getattr(operation, option, None)):
                raise TypeError(f"x is complex, so it cannot have {option}=: drop that, or mask the missing samples")
        real = replaced(operation, dtype=None if self.dtype is None else COMPONENTS[name])
        fill = getattr(real, "fill", None)
        parts = tuple(
            replaced(real, fill=fill and freeze(take(fill)), nodata=nodata and take(nodata))
            for take in (np.real, np.imag)
        )
        task = parts[0].resolve(source.of_components())
        if task.dtype not in _COMPLEX:
            raise TypeError(f"x has type {source.dtype}, but scores are real numbers: give abs(x) or x.real")
        return _Task(operation, parts, task, task.shape, _COMPLEX[task.dtype], task.stack, task.mixing)


@dataclass
class _Task(Task):
    operation: Any
    parts: tuple[Any, ...]
    real: Task
    shape: tuple[int, ...]
    dtype: str
    stack: Stack | None
    mixing: Mixing

    def part(self, window: Window | None, *operands: Any) -> Part:
        return None, [Step(part, window, None, operands, component=k) for k, part in enumerate(self.parts)]

    def grid(self) -> list[AxisMap]:
        return self.real.grid()

    def with_nodata(self, value: Any) -> Operation:
        self.real.with_nodata(value.real)
        return replaced(self.operation, nodata=value)  # type: ignore[no-any-return]

    def adjoint(self) -> Operation | None:
        """The weights are real, so the adjoint needs no conjugate."""
        adjoint = self.real.adjoint()
        return adjoint and replaced(adjoint, dtype=_COMPLEX.get(adjoint.dtype))
