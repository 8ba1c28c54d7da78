"""StyleGAN's `bias_act`, in torch's own operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

ROOT_OF_2 = math.sqrt(2)


class Activation(NamedTuple):
    """Networks read the last two by these names."""

    function: Callable[..., torch.Tensor]
    def_gain: float = 1
    def_alpha: float = 0


activation_funcs = {
    "linear": Activation(lambda x: x),
    "relu": Activation(functional.relu, ROOT_OF_2),
    "lrelu": Activation(functional.leaky_relu, ROOT_OF_2, 0.2),
    "tanh": Activation(torch.tanh),
    "sigmoid": Activation(torch.sigmoid),
    "elu": Activation(functional.elu),
    "selu": Activation(functional.selu),
    "softplus": Activation(functional.softplus),
    "swish": Activation(functional.silu, ROOT_OF_2),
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
