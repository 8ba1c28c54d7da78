"""Decodes TIFF pages of any dtype and any number of bands."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any
from weakref import WeakKeyDictionary

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .orientation import ORIENTATIONS, upright_view
from .raster import COLOUR_BANDS, Raster, check_size

_COLOURS = {
    **dict.fromkeys((PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE), "L"),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR), "RGB"),
    **dict.fromkeys((PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB), "LAB"),
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
# libtiff needs the whole file's bytes, so they are read once and shared by its pages.
_CONTENTS: WeakKeyDictionary[tifffile.TiffFile, bytes] = WeakKeyDictionary()


def opened(file: IO[bytes]) -> tifffile.TiffFile:
    # These flags make tifffile read each page by itself, not as part of a series that may span other files.
    return tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)


def pages(tiff: tifffile.TiffFile) -> Iterator[Any]:
    """Yields each page once. tifffile, including `len(tiff.pages)`, would follow circular links for ever."""
    seen: set[int] = set()

    def unseen(chain: Any) -> Iterator[Any]:
        for page in chain:
            if page.offset in seen:
                return
            seen.add(page.offset)
            yield page.aspage()

    for top in unseen(tiff.pages):
        yield top
        yield from unseen(top.pages or ())


def frame_pages(tiff: tifffile.TiffFile) -> Iterator[Any]:
    """Yields the pages that are neither masks nor reduced copies, or the largest page if there are none."""
    others, pixels, nbytes = [], 0, 0
    for page in pages(tiff):
        if page.is_reduced or page.is_mask:
            others.append(page)
            continue
        check_size(pixels := pixels + math.prod(page.shaped[1:4]), nbytes := nbytes + page.nbytes)
        yield page
    if not pixels:
        if not others:
            raise ValueError("it is damaged or cut short before its first page")
        page = max(others, key=lambda page: page.size)
        check_size(math.prod(page.shaped[1:4]), page.nbytes)
        yield page


def rasters(page: Any, stack: Any = None, threads: int | None = None) -> Iterator[Raster]:
    """Yields each plane of a page, which may be a volume or may describe a whole `stack`."""
    if page.photometric not in _COLOURS:
        kind = getattr(page.photometric, "name", page.photometric)
        raise ValueError(f"its samples are of the kind {kind}, such as a camera's raw data: develop it first")
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG and len(page.treeindex) == 1:
        yield Raster(_by_libtiff(page), "RGB")
        return
    for volume in (page if stack is None else stack).asarray(maxworkers=threads).reshape(-1, *page.shaped):
        for plane in np.moveaxis(volume, 0, -1):
            yield _raster(page, plane.reshape(*plane.shape[:2], -1))


def _by_libtiff(page: Any) -> NDArray[Any]:
    """tifffile reads neither subsampled YCbCr nor old-style JPEG."""
    tiff = page.parent
    # libtiff would silently fill in what it cannot decode, so the data is checked first.
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
        raise EOFError("it is truncated")
    if page.compression != COMPRESSION.OJPEG:
        for segment, _ in tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts):
            tifffile.TIFF.DECOMPRESSORS[page.compression](segment)
    if tiff not in _CONTENTS:
        tiff.filehandle.seek(0)
        _CONTENTS[tiff] = tiff.filehandle.read()
    pixels = imagecodecs.tiff_decode(_CONTENTS[tiff], page.index, asrgb=True)[..., :3]
    # libtiff applies the orientation's flips but not its transpose, so the flips are undone.
    orientation = page.tags.valueof("Orientation")
    return upright_view(pixels, (orientation - 1) % 4 + 1 if orientation in ORIENTATIONS else 1)


def _raster(page: Any, pixels: NDArray[Any]) -> Raster:
    colours, max_value, palette = _COLOURS[page.photometric], None, None
    colours = colours if pixels.shape[2] >= COLOUR_BANDS[colours] else "L"
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if colours == "P":
        palette = np.vstack([page.colormap, np.full(page.colormap.shape[1], 65535)]).T.astype(np.uint16)
        # Some programs store 8-bit entries.
        palette[:, :3] *= 257 if palette[:, :3].max() < 256 else 1
        pixels = pixels.astype(np.uint8) if bits < 8 else pixels
    elif pixels.dtype.kind == "u" and bits < 8 * pixels.itemsize:
        max_value = 2**bits - 1
    if page.photometric == PHOTOMETRIC.YCBCR and (page.compression not in _JPEGS or page.planarconfig != 1):
        pixels = np.asarray(Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes()).convert("RGB"))
    elif page.photometric == PHOTOMETRIC.CIELAB:
        pixels = flip_lab_signs(pixels)
    raster = Raster(pixels, colours, max_value, palette=palette, is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE)
    # libtiff also treats RGB with an undeclared fourth sample as RGBA.
    is_rgba = colours == "RGB" and pixels.shape[2] == 4
    for band, kind in enumerate(page.extrasamples or [EXTRASAMPLE.UNASSALPHA] * is_rgba, COLOUR_BANDS[colours]):
        if kind != EXTRASAMPLE.UNSPECIFIED and band < pixels.shape[2]:
            return replace(raster, alpha_band=band, is_premultiplied=kind == EXTRASAMPLE.ASSOCALPHA)
    return raster


def flip_lab_signs(pixels: NDArray[Any]) -> NDArray[Any]:
    """Converts CIELAB's a and b from signed to centred on mid-range, or back."""
    if pixels.dtype.kind != "u":
        return pixels
    swapped = pixels.copy()
    swapped[..., 1:3] ^= 1 << 8 * pixels.itemsize - 1
    return swapped
