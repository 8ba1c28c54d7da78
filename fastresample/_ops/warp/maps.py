"""A warp's maps: checking them, and finding the part of the source that they reach.

A lone matrix is plain lists, which are quicker than NumPy at this size.
"""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.dtypes import ITEM_SIZES, name_of
from ...plan import WarpedAxis
from ..operands import as_array
from .sampling import SamplingTask

#: ``(k + 1, k + 1)``. The last row of an affine one is zeros and a one.
Matrix = list[list[float]]

_SHAPES: dict[tuple[int, ...], int] = {(2, 3): 2, (3, 3): 2, (3, 4): 3, (4, 4): 3}
# The cosine of a quarter turn is not quite zero.
_NOISE = 1e-12


def checked(matrix: Any) -> tuple[Any, int, int | None]:
    """A tensor or an array, how many axes it warps, and how many matrices it has if it is a stack."""
    given = as_array("matrix", matrix, "give a (k, k + 1) or (k + 1, k + 1) array")
    if name_of(given.dtype) not in ITEM_SIZES:
        raise TypeError(f"matrix has type {given.dtype}: give real numbers, such as np.eye(2, 3) for no change")
    shape = tuple(map(int, given.shape[-2:]))
    if given.ndim not in (2, 3) or shape not in _SHAPES:
        raise ValueError(f"matrix has shape {given.shape}: give (2, 3) or (3, 3) for two axes, or (3, 4) or (4, 4)")
    return given, _SHAPES[shape], given.shape[0] if given.ndim == 3 else None


def check_finite(rows: Matrix) -> None:
    if not all(map(math.isfinite, itertools.chain(*rows))):
        raise ValueError(f"matrix={rows} has a NaN or an infinity: give finite numbers")


def square(rows: Matrix) -> Matrix:
    rank = len(rows[0]) - 1
    check_finite(rows)
    if len(rows) == rank:
        return [*rows, [0.0] * rank + [1.0]]
    if not is_affine(rows := scaled(rows)) and (rank > 2 or not any(rows[rank])):
        raise ValueError(f"matrix ends in the row {rows[rank]}: it needs zeros and a one, or on two axes a perspective")
    return rows


def square_stack(given: Any) -> NDArray[np.float64]:
    """Applies `square` to each matrix of a stack."""
    count, rows, side = given.shape
    stack = np.tile(np.eye(side), (count, 1, 1))
    stack[:, :rows] = given.detach().cpu().double().numpy() if hasattr(given, "detach") else given
    for k in np.flatnonzero(~(np.isfinite(stack).all((1, 2)) & are_affine(stack))):
        stack[k] = square(stack[k].tolist())
    return stack


def scaled(matrix: Matrix) -> Matrix:
    """The same map, with its divisor as 1 if that is a constant."""
    *factors, constant = matrix[-1]
    if any(factors) or constant in (0, 1):
        return matrix
    check_finite(matrix := [[value / constant for value in row] for row in matrix])
    return matrix


def is_affine(matrix: Matrix) -> bool:
    return matrix[-1][-1] == 1 and not any(matrix[-1][:-1])


def are_affine(stack: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((stack[:, -1] == np.eye(stack.shape[1])[-1]).all(1))


def facing(matrix: Matrix, rows: WarpedAxis, columns: WarpedAxis) -> Matrix:
    """The same perspective map, with a positive divisor in front of its horizon.

    If the horizon crosses the result, the front is the side that has the whole source, or else the result's centre.
    """
    (a, b, c), (d, e, f), (g, h, i) = matrix
    # At a sample, the divisor has the sign of the last row of the inverse matrix.
    row = d * h - e * g, b * g - a * h, a * e - b * d
    determinant = c * row[0] + f * row[1] + i * row[2]
    sides = [determinant * (row[0] * y + row[1] * x + row[2]) for y in (0, rows.n - 1) for x in (0, columns.n - 1)]
    corners = [g * y + h * x + i for y in (0, rows.m - 1) for x in (0, columns.m - 1)]
    by_source = min(corners) <= 0 <= max(corners) and (min(sides) > 0 or max(sides) < 0)
    divisor = sides[0] if by_source else g * (rows.m - 1) / 2 + h * (columns.m - 1) / 2 + i
    return matrix if divisor >= 0 else [[-value for value in row] for row in matrix]


def is_whole(matrix: Matrix) -> bool:
    """Whether an affine map puts every output on a sample."""
    for row in matrix:
        for value in row:
            if abs(value - round(value)) > _NOISE * max(abs(value), 1):
                return False
    return True


def are_whole(stack: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((abs(stack - stack.round()) <= _NOISE * np.maximum(abs(stack), 1)).all((1, 2)))


def may_shrink(matrix: Matrix) -> bool:
    """An affine map needs no wider filter if no row and no column of its linear part is longer than 1."""
    rows = [row[:-1] for row in matrix[:-1]]
    return max([math.hypot(*line) for line in (*rows, *zip(*rows, strict=True))]) > 1 + 1e-9


def _extents_of(task: SamplingTask, operands: tuple[Any, ...]) -> tuple[NDArray[Any], NDArray[Any], float]:
    """On each axis, the least and the greatest position of the task's outputs; and a bound on any step between two."""
    options, operand, rank = task.options, operands[0], len(task.lines)
    if options.map not in ("affine", "perspective"):
        return *_range_of(operand), task.max_steps[1]
    ends = [(line.start, line.start + task.shape[line.axis] - 1) for line in task.lines]
    corners = np.array(list(itertools.product(*ends, [1]))) @ operand.swapaxes(-1, -2)
    if not (np.isfinite(corners).all() and corners[..., -1].min() > 0):
        return np.full(rank, -np.inf), np.full(rank, np.inf), 1
    least, greatest = _range_of(corners[..., :-1] / corners[..., -1:])
    if task.warp.is_displaced:
        field, cells = operands[1], []
        for (first, last), line, length in zip(ends, task.lines, field.shape[-rank - 1 :], strict=False):
            scale = (length - 1) / max(line.m - 1, 1)
            cells.append(slice(int(first * scale), int(last * scale) + 2))
        low, high = _range_of(field[..., *cells, :])
        least, greatest = least + low, greatest + high
    step = min(abs(operand[..., :-1, :-1]).max(), task.max_steps[0])
    return least, greatest, step if options.map == "affine" else max(step, task.max_steps[1])


def _range_of(points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    coordinates = np.moveaxis(points, -1, 0)
    return tuple(np.array([end.reduce(each, None) for each in coordinates], float) for end in (np.fmin, np.fmax))  # type: ignore[return-value]


def reads_of(task: SamplingTask, operands: tuple[Any, ...]) -> tuple[tuple[int, int], ...]:
    """On each axis, a run of samples that holds every tap of the task's outputs."""
    with np.errstate(all="ignore"):
        least, greatest, step = _extents_of(task, operands)
    # No footprint is wider than 1.42 times the rank and the longest step.
    widening = 1.42 * len(task.lines) * max(step, 1) if task.options.antialias else 1
    reads, reach = [], widening * task.options.filter.taps / 2 + 1
    for line, low, high in zip(task.lines, (least - reach).tolist(), (greatest + reach + 1).tolist(), strict=True):
        n, low, high = line.n, low - line.low, high - line.low
        if line.border in ("symmetric", "reflect"):
            low, high = min(low, 2 * n - 2 - high), max(high, 1 - low)
        elif line.border == "wrap" and (low < 0 or high > n):
            low, high = 0, n
        # Outputs past an edge are moved onto it, with all their taps inside.
        start = int(min(max(low, 0), max(n - task.options.filter.taps, 0))) if low == low else 0
        stop = max(high + 1, start + task.options.filter.taps) if high == high else 1
        reads.append((start, int(min(stop, n))))
    return tuple(reads)
