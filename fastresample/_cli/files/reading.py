"""Reads a file with the codec that suits it."""

from __future__ import annotations

from dataclasses import replace
from typing import IO

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES

from ..._preprocess.decode import decoders
from ..._preprocess.decode.faults import reported
from ..._preprocess.decode.orientation import orientation_of, swaps_axes, upright_view
from . import avif, calibration, exif, gif, heic, jpeg, jpeg2000, netpbm, pillow, png, sgi, webp
from .metadata import turned
from .picture import Frame, Metadata, Picture

_START_BYTES = 256
_READERS = dict(AVIF=avif, GIF=gif, JPEG2000=jpeg2000, PPM=netpbm, SGI=sgi, WEBP=webp)


def read(file: IO[bytes], defers: bool = False) -> Picture:
    """The frames as they are stored. Any fault in the file is an OSError or a ValueError.

    With `defers`, a JPEG that could be decoded at a reduced scale is left in its frame's `undecoded`.
    """
    try:
        with reported():
            picture = _decoded(file, defers)
    except ModuleNotFoundError as error:
        raise OSError(str(error)) from None
    for frame in picture.frames:
        frame.orientation = _orientation(frame.metadata)
        if picture.format == "HEIC" and frame.orientation != 1:
            # The decoder has turned the pixels, and only the metadata is left to follow.
            frame.metadata, frame.orientation = turned(frame.metadata, swaps_axes(frame.orientation)), 1
    return picture


def _decoded(file: IO[bytes], defers: bool) -> Picture:
    start = file.read(_START_BYTES)
    file.seek(0)
    if start.startswith(tuple(PREFIXES)):
        from . import tiff_reading  # Importing tifffile takes longer than resizing a photo.

        return tiff_reading.read(file)
    if start.startswith(decoders.PNG_SIGNATURE):
        return png.read(file.read())
    if decoders.is_heic(start):
        return heic.read(file.read())
    image = pillow.opened(file)
    if image.format in ("JPEG", "MPO"):
        file.seek(0)
        return jpeg.read(image, file.read(), defers)
    if image.format in _READERS:
        file.seek(0)
        picture: Picture = _READERS[image.format].read(image, file.read())
        return picture
    return pillow.read(image)


def _orientation(metadata: Metadata) -> int:
    # Maps are read as they are stored, since their position counts in those pixels.
    if metadata.tags.keys() & calibration.GEO_TAGS or metadata.gml:
        return 1
    return orientation_of(exif.value_of(metadata.tags, Base.Orientation), metadata.xmp)


def upright(frame: Frame) -> Frame:
    if frame.orientation == 1:
        return frame
    metadata = turned(frame.metadata, swaps_axes(frame.orientation))
    return replace(frame, pixels=upright_view(frame.pixels, frame.orientation), orientation=1, metadata=metadata)
