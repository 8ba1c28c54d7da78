"""Reads and writes PNG and APNG."""

import io
import struct
import zlib
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import PngImagePlugin

from ..._preprocess.decode import decoders
from ..._preprocess.decode.decoders import PNG_PIXEL_CHUNKS, PNG_RAW, PNG_SIGNATURE, PNG_XMP, png_chunks
from . import exif, iptc, pillow
from .picture import METRES_PER_INCH, Density, Frame, Metadata, Picture

Chunk = tuple[bytes, bytes]

_COLOUR_LENGTHS = {b"cICP": 4, b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"mDCV": 24, b"cLLI": 8}
_COLOUR_TYPES = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}


def read(content: bytes) -> Picture:
    metadata, chunks, background = Metadata(), png_chunks(content), None
    by_kind = {kind: data for kind, data, _ in chunks}
    for kind, data, whole in chunks:
        if kind in PNG_PIXEL_CHUNKS:
            continue
        try:
            if _join([(kind, data)]) != whole:
                raise ValueError("its checksum is wrong")
            if kind == b"bKGD":
                background = _read_background(data, by_kind)
            else:
                _add_chunk(metadata, kind, data)
        except Exception:
            name = kind.decode("ascii", "replace")
            metadata.warnings.append(f"its {name} chunk cannot be parsed, so that is left out")
    picture = _decoded(decoders.stripped_png(chunks), metadata)
    picture.frames[0].encoding["bKGD"] = background
    return picture


def _decoded(content: bytes, metadata: Metadata) -> Picture:
    image, bits = pillow.opened(io.BytesIO(content)), content[24]
    # An APNG may start with a still image for readers that do not support animation.
    start = int(image.info.get("default_image", False))
    if bits < 16:
        picture = pillow.read(image, metadata, start)
        if bits < 8 and (level := decoders.png_grey_key(content)) is not None:
            # Pillow scales 1-, 2- and 4-bit grey to 8 bits.
            for frame in picture.frames:
                frame.colour_key = frame.colour_key and (level * 255 // (2**bits - 1),)
        return picture
    if pillow.frame_count(image) == 1 and (raster := decoders.png(image, content)):
        return Picture("PNG", [pillow.frame_of(raster, metadata)])
    delays = [struct.unpack_from(">HH", data, 20) for kind, data, _ in png_chunks(content) if kind == b"fcTL"]
    times = [1000 * numerator / (denominator or 100) for numerator, denominator in delays]
    planes = imagecodecs.apng_decode(content).reshape(len(times), image.height, image.width, -1)
    frames = [Frame.of(pixels, metadata=metadata) for pixels in planes]
    if len(frames) > 1:
        frames = [replace(frame, duration_ms=time) for frame, time in zip(frames, times, strict=True)]
    return Picture("PNG", frames, image.info.get("loop", 0), [pillow.STILL_LEFT_OUT] * start)


def _read_background(data: bytes, chunks: dict[bytes, bytes]) -> NDArray[Any]:
    """Returns the colour as RGB from 0 to 1, since a resize may change the colour type and depth."""
    if len(data) == 1:
        return np.asarray(np.frombuffer(chunks[b"PLTE"], np.uint8, 3, 3 * data[0]) / 255)
    return np.broadcast_to(np.frombuffer(data, ">u2") / (2 ** chunks[b"IHDR"][8] - 1), 3).clip(0, 1)


def _add_chunk(metadata: Metadata, kind: bytes, data: bytes) -> None:
    if kind in _COLOUR_LENGTHS:
        (metadata.colour_chunks[kind],) = struct.unpack(f"{_COLOUR_LENGTHS[kind]}s", data)
    elif kind == b"eXIf":
        exif.add_block(metadata, data)
    elif kind == b"pHYs":
        x, y, is_per_metre = struct.unpack(">IIB", data)
        unit = METRES_PER_INCH if is_per_metre else 1
        if x and y and (is_per_metre or x != y):
            metadata.density = Density(x * unit, y * unit, bool(is_per_metre))
    elif kind == b"iCCP":
        stream = PngImagePlugin.PngStream(io.BytesIO(data))
        stream.call(kind, 0, len(data))
        metadata.profile = bytes(stream.im_info["icc_profile"])
    elif kind in (b"tEXt", b"zTXt", b"iTXt"):
        _add_text(metadata, *decoders.png_text(kind, data))
    elif kind[3:].islower() or kind == b"tIME":
        # A lower-case last letter marks a chunk as safe to copy, whatever is done to the pixels.
        metadata.private_data.append((kind, data))


def _add_text(metadata: Metadata, keyword: str, text: str) -> None:
    name, block = decoders.png_block(keyword, text)
    if not name:
        metadata.text[keyword] = f"{metadata.text[keyword]}\n{text}" if keyword in metadata.text else text
    elif name == "xmp":
        pillow.add_xmp(metadata, block)
    elif name == "exif":
        exif.add_block(metadata, block)
    elif name in ("iptc", "8bim"):
        iptc.add_resources(metadata, iptc.resources_in(block))
    elif name in ("icc", "icm"):
        metadata.profile = block
    else:
        metadata.private_data.append((b"zTXt", keyword.encode("latin-1") + b"\0\0" + zlib.compress(text.encode())))


def encode(frames: list[Frame], num_plays: int) -> bytes:
    first, times = frames[0], pillow.durations_of(frames)
    if len(frames) == 1 and (first.bits == 8 or first.mode == "L"):
        content = pillow.saved([pillow.image_of(first)], "PNG")
    elif first.palette is not None or first.is_bilevel:
        content = pillow.saved(list(map(pillow.image_of, frames)), "PNG", duration=times, loop=num_plays)
    else:
        stack = np.stack([frame.pixels for frame in frames])
        content = bytes(imagecodecs.apng_encode(stack, photometric=_COLOUR_TYPES[first.mode]))
        content = PNG_SIGNATURE + _join(_with_timing(content, times, num_plays, first.colour_key))
    if (background := first.encoding.get("bKGD")) is not None:
        content = _with_background(content, background, first)
    header_end = len(PNG_SIGNATURE) + 25
    return content[:header_end] + _join(_chunks_of(first.metadata)) + content[header_end:]


def _with_background(content: bytes, colour: NDArray[Any], frame: Frame) -> bytes:
    if frame.palette is not None:
        data = bytes([np.abs(frame.palette[:256, :3] / 255 - colour).sum(1).argmin()])
    else:
        data = np.rint(colour[: len(frame.colours)] * (2 ** content[24] - 1)).astype(">u2").tobytes()
    # The chunk must follow the palette, and come before the pixels.
    before = takewhile(lambda chunk: chunk[0] not in (b"fcTL", b"IDAT"), png_chunks(content))
    at = len(PNG_SIGNATURE) + sum(len(whole) for _, _, whole in before)
    return content[:at] + _join([(b"bKGD", data)]) + content[at:]


def _with_timing(content: bytes, times: list[float], num_plays: int, colour_key: tuple[int, ...] | None) -> list[Chunk]:
    """Adds per-frame delays, the play count and a colour key, which imagecodecs cannot write."""
    chunks, delays = [], iter(times)
    for kind, data, _ in png_chunks(content):
        if kind in (b"acTL", b"fcTL") and len(times) == 1:
            continue
        if kind == b"acTL":
            data = data[:4] + struct.pack(">I", num_plays)
        elif kind == b"fcTL":
            seconds = min(next(delays) / 1000, 65535)
            delay = Fraction(seconds).limit_denominator(int(65535 / max(seconds, 1)))
            data = data[:20] + struct.pack(">HH", delay.numerator, delay.denominator) + data[24:]
        chunks.append((kind, data))
        if kind == b"IHDR" and colour_key:
            chunks.append((b"tRNS", struct.pack(f">{len(colour_key)}H", *colour_key)))
    return chunks


def _chunks_of(metadata: Metadata) -> list[Chunk]:
    chunks = [chunk for chunk in metadata.colour_chunks.items() if chunk[0] != b"sRGB" or not metadata.profile]
    if metadata.profile:
        chunks.append((b"iCCP", b"ICC Profile\0\0" + zlib.compress(metadata.profile)))
    if density := metadata.density:
        unit = METRES_PER_INCH if density.is_per_inch else 1
        counts = (min(max(round(value / unit), 1), 2**31 - 1) for value in density[:2])
        chunks.append((b"pHYs", struct.pack(">IIB", *counts, density.is_per_inch)))
    if metadata.tags:
        chunks.append((b"eXIf", exif.block_of(metadata)))
    texts = PngImagePlugin.PngInfo()
    for keyword, text in metadata.text.items():
        texts.add_text(keyword, text if text.isprintable() else text.encode(errors="replace").decode())
    if metadata.xmp:
        texts.add_itxt(PNG_XMP, metadata.xmp)
    if resources := iptc.as_resources(metadata):
        texts.add_text(PNG_RAW + "iptc", f"\niptc\n{len(resources):8}\n{resources.hex()}\n", zip=True)
    return [*chunks, *[(kind, data) for kind, data, *_ in texts.chunks], *metadata.private_data]


def _join(chunks: list[Chunk]) -> bytes:
    file = io.BytesIO()
    for kind, data in chunks:
        PngImagePlugin.putchunk(file, kind, data)
    return file.getvalue()
