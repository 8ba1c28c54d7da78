"""IPTC records, and the Photoshop resources that carry them."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from .picture import Metadata

_RECORDS, _RIGHTS, _PATHS = 1028, (1034, 1035), range(2000, 2999)
BYLINE, COPYRIGHT, CAPTION = (2, 80), (2, 116), (2, 120)
# Places, and a preview.
_PRIVATE = {(2, number) for number in (26, 27, 90, 92, 95, 100, 101, 200, 201, 202)}
_EXTENDED = 0x8000


def datasets(block: bytes) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Each one's record and number, and its value. Those of over 32 KB, which are previews, end the list."""
    start = 0
    while block.startswith(b"\x1c", start) and len(block) >= start + 5:
        record, number, length = struct.unpack_from(">BBH", block, start + 1)
        if length >= _EXTENDED:
            return
        yield (record, number), block[start + 5 : start + 5 + length]
        start += 5 + length


def without_private(block: bytes) -> bytes:
    kept = [(name, value) for name, value in datasets(block) if name not in _PRIVATE]
    return b"".join(struct.pack(">BBBH", 0x1C, *name, len(value)) + value for name, value in kept)


def text_of(block: bytes, name: tuple[int, int] | None) -> str:
    """All values of one dataset. Old programs write Latin-1, and seldom say so."""
    joined = b"; ".join(value for other, value in datasets(block) if other == name)
    try:
        return joined.decode()
    except UnicodeDecodeError:
        return joined.decode("latin-1")


def resources_in(block: bytes) -> dict[int, bytes]:
    """ImageMagick may store the records bare."""
    resources, start = {_RECORDS: block} if block.startswith(b"\x1c") else {}, max(block.find(b"8BIM"), 0)
    while block.startswith(b"8BIM", start) and len(block) >= start + 12:
        code, name_length = struct.unpack_from(">HB", block, start + 4)
        start += 10 + (name_length + 2) // 2 * 2
        length = int.from_bytes(block[start - 4 : start], "big")
        resources.setdefault(code, block[start : start + length])
        start += length + length % 2
    return resources


def add_resources(metadata: Metadata, resources: dict[int, bytes]) -> None:
    metadata.iptc = resources.get(_RECORDS, metadata.iptc)
    metadata.rights |= {code: resources[code] for code in _RIGHTS if any(resources.get(code, b""))}
    if any(code in _PATHS for code in resources):
        metadata.faults.append("its Photoshop paths are left out")


def as_resources(metadata: Metadata) -> bytes:
    blocks = {_RECORDS: metadata.iptc} | metadata.rights
    return b"".join(
        struct.pack(">4sHHI", b"8BIM", code, 0, len(block)) + block + bytes(len(block) % 2)
        for code, block in blocks.items()
        if block
    )
