"""Reads and writes JPEG 2000, as a JP2 file or a raw codestream. Writing is lossless."""

import math
import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from ..._preprocess.decode import boxes, decoders
from ..._preprocess.decode.raster import COLOUR_BANDS
from . import exif, pillow
from .calibration import GEO_TAGS
from .picture import METRES_PER_INCH, Frame, Metadata, Picture

XMP, EXIF = bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), b"JpgTiffExif->JP2"
GEOTIFF = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
#: A comment that starts with one of these is only the encoder's signature.
SIGNATURES = (b"Created by", b"Creator:", b"Kakadu", b"Kdu-Layer-Info")
_PLAIN_BOXES = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c", b"free")
_CMYK, _ALPHA = 5, 1


def read(image: Image.Image, content: bytes) -> Picture:
    is_codestream = content.startswith(decoders.JPEG2000_CODESTREAM)
    top = [] if is_codestream else boxes.split(content)
    header = boxes.split(dict(top).get(b"jp2h", b""))
    metadata = _metadata(image, top, header)
    raster = decoders.jpeg2000(image, content)
    picture = Picture("JPEG2000", [pillow.frame_of(raster, metadata)]) if raster else pillow.read(image, metadata)
    # A fourth band is taken for alpha, unless a cdef box says otherwise, as it does in satellite images.
    kinds = [kind for _, kind, _ in struct.iter_unpack(">3H", dict(header).get(b"cdef", b"")[2:])]
    if kinds and _ALPHA not in kinds:
        picture.frames[0].alpha_band = None
    return picture


def _metadata(image: Image.Image, top: list[boxes.Box], header: list[boxes.Box]) -> Metadata:
    metadata, geotiff = pillow.metadata_of(image), Metadata()
    if metadata.comment.startswith(SIGNATURES):
        metadata.text.clear()
    metadata.profile = next((data[3:] for kind, data in header if kind == b"colr" and data[0] in (2, 3)), b"")
    for kind, data in top:
        if kind == b"uuid" and data.startswith(XMP):
            pillow.add_xmp(metadata, data.removeprefix(XMP))
        elif kind == b"uuid" and data.startswith(EXIF):
            exif.add_block(metadata, data.removeprefix(EXIF))
        elif kind == b"asoc" and b"gml.root-instance" in data:
            metadata.gml = data
        elif kind == b"jp2i":
            metadata.rights_box = data
        elif kind == b"uuid" and data.startswith(GEOTIFF):
            exif.add_block(geotiff, data.removeprefix(GEOTIFF))
        elif kind not in _PLAIN_BOXES:
            metadata.warnings.append("its boxes of unknown meaning are left out")
    metadata.tags |= {code: tag for code, tag in geotiff.tags.items() if code in GEO_TAGS}
    metadata.warnings += geotiff.warnings
    return metadata


def encode(frame: Frame, is_codestream: bool) -> bytes:
    options: dict[str, Any] = {"codecformat": "j2k" if is_codestream else "jp2", "bitspersample": frame.bits}
    if frame.colours == "CMYK":
        options |= {"colorspace": _CMYK, "mct": False}
    content = bytes(imagecodecs.jpeg2k_encode(np.ascontiguousarray(frame.pixels), 0, planar=False, **options))
    if is_codestream:
        return content
    metadata, top = frame.metadata, dict(boxes.split(content))
    header = dict(boxes.split(top[b"jp2h"]))
    # The last byte of ihdr says whether there is an intellectual property box.
    header[b"ihdr"] = header[b"ihdr"][:-1] + bytes([bool(metadata.rights_box)])
    if metadata.profile:
        header[b"colr"] = b"\x02\0\0" + metadata.profile
    if frame.alpha_band is not None:
        count = COLOUR_BANDS[frame.colours]
        channels = [*[(band, 0, band + 1) for band in range(count)], (count, _ALPHA, 0)]
        header[b"cdef"] = struct.pack(">H", count + 1) + b"".join(struct.pack(">3H", *one) for one in channels)
    if metadata.density and metadata.density.is_per_inch:
        y, x = (value / METRES_PER_INCH for value in metadata.density[1::-1])
        power = math.ceil(math.log10(max(y, x) / 65535))
        counts = round(y / 10**power), 1, round(x / 10**power), 1
        header[b"res "] = boxes.join([(b"resc", struct.pack(">4H2b", *counts, power, power))])
    top[b"jp2h"] = boxes.join(list(header.items()))
    *front, codestream = top.items()
    return boxes.join([*front, *_metadata_boxes(metadata), codestream])


def _metadata_boxes(metadata: Metadata) -> list[boxes.Box]:
    tags = exif.without(metadata.tags, GEO_TAGS)
    blocks = {XMP: metadata.xmp, EXIF: exif.block_of(replace(metadata, tags=tags))}
    if geotiff := exif.without(metadata.tags, tags):
        from . import tiff  # Importing tifffile takes longer than resizing a photo.

        # GeoJP2 stores the tags in a one-pixel TIFF.
        blocks[GEOTIFF] = tiff.encode([Frame(np.zeros((1, 1, 1), np.uint8), "L", metadata=Metadata(tags=geotiff))])
    named = [(b"uuid", name + block) for name, block in blocks.items() if block]
    return named + [box for box in ((b"asoc", metadata.gml), (b"jp2i", metadata.rights_box)) if box[1]]
