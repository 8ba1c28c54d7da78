"""Finds the byte ranges of each directory (IFD) in a TIFF file or EXIF block, and of all that it points to."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from PIL.ExifTags import Base

from .exif import NESTED

_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
# These tags give the offsets and lengths of strips, of tiles, and of an embedded JPEG.
_PIXELS = ((273, 279), (324, 325), (513, 514))


def directories(content: bytes) -> Iterator[Directory]:
    """Yields the main chain of directories. Malformed data raises ValueError, KeyError or struct.error."""
    order, is_big = "<" if content.startswith(b"II") else ">", b"+" in content[2:4]
    offset = struct.unpack_from(order + ("8xQ" if is_big else "4xI"), content)[0]
    return _chain(content, order, is_big, offset, set())


def _chain(content: bytes, order: str, is_big: bool, offset: int, seen: set[int]) -> Iterator[Directory]:
    while offset and offset not in seen:
        yield (directory := Directory(content, order, is_big, offset, seen))
        offset = directory.next


class Directory:
    def __init__(self, content: bytes, order: str, is_big: bool, offset: int, seen: set[int]) -> None:
        seen.add(offset)
        layouts = ("Q", "HHQQ", "Q") if is_big else ("H", "HHII", "I")
        count, entry, link = (struct.Struct(order + layout) for layout in layouts)
        end = offset + count.size + count.unpack_from(content, offset)[0] * entry.size
        self.order, self.next = order, link.unpack(content[end : end + link.size].ljust(link.size, b"\0"))[0]
        #: Each tag's raw bytes, and its number of values.
        self.values: dict[int, bytes] = {}
        self.counts: dict[int, int] = {}
        #: The tags that occur again with a different value.
        self.repeated: list[int] = []
        #: The byte ranges of the header, of this directory, and of everything under it.
        self.spans = [(0, 16 if is_big else 8), (offset, end + link.size)]
        for at in range(offset + count.size, end, entry.size):
            code, kind, values, start = entry.unpack_from(content, at)
            self.counts.setdefault(code, values)
            length = values * _TYPE_BYTES[kind]
            start = start if length > link.size else at + entry.size - link.size
            self.spans.append((start, start + length))
            if self.values.setdefault(code, value := content[start : start + length]) != value:
                self.repeated.append(code)

        def under(code: int) -> Iterator[Directory]:
            return (one for start in self.numbers(code) for one in _chain(content, order, is_big, start, seen))

        self.subpages = list(under(Base.SubIFDs))
        # Some writers leave rubbish where a nested directory would link to the next.
        self.nested = {int(code): one for code in NESTED if (one := next(under(code), None))}
        self.pixel_spans = [
            (start, start + length)
            for starts, lengths in _PIXELS
            for start, length in zip(self.numbers(starts), self.numbers(lengths), strict=False)
        ]
        self.spans += self.pixel_spans + [span for one in (*self.subpages, *self.nested.values()) for span in one.spans]
        self.size = self.number(Base.ImageLength, 0), self.number(Base.ImageWidth, 0)
        self.is_reduced, self.is_mask = (bool(self.number(Base.NewSubfileType, 0) & bit) for bit in (1, 4))

    def numbers(self, code: int) -> tuple[int, ...]:
        if not (count := self.counts.get(code)):
            return ()
        kind = {1: "B", 2: "H", 4: "I", 8: "Q"}[len(self.values[code]) // count]
        return struct.unpack(f"{self.order}{count}{kind}", self.values[code])

    def number(self, code: int, default: int) -> int:
        return (*self.numbers(code), default)[0]
