"""Reads a TIFF's pages, of any sample type and any bands."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from . import exif, iptc, pillow
from .picture import COLOUR_BANDS, Frame, Metadata, Picture, check_size

XMP, IPTC, PHOTOSHOP, PROFILE, NODATA = 700, 33723, 34377, 34675, 42113
_LAYERS, _IMAGEJ = 37724, (50838, 50839)
_COLOURS = {
    **dict.fromkeys((PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE), "L"),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR), "RGB"),
    **dict.fromkeys((PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB), "LAB"),
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read(file: IO[bytes]) -> Picture:
    # Each page is taken as it is, and not as part of a series that may lie in other files.
    with tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        pages = _pictures(tiff)
        picture = Picture("TIFF", [])
        for page, mask in pages:
            metadata = _metadata(page, file)
            if _LAYERS in page.tags:
                picture.losses.append("its Photoshop layers are left out")
            for index, pixels in enumerate(_planes(tiff, page)):
                frame = _frame(page, pixels, metadata if index == 0 else Metadata(metadata.profile))
                picture.frames.append(frame if mask is None else _masked(frame, mask.asarray()))
        if tiff.is_imagej:
            _add_imagej(picture.frames[0], tiff)
        if _has_lost_pages(tiff, len(picture.frames)):
            picture.losses.append(f"it is damaged or cut short, so what follows page {len(picture.frames)} is left out")
        return picture


def _has_lost_pages(tiff: tifffile.TiffFile, frames: int) -> bool:
    """tifffile stops where a link leads to no page."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    return any(link) or (tiff.imagej_metadata or {}).get("images", 0) > frames * tiff.pages.first.samplesperpixel


def _pictures(tiff: tifffile.TiffFile) -> list[tuple[Any, Any]]:
    """The pages that are no smaller copy of another, each with its mask if it has one."""
    pages: list[Any] = []
    pixels = nbytes = 0
    for top in tiff.pages:
        for page in (one.aspage() for one in (top, *(top.pages or ()))):
            pages.append(page)
            if not (page.is_reduced or page.is_mask):
                pixels, nbytes = pixels + math.prod(page.shaped[1:4]), nbytes + page.nbytes
                check_size(pixels, nbytes)
    pictures = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not pages:
        raise ValueError("it is damaged or cut short before its first page")
    if not pictures:
        pictures = [max(pages, key=lambda page: page.size)]
        check_size(math.prod(pictures[0].shaped[1:4]), pictures[0].nbytes)
    masks = {page.shaped[2:4]: page for page in pages if page.is_mask and not page.is_reduced and len(pictures) == 1}
    return [(page, masks.get(page.shaped[2:4])) for page in pictures]


def _planes(tiff: tifffile.TiffFile, page: Any) -> Iterator[NDArray[Any]]:
    """Height x width x bands. A page may be a volume, or stand for a whole stack that follows it."""
    if page.photometric not in _COLOURS:
        kind = getattr(page.photometric, "name", page.photometric)
        raise ValueError(f"its samples are of the kind {kind}, such as a camera's raw data: develop it first")
    holder = page
    if len(tiff.pages) == 1 and (tiff.is_imagej or tiff.is_shaped or tiff.is_stk) and tiff.series[0].is_truncated:
        holder = tiff.series[0]
        check_size(holder.size // page.samplesperpixel, holder.nbytes)
    for volume in holder.asarray().reshape(-1, *page.shaped):
        for plane in np.moveaxis(volume, 0, -1):
            yield plane.reshape(*plane.shape[:2], -1)


def _frame(page: Any, pixels: NDArray[Any], metadata: Metadata) -> Frame:
    colours = _COLOURS[page.photometric]
    frame = Frame(pixels, colours if pixels.shape[2] >= COLOUR_BANDS[colours] else "L", metadata)
    frame.coding = {name: getattr(page, name) for name in ("compression", "predictor", "planarconfig", "tile")}
    frame.is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if colours == "P" and page.parent.is_imagej:
        # These are measurements, which ImageJ only shows in colour.
        frame.colours, frame.coding["colormap"] = "L", page.colormap
    elif colours == "P":
        entries = np.vstack([page.colormap, np.full(page.colormap.shape[1], 65535)]).T.astype(np.uint16)
        # Some programs store 8-bit entries.
        entries[:, :3] *= 257 if entries[:, :3].max() < 256 else 1
        frame.pixels, frame.palette = pixels.astype(np.uint8) if bits < 8 else pixels, entries
    elif bits == 1:
        frame.pixels, frame.is_bilevel = pixels * np.uint8(255), True
    elif pixels.dtype.kind == "u" and bits < 8 * pixels.itemsize:
        frame.most = 2**bits - 1
    if page.photometric == PHOTOMETRIC.YCBCR and (page.compression not in _JPEGS or page.planarconfig != 1):
        frame.pixels = np.asarray(Image.frombytes("YCbCr", frame.size[::-1], pixels.tobytes()).convert("RGB"))
    elif page.photometric == PHOTOMETRIC.CIELAB:
        frame.pixels = with_signs_swapped(pixels)
    # With no word on them, four samples of RGB are RGBA to libtiff too.
    is_rgba = frame.colours == "RGB" and pixels.shape[2] == 4
    for band, kind in enumerate(page.extrasamples or [EXTRASAMPLE.UNASSALPHA] * is_rgba, COLOUR_BANDS[frame.colours]):
        if kind != EXTRASAMPLE.UNSPECIFIED and frame.opacity_band is None and band < pixels.shape[2]:
            frame.opacity_band, frame.is_premultiplied = band, kind == EXTRASAMPLE.ASSOCALPHA
    frame.nodata = _nodata(page, frame)
    if frame.is_bilevel and frame.nodata is not None:
        frame.pixels, frame.is_bilevel, frame.most = pixels.astype(np.uint8), False, 1
    if frame.palette is not None and frame.nodata is not None and frame.nodata < len(frame.palette):
        frame.palette[int(frame.nodata), 3] = 0
    return frame


def with_signs_swapped(pixels: NDArray[Any]) -> NDArray[Any]:
    """Between CIELAB's signed a and b, and those that lie about the middle of the range."""
    if pixels.dtype.kind != "u":
        return pixels
    swapped = pixels.copy()
    swapped[..., 1:3] ^= 1 << 8 * pixels.itemsize - 1
    return swapped


def _nodata(page: Any, frame: Frame) -> float | None:
    if NODATA not in page.tags:
        return None
    text, dtype = str(page.tags[NODATA].value).strip().replace(",", "."), frame.pixels.dtype
    try:
        value = int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        frame.metadata.faults.append("its missing value cannot be parsed, so that is left out")
        return None
    if dtype.kind != "f":
        return int(value) if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value) else None
    # The type's extremes are often written with too few digits.
    largest = float(np.finfo(dtype).max)
    if math.isclose(abs(value), largest, rel_tol=1e-5):
        return math.copysign(largest, value)
    return None if largest < abs(value) < math.inf else float(dtype.type(value))


def _masked(frame: Frame, mask: NDArray[Any]) -> Frame:
    """GDAL's mask says which pixels have values, as opacity does."""
    if frame.opacity_band is not None:
        return frame
    pixels = np.dstack([frame.pixels, (mask.reshape(frame.size) > 0) * frame.pixels.dtype.type(frame.full)])
    return replace(frame, pixels=pixels, opacity_band=pixels.shape[2] - 1, coding=frame.coding | {"has_mask": True})


def _metadata(page: Any, file: IO[bytes]) -> Metadata:
    def block(code: int) -> bytes:
        if code not in page.tags:
            return b""
        file.seek(page.tags[code].valueoffset)
        return file.read(page.tags[code].valuebytecount)

    metadata = Metadata(profile=block(PROFILE))
    iptc.add_resources(metadata, iptc.resources_in(block(PHOTOSHOP)))
    metadata.iptc = block(IPTC) or metadata.iptc
    pillow.add_xmp(metadata, block(XMP))
    file.seek(0)
    exif.add_directory(metadata, file, file.read(16 if page.parent.is_bigtiff else 8), page.offset)
    for code in (XMP, IPTC, PROFILE, NODATA, PHOTOSHOP, _LAYERS, *_IMAGEJ):
        metadata.tags.pop(code, None)
    return metadata


def _add_imagej(frame: Frame, tiff: tifffile.TiffFile) -> None:
    described = tiff.imagej_metadata or {}
    frame.coding["imagej"] = {name: described[name] for name in ("Labels", "Ranges", "LUTs") if name in described}
    frame.metadata.settings = described.get("Info", "")
    if described.keys() & {"ROI", "Overlays"}:
        frame.metadata.faults.append("its ImageJ selections are left out")
