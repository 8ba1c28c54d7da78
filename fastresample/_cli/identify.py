"""``fastresample identify``."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .._api.identify import Match, identify
from .._api.resize import resize
from .._preprocess.decode.raster import high_bytes
from .files.atomic import check_writable, write_atomically
from .files.fitting import expanded, to_mode
from .files.formats import format_of
from .files.picture import Frame, Picture
from .files.reading import read, upright
from .files.writing import encode
from .printing import print_escaped, reason

# The smallest difference is bright blue, and the largest is yellow. Equal pixels are black.
_HEAT_MAP = {"black": (40, 70, 255), "mid": (255, 40, 40), "white": (255, 255, 120), "blackpoint": 1}


def run(arguments: Namespace) -> int:
    if arguments.diff:
        if arguments.diff.exists() and any(map(arguments.diff.samefile, (arguments.source, arguments.result))):
            raise ValueError(f"{arguments.diff} is one of the images to compare: give --diff another name")
        check_writable(arguments.diff, arguments.overwrite)
        if (file_format := format_of(arguments.diff.suffix)) is None:
            raise ValueError(f"{arguments.diff} has no suffix of a format that can be written: use one such as .png")
    source, result = _in_same_mode(_read(arguments.source), _read(arguments.result))
    print("{1}x{0} to {3}x{2}, {4}".format(*source.size, *result.size, source.mode))
    matches = _matches(source, result)
    # Some programs apply the EXIF orientation before they resize, and some do not.
    shown = upright(source)
    if shown is not source and (rotated := _matches(shown, result))[0].mean_error < matches[0].mean_error:
        source, matches = shown, rotated
        print("The source was first rotated upright, as its EXIF orientation says.")

    print(f"{'max error':>10}  {'mean error':>10}  options")
    for match in matches[: arguments.top]:
        options = ", ".join(f"{name}={value!r}" for name, value in match.options.items())
        print(f"{match.max_error:10.4g}  {match.mean_error:10.4g}  {options}")
    exact = sum(match.max_error == 0 for match in matches)
    if exact:
        print(f"{exact} of {len(matches)} calls {'matches' if exact == 1 else 'match'} exactly.")
    else:
        print(f"None of {len(matches)} calls matches exactly. Lossy compression, a crop or sharpening would do that.")
    if arguments.diff:
        assert file_format is not None
        drawn = Picture("PNG", [_differences(source, result, matches[0])])
        write_atomically(encode(drawn, file_format, None, []), arguments.diff, arguments.overwrite)
        legend = f"black is equal, and blue to yellow is up to {matches[0].max_error:.4g}"
        print_escaped(f"Wrote {arguments.diff}: {legend}.", sys.stdout)
    return 0


def _read(path: Path) -> Frame:
    try:
        picture = read(path)
    except OSError as error:
        raise OSError(f"{path}: {reason(error)}") from None
    others = [f"only the first of its {len(picture.frames)} frames is used"] * (len(picture.frames) > 1)
    for note in picture.losses + others:
        print_escaped(f"{path}: note: {note}", sys.stderr)
    frame = expanded(picture.frames[0])
    return to_mode(frame, frame.mode) if frame.is_inverted else frame


def _in_same_mode(source: Frame, result: Frame) -> tuple[Frame, Frame]:
    """Programs often convert an image as they load it, so the source is given the result's mode."""
    if source.bits == 16 and result.bits == 8 and source.pixels.shape[2] > 1:
        # Pillow and OpenCV both keep the high byte of 16-bit colour.
        source = replace(source, pixels=high_bytes(source.pixels))
    if (source.bits > 8) != (result.bits > 8):
        raise ValueError(f"the source has {source.bits} bits and the result {result.bits}: give both one bit depth")
    if source.mode != result.mode and result.colours not in ("L", "RGB"):
        raise ValueError(f"the source has mode {source.mode} and the result {result.mode}: give both one mode")
    return source if source.mode == result.mode else to_mode(source, result.mode), result


def _matches(source: Frame, result: Frame) -> list[Match]:
    return identify(_samples(source), _samples(result))


def _samples(frame: Frame) -> Any:
    """A frame with alpha becomes a Pillow image, whose mode tells `resize` about the alpha."""
    if frame.mode in ("LA", "RGBA") and frame.bits == 8 and not frame.other_bands:
        return Image.fromarray(np.ascontiguousarray(frame.pixels))
    return frame.pixels[..., 0] if frame.pixels.shape[2] == 1 else frame.pixels


def _differences(source: Frame, result: Frame, best: Match) -> Frame:
    options: dict[str, Any] = {"axes": (0, 1)} | best.options
    made = np.asarray(resize(_samples(source), result.size, **options), np.float64)
    errors = np.abs(np.atleast_3d(made) - result.pixels).max(axis=2)
    levels = np.ceil(np.nan_to_num(errors / (best.max_error or 1)) * 255).astype(np.uint8)
    heat = np.asarray(ImageOps.colorize(Image.fromarray(levels), **_HEAT_MAP))  # type: ignore[arg-type]
    return Frame(heat * (levels > 0)[..., None], "RGB")
