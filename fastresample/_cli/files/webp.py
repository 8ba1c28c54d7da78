"""Reads and writes WebP."""

import io
import struct
from collections.abc import Iterator

from PIL import Image

from . import fitting, pillow
from .picture import Frame, Picture

_HAS_ALPHA, _FRAME_HEADER_BYTES = 0x10, 16


def read(image: Image.Image, content: bytes) -> Picture:
    is_animated = pillow.frame_count(image) > 1
    picture = pillow.read(Image.open(io.BytesIO(_with_alpha_flag(content))) if is_animated else image)
    if is_animated and all(frame.pixels[..., 3].min() == 255 for frame in picture.frames):
        picture.frames = [fitting.to_mode(frame, "RGB") for frame in picture.frames]
    # Pillow does not say whether the file is lossy or lossless.
    kinds = [kind for kind, _ in chunks(content[12 : 8 + int.from_bytes(content[4:8], "little")])]
    picture.frames[0].encoding["is_lossless"] = b"VP8L" in kinds and b"VP8 " not in kinds
    picture.frames[0].encoding["background"] = image.info["background"]
    return picture


def chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields each chunk's type and data, including those inside frames. Leftover bytes get an empty type."""
    start = 0
    while start + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, start)
        data = content[start + 8 : start + 8 + length]
        yield from chunks(data[_FRAME_HEADER_BYTES:]) if kind == b"ANMF" else [(kind, data)]
        start += 8 + length + length % 2
    yield b"", content[start:]


def encode(frames: list[Frame], num_plays: int, quality: int) -> bytes:
    options = pillow.blocks_of(frames[0].metadata) | {"quality": quality, "lossless": quality == 100}
    if len(frames) > 1:
        options |= {"duration": pillow.durations_of(frames), "loop": num_plays}
        options["background"] = frames[0].encoding.get("background", (0, 0, 0, 0))
    content = pillow.saved(list(map(pillow.image_of, frames)), "WEBP", **options)
    return _with_alpha_flag(content) if len(frames) > 1 and frames[0].has_transparency else content


def _with_alpha_flag(content: bytes) -> bytes:
    """libwebp omits this flag if only the canvas is transparent, and readers then show the canvas as black."""
    return content[:20] + bytes([content[20] | _HAS_ALPHA]) + content[21:] if content[12:16] == b"VP8X" else content
