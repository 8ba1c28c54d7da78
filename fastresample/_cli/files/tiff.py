"""Reads and writes TIFF pages of any dtype and any number of bands."""

import io
import math
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import TiffTags
from PIL.ExifTags import IFD, Base
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PREDICTOR

from ..._preprocess.decode import tiff as tiff_pixels
from ..._preprocess.decode.raster import COLOUR_BANDS, Raster, check_size
from . import calibration, exif, iptc, pillow
from .picture import Frame, Metadata, Picture, Tags

_LAYERS = 37724
_PHOTOMETRIC = {"L": "minisblack", "P": "palette", "RGB": "rgb", "CMYK": "separated", "LAB": "cielab"}
_LOSSLESS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD, COMPRESSION.LZMA)
_PREDICTORS = {"u": PREDICTOR.HORIZONTAL, "i": PREDICTOR.HORIZONTAL, "f": PREDICTOR.FLOATINGPOINT}
# A classic TIFF's offsets have 32 bits, and compression may grow noise a little.
_MAX_CLASSIC_BYTES = 2_500_000_000
# tifffile cannot write nested directories, so unused codes reserve their places among the sorted tags.
_PLACEHOLDERS = {IFD.Exif: IFD.Exif + 1, IFD.GPSInfo: IFD.GPSInfo + 1}


def read(file: IO[bytes]) -> Picture:
    with tiff_pixels.opened(file) as tiff:
        frame_pages, pages = list(tiff_pixels.frame_pages(tiff)), list(tiff_pixels.pages(tiff))
        masks = {page.shaped[2:4]: page for page in pages if page.is_mask and not page.is_reduced}
        *earlier, last = (page for page in pages if len(page.treeindex) == 1)
        # If the last page still has a link, that link is broken or leads back to an earlier page.
        is_truncated = _has_link(tiff, last)
        stack = None if earlier or is_truncated else _stack(tiff)
        picture = Picture("TIFF", [])
        for page in frame_pages:
            mask = masks.get(page.shaped[2:4]) if len(frame_pages) == 1 else None
            metadata = _metadata(page, file)
            if _LAYERS in page.tags:
                picture.losses.append("its Photoshop layers are left out")
            for index, raster in enumerate(tiff_pixels.rasters(page, stack)):
                frame = _frame(page, raster, metadata if index == 0 else Metadata(metadata.profile))
                picture.frames.append(frame if mask is None else _masked(frame, mask.asarray()))
        if tiff.is_imagej:
            _add_imagej(picture.frames[0], tiff)
        planes = len(picture.frames) * pages[0].samplesperpixel
        if is_truncated or (tiff.imagej_metadata or {}).get("images", 0) > planes:
            picture.losses.append(f"it is damaged or cut short, so what follows page {len(picture.frames)} is left out")
        return picture


def _has_link(tiff: tifffile.TiffFile, page: Any) -> bool:
    file, layout = tiff.filehandle, tiff.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(page.offset + layout.tagnosize + count * layout.tagsize)
    return any(file.read(layout.offsetsize))


def _stack(tiff: tifffile.TiffFile) -> Any:
    """Returns the stack of planes that a file's only page describes, as in ImageJ's large files, or None."""
    if not ((tiff.is_imagej or tiff.is_shaped or tiff.is_stk) and tiff.series[0].is_truncated):
        return None
    check_size(tiff.series[0].size // tiff.pages.first.samplesperpixel, tiff.series[0].nbytes)
    return tiff.series[0]


def _frame(page: Any, raster: Raster, metadata: Metadata) -> Frame:
    frame, pixels = pillow.frame_of(raster, metadata), raster.pixels
    frame.encoding = {name: getattr(page, name) for name in ("compression", "predictor", "planarconfig", "tile")}
    if frame.colours == "P" and page.parent.is_imagej:
        # The samples are measurements, and ImageJ uses the palette only to display them.
        frame.colours, frame.palette, frame.encoding["colormap"] = "L", None, page.colormap
    elif pixels.dtype == bool:
        frame.pixels, frame.is_bilevel = pixels * np.uint8(255), True
    frame.nodata = _nodata(page, frame)
    if frame.is_bilevel and frame.nodata is not None:
        frame.pixels, frame.is_bilevel, frame.max_value = pixels.astype(np.uint8), False, 1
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
        frame.metadata.warnings.append("its missing value cannot be parsed, so that is left out")
        return None
    if dtype.kind != "f":
        return int(value) if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value) else None
    # The dtype's largest and smallest values are often written with too few digits.
    largest = float(np.finfo(dtype).max)
    if math.isclose(abs(value), largest, rel_tol=1e-5):
        return math.copysign(largest, value)
    return None if largest < abs(value) < math.inf else float(dtype.type(value))


def _masked(frame: Frame, mask: NDArray[Any]) -> Frame:
    """Adds GDAL's mask, which marks the valid pixels, as an alpha band."""
    if frame.alpha_band is not None:
        return frame
    pixels = np.dstack([frame.pixels, (mask.reshape(frame.size) > 0) * frame.pixels.dtype.type(frame.full_scale)])
    return replace(frame, pixels=pixels, alpha_band=pixels.shape[2] - 1, encoding=frame.encoding | {"has_mask": True})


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
    frame.encoding["imagej"] = {name: described[name] for name in ("Labels", "Ranges", "LUTs") if name in described}
    frame.metadata.imagej_info = described.get("Info", "")
    if described.keys() & {"ROI", "Overlays"}:
        frame.metadata.warnings.append("its ImageJ selections are left out")


def encode(frames: list[Frame]) -> bytes:
    file, first = io.BytesIO(), frames[0]
    is_alike = len({(frame.pixels.shape, frame.pixels.dtype, frame.mode) for frame in frames}) == 1
    is_raw = first.encoding.get("compression") == COMPRESSION.NONE and not (first.max_value or first.is_bilevel)
    is_described = calibration.describes_layout(first.metadata.tags)
    is_contiguous = is_alike and is_raw and is_described and not first.encoding["tile"]
    is_big = sum(frame.pixels.nbytes for frame in frames) > _MAX_CLASSIC_BYTES
    with tifffile.TiffWriter(file, bigtiff=is_big, byteorder="<", shaped=False, ome=False) as writer:
        for frame in frames:
            _write(writer, frame, is_contiguous)
    if any(frame.metadata.tags.keys() & _PLACEHOLDERS for frame in frames):
        _add_nested(file, frames)
    return file.getvalue()


def _write(writer: tifffile.TiffWriter, frame: Frame, is_contiguous: bool) -> None:
    pixels, encoding, has_mask = frame.pixels, frame.encoding, frame.encoding.get("has_mask", False)
    if frame.colours == "LAB":
        pixels = tiff_pixels.flip_lab_signs(pixels)
    if has_mask:
        pixels, mask = pixels[..., :-1], pixels[..., -1] >= frame.full_scale / 2
    if frame.is_bilevel or frame.max_value == 1:
        pixels = pixels > 0
    alpha = EXTRASAMPLE.ASSOCALPHA if frame.is_premultiplied else EXTRASAMPLE.UNASSALPHA
    others = range(COLOUR_BANDS[frame.colours], pixels.shape[2])
    compression = encoding["compression"] if encoding.get("compression") in _LOSSLESS else COMPRESSION.ADOBE_DEFLATE
    has_predictor = encoding.get("predictor", 1) != 1 and compression != COMPRESSION.NONE
    options: dict[str, Any] = {
        "photometric": "miniswhite" if frame.is_inverted and frame.colours == "L" else _PHOTOMETRIC[frame.colours],
        "extrasamples": [alpha if band == frame.alpha_band else EXTRASAMPLE.UNSPECIFIED for band in others] or None,
        "compression": compression,
        "predictor": _PREDICTORS.get(pixels.dtype.kind) if has_predictor else None,
        "tile": tile[-2:] if (tile := encoding.get("tile")) and not (tile[-1] % 16 or tile[-2] % 16) else None,
        "iccprofile": frame.metadata.profile or None,
    }
    if frame.max_value and frame.max_value == 2**frame.bits - 1 and "compression" in encoding:
        # tifffile packs bits only where it does not compress.
        options |= {"bitspersample": frame.bits, "compression": None, "predictor": False, "tile": None}
    elif frame.max_value and frame.palette is None:
        pixels = np.rint(pixels * (np.iinfo(pixels.dtype).max / frame.max_value)).astype(pixels.dtype)
    if "colormap" in encoding:
        options |= {"photometric": "palette", "colormap": encoding["colormap"]}
    elif frame.palette is not None:
        options["colormap"] = np.zeros((3, 1 << 8 * pixels.itemsize), np.uint16)
        entries = frame.palette[:, :3].T.astype(np.uint16) * (257 if frame.palette.itemsize == 1 else 1)
        options["colormap"][:, : len(frame.palette)] = entries
    if pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    elif encoding.get("planarconfig") == tifffile.PLANARCONFIG.SEPARATE:
        pixels, options["planarconfig"] = np.moveaxis(pixels, 2, 0), "separate"
    else:
        options["planarconfig"] = "contig"
    writer.write(pixels, contiguous=is_contiguous, software=False, metadata=None, **options, **_tag_options(frame))
    if has_mask:
        writer.write(
            mask, photometric="mask", subfiletype=FILETYPE.MASK, compression="zlib", software=False, metadata=None
        )


def _tag_options(frame: Frame) -> dict[str, Any]:
    metadata, options = frame.metadata, dict[str, Any]()
    tags = metadata.tags
    if metadata.density and not (frame.encoding.get("compression") and _has_resolution(tags)):
        tags = tags | exif.resolution_tags(metadata.density)
    if _has_resolution(tags):
        x, y, unit = (exif.value_of(tags, code, 2) for code in exif.RESOLUTION)
        options["resolution"] = tuple((ratio.numerator, ratio.denominator) for ratio in (x, y))
        options["resolutionunit"] = unit if unit in (1, 2, 3) else 1
    entries: list[Any] = [_entry(code, *tag) for code, tag in tags.items() if code not in exif.RESOLUTION]
    if metadata.xmp:
        entries.append(_entry(Base.XMLPacket, TiffTags.BYTE, metadata.xmp))
    # By convention, IPTC is stored as a list of 4-byte integers.
    if records := np.frombuffer(metadata.iptc + bytes(-len(metadata.iptc) % 4), "<u4").tolist():
        entries.append(_entry(Base.IPTCNAA, TiffTags.LONG, tuple(records)))
    if frame.nodata is not None:
        entries.append(_entry(exif.GDAL_NODATA, TiffTags.ASCII, repr(frame.nodata).encode()))
    if metadata.resources:
        entries.append(_entry(Base.ImageResources, TiffTags.BYTE, iptc.as_resources(metadata)))
    imagej = frame.encoding.get("imagej", {}) | ({"Info": metadata.imagej_info} if metadata.imagej_info else {})
    if imagej and calibration.describes_layout(tags):
        entries += tifffile.imagej_metadata_tag(imagej, "<")
    # If the EXIF tags hold their own copy of a block, the later entry replaces it.
    return options | {"extratags": list({entry[0]: entry for entry in entries}.values())}


def _has_resolution(tags: Tags) -> bool:
    return all(exif.is_positive_ratio(tags, code) for code in exif.RESOLUTION[:2])


def _entry(code: int, kind: int, value: Any) -> tuple[int, int, int, Any, bool]:
    """Returns a tag in the form of tifffile's `extratags`, for this page only."""
    if code in exif.NESTED:
        return _PLACEHOLDERS[IFD(code)], TiffTags.LONG, 1, 0, True
    values: Any = value if isinstance(value, (tuple, bytes)) else (value,)
    count = len(values)
    if kind in (TiffTags.RATIONAL, TiffTags.SIGNED_RATIONAL):
        values = tuple(part for ratio in values for part in (ratio.numerator, ratio.denominator))
    return code, kind, count, values[0] if len(values) == 1 and isinstance(values, tuple) else values, True


def _add_nested(file: io.BytesIO, frames: list[Frame]) -> None:
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = [page for page in tiff.pages if not page.aspage().is_mask]
        header = file.getvalue()[: 16 if tiff.is_bigtiff else 8]
    for page, frame in zip(pages, frames, strict=True):
        for code, placeholder in _PLACEHOLDERS.items():
            if placeholder in page.tags:
                offset = file.seek(0, io.SEEK_END)
                offset += file.write(bytes(offset % 2))
                file.write(exif.serialised(frame.metadata.tags[code].value, header, offset, code))
                file.seek(page.tags[placeholder].offset)
                entry = "<HHQQ" if tiff.is_bigtiff else "<HHII"
                file.write(struct.pack(entry, code, TiffTags.LONG8 if tiff.is_bigtiff else TiffTags.LONG, 1, offset))
