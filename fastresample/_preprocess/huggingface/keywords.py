"""Translates a processor's settings into a `Preprocessor`'s keywords."""

from typing import Any

import numpy as np

from .model import Processor, Settings
from .settings import edge, pair, positive

Keywords = dict[str, Any]

# These are indexed by Pillow's filter numbers.
_METHODS = ("nearest", "lanczos3", "linear", "cubic", "box", "hamming")
# ConvNeXt and ResNet stretch from this size up, and crop below it.
_MIN_STRETCHED = 384
_WHITE = 255
_PAN_AND_SCAN = ("min_crop_size", "max_num_crops", "min_ratio_to_activate")


def of(spec: Processor, settings: Settings) -> Keywords:
    chosen: Keywords = {"method": _method(settings["resample"])} | _values(settings)
    # A processor with a `before` or `after` step does its own padding there.
    if not spec.before and not spec.after and settings["do_pad"]:
        chosen["pad"] = "batch" if settings["pad_size"] is None else pair("pad_size", settings["pad_size"])
    if spec.video_key:
        # Video processors have only the torchvision backend.
        chosen |= on_torchvision(settings)
    own = (spec.size_rule or usual_size)(settings) if settings["do_resize"] else {}
    own |= spec.keywords(settings) if spec.keywords else {}
    if settings["do_center_crop"] and "crop" not in own:
        chosen["crop"] = pair("crop_size", settings["crop_size"])
    return {name: value for name, value in (chosen | own).items() if value is not None}


def _values(settings: Settings) -> Keywords:
    chosen = {"rescale": positive("rescale_factor", settings["rescale_factor"]) if settings["do_rescale"] else 1.0}
    if settings["do_normalize"]:
        chosen |= {"mean": settings["image_mean"], "std": settings["image_std"]}
        if isinstance(chosen["mean"], tuple) and len(chosen["mean"]) == 1 and not settings["do_convert_rgb"]:
            chosen["channels"] = "L"
    if settings["do_convert_rgb"]:
        chosen["background"] = _WHITE
    if settings.get("do_flip_channel_order"):
        chosen["channels"] = "BGR"
    return chosen


def _method(resample: Any) -> str:
    if isinstance(resample, bool) or resample not in range(len(_METHODS)):
        raise ValueError(f"the config's resample={resample!r} must be one of Pillow's filter numbers, 0 to 5")
    return _METHODS[int(resample)]


def usual_size(settings: Settings) -> Keywords:
    size = settings["size"]
    names = sorted(size)
    if names == ["height", "width"]:
        return stretched(settings)
    if names == ["max_height", "max_width"]:
        return {"fit": (size["max_height"], size["max_width"]), "fit_rounding": "floor"}
    if names in (["shortest_edge"], ["longest_edge", "shortest_edge"]):
        return {"short_side": size["shortest_edge"], "max_long_side": size.get("longest_edge")}
    raise ValueError(f"the config's size={size!r} is not a size rule of its processor")


def stretched(settings: Settings) -> Keywords:
    return {"size": pair("size", settings["size"])}


def short_side(settings: Settings) -> Keywords:
    return {"short_side": edge("size", settings["size"], "shortest_edge")}


def long_side(settings: Settings) -> Keywords:
    return {"fit": settings["size"].get("longest_edge") or pair("size", settings["size"])}


def fit_square(settings: Settings) -> Keywords:
    height, width = pair("size", settings["size"])
    if height != width:
        raise ValueError(f"the config's size={settings['size']!r} cannot be honoured: it must be square")
    return {"fit": height}


def no_size(settings: Settings) -> Keywords:
    return {}


def divisible(settings: Settings) -> Keywords:
    return {"multiple": settings["size_divisor"]}


def pixel_budget(settings: Settings) -> Keywords:
    """Newer configs store min_pixels and max_pixels as shortest_edge and longest_edge."""
    factor = positive("patch_expand_factor", settings.get("patch_expand_factor", 1))
    rule, size = {"multiple": settings["patch_size"] * settings["merge_size"] * factor}, settings["size"]
    for name, key in (("min_pixels", "shortest_edge"), ("max_pixels", "longest_edge")):
        rule[name] = settings[name] or size.get(key) or size.get(name)
        if rule[name] is None:
            raise ValueError(f"the config's size={size!r} lacks {key}, and there is no {name}")
    return rule


def cropped_fraction(settings: Settings) -> Keywords:
    if settings["size"].keys() != {"shortest_edge"}:
        raise ValueError(f"the config's size={settings['size']!r} cannot be honoured: it needs only shortest_edge")
    side, fraction = settings["size"]["shortest_edge"], positive("crop_pct", settings["crop_pct"])
    if side >= _MIN_STRETCHED:
        return {"size": side}
    if settings["do_center_crop"]:
        raise ValueError("the config's do_center_crop cannot be honoured after the crop that crop_pct makes")
    return {"short_side": int(side / fraction), "crop": side}


def larger_by_fraction(settings: Settings) -> Keywords:
    """Divides the size by crop_pct. A square size is read as the length of the short side."""
    size, fraction = settings["size"], positive("crop_pct", settings["crop_pct"])
    height, width = (size["shortest_edge"],) * 2 if "shortest_edge" in size else pair("size", size)
    if height == width:
        return {"short_side": int(height / fraction)}
    return {"size": (int(height / fraction), int(width / fraction))}


def larger_as_imagenet(settings: Settings) -> Keywords:
    if "shortest_edge" in settings["size"]:
        return {"short_side": int(256 / 224 * settings["size"]["shortest_edge"])}
    return stretched(settings)


def offset_and_scaled(settings: Settings) -> Keywords:
    """`rescale_offset` subtracts 1 before normalising, and `include_top` divides by the std a second time."""
    mean, std = (settings["image_mean"], settings["image_std"]) if settings["do_normalize"] else (0, 1)
    mean = np.add(mean, settings["do_rescale"] and settings["rescale_offset"])
    std = np.multiply(std, settings["image_std"] if settings["include_top"] else 1)
    return {"mean": mean.tolist(), "std": std.tolist()}


def offset_by_one(settings: Settings) -> Keywords:
    return offset_and_scaled({**settings, "rescale_offset": True, "include_top": False})


def centred_on_multiples(settings: Settings) -> Keywords:
    step = settings["size_divisor"] if settings["do_pad"] else None
    return {"pad": None} | ({"pad_multiple": step, "pad_position": "center"} if step else {})


def cropped_first(settings: Settings) -> Keywords:
    pair("size", settings["size"]), pair("crop_size", settings["crop_size"])
    return {"crop": None}


def cropped_to_short_side(settings: Settings) -> Keywords:
    return {"crop": edge("crop_size", settings["crop_size"], "shortest_edge")} if settings["do_center_crop"] else {}


def panned(settings: Settings) -> Keywords:
    for name in _PAN_AND_SCAN if settings["do_pan_and_scan"] else ():
        positive(f"pan_and_scan_{name}", settings[f"pan_and_scan_{name}"])
    return {}


def tiles_of_size(settings: Settings) -> Keywords:
    """Leaves padding to the tiling rule, which also resizes the tiles."""
    if settings.get("crop_to_patches", True):
        pair("size", settings["size"])
    return {"pad": None}


def tiles_of_max_size(settings: Settings) -> Keywords:
    if settings["do_resize"]:
        edge("size", settings["size"], "longest_edge")
    return {"size": edge("max_image_size", settings["max_image_size"], "longest_edge")}


def tiles_of_any_resolution(settings: Settings) -> Keywords:
    if "shortest_edge" not in settings["size"]:
        pair("size", settings["size"])
    if settings["crop_size"]:
        pair("crop_size", settings["crop_size"])
    return {"pad": None}


def on_torchvision(settings: Settings) -> Keywords:
    return {"like": "torch"} | ({"method": "nearest-exact"} if settings["resample"] == 0 else {})


def without_antialiasing(settings: Settings) -> Keywords:
    return on_torchvision(settings) | {"antialias": False}
