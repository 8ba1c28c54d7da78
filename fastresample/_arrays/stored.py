"""Arrays of zarr, h5py, netCDF4, xarray and dask, which may have a fill value. Only the region in use is read."""

import math
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import FLOATS, INTEGERS, holds, name_of, stored
from .._core.layout import dense_strides, overlap
from .._core.operation import Region
from .base import Array
from .ndarray import NumpyArray

#: The attributes by which the CF conventions, and rasterio, name a missing value.
FILL_NAMES = ("_FillValue", "missing_value", "nodata")
_MIXED_IN = (
    "x has {}, which this call would mix in. Replace them first, or use resize or a warp with no like=, alpha= or "
    "linear_light=, which skip them (a warp by a spline does not)"
)


class StoredArray(Array):
    in_memory = False
    #: `nodata` is the call's missing value. `mixes` says whether the call would average in any other fill value.
    nodata: Any = None
    mixes = True
    fills: list[Any]

    def __init__(self, value: Any) -> None:
        self.value, self.shape = value, tuple(value.shape)
        # netCDF4 unpacks integers to floats as it reads, and exposes its attributes through `vars`.
        is_netcdf = hasattr(type(value), "ncattrs")
        attributes = vars(value) if is_netcdf else getattr(value, "attrs", {})
        dtype = value[(slice(0),) * len(self.shape)].dtype if is_netcdf else value.dtype
        self.sample = NumpyArray(np.empty((0,) * len(self.shape), dtype))
        self.dtype, self.item_size = self.sample.dtype, self.sample.item_size
        self.strides = dense_strides(self.shape, tuple(range(len(self.shape))), self.item_size)
        # A region is read into contiguous memory, so a job made for a strided NumPy view would not fit it.
        self.layout = (self.shape, dtype, "stored")
        self.read_fills(attributes)
        if is_netcdf and value.scale and not value.mask:
            packed = np.array(self.fills).astype(value.dtype)
            self.fills = (packed * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)).tolist()
        #: Whether a valid sample may equal a fill value, which is in the units of the packed integers.
        self.is_unpacked = is_netcdf and value.mask and dtype != value.dtype and dtype.kind == "f"

    def read_fills(self, attributes: Mapping[str, Any]) -> None:
        """Keeps those of the attributes' fill values that a sample could equal."""
        given = [fill for name in FILL_NAMES for fill in np.ravel(attributes.get(name, ())).tolist()]
        numbers, kind = [fill for fill in given if isinstance(fill, (int, float))], self.sample.value.dtype.kind
        self.fills = [fill for fill in numbers if kind == "f" or (kind in "iu" and holds(self.dtype, fill))]

    def result_can_hold(self, fill: Any, dtype: Any) -> bool:
        """Whether a result of `dtype` can hold `fill` exactly."""
        name = name_of(dtype)
        if name in FLOATS:
            return bool(fill != fill or stored(fill, name) == fill or name == self.dtype)
        return name in INTEGERS and holds(name, fill)

    def other_fills(self) -> list[Any]:
        return [fill for fill in self.fills if self.mixes and fill != self.nodata and fill == fill]

    def overlaps(self, data: Any) -> bool:
        # An xarray variable keeps samples that are already in memory in `_data`.
        return isinstance(held := getattr(self.value, "_data", None), np.ndarray) and overlap(held, data)

    def view(self, region: Region) -> NDArray[Any]:
        part = np.asanyarray(self.value[... if region is None else region])
        for fill in self.fills if self.is_unpacked else ():
            part[np.ma.filled(part == fill, False)] = np.nextafter(part.dtype.type(fill), np.inf)
        if self.nodata is None and np.ma.is_masked(part):
            raise ValueError(_MIXED_IN.format("masked samples"))
        part = np.ma.filled(part, self.nodata)
        return np.ascontiguousarray(with_one_fill(part, self.other_fills(), self.nodata), self.sample.value.dtype)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> NumpyArray:
        return self.sample.empty(shape, dtype, requested)


class DaskArray(StoredArray):
    """A dask array has no memory to view."""

    lazy = True

    def __init__(self, value: Any) -> None:
        if any(map(math.isnan, value.shape)):
            raise ValueError(f"x has shape {value.shape}, with unknown lengths: call x.compute_chunk_sizes() first")
        if type(chunk := value._meta) not in (np.ndarray, np.memmap):
            raise TypeError(f"x has chunks of type {type(chunk).__name__}: give plain NumPy chunks")
        super().__init__(value)

    def view(self, region: Region) -> NoReturn:
        raise TypeError("a dask array has no values yet, and this call needs them: give its compute()")


def with_one_fill(part: NDArray[Any], fills: list[Any], nodata: Any) -> NDArray[Any]:
    for fill in fills:
        if (is_fill := part == fill).any():
            if nodata is None:
                raise ValueError(_MIXED_IN.format(f"samples that equal its fill value, {fill}"))
            part = np.where(is_fill, part.dtype.type(nodata), part)
    return part
