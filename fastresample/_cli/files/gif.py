"""Reads and writes GIF, whose frames have palettes and one transparent index."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from ..._preprocess.decode.raster import check_size
from . import pillow
from .fitting import to_mode
from .picture import Frame, Picture

_TRANSPARENT_INDEX = 255
_KEEP, _RESTORE_BACKGROUND, _RESTORE_PREVIOUS = 1, 2, 3
_HAS_TABLE, _CONTROL = 0x80, b"!\xf9\x04"
# XMP is not split into sub-blocks. Its trailer leads a reader that expects sub-blocks to the terminator.
XMP, XMP_END = b"!\xff\x0bXMP DataXMP", bytes([1, *range(255, -1, -1), 0])


class _Patch(NamedTuple):
    """The rectangle that the file stores for one frame."""

    place: tuple[slice, slice]
    #: A complete GIF that holds only this patch.
    still: bytes
    disposal: int
    duration_ms: int


def read(image: Image.Image, content: bytes) -> Picture:
    # GIF's loop count excludes the first play.
    repeats, is_animated = image.info.get("loop"), pillow.frame_count(image) > 1
    image.load()
    first = pillow.frame_of(image, pillow.metadata_of(image))
    for block in blocks(content):
        if block.startswith(XMP):
            pillow.add_xmp(first.metadata, block.removeprefix(XMP).partition(XMP_END)[0])
    frames = list(_composited(list(_patches(content)), first)) if is_animated else [first]
    return Picture("GIF", frames, 1 if repeats is None else repeats and repeats + 1)


def blocks(content: bytes) -> Iterator[bytes]:
    """Yields the header with its palette, each extension, image or stray byte, and then the trailer and the rest."""

    def past_table(flags_at: int, start: int) -> int:
        return start + (6 << (content[flags_at] & 7) if content[flags_at] & _HAS_TABLE else 0)

    yield content[: (at := past_table(10, 13))]
    while (kind := content[at : at + 1]) not in (b";", b""):
        start = at
        if kind == b"!" or (kind == b"," and at + 10 < len(content)):
            at = at + 2 if kind == b"!" else past_table(at + 9, at + 10) + 1
            while at < len(content) and content[at]:
                at += content[at] + 1
        yield content[start : (at := at + 1)]
    yield content[at:]


def _patches(content: bytes) -> Iterator[_Patch]:
    parts = blocks(content)
    screen, control = next(parts)[10:], b""
    for block in parts:
        if block.startswith(_CONTROL):
            control = block
        elif block.startswith(b",") and len(block) > 1:
            left, top, width, height = struct.unpack_from("<4H", block, 1)
            flags, delay = struct.unpack_from("<BH", control, 3) if control else (0, 0)
            still = b"GIF89a" + block[5:9] + screen + control + b"," + bytes(4) + block[5:] + b";"
            yield _Patch(np.s_[top : top + height, left : left + width], still, flags >> 2 & 7, 10 * delay)
            control = b""


def _composited(patches: list[_Patch], first: Frame) -> Iterator[Frame]:
    """Composites the patches here: Pillow loses colours after a grey frame, and clears to an opaque colour."""
    height, width = (max(first.size[k], *[patch.place[k].stop for patch in patches]) for k in range(2))
    check_size(height * width * len(patches))
    canvas = np.zeros((height, width, 4), np.uint8)
    for patch in patches:
        shown, colours = canvas.copy(), np.asarray(Image.open(io.BytesIO(patch.still)).convert("RGBA"))
        np.copyto(shown[patch.place], colours, where=colours[..., 3:] > 0)
        if patch.disposal != _RESTORE_PREVIOUS:
            canvas = shown.copy()
        if patch.disposal == _RESTORE_BACKGROUND:
            canvas[patch.place] = 0
        frame = Frame.of(shown[..., : 3 if shown[..., 3].all() else 4], metadata=first.metadata)
        if first.palette is None:
            frame = to_mode(frame, "L" + frame.mode[3:]) if (shown[..., :2] == shown[..., 1:3]).all() else frame
        elif patch is patches[0] and colours.shape[:2] == first.size == frame.size:
            frame = first
        else:
            frame = _in_palette(frame, first)
        yield replace(frame, duration_ms=patch.duration_ms)


def _in_palette(frame: Frame, first: Frame) -> Frame:
    """Converts a frame to indices if all of its colours are in the first frame's palette."""
    assert first.palette is not None
    wanted, entries = _codes(frame.pixels), _codes(first.palette)
    # Among equal entries, prefer one that the first frame uses.
    is_unused = np.bincount(first.pixels.ravel(), minlength=len(entries)) == 0
    order = np.lexsort((is_unused, entries))
    indices = order[np.searchsorted(entries[order], wanted).clip(max=len(entries) - 1)]
    if not np.array_equal(entries[indices], wanted):
        return frame
    return replace(first, pixels=indices.astype(np.uint8)[..., None])


def _codes(colours: NDArray[Any]) -> NDArray[Any]:
    """Packs each colour into one integer. All transparent colours become -1."""
    red, green, blue, *alpha = np.moveaxis(colours, -1, 0)
    codes = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    return np.where(alpha[0], codes, -1) if alpha else codes


def encode(frames: list[Frame], num_plays: int) -> bytes:
    options: dict[str, Any] = {"comment": frames[0].metadata.comment}
    # Optimising renumbers a palette.
    options["optimize"] = not any(frame.mode in ("L", "P") for frame in frames)
    if len(frames) > 1:
        # Pillow truncates durations to hundredths of a second.
        options["duration"] = [10 * round(time / 10) for time in pillow.durations_of(frames)]
        options["disposal"] = _KEEP
        options["loop"] = None if num_plays == 1 else num_plays and num_plays - 1
    images, packet = list(map(_indexed, frames)), frames[0].metadata.xmp
    is_cleared = len(frames) > 1 and any(frame.has_transparency for frame in frames)
    content = _whole_frames(images, options) if is_cleared else pillow.saved(images, "GIF", **options)
    return b"GIF89a" + content[6:-1] + XMP + packet + XMP_END + content[-1:] if packet else content


def _whole_frames(images: list[Image.Image], options: dict[str, Any]) -> bytes:
    """Writes full frames, each cleared before the next. Pillow's writer would crop away black as background."""
    for image in images:
        entries = image.getpalette() or np.arange(256).repeat(3).tolist()
        image.putpalette(bytes(entries).ljust(3 * 256, b"\0"))
    parts, _ = GifImagePlugin.getheader(images[0].copy(), info=options | {"optimize": False})
    for image, duration in zip(images, options["duration"], strict=True):
        control = {"duration": duration, "transparency": image.info.get("transparency")}
        parts += GifImagePlugin.getdata(image, include_color_table=True, disposal=_RESTORE_BACKGROUND, **control)
    return b"".join(parts) + b";"


def _indexed(frame: Frame) -> Image.Image:
    if frame.mode in ("L", "P"):
        image = pillow.image_of(frame)
        if frame.palette is not None and frame.has_transparency:
            image.info["transparency"] = int(frame.palette[:, 3].argmin())
        return image
    colours = pillow.image_of(to_mode(frame, "RGB"))
    if frame.alpha_band is None:
        return colours.quantize(256)
    image = colours.quantize(_TRANSPARENT_INDEX)
    image.putpalette(bytes(image.getpalette() or []).ljust(3 * 256, b"\0"))
    image.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(frame.pixels[..., -1] < 128))
    image.info["transparency"] = _TRANSPARENT_INDEX
    return image
