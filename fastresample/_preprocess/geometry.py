"""Where each image lands in the batch. No pixel is read here."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.frozen import freeze
from .recipe import Recipe, Size
from .sizes import resized


class Track(NamedTuple):
    """One axis of one image, from the original to the batch."""

    #: The part of the original that is resized, and the length that it gets.
    taken: slice
    length: int
    #: The part of that length that survives the centre crop, and its place in the batch.
    window: slice
    content: slice
    #: The crop's place in the batch: more than `content` where the image is smaller than the crop.
    frame: slice
    flipped: bool


Placement = tuple[Track, Track]


@dataclass(frozen=True, slots=True, eq=False)
class Geometry:
    """A point ``(y, x)`` of original ``i`` is at ``(y, x) * scale[i] + offset[i]`` in the batch.

    Attributes
    ----------
    scale, offset
        Shape ``(N, 2)``, vertical first. Pixel ``k`` reaches from ``k`` to ``k + 1``. A flipped
        image has a negative horizontal scale.
    mask
        Shape ``(N, height, width)``: true on the image and false on padding.
    """

    scale: NDArray[np.float64]
    offset: NDArray[np.float64]
    mask: NDArray[np.bool_]


def arrange(recipe: Recipe, sizes: Sequence[Size], crops: Any, flips: Any) -> tuple[Size, list[Placement]]:
    """The batch's height and width, and the place in it of an image of each of `sizes`."""
    parts = [_part(crop, size) for crop, size in zip(_each_crop(crops, len(sizes)), sizes, strict=True)]
    lengths = [resized(recipe, rows.stop - rows.start, columns.stop - columns.start) for rows, columns in parts]
    canvas = _canvas(recipe, [recipe.crop] if recipe.crop else lengths)
    return canvas, [
        (_track(recipe, 0, rows, height, canvas[0], False), _track(recipe, 1, columns, width, canvas[1], flip))
        for (rows, columns), (height, width), flip in zip(parts, lengths, _each_flip(flips, len(sizes)), strict=True)
    ]


def describe(canvas: Size, placements: Sequence[Placement]) -> Geometry:
    maps = np.array([[_affine(track) for track in placement] for placement in placements])
    mask = np.zeros((len(placements), *canvas), np.bool_)
    for plane, (rows, columns) in zip(mask, placements, strict=True):
        plane[rows.content, columns.content] = True
    return Geometry(maps[..., 0].copy(), maps[..., 1].copy(), mask)


def _affine(track: Track) -> tuple[float, float]:
    scale = track.length / (track.taken.stop - track.taken.start)
    cut = track.taken.start * scale + track.window.start
    return (-scale, track.content.stop + cut) if track.flipped else (scale, track.content.start - cut)


def _each_crop(crops: Any, count: int) -> Sequence[Any]:
    if crops is None:
        return (None,) * count
    each = freeze(crops)
    if isinstance(each, tuple) and len(each) == 4 and isinstance(each[0], (int, float)):
        return (each,) * count
    if not isinstance(each, tuple) or len(each) != count:
        raise ValueError(f"crops={crops!r} must have (top, left, height, width), or None, for each of {count} images")
    return each


def _each_flip(flips: Any, count: int) -> Sequence[bool]:
    each = freeze(flips)
    if not isinstance(each, tuple):
        each = (each,) * count
    if len(each) != count or not all(flip in (None, False, True) for flip in each):
        raise ValueError(f"flips={flips!r} must have True or False for each of {count} images")
    return list(map(bool, each))


def _part(crop: Any, size: Size) -> tuple[slice, slice]:
    if crop is None:
        return slice(0, size[0]), slice(0, size[1])
    try:
        top, left, height, width = map(operator.index, crop)
    except (TypeError, ValueError):
        raise TypeError(f"crops has {crop!r}: give four integers, (top, left, height, width), or None") from None
    if not (0 <= top < top + height <= size[0] and 0 <= left < left + width <= size[1]):
        raise ValueError(
            f"crops has {crop!r}, as (top, left, height, width), for an image {size[0]} high and {size[1]} wide: "
            "it must lie inside the image, and not be empty"
        )
    return slice(top, top + height), slice(left, left + width)


def _canvas(recipe: Recipe, frames: Sequence[Size]) -> Size:
    heights, widths = zip(*frames, strict=True)
    largest = max(heights), max(widths)
    if isinstance(recipe.pad, tuple):
        if largest[0] > recipe.pad[0] or largest[1] > recipe.pad[1]:
            raise ValueError(f'pad={recipe.pad} is too small for images of up to {largest}: enlarge it, or use "batch"')
        return recipe.pad
    if recipe.pad is None and (min(heights), min(widths)) != largest:
        other = next(frame for frame in frames if frame != frames[0])
        raise ValueError(
            f"the images come out in different sizes, {frames[0]} and {other}: "
            'give the Preprocessor crop= or pad="batch", or call it on one image at a time'
        )
    return largest


def _track(recipe: Recipe, axis: int, taken: slice, length: int, canvas: int, flipped: bool) -> Track:
    frame = recipe.crop[axis] if recipe.crop else length
    start = _crop_start(length - frame, recipe.crop_rounding)
    first, kept = max(start, 0), min(length, frame)
    margin = first - start
    origin = (canvas - frame) // 2 if recipe.pad_position == "center" else 0
    place = origin + (frame - kept - margin if flipped else margin)
    window, content = slice(first, first + kept), slice(place, place + kept)
    return Track(taken, length, window, content, slice(origin, origin + frame), flipped)


def _crop_start(spare: int, rounding: str) -> int:
    """Negative where the image is smaller than the crop."""
    if rounding == "floor":
        return spare // 2
    # torchvision rounds a crop's offset to even, and the border before a smaller image down.
    return round(spare / 2) if spare >= 0 else -(-spare // 2)
