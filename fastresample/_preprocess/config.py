"""Finds the recipe in a Hugging Face ``preprocessor_config.json``, or in timm's ``config.json``."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import keywords, settings, timm
from .model import Model
from .processors import ALIASES, BY_MODEL_TYPE, PROCESSORS, REFUSED

_FILE_NAMES = ("preprocessor_config.json", "processor_config.json", "config.json")
_TYPE_KEYS = ("image_processor_type", "feature_extractor_type")


def read(source: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[dict[str, Any], Model | None]:
    """The keywords, and whatever they cannot say."""
    config, folder = (source, None) if isinstance(source, Mapping) else _read(source)
    if isinstance(config.get("pretrained_cfg"), Mapping) or {"input_size", "interpolation"} <= config.keys():
        return timm.keywords(config.get("pretrained_cfg", config)), None
    if isinstance(config.get("image_processor"), Mapping):
        config = config["image_processor"]
    name = _processor({key: value for key, value in config.items() if value is not None}, folder)
    row = PROCESSORS[name]
    checked = settings.checked(config, name, row)
    return keywords.of(row, checked), None if row.is_plain else Model(name, row, checked, checked["do_resize"])


def stored_model(name: str, stored: Mapping[str, Any], has_own_size: bool) -> Model:
    """A setting that is newer than the pickle has its default."""
    return Model(name, PROCESSORS[name], {**PROCESSORS[name].defaults, **stored}, has_own_size)


def _read(source: Any) -> tuple[Mapping[str, Any], Path]:
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"config is a {type(source).__name__}: give a dict, or the path of {_FILE_NAMES[0]}")
    path = Path(source).expanduser()
    if path.is_dir():
        path = next(filter(_holds_recipe, (path / name for name in _FILE_NAMES)), path / _FILE_NAMES[0])
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist: give a downloaded {_FILE_NAMES[0]}, or its folder")
    return _load(path), path.parent


def _holds_recipe(path: Path) -> bool:
    return path.exists() and (path.name != "config.json" or "pretrained_cfg" in _load(path))


def _load(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f"{path} holds a {type(config).__name__}: it must hold a JSON object of settings")
    return config


def _processor(config: Mapping[str, Any], folder: Path | None) -> str:
    """The entry of `PROCESSORS` that the config is for."""
    advice = f"the processors that can be reproduced are {', '.join(PROCESSORS)}; for another, use keywords"
    for key in _TYPE_KEYS:
        if key in config:
            name = re.sub("(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", str(config[key]))
            name = ALIASES.get(name, name)
            if name not in PROCESSORS:
                raise ValueError(f"the config's {key}={config[key]!r} cannot be honoured: {REFUSED.get(name, advice)}")
            return name
    if "architectures" in config:
        raise ValueError(f"the config is a model's own, which has no recipe for images: give its {_FILE_NAMES[0]}")
    # The oldest configs name no class, and transformers then goes by the model's type.
    model = _load(folder / "config.json") if folder and (folder / "config.json").exists() else {}
    if model_type := str(model.get("model_type", "")):
        by_type = {name.lower(): name for name in PROCESSORS}
        if found := BY_MODEL_TYPE.get(model_type) or by_type.get(re.sub("[-_]", "", model_type)):
            return found
        raise ValueError(f"the config has no image_processor_type, and model_type={model_type!r} is unknown: {advice}")
    if "size" not in config or (config.get("do_center_crop") and not isinstance(config["size"], Mapping)):
        raise ValueError(
            f"the config has no image_processor_type, and size={config.get('size')} means different things "
            'to different processors: add one, such as "CLIPImageProcessor"'
        )
    return "ConvNext" if "crop_pct" in config else "ViT"
