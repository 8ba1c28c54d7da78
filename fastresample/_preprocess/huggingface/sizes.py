"""Processors' own size rules, and what some do to an image before or after its resize.

The order of the operations is part of each rule: another order moves some sizes by a pixel.
"""

from __future__ import annotations

import math
from dataclasses import replace

from ..geometry import area_size, crop_start, fit_inside, requested_size, round_down, round_up, short_side_size
from ..recipe import Recipe
from ..views import Size, View
from .model import Settings


def _half_up(length: float) -> int:
    return int(length + 0.5)


def within(bound: int, height: int, width: int) -> Size:
    """Scales the long side to `bound`, and rounds the short side down."""
    shape = width / height
    return (int(bound / shape), bound) if width >= height else (bound, int(bound * shape))


def divisible_up(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    return round_up(requested_size(recipe, height, width), settings["size_divisor"] or 1)


def divisible_down(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    return round_down((height, width), recipe.multiple or 1)


def whole_patches_down(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Rounds both sides down to multiples of 16, but only under the `short_side` rule."""
    if not recipe.short_side:
        return requested_size(recipe, height, width)
    is_wide = height <= width
    short, long = short_side_size(
        min(height, width), max(height, width), recipe.short_side, recipe.max_long_side, is_wide
    )
    return round_down((short, long) if is_wide else (long, short), 16)


def min_change(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """With keep_aspect_ratio, both sides are scaled by whichever factor is nearer to 1."""
    assert recipe.size
    down, across, step = recipe.size[0] / height, recipe.size[1] / width, settings["ensure_multiple_of"]
    if settings["keep_aspect_ratio"]:
        down = across = min(down, across, key=lambda factor: abs(1 - factor))
    return max(round(down * height / step), 1) * step, max(round(across * width / step), 1) * step


def fit_half_up(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    assert recipe.fit
    return fit_inside(recipe.fit, height, width, _half_up)


def fit_with_min_size(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    height, width = requested_size(recipe, height, width)
    return max(height, settings["min_size"]), max(width, settings["min_size"])


def shrink_to_patches(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    assert recipe.fit
    if (excess := max(height / recipe.fit[0], width / recipe.fit[1])) > 1:
        height, width = max(int(height / excess), 1), max(int(width / excess), 1)
    patch = settings["patch_size"]
    return height + -height % patch["height"], width + -width % patch["width"]


def between_sides(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Treats `short_side` only as a minimum for both sides."""
    if not (recipe.short_side and recipe.max_long_side):
        return requested_size(recipe, height, width)
    if max(height, width) > recipe.max_long_side:
        height, width = within(recipe.max_long_side, height, width)
    return max(height, recipe.short_side), max(width, recipe.short_side)


def short_side_as_coco(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Caps the long side at 1333 / 800 times the short side, which is COCO's ratio."""
    assert recipe.short_side
    short, long = float(recipe.short_side), recipe.short_side / min(height, width) * max(height, width)
    if long > (cap := int(1333 / 800 * short)):
        short, long = cap / long * short, cap / long * long
    size = _half_up(short), _half_up(long)
    return round_down(size if height < width else (size[1], size[0]), settings["size_divisor"])


def area_of_all_frames(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Bounds the area of a whole video, whose length is rounded up to whole patches. An image is one frame."""
    frames, step = settings.get("frame_count", 1), recipe.multiple or 1
    if settings.get("cap_pixels_per_frame") and recipe.max_pixels:
        recipe = _capped(recipe, min(settings["max_video_tokens"] * step**2, recipe.max_pixels // frames), frames)
    if (growth := step / min(height, width)) > 1:
        height, width = int(height * growth), int(width * growth)
    return area_size(recipe, height, width, frames + -frames % settings["temporal_patch_size"])


def area_of_each_frame(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """With cap_pixels_per_frame, the frames also share nine tenths of max_video_tokens."""
    if settings["cap_pixels_per_frame"] and recipe.multiple and recipe.max_pixels:
        total = int(settings["max_video_tokens"] * recipe.multiple**2 * 0.9) * settings["temporal_patch_size"]
        recipe = _capped(recipe, min(recipe.max_pixels, total // settings.get("frame_count", 1)), 1)
    return area_size(recipe, height, width)


def _capped(recipe: Recipe, pixels: int, frames: int) -> Recipe:
    return replace(recipe, max_pixels=max(pixels, int((recipe.min_pixels or 0) * 1.05)) * frames)


def area_of_a_patch_or_more(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    if (short := min(height, width)) < (step := recipe.multiple or 1):
        height, width = round(height * step / short), round(width * step / short)
    return area_size(recipe, height, width)


def area_of_bounded_shape(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Applies the area rule after limiting the aspect ratio to 200."""
    if (short := min(height, width)) < (step := recipe.multiple or 1):
        return area_size(recipe, round(step / short * height), round(step / short * width))
    return area_size(recipe, min(height, 200 * short), min(width, 200 * short))


def max_patches(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Finds the largest scale that stays within max_num_patches, by bisection to 1e-5 as transformers does."""
    patch = settings["patch_size"]

    def grid(factor: float) -> Size:
        return math.ceil(height * factor / patch), math.ceil(width * factor / patch)

    low, high = 1e-5 / 10, 100.0
    while high - low >= 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if math.prod(grid(middle)) <= settings["max_num_patches"] else (low, middle)
    return grid(low)[0] * patch, grid(low)[1] * patch


def max_tokens(recipe: Recipe, settings: Settings, height: int, width: int) -> Size:
    """Scales the image to at most max_soft_tokens tokens, each of which is a square of patches."""
    tokens, side = settings["max_soft_tokens"], settings["patch_size"] * settings["pooling_kernel_size"]
    factor = math.sqrt(tokens * side**2 / (height * width))
    rows, columns = int(factor * height / side), int(factor * width / side)
    if not rows or not columns:
        rows, columns = (min(max(a // b, 1), tokens) for a, b in ((height, width), (width, height)))
    return rows * side, columns * side


def square_of_mean(recipe: Recipe, settings: Settings, view: View) -> View:
    """Centres the view on a square of the mean colour, which normalises to about zero."""
    mean = settings["image_mean"]
    colour = tuple(int(level * 255) for level in (mean if isinstance(mean, tuple) else (mean,)))
    if not all(0 <= level <= 255 for level in colour):
        raise ValueError(f"the config's image_mean={mean} is the colour of its padding, so it must lie from 0 to 1")
    return view.centred((max(view.size),) * 2, colour[::-1] if recipe.channels == "BGR" else colour)


def padded_with_mean(recipe: Recipe, settings: Settings, view: View) -> View:
    return square_of_mean(recipe, settings, view) if settings["do_pad"] else view


def padded_with_black(recipe: Recipe, settings: Settings, view: View) -> View:
    """Pads the view to a square, at the bottom or the right."""
    return view.crop_or_pad(0, 0, (max(view.size),) * 2, (0,)) if settings["do_pad"] else view


def fraction_of_centre(recipe: Recipe, settings: Settings, view: View) -> View:
    """Crops the fraction ``size / crop_size`` of the central square."""
    if not settings["do_center_crop"]:
        return view
    height, width = (
        max(int(settings["size"][side] / settings["crop_size"][side] * min(view.size)), 1)
        for side in ("height", "width")
    )
    return view.crop_or_pad(
        crop_start(view.size[0] - height, recipe), crop_start(view.size[1] - width, recipe), (height, width)
    )
