"""Reads and writes AVIF, and reads HEIC.

Pillow reads 8-bit AVIF. imagecodecs reads deeper AVIF, and writes every depth.
"""

import os
import re
import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image, TiffTags
from PIL.ExifTags import Base

from ..._preprocess.decode import boxes, decoders
from . import avif_container, exif, pillow
from .picture import Density, Frame, Metadata, Picture, Tag

# These are ITU-T H.273 code points.
_SRGB, _UNSPECIFIED, _IDENTITY, _BT601 = (1, 13), 2, 0, 6
# This is the default speed of libavif's avifenc. The default of imagecodecs takes 30 times as long.
_SPEED = 6


def read_avif(image: Image.Image, content: bytes) -> Picture:
    meta = boxes.find(content, b"meta")[4:]
    properties = decoders.avif_properties(content)
    nclx = next((data for kind, data in properties if kind == b"colr" and data.startswith(b"nclx")), None)
    primaries, transfer, matrix = struct.unpack_from(">3H", nclx, 4) if nclx else (*_SRGB, _UNSPECIFIED)
    metadata = pillow.metadata_of(image)
    if metadata.tags and (found := re.search(rb"\0\0\0(?:\0|\x06Exif\0\0)(?=II\*\0|MM\0\*)", content)):
        # Pillow rewrites the block to add the container's orientation, which corrupts non-ASCII text.
        orientation = metadata.tags.get(Base.Orientation, Tag(TiffTags.SHORT, 1))
        exif.add_block(metadata, content[found.end() :])
        metadata.tags[Base.Orientation] = orientation
    _add_cicp(metadata, primaries, transfer)
    picture = pillow.read(image, metadata)
    if deep := decoders.avif(image, content, None):
        picture.frames = [
            Frame.of(pixels, deep.max_value, metadata=metadata, duration_ms=old.duration_ms)
            for pixels, old in zip(np.split(deep.pixels, len(picture.frames)), picture.frames, strict=True)
        ]
    kept = decoders.avif_crop(image, content)
    picture.frames = [replace(frame, pixels=frame.pixels[kept]) for frame in picture.frames]
    h_spacing, v_spacing = struct.unpack(">2I", dict(properties).get(b"pasp", bytes(8)))
    if 0 != h_spacing != v_spacing != 0 and (not metadata.density or metadata.density.x == metadata.density.y):
        metadata.density = Density(v_spacing, h_spacing, is_per_inch=False)
    picture.num_plays = _num_plays(boxes.find(boxes.find(content, b"moov"), b"trak"))
    picture.frames[0].encoding["is_lossless"] = matrix == _IDENTITY
    if b"tmap" in boxes.find(meta, b"iinf"):
        picture.losses.append("its gain map is left out")
    return picture


def read_heic(content: bytes) -> Picture:
    """The decoder returns upright pixels, whatever the EXIF orientation says."""
    file = decoders.open_heic(content)
    metadata = pillow.metadata_of(file)
    if nclx := file.info.get("nclx_profile"):
        _add_cicp(metadata, nclx["color_primaries"], nclx["transfer_characteristics"])
    picture = Picture("HEIC", [pillow.frame_of(decoders.heic(file), metadata)])
    if len(file) > 1:
        picture.losses.append(f"only the primary one of its {len(file)} pictures is used")
    if file.info.get("depth_images") or file.info.get("aux"):
        picture.losses.append("its gain map or depth map is left out")
    return picture


def _add_cicp(metadata: Metadata, primaries: int, transfer: int) -> None:
    if (primaries, transfer) not in (_SRGB, (_UNSPECIFIED, _UNSPECIFIED)):
        metadata.colour_chunks[b"cICP"] = bytes([primaries % 256, transfer % 256, _IDENTITY, True])


def _num_plays(track: bytes) -> int:
    """A repeating edit list loops for the track's duration. Version 1 boxes have 8-byte times."""
    header, edits = boxes.find(track, b"tkhd"), boxes.find(boxes.find(track, b"edts"), b"elst")
    if not edits or not edits[3] & 1:
        return int(bool(edits))
    whole, once = header[28:36] if header[0] else header[20:24], edits[8 : 16 if edits[0] else 12]
    return 0 if min(whole) == 0xFF else round(int.from_bytes(whole, "big") / max(int.from_bytes(once, "big"), 1))


def encode_avif(frames: list[Frame], num_plays: int, quality: int) -> bytes:
    first, metadata = frames[0], frames[0].metadata
    default = (_UNSPECIFIED, _UNSPECIFIED) if metadata.profile else _SRGB
    primaries, transfer = metadata.colour_chunks.get(b"cICP", default)[:2]
    options: dict[str, Any] = {"bitspersample": first.bits, "primaries": primaries, "transfer": transfer}
    if first.colours == "RGB":
        # Chroma subsampling would defeat a high quality setting.
        options["pixelformat"] = "yuv444" if quality >= 90 or first.bits > 8 else "yuv420"
        options["matrix"] = _IDENTITY if quality == 100 else _BT601
    if metadata.density and metadata.density.is_per_inch:
        metadata = replace(metadata, tags=exif.resolution_tags(metadata.density) | metadata.tags)
    pixels = np.stack([frame.pixels for frame in frames])
    content = bytes(imagecodecs.avif_encode(pixels, quality, speed=_SPEED, numthreads=os.cpu_count(), **options))
    return avif_container.with_metadata(content, metadata, pillow.durations_of(frames), num_plays)
