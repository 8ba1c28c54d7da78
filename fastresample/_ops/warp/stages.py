"""The resizes that come before a warp: against aliasing, and from samples to a spline's coefficients."""

import math
from typing import Any

from ..._tables.filters import radius_of
from ...plan import Alpha, Plan
from ..resize.conventions import ours
from ..resize.options import Resize
from ..resize.request import Convention, Request, working_type
from .maps import Matrix, steps_of
from .sampling import SamplingTask

# A rotation that was rounded to a few digits is no shrink, and is not worth a second filter's blur.
_MIN_STEP = 1.01
# The thin copies along a border may together be so many times the source.
_MAX_PADDING, _FREE_SAMPLES = 16, 1 << 20


def _like(task: SamplingTask, places: list[int]) -> Resize:
    """With the warp's border and opacity, on some of its axes."""
    borders = tuple(task.lines[k].border for k in places)
    options = Resize(None, task.options.filter.method, axes=tuple(task.lines[k].axis for k in places), border=borders)
    return options._replace(fill=task.fill if "constant" in borders else 0, alpha=task.options.alpha)


def _is_modest(task: SamplingTask, steps: list[float]) -> bool:
    reach, lengths = 4 * (radius_of(task.options.filter.method) + 1), [line.n for line in task.lines]
    padded = math.prod(n + reach * step for n, step in zip(lengths, steps, strict=True))
    return padded <= _MAX_PADDING * math.prod(lengths) + _FREE_SAMPLES


def as_resize(task: SamplingTask, matrix: Matrix) -> Resize | None:
    """The whole job, if the map only shrinks and shifts, and stays near the source."""
    steps, options, boxes = steps_of(matrix), task.options, []
    size = options.size or tuple(line.n for line in task.lines)
    for k, (line, step, m) in enumerate(zip(task.lines, steps, size, strict=True)):
        start = matrix[k][-1] + 0.5 - step / 2
        if matrix[k][k] != step or not -line.n <= start < start + m * step <= 2 * line.n:
            return None
        boxes.append((start, start + m * step))
    if max(steps) <= 1 + 1e-9 or not _is_modest(task, steps):
        return None
    whole = _like(task, list(range(len(steps))))
    if task.channel_axis != max(set(range(len(task.shape))) - set(whole.axes), default=None):
        whole = whole._replace(axes=options.axes)
    return whole._replace(size=size, box=tuple(boxes), window=options.window, dtype=options.dtype)


def shrinking(task: SamplingTask, matrix: Matrix) -> tuple[list[Any], Matrix]:
    """Resizes after which an affine map no longer shrinks, and that map. Their results have the same borders."""
    matrix, sizes, boxes, steps = list(matrix), {}, {}, []
    for k, (line, wanted) in enumerate(zip(task.lines, steps_of(matrix), strict=False)):
        # A mirror on the outer samples stays one only if those keep their places.
        ends = int(line.border == "reflect")
        count = math.ceil((line.n - ends) / min(wanted, line.n) - 1e-9) if wanted > _MIN_STEP else line.n
        if not 0 < count < line.n - ends:
            steps.append(1.0)
            continue
        step = (line.n - ends) / count
        margin = math.ceil(radius_of(task.options.filter.method)) + 1 if line.border in ("constant", "edge") else 0
        start = ends * (0.5 - step / 2) - margin * step
        sizes[k] = count + ends + 2 * margin
        boxes[k] = start, start + sizes[k] * step
        matrix[k] = [*(value / step for value in matrix[k][:-1]), (matrix[k][-1] + 0.5 - start) / step - 0.5]
        steps.append(step)
    groups = [list(sizes)] if _is_modest(task, steps) else [[k] for k in sizes]
    return [_stage(task, {k: sizes[k] for k in group}, boxes) for group in groups if group], matrix


def _stage(task: SamplingTask, sizes: dict[int, int], boxes: dict[int, tuple[float, float]]) -> Resize:
    """It names every warped axis, so that the channels stay where they are."""
    lengths = [line.n for line in task.lines]
    size = tuple(sizes.get(k, n) for k, n in enumerate(lengths))
    box = tuple(boxes[k] if k in sizes else (0, n) for k, n in enumerate(lengths))
    return _on_all_axes(task)._replace(size=size, box=box, like=_SHRINKING)


def _on_all_axes(task: SamplingTask) -> Resize:
    options = _like(task, list(range(len(task.lines))))
    return options._replace(axes=task.options.axes or options.axes, dtype=task.working)


def coefficients(task: SamplingTask) -> tuple[Resize, tuple[int, ...]]:
    """The resize, and the position of its first result on each axis. Past a flat border they take a while to settle."""
    options = _on_all_axes(task)
    reach = math.ceil(radius_of(f"{options.method} in float64" if task.working == "float64" else options.method)) + 2
    margins = [reach * (line.border in ("constant", "edge")) for line in task.lines]
    size = tuple(line.n + 2 * margin for line, margin in zip(task.lines, margins, strict=True))
    box = tuple((-margin, line.n + margin) for line, margin in zip(task.lines, margins, strict=True))
    return options._replace(size=size, box=box, like=_COEFFICIENTS), tuple(-margin for margin in margins)


def _plan(request: Request) -> Plan:
    plan = ours.in_floats(request, working_type(request.source_dtype, request.dtype))
    if request.alpha == "straight":
        # The warp multiplies by them again, so opacities may be negative here.
        plan.alpha, plan.channel_axis = Alpha(-math.inf), request.channel_axis
    return plan


_SHRINKING, _COEFFICIENTS = (
    Convention(
        _plan, tuple(ours.CONVENTION.methods), ours.CONVENTION.scaled_length, ours.CONVENTION.options | more, True
    )
    for more in ({"any type"}, {"any type", "coefficients"})
)
