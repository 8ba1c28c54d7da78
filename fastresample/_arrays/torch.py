# cython: annotation_typing=False
"""The memory of torch tensors on any device, quantized ones included. Autograd is in `_kinds/torch`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch._C import _are_functorch_transforms_active, _dispatch_isTensorSubclassLike, _is_tracing

from .._core import layout as layouts
from .._core.autograd import needs_derivative
from .._core.dtypes import INTEGERS
from .._core.layout import subarray
from .._core.operation import Region
from ..plan import Data, DeviceArray
from . import huge_pages
from .base import Array
from .channels_last import is_channels_last
from .ndarray import array_at

_QUANTIZED = {torch.qint8: torch.int8, torch.quint8: torch.uint8, torch.qint32: torch.int32}
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_NUMPY_TYPES = {*INTEGERS, "float16", "float32", "float64", "complex64", "complex128", "bool"}


class TorchTensor(Array):
    def __init__(self, value: torch.Tensor) -> None:
        check_dense(value)
        if value.is_quantized:
            if value.dtype not in _QUANTIZED or value.qscheme() != torch.per_tensor_affine:
                raise TypeError(f"x is {value.dtype}, {value.qscheme()}: use qint8, quint8 or qint32, per tensor")
            self.quantization = value.q_scale(), value.q_zero_point()
        # These bits change the values without changing the memory.
        memory = value.resolve_conj().resolve_neg() if value.is_neg() or value.is_conj() else value
        self._describe(value, memory, tuple(value.shape), memory.stride(), _traits(value.dtype, value.device))

    def _describe(self, value: Any, memory: Any, shape: Any, steps: Any, traits: _Traits) -> None:
        self.value, self._memory, self.shape, self.layout = value, memory, shape, (shape, steps, traits)
        self.dtype, self.item_size, self.device = traits.name, traits.size, traits.place
        self._steps, self._traits = steps, traits
        self.ordinal, self.strides = traits.ordinal, tuple([step * traits.size for step in steps])

    def view(self, region: Region) -> Data:
        memory = self._memory
        # A fake tensor warns when it is asked for its address. The other wrapper subclasses raise an error.
        address = memory.data_ptr() if type(memory) is torch.Tensor or not hasattr(memory, "fake_mode") else 0
        if not address and 0 not in self.shape:
            raise ValueError(
                f"a {type(self.value).__name__} on {self.device} has no memory: give one that holds values"
            )
        if self.device == "cpu":
            # `Tensor.numpy` refuses bfloat16 and quantized types, and forbids any later `resize_`.
            array = array_at(address, self.shape, self.strides, self._traits.storage, memory)
            return array if region is None else array[region]
        # torch.cuda.current_stream takes longer than a launch.
        stream = torch._C._cuda_getCurrentRawStream(self.ordinal) if self.device in ("cuda", "rocm") else 0
        data = DeviceArray(address, self.shape, self.strides, self.item_size, self.ordinal, stream)
        return subarray(data, region)

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> TorchTensor:
        """A new tensor on this tensor's device, with the same scale and zero point."""
        traits = self._traits
        steps = layouts.dense_strides(shape, result_order(self.shape, self._steps, shape), 1)
        traits = traits if dtype == self.dtype else _traits(getattr(torch, dtype), traits.device)
        result = TorchTensor.__new__(TorchTensor)
        try:
            if self.quantization is None or dtype != self.dtype:
                value = torch.empty_strided(shape, steps, dtype=traits.dtype, device=traits.device)
            else:
                value = torch.empty_quantized(shape, self.value).as_strided(shape, steps)
                result.quantization = self.quantization
        except RuntimeError as error:
            # On an accelerator, callers already catch torch.OutOfMemoryError.
            if self.device != "cpu":
                raise
            raise MemoryError(f"a result of shape {shape} does not fit in memory: ask for a smaller size") from error
        if type(value) is torch.Tensor and value.nbytes >= huge_pages.MIN_BYTES and self.device == "cpu":
            huge_pages.request(value.data_ptr(), value.nbytes)
        result._describe(value, value, shape, steps, traits)
        return result

    def check_as_out(self, x: Array, shape: tuple[int, ...], dtype: str) -> None:
        super().check_as_out(x, shape, dtype)
        if needs_derivative(self.value):
            raise ValueError("out requires a gradient, but out= has none: drop out=, or pass out.detach()")
        if self._memory is not self.value:
            raise ValueError("out is a conjugated or negated view: give an ordinary tensor")
        if not self.value.is_inference():
            # Autograd must learn that a tensor which it saved is about to be overwritten.
            torch.autograd.graph.increment_version(self.value)
        elif not torch.is_inference_mode_enabled():
            raise ValueError("out was made in inference mode, so it is read-only outside it: give out.clone()")


def check_dense(x: torch.Tensor) -> None:
    if x.is_nested:
        raise TypeError("x is a nested tensor: resize each tensor of x.unbind()")
    if x.layout is not torch.strided:
        raise TypeError(f"x has layout {x.layout}: give a dense tensor, such as x.to_dense()")


def is_plain(x: torch.Tensor) -> bool:
    """Whether `x` is an ordinary tensor, and no subclass, mode, transform or tracer needs to see the call."""
    return type(x) in _PLAIN_TYPES and not (
        _dispatch_isTensorSubclassLike(x) or _is_tracing() or _are_functorch_transforms_active()
    )


class _Traits:
    """The properties of a dtype on a device. Each pair has one instance, so cache keys compare it by identity."""

    def __init__(self, dtype: torch.dtype, device: torch.device) -> None:
        stored = _QUANTIZED.get(dtype, dtype)
        self.dtype, self.name, self.size = dtype, str(stored).removeprefix("torch."), stored.itemsize
        #: The nearest NumPy type.
        self.storage = np.dtype(self.name if self.name in _NUMPY_TYPES else f"u{self.size}")
        # torch calls AMD's GPUs "cuda" too.
        self.place = "rocm" if device.type == "cuda" and torch.version.hip else device.type
        self.device, self.ordinal = device, device.index or 0


_traits = cache(_Traits)


def result_order(shape: Sequence[int], strides: Sequence[int], result: Sequence[int]) -> tuple[int, ...]:
    """The axes of this tensor's results as they lie in memory, outermost first."""
    if len(result) == len(shape) > 3 and strides[1] <= strides[-1] and is_channels_last(shape, strides):
        return (0, *range(2, len(shape)), 1)
    return layouts.with_stack_axis(layouts.memory_order(shape, strides), result)
