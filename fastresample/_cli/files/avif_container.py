"""Parses AVIF's boxes, and adds metadata and timing to libavif's output, since imagecodecs takes neither."""

import io
import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from ..._preprocess.decode.boxes import Box, Tree
from . import exif
from .picture import Metadata

#: Maps each container box to the length of the header before its children.
NESTED = {
    **dict.fromkeys((b"file", b"iprp", b"ipco", b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl"), 0),
    **{b"meta": 4, b"iref": 4, b"iinf": 6, b"stsd": 8, b"av01": 78},
}
# An iloc entry holds the item ID, data reference, extent count, and the offset and length of its one extent.
_ITEM_LOCATION = struct.Struct(">3H2I")
_PRIMARY_ITEM, _TIMESCALE, _INFINITE = 1, 1_000_000, 2**64 - 1
_MAX_FRAME_TICKS = 2**32 - 1


def with_metadata(content: bytes, metadata: Metadata, durations_ms: list[float], num_plays: int) -> bytes:
    file = Tree(b"file", content, NESTED)
    samples = file.all(b"mdat")[0]
    start = len(content) - len(samples.head)
    for kind, data in _properties(metadata):
        _add_property(file, kind, data)
    # Animation readers look for metadata in the track, and other readers look in the primary item.
    for track in file.all(b"trak")[:1]:
        empty = [file.all(b"hdlr")[0], Tree(b"iloc", b"\0\0\0\0\x44\0\0\0"), Tree(b"iinf", bytes(6))]
        track.boxes.insert(-1, Tree(b"meta", bytes(4)))
        track.boxes[-2].boxes += empty
    block = exif.block_of(metadata)
    for name, data in ((b"ExifExif\0", block and bytes(4) + block), (b"mimeXMP\0application/rdf+xml\0", metadata.xmp)):
        if data:
            _add_item(file, name, start + len(samples.head), len(data))
            samples.head += data
    if file.all(b"moov"):
        _set_times(file, durations_ms, num_plays)
    _move_samples(file, len(file.content()) - len(samples.head) - start)
    return file.content()


def _properties(metadata: Metadata) -> list[Box]:
    properties = [(b"colr", b"prof" + metadata.profile)] if metadata.profile else []
    if metadata.density and metadata.density.x != metadata.density.y:
        shape = Fraction(metadata.density.y / metadata.density.x).limit_denominator(65535)
        properties.append((b"pasp", struct.pack(">2I", *[min(part, 2**32 - 1) for part in shape.as_integer_ratio()])))
    return properties


def _add_property(file: Tree, kind: bytes, data: bytes) -> None:
    for holder in file.all(b"ipco") + file.all(b"av01")[:1]:
        holder.boxes.append(Tree(kind, data))
    # The primary item's associations come first: a count, and then one byte for each.
    links = file.all(b"ipma")[0].head
    links.insert(11 + links[10], len(file.all(b"ipco")[0].boxes))
    links[10] += 1


def _add_item(file: Tree, name: bytes, start: int, length: int) -> None:
    meta = file.all(b"meta")[0]
    number = len(meta.all(b"infe")) + 1
    for locations, infos in zip(file.all(b"iloc"), file.all(b"iinf"), strict=True):
        infos.boxes.append(Tree(b"infe", struct.pack(">B3xHH", 2, number, 0) + name))
        infos.head[5] = locations.head[7] = len(infos.boxes)
        locations.head += _ITEM_LOCATION.pack(number, 0, 1, start, length)
    if not meta.all(b"iref"):
        meta.boxes.insert(-1, Tree(b"iref", bytes(4)))
    meta.all(b"iref")[0].boxes.append(Tree(b"cdsc", struct.pack(">3H", number, 1, _PRIMARY_ITEM)))


def _set_times(file: Tree, durations_ms: list[float], num_plays: int) -> None:
    """libavif writes version 1 of each header, with an edit list that repeats for the track's duration."""
    ticks = [min(max(round(time * _TIMESCALE / 1000), 1), _MAX_FRAME_TICKS) for time in durations_ms]
    whole = num_plays * sum(ticks) or _INFINITE
    for kind, offset, layout, values in (
        (b"mvhd", 20, ">IQ", (_TIMESCALE, whole)),
        (b"tkhd", 28, ">Q", (whole,)),
        (b"elst", 8, ">Q", (sum(ticks),)),
        (b"mdhd", 20, ">IQ", (_TIMESCALE, sum(ticks))),
    ):
        for box in file.all(kind):
            struct.pack_into(layout, box.head, offset, *values)
    for box in file.all(b"stts"):
        box.head[4:] = struct.pack(">I", len(ticks)) + b"".join(struct.pack(">2I", 1, time) for time in ticks)


def _move_samples(file: Tree, shift: int) -> None:
    for kind, first, step in ((b"iloc", 14, _ITEM_LOCATION.size), (b"stco", 8, 4)):
        for box in file.all(kind):
            for offset in range(first, len(box.head), step):
                struct.pack_into(">I", box.head, offset, struct.unpack_from(">I", box.head, offset)[0] + shift)


def items(meta: Tree, content: bytes) -> Iterator[tuple[bytes, list[tuple[int, int]], bytes]]:
    """Yields each item's type, byte ranges and data.

    The type is "part" for the primary image and for its tiles, alpha and thumbnail. Item IDs must have 16 bits.
    """
    kinds = dict(struct.unpack_from(">4xH2x4s", box.head) for box in meta.all(b"infe"))
    parts = {int.from_bytes(box.head[4:], "big") for box in meta.all(b"pitm")}
    for kind in (b"thmb", b"auxl", b"dimg"):
        for box in meta.all(kind):
            first, _, *others = struct.unpack(f">{len(box.head) // 2}H", box.head)
            if kind == b"dimg" and first in parts:
                parts.update(others)
            elif kind != b"dimg" and parts.intersection(others):
                parts.add(first)
    table = io.BytesIO(meta.all(b"iloc")[0].head)

    def take(length: int) -> int:
        return int.from_bytes(table.read(length), "big")

    version = take(4) >> 24
    offset_bytes, length_bytes, base_bytes, index_bytes = *divmod(take(1), 16), *divmod(take(1), 16)
    for _ in range(take(2)):
        number, is_inline, _, base = take(2), version and take(2), take(2), take(base_bytes)
        extents = [(take(version and index_bytes), take(offset_bytes), take(length_bytes)) for _ in range(take(2))]
        locations = [(base + offset, base + offset + length) for _, offset, length in extents]
        holder = bytes(meta.all(b"idat")[0].head) if is_inline else content
        data = b"".join(holder[start:end] for start, end in locations)
        yield b"part" if number in parts else kinds.pop(number), [] if is_inline else locations, data


def chunks(track: Tree) -> Iterator[tuple[int, int]]:
    """Yields the byte range of each chunk of a track's samples."""
    offsets, runs, sizes = (bytes(track.all(kind)[0].head) for kind in (b"stco", b"stsc", b"stsz"))
    common = int.from_bytes(sizes[4:8], "big")
    lengths = (length for (length,) in struct.iter_unpack(">I", sizes[12:]))
    counts, count = dict(struct.iter_unpack(">2I4x", runs[8:])), 0
    for number, (start,) in enumerate(struct.iter_unpack(">I", offsets[8:]), 1):
        count = counts.get(number, count)
        yield start, start + (common * count or sum(islice(lengths, count)))
