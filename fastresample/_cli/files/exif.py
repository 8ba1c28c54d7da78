"""Reads and writes the tag directories of EXIF blocks and TIFF files. Each tag keeps its type and exact bytes."""

import io
import math
import struct
from collections.abc import Container
from fractions import Fraction
from typing import IO, Any

from PIL import TiffTags
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2

from .picture import Density, Metadata, Tag, Tags

PREFIX = b"Exif\0\0"
NESTED = (IFD.Exif, IFD.GPSInfo, IFD.Interop)
RESOLUTION = (Base.XResolution, Base.YResolution, Base.ResolutionUnit)
_INCHES_PER_UNIT = {2: 1, 3: 1 / 2.54}
# These tags describe how the old file stored its pixels, or are offsets into it.
STORAGE = {
    *(*range(254, 269), 273, *range(277, 282), 284, 288, 289, 292, 293, 317, *range(320, 333), 338, 339, 340, 341),
    *(347, 400, *range(512, 533), 32995, 32996, 32997, 32998, 50674),
}
GDAL_NODATA, IMAGEJ_LENGTHS, IMAGEJ = 42113, 50838, 50839
#: These TIFF tags hold whole blocks of metadata, which are parsed separately.
BLOCKS = (Base.XMLPacket, Base.IPTCNAA, Base.ImageResources, Base.InterColorProfile, IMAGEJ_LENGTHS, IMAGEJ)
_HEADER = b"MM\0*\0\0\0\x08"


def without_prefix(block: bytes) -> bytes:
    while block.startswith(PREFIX):
        block = block.removeprefix(PREFIX)
    return block


def add_block(metadata: Metadata, block: bytes) -> None:
    if block := without_prefix(block):
        metadata.exif = block
        add_directory(metadata, io.BytesIO(block), block[:8])


def add_directory(metadata: Metadata, file: IO[bytes], header: bytes, offset: int | None = None) -> None:
    """Reads the directory at `offset`, or by default the first one."""
    unread: list[int] = []
    metadata.tags = _read(file, header, offset, None, unread)
    if unread:
        metadata.warnings.append("some of its EXIF data cannot be parsed, so that is left out")
    metadata.density = metadata.density or _density(metadata.tags)


def _read(file: IO[bytes], header: bytes, offset: int | None, group: int | None, unread: list[int]) -> Tags:
    tags: Tags = {}
    try:
        # Pillow recognises a BigTIFF only by its little-endian header.
        is_big = len(header) > 8
        directory = ImageFileDirectory_v2(b"II+\0" + header[4:] if is_big else header, header[:2], group)
        file.seek(start := directory.next if offset is None else offset)
        count = int.from_bytes(file.read(8 if is_big else 2), "little" if header.startswith(b"II") else "big")
        file.seek(start)
        directory.next = -1
        directory.load(file)
    except Exception:
        unread.append(group or 0)
        return tags
    # Pillow stops at a bad entry, before it reads the link to the next directory.
    if directory.next < 0 and len(directory) < count:
        unread.append(group or 0)
    for code in sorted(directory.keys() - (STORAGE if group is None else set())):
        try:
            kind, value = directory.tagtype[code], directory[code]
            if code not in NESTED:
                tags[code] = Tag(kind, value.encode("latin-1") if isinstance(value, str) else value)
                # A trial write finds the tags that could not be written back later.
                serialised({code: tags[code]}, _HEADER, len(_HEADER), group)
            elif group == (IFD.Exif if code == IFD.Interop else None):
                tags[code] = Tag(TiffTags.LONG, _read(file, header, _first(value), code, unread))
        except Exception:
            tags.pop(code, None)
            unread.append(code)
    return tags


def _first(value: Any) -> Any:
    """Pillow gives a lone value in a tuple if it does not know the tag."""
    return value[0] if isinstance(value, tuple) and value else value


def value_of(tags: Tags, code: int, default: Any = None) -> Any:
    return _first(tags[code].value) if code in tags else default


def is_positive_ratio(tags: Tags, code: int) -> bool:
    return code in tags and tags[code].type == TiffTags.RATIONAL and bool(value_of(tags, code) > 0)


def without(tags: Tags, codes: Container[int]) -> Tags:
    return {code: tag for code, tag in tags.items() if code not in codes}


def _density(tags: Tags) -> Density | None:
    x, y, unit = (value_of(tags, code) for code in RESOLUTION)
    try:
        inches = _INCHES_PER_UNIT.get(unit or 2)
        density = Density(float(x or 0) / (inches or 1), float(y or x or 0) / (inches or 1), bool(inches))
    except (TypeError, ValueError):
        return None
    is_real = 0 < density.x < math.inf and 0 < density.y < math.inf
    return density if is_real and (inches or density.x != density.y) else None


def serialised(tags: Tags, header: bytes, offset: int, group: int | None = None) -> bytes:
    """Serialises a directory and its values, to be stored at `offset`. Its nested directories follow it."""
    directory = ImageFileDirectory_v2(header, group=group)
    for code, (kind, value) in tags.items():
        directory.tagtype[code] = kind
        directory[code] = 0 if code in NESTED else value
    rest, length = b"", len(directory.tobytes(offset))
    for code in [code for code in NESTED if code in tags]:
        directory[code] = offset + length + len(rest)
        rest += serialised(tags[code].value, header, directory[code], code)
    return directory.tobytes(offset) + rest


def block_of(metadata: Metadata) -> bytes:
    """Returns the EXIF block without its prefix. It is empty if there are no tags."""
    if not metadata.tags:
        return b""
    order, header = ("<", b"II*\0\x08\0\0\0") if metadata.exif.startswith(b"II") else (">", _HEADER)
    settings = value_of(metadata.tags, IFD.Exif, {})
    kind, note = settings.get(Base.MakerNote, (None, None))
    # A value of up to 4 bytes is stored inside its entry.
    if not isinstance(note, bytes) or len(note) <= 4 or (offset := metadata.exif.find(note, len(header))) < 0:
        return header + serialised(metadata.tags, header, len(header))
    # Offsets inside a maker note are relative to the block's start, so the note stays put and the tags follow it.
    before = bytes(offset - len(header)) + note + bytes((offset + len(note)) % 2)
    start = len(header) + len(before)
    # Pillow chooses where each value goes, so it writes the note's offset as a number, and the entry is then corrected.
    pointer = Tag(TiffTags.LONG, settings | {Base.MakerNote: Tag(TiffTags.LONG, offset)})
    body, entry = serialised(metadata.tags | {IFD.Exif: pointer}, header, start), struct.Struct(order + "HHII").pack
    body = body.replace(entry(Base.MakerNote, TiffTags.LONG, 1, offset), entry(Base.MakerNote, kind, len(note), offset))
    return header[:4] + struct.pack(order + "I", start) + before + body


def resolution_tags(density: Density) -> Tags:
    x, y = (Tag(TiffTags.RATIONAL, rational(value)) for value in density[:2])
    return dict(zip(RESOLUTION, (x, y, Tag(TiffTags.SHORT, 2 if density.is_per_inch else 1)), strict=True))


def rational(value: float) -> IFDRational:
    return IFDRational(Fraction(value).limit_denominator(max(int(2**31 / max(value, 1)), 1)))
