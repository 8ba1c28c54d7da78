"""Encodes a picture, keeping all that the format can hold."""

import math
from dataclasses import replace

from . import bitmaps, gif, heif, jpeg, jpeg2000, png, webp
from .fitting import fitted
from .formats import Format
from .metadata import for_format
from .picture import Frame, Picture

DEFAULT_QUALITY = 95
_MAX_SIDE = dict.fromkeys(("AVIF", "GIF", "MSP", "PCX", "SGI", "TGA"), 65535)
_MAX_SIDE |= {"ICO": 256, "JPEG": 65500, "MPO": 65500, "WEBP": 16383}


def encode(picture: Picture, target: Format, quality: int | None, notes: list[str]) -> bytes:
    """Adds a note for each thing that the format loses."""
    if (picture.format, target.name) == ("MPO", "JPEG"):
        target = replace(target, frames="pages")
    first = picture.frames[0]
    is_exact = first.encoding.get("is_lossless") or first.palette is not None
    quality = quality or (100 if is_exact and target.name in ("AVIF", "WEBP") else DEFAULT_QUALITY)
    frames = fitted(picture, target, notes)
    if max(max(frame.size) for frame in frames) > (max_side := _MAX_SIDE.get(target.name, math.inf)):
        raise ValueError(f"{target} holds sides of up to {max_side} pixels: choose a smaller size, or write a .png")
    # A WebP source has its pixel aspect ratio only in EXIF, which viewers ignore, so it looks as it did.
    if _loses_pixel_shape(frames[0], target) and not picture.format == target.name == "WEBP":
        notes.append(f"{target} cannot say that its pixels are not square, so the picture will look stretched")
    for index in range(len(frames) if target.name == "TIFF" else 1):
        metadata = for_format(frames[index].metadata, picture.format, target, notes)
        frames[index] = replace(frames[index], metadata=metadata)
    match target.name:
        case "AVIF":
            return heif.encode_avif(frames, picture.num_plays, quality)
        case "GIF":
            return gif.encode(frames, picture.num_plays)
        case "JPEG" | "MPO":
            return jpeg.encode(frames, quality, notes)
        case "JPEG2000":
            return jpeg2000.encode(frames[0], is_codestream=target.variant == "J2K")
        case "PNG":
            return png.encode(frames, picture.num_plays)
        case "TIFF":
            from . import tiff  # Importing tifffile takes longer than resizing a photo.

            return tiff.encode(frames)
        case "WEBP":
            return webp.encode(frames, picture.num_plays, quality)
    return bitmaps.encode(frames, target.name, notes)


def _loses_pixel_shape(frame: Frame, target: Format) -> bool:
    """A resolution in EXIF data does not count, since viewers ignore it."""
    density = frame.metadata.density
    if not density or math.isclose(density.x, density.y, rel_tol=0.01):
        return False
    if "density" not in target.metadata or (target.name, frame.mode) == ("BMP", "RGBA"):
        return True
    return not density.is_per_inch and target.name not in ("AVIF", "JPEG", "MPO", "PNG", "TIFF")
