"""Resizes, crops and pads label maps in the same way as their images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._core.frozen import Span
from .._ops.resize.options import Resize
from .._run.executor import run
from .geometry import place_images
from .huggingface.resizes import trim_padding
from .images import MAX_CHANNELS, as_list, errors_naming, is_encoded, is_pillow, open_file
from .parts import select
from .recipe import Recipe
from .render import fill_border
from .views import View


def place_labels(recipe: Recipe, maps: Any, crops: Any, boxes: Any, flips: Any, fill: Any) -> tuple[NDArray[Any], bool]:
    """Returns the batch for one map, a list or a 3-D array, and whether the maps are tensors."""
    if getattr(maps, "ndim", None) == 3 and maps.shape[2] <= MAX_CHANNELS < maps.shape[0]:
        raise ValueError(f"maps has shape {tuple(maps.shape)}, like an image with channels: give a list of 2-D maps")
    each = as_list(maps, (3, 4))
    if not each:
        raise ValueError("maps is empty: give at least one label map")
    planes = [_plane(one, index, recipe) for index, one in enumerate(each)]
    if recipe.model.settings.get("do_reduce_labels"):
        planes = list(map(recipe.model.reduced, planes))
    sizes = [plane.shape for plane in planes]
    canvas, places = place_images(recipe, sizes, select(sizes, crops, boxes, flips))
    batch = np.empty((len(places), *canvas), np.result_type(*{plane.dtype.newbyteorder("=") for plane in planes}))
    planes = [plane.astype(batch.dtype, copy=False) for plane in planes]
    for slot, place in zip(batch, places, strict=True):
        _render(recipe, planes[place.view.image], place.view, _interior(slot, *place.region, fill), fill)
    return batch, _arrays.is_instance(each[0], "torch", "Tensor")


def _plane(labels: Any, index: int, recipe: Recipe) -> NDArray[Any]:
    is_image = is_encoded(labels) or is_pillow(labels)
    if is_encoded(labels):
        file = open_file(labels, index, recipe)
        with errors_naming(labels, index):
            labels = file.samples()
    plane = np.asarray(labels) if is_image else _arrays.wrap(labels).view(None)
    if not isinstance(plane, np.ndarray):
        raise TypeError(f"map {index} is on a GPU, and a Preprocessor runs on the CPU: move it there")
    if plane.ndim == 3 and plane.shape[0] == 1 and not is_image:
        plane = plane[0]
    elif plane.ndim == 3 and plane.shape[2] == 1:
        plane = plane[..., 0]
    if plane.ndim != 2 or not plane.size:
        raise ValueError(f"map {index} has shape {plane.shape}: give one label for each pixel, not a colour")
    if plane.dtype.kind not in "biuf":
        raise TypeError(f"map {index} has type {plane.dtype}: give numbers")
    # Pillow's 1-bit images hold 255 for true.
    return plane.view(np.uint8) != 0 if plane.dtype == bool else plane


def _render(recipe: Recipe, plane: NDArray[Any], view: View, target: NDArray[Any], fill: Any) -> NDArray[Any]:
    source, rows, columns, _, flipped = view
    content = _interior(target, rows.content, columns.content, fill)[:, :: -1 if flipped else 1]
    # The other libraries' plain nearest is half a pixel off their filters, so they get nearest-exact.
    method, like = ("nearest", recipe.like) if str(recipe.like).startswith("pillow") else ("nearest-exact", None)
    if recipe.method.startswith("nearest"):
        method, like = recipe.method, recipe.like
    window = tuple(Span(axis_map.window.start, axis_map.window.stop, None) for axis_map in (rows, columns))
    options: Any = Resize((rows.length, columns.length), method, axes="HW", like=like, window=window)
    if isinstance(source, View):
        options, part = trim_padding(options, source, rows, columns)
        plane = _render(recipe, plane, part, np.empty(part.size, plane.dtype), fill)
    else:
        plane = plane[rows.box, columns.box]
    run(options, NumpyArray(plane), NumpyArray(content), recipe.threads, None)
    return target


def _interior(plane: NDArray[Any], rows: slice, columns: slice, fill: Any) -> NDArray[Any]:
    if plane.shape == (rows.stop - rows.start, columns.stop - columns.start):
        return plane
    if plane.dtype.kind != "f" and not (np.isfinite(fill) and np.array(fill).astype(plane.dtype).item() == fill):
        raise ValueError(f"fill={fill!r} cannot be stored in maps of {plane.dtype}: give another, or a wider type")
    return fill_border(plane, rows, columns, fill)
