"""Turns what a caller gives into 8-bit height x width x channel arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .recipe import Recipe
from .views import Size

if TYPE_CHECKING:
    from .decode.stills import Still

Pixels = NDArray[np.uint8]

_CONTENTS = (bytes, bytearray, memoryview)
_FILES = (str, *_CONTENTS, os.PathLike)
MAX_CHANNELS = 4
# Pillow converts to grey with these ITU-R 601 luma weights, which have 16 fraction bits.
_LUMA = (19595, 38470, 7471)


def as_list(images: Any, batch_ranks: tuple[int, ...] = (4,)) -> list[Any]:
    """Lists the images in one image, a sequence, or an array that has one of the `batch_ranks`."""
    rank = getattr(images, "ndim", None)
    if isinstance(images, (bytes, str)):
        return [images]
    is_many = rank in batch_ranks or (rank is None and isinstance(images, Iterable) and not is_encoded(images))
    return list(images) if is_many else [images]


def as_videos(videos: Any) -> list[Any]:
    """Lists the videos in a sequence or a 5-D array. A 4-D array is one video."""
    each = as_list(videos, (5,))
    if not each:
        raise ValueError("videos is empty: give at least one video")
    for index, video in enumerate(each):
        if not (isinstance(video, (list, tuple)) or getattr(video, "ndim", None) == 4) or not len(video):
            raise ValueError(f"video {index} must be a 4-D array or a list, of one frame or more: give videos=[frames]")
    return each


def gather(images: Any, recipe: Recipe) -> list[Any]:
    """Checks and lists the images. Arrays become HWC views, and files have their headers read."""
    each = as_list(images)
    if not each:
        raise ValueError("images is empty: give at least one image")
    for index, image in enumerate(each):
        if not isinstance(image, np.ndarray) and is_encoded(image):
            each[index] = open_file(image, index, recipe)
        elif not is_pillow(image):
            each[index] = _channels_last(image, index)
        if 0 in size_of(each[index]):
            raise ValueError(f"image {index} has size {size_of(each[index])}: it needs at least one pixel")
    return each


def is_encoded(image: Any) -> bool:
    """Whether `image` is a path, a file's bytes or a file object, which `open_file` takes."""
    return isinstance(image, _FILES) or (hasattr(image, "read") and not hasattr(image, "ndim"))


def is_pillow(image: Any) -> bool:
    return _arrays.is_instance(image, "PIL.Image", "Image")


def is_file(image: Any) -> bool:
    """Whether an item from `gather` is a file that has not been decoded yet."""
    return isinstance(image, tuple)


def size_of(image: Any) -> Size:
    height, width = image.shape[:2] if isinstance(image, np.ndarray) else image.size[:: 1 if is_file(image) else -1]
    return height, width


def open_file(file: Any, index: int, recipe: Recipe) -> Still:
    if isinstance(file, str) and file.startswith(("http://", "https://", "data:")):
        raise ValueError(f"image {index} is a URL, and nothing is ever fetched: give a path, or the file's bytes")
    try:
        from .decode import stills
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'reading files needs {error.name}: pip install "fastresample[files]"') from error
    with errors_naming(file, index):
        return stills.inspect(file if isinstance(file, (str, os.PathLike)) else _content(file, index), recipe.upright)


def _content(file: Any, index: int) -> bytes:
    """A file object is read from its start, as in Pillow, and is left open where it was."""
    if isinstance(file, _CONTENTS):
        return bytes(file)
    if isinstance(file.read(0), str):
        raise TypeError(f'image {index} is a file that is open as text: open it with "rb"')
    if not (hasattr(file, "seekable") and file.seekable()):
        return bytes(file.read())
    position = file.tell()
    file.seek(0)
    content = bytes(file.read())
    file.seek(position)
    return content


@contextmanager
def errors_naming(file: Any, index: int) -> Iterator[None]:
    """Names the image in errors. A system error stays an OSError, and bad content becomes a ValueError."""
    try:
        yield
    except (OSError, ValueError) as error:
        path = f" ({os.fspath(file)[:200]!s})" if isinstance(file, (str, os.PathLike)) else ""
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, f"image {index}{path}: {error.strerror}") from error
        raise ValueError(f"image {index}{path}: {error}") from error


class ImagePixels(_arrays.Array):
    """An image from `gather`, in the recipe's channels. It is decoded once.

    If the parts that will be viewed have `used` pixels in all, and that is less than the image has, each is copied and
    converted by itself. Otherwise the whole image is, once.
    """

    keeps_jobs = False

    def __init__(self, image: Any, index: int, recipe: Recipe, used: int | None, reduction: int = 1) -> None:
        self.index, self.recipe, self.reduction = index, recipe, reduction
        self.is_bgr = isinstance(image, np.ndarray) and recipe.array_channels == "BGR"
        #: The image's position ``p`` is at ``origin + p / reduction`` here.
        self.origin = 0.0, 0.0
        if is_file(image):
            with errors_naming(image.source, index):
                image, self.origin = image.pixels(reduction)
        height, width = size_of(image)
        is_free = isinstance(image, np.ndarray) and image.shape[2] in (1, len(recipe.channels))
        self.value, self.in_memory = image, is_free or used is None or reduction > 1 or 2 * used > height * width
        self.pixels, self.is_reversed = self._converted(None if self.in_memory else (slice(0, 1), slice(0, 1)))
        self.shape, self.strides = (height, width, self.pixels.shape[2]), self.pixels.strides
        self.dtype, self.item_size, self.layout = "uint8", 1, ("pixels",)

    def view(self, region: Any) -> Pixels:
        if self.in_memory:
            return self.pixels if region is None else self.pixels[region]
        return self._converted(region)[0]

    def _converted(self, region: Any) -> tuple[Pixels, bool]:
        image = self.value
        if isinstance(image, np.ndarray):
            return with_channels(image if region is None else image[region], self.is_bgr, self.recipe)
        if region is not None:
            # `Image.crop` would take a large part of an image that is already in memory for a decompression bomb.
            image.load()
            image = image._new(image.im.crop((region[1].start, region[0].start, region[1].stop, region[0].stop)))
        return with_channels(from_pillow(image, self.index, self.recipe), False, self.recipe)


def with_channels(pixels: Pixels, is_bgr: bool, recipe: Recipe) -> tuple[Pixels, bool]:
    """Converts pixels to the recipe's channel count. Also returns whether their order is the recipe's reversed."""
    if pixels.shape[2] in (2, 4):
        background = recipe.background[::-1] if recipe.background and is_bgr else recipe.background
        pixels = pixels[..., :-1] if background is None else _composite(pixels, background)
    if recipe.channels == "L":
        return pixels if pixels.shape[2] == 1 else _grey(pixels[..., ::-1] if is_bgr else pixels), False
    if pixels.shape[2] == 1:
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3)), False
    if pixels.strides[2] < 0:
        # Callers often fix BGR with image[..., ::-1]. We undo that, since the kernels read faster in memory order.
        pixels, is_bgr = pixels[..., ::-1], not is_bgr
    return pixels, is_bgr != (recipe.channels == "BGR")


def _channels_last(image: Any, index: int) -> Pixels:
    if image is None:
        raise TypeError(f"image {index} is None, which cv2.imread gives for a file that it cannot read: check the path")
    array = _arrays.wrap(image)
    pixels = array.view(None)
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"image {index} is on {array.device}, and a Preprocessor runs on the CPU: move it there")
    if array.dtype != "uint8":
        raise TypeError(f"image {index} has type {array.dtype}: give uint8 pixels from 0 to 255, or a Pillow image")
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim != 3 or not 1 <= min(pixels.shape[0], pixels.shape[2]) <= MAX_CHANNELS:
        raise ValueError(f"image {index} has shape {pixels.shape}: give HW, or HWC or CHW with 1 to 4 channels")
    # If both the first and the last axis could be channels, a tensor is CHW and anything else is HWC.
    is_tensor = _arrays.is_instance(image, "torch", "Tensor")
    is_planar = pixels.shape[2] > MAX_CHANNELS or (is_tensor and pixels.shape[0] <= MAX_CHANNELS)
    return pixels.transpose(1, 2, 0) if is_planar else pixels


def from_pillow(image: Any, index: int, recipe: Recipe) -> Pixels:
    from PIL import Image

    from .._arrays.pillow import pixels

    if image.mode.startswith(("I", "F")):
        raise TypeError(
            f"image {index}, of mode {image.mode}, has over 8 bits, and converting would clip it: "
            "scale it to a uint8 array first"
        )
    if image.mode == "La":
        # Pillow can convert this mode only to LA.
        image = image.convert("LA")
    if image.has_transparency_data and recipe.background:
        # Pillow gives the same values as `_composite`, in a fraction of the time.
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
    """Puts the image on `background` one plane at a time, since NumPy is slow along an axis of three."""
    alpha = pixels[..., -1].astype(np.uint16)
    if alpha.min() == 255:
        return pixels[..., :-1]
    mixed = np.empty((*alpha.shape, 3), np.uint8)
    colour = np.broadcast_to(pixels[..., :-1], mixed.shape)
    for channel, level in enumerate(background):
        mixed[..., channel] = (colour[..., channel] * alpha + (255 - alpha) * level + 127) // 255
    return mixed


def _grey(pixels: Pixels) -> Pixels:
    luma = np.full(pixels.shape[:2], 1 << 15, np.uint32)
    for channel, weight in enumerate(_LUMA):
        luma += np.multiply(pixels[..., channel], weight, dtype=np.uint32)
    return (luma >> 16).astype(np.uint8)[..., None]
