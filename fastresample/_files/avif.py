"""AVIF: Pillow for 8 bits, and imagecodecs for more, or for no loss."""

from __future__ import annotations

import re
import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image, TiffTags
from PIL.ExifTags import Base

from . import boxes, exif, pillow
from .picture import Frame, Metadata, Picture, Tag

# By the numbers of ITU-T H.273.
_SRGB, _UNSPECIFIED, _IDENTITY = (1, 13), 2, 0
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20


def read(image: Image.Image, content: bytes) -> Picture:
    meta = boxes.find(content, b"meta")[4:]
    properties = boxes.split(boxes.find(boxes.find(meta, b"iprp"), b"ipco"))
    flags = next((data[2] for kind, data in properties if kind == b"av1C"), 0)
    described = next((data for kind, data in properties if kind == b"colr" and data.startswith(b"nclx")), None)
    primaries, transfer, matrix = struct.unpack_from(">3H", described, 4) if described else (*_SRGB, _UNSPECIFIED)
    metadata = pillow.metadata_of(image)
    if metadata.tags and (found := re.search(rb"\0\0\0(?:\0|\x06Exif\0\0)(?=II\*\0|MM\0\*)", content)):
        # To put the file's own turn into the block, Pillow writes it anew and spoils any text beyond ASCII.
        turn = metadata.tags.get(Base.Orientation, Tag(TiffTags.SHORT, 1))
        exif.add_block(metadata, content[found.end() :])
        metadata.tags[Base.Orientation] = turn
    if (primaries, transfer) not in (_SRGB, (_UNSPECIFIED, _UNSPECIFIED)):
        metadata.colour_chunks[b"cICP"] = bytes([primaries % 256, transfer % 256, _IDENTITY, True])
    picture = pillow.read(image, metadata)
    if flags & _HIGH_DEPTH:
        planes = imagecodecs.avif_decode(content).reshape(len(picture.frames), image.height, image.width, -1)
        deep = [Frame.of(pixels, metadata, 4095 if flags & _TWELVE_BITS else 1023) for pixels in planes]
        picture.frames = [
            replace(new, milliseconds=old.milliseconds) for new, old in zip(deep, picture.frames, strict=True)
        ]
    if aperture := dict(properties).get(b"clap"):
        picture.frames = [replace(frame, pixels=frame.pixels[_kept(aperture, frame.size)]) for frame in picture.frames]
    if (spacings := dict(properties).get(b"pasp", b""))[:4] != spacings[4:]:
        picture.losses.append("the shape of its pixels is left out")
    picture.plays = _plays(boxes.find(boxes.find(content, b"moov"), b"trak"))
    picture.frames[0].coding["is_lossless"] = matrix == _IDENTITY
    if b"tmap" in boxes.find(meta, b"iinf"):
        picture.losses.append("its gain map is left out")
    return picture


def _kept(aperture: bytes, size: tuple[int, int]) -> tuple[slice, slice]:
    """A clean aperture is four fractions: its width and height, and how far its centre is from the picture's."""
    width, height, across, down = (top / bottom for top, bottom in struct.iter_unpack(">iI", aperture))
    top, left = max(round((size[0] - height) / 2 + down), 0), max(round((size[1] - width) / 2 + across), 0)
    return np.s_[top : top + round(height), left : left + round(width)]


def _plays(track: bytes) -> int:
    """If a track's edit list repeats, it does so for the track's duration. Version 1 has times of 8 bytes."""
    header, edits = boxes.find(track, b"tkhd"), boxes.find(boxes.find(track, b"edts"), b"elst")
    if not edits or not edits[3] & 1:
        return int(bool(edits))
    whole, once = header[28:36] if header[0] else header[20:24], edits[8 : 16 if edits[0] else 12]
    return 0 if min(whole) == 0xFF else round(int.from_bytes(whole, "big") / max(int.from_bytes(once, "big"), 1))


def _with_plays(head: bytes, plays: int) -> bytes:
    """libavif writes version 1, and repeats for ever."""
    if not plays or not (edits := re.search(rb"elst\x01.{7}(.{8})", head, re.DOTALL)):
        return head
    whole = (plays * int.from_bytes(edits[1], "big")).to_bytes(8, "big")
    return re.sub(rb"(?s)(tkhd\x01.{27}|mvhd\x01.{23})\xff{8}", lambda found: found[1] + whole, head)


def encode(frames: list[Frame], plays: int, quality: int, notes: list[str]) -> bytes:
    first, metadata = frames[0], frames[0].metadata
    unsaid = (_UNSPECIFIED, _UNSPECIFIED) if metadata.profile else _SRGB
    primaries, transfer = metadata.colour_chunks.get(b"cICP", unsaid)[:2]
    if first.bits == 8 and (quality < 100 or len(frames) > 1):
        options = pillow.blocks_of(metadata) | {"duration": list(map(round, pillow.durations_of(frames)))}
        if quality >= 90 and first.colours == "RGB":
            # Halving the colour resolution would undo what a high quality asks for.
            options["subsampling"] = "4:4:4"
        if quality == 100:
            notes.append("an AVIF animation is not written losslessly, so its colours may be off by a level or two")
        content = pillow.saved(list(map(pillow.image_of, frames)), "AVIF", quality=quality, **options)
        head, mark, rest = content.partition(b"mdat")
        # Pillow says sRGB, whatever the colours are.
        parts = _with_plays(head, plays).split(b"colrnclx")
        parts[1:] = [struct.pack(">HH", primaries, transfer) + part[4:] for part in parts[1:]]
        return b"colrnclx".join(parts) + mark + rest
    coding: dict[str, Any] = {"bitspersample": first.bits, "primaries": primaries, "transfer": transfer}
    if first.colours == "RGB":
        coding["pixelformat"] = "yuv444"
    content = bytes(imagecodecs.avif_encode(np.stack([frame.pixels for frame in frames]), quality, **coding))
    if len(frames) == 1:
        return _with_metadata(content, metadata)
    notes.append("an AVIF animation of over 8 bits is written with a second for each frame, and no metadata")
    return content


def _with_metadata(content: bytes, metadata: Metadata) -> bytes:
    """Adds items and a property to a still picture as libavif lays it out, since imagecodecs takes no metadata."""
    top = dict(boxes.split(content))
    meta = dict(boxes.split(top[b"meta"][4:]))
    properties = dict(boxes.split(meta[b"iprp"]))
    if metadata.profile:
        properties[b"ipco"] += boxes.join([(b"colr", b"prof" + metadata.profile)])
        # The picture's associations come first: their count, and then a byte for each.
        links, number = properties[b"ipma"], len(boxes.split(properties[b"ipco"]))
        end = 11 + links[10]
        properties[b"ipma"] = links[:10] + bytes([links[10] + 1]) + links[11:end] + bytes([number]) + links[end:]
    places = [list(place) for place in struct.iter_unpack(">3H2I", meta[b"iloc"][8:])]
    infos, references = meta[b"iinf"][6:], meta.get(b"iref", bytes(4))
    block, end = exif.block_of(metadata), len(content)
    for name, data in ((b"ExifExif\0", block and bytes(4) + block), (b"mimeXMP\0application/rdf+xml\0", metadata.xmp)):
        if data:
            number = len(places) + 1
            places.append([number, 0, 1, end, len(data)])
            infos += boxes.join([(b"infe", struct.pack(">B3xHH", 2, number, 0) + name)])
            references += boxes.join([(b"cdsc", struct.pack(">3H", number, 1, 1))])
            top[b"mdat"] += data
            end += len(data)
    count = struct.pack(">H", len(places))
    meta |= {b"iinf": bytes(4) + count + infos, b"iprp": boxes.join(list(properties.items()))}
    if len(references) > 4:
        meta[b"iref"] = references

    def meta_with(shift: int) -> bytes:
        rows = b"".join(struct.pack(">3H2I", *place[:3], place[3] + shift, place[4]) for place in places)
        return bytes(4) + boxes.join(list((meta | {b"iloc": meta[b"iloc"][:6] + count + rows}).items()))

    top[b"meta"] = meta_with(len(meta_with(0)) - len(top[b"meta"]))
    return boxes.join(list(top.items()))
