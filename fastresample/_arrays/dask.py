"""dask arrays, which have no memory to view."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from .._core.operation import Region
from .stored import StoredArray


class DaskArray(StoredArray):
    lazy = True

    def __init__(self, value: Any) -> None:
        if any(map(math.isnan, value.shape)):
            raise ValueError(f"x has shape {value.shape}, with unknown lengths: call x.compute_chunk_sizes() first")
        if type(chunk := value._meta) not in (np.ndarray, np.memmap):
            raise TypeError(f"x has chunks of type {type(chunk).__name__}: give plain NumPy chunks")
        super().__init__(value)

    def view(self, region: Region) -> NoReturn:
        raise TypeError("a dask array has no values yet, and this call needs them: give its compute()")
