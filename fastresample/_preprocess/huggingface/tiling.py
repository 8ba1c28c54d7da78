"""The rules by which processors cut one image into several views. Each view then goes through the recipe."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..views import Size, View
from .model import Settings
from .sizes import within

# Idefics3 and SmolVLM limit the long side to this.
_MAX_SIDE = 4096


class Tiling(NamedTuple):
    views: list[View]
    #: The rows and columns of tiles, not counting a thumbnail of the whole image.
    grid: Size = (0, 0)


def grids(min_count: int, max_count: int) -> list[Size]:
    """Returns each pair whose product lies between the two counts, ordered by its first number."""
    return [(a, b) for a in range(1, max_count + 1) for b in range(1, max_count // a + 1) if a * b >= min_count]


def pan_and_scan(settings: Settings, view: View) -> Tiling:
    """Returns the whole image, and then nearly square crops along it if it is long."""
    short, long = sorted(view.size)
    min_side = settings["pan_and_scan_min_crop_size"]
    count = min(max(min(int(long / short + 0.5), int(long / min_side)), 2), settings["pan_and_scan_max_num_crops"])
    step = math.ceil(long / count)
    if long / short < settings["pan_and_scan_min_ratio_to_activate"] or min(step, short) < min_side:
        return Tiling([view])
    return Tiling([view, *view.tiles((short, step) if view.size[0] == short else (step, short))])


def quarters(settings: Settings, view: View) -> Tiling:
    """Returns the four quarters, and then the whole image."""
    if min(view.size) < 2:
        raise ValueError(f"an image of size {view.size} has no quarters, which do_image_splitting asks for")
    rows, columns = ([(0, n // 2), (n // 2, n - n // 2)] for n in view.size)
    parts = [view.crop_or_pad(top, left, (height, width)) for top, height in rows for left, width in columns]
    return Tiling([*parts, view], (2, 2))


def nearest_shape(settings: Settings, view: View) -> Tiling:
    """Tiles by the grid of the nearest aspect ratio, then adds a thumbnail. Ties go to the largest half-full grid."""
    (height, width), tile = view.size, (settings["size"]["height"], settings["size"]["width"])
    if settings["max_patches"] <= 1:
        return Tiling([view], (1, 1))
    rows, columns, min_error = 1, 1, math.inf
    for across, down in sorted(grids(settings["min_patches"], settings["max_patches"]), key=math.prod):
        error = abs(width / height - across / down)
        if error < min_error or (error == min_error and 2 * height * width > math.prod((*tile, across, down))):
            rows, columns, min_error = down, across, error
    tiles = view.resized((rows * tile[0], columns * tile[1])).tiles(tile)
    return Tiling(tiles + [view.resized(tile)] * (len(tiles) > 1), (rows, columns))


def any_resolution(settings: Settings, view: View) -> Tiling:
    """Returns a thumbnail, then tiles of the image centred on black, on the listed canvas that keeps most pixels."""
    (height, width), size = view.size, settings["size"]

    def score(canvas: Size) -> tuple[int, int]:
        ratio = min(canvas[0] / height, canvas[1] / width)
        return min(int(height * ratio) * int(width * ratio), height * width), -math.prod(canvas)

    rows, columns = canvas = max(settings["image_grid_pinpoints"], key=score)
    if columns / width < rows / height:
        rows = min(math.ceil(height * (columns / width)), rows)
    else:
        columns = min(math.ceil(width * (rows / height)), columns)
    whole = (size["height"], size["width"]) if "height" in size else (size["shortest_edge"],) * 2
    side = settings["crop_size"]["height"] if settings["crop_size"] else whole[0]
    return Tiling([view.resized(whole), *view.resized((rows, columns)).centred(canvas).tiles((side, side))])


def whole_tiles(settings: Settings, view: View) -> Tiling:
    """Resizes in proportion, stretches to whole tiles, and returns the tiles and then the whole stretched image."""
    size, side = settings["size"], settings["max_image_size"]["longest_edge"]
    if settings["do_resize"]:
        view = view.resized(_even_within(size["longest_edge"], *view.size))
    if not settings["do_image_splitting"]:
        return Tiling([view])
    long = max(view.size)
    rows, columns = (max(math.ceil(n / side), 1) for n in within(long + -long % side, *view.size))
    view = view.resized((rows * side, columns * side))
    if rows == columns == 1:
        return Tiling([view])
    view = view.materialised()
    return Tiling([*view.tiles((side, side)), view], (rows, columns))


def _even_within(bound: int, height: int, width: int) -> Size:
    rows, columns = within(bound, height, width)
    rows, columns = (max(rows + rows % 2, 1), columns) if width >= height else (rows, max(columns + columns % 2, 1))
    if max(rows, columns) > _MAX_SIDE:
        rows, columns = within(_MAX_SIDE, rows, columns)
    return max(rows, 1), max(columns, 1)


def min_scaling(settings: Settings, view: View) -> Tiling:
    """Puts the image in the corner of the smallest grid that holds it, or else of the one that shrinks it least."""
    (height, width), side = view.size, settings["size"]["height"]

    def cost(grid: Size) -> tuple[bool, float, int]:
        ratio = min(grid[0] * side / height, grid[1] * side / width)
        return ratio < 1, -ratio if ratio < 1 else ratio, math.prod(grid)

    grid = min(grids(1, settings["max_image_tiles"]), key=cost)
    canvas = grid[0] * side, grid[1] * side
    rows, columns = min(max(height, side), canvas[0]), min(max(width, side), canvas[1])
    if columns / width < rows / height:
        rows = min(int(height * (columns / width)) or 1, rows)
    else:
        columns = min(int(width * (rows / height)) or 1, columns)
    return Tiling(view.resized((rows, columns)).crop_or_pad(0, 0, canvas).tiles((side, side)), grid)
