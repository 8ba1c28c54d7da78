"""Reads a TIFF's pages, of any sample type and any bands."""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL.ExifTags import Base

from ..._preprocess.decode import tiff as tiff_pixels
from ..._preprocess.decode.raster import Raster, check_size
from . import exif, iptc, pillow
from .picture import Frame, Metadata, Picture

_LAYERS = 37724


def read(file: IO[bytes]) -> Picture:
    with tiff_pixels.opened(file) as tiff:
        pictures, pages = list(tiff_pixels.pictures(tiff)), list(tiff_pixels.pages(tiff))
        masks = {page.shaped[2:4]: page for page in pages if page.is_mask and not page.is_reduced}
        *earlier, last = (page for page in pages if len(page.treeindex) == 1)
        # The pages stop at a link that leads to no page, or to an earlier one.
        is_cut = _has_link(tiff, last)
        stack = None if earlier or is_cut else _stack(tiff)
        picture = Picture("TIFF", [])
        for page in pictures:
            mask = masks.get(page.shaped[2:4]) if len(pictures) == 1 else None
            metadata = _metadata(page, file)
            if _LAYERS in page.tags:
                picture.losses.append("its Photoshop layers are left out")
            for index, raster in enumerate(tiff_pixels.rasters(page, stack)):
                frame = _frame(page, raster, metadata if index == 0 else Metadata(metadata.profile))
                picture.frames.append(frame if mask is None else _masked(frame, mask.asarray()))
        if tiff.is_imagej:
            _add_imagej(picture.frames[0], tiff)
        if is_cut or (tiff.imagej_metadata or {}).get("images", 0) > len(picture.frames) * pages[0].samplesperpixel:
            picture.losses.append(f"it is damaged or cut short, so what follows page {len(picture.frames)} is left out")
        return picture


def _has_link(tiff: tifffile.TiffFile, page: Any) -> bool:
    file, layout = tiff.filehandle, tiff.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(page.offset + layout.tagnosize + count * layout.tagsize)
    return any(file.read(layout.offsetsize))


def _stack(tiff: tifffile.TiffFile) -> Any:
    """The planes that a file's only page stands for, if it is the first of several."""
    if not ((tiff.is_imagej or tiff.is_shaped or tiff.is_stk) and tiff.series[0].is_truncated):
        return None
    check_size(tiff.series[0].size // tiff.pages.first.samplesperpixel, tiff.series[0].nbytes)
    return tiff.series[0]


def _frame(page: Any, raster: Raster, metadata: Metadata) -> Frame:
    frame, pixels = pillow.frame_of(raster, metadata), raster.pixels
    frame.coding = {name: getattr(page, name) for name in ("compression", "predictor", "planarconfig", "tile")}
    if frame.colours == "P" and page.parent.is_imagej:
        # These are measurements, which ImageJ only shows in colour.
        frame.colours, frame.palette, frame.coding["colormap"] = "L", None, page.colormap
    elif pixels.dtype == bool:
        frame.pixels, frame.is_bilevel = pixels * np.uint8(255), True
    frame.nodata = _nodata(page, frame)
    if frame.is_bilevel and frame.nodata is not None:
        frame.pixels, frame.is_bilevel, frame.most = pixels.astype(np.uint8), False, 1
    if frame.palette is not None and frame.nodata is not None and frame.nodata < len(frame.palette):
        frame.palette[int(frame.nodata), 3] = 0
    return frame


def _nodata(page: Any, frame: Frame) -> float | None:
    if exif.GDAL_NODATA not in page.tags:
        return None
    text, dtype = str(page.tags[exif.GDAL_NODATA].value).strip().replace(",", "."), frame.pixels.dtype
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

    metadata = Metadata(profile=block(Base.InterColorProfile))
    iptc.add_resources(metadata, iptc.resources_in(block(Base.ImageResources)))
    metadata.iptc = block(Base.IPTCNAA) or metadata.iptc
    pillow.add_xmp(metadata, block(Base.XMLPacket))
    file.seek(0)
    exif.add_directory(metadata, file, file.read(16 if page.parent.is_bigtiff else 8), page.offset)
    metadata.tags = exif.without(metadata.tags, (*exif.BLOCKS, exif.GDAL_NODATA, _LAYERS))
    return metadata


def _add_imagej(frame: Frame, tiff: tifffile.TiffFile) -> None:
    described = tiff.imagej_metadata or {}
    frame.coding["imagej"] = {name: described[name] for name in ("Labels", "Ranges", "LUTs") if name in described}
    frame.metadata.settings = described.get("Info", "")
    if described.keys() & {"ROI", "Overlays"}:
        frame.metadata.faults.append("its ImageJ selections are left out")
