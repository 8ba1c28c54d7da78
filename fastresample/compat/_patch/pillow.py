"""Patches Pillow's `Image.resize`, and so `thumbnail`, `ImageOps` and whatever else calls it."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import PIL
from PIL import Image

from .. import pillow as ours
from .attributes import intercept

# Every version of Pillow agrees with us in these modes.
_MODES = frozenset(("1", "P", "L", "LA", "La", "RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "LAB", "HSV", "I", "F"))
# Some versions before 13 order the passes differently when height / width exceeds this.
_MAX_ASPECT = 100


def installed() -> AbstractContextManager[None]:
    like = next(filter(_agrees, ("pillow", "pillow-12.1")), None)
    if like is None:
        warnings.warn(f"Pillow {PIL.__version__} has numbers of its own, so it is left as it is", stacklevel=4)
        return nullcontext()
    return intercept(Image.Image, "resize", partial(_resize, like))


def _agrees(like: str) -> bool:
    """Versions differ in the order of their passes, and Pillow-SIMD in its weights."""
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 70, 3), np.uint8))
    trials = [(size, method) for size in ((61, 17), (19, 83), (101, 97)) for method in range(6)]
    return all(image.resize(*trial) == ours._resize_like(like, image, *trial, None, None) for trial in trials)


def _resize(
    like: str,
    self: Image.Image,
    size: Sequence[int],
    resample: Any = None,
    box: Any = None,
    reducing_gap: float | None = None,
) -> Image.Image | None:
    # Loading a file can change its mode and size.
    self.load()
    is_current = like == "pillow"
    if self.mode not in _MODES and not (is_current and self.mode in ("I;16", "I;16L")):
        return None
    if reducing_gap is not None and (self.mode.startswith("I") or (self.mode.endswith("A") and not is_current)):
        return None
    if self.height > _MAX_ASPECT * self.width and not is_current:
        return None
    return ours._resize_like(like, self, size, resample, box, reducing_gap)
