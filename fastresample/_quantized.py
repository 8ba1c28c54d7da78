"""Integers that stand for real numbers."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._core.dtypes import INTEGERS, name_of

_TYPES = ("int8", "uint8", "int32")


@dataclass(frozen=True, eq=False)
class Quantized:
    """int8, uint8 or int32 `values` that stand for ``scale * (values - zero_point)``.

    `resize` works on the integers and keeps both parameters: its weights sum to one, so nothing
    is dequantized.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> q = fr.resize(fr.Quantized(np.array([1, 2], np.int8), 0.5, 1), 4, "nearest")
    >>> q.values.tolist(), q.scale, q.zero_point
    ([1, 1, 2, 2], 0.5, 1)
    """

    values: Any
    scale: float
    zero_point: int

    def __post_init__(self) -> None:
        dtype = name_of(self.values.dtype if hasattr(self.values, "dtype") else np.asarray(self.values).dtype)
        if dtype not in _TYPES:
            raise TypeError(f"values has type {dtype}: quantized values are {', '.join(_TYPES)}")
        if not isinstance(self.scale, numbers.Real) or not isinstance(self.zero_point, numbers.Integral):
            raise TypeError(f"scale={self.scale!r} must be a number, and zero_point={self.zero_point!r} an integer")
        if not 0 < self.scale < math.inf:
            raise ValueError(f"scale={self.scale!r} must be positive and finite")
        low, high = INTEGERS[dtype]
        if not low <= self.zero_point <= high:
            raise ValueError(f"zero_point={self.zero_point} does not fit {dtype}: use {low} to {high}")
