"""Reads and writes JPEG, and MPO, which is several JPEGs in one file."""

import re
import struct
from typing import Any

import numpy as np

from ..._preprocess.decode.jpeg import XMP, Jpeg
from ..._preprocess.decode.raster import check_size
from . import iptc, pillow, xmp
from .picture import Density, Frame, Metadata, Picture

_MAX_SEGMENT_BYTES = 65533
PHOTOSHOP = b"Photoshop 3.0\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/"
# These segments are parsed, are previews, or depend on the old file's bytes, so they are not copied.
_KNOWN = (b"JFIF", b"JFXX", b"Exif\0", b"ICC_PROFILE", b"Adobe", b"MPF", b"FPXR", b"JP", b"urn:iso", b"AMPF")
_MP_ENTRIES = 0xB002
_INCHES_PER_UNIT = {1: 1, 2: 1 / 2.54}


def read(image: Any, content: bytes, lazy: bool) -> Picture:
    first = _frame(content, _metadata(image), lazy)
    first.encoding["progressive"] = "progressive" in image.info
    picture = Picture("JPEG", [first])
    properties = dict(xmp.properties(first.metadata.xmp))
    has_more = image.format == "JPEG" and "mp" in image.info and any(name.startswith("hdrgm:") for name in properties)
    for index, entry in enumerate(further_entries(image), 1):
        kind = entry["Attribute"]["MPType"]
        if "Thumbnail" in kind:
            continue
        try:
            image.seek(index)
        except Exception:
            # Editors often keep the index but drop the frames that it lists.
            break
        if "Multi-Frame" in kind or (image.size[::-1], image.mode) == (first.size, first.mode):
            check_size(sum(frame.pixels[..., 0].size for frame in picture.frames) + image.width * image.height)
            picture.frames.append(_frame(content[image.offset :], first.metadata, lazy=False))
        else:
            has_more = True
    if has_more:
        picture.losses.append("its gain map or depth map is left out")
    if "1" in map(properties.get, ("GCamera:MotionPhoto", "GCamera:MicroVideo")) or b"MotionPhoto_Data" in content:
        picture.losses.append("its video is left out")
    picture.format = "MPO" if len(picture.frames) > 1 else "JPEG"
    return picture


def further_entries(image: Any) -> list[Any]:
    """Returns the entries of an MPO's index after the first."""
    return image.mpinfo[_MP_ENTRIES][1:] if image.format == "MPO" else []


def _frame(content: bytes, metadata: Metadata, lazy: bool) -> Frame:
    stored = Jpeg.of(content)
    if not (lazy and stored.is_reducible and stored.mode != "CMYK"):
        return Frame(stored.decode(1)[0], stored.mode, metadata=metadata)
    blank = np.broadcast_to(np.uint8(0), (*stored.size, len(stored.mode)))
    return Frame(blank, stored.mode, metadata=metadata, lazy_jpeg=stored)


def _metadata(image: Any) -> Metadata:
    metadata, info = pillow.metadata_of(image), image.info
    x, y = info.get("jfif_density", (0, 0))
    inches = _INCHES_PER_UNIT.get(info.get("jfif_unit"))
    if x and y and (inches or (x != y and not metadata.density)):
        metadata.density = Density(x / (inches or 1), y / (inches or 1), bool(inches))
    for name, segment in image.applist:
        if segment.startswith(_EXTENDED_XMP):
            metadata.warnings.append("its extended XMP is left out")
        elif name.startswith("APP") and not segment.startswith((*_KNOWN, XMP, PHOTOSHOP)):
            metadata.private_data.append((bytes([0xE0 + int(name[3:])]), segment))
    return metadata


def encode(frames: list[Frame], quality: int, notes: list[str]) -> bytes:
    metadata = frames[0].metadata

    def if_it_fits(name: str, content: bytes, prefix: bytes = b"") -> bytes:
        if len(prefix + content) <= _MAX_SEGMENT_BYTES:
            return content
        notes.append(f"its {name} is too long for JPEG, so that is left out")
        return b""

    options = pillow.blocks_of(metadata)
    options |= {"exif": if_it_fits("EXIF data", options["exif"]), "xmp": if_it_fits("XMP", options["xmp"], XMP)}
    options["comment"] = if_it_fits("comment", metadata.comment)
    resources = iptc.as_resources(metadata)
    segments = [*metadata.private_data, (b"\xed", if_it_fits("IPTC data", resources and PHOTOSHOP + resources))]
    options["extra"] = b"".join(
        b"\xff" + name + struct.pack(">H", 2 + len(part)) + part for name, part in segments if part
    )
    density = metadata.density
    is_whole = density is not None and all(1 <= value < 65536 for value in density[:2])
    if density and is_whole:
        options["dpi"] = density[:2]
    # Chroma subsampling would defeat a high quality setting.
    options |= {"quality": quality, "subsampling": 0 if quality >= 90 else -1}
    options["progressive"] = frames[0].encoding.get("progressive", False)
    content = pillow.saved(list(map(pillow.image_of, frames)), "MPO" if len(frames) > 1 else "JPEG", **options)
    if density and is_whole and not density.is_per_inch:
        return re.sub(rb"(?<=JFIF\0..)\x01", b"\0", content, count=1, flags=re.DOTALL)
    return content
