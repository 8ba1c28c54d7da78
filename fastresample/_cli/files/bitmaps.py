"""Reads and writes Netpbm, SGI, BMP, TGA and the other simple formats."""

import re
import struct
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from ..._preprocess.decode import decoders
from . import pillow
from .picture import METRES_PER_INCH, Frame, Metadata, Picture

_SGI_MAGIC = 474
_MAX_TGA_COMMENT_BYTES = 255


def read_netpbm(image: Any, content: bytes) -> Picture:
    codec, _, start, _ = image.tile[0]
    metadata = Metadata()
    if comments := re.findall(rb"# ?([^\r\n]*)", content[:start]):
        metadata.text["Comment"] = b"\n".join(comments).decode(errors="surrogateescape")
    if not (raster := decoders.netpbm(image, content)):
        return pillow.read(image, metadata)
    picture = Picture("PPM", [pillow.frame_of(raster, metadata)])
    end = len(content) if codec == "ppm_plain" else start + raster.pixels.nbytes
    if re.match(rb"\s*P[1-6]", content[end : end + 16]):
        picture.losses.append("only the first of its pictures is used")
    return picture


def _encode_netpbm(frame: Frame) -> bytes:
    comment = b"".join(b"# %s\n" % line for line in frame.metadata.comment.splitlines())
    if frame.is_bilevel or frame.pixels.dtype.kind == "f":
        content = pillow.saved([pillow.image_of(frame)], "PPM")
        return content[:3] + comment + content[3:]
    magic = b"P5" if frame.colours == "L" else b"P6"
    header = b"%s\n%s%d %d\n%d\n" % (magic, comment, *frame.size[::-1], frame.full_scale)
    return header + frame.pixels.astype(np.min_scalar_type(frame.full_scale).newbyteorder(">")).tobytes()


def read_sgi(image: Image.Image, content: bytes) -> Picture:
    raster = decoders.sgi(image, content)
    return Picture("SGI", [pillow.frame_of(raster, Metadata())]) if raster else pillow.read(image)


def _encode_sgi(frame: Frame) -> bytes:
    """SGI stores one plane per band, with the bottom row first."""
    (height, width), bands = frame.size, frame.pixels.shape[2]
    sample_bytes, dimensions = frame.pixels.itemsize, 2 if bands == 1 else 3
    header = struct.pack(">HxB4H2I", _SGI_MAGIC, sample_bytes, dimensions, width, height, bands, 0, frame.full_scale)
    planes = frame.pixels[::-1].transpose(2, 0, 1).astype(frame.pixels.dtype.newbyteorder(">"))
    return header.ljust(decoders.SGI_HEADER_BYTES, b"\0") + planes.tobytes()


def encode(frames: list[Frame], name: str, notes: list[str]) -> bytes:
    frame, options = frames[0], dict[str, Any]()
    density = frame.metadata.density
    dpi = density[:2] if density and density.is_per_inch else (0, 0)
    if name == "PPM":
        return _encode_netpbm(frame)
    if name == "SGI":
        return _encode_sgi(frame)
    if name == "BMP" and frame.mode == "RGBA":
        # Pillow writes the alpha values, but not the header that declares them.
        return bytes(imagecodecs.bmp_encode(np.ascontiguousarray(frame.pixels), ppm=round(dpi[0] / METRES_PER_INCH)))
    if name == "PCX":
        # Pillow always writes 100 dpi.
        content = pillow.saved([pillow.image_of(frame)], name)
        return content[:12] + struct.pack("<2H", *[min(round(value), 65535) for value in dpi]) + content[16:]
    if name in ("BMP", "DIB"):
        # Pillow writes 96 dpi by default.
        options["dpi"] = dpi
    elif name == "ICO":
        # By default Pillow stores its own choice of smaller sizes.
        options["sizes"] = [frame.size[::-1]]
    elif name == "TGA":
        options["id_section"] = frame.metadata.comment[:_MAX_TGA_COMMENT_BYTES]
        if options["id_section"] != frame.metadata.comment:
            notes.append("its comment is too long for TGA, so the end is left out")
    elif name == "ICNS":
        notes.append("ICNS holds squares of its own sizes, so the image is stretched to those")
    return pillow.saved(list(map(pillow.image_of, frames)), name, **options)
