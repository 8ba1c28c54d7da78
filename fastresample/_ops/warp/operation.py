"""`warp`, `remap` and their forms for labels. The map is an operand, and its values decide which steps a call takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ... import _arrays
from ..._core.dtypes import FLOATS, INTEGERS
from ..._core.frozen import frozen, refuse_gradient
from ..._core.layout import subarray
from ..._core.operation import (
    AxisMap,
    Mixing,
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
from ..operands import memory_of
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
    #: These are for the drop-ins, and are as `plan.Warp` has them.
    beyond: str | None = None
    has_horizon: bool = True
    rounding: str = "even"
    #: If this is set, positions have their last axis first, as torch's do. From -1 to 1 they span the outer samples'
    #: centres if it is true, and their outer edges if it is false.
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
        own = [each[k] if len(each.shape) > rank else each for each, rank in zip(operands, ranks, strict=False)]
        return self._replace(entries=None), tuple(own)

    def resolve(self, given: Source) -> Task:
        if self.antialias not in (None, False, True):
            raise TypeError(f"antialias={self.antialias!r} must be True or False")
        source = given if self.original is None else gradient.source_of(given, *self.original)
        kernel = Filter(*self.method) if isinstance(self.method, tuple) else filter_of(self.method)
        if self.mode == "vote" and kernel.taps > 2:
            raise hints.unknown_method(self.method, ("nearest", "linear"), " for labels")
        warp, stack, is_matrix = self, None, self.map == "matrix"
        if self.entries is not None:
            stack = stack_of(self.entries, source.shape, self.axes, self.rank, "maps", self.size is None)
            warp = self._replace(axes=stack.axes)
        antialias = kernel.taps > 1 and bool(is_matrix if self.antialias is None else self.antialias)
        task = Sampling(warp, kernel, antialias, stack, "affine" if is_matrix else self.map).resolve(source)
        mixing: Mixing = "copy" if kernel.taps == 1 else "vote" if self.mode == "vote" else "sum"
        whole = _Task(warp, task, task.shape, task.dtype, stack, mixing)
        return whole if self.mode in ("sum", "vote") else gradient.Derivative.of(whole, task, given.dtype)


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
    mixing: Mixing

    def grid(self) -> list[AxisMap]:
        task = self.sampling
        roles: dict[Any, Any] = {line.axis: "warped" for line in task.lines}
        if self.operation.alpha or len(task.fill) > 1:
            roles[task.channel_axis] = "coupled"
        if self.stack and self.stack.sources != "own":
            roles[0] = "warped"
        return [AxisMap(roles.get(axis, "kept")) for axis in range(len(self.shape))]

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
        fill = value if self.operation.fill is None else self.operation.fill
        return self.operation._replace(border=borders, fill=fill)

    def adjoint(self) -> Operation:
        task = self.sampling
        gradient.check_linear(task, "x")
        return self.operation._replace(mode="transposed", original=(task.source.shape, task.source.dtype))

    def part(self, window: Window | None, *operands: Any) -> Part:
        task, first = self.sampling, operands[0]
        if self.stack is None:
            return None, [self._single(window, *operands)]
        (start, stop), *rest = window or whole_window(self.shape)
        is_matrix = self.operation.map == "matrix"
        if isinstance(first, list):
            first = np.array([first] * self.shape[0])
        # These entries are calls of their own, since they take other steps or read parts that lie far apart.
        is_alone = task.options.filter.prefilters or (task.source.location == "storage" and self.stack.sources != "own")
        are_alone = np.full(stop - start, is_alone)
        if is_matrix and not is_alone:
            matrices, are_alone = self._sorted(first[start:stop])
        steps, done, fields, rank = [], start, operands[is_matrix:], self.operation.rank
        for k in [*(start + np.flatnonzero(are_alone)).tolist(), stop]:
            if done < k:
                part = None if window is None and k - done == self.shape[0] else ((done, k), *rest)
                place, own = slice(done - start, k - start), [_entries(each, slice(done, k), rank) for each in fields]
                step = self._together(part, *([matrices[place]] if is_matrix else []), *own)
                steps.append(step._replace(place=(place,) if part else None))
            if k < stop:
                own = ([first[k].tolist()] if is_matrix else []) + [_entries(each, k, rank) for each in fields]
                steps.append(self.stack.step(self.operation._replace(entries=None), k, window, task.source, *own))
            done = k + 1
        return None, steps

    def _sorted(self, stack: Any) -> tuple[Any, Any]:
        """The matrices as `_single` would pass them on, and which of them need more than the sampling of a stack."""
        warp, task, stack, are_affine = self.operation, self.sampling, stack.copy(), maps.are_affine(stack)
        for k in np.flatnonzero(~are_affine) if warp.has_horizon else ():
            stack[k] = maps.facing(stack[k].tolist(), *task.lines)
        if warp.is_displaced or task.options.filter.taps == 1 or warp.mode not in ("sum", "vote"):
            return stack, np.zeros(len(stack), bool)
        linear, are_whole = stack[:, :-1, :-1], are_affine & maps.are_whole(stack)
        steps = np.diagonal(linear, 0, 1, 2)
        are_resizes = (np.count_nonzero(linear, (1, 2)) == warp.rank) & (steps > 0).all(1) & (steps > 1).any(1)
        stack[are_whole] = stack[are_whole].round()
        # A filter gives a sample as it is, unless there are stages or the sums cannot hold it.
        is_exact = not (warp.alpha or task.misses_outside or task.source.dtype.endswith("int64"))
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
            matrix, options = maps.facing(matrix, *task.lines), options._replace(map="perspective")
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


def _reversed(field: Any) -> Any:
    """A view with the coordinates in the opposite order."""
    if isinstance(field, np.ndarray):
        return field[..., ::-1]
    *strides, step = field.strides
    return replace(field, address=field.address + (field.shape[-1] - 1) * step, strides=(*strides, -step))


def _entries(field: Any, index: slice | int, rank: int) -> Any:
    """Some entries of a stack of fields, or one. A field that is no stack serves them all."""
    return field if len(field.shape) == rank + 1 else subarray(memory_of(field), (index,))


def _sampled(
    task: SamplingTask, options: Sampling, window: Window | None, operands: Operands, resizes: list[Any]
) -> Step:
    """The step that samples the source of `task` once it has been through the `resizes`."""
    source, operands = task.source, tuple(map(memory_of, operands))
    if task.warp.normalised is not None:
        operands = (_reversed(operands[0]),)
    if window is not None and options.map not in ("affine", "perspective"):
        halo, first = int(options.antialias), operands[0]
        spans = [(max(window[line.axis][0] - halo, 0), min(window[line.axis][1] + halo, line.m)) for line in task.lines]
        operands = (subarray(first, region_of((*whole_window(first.shape[: -task.warp.rank - 1]), *spans))),)
    if source.location != "storage" and not options.filter.prefilters:
        return Step(options, window, None, operands)
    added = len(task.shape) - len(source.shape)
    axes, size = zip(*[(line.axis - added, line.m) for line in task.lines], strict=True)
    options = options.with_options(size=size, dtype=task.dtype, axes=task.warp.axes or axes)
    for resize in resizes:
        source = source.after(resize.resolve(source))
    if options.filter.prefilters:
        options, resize = stages.coefficients(options.resolve(source))
        resizes, source = [*resizes, resize], source.after(resize.resolve(source))
    if all(isinstance(operand, np.ndarray) for operand in operands):
        options = options._replace(reads=maps.reads_of(options.resolve(source).cropped(window), operands))
    return Step(options, window, None, operands, stages=tuple(resizes))
