"""Operations, tasks and steps: the types that the API, the array handlers and the executor share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from ..plan import Plan
from .source import Source

#: A part of an array, or None for all of it.
Region = tuple[slice, ...] | None
#: The start and the stop of a result's outputs on every axis. Unlike slices, they can be hashed.
Window = tuple[tuple[int, int], ...]
#: Whether an output is a copy of one sample, a vote among several, or their weighted sum.
Mixing = Literal["copy", "vote", "sum"]

_Class = TypeVar("_Class", bound=type)

#: The operations that torch may see. Saved torch programs hold these names, and the names of the operations' fields.
OPERATIONS: dict[str, Any] = {}


class Operation(Protocol):
    """A call's arguments apart from its arrays, as a named tuple. Equal operations share a cached job.

    The array handlers adjust any of its fields that are named like the options of `resize`. An operation that takes
    operands, such as a matrix, has two more methods, each of which returns an operation and its operands:

    - ``parse(*operands)`` freezes the fields, and checks the operands without reading a tensor's values;
    - ``bind(x, operands, threads, backend)`` puts the operands in the form that its task and its job take.

    If its task is a stack, ``entry(k, *operands)`` returns the single call that makes entry k.
    """

    @property
    def dtype(self) -> Any:
        """The result type that the caller asked for, or None."""

    def resolve(self, source: Source) -> Task:
        """Checks the arguments against one source."""

    def __hash__(self) -> int: ...


def public_operation(name: str) -> Callable[[_Class], _Class]:
    """Gives a class of operations the name that torch's operator and dask's tasks have."""

    def register(kind: _Class) -> _Class:
        OPERATIONS[name], kind.operator_name = kind, name  # type: ignore[attr-defined]
        return kind

    return register


def replaced(operation: Any, **changes: Any) -> Any:
    """A copy of `operation` with the changes applied. A change to a field that it lacks is ignored."""
    return operation._replace(**{name: value for name, value in changes.items() if name in operation._fields})


class AxisMap(NamedTuple):
    """What an operation does to one axis.

    Output ``i`` covers ``origin + [i, i + 1] * step``, where sample k covers k to k + 1. A "coupled" axis is kept but
    cannot be split, like the channels of an image with alpha. A "warped" axis has no origin or step. A "dropped" axis
    has a length of 1 in the task, and is left out of the caller's result.
    """

    role: Literal["kept", "coupled", "resampled", "warped", "dropped"] = "kept"
    origin: float = 0.0
    step: float = 1.0


class PaddedRegion(NamedTuple):
    """A region that may leave the source on the axes whose border is "wrap" or "constant"."""

    region: tuple[slice, ...]
    borders: dict[int, str]
    #: This is one value, one for each entry of `channel_axis`, or empty if no border is constant.
    fill: tuple[Any, ...]
    channel_axis: int | None


class Step(NamedTuple):
    """One call in a compound plan. It writes the outputs `window` of `operation` to `place` in the result."""

    #: None means the operation that the plan belongs to.
    operation: Operation | None
    window: Window | None
    place: tuple[slice | int, ...] | None = None
    operands: tuple[Any, ...] = ()
    #: The step treats this region as its whole source.
    region: Region = None
    #: These operations are applied to the source first. Only the samples that the step reads are computed.
    stages: tuple[Operation, ...] = ()
    #: 0 for the real parts of a complex source and result, and 1 for the imaginary parts.
    component: int | None = None


class Entries(NamedTuple):
    """The plan of a stack whose entries differ in geometry. They are planned as they are needed, and never cached."""

    #: Each is a step, or else a region of the source, its plan, and the index of its place in the result.
    each: Iterable[Step | tuple[Region, Plan, Any]]


Part = tuple[Region | PaddedRegion, Plan | list[Step] | Entries]


class Stack(NamedTuple):
    """How a stack of boxes or maps, whose results lie along the result's first axis, meets the source."""

    #: Each entry has its "own" slice of the source's first axis, or they have a "shared" one of length 1. If that axis
    #: is resampled, all entries read the whole source, and the result's first axis is "added".
    sources: Literal["own", "shared", "added"]
    #: The `axes` option of one entry's call.
    axes: Any
    #: Whether the stack has an adjoint as a whole, or only entry by entry.
    has_adjoint: bool = True

    def shape_of(self, count: int, entry: tuple[int, ...]) -> tuple[int, ...]:
        return (count, *entry[self.sources != "added" :])

    def single_calls(self, operation: Any, count: int, operands: tuple[Any, ...]) -> list[tuple[Any, tuple[Any, ...]]]:
        """The parsed stack as a loop: each entry's operation and operands."""
        return [replaced(operation, axes=self.axes).entry(k, *operands) for k in range(count)]

    def step(self, single: Operation, k: int, window: Window | None, source: Source, *operands: Any) -> Step:
        """The step in which `single` makes entry k of the stack's `window`."""
        place = k - window[0][0] if window else k
        if self.sources == "added":
            return Step(single, window and window[1:], (place,), operands)
        region = region_of(((k, k + 1), *whole_window(source.shape[1:]))) if self.sources == "own" else None
        return Step(single, window and ((0, 1), *window[1:]), (slice(place, place + 1),), operands, region)


class Task:
    """An operation that has been checked against one source. No table is built yet."""

    #: The result has as many axes as the source, unless a stack adds one.
    shape: tuple[int, ...]
    dtype: str
    #: The axes whose role is "dropped".
    dropped: tuple[int, ...] = ()
    stack: Stack | None = None
    mixing: Mixing = "sum"

    def part(self, window: Window | None, *operands: Any) -> Part:
        """The region of the source that the outputs in `window` read, and the plan that turns that region into them.

        The plan may be a list of steps. Only such a plan may depend on the values of the `operands`.
        """
        raise NotImplementedError

    def grid(self) -> list[AxisMap]:
        return [AxisMap()] * len(self.shape)

    def with_missing_outside(self, value: Any) -> Operation | None:
        """For a source with no missing samples, the operation that marks what lies outside it with `value`, if any."""
        return None

    def with_nodata(self, value: Any) -> Operation:
        """The operation that gives no weight to samples that equal `value`. Raises ValueError if there is none."""
        raise ValueError("this function would mix in the masked samples: replace them first, as x.filled() does")

    def adjoint(self) -> Operation | None:
        """The operation that maps a gradient of the result to one of the source. Raises ValueError if there is none.

        It is None if the result holds indices, through which no gradient is expected.
        """
        raise ValueError("x requires a gradient, but this function has none: pass x.detach()")


@dataclass
class WholeTask(Task):
    """The task of a private operation that is never run on a window."""

    shape: tuple[int, ...]
    dtype: str
    plan: Callable[[], Part]

    def part(self, window: Window | None, *operands: Any) -> Part:
        return self.plan()


def whole_window(shape: tuple[int, ...]) -> Window:
    return tuple([(0, n) for n in shape])


def region_of(window: Window) -> tuple[slice, ...]:
    return tuple([slice(*span) for span in window])


def without_axes(array: Any, axes: tuple[int, ...]) -> Any:
    """A view of an array of any library without its `axes`, which have a length of 1."""
    return array[(*[0 if axis in axes else slice(None) for axis in range(array.ndim)], ...)] if axes else array
