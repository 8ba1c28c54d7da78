"""Patches `skimage.transform.resize` and `rescale`."""

import math
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

import numpy as np

from .. import skimage as ours
from .attributes import intercept_everywhere
from .ndimage import is_large_zoom, is_plain, screened


def installed() -> AbstractContextManager[None]:
    transform = import_module("skimage.transform")
    return intercept_everywhere(
        (transform, "resize", screened(ours.resize, _resize)), (transform, "rescale", screened(ours.rescale, _rescale))
    )


def _resize(image: Any, output_shape: Any, *rest: Any, **options: Any) -> bool:
    return is_plain(image) and _is_large(
        image, math.prod((*image.shape[len(output_shape) :], *output_shape)), *rest, **options
    )


def _rescale(image: Any, scale: Any, *rest: Any, channel_axis: Any = None, **options: Any) -> bool:
    rank = is_plain(image) and image.ndim - (channel_axis is not None)
    factor = scale**rank if isinstance(scale, (int, float, np.number)) else len(scale) and math.prod(scale)
    return rank > 0 and _is_large(image, image.size * factor, *rest, **options)


def _is_large(x: Any, outputs: float, order: Any = None, mode: Any = "reflect", *rest: Any, **options: Any) -> bool:
    anti_aliasing = rest[3] if len(rest) > 3 else options.get("anti_aliasing")
    blurs = order != 0 and outputs < x.size and (anti_aliasing is None or anti_aliasing)
    return is_large_zoom(x.size, outputs, blurs or (order or 0) > 1, mode in ("wrap", "constant"))
