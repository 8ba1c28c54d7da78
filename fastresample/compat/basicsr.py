"""The ``upfirdn2d`` of BasicSR, and of the other StyleGAN2 ports that share its signature."""

from collections.abc import Sequence

import torch

from . import stylegan

__all__ = ["upfirdn2d"]


def upfirdn2d(
    input: torch.Tensor,
    kernel: torch.Tensor,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    pad: Sequence[int] = (0, 0),
) -> torch.Tensor:
    """Upsample an NCHW tensor with zeros, pad it, convolve it with a 2-D `kernel`, and downsample it.

    `up` and `down` are integers or ``(x, y)``. `pad` is ``(before, after)`` for both axes, or
    ``(x0, x1, y0, y1)``. The result is contiguous, and differentiable in `input` to any order.
    """
    if not isinstance(kernel, torch.Tensor):
        raise TypeError(f"kernel is a {type(kernel).__name__}: give a 2-D tensor")
    if kernel.ndim != 2:
        raise ValueError(f"kernel has shape {tuple(kernel.shape)}: give a 2-D one, such as torch.outer(taps, taps)")
    if not isinstance(pad, (tuple, list)) or len(pad) not in (2, 4):
        raise ValueError(f"pad={pad!r} must be (before, after) or (x0, x1, y0, y1)")
    return stylegan.upfirdn2d(input, kernel, up, down, (*pad, *pad) if len(pad) == 2 else pad).contiguous()
