"""`warp` and `remap`. The map is an operand, and its values decide which steps a call takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import _arrays
from ..._core.dtypes import FLOATS, INTEGERS
from ..._core.frozen import frozen
from ..._core.layout import subarray
from ..._core.operation import AxisMap, Operation, Part, Step, Task, Window, public_operation, region_of, whole_window
from ..._core.source import Source
from ..._run.executor import run
from ..axes import Default, is_ambiguous
from ..resize.options import Resize
from . import maps, stages
from .sampling import NEAREST, Filter, Sampling, SamplingTask, filter_of


@public_operation("warp")
class Warp(NamedTuple):
    size: Any = None
    axes: Any = None
    border: Any = "constant"
    fill: Any = 0
    window: Any = None
    alpha: Any = None
    dtype: Any = None
    #: A name, or a drop-in's own `Filter`.
    method: Any = "linear"
    antialias: Any = None
    #: "matrix" or "positions". Once the positions are bound, it is their type.
    map: str = "matrix"
    #: These two follow from the operand's shape: how many axes are warped, and how many matrices a stack has.
    rank: int = 2
    entries: int | None = None
    #: For the drop-ins, as `plan.Warp` has them.
    beyond: str | None = None
    has_horizon: bool = True
    rounding: str = "even"

    def parse(self, operand: Any) -> tuple[Warp, tuple[Any, ...]]:
        options = frozen(self)
        _arrays.refuse_gradient("matrix" if self.map == "matrix" else "positions", operand)
        if self.map == "matrix":
            operand, rank, entries = maps.checked(operand)
            is_known = (rank, entries) == (self.rank, self.entries)
            return options if is_known else options._replace(rank=rank, entries=entries), (operand,)
        shape = tuple((operand if hasattr(operand, "shape") else _arrays.wrap(operand)).shape)
        if len(shape) not in (3, 4) or shape[-1] != len(shape) - 1:
            raise ValueError(f"positions has shape {shape}: give (height, width, 2) or (depth, height, width, 3)")
        return options._replace(size=shape[:-1], rank=len(shape) - 1), (operand,)

    def bind(self, x: _arrays.Array, operands: tuple[Any, ...], *where: Any) -> tuple[Warp, tuple[Any, ...]]:
        """`where` is the threads and the backend."""
        if self.map == "matrix":
            rows = operands[0].tolist()
            return self, (maps.square(rows) if self.entries is None else list(map(maps.square, rows)),)
        positions = _arrays.wrap(operands[0])
        if positions.dtype not in (*FLOATS, *INTEGERS):
            raise TypeError(f"positions has type {positions.dtype}: give real numbers")
        if (positions.device, positions.ordinal) != (x.device, x.ordinal):
            raise ValueError(f"positions is on {positions.device} and x on {x.device}: move one")
        name = "float32" if positions.dtype in FLOATS[:3] else "float64"
        positions = _arrays.wrap(np.asarray(positions.value)) if positions.lazy else positions
        if positions.dtype != name or (x.device == "cpu" and not np.asarray(positions.view(None)).dtype.isnative):
            positions = _arrays.wrap(run(Resize(positions.shape[:1], axes=0, dtype=name), positions, None, *where))
        # A view of a device's memory would not keep it alive.
        return self._replace(map=name), (positions.view(None) if x.device == "cpu" else positions,)

    def resolve(self, source: Source) -> Task:
        if self.antialias not in (None, False, True):
            raise TypeError(f"antialias={self.antialias!r} must be True or False")
        axes, rank, shape = self.axes, self.rank, source.shape
        if self.entries is not None and axes in (None, Default.LEADING) and len(shape) in (rank + 1, rank + 2):
            if axes is None and is_ambiguous(shape[1:], rank, self.size is None):
                raise ValueError(f'x has shape {shape}, which may be channels-first: say axes="NCHW" or "NHWC"')
            axes = tuple(range(1, rank + 1))
        kernel = self.method if isinstance(self.method, Filter) else filter_of(self.method)
        map_type = "affine" if self.map == "matrix" else self.map
        options = Sampling(
            self.size, axes, self.border, self.fill, self.window, self.alpha, self.dtype,
            kernel, rank, map_type, self.beyond, self.has_horizon, self.rounding,
        )  # fmt: skip
        task = options.resolve(source)
        if self.entries is not None:
            if self.entries != shape[0] or any(line.axis == 0 for line in task.lines):
                raise ValueError(
                    f"x has shape {shape}: {self.entries} matrices need as many entries on a first axis that is not "
                    "warped"
                )
            if task.grid()[0].role == "coupled":
                raise ValueError("the first axis is channels, which fill or alpha ties together: give one matrix")
        return _Task(self, task, task.shape, task.dtype)


@dataclass
class _Task(Task):
    options: Warp
    sampling: SamplingTask
    shape: tuple[int, ...]
    dtype: str

    def grid(self) -> list[AxisMap]:
        return self.sampling.grid()

    @property
    def mixing(self) -> Literal["copy", "sum"]:
        return "copy" if self.sampling.options.filter.taps == 1 else "sum"

    def part(self, window: Window | None, *operands: Any) -> Part:
        (operand,), task = operands, self.sampling
        if self.options.map != "matrix":
            positions = operand if isinstance(operand, np.ndarray) else operand.view(None)
            if window is not None:
                spans = (*[window[line.axis] for line in task.lines], (0, len(task.lines)))
                positions = subarray(positions, region_of(spans))
            return None, [_sampled(task, task.options, window, positions, [])]
        if self.options.entries is None:
            return None, [self._by_matrix(task, window, operand)]
        (start, stop), *rest = window or whole_window(self.shape)
        others, steps = region_of(whole_window(task.source.shape[1:])), []
        entry = task.options.resolve(task.source.with_shape((1, *task.source.shape[1:])))
        for k in range(start, stop):
            step = self._by_matrix(entry, window and ((0, 1), *rest), operand[k])
            steps.append(step._replace(place=(slice(k - start, k - start + 1),), region=(slice(k, k + 1), *others)))
        return None, steps

    def _by_matrix(self, task: SamplingTask, window: Window | None, matrix: maps.Matrix) -> Step:
        options, resizes = task.options, list[Operation]()
        if not maps.is_affine(matrix):
            matrix = maps.facing(matrix, options.size or tuple(line.n for line in task.lines))
            return _sampled(task, options._replace(map="perspective"), window, np.array(matrix, float), resizes)
        is_filtered = options.filter.taps > 1
        if is_filtered and self.options.antialias in (None, True) and max(maps.steps_of(matrix)) > 1 + 1e-9:
            if resize := stages.as_resize(task, matrix):
                return Step(resize, window)
            resizes, matrix = stages.shrinking(task, matrix)
        if is_filtered and options.filter.interpolates and not resizes and maps.is_whole(matrix):
            options, matrix = options._replace(filter=NEAREST), [[float(round(v)) for v in row] for row in matrix]
        return _sampled(task, options, window, np.array(matrix, float), resizes)


def _sampled(task: SamplingTask, options: Sampling, window: Window | None, operand: Any, resizes: list[Any]) -> Step:
    """The step that samples the source of `task` once it has been through the `resizes`."""
    source = task.source
    if source.location != "storage" and not resizes and not options.filter.prefilters:
        return Step(options, window, None, (operand,))
    size, axes = options.size or tuple(line.n for line in task.lines), tuple(line.axis for line in task.lines)
    options = options._replace(size=size, dtype=task.dtype, axes=options.axes or axes)
    for resize in resizes:
        source = source.after(resize.resolve(source))
    if options.filter.prefilters:
        resize, lows = stages.coefficients(options.resolve(source))
        resizes, source, options = [*resizes, resize], source.after(resize.resolve(source)), options._replace(lows=lows)
    if isinstance(operand, np.ndarray):
        options = options._replace(reads=maps.reads_of(options.resolve(source).cropped(window), operand))
    return Step(options, window, None, (operand,), stages=tuple(resizes))
