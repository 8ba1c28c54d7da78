"""StyleGAN2-ADA's and StyleGAN3's ``upfirdn2d``, ``bias_act`` and ``filtered_lrelu`` modules, with nothing to compile.

Tensors are NCHW. Pairs are ``(x, y)``, and `padding` is an integer, ``(x, y)`` or
``(x0, x1, y0, y1)``. ``f=None`` is the identity, and a 1-D `f` serves both axes. `impl` makes no
difference. Every function is differentiable in `x` to any order; `f` gets no gradient.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from .._kinds import torch as _torch
from .._ops.upfirdn import Upfirdn
from .torch import _in_torch_format

__all__ = [
    "activation_funcs",
    "bias_act",
    "downsample2d",
    "filter2d",
    "filtered_lrelu",
    "setup_filter",
    "upfirdn2d",
    "upsample2d",
]

_Integers = int | Sequence[int]
_CPU = torch.device("cpu")
_MIN_SEPARABLE_TAPS = 8
_SQRT_2 = math.sqrt(2)


class Activation(NamedTuple):
    """StyleGAN's networks read `def_gain` and `def_alpha` by name."""

    function: Callable[..., torch.Tensor]
    def_gain: float = 1
    def_alpha: float = 0


activation_funcs = {
    "linear": Activation(lambda x: x),
    "relu": Activation(functional.relu, _SQRT_2),
    "lrelu": Activation(functional.leaky_relu, _SQRT_2, 0.2),
    "tanh": Activation(torch.tanh),
    "sigmoid": Activation(torch.sigmoid),
    "elu": Activation(functional.elu),
    "selu": Activation(functional.selu),
    "softplus": Activation(functional.softplus),
    "swish": Activation(functional.silu, _SQRT_2),
}


def bias_act(
    x: torch.Tensor,
    b: torch.Tensor | None = None,
    dim: int = 1,
    act: str = "linear",
    alpha: float | None = None,
    gain: float | None = None,
    clamp: float | None = None,
    impl: str = "cuda",
) -> torch.Tensor:
    """Add `b` along `dim`, apply the activation, multiply by `gain`, and clamp to ``[-clamp, clamp]``."""
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"x is a {type(x).__name__}: give a tensor")
    if act not in activation_funcs:
        raise ValueError(f"act={act!r} is not known: use one of {', '.join(activation_funcs)}")
    if clamp is not None and not clamp >= 0:
        raise ValueError(f"clamp={clamp!r} must be 0 or more, or None")
    function, default_gain, default_alpha = activation_funcs[act]
    if b is not None:
        if not -x.ndim <= dim < x.ndim or b.shape != (x.shape[dim],):
            raise ValueError(
                f"b has shape {tuple(b.shape)}: give one value for each along dim={dim} of {tuple(x.shape)}"
            )
        x = x + b.reshape(-1, *[1] * (x.ndim - 1 - dim % x.ndim))
    x = function(x, float(default_alpha if alpha is None else alpha)) if act == "lrelu" else function(x)
    gain = float(default_gain if gain is None else gain)
    x = x if gain == 1 else x * gain
    return x if clamp is None else x.clamp(-clamp, clamp)


def setup_filter(
    f: Any,
    device: torch.device | str = _CPU,
    normalize: bool = True,
    flip_filter: bool = False,
    gain: float = 1,
    separable: bool | None = None,
) -> torch.Tensor:
    """A float32 filter for the other functions, from None, a number, or 1-D or 2-D taps.

    1-D taps become their outer product, unless `separable`, which by default they are from 8 taps on.
    """
    taps = torch.as_tensor(1 if f is None else f, dtype=torch.float32)
    if taps.ndim > 2 or taps.numel() == 0:
        raise ValueError(f"f has shape {tuple(taps.shape)}: give a number, or 1-D or 2-D taps")
    if separable and taps.ndim == 2:
        raise ValueError(f"separable=True needs 1-D taps, but f has shape {tuple(taps.shape)}")
    if taps.ndim < 2:
        taps = taps.reshape(-1)
        if not (len(taps) >= _MIN_SEPARABLE_TAPS if separable is None else separable):
            taps = torch.outer(taps, taps)
    if normalize:
        taps = taps / taps.sum()
    if flip_filter:
        taps = taps.flip(tuple(range(taps.ndim)))
    scaled: torch.Tensor = taps * gain ** (taps.ndim / 2)
    return scaled.to(device)


def upfirdn2d(
    x: torch.Tensor,
    f: torch.Tensor | None,
    up: _Integers = 1,
    down: _Integers = 1,
    padding: _Integers = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> torch.Tensor:
    """Upsample with zeros, pad, convolve with `f`, and downsample. A negative pad crops."""
    left, right, top, bottom = _parse_padding(padding)
    pads = (top, bottom), (left, right)
    return _run(x, f, _rows_first("up", up), _rows_first("down", down), pads, flip_filter, gain)


def filter2d(
    x: torch.Tensor,
    f: torch.Tensor | None,
    padding: _Integers = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> torch.Tensor:
    """Filter `x`, keeping its size apart from `padding`."""
    return downsample2d(x, f, 1, padding, flip_filter, gain)


def upsample2d(
    x: torch.Tensor,
    f: torch.Tensor | None,
    up: _Integers = 2,
    padding: _Integers = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> torch.Tensor:
    """Make `x` `up` times as large, apart from `padding`, keeping its brightness."""
    rows, columns = _rows_first("up", up)
    (height, width), (left, right, top, bottom) = _extent(f), _parse_padding(padding)
    pads = (
        (top + (height + rows - 1) // 2, bottom + (height - rows) // 2),
        (left + (width + columns - 1) // 2, right + (width - columns) // 2),
    )
    return _run(x, f, (rows, columns), (1, 1), pads, flip_filter, gain * rows * columns)


def downsample2d(
    x: torch.Tensor,
    f: torch.Tensor | None,
    down: _Integers = 2,
    padding: _Integers = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> torch.Tensor:
    """Make `x` `down` times as small, apart from `padding`."""
    rows, columns = _rows_first("down", down)
    (height, width), (left, right, top, bottom) = _extent(f), _parse_padding(padding)
    pads = (
        (top + (height - rows + 1) // 2, bottom + (height - rows) // 2),
        (left + (width - columns + 1) // 2, right + (width - columns) // 2),
    )
    return _run(x, f, (1, 1), (rows, columns), pads, flip_filter, gain)


def filtered_lrelu(
    x: torch.Tensor,
    fu: torch.Tensor | None = None,
    fd: torch.Tensor | None = None,
    b: torch.Tensor | None = None,
    up: int = 1,
    down: int = 1,
    padding: _Integers = 0,
    gain: float = _SQRT_2,
    slope: float = 0.2,
    clamp: float | None = None,
    flip_filter: bool = False,
    impl: str = "cuda",
) -> torch.Tensor:
    """Add the bias `b`, upsample with `fu` and `padding`, apply leaky ReLU, `gain` and `clamp`, and downsample."""
    x = upfirdn2d(bias_act(x, b), fu, up=up, padding=padding, flip_filter=flip_filter, gain=up**2)
    x = bias_act(x, act="lrelu", alpha=slope, gain=gain, clamp=clamp)
    return upfirdn2d(x, fd, down=down, flip_filter=flip_filter)


def _parse_padding(padding: Any) -> tuple[int, ...]:
    """Returns ``(x0, x1, y0, y1)``. StyleGAN's other modules import this and `_get_filter_size`."""
    if not isinstance(padding, (tuple, list)):
        return padding, padding, padding, padding
    if len(padding) == 2:
        return padding[0], padding[0], padding[1], padding[1]
    if len(padding) != 4:
        raise ValueError(f"padding={padding!r} must be an integer, (x, y) or (x0, x1, y0, y1)")
    return tuple(padding)


def _get_filter_size(f: torch.Tensor | None) -> tuple[int, int]:
    """Returns the filter's ``(width, height)``."""
    height, width = _extent(f)
    return int(width), int(height)


def _run(x: torch.Tensor, f: Any, up: Any, down: Any, pads: Any, flip: bool, gain: float) -> torch.Tensor:
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"x is a {type(x).__name__}: give a tensor, or use fastresample.upfirdn2d")
    if x.ndim != 4:
        raise ValueError(f"x has shape {tuple(x.shape)}: give a tensor with the axes NCHW")
    options = Upfirdn(up, down, pads, flip, gain, "NCHW")
    return _in_torch_format(_torch.apply(options, x, ([1.0] if f is None else f,), None, None, None), x)


def _extent(f: torch.Tensor | None) -> tuple[int, int]:
    """Returns the filter's height and width."""
    if f is None:
        return 1, 1
    if not isinstance(f, torch.Tensor):
        raise TypeError(f"f is a {type(f).__name__}: give None or a tensor, such as setup_filter returns")
    if f.ndim not in (1, 2):
        raise ValueError(f"f has shape {tuple(f.shape)}: give a 1-D or 2-D filter, such as setup_filter returns")
    return f.shape[0], f.shape[-1]


def _rows_first(name: str, value: Any) -> tuple[int, int]:
    if not isinstance(value, (tuple, list)):
        return value, value
    if len(value) != 2:
        raise ValueError(f"{name}={value!r} must be an integer, or (x, y)")
    return value[1], value[0]
