"""Pillow's `Image.resize`, as a function of the image."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from .._api.resize import resize as _resize
from .._arrays.pillow import PillowImage, blank_like
from .._arrays.pillow_memory import VERSION
from .._tables.filters import RADII
from ._reduce import reduce

__all__ = ["resize"]

#: A (start, stop) pair for the rows, and one for the columns.
_Spans = tuple[tuple[float, float], ...]

# The keys are the values of `Image.Resampling`.
_METHODS = {
    None: "cubic",
    0: "nearest",
    1: "lanczos3",
    2: "linear",
    3: "cubic",
    4: "box",
    5: "hamming",
    6: "mks2013",
    7: "mks2021",
}
_ALWAYS_NEAREST = ("1", "P", "PA") if VERSION >= (13, 1) else ("1", "P")
_PREMULTIPLIED = {"LA": "La", "RGBA": "RGBa"}


def resize(
    image: Image.Image,
    size: Sequence[int],
    resample: int | None = None,
    box: Sequence[float] | None = None,
    reducing_gap: float | None = None,
) -> Image.Image:
    """What ``image.resize(size, resample, box, reducing_gap)`` gives in Pillow 13.

    Parameters
    ----------
    size
        ``(width, height)``.
    resample
        One of `PIL.Image.Resampling`: by default ``BICUBIC``, and always ``NEAREST`` where Pillow always uses it.
    box
        The part of the image to resize: ``(left, top, right, bottom)``.
    reducing_gap
        First average whole blocks of pixels, leaving the filter at least this factor to shrink by.

    Examples
    --------
    >>> from PIL import Image
    >>> resize(Image.new("RGB", (640, 480)), (320, 200), Image.Resampling.LANCZOS).size
    (320, 200)
    """
    return _resize_like("pillow", image, size, resample, box, reducing_gap)


def _resize_like(
    like: str, image: Image.Image, size: Any, resample: int | None, box: Any, reducing_gap: float | None
) -> Image.Image:
    try:
        method = _METHODS[resample]
    except (KeyError, TypeError):
        raise ValueError(f"resample={resample!r} is not known: use one of PIL.Image.Resampling") from None
    if reducing_gap is not None and not reducing_gap >= 1:
        raise ValueError(f"reducing_gap={reducing_gap!r} must be 1.0 or greater, or None")
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size={size!r} must be two integers, (width, height)") from None
    if not isinstance(image, Image.Image):
        raise TypeError(f"image is a {type(image).__name__}: give a Pillow image, or use fastresample.resize")
    image.load()
    spans = None if box is None else _spans(box, image.size)
    if spans is None and (width, height) == image.size:
        return image.copy()
    if width < 1 or height < 1:
        raise ValueError(f"size={size!r}: height and width must be > 0")
    if 0 in image.size:
        return blank_like(image, image.mode, (width, height))
    if reducing_gap is not None and method != "nearest" and image.mode not in _ALWAYS_NEAREST:
        whole = spans or ((0, image.height), (0, image.width))
        steps = [(stop - start) / length for (start, stop), length in zip(whole, (height, width), strict=True)]
        blocks = [int(step / reducing_gap) or 1 for step in steps]
        if max(blocks) > 1:
            return _reduce_and_resize(like, image, (height, width), method, whole, blocks)
    result: Image.Image = _resize(image, (height, width), method, like=like, box=spans and _never_empty(spans))
    return result


def _spans(box: Any, size: tuple[int, int]) -> _Spans | None:
    """Returns `box` by axis, or None if it is the whole image. Pillow checks it in float32."""
    try:
        left, top, right, bottom = map(float, box)
    except (TypeError, ValueError):
        raise TypeError(f"box={box!r} must be sequence of length 4: (left, top, right, bottom)") from None
    if (left, top, right, bottom) == (0, 0, *size):
        return None
    with np.errstate(over="ignore"):
        x0, y0, x1, y1 = np.array((left, top, right, bottom), np.float32).tolist()
    if x0 < 0 or y0 < 0:
        raise ValueError(f"box={box!r}: its left and top can't be negative")
    if x1 > size[0] or y1 > size[1]:
        raise ValueError(f"box={box!r} can't exceed the image's size, {size}")
    if not (x0 <= x1 and y0 <= y1):
        raise ValueError(f"box={box!r} can't be empty: it needs left <= right and top <= bottom")
    return (min(top, size[1]), min(bottom, size[1])), (min(left, size[0]), min(right, size[0]))


def _never_empty(spans: _Spans) -> _Spans:
    """Pillow accepts a box of zero width. Widening it by one float64 step changes nothing in float32."""
    return tuple(
        [
            (start, stop) if start < stop else (math.nextafter(stop, 0), stop) if stop > 0 else (0, math.ulp(0))
            for start, stop in spans
        ]
    )


def _reduce_and_resize(
    like: str, image: Image.Image, size: tuple[int, int], method: str, spans: _Spans, blocks: list[int]
) -> Image.Image:
    if image.mode in _PREMULTIPLIED:
        premultiplied = image.convert(_PREMULTIPLIED[image.mode])
        return _reduce_and_resize(like, premultiplied, size, method, spans, blocks).convert(image.mode)
    source = PillowImage(image, padded=True)
    region, reduced_spans = [], []
    for (start, stop), n, m, block in zip(spans, source.shape, size, blocks, strict=False):
        # Only the part that the filter will read is reduced, so the blocks start at its corner.
        margin = (RADII[method] - 0.5) * ((stop - start) / m)
        low, high = max(0, int(start - margin)), min(n, math.ceil(stop + margin))
        if low >= high:
            raise ValueError(f"box can't be empty with reducing_gap, but it runs from {start} to {stop} on one axis")
        region.append(slice(low, high))
        reduced_spans.append(((start - low) / block, (stop - low) / block))
    reduced = reduce(source.view(tuple(region)), *blocks)
    result = source.empty((*size, *source.shape[2:]), source.dtype, None)
    box = _never_empty(tuple(reduced_spans))
    _resize(reduced, size, method, axes=(0, 1), like=like, box=box, out=result.view(None))
    return result.result()
