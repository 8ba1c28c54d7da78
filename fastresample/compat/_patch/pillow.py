"""Patches Pillow's `Image.resize` and `Image.transform`, and so `thumbnail`, `rotate` and whatever else calls them."""

import operator
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import PIL
from PIL import Image

from ..._arrays.pillow import PillowImage, pixels
from ..._kinds.plain import compute
from ..._ops.warp.maps import Matrix
from ..._ops.warp.operation import Warp
from ..._ops.warp.sampling import FILTERS, Filter
from .. import pillow as ours
from ..cv2 import _stays_within
from .attributes import intercept

# Every version of Pillow agrees with us in these modes.
_MODES = frozenset(("1", "P", "L", "LA", "La", "RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "LAB", "HSV", "I", "F"))
# Some versions before 13 order the passes differently when height / width exceeds this.
_MAX_ASPECT = 100
# Pillow is quicker below these: a filter's source and result together, a nearest's result, and a transform's result.
_MIN_PIXELS, _MIN_NEAREST_PIXELS, _MIN_WARP_PIXELS = 180 * 180, 512 * 512, 160 * 160
# Modes with alpha are left out, since dividing by it would magnify a difference of 1.
_WARPED_MODES = frozenset(("L", "RGB", "CMYK", "YCbCr", "F"))
# The keys are the values of `Image.Resampling`. Pillow's nearest is as quick as ours.
_WARP_FILTERS = {2: FILTERS["linear"], 3: Filter("cubic", 4, -1.0)}


@contextmanager
def installed() -> Iterator[None]:
    with ExitStack() as stack:
        if like := next(filter(_agrees, ("pillow", "pillow-12.1")), None):
            stack.enter_context(intercept(Image.Image, "resize", partial(_resize, like)))
            if all(map(_transform_agrees, _WARP_FILTERS)):
                stack.enter_context(intercept(Image.Image, "transform", _transform))
        else:
            warnings.warn(f"Pillow {PIL.__version__} has numbers of its own, so it is left as it is", stacklevel=6)
        yield


def _agrees(like: str) -> bool:
    """Versions differ in the order of their passes and in how they reduce, and Pillow-SIMD in its weights."""
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 70, 3), np.uint8))
    trials: list[Any] = [(size, method, None, None) for size in ((61, 17), (19, 83), (101, 97)) for method in range(6)]
    trials += [(size, Image.Resampling.BOX, None, 1) for size in ((23, 30), (35, 30), (10, 15))]
    return all(image.resize(*trial) == ours._resize_like(like, image, *trial) for trial in trials)


def _resize(
    like: str,
    self: Image.Image,
    size: Sequence[int],
    resample: Any = None,
    box: Any = None,
    reducing_gap: float | None = None,
) -> Image.Image | None:
    if resample == 0 or self.mode in ("1", "P"):
        if 1.0 * size[0] * size[1] < _MIN_NEAREST_PIXELS:
            return None
    elif 1.0 * size[0] * size[1] + self.width * self.height < _MIN_PIXELS:
        return None
    # Loading a file can change its mode and size.
    self.load()
    is_current = like == "pillow"
    if self.mode not in _MODES and not (is_current and self.mode in ("I;16", "I;16L")):
        return None
    if reducing_gap is not None and (self.mode.startswith("I") or (self.mode.endswith("A") and not is_current)):
        return None
    if self.height > _MAX_ASPECT * self.width and not is_current:
        return None
    return ours._resize_like(like, self, size, resample, box, reducing_gap)


def _transform_agrees(resample: int) -> bool:
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 70), np.uint8))
    trial: Any = (160, 160), Image.Transform.AFFINE, (0.7131, 0.2, -9, -0.2, 0.8137, 3), resample
    result = _transform(image, *trial)
    return result is not None and np.abs(pixels(result).astype(int) - pixels(image.transform(*trial))).max() <= 1


def _transform(
    self: Image.Image, size: Any, method: Any, data: Any = None, resample: Any = 0, fill: Any = 1, fillcolor: Any = None
) -> Image.Image | None:
    if resample not in _WARP_FILTERS or not isinstance(size, (tuple, list)):
        return None
    width, height = map(operator.index, size)
    if width * height < _MIN_WARP_PIXELS or method not in (Image.Transform.AFFINE, Image.Transform.PERSPECTIVE):
        return None
    matrix = _index_matrix(*data[:8]) if method == Image.Transform.PERSPECTIVE else _index_matrix(*data[:6], 0, 0)
    self.load()
    if self.mode not in _WARPED_MODES or not _stays_within(2**20, matrix, (height, width)):
        return None
    if _samples_an_edge(matrix, (self.height, self.width), (height, width)):
        return None
    colour = PillowImage(Image.new(self.mode, (1, 1), 0 if fillcolor is None else fillcolor), padded=True)
    x, levels = PillowImage(self, padded=True), tuple(colour.view(None).ravel().tolist())
    options = Warp((height, width), "HWC"[: len(x.shape)], "edge", levels, method=tuple(_WARP_FILTERS[resample]))
    options = options._replace(antialias=False, beyond="half", has_horizon=False)
    result: Image.Image = compute(options, x, (np.array(matrix),), None, None, None)
    return result


def _index_matrix(*coefficients: Any) -> Matrix:
    """Pillow's coefficients map ``(x, y)`` with pixel centres at halves. Ours map ``(row, column)`` indices."""
    a, b, c, d, e, f, g, h = map(float, coefficients)
    rows = [e - h / 2, d - g / 2, f - 0.5], [b - h / 2, a - g / 2, c - 0.5], [h, g, 1]
    return [[by_row, by_column, shift + (by_row + by_column) / 2] for by_row, by_column, shift in rows]


def _samples_an_edge(matrix: Matrix, lengths: tuple[int, int], size: tuple[int, int]) -> bool:
    """Whether a position may be on the source's outline, where rounding would choose between a pixel and the fill."""
    divisor = matrix[2]
    margin = 2e-6 * (abs(divisor[0]) * size[0] + abs(divisor[1]) * size[1] + abs(divisor[2]))
    for row, edge in ((0, -0.5), (0, lengths[0] - 0.5), (1, -0.5), (1, lengths[1] - 0.5)):
        # The edge is the line a * row + b * column + c = 0 in the result. This finds its distance from whole indices.
        a, b, c = (value - edge * weight for value, weight in zip(matrix[row], divisor, strict=True))
        a, b, count = (a, b, size[0]) if abs(a) < abs(b) else (b, a, size[1])
        if abs(b) < margin or ((np.arange(count) * a + (c + margin)) % abs(b)).min() <= 2 * margin:
            return True
    return False
