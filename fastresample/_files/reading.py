"""Reads a file with the codec that suits it."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import IO

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES

from . import avif, calibration, exif, gif, jpeg, jpeg2000, netpbm, pillow, png, sgi, webp
from .faults import reported
from .metadata import turned
from .picture import Frame, Metadata, Picture
from .turning import TURNS, swaps_axes, upright_view

_READERS = dict(AVIF=avif, GIF=gif, JPEG2000=jpeg2000, PPM=netpbm, SGI=sgi, WEBP=webp)


def read(file: IO[bytes], defers: bool = False) -> Picture:
    """The frames as they are stored. Any fault in the file is an OSError or a ValueError.

    With `defers`, a JPEG that could be decoded at a reduced scale is left in its frame's `undecoded`.
    """
    with reported():
        picture = _decoded(file, defers)
    for frame in picture.frames:
        frame.orientation = _orientation(frame.metadata)
    return picture


def _decoded(file: IO[bytes], defers: bool) -> Picture:
    start = file.read(len(png.SIGNATURE))
    file.seek(0)
    if start.startswith(tuple(PREFIXES)):
        from . import tiff_reading  # Importing tifffile takes longer than resizing a photo.

        return tiff_reading.read(file)
    if start == png.SIGNATURE:
        return png.read(file.read())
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
    if Base.Orientation in metadata.tags:
        number = exif.first(metadata.tags[Base.Orientation].value)
        return number if number in TURNS else 1
    said = re.search(rb"""tiff:Orientation(?:=["']|>)([2-8])""", metadata.xmp)
    return int(said[1]) if said else 1


def upright(frame: Frame) -> Frame:
    if frame.orientation == 1:
        return frame
    metadata = turned(frame.metadata, swaps_axes(frame.orientation))
    return replace(frame, pixels=upright_view(frame.pixels, frame.orientation), orientation=1, metadata=metadata)
