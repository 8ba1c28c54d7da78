"""Matrices, as plain lists since a call has a new one each time, and the part of the source that a map reaches."""

import itertools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.dtypes import ITEM_SIZES, name_of
from .sampling import SamplingTask

#: ``(k + 1, k + 1)``. The last row of an affine one is zeros and a one.
Matrix = list[list[float]]

_SHAPES: dict[tuple[int, ...], int] = {(2, 3): 2, (3, 3): 2, (3, 4): 3, (4, 4): 3}
# The cosine of a quarter turn is not quite zero.
_NOISE = 1e-12


def checked(matrix: Any) -> tuple[Any, int, int | None]:
    """A tensor or an array, how many axes it warps, and how many matrices it has if it is a stack."""
    try:
        given = matrix if hasattr(matrix, "detach") else np.asarray(matrix)
    except ValueError:
        raise ValueError("matrix has rows of different lengths: give a (k, k + 1) or (k + 1, k + 1) array") from None
    if name_of(given.dtype) not in ITEM_SIZES:
        raise TypeError(f"matrix has type {given.dtype}: give real numbers")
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


def scaled(matrix: Matrix) -> Matrix:
    """If its divisor is a constant, with that as 1."""
    *factors, constant = matrix[-1]
    if any(factors) or constant in (0, 1):
        return matrix
    check_finite(matrix := [[value / constant for value in row] for row in matrix])
    return matrix


def is_affine(matrix: Matrix) -> bool:
    return matrix[-1][-1] == 1 and not any(matrix[-1][:-1])


def facing(matrix: Matrix, size: tuple[int, ...]) -> Matrix:
    """The same perspective map, with a positive divisor at the result's centre."""
    divisor = matrix[-1][-1] + sum(factor * (m - 1) / 2 for factor, m in zip(matrix[-1], size, strict=False))
    return matrix if divisor >= 0 else [[-value for value in row] for row in matrix]


def is_whole(matrix: Matrix) -> bool:
    """Whether an affine map puts every output on a sample."""
    for row in matrix:
        for value in row:
            if abs(value - round(value)) > _NOISE * max(abs(value), 1):
                return False
    return True


def steps_of(matrix: Matrix) -> list[float]:
    """On each axis of the source, the most samples that an affine map moves for a step of one in the result."""
    return [math.hypot(*row[:-1]) for row in matrix[:-1]]


def _extents_of(task: SamplingTask, operand: NDArray[Any]) -> list[tuple[float, float]]:
    """On each axis, the least and the greatest position of the task's outputs."""
    if task.options.map not in ("affine", "perspective"):
        coordinates = np.moveaxis(operand, -1, 0)
        return [(float(np.fmin.reduce(each, None)), float(np.fmax.reduce(each, None))) for each in coordinates]
    ends = [(line.start, line.start + task.shape[line.axis] - 1) for line in task.lines]
    corners = list(itertools.product(*ends, [1]))
    *rows, divisors = ([sum(map(operator.mul, row, corner)) for corner in corners] for row in operand.tolist())
    if not (all(map(math.isfinite, itertools.chain(*rows, divisors))) and min(divisors) > 0):
        return [(-math.inf, math.inf)] * len(rows)
    positions = [list(map(operator.truediv, row, divisors)) for row in rows]
    return [(min(each), max(each)) for each in positions]


def reads_of(task: SamplingTask, operand: NDArray[Any]) -> tuple[tuple[int, int], ...]:
    """On each axis, a run of samples that holds every tap of the task's outputs."""
    reads = []
    for line, (least, greatest) in zip(task.lines, _extents_of(task, operand), strict=True):
        reach, n = task.options.filter.taps / 2 + 1, line.n
        low, high = least - line.low - reach, greatest - line.low + reach + 1
        if line.border in ("symmetric", "reflect"):
            low, high = min(low, 2 * n - 2 - high), max(high, 1 - low)
        elif line.border not in ("constant", "edge") and (low < 0 or high > n):
            low, high = 0, n
        start = int(min(max(low, 0), n - 1)) if low == low else 0
        reads.append((start, int(min(max(high + 1, start + 1), n)) if high == high else 1))
    return tuple(reads)
