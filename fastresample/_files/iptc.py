"""IPTC records, and the Photoshop resources that carry them."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

RESOURCE = 1028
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


def as_resource(block: bytes) -> bytes:
    return b"8BIM" + struct.pack(">HHI", RESOURCE, 0, len(block)) + block + bytes(len(block) % 2)


def from_resources(resources: bytes) -> bytes:
    """ImageMagick stores the records bare, or as a resource among others."""
    found = re.search(rb"8BIM\x04\x04(?:\0\0|[^\0].{0,255}?)(\0\0..)(?=\x1c)", resources, re.DOTALL)
    if found:
        return resources[found.end() : found.end() + int.from_bytes(found[1], "big")]
    return resources if resources.startswith(b"\x1c") else b""
