"""PBM, PGM and PPM. Pillow reads the header, but would rescale the plain samples after it or cut them to 8 bits."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from . import pillow
from .picture import Frame, Metadata, Picture


def read(image: Any, content: bytes) -> Picture:
    codec, _, start, instructions = image.tile[0]
    metadata, count = Metadata(), image.width * image.height * len(image.getbands())
    if comments := re.findall(rb"# ?([^\r\n]*)", content[:start]):
        metadata.text["Comment"] = b"\n".join(comments).decode(errors="surrogateescape")
    if image.mode not in ("L", "I", "RGB"):
        return pillow.read(image, metadata)
    full = instructions[-1] if codec != "raw" else 65535 if image.mode == "I" else 255
    dtype = np.min_scalar_type(full)
    if codec == "ppm_plain":
        words = re.sub(rb"#[^\r\n]*", b"", content[start:]).split()
        samples, end = np.array(words[:count]).astype(np.int64), len(content)
    else:
        samples, end = np.frombuffer(content, dtype.newbyteorder(">"), count, start), start + count * dtype.itemsize
    pixels = samples.clip(0, full).astype(dtype).reshape(image.height, image.width, len(image.getbands()))
    picture = Picture("PPM", [Frame.of(pixels, metadata, None if full in (255, 65535) else full)])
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
