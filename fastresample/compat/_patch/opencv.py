"""Serves `cv2.resize`."""

from __future__ import annotations

from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..._cpu import threads
from .. import cv2 as ours
from .attributes import in_front_of

cv2 = import_module("cv2")

_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "int16", "float32", "float64")))
_MOST_CHANNELS = 128
# Whole ratios have code of their own. The last tells rules for the nearest sample apart.
_TRIALS = (((40, 60, 3), (30, 20)), ((40, 60), (23, 17)), ((40, 60, 4), (77, 51)), ((2, 1000), (999, 3)))


def installed() -> AbstractContextManager[None]:
    return in_front_of(cv2, "resize", partial(_resize, frozenset(filter(_agrees, range(7)))))


def _agrees(flag: int) -> bool:
    """Other versions, and builds for other CPUs, round some methods otherwise than the one that we follow."""
    for shape, size in _TRIALS:
        x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        difference = cv2.resize(x, size, interpolation=flag).astype(int) - ours.resize(x, size, interpolation=flag)
        if np.abs(difference).max() > (flag == ours.INTER_CUBIC):
            return False
    return True


def _resize(
    flags: frozenset[int], src: Any, dsize: Any, dst: Any = None, fx: Any = 0, fy: Any = 0, interpolation: Any = 1
) -> Any:
    if interpolation not in flags or type(src) is not np.ndarray or src.dtype not in _TYPES:
        return None
    if src.ndim < 2 or src.shape[2:] > (_MOST_CHANNELS,) or not (dst is None or type(dst) is np.ndarray):
        return None
    # A cut last block is the one place where 8-bit results may be off by 1.
    if (fx or fy) and interpolation in (ours.INTER_AREA, ours.INTER_LINEAR_EXACT) and _cuts_a_block(src.shape, fx, fy):
        return None
    count = min(max(cv2.getNumThreads(), 1), threads.limit())
    return ours._resize_on_threads(count, src, dsize, dst, fx, fy, interpolation)


def _cuts_a_block(shape: tuple[int, ...], fx: float, fy: float) -> bool:
    return bool(shape[0] * fy % 1 or shape[1] * fx % 1)
