"""WebP."""

from __future__ import annotations

import io
import re

from PIL import Image

from . import fitting, pillow
from .picture import Frame, Picture

_HAS_OPACITY = 0x10


def read(image: Image.Image, content: bytes) -> Picture:
    is_animated = pillow.frame_count(image) > 1
    picture = pillow.read(Image.open(io.BytesIO(_with_opacity(content))) if is_animated else image)
    if is_animated and all(frame.pixels[..., 3].min() == 255 for frame in picture.frames):
        picture.frames = [fitting.with_colours(frame, "RGB") for frame in picture.frames]
    # Pillow does not say which of the two codecs it used.
    coding = re.search(rb"VP8[ L]", content)
    picture.frames[0].coding["is_lossless"] = bool(coding and coding[0] == b"VP8L")
    return picture


def encode(frames: list[Frame], plays: int, quality: int) -> bytes:
    options = pillow.blocks_of(frames[0].metadata) | {"quality": quality, "lossless": quality == 100}
    if len(frames) > 1:
        options |= {"duration": pillow.durations_of(frames), "loop": plays}
    content = pillow.saved(list(map(pillow.image_of, frames)), "WEBP", **options)
    return _with_opacity(content) if len(frames) > 1 and frames[0].has_transparency else content


def _with_opacity(content: bytes) -> bytes:
    """libwebp leaves this flag out if only the canvas around the frames is clear, and readers then make that black."""
    return content[:20] + bytes([content[20] | _HAS_OPACITY]) + content[21:] if content[12:16] == b"VP8X" else content
