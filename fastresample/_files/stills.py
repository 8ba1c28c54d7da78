"""The first picture in a file, with the pixels that Pillow gives. It needs only the extra ``files``."""

from __future__ import annotations

import contextlib
import io
import os
from functools import cache
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from . import jpeg_pixels
from .faults import reported
from .formats import NOT_PICTURES
from .picture import check_size
from .turning import TURNS, swaps_axes

_JPEG_START = b"\xff\xd8\xff"
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Still(NamedTuple):
    """A file of which only the header has been read."""

    source: bytes | str | os.PathLike[str]
    stored_size: tuple[int, int]
    orientation: int
    #: One of `jpeg_pixels.MODES`, or None for any other file.
    jpeg_mode: str | None

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.stored_size
        return (width, height) if swaps_axes(self.orientation) else (height, width)

    def jpeg_pixels(self, reduction: int) -> tuple[NDArray[np.uint8], jpeg_pixels.Box]:
        assert self.jpeg_mode
        with _opened(self.source) as file, reported():
            return jpeg_pixels.Jpeg(file.read(), self.stored_size, self.jpeg_mode).decode(self.orientation, reduction)

    def image(self) -> Image.Image:
        with _opened(self.source) as file, reported():
            image = _header(file)
            image.load()
        if image.size[::-1] != self.stored_size:
            raise OSError(f"cannot be decoded: it gives {image.size[::-1]} pixels in place of {self.stored_size}")
        return image if self.orientation == 1 else image.transpose(_TRANSPOSES[self.orientation])


def inspect(source: bytes | str | os.PathLike[str], upright: bool) -> Still:
    """Any fault in the file is an OSError or a ValueError."""
    with _opened(source) as file, reported():
        image = _header(file)
        is_plain_jpeg = image.format == "JPEG" and image.mode in jpeg_pixels.MODES
        orientation = _orientation(image, file) if upright else 1
        return Still(source, (image.height, image.width), orientation, image.mode if is_plain_jpeg else None)


def _opened(source: bytes | str | os.PathLike[str]) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def _header(file: IO[bytes]) -> Image.Image:
    is_jpeg = file.read(len(_JPEG_START)) == _JPEG_START
    file.seek(0)
    # `Image.open` would hold a JPEG to Pillow's limit, which is below a phone's 200 megapixels.
    image = JpegImageFile(file) if is_jpeg else Image.open(file, formats=_formats(len(Image.ID)))
    check_size(image.width * image.height)
    return image


@cache
def _formats(registered: int) -> tuple[str, ...]:
    """Decoding the others would run another program. A plugin that is registered later counts too."""
    Image.init()
    return tuple(name for name in Image.ID if name not in NOT_PICTURES)


def _orientation(image: Image.Image, file: IO[bytes]) -> int:
    if image.format == "TIFF":
        # Pillow turns these itself.
        return 1
    if image.format == "JPEG" and not image.info.keys() & {"exif", "xmp"}:
        return 1
    file.seek(0)
    # In a PNG, Pillow decodes the pixels to look for EXIF data behind them.
    looks_further = image.format != "PNG" or b"eXIf" in file.read()
    # Metadata that cannot be parsed is no reason to refuse the pixels.
    with contextlib.suppress(Exception):
        number = (image.getexif() if looks_further else Image.Image.getexif(image)).get(Base.Orientation)
        return int(number) if number in TURNS else 1
    return 1
