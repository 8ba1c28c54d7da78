"""The resizes that only some processors need: of a padded image, and of uint8 to floats that are not rounded."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..._arrays.ndarray import NumpyArray
from ..._core.operation import Part, WholeTask
from ..._core.source import Source
from ..._ops.resize.options import Resize
from ..._ops.resize.request import Request
from ..._run.executor import run
from ..._tables import edits
from ...plan import Pass, Resample, Select, Taps
from ..views import Size, View, ViewAxisMap

# Padding can be far larger than the image, so only this many pixels of it are stored. That is enough for filters of up
# to this many taps to keep every product separate, as OpenCV's rounding needs.
_MARGIN = 8


class Padded(NamedTuple):
    """Resizes an image of `size` from its stored part, which starts at `origin`. The rest repeats that part's edge."""

    options: Resize
    size: Size
    origin: Size = (0, 0)
    dtype: str | None = None

    def resolve(self, source: Source) -> Request | WholeTask:
        whole = self.options.resolve(source.with_shape((*self.size, *source.shape[2:])))
        if source.shape[:2] == self.size:
            return whole
        return WholeTask(whole.shape, whole.dtype, lambda: self._on_part(*whole.plan(), source.shape))

    def _on_part(self, region: Any, plan: Any, source_shape: tuple[int, ...]) -> Part:
        for axis, origin in enumerate(self.origin):
            shift, length = (region[axis].start if region else 0) - origin, source_shape[axis]
            if not shift and length == plan.source_shape[axis]:
                continue
            copied = np.arange(plan.shape[axis], dtype=np.int32)
            if isinstance(plan, Select):
                plan.indices[axis] = (plan.indices.get(axis, copied) + shift).clip(0, length - 1)
                continue
            if all(step.axis != axis for step in plan.passes):
                plan.passes = (identity_pass(plan, axis), *plan.passes)
            for step in plan.passes:
                if step.axis == axis:
                    step.taps = _clamped(step.taps, shift, length)
        plan.source_shape = source_shape
        return None, plan


def trim_padding(options: Resize, source: View, rows: ViewAxisMap, columns: ViewAxisMap) -> tuple[Padded, View]:
    """Drops most of the padding of `source`. Returns the equivalent resize, and the smaller view that it reads."""
    (top, height), (left, width) = _stored(source.rows, rows.box), _stored(source.columns, columns.box)
    size = rows.box.stop - rows.box.start, columns.box.stop - columns.box.start
    origin = top - rows.box.start, left - columns.box.start
    return Padded(options, size, origin), source.crop_or_pad(top, left, (height, width))


def _stored(axis_map: ViewAxisMap, box: slice) -> tuple[int, int]:
    start = min(max(axis_map.content.start - _MARGIN, box.start), max(box.stop - _MARGIN, box.start))
    return start, min(max(axis_map.content.stop, start) + _MARGIN, box.stop) - start


def identity_pass(plan: Resample, axis: int) -> Pass:
    """Returns a pass that copies an axis unchanged."""
    weights = np.int32 if plan.working == "uint8" else plan.working
    return Pass(axis, edits.unit(np.arange(plan.shape[axis], dtype=np.int32), weights), plan.working)


def _clamped(taps: Taps, shift: int, length: int) -> Taps:
    """Moves the taps by `shift`. The weight of a tap outside `length` goes to the nearest sample inside."""
    first, count, weights = taps.first + shift, taps.count, taps.weights
    if weights.shape[1] <= _MARGIN:
        return Taps(first.clip(0, length - count), count, weights)
    positions = (first[:, None] + np.minimum(np.arange(weights.shape[1]), count[:, None] - 1)).clip(0, length - 1)
    first, count = positions[:, 0], positions[:, -1] - positions[:, 0] + 1
    sums = np.zeros((len(first), count.max()))
    np.add.at(sums, (np.arange(len(first))[:, None], positions - first[:, None]), weights)
    return Taps(first.astype(np.int32), count.astype(np.int32), sums.astype(weights.dtype))


def as_floats(options: Resize, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """Resizes uint8 pixels as the convention would resize the same values in float32."""
    if pixels.shape[:2] == options.size or str(options.method).startswith("nearest"):
        return run(options, NumpyArray(pixels), None, threads, None).astype(np.float32)
    return run(_AsFloats(options), NumpyArray(pixels), None, threads, None)


def smoothed_and_zoomed(resize: Resize | Padded, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """Resizes as scikit-image does. Owlv2 is always linear, and a nearest filter only turns its blur off."""
    padded = resize if isinstance(resize, Padded) else Padded(resize, pixels.shape[:2])
    options = padded.options
    blur = tuple(max(n / m - 1, 0) / 2 for n, m in zip(padded.size, options.size, strict=True))
    blur = (0, 0) if options.method == "nearest" else blur
    zoom = Resize(options.size, axes="HWC", antialias=False, window=options.window, border="reflect", blur=blur)
    padded = padded._replace(options=zoom._replace(dtype="float32"), dtype="float32")
    return run(padded, NumpyArray(pixels), None, threads, None)


class _AsFloats(NamedTuple):
    options: Resize
    dtype: str = "float32"

    def resolve(self, source: Source) -> WholeTask:
        resize = self.options.resolve(replace(source, dtype="float32", item_size=4))

        def plan() -> Part:
            region, widening = resize.plan()
            # The kernel converts as it reads, so the source needs no float copy.
            return region, replace(cast(Resample, widening), source_dtype="uint8")

        return WholeTask(resize.shape, resize.dtype, plan)
