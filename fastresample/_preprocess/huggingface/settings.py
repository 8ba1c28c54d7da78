"""Checks the values in a config, and converts them to one canonical form."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any

from .model import Processor, Settings

# transformers ignores a key that a class does not take. We refuse one that asks for a step, as a likely mistake.
_STEPS = re.compile(r"^do_|^(size_divisor|crop_pct|data_format)$")
# If the class is a guess or the model brings its own code, we also refuse any key that may change pixels.
_ABOUT_PIXELS = re.compile(
    r"^do_|^use_|size|crop|pad|resampl|resiz|scale|mean|std|norm|patch|pixel|tile|grid|ratio|channel|colou?r|edge"
    r"|interpol|antialias|.format"
)
_HARMLESS = ("do_convert_annotations", "do_reduce_labels", "do_sample_frames", "mask_size", "mask_pad_size", "use_fast")
# These settings can be honoured only when they have the given value.
_FIXED = {"data_format": "channels_first"}
_COUNTS = re.compile(r"(patch|merge|min|kernel|crop)_size$|^ensure_multiple_of$|^(min|max)_(?!size).*s$|num_crops$")


def checked(config: Settings, overrides: Settings, name: str, spec: Processor, is_guess: bool) -> Settings:
    config = {**(spec.migrate(config) if spec.migrate else config), **overrides}
    # A null flag is off. Any other null counts as a missing key.
    flags = {key for key, default in spec.defaults.items() if isinstance(default, bool)} - {"default_to_square"}
    nulls = {key: False for key, value in config.items() if value is None and key in flags}
    given = {key: value for key, value in config.items() if value is not None}
    for key, value in given.items():
        _check_known(key, value, name, spec, _ABOUT_PIXELS if is_guess else _STEPS)
    settings = {key: given.get(key, default) for key, default in spec.defaults.items()} | nulls | dict(spec.fixed)
    for flag, reason in spec.refused.items():
        if settings[flag]:
            raise ValueError(f"the config's {flag} cannot be honoured, since {reason}: set it to false")
    if settings["size"] is not None:
        cap = None if isinstance(settings["size"], Mapping) else settings.get("max_size")
        size = sides("size", settings["size"], bool(settings["default_to_square"]))
        settings["size"] = size | ({"longest_edge": positive("max_size", cap)} if cap and len(size) == 1 else {})
    return {key: value if value is None else _canonical(key, value, spec) for key, value in settings.items()}


def old_padding_flag(config: Settings) -> Settings:
    return {"do_pad": config.get("pad_and_return_pixel_mask", True), **config}


def old_rescale_flag(config: Settings) -> Settings:
    return {**config, "do_rescale": config["rescale"]} if "rescale" in config else config


def old_square_flag(config: Settings) -> Settings:
    """`use_square_size` gives CLIP's default of 224 x 224, whatever the config's size is."""
    return {**config, "size": (224, 224)} if config.get("use_square_size") else config


def size_from_crop(config: Settings) -> Settings:
    """V-JEPA 2 replaces the config's size with one that is 256 / 224 times the crop's height."""
    height = edge("crop_size", sides("crop_size", config.get("crop_size") or 256), "height")
    return {**config, "size": {"shortest_edge": int(height * 256 / 224)}}


def _check_known(key: str, value: Any, name: str, spec: Processor, refused: re.Pattern[str]) -> None:
    if key in spec.defaults:
        if isinstance(spec.defaults[key], bool) and value not in (True, False):
            raise ValueError(f"the config's {key}={value!r} must be true or false")
    elif refused.search(key) and key not in (*spec.fixed, *_HARMLESS) and value not in (False, _FIXED.get(key)):
        kind = "Processor" if spec.video_key else "ImageProcessor"
        raise ValueError(
            f"the config's {key}={value!r} cannot be honoured for a {name}{kind}: "
            "if it does not matter to you, remove it and pass the rest as a dict"
        )


def _canonical(key: str, value: Any, spec: Processor) -> Any:
    if key in ("crop_size", "pad_size", "max_image_size") or (
        key != "size" and isinstance(spec.defaults.get(key), dict)
    ):
        return sides(key, value)
    if key in ("image_mean", "image_std"):
        return levels(key, value)
    if key == "image_grid_pinpoints":
        if not isinstance(value, (list, tuple)) or not value:
            raise ValueError(f"the config's {key}={value!r} must be a list of heights and widths")
        return tuple(pair(key, sides(key, size)) for size in value)
    if key == "ignore_index" and (isinstance(value, bool) or not isinstance(value, numbers.Integral)):
        raise ValueError(f"the config's {key}={value!r} must be an integer")
    if _COUNTS.search(key) or (key == "size_divisor" and value != 0):
        if positive(key, value) != int(value):
            raise ValueError(f"the config's {key}={value!r} must be a whole number")
        return int(value)
    return value


def positive(key: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"the config's {key}={value!r} must be a positive, finite number, without quotes")
    return value


def levels(key: str, value: Any) -> Any:
    """Checks a mean or a std. A bare number stays a number, since it suits any number of channels."""
    is_list = isinstance(value, (list, tuple))
    each = tuple(value) if is_list else (value,)
    if len(each) not in (1, 3) or not all(isinstance(level, numbers.Real) for level in each):
        raise ValueError(f"the config's {key}={value!r} must be a number, or one for each of 1 or 3 channels")
    return each if is_list else value


def sides(key: str, size: Any, is_square: bool = True) -> dict[str, Any]:
    """Converts a size to a dict, as current configs write it."""
    if isinstance(size, (list, tuple)) and len(size) == 2:
        size = {"height": size[0], "width": size[1]}
    if not isinstance(size, Mapping):
        size = dict.fromkeys(("height", "width") if is_square else ("shortest_edge",), positive(key, size))
    given = {name: positive(f"{key}.{name}", side) for name, side in size.items() if side is not None}
    return {name: int(side) if side == int(side) else side for name, side in given.items()}


def pair(key: str, size: Mapping[str, Any] | None) -> tuple[int, int]:
    if size is None or size.keys() != {"height", "width"}:
        raise ValueError(f"the config's {key}={size!r} cannot be honoured: it needs a height and a width")
    return size["height"], size["width"]


def edge(key: str, size: Mapping[str, Any] | None, name: str) -> Any:
    if size is None or name not in size:
        raise ValueError(f"the config's {key}={size!r} cannot be honoured: it needs {name}")
    return size[name]
