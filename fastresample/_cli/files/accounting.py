"""Accounts for every byte of a file, so that a result replaces its source only if nothing is lost.

A part is accepted only if it is pixels, structure, a preview, padding, or metadata that the reader parsed.
The writers add a note if they cannot store what was read. Compressed pixel data is not inspected.
"""

import io
import re
import struct
from collections.abc import Callable, Container
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import Base

from ..._preprocess.decode import boxes, decoders
from ..._preprocess.decode.jpeg import EOI, RST, SOS, XMP, find_markers
from . import avif_container, exif, gif, iptc, jpeg, jpeg2000, webp
from .directories import Directory, directories
from .picture import Frame, Picture, Tags

Span = tuple[int, int]

_JPEG_PIXEL_MARKERS = {*range(0xC0, 0xD0), *RST, *range(EOI, 0xDE)}
# hIST and iDOT describe only the old pixels, so they can be dropped.
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"hIST", b"iDOT")
# ImageMagick writes this gamma, which is sRGB's, into every GIF.
_GIF_PIXEL_BLOCKS = (b",", b"!\xf9\x04", b"!\xff\x0bNETSCAPE2.0\x03\x01", b"!\xff\x0bImageMagick\x0egamma=0.454545")
_TIFF_DEPTH, _IMAGEJ_KEPT = 32997, (b"info", b"labl", b"rang", b"luts")
_JP2_KNOWN = {b"jP  ", b"res ", *b"ftyp rreq jp2h ihdr bpcc colr pclr cmap cdef resc".split()}
_JP2_KNOWN.add(b"uuid" + jpeg2000.GEOTIFF)
_AVIF_KNOWN = {
    *avif_container.NESTED,
    *b"ftyp mdat hdlr pitm iloc idat infe dinf dimg thmb auxl cdsc prem ipma ispe pixi av1C colr auxC".split(),
    *b"irot imir clap pasp mvhd tkhd tref elst mdhd vmhd stts stsc stsz stco stss ccst auxi".split(),
}
_AVIF_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"
_TGA_FOOTER, _QOI_END = bytes(8) + b"TRUEVISION-XFILE.\0", bytes(7) + b"\1"


class _Lost(Exception):
    """Its message names a part of the file that would be lost."""


def first_lost_part(path: Path, picture: Picture, keeps_metadata: bool) -> str | None:
    """Names the first part of the file that a result would lack, if there is one."""
    audit = _Audit(picture.frames, keeps_metadata)
    walks: dict[str, Callable[[bytes], None]] = {
        **dict.fromkeys(("JPEG", "MPO"), audit.jpeg),
        **{"PNG": audit.png, "GIF": audit.gif, "WEBP": audit.webp, "TIFF": audit.tiff, "AVIF": audit.avif},
        **{"JPEG2000": audit.jpeg2000, "BMP": audit.bmp, "PPM": audit.netpbm, "TGA": _tga, "QOI": _qoi},
        "SGI": partial(_sgi, path.stem),
    }
    if picture.format not in walks:
        return f"whatever a {picture.format} file holds beside its pixels"
    try:
        walks[picture.format](path.read_bytes())
    except _Lost as part:
        return str(part)
    except (struct.error, LookupError, ValueError, OverflowError):
        return "a part that cannot be parsed"
    return None


def _check_trailing(rest: bytes) -> None:
    if rest.strip(b"\0"):
        raise _Lost(f"the {len(rest)} bytes after its picture")


def _check_gaps(content: bytes, spans: list[Span], where: str = "", filler: bytes = b"") -> None:
    """Rejects bytes outside `spans`, except zeros, a single alignment byte, and matches of the regex `filler`."""
    reached, padding = 0, re.compile(rb"\0*+|\0{0,16}(?:%s)\0*+" % filler, re.DOTALL)
    for start, end in [*sorted(spans), (len(content) + 2, 0)]:
        if start > reached + reached % 2 and not padding.fullmatch(gap := content[reached:start]):
            raise _Lost(f"{len(gap)} bytes{where} that nothing refers to")
        reached = max(reached, end)


def _named(kind: bytes, noun: str) -> str:
    return f"its {kind.decode('latin-1').strip()} {noun}" if kind.strip().isalnum() else "data of unknown meaning"


class _Audit:
    """Has a method for each format, which raises `_Lost` at the first part that would be lost."""

    def __init__(self, frames: list[Frame], keeps_metadata: bool) -> None:
        self.frames, self.frame, self.metadata = frames, frames[0], frames[0].metadata
        self.keeps_metadata = keeps_metadata
        self.comment = self.metadata.comment
        self.private_data = set(self.metadata.private_data)

    def _require(self, was_read: object, name: str) -> None:
        """Rejects metadata that was not read, unless the user chose to drop metadata."""
        if self.keeps_metadata and not was_read:
            raise _Lost(name)

    def _xmp(self, packet: bytes) -> None:
        self._require(packet.strip(b"\0 \t\r\n") in (b"", self.metadata.xmp), "a second XMP packet")

    def _profile(self, part: bytes) -> None:
        if part not in self.metadata.profile:
            raise _Lost("a colour profile that is not read")

    def _exif(self, block: bytes) -> None:
        if self.keeps_metadata and (block := exif.without_prefix(block)):
            # For an AVIF, `metadata.exif` runs on to the end of the file, so only its start is compared.
            self._require(self.metadata.exif.startswith(block), "a second block of EXIF data")
            # The second directory is the thumbnail's.
            found = list(islice(directories(block), 2))
            self._tags(found[0], self.metadata.tags, exif.STORAGE)
            # Editors leave a few bytes of slack, or a signature such as ExifTool's.
            spans = [span for one in found for span in one.spans]
            _check_gaps(block, spans, " in its EXIF data", filler=b".{1,8}")

    def _tags(self, directory: Directory, read: Tags, others: Container[int]) -> None:
        for code in directory.repeated:
            self._require(False, f"a second value of tag {code}")
        for code, value in directory.values.items():
            if code in directory.nested and code in read:
                self._tags(directory.nested[code], read[code].value, ())
            elif code not in others and value:
                # Pillow drops all but the first value of a tag that should have only one.
                kept = read[code].value if code in read else ()
                kept = kept if isinstance(kept, tuple) else (kept,)
                is_whole = len(kept) >= directory.counts[code] or (kept and isinstance(kept[0], (bytes, str)))
                self._require(is_whole, f"its tag {code}")

    def _resources(self, block: bytes) -> None:
        end, read = 0, self.metadata.resources | {iptc.RECORDS: self.metadata.iptc}
        for code, data, end in iptc.resources(block):  # noqa: B007
            is_read = code in iptc.REDUNDANT or data.rstrip(b"\0") == read.get(code, b"").rstrip(b"\0")
            self._require(is_read, f"its Photoshop resource {code}")
        self._require(not block[end:].strip(b"\0"), "some of its Photoshop resources")

    def jpeg(self, content: bytes) -> None:
        starts, spans = [0], list[Span]()
        for entry in jpeg.further_entries(Image.open(io.BytesIO(content))):
            start = entry["DataOffset"] + _index_offset(content)
            if "Thumbnail" in entry["Attribute"]["MPType"]:
                spans += [(start, start + entry["Size"])] * content.startswith(b"\xff\xd8", start)
            else:
                starts.append(start)
        spans += [(start, start + self._jpeg_frame(content[start:])) for start in starts[: len(self.frames)]]
        _check_trailing(content[max(end for _, end in spans) :])
        _check_gaps(content, spans)

    def _jpeg_frame(self, content: bytes) -> int:
        """Returns the frame's length. One that has no end marker runs to the end of the file."""
        markers, is_in_scan = find_markers(content, EOI), False
        if markers[-1][0] != EOI:
            markers.append((EOI, len(content), len(content)))
        for (_, _, reached), (marker, start, end) in pairwise(markers):
            if not is_in_scan and content[reached:start].strip(b"\0\xff"):
                raise _Lost("stray bytes between its segments")
            self._jpeg_segment(marker, content[start + 4 : end])
            is_in_scan = marker == SOS or (is_in_scan and marker in RST)
        return markers[-1][2]

    def _jpeg_segment(self, marker: int, data: bytes) -> None:
        if marker in _JPEG_PIXEL_MARKERS or (bytes([marker]), data) in self.private_data:
            return
        if marker == 0xE0 and data.startswith(b"JFIF\0"):
            # The header is followed by an RGB thumbnail, and in Apple's files by "AMPF".
            self._require(data[14 + 3 * data[12] * data[13] :] in (b"", b"AMPF"), "part of its JFIF segment")
        elif marker == 0xE1 and data.startswith(exif.PREFIX):
            self._exif(data)
        elif marker == 0xE1 and data.startswith(XMP):
            self._xmp(data.removeprefix(XMP))
        elif marker == 0xE2 and data.startswith(b"ICC_PROFILE\0"):
            self._profile(data[14:])
        elif marker == 0xED and data.startswith(jpeg.PHOTOSHOP):
            self._resources(data.removeprefix(jpeg.PHOTOSHOP))
        elif marker == 0xFE:
            self._require(data in self.comment, "a second comment")
        elif not 0xE0 <= marker <= 0xEF:
            raise _Lost("stray bytes between its segments")
        elif (marker, data[:4]) not in ((0xE0, b"JFXX"), (0xE2, b"MPF\0")) and (data[:5], len(data)) != (b"Adobe", 12):
            self._require(False, f"its APP{marker - 0xE0} segment")

    def png(self, content: bytes) -> None:
        chunks, seen, depth = decoders.png_chunks(content), set[bytes](), 8 if content[25] == 3 else content[24]
        for kind, data, _ in chunks:
            if kind in _PNG_PIXEL_CHUNKS or (kind, data) in self.private_data or (kind, data) == (b"IEND", b""):
                continue
            if kind == b"eXIf":
                self._exif(data)
            elif kind in (b"tEXt", b"zTXt", b"iTXt"):
                self._png_text(kind, data)
            elif kind in (b"iCCP", b"pHYs", b"bKGD", *self.metadata.colour_chunks) and kind not in seen:
                seen.add(kind)
            elif kind != b"sBIT" or set(data) != {depth}:
                # An sBIT chunk that calls all bits significant only repeats the default.
                raise _Lost(_named(kind, "chunk"))
        _check_trailing(content[len(decoders.PNG_SIGNATURE) + sum(len(whole) for _, _, whole in chunks) :])

    def _png_text(self, kind: bytes, data: bytes) -> None:
        if not self.keeps_metadata:
            return
        keyword, text = decoders.png_text(kind, data)
        name, block = decoders.png_block(keyword, text)
        if not name:
            self._require(keyword in self.metadata.text, _named(kind, "chunk"))
        elif name == "xmp":
            self._xmp(block)
        elif name == "exif":
            self._exif(block)
        elif name in ("icc", "icm"):
            self._profile(block)
        elif name in ("iptc", "8bim") and block != self.metadata.iptc:
            self._resources(block.removeprefix(jpeg.PHOTOSHOP))

    def gif(self, content: bytes) -> None:
        header, *blocks, end = gif.blocks(content)
        if header[12] not in (0, 49):
            raise _Lost("the shape of its pixels")
        for block in blocks:
            if block.startswith(gif.XMP):
                self._xmp(block.removeprefix(gif.XMP).partition(gif.XMP_END)[0])
            elif block.startswith(b"!\xfe"):
                at, pieces = 2, []
                while block[at]:
                    pieces.append(block[at + 1 : (at := at + 1 + block[at])])
                self._require(b"".join(pieces) in self.comment, "a comment after its first frame")
            elif not block.startswith(_GIF_PIXEL_BLOCKS) and block != b"\0":
                raise _Lost("an extension of unknown meaning")
        _check_trailing(end[1:])

    def webp(self, content: bytes) -> None:
        end = 8 + int.from_bytes(content[4:8], "little")
        checks = {b"EXIF": self._exif, b"XMP ": self._xmp, b"ICCP": self._profile, b"": _check_trailing}
        for kind, data in webp.chunks(content[12:end]):
            if kind in checks:
                checks[kind](data)
            elif kind not in (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM"):
                raise _Lost(_named(kind, "chunk"))
        _check_trailing(content[end:])

    def tiff(self, content: bytes) -> None:
        pages = [page for top in directories(content) for page in (top, *top.subpages)]
        frames, spans = self.frames, [span for page in pages for span in page.spans]
        frame_pages = [page for page in pages if not page.is_reduced and not page.is_mask] or pages[:1]
        if len(pages) == 1 and len(frames) > 1 and pages[0].pixel_spans:
            # In ImageJ's and similar files, one directory can describe a whole stack of contiguous planes.
            start = pages[0].pixel_spans[0][0]
            if pages[0].number(Base.Compression, 1) == 1:
                spans.append((start, start + sum(frame.pixels.nbytes for frame in frames)))
        masks = [page for page in pages if page.is_mask and not page.is_reduced]
        if len(masks) > sum(bool(frame.encoding.get("has_mask")) for frame in frames):
            raise _Lost("a mask")
        shapes = {page.size for page in frame_pages}
        for height, width in {page.size for page in pages if page.is_reduced}:
            # A slide's label is also marked as a reduced-resolution page, but it has another aspect ratio.
            if not any(abs(height * w - width * h) <= w + h for h, w in shapes):
                raise _Lost("a small picture that is no copy of a page, such as a slide's label")
        index = 0
        for page in frame_pages:
            _Audit([frames[index]], self.keeps_metadata)._page(page)
            index += page.number(_TIFF_DEPTH, 1)
        # Beside each later directory, tifffile leaves an unused copy of the resolution, and Pillow leaves a header.
        resolution = b"".join(pages[0].values.get(code, b"") for code in exif.RESOLUTION[:2])
        _check_gaps(content, spans, filler=re.escape(resolution) + b"|" + re.escape(content[:4]) + b".{4}")

    def _page(self, page: Directory) -> None:
        read = {*exif.STORAGE, *exif.BLOCKS, *[exif.GDAL_NODATA] * (self.frame.nodata is not None)}
        self._tags(page, self.metadata.tags, read)
        self._resources(page.values.get(Base.ImageResources, b""))
        # ImageJ's header lists a type and a count for each kind of metadata.
        header = page.values.get(exif.IMAGEJ, b"")[4 : page.number(exif.IMAGEJ_LENGTHS, 0)]
        for (kind,) in struct.iter_unpack("4s4x", header):
            is_kept = "imagej" in self.frame.encoding and (kind in _IMAGEJ_KEPT or kind[::-1] in _IMAGEJ_KEPT)
            self._require(is_kept, "some of ImageJ's metadata")

    def avif(self, content: bytes) -> None:
        top = list(boxes.spans(content))
        _check_trailing(content[top[-1][2] :])
        file = boxes.Tree(b"file", content, avif_container.NESTED)
        pending = list(file.boxes)
        for box in pending:
            pending += box.boxes
            if box.kind in (b"auxC", b"auxi") and _AVIF_ALPHA not in box.head:
                raise _Lost("its depth map or gain map")
            elif box.kind not in _AVIF_KNOWN and any(box.head):
                raise _Lost(_named(box.kind, "box"))
        spans = []
        for meta in file.all(b"meta"):
            for kind, places, data in avif_container.items(meta, content):
                spans += places
                if kind == b"Exif":
                    self._exif(data[4 + int.from_bytes(data[:4], "big") :])
                elif kind == b"mime":
                    self._xmp(data)
                elif kind != b"part":
                    raise _Lost("another picture or item")
        handlers = [bytes(track.all(b"mdia")[0].all(b"hdlr")[0].head[8:12]) for track in file.all(b"trak")]
        if handlers and (handlers[0] not in (b"pict", b"vide") or handlers[1:] not in ([], [b"auxv"])):
            raise _Lost("its sound or another track")
        spans += [span for track in file.all(b"trak") for span in avif_container.chunks(track)]
        # Everything outside the mdat boxes has been checked above.
        edges = [0, *[edge for kind, start, end in top if kind == b"mdat" for edge in (start, end)], len(content)]
        _check_gaps(content, spans + list(zip(edges[::2], edges[1::2], strict=True)))

    def jpeg2000(self, content: bytes) -> None:
        if content.startswith(decoders.JPEG2000_CODESTREAM):
            self._codestream(content)
            return
        _check_trailing(content[list(boxes.spans(content))[-1][2] :])
        header, seen = boxes.split(boxes.find(content, b"jp2h")), set[bytes]()
        for kind, data in [*boxes.split(content), *header, *boxes.split(dict(header).get(b"res ", b""))]:
            if (name := kind + data[:16] * (kind == b"uuid")) in seen:
                raise _Lost(_named(kind, "box that is repeated"))
            seen.add(name)
            if kind == b"jp2c":
                self._codestream(data)
            elif name == b"uuid" + jpeg2000.XMP:
                self._xmp(data[16:])
            elif name == b"uuid" + jpeg2000.EXIF:
                self._exif(data[16:])
            elif name not in _JP2_KNOWN and data not in (self.metadata.gml, self.metadata.rights_box) and any(data):
                raise _Lost(_named(kind, "box"))

    def _codestream(self, content: bytes) -> None:
        start = 2
        while (marker := content[start : start + 2]) not in (b"\xff\xd9", b""):
            if marker[0] != 0xFF:
                raise ValueError
            if marker == b"\xff\x90":
                # Skip the tile-part. The last one may have a length of 0, and then runs to the end marker.
                start += struct.unpack_from(">I", content, start + 6)[0] or content.index(b"\xff\xd9", start) - start
                continue
            data = content[start + 6 : (start := start + 2 + struct.unpack_from(">H", content, start + 2)[0])]
            if marker == b"\xff\x64":
                self._require(data.startswith(jpeg2000.SIGNATURES) or data in self.comment, "a comment")
        _check_trailing(content[start + 2 :])

    def bmp(self, content: bytes) -> None:
        start, header = struct.unpack_from("<2I", content, 10)
        if header == 12:
            bits, compression, length, colours = content[24], 0, 0, 0
        else:
            bits, compression, length, colours = struct.unpack_from("<HII8xI", content, 28)
        if header >= 108 and content[70:74] not in (b"BGRs", b" niW") and any(content[70:122]):
            raise _Lost("its colour space")
        height, width = self.frame.size
        length = length if compression in (1, 2) else (width * bits + 31) // 32 * 4 * height
        is_unread = (bits, compression, self.frame.alpha_band) == (32, 0, None)
        if is_unread and set(content[start + 3 : start + length : 4]) not in ({0}, {255}):
            raise _Lost("the fourth byte of each pixel, which may be alpha")
        tables = 4 * (colours or (1 << bits if bits <= 8 else 0)) + 12 * (compression == 3 and header == 40)
        _check_gaps(content, [(0, 14 + header + tables), (start, start + length)])

    def netpbm(self, content: bytes) -> None:
        image: Any = Image.open(io.BytesIO(content))
        body, pixels = content[image.tile[0].offset :], self.frame.pixels
        if content[1:2] in b"123":
            samples = b"".join(body.split()) if content[1:2] == b"1" else body.split()
            if len(samples) > pixels.size or b"#" in body:
                raise _Lost("the text among or after its samples")
        else:
            length = (pixels.shape[1] + 7) // 8 * pixels.shape[0] if content[1:2] == b"4" else pixels.nbytes
            _check_trailing(body[length:].strip())


def _index_offset(content: bytes) -> int:
    """Returns the position that the offsets in an MPO's index are relative to."""
    return max(start + 8 for _, start, _ in find_markers(content, SOS) if content.startswith(b"MPF\0", start + 4))


def _sgi(name: str, content: bytes) -> None:
    is_compressed, sample_bytes, width, height, bands = struct.unpack_from(">2x2B2x3H", content)
    if content[24:104].partition(b"\0")[0] not in (b"", b"no name", name.encode("ascii", "ignore")):
        raise _Lost("the name in its header")
    if not is_compressed:
        _check_trailing(content[512 + sample_bytes * width * height * bands :])
        return
    rows = height * bands
    table = struct.unpack_from(f">{2 * rows}I", content, 512)
    spans = [(start, start + length) for start, length in zip(table[:rows], table[rows:], strict=True)]
    _check_gaps(content, [(0, 512 + 8 * rows), *spans])


def _tga(content: bytes) -> None:
    comment, has_palette, kind, colours, colour_bits, width, height, bits = struct.unpack_from("<3B2xHB4x2HB", content)
    at = 18 + comment + has_palette * colours * -(-colour_bits // 8)
    left, size = width * height, -(-bits // 8)
    # Each packet of a compressed file repeats one pixel, or lists several.
    while kind & 8 and left > 0:
        count = (content[at] & 0x7F) + 1
        at, left = at + 1 + size * (1 if content[at] & 0x80 else count), left - count
    _check_trailing(content[at + max(left, 0) * size :].removesuffix(_TGA_FOOTER))


def _qoi(content: bytes) -> None:
    _check_trailing(content[content.index(_QOI_END, 14) + len(_QOI_END) :])
