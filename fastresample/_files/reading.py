"""Reads a file with the codec that suits it."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import IO

from PIL import UnidentifiedImageError
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES

from . import avif, calibration, exif, gif, jpeg, jpeg2000, netpbm, pillow, png, sgi, webp
from .metadata import turned
from .picture import Frame, Metadata, Picture

# By EXIF's orientation: whether the rows and the columns are reversed, and whether they then change places.
_TURNS = {2: (0, 1, 0), 3: (1, 1, 0), 4: (1, 0, 0), 5: (0, 0, 1), 6: (1, 0, 1), 7: (1, 1, 1), 8: (0, 1, 1)}
_READERS = dict(AVIF=avif, GIF=gif, JPEG=jpeg, MPO=jpeg, JPEG2000=jpeg2000, PPM=netpbm, SGI=sgi, WEBP=webp)


def read(file: IO[bytes]) -> Picture:
    """The frames as they are stored. Any fault in the file is an OSError or a ValueError."""
    try:
        picture = _decoded(file)
    except UnidentifiedImageError:
        raise OSError("not an image, or not in a format that can be read") from None
    except (OSError, MemoryError):
        raise
    except Exception as error:
        # Decoders report damage by many types: SyntaxError, EOFError, struct.error, ...
        raise OSError(f"cannot be decoded: {error}") from error
    for frame in picture.frames:
        frame.orientation = _orientation(frame.metadata)
    return picture


def _decoded(file: IO[bytes]) -> Picture:
    start = file.read(len(png.SIGNATURE))
    file.seek(0)
    if start.startswith(tuple(PREFIXES)):
        from . import tiff_reading  # Importing tifffile takes longer than resizing a photo.

        return tiff_reading.read(file)
    if start == png.SIGNATURE:
        return png.read(file.read())
    image = pillow.opened(file)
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
        return number if number in _TURNS else 1
    said = re.search(rb"""tiff:Orientation(?:=["']|>)([2-8])""", metadata.xmp)
    return int(said[1]) if said else 1


def upright(frame: Frame) -> Frame:
    if frame.orientation == 1:
        return frame
    rows, columns, swaps_axes = _TURNS[frame.orientation]
    pixels = frame.pixels[:: -1 if rows else 1, :: -1 if columns else 1]
    pixels = pixels.swapaxes(0, 1) if swaps_axes else pixels
    return replace(frame, pixels=pixels, orientation=1, metadata=turned(frame.metadata, bool(swaps_axes)))
