"""Where each image lands in the batch. No pixel is read here."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.frozen import freeze
from .recipe import Recipe
from .sizes import by_keywords
from .views import Size, View


class Placed(NamedTuple):
    """A view, and where its first pixel lies on the canvas."""

    view: View
    top: int
    left: int

    @property
    def frame(self) -> tuple[slice, slice]:
        height, width = self.view.size
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def views_of(recipe: Recipe, sizes: Sequence[Size], crops: Any, flips: Any) -> list[View]:
    """For an image of each of `sizes`, all but the padding."""
    if recipe.model and recipe.model.is_tiled:
        raise ValueError(
            f"{recipe.model.name} cuts each image into tiles, which one batch cannot hold: use model_inputs"
        )
    each_crop, each_flip = _each_crop(crops, len(sizes)), _each_flip(flips, len(sizes))
    views = [shaped(recipe, _part(View.of(index, size), each_crop[index])) for index, size in enumerate(sizes)]
    return [view.mirrored() if flip else view for view, flip in zip(views, each_flip, strict=True)]


def shaped(recipe: Recipe, view: View) -> View:
    """Through the size rule and the centre crop."""
    model = recipe.model
    if model and model.row.before:
        view = model.row.before(recipe, model.settings, view)
    if model and model.row.size and model.has_own_size:
        height, width = model.row.size(recipe, model.settings, *view.size)
    else:
        height, width = by_keywords(recipe, *view.size)
    view = view.resized((max(height, 1), max(width, 1)))
    if recipe.crop:
        top, left = (_crop_start(n - m, recipe.crop_rounding) for n, m in zip(view.size, recipe.crop, strict=True))
        view = view.framed(top, left, recipe.crop, (0,))
    return model.row.after(recipe, model.settings, view) if model and model.row.after else view


def canvases(recipe: Recipe, views: Sequence[View]) -> list[Size]:
    """The size that each view has once it is padded."""
    sizes = [view.size for view in views]
    if recipe.pad:
        largest = max(size[0] for size in sizes), max(size[1] for size in sizes)
        if recipe.pad != "batch" and (largest[0] > recipe.pad[0] or largest[1] > recipe.pad[1]):
            raise ValueError(f'pad={recipe.pad} is too small for images of up to {largest}: enlarge it, or use "batch"')
        sizes = [largest if recipe.pad == "batch" else recipe.pad] * len(sizes)
    if step := recipe.pad_multiple:
        return [(height + -height % step, width + -width % step) for height, width in sizes]
    return sizes


def arrange(recipe: Recipe, views: Sequence[View]) -> tuple[Size, list[Placed]]:
    """The batch's height and width, and each view's place in it."""
    canvas, *others = canvases(recipe, views)
    for other in others:
        if other != canvas:
            raise ValueError(
                f"the images come out in different sizes, {canvas} and {other}: "
                'give the Preprocessor crop= or pad="batch", or call it on one image at a time'
            )
    if recipe.pad_position == "top-left":
        return canvas, [Placed(view, 0, 0) for view in views]
    return canvas, [Placed(view, (canvas[0] - view.size[0]) // 2, (canvas[1] - view.size[1]) // 2) for view in views]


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


def _part(view: View, crop: Any) -> View:
    if crop is None:
        return view
    try:
        top, left, height, width = map(operator.index, crop)
    except (TypeError, ValueError):
        raise TypeError(f"crops has {crop!r}: give four integers, (top, left, height, width), or None") from None
    if not (0 <= top < top + height <= view.size[0] and 0 <= left < left + width <= view.size[1]):
        raise ValueError(
            f"crops has {crop!r}, as (top, left, height, width), for an image {view.size[0]} high and {view.size[1]} "
            "wide: it must lie inside the image, and not be empty"
        )
    return view.framed(top, left, (height, width))


def _crop_start(spare: int, rounding: str) -> int:
    """Negative where the image is smaller than the crop."""
    if rounding == "floor":
        return spare // 2
    # torchvision rounds a crop's offset to even, and the border before a smaller image down.
    return round(spare / 2) if spare >= 0 else -(-spare // 2)
