"""Pillow's `reduce`: the mean of each block of pixels, which `reducing_gap` takes before it resizes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.pillow_memory import VERSION
from .._core.operation import WholeTask
from .._core.source import Source
from .._run import executor
from ..plan import Pass, Resample, Taps

_BITS = 24
# The sum of this many 8-bit rows still fits an int16.
_MAX_FIXED_ROWS = 128
# Up to this many samples, a byte of the reciprocal times their sum fits an int32.
_MAX_FIXED_AREA = 1 << 14
# Up to this many samples, a reciprocal that is rounded up gives the exact quotient.
_MAX_EXACT_AREA = 1 << 8
# Pillow 13.1 divides exactly, except in whole blocks of these sizes. Earlier versions never do.
_INEXACT_BLOCKS = ((1, 3), (3, 1), (3, 3), (5, 5))


def reduce(x: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Returns the means of `x` over blocks of its first two axes. Blocks at the far edges may be smaller."""
    result = np.empty((-(-x.shape[0] // height), -(-x.shape[1] // width), *x.shape[2:]), x.dtype)
    for rows, result_rows, block_height in _equal_blocks(x.shape[0], height):
        for columns, result_columns, block_width in _equal_blocks(x.shape[1], width):
            part, out = x[rows, columns], result[result_rows, result_columns]
            whole = (block_height, block_width) == (height, width)
            (_reduce_bytes if x.dtype == np.uint8 else _reduce_wide)(part, block_height, block_width, whole, out)
    return result


def _equal_blocks(length: int, block: int) -> Iterator[tuple[slice, slice, int]]:
    """Yields the samples, the outputs and the block length, first for the full blocks and then for a partial one."""
    count, rest = divmod(length, block)
    if count:
        yield slice(0, count * block), slice(0, count), block
    if rest:
        yield slice(count * block, length), slice(count, count + 1), rest


def _reduce_bytes(x: NDArray[Any], height: int, width: int, whole: bool, out: NDArray[Any]) -> None:
    """Where Pillow does not divide exactly, it multiplies by a reciprocal that is rounded down."""
    area = height * width
    exact = VERSION >= (13, 1) and not (whole and (height, width) in _INEXACT_BLOCKS)
    reciprocal = -(-(1 << _BITS) // area) if exact else int(np.float32(1 << _BITS) / np.float32(area))
    if height <= _MAX_FIXED_ROWS and 1 < area <= (_MAX_EXACT_AREA if exact else _MAX_FIXED_AREA):
        _run(_BlockSums(height, width, "uint8", "uint8", reciprocal), x, out)
    else:
        sums = _run(_BlockSums(height, width, "float64", "int64"), x) + area // 2
        out[...] = sums // area if exact else (sums * reciprocal) >> _BITS


def _reduce_wide(x: NDArray[Any], height: int, width: int, whole: bool, out: NDArray[Any]) -> None:
    """Sums are doubles, but in mode F a whole block is first added up in 2 x 2 cells of float32."""
    sums = _BlockSums(height, width, "float64", x.dtype.name, 1 / (height * width))
    if whole and x.dtype == np.float32:
        x = _run(_BlockSums(height, width, "float32", "float32", cell=2), x)
        sums = replace(sums, height=-(-height // 2), width=-(-width // 2))
    _run(sums, x, out)


def _run(sums: _BlockSums, x: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    result: NDArray[Any] = executor.run(sums, _arrays.wrap(x), _arrays.wrap_out(out), None, None)
    return result


@dataclass(frozen=True, slots=True)
class _BlockSums:
    """Sums each block and multiplies by `factor`. With `cell`, it sums each square of that size within a block."""

    height: int
    width: int
    working: str
    dtype: str
    factor: float = 1
    cell: int | None = None

    def resolve(self, source: Source) -> WholeTask:
        rows, columns = self._ones(source.shape[0], self.height), self._ones(source.shape[1], self.width)
        shape = (len(rows.first), len(columns.first), *source.shape[2:])
        plan = Resample(source.shape, shape, source.dtype, self.dtype, self.working, (), rounding="away")
        if self.working == "uint8":
            area, weight, shift = self.height * self.width, int(self.factor), _BITS
            if area.bit_count() == 1:
                # The reciprocal is exact, so a plain shift gives the same with narrower weights.
                weight, shift = 1, area.bit_length() - 1
            columns.weights *= weight
            plan.passes = Pass(0, rows, "int16"), Pass(1, columns, "uint8", shift, area // 2 * weight)
        else:
            plan.passes = Pass(0, rows, self.working), Pass(1, columns, self.working)
            plan.summation = "joint" if self.cell else "fused"
            plan.factors = () if self.factor == 1 else (self.factor,)
        return WholeTask(shape, self.dtype, lambda: (None, plan))

    def _ones(self, length: int, block: int) -> Taps:
        run = min(self.cell or block, block)
        first = (np.arange(0, length, block)[:, None] + np.arange(0, block, run)).ravel()
        count = np.minimum(block - first % block, run)
        weights = (np.arange(run) < count[:, None]).astype("int32" if self.working == "uint8" else self.working)
        return Taps(first.astype(np.int32), count.astype(np.int32), weights)
