"""SGI's files."""

from __future__ import annotations

import struct

from PIL import Image

from ..._preprocess.decode import decoders
from . import pillow
from .picture import Frame, Metadata, Picture

_MAGIC = 474


def read(image: Image.Image, content: bytes) -> Picture:
    raster = decoders.sgi(image, content)
    return Picture("SGI", [pillow.frame_of(raster, Metadata())]) if raster else pillow.read(image)


def encode(frame: Frame) -> bytes:
    """A plane for each band, from the bottom row up."""
    (height, width), bands = frame.size, frame.pixels.shape[2]
    if max(height, width) > 65535:
        raise ValueError("SGI holds sides of up to 65535 pixels: choose a smaller size, or --format png")
    header = struct.pack(
        ">HxB4H2I", _MAGIC, frame.pixels.itemsize, 2 + (bands > 1), width, height, bands, 0, frame.full
    )
    planes = frame.pixels[::-1].transpose(2, 0, 1).astype(frame.pixels.dtype.newbyteorder(">"))
    return header.ljust(decoders.SGI_HEADER_BYTES, b"\0") + planes.tobytes()
