"""Moves one of xarray's coordinates to the centres of a result's samples."""

import datetime
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas  # type: ignore[import-untyped,unused-ignore]
import xarray
from numpy.typing import NDArray

from ..._arrays import is_instance
from ..._core.operation import AxisMap

#: For each axis that changes, where its new samples lie among the old ones.
Positions = Mapping[int, NDArray[np.float64]]

_LONGITUDE = re.compile("(.*_)?lon(gitude)?(_.*)?", re.IGNORECASE)
# The CF conventions allow six spellings.
_EASTWARD = re.compile("degrees?_?e(ast)?", re.IGNORECASE)
_MICROSECOND = datetime.timedelta(microseconds=1)


def moved(name: Any, variable: Any, grid: Mapping[Any, AxisMap], lengths: Mapping[Any, int]) -> Any:
    """The new coordinate, or None if it holds no numbers or times. `grid` has only the dimensions that change."""
    slices = {dim: slice(int(axis.origin), int(axis.origin) + lengths[dim]) for dim, axis in grid.items()}
    if all(
        grid[dim][1:] == (max(span.start, 0), 1) and span.stop <= variable.sizes[dim] for dim, span in slices.items()
    ):
        return variable[slices].copy(deep=False)
    along = {
        variable.dims.index(dim): origin + (np.arange(lengths[dim]) + 0.5) * step - 0.5
        for dim, (_, origin, step) in grid.items()
    }
    zone = getattr(variable.dtype, "tz", None)
    values = variable.to_index().tz_convert(None).values if zone else variable.values
    if values.dtype.kind in "mM":
        result = _times(values, along)
    elif values.dtype.kind in "iuf":
        interpolate = _longitudes if is_longitude(name, variable) else _interpolated
        result = interpolate(values.astype(np.float64), along).astype(
            values.dtype if values.dtype.kind == "f" else float
        )
    elif is_instance(values.flat[0], "cftime", "datetime"):
        first = values.flat[0]
        offsets = _interpolated(((values - first) // _MICROSECOND).astype(np.float64), along)
        result = first + np.rint(offsets).astype(np.int64).astype(object) * _MICROSECOND
    else:
        return None
    data = pandas.DatetimeIndex(result, tz="UTC").tz_convert(zone) if zone else result
    return xarray.Variable(variable.dims, data)


def is_longitude(name: Any, variable: Any) -> bool:
    names = (name, *(variable.attrs.get(key) for key in ("standard_name", "long_name", "_CoordinateAxisType")))
    is_named = any(_LONGITUDE.fullmatch(str(each)) for each in names)
    return is_named or bool(_EASTWARD.fullmatch(str(variable.attrs.get("units"))))


def _longitudes(degrees: NDArray[np.float64], along: Positions) -> NDArray[np.float64]:
    if not any((np.abs(np.diff(degrees, axis=axis)) > 180).any() for axis in along):
        return _interpolated(degrees, along)
    minimum = -180 if np.nanmin(degrees) < 0 else 0
    for axis, places in along.items():
        degrees = _interpolated(np.unwrap(degrees, period=360, axis=axis), {axis: places})
    return (degrees - minimum) % 360 + minimum


def _times(values: NDArray[Any], along: Positions) -> NDArray[Any]:
    """Interpolates times. It counts in Python integers, since a span of nanoseconds can overflow int64."""
    unit = "ns" if np.datetime_data(values.dtype)[0] == "ns" else "us"
    is_known = ~np.isnat(values)
    counts = values.astype(f"{values.dtype.kind}8[{unit}]").astype(np.int64).astype(object)
    first = counts[is_known][0] if is_known.any() else 0
    offsets = _interpolated(np.where(is_known, (counts - first).astype(np.float64), np.nan), along)
    is_known = ~np.isnan(offsets)
    counts = first + np.frompyfunc(round, 1, 1)(np.where(is_known, offsets, 0))
    if np.abs(counts).max(initial=0) >= 2**63:
        # Extrapolation has passed the last date that nanoseconds can hold.
        unit, counts = "us", counts // 1000
    return np.where(is_known, counts, -(2**63)).astype(np.int64).view(f"{values.dtype.kind}8[{unit}]")


def _interpolated(values: NDArray[np.float64], along: Positions) -> NDArray[np.float64]:
    """Interpolates linearly between neighbours, and extrapolates linearly past the ends."""
    for axis, places in along.items():
        n = values.shape[axis]
        before = np.clip(np.floor(places), 0, max(n - 2, 0)).astype(np.intp)
        share = (places - before).reshape([-1 if k == axis else 1 for k in range(values.ndim)])
        low, high = values.take(before, axis), values.take(np.minimum(before + 1, n - 1), axis)
        values = np.where(share == 0, low, low + (high - low) * share)
    return values
