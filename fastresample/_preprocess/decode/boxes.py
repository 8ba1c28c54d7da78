"""Parses and builds the boxes of AVIF and JPEG 2000 files, for the metadata that their codecs ignore."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping

Box = tuple[bytes, bytes]


def spans(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Yields each box's type, and the start and end offsets of its content."""
    start = 0
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        head = 16 if length == 1 else 8
        if length == 1:
            length = int.from_bytes(content[start + 8 : start + 16], "big")
        yield kind, start + head, (start := start + max(length, head) if length else len(content))


def split(content: bytes) -> list[Box]:
    """Returns each box's type and content."""
    return [(kind, content[start:end]) for kind, start, end in spans(content)]


def join(boxes: list[Box]) -> bytes:
    return b"".join(struct.pack(">I4s", 8 + len(content), kind) + content for kind, content in boxes)


def find(content: bytes, kind: bytes) -> bytes:
    """Returns the content of the first box of that type, or empty bytes."""
    return next((found for other, found in split(content) if other == kind), b"")


class Tree:
    """An editable tree of boxes. `nested` maps each container type to the length of its header."""

    def __init__(self, kind: bytes, content: bytes, nested: Mapping[bytes, int] | None = None) -> None:
        length = (nested or {}).get(kind, len(content))
        self.kind, self.head = kind, bytearray(content[:length])
        self.boxes = [Tree(*box, nested) for box in split(content[length:])]

    def all(self, kind: bytes) -> list[Tree]:
        """Returns all boxes of that type at any depth, in file order."""
        return [found for box in self.boxes for found in [box] * (box.kind == kind) + box.all(kind)]

    def content(self) -> bytes:
        return bytes(self.head) + join([(box.kind, box.content()) for box in self.boxes])
