"""Checks a `Preprocessor`'s keywords and converts them to one canonical form. Also holds the presets."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import name_of, round_to_bfloat16
from .._core.frozen import freeze
from .._core.limits import MAX_LENGTH
from .._core.source import Source
from .._ops.resize.options import Resize
from .._run.executor import check_threads
from .huggingface.model import Model
from .views import Size

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
CLIP = {"mean": (0.48145466, 0.4578275, 0.40821073), "std": (0.26862954, 0.26130258, 0.27577711)}
HALVES = {"mean": (0.5, 0.5, 0.5), "std": (0.5, 0.5, 0.5)}

PRESETS: dict[str, dict[str, Any]] = {
    "imagenet": {"short_side": 256, "crop": 224, "crop_rounding": "round", **IMAGENET},
    "clip": {"short_side": 224, "method": "cubic", "crop": 224, **CLIP},
    "dinov2": {"short_side": 256, "method": "cubic", "crop": 224, **IMAGENET},
    "vit": {"size": 224, **HALVES},
    "detr": {"short_side": 800, "max_long_side": 1333, "pad": "batch", **IMAGENET},
    "yolo": {"fit": 640, "like": "opencv", "pad": 640, "pad_position": "center", "pad_value": 114},
}

#: Each size rule's keyword, and the keywords that mean something only beside it.
SIZE_RULES = {
    "size": (),
    "short_side": ("max_long_side",),
    "fit": (),
    "multiple": ("min_pixels", "max_pixels"),
}
_CHOICES = {
    "fit_rounding": ("round", "floor"),
    "crop_rounding": ("floor", "round"),
    "pad_position": ("top-left", "center"),
    "channels": ("RGB", "BGR", "L"),
    "array_channels": ("RGB", "BGR"),
    "layout": ("NCHW", "NHWC"),
    "decode": ("full", "reduced"),
    "upright": (True, False),
    "enlarge": (True, False),
}
_TYPES = ("float32", "float16", "bfloat16", "uint8")


@dataclass(frozen=True, slots=True)
class Recipe:
    """The fields are `Preprocessor`'s keywords, and then any rules of a config that keywords cannot express."""

    size: Size | None
    short_side: int | None
    max_long_side: int | None
    fit: Size | None
    fit_rounding: str
    multiple: int | None
    min_pixels: int | None
    max_pixels: int | None
    enlarge: bool
    method: str
    like: str | None
    antialias: bool | None
    crop: Size | None
    crop_rounding: str
    pad: Size | Literal["batch"] | None
    pad_multiple: int | None
    pad_position: str
    pad_value: tuple[int, ...] | None
    channels: str
    array_channels: str
    background: tuple[int, ...] | None
    rescale: float | None
    mean: tuple[float, ...] | None
    std: tuple[float, ...] | None
    layout: str
    dtype: Any
    upright: bool
    decode: str
    threads: int | None
    model: Model = field(default_factory=Model)

    def normalised(self, levels: NDArray[Any], channel: int) -> NDArray[Any]:
        """Normalises one channel's pixel values, and returns the results' bits as unsigned integers."""
        dtype = name_of(self.dtype)
        if dtype == "uint8":
            return np.asarray(np.rint(levels).clip(0, 255), np.uint8)
        # Rounding to float32 after each step is what torchvision and transformers do.
        values = np.asarray(levels * (1 / 255 if self.rescale is None else self.rescale), np.float32)
        values -= np.float32(self.mean[channel] if self.mean else 0)
        values /= np.float32(self.std[channel] if self.std else 1)
        if dtype == "bfloat16":
            return np.asarray(round_to_bfloat16(values).view(np.uint32) >> 16, np.uint16)
        return values.view(np.uint32) if dtype == "float32" else values.astype(np.float16).view(np.uint16)


def check(keywords: Mapping[str, Any]) -> Recipe:
    values = {name: value if name == "dtype" else freeze(value) for name, value in keywords.items()}
    for name, choices in _CHOICES.items():
        if values[name] not in choices:
            raise ValueError(f"{name}={keywords[name]!r} is not known: use one of {', '.join(map(repr, choices))}")
    for name, value in values.items():
        if value is not None:
            values[name] = _canonical(name, value, len(values["channels"]))
    if values["antialias"] is None and is_antialiased_by_torchvision(values["like"], values["method"]):
        values["antialias"] = True
    recipe = Recipe(**values)
    _check_size_rule(recipe)
    _check_type(recipe)
    check_threads(recipe.threads)
    # A trial plan makes an unsupported method or option fail now, and not at the first image.
    trial = Resize((2, 2), recipe.method, axes="HWC", like=recipe.like, antialias=recipe.antialias)
    trial.resolve(Source((3, 3, 3), "uint8", 1, (0, 1, 2))).plan()
    return recipe


def is_antialiased_by_torchvision(like: Any, method: Any) -> bool:
    """Models are trained with torchvision's resize, which unlike torch's own antialiases every filter that can."""
    return str(like).lower() == "torch" and str(method).lower() not in ("nearest", "nearest-exact", "area")


def _canonical(name: str, value: Any, channels: int) -> Any:
    if name in ("size", "fit", "crop") or (name == "pad" and value != "batch"):
        pair = value if isinstance(value, tuple) else (value, value)
        if len(pair) != 2 or not all(_is_integer(side, 1, MAX_LENGTH) for side in pair):
            batch = ', or "batch"' if name == "pad" else ""
            raise ValueError(f"{name}={value!r} must be a positive integer or (height, width){batch}")
        return int(pair[0]), int(pair[1])
    if name in ("short_side", "max_long_side", "multiple", "min_pixels", "max_pixels", "pad_multiple"):
        if not _is_integer(value, 1, MAX_LENGTH):
            raise ValueError(f"{name}={value!r} must be an integer from 1 to {MAX_LENGTH}")
        return int(value)
    if name in ("pad_value", "background"):
        colour = _per_channel(name, value, 3 if name == "background" else channels)
        if not all(_is_integer(level, 0, 255) for level in colour):
            raise ValueError(f"{name}={value!r} must be pixel values: integers from 0 to 255")
        return tuple(map(int, colour))
    if name in ("mean", "std"):
        levels = _per_channel(name, value, channels)
        if not all(map(_is_finite, levels)) or (name == "std" and 0 in levels):
            raise ValueError(f"{name}={value!r} must be finite numbers{', none of them 0' if name == 'std' else ''}")
        return tuple(map(float, levels))
    if name == "rescale" and not _is_finite(value):
        raise ValueError(f"rescale={value!r} must be a finite number, such as 1 / 255")
    return value


def _is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_integer(value: Any, low: int, high: int) -> bool:
    return _is_finite(value) and low <= value <= high and value == int(value)


def _per_channel(name: str, value: Any, channels: int) -> tuple[Any, ...]:
    levels = value if isinstance(value, tuple) else (value,)
    if len(levels) not in (1, channels):
        raise ValueError(f"{name}={value!r} has {len(levels)} values for {channels} channels: give one, or one each")
    return levels * (channels // len(levels))


def _check_size_rule(recipe: Recipe) -> None:
    rules = [f"{rule}={getattr(recipe, rule)}" for rule in SIZE_RULES if getattr(recipe, rule) is not None]
    if len(rules) > 1:
        raise ValueError(f"{' and '.join(rules)} are each a size rule: give one")
    for rule, companions in (SIZE_RULES | ({} if recipe.pad_multiple else {"pad": ("pad_value",)})).items():
        for name in companions:
            if getattr(recipe, name) is not None and getattr(recipe, rule) is None:
                raise ValueError(f"{name}={getattr(recipe, name)} means nothing without {rule}=: give both, or neither")
    if (recipe.min_pixels or 0) > (recipe.max_pixels or math.inf):
        raise ValueError(f"min_pixels={recipe.min_pixels} must not be more than max_pixels={recipe.max_pixels}")


def _check_type(recipe: Recipe) -> None:
    dtype = name_of(recipe.dtype)
    if dtype not in _TYPES:
        raise TypeError(f"dtype={recipe.dtype!r} is not an output type: use one of {', '.join(_TYPES)}")
    for name in ("rescale", "mean", "std"):
        if dtype == "uint8" and getattr(recipe, name) is not None:
            raise ValueError(f"dtype=uint8 cannot hold the result of {name}={getattr(recipe, name)}: drop one of them")
