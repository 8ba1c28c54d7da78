"""Encodes an image, keeping all that the format can hold, and puts the file in place atomically."""

from __future__ import annotations

import io
import os
import secrets
import struct
import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

# The modes that a format stores as they are. Any other format is given grey or RGB.
_MODES = {
    "AVIF": ("L", "RGB", "RGBA"),
    "GIF": ("L", "P", "RGB", "RGBA"),
    "ICO": ("L", "RGB", "RGBA"),
    "JPEG": ("L", "RGB", "CMYK"),
    "JPEG2000": ("L", "LA", "RGB", "RGBA", "I;16"),
    "PNG": ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"),
    "PPM": ("1", "L", "RGB", "I;16", "F"),
    "QOI": ("RGB", "RGBA"),
    "TGA": ("L", "LA", "RGB", "RGBA"),
    "TIFF": ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "LAB", "I;16", "I", "F"),
    "WEBP": ("RGB", "RGBA"),
}
_WITH_METADATA = ("AVIF", "JPEG", "PNG", "TIFF", "WEBP")
_LOSSLESS_TIFF = ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate")
# Of a TIFF's tags, these describe the picture. The others describe how the old file stored it.
_DESCRIPTIVE_TAGS = ("ImageDescription", "Make", "Model", "DateTime", "Artist", "Copyright", "Software")
# PNG stores gamma and chromaticities in units of 1 / 100000.
_PNG_UNIT = 100000
_LONGEST_ICON = 256
# Where a disk ignores letter case, two threads can be after one name.
_PUBLISHING = threading.Lock()


def format_of(suffix: str) -> str | None:
    """Pillow's name for the format with this suffix, if it can write it."""
    name = Image.registered_extensions().get(suffix.lower())
    return name if name in Image.SAVE else None


def loses_transparent_colour(image: Image.Image, path: Path) -> bool:
    """Whether `image` has transparency that the format of `path` holds only as a channel, if at all."""
    name = format_of(path.suffix)
    # GIF has one transparent colour, where PNG may give each entry of a palette an opacity.
    fits_gif = image.mode in _MODES["GIF"] and isinstance(image.info.get("transparency"), (int, tuple))
    return image.has_transparency_data and name != "PNG" and not (name == "GIF" and fits_gif)


def check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists: add --overwrite to replace it")


def write(
    image: Image.Image, path: Path, overwrite: bool, quality: int = 95, exif: Image.Exif | None = None
) -> list[str]:
    """Saves `image` with the metadata in its ``info``. Returns a note for each thing that the format loses."""
    name = format_of(path.suffix)
    if name is None:
        raise ValueError(f"{path} has no suffix of a format that Pillow writes: use one such as .png")
    notes: list[str] = []
    image = _storable(image, name, notes)
    options = _codec_options(image, name, quality)
    if name in _WITH_METADATA:
        options |= _metadata(image, exif, name, notes)
    elif image.info.get("icc_profile"):
        notes.append(f"{name} holds no colour profile, so it is left out")
    encoded = io.BytesIO()
    image.save(encoded, name, **options)
    _publish(encoded.getvalue(), path, overwrite)
    return notes


def _storable(image: Image.Image, name: str, notes: list[str]) -> Image.Image:
    modes = _MODES.get(name, ("L", "RGB"))
    info = image.info
    if image.mode.startswith("I;16") and image.mode != "I;16":
        image = Image.fromarray(np.asarray(image).astype("<u2"))
    elif image.mode == "I" and "I" not in modes and not (np.asarray(image) >> 16).any():
        # Pillow reads a 16-bit PGM as 32-bit.
        image = Image.fromarray(np.asarray(image).astype("<u2"))
    if image.mode == "I;16" and "I;16" not in modes:
        notes.append(f"{name} holds 8 bits, so the 16-bit values are scaled down")
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    image.info = info
    if image.mode in modes:
        if name == "GIF" and image.mode.startswith("RGB"):
            notes.append("GIF holds 256 colours and no partial opacity, so the colours are reduced")
        return image
    if image.mode in ("I", "F"):
        raise ValueError(f"{name} cannot hold 32-bit values: write a .tiff")
    if image.mode in ("CMYK", "LAB"):
        notes.append(f"{name} holds no {image.mode}, so it is converted to RGB")
        return _to_srgb(image)
    if image.has_transparency_data and "RGBA" not in modes:
        notes.append(f"{name} holds no transparency, so the image is put on white")
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        flat.info = {key: value for key, value in info.items() if key != "transparency"}
        return flat.convert("L" if image.mode == "LA" else "RGB")
    converted = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if image.mode in ("L", "LA") and converted.info.pop("icc_profile", None):
        notes.append(f"{name} holds no grey images, so the grey colour profile is left out")
    return converted


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if not profile:
        return image.convert("RGB")
    try:
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    except ImageCms.PyCMSError as error:
        raise ValueError(f"its colour profile cannot be applied ({error}): write a .tiff, which keeps it") from None
    assert converted is not None
    converted.info = image.info | converted.info
    return converted


def _codec_options(image: Image.Image, name: str, quality: int) -> dict[str, Any]:
    info = image.info
    if name == "JPEG":
        # Halving the colour resolution would undo what a high quality asks for.
        return {"quality": quality, "progressive": "progressive" in info, "subsampling": 0 if quality >= 90 else -1}
    if name in ("WEBP", "AVIF"):
        return {"quality": quality, "lossless": quality == 100}
    if name == "TIFF":
        compression = info.get("compression")
        return {"compression": compression if compression in _LOSSLESS_TIFF else "tiff_adobe_deflate"}
    if name == "ICO":
        # Left alone, Pillow stores its own choice of smaller sizes.
        if max(image.size) > _LONGEST_ICON:
            raise ValueError(f"ICO holds sides of up to {_LONGEST_ICON} pixels: choose a smaller size, or --format png")
        return {"sizes": [image.size]}
    return {"pnginfo": _png_colour_chunks(info)} if name == "PNG" else {}


def _png_colour_chunks(info: dict[Any, Any]) -> PngImagePlugin.PngInfo:
    """Pillow reads the chunks that stand in for a profile, but does not write them back."""
    chunks = PngImagePlugin.PngInfo()
    if "gamma" in info:
        chunks.add(b"gAMA", struct.pack(">I", round(info["gamma"] * _PNG_UNIT)))
    if len(info.get("chromaticity", ())) == 8:
        chunks.add(b"cHRM", struct.pack(">8I", *(round(value * _PNG_UNIT) for value in info["chromaticity"])))
    if "srgb" in info:
        chunks.add(b"sRGB", bytes([info["srgb"]]))
    return chunks


def _metadata(image: Image.Image, exif: Image.Exif | None, name: str, notes: list[str]) -> dict[str, Any]:
    options = {key: image.info[key] for key in ("icc_profile", "dpi", "xmp") if image.info.get(key)}
    if exif:
        # Pillow's TIFF compressor fails on nested groups of tags.
        if name == "TIFF" or ExifTags.Base.StripOffsets in exif or ExifTags.Base.TileOffsets in exif:
            if ExifTags.IFD.Exif in exif or ExifTags.IFD.GPSInfo in exif:
                notes.append("camera settings and GPS position are not carried to or from a TIFF")
            tags, exif = exif, Image.Exif()
            exif.update({tag: tags[tag] for key in _DESCRIPTIVE_TAGS if (tag := ExifTags.Base[key]) in tags})
        elif ExifTags.IFD.Exif in exif:
            details = exif.get_ifd(ExifTags.IFD.Exif)
            details[ExifTags.Base.ExifImageWidth], details[ExifTags.Base.ExifImageHeight] = image.size
        options["exif"] = exif.tobytes()
    return options


def _publish(content: bytes, path: Path, overwrite: bool) -> None:
    """A reader, or a crash, finds the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if overwrite and path.exists():
            partial.chmod(path.stat().st_mode)
        with _PUBLISHING:
            check_free(path, overwrite)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
