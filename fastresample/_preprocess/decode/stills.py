"""Decodes the first frame of a file, as 8-bit pixels or as the stored samples."""

import contextlib
import io
import os
import zlib
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import PREFIXES

from . import decoders
from . import jpeg as jpeg_pixels
from .jpeg import Jpeg
from .orientation import orientation_of, swaps_axes, upright_view
from .raster import Raster, check_size

Source = bytes | str | os.PathLike[str]

# Most JPEG headers end within this many bytes.
_START_BYTES = 1 << 16
_TIFF_SIGNATURES = tuple(PREFIXES)
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Still(NamedTuple):
    """A file whose header has been read, but not its pixels. A bad file raises OSError or ValueError."""

    source: Source
    #: "JPEG", "TIFF", "HEIC", or None for the formats that Pillow opens.
    format: str | None
    stored_size: tuple[int, int]
    orientation: int
    is_reducible: bool = False
    #: The header of a JPEG whose bytes were given, and so cannot have changed.
    jpeg: Jpeg | None = None

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.stored_size
        return (width, height) if swaps_axes(self.orientation) else (height, width)

    def pixels(self, reduction: int = 1) -> tuple[NDArray[np.uint8] | Image.Image, tuple[float, float]]:
        """Returns upright pixels and the image's origin in them. An array is grey or RGB, followed by any alpha."""
        with _opened(self.source) as file, decoders.as_os_errors():
            if self.format == "JPEG":
                pixels, ((top, _), (left, _)) = self._jpeg(file).decode(self.orientation, reduction)
                return Raster(pixels, "CMYK").to_8_bits() if pixels.shape[2] == 4 else pixels, (top, left)
            try:
                decoded = self._decoded(file, is_exact=False)
            except (OSError, ValueError, EOFError, RuntimeError):
                if not ImageFile.LOAD_TRUNCATED_IMAGES or self.format == "HEIC":
                    raise
                decoded = decoders.opened(file)
                decoded.load()
                if self.format == "TIFF":
                    # Pillow has already applied the orientation.
                    self._check(decoded.size[::-1], self.size)
                    return decoded, (0, 0)
        if isinstance(decoded, Raster):
            self._check(decoded.pixels.shape[:2], self.stored_size)
            return upright_view(decoded.to_8_bits(), self.orientation), (0, 0)
        self._check(decoded.size[::-1], self.stored_size)
        return decoded if self.orientation == 1 else decoded.transpose(_TRANSPOSES[self.orientation]), (0, 0)

    def samples(self) -> NDArray[Any]:
        """Returns upright (H, W, bands) samples, with no scaling and no palette applied."""
        with _opened(self.source) as file, decoders.as_os_errors():
            if self.format == "JPEG":
                return self._jpeg(file).decode(self.orientation)[0]
            decoded = self._decoded(file, is_exact=True)
        samples = decoded.pixels if isinstance(decoded, Raster) else np.atleast_3d(np.asarray(decoded))
        self._check(samples.shape[:2], self.stored_size)
        return upright_view(samples, self.orientation)

    def _jpeg(self, file: IO[bytes]) -> Jpeg:
        if self.jpeg:
            return self.jpeg
        jpeg = Jpeg.of(file.read())
        self._check((*jpeg.size, jpeg.is_reducible), (*self.stored_size, self.is_reducible))
        return jpeg

    def _decoded(self, file: IO[bytes], is_exact: bool) -> Raster | Image.Image:
        if self.format == "TIFF":
            from . import tiff as tiff_pixels

            with tiff_pixels.opened(file) as tiff:
                return next(tiff_pixels.rasters(next(tiff_pixels.frame_pages(tiff)), threads=1))
        content = file.read()
        if self.format == "HEIC":
            return decoders.heic(decoders.open_heic(content))
        if content.startswith(decoders.PNG_SIGNATURE):
            content = decoders.stripped_png(decoders.png_chunks(content))
        image = decoders.opened(io.BytesIO(content))
        # Pillow scales these to 8 bits correctly, and models were trained on its rounding.
        is_scaled = image.format in ("AVIF", "PPM") and image.mode != "I"
        decoder = None if is_scaled and not is_exact else decoders.BY_FORMAT.get(image.format)
        raster = decoder(image, content) if decoder else None
        if raster is None:
            image.load()
        if image.format != "AVIF":
            return raster or image
        raster = raster or Raster.of(np.asarray(image))
        return replace(raster, pixels=raster.pixels[decoders.avif_crop(image, content)])

    @staticmethod
    def _check(found: tuple[int, ...], expected: tuple[int, ...]) -> None:
        if found != expected:
            raise OSError("cannot be decoded: its pixels are not those that its header describes")


def inspect(source: Source, upright: bool) -> Still:
    """Reads the header. As in Pillow, a TIFF or HEIC is made upright even if `upright` is false."""
    with _opened(source) as file, decoders.as_os_errors():
        start = source if isinstance(source, bytes) else file.read(_START_BYTES)
        if start.startswith(jpeg_pixels.SIGNATURE):
            try:
                jpeg = Jpeg.of(start)
            except EOFError:
                file.seek(0)
                jpeg = Jpeg.of(file.read())
            # Pillow's own limit is below a phone's 200 megapixels.
            check_size(jpeg.size[0] * jpeg.size[1])
            orientation = _orientation(jpeg.exif, jpeg.xmp) if upright and (jpeg.exif or jpeg.xmp) else 1
            return Still(source, "JPEG", jpeg.size, orientation, jpeg.is_reducible, jpeg if start is source else None)
        file.seek(0)
        if start.startswith(_TIFF_SIGNATURES):
            return _inspect_tiff(source, file)
        if decoders.is_heic(start):
            return Still(source, "HEIC", _checked_size(*decoders.open_heic(file.read()).size[::-1]), 1)
        if start.startswith(decoders.PNG_SIGNATURE):
            chunks = decoders.png_chunks(file.read())
            image, blocks = decoders.opened(io.BytesIO(decoders.stripped_png(chunks))), _png_blocks(chunks)
        else:
            blocks = (image := decoders.opened(file)).info
        height, width = image.height, image.width
        if image.format == "AVIF":
            file.seek(0)
            height, width = (max(kept.stop - kept.start, 0) for kept in decoders.avif_crop(image, file.read()))
        orientation = _orientation(blocks.get("exif"), blocks.get("xmp")) if upright else 1
        return Still(source, None, (height, width), orientation)


def _inspect_tiff(source: Source, file: IO[bytes]) -> Still:
    from . import tiff as tiff_pixels  # Importing tifffile takes longer than resizing a photo.

    with tiff_pixels.opened(file) as tiff:
        page = next(tiff_pixels.frame_pages(tiff))
        orientation = orientation_of(page.tags.valueof("Orientation"), page.tags.valueof("XMP"))
        return Still(source, "TIFF", _checked_size(page.imagelength, page.imagewidth), orientation)


def _checked_size(height: int, width: int) -> tuple[int, int]:
    """Applies Pillow's limit, which is twice `MAX_IMAGE_PIXELS`, to the files that Pillow does not open."""
    if Image.MAX_IMAGE_PIXELS and height * width > 2 * Image.MAX_IMAGE_PIXELS:
        raise ValueError(f"it has {height * width} pixels, past the limit of twice PIL.Image.MAX_IMAGE_PIXELS")
    return height, width


def _opened(source: Source) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def _png_blocks(chunks: list[tuple[bytes, bytes, bytes]]) -> dict[Any, Any]:
    blocks = {}
    for kind, data, whole in chunks:
        if kind not in (b"eXIf", b"tEXt", b"zTXt", b"iTXt") or zlib.crc32(whole[4:-4]) != int.from_bytes(whole[-4:]):
            continue
        # Metadata that cannot be parsed is no reason to refuse the pixels.
        with contextlib.suppress(Exception):
            name, block = ("exif", data) if kind == b"eXIf" else decoders.png_block(*decoders.png_text(kind, data))
            if name in ("exif", "xmp"):
                blocks[name] = block
    return blocks


def _orientation(block: bytes | None, xmp: bytes | None) -> int:
    """Pillow's `getexif` would take an orientation from any text in the XMP that looks like one."""
    number = None
    with contextlib.suppress(Exception):
        exif = Image.Exif()
        exif.load(block or b"")
        number = exif.get(Base.Orientation)
    return orientation_of(number, xmp)
