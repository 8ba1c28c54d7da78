"""Resizes of uint8 images whose results are not rounded."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..._arrays.ndarray import NumpyArray
from ..._core.operation import Part, WholeTask
from ..._core.source import Source
from ..._ops.resize.options import Resize
from ..._run.executor import run
from ...plan import Resample
from ..padding import Padded


def as_floats(options: Resize, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """What the convention gives for the same values in float32."""
    if pixels.shape[:2] == options.size or str(options.method).startswith("nearest"):
        return run(options, NumpyArray(pixels), None, threads, None).astype(np.float32)
    return run(_AsFloats(options), NumpyArray(pixels), None, threads, None)


def smoothed_and_zoomed(resize: Resize | Padded, pixels: NDArray[np.uint8], threads: int | None) -> Any:
    """As scikit-image resizes. Owlv2 is linear whatever its filter, and takes nearest to mean no blur."""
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
            # Reading converts, so the source needs no copy.
            return region, replace(cast(Resample, widening), source_dtype="uint8")

        return WholeTask(resize.shape, resize.dtype, plan)
