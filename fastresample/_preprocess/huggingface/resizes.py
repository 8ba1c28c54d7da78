"""The resizes that only some processors need: of a padded image, and of uint8 to floats that are not rounded."""

from __future__ import annotations

import math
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

    options: Resize | _AsFloats
    size: Size
    origin: Size = (0, 0)
    dtype: str | None = None

    def resolve(self, source: Source) -> Request | WholeTask:
        whole = self.options.resolve(source.with_shape((*self.size, *source.shape[2:])))
        if source.shape[:2] == self.size:
            return whole
        return WholeTask(whole.shape, whole.dtype, lambda: self._on_part(whole.plan(), source.shape))

    def _on_part(self, whole: Any, source_shape: tuple[int, ...]) -> Part:
        region, plan = whole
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
    if taps.weights.shape[1] <= _MARGIN:
        return Taps((taps.first + shift).clip(0, length - taps.count), taps.count, taps.weights)
    return _merged((_positions(taps) + shift).clip(0, length - 1), taps.weights)


def _blurred(taps: Taps, shift: int, length: int, sigma: float) -> Taps:
    """Moves the taps by `shift`, and puts torchvision's Gaussian before them, which is mirrored at the ends."""
    offsets = np.arange(-math.ceil(3 * sigma), math.ceil(3 * sigma) + 1)
    gaussian = np.exp(-0.5 * (offsets / sigma) ** 2)
    positions = np.pad(np.arange(length), offsets[-1], "reflect")[
        _positions(taps)[..., None] + (shift + offsets[-1] + offsets)
    ]
    weights = (taps.weights[..., None] * (gaussian / gaussian.sum())).astype(taps.weights.dtype)
    return _merged(positions.reshape(len(positions), -1), weights.reshape(len(weights), -1))


def _positions(taps: Taps) -> NDArray[Any]:
    """Returns the sample under each weight. The zeros past an output's last tap stay on that tap."""
    return np.asarray(taps.first[:, None] + np.minimum(np.arange(taps.weights.shape[1]), taps.count[:, None] - 1))


def _merged(positions: NDArray[Any], weights: NDArray[Any]) -> Taps:
    """Returns the table in which each output's weights at the same position are added up."""
    first = positions.min(1)
    count = positions.max(1) - first + 1
    sums = np.zeros((len(first), count.max()))
    np.add.at(sums, (np.arange(len(first))[:, None], positions - first[:, None]), weights)
    return Taps(first.astype(np.int32), count.astype(np.int32), sums.astype(weights.dtype))


def as_floats(options: Resize, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """Resizes uint8 pixels as the convention would resize the same values in float32."""
    return run(_AsFloats(options), NumpyArray(pixels), None, threads, None)


def smoothed_and_zoomed(resize: Resize | Padded, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """Resizes as Owlv2 does, with a Gaussian and then linear interpolation, whatever the config's filter is."""
    padded = resize if isinstance(resize, Padded) else Padded(resize, pixels.shape[:2])
    options = cast(Resize, padded.options)
    sigmas = tuple(max(n / m - 1, 0) / 2 for n, m in zip(padded.size, options.size, strict=True))
    zoom: Resize | _AsFloats
    if str(options.like).lower() == "torch":
        # The torchvision backend blurs only if both axes shrink, and gives each axis the other's sigma.
        zoom = _AsFloats(options._replace(method="linear", antialias=False), sigmas[::-1] if all(sigmas) else ())
    else:
        # The Pillow backend follows scikit-image. A nearest filter turns its blur off.
        blur = (0, 0) if options.method == "nearest" else sigmas
        zoom = Resize(options.size, axes="HWC", antialias=False, window=options.window, border="reflect", blur=blur)
        zoom = zoom._replace(dtype="float32")
    return run(padded._replace(options=zoom, dtype="float32"), NumpyArray(pixels), None, threads, None)


class _AsFloats(NamedTuple):
    """Resizes uint8 pixels in float32. The kernel converts as it reads, so the source needs no float copy."""

    options: Resize
    #: If there are any, the rows and the columns are first blurred with these standard deviations.
    sigmas: tuple[float, ...] = ()
    dtype: str = "float32"

    def resolve(self, source: Source) -> WholeTask:
        resize = self.options.resolve(replace(source, dtype="float32", item_size=4))
        return WholeTask(resize.shape, resize.dtype, lambda: self._from_bytes(*resize.plan(), source.shape))

    def _from_bytes(self, region: Any, plan: Any, source_shape: tuple[int, ...]) -> Part:
        if isinstance(plan, Select):
            copies = [Pass(axis, edits.unit(index, "float32"), "float32") for axis, index in plan.indices.items()]
            plan = Resample(plan.source_shape, plan.shape, "float32", "float32", "float32", tuple(copies))
        plan.source_dtype = "uint8"
        if not self.sigmas:
            return region, plan
        for step in plan.passes:
            shift = region[step.axis].start if region else 0
            step.taps = _blurred(step.taps, shift, source_shape[step.axis], self.sigmas[step.axis])
        plan.source_shape = source_shape
        return None, plan
