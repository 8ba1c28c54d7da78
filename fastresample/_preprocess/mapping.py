"""Maps positions between the original images and the batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._kinds.apply import apply
from .._ops.argmax import ResizeArgmax
from .._ops.resize.options import Resize
from .geometry import Placement
from .views import Size, View

# This absorbs the rounding error in positions that should be integers.
_EPSILON = 1e-6


class _Affine(NamedTuple):
    """One axis of one image. Position ``p`` of the original is at ``p * scale + offset``."""

    length: int
    scale: float
    offset: float
    #: The interval of the original that is visible in the batch.
    start: float
    stop: float

    def to_batch(self, start: float, stop: float, resolution: float = 1) -> list[float]:
        return sorted((position * self.scale + self.offset) * resolution for position in (start, stop))


@dataclass(frozen=True, slots=True, eq=False)
class Geometry:
    """A point ``(y, x)`` of original ``i`` is at ``(y, x) * scale[i] + offset[i]`` in the batch.

    Attributes
    ----------
    scale, offset
        Shape ``(N, 2)``, vertical first. Pixel ``k`` reaches from ``k`` to ``k + 1``. A flipped
        image has a negative horizontal scale.
    mask
        Shape ``(N, height, width)``: true on the image and false on padding.
    """

    scale: NDArray[np.float64]
    offset: NDArray[np.float64]
    mask: NDArray[np.bool_]
    _affines: list[list[_Affine]] = field(repr=False)

    def restore(self, batch: Any, method: str = "linear", *, argmax: bool = False, fill: float = 0) -> list[Any]:
        """A model's ``(N, C, h, w)`` output, at any resolution, as a ``(C, height, width)`` array for each original.

        With `argmax` each is the ``(height, width)`` map of its best channel. What the model did not see gets `fill`.
        A masked `batch` gives masked arrays, and a tensor's gradient passes through.
        """
        is_tensor = _arrays.is_instance(batch, "torch", "Tensor")
        batch = batch if is_tensor else _with_mask(batch)
        if batch.ndim != 4 or len(batch) != len(self.mask) or 0 in batch.shape:
            raise ValueError(f"batch has shape {tuple(batch.shape)}: give (N, C, h, w), with N = {len(self.mask)}")
        resolutions = [n / m for n, m in zip(batch.shape[2:], self.mask.shape[1:], strict=True)]
        return [
            _restored(planes, affines, resolutions, method, argmax, fill)
            for planes, affines in zip(batch, self._affines, strict=True)
        ]


def describe(sizes: Sequence[Size], canvas: Size, placements: Sequence[Placement]) -> Geometry:
    affines = [
        [_affine(view, axis, sizes[view.image][axis], origin) for axis, origin in enumerate((top, left))]
        for view, _, top, left in placements
    ]
    mask = np.zeros((len(placements), *canvas), np.bool_)
    for plane, pair in zip(mask, affines, strict=True):
        plane[tuple(slice(*map(round, affine.to_batch(affine.start, affine.stop))) for affine in pair)] = True
    maps = np.array([[(affine.scale, affine.offset) for affine in pair] for pair in affines]).reshape(-1, 2, 2)
    return Geometry(maps[..., 0].copy(), maps[..., 1].copy(), mask, affines)


def _affine(view: View, axis: int, length: int, origin: int = 0) -> _Affine:
    before = _affine(view.source, axis, length) if isinstance(view.source, View) else _Affine(length, 1, 0, 0, length)
    axis_map = view.columns if axis else view.rows
    growth = axis_map.length / (axis_map.box.stop - axis_map.box.start)
    scale, cut = before.scale * growth, (axis_map.box.start - before.offset) * growth + axis_map.window.start
    start, stop = cut / scale, (cut + axis_map.visible) / scale
    start, stop = max(start, before.start), min(stop, before.stop)
    if axis and view.flipped:
        return _Affine(length, -scale, origin + axis_map.content.stop + cut, start, stop)
    return _Affine(length, scale, origin + axis_map.content.start - cut, start, stop)


def _with_mask(batch: Any) -> Any:
    """Converts `batch` to an array. NumPy alone would drop the masks of a list's items, and of a dask array."""
    if isinstance(batch, (list, tuple)) and batch and not np.isscalar(batch[0]):
        items = list(map(_with_mask, batch))
        return np.ma.stack(items) if any(map(np.ma.isMaskedArray, items)) else np.stack(items)
    return np.asanyarray(batch.compute() if _arrays.is_instance(batch, "dask.array", "Array") else batch)


def _restored(
    planes: Any, affines: list[_Affine], resolutions: list[float], method: str, argmax: bool, fill: float
) -> Any:
    seen, reads, box = zip(*map(_span, affines, resolutions), strict=True)
    size, part = tuple(span.stop - span.start for span in seen), planes[:, reads[0], reads[1]]
    if affines[1].scale < 0:
        part = part[..., ::-1] if isinstance(part, np.ndarray) else part.flip(-1)
    if 0 in size:
        size, box = (1, 1), None
    # The type must hold the fill too. It is never uint16, which few of torch's operations support.
    is_small = argmax and len(planes) <= 256 and 0 <= int(fill) <= 255
    dtype, is_masked = "uint8" if is_small else "int64", _arrays.is_instance(part, "numpy.ma", "MaskedArray")
    if argmax and not is_masked:
        result = apply(
            ResizeArgmax(size, method, axes="CHW", box=box, dtype=dtype, border="edge"), part, (), None, None, None
        )
    else:
        result = apply(Resize(size, method, axes="CHW", box=box, border="edge"), part, (), None, None, None)
        if argmax:
            result = np.ma.masked_array(result.argmax(0).astype(dtype), np.ma.getmaskarray(result).all(0))
    shape = (*result.shape[:-2], affines[0].length, affines[1].length)
    if all(span == slice(0, affine.length) for span, affine in zip(seen, affines, strict=True)):
        return result
    whole = np.full(shape, fill, result.dtype) if isinstance(result, np.ndarray) else result.new_full(shape, fill)
    whole = np.ma.masked_array(whole, fill_value=result.fill_value) if is_masked else whole
    whole[..., seen[0], seen[1]] = result
    return whole


def _span(affine: _Affine, resolution: float) -> tuple[slice, slice, tuple[float, float]]:
    """Returns the original's pixels whose centres are visible, the samples that are not padding, and their box."""
    seen = slice(math.ceil(affine.start - 0.5 - _EPSILON), math.floor(affine.stop + 0.5 + _EPSILON))
    low, high = affine.to_batch(affine.start, affine.stop, resolution)
    reads = slice(math.floor(low + _EPSILON), math.ceil(high - _EPSILON))
    low, high = affine.to_batch(seen.start, seen.stop, resolution)
    box = (reads.stop - high, reads.stop - low) if affine.scale < 0 else (low - reads.start, high - reads.start)
    return seen, reads, box
