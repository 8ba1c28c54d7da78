"""Reads the ``pretrained_cfg`` in a timm model's ``config.json``."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ..presets import IMAGENET
from .settings import levels, positive

_DEFAULTS = {"input_size": (3, 224, 224), "interpolation": "bicubic", "crop_pct": 0.875, "crop_mode": "center"}


def keywords(config: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = _DEFAULTS | IMAGENET | {key: value for key, value in config.items() if value is not None}
    shape, mode, share = settings["input_size"], settings["crop_mode"], positive("crop_pct", settings["crop_pct"])
    if not isinstance(shape, (list, tuple)) or len(shape) != 3 or shape[0] not in (1, 3):
        raise ValueError(f"the config's input_size={shape!r} must be 1 or 3 channels, a height and a width")
    height, width = (math.floor(positive("input_size", side) / share) for side in shape[1:])
    if mode != "squash" and (mode != "center" or height != width):
        raise ValueError(f"the config's crop_mode={mode!r} cannot be honoured for input_size={shape}: use keywords")
    return ({"size": (height, width)} if mode == "squash" else {"short_side": height}) | {
        "method": settings["interpolation"],
        "crop": tuple(shape[1:]),
        "crop_rounding": "round",
        "channels": "RGB" if shape[0] == 3 else "L",
        "mean": levels("mean", settings["mean"]),
        "std": levels("std", settings["std"]),
    }
