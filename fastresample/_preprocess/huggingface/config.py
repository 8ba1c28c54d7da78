"""Finds the recipe in a Hugging Face model's files, as `AutoProcessor` does, or in timm's ``config.json``."""

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..recipe import IMAGENET
from . import keywords, objects, settings, wrappers
from .model import Model, Processor, Settings
from .processors import ALIASES, BY_MODEL_TYPE, PROCESSORS, REFUSED, ROWS, UNSUPPORTED, VIDEO_PROCESSORS
from .settings import levels, positive

_IMAGE, _WRAPPER, _MODEL = "preprocessor_config.json", "processor_config.json", "config.json"
_TOKENIZER, _VIDEO = "tokenizer_config.json", "video_preprocessor_config.json"
_FILES = (_IMAGE, _WRAPPER, _MODEL, _TOKENIZER, _VIDEO)
_TIMM_DEFAULTS = {"input_size": (3, 224, 224), "interpolation": "bicubic", "crop_pct": 0.875, "crop_mode": "center"}


#: `Preprocessor`'s keywords, and a `Model` for whatever the processor does that they cannot express.
Reading = tuple[dict[str, Any], Model]


def read(source: Any) -> list[Callable[[], Reading]]:
    """Returns a reader for each recipe in the source: that for images, then that for videos. One may be missing."""
    if objects.is_processor(source):
        parts = [part for name in ("image_processor", "video_processor") if (part := getattr(source, name, None))]
        wrapper = {**vars(source), "processor_class": type(source).__name__}
        return [partial(of_object, part, {}, {_WRAPPER: wrapper}) for part in parts] or [
            partial(of_object, source, {}, {})
        ]
    config, files = (source, {}) if isinstance(source, Mapping) else _read(source)
    if _is_timm(config):
        return [lambda: (_timm_keywords(config.get("pretrained_cfg", config)), Model())]
    video = files.get(_WRAPPER, config).get("video_processor") or files.get(_VIDEO)
    if isinstance(config.get("image_processor"), Mapping):
        config, files = config["image_processor"], files | {_WRAPPER: config}
    elif not config.get("image_processor_type") and config.keys() & {"video_processor_type", "video_processor"}:
        return [partial(_of_video, config.get("video_processor") or config)]
    # Older models have no config for videos, and transformers then reads the one for images.
    if not video and (files or "video_processor_type" in config) and _video_name(config) in VIDEO_PROCESSORS:
        video = config
    return [partial(_of_images, config, files)] + [partial(_of_video, video)] * bool(video)


def of_object(processor: Any, options: Settings, files: Mapping[str, Settings]) -> Reading:
    """Reads an image or video processor of transformers, as a call with these `options` would."""
    name = objects.row_name(processor)
    # The object's constructor has already converted any older keys.
    spec = ROWS[name]._replace(migrate=None)
    config = objects.settings_of(processor, options, spec)
    chosen, model = _reading(name, spec, config, {} if spec.video_key else files, False)
    if getattr(processor, "backend", None) == "torchvision" and "like" not in chosen:
        chosen |= keywords.on_torchvision(config)
    return chosen, model


def _of_images(config: Settings, files: Mapping[str, Settings]) -> Reading:
    name, is_guess = _processor(_without_nulls(config), files.get(_MODEL, {}))
    return _reading(name, PROCESSORS[name], config, files, is_guess)


def _video_name(config: Settings) -> str:
    name = config.get("video_processor_type") or config.get("image_processor_type")
    name = re.sub("(Video|Image)Processor(Fast|Pil)?$", "", str(name))
    return ALIASES.get(name, name) + "Video"


def _of_video(config: Any) -> Reading:
    if not isinstance(config, Mapping):
        raise ValueError(f"the config's video_processor={config!r} must be a dict of settings")
    if (name := _video_name(config)) not in VIDEO_PROCESSORS:
        kind = config.get("video_processor_type")
        raise ValueError(f"the config's video_processor_type={kind!r} cannot be honoured: {UNSUPPORTED}")
    return _reading(name, ROWS[name], config, {}, "AutoVideoProcessor" in str(config.get("auto_map")))


def _reading(name: str, spec: Processor, config: Settings, files: Mapping[str, Settings], is_guess: bool) -> Reading:
    overrides = {key: value for key, value in _overrides(config, files).items() if key in spec.defaults}
    checked = settings.checked(config, overrides, name, spec, is_guess)
    is_plain = spec.is_plain and not checked.get("do_reduce_labels")
    return keywords.of(spec, checked), Model() if is_plain else Model(name, spec, checked, checked["do_resize"])


def stored_model(name: str, stored: Settings, has_own_size: bool) -> Model:
    """Rebuilds a pickled model. A setting that was added after the pickle was made gets its default."""
    return Model(name, ROWS[name], {**ROWS[name].defaults, **stored}, has_own_size)


def _read(source: Any) -> tuple[Settings, dict[str, Settings]]:
    """Returns the config that holds the recipe, and all the configs in its folder by file name."""
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"config is a {type(source).__name__}: give a dict, a processor, or a model's folder")
    path = Path(source).expanduser()
    folder = path if path.is_dir() else path.parent
    # A file with a nonstandard name may belong to another model than the processor files beside it.
    names = _FILES if path.is_dir() or path.name in _FILES else (_MODEL,)
    files = {name: _load(folder / name) for name in names if (folder / name).exists()}
    if path.is_dir():
        if files.get(_WRAPPER, {}).get("image_processor"):
            path /= _WRAPPER
        elif _is_timm(files.get(_MODEL, {})):
            path /= _MODEL
        elif _IMAGE not in files and files.get(_WRAPPER, {}).get("video_processor"):
            path /= _WRAPPER
        else:
            path /= _VIDEO if _VIDEO in files and _IMAGE not in files else _IMAGE
    elif path.name == _WRAPPER and _IMAGE in files and not files.get(_WRAPPER, {}).get("image_processor"):
        path = folder / _IMAGE
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist: give a downloaded {_IMAGE}, or its folder")
    return _load(path), files


def _load(path: Path) -> Settings:
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f"{path} holds a {type(config).__name__}: it must hold a JSON object of settings")
    return config


def _is_timm(config: Settings) -> bool:
    return isinstance(config.get("pretrained_cfg"), Mapping) or {"input_size", "interpolation"} <= config.keys()


def _timm_keywords(config: Settings) -> dict[str, Any]:
    """`config` is the ``pretrained_cfg`` in a timm model's ``config.json``."""
    given: dict[str, Any] = _TIMM_DEFAULTS | IMAGENET | _without_nulls(config)
    shape, mode, fraction = given["input_size"], given["crop_mode"], positive("crop_pct", given["crop_pct"])
    if not isinstance(shape, (list, tuple)) or len(shape) != 3 or shape[0] not in (1, 3):
        raise ValueError(f"the config's input_size={shape!r} must be 1 or 3 channels, a height and a width")
    height, width = (math.floor(positive("input_size", side) / fraction) for side in shape[1:])
    if mode != "squash" and (mode != "center" or height != width):
        raise ValueError(f"the config's crop_mode={mode!r} cannot be honoured for input_size={shape}: use keywords")
    return ({"size": (height, width)} if mode == "squash" else {"short_side": height}) | {
        "method": given["interpolation"],
        "crop": tuple(shape[1:]),
        "crop_rounding": "round",
        "channels": "RGB" if shape[0] == 3 else "L",
        "mean": levels("mean", given["mean"]),
        "std": levels("std", given["std"]),
    }


def _without_nulls(config: Settings) -> dict[str, Any]:
    return {key: value for key, value in config.items() if value is not None}


def _overrides(config: Settings, files: Mapping[str, Settings]) -> dict[str, Any]:
    """Returns the settings that the wrapper class passes to the image processor. The tokenizer's config wins."""
    own, tokenizer, model = (files.get(name, {}) for name in (_WRAPPER, _TOKENIZER, _MODEL))
    named = [file["processor_class"] for file in (own, config, tokenizer, model) if file.get("processor_class")]
    name = str(named[0]) if named else wrappers.WRAPPER_BY_MODEL_TYPE.get(str(model.get("model_type")), "")
    return wrappers.overrides(name, own if own or tokenizer else None, config) | _without_nulls(tokenizer)


def _processor(config: Settings, model: Settings) -> tuple[str, bool]:
    """Returns the config's key in `PROCESSORS`, and whether that is a guess or the model brings its own code."""
    is_custom = "AutoImageProcessor" in str(config.get("auto_map"))
    for file, key in (
        (config, "image_processor_type"),
        (config, "feature_extractor_type"),
        (model, "image_processor_type"),
    ):
        if file.get(key):
            name = re.sub("(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", str(file[key]))
            name = ALIASES.get(name, name)
            if name not in PROCESSORS:
                raise ValueError(
                    f"the config's {key}={file[key]!r} cannot be honoured: {REFUSED.get(name, UNSUPPORTED)}"
                )
            return name, is_custom
    if "architectures" in config:
        raise ValueError(f"the config is a model's own, which has no recipe for images: give its {_IMAGE}")
    # The oldest configs name no class, and transformers then goes by the model's type.
    if model_type := str(model.get("model_type", "")):
        by_type = {name.lower().replace("_", ""): name for name in PROCESSORS}
        if found := BY_MODEL_TYPE.get(model_type) or by_type.get(re.sub("[-_]", "", model_type)):
            return found, is_custom
        raise ValueError(f"the processor of model_type={model_type!r} cannot be honoured: {UNSUPPORTED}")
    if "size" not in config or (config.get("do_center_crop") and not isinstance(config["size"], Mapping)):
        raise ValueError(
            f"the config has no image_processor_type, and size={config.get('size')} means different things "
            'to different processors: add one, such as "CLIPImageProcessor"'
        )
    return "ConvNext" if "crop_pct" in config else "ViT", True
