"""The arrays that tell a model about its pixels. One that gives None is left out."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import geometry
from ..model import Settings
from ..recipe import Recipe
from ..views import Size, View
from .tiling import Tiling, grids

Integers = NDArray[np.int64]


class Arrangement(NamedTuple):
    recipe: Recipe
    settings: Settings
    #: Of the originals.
    sizes: list[Size]
    #: The count of images in each.
    samples: list[int]
    tilings: list[Tiling]
    #: Those of all images, the index of each on the leading axes of the pixels, and the lengths of those axes.
    views: list[View]
    places: list[tuple[int, ...]]
    counts: tuple[int, ...]
    canvas: Size

    def by_sample(self, values: list[Any]) -> list[list[Any]]:
        each = iter(values)
        return [[next(each) for _ in range(count)] for count in self.samples]

    def patch_grids(self) -> Integers:
        return np.array([view.size for view in self.views], np.int64) // int(self.settings["patch_size"])


def original_sizes(made: Arrangement) -> Integers:
    return np.array(made.sizes, np.int64)


def resized_sizes(made: Arrangement) -> Integers:
    return np.array([(view.rows.length, view.columns.length) for view in made.views], np.int64)


def unpadded_sizes(made: Arrangement) -> Integers:
    return np.array([view.size for view in made.views], np.int64)


def pixel_mask(made: Arrangement) -> Integers | None:
    if not made.recipe.pad:
        return None
    mask = np.zeros((*made.counts, *made.canvas), np.int64)
    for place, placed in zip(made.places, geometry.arrange(made.recipe, made.views)[1], strict=True):
        mask[place + placed.frame] = 1
    return mask


def view_counts(made: Arrangement) -> Integers:
    return np.array([len(tiling.views) for tiling in made.tilings], np.int64)


def crop_counts(made: Arrangement) -> Integers:
    return view_counts(made) - 1


def image_counts(made: Arrangement) -> Integers:
    return np.array([count for count in made.samples if count], np.int64)


def tile_rows(made: Arrangement) -> list[list[int]] | None:
    return made.by_sample([tiling.grid[0] for tiling in made.tilings]) if made.settings["return_row_col_info"] else None


def tile_columns(made: Arrangement) -> list[list[int]] | None:
    return made.by_sample([tiling.grid[1] for tiling in made.tilings]) if made.settings["return_row_col_info"] else None


def tile_counts(made: Arrangement) -> list[list[int]]:
    return made.by_sample(view_counts(made).tolist())


def tile_mask(made: Arrangement) -> Integers:
    """The first tile of a missing image counts too."""
    mask = np.zeros(made.counts, np.int64)
    mask[..., 0] = mask[tuple(zip(*made.places, strict=True))] = 1
    return mask


def grid_numbers(made: Arrangement) -> Integers:
    """Counted from 1, among all that are allowed."""
    numbers, allowed = np.zeros(made.counts[:2], np.int64), grids(1, made.settings["max_image_tiles"])
    for row, tilings in zip(numbers, made.by_sample(made.tilings), strict=True):
        row[: len(tilings)] = [allowed.index(tiling.grid) + 1 for tiling in tilings]
    return numbers


def frames_and_grids(made: Arrangement) -> Integers:
    return np.array([(1, *grid) for grid in made.patch_grids().tolist()], np.int64)


def merge_sizes(made: Arrangement) -> Integers:
    return np.full(len(made.views), made.settings["merge_size"], np.int64)


def patch_mask(made: Arrangement) -> NDArray[np.int32]:
    return np.asarray(np.arange(counted_patches(made.settings)) < made.patch_grids().prod(1)[:, None], np.int32)


def patch_positions(made: Arrangement) -> Integers:
    """Column first, and -1 past an image's end."""
    positions = np.full((len(made.views), patches_of_tokens(made.settings), 2), -1, np.int64)
    for part, (rows, columns) in zip(positions, made.patch_grids(), strict=True):
        part[: rows * columns, 1], part[: rows * columns, 0] = np.divmod(np.arange(rows * columns), columns)
    return positions


def token_counts(made: Arrangement) -> Integers:
    return np.asarray(made.patch_grids().prod(1) // made.settings["pooling_kernel_size"] ** 2)


def counted_patches(settings: Settings) -> int:
    return int(settings["max_num_patches"])


def patches_of_tokens(settings: Settings) -> int:
    return int(settings["max_soft_tokens"] * settings["pooling_kernel_size"] ** 2)
