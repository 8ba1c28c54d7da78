"""The adapter for `Quantized`, which wraps the adapter of its values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._core.operation import Region
from .._quantized import Quantized
from ..plan import Data
from .base import Array


class QuantizedArray(Array):
    def __init__(self, values: Array, value: Quantized) -> None:
        self.values, self.value = values, value
        self.shape, self.strides, self.item_size = values.shape, values.strides, values.item_size
        self.dtype, self.device, self.ordinal = values.dtype, values.device, values.ordinal
        self.writable, self.in_memory, self.lazy = values.writable, values.in_memory, values.lazy
        self.layout = (*values.layout, "quantized")
        self.quantization = value.scale, value.zero_point

    def view(self, region: Region) -> Data:
        return self.values.view(region)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> QuantizedArray:
        values = self.values.empty(shape, dtype, requested)
        return QuantizedArray(values, replace(self.value, values=values.value))

    def check_as_out(self, x: Array, shape: tuple[int, ...], dtype: str) -> None:
        super().check_as_out(x, shape, dtype)
        # Wrapping a list makes a copy, and the result would be lost with it.
        if self.values.value is not self.value.values:
            raise TypeError(f"out holds a {type(self.value.values).__name__}: give it a NumPy array or a tensor")
        self.values.check_as_out(x, shape, dtype)
