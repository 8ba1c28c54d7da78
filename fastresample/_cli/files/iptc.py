"""Reads and writes IPTC records, and the Photoshop resources that carry them."""

import struct
from collections.abc import Container, Iterator

from .picture import Metadata

RECORDS, RIGHTS, _PATHS = 1028, (1034, 1035), range(2000, 2999)
#: A result does not need these resources: a copy of the resolution, and two kinds of thumbnail.
REDUNDANT = (1005, 1033, 1036)
# These resources hold a colour profile, EXIF data or XMP, which are stored separately.
_BLOCKS = (1039, 1058, 1059, 1060)
BYLINE, COPYRIGHT, CAPTION = (2, 80), (2, 116), (2, 120)
_EXTENDED = 0x8000


def datasets(block: bytes) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Yields each dataset's (record, number) and value. Those over 32 KB are previews, and are skipped."""
    start = 0
    while block.startswith(b"\x1c", start) and len(block) >= start + 5:
        record, number, length = struct.unpack_from(">BBH", block, start + 1)
        start += 5
        if length < _EXTENDED:
            yield (record, number), block[start : start + length]
        else:
            length -= _EXTENDED
            length += int.from_bytes(block[start : start + length], "big")
        start = min(start + length, len(block))


def only(block: bytes, names: Container[tuple[int, int]]) -> bytes:
    kept = [(name, value) for name, value in datasets(block) if name in names]
    return b"".join(struct.pack(">BBBH", 0x1C, *name, len(value)) + value for name, value in kept)


def text_of(block: bytes, name: tuple[int, int] | None) -> str:
    """Joins all values of one dataset. Old programs write Latin-1, and seldom declare it."""
    joined = b"; ".join(value for other, value in datasets(block) if other == name)
    try:
        return joined.decode()
    except UnicodeDecodeError:
        return joined.decode("latin-1")


def resources(block: bytes, start: int = 0) -> Iterator[tuple[int, bytes, int]]:
    """Yields each Photoshop resource's ID, data and end offset."""
    while block.startswith(b"8BIM", start) and len(block) >= start + 12:
        code, name_length = struct.unpack_from(">HB", block, start + 4)
        start += 10 + (name_length + 2) // 2 * 2
        length = int.from_bytes(block[start - 4 : start], "big")
        yield code, block[start : start + length], (start := start + length + length % 2)


def resources_in(block: bytes) -> dict[int, bytes]:
    """ImageMagick may store IPTC records without the Photoshop resource around them."""
    if block.startswith(b"\x1c"):
        return {RECORDS: block}
    return {code: data for code, data, _ in resources(block, max(block.find(b"8BIM"), 0))}


def add_resources(metadata: Metadata, resources: dict[int, bytes]) -> None:
    metadata.iptc = resources.get(RECORDS, metadata.iptc)
    for code, data in resources.items():
        if code not in (RECORDS, *REDUNDANT, *_BLOCKS) and code not in _PATHS:
            metadata.resources[code] = data
    if any(code in _PATHS for code in resources):
        metadata.warnings.append("its Photoshop paths are left out")


def as_resources(metadata: Metadata) -> bytes:
    blocks = {RECORDS: metadata.iptc} | metadata.resources
    return b"".join(
        struct.pack(">4sHHI", b"8BIM", code, 0, len(block)) + block + bytes(len(block) % 2)
        for code, block in blocks.items()
        if block
    )
