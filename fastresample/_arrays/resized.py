"""An array that is another one resized. Only the region that a call reads is ever made."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.dtypes import ITEM_SIZES
from .._core.frozen import Span
from .._core.layout import dense_strides, device_region, memory_order
from .._core.operation import Region
from .._ops.resize.options import Resize
from .._run.executor import run
from ..plan import Data
from .base import Array
from .ndarray import NumpyArray


class ResizedArray(Array):
    in_memory = False

    def __init__(self, x: Array, options: Resize, threads: int | None, backend: str | None) -> None:
        request = options.resolve(x.describe())
        self.x, self.options, self.threads, self.backend = x, options, threads, backend
        self.shape, self.dtype, self.item_size = request.shape, request.dtype, ITEM_SIZES[request.dtype]
        self.device, self.ordinal, self.quantization = x.device, x.ordinal, x.quantization
        self.order = memory_order(x.shape, x.strides)
        self.strides, self.layout = dense_strides(self.shape, self.order, self.item_size), (x.layout, options)
        #: The resized axes, in the order of the options.
        self.axes = options.axes if isinstance(options.axes, tuple) else [axis.index for axis in request.axes]

    def view(self, region: Region) -> Data:
        region = region or tuple(slice(0, n) for n in self.shape)
        axes = [axis % len(region) for axis in self.axes]
        shape = [region[k].stop - region[k].start if k in axes else n for k, n in enumerate(self.shape)]
        if self.device == "cpu" and self.quantization is None:
            memory = np.empty([shape[k] for k in self.order], self.dtype).transpose(np.argsort(self.order))
            made: Any = NumpyArray(memory)
        else:
            made = self.empty(tuple(shape), self.dtype, self.options.dtype)
        window = tuple(Span(region[k].start, region[k].stop, None) for k in axes)
        run(self.options._replace(window=window), self.x, made, self.threads, self.backend)
        # A view of a device's memory does not keep it.
        self.value, data = made, made.view(None)
        part = tuple(slice(0, n) if k in axes else region[k] for k, n in enumerate(shape))
        return data[part] if isinstance(data, np.ndarray) else device_region(data, part)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> Array:
        return self.x.empty(shape, dtype, requested)
