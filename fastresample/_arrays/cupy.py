"""CuPy arrays."""

from __future__ import annotations

from typing import Any

import cupy  # type: ignore[import-not-found,import-untyped,unused-ignore]

from .._core.dtypes import name_of
from .._core.layout import memory_order, subarray, with_stack_axis
from .._core.operation import Region
from ..plan import DeviceArray
from .base import Array
from .numpy import numpy_type


class CupyArray(Array):
    def __init__(self, value: Any) -> None:
        if not value.dtype.isnative:
            raise TypeError(f"type {value.dtype.str} has swapped bytes, which a GPU cannot use: give a native type")
        self.value = value
        self.shape, self.strides, self.item_size = value.shape, value.strides, value.itemsize
        self.dtype = name_of(value.dtype)
        self.device, self.ordinal = "rocm" if cupy.cuda.runtime.is_hip else "cuda", value.device.id
        self.layout = (self.shape, self.strides, value.dtype, (self.device, self.ordinal))

    def view(self, region: Region) -> DeviceArray:
        # Each device has a current stream of its own.
        with cupy.cuda.Device(self.ordinal):
            stream = cupy.cuda.get_current_stream().ptr
        data = DeviceArray(self.value.data.ptr, self.shape, self.strides, self.item_size, self.ordinal, stream)
        return subarray(data, region)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> CupyArray:
        storage = (
            self.value.dtype if requested is None and dtype == self.dtype else numpy_type(requested or dtype, dtype)
        )
        order = with_stack_axis(memory_order(self.shape, self.strides), shape)
        with cupy.cuda.Device(self.ordinal):
            dense = cupy.empty([shape[axis] for axis in order], storage)
        return CupyArray(dense.transpose([order.index(axis) for axis in range(len(shape))]))
