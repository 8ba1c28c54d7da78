"""A module for each library. A convention only builds a plan, and never touches a pixel."""

from typing import Any

from ..request import Convention
from . import executorch, megengine, opencv, openvino_vpu, ours, pillow, torch

BY_NAME: dict[str | None, Convention] = {
    None: ours.CONVENTION,
    "pillow": pillow.CONVENTION,
    "pillow-12.1": pillow.CONVENTION_12_1,
    "opencv": opencv.CONVENTION,
    "torch": torch.CONVENTION,
    "megengine": megengine.CONVENTION,
    "executorch": executorch.CONVENTION,
    "openvino-vpu": openvino_vpu.CONVENTION,
}


def find(like: Any) -> Convention:
    """The convention that `like` names. A drop-in may pass a convention itself."""
    if isinstance(like, Convention):
        return like
    convention = BY_NAME.get(like.lower() if isinstance(like, str) else like)
    if convention is None:
        raise ValueError(f"like={like!r} is not known: use one of {', '.join(map(repr, BY_NAME))}")
    return convention
