"""xarray's `DataArray`: options by the names of dimensions, and the coordinates and attributes of a result."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray

from .._arrays import is_instance
from .._arrays.stored import FILL_NAMES
from .._core.dtypes import name_of
from .._core.operation import Source
from .._ops import argmax
from .._ops.resize.grids import grid_of
from .._ops.resize.options import Resize, frozen
from .._ops.resize.request import Request

# What a per-axis option means for a dimension that its dict leaves out.
_OTHERWISE: dict[str, Callable[[int], Any]] = {
    "box": lambda n: (0, n),
    "window": lambda n: slice(None),
    "border": lambda n: None,
}
_CHANNELS, _MOST_CHANNELS = re.compile("c|(band|channel|rgba?)s?", re.IGNORECASE), 4
# Attributes that tell of the old grid, or of the old values.
_OUTDATED = re.compile(
    r"actual_(range|min|max)|statistics_.*|(geo_?)?transform|affine|res|bounds|shape|width|height|pixdim|step|d[xyz]"
    r"|(.*_)?(resolution|spacing|spacings)|(pixel|voxel|cell)_?sizes?|geospatial_.*_(min|max)|physicalsize[xyz]"
    r"|_?chunksizes",
    re.IGNORECASE,
)
_LONGITUDE = re.compile("(.*_)?lon(gitude)?(_.*)?", re.IGNORECASE)


def positional(x: Any, options: Resize) -> Resize:
    """The same options, with no names in them."""
    axes, by_name = options.axes, {key: value for key, value in options._asdict().items() if isinstance(value, Mapping)}
    if axes is None and by_name.keys() & {"size", "scale"}:
        axes = list(by_name.get("size") or by_name["scale"])
    elif isinstance(axes, str) and axes in x.dims:
        axes = [axes]
    if axes is None or isinstance(axes, str):
        count = 2 if options.size is None and np.ndim(options.scale) == 0 else np.size(options.size or options.scale)
        has_channels = x.ndim and (x.shape[-1] <= _MOST_CHANNELS or _CHANNELS.fullmatch(str(x.dims[-1])))
        if by_name or (axes is None and x.ndim > count and not has_channels):
            example = dict.fromkeys(x.dims[-2:], 100)
            raise ValueError(f"x has the dimensions {x.dims}: name those to resize, as in size={example}")
        return options
    numbers = [_number(x, axis) for axis in (axes if isinstance(axes, (list, tuple)) else [axes])]
    for key, values in by_name.items():
        numbered = {_number(x, name): value for name, value in values.items()}
        if numbered.keys() - set(numbers) or (key not in _OTHERWISE and len(numbered) < len(numbers)):
            raise ValueError(f"{key}={values} must name the resized dimensions, {[x.dims[k] for k in numbers]}")
        options = options._replace(
            **{key: [numbered[k] if k in numbered else _OTHERWISE[key](x.shape[k]) for k in numbers]}
        )
    return options._replace(axes=numbers)


def _number(x: Any, axis: Any) -> Any:
    if axis in x.dims:
        return x.dims.index(axis)
    if isinstance(axis, str):
        raise ValueError(f"x has no dimension {axis!r}: use some of {x.dims}")
    return axis + x.ndim if isinstance(axis, int) and -x.ndim <= axis < 0 else axis


def samples_of(x: Any) -> Any:
    """A variable reads from its file only what is asked for."""
    return x.variable if x.chunks is None else x.data


def fills_of(x: Any) -> dict[str, Any]:
    """On opening a file, xarray puts NaN in the fill value's place, and moves its name to the encoding."""
    is_decoded = x.dtype.kind == "f" and any(x.encoding.get(name) is not None for name in FILL_NAMES)
    return ({FILL_NAMES[0]: np.nan} if is_decoded else {}) | dict(x.attrs)


def like(x: Any, data: Any, options: Resize, without: Any = None) -> Any:
    """`data`, which is `x` resized, with its labels. It may lack one of the dimensions."""
    request = _request(x, options)
    changed = {x.dims[axis.index] for axis in request.axes if not axis.unchanged or axis.stop - axis.start < axis.m}
    coordinates = {}
    for name, coordinate in x.coords.items():
        moved = None if without in coordinate.dims else _moved(name, coordinate.variable, x, request, options)
        if moved is not None:
            # A lone value may describe the grid, as rioxarray's spatial_ref does.
            moved.attrs = _kept(coordinate.attrs, bool(changed.intersection(moved.dims or x.dims)))
            coordinates[name] = moved
    attributes = {} if without is not None else _kept(x.attrs, bool(changed))
    for name in attributes.keys() & FILL_NAMES if options.nodata is not None else ():
        if np.any(attributes[name] != options.nodata):
            attributes[name] = options.nodata
    result = xarray.DataArray(data, coordinates, [dim for dim in x.dims if dim != without], x.name, attributes)
    kept = ("grid_mapping", *(FILL_NAMES if result.dtype.kind == "f" else ()))
    result.encoding = {name: value for name, value in x.encoding.items() if name in kept}
    return result


def warped_like(x: Any, data: Any, axes: tuple[int, ...]) -> Any:
    """Coordinates along the warped dimensions no longer hold."""
    kept = x.drop_vars([name for name, one in x.coords.items() if any(x.dims[axis] in one.dims for axis in axes)])
    coordinates = {name: (one.dims, one.data, _kept(one.attrs, not one.dims)) for name, one in kept.coords.items()}
    return xarray.DataArray(data, coordinates, x.dims, x.name, _kept(x.attrs, True))


def best_classes(
    run: Callable[..., Any], x: Any, options: Resize, class_axis: Any, dtype: Any, out: Any, *rest: Any
) -> Any:
    options = frozen(positional(x, options))
    axis = argmax.class_axis_of(_request(x, options), options.axes, _number(x, class_axis))
    result = run(
        samples_of(x), options, axis, dtype, out.data if is_instance(out, "xarray", "DataArray") else out, *rest
    )
    return like(x, result, options, x.dims[axis]) if out is None else out


def _request(x: Any, options: Resize) -> Request:
    return options.resolve(Source(x.shape, name_of(x.dtype), x.dtype.itemsize, tuple(range(x.ndim))))


def _kept(attributes: Mapping[Any, Any], is_changed: bool) -> dict[Any, Any]:
    return {name: value for name, value in attributes.items() if not (is_changed and _OUTDATED.fullmatch(str(name)))}


def _moved(name: Any, variable: Any, x: Any, request: Request, options: Resize) -> Any:
    """A coordinate at the new samples' centres, or None if it holds no numbers or times."""
    axes = [axis for axis in request.axes if x.dims[axis.index] in variable.dims]
    if all(axis.unchanged for axis in axes):
        return variable[{x.dims[axis.index]: slice(axis.start, axis.stop) for axis in axes}].copy(deep=False)
    if variable.dtype.kind not in "iufmM":
        return None
    values, is_time = variable.values, variable.dtype.kind in "mM"
    is_longitude = not is_time and (variable.attrs.get("units") == "degrees_east" or _LONGITUDE.fullmatch(str(name)))
    numbers = (values - values.flat[0]) / np.timedelta64(1, "ns") if is_time else values.astype(np.float64)
    jumps = is_longitude and any(np.abs(np.diff(numbers, axis=k)).max(initial=0) > 180 for k in range(numbers.ndim))
    for axis in axes:
        along = variable.dims.index(x.dims[axis.index])
        origin, step = grid_of(request, axis, options.like)
        positions = origin + (np.arange(axis.stop - axis.start) + 0.5) * step - 0.5
        numbers = _extended(np.unwrap(numbers, period=360, axis=along) if jumps else numbers, positions, along)
    if jumps:
        least = -180 if np.nanmin(values) < 0 else 0
        numbers = (numbers - least) % 360 + least
    if is_time:
        # Microseconds reach further than nanoseconds do.
        unit, count = ("ns", 1) if np.datetime_data(values.dtype)[0] == "ns" else ("us", 1000)
        return xarray.Variable(variable.dims, values.flat[0] + np.rint(numbers / count).astype(f"m8[{unit}]"))
    return xarray.Variable(variable.dims, numbers.astype(values.dtype if values.dtype.kind == "f" else np.float64))


def _extended(values: NDArray[np.float64], positions: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """Linear between neighbours, and on in the same line past the ends."""
    n = values.shape[axis]
    before = np.clip(np.floor(positions), 0, max(n - 2, 0)).astype(np.intp)
    share = (positions - before).reshape([-1 if k == axis else 1 for k in range(values.ndim)])
    low, high = values.take(before, axis), values.take(np.minimum(before + 1, n - 1), axis)
    return np.asarray(low + (high - low) * share)
