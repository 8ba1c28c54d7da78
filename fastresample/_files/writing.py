"""Encodes a picture, keeping all that the format can hold."""

from __future__ import annotations

from dataclasses import replace

from . import avif, gif, jpeg, jpeg2000, netpbm, pillow, png, sgi, webp
from .fitting import fitted
from .formats import Format
from .metadata import held
from .picture import Picture

DEFAULT_QUALITY = 95


def encode(picture: Picture, target: Format, quality: int | None, notes: list[str]) -> bytes:
    """Adds a note for each thing that the format loses."""
    if (picture.format, target.name) == ("MPO", "JPEG"):
        target = replace(target, frames="pages")
    first = picture.frames[0]
    is_exact = first.coding.get("is_lossless") or first.palette is not None
    quality = quality or (100 if is_exact and target.name in ("AVIF", "WEBP") else DEFAULT_QUALITY)
    frames = fitted(picture, target, notes)
    for index in range(len(frames) if target.name == "TIFF" else 1):
        frames[index] = replace(frames[index], metadata=held(frames[index].metadata, picture.format, target, notes))
    match target.name:
        case "AVIF":
            return avif.encode(frames, picture.plays, quality)
        case "GIF":
            return gif.encode(frames, picture.plays)
        case "JPEG" | "MPO":
            return jpeg.encode(frames, quality, notes)
        case "JPEG2000":
            return jpeg2000.encode(frames[0], is_bare=target.variant == "J2K")
        case "PNG":
            return png.encode(frames, picture.plays)
        case "PPM":
            return netpbm.encode(frames[0])
        case "SGI":
            return sgi.encode(frames[0])
        case "TIFF":
            from . import tiff_writing  # Importing tifffile takes longer than resizing a photo.

            return tiff_writing.encode(frames)
        case "WEBP":
            return webp.encode(frames, picture.plays, quality)
    return pillow.encode(frames, target.name, notes)
