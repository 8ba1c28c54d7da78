"""`interpolate` and `grid_sample` of `torch.nn.functional`, with torch's CPU numbers on every device."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._arrays.channels_last import is_channels_last
from .._arrays.torch import is_plain
from .._kinds import torch as _torch
from .._ops.resize.options import Resize
from .._ops.warp.operation import Warp

__all__ = ["grid_sample", "interpolate"]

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
_GRID_FILTERS = {"bilinear": "linear", "nearest": "nearest", "bicubic": ("cubic", 4, -0.75)}
#: The border of each padding mode, with aligned corners.
_GRID_BORDERS = {"zeros": "constant", "border": "edge", "reflection": "reflect"}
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
        if any([isinstance(length, float) for length in size]):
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


def grid_sample(
    input: torch.Tensor,
    grid: torch.Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> torch.Tensor:
    """Sample a 4-D or 5-D tensor at `grid`, whose positions run from -1 to 1 and have x first.

    The arguments mean what they mean to torch. The result is differentiable in `input` and in `grid`.
    """
    if align_corners is None:
        warnings.warn("align_corners is False by default, but was True before torch 1.3: say which", stacklevel=2)
    autocasts = not input.is_meta and torch.is_autocast_enabled(input.device.type)
    if autocasts and torch.float64 not in (input.dtype, grid.dtype):
        input, grid = input.float(), grid.float()
    # A NaN or an infinity shows in the sum. Only on the CPU is that cheap to look at, and never while tracing.
    is_readable = not torch.compiler.is_compiling() and is_plain(grid) and grid.is_cpu
    is_finite = is_readable and math.isfinite(grid.detach().sum())
    if not is_finite and padding_mode != "zeros":
        # torch puts a NaN on an image's first sample, or on a volume's last. It reflects an infinity to a NaN.
        end = -1.0 if input.ndim == 4 else 1.0
        places = grid.nan_to_num(end, end, end) if padding_mode == "reflection" else grid.nan_to_num(end)
    else:
        places = grid
    options, positions = _as_warp(input, places, mode, padding_mode, bool(align_corners))
    if 0 in grid.shape[1:]:
        return input.new_empty((*input.shape[:2], *grid.shape[1:-1]))
    result: torch.Tensor = _torch.apply(options, input, (positions,), None, None, None)
    if not is_finite and (mode == "bicubic" or (mode, padding_mode, input.ndim) == ("bilinear", "zeros", 4)):
        # In these modes torch's weights are NaN there, so a model that has diverged shows it in its loss.
        result = result + torch.where(grid.isfinite().all(-1), 0, torch.nan).to(result.dtype).unsqueeze(1)
    return _in_torch_format(result, input)


def _as_warp(input: torch.Tensor, grid: torch.Tensor, mode: str, padding: str, corners: bool) -> tuple[Warp, Any]:
    """The warp, and its positions."""
    if mode not in _GRID_FILTERS or padding not in _GRID_BORDERS:
        raise ValueError(
            f"mode={mode!r} and padding_mode={padding!r}: use one of {', '.join(_GRID_FILTERS)}, "
            f"and one of {', '.join(_GRID_BORDERS)}"
        )
    rank = input.ndim - 2
    if rank not in (2, 3) or grid.ndim != input.ndim or (grid.shape[0], grid.shape[-1]) != (input.shape[0], rank):
        raise ValueError(
            f"input has shape {tuple(input.shape)} and grid {tuple(grid.shape)}: give (N, C, H, W) and (N, h, w, 2), "
            "or (N, C, D, H, W) and (N, d, h, w, 3)"
        )
    if not input.is_floating_point() or grid.dtype != input.dtype:
        raise TypeError(f"input has type {input.dtype} and grid {grid.dtype}: give both one float type")
    border = "symmetric" if padding == "reflection" and not corners else _GRID_BORDERS[padding]
    method, normalised = _GRID_FILTERS[mode], None if mode == "nearest" else corners
    options = Warp(None, _LAYOUTS[input.ndim], border, 0, method=method, map="positions", normalised=normalised)
    if mode != "nearest":
        return options, grid
    places = [_nearest(grid[..., -k], n, padding, corners) for k, n in enumerate(input.shape[2:], 1)]
    return options, torch.stack(places, -1)


def _nearest(places: torch.Tensor, n: int, padding: str, corners: bool) -> torch.Tensor:
    """torch brings a position inside, and only then rounds it, with ties to even."""
    places = places.to(torch.promote_types(places.dtype, torch.float32)) + 1
    places = places * ((n - 1) / 2) if corners else places * (n / 2) - 0.5
    if padding == "reflection":
        low, span = (0, max(n - 1, 1)) if corners else (-0.5, n)
        rest = (places - low).abs() % (2 * span)
        places = torch.minimum(rest, 2 * span - rest) + low
    return (places if padding == "zeros" else places.clamp(0, n - 1)).round()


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
