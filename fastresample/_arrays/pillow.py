"""Pillow images."""

from __future__ import annotations

import copy
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from .._core.dtypes import name_of
from .._core.layout import overlap
from .._core.operation import Region
from . import huge_pages, pillow_memory
from .base import Array

_PIXEL_BYTES = range(4)
_MODE_OF_TYPE = {"uint8": "L", "uint16": "I;16", "int32": "I", "float32": "F"}


def pixels(image: Image.Image) -> NDArray[Any]:
    """An image's values as `getpixel` gives them: H x W, or H x W x bands.

    Where Pillow allows, this is a view, perhaps strided, that keeps the memory alive. Do not write to it.
    """
    return PillowImage(image).view(None)


class PillowImage(Array):
    """An image as an array. When `padded`, the unused bytes of a pixel count as bands too."""

    value: Image.Image
    # A view may be a copy, so a result cannot be written to it.
    in_memory = False

    def __init__(self, image: Image.Image, padded: bool = False) -> None:
        # Loading a file can change its size and mode.
        image.load()
        self._describe(image, pillow_memory.shared(image), padded)

    def _describe(self, image: Image.Image, stored: NDArray[Any] | None, padded: bool) -> None:
        self.value, self.stored = image, stored
        self.storage = pillow_memory.storage_of(image.mode)
        self.dtype, self.item_size = name_of(self.storage.dtype), self.storage.dtype.itemsize
        self.choose_bands(padded)

    def choose_bands(self, padded: bool) -> None:
        (width, height), (dtype, bands) = self.value.size, self.storage
        self.padded = padded
        if bands is None:
            self.shape, self.strides = (height, width), (width * dtype.itemsize, dtype.itemsize)
        else:
            used = _PIXEL_BYTES if padded else _PIXEL_BYTES[bands]
            self.shape, self.strides = (height, width, len(used)), (4 * width, 4, used.step)
        self.layout = (self.shape, self.value.mode, self.stored is None)

    def view(self, region: Region) -> NDArray[Any]:
        if region is None and self.stored is not None and self.stored.shape == self.shape:
            return self.stored
        rows, columns, *rest = region or (slice(0, self.shape[0]), slice(0, self.shape[1]))
        part = pillow_memory.read(self.value, rows, columns) if self.stored is None else self.stored[rows, columns]
        if not self.padded and self.storage.bands is not None:
            part = part[:, :, self.storage.bands]
        return part[:, :, rest[0]] if rest else part

    def overlaps(self, data: Any) -> bool:
        return self.stored is not None and overlap(self.stored, data)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> NewImage:
        mode = self.value.mode
        if shape[2:] != self.shape[2:]:
            raise ValueError(f"the result has shape {shape}, but mode {mode} has {self.shape[2]} bands: use axes='HWC'")
        if dtype != self.dtype:
            if len(shape) > 2 or mode == "P" or dtype not in _MODE_OF_TYPE:
                raise TypeError(
                    f"dtype={dtype} has no Pillow mode for an image of mode {mode}: "
                    "resize np.asarray(image), or give a NumPy array as out="
                )
            mode = _MODE_OF_TYPE[dtype]
        return NewImage(blank_like(self.value, mode, (shape[1], shape[0])), self.padded)


class NewImage(PillowImage):
    """An image that is being filled."""

    def __init__(self, image: Image.Image, padded: bool) -> None:
        # Arrow forbids writing in order to protect other holders of the memory, but a new image has none.
        self._describe(image, pillow_memory.shared(image), padded)
        self.detached = self.stored is None
        if self.stored is None:
            self.stored = pillow_memory.allocate(image.mode, image.height, image.width)
        elif self.stored.nbytes >= huge_pages.MIN_BYTES:
            huge_pages.request(self.stored.ctypes.data, self.stored.nbytes)

    def result(self) -> Image.Image:
        if self.detached and self.stored is not None:
            pillow_memory.write(self.stored, self.value)
        return self.value


def blank_like(image: Image.Image, mode: str, size: tuple[int, int]) -> Image.Image:
    """A black image with the palette and `info` of `image`."""
    blank = image._new(pillow_memory.new_core(mode, *size))
    # Older versions of Pillow share the lists in `info` between images.
    if image.info:
        blank.info = {key: copy.copy(value) for key, value in image.info.items()}
    copy_palette(image, blank)
    return blank


def copy_palette(source: Image.Image, target: Image.Image) -> None:
    if source.palette is not None and target.mode in ("P", "PA"):
        # Pillow keeps a palette twice, and `load` hands this one to its C code.
        target.putpalette(source.getpalette(source.palette.mode) or [], source.palette.mode)
        target.load()
        target.palette = source.palette.copy()
