"""The memory of torch tensors on any device, quantized ones included. Autograd is in `fastresample._torch`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch._C._functorch import is_batchedtensor, is_legacy_batchedtensor
from torch.autograd import forward_ad

from .. import _layout
from .._calls import cached_call
from .._dtypes import INTEGERS
from .._operation import Operation, Region
from ..plan import Data, DeviceArray
from . import huge_pages
from .base import Array

_QUANTIZED = {torch.qint8: torch.int8, torch.quint8: torch.uint8, torch.qint32: torch.int32}
_NUMPY_TYPES = {*INTEGERS, "float16", "float32", "float64", "complex64", "complex128", "bool"}


class TorchTensor(Array):
    def __init__(self, value: torch.Tensor) -> None:
        check_dense(value)
        kind, device = value.dtype, value.device
        if value.is_quantized:
            if kind not in _QUANTIZED or value.qscheme() != torch.per_tensor_affine:
                raise TypeError(f"x is {kind}, {value.qscheme()}: use qint8, quint8 or qint32, per tensor")
            self.quantization = value.q_scale(), value.q_zero_point()
        self.value = value
        # These bits change the values without changing the memory.
        self._memory = value.resolve_conj().resolve_neg() if value.is_neg() or value.is_conj() else value
        self.dtype, self.item_size, _, self.device, self.ordinal = _traits(kind, device)
        self.shape, steps = tuple(value.shape), self._memory.stride()
        self.strides = tuple([step * self.item_size for step in steps])
        self.layout = (self.shape, steps, kind, device)

    def view(self, region: Region) -> Data:
        return _data(self._memory, self._address(), self.shape, self.strides, region)

    def _address(self) -> int:
        # Asking a fake tensor for its address warns, and the other wrappers raise.
        has_memory = type(self._memory) is torch.Tensor or not hasattr(self._memory, "fake_mode")
        address = self._memory.data_ptr() if has_memory else 0
        if not address and 0 not in self.shape:
            raise ValueError(
                f"a {type(self.value).__name__} on {self.device} has no memory: give one that holds values"
            )
        return address

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> TorchTensor:
        strides = _result_strides(self.shape, self.strides, shape)
        return TorchTensor(_allocate(self.value, shape, strides, dtype))

    def apply(self, operation: Operation, out: Any, threads: int | None, backend: str | None) -> Any:
        if needs_derivative(self.value):
            raise ValueError("x requires a gradient, but this call has none: pass x.detach()")
        return super().apply(operation, out, threads, backend)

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


def repeat(operation: tuple[Any, ...], x: torch.Tensor) -> torch.Tensor | None:
    """`operation` on an ordinary tensor if its job is cached, else None. On a small one this halves the time."""
    check_dense(x)
    shape, steps, kind = x.shape, x.stride(), x.dtype
    try:
        call = cached_call((operation, shape, steps, kind, x.device))
    except TypeError:
        return None
    if call is None or call.job is None or kind in _QUANTIZED or x.is_neg() or x.is_conj():
        return None
    if not (address := x.data_ptr()):
        return None
    size = kind.itemsize
    source = _data(x, address, shape, tuple([step * size for step in steps]), call.region)
    size = torch_type(call.dtype).itemsize
    result = _allocate(x, call.shape, [stride // size for stride in call.strides], call.dtype)
    call.job(source, _data(result, result.data_ptr(), call.shape, call.strides, None), None)
    return result


def _data(owner: torch.Tensor, address: int, shape: tuple[int, ...], strides: tuple[int, ...], region: Region) -> Data:
    _, size, typestr, device, ordinal = _traits(owner.dtype, owner.device)
    if device != "cpu":
        # torch.cuda.current_stream takes longer than a launch.
        stream = torch._C._cuda_getCurrentRawStream(ordinal) if device in ("cuda", "rocm") else 0
        data = DeviceArray(address, shape, strides, size, ordinal, stream)
        return data if region is None else _layout.device_region(data, region)
    # `Tensor.numpy` refuses bfloat16 and quantized types, and forbids any later `resize_`.
    if not address:
        return np.empty(shape, typestr)
    interface = {"data": (address, False), "shape": shape, "strides": strides, "typestr": typestr, "version": 3}
    array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    return array if region is None else array[region]


def _allocate(x: torch.Tensor, shape: tuple[int, ...], steps: Sequence[int], dtype: str) -> torch.Tensor:
    """A result for `x`: on its device, and with its scale and zero point."""
    try:
        if x.is_quantized:
            result = torch.empty_quantized(shape, x).as_strided(shape, steps)
        else:
            result = torch.empty_strided(shape, steps, dtype=torch_type(dtype), device=x.device)
    except RuntimeError as error:
        # On an accelerator, callers already catch torch.OutOfMemoryError.
        if not x.is_cpu:
            raise
        raise MemoryError(f"a result of shape {shape} does not fit in memory: ask for a smaller size") from error
    if type(result) is torch.Tensor and result.nbytes >= huge_pages.LEAST_BYTES and result.is_cpu:
        huge_pages.request(result.data_ptr(), result.nbytes)
    return result


def check_dense(x: torch.Tensor) -> None:
    if x.is_nested:
        raise TypeError("x is a nested tensor: resize each tensor of x.unbind()")
    if x.layout is not torch.strided:
        raise TypeError(f"x has layout {x.layout}: give a dense tensor, such as x.to_dense()")


def needs_derivative(x: torch.Tensor) -> bool:
    """Whether autograd is following `x`, in reverse mode or forward."""
    return (x.requires_grad and torch.is_grad_enabled()) or has_tangent(x)


def has_tangent(x: torch.Tensor) -> bool:
    # vmap cannot say; the question comes again for the tensor that it wraps.
    if forward_ad._current_level < 0 or is_batchedtensor(x) or is_legacy_batchedtensor(x):
        return False
    return forward_ad.unpack_dual(x).tangent is not None  # type: ignore[no-untyped-call]


@cache
def _traits(kind: torch.dtype, device: torch.device) -> tuple[str, int, str, str, int]:
    """The type's name, size and nearest NumPy type, then the device's kind and number."""
    stored = _QUANTIZED.get(kind, kind)
    name, size = str(stored).removeprefix("torch."), stored.itemsize
    typestr = np.dtype(name if name in _NUMPY_TYPES else f"u{size}").str
    # torch calls AMD's GPUs "cuda" too.
    place = "rocm" if device.type == "cuda" and torch.version.hip else device.type
    return name, size, typestr, place, device.index or 0


def torch_type(name: str) -> torch.dtype:
    kind: torch.dtype = getattr(torch, name)
    return kind


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether torch's own functions would give this tensor a channels-last result.

    `Tensor.is_contiguous` cannot say: with one channel or one pixel, it is true of both formats.
    """
    if len(shape) not in (4, 5) or strides[1] == 0:
        return False
    extent = 0
    for axis in (1, *range(len(shape) - 1, 1, -1)):
        if shape[axis] == 0 or strides[axis] < extent:
            return False
        extent = strides[axis] * shape[axis]
    return shape[0] != 0 and strides[0] >= extent and extent != strides[1]


def result_order(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, ...]:
    """The axes of this tensor's results as they lie in memory, outermost first."""
    return (0, *range(2, len(shape)), 1) if is_channels_last(shape, strides) else _layout.memory_order(shape, strides)


@lru_cache(maxsize=256)
def _result_strides(source_shape: tuple[int, ...], strides: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    return _layout.dense_strides(shape, result_order(source_shape, strides), 1)
