"""Replaces the CPU kernels under torch's own upsampling and grid sampling operators, forward and backward.

Autograd, autocast, tracers, compilers and exporters all work above those kernels, and so see no change.
"""

from __future__ import annotations

import functools
import math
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
from ..._kinds.plain import compute, parsed, resolved
from ..._kinds.torch import maps
from ..._ops.resize.gradient import ResizeDerivative
from ..._ops.resize.options import Resize
from ..._run.executor import run
from ..torch import _LAYOUTS, _as_warp

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}

# By the mode and the rank, torch samples a grid quicker with fewer channels, or with less work forward or backward.
# The work is the coordinates times two more than the channels. It is also quicker on small planes.
_MIN_GRID_JOBS = {(0, 4): (3, 600_000, math.inf), (2, 4): (1, 150_000, 150_000), (0, 5): (1, 150_000, 1_000_000)}
_MIN_GRID_PLANE, _MAX_GRID = 4096, 64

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


def _grid_warp(
    x: torch.Tensor, grid: torch.Tensor, mode: int, padding: int, corners: bool, is_backward: bool = False
) -> Any:
    """The warp and its positions, or None if the job is too small or torch would give other numbers."""
    modes, paddings = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
    if x.dtype not in _FLOATS[:2] or (mode, x.ndim) not in _MIN_GRID_JOBS or padding not in range(3):
        return None
    channels, *work = _MIN_GRID_JOBS[mode, x.ndim]
    if not x.numel() or x.shape[1] < channels or grid.numel() * (x.shape[1] + 2) < work[is_backward]:
        return None
    if math.prod(grid.shape[1:-1]) < _MIN_GRID_PLANE:
        return None
    # torch has its own results for NaN, and loses its precision far outside.
    low, high = torch.aminmax(grid)
    is_ordinary = low.item() > -_MAX_GRID and high.item() < _MAX_GRID
    return _as_warp(x, grid, modes[mode], paddings[padding], corners) if is_ordinary else None


def _sample_grid(x: torch.Tensor, grid: torch.Tensor, *options: Any) -> Any:
    if (warp := _grid_warp(x, grid, *options)) is None:
        return None
    out = x.new_empty((*x.shape[:2], *grid.shape[1:-1]))
    return _run_warp(warp[0], x, (warp[1],), out)


def _sample_grid_backward(gradient: torch.Tensor, x: torch.Tensor, grid: torch.Tensor, *rest: Any) -> Any:
    is_valid = gradient.dtype == x.dtype and gradient.shape == (*x.shape[:2], *grid.shape[1:-1])
    if not is_valid or (warp := _grid_warp(x, grid, rest[0], rest[1], rest[2], True)) is None:
        return None
    operation, operands = parsed(warp[0], (warp[1],))
    adjoint = resolved(operation, TorchTensor(x)).adjoint()
    of_x = _run_warp(adjoint, gradient, operands, x.new_empty(x.shape)) if rest[3][0] else None
    return of_x, maps.gradients(_run_warp, operation, x, gradient, operands, [True])[0]


def _run_warp(operation: Any, x: torch.Tensor, operands: tuple[Any, ...], out: Any = None) -> Any:
    with torch.no_grad():
        operation, operands = parsed(operation, operands)
        return compute(operation, TorchTensor(x), operands, out, min(torch.get_num_threads(), threads.limit()), None)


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


def _through_out(overload: Any, out_name: str) -> Callable[..., Any]:
    """The ``out=`` overload still has torch's kernel, and sets an empty output's strides."""
    return lambda x, *rest: overload(x, *rest, **{out_name: x.new_empty(0)})


def _kernel(ours: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(x: torch.Tensor, *rest: Any) -> Any:
        with torch._C.DisableTorchFunction():
            if _is_serving:
                with suppress(TypeError, ValueError, MemoryError):
                    if (result := ours(x, *rest)) is not None:
                        return result
            return original(x, *rest)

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
                original = _through_out(getattr(getattr(torch.ops.aten, name), out_name), out_name)
                library.impl(name, _kernel(ours, original), "CPU")  # type: ignore[no-untyped-call]
        # These have no kernel but the one that is replaced, which only newer versions of torch can hand over.
        for name in ("grid_sampler_2d", "grid_sampler_3d") if hasattr(torch.library, "get_kernel") else ():
            for suffix, sampler in (("", _sample_grid), ("_backward", _sample_grid_backward)):
                own = torch.library.get_kernel(f"aten::{name}{suffix}", "CPU")
                original = functools.partial(own.call_boxed, torch._C.DispatchKeySet(torch._C.DispatchKey.CPU))
                library.impl(name + suffix, _kernel(sampler, original), "CPU")  # type: ignore[no-untyped-call]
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
