"""Converts between frames and Pillow images."""

import io
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from ..._arrays.pillow import pixels
from ..._preprocess.decode import decoders
from ..._preprocess.decode.raster import COLOUR_BANDS, Raster, check_size
from . import exif, iptc, xmp
from .picture import Density, Frame, Metadata, Picture

# In other formats, Pillow's extra frames are layers or smaller copies.
_WITH_FRAMES = ("AVIF", "DCX", "FLI", "GIF", "IM", "PNG", "SPIDER", "WEBP")
_CONVERTED = {"YCbCr": "RGB", "HSV": "RGB", "RGBX": "RGB", "La": "LA", "RGBa": "RGBA"}
#: The duration of a frame that has none of its own.
DEFAULT_DURATION_MS = 100
STILL_LEFT_OUT = "its still picture, for programs that show no animation, is left out"
_PSD_EXIF, _PSD_XMP = 1058, 1060


def opened(file: IO[bytes]) -> Image.Image:
    image = decoders.opened(file)
    check_size(image.width * image.height * frame_count(image))
    return image


def frame_count(image: Image.Image) -> int:
    return int(getattr(image, "n_frames", 1)) if image.format in _WITH_FRAMES else 1


def read(image: Image.Image, metadata: Metadata | None = None, start: int = 0) -> Picture:
    """Reads the frames from `start` on. `metadata` defaults to what Pillow finds."""
    picture, count, total = Picture(str(image.format), []), frame_count(image), 0
    if len(image.info.get("sizes", ())) > 1:
        picture.losses.append("only the largest of its sizes is used")
    if image.format == "PSD" and getattr(image, "n_frames", 0) > 1:
        picture.losses.append("its Photoshop layers are left out")
    if start:
        picture.losses.append(STILL_LEFT_OUT)
    picture.num_plays = image.info.get("loop", 0)
    for index in range(start, count):
        if count > 1:
            image.seek(index)
        # A frame may be larger than the first.
        check_size(total := total + image.width * image.height)
        image.load()
        metadata = metadata or metadata_of(image)
        frame = frame_of(image.copy() if count > 1 else image, metadata)
        picture.frames.append(replace(frame, duration_ms=image.info.get("duration", 0) if count > 1 else None))
    return picture


def frame_of(image: Image.Image | Raster, metadata: Metadata) -> Frame:
    if isinstance(image, Raster):
        return Frame(**vars(image), metadata=metadata)
    colour_key = image.info.get("transparency")
    if image.mode in _CONVERTED:
        image = image.convert(_CONVERTED[image.mode])
    samples = np.atleast_3d(pixels(image))
    colours = image.mode.removesuffix("A")
    frame = Frame(samples.astype(samples.dtype.newbyteorder("="), copy=False), "L", metadata=metadata)
    frame.colours, frame.is_bilevel = colours if colours in COLOUR_BANDS else "L", image.mode == "1"
    if colours != image.mode:
        frame.alpha_band = samples.shape[2] - 1
    if colours == "P":
        entries = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
        missing = max(int(samples[..., 0].max()), colour_key if isinstance(colour_key, int) else 0) + 1 - len(entries)
        frame.palette = np.vstack([entries, np.full((max(missing, 0), 4), (0, 0, 0, 255), np.uint8)])
        if isinstance(colour_key, bytes):
            frame.palette[: len(colour_key), 3] = list(colour_key[: len(frame.palette)])
        elif colour_key is not None:
            frame.palette[colour_key, 3] = 0
    elif colour_key is not None and frame.alpha_band is None and np.size(colour_key) == samples.shape[2]:
        frame.colour_key = colour_key if isinstance(colour_key, tuple) else (colour_key,)
    return frame


def metadata_of(image: Image.Image) -> Metadata:
    info = image.info
    metadata = Metadata(profile=info.get("icc_profile") or b"")
    # For a JPEG that has no resolution, Pillow makes one up.
    if min(info.get("dpi", (0,))) > 0 and image.format not in ("JPEG", "MPO"):
        metadata.density = Density(float(info["dpi"][0]), float(info["dpi"][1]))
    resources = info.get("photoshop") or {code: data for code, _, data in getattr(image, "resources", ())}
    exif.add_block(metadata, info.get("exif") or resources.get(_PSD_EXIF, b""))
    add_xmp(metadata, info.get("xmp") or resources.get(_PSD_XMP, b""))
    iptc.add_resources(metadata, resources)
    if comment := info.get("comment") or info.get("id_section"):
        metadata.text["Comment"] = comment if isinstance(comment, str) else comment.decode(errors="surrogateescape")
    return metadata


def add_xmp(metadata: Metadata, packet: bytes) -> None:
    if not (packet := packet.strip(b"\0 \t\r\n")):
        return
    if xmp.is_readable(packet):
        metadata.xmp = packet
    else:
        metadata.warnings.append("its XMP cannot be parsed, so that is left out")


def image_of(frame: Frame) -> Image.Image:
    """The frame must have been fitted to a format, so that it has a Pillow mode."""
    height, width = frame.size
    if frame.is_bilevel:
        return Image.fromarray(frame.pixels[..., 0] > 0)
    mode = {"uint16": "I;16", "float32": "F"}.get(frame.pixels.dtype.name, frame.mode)
    image = Image.frombytes(mode, (width, height), np.ascontiguousarray(frame.pixels))
    if frame.palette is not None:
        image.putpalette(frame.palette[:256, :3].tobytes())
        if frame.has_transparency:
            image.info["transparency"] = frame.palette[:256, 3].tobytes().rstrip(b"\xff")
    elif frame.colour_key is not None:
        image.info["transparency"] = frame.colour_key if len(frame.colour_key) > 1 else frame.colour_key[0]
    return image


def durations_of(frames: list[Frame]) -> list[float]:
    return [DEFAULT_DURATION_MS if frame.duration_ms is None else frame.duration_ms for frame in frames]


def blocks_of(metadata: Metadata) -> dict[str, Any]:
    """Returns Pillow's `save` keywords for the ICC profile, XMP and EXIF data."""
    block = exif.block_of(metadata)
    return {"icc_profile": metadata.profile, "xmp": metadata.xmp, "exif": block and exif.PREFIX + block}


def saved(images: list[Image.Image], name: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    if len(images) > 1:
        options |= {"save_all": True, "append_images": images[1:]}
    images[0].save(encoded, name, **options)
    return encoded.getvalue()
