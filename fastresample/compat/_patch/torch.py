"""Replaces the CPU kernels under torch's own upsampling operators, forward and backward.

Autograd, autocast, tracers, compilers and exporters all work above those kernels, and so see no change.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import torch

from ..._arrays.channels_last import is_channels_last
from ..._arrays.torch import TorchTensor
from ..._core.dynamo import untraced
from ..._core.source import Source
from ..._cpu import threads
from ..._ops.resize.gradient import ResizeDerivative
from ..._ops.resize.options import Resize
from ..._run.executor import run

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_LAYOUTS = {3: "NCW", 4: "NCHW", 5: "NCDHW"}
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}

_is_serving = False


class _Operator(NamedTuple):
    name: str
    method: str
    rank: int
    #: Whether its backward operator gives a channels-last gradient for a channels-last one.
    keeps_format: bool = False

    def forward(self, x: torch.Tensor, size: Sequence[int], *rest: Any) -> Any:
        if (x.dtype in _FLOATS or x.dtype is torch.uint8) and x.numel():
            return _run(self._options(x.shape, size, rest), x, (*x.shape[:2], *size), True)
        return None

    def backward(self, gradient: torch.Tensor, size: Sequence[int], shape: Sequence[int], *rest: Any) -> Any:
        options = self._options(shape, size, rest)
        is_valid = gradient.dtype in _FLOATS and gradient.shape == (*shape[:2], *size) and gradient.numel()
        if not (is_valid and _has_transposed_gradient(options, shape[2:])):
            return None
        name = str(gradient.dtype).removeprefix("torch.")
        source = Source(tuple(shape), name, gradient.itemsize, tuple(range(self.rank)))
        return _run(ResizeDerivative(options, source, True, name), gradient, shape, self.keeps_format)

    def _options(self, shape: Sequence[int], size: Sequence[int], rest: tuple[Any, ...]) -> Resize:
        """`rest` is `align_corners` if the operator has it, and then the scales as far as they were given."""
        if not len(shape) == len(size) + 2 == self.rank:
            raise ValueError("the original explains ranks")
        corners, scales = (False, rest) if self.method.startswith("nearest") else (rest[0], rest[1:])
        if scales and [int(n * scale) for n, scale in zip(shape[2:], scales, strict=True)] != list(size):
            raise ValueError("`interpolate` never gives scales that contradict the size")
        antialias = self.name.endswith("_aa")
        return Resize(tuple(size), self.method, scales or None, _LAYOUTS[self.rank], "torch", antialias, corners)


_OPERATORS = (
    *[_Operator(f"upsample_nearest{k}d", "nearest", k + 2, k == 2) for k in (1, 2, 3)],
    *[_Operator(f"_upsample_nearest_exact{k}d", "nearest-exact", k + 2, k == 2) for k in (1, 2, 3)],
    _Operator("upsample_linear1d", "linear", 3),
    _Operator("upsample_bilinear2d", "linear", 4, True),
    _Operator("upsample_trilinear3d", "linear", 5, True),
    _Operator("upsample_bicubic2d", "cubic", 4),
    _Operator("_upsample_bilinear2d_aa", "linear", 4, True),
    _Operator("_upsample_bicubic2d_aa", "cubic", 4),
    _Operator("_upsample_lanczos2d_aa", "lanczos3", 4),
)


def _has_transposed_gradient(options: Resize, lengths: Sequence[int]) -> bool:
    """torch's backward kernels place samples by code of their own, which can round otherwise or ignore a scale."""
    if options.scale and any(n * scale != m for n, scale, m in zip(lengths, options.scale, options.size, strict=True)):
        return False
    is_nearest = options.method.startswith("nearest")
    return not is_nearest or all(
        m % n == 0 and (m // n).bit_count() == 1 for n, m in zip(lengths, options.size, strict=True)
    )


def _run(operation: Resize | ResizeDerivative, x: torch.Tensor, shape: Sequence[int], keeps_format: bool) -> Any:
    is_last = keeps_format and is_channels_last(x.shape, x.stride())
    memory_format = _CHANNELS_LAST[x.ndim] if is_last else torch.contiguous_format
    result = run(operation, TorchTensor(x), None, min(torch.get_num_threads(), threads.limit()), None)
    if 1 in shape or not result.is_contiguous(memory_format=memory_format):
        # Even the stride of an axis of length 1 affects what later operators do.
        strides = torch.empty(shape, memory_format=memory_format, device="meta").stride()
        if result.stride() != strides:
            return torch.empty_strided(shape, strides, dtype=x.dtype, device=x.device).copy_(result)
    return result


def _kernel(ours: Callable[..., Any], original: Any, out_name: str) -> Callable[..., Any]:
    """`original` is the ``out=`` overload, which still has torch's kernel and sets an empty output's strides."""

    def kernel(x: torch.Tensor, *rest: Any) -> Any:
        with torch._C.DisableTorchFunction():
            if _is_serving:
                with suppress(TypeError, ValueError, MemoryError):
                    if (result := ours(x, *rest)) is not None:
                        return result
            return original(x, *rest, **{out_name: x.new_empty(0)})

    return untraced(kernel)


@functools.cache
def _register() -> torch.library.Library:
    """The kernels stay for the life of the process, since freeing one that another thread is running is a crash."""
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for operator in filter(lambda operator: hasattr(torch.ops.aten, operator.name), _OPERATORS):
            for name, ours, out_name in (
                (operator.name, operator.forward, "out"),
                (f"{operator.name}_backward", operator.backward, "grad_input"),
            ):
                original = getattr(getattr(torch.ops.aten, name), out_name)
                library.impl(name, _kernel(ours, original, out_name), "CPU")  # type: ignore[no-untyped-call]
    return library


@contextmanager
def installed() -> Iterator[None]:
    global _is_serving
    _register()
    _is_serving = True
    try:
        yield
    finally:
        _is_serving = False
