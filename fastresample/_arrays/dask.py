"""dask arrays, which have no memory to view."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from .._core.operation import Region
from .numpy import plain_chunk
from .stored import StoredArray, with_one_fill


class DaskArray(StoredArray):
    lazy = True

    def __init__(self, value: Any) -> None:
        if any(map(math.isnan, value.shape)):
            raise ValueError(f"x has shape {value.shape}, with unknown lengths: call x.compute_chunk_sizes() first")
        if type(chunk := value._meta) not in (np.ndarray, np.memmap):
            raise TypeError(f"x has chunks of type {type(chunk).__name__}: give plain NumPy chunks")
        super().__init__(value)

    def checked(self) -> Any:
        """The array, with `nodata` for any other fill value, as a stored array is read."""
        if all(fill == self.nodata or fill != fill for fill in self.fills):
            return self.value
        return self.value.map_blocks(_with_one_fill, self.fills, self.nodata, meta=self.value._meta)

    def view(self, region: Region) -> NoReturn:
        raise TypeError("x is a dask array, which resize takes but upfirdn2d does not: give x.compute()")


def _with_one_fill(chunk: Any, fills: list[Any], nodata: Any) -> Any:
    return with_one_fill(plain_chunk(chunk), fills, nodata)
