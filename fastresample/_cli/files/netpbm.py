"""PBM, PGM and PPM."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..._preprocess.decode import decoders
from . import pillow
from .picture import Frame, Metadata, Picture


def read(image: Any, content: bytes) -> Picture:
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


def encode(frame: Frame) -> bytes:
    comment = b"".join(b"# %s\n" % line for line in pillow.comment_of(frame.metadata).splitlines())
    if frame.is_bilevel or frame.pixels.dtype.kind == "f":
        content = pillow.saved([pillow.image_of(frame)], "PPM")
        return content[:3] + comment + content[3:]
    header = b"%s\n%s%d %d\n%d\n" % (b"P5" if frame.colours == "L" else b"P6", comment, *frame.size[::-1], frame.full)
    return header + frame.pixels.astype(np.min_scalar_type(frame.full).newbyteorder(">")).tobytes()
