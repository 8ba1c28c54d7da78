"""Resizes one file into another."""

import math
import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._api.resize import resize
from .._core.frozen import freeze
from .._core.source import Source
from .._ops.resize.options import Resize
from .._preprocess.decode.jpeg import reduction_for
from .._preprocess.decode.raster import check_size
from .arguments import in_command_terms, resize_options
from .files.accounting import first_lost_part
from .files.allowed import safe_encoding
from .files.atomic import check_writable, write_atomically
from .files.calibration import Geometry
from .files.colour import has_srgb_curve
from .files.fitting import expanded
from .files.formats import Format, format_of
from .files.metadata import after_resize, filtered
from .files.picture import Frame, Picture
from .files.reading import read, upright
from .files.writing import encode

_Keywords = dict[str, Any]


def convert(source: Path, target: Path, arguments: Namespace, threads: int | None) -> list[str] | None:
    """Returns a note for each thing that is lost, or None if an in-place resize would change nothing."""
    if (file_format := format_of(target.suffix)) is None:
        advice = "use one such as .png" if Path(arguments.output) == target else "add --format png"
        raise ValueError(f"{target} has no suffix of a format that can be written: {advice}")
    check_writable(target, arguments.overwrite)
    picture = read(source, _may_reduce(arguments))
    is_in_place = target.exists() and os.path.samefile(source, target)
    level = arguments.metadata or ("all" if is_in_place else "safe")
    frames = [upright(frame) for frame in picture.frames]
    extents = [_extent(frame, arguments) for frame in frames]
    is_tiff = picture.format == "TIFF"
    geometries = [_geometry(frame, extent, arguments, is_tiff) for frame, extent in zip(frames, extents, strict=True)]
    keeps_size = all(geometry.size == geometry.old_size and not geometry.is_cropped for geometry in geometries)
    if is_in_place and keeps_size and level == "all" and arguments.quality is None:
        return None
    pixels = [math.prod(geometry.size) for geometry in geometries]
    nbytes = sum(count * frame.pixels[0, 0].nbytes for count, frame in zip(pixels, frames, strict=True))
    check_size(sum(pixels), nbytes, "the result")

    notes: list[str] = []
    for index, (frame, extent, geometry) in enumerate(zip(frames, extents, geometries, strict=True)):
        if index == 0 or picture.frames[index].metadata is not picture.frames[index - 1].metadata:
            metadata = after_resize(filtered(frame.metadata, level), geometry, notes)
            notes += metadata.warnings
        if frame.lazy_jpeg:
            frame, extent = _decoded(frame, picture.frames[index].orientation, extent, geometry)
        with in_command_terms():
            frame = _resized(frame, arguments, extent | {"threads": threads})
        encoding = frame.encoding if level == "all" else safe_encoding(frame.encoding)
        frames[index] = replace(frame, metadata=metadata, encoding=encoding)
    content = encode(replace(picture, frames=frames), file_format, arguments.quality, notes)
    notes = list(dict.fromkeys(picture.losses + notes))
    if is_in_place:
        _check_replacement(target, picture, file_format, notes, keeps_metadata=level == "all")
    write_atomically(content, target, arguments.overwrite)
    return notes


def _may_reduce(arguments: Namespace) -> bool:
    """A reduced decode averages sRGB values in blocks, which these options rule out."""
    is_ruled_out = arguments.like or arguments.linear_light or arguments.align_corners or arguments.antialias is False
    return not (arguments.full_decode or is_ruled_out or _is_nearest(arguments))


def _decoded(frame: Frame, orientation: int, extent: _Keywords, geometry: Geometry) -> tuple[Frame, _Keywords]:
    """Decodes a lazy JPEG upright, at the smallest scale that will do. Also returns `extent` for that scale."""
    assert frame.lazy_jpeg
    size = extent.get("size", geometry.size)
    pixels, box = frame.lazy_jpeg.decode(orientation, reduction_for(frame.size, size))
    return replace(frame, pixels=pixels, lazy_jpeg=None), {"size": size, "box": box, "window": extent.get("window")}


def _check_replacement(path: Path, picture: Picture, target: Format, notes: list[str], keeps_metadata: bool) -> None:
    if picture.format != target.name and {picture.format, target.name} != {"JPEG", "MPO"}:
        reason = f"it is a {picture.format} file, but its suffix says {target}"
    elif path.is_symlink() or path.stat().st_nlink > 1:
        reason = "replacing it would break a link"
    elif notes:
        reason = f"replacing it would lose something ({'; '.join(notes[:3])})"
    elif lost := first_lost_part(path, picture, keeps_metadata):
        reason = f"replacing it would lose {lost}"
    else:
        return
    raise ValueError(f"it is left as it is, since {reason}: choose another -o")


def _extent(frame: Frame, arguments: Namespace) -> _Keywords:
    """Returns the `size`, `scale` and `window` keywords for `resize`."""
    max_scale = 1 if arguments.no_enlarge else math.inf
    if arguments.scale is not None:
        return {"scale": min(arguments.scale, max_scale)}
    if None not in arguments.size and not (arguments.fit or arguments.cover):
        limits = [length * max_scale for length in frame.size]
        return {"size": list(map(min, arguments.size, limits))}
    ratios = [wanted / length for wanted, length in zip(arguments.size, frame.size, strict=True) if wanted]
    ratio = min(max(ratios) if arguments.cover else min(ratios), max_scale)
    size = [max(round(length * ratio), 1) for length in frame.size]
    if not arguments.cover:
        return {"size": size}
    sides = [(whole, min(kept, whole)) for whole, kept in zip(size, arguments.size, strict=True)]
    return {"size": size, "window": [slice((whole - kept) // 2, (whole + kept) // 2) for whole, kept in sides]}


def _geometry(frame: Frame, extent: _Keywords, arguments: Namespace, is_tiff: bool) -> Geometry:
    options = {name: freeze(value) for name, value in ({"size": None} | extent | resize_options(arguments)).items()}
    with in_command_terms():
        request = Resize(**options).resolve(Source(frame.size, frame.pixels.dtype.name, frame.pixels.itemsize, (0, 1)))
    _, origins, steps = zip(*request.grid(), strict=True)
    height, width = request.shape
    is_cropped = any(axis.stop - axis.start < axis.m for axis in request.axes)
    adds_bands = frame.palette is not None and not _is_nearest(arguments)
    return Geometry(frame.size, (height, width), steps, origins, is_cropped, adds_bands, is_tiff)


def _is_nearest(arguments: Namespace) -> bool:
    return bool(arguments.method.lower().startswith("nearest"))


def _resized(frame: Frame, arguments: Namespace, options: _Keywords) -> Frame:
    options = options | resize_options(arguments) | {"axes": "HWC"}
    if _is_nearest(arguments):
        return replace(frame, pixels=resize(frame.pixels, **options))
    frame = expanded(frame)
    pixels, band = frame.pixels, frame.alpha_band
    is_straight = band is not None and not frame.is_premultiplied
    if frame.nodata is not None and (arguments.like or arguments.linear_light):
        option = "--like" if arguments.like else "--linear-light"
        raise ValueError(f"{option} would mix in its missing value, {frame.nodata:g}: leave the option out")
    if frame.nodata is not None and band is not None:
        return _resized_where_valid(frame, band, arguments, options)
    if frame.nodata is not None or (pixels.dtype.kind == "f" and not arguments.like and np.isnan(pixels).any()):
        options["nodata"] = math.nan if frame.nodata is None else frame.nodata
    elif is_straight and (not arguments.like or (arguments.like.startswith("pillow") and pixels.itemsize == 1)):
        options["alpha"] = "straight"
    if arguments.linear_light:
        _check_is_srgb(frame)
    # `resize` expects alpha in the last band.
    order = sorted(range(pixels.shape[2]), key=lambda other: other == band)
    is_moved = "alpha" in options and order[-1] != len(order) - 1
    result = _within_range(pixels[..., order] if is_moved else pixels, frame.max_value, options)
    return replace(frame, pixels=result[..., np.argsort(order)] if is_moved else result)


def _resized_where_valid(frame: Frame, band: int, arguments: Namespace, options: _Keywords) -> Frame:
    """Resizes a frame that has both alpha and nodata, by treating the nodata pixels as transparent."""
    is_missing = (frame.pixels == frame.nodata) | (frame.pixels != frame.pixels)
    pixels = np.where(np.delete(is_missing, band, 2).all(2, keepdims=True), 0, frame.pixels)
    result = _resized(replace(frame, pixels=pixels, nodata=None), arguments, options).pixels
    result[(result[..., band, None] == 0) & (np.arange(result.shape[2]) != band)] = frame.nodata
    return replace(frame, pixels=result)


def _within_range(pixels: NDArray[Any], max_value: int | None, options: _Keywords) -> NDArray[Any]:
    """Resizes and clips to `max_value`, since 10- and 12-bit samples do not fill their dtype."""
    result: NDArray[Any]
    if max_value and options["linear_light"]:
        result = np.rint(resize(pixels / np.float32(max_value), **options) * max_value)
    else:
        result = resize(pixels, **options)
    return np.asarray(result.clip(0, max_value), pixels.dtype) if max_value else result


def _check_is_srgb(frame: Frame) -> None:
    mode = frame.colours if frame.pixels.dtype.kind == "u" else frame.pixels.dtype.name
    if mode not in ("L", "RGB") or frame.other_bands or frame.is_inverted or frame.is_premultiplied:
        raise ValueError(f"--linear-light is for sRGB, and this {mode} image has other samples: leave the option out")
    if not has_srgb_curve(frame):
        raise ValueError("--linear-light is for sRGB, and this image has another tone curve: leave the option out")
