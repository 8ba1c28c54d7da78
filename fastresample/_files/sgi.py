"""SGI's files. Pillow decodes only one byte of a 16-bit sample at a time."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np
from PIL import Image

from . import pillow
from .picture import Frame, Metadata, Picture

_MAGIC, _HEADER_BYTES = 474, 512
_LOW_BYTES = {"L": "L;16", "RGB": "RGB;16L", "RGBA": "RGBA;16L"}


def read(image: Any, content: bytes) -> Picture:
    is_compressed, sample_bytes = content[2:4]
    if sample_bytes == 1:
        return pillow.read(image)
    if is_compressed:
        low: Any = Image.open(io.BytesIO(content))
        low.tile = [tile._replace(args=(_LOW_BYTES[low.mode], *tile.args[1:])) for tile in low.tile]
        pixels = np.atleast_3d(np.asarray(image, np.uint16) << 8 | np.asarray(low))
    else:
        planes = np.frombuffer(content, ">u2", len(image.mode) * image.height * image.width, _HEADER_BYTES)
        pixels = planes.reshape(-1, image.height, image.width).transpose(1, 2, 0)[::-1].astype(np.uint16, order="C")
    return Picture("SGI", [Frame.of(pixels, Metadata())])


def encode(frame: Frame) -> bytes:
    """A plane for each band, from the bottom row up."""
    (height, width), bands = frame.size, frame.pixels.shape[2]
    if max(height, width) > 65535:
        raise ValueError("SGI holds sides of up to 65535 pixels: choose a smaller size, or --format png")
    header = struct.pack(
        ">HxB4H2I", _MAGIC, frame.pixels.itemsize, 2 + (bands > 1), width, height, bands, 0, frame.full
    )
    planes = frame.pixels[::-1].transpose(2, 0, 1).astype(frame.pixels.dtype.newbyteorder(">"))
    return header.ljust(_HEADER_BYTES, b"\0") + planes.tobytes()
