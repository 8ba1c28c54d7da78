"""Decodes a JPEG at full or reduced scale."""

from __future__ import annotations

import io
import itertools
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from .orientation import ORIENTATIONS, swaps_axes, upright_view

SIGNATURE, XMP = b"\xff\xd8\xff", b"http://ns.adobe.com/xap/1.0/\0"
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
# libjpeg can decode each 8 x 8 block to a side of 8, 4, 2 or 1 samples.
_BLOCK = 8
_MARKER = re.compile(rb"\xff[^\0\xff]")
_SOI, EOI, SOS, _APP1, RST = 0xD8, 0xD9, 0xDA, 0xE1, range(0xD0, 0xD8)
_WITHOUT_LENGTH = {0x01, *RST, _SOI, EOI}
# These are the start-of-frame markers. The low two bits give the process, and bit 3 means arithmetic coding.
_SOF = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _LOSSLESS, _ARITHMETIC = 2, 3, 8
# These libjpeg warnings mean that pixels are missing or wrong. The others are about harmless quirks.
_DAMAGE = re.compile("premature end of data|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_DAMAGED = "cannot be decoded, since it is truncated or damaged"
# Bytes that are mostly ones decode as long Huffman codes, which almost always change a block.
_FILLER = bytes(range(245, 21, -14))

Box = tuple[tuple[float, float], tuple[float, float]]
#: A marker's code, where it starts, and where its segment ends.
Marker = tuple[int, int, int]


class Jpeg(NamedTuple):
    content: bytes
    #: The stored (height, width), before any orientation is applied.
    size: tuple[int, int]
    #: Pillow's name for the mode.
    mode: str
    #: The code of its start-of-frame marker.
    sof: int
    exif: bytes
    xmp: bytes

    @classmethod
    def of(cls, content: bytes) -> Jpeg:
        """Reads the header, which Pillow does slowly and without saying whether the frame is lossless."""
        sof, frame, exif, xmp, code = 0, b"", b"", b"", _SOI
        for code, start, end in find_markers(content, SOS):
            if code in _SOF and not sof:
                sof, frame = code, content[start + 4 : end]
            elif code == _APP1 and content.startswith(b"Exif\0\0", start + 4):
                exif += content[start + 10 : end]
            elif code == _APP1 and content.startswith(XMP, start + 4):
                xmp = content[start + 4 + len(XMP) : end]
        if code != SOS or not sof:
            raise EOFError("it is truncated or damaged before its first pixel")
        bits, height, width, bands = struct.unpack_from(">BHHB", frame)
        if bits != 8 or bands not in _MODES:
            raise ValueError(f"it is a JPEG of {bands} x {bits} bits, and only 1, 3 or 4 x 8 bits can be read")
        return cls(content, (height, width), _MODES[bands], sof, exif, xmp)

    @property
    def is_reducible(self) -> bool:
        """Only DCT frames can be reduced. Asked to reduce a lossless frame, libjpeg overruns its output buffer."""
        return self.sof & 3 != _LOSSLESS

    def decode(self, orientation: int, reduction: int = 1) -> tuple[NDArray[np.uint8], Box]:
        """Returns upright pixels and the box that the image covers in them, which is fractional if it is reduced."""
        reduction = reduction if self.is_reducible else 1
        height, width = -(-self.size[0] // reduction), -(-self.size[1] // reduction)
        pixels = self._stored(reduction, height, width)
        if pixels.shape[:2] != (height, width):
            raise OSError(f"cannot be decoded: it gives {pixels.shape[:2]} pixels in place of {(height, width)}")
        rows, columns = [
            (count - length / reduction, count) if is_reversed else (0, length / reduction)
            for count, length, is_reversed in zip((height, width), self.size, ORIENTATIONS[orientation], strict=False)
        ]
        return upright_view(pixels, orientation), (columns, rows) if swaps_axes(orientation) else (rows, columns)

    def _stored(self, reduction: int, height: int, width: int) -> NDArray[np.uint8]:
        min_size = {"min_height": height, "min_width": width} if reduction > 1 else {}
        try:
            pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(self.content, self.mode.replace("L", "GRAY"), **min_size)
            # Adobe stores inks inverted.
            return ~pixels if self.mode == "CMYK" else pixels
        except ValueError as error:
            warning = str(error)
        # simplejpeg fails on any warning and on rare subsampling ratios. Pillow decodes those, but hides damage.
        if ImageFile.LOAD_TRUNCATED_IMAGES:
            return self._by_pillow(self.content, reduction)
        markers = find_markers(self.content, EOI)
        if markers[-1][0] != EOI:
            if not self._has_every_scan(markers):
                raise OSError(_DAMAGED)
            return self._replace(content=self.content + bytes([0xFF, EOI]))._stored(reduction, height, width)
        if _DAMAGE.search(warning):
            raise OSError(_DAMAGED)
        pixels = self._by_pillow(self.content, reduction)
        # libjpeg skips what follows complete Huffman data, so filler changes the pixels only if some data is missing.
        is_huffman = not self.sof & _ARITHMETIC
        if is_huffman and (pixels != self._by_pillow(_with_filler(self.content, markers), reduction)).any():
            raise OSError(_DAMAGED)
        return pixels

    def _by_pillow(self, content: bytes, reduction: int) -> NDArray[np.uint8]:
        image = JpegImageFile(io.BytesIO(content))
        image.draft(self.mode, (self.size[1] // reduction, self.size[0] // reduction))
        return np.atleast_3d(np.asarray(image))

    def _has_every_scan(self, markers: list[Marker]) -> bool:
        """Checks a file that has no end marker, since libjpeg does not warn when whole scans are missing."""
        # Arithmetic data may end anywhere, and a failed download may end in zeros. Both decode without a warning.
        if self.sof & _ARITHMETIC or markers[-1][2] >= len(self.content) or self.content.endswith(bytes(256)):
            return False
        coefficients = 0
        for code, start, end in markers:
            if code == SOS:
                first, last, bits = self.content[end - 3 : end] if self.sof & 3 == _PROGRESSIVE else (0, 63, 0)
                coefficients += 0 if bits & 15 else self.content[start + 4] * (last + 1 - first)
        return coefficients >= _BLOCK**2 * len(self.mode)


def find_markers(content: bytes, last: int) -> list[Marker]:
    """Lists the markers up to the first with the code `last`, or to the end of the image."""
    markers, code, end = [], _SOI, 0
    while code != last and code != EOI and (found := _MARKER.search(content, end)):
        start, end = found.span()
        if (code := content[start + 1]) not in _WITHOUT_LENGTH:
            end += int.from_bytes(content[end : end + 2])
        markers.append((code, start, end))
    return markers


def _with_filler(content: bytes, markers: list[Marker]) -> bytes:
    """Inserts filler after each restart interval, and spare intervals after each scan."""
    spare = b"".join(bytes([0xFF, code]) + _FILLER for code in RST)
    parts, done = [], 0
    for (previous, _, _), (code, start, _) in itertools.pairwise(markers):
        if previous == SOS or previous in RST:
            parts += [content[done:start].rstrip(b"\xff"), _FILLER, b"" if code in RST else spare]
            done = start
    return b"".join([*parts, content[done:]])


def reduction_for(size: Sequence[int], resized: Sequence[int]) -> int:
    """Returns the largest reduction that leaves at least twice the `resized` lengths, and at least one block."""
    spare = min(length // max(2 * wanted, _BLOCK) for length, wanted in zip(size, resized, strict=True))
    return next((reduction for reduction in (8, 4, 2) if reduction <= spare), 1)
