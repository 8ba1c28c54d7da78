"""Decodes the files whose samples Pillow would rescale, cut to 8 bits or refuse.

Each decoder takes Pillow's unloaded image and the file's bytes. It returns None if Pillow decodes the file exactly.
imagecodecs and pillow-heif are imported only when a file needs them, since that takes longer than resizing a photo.
"""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import IO, Any

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from . import boxes
from .raster import Raster, check_size

#: Pillow lists these, but they are documents, video or data that it does not decode by itself.
NOT_IMAGES = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PDF", "WMF")
PNG_SIGNATURE, JPEG2000_CODESTREAM, SGI_HEADER_BYTES = b"\x89PNG\r\n\x1a\n", b"\xff\x4f\xff\x51", 512
PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT")
# ImageMagick stores other formats' blocks in text chunks with this prefix, as hex after three header lines.
PNG_RAW, PNG_XMP = "Raw profile type ", "XML:com.adobe.xmp"
_SGI_LOW_BYTES = {"L": "L;16", "RGB": "RGB;16L", "RGBA": "RGBA;16L"}
_AVIF_HIGH_DEPTH, _AVIF_TWELVE_BITS = 0x40, 0x20


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Converts the many exception types of the decoders to OSError."""
    try:
        yield
    except UnidentifiedImageError:
        raise OSError("not an image, or not in a format that can be read") from None
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'reading it needs {error.name}: pip install "fastresample[files]"') from error
    except (OSError, MemoryError):
        raise
    except Exception as error:
        # Decoders report damage as SyntaxError, EOFError, struct.error and more.
        raise OSError(f"cannot be decoded: {error}") from error


def opened(file: IO[bytes]) -> Image.Image:
    """Reads the header with Pillow."""
    image = Image.open(file, formats=_formats(len(Image.ID)))
    check_size(image.width * image.height)
    return image


@cache
def _formats(registered: int) -> tuple[str, ...]:
    """Lists the formats that need no external program. `registered` renews the cache when a plugin is added."""
    Image.init()
    return tuple(name for name in Image.ID if name not in NOT_IMAGES)


def png_chunks(content: bytes) -> list[tuple[bytes, bytes, bytes]]:
    """Returns each chunk's type, its data, and all of its bytes."""
    chunks, start, kind = [], len(PNG_SIGNATURE), b""
    while start + 8 <= len(content) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, start)
        whole = content[start : start + 12 + length]
        chunks.append((kind, whole[8 : 8 + length], whole))
        start += len(whole)
    return chunks


def stripped_png(chunks: list[tuple[bytes, bytes, bytes]]) -> bytes:
    """Keeps only the chunks that define the pixels, so that bad metadata cannot make a codec fail."""
    return b"".join([PNG_SIGNATURE, *[whole for kind, _, whole in chunks if kind in PNG_PIXEL_CHUNKS]])


def png_text(kind: bytes, data: bytes) -> tuple[str, str]:
    """Returns the keyword and text of a tEXt, zTXt or iTXt chunk."""
    stream = PngImagePlugin.PngStream(io.BytesIO(data))
    stream.call(kind, 0, len(data))
    ((keyword, text),) = stream.im_text.items()
    return keyword, text


def png_block(keyword: str, text: str) -> tuple[str, bytes]:
    """Returns the name ("exif", "xmp", ...) and bytes of the block in a text chunk. Plain text has an empty name."""
    if not keyword.startswith(PNG_RAW):
        return ("xmp", text.encode()) if keyword == PNG_XMP else ("", b"")
    name, block = keyword.removeprefix(PNG_RAW).lower(), bytes.fromhex(text.split("\n", 3)[3])
    if name == "xmp" or block.startswith(b"http:"):
        return "xmp", block[block.index(b"<") :]
    return "exif" if name == "app1" else name, block


def png_grey_key(content: bytes) -> int | None:
    """A grey PNG's transparent level, as stored. Only some versions of Pillow scale it to 8 bits."""
    levels = (int.from_bytes(data[:2]) for kind, data, _ in png_chunks(content) if kind == b"tRNS")
    return next((min(level, 2 ** content[24] - 1) for level in levels), None)


def png(image: Image.Image, content: bytes) -> Raster | None:
    """`content` must come from `stripped_png`."""
    bits = content[24]
    if image.mode.startswith("I") or (image.mode == "L" and bits < 8):
        max_value, level = 2**bits - 1, png_grey_key(content)
        samples = np.asarray(image) // (255 // max_value) if bits < 8 else np.asarray(image, np.uint16)
        return Raster.of(samples, max_value, colour_key=None if level is None else (level,))
    if bits < 16:
        return None
    import imagecodecs

    return Raster.of(imagecodecs.png_decode(content))


def netpbm(image: Any, content: bytes) -> Raster | None:
    if image.mode not in ("L", "I", "RGB"):
        return None
    codec, _, start, instructions = image.tile[0]
    maxval = instructions[-1] if codec != "raw" else 65535 if image.mode == "I" else 255
    dtype, count = np.min_scalar_type(maxval), image.width * image.height * len(image.getbands())
    if codec == "ppm_plain":
        samples = np.array(re.sub(rb"#[^\r\n]*", b"", content[start:]).split()[:count]).astype(np.int64)
    else:
        stored = min(count, (len(content) - start) // dtype.itemsize)
        samples = np.frombuffer(content, dtype.newbyteorder(">"), stored, start)
    if samples.size < count:
        raise EOFError("it is truncated")
    return Raster.of(samples.clip(0, maxval).astype(dtype).reshape(image.height, image.width, -1), maxval)


def sgi(image: Image.Image, content: bytes) -> Raster | None:
    is_compressed, sample_bytes = content[2:4]
    if sample_bytes == 1:
        return None
    if is_compressed:
        # Pillow keeps only one byte of each sample, so the file is decoded again for the low bytes.
        low: Any = Image.open(io.BytesIO(content))
        low.tile = [tile._replace(args=(_SGI_LOW_BYTES[low.mode], *tile.args[1:])) for tile in low.tile]
        return Raster.of(np.asarray(image, np.uint16) << 8 | np.asarray(low))
    planes = np.frombuffer(content, ">u2", len(image.mode) * image.height * image.width, SGI_HEADER_BYTES)
    return Raster.of(planes.reshape(-1, image.height, image.width).transpose(1, 2, 0)[::-1].astype("u2", order="C"))


def jpeg2000(image: Image.Image, content: bytes) -> Raster | None:
    is_codestream = content.startswith(JPEG2000_CODESTREAM)
    depth = (content if is_codestream else boxes.find(content, b"jp2c"))[42]
    if depth == 7 or image.mode in ("P", "PA"):
        return None
    import imagecodecs

    samples = imagecodecs.jpeg2k_decode(content, planar=False)
    raster = Raster.of(samples, None if samples.dtype.kind == "i" else 2 ** (depth + 1) - 1)
    return replace(raster, colours="CMYK", alpha_band=None) if image.mode == "CMYK" else raster


def avif_properties(content: bytes) -> list[boxes.Box]:
    return boxes.split(boxes.find(boxes.find(boxes.find(content, b"meta")[4:], b"iprp"), b"ipco"))


def avif(image: Image.Image, content: bytes, index: int | None = 0) -> Raster | None:
    """If `index` is None, all frames are decoded and stacked vertically."""
    flags = next((data[2] for kind, data in avif_properties(content) if kind == b"av1C"), 0)
    if not flags & _AVIF_HIGH_DEPTH:
        return None
    import imagecodecs

    rows = image.height * (getattr(image, "n_frames", 1) if index is None else 1)
    samples = imagecodecs.avif_decode(content, index).reshape(rows, image.width, -1)
    return Raster.of(samples, 4095 if flags & _AVIF_TWELVE_BITS else 1023)


def avif_crop(image: Image.Image, content: bytes) -> tuple[slice, slice]:
    """Returns the clean aperture, which is stored as four fractions: width, height, and the centre's offsets."""
    width, height, x_offset, y_offset = *image.size, 0, 0
    if aperture := dict(avif_properties(content)).get(b"clap"):
        width, height, x_offset, y_offset = (top / bottom for top, bottom in struct.iter_unpack(">iI", aperture))
    top = max(round((image.height - height) / 2 + y_offset), 0)
    left = max(round((image.width - width) / 2 + x_offset), 0)
    return np.s_[top : min(top + round(height), image.height), left : min(left + round(width), image.width)]


def is_heic(start: bytes) -> bool:
    """Checks the brands in the ftyp box. AVIF shares some of them, so it is ruled out."""
    brands = start[8 : int.from_bytes(start[:4])] if start[4:8] == b"ftyp" else b""
    return bool(re.match(rb"he[iv].|m[is]f1", brands)) and not re.search(rb"avi[fs]", brands)


def open_heic(content: bytes) -> Any:
    """Reads the header. libheif applies the file's crop and rotation, which its EXIF orientation only repeats."""
    import pillow_heif

    file = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(file.size[0] * file.size[1])
    return file


def heic(file: Any) -> Raster:
    """Decodes the primary image."""
    return Raster.of(np.array(file), 2 ** file.info["bit_depth"] - 1, is_premultiplied=file.premultiplied_alpha)


#: The keys are Pillow's names for the formats.
BY_FORMAT: dict[str | None, Callable[[Image.Image, bytes], Raster | None]]
BY_FORMAT = {"AVIF": avif, "JPEG2000": jpeg2000, "PNG": png, "PPM": netpbm, "SGI": sgi}
