"""The handler for xarray's `DataArray`: it resolves dimension names, and updates coordinates and attributes."""

import re
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import xarray

from ..._arrays import wrap
from ..._arrays.stored import FILL_NAMES, StoredArray
from ..._core.operation import AxisMap, Task
from ..._ops.axes import MAX_CHANNELS, Default
from ..plain import parsed, resolved
from ..stored import skipping_fills
from . import coordinates, georeference

# A per-axis option has this default for a dimension that its dict leaves out.
_AXIS_DEFAULTS: dict[str, Callable[[int], Any]] = {
    "box": lambda n: (0, n),
    "window": lambda n: slice(None),
    "border": lambda n: None,
}
_CHANNELS = re.compile("c|(band|channel|rgba?)s?", re.IGNORECASE)
# These attributes describe the old grid or the old values, so they are dropped.
_OUTDATED = re.compile(
    r"actual_(range|min|max)|statistics_.*|(geo_?)?transform|affine|res|bounds|shape|width|height|pixdim|step|d[xyz]"
    r"|(.*_)?(resolution|spacing|spacings)|(pixel|voxel|cell)_?sizes?|geospatial_.*_(min|max)|physicalsize[xyz]"
    r"|_?chunksizes|gcps|rpcs",
    re.IGNORECASE,
)
# A stack of boxes or maps on one image adds this dimension.
_STACK_DIM = "entry"
_GEOREFERENCING = ("grid_mapping", "crs", "transform")


def apply(operation: Any, x: Any, operands: tuple[Any, ...], out: Any, *run_args: Any) -> Any:
    if isinstance(x, xarray.Dataset):
        # Dataset.map would put the old attributes back on the result, and so the old GeoTransform.
        raise TypeError(
            "x is a Dataset: give one variable, x[name], or for several that have the dimensions to resize, "
            "xarray.Dataset({name: fr.resize(x[name], {dimension: length}) for name in names})"
        )
    operation, operands = parsed(_positional(x, operation), operands)
    target = out.data if isinstance(out, xarray.DataArray) else out
    if out is not None and not isinstance(target, np.ndarray):
        raise TypeError(f"out is a {type(target).__name__}: give a NumPy array, or a DataArray that holds one")
    # A variable reads from its file only what is asked for.
    array = cast(StoredArray, wrap(x.variable if x.chunks is None else x.data))
    array.read_fills(({FILL_NAMES[0]: np.nan} if _is_decoded(x) else {}) | dict(x.attrs))
    task = resolved(operation._replace(axes=Default.LEADING) if operation.axes is None else operation, array)
    has_channels = x.shape[-1] <= MAX_CHANNELS or _CHANNELS.fullmatch(str(x.dims[-1]))
    if operation.axes is None and task.grid()[-1].role not in ("resampled", "warped") and not has_channels:
        raise _unnamed_dims_error(x)
    result = skipping_fills(operation, array, operands, target, *run_args)
    return _as_data_array(x, result, task, array.nodata if array.mixes else None) if out is None else out


def _unnamed_dims_error(x: Any) -> ValueError:
    return ValueError(f"x has the dimensions {x.dims}: name those to resample, as in axes={x.dims[-2:]}")


def _positional(x: Any, operation: Any) -> Any:
    """The same options, with axis numbers in place of dimension names."""
    options = operation._asdict()
    axes, by_name = operation.axes, {key: value for key, value in options.items() if isinstance(value, Mapping)}
    changes = {
        key: _axis_number(x, value) for key, value in options.items() if key.endswith("_axis") and value is not None
    }
    if axes is None and by_name.keys() & {"size", "scale"}:
        axes = list(by_name.get("size") or by_name["scale"])
    elif isinstance(axes, str) and axes in x.dims:
        axes = [axes]
    if axes is None or isinstance(axes, str):
        if by_name:
            raise _unnamed_dims_error(x)
        return operation._replace(**changes)
    numbers = [_axis_number(x, axis) for axis in (axes if isinstance(axes, (list, tuple)) else [axes])]
    for key, values in by_name.items():
        numbered = {_axis_number(x, name): value for name, value in values.items()}
        if numbered.keys() - set(numbers) or (key not in _AXIS_DEFAULTS and len(numbered) < len(numbers)):
            raise ValueError(f"{key}={values} must name the resized dimensions, {[x.dims[k] for k in numbers]}")
        changes[key] = [numbered[k] if k in numbered else _AXIS_DEFAULTS[key](x.shape[k]) for k in numbers]
    return operation._replace(axes=numbers, **changes)


def _axis_number(x: Any, axis: Any) -> Any:
    if axis in x.dims:
        return x.dims.index(axis)
    if isinstance(axis, str):
        raise ValueError(f"x has no dimension {axis!r}: use some of {x.dims}")
    return axis + x.ndim if isinstance(axis, int) and -x.ndim <= axis < 0 else axis


def _is_decoded(x: Any) -> bool:
    """Whether xarray replaced the file's fill value by NaN. It then moves that attribute to the encoding."""
    return x.dtype.kind == "f" and any(x.encoding.get(name) is not None for name in FILL_NAMES)


def _as_data_array(x: Any, data: Any, task: Task, nodata: Any) -> Any:
    """Wraps `data`, the result of `task` on `x`, with the coordinates and attributes that are still valid."""
    dims = x.dims if len(task.shape) == x.ndim else (_STACK_DIM, *x.dims)
    lengths, grid = dict(zip(dims, task.shape, strict=True)), dict(zip(dims, task.grid(), strict=True))
    changed = {
        dim: axis
        for dim, axis in grid.items()
        if axis.role == "warped" or (axis.role == "resampled" and (*axis[1:], lengths[dim]) != (0, 1, x.sizes[dim]))
    }
    lost = {dim for dim, axis in grid.items() if axis.role in ("warped", "dropped")}
    is_warped, moved = not lost.isdisjoint(changed), {}
    for name, coordinate in x.coords.items():
        own = {dim: axis for dim, axis in changed.items() if dim in coordinate.dims}
        is_lost = not lost.isdisjoint(coordinate.dims) or (is_warped and georeference.is_grid_mapping(coordinate))
        if not is_lost and (new := coordinates.moved(name, coordinate.variable, own, lengths)) is not None:
            # A scalar coordinate may describe the grid, as rioxarray's spatial_ref does.
            new.attrs = _updated_attributes(coordinate.attrs, x, changed if own or not coordinate.dims else {})
            moved[name] = new
    attributes = {
        name: nodata if name in FILL_NAMES and nodata is not None and np.any(value != nodata) else value
        for name, value in _updated_attributes(x.attrs, x, changed).items()
        # Indices keep only the scores' georeferencing, and a warped raster loses its georeferencing.
        if (not is_warped if name in _GEOREFERENCING else not task.dropped)
    }
    result = xarray.DataArray(data, moved, [dim for dim in dims if grid[dim].role != "dropped"], x.name, attributes)
    result.encoding = {name: value for name, value in x.encoding.items() if name == "grid_mapping" and not is_warped}
    if _is_decoded(x) and result.dtype.kind == "f":
        # A valid result may equal the file's old fill value, which may also be in packed units.
        result.encoding[FILL_NAMES[0]] = np.nan
    return result


def _updated_attributes(attributes: Mapping[Any, Any], x: Any, changed: Mapping[Any, AxisMap]) -> dict[Any, Any]:
    lasting = {name: value for name, value in attributes.items() if not (changed and _OUTDATED.fullmatch(str(name)))}
    return lasting | (georeference.updated(attributes, x, changed) if changed else {})
