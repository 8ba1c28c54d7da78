"""Computes the size and the place of each image in the batch. No pixel is read here."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .parts import Parts
from .recipe import Recipe
from .views import Size, View


class Placement(NamedTuple):
    """A view, its size after padding, and the position of its first pixel on that canvas."""

    view: View
    canvas: Size
    top: int
    left: int

    @property
    def region(self) -> tuple[slice, slice]:
        height, width = self.view.size
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def place_images(recipe: Recipe, sizes: Sequence[Size], parts: Parts) -> tuple[Size, list[Placement]]:
    """Returns the batch's height and width, and the placement of each of the `parts` of images of these `sizes`."""
    if recipe.model.is_tiled:
        raise ValueError(
            f"{recipe.model.name} cuts each image into tiles, which one batch cannot hold: use model_inputs"
        )
    views = []
    for index, crop, flip in zip(*parts, strict=True):
        view = resize_and_crop(recipe, View.of(index, sizes[index]) if crop is None else View.of_crop(index, *crop))
        views.append(view.mirrored() if flip else view)
    # A batch with no entries still has a size, which is that of the first image.
    placements = padded(recipe, views or [resize_and_crop(recipe, View.of(0, sizes[0]))])
    canvas = placements[0].canvas
    for other in placements:
        if other.canvas != canvas:
            raise ValueError(
                f"the images come out in different sizes, {canvas} and {other.canvas}: "
                'give the Preprocessor crop= or pad="batch", or call it on one image at a time'
            )
    return canvas, placements if views else []


def resize_and_crop(recipe: Recipe, view: View) -> View:
    """Applies the size rule and the centre crop, with any steps that the model adds before and after them."""
    model = recipe.model
    if model.spec.before:
        view = model.spec.before(recipe, model.settings, view)
    if model.spec.size and model.has_own_size:
        height, width = model.spec.size(recipe, model.settings, *view.size)
    else:
        height, width = requested_size(recipe, *view.size)
    if not recipe.enlarge:
        height, width = map(min, (height, width), round_down(view.size, recipe.multiple or 1))
    view = view.resized((max(height, 1), max(width, 1)))
    if recipe.crop:
        top = crop_start(view.rows.extent - recipe.crop[0], recipe)
        left = crop_start(view.columns.extent - recipe.crop[1], recipe)
        view = view.crop_or_pad(top, left, recipe.crop, (0,))
    return model.spec.after(recipe, model.settings, view) if model.spec.after else view


def requested_size(recipe: Recipe, height: int, width: int) -> Size:
    """Applies the size rule. Keep the order of the arithmetic: another order moves some sizes by a pixel."""
    if recipe.size:
        return recipe.size
    if recipe.short_side:
        short, long = short_side_size(min(height, width), max(height, width), recipe.short_side, recipe.max_long_side)
        return (short, long) if height <= width else (long, short)
    if recipe.fit:
        return fit_inside(recipe.fit, height, width, round if recipe.fit_rounding == "round" else math.floor)
    return area_size(recipe, height, width) if recipe.multiple else (height, width)


def short_side_size(short: int, long: int, wanted: float, cap: int | None, may_keep: bool = True) -> Size:
    if cap is not None and long / short * wanted > cap:
        wanted = cap * short / long
    if short == round(wanted) and may_keep:
        return short, long
    return round(wanted), int(wanted * long / short)


def fit_inside(bounds: Size, height: int, width: int, to_integer: Callable[[float], int]) -> Size:
    ratio = min(bounds[0] / height, bounds[1] / width)
    return to_integer(height * ratio), to_integer(width * ratio)


def area_size(recipe: Recipe, height: int, width: int, frames: int = 1) -> Size:
    """Rounds both sides to multiples, keeping the area of all `frames` together within the recipe's bounds."""
    multiple, low, high = recipe.multiple or 1, recipe.min_pixels or 0, recipe.max_pixels or math.inf
    rows, columns = round(height / multiple), round(width / multiple)
    if frames * rows * columns * multiple**2 > high:
        shrink = math.sqrt(frames * height * width / high)
        rows, columns = math.floor(height / shrink / multiple), math.floor(width / shrink / multiple)
    elif frames * rows * columns * multiple**2 < low:
        grow = math.sqrt(low / (frames * height * width))
        rows, columns = math.ceil(height * grow / multiple), math.ceil(width * grow / multiple)
    return max(rows, 1) * multiple, max(columns, 1) * multiple


def padded(recipe: Recipe, views: Sequence[View]) -> list[Placement]:
    """Puts each view on its canvas. The canvases may differ in size, unless the recipe has `pad`."""
    sizes = [view.size for view in views]
    if recipe.pad:
        largest = max(size[0] for size in sizes), max(size[1] for size in sizes)
        if recipe.pad != "batch" and (largest[0] > recipe.pad[0] or largest[1] > recipe.pad[1]):
            raise ValueError(f'pad={recipe.pad} is too small for images of up to {largest}: enlarge it, or use "batch"')
        sizes = [largest if recipe.pad == "batch" else recipe.pad] * len(sizes)
    if recipe.pad_multiple:
        sizes = [round_up(size, recipe.pad_multiple) for size in sizes]
    if recipe.pad_position == "top-left":
        return [Placement(view, size, 0, 0) for view, size in zip(views, sizes, strict=True)]
    return [
        Placement(view, size, (size[0] - view.size[0]) // 2, (size[1] - view.size[1]) // 2)
        for view, size in zip(views, sizes, strict=True)
    ]


def round_up(size: Size, step: int) -> Size:
    return size[0] + -size[0] % step, size[1] + -size[1] % step


def round_down(size: Size, step: int) -> Size:
    """Rounds both sides down to multiples of `step`, but never to 0."""
    return max(size[0] - size[0] % step, step), max(size[1] - size[1] % step, step)


def crop_start(spare: int, recipe: Recipe) -> int:
    """Returns the centre crop's offset, which is negative if the image is smaller than the crop."""
    if spare < 0 and (recipe.crop_rounding == "round" or str(recipe.like).lower() == "torch"):
        # torchvision rounds the border before a smaller image down, and so does transformers on that backend.
        return -(-spare // 2)
    return spare // 2 if recipe.crop_rounding == "floor" else round(spare / 2)
