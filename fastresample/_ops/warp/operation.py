"""`warp`, `remap` and their forms for labels. The map is an operand, and its values decide which steps a call takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import _arrays
from ..._core.dtypes import FLOATS, INTEGERS
from ..._core.frozen import frozen, refuse_gradient
from ..._core.layout import subarray
from ..._core.operation import (
    AxisMap,
    Operation,
    Part,
    Stack,
    Step,
    Task,
    Window,
    public_operation,
    region_of,
    whole_window,
)
from ..._core.source import Source
from ..._run.executor import run
from .. import hints
from ..resize.options import Resize
from ..stacks import stack_of
from . import gradient, maps, stages
from .sampling import NEAREST, Filter, Sampling, SamplingTask, filter_of

Operands = tuple[Any, ...]


@public_operation("warp")
class Warp(NamedTuple):
    """Its operands are a matrix or positions, and then any displacement."""

    size: Any = None
    axes: Any = None
    border: Any = "constant"
    fill: Any = None
    window: Any = None
    alpha: Any = None
    dtype: Any = None
    #: A name, or the fields of a drop-in's own `Filter`.
    method: Any = "linear"
    antialias: Any = None
    nodata: Any = None
    min_valid: Any = 0.5
    #: "matrix" or "positions". Once the positions are bound, it is their type.
    map: str = "matrix"
    #: As in `plan.Warp`. For the position gradient, the last operand is the gradient of the result.
    mode: str = "sum"
    #: These follow from the operands: how many axes are warped, how many maps a stack has, and if one is displaced.
    rank: int = 2
    entries: int | None = None
    is_displaced: bool = False
    #: These are for the drop-ins, as `Sampling` has them.
    beyond: str | None = None
    has_horizon: bool = True
    rounding: str = "even"
    normalised: bool | None = None
    #: The transposed warp is given a gradient, so this has the shape and the type of the warp's own source.
    original: Any = None

    def parse(self, operand: Any, *rest: Any) -> tuple[Warp, Operands]:
        options = frozen(self)
        if self.map != "matrix":
            operand, shape, entries = _checked_field("positions", operand, None)
            return options._replace(size=shape[:-1], rank=shape[-1], entries=entries), (operand, *rest)
        operand, rank, entries = maps.checked(operand)
        if is_displaced := len(rest) > (self.mode == "position_gradient"):
            field, _, count = _checked_field("displacement", rest[0], rank)
            if None not in (count, entries) and count != entries:
                raise ValueError(
                    f"there are {entries} matrices but {count} displacements: give as many, or one with no first axis"
                )
            rest, entries = (field, *rest[1:]), entries if count is None else count
        if (rank, entries, is_displaced) != (self.rank, self.entries, self.is_displaced):
            options = options._replace(rank=rank, entries=entries, is_displaced=is_displaced)
        return options, (operand, *rest)

    def bind(self, x: _arrays.Array, operands: Operands, *run_args: Any) -> tuple[Warp, Operands]:
        first, *rest = operands
        refuse_gradient("matrix" if self.map == "matrix" else "positions", first)
        rest = [_bound_field("displacement", field, x, run_args)[0] for field in rest]
        if self.map != "matrix":
            positions, name = _bound_field("positions", first, x, run_args)
            return self._replace(map=name), (positions, *rest)
        if isinstance(first, list):
            return self, (first, *rest)
        return self, (maps.square(first.tolist()) if first.ndim == 2 else maps.square_stack(first), *rest)

    def entry(self, k: int, *operands: Any) -> tuple[Warp, Operands]:
        ranks = 2 if self.map == "matrix" else self.rank + 1, self.rank + 1
        own = [each[k] if _rank_of(each) > rank else each for each, rank in zip(operands, ranks, strict=False)]
        return self._replace(entries=None), tuple(own)

    def resolve(self, given: Source) -> Task:
        if self.antialias not in (None, False, True):
            raise TypeError(f"antialias={self.antialias!r} must be True or False")
        source = given if self.original is None else gradient.source_of(given, *self.original)
        kernel = Filter(*self.method) if isinstance(self.method, tuple) else filter_of(self.method)
        if self.mode == "vote" and kernel.taps > 2:
            raise hints.unknown_method(self.method, ("nearest", "linear"), " for labels")
        stack, axes, is_matrix = None, self.axes, self.map == "matrix"
        if self.entries is not None:
            stack = stack_of(self.entries, source.shape, axes, self.rank, "maps", self.size is None)
            axes = stack.axes
        antialias = kernel.taps > 1 and bool(is_matrix if self.antialias is None else self.antialias)
        options = Sampling(
            self.size, axes, self.border, self.fill, self.window, self.alpha, self.dtype, self.nodata, self.min_valid,
            kernel, self.rank, antialias, stack and (self.entries or 0, stack), "affine" if is_matrix else self.map,
            "vote" if self.mode == "vote" else "sum", self.beyond, self.has_horizon, self.rounding, self.is_displaced,
            self.normalised,
        )  # fmt: skip
        task = options.resolve(source)
        whole = _Task(self, task, task.shape, task.dtype, stack)
        return whole if self.mode in ("sum", "vote") else gradient.Derivative.of(whole, task, self, given.dtype)


def _rank_of(operand: Any) -> int:
    return 2 if isinstance(operand, list) else len(operand.shape)


def _checked_field(name: str, field: Any, rank: int | None) -> tuple[Any, tuple[int, ...], int | None]:
    """The field, the shape of one entry of it, and how many entries it has if it is a stack."""
    if not hasattr(field, "shape"):
        refuse_gradient(name, field)
        # A DLPack array on a device has a shape only while it is wrapped.
        field = _arrays.wrap(field)
        field = field.value if field.device == "cpu" else field
    shape = tuple(field.shape)
    axes = int(shape[-1]) if shape else 0
    if axes not in ((2, 3) if rank is None else (rank,)) or len(shape) - axes not in (1, 2):
        lengths = (
            "(height, width, 2) or (depth, height, width, 3)" if rank is None else f"{rank} lengths and then {rank}"
        )
        raise ValueError(f"{name} has shape {shape}: give {lengths}, or a stack of those")
    if rank is not None and 0 in shape[-axes - 1 :]:
        raise ValueError(f"{name} has shape {shape}: it needs at least one offset on each axis")
    return field, (*shape[-axes - 1 : -1], axes), shape[0] if len(shape) > axes + 1 else None


def _bound_field(name: str, given: Any, x: _arrays.Array, run_args: tuple[Any, ...]) -> tuple[Any, str]:
    """The field as native float32 or float64, and which of those."""
    refuse_gradient(name, given)
    field = given if isinstance(given, _arrays.Array) else _arrays.wrap(given)
    if field.dtype not in (*FLOATS, *INTEGERS):
        raise TypeError(f"{name} has type {field.dtype}: give real numbers")
    if (field.device, field.ordinal) != (x.device, x.ordinal):
        raise ValueError(f"{name} is on {field.device} and x on {x.device}: move one")
    dtype = "float32" if field.dtype in FLOATS[:3] else "float64"
    field = _arrays.wrap(np.asarray(field.value)) if field.lazy else field
    is_native = x.device != "cpu" or np.asarray(field.view(None)).dtype.isnative
    if 0 not in field.shape and (field.dtype != dtype or not is_native):
        field = _arrays.wrap(run(Resize(field.shape[:1], axes=0, dtype=dtype), field, None, *run_args))
    # A view of a device's memory would not keep it alive.
    return field.view(None) if x.device == "cpu" else field, dtype


@dataclass
class _Task(Task):
    operation: Warp
    sampling: SamplingTask
    shape: tuple[int, ...]
    dtype: str
    stack: Stack | None

    def grid(self) -> list[AxisMap]:
        return self.sampling.grid()

    @property
    def mixing(self) -> Literal["copy", "vote", "sum"]:
        options = self.sampling.options
        return "copy" if options.filter.taps == 1 else "vote" if options.mode == "vote" else "sum"

    def with_nodata(self, value: Any) -> Operation:
        operation = self.operation
        if self.mixing != "sum":
            return operation._replace(fill=value) if operation.fill is None else operation
        if operation.alpha:
            raise ValueError(f"alpha={operation.alpha!r} would mix in the masked samples: drop it, or fill them")
        if self.sampling.options.filter.prefilters:
            raise ValueError("a spline's prefilter would mix in the masked samples: use method='cubic'")
        return operation._replace(nodata=value)

    def with_missing_outside(self, value: Any) -> Operation:
        borders = tuple(None if line.border == "constant" else line.border for line in self.sampling.lines)
        return self.operation._replace(
            border=borders, fill=value if self.operation.fill is None else self.operation.fill
        )

    def adjoint(self) -> Operation:
        task = self.sampling
        gradient.check_linear(task, "x")
        return self.operation._replace(
            mode="transposed", axes=task.options.axes, original=(task.source.shape, task.source.dtype)
        )

    def part(self, window: Window | None, *operands: Any) -> Part:
        task, first = self.sampling, operands[0]
        if self.stack is None:
            return None, [self._single(window, *operands)]
        (start, stop), *rest = window or whole_window(self.shape)
        is_matrix = self.operation.map == "matrix"
        if is_matrix and isinstance(first, list):
            first = np.array([first] * self.shape[0])
        # These entries are calls of their own, since they take other steps or read parts that lie far apart.
        is_alone = task.options.filter.prefilters or (task.source.location == "storage" and self.stack.sources != "own")
        are_alone = np.full(stop - start, is_alone)
        if is_matrix and not is_alone:
            first, are_alone = self._sorted(first[start:stop])
        steps, done = [], start
        for k in [*(start + np.flatnonzero(are_alone)).tolist(), stop]:
            if done < k:
                part = None if window is None and k - done == self.shape[0] else ((done, k), *rest)
                own = [_entries(each, done, k, task.options.rank) for each in operands[is_matrix:]]
                if is_matrix:
                    own.insert(0, first[done - start : k - start])
                step = self._together(part, *own)
                steps.append(step._replace(place=(slice(done - start, k - start),) if part else None))
            if k < stop:
                steps.append(self._alone(k, k - start, window and tuple(rest), operands))
            done = k + 1
        return None, steps

    def _alone(self, k: int, place: int, window: Window | None, operands: Operands) -> Step:
        assert self.stack
        sources, rank = self.stack.sources, self.sampling.options.rank
        single = self.operation._replace(axes=self.stack.axes, entries=None)
        is_matrix = single.map == "matrix"
        own = [_entries(each, k, None, rank) for each in operands[is_matrix:]]
        if is_matrix:
            own.insert(0, operands[0] if isinstance(operands[0], list) else operands[0][k].tolist())
        if sources == "added":
            return Step(single, window, (place,), tuple(own))
        region = region_of(((k, k + 1), *whole_window(self.sampling.source.shape[1:]))) if sources == "own" else None
        return Step(single, window and ((0, 1), *window), (slice(place, place + 1),), tuple(own), region)

    def _sorted(self, stack: Any) -> tuple[Any, Any]:
        """The matrices as `_single` would pass them on, and which of them need more than the sampling of a stack."""
        task, stack, are_affine = self.sampling, stack.copy(), maps.are_affine(stack)
        lengths, size = zip(*[(line.n, line.m) for line in task.lines], strict=True)
        for k in np.flatnonzero(~are_affine) if task.options.has_horizon else ():
            stack[k] = maps.facing(stack[k].tolist(), lengths, size)
        if task.options.is_displaced or task.options.filter.taps == 1 or self.operation.mode not in ("sum", "vote"):
            return stack, np.zeros(len(stack), bool)
        linear, are_whole = stack[:, :-1, :-1], are_affine & maps.are_whole(stack)
        steps = np.diagonal(linear, 0, 1, 2)
        are_resizes = (np.count_nonzero(linear, (1, 2)) == len(size)) & (steps > 0).all(1) & (steps > 1).any(1)
        stack[are_whole] = stack[are_whole].round()
        # A filter gives a sample as it is, unless there are stages or the sums cannot hold it.
        is_exact = not (task.options.alpha or task.misses_outside or task.source.dtype.endswith("int64"))
        return stack, are_affine & ((are_resizes & task.options.antialias) | (are_whole & (not is_exact)))

    def _together(self, window: Window | None, *operands: Any) -> Step:
        options = self.sampling.options
        if options.map == "affine" and not maps.are_affine(operands[0]).all():
            options = options._replace(map="perspective")
        return _sampled(self.sampling, options, window, operands, [])

    def _single(self, window: Window | None, matrix: Any, *rest: Any) -> Step:
        task, resizes = self.sampling, list[Operation]()
        options = task.options
        if options.map != "affine":
            return _sampled(task, options, window, (matrix, *rest), resizes)
        if not maps.is_affine(matrix):
            lengths, size = zip(*[(line.n, line.m) for line in task.lines], strict=True)
            matrix, options = maps.facing(matrix, lengths, size), options._replace(map="perspective")
            return _sampled(task, options, window, (np.array(matrix, float), *rest), resizes)
        is_plain = not rest and self.operation.mode in ("sum", "vote")
        if options.antialias and not maps.may_shrink(matrix):
            options = options._replace(antialias=False)
        if options.antialias and is_plain and (resize := stages.as_resize(task, matrix)):
            return Step(resize, window)
        if options.antialias and options.filter.prefilters:
            resizes, matrix = stages.blurring(task, matrix)
            options = options._replace(is_blurred=True)
        if is_plain and options.filter.taps > 1 and maps.is_whole(matrix):
            matrix = [[float(round(value)) for value in row] for row in matrix]
            if options.filter.interpolates and not options.antialias:
                options = options._replace(filter=NEAREST)
        return _sampled(task, options, window, (np.array(matrix, float), *rest), resizes)


def _memory_of(field: Any) -> Any:
    return field.view(None) if isinstance(field, _arrays.Array) else field


def _reversed(field: Any) -> Any:
    """A view with the coordinates in the opposite order."""
    if isinstance(field, np.ndarray):
        return field[..., ::-1]
    *strides, step = field.strides
    return replace(field, address=field.address + (field.shape[-1] - 1) * step, strides=(*strides, -step))


def _entries(field: Any, start: int, stop: int | None, rank: int) -> Any:
    """Some entries of a stack of fields, or with no `stop` one entry. A field that is no stack serves them all."""
    if len(field.shape) == rank + 1:
        return field
    return subarray(_memory_of(field), (start if stop is None else slice(start, stop),))


def _sampled(
    task: SamplingTask, options: Sampling, window: Window | None, operands: Operands, resizes: list[Any]
) -> Step:
    """The step that samples the source of `task` once it has been through the `resizes`."""
    source, operands = task.source, tuple(map(_memory_of, operands))
    if options.normalised is not None:
        operands = (_reversed(operands[0]),)
    if window is not None and options.map not in ("affine", "perspective"):
        halo, first = int(options.antialias), operands[0]
        spans = [(max(window[line.axis][0] - halo, 0), min(window[line.axis][1] + halo, line.m)) for line in task.lines]
        operands = (subarray(first, region_of((*whole_window(first.shape[: -options.rank - 1]), *spans))),)
    if source.location != "storage" and not options.filter.prefilters:
        return Step(options, window, None, operands)
    added = len(task.shape) - len(source.shape)
    axes, size = zip(*[(line.axis - added, line.m) for line in task.lines], strict=True)
    options = options._replace(size=size, dtype=task.dtype, axes=options.axes or axes)
    for resize in resizes:
        source = source.after(resize.resolve(source))
    if options.filter.prefilters:
        options, resize = stages.coefficients(options.resolve(source))
        resizes, source = [*resizes, resize], source.after(resize.resolve(source))
    if all(isinstance(operand, np.ndarray) for operand in operands):
        options = options._replace(reads=maps.reads_of(options.resolve(source).cropped(window), operands))
    return Step(options, window, None, operands, stages=tuple(resizes))
