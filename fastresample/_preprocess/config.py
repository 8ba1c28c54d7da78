"""Reads a Hugging Face ``preprocessor_config.json`` into `Preprocessor` keywords."""

from __future__ import annotations

import json
import math
import numbers
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .processors import ALIASES, BY_MODEL_TYPE, DEFAULTS, IGNORED

_FILE_NAMES = ("preprocessor_config.json", "processor_config.json")
_TYPE_KEYS = ("image_processor_type", "feature_extractor_type")
_OLD_SPELLINGS = {"pad_and_return_pixel_mask": "do_pad"}
# A key that a class does not take is refused if it sounds like a step that its authors meant to run.
_ABOUT_PIXELS = re.compile(
    r"^do_|^use_|size|crop|pad|resampl|resiz|scale|mean|std|norm|patch|pixel|tile|grid|ratio|channel|colou?r|edge"
    r"|interpol|antialias|.format"
)
_ABOUT_LABELS = ("do_convert_annotations", "do_reduce_labels")
# Settings that can be honoured only where they have this value.
_FIXED = {"data_format": "channels_first"}
# In the order of Pillow's filter numbers.
_METHODS = ("nearest", "lanczos3", "linear", "cubic", "box", "hamming")
# ConvNeXt and ResNet stretch from this size up, and crop below it.
_LEAST_STRETCHED = 384
_WHITE = 255


def keywords(source: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    config, folder = (source, None) if isinstance(source, Mapping) else _read(source)
    if isinstance(config.get("image_processor"), Mapping):
        config = config["image_processor"]
    # A step whose flag is null is off. Any other null is as if it were not there.
    nulls = {key: False for key, value in config.items() if value is None and key.startswith("do_")}
    config = {_OLD_SPELLINGS.get(key, key): value for key, value in config.items() if value is not None}
    processor = _processor(config, folder)
    settings = DEFAULTS[processor] | nulls | config
    settings |= dict.fromkeys(IGNORED.get(processor, ()), False)
    for key, value in config.items():
        _check_setting(key, value, processor)

    chosen = _size_rule(settings, processor) if settings["do_resize"] else {}
    chosen["method"] = _method(settings["resample"])
    if settings["do_center_crop"]:
        if "crop" in chosen:
            raise ValueError("the config's do_center_crop cannot be honoured after the crop that crop_pct makes")
        chosen["crop"] = _height_and_width("crop_size", settings["crop_size"])
    if settings["do_pad"]:
        chosen["pad"] = "batch" if settings["pad_size"] is None else _height_and_width("pad_size", settings["pad_size"])
    chosen["rescale"] = _positive("rescale_factor", settings["rescale_factor"]) if settings["do_rescale"] else 1.0
    if settings["do_normalize"]:
        chosen |= {name: _levels(f"image_{name}", settings[f"image_{name}"]) for name in ("mean", "std")}
        if isinstance(chosen["mean"], tuple) and len(chosen["mean"]) == 1 and not settings["do_convert_rgb"]:
            chosen["channels"] = "L"
    if settings["do_convert_rgb"]:
        chosen["background"] = _WHITE
    return chosen


def _read(source: Any) -> tuple[Mapping[str, Any], Path]:
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"config is a {type(source).__name__}: give a dict, or the path of {_FILE_NAMES[0]}")
    path = Path(source).expanduser()
    if path.is_dir():
        path = next((path / name for name in _FILE_NAMES if (path / name).exists()), path / _FILE_NAMES[0])
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist: give a downloaded {_FILE_NAMES[0]}, or its folder")
    return _load(path), path.parent


def _load(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f"{path} holds a {type(config).__name__}: it must hold a JSON object of settings")
    return config


def _processor(config: Mapping[str, Any], folder: Path | None) -> str:
    """The entry of `DEFAULTS` that the config is for."""
    advice = f"the processors that can be reproduced are {', '.join(DEFAULTS)}; for another, use keywords"
    for key in _TYPE_KEYS:
        if key in config:
            name = re.sub("(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", str(config[key]))
            name = ALIASES.get(name, name)
            if name not in DEFAULTS:
                raise ValueError(f"the config's {key}={config[key]!r} cannot be honoured: {advice}")
            return name
    # The oldest configs name no class, and transformers then goes by the model's type.
    model = _load(folder / "config.json") if folder and (folder / "config.json").exists() else {}
    if model_type := str(model.get("model_type", "")):
        by_type = {name.lower(): name for name in DEFAULTS}
        if found := BY_MODEL_TYPE.get(model_type) or by_type.get(re.sub("[-_]", "", model_type)):
            return found
        raise ValueError(f"the config has no image_processor_type, and model_type={model_type!r} is unknown: {advice}")
    if "size" not in config or (config.get("do_center_crop") and not isinstance(config["size"], Mapping)):
        raise ValueError(
            f"the config has no image_processor_type, and size={config.get('size')} means different things "
            'to different processors: add one, such as "CLIPImageProcessor"'
        )
    return "ConvNext" if "crop_pct" in config else "ViT"


def _check_setting(key: str, value: Any, processor: str) -> None:
    defaults = DEFAULTS[processor]
    if key in defaults:
        if isinstance(defaults[key], bool) and value not in (True, False):
            raise ValueError(f"the config's {key}={value!r} must be true or false")
    elif _ABOUT_PIXELS.search(key) and key not in _ABOUT_LABELS and value not in (False, _FIXED.get(key)):
        raise ValueError(
            f"the config's {key}={value!r} cannot be honoured for a {processor}ImageProcessor: "
            "if it does not matter to you, remove it and pass the rest as a dict"
        )


def _method(resample: Any) -> str:
    if isinstance(resample, bool) or resample not in range(len(_METHODS)):
        raise ValueError(f"the config's resample={resample!r} must be one of Pillow's filter numbers, 0 to 5")
    return _METHODS[int(resample)]


def _positive(key: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"the config's {key}={value!r} must be a positive, finite number, without quotes")
    return value


def _levels(key: str, value: Any) -> Any:
    """A bare number stays one, since it serves any count of channels."""
    is_list = isinstance(value, (list, tuple))
    levels = tuple(value) if is_list else (value,)
    if len(levels) not in (1, 3) or not all(isinstance(level, numbers.Real) for level in levels):
        raise ValueError(f"the config's {key}={value!r} must be a number, or one for each of 1 or 3 channels")
    return levels if is_list else value


def _sides(key: str, size: Any, is_square: bool = True) -> dict[str, Any]:
    """A size in the new spelling, as a dict."""
    if isinstance(size, (list, tuple)) and len(size) == 2:
        size = {"height": size[0], "width": size[1]}
    if isinstance(size, Mapping):
        return {name: _positive(f"{key}.{name}", side) for name, side in size.items() if side is not None}
    return dict.fromkeys(("height", "width") if is_square else ("shortest_edge",), _positive(key, size))


def _height_and_width(key: str, size: Any) -> tuple[int, int]:
    sides = _sides(key, size)
    if sides.keys() != {"height", "width"}:
        raise ValueError(f"the config's {key}={size!r} cannot be honoured: it needs a height and a width")
    return sides["height"], sides["width"]


def _size_rule(settings: Mapping[str, Any], processor: str) -> dict[str, Any]:
    sides = _sides("size", settings["size"], settings["default_to_square"])
    if processor == "Qwen2VL":
        return _pixel_budget(settings, sides)
    names = sorted(sides)
    if processor == "ConvNext":
        if names == ["shortest_edge"]:
            side, share = sides["shortest_edge"], _positive("crop_pct", settings["crop_pct"])
            return {"short_side": int(side / share), "crop": side} if side < _LEAST_STRETCHED else {"size": side}
    elif names == ["height", "width"]:
        return {"size": (sides["height"], sides["width"])}
    elif names == ["max_height", "max_width"]:
        return {"fit": (sides["max_height"], sides["max_width"]), "fit_rounding": "floor"}
    elif names in (["shortest_edge"], ["longest_edge", "shortest_edge"]):
        old_cap = None if isinstance(settings["size"], Mapping) else settings.get("max_size")
        return {"short_side": sides["shortest_edge"], "max_long_side": sides.get("longest_edge", old_cap)}
    raise ValueError(f"the config's size={settings['size']!r} is not a size rule of a {processor}ImageProcessor")


def _pixel_budget(settings: Mapping[str, Any], sides: Mapping[str, Any]) -> dict[str, Any]:
    """Qwen2-VL's newer configs keep the two pixel counts under the names of edges."""
    patch, merge = (_positive(key, settings[key]) for key in ("patch_size", "merge_size"))
    rule = {"multiple": patch * merge}
    for name, edge in (("min_pixels", "shortest_edge"), ("max_pixels", "longest_edge")):
        rule[name] = settings[name] or sides.get(edge) or sides.get(name)
        if rule[name] is None:
            raise ValueError(f"the config's size={settings['size']!r} lacks {edge}, and there is no {name}")
    return rule
