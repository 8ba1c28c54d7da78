"""What some processors do to an image before or after its resize."""

from __future__ import annotations

from ..model import Settings
from ..recipe import Recipe
from ..views import View


def square_of_mean(recipe: Recipe, settings: Settings, view: View) -> View:
    """Centred on the colour that normalises to about zero."""
    mean = settings["image_mean"]
    colour = tuple(int(level * 255) for level in (mean if isinstance(mean, tuple) else (mean,)))
    if not all(0 <= level <= 255 for level in colour):
        raise ValueError(f"the config's image_mean={mean} is the colour of its padding, so it must lie from 0 to 1")
    return view.centred((max(view.size),) * 2, colour[::-1] if recipe.channels == "BGR" else colour)


def padded_with_mean(recipe: Recipe, settings: Settings, view: View) -> View:
    return square_of_mean(recipe, settings, view) if settings["do_pad"] else view


def padded_with_black(recipe: Recipe, settings: Settings, view: View) -> View:
    """To a square, at the bottom or the right."""
    return view.framed(0, 0, (max(view.size),) * 2, (0,)) if settings["do_pad"] else view


def share_of_centre(recipe: Recipe, settings: Settings, view: View) -> View:
    """As much of the central square as `size` is of `crop_size`."""
    if not settings["do_center_crop"]:
        return view
    height, width = (
        max(int(settings["size"][side] / settings["crop_size"][side] * min(view.size)), 1)
        for side in ("height", "width")
    )
    return view.framed((view.size[0] - height) // 2, (view.size[1] - width) // 2, (height, width))
