"""Checks a call's `crops`, `boxes` and `flips`, which say what part of which image each entry of the batch is."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.frozen import freeze
from .views import Size


class Parts(NamedTuple):
    """For each entry: the index of its image, its (top, left, height, width) or None, and whether it is mirrored."""

    images: list[int]
    crops: list[Any]
    flips: list[bool]


def select(sizes: Sequence[Size], crops: Any, boxes: Any, flips: Any) -> Parts:
    if crops is not None and boxes is not None:
        raise ValueError("crops= and boxes= were both given: give one")
    if boxes is not None:
        images, each = _from_boxes(boxes, sizes)
    elif crops is not None:
        images, each = _from_crops(crops, sizes)
    else:
        images, each = list(range(len(sizes))), [None] * len(sizes)
    return Parts(images, each, [False] * len(each) if flips is None else _each_flip(flips, len(each)))


def _from_boxes(boxes: Any, sizes: Sequence[Size]) -> tuple[list[int], list[Any]]:
    is_grouped = isinstance(boxes, (list, tuple)) and len(boxes) == len(sizes) and np.shape(boxes[0]) not in ((), (4,))
    if is_grouped or (getattr(boxes, "ndim", None) == 3 and len(boxes) == len(sizes)):
        groups = list(map(_corners, boxes))
        corners, images = np.concatenate(groups), np.repeat(range(len(sizes)), list(map(len, groups)))
    else:
        corners = _corners(boxes)
        corners = corners.repeat(len(sizes), 0) if np.ndim(boxes) == 1 else corners
        if len(sizes) not in (1, len(corners)):
            raise ValueError(
                f"{len(corners)} boxes cannot serve {len(sizes)} images: give each a box, or a list of them"
            )
        images = np.arange(len(corners)) % len(sizes)
    limits = np.array(sizes)[images]
    rounded = np.rint(corners[:, ::-1])
    stops, starts = rounded[:, :2].clip(0, limits), rounded[:, 2:].clip(0, limits)
    if not (is_valid := (starts < stops).all(1)).all():
        k = int(is_valid.argmin())
        raise ValueError(
            f"box {k}, {corners[k].tolist()}, has no pixel in an image {limits[k, 1]} wide and {limits[k, 0]} high: "
            "give x0, y0, x1, y1 in pixels, and leave out empty boxes"
        )
    return images.tolist(), np.hstack([starts, stops - starts]).astype(np.int64).tolist()


def _corners(boxes: Any) -> NDArray[np.float64]:
    # A detector's tensor may be on a GPU, and may require a gradient that rounding would drop anyway.
    try:
        corners = np.asarray(boxes.tolist() if hasattr(boxes, "detach") else boxes, np.float64)
    except (TypeError, ValueError):
        raise ValueError("boxes must be an (N, 4) array of x0, y0, x1, y1, or a list with one for each image") from None
    if corners.shape != (0,) and (corners.ndim not in (1, 2) or corners.shape[-1] != 4):
        raise ValueError(f"boxes has shape {corners.shape}: give (N, 4), as x0, y0, x1, y1, without scores or classes")
    return corners.reshape(-1, 4)


def _from_crops(crops: Any, sizes: Sequence[Size]) -> tuple[list[int], list[Any]]:
    each = crops.tolist() if hasattr(crops, "tolist") else freeze(crops)
    is_sequence = isinstance(each, (list, tuple))
    if is_sequence and len(each) == 4 and isinstance(each[0], (int, float)):
        each = (each,) * len(sizes)
    if not is_sequence or len(sizes) not in (1, len(each)):
        raise ValueError(f"crops must have (top, left, height, width), or None, for each of {len(sizes)} images")
    images = [0] * len(each) if len(sizes) == 1 else list(range(len(each)))
    return images, [None if crop is None else _checked(crop, *sizes[k]) for k, crop in zip(images, each, strict=True)]


def _checked(crop: Any, rows: int, columns: int) -> tuple[int, ...]:
    try:
        top, left, height, width = map(operator.index, crop)
    except (TypeError, ValueError):
        raise TypeError(f"crops has {crop!r}: give four integers, (top, left, height, width), or None") from None
    if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
        raise ValueError(
            f"crops has {tuple(crop)!r}, as (top, left, height, width), for an image {rows} high and {columns} wide: "
            "it must lie inside the image, and not be empty"
        )
    return top, left, height, width


def _each_flip(flips: Any, count: int) -> list[bool]:
    each = freeze(flips)
    if not isinstance(each, tuple):
        each = (each,) * count
    if len(each) != count or not all(flip in (None, False, True) for flip in each):
        raise ValueError(f"flips={flips!r} must have True or False for each of {count} images")
    return list(map(bool, each))
