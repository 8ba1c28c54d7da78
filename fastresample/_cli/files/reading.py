"""Reads a file with the codec that suits it."""

import logging
import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO

from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES

from ..._preprocess.decode import decoders
from ..._preprocess.decode.orientation import orientation_of, swaps_axes, upright_view
from ..._preprocess.decode.raster import MAX_PIXELS
from . import bitmaps, calibration, exif, gif, heif, jpeg, jpeg2000, pillow, png, webp
from .metadata import after_rotation
from .picture import Frame, Metadata, Picture

_START_BYTES = 256
_READERS = {
    "AVIF": heif.read_avif,
    "GIF": gif.read,
    "JPEG2000": jpeg2000.read,
    "PPM": bitmaps.read_netpbm,
    "SGI": bitmaps.read_sgi,
    "WEBP": webp.read,
}


def configure_codecs() -> None:
    # We limit all frames together. Pillow's default limit would refuse a phone's 200-megapixel photo.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    # The codecs' warnings do not name the file. The problems that matter are reported as notes.
    warnings.filterwarnings("ignore", module=r"PIL\.|tifffile")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read(source: Path | IO[bytes], lazy: bool = False) -> Picture:
    """Returns the frames in their stored orientation. A bad file raises OSError or ValueError.

    With `lazy`, a JPEG that can be decoded at a reduced scale is left undecoded in its frame's `lazy_jpeg`.
    """
    try:
        with source.open("rb") if isinstance(source, Path) else source as file, decoders.as_os_errors():
            picture = _decoded(file, lazy)
    except ModuleNotFoundError as error:
        raise OSError(str(error)) from None
    for frame in picture.frames:
        frame.orientation = _orientation(frame.metadata)
        if picture.format == "HEIC" and frame.orientation != 1:
            # The decoder has already rotated the pixels, so only the metadata needs updating.
            frame.metadata, frame.orientation = after_rotation(frame.metadata, swaps_axes(frame.orientation)), 1
    return picture


def _decoded(file: IO[bytes], lazy: bool) -> Picture:
    start = file.read(_START_BYTES)
    file.seek(0)
    if start.startswith(tuple(PREFIXES)):
        from . import tiff  # Importing tifffile takes longer than resizing a photo.

        return tiff.read(file)
    if start.startswith(decoders.PNG_SIGNATURE):
        return png.read(file.read())
    if decoders.is_heic(start):
        return heif.read_heic(file.read())
    image = pillow.opened(file)
    if image.format in ("JPEG", "MPO"):
        file.seek(0)
        return jpeg.read(image, file.read(), lazy)
    if image.format in _READERS:
        file.seek(0)
        return _READERS[image.format](image, file.read())
    return pillow.read(image)


def _orientation(metadata: Metadata) -> int:
    # A georeferenced image is never rotated, since its georeference refers to the stored pixels.
    if metadata.tags.keys() & calibration.GEO_TAGS or metadata.gml:
        return 1
    return orientation_of(exif.value_of(metadata.tags, Base.Orientation), metadata.xmp)


def upright(frame: Frame) -> Frame:
    if frame.orientation == 1:
        return frame
    metadata = after_rotation(frame.metadata, swaps_axes(frame.orientation))
    return replace(frame, pixels=upright_view(frame.pixels, frame.orientation), orientation=1, metadata=metadata)
