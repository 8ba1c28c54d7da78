"""The resizes that stand in for a warp, or that make a spline's coefficients before it."""

import math
from typing import Any

import numpy as np

from ..._tables.filters import radius_of
from ...plan import Alpha, Plan
from ..resize.conventions import ours
from ..resize.options import Resize
from ..resize.request import Convention, Request, working_type
from .maps import Matrix
from .sampling import Sampling, SamplingTask


def _like(task: SamplingTask, borders: tuple[str | None, ...]) -> Resize:
    """A resize with the warp's axes, filter and alpha."""
    axes = task.warp.axes or tuple(line.axis for line in task.lines)
    fill = task.fill if "constant" in borders else 0
    return Resize(None, task.options.filter.method, None, axes, border=borders, fill=fill, alpha=task.warp.alpha)


def as_resize(task: SamplingTask, matrix: Matrix) -> Resize | None:
    """The whole job, if the map only scales and shifts, and stays near the source. A resize is quicker."""
    warp, boxes = task.warp, []
    if warp.mode == "vote" or (task.misses_outside and (warp.nodata is None or warp.fill is not None)):
        return None
    for k, line in enumerate(task.lines):
        step = matrix[k][k]
        start, spare = matrix[k][-1] + 0.5 - step / 2, line.n if line.border else 1e-7 * line.n
        if sum(map(bool, matrix[k][:-1])) > 1 or not -spare <= start < start + line.m * step <= line.n + spare:
            return None
        boxes.append((start, start + line.m * step))
    return _like(task, tuple(line.border for line in task.lines))._replace(
        size=tuple(line.m for line in task.lines), box=tuple(boxes), window=warp.window, dtype=warp.dtype,
        nodata=warp.nodata, min_valid=warp.min_valid,
    )  # fmt: skip


def _for_spline(task: SamplingTask) -> Resize:
    """A stage on all axes, in the working type. Where there is no border to prefilter, a spline mirrors, as in ITK."""
    borders = tuple(
        "reflect" if line.border is None or (line.border == "constant" and task.misses_outside) else line.border
        for line in task.lines
    )
    return _like(task, borders)._replace(dtype=task.working)


def blurring(task: SamplingTask, matrix: Matrix) -> tuple[list[Any], Matrix]:
    """The resize that widens a spline along the source's axes, and the map from its result, which has the same borders.

    A spline is too long to widen at each output. The resize leaves at least two samples for each output.
    """
    options, matrix, sizes, boxes = _for_spline(task), list(matrix), [], []
    with np.errstate(all="ignore"):
        widths = 1 / np.linalg.norm(np.linalg.pinv(np.array(matrix)[:-1, :-1].clip(-1e9, 1e9)), axis=0)
    widths = np.where(np.isfinite(widths) & (widths > 1 + 1e-5), widths, 1).clip(1, task.max_steps[0]).tolist()
    if max(widths) == 1:
        return [], matrix
    for k, (line, width, border) in enumerate(zip(task.lines, widths, options.border, strict=True)):
        # A mirror on the outer samples stays one only if those keep their places. A margin or a field counts samples.
        ends, keeps_grid = int(border == "reflect"), task.warp.is_displaced or border != line.border or line.n == 1
        # A finer grid than the source's would take up to eight times a volume's memory.
        spacing = max(width / 2, 1) if width == 1 or len(widths) > 2 else width / 2
        count = line.n - ends if keeps_grid else math.ceil((line.n - ends) / spacing - 1e-9)
        step = 1 if keeps_grid else (line.n - ends) / count
        margin = math.ceil(radius_of(options.method) * width / step) + 1 if border in ("constant", "edge") else 0
        start = ends * (0.5 - step / 2) - margin * step
        sizes.append(count + ends + 2 * margin)
        boxes.append((start, start + sizes[k] * step))
        matrix[k] = [*(value / step for value in matrix[k][:-1]), (matrix[k][-1] + 0.5 - start) / step - 0.5]
    return [options._replace(size=tuple(sizes), box=tuple(boxes), like=_WIDENING, blur=tuple(widths))], matrix


def coefficients(task: SamplingTask) -> tuple[Sampling, Resize]:
    """The sampling of a spline's coefficients, and the resize to them. Past a flat border they settle slowly."""
    options = _for_spline(task)
    reach = math.ceil(radius_of(f"{options.method} in float64" if task.working == "float64" else options.method)) + 2
    margins = [reach * (border in ("constant", "edge")) for border in options.border]
    size = tuple(line.n + 2 * margin for line, margin in zip(task.lines, margins, strict=True))
    box = tuple((-margin, line.n + margin) for line, margin in zip(task.lines, margins, strict=True))
    sampling = task.options._replace(lows=tuple(-margin for margin in margins)).with_options(border=options.border)
    if options.border != tuple(line.border for line in task.lines):
        sampling = sampling.with_options(beyond="half")
    return sampling, options._replace(size=size, box=box, like=_COEFFICIENTS)


def _plan(request: Request) -> Plan:
    plan = ours.in_floats(request, working_type(request.source_dtype, request.dtype))
    if request.alpha == "straight":
        # The warp multiplies by them again, so alphas may be negative here.
        plan.alpha, plan.channel_axis = Alpha(-math.inf), request.channel_axis
    return plan


_WIDENING, _COEFFICIENTS = (
    Convention(
        _plan, tuple(ours.CONVENTION.methods), ours.CONVENTION.scaled_length, ours.CONVENTION.options | more, True
    )
    for more in ({"any type", "widened"}, {"any type", "coefficients"})
)
