"""Updates the georeferencing attributes that GDAL and rioxarray read."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.operation import AxisMap
from .coordinates import is_longitude


def is_grid_mapping(coordinate: Any) -> bool:
    return not coordinate.dims and bool(coordinate.attrs.keys() & {"crs_wkt", "spatial_ref", "grid_mapping_name"})


def raster_dims(x: Any) -> tuple[Any, Any] | None:
    """The dimensions of the columns and of the rows. Unless they are marked, they are the last two."""
    marks = {dim: str(x[dim].attrs.get("axis", dim)).lower() for dim in x.dims}
    columns = [dim for dim, mark in marks.items() if mark == "x" or is_longitude(dim, x[dim])]
    rows = [dim for dim, mark in marks.items() if mark in ("y", "lat", "latitude")]
    if columns and rows:
        return columns[0], rows[0]
    return (x.dims[-1], x.dims[-2]) if x.ndim > 1 else None


def updated(attributes: Mapping[Any, Any], x: Any, grid: Mapping[Any, AxisMap]) -> dict[str, Any]:
    """The new values of the georeferencing among `attributes`, which belong to `x` or to its grid mapping."""
    if not attributes.keys() & {"GeoTransform", "transform", "gcps"} or (dims := raster_dims(x)) is None:
        return {}
    (across, left, width), (down, top, height) = (grid.get(dim, AxisMap()) for dim in dims)
    if "warped" in (across, down):
        return {}
    to_old_pixels = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
    result: dict[str, Any] = {}
    if len(numbers := _numbers(attributes.get("GeoTransform"))) == 6:
        matrix = _current(np.roll(numbers.reshape(2, 3), -1, 1), x, dims) @ to_old_pixels
        result["GeoTransform"] = " ".join(map(repr, np.roll(matrix, 1, 1).ravel().tolist()))
    if len(numbers := _numbers(attributes.get("transform"))) in (6, 9):
        matrix = _current(numbers[:6].reshape(2, 3), x, dims) @ to_old_pixels
        result["transform"] = (*matrix.ravel().tolist(), *numbers[6:].tolist())
    if isinstance(attributes.get("gcps"), str):
        points = json.loads(attributes["gcps"])
        for place in (point["properties"] for point in points["features"]):
            place["col"], place["row"] = (place["col"] - left) / width, (place["row"] - top) / height
        result["gcps"] = json.dumps(points)
    return result


def _numbers(value: Any) -> NDArray[np.float64]:
    try:
        return np.array(value.split() if isinstance(value, str) else tuple(value), np.float64).ravel()
    except (TypeError, ValueError):
        return np.empty(0)


def _current(matrix: NDArray[np.float64], x: Any, dims: tuple[Any, Any]) -> NDArray[np.float64]:
    """Refreshes an unrotated transform from the coordinates, since slicing an array leaves its transform stale."""
    matrix = matrix.copy()
    for k, dim in enumerate(() if matrix[0, 1] or matrix[1, 0] else dims):
        if dim in x.coords and x[dim].dtype.kind in "iuf":
            centres = x[dim].values.astype(np.float64)
            matrix[k, k] = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else matrix[k, k]
            matrix[k, 2] = centres[0] - matrix[k, k] / 2
    return matrix
