"""Turns what a caller gives into 8-bit height x width x channel arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .recipe import Recipe, Size

Pixels = NDArray[np.uint8]

_MOST_CHANNELS = 4
# ITU-R 601 luma in 16 fraction bits, which is how Pillow makes grey.
_LUMA = (19595, 38470, 7471)


def gather(images: Any) -> list[Any]:
    """Each image of one, of a list or of a 4-D array. Arrays become height x width x channel views."""
    rank = getattr(images, "ndim", None)
    is_many = rank == 4 or (rank is None and isinstance(images, Iterable) and not isinstance(images, (str, bytes)))
    each = list(images) if is_many else [images]
    if not each:
        raise ValueError("images is empty: give at least one image")
    each = [image if _is_pillow(image) else _channels_last(image, index) for index, image in enumerate(each)]
    for index, image in enumerate(each):
        if 0 in size_of(image):
            raise ValueError(f"image {index} has size {size_of(image)}: it needs at least one pixel")
    return each


def size_of(image: Any) -> Size:
    height, width = image.shape[:2] if isinstance(image, np.ndarray) else image.size[::-1]
    return height, width


def colours(image: Any, rows: slice, columns: slice, recipe: Recipe) -> tuple[Pixels, bool]:
    """Part of a gathered image with the recipe's channel count, and whether its channels are in reverse order."""
    if isinstance(image, np.ndarray):
        pixels, is_bgr = image[rows, columns], recipe.array_channels == "BGR"
    else:
        pixels, is_bgr = _from_pillow(image, recipe)[rows, columns], False
    if pixels.shape[2] in (2, 4):
        background = recipe.background[::-1] if recipe.background and is_bgr else recipe.background
        pixels = pixels[..., :-1] if background is None else _composite(pixels, background)
    if recipe.channels == "L":
        return pixels if pixels.shape[2] == 1 else _grey(pixels[..., ::-1] if is_bgr else pixels), False
    if pixels.shape[2] == 1:
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3)), False
    if pixels.strides[2] < 0:
        # image[..., ::-1] is the usual cure for BGR. The kernels read faster in memory order.
        pixels, is_bgr = pixels[..., ::-1], not is_bgr
    return pixels, is_bgr != (recipe.channels == "BGR")


def _is_pillow(image: Any) -> bool:
    return _arrays.is_instance(image, "PIL.Image", "Image")


def _channels_last(image: Any, index: int) -> Pixels:
    if image is None:
        raise TypeError(f"image {index} is None, which cv2.imread gives for a file that it cannot read: check the path")
    if isinstance(image, (str, bytes, os.PathLike)):
        raise TypeError(f"image {index} is a {type(image).__name__}: decode it first, such as by PIL.Image.open")
    array = _arrays.wrap(image)
    pixels = array.view(None)
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"image {index} is on {array.device}, and a Preprocessor runs on the CPU: move it there")
    if array.dtype != "uint8":
        raise TypeError(f"image {index} has type {array.dtype}: give uint8 pixels from 0 to 255, or a Pillow image")
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim != 3 or not 1 <= min(pixels.shape[0], pixels.shape[2]) <= _MOST_CHANNELS:
        raise ValueError(f"image {index} has shape {pixels.shape}: give HW, or HWC or CHW with 1 to 4 channels")
    # Where both ends could be channels, a tensor has them first and anything else last.
    is_tensor = _arrays.is_instance(image, "torch", "Tensor")
    is_planar = pixels.shape[2] > _MOST_CHANNELS or (is_tensor and pixels.shape[0] <= _MOST_CHANNELS)
    return pixels.transpose(1, 2, 0) if is_planar else pixels


def _from_pillow(image: Any, recipe: Recipe) -> Pixels:
    from PIL import Image

    from .._arrays.pillow import pixels

    if image.mode.startswith(("I", "F")):
        raise TypeError(
            f"a Pillow image of mode {image.mode} has over 8 bits, and converting would clip it: "
            "scale it to a uint8 array first"
        )
    if image.mode == "La":
        # Pillow converts this mode to no other.
        image = image.convert("LA")
    if image.has_transparency_data and recipe.background:
        # The same values as `_composite` gives, in a fraction of the time.
        front = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, recipe.background)
        image.paste(front, mask=front)
    if image.has_transparency_data and image.mode not in ("L", "RGB"):
        image = image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
    elif image.mode == "RGB" and recipe.channels == "L":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return np.atleast_3d(pixels(image))


def _composite(pixels: Pixels, background: tuple[int, ...]) -> Pixels:
    """A plane at a time, since NumPy is slow along an axis of three."""
    opacity = pixels[..., -1].astype(np.uint16)
    if opacity.min() == 255:
        return pixels[..., :-1]
    mixed = np.empty((*opacity.shape, 3), np.uint8)
    colour = np.broadcast_to(pixels[..., :-1], mixed.shape)
    for channel, level in enumerate(background):
        mixed[..., channel] = (colour[..., channel] * opacity + (255 - opacity) * level + 127) // 255
    return mixed


def _grey(pixels: Pixels) -> Pixels:
    luma = np.full(pixels.shape[:2], 1 << 15, np.uint32)
    for channel, weight in enumerate(_LUMA):
        luma += np.multiply(pixels[..., channel], weight, dtype=np.uint32)
    return (luma >> 16).astype(np.uint8)[..., None]
