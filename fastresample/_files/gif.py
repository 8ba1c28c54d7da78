"""GIF, whose frames have palettes and one transparent index."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import pillow
from .fitting import with_colours
from .picture import Frame, Picture

_CLEAR = 255
_KEEP, _RESTORE_BACKGROUND = 1, 2
# XMP is stored whole. What follows it leads a reader that takes it for blocks to their end.
_XMP, _XMP_END = b"!\xff\x0bXMP DataXMP", bytes([1, *range(255, -1, -1), 0])


def read(image: Image.Image, content: bytes) -> Picture:
    # The file counts the repeats after the first play.
    repeats = image.info.get("loop")
    picture = pillow.read(image)
    picture.plays = 1 if repeats is None else repeats and repeats + 1
    first = picture.frames[0]
    if packet := content.partition(_XMP)[2].partition(_XMP_END)[0]:
        pillow.add_xmp(first.metadata, packet)
    if first.palette is not None:
        picture.frames[1:] = [_in_palette(frame, first) for frame in picture.frames[1:]]
    return picture


def _in_palette(frame: Frame, first: Frame) -> Frame:
    """Pillow gives later frames as colours. They get their indices back if all of those are in the first's palette."""
    assert first.palette is not None
    if frame.colours != "RGB":
        return frame
    wanted, entries = _codes(frame.pixels), _codes(first.palette)
    # Of equal entries, one that the first frame uses is taken.
    is_unused = np.bincount(first.pixels.ravel(), minlength=len(entries)) == 0
    order = np.lexsort((is_unused, entries))
    indices = order[np.searchsorted(entries[order], wanted).clip(max=len(entries) - 1)]
    if not np.array_equal(entries[indices], wanted):
        return frame
    return replace(first, pixels=indices.astype(np.uint8)[..., None], milliseconds=frame.milliseconds)


def _codes(colours: NDArray[Any]) -> NDArray[Any]:
    """A number for each colour, and -1 for all that are transparent."""
    red, green, blue, *opacity = np.moveaxis(colours, -1, 0)
    codes = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    return np.where(opacity[0], codes, -1) if opacity else codes


def encode(frames: list[Frame], plays: int) -> bytes:
    options: dict[str, Any] = {"comment": pillow.comment_of(frames[0].metadata)}
    # Optimising renumbers a palette.
    options["optimize"] = not any(frame.mode in ("L", "P") for frame in frames)
    if len(frames) > 1:
        # Pillow drops what is under a hundredth of a second.
        options["duration"] = [10 * round(time / 10) for time in pillow.durations_of(frames)]
        options["disposal"] = _RESTORE_BACKGROUND if any(frame.has_transparency for frame in frames) else _KEEP
        options["loop"] = None if plays == 1 else plays and plays - 1
    content, packet = pillow.saved(list(map(_indexed, frames)), "GIF", **options), frames[0].metadata.xmp
    return b"GIF89a" + content[6:-1] + _XMP + packet + _XMP_END + content[-1:] if packet else content


def _indexed(frame: Frame) -> Image.Image:
    if frame.mode in ("L", "P"):
        image = pillow.image_of(frame)
        if frame.palette is not None and frame.has_transparency:
            image.info["transparency"] = int(frame.palette[:, 3].argmin())
        return image
    colours = pillow.image_of(with_colours(frame, "RGB"))
    if frame.opacity_band is None:
        return colours.quantize(256)
    image = colours.quantize(_CLEAR)
    image.putpalette(bytes(image.getpalette() or []).ljust(3 * 256, b"\0"))
    image.paste(_CLEAR, mask=Image.fromarray(frame.pixels[..., -1] < 128))
    image.info["transparency"] = _CLEAR
    return image
