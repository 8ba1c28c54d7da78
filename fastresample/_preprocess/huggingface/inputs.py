"""Builds a model's inputs: the pixels as a batch, tiles or patches, and the arrays that describe them."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import Placement, padded, resize_and_crop
from ..images import size_of
from ..recipe import Recipe
from ..render import Destination, Renderer
from ..views import Size, View
from .model import Model, Settings
from .patches import Patches
from .settings import pair
from .sizes import square_of_mean
from .tiling import Tiling, grids

Integers = NDArray[np.int64]
Shape = tuple[int, ...]


class Arrangement(NamedTuple):
    """The layout of one batch. Its methods return the model's extra inputs, or None for one that is left out."""

    recipe: Recipe
    #: The sizes of the original images.
    sizes: list[Size]
    #: The number of images in each sample.
    samples: list[int]
    tilings: list[Tiling]
    #: The views of all images, each view's index on the leading axes of `pixel_values`, and those axes' lengths.
    placements: list[Placement]
    places: list[tuple[int, ...]]
    counts: tuple[int, ...]
    #: For videos, the number of frames in each. A video has one size and one view, which serve all of its frames.
    lengths: Sequence[int] = ()

    @property
    def views(self) -> list[View]:
        return [placement.view for placement in self.placements]

    @property
    def settings(self) -> Settings:
        return self.recipe.model.settings

    def by_sample(self, values: list[Any]) -> list[list[Any]]:
        each = iter(values)
        return [[next(each) for _ in range(count)] for count in self.samples]

    def patch_grids(self) -> Integers:
        return self.unpadded_sizes() // int(self.settings["patch_size"])

    def original_sizes(self) -> Integers:
        return np.array(self.sizes, np.int64)

    def resized_sizes(self) -> Integers:
        return np.array([(view.rows.length, view.columns.length) for view in self.views], np.int64)

    def asked_sizes(self) -> Integers:
        return np.array([self.recipe.size or pair("size", self.settings["size"])] * len(self.views), np.int64)

    def unpadded_sizes(self) -> Integers:
        return np.array([view.size for view in self.views], np.int64)

    def pixel_mask(self) -> Integers | None:
        if not self.recipe.pad:
            return None
        mask = np.zeros((*self.counts, *self.placements[0].canvas), np.int64)
        for place, placement in zip(self.places, self.placements, strict=True):
            mask[place + placement.region] = 1
        return mask

    def view_counts(self) -> Integers:
        return np.array([len(tiling.views) for tiling in self.tilings], np.int64)

    def crop_counts(self) -> Integers:
        return self.view_counts() - 1

    def image_counts(self) -> Integers:
        return np.array([count for count in self.samples if count], np.int64)

    def _tile_grid(self, axis: int) -> list[list[int]] | None:
        lengths = [tiling.grid[axis] for tiling in self.tilings]
        return self.by_sample(lengths) if self.settings["return_row_col_info"] else None

    def tile_rows(self) -> list[list[int]] | None:
        return self._tile_grid(0)

    def tile_columns(self) -> list[list[int]] | None:
        return self._tile_grid(1)

    def tile_counts(self) -> list[list[int]]:
        return self.by_sample(self.view_counts().tolist())

    def tile_mask(self) -> Integers:
        """Marks the tiles that are in use. As in transformers, the first tile of a missing image is marked too."""
        mask = np.zeros(self.counts, np.int64)
        mask[..., 0] = mask[tuple(zip(*self.places, strict=True))] = 1
        return mask

    def grid_numbers(self) -> Integers:
        """Returns each image's index among the allowed grids, counted from 1."""
        numbers, allowed = np.zeros(self.counts[:2], np.int64), grids(1, self.settings["max_image_tiles"])
        for row, tilings in zip(numbers, self.by_sample(self.tilings), strict=True):
            row[: len(tilings)] = [allowed.index(tiling.grid) + 1 for tiling in tilings]
        return numbers

    def frames_and_grids(self) -> Integers:
        steps = [-(-length // self.settings["temporal_patch_size"]) for length in self.lengths]
        return np.insert(self.patch_grids(), 0, steps or 1, axis=1)

    def merge_sizes(self) -> Integers:
        return np.full(len(self.views), self.settings["merge_size"], np.int64)

    def patch_mask(self) -> NDArray[np.int32]:
        return np.asarray(np.arange(_patch_limit(self.settings)) < self.patch_grids().prod(1)[:, None], np.int32)

    def patch_positions(self) -> Integers:
        """Returns each patch's (column, row), and -1 past an image's last patch."""
        positions = np.full((len(self.views), _patch_limit(self.settings), 2), -1, np.int64)
        for part, (rows, columns) in zip(positions, self.patch_grids(), strict=True):
            part[: rows * columns, 1], part[: rows * columns, 0] = np.divmod(np.arange(rows * columns), columns)
        return positions

    def token_counts(self) -> Integers:
        return np.asarray(self.patch_grids().prod(1) // self.settings["pooling_kernel_size"] ** 2)


def model_inputs(renderer: Renderer, images: Sequence[Any], samples: list[int] | None) -> dict[str, Any]:
    """`samples` has the number of images in each inner list, or is None if the caller's list was flat."""
    recipe, model = renderer.recipe, renderer.recipe.model
    if samples is None:
        samples = [len(images)] if model.spec.nesting.startswith("sample") else [1] * len(images)
    sizes, sample_sizes = list(map(size_of, images)), np.repeat(samples, samples).tolist()
    tilings = [_tiling(recipe, View.of(k, size), sample_sizes[k]) for k, size in enumerate(sizes)]
    places, counts = _places(model, tilings, samples)
    views = [view for tiling in tilings for view in tiling.views]
    placements = padded(recipe, views)
    if model.spec.patch_order:
        values, destinations = _as_patches(renderer, views, [1] * len(views))
    else:
        values, slots = _slots(renderer, [renderer.shape((), each.canvas) for each in placements], places, counts)
        destinations = list(map(renderer.destination, slots, placements))
    each = iter(destinations)
    renderer.render(images, [[next(each) for _ in tiling.views] for tiling in tilings])
    arrangement = Arrangement(recipe, sizes, samples, tilings, placements, places, counts)
    return {"pixel_values": values} | _extra_inputs(renderer, arrangement)


def video_inputs(renderer: Renderer, videos: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Each video is a list of frames from `gather`. The frames of all videos are rendered as one batch."""
    recipe, model = renderer.recipe, renderer.recipe.model
    sizes, lengths, views = [size_of(video[0]) for video in videos], list(map(len, videos)), []
    for index, (video, size) in enumerate(zip(videos, sizes, strict=True)):
        if others := set(map(size_of, video)) - {size}:
            raise ValueError(f"video {index} has frames of sizes {size} and {others.pop()}: give frames of one size")
        counted = model._replace(settings={**model.settings, "frame_count": len(video)})
        views.append(resize_and_crop(replace(recipe, model=counted), View.of(index, size)))
    placements = padded(recipe, views)
    if model.spec.patch_order:
        values, destinations = _as_patches(renderer, views, lengths)
    else:
        shapes = [renderer.shape((length,), each.canvas) for length, each in zip(lengths, placements, strict=True)]
        values, clips = _stacked_or_listed(renderer, shapes)
        destinations = [
            renderer.destination(slot, at) for clip, at in zip(clips, placements, strict=True) for slot in clip
        ]
    renderer.render([frame for video in videos for frame in video], [[each] for each in destinations])
    arrangement = Arrangement(recipe, sizes, [], [], placements, [], (), lengths)
    return {model.spec.video_key or "pixel_values_videos": values} | _extra_inputs(renderer, arrangement)


def _extra_inputs(renderer: Renderer, arrangement: Arrangement) -> dict[str, Any]:
    inputs = {}
    for key, describe in renderer.recipe.model.spec.extra_inputs.items():
        if (value := describe(arrangement)) is not None:
            as_tensor = renderer.gives_tensors and isinstance(value, np.ndarray)
            inputs[key] = sys.modules["torch"].from_numpy(value) if as_tensor else value
    return inputs


def _tiling(recipe: Recipe, view: View, sample_size: int) -> Tiling:
    """Returns an image's resized views. `sample_size` is the number of images in its sample."""
    model = recipe.model
    if model.spec.tiles_only_alone and sample_size > 1:
        tiling = Tiling([square_of_mean(recipe, model.settings, view)])
    else:
        tiling = model.spec.tiles(model.settings, view) if model.spec.tiles and model.is_tiled else Tiling([view])
    return tiling._replace(views=[resize_and_crop(recipe, view) for view in tiling.views])


def _places(model: Model, tilings: list[Tiling], samples: list[int]) -> tuple[list[tuple[int, ...]], tuple[int, ...]]:
    """Returns each view's index on the leading axes of `pixel_values`, and the lengths of those axes."""
    places: list[tuple[int, ...]] = []
    nesting, image = model.spec.nesting, 0
    for sample, count in enumerate(samples):
        first = len(places)
        for within in range(count):
            for tile in range(len(tilings[image].views)):
                by_nesting = {
                    "tile": (len(places),),
                    "image, tile": (image, tile),
                    "sample, tile": (sample, len(places) - first),
                    "sample, image, tile": (sample, within, tile),
                }
                places.append(by_nesting[nesting])
            image += 1
    counts = [max(indices) + 1 for indices in zip(*places, strict=True)]
    counts[0] = len(samples) if nesting.startswith("sample") else counts[0]
    counts[-1] = model.settings.get("max_image_tiles", counts[-1])
    return places, tuple(counts)


def _stacked_or_listed(renderer: Renderer, shapes: list[Shape]) -> tuple[Any, Any]:
    """Returns a new array with a slot of each shape, or a list of arrays if they differ, and the slots' bits."""
    if len(set(shapes)) == 1:
        return renderer.empty((len(shapes), *shapes[0]))
    values, slots = zip(*map(renderer.empty, shapes), strict=True)
    return list(values), slots


def _slots(renderer: Renderer, shapes: list[Shape], places: list[tuple[int, ...]], counts: Shape) -> tuple[Any, Any]:
    """As `_stacked_or_listed`, for slots at `places` on the leading axes. Any other place holds zeros."""
    if len(counts) == 1:
        return _stacked_or_listed(renderer, shapes)
    model, unused = renderer.recipe.model, set(np.ndindex(counts)).difference(places)
    if len(set(shapes)) > 1 or (unused and not model.settings["do_pad"]):
        raise ValueError(f"{model.name}'s tiles differ in count or size: set do_pad, or give one image at a time")
    values, bits = renderer.empty((*counts, *shapes[0]))
    for place in unused:
        bits[place] = 0
    return values, [bits[place] for place in places]


def _as_patches(renderer: Renderer, views: list[View], lengths: list[int]) -> tuple[Any, list[Destination]]:
    """`lengths` has each view's number of frames, and each frame gets a destination."""
    model = renderer.recipe.model
    settings, channels, item_size = model.settings, len(renderer.lookup), renderer.lookup.itemsize
    side, frames = settings["patch_size"], settings.get("temporal_patch_size", 1)
    merged = settings["merge_size"] if "V" in model.spec.patch_order else 1
    if renderer.recipe.pad or renderer.recipe.pad_multiple or any(view.has_border for view in views):
        raise ValueError(f"{model.name}'s patches cannot hold padding: leave out pad, and a crop larger than an image")
    for index, view in enumerate(views):
        if view.size[0] % (side * merged) or view.size[1] % (side * merged):
            raise ValueError(f"image {index} comes out as {view.size}: {model.name} needs multiples of {side * merged}")
    each = [Patches(view.size, channels, side, merged, frames, model.spec.patch_order, item_size, 1) for view in views]
    counts = [math.prod(patches.grid) * -(-length // frames) for patches, length in zip(each, lengths, strict=True)]
    items = (channels * frames, side, side) if model.spec.keeps_patch_axes else (channels * frames * side**2,)
    limit = _patch_limit(settings)
    if not limit and not settings.get("stack_patches"):
        values, bits = renderer.empty((sum(counts), *items))
        parts = np.split(bits, np.cumsum(counts[:-1], dtype=np.intp))
    else:
        length = limit or max(counts)
        if max(counts) > length:
            raise ValueError(f"an image comes out as {max(counts)} patches, and {model.name} takes at most {length}")
        values, bits = renderer.empty((len(views), length, *items))
        parts = list(bits)
        for part, count in zip(parts, counts, strict=True):
            part[count:] = 0
    destinations = []
    for view, part, patches, length in zip(views, parts, each, lengths, strict=True):
        stride, area = patches.strides()["t"] // item_size, math.prod(patches.grid)
        for frame in range(length):
            step, depth = divmod(frame, frames)
            # The last frame is repeated to fill its patches.
            layout = patches._replace(copies=frames - depth) if frame == length - 1 else patches
            memory = part[step * area : (step + 1) * area].reshape(-1)[depth * stride :]
            destinations.append(Destination(view, memory, layout))
    return values, destinations


def _patch_limit(settings: Settings) -> int:
    """Returns the number of patches that each image is padded to, or 0 if the processor has no such limit."""
    if "max_soft_tokens" in settings:
        return int(settings["max_soft_tokens"] * settings["pooling_kernel_size"] ** 2)
    return int(settings.get("max_num_patches", 0))
