"""`torch.nn.functional.interpolate`, with the numbers that torch gives on a CPU, on every device."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._arrays.channels_last import is_channels_last
from .._kinds import torch as _torch
from .._ops.resize.options import Resize

__all__ = ["interpolate"]

#: The input ranks that each mode takes.
_RANKS = {
    "nearest": (3, 4, 5),
    "nearest-exact": (3, 4, 5),
    "area": (3, 4, 5),
    "linear": (3,),
    "bilinear": (4,),
    "bicubic": (4,),
    "lanczos": (4,),
    "trilinear": (5,),
}
_IMAGE_FILTERS = ("bilinear", "bicubic", "lanczos")
# Unlike `int`, this keeps a compiler's symbolic lengths symbolic.
_truncate: Callable[[float], int] = torch.sym_int
_LAYOUTS = {3: "NCW", 4: "NCHW", 5: "NCDHW"}


def interpolate(
    input: torch.Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> torch.Tensor:
    """Resize the axes after the batch and the channels of a 3-D, 4-D or 5-D tensor.

    The arguments mean what they mean to torch. The result is differentiable in `input` to any order.
    """
    _check_mode(input, mode, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError(f"size={size!r} and scale_factor={scale_factor!r}: give exactly one of them")
    if size is not None:
        if recompute_scale_factor:
            raise ValueError(f"recompute_scale_factor=True means nothing with size={size!r}: leave it as None")
        size = _per_axis("size", size, input)
        if any(isinstance(length, float) for length in size):
            raise TypeError(f"size={size!r} must be integers: for a factor, use scale_factor=")
    else:
        scale_factor = _per_axis("scale_factor", scale_factor, input)
        # A compiler can follow these lengths without fixing the input's.
        if recompute_scale_factor or torch.compiler.is_compiling():
            size = [_truncate(n * factor) for n, factor in zip(input.shape[2:], scale_factor, strict=True)]
        if recompute_scale_factor:
            scale_factor = None
    dtype = None
    if input.dtype in (torch.float16, torch.bfloat16):
        if _autocasts_to_float32(input, mode):
            input = input.float()
        elif antialias:
            # torch antialiases half types only on a GPU, where it also sums in float32.
            input, dtype = input.float(), input.dtype
    options = Resize(size, mode, scale_factor, _LAYOUTS[input.ndim], "torch", bool(antialias), bool(align_corners))
    result: torch.Tensor = _torch.apply(options, input, (), None, None, None)
    if dtype is not None:
        result = result.to(dtype)
    if mode == "area" and input.ndim != 4:
        return _as_pooled(result, input)
    return _in_torch_format(result, input)


def _in_torch_format(result: torch.Tensor, input: torch.Tensor) -> torch.Tensor:
    """Makes `result` contiguous unless `input` is channels-last, since torch's callers may `view` it."""
    return result if input.is_contiguous() or is_channels_last(input.shape, input.stride()) else result.contiguous()


def _as_pooled(result: torch.Tensor, input: torch.Tensor) -> torch.Tensor:
    """torch pools a row as an image of height 1, and has no channels-last pooling of float volumes."""
    if input.ndim == 3:
        input = input.unsqueeze(2)
    if (input.ndim == 4 or input.is_quantized) and is_channels_last(input.shape, input.stride()):
        return result
    # With one channel, `contiguous` would leave channels-last strides.
    return result.contiguous().view(-1).view(result.shape)


def _check_mode(input: torch.Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    if not isinstance(input, torch.Tensor):
        raise TypeError(f"input is a {type(input).__name__}: give a tensor, or use fastresample.resize")
    if mode not in _RANKS:
        known = [name for name, ranks in _RANKS.items() if input.ndim in ranks]
        raise ValueError(f"mode={mode!r} is not known: use one of {', '.join(known or _RANKS)}")
    if input.ndim not in _RANKS[mode]:
        layouts = " or ".join([_LAYOUTS[rank] for rank in _RANKS[mode]])
        raise ValueError(f"input has shape {tuple(input.shape)}, but mode={mode!r} needs the axes {layouts}")
    if align_corners is not None and mode in ("nearest", "nearest-exact", "area"):
        raise ValueError(f"align_corners={align_corners!r} cannot be used with mode={mode!r}: leave it as None")
    if antialias and mode not in _IMAGE_FILTERS:
        advice = "use bilinear, bicubic or lanczos" if input.ndim == 4 else "leave it as False"
        raise ValueError(f"antialias=True cannot be used with mode={mode!r}: {advice}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("mode='lanczos' needs antialias=True and align_corners=False")
    takes_type = mode.startswith("nearest") or (input.dtype == torch.uint8 and mode in _IMAGE_FILTERS)
    if not (takes_type or input.is_floating_point() or input.is_quantized):
        raise TypeError(f"input has type {input.dtype}, which mode={mode!r} does not take: pass input.float()")


def _per_axis(name: str, value: Any, input: torch.Tensor) -> Sequence[Any]:
    count = input.ndim - 2
    if not isinstance(value, (tuple, list)):
        return (value,) * count
    if len(value) != count:
        raise ValueError(f"{name}={value!r} needs {count} values for an input of shape {tuple(input.shape)}")
    return value


def _autocasts_to_float32(input: torch.Tensor, mode: str) -> bool:
    """Whether autocast is on, and would run torch's own operator for this call in float32."""
    if input.is_cpu:
        return mode == "area" and input.ndim == 5 and torch.is_autocast_enabled("cpu")
    return input.is_cuda and mode not in ("area", "lanczos") and torch.is_autocast_enabled("cuda")
