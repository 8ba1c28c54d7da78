"""xarray's `DataArray`: options by the names of dimensions, and the coordinates and attributes of a result."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray

from .._arrays import is_instance
from .._arrays.stored import FILL_NAMES
from .._core.dtypes import name_of
from .._core.operation import Source
from .._ops import argmax
from .._ops.resize.grids import grid_of
from .._ops.resize.options import Resize, frozen
from .._ops.resize.request import Request
from . import coordinates, georeference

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
    r"|_?chunksizes|gcps|rpcs",
    re.IGNORECASE,
)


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
    return ({FILL_NAMES[0]: np.nan} if _is_decoded(x) else {}) | dict(x.attrs)


def _is_decoded(x: Any) -> bool:
    """On opening a file, xarray puts NaN in the fill value's place, and moves its name to the encoding."""
    return x.dtype.kind == "f" and any(x.encoding.get(name) is not None for name in FILL_NAMES)


def like(x: Any, data: Any, options: Resize, without: Any = None) -> Any:
    """`data`, which is `x` resized, with its labels. It may lack one of the dimensions."""
    request = _request(x, options)
    axes = {x.dims[axis.index]: axis for axis in request.axes if not axis.unchanged or axis.stop - axis.start < axis.m}
    cells = {dim: grid_of(request, axis, options.like) for dim, axis in axes.items()}
    positions = {
        dim: origin + (np.arange(axes[dim].stop - axes[dim].start) + 0.5) * step - 0.5
        for dim, (origin, step) in cells.items()
    }
    moved = {}
    for name, coordinate in x.coords.items():
        own = {dim: axis for dim, axis in axes.items() if dim in coordinate.dims}
        if all(axis.unchanged for axis in own.values()):
            new = coordinate.variable[{dim: slice(axis.start, axis.stop) for dim, axis in own.items()}].copy(deep=False)
        else:
            new = coordinates.moved(name, coordinate.variable, positions)
        if new is not None and without not in coordinate.dims:
            # A lone value may describe the grid, as rioxarray's spatial_ref does.
            new.attrs = _kept(coordinate.attrs, x, cells if own or not coordinate.dims else {})
            moved[name] = new
    attributes = _kept(x.attrs, x, cells)
    if without is not None:
        attributes = {name: value for name, value in attributes.items() if name in ("grid_mapping", "crs", "transform")}
    for name in attributes.keys() & FILL_NAMES if options.nodata is not None else ():
        if np.any(attributes[name] != options.nodata):
            attributes[name] = options.nodata
    result = xarray.DataArray(data, moved, [dim for dim in x.dims if dim != without], x.name, attributes)
    result.encoding = {name: value for name, value in x.encoding.items() if name == "grid_mapping"}
    if _is_decoded(x) and result.dtype.kind == "f":
        # A valid result may equal the file's old fill value, which may also be in packed units.
        result.encoding[FILL_NAMES[0]] = np.nan
    return result


def warped_like(x: Any, data: Any, axes: tuple[int, ...]) -> Any:
    """Coordinates along the warped dimensions no longer hold, and neither does a place on the ground."""
    warped = {x.dims[axis] for axis in axes}
    kept = {
        name: (one.dims, one.data, one.attrs if one.dims else _lasting(one.attrs))
        for name, one in x.coords.items()
        if warped.isdisjoint(one.dims) and not georeference.is_grid_mapping(one)
    }
    attributes = {name: value for name, value in _lasting(x.attrs).items() if name not in ("grid_mapping", "crs")}
    return xarray.DataArray(data, kept, x.dims, x.name, attributes)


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


def _kept(attributes: Mapping[Any, Any], x: Any, cells: georeference.Cells) -> dict[Any, Any]:
    return _lasting(attributes) | georeference.updated(attributes, x, cells) if cells else dict(attributes)


def _lasting(attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in attributes.items() if not _OUTDATED.fullmatch(str(name))}
